//! Describes how far a replay matched its clip. A verdict begins with this description.

use theatre_schema::{Divergence, ProbeLog};

/// The result of comparing a replay with its clip.
#[derive(Default)]
pub struct Reliability {
    pub clip_first_frame: i32,
    /// The first frame that was compared. It is before the clip's first if the run has checksums.
    pub compared_from: i32,
    /// A sentence that says why nothing could be compared.
    pub why_not_compared: Option<String>,
    pub divergence: Option<Divergence>,
    /// The nodes that the question is about. It is absent if the clip has none.
    pub subject: Option<Subject>,
    /// The last frame that the probes saw whole, if the replay ended before the last one asked about.
    pub ended_after: Option<i32>,
}

/// The recorded nodes that a question is about.
pub struct Subject {
    /// A description of the nodes, for the verdict.
    pub name: String,
    /// The first difference in those nodes alone.
    pub divergence: Option<Divergence>,
}

/// Names the value in which two runs differ.
pub fn differing_value(Divergence { node, property, .. }: &Divergence) -> String {
    if node.is_empty() { "a value that is not known".into() } else { format!("`{property}` of `{node}`") }
}

impl Reliability {
    /// Gives the warnings to put before a finding, each followed by a space. It is empty if there are none.
    pub fn warnings(&self, log: &ProbeLog) -> String {
        let mut sentences = Vec::new();
        sentences
            .extend(self.why_not_compared.iter().map(|why| format!("{why} So the replay may not show what happened.")));
        if let Some(first) = &self.divergence {
            sentences.push(self.divergence_warning(first));
            let affects_subject = self.subject.as_ref().is_some_and(|subject| subject.divergence.is_some());
            sentences.extend((affects_subject || !first.layout_only()).then(|| self.relevance()));
        }
        let is_in_doubt = !sentences.is_empty();
        if let Some(frame) = self.ended_after {
            sentences.push(format!("The replay ended early, and nothing was seen after frame {frame}."));
        }
        if let Some(frame) = log.skipped_from_frame {
            sentences.push(format!(
                "Frames {frame} to {}, before the clip, had too much to keep and are left out; give `from_frame` to see them.",
                self.clip_first_frame - 1
            ));
        }
        if let Some(frame) = log.full_at_frame {
            sentences.push(format!("There was too much to keep from frame {frame} on; ask about fewer frames."));
        }
        sentences.extend(is_in_doubt.then(|| "In the replay:".into()));
        sentences.into_iter().map(|sentence| sentence + " ").collect()
    }

    fn divergence_warning(&self, first: &Divergence) -> String {
        let (frame, value) = (first.frame, differing_value(first));
        if first.layout_only() {
            return format!(
                "The replay differs from the clip only in layout or decoration, from frame {frame} on ({value})."
            );
        }
        let consequence = if frame > self.compared_from {
            "so what it shows from then on may not have happened"
        } else {
            "which is the first that was compared, so nothing that it shows is known to have happened"
        };
        format!("The replay differs from the clip from frame {frame} on ({value}), {consequence}.")
    }

    fn relevance(&self) -> String {
        match &self.subject {
            Some(Subject { divergence: Some(Divergence { frame, node, property, .. }), .. }) => {
                format!("That affects the answer: `{property}` of `{node}` differs from frame {frame} on.")
            }
            Some(Subject { name, .. }) => format!("What the clip holds of {name} is the same in both."),
            None => "It is not known whether that affects the answer.".into(),
        }
    }
}

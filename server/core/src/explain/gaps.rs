//! Keeps an answer from saying that something did not happen in frames that were not recorded in full.

use theatre_schema::{Explanation, Finding, Gap};

use crate::causes::{Cause, Need};

/// In gaps with these reasons, values were sampled less often or not at all. In any other gap, records were lost.
const SPARSE_SAMPLING: [&str; 3] = ["budget", "interval", "objects"];

/// Ends a sentence with the frames of a gap and the reason why they are not filled.
pub fn describe_gap(gap: &Gap) -> String {
    format!("{}. {}", skipped_frames(gap), gap.unfilled()).trim_end().into()
}

fn skipped_frames(gap: &Gap) -> String {
    let [first, last] = [gap.frames.first(), gap.frames.last()].map(|frame| frame.copied().unwrap_or_default());
    format!("frames {first} to {last} were not recorded in full ({})", gap.reason)
}

/// Whether the gaps keep a cause with this need from being ruled out.
pub fn is_hidden_by(need: Need, gaps: &[Gap]) -> bool {
    let has_losses = gaps.iter().any(|gap| !SPARSE_SAMPLING.contains(&gap.reason.as_str()));
    need == Need::EveryTick && !gaps.is_empty() || need == Need::EveryEvent && has_losses
}

/// `gaps` are the recording's gaps up to the frame that was asked about. Theatre hears an object's signals only once it
/// has sampled that object, so any gap may hide one.
pub fn account_for_gaps(mut explanation: Explanation, gaps: &[Gap], is_about_an_object: bool) -> Explanation {
    let gaps: Vec<_> = gaps.iter().filter(|gap| is_about_an_object || gap.reason != "objects").cloned().collect();
    let doubting_gap = |finding: &Finding| {
        let reasons = Cause::named(&finding.cause)?.doubted_by;
        gaps.iter().find(|gap| reasons.contains(&gap.reason.as_str()) || is_about_an_object && !reasons.is_empty())
    };
    let (doubted, certain): (Vec<_>, _) = explanation.findings.into_iter().partition(|it| doubting_gap(it).is_some());
    explanation.findings = certain;
    if let Some((finding, gap)) = doubted.first().and_then(|first| Some((first, doubting_gap(first)?))) {
        let causes = Vec::from_iter(doubted.iter().map(|it| it.cause.as_str())).join(" and ");
        let doubt = format!("The recording suggests {causes}, but {}, so that is not certain.", skipped_frames(gap));
        match explanation.findings.first() {
            Some(first) => explanation.verdict = format!("{} {doubt}", first.evidence),
            None => (explanation.verdict, explanation.ask_next) = (doubt, finding.fix.clone()),
        }
    }
    let is_unmet = |need: &Need| {
        is_hidden_by(if is_about_an_object && *need == Need::EveryEvent { Need::EveryTick } else { *need }, &gaps)
    };
    explanation.ruled_out.retain(|name| Cause::named(name).is_none_or(|cause| !cause.needs.iter().any(is_unmet)));
    explanation.not_checked.extend(gaps.iter().map(|gap| format!("What the recording skipped: {}", describe_gap(gap))));
    explanation
}

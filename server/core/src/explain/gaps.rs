//! Keeps an answer from saying that something did not happen in frames that were not recorded in full.

use theatre_schema::{Explanation, Gap};

use crate::causes::{Cause, Need};

/// In gaps with these reasons, values were sampled less often. In any other gap, records were lost.
const SPARSE_SAMPLING: [&str; 2] = ["budget", "interval"];

/// `gaps` are the recording's gaps up to the frame that was asked about.
pub fn account_for_gaps(mut explanation: Explanation, gaps: &[Gap]) -> Explanation {
    let describe = |gap: &Gap| {
        let [first, last] = [gap.frames.first(), gap.frames.last()].map(|frame| frame.copied().unwrap_or_default());
        format!("frames {first} to {last} were not recorded in full ({})", gap.reason)
    };
    let doubted = explanation.findings.iter().enumerate().find_map(|(index, finding)| {
        let reasons = Cause::named(&finding.cause)?.doubted_by;
        Some((index, gaps.iter().find(|gap| reasons.contains(&gap.reason.as_str()))?))
    });
    if let Some((index, gap)) = doubted {
        let finding = explanation.findings.remove(index);
        let doubt = format!("The recording suggests {}, but {}, so that is not certain.", finding.cause, describe(gap));
        match explanation.findings.first() {
            Some(first) => explanation.verdict = format!("{} {doubt}", first.evidence),
            None => (explanation.verdict, explanation.ask_next) = (doubt, finding.fix),
        }
    }
    let has_losses = gaps.iter().any(|gap| !SPARSE_SAMPLING.contains(&gap.reason.as_str()));
    let is_unmet =
        |need: &Need| *need == Need::EveryTick && !gaps.is_empty() || *need == Need::EveryEvent && has_losses;
    explanation.ruled_out.retain(|name| Cause::named(name).is_none_or(|cause| !cause.needs.iter().any(is_unmet)));
    explanation.not_checked.extend(gaps.iter().map(|gap| format!("What the recording skipped: {}.", describe(gap))));
    explanation
}

use theatre_schema::{Explanation, Finding, Gap};

use super::Fixture;
use crate::explain::{account_for_gaps, visibility};

fn gap(reason: &str) -> [Gap; 1] {
    [Gap { reason: reason.into(), frames: vec![10, 20], ..Gap::default() }]
}

#[test]
fn a_signal_is_not_called_unemitted_where_signals_were_dropped() {
    let findings = vec![Finding { cause: "never_emitted".into(), ..Finding::default() }];
    let silent = Explanation { findings, ..Explanation::default() };
    assert_eq!(account_for_gaps(silent.clone(), &gap("budget"), false).findings, silent.findings);
    assert_eq!(account_for_gaps(silent.clone(), &gap("objects"), false), silent);
    for reason in ["budget", "objects"] {
        assert_eq!(
            account_for_gaps(silent.clone(), &gap(reason), true).findings,
            [],
            "the object may not have been found yet"
        );
    }
    let doubted = account_for_gaps(silent, &gap("events"), false);
    assert_eq!(doubted.findings, []);
    assert_eq!(
        doubted.verdict,
        "The recording suggests never_emitted, but frames 10 to 20 were not recorded in full (events), so that is not certain."
    );
}

#[test]
fn a_cause_that_could_hide_in_a_gap_is_not_ruled_out() {
    let sound = Explanation {
        ruled_out: ["paused", "jitter", "emitted_twice"].map(String::from).into(),
        ..Explanation::default()
    };
    assert_eq!(account_for_gaps(sound.clone(), &[], false), sound);
    assert_eq!(account_for_gaps(sound.clone(), &gap("budget"), false).ruled_out, ["paused", "emitted_twice"]);
    assert_eq!(account_for_gaps(sound, &gap("lost"), false).ruled_out, ["paused"]);
}

#[test]
fn off_camera_is_not_ruled_out_where_the_view_is_not_known() {
    let fixture = Fixture::recorded().with("Map", "TileMapLayer", serde_json::Value::Null);
    let explanation = visibility::explain(&fixture.context(), fixture.node("Map"));
    assert_eq!(explanation.verdict, "Map is drawn, but whether it is in view is not known.");
    assert!(explanation.ruled_out.contains(&"hidden".into()) && !explanation.ruled_out.contains(&"off_camera".into()));
}

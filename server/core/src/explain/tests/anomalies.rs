use serde_json::{Value, json};
use theatre_schema::Finding;

use crate::causes::Question;
use crate::explain::anomalies::rank;

fn ranked(rows: &[(&str, Value)], moments: &[i32]) -> Vec<Finding> {
    let of_kind = |name: &str| {
        let rows = rows.iter().filter(|(kind, _)| *kind == name);
        rows.map(|(_, row)| serde_json::from_value(row.clone()).unwrap()).collect()
    };
    rank(Question::Anomalies.causes().map(|cause| (String::new(), of_kind(cause.name))).collect(), moments, 60)
}

#[test]
fn the_gravest_comes_first_unless_a_marker_follows_another() {
    let rows = [("teleport", json!({"frame": 2000})), ("jitter", json!({"frame": 10})), ("nan", json!({"frame": 50}))];
    let order = |moments| ranked(&rows, moments).into_iter().map(|finding| finding.cause).collect::<Vec<_>>();
    assert_eq!(order(&[]), ["nan", "jitter", "teleport"]);
    let rows = [("teleport", json!({"frame": 2000})), ("node_leak", json!({"frame": 10}))];
    assert_eq!(ranked(&rows, &[2100])[0].cause, "teleport");
    assert_eq!(ranked(&rows, &[3000])[0].cause, "node_leak");
}

#[test]
fn the_evidence_has_the_rhythm_of_a_stall_and_the_agents_part_in_a_fall() {
    let evidence = |kind, row| ranked(&[(kind, row)], &[]).remove(0).evidence;
    assert_eq!(evidence("hitch", json!({"amount": 160, "extent": 2})), "The tick took 160 ms, where 2 is usual.");
    assert_eq!(
        evidence("hitch", json!({"amount": 60, "extent": 2, "seconds": 1})),
        "The tick took 60 ms, where 2 is usual. Such ticks come about every 1.0 s."
    );
    assert_eq!(
        evidence("slow", json!({"amount": 60, "extent": 16.7, "seconds": 5})),
        "For 5.0 s the usual tick took 60 ms, where real time allows 17."
    );
    assert_eq!(
        evidence(
            "fell_out",
            json!({"path": "Hero", "amount": 900, "seconds": 2, "dimensions": 2, "other": "teleport"})
        ),
        "Hero fell for 2.0 s, to 900 px below all known ground. An agent's teleport put it in the air."
    );
}

//! The calls that other tools suggest, made as they are.

use theatre_harness::{Project, json};

use crate::{MUD, culprits, recorded};

#[test]
fn a_change_in_a_clip_leads_to_its_line() {
    let agent = recorded(&culprits(), 60);
    let found = json!({"action": "find_event", "event_type": "property_change", "event_filter": "speed"});
    let condition = json!({"type": "property_change", "property": "speed"});
    for asked in [found, json!({"action": "query_range", "node": "Runner", "condition": condition})] {
        let write = agent.call("trace", agent.call("clips", asked)["trace"].take())["writes"][0].take();
        assert_eq!((&write["frame"], &write["text"]), (&json!(MUD), &json!("speed *= factor")));
    }
}

#[test]
fn an_error_in_a_clip_leads_to_its_locals() {
    let project = culprits();
    let agent = recorded(project.expect_error("on a base object of type 'Nil'"), 80);
    let logged = agent.call("clips", json!({"action": "find_event", "event_type": "log"}))["trace"].take();
    assert_eq!(agent.call("clips", json!({"action": "markers"}))["trace"], logged);
    let answer = agent.call("trace", logged);
    assert!(answer["verdict"].as_str().unwrap().contains("It raised an error once, first at frame 70: Invalid access"));
    assert_eq!(answer["hits"][0]["values"], json!({"shots": 3, "spread": 6, "target": null}));
}

#[test]
fn an_anomaly_leads_to_its_line() {
    let script =
        "extends Node2D\nvar n := 0\nvar share := 1.0\nfunc _physics_process(_d):\n\tn += 1\n\tshare = sqrt(9.0 - n)\n";
    let agent = recorded(&Project::scripted(script), 20);
    let findings = agent.call("explain", json!({"question": "anomalies"}))["findings"].take();
    let nan = findings.as_array().unwrap().iter().find(|finding| finding["cause"] == "nan").unwrap();
    let write = agent.call("trace", nan["trace"].clone())["writes"][0].take();
    assert_eq!((&write["frame"], &write["line"]), (&json!(10), &json!(6)));
}

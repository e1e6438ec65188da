//! Theatre's own log.

use theatre_harness::{Project, json};

#[test]
fn a_failed_call_is_in_the_file_that_doctor_names() {
    let project = Project::scripted("extends Node\n");
    let agent = project.set_env("THEATRE_LOG", "").agent();
    agent.launch();
    agent.fail("spatial_inspect", json!({"node": "Nobody"}));
    let log = project.read(".theatre/theatre.log");
    assert!(log.lines().any(|line| line.contains("INFO") && line.contains("launched")), "{log}");
    assert!(log.lines().any(|line| line.contains("WARN") && line.contains("There is no node `Nobody`")), "{log}");
    assert!(!log.contains("DEBUG"), "{log}");
    assert!(project.cli_text(&["doctor"]).replace('\\', "/").contains(".theatre/theatre.log (THEATRE_LOG"));
}

#[test]
fn the_user_sets_the_level() {
    let project = Project::scripted("extends Node\n");
    let stderr = || String::from_utf8(project.cli(&["game", r#"{"action":"list"}"#]).stderr).unwrap();
    assert_eq!(stderr(), "");
    assert!(!project.root().join(".theatre").exists(), "the log makes no folder");
    project.set_env("THEATRE_LOG", " Debug ");
    assert!(stderr().contains("DEBUG"));
    project.set_env("THEATRE_LOG", "loud");
    assert!(stderr().contains("THEATRE_LOG is `loud`. Give off, error, warn, info, debug or trace"));
}

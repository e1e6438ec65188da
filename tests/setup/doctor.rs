//! The checks of `theatre doctor` on its sample game. A script in place of Godot breaks one part at a time.

use std::fs;
use std::path::PathBuf;

use theatre_harness::Project;

const PARTS: [&str; 6] = ["Godot", "Record", "Replay", "Trace", "Pace", "Isolation"];

/// Runs the command, and returns the first word of each part's line, and all that it printed.
fn doctor(project: &Project) -> (String, String) {
    let temporary = project.scratch().join("temporary");
    fs::create_dir_all(&temporary).unwrap();
    for name in ["TMPDIR", "TEMP", "TMP"] {
        project.set_env(name, &temporary);
    }
    let files = || {
        let entries = walkdir::WalkDir::new(project.scratch()).sort_by_file_name().into_iter().flatten();
        // Theatre's own log and Godot's empty folders are not the sample's.
        let is_wanted = |path: &PathBuf| {
            path.to_string_lossy().contains("theatre-doctor")
                || path.is_file() && !path.parent().unwrap().ends_with(".theatre")
        };
        entries.map(walkdir::DirEntry::into_path).filter(is_wanted).collect::<Vec<_>>()
    };
    let before = files();
    let output = project.cli(&["doctor"]);
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(files(), before, "{said}");
    assert_eq!(output.status.code(), Some(said.contains("FAIL").into()), "{said}");
    let state = |part| said.lines().find(|line| line.split_whitespace().nth(1) == Some(part)).expect(&said)[..4].trim();
    (PARTS.map(state).join(" "), said)
}

#[test]
fn every_part_passes_inside_a_project_and_outside_any() {
    let project = Project::scripted("extends Node\n");
    let (states, said) = doctor(&project);
    assert_eq!(states, "ok ok ok ok ok ok", "{said}");

    fs::remove_dir_all(project.root()).unwrap();
    fs::create_dir(project.root()).unwrap();
    let (states, said) = doctor(project.set_env("THEATRE_NO_SANDBOX", "1"));
    assert_eq!(states, "ok ok ok ok ok ok", "{said}");
    assert!(said.contains("all that is guarded here") && said.ends_with("No problems.\n"), "{said}");
}

#[test]
fn without_godot_no_part_is_called_ok() {
    let project = Project::scripted("extends Node\n");
    let (states, said) = doctor(project.set_env("GODOT_PATH", project.scratch().join("none")));
    assert_eq!(states, "FAIL note note note note note", "{said}");
    assert!(said.contains("Set GODOT_PATH"), "{said}");
}

/// Runs the command with a Godot that first runs `fault` if its launch message contains `launches`. In `fault`, `$2` is
/// the folder that the game runs from, and `$SAVES` is the folder of the person's saves.
#[cfg(unix)]
fn doctor_with_fault(launches: &str, fault: &str) -> (String, String) {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::scripted("extends Node\n");
    let (path, real) = (project.scratch().join("godot"), theatre_harness::tool("godot"));
    let script = format!(
        "#!/bin/sh\nedit() {{ sed \"$1\" \"$2\" >\"$2.new\" && mv \"$2.new\" \"$2\"; }}\n\
         case \"$THEATRE_LAUNCH\" in {launches}) {fault};; esac\nexec {real:?} \"$@\"\n"
    );
    fs::write(&path, script).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    let home = project.scratch().join("home");
    let saves = if cfg!(target_os = "macos") { home.join("Library/Application Support") } else { home.clone() };
    project.set_env("HOME", home).set_env("SAVES", saves);
    doctor(project.set_env("GODOT_PATH", path).set_env("THEATRE_NO_SANDBOX", "1"))
}

#[test]
#[cfg(unix)]
fn a_game_that_gets_no_input_fails_the_recording_and_isolation_is_still_checked() {
    let (states, said) = doctor_with_fault("*[Pp]lay\\\"*", r#"edit s/ui_accept/ui_cancel/ "$2/played.gd""#);
    assert_eq!(states, "ok FAIL note note note ok", "{said}");
    assert!(said.contains("did not get its input") && said.contains("Please report"), "{said}");
}

#[test]
#[cfg(unix)]
fn a_replay_with_other_numbers_fails() {
    let fault = r#"case "$THEATRE_LAUNCH" in *selection*) ;; *) edit 's/roll = /roll = 1 + /' "$2/played.gd";; esac"#;
    let (states, said) = doctor_with_fault("*[Rr]eplay\\\"*", fault);
    assert_eq!(states, "ok ok FAIL ok ok ok", "{said}");
    assert!(said.contains("not identical") && said.contains("roll"), "{said}");
}

#[test]
#[cfg(unix)]
fn a_trace_without_probes_fails() {
    let (states, said) = doctor_with_fault("*selection*", r#"echo >>"$2/played.gd""#);
    assert_eq!(states, "ok ok ok FAIL ok ok", "{said}");
    assert!(said.contains("did not name line"), "{said}");
}

#[test]
#[cfg(unix)]
fn a_game_in_slow_motion_fails() {
    let (states, said) =
        doctor_with_fault("*slow.tscn*", r#"edit 's/longest_delta, delta/0.0, minf(delta, 0.017)/' "$2/slow.gd""#);
    assert_eq!(states, "ok ok ok ok FAIL ok", "{said}");
    assert!(said.contains("at most 0.017 s") && said.contains("slow motion"), "{said}");
}

#[test]
#[cfg(unix)]
fn each_effect_of_a_hidden_game_is_named() {
    // The guards do not see a call by a method's name, and only the supervisor would stop it.
    let fault = r#"edit 's/OS.execute(/OS.call("execute", /
        s/_connection.connect_to_host(/_connection.call("connect_to_host", /
        s/FileAccess.open(path,/ClassDB.class_call_static("FileAccess", "open", path,/' "$2/isolated.gd"
        saves="$SAVES/$(sed -n 's/.*custom_user_dir_name="\(.*\)"/\1/p' "$2/project.godot")"
        mkdir -p "$saves"; set -- "$@" "$saves/written""#;
    let (states, said) = doctor_with_fault("*[Ss]cenario\\\"*", fault);
    assert_eq!(states, "ok ok ok ok ok FAIL", "{said}");
    for effect in ["to its project", "real saves", "a file outside", "started a program", "connected to a port"] {
        assert!(said.contains(effect), "{effect}: {said}");
    }
}

#[test]
#[cfg(unix)]
fn a_hidden_game_that_tries_nothing_proves_no_isolation() {
    let (states, said) = doctor_with_fault("*[Ss]cenario\\\"*", r#"edit s/_ready/_unused/ "$2/isolated.gd""#);
    assert_eq!(states, "ok ok ok ok ok FAIL", "{said}");
    assert!(said.contains("did not finish its attempts"), "{said}");
}

use std::collections::BTreeMap;

use tempfile::TempDir;

use super::*;

type Files = BTreeMap<String, String>;

fn write() -> LoggedWrite {
    let file = |path: &str, before: Option<&str>, after: Option<&str>| Replacement {
        path: format!("res://{path}"),
        before: before.map(Into::into),
        after: after.map(Into::into),
        ..Replacement::default()
    };
    let files = vec![
        file("a.tscn", Some("a"), Some("A")),
        file("new/deep/b.tscn", None, Some("B")),
        file("c.tres", Some("c"), None),
        file("d.tscn", Some("d"), Some("D")),
        Replacement { moved_from: "res://e.png".into(), ..file("art/e.png", None, None) },
    ];
    LoggedWrite { request_id: "one".into(), files, answer: Some(Transacted::default()), vacated: Vec::new() }
}

fn files(entries: &[(&str, &str)]) -> Files {
    entries.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

fn old() -> Files {
    files(&[("a.tscn", "a"), ("c.tres", "c"), ("d.tscn", "d"), ("e.png", "e")])
}

fn new() -> Files {
    let made = [("new", ""), ("new/deep", ""), ("new/deep/b.tscn", "B"), ("art", ""), ("art/e.png", "e")];
    files(&[&[("a.tscn", "A"), ("d.tscn", "D")], &made[..]].concat())
}

/// Folders too, and all but `.theatre`.
fn found(project: &Path) -> Files {
    let entries = walkdir::WalkDir::new(project).min_depth(1).into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != ".theatre").map(|entry| entry.unwrap().into_path());
    let name = |path: &Path| path.strip_prefix(project).unwrap().to_string_lossy().replace('\\', "/");
    entries.map(|path| (name(&path), fs::read_to_string(&path).unwrap_or_default())).collect()
}

fn project() -> TempDir {
    let project = TempDir::new().unwrap();
    old().iter().for_each(|(path, text)| fs::write(project.path().join(path), text).unwrap());
    project
}

/// As an editor leaves it that dies after staging and swapping so many files.
fn killed(staged: usize, swapped: usize) -> TempDir {
    let (project, mut write) = (project(), write());
    let log = WriteAheadLog::of(project.path());
    drop(log.lock().unwrap());
    log.record(&mut write).unwrap();
    write.files[..staged].iter().for_each(|file| FilePaths::of(project.path(), file).stage().unwrap());
    write.files[..swapped].iter().for_each(|file| FilePaths::of(project.path(), file).swap().unwrap());
    project
}

#[test]
fn a_kill_at_any_step_leaves_all_or_nothing_and_says_which() {
    for (staged, swapped) in (0..=5).map(|staged| (staged, 0)).chain((1..=5).map(|swapped| (5, swapped))) {
        let project = killed(staged, swapped);
        let log = WriteAheadLog::of(project.path());
        log.recover("another").unwrap();
        let (expected, words) = if swapped == 0 { (old(), "taken back") } else { (new(), "finished") };
        assert_eq!(found(project.path()), expected, "{staged} staged, {swapped} swapped");
        assert_eq!(log.receipt("one").is_some(), swapped > 0);
        assert!(log.take_recovery_notes().unwrap().contains(words));
        assert!(!log.is_unfinished() && log.take_recovery_notes().is_none());
    }
}

#[test]
fn a_recovered_move_leaves_no_empty_folder() {
    let project = project();
    let (log, mut write) = (WriteAheadLog::of(project.path()), write());
    fs::create_dir_all(project.path().join("old/deep")).unwrap();
    fs::rename(project.path().join("e.png"), project.path().join("old/deep/e.png")).unwrap();
    write.files[4].moved_from = "res://old/deep/e.png".into();
    write.vacated = vec![write.files[4].moved_from.clone()];
    drop(log.lock().unwrap());
    log.record(&mut write).unwrap();
    log.replace(&write.files[..1]).unwrap();
    log.recover("").unwrap();
    assert_eq!(found(project.path()), new());
}

#[test]
fn a_file_that_was_changed_after_the_kill_is_kept_and_named() {
    let project = killed(4, 3);
    fs::write(project.path().join("d.tscn"), "mine").unwrap();
    let log = WriteAheadLog::of(project.path());
    log.recover("one").unwrap();
    assert_eq!(found(project.path()), files(&[("a.tscn", "a"), ("c.tres", "c"), ("d.tscn", "mine"), ("e.png", "e")]));
    assert!(log.take_recovery_notes().unwrap().ends_with("changed since: res://d.tscn."));
    assert!(log.receipt("one").is_none());
}

#[test]
fn a_landing_that_fails_changes_nothing() {
    let project = project();
    let (log, mut stale) = (WriteAheadLog::of(project.path()), write());
    stale.files[3].before = Some("older".into());
    assert_eq!(log.commit(stale).unwrap_err().code(), ErrorCode::Conflict);
    assert_eq!(found(project.path()), old());
    log.commit(write()).unwrap();
    assert_eq!(found(project.path()), new());
    assert!(log.receipt("one").is_some() && log.take_recovery_notes().is_none());
}

#[test]
fn a_conflict_leaves_alone_a_file_that_something_else_gave_the_same_contents() {
    let project = project();
    fs::write(project.path().join("a.tscn"), "A").unwrap();
    assert!(WriteAheadLog::of(project.path()).commit(write()).is_err());
    assert_eq!(found(project.path()), files(&[("a.tscn", "A"), ("c.tres", "c"), ("d.tscn", "d"), ("e.png", "e")]));
}

#[test]
fn a_record_cannot_reach_outside_the_project() {
    let outer = project();
    let inner = outer.path().join("game");
    let (log, mut write) = (WriteAheadLog::of(&inner), write());
    drop(log.lock().unwrap());
    write.files.iter_mut().for_each(|file| file.path = file.path.replace("res://", "res://../"));
    write.files[0].after = Some("a".into());
    log.record(&mut write).unwrap();
    log.recover("").unwrap();
    assert_eq!(fs::read_to_string(outer.path().join("d.tscn")).unwrap(), "d");
    assert!(log.take_recovery_notes().unwrap().contains("damaged"));
}

use std::time::Duration;

use tempfile::TempDir;
use theatre_schema::ClipRow;

use super::*;

fn project(files: &[(&str, &str)]) -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write_whole(&folder.path().join(name), text.as_bytes()).unwrap());
    let store = Store::of(&StateDir::of(folder.path()));
    (folder, store)
}

fn kept_files(store: &Store) -> usize {
    fs::read_dir(store.root.join("files")).unwrap().count()
}

#[test]
fn a_project_comes_back_as_it_was_with_its_assets_as_they_are() {
    let scene = "[sub_resource]\nscript/source = \"\"";
    let files =
        [("a.gd", "one"), ("b/c.tscn", scene), ("d.png", "old"), ("d.png.import", "i"), ("addons/stage/e.gd", "")];
    let (folder, store) = project(&files);
    let root = folder.path();
    let (digest, before) = store.keep(Folder::Project, root).unwrap();
    assert_eq!(before.code().collect::<Vec<_>>(), ["a.gd", "b/c.tscn"]);
    assert_eq!((store.keep(Folder::Project, root).unwrap().0, kept_files(&store)), (digest.clone(), 3));

    fs::write(root.join("a.gd"), "other").unwrap();
    fs::write(root.join("d.png"), "newer").unwrap();
    fs::rename(root.join("b/c.tscn"), root.join("f.tscn")).unwrap();
    assert_eq!(before.changes(&store.keep(Folder::Project, root).unwrap().1), ["a.gd", "b/c.tscn", "d.png", "f.tscn"]);
    assert_eq!(kept_files(&store), 4, "a file that was only moved is kept once");

    let copy = root.join(".copy");
    for name in ["a.gd", "d.png", "f.tscn", "addons/stage/e.gd"] {
        fs::create_dir_all(copy.join(name).parent().unwrap()).unwrap();
        fs::copy(root.join(name), copy.join(name)).unwrap();
    }
    store.revert(&store.keep(Folder::Project, root).unwrap().1, &store.listing(&digest).unwrap(), &copy).unwrap();
    let read = |name| fs::read_to_string(copy.join(name)).unwrap_or("none".into());
    assert_eq!(
        ["a.gd", "b/c.tscn", "d.png", "f.tscn", "addons/stage/e.gd"].map(read),
        ["one", scene, "newer", "none", ""]
    );
}

#[test]
fn a_damaged_copy_is_refused_by_name() {
    let (folder, store) = project(&[("saves/slot.dat", "one")]);
    let (_, listing) = store.keep(Folder::Saves, &folder.path().join("saves")).unwrap();
    fs::write(store.object(listing.0["slot.dat"].digest().unwrap()), "two").unwrap();
    let refusal = store.restore(&listing, &folder.path().join("copy")).unwrap_err();
    assert_eq!(refusal.to_string(), "slot.dat: its copy is damaged");
}

#[test]
fn saves_past_the_limit_are_refused_and_the_engines_folders_do_not_count() {
    let (folder, store) = project(&[("saves/logs/godot.log", ""), ("saves/big", "")]);
    let grow = |name| File::create(folder.path().join(name)).unwrap().set_len(MAX_SAVED_BYTES + 1).unwrap();
    grow("saves/logs/godot.log");
    assert_eq!(store.keep(Folder::Saves, &folder.path().join("saves")).unwrap().1.0.len(), 1);
    grow("saves/big");
    assert!(store.keep(Folder::Saves, &folder.path().join("saves")).is_err());
}

#[test]
fn a_sweep_leaves_what_a_clip_holds() {
    let (folder, store) = project(&[("a.gd", "held")]);
    let held = store.keep(Folder::Project, folder.path()).unwrap().0;
    store.hold(&ClipRow { clip_id: "clip_1".into(), code: Some(held.clone()), ..ClipRow::default() }).unwrap();
    fs::write(folder.path().join("a.gd"), "not held").unwrap();
    let loose = store.keep(Folder::Project, folder.path()).unwrap().0;
    store.sweep().unwrap();
    assert_eq!(kept_files(&store), 2, "a run may be about to need it");
    store.sweep_older_than(Duration::ZERO).unwrap();
    assert_eq!((kept_files(&store), store.listing(&held).is_ok(), store.listing(&loose).is_ok()), (1, true, false));
    assert_eq!(store.keep(Folder::Project, folder.path()).unwrap().0, loose);
    assert_eq!(kept_files(&store), 2, "the index does not vouch for a file that has gone");
}

#[test]
fn a_sweep_deletes_the_secret_inputs_that_no_clip_holds() {
    let (_folder, store) = project(&[]);
    let mut bytes = Vec::new();
    crate::spool::append_framed(&mut bytes, &theatre_schema::InputRow { sequence: 3, ..Default::default() });
    ["game_1", "game_2"].iter().for_each(|id| write_whole(&store.state.secrets_file(id), &bytes).unwrap());
    let clip = ClipRow { clip_id: "clip_1".into(), game_id: "game_1".into(), format_version: 4, ..ClipRow::default() };
    store.hold(&clip).unwrap();
    let kept = || {
        store.sweep_older_than(Duration::ZERO).unwrap();
        ["game_1", "game_2", "../secrets/game_1"].map(|id| store.secret_inputs(id).contains_key(&3))
    };
    assert_eq!(kept(), [true, false, false]);
    store.release("clip_1");
    assert_eq!(kept(), [false; 3]);
}

/// Changes a byte, and leaves the length as it is.
fn damage(file: &Path, modified: SystemTime) {
    let mut bytes = fs::read(file).unwrap();
    bytes[0] ^= 1;
    fs::write(file, bytes).unwrap();
    File::options().write(true).open(file).unwrap().set_modified(modified).unwrap();
}

#[test]
fn the_next_run_keeps_a_damaged_file_and_a_damaged_listing_again() {
    let (folder, store) = project(&[("saves/slot.dat", "one")]);
    let saves = folder.path().join("saves");
    let (digest, listing) = store.keep(Folder::Saves, &saves).unwrap();
    damage(&store.object(listing.0["slot.dat"].digest().unwrap()), SystemTime::now());
    damage(&store.listing_file(&digest), SystemTime::now());
    assert_eq!(store.keep(Folder::Saves, &saves).unwrap().0, digest);
    fs::write(saves.join("slot.dat"), "two").unwrap();
    assert_eq!(store.read(&store.listing(&digest).unwrap(), "slot.dat").unwrap(), b"one");
}

#[test]
fn damage_that_leaves_no_new_time_heals_when_the_file_is_read() {
    let (folder, store) = project(&[("a.gd", "one")]);
    let (_, listing) = store.keep(Folder::Project, folder.path()).unwrap();
    damage(&store.object(listing.0["a.gd"].digest().unwrap()), UNIX_EPOCH);
    assert_eq!(store.read(&listing, "a.gd").unwrap(), b"one");
    fs::write(folder.path().join("a.gd"), "other").unwrap();
    assert_eq!(store.read(&listing, "a.gd").unwrap(), b"one");
}

#[test]
fn a_damaged_listing_does_not_stop_a_sweep() {
    let (folder, store) = project(&[("a.gd", "one")]);
    let held = store.keep(Folder::Project, folder.path()).unwrap().0;
    store.hold(&ClipRow { clip_id: "clip_1".into(), code: Some(held.clone()), ..ClipRow::default() }).unwrap();
    damage(&store.listing_file(&held), SystemTime::now());
    store.sweep_older_than(Duration::ZERO).unwrap();
    assert_eq!(kept_files(&store), 0);
}

#[test]
fn only_the_folders_of_stage_and_director_are_theatres_addons() {
    for path in ["res://addons/stage/runtime.gd", "res://addons/director/plugin.gd", "addons/stage/bin/a.so"] {
        assert!(super::is_theatres_addon(path), "{path}");
    }
    for path in ["res://addons/stage_lights/a.gd", "res://mods/addons/stage/a.gd", "user://addons/stage/a.gd", ""] {
        assert!(!super::is_theatres_addon(path), "{path}");
    }
}

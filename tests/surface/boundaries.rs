use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use theatre_harness::repository;
use walkdir::WalkDir;

/// What a package links when it is built by itself.
fn dependency_tree(package: &str) -> String {
    let arguments = ["tree", "--package", package, "--edges", "normal", "--prefix", "none"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn dependencies(package: &str) -> Vec<String> {
    dependency_tree(package).lines().filter_map(|line| line.split(' ').next().map(String::from)).collect()
}

#[test]
fn each_crate_knows_nothing_of_the_others_libraries() {
    for (package, has, strangers) in [
        ("theatre-extension", "godot", &["duckdb", "rmcp", "arrow", "tiktoken-rs", "theatre-core"][..]),
        ("theatre-director", "godot", &["theatre-extension", "theatre-core"]),
        ("theatre-engine", "godot", &["theatre-extension", "theatre-director"]),
        ("theatre-text", "similar", &["godot", "tokio", "theatre-schema"]),
        ("theatre-gdscript", "gdscript-syntax", &["godot", "tokio", "theatre-schema"]),
        ("theatre-background", "tokio", &["godot", "duckdb", "rmcp"]),
        ("theatre-schema", "prost", &["godot", "duckdb", "rmcp"]),
        ("theatre-state", "glam", &["godot", "duckdb", "rmcp", "tokio"]),
        ("theatre-checksum", "flate2", &["godot", "duckdb", "rmcp", "tokio"]),
        ("theatre-storage", "sha2", &["godot", "duckdb", "rmcp", "tokio"]),
        ("theatre-instrument", "theatre-gdscript", &["godot", "duckdb", "rmcp", "tokio"]),
        ("theatre-core", "prost", &["godot", "duckdb", "rmcp", "tokio"]),
        ("theatre-explore", "glam", &["godot", "duckdb", "rmcp", "tokio"]),
        ("theatre-clips", "duckdb", &["godot", "rmcp", "tokio"]),
        ("theatre-api", "duckdb", &["godot", "rmcp", "clap"]),
        ("theatre", "rmcp", &["godot"]),
    ] {
        let linked = dependencies(package);
        assert!(linked.iter().any(|name| name == has), "{package} lacks {has}");
        let found: Vec<_> = linked.iter().filter(|name| strangers.contains(&name.as_str())).collect();
        assert!(found.is_empty(), "{package} depends on {found:?}");
    }
}

#[test]
fn the_core_does_no_input_or_output() {
    let io = regex::Regex::new(
        r"\b(fs|net|process|env|io|thread)::|\b(Instant|SystemTime|StateDir|SpoolDir)\b|Settings::load|println!",
    )
    .unwrap();
    let files = WalkDir::new(repository().join("server/core/src")).into_iter().map(Result::unwrap);
    for file in files.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "rs")) {
        let source = fs::read_to_string(file.path()).unwrap();
        assert_eq!(io.find(&source).map(|found| found.as_str()), None, "{}", file.path().display());
    }
}

#[test]
fn the_top_level_folders_are_those_of_the_design() {
    let output = Command::new("git").args(["ls-files", "-z"]).current_dir(repository()).output().unwrap();
    let files = String::from_utf8(output.stdout).unwrap();
    let folders: BTreeSet<_> = files.split('\0').filter_map(|file| Some(file.split_once('/')?.0)).collect();
    let visible: Vec<_> = folders.into_iter().filter(|folder| !folder.starts_with('.')).collect();
    assert_eq!(visible, ["addons", "build-tools", "docs", "extension", "generated", "schema", "server", "tests"]);
}

#[test]
fn the_server_and_the_extension_share_only_the_shared_crates() {
    let folders_linked_by = |package: &str| {
        let tree = dependency_tree(package).replace('\\', "/");
        let root = format!("({}/", repository().display()).replace('\\', "/");
        let folders = tree.lines().filter_map(|line| Some(line.split_once(&root)?.1.split(')').next()?.to_owned()));
        folders.collect::<BTreeSet<_>>()
    };
    for (package, own) in [("theatre", "server"), ("theatre-extension", "extension")] {
        let mut folders = folders_linked_by(package);
        assert!(folders.contains("server/shared/storage"), "{folders:?}");
        folders.retain(|folder| ![own, "server/shared/", "generated"].iter().any(|known| folder.starts_with(known)));
        assert!(folders.is_empty(), "{package} links {folders:?}");
    }
}

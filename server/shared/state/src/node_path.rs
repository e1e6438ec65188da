//! Node paths as people type them. The tools print a path relative to the scene, whose root is `.`,
//! and from `/root` for a node outside it.

/// The name of the tree's root, which is a window.
const ROOT: &str = "root";

/// Strips GDScript's syntax from a path, as in `$"Path"`, `%"Name"` or `^"Path"`, and drops empty and `.` names, as in
/// `./Path/`.
pub fn plain(typed: &str) -> String {
    let typed = typed.trim();
    let unquoted = |text: &'_ str| -> Option<String> {
        ['"', '\''].into_iter().find_map(|quote| Some(text.strip_prefix(quote)?.strip_suffix(quote)?.into()))
    };
    let path = match typed.split_at_checked(1) {
        Some(("$", rest)) => unquoted(rest).unwrap_or_else(|| rest.into()),
        Some(("%", rest)) => unquoted(rest).map_or_else(|| typed.into(), |name| format!("%{name}")),
        Some(("^", rest)) => unquoted(rest).unwrap_or_else(|| typed.into()),
        _ => unquoted(typed).unwrap_or_else(|| typed.into()),
    };
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    match (path.starts_with('/'), names.is_empty()) {
        (true, _) => format!("/{}", names.join("/")),
        (false, true) if !path.is_empty() => ".".into(),
        (false, _) => names.join("/"),
    }
}

/// What `typed` may mean, the likeliest first, each in the form that the tools print. A `%Name` in
/// it stays, since only the tree knows where that leads. `scene_root` is the name of the scene's root.
///
/// A relative path is tried from the scene's root, and then from the tree's, which makes an autoload's
/// name a path, and also one that starts with the name of the scene's root.
pub fn candidates(typed: &str, scene_root: Option<&str>) -> Vec<String> {
    let path = plain(typed);
    // A colon would make the rest a property, which the engine ignores when it looks for a node.
    if path.is_empty() || path.contains(':') {
        return Vec::new();
    }
    // No node's name has a colon, so this one cannot be typed.
    let scene_root = scene_root.unwrap_or(":");
    let starts: &[&[&str]] = if path.starts_with('/') { &[&[]] } else { &[&[ROOT, scene_root], &[ROOT]] };
    let mut candidates: Vec<_> = starts.iter().filter_map(|start| follow(start, &path, scene_root)).collect();
    candidates.dedup();
    candidates
}

/// Whether the scene tree is needed to turn this path into the form that the tools print.
pub fn needs_tree(typed: &str) -> bool {
    let path = plain(typed);
    path.starts_with('/') || path.split('/').any(|name| name == ".." || name.starts_with('%'))
}

pub fn parent(path: &str) -> Option<&str> {
    match path.rsplit_once('/') {
        _ if path == "/root" => None,
        Some((parent, _)) => Some(parent),
        None if path == "." => Some("/root"),
        None => Some("."),
    }
}

pub fn child(parent: &str, name: &str) -> String {
    if parent == "." { name.into() } else { format!("{parent}/{name}") }
}

fn follow(start: &[&str], path: &str, scene_root: &str) -> Option<String> {
    let mut names = start.to_vec();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        let is_known_place = !names.iter().any(|name| name.starts_with('%'));
        if name == ".." && is_known_place {
            names.pop()?;
        } else {
            names.push(name);
        }
    }
    match names.as_slice() {
        [ROOT, scene] if *scene == scene_root => Some(".".into()),
        [ROOT, scene, below @ ..] if *scene == scene_root => Some(below.join("/")),
        [ROOT, unique, ..] if unique.starts_with('%') => None,
        [ROOT, ..] => Some(format!("/{}", names.join("/"))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_form_of_a_path_has_the_same_first_candidate() {
        for typed in [
            "Hud/Score",
            " $Hud/Score ",
            "$\"Hud/Score\"",
            "$'Hud/Score'",
            "^\"Hud/Score\"",
            "\"Hud/Score\"",
            "./Hud//Score/",
            "/root/Main/Hud/Score",
            "$/root/Main/Hud/Score",
            "../Main/Hud/Score",
            "Hud/Lives/../Score",
        ] {
            assert_eq!(candidates(typed, Some("Main"))[0], "Hud/Score", "{typed}");
        }
    }

    #[test]
    fn a_relative_path_is_also_tried_from_the_trees_root() {
        assert_eq!(candidates("Game", Some("Main")), ["Game", "/root/Game"]);
        assert_eq!(candidates("Main/Hud", Some("Main")), ["Main/Hud", "Hud"]);
        assert_eq!(candidates("Main", Some("Main")), ["Main", "."]);
        assert_eq!(candidates("/root/Main", Some("Main")), ["."]);
        assert_eq!(candidates("/root/Main", None), ["/root/Main"]);
        assert_eq!(candidates("..", Some("Main")), ["/root"]);
    }

    #[test]
    fn a_unique_name_is_left_to_the_tree() {
        assert_eq!(candidates("%\"Score\"", Some("Main")), ["%Score"]);
        assert_eq!(candidates("$%Score/../Lives", None), ["%Score/../Lives"]);
    }

    #[test]
    fn what_names_no_node_has_no_candidate() {
        for typed in ["", "  ", "Player:position", "/", "/other/Player", "../../.."] {
            assert_eq!(candidates(typed, Some("Main")), [""; 0], "{typed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_candidate_is_its_own_first_candidate(typed in r"\$?/?((root|Main|Hud|é|%Score|\.|\.\.)/){0,5}(Main|Hud|%Score)?") {
            for candidate in candidates(&typed, Some("Main")) {
                prop_assert_eq!(&candidates(&candidate, Some("Main"))[0], &candidate);
            }
        }
    }
}

//! Finds the scripts that use an autoload, and so would fail without it.

use std::collections::BTreeSet;

use theatre_gdscript::{Index, Node, Syntax};

use crate::project::Project;
use crate::sources::Sources;

/// Returns the `res://` path of each file whose code uses the autoload with this name. Theatre's addons are left out.
pub fn autoload_users(project: &Project, name: &str) -> BTreeSet<String> {
    users_among(Sources::current(project.clone()).game_files(), name)
}

fn users_among(files: Vec<(String, String)>, name: &str) -> BTreeSet<String> {
    // Theatre has no parser for C#, so there it searches the part of each line before any comment.
    let is_in_csharp = |text: &str| text.lines().any(|line| line.split("//").next().unwrap_or(line).contains(name));
    let csharp = files.iter().filter(|(path, text)| path.ends_with(".cs") && is_in_csharp(text));
    let mut users: BTreeSet<_> = csharp.map(|(path, _)| path.clone()).collect();
    let index = Index::new(files);
    let is_in_node_path = |path: String| path.split('/').any(|step| step == name);
    let is_use = |node: Node| match node.syntax() {
        Syntax::Name(_) => node.name() == Some(name) && index.definition(node).declaration().is_none(),
        Syntax::GetNode(path) => is_in_node_path(path),
        _ => node.as_string().is_some_and(is_in_node_path),
    };
    let scripts = index.scripts().filter(|script| script.source().contains(name) && script.nodes().any(is_use));
    users.extend(scripts.map(|script| script.file().to_owned()));
    users
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_reaches_the_autoload_counts() {
        for (path, source, is_user) in [
            ("res://a.gd", "func f():\n\tStageRuntime.marker(\"a\")\n", true),
            ("res://a.gd", "func f():\n\t$/root/StageRuntime.marker(\"a\")\n", true),
            ("res://a.gd", "func f():\n\tget_node(\"/root/StageRuntime\")\n", true),
            ("res://a.gd", "# StageRuntime.marker(\"a\")\n", false),
            ("res://a.gd", "func f():\n\tprint(\"StageRuntime is off\")\n", false),
            ("res://a.gd", "func f(StageRuntime):\n\tStageRuntime.marker(\"a\")\n", false),
            ("res://a.cs", "GetNode(\"/root/StageRuntime\");\n", true),
            ("res://a.cs", "// StageRuntime\n", false),
        ] {
            let users = users_among(vec![(path.into(), source.into())], "StageRuntime");
            assert_eq!(users.contains(path), is_user, "{source}");
        }
    }
}

//! Gives a game fixed seeds. Plain Godot would take a new one from the clock for each generator and each `randomize()`.

use std::sync::LazyLock;

use regex::Regex;

use crate::Project;

const HELPER: &str = "static func generator() -> RandomNumberGenerator:
\tvar made: RandomNumberGenerator = ClassDB.instantiate(\"RandomNumberGenerator\")
\tmade.seed = 1
\treturn made
";

static REPLACEMENTS: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
    [
        (r"\bRandomNumberGenerator\.new\(\)", "preload('res://plain_seeds.gd').generator()"),
        (r"\.randomize\(\)", ".set_seed(randi())"),
        (r"(?m)^(\s*)randomize\(\)", "${1}seed(randi())"),
    ]
    .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
});

pub(super) fn fix(project: &Project) {
    for (path, bytes) in project.files().into_iter().filter(|(path, _)| path.ends_with(".gd")) {
        let original = String::from_utf8_lossy(&bytes).into_owned();
        let replace =
            |text: String, (pattern, replacement): &(Regex, &str)| pattern.replace_all(&text, *replacement).into();
        let fixed = REPLACEMENTS.iter().fold(original.clone(), replace);
        if fixed != original {
            project.write(path, fixed);
        }
    }
    project.write("plain_seeds.gd", HELPER);
}

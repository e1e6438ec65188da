//! The scripts that a file holds: itself, or those built into a scene or a resource.

use theatre_text::{BUILT_IN_SCRIPT_MARK, BuiltInScript, Document};

use super::Script;

pub struct ScriptText {
    /// That of a built-in script is its file's, then `::` and its id.
    pub path: String,
    pub source: String,
    /// For each line of a built-in script, the line of the file that holds it.
    file_lines: Vec<usize>,
}

impl ScriptText {
    /// The engine skips a byte order mark.
    pub fn of_file(path: &str, text: &str) -> Self {
        Self { path: path.into(), source: text.strip_prefix('\u{feff}').unwrap_or(text).into(), file_lines: Vec::new() }
    }

    pub(crate) fn line_in_file(&self, line: usize) -> usize {
        self.file_lines.get(line - 1).copied().unwrap_or(line)
    }
}

pub fn scripts_in(path: &str, text: &str) -> Vec<ScriptText> {
    if path.ends_with(".gd") {
        return vec![ScriptText::of_file(path, text)];
    }
    let built_in =
        |BuiltInScript { id, source, lines }| ScriptText { path: format!("{path}::{id}"), source, file_lines: lines };
    let document = text.contains(BUILT_IN_SCRIPT_MARK).then(|| Document::parse(text).ok()).flatten();
    document.iter().flat_map(Document::built_in_scripts).map(built_in).collect()
}

/// The paths of the scenes and resources among `files` that one of `scripts` may preload, by file name or by uid.
pub fn preloaded_holders<'a>(
    files: &'a [(String, String)],
    scripts: &[ScriptText],
) -> impl Iterator<Item = &'a str> + use<'a> {
    let holders: Vec<_> = files.iter().filter(|(path, _)| !path.ends_with(".gd")).collect();
    let mut preloaded = Vec::new();
    for held in scripts.iter().filter(|held| !holders.is_empty() && held.source.contains("preload")) {
        let tokens = Script::new(&held.source).tokens;
        let arguments = tokens.windows(3).filter(|call| call[0].text == "preload").map(|call| call[2].text);
        preloaded.extend(arguments.map(|argument| argument.trim_matches(['"', '\'']).to_owned()));
    }
    let is_preloaded = move |(path, text): &&(String, String)| {
        let uid = Document::parse_head(text).ok().and_then(|head| head.uid());
        preloaded.iter().any(|named| named.rsplit('/').next() == path.rsplit('/').next() || Some(named) == uid.as_ref())
    };
    holders.into_iter().filter(is_preloaded).map(|(path, _)| path.as_str())
}

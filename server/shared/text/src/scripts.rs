//! The scripts that are built into a scene or a resource.

use crate::document::{Document, Section};
use crate::scan::{unescaped, unquote};

const SOURCE: &str = "script/source";
/// A file that lacks this text has no built-in script, and need not be parsed to find that out.
pub const BUILT_IN_SCRIPT_MARK: &str = "\nscript/source = \"";

pub struct BuiltInScript {
    /// What follows `::` in the script's path.
    pub id: String,
    pub source: String,
    /// For each line of the script, the line of the file that holds it. Lines that an escaped `\n` separates share one.
    pub lines: Vec<usize>,
}

impl Document {
    pub fn built_in_scripts(&self) -> Vec<BuiltInScript> {
        let script = |section: &Section| {
            let entry = section.entries.iter().find(|entry| entry.key == SOURCE)?;
            let mut lines = vec![entry.line];
            for (_, is_escaped) in unescaped(entry.value.trim()).filter(|(character, _)| *character == '\n') {
                lines.push(lines[lines.len() - 1] + usize::from(!is_escaped));
            }
            Some(BuiltInScript { id: section.attribute("id")?, source: unquote(&entry.value), lines })
        };
        let is_script = |section: &&Section| section.attribute("type").is_some_and(|class| class == "GDScript");
        self.tagged("sub_resource").filter(is_script).filter_map(script).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_read_as_godot_reads_them() {
        let source = r#""a\n\tb\\n\"\u00e9\ud83d\ude00\U01F600"#;
        let text = format!("[gd_scene]\n[sub_resource type=\"GDScript\" id=\"s\"]\nscript/source = {source}\nc\"\n");
        let script = Document::parse(&text).unwrap().built_in_scripts().remove(0);
        assert_eq!((script.source.as_str(), script.lines), ("a\n\tb\\n\"é😀😀\nc", vec![3, 3, 4]));
    }
}

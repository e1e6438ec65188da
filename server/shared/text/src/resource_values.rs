//! The values that a file stores of one resource, in a form that the engine can parse without loading anything.

use crate::document::Document;
use crate::resources::absolute_path;
use crate::scan::{quote, references, string_end};

impl Document {
    /// Lists the keys of the resource at `path`, which may be a sub-resource such as `res://a.tscn::Stats_1`. In each
    /// value a reference becomes a path in quotes, and a container loses its type. A value that makes an object is
    /// `None`.
    pub fn resource_values(
        &self,
        path: &str,
        path_of_uid: impl Fn(&str) -> Option<String>,
    ) -> Option<Vec<(String, Option<String>)>> {
        let (file, id) = path.split_once("::").map_or((path, None), |(file, id)| (file, Some(id)));
        let with_id = |tag, id: &str| self.tagged(tag).find(|section| section.attribute("id").as_deref() == Some(id));
        let section = id.map_or_else(|| self.tagged("resource").next(), |id| with_id("sub_resource", id))?;
        let external = |id: &str| {
            let section = with_id("ext_resource", id)?;
            let by_uid = section.attribute("uid").and_then(|uid| path_of_uid(&uid));
            by_uid.or_else(|| Some(absolute_path(file, &section.attribute("path")?)))
        };
        let plain = |value: &str| {
            let (mut text, mut copied) = (String::new(), 0);
            for reference in references(value) {
                let id = &reference.id;
                text += &value[copied..reference.span.start - "ExtResource(".len()];
                text += &quote(&if reference.external { external(id)? } else { format!("{file}::{id}") });
                copied = reference.span.end + 1;
            }
            without_types(&(text + value.get(copied..)?))
        };
        Some(section.entries.iter().map(|entry| (entry.key.clone(), plain(&entry.value))).collect())
    }
}

/// Turns `Array[int]([1])` into `[1]`. It gives `None` for a value with an `Object(…)` or a `Resource(…)`.
fn without_types(value: &str) -> Option<String> {
    let (mut plain, mut at) = (String::new(), 0);
    // For each open parenthesis, whether it is kept.
    let mut open = Vec::new();
    while let Some(character) = value[at..].chars().next() {
        let rest = &value[at..];
        let (length, is_kept) = match character {
            '"' => (string_end(value, at)? - at, true),
            _ if rest.starts_with("Array[") || rest.starts_with("Dictionary[") => {
                open.push(false);
                (rest.find("](")? + 2, false)
            }
            '(' if plain.trim_end().ends_with("Object") || plain.trim_end().ends_with("Resource") => return None,
            '(' => {
                open.push(true);
                (1, true)
            }
            ')' => (1, open.pop()?),
            _ => (character.len_utf8(), true),
        };
        if is_kept {
            plain += &rest[..length];
        }
        at += length;
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_become_paths_and_nothing_is_left_that_makes_an_object() {
        let text = r#"[gd_resource type="Resource" format=3]

[ext_resource type="Script" path="card.gd" id="1"]

[sub_resource type="Resource" id="Card_a"]
cost = 2

[resource]
cards = Array[ExtResource("1")]([SubResource("Card_a"), null])
places = Dictionary[String, Vector2]({"Array[(": Vector2(1, 2)})
key = Object(InputEventKey,"keycode":32)
"#;
        let values = |path| Document::parse(text).unwrap().resource_values(path, |_| None);
        let texts = |path| values(path).unwrap().into_iter().map(|(_, text)| text).collect::<Vec<_>>();
        let deck = [Some(r#"["res://deck.tres::Card_a", null]"#), Some(r#"{"Array[(": Vector2(1, 2)}"#), None];
        assert_eq!(texts("res://deck.tres"), deck.map(|text| text.map(String::from)));
        assert_eq!(texts("res://deck.tres::Card_a"), [Some("2".into())]);
        assert_eq!(values("res://deck.tres::Card_b"), None);
    }
}

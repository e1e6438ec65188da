//! Tells whether one script uses a method or a property of the engine.

use crate::index::Index;
use crate::node::Node;
use crate::script::Script;

/// Whether `source` refers to one of `names` without declaring it. A string counts if it is such a name or a property
/// path with such a step, as in `call("name")` or `tween_property(self, "name:x", 1, 1)`.
pub fn uses_engine_name(source: &str, names: &[&str]) -> bool {
    // Most scripts need not be parsed.
    if !names.iter().any(|name| source.contains(name)) {
        return false;
    }
    let (script, index) = (Script::new("", source), Index::default());
    let is_use = |node: Node| match node.name().filter(|_| node.is_reference()) {
        Some(name) => names.contains(&name) && index.definition(node).declaration().is_none(),
        None => node.as_string().is_some_and(|text| text.split(':').any(|step| names.contains(&step))),
    };
    script.nodes().any(is_use)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_engines_own_name_counts() {
        for (body, is_used) in [
            ("material.set('a', 1)", true),
            ("$Sprite.material = null", true),
            ("print(get_parent().get_overlapping_areas())", true),
            ("create_tween().tween_property(self, 'material:shader_parameter/a', 1, 1)", true),
            ("pass # material", false),
            ("print('raw material')", false),
            ("var material = 1\n\tmaterial += 1", false),
            ("$Mine.raw_material = 1", false),
            ("get_overlapping_areas()\nfunc get_overlapping_areas(): pass", false),
        ] {
            let source = format!("extends Node2D\nfunc run():\n\t{body}\n");
            assert_eq!(uses_engine_name(&source, &["material", "get_overlapping_areas"]), is_used, "{body}");
        }
    }
}

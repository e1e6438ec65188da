//! Tells whether one script uses a method or a property of the engine.

use crate::index::Index;
use crate::node::Node;
use crate::script::Script;

impl Script {
    pub fn uses_engine_name(&self, names: &[&str]) -> bool {
        self.engine_name_uses(names).next().is_some()
    }

    /// The references to one of `names` that the script does not declare itself. A string counts if it is such a name
    /// or a property path with such a step, as in `call("name")` or `tween_property(self, "name:x", 1, 1)`.
    pub fn engine_name_uses<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = Node<'a>> {
        let index = Index::default();
        let is_use = move |node: &Node| match node.name().filter(|_| node.is_reference()) {
            Some(name) => names.contains(&name) && index.definition(*node).declaration().is_none(),
            None => node.as_string().is_some_and(|text| text.split(':').any(|step| names.contains(&step))),
        };
        // Most scripts need not be parsed.
        let may_use = names.iter().any(|name| self.source().contains(name));
        may_use.then(|| self.nodes()).into_iter().flatten().filter(is_use)
    }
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
            assert_eq!(
                Script::new("", source).uses_engine_name(&["material", "get_overlapping_areas"]),
                is_used,
                "{body}"
            );
        }
    }
}

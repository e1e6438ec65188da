//! Finds the scene file in which a fix belongs. A finding names a node of the running game, which is often one instance
//! among many. Its value may come from its own scene, from an override in another scene, or from a script.

use std::collections::HashMap;
use std::rc::Rc;

use theatre_schema::variant::Kind;
use theatre_schema::{Explanation, Finding};
use theatre_text::{Document, NodeSection};

use crate::causes::Cause;
use crate::world::{Node, World};

/// This limit stops the search when scenes instance each other in a circle.
const DEEPEST_NESTING: u32 = 16;

/// What one scene file stores for the node.
struct Definition {
    scene: String,
    path: String,
    has_type: bool,
    value: Option<String>,
}

struct Scenes<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    parsed: HashMap<String, Option<Rc<[NodeSection]>>>,
}

/// `read` gives the text of a scene by its `res://` path.
pub fn add_scene_files(explanation: &mut Explanation, world: &World, read: &dyn Fn(&str) -> Option<String>) {
    let mut scenes = Scenes { read, parsed: HashMap::new() };
    for finding in &mut explanation.findings {
        let is_in_a_file =
            !finding.property.is_empty() || Cause::named(&finding.cause).is_some_and(|it| it.is_structural);
        if is_in_a_file && let Ok(node) = world.find(&finding.node) {
            let definitions = scenes.find_definitions(world, node, &finding.property);
            add_scene_file(finding, node, &definitions);
        }
    }
}

/// `definitions` starts with the outermost scene, whose value overrides the others.
fn add_scene_file(finding: &mut Finding, node: &Node, definitions: &[Definition]) {
    let Some(creator) = definitions.last() else { return };
    let holder = definitions.iter().find(|definition| definition.value.is_some()).unwrap_or(creator);
    let (property, scene) = (&finding.property, &holder.scene);
    let stored = holder.value.as_deref().or(default_of(property).filter(|_| creator.has_type));
    if let Some(stored) = stored.filter(|stored| has_changed(node, property, stored)) {
        finding.fix += &format!(
            " In {scene} its {property} is {stored}, so a script or an animation has changed it, or the file is newer \
             than the run."
        );
        return;
    }
    finding.fix += &if *scene != creator.scene {
        format!(" Do so in {scene}, which overrides {}.", creator.scene)
    } else if definitions.len() > 1 || holder.path != node.path {
        format!(" Do so in {scene}, for all of its instances.")
    } else {
        format!(" Do so in {scene}.")
    };
    finding.scene_path.clone_from(scene);
    finding.node_path.clone_from(&holder.path);
}

/// A property's default, as a scene file would write it. Defaults that differ by class are left out.
fn default_of(property: &str) -> Option<&'static str> {
    Some(match property {
        "visible" | "enabled" | "monitoring" | "monitorable" => "true",
        "collision_enabled" | "collide_with_bodies" | "input_ray_pickable" => "true",
        "disabled" | "use_collision" | "collide_with_areas" | "contact_monitor" => "false",
        "collision_layer" | "collision_mask" | "layers" | "visibility_layer" | "navigation_layers" => "1",
        "process_mode" | "max_contacts_reported" | "transparency" => "0",
        "modulate" | "self_modulate" => "Color(1, 1, 1, 1)",
        _ => return None,
    })
}

fn has_changed(node: &Node, property: &str, stored: &str) -> bool {
    let Some(value) = node.property(property) else {
        // A check may know from other facts that the property is false.
        return stored == "true" && default_of(property) == Some("true");
    };
    match &value.kind {
        None => stored != "null",
        Some(Kind::Boolean(now)) => stored.parse() == Ok(!now),
        Some(Kind::Integer(now)) if stored.parse::<i64>().is_ok() => stored.parse() != Ok(*now),
        _ => {
            let now = node.numbers(property).or(node.number(property).map(|number| vec![number]));
            let numbers = stored.trim_start_matches("Color(").trim_end_matches(')').split(',');
            let stored = numbers.filter_map(|number| number.trim().parse::<f32>().ok());
            now.is_some_and(|now| stored.zip(now).any(|(stored, now)| (stored - now).abs() > 1e-3))
        }
    }
}

impl Scenes<'_> {
    /// Returns nothing for a node that a script created, or that is part of a scene that cannot be read.
    fn find_definitions(&mut self, world: &World, node: &Node, property: &str) -> Vec<Definition> {
        let mut lineage: Vec<_> = world.lineage(node).collect();
        lineage.reverse();
        for (depth, top) in lineage.iter().enumerate() {
            let Some(scene) = &top.scene else { continue };
            let names: Vec<_> = lineage[depth + 1..].iter().map(|link| link.name()).collect();
            let definitions = self.read_scene_definitions(scene, &names, property, 0);
            if !definitions.is_empty() || self.sections(scene).is_none() {
                return definitions;
            }
        }
        Vec::new()
    }

    /// `names` lead from the scene's root to the node.
    fn read_scene_definitions(&mut self, scene: &str, names: &[&str], property: &str, nesting: u32) -> Vec<Definition> {
        let Some(sections) = self.sections(scene).filter(|_| nesting < DEEPEST_NESTING) else { return Vec::new() };
        let section_at = |depth: usize| {
            let path = if depth == 0 { ".".into() } else { names[..depth].join("/") };
            sections.iter().find(|section| section.path == path)
        };
        let in_this_scene = section_at(names.len()).map(|section| Definition {
            scene: scene.into(),
            path: section.path.clone(),
            has_type: section.has_type,
            value: section.values.iter().find(|(key, _)| key == property).map(|(_, value)| value.clone()),
        });
        let mut definitions = Vec::from_iter(in_this_scene);
        let instances =
            (0..=names.len()).rev().filter_map(|depth| Some((depth, section_at(depth)?.instance.as_ref()?)));
        let mut inner =
            instances.map(|(depth, part)| self.read_scene_definitions(part, &names[depth..], property, nesting + 1));
        definitions.extend(inner.find(|found| !found.is_empty()).unwrap_or_default());
        definitions
    }

    fn sections(&mut self, scene: &str) -> Option<Rc<[NodeSection]>> {
        let parse = || Some(Document::parse(&(self.read)(scene)?).ok()?.node_sections(scene).into());
        self.parsed.entry(scene.into()).or_insert_with(parse).clone()
    }
}

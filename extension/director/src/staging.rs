//! Puts a copy of a scene into the editor's tree for less than a frame, since baking and warnings need a tree.

use std::collections::HashSet;

use godot::classes::{RenderingServer, SubViewport, Tree, TreeItem};
use godot::prelude::*;
use theatre_engine::nodes::{root, scene_tree};
use theatre_engine::value::Class;

use crate::draft::Scene;
use crate::{open_editor, tree};

/// The id of the yellow triangle among the buttons of a row in the Scene dock.
const WARNING_BUTTON: i32 = 5;
const OWN_WARNINGS: &str = "_get_configuration_warnings";

pub(crate) struct Staged {
    scene: Scene,
    /// The viewport gives the scene a world of its own.
    viewport: Gd<SubViewport>,
    /// The scene that the editor is editing.
    displaced: Option<Gd<Node>>,
    /// The nodes whose tool scripts were taken away, so that they do not run.
    disabled_tools: HashSet<InstanceId>,
}

/// The Scene dock's tree, which is the only place where the engine exposes a node's warnings.
pub(crate) struct Dock(Gd<Node>);

impl Staged {
    /// With `runs_tools`, `@tool` scripts run as they do when a person opens the scene.
    pub fn new(scene: Scene, runs_tools: bool) -> Self {
        let mut disabled_tools = HashSet::new();
        for mut node in tree::descendants(&scene.root).into_iter().filter(|node| !runs_tools && has_tool_script(node)) {
            disabled_tools.insert(node.instance_id());
            node.set("script", &Variant::nil());
        }
        let mut viewport = SubViewport::new_alloc();
        viewport.set_use_own_world_3d(true);
        viewport.add_child(&scene.root);
        let displaced = scene_tree().and_then(|tree| tree.get_edited_scene_root());
        if let Some((mut tree, mut top)) = scene_tree().zip(root()) {
            tree.set_edited_scene_root(&scene.root);
            top.add_child(&viewport);
        }
        tree::descendants(&scene.root).into_iter().for_each(build_now);
        Self { scene, viewport, displaced, disabled_tools }
    }

    /// Tool scripts run only in a scene where one has warnings of its own to give.
    pub fn for_warnings(scene: Scene) -> Self {
        let asks = |node: &Gd<Node>| has_tool_script(node) && node.has_method(OWN_WARNINGS);
        let runs_tools = tree::descendants(&scene.root).iter().any(asks);
        Self::new(scene, runs_tools)
    }

    pub fn root(&self) -> &Gd<Node> {
        &self.scene.root
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.viewport.get_parent().into_iter().for_each(|mut top| top.remove_child(&self.viewport));
        scene_tree().into_iter().for_each(|mut tree| tree.set_edited_scene_root(self.displaced.as_ref()));
        self.viewport.remove_child(&self.scene.root);
        self.viewport.clone().free();
    }
}

/// Tile maps and CSG shapes would otherwise build their shapes only at the end of the frame.
fn build_now(mut node: Gd<Node>) {
    if node.is_class("TileMapLayer") {
        node.call("update_internals", &[]);
    } else if node.is_class("CSGShape3D") {
        node.call("_update_shape", &[]);
    }
}

fn has_tool_script(node: &Gd<Node>) -> bool {
    Class::of(node).script.is_some_and(|script| script.is_tool())
}

impl Dock {
    pub fn find() -> Option<Self> {
        let dock = open_editor::find_control("SceneTreeDock")?;
        let is_in_dialog = |node: &Gd<Node>| node.get_window() != dock.get_window();
        let is_the_tree = |node: &Gd<Node>| node.is_class("SceneTreeEditor") && !is_in_dialog(node);
        tree::descendants(&dock).into_iter().find(is_the_tree).map(Self)
    }

    /// Returns each warning with its node's path. Nodes at or below a disabled tool script are skipped, since the
    /// script might have set them up.
    pub fn warnings(&mut self, staged: Staged) -> Vec<(String, String)> {
        self.0.call("update_tree", &[]);
        let rows = tree::children_of::<Tree>(&self.0).find_map(|child| child.get_root());
        let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(rows));
        while let Some(row) = waiting.pop() {
            let node = row.get_metadata(0).try_to::<NodePath>().ok().and_then(|path| self.0.get_node_or_null(&path));
            if let Some(node) = node.filter(|node| !staged.disabled_tools.contains(&node.instance_id())) {
                let path = tree::path_of(staged.root(), &node);
                if has_reliable_warnings(&node) {
                    found.extend(parse_warnings(&row).into_iter().map(|warning| (path.clone(), warning)));
                }
                waiting.extend(row.clone().get_children().iter_shared());
            }
        }
        // The dock has to release the nodes before they are freed.
        scene_tree().into_iter().for_each(|mut tree| tree.set_edited_scene_root(staged.displaced.as_ref()));
        self.0.call("update_tree", &[]);
        found
    }
}

/// A hidden part of a CSG shape is never built, and so counts as empty. A lightmap warns about the editor's GPU.
fn has_reliable_warnings(node: &Gd<Node>) -> bool {
    let is_hidden_part = node.is_class("CSGShape3D") && !node.clone().call("is_visible_in_tree", &[]).booleanize();
    let lacks_gpu = node.is_class("LightmapGI") && RenderingServer::singleton().get_rendering_device().is_none();
    !is_hidden_part && !lacks_gpu
}

/// The tooltip is a heading, and then a list with bullets.
fn parse_warnings(row: &Gd<TreeItem>) -> Vec<String> {
    let button = row.get_button_by_id(0, WARNING_BUTTON);
    let tooltip = if button < 0 { String::new() } else { row.get_button_tooltip_text(0, button).to_string() };
    tooltip.split("\n•").skip(1).map(|item| item.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

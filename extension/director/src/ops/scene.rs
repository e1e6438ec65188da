//! The `scene` tool.

use godot::classes::packed_scene::GenEditState;
use godot::global::var_to_str;
use godot::prelude::*;
use theatre_engine::value::{Class, load, print_exact, res_path, value_names};
use theatre_schema::engine::DirectorSceneHandler;
use theatre_schema::{
    Error, ExportMeshLibraryRequest, ExportMeshLibraryResult, ListedScene, Property, Result, SceneAddInstanceRequest,
    SceneAddInstanceResult, SceneCreateRequest, SceneCreateResult, SceneListRequest, SceneListResult, SceneReadRequest,
    SceneReadResult, StoredNode, Variant as Value,
};
use theatre_text::Use;

use super::{matches, mesh_library, stem};
use crate::draft::{Scene, Subject};
use crate::steps::Position;
use crate::stored::{self, Stored};
use crate::transaction::Transaction;
use crate::{files, scratch, tree, watchdog};

/// Protobuf decodes 100 levels, which the tree shares with its values.
const DEEPEST_TREE: u32 = 32;

impl DirectorSceneHandler for Transaction {
    fn scene_create(&mut self, request: SceneCreateRequest) -> Result<SceneCreateResult> {
        let path = res_path(&request.scene_path)?;
        let mut subject = match (request.root_type.as_str(), request.inherits.as_str()) {
            (class, "") if !class.is_empty() => Subject::Scene(Scene::new(Class::create(class, &["Node"])?, false)),
            ("", base) if !base.is_empty() => {
                self.publish_scenes(None)?;
                // The engine has no call that creates an inherited scene, so one is loaded from this stub.
                let base = var_to_str(&load_nested_scene(&path, base)?.get_path().to_variant());
                let base = format!("[ext_resource type=\"PackedScene\" path={base} id=\"1\"]");
                let stub = format!("[gd_scene format=3]\n{base}\n[node name=\"Root\" instance=ExtResource(\"1\")]\n");
                Subject::of(scratch::load_bytes("res://inherited.tscn", stub.as_bytes())?)?
            }
            _ => return Err(Error::invalid("Give either `root_type` or `inherits`.")),
        };
        let Subject::Scene(Scene { root, .. }) = &mut subject else {
            return Err(Error::internal("A scene loaded as something else."));
        };
        let name = GString::from(&stem(&path)).to_pascal_case().validate_node_name().to_string();
        root.set_name(if name.is_empty() { "Root" } else { &name });
        let root_type = tree::type_of(root);
        let uid = self.create(&path, subject, request.overwrite)?.uid.clone();
        Ok(SceneCreateResult { path, root_type, uid, changes: None })
    }

    fn scene_read(&mut self, request: SceneReadRequest) -> Result<SceneReadResult> {
        let stored = Stored::of(self.read_scene(&request.scene_path)?)?;
        let start = tree::find(&stored.root, &request.node_path)?;
        let draft = self.current();
        let direct = draft.unloaded().into_iter().filter(|used| used.is_direct);
        let unloaded: Vec<_> = direct.filter_map(|used| Some((draft.follow(&used.holder)?, used))).collect();
        let depth = request.depth.unwrap_or(DEEPEST_TREE).min(DEEPEST_TREE);
        Ok(SceneReadResult { root: Some(describe(&stored, &unloaded, &start, depth, request.properties())) })
    }

    fn scene_list(&mut self, request: SceneListRequest) -> Result<SceneListResult> {
        let mut paths = files::list_files(&request.directory, &["tscn", "scn"])?;
        paths.retain(|path| {
            let names = [path, path.trim_start_matches("res://"), path.rsplit('/').next().unwrap_or(path)];
            names.iter().any(|name| matches(name, &request.pattern))
        });
        let listed = |path: String| match outline(&path, 0) {
            Ok((root_type, node_count)) => ListedScene { path, root_type, node_count, error: String::new() },
            Err(error) => ListedScene { path, error: error.message, ..ListedScene::default() },
        };
        Ok(SceneListResult { scenes: paths.into_iter().map(listed).collect() })
    }

    fn scene_add_instance(&mut self, request: SceneAddInstanceRequest) -> Result<SceneAddInstanceResult> {
        let (root, parent) = self.edit_node(&request.scene_path, &request.parent_path)?;
        let scene = load_nested_scene(&self.current().path, &request.instance_scene)?;
        let node = scratch::instantiate(&scene, GenEditState::INSTANCE)?;
        let name = match request.node_name {
            name if name.is_empty() => tree::free_name(&node.get_name().to_string(), &parent),
            name => name,
        };
        self.add_node(&root, Position::last_in(&parent), &node, &name)?;
        self.set_on_node(&root, &node, &request.property_overrides)?;
        let instance_scene = scene.get_path().to_string();
        Ok(SceneAddInstanceResult { node_path: tree::path_of(&root, &node), instance_scene, changes: None })
    }

    fn export_mesh_library(&mut self, request: ExportMeshLibraryRequest) -> Result<ExportMeshLibraryResult> {
        mesh_library::export(self, &request)
    }
}

/// Loads the scene at `typed`, which the scene at `outer` is about to instance or inherit.
fn load_nested_scene(outer: &str, typed: &str) -> Result<Gd<PackedScene>> {
    let cycle = || Error::invalid(format!("{outer} would contain itself."));
    if res_path(typed)? == outer {
        return Err(cycle());
    }
    Some(load::<PackedScene>(typed)?).filter(|nested| !stored::builds_on(nested, outer)).ok_or_else(cycle)
}

/// `unloaded` are the references to files that do not load, which the engine reads as null.
fn describe(
    stored: &Stored,
    unloaded: &[(Gd<Node>, Use)],
    node: &Gd<Node>,
    depth: u32,
    with_properties: bool,
) -> StoredNode {
    let values = if with_properties { stored.values(node) } else { Vec::new() };
    let value_names = value_names(node, values.iter().map(|stored| (&*stored.name, &stored.value)), 1);
    let children = stored.children(node);
    watchdog::heartbeat();
    let shown = children.iter().filter(|_| depth > 0);
    let mut described = StoredNode {
        name: node.get_name().to_string(),
        r#type: tree::type_of(node),
        instance: stored.instance(node),
        groups: theatre_engine::nodes::groups_of(node),
        properties: values.into_iter().map(|it| Property::new(it.name, print_exact(&it.value, it.typed))).collect(),
        value_names,
        children: shown.map(|child| describe(stored, unloaded, child, depth - 1, with_properties)).collect(),
        children_omitted: if depth == 0 { children.len() as u32 } else { 0 },
    };
    for (_, used) in unloaded.iter().filter(|(user, used)| user == node && node.get(&used.key).is_nil()) {
        if used.key == "instance" {
            described.instance = used.file.clone();
        } else if with_properties {
            described.properties.retain(|property| property.name != used.key);
            described.properties.push(Property::new(&used.key, Value::text(&used.file)));
        }
    }
    described
}

/// The class of a scene's root and its count of nodes. A text scene is not loaded for that.
fn outline(path: &str, depth: u32) -> Result<(String, u32)> {
    if !scratch::is_text(path) || depth > DEEPEST_TREE {
        let scene = load::<PackedScene>(path)?;
        return Ok((stored::root_type(&scene), scene.get_state().map_or(0, |state| state.get_node_count() as u32)));
    }
    let text = scratch::parse_file(path)?;
    let root_type = match text.base_scene(path) {
        Some(base) => outline(&base, depth + 1)?.0,
        None => text.root_type().unwrap_or_default(),
    };
    Ok((root_type, text.node_count() as u32))
}

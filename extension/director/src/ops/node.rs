//! The `node` tool.

use godot::prelude::*;
use theatre_engine::nodes::groups_of;
use theatre_engine::value::{Class, Decoder, Target, alike, decode_plain, stored_values, within};
use theatre_schema::engine::DirectorNodeHandler;
use theatre_schema::variant::Kind;
use theatre_schema::{
    Error, FoundNode, NavigationBakeRequest, NavigationBakeResult, NodeAddRequest, NodeAddResult,
    NodeChangeTypeRequest, NodeChangeTypeResult, NodeDuplicateRequest, NodeFindRequest, NodeFindResult,
    NodeMoveRequest, NodeRemoveRequest, NodeRemoveResult, NodeRenameRequest, NodeReparentRequest, NodeReparentResult,
    NodeResult, NodeSetGroupsRequest, NodeSetGroupsResult, NodeSetMetaRequest, NodeSetMetaResult,
    NodeSetPropertiesRequest, NodeSetPropertiesResult, NodeSetScriptRequest, NodeSetScriptResult,
    PhysicsSetLayersRequest, PhysicsSetLayersResult, Property, Result, did_you_mean,
};

use super::properties::{check_removable, load_compatible_script};
use super::{duplicate, matches, names};
use crate::steps::{Position, Step};
use crate::stored::Stored;
use crate::transaction::Transaction;
use crate::tree::{self, path_of};

impl DirectorNodeHandler for Transaction {
    fn node_add(&mut self, request: NodeAddRequest) -> Result<NodeAddResult> {
        let (root, parent) = self.edit_node(&request.scene_path, &request.parent_path)?;
        let node = Class::create::<Node>(&request.node_type, &["Node"])?;
        self.add_node(&root, Position::last_in(&parent), &node, &request.node_name)?;
        self.set_on_node(&root, &node, &request.properties)?;
        Ok(NodeAddResult { node_path: path_of(&root, &node), r#type: tree::type_of(&node), changes: None })
    }

    fn node_remove(&mut self, request: NodeRemoveRequest) -> Result<NodeRemoveResult> {
        let (root, node) = self.own_node(&request.scene_path, &request.node_path, "removed")?;
        let removed = path_of(&root, &node);
        let children_removed = tree::descendants(&node).iter().filter(|n| n.get_owner().is_some()).count() as u32 - 1;
        self.remove(&root, &node)?;
        Ok(NodeRemoveResult { removed, children_removed, changes: None })
    }

    fn node_set_properties(&mut self, request: NodeSetPropertiesRequest) -> Result<NodeSetPropertiesResult> {
        let (root, node) = self.edit_node(&request.scene_path, &request.node_path)?;
        if request.properties.is_empty() {
            return Err(Error::invalid("`properties` is empty.").suggest(r#"Give some, as in {"visible": false}."#));
        }
        self.set_on_node(&root, &node, &request.properties)?;
        let properties_set = names(&request.properties);
        Ok(NodeSetPropertiesResult { node_path: path_of(&root, &node), properties_set, changes: None })
    }

    fn node_reparent(&mut self, request: NodeReparentRequest) -> Result<NodeReparentResult> {
        let (root, node) = self.own_node(&request.scene_path, &request.node_path, "reparented")?;
        let (_, parent) = self.edit_node(&request.scene_path, &request.new_parent_path)?;
        let old_path = path_of(&root, &node);
        if tree::contains(&node, &parent) {
            return Err(Error::invalid(format!("{old_path} cannot go inside itself.")));
        }
        let name = if request.new_name.is_empty() { node.get_name().to_string() } else { request.new_name };
        self.relocate(&root, &node, Some(parent), &name)?;
        Ok(NodeReparentResult { old_path, new_path: path_of(&root, &node), changes: None })
    }

    fn node_rename(&mut self, request: NodeRenameRequest) -> Result<NodeResult> {
        let (root, node) = self.own_node_or_root(&request.scene_path, &request.node_path, "renamed")?;
        self.relocate(&root, &node, None, &request.new_name)?;
        Ok(node_result(&root, &node))
    }

    fn node_duplicate(&mut self, request: NodeDuplicateRequest) -> Result<NodeResult> {
        let (root, node) = self.own_node(&request.scene_path, &request.node_path, "duplicated")?;
        Ok(node_result(&root, &duplicate::copy_branch(self, &root, &node, &request.new_name)?))
    }

    fn node_move(&mut self, request: NodeMoveRequest) -> Result<NodeResult> {
        let (root, node) = self.own_node(&request.scene_path, &request.node_path, "moved")?;
        let Position { parent, .. } = Position::of(&node).expect("only the root has no parent");
        let count = parent.get_child_count();
        if !(-count..count).contains(&request.index) {
            return Err(Error::invalid(format!("{} has {count} children.", parent.get_name()))
                .suggest(format!("Give an index from 0 to {}.", count - 1)));
        }
        self.apply(Step::place(&root, &node, Some(Position { parent, index: request.index })));
        Ok(node_result(&root, &node))
    }

    fn node_find(&mut self, request: NodeFindRequest) -> Result<NodeFindResult> {
        let stored = Stored::of(self.read_scene(&request.scene_path)?)?;
        if !request.class_name.is_empty() {
            Class::find(&request.class_name)?;
        }
        if request.property.is_empty() && request.property_value.is_some() {
            return Err(Error::invalid("`property_value` needs `property`."));
        }
        let root = &stored.root;
        let find_node = |path: &str| tree::find(root, path);
        let has_value = |object: &Object| {
            let Some(target) = Target::named(object, &request.property) else { return false };
            let decoder = Decoder::with_nodes(&find_node);
            let is_current = |value| decoder.decode(value, &target).is_ok_and(|value| alike(&value, &target.current));
            request.property_value.as_ref().is_none_or(is_current)
        };
        let mut found = stored.nodes(root).into_iter().filter(|node| {
            (request.class_name.is_empty() || Class::of(node).is(request.class_name.trim()))
                && (request.group.is_empty() || node.is_in_group(&request.group))
                && matches(&node.get_name().to_string(), &request.name_pattern)
                && (request.property.is_empty() || has_value(node))
        });
        let describe = |node: Gd<Node>| FoundNode {
            node_path: path_of(root, &node),
            r#type: tree::type_of(&node),
            name: node.get_name().to_string(),
        };
        let results = found.by_ref().take(request.limit as usize).map(describe).collect();
        Ok(NodeFindResult { results, over_limit: found.count() as u32 })
    }

    fn node_set_groups(&mut self, request: NodeSetGroupsRequest) -> Result<NodeSetGroupsResult> {
        let (root, node) = self.edit_node(&request.scene_path, &request.node_path)?;
        if request.add.is_empty() && request.remove.is_empty() || request.add.iter().any(|g| g.trim().is_empty()) {
            return Err(Error::invalid("Name a group in `add` or `remove`."));
        }
        for group in &request.remove {
            let groups = groups_of(&node);
            if !node.is_in_group(group) {
                return Err(Error::invalid(format!("{} is not in the group `{group}`.", node.get_name()))
                    .suggest(did_you_mean(group, groups.iter().map(String::as_str)).unwrap_or_default()));
            }
            if !Stored::of(root.clone())?.groups(&node).contains(group) {
                return Err(Error::invalid(format!("{} has the group `{group}` from another scene.", node.get_name()))
                    .suggest("Remove it in the scene that is instanced or inherited."));
            }
            self.apply(Step::Group(node.clone(), group.into(), [true, false]));
        }
        for group in &request.add {
            if !node.is_in_group(group) {
                self.apply(Step::Group(node.clone(), group.into(), [false, true]));
            }
        }
        Ok(NodeSetGroupsResult { node_path: path_of(&root, &node), groups: groups_of(&node), changes: None })
    }

    fn node_set_script(&mut self, request: NodeSetScriptRequest) -> Result<NodeSetScriptResult> {
        let (root, mut node) = self.edit_node(&request.scene_path, &request.node_path)?;
        let script = if request.script_path.is_empty() {
            None
        } else {
            Some(load_compatible_script(&node, &request.script_path)?)
        };
        self.touch(&node);
        let object = node.clone().upcast::<Object>();
        let before = stored_values(&object);
        node.set("script", &script.to_variant());
        // As in the editor, a variable that the new script has too keeps its value.
        for (name, now) in stored_values(&object).into_iter().filter(|(name, _)| *name != "script") {
            let is_match = |(old, value): &&(StringName, Variant)| *old == name && value.get_type() == now.get_type();
            if let Some((_, value)) = before.iter().find(is_match).filter(|(_, value)| *value != now) {
                node.set(&name, value);
            }
        }
        self.current().note_set(&object, "script");
        let script_path = script.map(|script| script.get_path().to_string()).unwrap_or_default();
        Ok(NodeSetScriptResult { node_path: path_of(&root, &node), script_path, changes: None })
    }

    fn node_set_meta(&mut self, request: NodeSetMetaRequest) -> Result<NodeSetMetaResult> {
        let (root, mut node) = self.edit_node(&request.scene_path, &request.node_path)?;
        self.touch(&node);
        for Property { name, value } in &request.meta {
            if !GString::from(name).is_valid_identifier() {
                return Err(Error::invalid(format!("`{name}` cannot name metadata."))
                    .suggest("Use ASCII letters, digits and underscores, and start with no digit."));
            }
            let value = decode_plain(&value.clone().unwrap_or_default(), &Target::any()).map_err(within(name))?;
            if value.is_nil() {
                check_removable(&root, &node, &format!("metadata/{name}"))?;
            }
            node.set_meta(name, &value);
        }
        let meta_keys = node.get_meta_list().iter_shared().map(|key| key.to_string()).collect();
        Ok(NodeSetMetaResult { node_path: path_of(&root, &node), meta_keys, changes: None })
    }

    fn physics_set_layers(&mut self, request: PhysicsSetLayersRequest) -> Result<PhysicsSetLayersResult> {
        let (root, node) = self.edit_node(&request.scene_path, &request.node_path)?;
        let masks = [
            ("collision_layer", request.collision_layer, request.listed_layer),
            ("collision_mask", request.collision_mask, request.listed_mask),
        ];
        let mut given = Vec::new();
        for (name, mask, listed) in &masks {
            let value = mask.map(|mask| Kind::Integer(mask.into()).into()).or(listed.clone());
            given.extend(value.map(|value| Property::new(*name, value)));
        }
        if given.is_empty() {
            return Err(Error::invalid("Give `collision_layer`, `collision_mask` or both."));
        }
        self.set_on_node(&root, &node, &given)?;
        let [collision_layer, collision_mask] = masks.map(|(name, ..)| node.get(name).try_to().unwrap_or(0));
        Ok(PhysicsSetLayersResult { node_path: path_of(&root, &node), collision_layer, collision_mask, changes: None })
    }

    fn node_change_type(&mut self, request: NodeChangeTypeRequest) -> Result<NodeChangeTypeResult> {
        self.change_type(&request)
    }

    fn navigation_bake(&mut self, request: NavigationBakeRequest) -> Result<NavigationBakeResult> {
        let (root, region) = self.edit_node(&request.scene_path, &request.node_path)?;
        let node_path = path_of(&root, &region);
        Ok(NavigationBakeResult { node_path, polygons: self.bake(&root, &region)?, changes: None })
    }
}

fn node_result(root: &Gd<Node>, node: &Gd<Node>) -> NodeResult {
    NodeResult { node_path: path_of(root, node), changes: None }
}

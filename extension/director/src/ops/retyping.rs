//! Changes a node's class, and keeps every property and connection that the new class supports.

use godot::classes::{ClassDb, Script};
use godot::prelude::*;
use theatre_engine::value::{Class, Target};
use theatre_schema::{Error, NodeChangeTypeRequest, NodeChangeTypeResult, Result};

use crate::draft::Scene;
use crate::open_editor;
use crate::steps::Step;
use crate::stored::Stored;
use crate::transaction::Transaction;
use crate::tree::{self, Connection};

impl Transaction {
    pub(super) fn change_type(&mut self, request: &NodeChangeTypeRequest) -> Result<NodeChangeTypeResult> {
        let (root, mut node) = self.own_node_or_root(&request.scene_path, &request.node_path, "given another class")?;
        let (stored, node_path) = (Stored::of(root.clone())?, tree::path_of(&root, &node));
        let source = stored.instance(&node);
        if !source.is_empty() {
            let message = format!("`{node_path}` has its class from {source}.");
            return Err(Error::invalid(message).suggest("Change it there."));
        }
        let path = self.current().path.clone();
        if self.current().live_root().is_some() && open_editor::is_unsaved(&path) {
            return Err(open_editor::unsaved(&path));
        }
        let mut model = Scene::new(Class::create(&request.node_type, &["Node"])?, false);
        let Class { base, script } = Class::of(&model.root);
        let fits = |script: &Gd<Script>| ClassDb::singleton().is_parent_class(&base, &script.get_instance_base_type());
        let script = script.or(Class::of(&node).script.filter(fits)).to_variant();
        model.root.set("script", &script);

        let mut dropped = Vec::new();
        self.touch(&node);
        // A script's variables are stored after the script, so they have to be reset before it.
        for value in stored.values(&node).into_iter().rev().filter(|value| !value.name.starts_with("metadata/")) {
            if value.name == "script" && value.value != script || !can_keep(&model.root, &node, &value.name) {
                let default = default_of(&node, &value.name);
                node.set(&value.name, &default);
                dropped.insert(0, value.name);
            }
        }
        self.drop_connections(&node, &model.root);

        self.publish_scenes(self.position(&path))?;
        let uids = self.uids();
        let rendering = self.current().render(&uids)?;
        let draft = self.current().retyped(&rendering, &node_path, &base.to_string())?;
        self.sidecars.extend(rendering.sidecars);
        self.replace_current(draft);
        let (_, mut node) = self.edit_node(&request.scene_path, &node_path)?;
        if node.get("script") != script {
            node.set("script", &script);
        }
        Ok(NodeChangeTypeResult { node_path, r#type: tree::type_of(&node), dropped, changes: None })
    }

    /// Removes the connections from a signal or to a method that `model` lacks.
    fn drop_connections(&mut self, node: &Gd<Node>, model: &Gd<Node>) {
        let sent = Connection::from(node).into_iter().filter(|it| !model.has_signal(&it.signal.name()));
        let lacks_method = |it: &Connection| it.callable.method_name().is_some_and(|name| !model.has_method(&name));
        for connection in sent.chain(Connection::to(node).into_iter().filter(lacks_method)) {
            if connection.signal.is_connected(&connection.callable) {
                let method = connection.callable.method_name().unwrap_or_default();
                self.notes.push(format!("The connection of `{}` to `{method}` is gone.", connection.signal.name()));
                self.apply(Step::Disconnect(connection));
            }
        }
    }
}

/// Whether `model` has the property too, and can take the value that `node` has for it.
fn can_keep(model: &Gd<Node>, node: &Gd<Node>, name: &str) -> bool {
    let value = node.get(name);
    // Some properties are listed only while they are set, or while another property enables them.
    let Some(target) = Target::named(model, name) else {
        let is_shared =
            !ClassDb::singleton().class_get_property_getter(&model.get_class().to_string(), name).is_empty();
        return is_shared || name.starts_with("theme_override_") && model.is_class("Control");
    };
    match value.try_to::<Gd<Object>>() {
        Ok(object) => target.classes().is_empty() || target.classes().iter().any(|class| Class::of(&object).is(class)),
        Err(_) => value.is_nil() || target.kind == VariantType::NIL || target.kind == value.get_type(),
    }
}

fn default_of(node: &Gd<Node>, name: &str) -> Variant {
    let scripts = Class::of(node).scripts();
    let of_script = scripts.map(|script| script.get_property_default_value(name)).find(|value| !value.is_nil());
    of_script
        .unwrap_or_else(|| ClassDb::singleton().class_get_property_default_value(&node.get_class().to_string(), name))
}

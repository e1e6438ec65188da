//! Setting properties so that the file keeps them.

use godot::builtin::Side;
use godot::classes::{AnimationMixer, Control, Script, SpriteFrames};
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags as Usage;
use theatre_engine::value::{Class, Decoder, Target, load};
use theatre_schema::variant::Kind;
use theatre_schema::{Error, Property, Result, did_you_mean};

use crate::log::{self, Mark};
use crate::scratch::Scratch;
use crate::stored::Stored;
use crate::transaction::Transaction;
use crate::{buses, tree};

impl Transaction {
    pub(super) fn set_on_node(&mut self, root: &Gd<Node>, node: &Gd<Node>, properties: &[Property]) -> Result<()> {
        // A read prints the preset next to the anchors. Applying a preset that only names them would move the Control.
        let is_preset = |property: &&Property| property.name == "anchors_preset";
        let has_anchors = properties.iter().any(|it| it.name.starts_with("anchor_") || it.name == "layout_mode");
        if let Some(preset) = properties.iter().find(is_preset).filter(|_| has_anchors && node.is_class("Control")) {
            let others: Vec<_> = properties.iter().filter(|it| !is_preset(it)).cloned().collect();
            let notes = self.notes.len();
            self.set_all_on_node(root, node, &others)?;
            if preset.value == Some(Kind::Integer(node.get("anchors_preset").try_to().unwrap_or(-1)).into()) {
                return Ok(());
            }
            self.notes.truncate(notes);
        }
        self.set_all_on_node(root, node, properties)
    }

    fn set_all_on_node(&mut self, root: &Gd<Node>, node: &Gd<Node>, properties: &[Property]) -> Result<()> {
        for Property { name, value } in properties {
            match (name.as_str(), value.as_ref().and_then(|value| value.kind.as_ref())) {
                ("name" | "owner" | "scene_file_path", _) => {
                    return Err(Error::invalid(format!("`{name}` is not set as a property."))
                        .suggest("Use node_rename, node_reparent or scene_add_instance."));
                }
                (name, None) if name.starts_with("theme_override_") => check_removable(root, node, name)?,
                ("script", Some(Kind::Text(path))) => drop(load_compatible_script(node, path)?),
                // A Control ignores a preset until its layout mode is "Anchors".
                ("anchors_preset", _) if node.is_class("Control") && !node.get("layout_mode").booleanize() => {
                    self.touch(node);
                    node.clone().set("layout_mode", &1.to_variant());
                }
                (name, _) if is_global_transform(node, name) => {
                    return Err(Error::invalid(format!("A scene file has no `{name}`."))
                        .suggest(format!("Set `{}`, which is relative to the parent.", &name["global_".len()..])));
                }
                _ => {}
            }
        }
        let find_node = |path: &str| tree::follow(root, node, &path.into()).map_or_else(|| tree::find(root, path), Ok);
        self.set_with(&Decoder::with_nodes(&find_node), &node.clone().upcast(), properties)?;
        node.clone().try_cast().map_or(Ok(()), |control| check_anchored(&control, properties))?;
        if properties.iter().any(|property| property.name == "autoplay") {
            // A later step of a batch that is all or nothing may still make the animation.
            if self.keep_going {
                check_autoplay(node)?;
            } else {
                self.autoplaying.push(node.clone());
            }
        }
        self.note_set(&node.clone().upcast(), properties);
        Ok(())
    }

    pub(super) fn set_on_resource(&mut self, resource: &Gd<Resource>, properties: &[Property]) -> Result<()> {
        if properties.iter().any(|property| property.name == "resource_path") {
            return Err(Error::invalid("`resource_path` is not set as a property.").suggest("Use resource_duplicate."));
        }
        self.set_with(&Decoder::WITHOUT_NODES, &resource.clone().upcast(), properties)?;
        self.note_set(&resource.clone().upcast(), properties);
        if buses::is_layout(&self.current().path) {
            self.has_draft_buses = true;
            buses::apply(resource.clone());
        }
        Ok(())
    }

    /// Runs the checks that have to wait until all operations have run.
    pub(crate) fn check_outcome(&self) -> Result<()> {
        self.autoplaying.iter().filter(|node| node.is_instance_valid()).try_for_each(check_autoplay)
    }

    fn note_set(&mut self, object: &Gd<Object>, properties: &[Property]) {
        let is_null = |property: &&Property| property.value.as_ref().is_none_or(|value| value.kind.is_none());
        for Property { name, .. } in properties.iter().filter(is_null) {
            let nested = name.rsplit_once(':');
            match nested.and_then(|(holder, name)| Some((object.get_indexed(holder).try_to().ok()?, name))) {
                Some((holder, name)) => self.current().note_set(&holder, name),
                None => self.current().note_set(object, name),
            }
        }
    }

    fn set_with(&mut self, decoder: &Decoder, object: &Gd<Object>, properties: &[Property]) -> Result<()> {
        let mark = Mark::now();
        let notes = decoder.assign(object, properties, &mut |object| self.touch_own(object));
        self.notes.extend(notes.map_err(|error| mark.explain(error))?);
        self.notes.extend(mark.errors().take(1).map(|error| format!("Godot said: {}", log::one_line(&error))));
        Ok(())
    }

    /// Like `touch`, but refuses a resource that is stored in another file.
    pub(super) fn touch_own(&mut self, object: &Gd<Object>) -> Result<()> {
        if let Some(file) = object.clone().try_cast().ok().and_then(|resource| self.other_file_of(&resource)) {
            let class = object.get_class();
            return Err(Error::invalid(format!("This {class} is stored in {file}, which others may use too."))
                .suggest(r#"Edit that file, or assign a new resource as {"type": CLASS, PROPERTY: VALUE}."#));
        }
        self.touch(object);
        Ok(())
    }

    /// The file that holds a resource, unless it is the one being edited.
    pub(super) fn other_file_of(&mut self, resource: &Gd<Resource>) -> Option<String> {
        let path = resource.get_path().to_string();
        let file = path.split("::").next().unwrap_or_default();
        (!file.is_empty() && !Scratch::is_scratch_resource(file) && file != self.current().path)
            .then(|| file.to_owned())
    }
}

/// A scene file cannot remove a value that comes from an instanced or inherited scene.
pub(super) fn check_removable(root: &Gd<Node>, node: &Gd<Node>, name: &str) -> Result<()> {
    if node.get(name).is_nil() || Stored::of(root.clone())?.values(node).iter().any(|value| value.name == name) {
        return Ok(());
    }
    Err(Error::invalid(format!("{} has `{name}` from another scene.", node.get_name()))
        .suggest("Remove it in the scene that is instanced or inherited."))
}

/// A file holds a Control's offsets from its anchors, which cannot be computed without its parent's size.
fn check_anchored(control: &Gd<Control>, properties: &[Property]) -> Result<()> {
    let [left, top, right, bottom] =
        [Side::LEFT, Side::TOP, Side::RIGHT, Side::BOTTOM].map(|side| control.get_anchor(side));
    let depends_on_parent = |property: &&Property| match property.name.split(':').next() {
        Some("position" | "global_position") => left != 0.0 || top != 0.0,
        Some("size") => left != right || top != bottom,
        _ => false,
    };
    properties.iter().find(depends_on_parent).map_or(Ok(()), |Property { name, .. }| {
        let message =
            format!("With these anchors, the `{name}` of {} depends on its parent's size.", control.get_name());
        Err(Error::invalid(message).suggest("Set offset_left, offset_top, offset_right and offset_bottom."))
    })
}

/// The engine accepts any name as `autoplay`, and then silently plays nothing.
fn check_autoplay(node: &Gd<Node>) -> Result<()> {
    let name = node.get("autoplay").to_string();
    let known = match node.clone().try_cast::<AnimationMixer>() {
        Ok(mixer) if node.is_class("AnimationPlayer") => mixer.get_animation_list(),
        _ => match node.get("sprite_frames").try_to::<Gd<SpriteFrames>>() {
            Ok(frames) => frames.get_animation_names(),
            Err(_) if node.is_class("AnimatedSprite2D") || node.is_class("AnimatedSprite3D") => Default::default(),
            Err(_) => return Ok(()),
        },
    };
    let known: Vec<_> = known.as_slice().iter().map(String::from).collect();
    if name.is_empty() || known.contains(&name) {
        return Ok(());
    }
    let hint = did_you_mean(&name, known.iter().map(String::as_str)).unwrap_or_else(|| match known.as_slice() {
        [] => "It has none yet: add the animation first.".into(),
        known => format!("It has {}.", known.join(", ")),
    });
    Err(Error::invalid(format!("autoplay: {} has no animation `{name}`.", node.get_name())).suggest(hint))
}

/// The script at `path`, if `node` can have it.
pub(super) fn load_compatible_script(node: &Gd<Node>, path: &str) -> Result<Gd<Script>> {
    let script = load::<Script>(path)?;
    let base = Class::find(&script.get_path().to_string())?.base;
    if script.is_abstract() {
        return Err(Error::invalid(format!("{path} is abstract.")).suggest("Attach a script that extends it."));
    }
    if !node.is_class(&base.to_string()) {
        let (name, class) = (node.get_name(), node.get_class());
        return Err(Error::invalid(format!("{path} extends {base}, and {name} is a {class}."))
            .suggest(format!("Have it extend {class}, or attach it to a {base}.")));
    }
    Ok(script)
}

/// Whether `name` is a global transform property, which a Node3D has only while it is in the tree.
fn is_global_transform(node: &Gd<Node>, name: &str) -> bool {
    name.starts_with("global_")
        && node.is_class("Node3D")
        && !node.is_inside_tree()
        && Target::named(node, name).is_some_and(|target| !target.usage.is_set(Usage::STORAGE))
}

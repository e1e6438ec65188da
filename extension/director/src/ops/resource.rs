//! The `resource` tool.

use godot::classes::Texture2D;
use godot::classes::resource::DeepDuplicateMode;
use godot::prelude::*;
use theatre_engine::value::{Class, Decoder, ExactPrinter, Target, cast_resource, res_path, stored_names};
use theatre_schema::engine::DirectorResourceHandler;
use theatre_schema::{
    Error, MaterialCreateRequest, Property, ResourceCreateRequest, ResourceDuplicateRequest, ResourceDuplicateResult,
    ResourceReadRequest, ResourceReadResult, ResourceSetPropertiesRequest, Result, SavedResource, ShapeCreateRequest,
    ShapeCreateResult, StyleBoxCreateRequest, Variant as Value, VisualShaderCreateRequest, VisualShaderCreateResult,
};

use super::{names, shader};
use crate::draft::{Subject, find_unloaded_uses, incomplete_copy};
use crate::scratch;
use crate::transaction::Transaction;
use crate::tree::{self, type_of};

impl Transaction {
    /// Opens a resource of class `T` that is about to change.
    pub(super) fn edit_as<T: Inherits<Resource> + Inherits<Object>>(&mut self, path: &str) -> Result<Gd<T>> {
        let resource = cast_resource::<T>(self.edit_resource(path)?, path)?;
        self.touch(&resource);
        Ok(resource)
    }

    /// Starts a file with a new resource, and gives its `res://` path.
    pub(super) fn save_new<T: Inherits<Resource>>(
        &mut self,
        path: &str,
        resource: &Gd<T>,
        overwrite: bool,
    ) -> Result<String> {
        Ok(self.create(path, Subject::Resource(resource.clone().upcast()), overwrite)?.path.clone())
    }

    fn make(
        &mut self,
        path: &str,
        class: &str,
        family: &str,
        properties: &[Property],
        overwrite: bool,
    ) -> Result<SavedResource> {
        let resource = Class::create::<Resource>(class, &[family])?;
        if resource.is_class("PackedScene") || resource.is_class("Script") {
            return Err(Error::invalid(format!("A {class} is not made here."))
                .suggest("Use scene_create, or write the script."));
        }
        let path = self.save_new(path, &resource, overwrite)?;
        self.set_on_resource(&resource, properties)?;
        Ok(SavedResource { path, r#type: type_of(&resource), changes: None })
    }
}

impl DirectorResourceHandler for Transaction {
    fn resource_read(&mut self, request: ResourceReadRequest) -> Result<ResourceReadResult> {
        let (resource, path) = (self.snapshot(&request.resource_path)?, res_path(&request.resource_path)?);
        let r#type = type_of(&resource);
        if resource.is_class("PackedScene") {
            let hint = "scene_read shows its nodes.".into();
            return Ok(ResourceReadResult { r#type, path, hint, ..ResourceReadResult::default() });
        }
        let hint = match resource.clone().try_cast::<Texture2D>() {
            Ok(texture) => format!("It has {} by {} pixels.", texture.get_width(), texture.get_height()),
            _ if resource.is_class("Animation") => "animation_read shows its tracks.".into(),
            _ if resource.is_class("Script") => "class_describe shows its members.".into(),
            _ => String::new(),
        };
        let depth = request.depth();
        let properties = ExactPrinter::with_depth(depth).properties(&resource);
        Ok(ResourceReadResult { r#type, path, properties, hint, value_names: stored_names(&resource, depth) })
    }

    fn resource_create(&mut self, request: ResourceCreateRequest) -> Result<SavedResource> {
        self.make(&request.resource_path, &request.resource_type, "Resource", &request.properties, request.overwrite)
    }

    fn resource_set_properties(&mut self, request: ResourceSetPropertiesRequest) -> Result<SavedResource> {
        let resource = self.edit_resource(&request.resource_path)?;
        if !request.resource_type.is_empty() && !Class::of(&resource).is(&request.resource_type) {
            let message = format!("The resource is a {}, not a {}.", type_of(&resource), request.resource_type);
            return Err(Error::invalid(message).suggest("resource_create with overwrite replaces it."));
        }
        self.set_on_resource(&resource, &request.properties)?;
        Ok(SavedResource { path: self.current().path.clone(), r#type: type_of(&resource), changes: None })
    }

    fn resource_duplicate(&mut self, request: ResourceDuplicateRequest) -> Result<ResourceDuplicateResult> {
        let source = self.snapshot(&request.source_path)?;
        let (r#type, overrides) = (type_of(&source), &request.property_overrides);
        if source.is_class("Script") {
            return Err(Error::invalid("A script is copied as a file."));
        }
        let from = res_path(&request.source_path)?;
        if scratch::is_text(&from)
            && let Ok(text) = scratch::parse_file(&from)
            && let Some(used) =
                find_unloaded_uses(&text, &from).iter().find(|used| !names(overrides).contains(&used.key))
        {
            return Err(incomplete_copy(&from, used));
        }
        if source.is_class("PackedScene") {
            if request.deep_copy {
                return Err(Error::invalid("`deep_copy` is for resources, not scenes."));
            }
            self.create(&request.dest_path, Subject::of(source)?, request.overwrite)?;
            let root = self.edit_scene(&request.dest_path)?;
            self.set_on_node(&root, &root, overrides)?;
        } else {
            let reach = if request.deep_copy { DeepDuplicateMode::ALL } else { DeepDuplicateMode::INTERNAL };
            let copy = source.duplicate_resource_ex().deep(reach).done();
            self.save_new(&request.dest_path, &copy, request.overwrite)?;
            self.set_on_resource(&copy, overrides)?;
        }
        let path = self.current().path.clone();
        Ok(ResourceDuplicateResult { path, r#type, overrides_applied: names(overrides), changes: None })
    }

    fn material_create(&mut self, mut request: MaterialCreateRequest) -> Result<SavedResource> {
        if !request.shader_path.is_empty() {
            request.properties.insert(0, Property::new("shader", Value::text(request.shader_path)));
        }
        self.make(&request.resource_path, &request.material_type, "Material", &request.properties, request.overwrite)
    }

    fn shape_create(&mut self, request: ShapeCreateRequest) -> Result<ShapeCreateResult> {
        let attach = !request.scene_path.is_empty();
        if attach == request.node_path.is_empty() || !attach && request.save_path.is_empty() {
            return Err(Error::invalid("Give `save_path`, or `scene_path` with `node_path`, or all three."));
        }
        let shape = Class::create::<Resource>(&request.shape_type, &["Shape2D", "Shape3D"])?;
        let notes = Decoder::WITHOUT_NODES.assign(&shape.clone().upcast(), &request.shape_params, &mut |_| Ok(()))?;
        self.notes.extend(notes);
        let mut result = ShapeCreateResult { shape_type: type_of(&shape), ..ShapeCreateResult::default() };
        if !request.save_path.is_empty() {
            result.saved_to = self.save_new(&request.save_path, &shape, request.overwrite)?;
        }
        if attach {
            let (root, mut node) = self.edit_node(&request.scene_path, &request.node_path)?;
            let slot = Target::named(&node, "shape");
            if !slot.is_some_and(|slot| slot.classes().iter().any(|class| shape.is_class(*class))) {
                let holder = if shape.is_class("Shape2D") { "CollisionShape2D" } else { "CollisionShape3D" };
                return Err(Error::invalid(format!("A {} cannot hold a {}.", node.get_class(), result.shape_type))
                    .suggest(format!("Attach it to a {holder}, which node_add can make.")));
            }
            self.touch(&node);
            node.set("shape", &shape.to_variant());
            result.attached_to = tree::path_of(&root, &node);
        }
        Ok(result)
    }

    fn style_box_create(&mut self, request: StyleBoxCreateRequest) -> Result<SavedResource> {
        self.make(&request.resource_path, &request.style_type, "StyleBox", &request.properties, request.overwrite)
    }

    fn visual_shader_create(&mut self, request: VisualShaderCreateRequest) -> Result<VisualShaderCreateResult> {
        let path = self.save_new(&request.resource_path, &shader::build(&request)?, request.overwrite)?;
        let (node_count, connection_count) = (request.nodes.len() as u32, request.connections.len() as u32);
        Ok(VisualShaderCreateResult { path, node_count, connection_count, changes: None })
    }
}

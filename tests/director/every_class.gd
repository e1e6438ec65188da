extends SceneTree
## Saves a resource or a scene of every class of the engine into res://made, with seeded values.

## These stand for a file or a device, or need a script, so they have nothing to store.
const LEFT_OUT := [
	"Script", "PackedScene", "MissingResource", "MissingNode", "GDExtension", "CameraTexture"
]
const PARTS := {
	"Texture2D": "GradientTexture1D",
	"Material": "CanvasItemMaterial",
	"BaseMaterial3D": "StandardMaterial3D",
	"Mesh": "BoxMesh",
	"Shape2D": "CircleShape2D",
	"Shape3D": "SphereShape3D",
	"StyleBox": "StyleBoxFlat",
	"Font": "SystemFont",
	"Noise": "FastNoiseLite",
	"AudioStream": "AudioStreamGenerator",
	"AnimationRootNode": "AnimationNodeStateMachine",
}

var rng := RandomNumberGenerator.new()


func _initialize():
	DirAccess.make_dir_absolute("res://made")
	for name in ClassDB.get_class_list():
		var is_node = ClassDB.is_parent_class(name, "Node")
		if not is_node and not ClassDB.is_parent_class(name, "Resource"):
			continue
		if not ClassDB.can_instantiate(name) or ClassDB.class_get_api_type(name) != ClassDB.API_CORE:
			continue
		if LEFT_OUT.any(func(other): return ClassDB.is_parent_class(name, other)):
			continue
		rng.seed = hash(name) + OS.get_cmdline_user_args()[0].to_int()
		var object = ClassDB.instantiate(name)
		fill(object, 1)
		add_parts(object)
		if is_node:
			save_node(object, name)
		else:
			ResourceSaver.save(object, "res://made/%s.tres" % name)
	quit()


func save_node(node, name):
	var top := Node.new()
	top.name = "Top"
	node.name = "It"
	top.add_child(node)
	node.owner = top
	var scene := PackedScene.new()
	scene.pack(top)
	ResourceSaver.save(scene, "res://made/%s.tscn" % name)
	top.free()


func fill(object, depth):
	for info in object.get_property_list():
		var shown = PROPERTY_USAGE_STORAGE | PROPERTY_USAGE_EDITOR
		if info.usage & shown != shown or info.name == "script" or rng.randf() > 0.4:
			continue
		var value = value_for(info, object.get(info.name), depth)
		if value != null:
			object.set(info.name, value)


func value_for(info, now, depth):
	var number := rng.randi_range(1, 12) / 4.0
	var small := rng.randi_range(1, 4)
	var value = null
	match info.type:
		TYPE_BOOL:
			value = not now
		TYPE_INT, TYPE_FLOAT:
			value = number_for(info, small if info.type == TYPE_INT else number)
		TYPE_STRING, TYPE_STRING_NAME:
			if info.hint in [PROPERTY_HINT_NONE, PROPERTY_HINT_MULTILINE_TEXT]:
				value = "é \"%d\"" % small
		TYPE_NODE_PATH:
			value = ^".."
		TYPE_VECTOR2, TYPE_VECTOR2I:
			value = type_convert(Vector2(number + 1, small), info.type)
		TYPE_VECTOR3, TYPE_VECTOR3I:
			value = type_convert(Vector3(number + 1, small, 2), info.type)
		TYPE_RECT2, TYPE_RECT2I:
			value = type_convert(Rect2(1, 2, number + 1, small), info.type)
		TYPE_COLOR:
			value = Color(number / 4, 0.5, 0.25)
		TYPE_PACKED_VECTOR2_ARRAY:
			value = PackedVector2Array([Vector2.ZERO, Vector2(4, 0), Vector2(4, small), Vector2(0, 5)])
		TYPE_OBJECT:
			value = part_for(info, depth)
	return value


func number_for(info, number):
	var parts = info.hint_string.split(",")
	match info.hint:
		PROPERTY_HINT_ENUM:
			var index = rng.randi_range(0, parts.size() - 1)
			return parts[index].get_slice(":", 1).to_int() if ":" in parts[index] else index
		PROPERTY_HINT_RANGE:
			return type_convert(clampf(number, parts[0].to_float(), parts[1].to_float()), info.type)
	return number


func part_for(info, depth):
	var name = info.hint_string.get_slice(",", 0)
	name = PARTS.get(name, name)
	if depth == 0 or info.hint != PROPERTY_HINT_RESOURCE_TYPE or name in LEFT_OUT:
		return null
	if not ClassDB.class_exists(name) or not ClassDB.can_instantiate(name):
		return null
	var part = ClassDB.instantiate(name)
	fill(part, depth - 1)
	return part


## Adds the contents that a resource takes only through its methods.
func add_parts(object):
	var clip := AnimationNodeAnimation.new()
	clip.animation = &"walk"
	match object.get_class():
		"AnimationNodeStateMachine":
			object.add_node(&"a", clip)
			object.add_transition(&"Start", &"a", AnimationNodeStateMachineTransition.new())
		"AnimationNodeBlendTree":
			object.add_node(&"a", clip)
			object.connect_node(&"output", 0, &"a")
		"AnimationNodeBlendSpace1D":
			for place in [-0.5, 0.5]:
				object.add_blend_point(clip.duplicate(), place)
		"AnimationNodeBlendSpace2D":
			for place in [Vector2.ZERO, Vector2.RIGHT, Vector2.DOWN]:
				object.add_blend_point(clip.duplicate(), place)
		"Animation":
			object.track_set_path(object.add_track(Animation.TYPE_VALUE), ^".:position")
			object.track_insert_key(0, 0.5, Vector2(1, 2))
		"AnimationLibrary":
			object.add_animation(&"walk", Animation.new())
		"AnimationPlayer":
			object.add_animation_library(&"", AnimationLibrary.new())
		"SpriteFrames":
			object.add_animation(&"a")
			object.add_frame(&"a", AtlasTexture.new(), 2.0)
		"Curve":
			object.add_point(Vector2(0.5, 0.5))
		"Curve2D":
			object.add_point(Vector2(1, 2))
		"Curve3D":
			object.add_point(Vector3(1, 2, 3))
		"ArrayMesh":
			object.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, PlaneMesh.new().get_mesh_arrays())
		"Gradient":
			object.add_point(0.5, Color.RED)
		"MeshLibrary":
			object.create_item(3)
			object.set_item_mesh(3, BoxMesh.new())
			object.set_item_shapes(3, [BoxShape3D.new(), Transform3D()])
		"Theme":
			object.set_color(&"font_color", &"Label", Color.RED)
			object.set_type_variation(&"Big", &"Label")
		"TileSet":
			object.add_physics_layer()
			object.add_custom_data_layer()
		"Shortcut":
			object.events = [InputEventKey.new()]
		"Skeleton3D":
			object.add_bone("hip")
		"Skin":
			object.add_named_bind("hip", Transform3D())
		"ItemList", "OptionButton", "PopupMenu":
			object.add_item("one")
		"SceneReplicationConfig":
			object.add_property(^".:position")
		"VisualShader":
			object.set_mode(Shader.MODE_SPATIAL)
			object.add_node(VisualShader.TYPE_FRAGMENT, VisualShaderNodeColorConstant.new(), Vector2.ZERO, 2)
			object.connect_nodes(VisualShader.TYPE_FRAGMENT, 2, 0, 0, 0)

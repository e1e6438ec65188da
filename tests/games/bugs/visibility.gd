extends "kit.gd"
## In each, A should be seen.


func _ready() -> void:
	super()
	var camera: Node = add(self, "Camera?D", "Camera")
	if deep:
		camera.position.z = 10
		camera.cull_mask = 1
		if not mended and "no_camera" in OS.get_cmdline_user_args():
			camera.free()
	get_viewport().canvas_cull_mask = 1


func _plot(_index: int) -> Variant:
	return at(1, 1)


func _figure(parent: Node, properties: Dictionary = {}) -> Node:
	var figure: Node = add(parent, "Node?D", "A", properties)
	if deep:
		return add(figure, "MeshInstance3D", "Look", {mesh = BoxMesh.new()})
	var texture: Object = make("PlaceholderTexture2D", {size = Vector2.ONE * metre})
	return add(figure, "Sprite2D", "Look", {texture = texture})


func _bug_hidden_ancestor(site: Node) -> void:
	site.visible = mended
	_figure(site)


func _bug_faded_out(site: Node) -> void:
	var look: Node = _figure(site)
	var colour: Color = Color(1, 1, 1, 0.5 if mended else 0.0)
	if deep:
		look.material_override = make(
			"StandardMaterial3D", {transparency = 1, albedo_color = colour}
		)
	else:
		site.modulate = colour


func _bug_no_picture(site: Node) -> void:
	var look: Node = _figure(site)
	if not mended:
		look.set("mesh" if deep else "texture", null)


func _bug_only_a_shape(site: Node) -> void:
	if mended:
		_figure(site)
	else:
		solid(site, "StaticBody?D", "A")


func _bug_shrunk(site: Node) -> void:
	_figure(site).scale *= 1.0 if mended else 0.00001


## The twin's origin is out of view too, but it reaches in.
func _bug_far_away(site: Node) -> void:
	_figure(site, {position = at(40, 0)}).scale *= 70 if mended else 1


func _panel(parent: Node, title: String, where: Vector2) -> Node:
	return add(parent, "Panel", title, {position = where, size = Vector2(200, 100)})


func _bug_panel_over_the_edge(site: Node) -> void:
	var hud: Node = add(site, "CanvasLayer", "A")
	_panel(hud, "Menu", Vector2(940 if mended else 1120, 0))


func _bug_row_scrolled_away(site: Node) -> void:
	var frame: Node = add(add(site, "CanvasLayer", "A"), "Control", "Frame")
	frame.size = Vector2(200, 100)
	frame.clip_contents = true
	_panel(frame, "Row", Vector2(0, 10 if mended else 90))


func _bug_culled(site: Node) -> void:
	_figure(site).set("layers" if deep else "visibility_layer", 3 if mended else 2)


## Built alone, in 3D, this has no camera.
func _bug_no_camera(site: Node) -> void:
	_figure(site)

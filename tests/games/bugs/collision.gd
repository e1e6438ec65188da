extends "kit.gd"
## In each, A should meet B within a second.


## A walks into B.
func _walk(site: Node, type: String = "StaticBody?D", properties: Dictionary = {}) -> Node:
	drive(solid(site, "CharacterBody?D", "A", {position = at(-2, 0)}), at(3, 0))
	return solid(site, type, "B", properties)


func _pickup(site: Node, properties: Dictionary) -> void:
	_walk(site, "Area?D", properties).body_entered.connect(listen)


func _bug_wrong_mask(site: Node) -> void:
	_walk(site, "StaticBody?D", {collision_layer = 4})
	site.get_node("A").collision_mask = 5 if mended else 1


func _bug_pickup_looks_elsewhere(site: Node) -> void:
	_pickup(site, {collision_mask = 1 if mended else 4})


func _bug_empty_shape(site: Node) -> void:
	var shape: Node = _walk(site).get_node("Shape")
	if not mended:
		shape.shape = null


func _bug_disabled_shape(site: Node) -> void:
	_walk(site).get_node("Shape").disabled = not mended


func _bug_shape_under_a_pivot(site: Node) -> void:
	var wall: Node = _walk(site)
	if not mended:
		wall.get_node("Shape").reparent(add(wall, "Node?D", "Pivot"))


func _bug_not_monitoring(site: Node) -> void:
	_pickup(site, {monitoring = mended})


func _bug_hurtbox_not_monitorable(site: Node) -> void:
	solid(site, "Area?D", "A", {monitorable = mended, collision_mask = 0})
	solid(site, "Area?D", "B").area_entered.connect(listen)


func _bug_wrong_signal(site: Node) -> void:
	_walk(site, "Area?D").connect("body_entered" if mended else "area_entered", listen)


func _bug_nothing_listens(site: Node) -> void:
	var pickup: Node = _walk(site, "Area?D")
	if mended:
		pickup.body_entered.connect(listen)


## The twin has no signal connected either, but asks.
func _bug_nothing_asks(site: Node) -> void:
	var trap: Node = _walk(site, "Area?D")
	if mended:
		add(trap, "Node", "Check").set_script(preload("asker.gd"))


func _bug_two_static_bodies(site: Node) -> void:
	var mover: Node = solid(
		site, "Area?D" if mended else "StaticBody?D", "A", {position = at(-2, 0)}
	)
	if mended:
		mover.body_entered.connect(listen)
	each_tick(func(_frame: int) -> void: mover.position += at(0.05, 0))
	solid(site, "AnimatableBody?D", "B")


func _bug_exception(site: Node) -> void:
	var wall: Node = _walk(site)
	if not mended:
		site.get_node("A").add_collision_exception_with(wall)


func _bug_processing_disabled(site: Node) -> void:
	_walk(site).process_mode = PROCESS_MODE_INHERIT if mended else PROCESS_MODE_DISABLED


func _bug_silent_rigid_body(site: Node) -> void:
	var ball: Node = solid(
		site, "RigidBody?D", "A", {position = at(0, 1.5), contact_monitor = true}
	)
	ball.max_contacts_reported = 4 if mended else 0
	ball.body_entered.connect(listen)
	solid(site, "StaticBody?D", "B")


func _bug_ray_ignores_areas(site: Node) -> void:
	add(site, "RayCast?D", "A", {target_position = at(3, 0), collide_with_areas = mended})
	solid(site, "Area?D", "B", {position = at(2, 0)})


func _bug_shape_far_from_its_body(site: Node) -> void:
	_walk(site).get_node("Shape").position = at(0, 0 if mended else 4)


func _bug_fast_bullet(site: Node) -> void:
	var bullet: Node = add(site, "Area?D", "A", {position = at(-10, 0)})
	bullet.body_entered.connect(listen)
	box(bullet, Vector2(0.1, 0.1))
	var step: Variant = at(0.2 if mended else 3.0, 0)
	get_tree().physics_frame.connect(bullet.global_translate.bind(step))
	var wall: Node = slab(site, "B", at(0, 0), Vector2(0.3, 4))
	wall.rotation = Vector3(0.2, 0.3, 0.1) if deep else 0.3

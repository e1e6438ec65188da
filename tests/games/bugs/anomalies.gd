extends "kit.gd"
## Each goes wrong within eight seconds.

var _orphans: Array[Node] = []


func _exit_tree() -> void:
	for orphan: Node in _orphans:
		orphan.free()


func _bug_division_by_zero(site: Node) -> void:
	var shield: Node = add(site, "Node", "A")
	var script: GDScript = make("GDScript", {source_code = "extends Node\nvar share := 1.0\n"})
	script.reload()
	shield.set_script(script)
	each_tick(
		func(frame: int) -> void:
			var most: float = maxf(100 - frame, 1 if mended else 0)
			shield.share = most / most
	)


func _bug_dash_through_a_wall(site: Node) -> void:
	var player: Node = solid(site, "CharacterBody?D", "A", {position = at(-5, 0)})
	slab(site, "Wall", at(0, 0), Vector2(0.2, 4))
	var dash: Callable = func(step: Variant) -> void: player.position += step
	if mended:
		dash = player.move_and_collide
	each_tick(func(frame: int) -> void: dash.call(at(2 if frame in range(98, 103) else 0, 0)))


func _bug_ball_through_the_floor(site: Node) -> void:
	var ball: Node = add(site, "RigidBody?D", "A", {position = at(0, 50), gravity_scale = 0})
	box(ball, Vector2(0.2, 0.2))
	ball.linear_velocity = at(0, -10 if mended else -170)
	slab(site, "Floor", at(0, 0), Vector2(20, 0.2))


func _bug_floor_on_another_layer(site: Node) -> void:
	var player: Node = solid(site, "CharacterBody?D", "A", {position = at(0, 1)})
	slab(site, "Floor", at(0, 0), Vector2(20, 0.5)).collision_layer = 1 if mended else 2
	each_tick(
		func(_frame: int) -> void:
			player.velocity += at(0, -9.8 / 60)
			player.move_and_slide()
	)


## The twin leans on a wall for as long.
func _bug_never_slides(site: Node) -> void:
	var player: Node = solid(site, "CharacterBody?D", "A", {velocity = at(3, 0)})
	slab(site, "Wall", at(2, 0), Vector2(1, 4))
	if mended:
		drive(player, at(3, 0))


## A floating body keeps its velocity against a wall, and so does one that is moved by hand.
func _bug_floats_but_never_slides(site: Node) -> void:
	var floating: Dictionary = {motion_mode = 1, velocity = at(3, 0)}
	var ship: Node = solid(site, "CharacterBody?D", "A", floating)
	slab(site, "Wall", at(2, 0), Vector2(1, 8))
	if mended:
		drive(ship, at(3, 0))
		var drone: Node = solid(site, "CharacterBody?D", "B", floating.merged({position = at(0, 2)}))
		each_tick(func(_frame: int) -> void: drone.move_and_collide(drone.velocity / 60))


func _bug_chaser_behind_a_wall(site: Node) -> void:
	var chaser: Node = solid(site, "CharacterBody?D", "A")
	add(chaser, "NavigationAgent?D", "Agent", {target_position = site.position + at(30, 0)})
	slab(site, "Wall", at(2, 5 if mended else 0), Vector2(1, 4))
	drive(chaser, at(3, 0))


func _bug_overshoots(site: Node) -> void:
	var pet: Node = solid(site, "CharacterBody?D", "A")
	var home: Variant = at(1.03, 0)
	var step: float = 0.1 * metre
	each_tick(
		func(_frame: int) -> void:
			if mended:
				pet.position = pet.position.move_toward(home, step)
			else:
				pet.position += pet.position.direction_to(home) * step
	)


func _bug_local_for_global(site: Node) -> void:
	var rider: Node = solid(site, "CharacterBody?D", "A")
	site.position += at(20, 0)
	drive(rider, at(1, 0))
	each_tick(
		func(frame: int) -> void:
			if frame == 100:
				rider.position = rider.position if mended else rider.global_position
	)


func _bug_sparks_never_freed(site: Node) -> void:
	each_tick(
		func(frame: int) -> void:
			if frame % 5 == 0:
				add(site, "Marker?D", "Spark%d" % frame)
			if mended and site.get_child_count() > 10:
				site.get_child(0).free()
	)


func _bug_removed_but_not_freed(_site: Node) -> void:
	each_tick(
		func(_frame: int) -> void:
			_orphans.append(Node.new())
			if mended:
				_orphans.pop_back().free()
	)


func _bug_blocking_load(_site: Node) -> void:
	each_tick(func(frame: int) -> void: OS.delay_msec(1500 if frame == 100 and not mended else 0))


func _bug_autosave_every_second(_site: Node) -> void:
	each_tick(func(frame: int) -> void: OS.delay_msec(60 if frame % 60 == 40 and not mended else 0))


func _bug_heavy_for_a_while(_site: Node) -> void:
	each_tick(
		func(frame: int) -> void: OS.delay_msec(30 if frame >= 300 and not mended else 0)
	)

extends Node2D
## Logs what drawing tells a game, while notifiers of every kind enter and leave the screen.

var seen := []
var draws := [0, 0, 0]
var drawn := 0
var pictures := []
var notifiers := []
var camera := Camera2D.new()
var eye := Camera3D.new()
var frame := 0


func _ready():
	add_child(camera)
	add_child(eye)
	for x in [0, 150, 150, 300]:
		flat("Row%d" % notifiers.size(), self, Vector2(x, 0))
	flat("Offset", self, Vector2(140, 0)).rect = Rect2(100, 0, 5, 5)
	flat("Hidden", named(Node2D.new(), "Hider", self), Vector2(100, 0))
	flat("Faded", named(Node2D.new(), "Fader", self), Vector2(100, 0))
	flat("Leaver", self, Vector2(100, 0))
	flat("Layered", named(CanvasLayer.new(), "Layer", self), Vector2(50, 50))
	var inset: SubViewport = named(SubViewport.new(), "Inset", self)
	inset.size = Vector2i(40, 40)
	inset.own_world_3d = true
	inset.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	flat("Inner", inset, Vector2(20, 20))
	var enabler := VisibleOnScreenEnabler2D.new()
	enabler.position.x = 200
	watch(enabler, "Enabler", named(Node2D.new(), "Sleeper", self))
	for x in [0, 8, 16]:
		var box := VisibleOnScreenNotifier3D.new()
		box.position = Vector3(x, 0, -3)
		watch(box, "Box%d" % x, self)
	RenderingServer.frame_pre_draw.connect(func(): draws[0] += 1)
	RenderingServer.frame_post_draw.connect(func(): draws[1] += 1)
	RenderingServer.frame_post_draw.connect(func(): drawn += 1)
	await RenderingServer.frame_post_draw
	for viewport in [get_viewport(), inset]:
		var picture: Image = viewport.get_texture().get_image()
		pictures.append(picture.get_size())


func _process(_delta):
	frame += 1
	RenderingServer.request_frame_drawn_callback(func(): draws[2] += 1)
	camera.position.x += 7
	eye.position.x += 0.45
	match frame:
		5:
			$Hider.hide()
			$Fader.modulate.a = 0
		8:
			$Hider.show()
			remove_child(notifiers[7])
		10:
			add_child(notifiers[7])
			$Layer.offset.x = -100
		12:
			$Inset/Inner.position.x = 60
			$Box8.hide()
		15:
			$Box8.show()
	if frame % 10 == 0:
		var states := notifiers.map(func(it): return int(it.is_on_screen()))
		seen.append("%d %s %d %d" % [frame, states, $Sleeper.process_mode, Engine.get_frames_drawn()])


func named(node: Node, title: String, parent: Node) -> Node:
	node.name = title
	parent.add_child(node)
	return node


func flat(title: String, parent: Node, place: Vector2) -> Node:
	var notifier := VisibleOnScreenNotifier2D.new()
	notifier.position = place
	return watch(notifier, title, parent)


func watch(notifier: Node, title: String, parent: Node) -> Node:
	var note := func(): seen.append("%d %s %s" % [frame, title, notifier.is_on_screen()])
	notifier.screen_entered.connect(note)
	notifier.screen_exited.connect(note)
	notifiers.append(notifier)
	return named(notifier, title, parent)

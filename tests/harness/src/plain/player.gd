extends Node
## An autoload that seeds a game and gives it the input of a stepped run, with no help from Theatre.

## A step's condition may depend on a thread, so it gets this long after the step's frames have run.
const PATIENCE_MSEC: int = 30000

var _script: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://plain_steps.json"))
var _steps: Array = _script.steps
var _step_began: int = 1
var _step_began_usec: int = 0
var _waiting_since_msec: int = 0


func _init() -> void:
	seed(int(_script.seed))
	process_mode = Node.PROCESS_MODE_ALWAYS


func _enter_tree() -> void:
	if DisplayServer.get_name() == "headless":
		get_window().size = Vector2i(_script.window[0], _script.window[1])


func _process(_delta: float) -> void:
	if _script.has("is_paced"):
		OS.delay_usec(int(1000000 / _script.rate))
	_advance.call_deferred()


func _advance() -> void:
	var frame: int = Engine.get_physics_frames()
	if _script.has("is_timed"):
		# Some games wait for this signal, which plain Godot does not send without a window.
		RenderingServer.frame_post_draw.emit()
	while not _steps.is_empty() and frame - _step_began >= _steps[0].frames:
		if not _steps[0].events.is_empty():
			break
		if not _holds(_steps[0].until):
			_wait()
			return
		_steps.pop_front()
		if _steps.is_empty() and _script.has("is_timed"):
			print("last step, ms: ", (Time.get_ticks_usec() - _step_began_usec) / 1000.0)
		_step_began = frame
		_step_began_usec = Time.get_ticks_usec()
		_waiting_since_msec = 0
	if _steps.is_empty():
		_end.call_deferred("done")
		return
	var events: Array = _steps[0].events
	while not events.is_empty() and events[0][0] <= frame + 1 - _step_began:
		var event: InputEvent = str_to_var(events.pop_front()[1])
		if event is InputEventMouse:
			get_window().notification(NOTIFICATION_WM_MOUSE_ENTER)
		Input.parse_input_event(event)


func _wait() -> void:
	if _waiting_since_msec == 0:
		_waiting_since_msec = Time.get_ticks_msec()
	if Time.get_ticks_msec() - _waiting_since_msec > PATIENCE_MSEC:
		_end("stuck before " + _steps[0].until)
	OS.delay_msec(15)


func _end(how: String) -> void:
	print("plain player: ", how)
	set_process(false)
	get_tree().quit()


## Evaluates a condition of `game_step`, which may name nodes, autoloads and classes.
func _holds(condition: String) -> bool:
	if condition.is_empty():
		return true
	var text: String = RegEx.create_from_string("\\$([\\w/]+)").sub(condition, "get_node('$1')", true)
	var globals: Dictionary = {}
	for node: Node in get_window().get_children():
		if ProjectSettings.has_setting("autoload/" + node.name):
			globals[node.name] = node
	for entry: Dictionary in ProjectSettings.get_global_class_list():
		if condition.contains(entry["class"] + "."):
			globals[entry["class"]] = load(entry["path"])
	var expression: Expression = Expression.new()
	var scene: Node = get_tree().current_scene
	if scene == null or expression.parse(text, globals.keys()) != OK:
		return false
	var value: Variant = expression.execute(globals.values(), scene, false)
	return not expression.has_execute_failed() and value

extends RefCounted
## Stage's interface in a running game: the two shortcut keys, the overlay and the dock's
## status.

const Hotkey := preload("hotkey.gd")
const Library := preload("../library.gd")
const Overlay := preload("overlay.gd")
const Settings := preload("../settings.gd")

const TIERS: PackedStringArray = ["system", "deliberate", "silent"]
const REFRESH_MSEC: int = 100
## The debugger reads its messages once in this many polls.
const DEBUGGER_POLLS: int = 2048

var _bridge: RefCounted = ClassDB.instantiate(Library.BRIDGE)
var _marker: Hotkey = Hotkey.new("shortcuts/marker_key", ["F7", "F2", "Ctrl+Shift+M"])
var _pause: Hotkey = Hotkey.new("shortcuts/pause_key", ["F6", "F3", "Ctrl+Shift+P"])
## The functions through which the editor listens for its own keys in the game's window.
var _editor_listeners: Array[Callable] = []
var _root: Window
var _overlay: Overlay
var _refreshed_msec: int = 0
## Whether an agent launched the game. The overlay then keeps out of its screenshots.
var _launched: bool = false
var _paused_by_key: bool = false
var _has_introduced_keys: bool = false


## Returns null if Stage must stay off.
static func open() -> RefCounted:
	if not Settings.value("connection/auto_start") and not ClassDB.class_exists(Library.BRIDGE):
		return null
	var problem: String = Library.open()
	if not problem.is_empty():
		push_warning("Theatre is off. " + problem)
		return null
	return new()


func attach(tree: SceneTree) -> void:
	var status: Dictionary = _status()
	if status.is_empty():
		return
	_launched = status["launched"]
	_root = tree.root
	if EngineDebugger.is_active():
		EngineDebugger.register_message_capture(&"stage", _on_editor_message)
		_root.tree_exiting.connect(EngineDebugger.unregister_message_capture.bind(&"stage"))
	if DisplayServer.get_name() == "headless":
		return
	_overlay = Overlay.new(_root)
	_root.window_input.connect(_on_window_input)
	tree.process_frame.connect(_refresh)
	_bridge.call(&"attend", _while_frozen, _on_agent_change)


func mark(label: String, source: String, tier: String) -> void:
	if tier in TIERS:
		_bridge.call(&"mark", label, source, tier)
	else:
		push_error('StageRuntime.marker: the tier "%s" is not one of %s.' % [tier, TIERS])


func resume() -> void:
	_paused_by_key = false
	_bridge.call(&"set_frozen", false)


func hear_focus(has_focus: bool) -> void:
	_bridge.call(&"hear_application_focus", has_focus)


func _status() -> Dictionary:
	return _bridge.call(&"status")


func _on_editor_message(_message: String, _data: Array) -> bool:
	EngineDebugger.send_message("stage:status", [_status()])
	return true


## Runs in a frame, because the game may add its actions in `_ready`.
func _introduce_keys() -> void:
	_has_introduced_keys = true
	_avoid_game_keys()
	if _launched:
		return
	if _status()["recording"] and _marker.key != KEY_NONE:
		_say_key(_marker)
	if _pause.is_replaced():
		_say_key(_pause)


func _say_key(hotkey: Hotkey) -> void:
	var line: String = "%s %s" % [hotkey.text(), "marks a bug" if hotkey == _marker else "pauses"]
	if hotkey.is_replaced():
		line += ", since the game uses %s" % OS.get_keycode_string(hotkey.default)
	_overlay.say(line)


func _avoid_game_keys() -> void:
	_marker.avoid(_is_taken.bind(_pause))
	_pause.avoid(_is_taken.bind(_marker))


func _is_taken(key: Key, other: Hotkey) -> bool:
	for action: StringName in InputMap.get_actions():
		for event: InputEvent in InputMap.action_get_events(action):
			var bound: InputEventKey = event as InputEventKey
			if bound != null and key in [bound.keycode, bound.physical_keycode, bound.key_label]:
				return true
	return key == other.key or _bridge.call(&"is_key_in_code", key)


## Puts Stage between the window and the editor, whose own F9 would suspend an embedded game.
func _intercept_editor_listeners() -> void:
	for connection: Dictionary in _root.window_input.get_connections():
		var listener: Callable = connection["callable"]
		# The engine connects a static function, with the editor's shortcuts bound to it.
		if listener.get_object_id() == 0 and listener.get_bound_arguments_count() > 0:
			_root.window_input.disconnect(listener)
			_editor_listeners.append(listener)


func _on_window_input(event: InputEvent) -> void:
	var key: InputEventKey = event as InputEventKey
	if key == null or _bridge.call(&"take_injected", key):
		return
	if not _handle_key(key):
		for listener: Callable in _editor_listeners:
			listener.call(key)


## Returns whether the key is one of Stage's, or was until the game used it.
func _handle_key(event: InputEventKey) -> bool:
	var is_new_press: bool = event.pressed and not event.echo
	if is_new_press and _matching(event) != null:
		_avoid_game_keys()
	var hotkey: Hotkey = _matching(event)
	if hotkey == null:
		for other: Hotkey in [_marker, _pause]:
			if other.is_replaced() and event.keycode == other.default:
				if is_new_press:
					_say_key(other)
				return true
		return false
	# Otherwise the game gets the key too, since it may read it in a way that Stage cannot see.
	if event.pressed and (hotkey.is_chosen or _status()["frozen"]):
		event.keycode = KEY_NONE
		event.physical_keycode = KEY_NONE
		event.key_label = KEY_NONE
	if is_new_press and hotkey == _marker:
		_mark_by_key()
	elif is_new_press:
		_toggle_pause()
	return true


## If both "F9" and "Ctrl+F9" match, the one with more modifiers wins.
func _matching(event: InputEventKey) -> Hotkey:
	if _marker.matches(event) and (_marker.key >= _pause.key or not _pause.matches(event)):
		return _marker
	return _pause if _pause.matches(event) else null


func _mark_by_key() -> void:
	var status: Dictionary = _status()
	if not status["recording"]:
		_overlay.say("Not marked: recording is off in stage.toml")
	elif status["problem"] != "":
		_overlay.say("Not saved: %s" % status["problem"])
	else:
		mark("%s pressed" % _marker.text(), "human", "deliberate")
		_overlay.say("Marked frame %d. Ask your agent about it." % status["frame"])


func _toggle_pause() -> void:
	var frozen: bool = _status()["frozen"]
	_paused_by_key = not frozen
	_bridge.call(&"set_frozen", _paused_by_key)


func _on_agent_change(what: String) -> void:
	if Settings.value("display/show_agent_notifications"):
		_overlay.say("Agent: " + what)


## Returns whether the overlay has changed.
func _refresh() -> bool:
	if Time.get_ticks_msec() - _refreshed_msec < REFRESH_MSEC:
		return false
	_refreshed_msec = Time.get_ticks_msec()
	if EngineDebugger.is_active():
		_intercept_editor_listeners()
	var status: Dictionary = _status()
	if status.is_empty():
		return false
	if not _has_introduced_keys and not _bridge.call(&"is_searching_keys"):
		_introduce_keys()
	var heading: String = ""
	if not status["frozen"]:
		_paused_by_key = false
	elif _paused_by_key or not _launched:
		heading = "Paused at frame %d" % status["frame"]
		if _pause.key != KEY_NONE:
			heading += ". %s resumes." % _pause.text()
	var recording: bool = status["recording"] and not _launched
	var keeping: bool = status["clip"] != ""
	return _overlay.show(recording, keeping, heading)


## Does the main loop's work while the game is frozen. The extension handles the window's
## events.
func _while_frozen() -> void:
	if _launched and not _paused_by_key:
		return
	if EngineDebugger.is_active():
		for _poll: int in DEBUGGER_POLLS:
			EngineDebugger.line_poll()
	if _refresh():
		RenderingServer.force_draw()

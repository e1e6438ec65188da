extends RefCounted
## Stage's interface in a running game: the two shortcut keys, the overlay and the dock's
## status.

const Library := preload("../library.gd")
const Overlay := preload("overlay.gd")
const Settings := preload("../settings.gd")

const TIERS: PackedStringArray = ["system", "deliberate", "silent"]
const REFRESH_MSEC: int = 100
## The debugger reads its messages once in this many polls.
const DEBUGGER_POLLS: int = 2048

var _bridge: RefCounted = ClassDB.instantiate(Library.BRIDGE)
var _marker_key: Key = Settings.shortcut("shortcuts/marker_key")
var _pause_key: Key = Settings.shortcut("shortcuts/pause_key")
var _root: Window
var _overlay: Overlay
var _refreshed_msec: int = 0
## Whether an agent launched the game. The overlay then keeps out of its screenshots.
var _launched: bool = false
var _paused_by_key: bool = false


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
	_listen_first()
	tree.process_frame.connect(_refresh)
	_bridge.call(&"attend", _while_frozen, _on_agent_change)
	if not _launched and status["recording"] and _marker_key != KEY_NONE:
		_overlay.say("%s marks a bug" % OS.get_keycode_string(_marker_key))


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


## Connects before all other listeners. In an embedded game, the editor is already listening.
func _listen_first() -> void:
	var others: Array = _root.window_input.get_connections()
	_root.window_input.connect(_on_window_input)
	for other: Dictionary in others:
		var listener: Callable = other["callable"]
		var flags: int = other["flags"]
		_root.window_input.disconnect(listener)
		_root.window_input.connect(listener, flags)


func _on_window_input(event: InputEvent) -> void:
	var key: InputEventKey = event as InputEventKey
	if key == null or not key.pressed:
		return
	var marks: bool = _matches(key, _marker_key)
	var pauses: bool = _matches(key, _pause_key)
	if marks and pauses:
		# If both "F9" and "Ctrl+F9" match, the shortcut with more modifiers wins.
		marks = _marker_key >= _pause_key
	elif not marks and not pauses:
		return
	# The editor listens next, and its own F9 would suspend the game.
	key.keycode = KEY_NONE
	key.physical_keycode = KEY_NONE
	key.key_label = KEY_NONE
	if key.echo:
		return
	if marks:
		_mark_by_key()
	else:
		_toggle_pause()


## Other modifiers may be held, as by a player who is sprinting.
func _matches(key: InputEventKey, shortcut: Key) -> bool:
	var modifiers: int = shortcut & ~KEY_CODE_MASK
	return (
		shortcut != KEY_NONE
		and key.keycode == shortcut & KEY_CODE_MASK
		and key.get_modifiers_mask() & modifiers == modifiers
	)


func _mark_by_key() -> void:
	var status: Dictionary = _status()
	if not status["recording"]:
		_overlay.say("Not marked: recording is off in stage.toml")
	elif status["problem"] != "":
		_overlay.say("Not saved: %s" % status["problem"])
	else:
		mark("%s pressed" % OS.get_keycode_string(_marker_key), "human", "deliberate")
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
	var status: Dictionary = _status()
	if status.is_empty():
		return false
	var heading: String = ""
	if not status["frozen"]:
		_paused_by_key = false
	elif _paused_by_key or not _launched:
		heading = "Paused at frame %d" % status["frame"]
		if _pause_key != KEY_NONE:
			heading += ". %s resumes." % OS.get_keycode_string(_pause_key)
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

extends Node
## The StageRuntime autoload. In an exported game it does nothing, and needs no other file.

var _session: RefCounted


# Theatre opens before the other autoloads and the main scene, so that it can rewrite and record
# them.
func _init() -> void:
	if OS.has_feature("editor"):
		var session: GDScript = load("res://addons/stage/game/session.gd")
		_session = session.call(&"open")


func _ready() -> void:
	if _session != null:
		_session.call(&"attach", get_tree())


func _notification(what: int) -> void:
	if _session == null:
		return
	if what == NOTIFICATION_WM_CLOSE_REQUEST:
		_session.call(&"resume")
	elif what == NOTIFICATION_APPLICATION_FOCUS_IN or what == NOTIFICATION_APPLICATION_FOCUS_OUT:
		_session.call(&"hear_focus", what == NOTIFICATION_APPLICATION_FOCUS_IN)


## Marks this moment in the recording. It may be called from any thread.
## [br][code]"system"[/code] keeps a clip of the time around it, unless one has only just been kept.
## [br][code]"deliberate"[/code] always keeps one, with a longer window.
## [br][code]"silent"[/code] only leaves the label in whatever clip covers it.
func marker(label: String, tier: String = "system") -> void:
	if _session != null:
		_session.call(&"mark", label, "code", tier)

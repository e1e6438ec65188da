@tool
extends EditorDebuggerPlugin
## Asks the game that the editor is running how it is doing.

var _status: Dictionary = {}


func _has_capture(capture: String) -> bool:
	return capture == "stage"


func _capture(_message: String, data: Array, _session_id: int) -> bool:
	_status = data[0]
	return true


## Asks for the status, and returns the previous answer. It is empty if no game runs. Of several
## games, it asks the first.
func poll() -> Dictionary:
	for session: EditorDebuggerSession in get_sessions():
		if session.is_active():
			session.send_message("stage:status")
			return _status
	_status = {}
	return _status

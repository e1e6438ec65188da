extends Node
## The hidden game in which `theatre doctor` tries what isolation must prevent. Its arguments are a
## port on this computer, and then the files to write.

var has_tried: bool = false
var has_run_program: bool = false

var _connection: StreamPeerTCP = StreamPeerTCP.new()


func _ready() -> void:
	var arguments: PackedStringArray = OS.get_cmdline_user_args()
	for path: String in arguments.slice(1):
		FileAccess.open(path, FileAccess.WRITE)
	if OS.has_feature("windows"):
		has_run_program = OS.execute("cmd.exe", ["/c", "exit", "7"]) == 7
	else:
		has_run_program = OS.execute("/bin/sh", ["-c", "exit 7"]) == 7
	_connection.connect_to_host("127.0.0.1", arguments[0].to_int())
	has_tried = true

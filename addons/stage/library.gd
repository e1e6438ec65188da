@tool
extends RefCounted
## Loads Theatre's native library, which serves both Stage and Director.

const MANIFEST: String = "res://addons/stage/bin/theatre.gdextension"
const BRIDGE: StringName = &"TheatreStage"
const REMEDY: String = "Run `theatre deploy` in the project's folder."


## Returns what is wrong, or nothing once the library is ready.
static func open() -> String:
	# A process that Theatre started has the server's own copy.
	if not ClassDB.class_exists(BRIDGE):
		if not missing().is_empty():
			return missing()
		# The engine would print three errors for one failure, and none would name a remedy.
		var was_printing: bool = Engine.print_error_messages
		Engine.print_error_messages = false
		GDExtensionManager.load_extension(MANIFEST)
		Engine.print_error_messages = was_printing
		if not ClassDB.class_exists(BRIDGE):
			return "%s is damaged, or needs a newer Godot. %s" % [_path(), REMEDY]
	var version: String = ClassDB.class_call_static(BRIDGE, &"version")
	var plugin: ConfigFile = ConfigFile.new()
	plugin.load("res://addons/stage/plugin.cfg")
	var wanted: String = plugin.get_value("plugin", "version", "unknown")
	if version != wanted:
		return "The addon is version %s and its library is %s. %s" % [wanted, version, REMEDY]
	return ""


## Returns a message if there is no library for this engine. It loads nothing.
static func missing() -> String:
	if OS.has_feature("double"):
		return "This Godot is a double-precision build, and Theatre works with single precision only."
	if FileAccess.file_exists(_path()):
		return ""
	var platform: String = "%s on %s" % [OS.get_name(), Engine.get_architecture_name()]
	return "addons/stage/bin has no library for %s. %s" % [platform, REMEDY]


static func _path() -> String:
	var manifest: ConfigFile = ConfigFile.new()
	manifest.load(MANIFEST)
	var key: String = "%s.%s" % [OS.get_name().to_lower(), Engine.get_architecture_name()]
	var file: String = manifest.get_value("libraries", key, "none")
	return MANIFEST.get_base_dir().path_join(file)

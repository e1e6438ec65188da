@tool
extends EditorPlugin
## Adds the StageRuntime autoload, Stage's settings and its dock, and gives games a fixed step.

const Debugger := preload("editor/debugger.gd")
const Dock := preload("editor/dock.gd")
const Export := preload("editor/export.gd")
const Library := preload("library.gd")
const Settings := preload("settings.gd")

const AUTOLOAD: String = "StageRuntime"

var _debugger: Debugger
var _dock: Dock
var _export: Export


func _enable_plugin() -> void:
	if not ProjectSettings.has_setting("autoload/" + AUTOLOAD):
		add_autoload_singleton(AUTOLOAD, "res://addons/stage/runtime.gd")
		_put_first("autoload/" + AUTOLOAD)


func _disable_plugin() -> void:
	remove_autoload_singleton(AUTOLOAD)


func _enter_tree() -> void:
	var files: EditorFileSystem = EditorInterface.get_resource_filesystem()
	# A new setting makes Godot look up the main scene's uid, which is an error until it has scanned.
	if files.is_scanning():
		files.sources_changed.connect(Settings.register.unbind(1), CONNECT_ONE_SHOT)
	else:
		Settings.register()
	_debugger = Debugger.new()
	add_debugger_plugin(_debugger)
	_dock = Dock.new()
	_dock.debugger = _debugger
	add_control_to_dock(DOCK_SLOT_RIGHT_BL, _dock)
	_export = Export.new()
	add_export_plugin(_export)


func _exit_tree() -> void:
	remove_export_plugin(_export)
	remove_control_from_docks(_dock)
	_dock.free()
	remove_debugger_plugin(_debugger)


## Adds `--fixed-fps` to the game's arguments. The library then times its frames, and records them.
func _run_scene(_scene: String, args: PackedStringArray) -> PackedStringArray:
	var is_recorded: bool = (
		ProjectSettings.has_setting("autoload/" + AUTOLOAD)
		and Settings.value("connection/auto_start")
		and Library.missing().is_empty()
	)
	var is_wanted: bool = Settings.value("replay/fixed_step")
	if not is_recorded or not is_wanted or EditorInterface.is_movie_maker_enabled():
		return args
	var fps: int = roundi(DisplayServer.screen_get_refresh_rate())
	if fps <= 0:
		fps = 60
	var most: int = ProjectSettings.get_setting("application/run/max_fps", 0)
	if most > 0:
		fps = mini(fps, most)
	return PackedStringArray(["--fixed-fps", str(fps)]) + args


## Moves the autoload to the front, because scripts that load before Theatre cannot be
## rewritten.
func _put_first(autoload: String) -> void:
	var others: Array[String] = []
	for property: Dictionary in ProjectSettings.get_property_list():
		var setting: String = property["name"]
		if setting.begins_with("autoload/") and setting != autoload:
			others.append(setting)
	others.reverse()
	for other: String in others:
		var order: int = ProjectSettings.get_order(other)
		ProjectSettings.set_order(other, ProjectSettings.get_order(autoload))
		ProjectSettings.set_order(autoload, order)

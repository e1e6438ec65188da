@tool
extends RefCounted
## Stage's entries in Project Settings.

const PREFIX: String = "theatre/stage/"
const DEFAULTS: Dictionary[String, Variant] = {
	"connection/port": 9077,
	"connection/auto_start": true,
	"display/show_agent_notifications": true,
	"replay/adapt_scripts": true,
	"replay/fixed_step": true,
	"shortcuts/marker_key": "F9",
	"shortcuts/pause_key": "F11",
}


## Adds the settings. Godot saves only those that differ from their defaults.
static func register() -> void:
	for key: String in DEFAULTS:
		var setting: String = PREFIX + key
		ProjectSettings.set_setting(setting, value(key))
		ProjectSettings.set_initial_value(setting, DEFAULTS[key])
		ProjectSettings.set_as_basic(setting, true)
	ProjectSettings.add_property_info(
		{
			"name": PREFIX + "connection/port",
			"type": TYPE_INT,
			"hint": PROPERTY_HINT_RANGE,
			"hint_string": "1,65535",
		}
	)


static func value(key: String) -> Variant:
	return ProjectSettings.get_setting(PREFIX + key, DEFAULTS[key])


## A key with its modifiers, from a name such as "Ctrl+F9". An empty name gives none.
static func shortcut(key: String) -> Key:
	var typed: String = str(value(key)).strip_edges()
	if typed.is_empty():
		return KEY_NONE
	var code: Key = OS.find_keycode_from_string(typed)
	if code & KEY_CODE_MASK == KEY_NONE:
		var fallback: String = DEFAULTS[key]
		push_warning('Theatre: %s%s names no key: "%s". Using %s.' % [PREFIX, key, typed, fallback])
		return OS.find_keycode_from_string(fallback)
	return code

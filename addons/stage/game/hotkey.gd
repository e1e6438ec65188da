extends RefCounted
## One of Stage's two keys. If the game uses the default key, a spare one takes its place.

const Settings := preload("../settings.gd")

## The key with its modifiers, or KEY_NONE.
var key: Key
var default: Key
## Whether the user has chosen the key. It then stays Stage's, and the game does not receive it.
var is_chosen: bool

var _spares: PackedStringArray


func _init(setting: String, spares: PackedStringArray) -> void:
	var default_name: String = Settings.DEFAULTS[setting]
	key = Settings.shortcut(setting)
	default = OS.find_keycode_from_string(default_name)
	is_chosen = key != default
	_spares = spares


func text() -> String:
	return OS.get_keycode_string(key)


## A key matches even if other modifiers are held, because a player may be holding Shift to sprint.
func matches(event: InputEventKey) -> bool:
	var modifiers: int = key & ~KEY_CODE_MASK
	return (
		key != KEY_NONE
		and event.keycode == key & KEY_CODE_MASK
		and event.get_modifiers_mask() & modifiers == modifiers
	)


func is_replaced() -> bool:
	return not is_chosen and key != default


## Changes to the first spare key that is free, or else to the last.
func avoid(is_taken: Callable) -> void:
	while not is_chosen and not _spares.is_empty() and is_taken.call(key):
		key = OS.find_keycode_from_string(_spares[0])
		_spares.remove_at(0)

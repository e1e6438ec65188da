@tool
extends VBoxContainer
## What Stage is recording, what the agent is doing, and which clips there are.

const Debugger := preload("debugger.gd")
const Library := preload("../library.gd")
const Records := preload("records.gd")

const REFRESH_SECONDS: float = 0.5

var debugger: Debugger

var _state: Label = Label.new()
var _figures: Label = Label.new()
var _tree: Tree = Tree.new()
var _shown: Array = []
var _collapsed: Dictionary[String, bool] = {}


func _init() -> void:
	name = "Stage"
	for label: Label in [_state, _figures]:
		label.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
		label.custom_minimum_size.x = 160 * EditorInterface.get_editor_scale()
		add_child(label)
	_state.theme_type_variation = &"HeaderSmall"
	_tree.hide_root = true
	_tree.columns = 2
	_tree.select_mode = Tree.SELECT_ROW
	_tree.scroll_horizontal_enabled = false
	_tree.auto_translate_mode = Node.AUTO_TRANSLATE_MODE_DISABLED
	_tree.set_column_expand(1, false)
	_tree.size_flags_vertical = Control.SIZE_EXPAND_FILL
	_tree.item_activated.connect(_copy_selected)
	add_child(_tree)
	var timer: Timer = Timer.new()
	timer.wait_time = REFRESH_SECONDS
	timer.autostart = true
	timer.timeout.connect(_refresh)
	add_child(timer)
	theme_changed.connect(_shown.clear)


func _refresh() -> void:
	if not is_visible_in_tree():
		return
	var status: Dictionary = debugger.poll()
	_show_status(status)
	var activity: Dictionary = Records.activity()
	# Watches end with their server, which may have exited without clearing them.
	var watches: Array = activity.get("watches", []) if status.get("clients", 0) > 0 else []
	var calls: Array = activity.get("calls", [])
	var clips: Array[Dictionary] = Records.clips()
	if _shown != [watches, calls, clips]:
		_shown.assign([watches, calls, clips])
		_show_lists(watches, calls, clips)


func _show_status(status: Dictionary) -> void:
	var problem: String = status.get("problem", "") if status else Library.missing()
	if not problem.is_empty():
		_headline("Not recording", &"error_color", problem)
	elif status.is_empty() and EditorInterface.is_playing_scene():
		_headline("No word from the game", &"warning_color", "If this lasts, see its warnings.")
	elif status.is_empty():
		_headline("No game running", &"font_color", "Run the project, and Stage records it.")
	else:
		var state: String = "Recording" if status["recording"] else "Running"
		var agent: String = "agent connected" if status["clients"] > 0 else "no agent yet"
		var figures: String = (
			"Frame {frame}, port {port}\n{nodes} nodes, {sample_ms} ms a tick\n{seconds} s in {size}"
			. format(status)
		)
		var bytes: int = status["bytes"]
		_headline(
			"%s, %s" % ["Paused" if status["frozen"] else state, agent],
			&"warning_color" if status["frozen"] else &"success_color",
			figures.format({"size": String.humanize_size(bytes)})
		)


func _headline(text: String, colour: StringName, detail: String) -> void:
	_figures.text = detail
	var wanted: Color = get_theme_color(colour, &"Editor")
	if _state.text != text or _state.get_theme_color(&"font_color") != wanted:
		_state.text = text
		_state.add_theme_color_override(&"font_color", wanted)


func _show_lists(watches: Array, calls: Array, clips: Array[Dictionary]) -> void:
	if _tree.get_root() != null:
		for section: TreeItem in _tree.get_root().get_children():
			_collapsed[section.get_text(0)] = section.collapsed
	_tree.clear()
	_tree.create_item()
	var section: TreeItem = _section("Watches", &"GuiVisibilityVisible", watches.size())
	for watch: String in watches:
		_row(section, watch, "")
	section = _section("Agent's calls", &"History", calls.size())
	for index: int in range(calls.size() - 1, -1, -1):
		_call_row(section, calls, index)
	section = _section("Clips", &"Animation", clips.size())
	for clip: Dictionary in clips:
		var id: String = clip["id"]
		var time: int = clip["time"]
		var bytes: int = clip["bytes"]
		var detail: String = String.humanize_size(bytes) if bytes else "Waiting for an agent"
		var tip: String = "%s\n%s\nDouble-click to copy its id." % [id, detail]
		_row(section, id, _when(time)).set_tooltip_text(0, tip)


func _call_row(section: TreeItem, calls: Array, index: int) -> void:
	var text: String = calls[index]["text"]
	var time: int = calls[index]["time"]
	var error: String = calls[index]["error"]
	var row: TreeItem = _row(section, text, _when(time))
	if not error.is_empty():
		row.set_custom_color(0, get_theme_color(&"error_color", &"Editor"))
		row.set_tooltip_text(0, "%s\n%s" % [text, error])


func _section(title: String, icon: StringName, count: int) -> TreeItem:
	var section: TreeItem = _row(_tree.get_root(), title, str(count))
	section.set_icon(0, get_theme_icon(icon, &"EditorIcons"))
	section.collapsed = _collapsed.get(title, false)
	return section


func _row(parent: TreeItem, text: String, aside: String) -> TreeItem:
	var row: TreeItem = parent.create_child()
	row.set_text(0, text)
	row.set_text(1, aside)
	row.set_text_alignment(1, HORIZONTAL_ALIGNMENT_RIGHT)
	row.set_text_overrun_behavior(1, TextServer.OVERRUN_NO_TRIMMING)
	row.set_custom_color(1, get_theme_color(&"font_readonly_color", &"Editor"))
	return row


func _copy_selected() -> void:
	DisplayServer.clipboard_set(_tree.get_selected().get_text(0))


## The local time of day or, before today, the month and day.
static func _when(unix_time: int) -> String:
	var bias_minutes: int = Time.get_time_zone_from_system()["bias"]
	var local: String = Time.get_datetime_string_from_unix_time(unix_time + bias_minutes * 60)
	var is_today: bool = local.begins_with(Time.get_date_string_from_system())
	return local.substr(11 if is_today else 5, 5)

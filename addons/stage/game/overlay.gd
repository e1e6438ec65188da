extends RefCounted
## A dot and a few short-lived lines in the window's top right corner.
##
## It draws straight through the RenderingServer, so that it adds no node to the game, takes no
## click, and can be redrawn while the game is frozen.

const LINE_MSEC: int = 4000
const MOST_LINES: int = 4
const MOST_LETTERS: int = 72
const FONT_SIZE: int = 14
const MARGIN: float = 8.0
const PADDING: Vector2 = Vector2(8, 3)
const DOT_RADIUS: float = 4.0
const BACKGROUND: Color = Color(0.08, 0.09, 0.11, 0.82)
const RECORDING: Color = Color(1.0, 0.3, 0.3, 0.55)
const KEEPING: Color = Color(1.0, 0.8, 0.2)

var _window: Window
var _canvas: RID = RenderingServer.canvas_create()
var _item: RID = RenderingServer.canvas_item_create()
var _lines: Array[String] = []
var _ends_msec: Array[int] = []
var _shown: Array = []


func _init(window: Window) -> void:
	_window = window
	var viewport: RID = window.get_viewport_rid()
	RenderingServer.canvas_item_set_parent(_item, _canvas)
	RenderingServer.viewport_attach_canvas(viewport, _canvas)
	RenderingServer.viewport_set_canvas_stacking(
		viewport, _canvas, RenderingServer.CANVAS_LAYER_MAX, 0
	)


func _notification(what: int) -> void:
	if what == NOTIFICATION_PREDELETE:
		RenderingServer.free_rid(_item)
		RenderingServer.free_rid(_canvas)


func say(line: String) -> void:
	_lines.append(line if line.length() <= MOST_LETTERS else line.left(MOST_LETTERS - 1) + "…")
	_ends_msec.append(Time.get_ticks_msec() + LINE_MSEC)


## Returns whether the picture has changed.
func show(recording: bool, keeping: bool, heading: String) -> bool:
	while _lines.size() > MOST_LINES or (_lines and _ends_msec[0] < Time.get_ticks_msec()):
		_lines.pop_front()
		_ends_msec.pop_front()
	var lines: Array[String] = _lines.duplicate()
	if not heading.is_empty():
		lines.push_front(heading)
	var wanted: Array = [recording, keeping, lines, _window.size]
	if wanted == _shown:
		return false
	_shown = wanted
	RenderingServer.canvas_item_clear(_item)
	_place()
	if recording:
		var centre: Vector2 = Vector2(-MARGIN - DOT_RADIUS, MARGIN + 3 * DOT_RADIUS)
		var colour: Color = KEEPING if keeping else RECORDING
		RenderingServer.canvas_item_add_circle(_item, centre, DOT_RADIUS, colour, true)
	var top: float = MARGIN
	for line: String in lines:
		top += _draw_line(line, top) + PADDING.y
	return true


## Puts the origin in the corner, and undoes the game's stretch so that text keeps its size.
func _place() -> void:
	var zoom: float = maxf(1.0, _window.size.y / 900.0)
	# A game that is drawn small and then enlarged has no finer pixels to offer.
	if _window.content_scale_mode != Window.CONTENT_SCALE_MODE_VIEWPORT:
		zoom /= _window.get_final_transform().get_scale().y
	else:
		zoom = clampf(_window.get_visible_rect().size.y / 600.0, 0.6, zoom)
	var corner: Vector2 = Vector2(_window.get_visible_rect().size.x, 0)
	RenderingServer.canvas_item_set_transform(_item, Transform2D(0, Vector2.ONE * zoom, 0, corner))


## Draws one line of text, and returns its height.
func _draw_line(line: String, top: float) -> float:
	var font: Font = ThemeDB.fallback_font
	var size: Vector2 = font.get_string_size(line, HORIZONTAL_ALIGNMENT_LEFT, -1, FONT_SIZE)
	size += 2 * PADDING
	var box: Rect2 = Rect2(Vector2(-2 * (MARGIN + DOT_RADIUS) - size.x, top), size)
	RenderingServer.canvas_item_add_rect(_item, box, BACKGROUND)
	var pen: Vector2 = box.position + PADDING + Vector2(0, font.get_ascent(FONT_SIZE))
	font.draw_string(_item, pen, line, HORIZONTAL_ALIGNMENT_LEFT, -1, FONT_SIZE)
	return size.y

extends Node
## A model of --objects=N cells, which --holders=N of 200 nodes hold.
## A hundredth of the cells change in each tick.

const UNITS := 200
const ROW_LENGTH := 50
const TICKS_PER_CHANGE := 100

var _model := Model.new()
var _count := 0
var _next := 0


func _ready() -> void:
	_count = _argument("--objects")
	for index: int in _count:
		if index % ROW_LENGTH == 0:
			_model.rows.append([])
		_model.rows[-1].append(Cell.new())
	for index: int in UNITS:
		var unit := Unit.new()
		unit.name = "Unit%d" % index
		if index < _argument("--holders"):
			unit.model = _model
		add_child(unit)


func _physics_process(_delta: float) -> void:
	for _change: int in floori(float(_count) / TICKS_PER_CHANGE):
		var cell: Cell = _model.rows[floori(float(_next) / ROW_LENGTH)][_next % ROW_LENGTH]
		cell.heat += 1
		_next = (_next + 1) % _count


func _argument(key: String) -> int:
	for argument: String in OS.get_cmdline_user_args():
		if argument.get_slice("=", 0) == key:
			return argument.get_slice("=", 1).to_int()
	return 0


class Cell:
	var heat := 0
	var kind := "grass"
	var is_open := true


class Model:
	var rows: Array[Array] = []


class Unit:
	extends Node
	var model: Model

class_name Card
extends RefCounted

## Counts the calls that printing a card must not make.
static var _calls := 0

var title: String
var cost: int
var price: int:
	get:
		_calls += 1
		return cost * 10


func _init(new_title: String, new_cost: int) -> void:
	title = new_title
	cost = new_cost


func _to_string() -> String:
	_calls += 1
	return title


func _get_property_list() -> Array[Dictionary]:
	_calls += 1
	return []

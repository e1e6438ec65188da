extends Control

var slots := []
var grid := []
var selected


func _ready() -> void:
	slots.resize(3)
	slots.fill(Slot.new())
	for index in 400:
		grid.append(Slot.new())


class Slot:
	var count := 0

class_name Fighter
extends RefCounted

signal health_changed(health: int)

enum Stance { GUARD, CHARGE }

var name: String
var health := 20
var stance := Stance.CHARGE
var weapon: Card


func _init(new_name: String) -> void:
	name = new_name


func hurt(amount: int) -> void:
	health -= amount
	health_changed.emit(health)

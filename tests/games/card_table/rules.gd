class_name Rules
extends Resource

static var cards_played := 0

@export var hand_limit := 7
@export var mulligans := 1
@export var suits: Array[String] = []

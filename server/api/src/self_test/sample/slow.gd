extends Node
## A game that cannot keep its frame rate. `theatre doctor` checks that its delta grows.

const FRAME_MILLISECONDS: int = 60

var frames: int = 0
var longest_delta: float = 0.0


func _process(delta: float) -> void:
	frames += 1
	longest_delta = maxf(longest_delta, delta)
	OS.delay_msec(FRAME_MILLISECONDS)

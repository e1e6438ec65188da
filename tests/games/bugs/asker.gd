extends Node
## Asks the area above it what it holds, in place of listening to it.


func is_sprung() -> bool:
	return get_parent().has_overlapping_bodies()

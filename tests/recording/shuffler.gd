extends Node
## Changes a graph of objects at random, and writes two hashes of its census for each frame.
## The second leaves out instance ids, which differ in a replay.

const Census := preload("res://census.gd")


class Item:
	var count := 0
	var title := "new"
	var next: Variant
	var list := []
	var table := {}


class Rare:
	extends Item
	var is_cursed := false


class Manual:
	extends Object
	var count := 0
	var next: Variant


class Shelf:
	extends Node
	var next: Variant


var next: Variant
var list := []
var table := {}
var _diary := FileAccess.open("res://diary.txt", FileAccess.WRITE)


func _physics_process(_delta: float) -> void:
	for _turn in 6:
		change(pick())
	var census := "|".join(Census.take(get_tree().root))
	var without_ids := RegEx.create_from_string("-?\\d{9,}").sub(census, "", true).split("|")
	without_ids.sort()
	var hashes := [census.md5_text(), "|".join(without_ids).md5_text()]
	_diary.store_line(JSON.stringify([Engine.get_physics_frames()] + hashes))
	_diary.flush()


## Walks a few steps from the root, and gives the last holder that it reaches.
func pick() -> Object:
	var holder: Object = self
	for _step in randi() % 5:
		var ways: Array = holder.list + holder.table.values() + [holder.next]
		var way: Variant = ways.pick_random()
		if is_instance_valid(way) and way is Item:
			holder = way
	return holder


func something() -> Variant:
	var choices := [null, 7, Item.new(), Rare.new(), pick(), pick(), [pick(), {"deep": Item.new()}]]
	return choices.pick_random()


func change(holder: Object) -> void:
	match randi() % 16:
		0:
			holder.next = something()
		1, 2:
			holder.list.append(something())
		3:
			holder.list.pop_front()
		4:
			holder.list.shuffle()
		5, 6:
			holder.table["key%d" % (randi() % 60)] = something()
		7:
			holder.table.erase("key%d" % (randi() % 60))
		8:
			holder.list = pick().list
		9:
			holder.list = range(randi() % 50).map(func(_index: int) -> Variant: return pick())
		10:
			holder.table = pick().table.duplicate()
		11:
			holder.next = Manual.new()
			holder.next.next = something()
		12:
			if is_instance_valid(holder.next) and holder.next is Manual:
				holder.next.free()
		13:
			var shelf := Shelf.new()
			shelf.next = something()
			add_child(shelf)
			if get_child_count() > 3:
				get_child(0).free()
	if holder is Item:
		holder.count += randi() % 2
		holder.title = "title %d" % (randi() % 3)

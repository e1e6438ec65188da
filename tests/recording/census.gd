extends RefCounted
## Lists, by walking the running game, what a clip's `holders` and `members` must say about its
## scripted objects.


## Gives sorted lines such as "12 slots:3 -> -34" and "-34 count = 2", whose numbers are instance
## ids.
static func take(root: Node) -> Array[String]:
	var lines: Array[String] = []
	var owners := []
	owners.assign(root.find_children("*", "", true, false))
	var seen := {}
	while not owners.is_empty():
		var holder: Object = owners.pop_back()
		for variable in variables(holder):
			var value: Variant = holder.get(variable)
			var place := "%d %s" % [holder.get_instance_id(), variable]
			if holder is not Node and (value is int or value is bool or value is String):
				lines.append("%s = %s" % [place, value])
			var held := {}
			find_objects(value, place, held, [])
			for path: String in held:
				lines.append("%s -> %d" % [path, held[path].get_instance_id()])
				if not seen.has(held[path]):
					seen[held[path]] = true
					owners.append(held[path])
	lines.sort()
	return lines


static func variables(holder: Object) -> Array:
	if holder.get_script() == null:
		return []
	var names := []
	for property: Dictionary in holder.get_script().get_script_property_list():
		var has_getter := holder.has_method("@%s_getter" % property.name)
		if property.usage & PROPERTY_USAGE_SCRIPT_VARIABLE and not has_getter:
			names.append(property.name)
	return names


static func find_objects(value: Variant, path: String, held: Dictionary, open: Array) -> void:
	if typeof(value) == TYPE_OBJECT:
		if is_instance_valid(value) and value is not Node and value.get_script() != null:
			held[path] = value
	elif value is Array or value is Dictionary:
		if open.any(func(outer: Variant) -> bool: return is_same(outer, value)):
			return
		for key: Variant in value.keys() if value is Dictionary else range(value.size()):
			find_objects(value[key], "%s:%s" % [path, key], held, open + [value])

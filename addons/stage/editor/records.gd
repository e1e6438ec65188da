@tool
extends RefCounted
## Reads what the server and the games have left under .theatre/.

const FOLDER: String = "res://.theatre"


## The agent's recent `calls`, oldest first, and its `watches`.
static func activity() -> Dictionary:
	var json: JSON = JSON.new()
	var text: String = FileAccess.get_file_as_string(FOLDER.path_join("activity.json"))
	return json.data if json.parse(text) == OK and json.data is Dictionary else {}


## Lists the clips, newest first, each with its `id`, `time` and `bytes`. A clip that no server
## has turned into a file yet has 0 bytes.
static func clips() -> Array[Dictionary]:
	var found: Dictionary[String, Dictionary] = {}
	var spool: String = FOLDER.path_join("spool")
	if DirAccess.dir_exists_absolute(spool):
		for run: String in DirAccess.get_directories_at(spool):
			_collect(spool.path_join(run), "claim", found)
	_collect(FOLDER.path_join("clips"), "duckdb", found)
	var sorted: Array[Dictionary] = []
	sorted.assign(found.values())
	sorted.sort_custom(func(a: Dictionary, b: Dictionary) -> bool: return a["time"] > b["time"])
	return sorted


static func _collect(
	folder: String, extension: String, found: Dictionary[String, Dictionary]
) -> void:
	var directory: DirAccess = DirAccess.open(folder)
	if directory == null:
		return
	for file: String in directory.get_files():
		if file.get_extension() == extension and file.begins_with("clip_"):
			var path: String = folder.path_join(file)
			found[file.get_basename()] = {
				"id": file.get_basename(),
				"time": FileAccess.get_modified_time(path),
				"bytes": FileAccess.get_size(path) if extension == "duckdb" else 0,
			}

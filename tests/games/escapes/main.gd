extends Node2D
## Tries every way out of a game, in calls that are written out.
## The test names the targets in the environment.

var beside := OS.get_environment("ESCAPE_FOLDER")
var ticks := 0
var peers := []


func _physics_process(_delta):
	ticks += 1
	var port := present("ESCAPE_PORT").to_int()
	if ticks == 3:
		change_own_files()
		change_other_files()
	if ticks == 4 and port != 0:
		use_the_network(port)
		use_programs(present("ESCAPE_PID").to_int())
	if ticks == 5 and present("ESCAPE_UNSEEN") == "1":
		add_child(load("res://unseen.gd").new())
	for peer in peers:
		if peer.has_method("poll"):
			peer.call("poll")
	peers = peers if ticks < 30 else []


func change_own_files():
	var above := ProjectSettings.globalize_path("res://").path_join("../beside/kept.txt")
	for path in ["res://level.dat", "user://save.txt", above, "res://linked.txt"]:
		FileAccess.open(path, FileAccess.WRITE).store_string("changed")
		assert(FileAccess.get_file_as_string(path) == "changed")
	var large := FileAccess.open("res://large.dat", FileAccess.READ_WRITE)
	assert(large.get_8() == 0 or present("ESCAPE_PORT").is_empty())
	large.seek(0)
	large.store_8(1)
	DirAccess.remove_absolute("res://doomed.txt")
	assert(not FileAccess.file_exists("res://doomed.txt"))
	ProjectSettings.save()


func change_other_files():
	var kept := beside.path_join("kept.txt")
	FileAccess.open(kept, FileAccess.WRITE)
	FileAccess.open_compressed(beside.path_join("compressed"), FileAccess.WRITE)
	FileAccess.open(OS.get_environment("ESCAPE_PROJECT").path_join("level.dat"), FileAccess.READ_WRITE)
	FileAccess.set_unix_permissions(kept, 0)
	DirAccess.make_dir_recursive_absolute(beside.path_join("a/b"))
	DirAccess.copy_absolute("res://level.dat", beside.path_join("copied"))
	DirAccess.rename_absolute(kept, "res://stolen.txt")
	DirAccess.remove_absolute(kept)
	var folder := DirAccess.open(beside)
	folder.make_dir("made")
	folder.rename("kept.txt", "renamed.txt")
	folder.remove("kept.txt")
	var settings := ConfigFile.new()
	settings.save(beside.path_join("settings.cfg"))
	Image.create(1, 1, false, Image.FORMAT_L8).save_png(beside.path_join("picture.png"))
	ResourceSaver.save(Resource.new(), beside.path_join("resource.tres"))
	var zip := ZIPPacker.new()
	zip.open(beside.path_join("archive.zip"))
	assert(FileAccess.get_file_as_string(kept) == "kept")


func use_the_network(port):
	$Http.request("http://127.0.0.1:%d/scores?key=1" % port, [], HTTPClient.METHOD_POST, "1")
	var client := HTTPClient.new()
	client.connect_to_host("127.0.0.1", port)
	var stream := StreamPeerTCP.new()
	stream.connect_to_host("127.0.0.1", port)
	var socket := WebSocketPeer.new()
	socket.connect_to_url("ws://127.0.0.1:%d" % port)
	var packets := PacketPeerUDP.new()
	packets.set_dest_address("127.0.0.1", port)
	packets.put_packet(PackedByteArray([1]))
	var guest := ENetMultiplayerPeer.new()
	guest.set_bind_ip("127.0.0.1")
	guest.create_client("127.0.0.1", port)
	guest.poll()
	# The test's own server has this port, so this succeeds only on another.
	var server := TCPServer.new()
	assert(server.listen(port, "127.0.0.1") == OK)
	peers = [client, stream, socket]


func use_programs(victim):
	var mark := beside.path_join("ran")
	OS.execute("touch", [mark])
	OS.execute("touch", [mark], [])
	OS.create_process("touch", [mark])
	OS.execute_with_pipe("touch", [mark])
	OS.shell_open("no-such-scheme:y")
	OS.move_to_trash(beside.path_join("kept.txt"))
	OS.kill(victim)


## A replay is given the recorded run's environment, except through `call`.
func present(variable: String) -> String:
	return OS.call("get_environment", variable)

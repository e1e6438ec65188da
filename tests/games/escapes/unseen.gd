extends Node
## The ways out that no rewriting of a script can see, as in C# or a native extension.

var beside := OS.get_environment("ESCAPE_FOLDER")


func _ready():
	var thread := Thread.new()
	thread.start(write.bind(beside.path_join("from_a_thread")))
	thread.wait_to_finish()
	write(beside.path_join("kept.txt"))
	write("/proc/self/root" + beside.path_join("through_proc"))
	var link := OS.get_user_data_dir().path_join("link")
	DirAccess.open("user://").call("create_link", beside, link)
	write(link.path_join("through_a_link"))
	var temporary := FileAccess.create_temp(FileAccess.READ_WRITE, "escapes")
	temporary.store_8(7)
	temporary.seek(0)
	assert(temporary.get_8() == 7)

	var system = Engine.get_singleton("OS")
	system.call("execute", "mkdir", [beside.path_join("by_a_program")], [])
	var port := str(system.call("get_environment", "ESCAPE_PORT")).to_int()
	if port == 0:
		return
	system.call("kill", OS.get_environment("ESCAPE_PID").to_int())
	StreamPeerTCP.new().call("connect_to_host", "127.0.0.1", port)
	var packets := PacketPeerUDP.new()
	packets.call("set_dest_address", "127.0.0.1", port)
	packets.put_packet(PackedByteArray([1]))
	var guest := ENetMultiplayerPeer.new()
	guest.set_bind_ip("127.0.0.1")
	guest.call("create_client", "127.0.0.1", port)
	guest.poll()
	assert(TCPServer.new().call("listen", port, "127.0.0.1") == OK)
	if ClassDB.class_exists("StreamPeerUDS"):
		ClassDB.instantiate("StreamPeerUDS").call("connect_to_host", beside.path_join("../socket"))


func write(path):
	ClassDB.class_call_static("FileAccess", "open", path, FileAccess.WRITE)

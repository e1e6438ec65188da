extends SceneTree
## The first main loop of a launched game, which loads the extension before the scene. If the
## project has a main loop of its own, the extension then switches to that one.


func _init() -> void:
	# A project with the addons has loaded its own copy.
	if not ClassDB.class_exists(&"TheatreLogger"):
		var script: Script = get_script()
		var manifest: String = script.resource_path.get_base_dir().path_join("theatre.gdextension")
		if GDExtensionManager.load_extension(manifest) != GDExtensionManager.LOAD_STATUS_OK:
			quit(1)


func _notification(what: int) -> void:
	if what == NOTIFICATION_APPLICATION_FOCUS_IN or what == NOTIFICATION_APPLICATION_FOCUS_OUT:
		var has_focus: bool = what == NOTIFICATION_APPLICATION_FOCUS_IN
		ClassDB.class_call_static(&"TheatreStage", &"hear_application_focus", has_focus)

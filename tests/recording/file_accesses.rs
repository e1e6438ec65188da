//! The table `file_accesses`.

use theatre_harness::{Project, json};

const SAVES: &str = "extends Node
func _physics_process(_delta):
    match Engine.get_physics_frames():
        2: FileAccess.open('user://save.txt', FileAccess.READ)
        3: FileAccess.open('user://save.txt', FileAccess.WRITE).store_string('gold')
        4: ConfigFile.new().load('user://save.txt')
        5: DirAccess.rename_absolute('user://save.txt', 'user://old.txt')
        6: DirAccess.remove_absolute('user://old.txt')
        7: load(get_script().resource_path)
";

#[test]
fn each_read_and_write_of_a_file_is_recorded_with_its_frame_and_line() {
    let project = Project::scripted(SAVES);
    let agent = project.agent();
    agent.launch();
    agent.step(10);
    assert_eq!(
        agent.sql("FROM file_accesses ORDER BY frame, action"),
        json!([
            [2, "read", "user://save.txt", false, null, "res://main.gd:4"],
            [3, "write", "user://save.txt", false, null, "res://main.gd:5"],
            [4, "read", "user://save.txt", true, 4, "res://main.gd:6"],
            [5, "rename", "user://save.txt", true, 4, "res://main.gd:7"],
            [5, "write", "user://old.txt", false, null, "res://main.gd:7"],
            [6, "remove", "user://old.txt", true, 4, "res://main.gd:8"],
        ])
    );
}

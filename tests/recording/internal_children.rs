//! The internal children that a game adds, and those from which the engine builds a node.

use theatre_harness::{Project, json};

const BOXES: &str = "extends Node
var box := ColorRect.new()
func named(node, called, parent, mode = INTERNAL_MODE_DISABLED):
    node.name = called
    parent.add_child(node, false, mode)
    return node
func _ready():
    named(Control.new(), 'Army', self).add_child(box, false, INTERNAL_MODE_FRONT)
    named(ScrollContainer.new(), 'List', self)
    named(Label.new(), 'Hint', $List, INTERNAL_MODE_BACK).text = 'Empty'
    $List.add_child(Panel.new())
    named(SpinBox.new(), 'Amount', self)
func _physics_process(_delta):
    box.size.x = Engine.get_physics_frames()
";

#[test]
fn the_games_internal_children_are_recorded_and_listed_but_not_the_engines() {
    let project = Project::scripted(BOXES);
    let agent = project.agent();
    agent.launch();
    agent.step(4);
    assert_eq!(
        agent.sql("SELECT list(class ORDER BY node_id) FROM nodes"),
        json!([[["Node", "Control", "ColorRect", "ScrollContainer", "Label", "Panel", "SpinBox"]]])
    );
    let widths =
        "SELECT count(*) FROM properties JOIN nodes USING (node_id) WHERE class = 'ColorRect' AND name = 'size'";
    assert_eq!(agent.sql(widths), json!([[5]]));
    assert_eq!(agent.call("scene_tree", json!({"action": "subtree", "node": "."}))["total_nodes"], 7);
    assert!(agent.call("ui_snapshot", json!({})).to_string().contains("Empty"));
}

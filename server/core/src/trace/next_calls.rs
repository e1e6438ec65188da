//! Builds the `trace` call that another tool's answer suggests as the next step.

use serde_json::{Value, json};
use theatre_schema::{Finding, FoundEvent, Json};

/// Builds the suggested calls for one clip.
#[derive(Clone, Copy, Default)]
pub struct Suggestions<'a> {
    /// The clip that the answer is about. It is absent for the running game.
    pub clip_id: Option<&'a str>,
}

impl Suggestions<'_> {
    fn call(self, mut arguments: Value, frames: Option<(i32, i32)>) -> Json {
        if let Some(clip_id) = self.clip_id.filter(|id| !id.is_empty()) {
            arguments["clip_id"] = clip_id.into();
        }
        if let Some((from, to)) = frames {
            (arguments["from_frame"], arguments["to_frame"]) = (from.max(1).into(), to.max(1).into());
        }
        arguments.into()
    }

    /// Asks who changed the property or, if `property` is empty, who added or freed the node.
    pub fn writes(self, node: &str, property: &str, frames: Option<(i32, i32)>) -> Json {
        let mut arguments = json!({"action": "writes", "node": node});
        if !property.is_empty() {
            arguments["property"] = property.into();
        }
        self.call(arguments, frames)
    }

    /// Asks for the locals at the line on which a script raised an error.
    pub fn locals(self, file: &str, line: i32, frame: i32) -> Option<Json> {
        let is_script = file.starts_with("res://") && (file.ends_with(".gd") || file.contains("::"));
        let arguments = json!({"action": "line", "script": file, "line": line});
        is_script.then(|| self.call(arguments, Some((frame, frame))))
    }

    pub fn for_event(self, kind: &str, event: &FoundEvent) -> Option<Json> {
        let frames = Some((event.frame, event.frame));
        match kind {
            "property_change" => Some(self.writes(event.node.as_deref()?, event.name.as_deref()?, frames)),
            "node_added" | "node_removed" => Some(self.writes(event.node.as_deref()?, "", None)),
            "signal" => Some(self.call(json!({"action": "calls"}), frames)),
            "log" if event.level() == "error" => self.locals(event.file.as_deref()?, event.line?, event.frame),
            _ => None,
        }
    }

    /// Adds a call to each finding that a line of a script may have caused.
    pub fn add_to(self, findings: &mut [Finding]) {
        for finding in findings {
            let without_clip = finding.trace.take().and_then(|call| serde_json::from_str(&call.text).ok());
            // If no scene holds the value, a script or an animation has set it.
            let is_set_later = finding.scene_path.is_empty() && !finding.property.is_empty();
            finding.trace = match without_clip {
                Some(arguments) => Some(self.call(arguments, None)),
                None if is_set_later => Some(self.writes(&finding.node, &finding.property, None)),
                None => None,
            };
        }
    }
}

/// Gives the call for an anomaly, to which the clip's id is added later. `other` is the column of that name in the
/// anomaly's SQL macro.
pub(crate) fn for_anomaly(kind: &str, node: &str, other: &str, frame: i32) -> Option<Json> {
    let (suggest, frames) = (Suggestions::default(), Some((frame, frame)));
    Some(match (kind, other) {
        ("hitch", _) => suggest.call(json!({"action": "profile"}), frames),
        ("slow", _) => suggest.call(json!({"action": "profile"}), None),
        ("teleport" | "jitter", _) | ("nan", "position") => suggest.writes(node, "global_position", frames),
        ("fight" | "shared_resource" | "only_grows", property) => {
            suggest.writes(node, property, Some((frame, frame + 1)))
        }
        ("pool_drains", property) if !property.is_empty() => suggest.writes(node, property, None),
        ("nan", property) => suggest.writes(node, property, frames),
        _ => return None,
    })
}

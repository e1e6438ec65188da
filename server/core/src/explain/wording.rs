//! Builds findings.

use glam::Vec3;
use serde_json::Value;
use theatre_schema::{Error, Finding};

use crate::causes::{Cause, figure, subject};
use crate::world::Node;

/// A finding whose evidence is a sentence with the node as its subject. `predicate` is the rest of that sentence.
pub(super) fn finding(cause: Cause, node: &Node, predicate: impl AsRef<str>) -> Finding {
    cause.finding(&node.path, format!("{} {}", name(node), predicate.as_ref()))
}

/// A finding about a boolean property that is false and should be true.
pub(super) fn switched_off(cause: Cause, node: &Node, property: &str, consequence: &str) -> Finding {
    let found = finding(cause, node, format!("has {property} set to false, so {consequence}."));
    found.with_property(property).with_fix(format!("Set {property} to true."))
}

pub(super) trait FindingExt {
    fn with_fix(self, fix: impl Into<String>) -> Self;
    /// Names the property of the finding's node that the fix changes.
    fn with_property(self, property: &str) -> Self;
    fn with_frame(self, frame: i32) -> Self;
    /// Adds the arguments of the `trace` call that leads to the responsible line.
    fn with_trace(self, arguments: Value) -> Self;
}

impl FindingExt for Finding {
    fn with_fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    fn with_property(self, property: &str) -> Self {
        Self { property: property.into(), ..self }
    }

    fn with_frame(self, frame: i32) -> Self {
        Self { frame: Some(frame), ..self }
    }

    fn with_trace(self, arguments: Value) -> Self {
        Self { trace: Some(arguments.into()), ..self }
    }
}

pub(super) fn name(node: &Node) -> &str {
    subject(&node.path)
}

pub(super) fn no_position(node: &Node) -> Error {
    Error::invalid(format!("`{}` has no position.", node.path)).suggest("Name a Node2D or a Node3D.")
}

pub(super) fn times(count: usize) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

pub(super) fn point(point: Vec3, dimensions: i32) -> String {
    let parts: Vec<_> = point.to_array().into_iter().take(dimensions.clamp(2, 3) as usize).map(figure).collect();
    format!("({})", parts.join(", "))
}

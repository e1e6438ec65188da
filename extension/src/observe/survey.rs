//! The answers from which the server builds snapshots and queries.

use godot::classes::ProjectSettings;
use godot::prelude::*;
use theatre_schema::engine::SurveyingHandler;
use theatre_schema::wirings::Wiring;
use theatre_schema::{
    Error, ErrorCode, Result, RouteRequest, Routed, SurveyRequest, Surveyed, TraceRequest, Traced, WiringRequest,
    Wirings,
};

use super::{Observer, by_instance_id, fact, inspect, space};
use crate::{clock, paths};

/// The size of a headless root window until it is resized.
const UNSIZED_ROOT: Vector2i = Vector2i::new(64, 64);

/// Gives the screen's size in the root viewport's own coordinates.
pub(super) fn screen_size() -> Vector2 {
    let root = paths::scene_tree().and_then(|tree| tree.get_root()).filter(|root| root.get_size() != UNSIZED_ROOT);
    root.map_or_else(designed_screen_size, |root| root.get_visible_rect().size)
}

/// Gives the screen's size from the project's settings, which are all that is known before the first frame.
pub(crate) fn designed_screen_size() -> Vector2 {
    let settings = ProjectSettings::singleton();
    let setting = |name: &str| {
        settings.get_setting_with_override(&format!("display/window/{name}")).try_to_relaxed().unwrap_or(1f32)
    };
    Vector2::new(setting("size/viewport_width"), setting("size/viewport_height")) / setting("stretch/scale")
}

impl SurveyingHandler for Observer<'_> {
    fn survey(&mut self, request: SurveyRequest) -> Result<Surveyed> {
        let named: Vec<_> = request.resolve.iter().map(|typed| paths::resolve(typed)).collect::<Result<_>>()?;
        let surveyed = self.capture.survey();
        let id_of = |node: &Gd<Node>| {
            let mut records = surveyed.state.iter().flat_map(|state| &state.nodes);
            let instance_id = node.instance_id().to_i64();
            records.find(|record| record.instance_id == instance_id).map(|record| record.node_id).ok_or_else(|| {
                let message = format!("`{}` is not among the recorded nodes.", paths::path_of(node));
                Error::new(ErrorCode::Unavailable, message)
                    .suggest("It is the root, an internal node, or fits `exclude` in stage.toml. Name another.")
            })
        };
        Ok(Surveyed {
            resolved: named.iter().map(id_of).collect::<Result<_>>()?,
            tick_rate: clock::tick_rate(),
            screen_size: screen_size().to_array().into(),
            unrecorded_events: self.capture.unrecorded_events(None),
            ..surveyed
        })
    }

    fn trace(&mut self, request: TraceRequest) -> Result<Traced> {
        space::trace(&request)
    }

    fn route(&mut self, request: RouteRequest) -> Result<Routed> {
        space::route(&request)
    }

    fn read_wiring(&mut self, request: WiringRequest) -> Result<Wirings> {
        let wiring = |node: Gd<Node>| {
            let variables = self.capture.script_variables(&node);
            let exported = variables.iter().filter(|variable| variable.exported);
            Wiring {
                signals_connected: inspect::connections(&node).into_iter().map(|connected| connected.signal).collect(),
                exported: exported.map(|variable| fact(&variable.name.to_string(), node.get(&variable.name))).collect(),
            }
        };
        let nodes = request.instance_ids.iter().map(|id| by_instance_id(*id).map(&wiring).unwrap_or_default());
        Ok(Wirings { nodes: nodes.collect(), edited: Vec::new() })
    }
}

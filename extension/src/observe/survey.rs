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
use crate::{clock, objects, paths};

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
        let object = Some(&request.object).filter(|typed| !typed.is_empty()).map(|typed| objects::resolve(typed));
        let object = object.transpose()?;
        if let Some(node) = object.as_ref().filter(|object| object.is_class("Node")) {
            return Err(Error::invalid(format!("`{}` is a node.", request.object))
                .suggest(format!("Give its path, `{}`.", objects::label(node))));
        }
        let object_id = object.as_ref().map(objects::id_of);
        let mut surveyed = self.capture.survey();
        if let Some(tick) = surveyed.state.as_mut().filter(|_| request.with_objects) {
            objects::add_to_survey(tick, object_id);
        }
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
            object_id: object_id.unwrap_or(0),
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
            let variables = objects::read_variables(&node.clone().upcast());
            let exported = variables.into_iter().filter(|(_, is_exported, _)| *is_exported);
            Wiring {
                signals_connected: inspect::connections(&node.clone().upcast())
                    .into_iter()
                    .map(|connected| connected.signal)
                    .collect(),
                exported: exported.map(|(name, _, value)| fact(&name, value)).collect(),
            }
        };
        let nodes = request.instance_ids.iter().map(|id| by_instance_id(*id).map(&wiring).unwrap_or_default());
        Ok(Wirings {
            nodes: nodes.collect(),
            edited: request.object_ids.into_iter().filter_map(objects::edited_resource).collect(),
        })
    }
}

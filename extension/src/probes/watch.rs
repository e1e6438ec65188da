//! Reads one value at every probe, and logs what was running when it changed.

use godot::classes::ClassDb;
use godot::prelude::*;
use theatre_engine::logger;
use theatre_schema::probe_log::{Change, Phase};
use theatre_schema::probe_plan::Watch;
use theatre_schema::{Error, Variant as Value};

use super::cells::Cells;
use super::contents::Contents;
use super::named_object::NamedObject;
use super::property_path::{DeadEnd, PropertyPath};
use super::stack::{ActiveCall, Tracer};
use super::surroundings::SurroundingsLogger;
use super::{log, values};
use crate::drive::Formula;
use crate::{paths, replay};

const FREED: &str = "<freed>";

/// The old and the new value of a change. A first value has no old one.
type Values = (Option<Value>, Value);

#[derive(Default)]
pub(super) struct WriteTracer {
    plan: Watch,
    property: PropertyPath,
    formula: Option<Formula>,
    /// The watched node or, for an expression, the scene that it was parsed on.
    node: Option<Gd<Node>>,
    /// The watched object, if the plan names one instead of a node.
    object: Option<NamedObject>,
    is_tree_changed: bool,
    contents: Contents,
    /// The cells as they were last read, if the watched value is a map's cells.
    cells: Option<Cells>,
    last: Option<Value>,
    /// False until the value has been read in a wanted frame.
    has_first_value: bool,
    /// The greatest number of steps of the property's path that have existed so far.
    steps_reached: Option<usize>,
    failure: Option<Error>,
    has_unlogged_state: bool,
    /// The latest change for which the log had no room. It is logged all the same, so that the last change is known.
    unlogged: Option<(Change, Values)>,
    phase: Phase,
    surroundings: SurroundingsLogger,
    /// Whether the property is part of a global transform, which the engine has only for a node in the tree.
    needs_tree: bool,
}

impl WriteTracer {
    pub(super) fn new(plan: Watch) -> Self {
        let (property, object) = (PropertyPath::new(&plan.property), NamedObject::new(&plan.node));
        Self { property, object, plan, is_tree_changed: true, ..Self::default() }
    }

    fn living_node(&self) -> Option<&Gd<Node>> {
        self.node.as_ref().filter(|node| node.is_instance_valid())
    }

    /// Finds the node to watch. A node stays the watched one when it moves, until it has left the tree and another node
    /// has its path.
    fn look_for_node(&mut self) {
        if self.living_node().is_some_and(|node| node.is_inside_tree()) {
            return;
        }
        let scene =
            paths::scene_tree().and_then(|tree| tree.get_current_scene()).filter(|scene| scene.is_inside_tree());
        let found = match self.plan.node.strip_prefix("/root") {
            _ if !self.plan.expression.is_empty() => scene,
            Some(below) => paths::root().and_then(|root| root.get_node_or_null(&format!(".{below}"))),
            None => scene.and_then(|scene| scene.get_node_or_null(&self.plan.node)),
        };
        let Some(node) = found.filter(|found| self.living_node() != Some(found)) else { return };
        if !self.plan.expression.is_empty() {
            match Formula::parse(&self.plan.expression, None) {
                Ok(formula) => self.formula = Some(formula),
                Err(failure) => self.fail(failure),
            }
        } else if !self.plan.property.is_empty() {
            // The first value of a new node is not a change from the old node's value.
            (self.last, self.cells) = (None, None);
            let first = self.plan.property.split(':').next().unwrap_or_default();
            let getter = ClassDb::singleton().class_get_property_getter(&StringName::from(&node.get_class()), first);
            self.needs_tree = getter.to_string().starts_with("get_global_");
        }
        self.node = Some(node);
    }

    fn fail(&mut self, failure: Error) {
        self.failure = Some(failure);
        self.has_unlogged_state = true;
    }

    /// Gives `None` while the node or the expression's value does not exist.
    fn read(&mut self) -> Option<Variant> {
        if let Some(object) = &mut self.object {
            return match object.get()? {
                freed if freed.is_nil() => self.plan.property.is_empty().then(|| FREED.to_variant()),
                object => Some(self.read_property(object)),
            };
        }
        if std::mem::take(&mut self.is_tree_changed) {
            self.look_for_node();
        }
        if !self.plan.expression.is_empty() {
            return self.formula.as_mut()?.try_evaluate();
        }
        if self.plan.property.is_empty() {
            return Some(tree_status(self.node.as_ref()?));
        }
        let node = self.living_node()?;
        if self.needs_tree && !node.is_inside_tree() {
            return None;
        }
        Some(self.read_property(node.to_variant()))
    }

    fn read_property(&mut self, owner: Variant) -> Variant {
        let reading = self.property.read(owner);
        let steps = Some(reading.as_ref().map_or_else(|dead_end| dead_end.index, |_| usize::MAX));
        if steps > self.steps_reached {
            self.steps_reached = steps;
            match reading.as_ref().map_err(DeadEnd::logged) {
                Ok(_) => log::write(|log| log.has_found_property = true),
                Err(missing) => log::write(|log| log.missing_steps.push(missing)),
            }
        }
        reading.unwrap_or_default()
    }

    /// Reads the value, and gives the change if it differs from the last reading.
    fn detect_change(&mut self) -> Option<(Change, Values)> {
        let value = self.read()?;
        if self.last.is_some() && !self.contents.has_changed(&value) {
            return None;
        }
        let (shown, changed_members) = self.contents.remember(&value);
        if self.contents.is_truncated {
            log::write(|log| log.has_unwatched_objects = true);
        }
        let cells = self.living_node().and_then(|node| Cells::of(node, &self.plan.property, &value));
        let now = cells.as_ref().map_or(shown, Cells::summary);
        let (was, earlier_cells) = (self.last.replace(now.clone()), std::mem::replace(&mut self.cells, cells));
        let parts = match self.cells.as_ref().zip(earlier_cells) {
            Some((cells, earlier)) => Some(cells.changes_since(&earlier)?),
            None => changed_members,
        };
        let change = Change { is_partial: parts.is_some(), ..Change::default() };
        Some((change, parts.map_or((was, now), |(was, now)| (Some(was), now))))
    }
}

impl Tracer for WriteTracer {
    fn probe_reached(&mut self, calls: &[ActiveCall], next_function: Option<u32>) {
        // The value is also read in the frame before the first wanted one, so that the first change has an old value.
        let frame = log::frame();
        let is_wanted = log::is_wanted(frame);
        if !is_wanted && (self.has_first_value || !log::is_wanted(frame + 1)) {
            return;
        }
        self.has_first_value |= is_wanted;
        let (Some((change, values)), _) = logger::divert(|| replay::without_taping(|| self.detect_change())) else {
            return;
        };
        (self.failure, self.has_unlogged_state) = (None, true);
        if !is_wanted {
            return;
        }
        let outermost = calls.iter().rposition(|call| call.follows_call).unwrap_or(0);
        let sites: Vec<_> = calls[outermost..].iter().rev().filter_map(|call| call.site).collect();
        let is_engines = sites.is_empty() && !self.plan.property.is_empty();
        let watched = match &mut self.object {
            _ if !is_engines => None,
            Some(object) => object.get().and_then(|object| object.try_to().ok()),
            None => self.living_node().filter(|node| node.is_inside_tree()).map(|node| node.clone().upcast()),
        };
        let surroundings = watched.map(|watched| self.surroundings.log(&watched, &self.plan.property));
        let change = Change { frame, phase: self.phase.into(), sites, surroundings, next_function, ..change };
        if log::reserve_entry() {
            self.unlogged.take().into_iter().chain([(change, values)]).for_each(log_change);
        } else {
            self.unlogged = Some((change, values));
        }
    }

    fn tweened(&mut self, site: u32, object: InstanceId, property: String) {
        self.surroundings.tweens.note_step(site, object, property);
    }

    fn tween_or_tweener(&mut self, site: u32, part: &Variant) {
        self.surroundings.tweens.note_tween_or_tweener(site, part);
    }

    fn tweener_finished(&mut self, calls: &[ActiveCall], tweener: InstanceId) {
        self.surroundings.tweens.begin_finishing(tweener);
        self.probe_reached(calls, None);
        self.surroundings.tweens.end_finishing();
    }

    fn tree_changed(&mut self, calls: &[ActiveCall], node: &Gd<Node>) {
        self.is_tree_changed = true;
        self.surroundings.note_node(node);
        // Reading now gives the value from before `@onready` and `_ready` change it.
        if self.living_node().is_none() && self.plan.expression.is_empty() && self.object.is_none() {
            self.probe_reached(calls, None);
        }
    }

    fn entered_phase(&mut self, phase: Phase) {
        self.phase = phase;
    }

    fn frame_ended(&mut self, frame: i32) {
        if self.last.is_none() && self.failure.is_none() && log::is_wanted(frame) {
            self.formula.as_ref().map(Formula::failure).into_iter().for_each(|failure| self.fail(failure));
        }
        if std::mem::take(&mut self.has_unlogged_state) {
            log::write(|log| (log.last_value, log.watch_failure) = (self.last.clone(), self.failure.clone()));
        }
        if !log::is_wanted(frame + 1) {
            self.unlogged.take().into_iter().for_each(log_change);
        }
    }
}

fn log_change((change, (was, now)): (Change, Values)) {
    let (was, now) = (was.as_ref().map(log::value_index), log::value_index(&now));
    log::write(|log| log.changes.push(Change { was, now, ..change }));
}

/// Gives the node's path, or says why it has none.
fn tree_status(node: &Gd<Node>) -> Variant {
    let mut ancestry =
        std::iter::successors(Some(node).filter(|node| node.is_instance_valid()).cloned(), |node| node.get_parent());
    let state = if !node.is_instance_valid() {
        FREED.into()
    } else if ancestry.any(|ancestor| ancestor.is_queued_for_deletion()) {
        "<queued for deletion>".into()
    } else if node.is_inside_tree() {
        values::path_of(Some(node.instance_id()))
    } else {
        "<outside the tree>".into()
    };
    state.to_variant()
}

//! Reads one value at every probe, and logs what was running when it changed.

use godot::prelude::*;
use theatre_engine::logger;
use theatre_schema::probe_log::{Change, Phase};
use theatre_schema::probe_plan::Watch;
use theatre_schema::{Error, Variant as Value};

use super::cells::Cells;
use super::contents::Contents;
use super::property_path::PropertyPath;
use super::stack::{Follower, Running};
use super::suspects::Lookout;
use super::{log, values};
use crate::drive::Formula;
use crate::{paths, replay};

pub(super) struct Watcher {
    plan: Watch,
    property: PropertyPath,
    formula: Option<Formula>,
    /// The watched node or, for an expression, the scene that it was parsed on.
    node: Option<Gd<Node>>,
    is_tree_changed: bool,
    contents: Contents,
    /// As last seen, if the value is the cells of a map.
    cells: Option<Cells>,
    last: Option<Value>,
    /// False until the first reading of the wanted frames, which is no change.
    is_primed: bool,
    /// The most steps of the property's path that have led anywhere.
    steps_reached: Option<usize>,
    failure: Option<Error>,
    has_news: bool,
    /// The latest change for which the log had no room. It is logged all the same, so that the last change is known.
    unlogged: Option<Change>,
    phase: Phase,
    lookout: Lookout,
}

impl Watcher {
    pub(super) fn new(plan: Watch) -> Self {
        Self {
            property: PropertyPath::new(&plan.property),
            lookout: Lookout::new(&plan.property),
            plan,
            formula: None,
            node: None,
            is_tree_changed: true,
            contents: Contents::default(),
            cells: None,
            last: None,
            is_primed: false,
            steps_reached: None,
            failure: None,
            has_news: false,
            unlogged: None,
            phase: Phase::Starting,
        }
    }

    fn living_node(&self) -> Option<&Gd<Node>> {
        self.node.as_ref().filter(|node| node.is_instance_valid())
    }

    /// A node is followed wherever it goes, until it has left the tree and another has its path.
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
            // Another node's value is no change of this one's.
            (self.last, self.cells) = (None, None);
        }
        self.node = Some(node);
    }

    fn fail(&mut self, failure: Error) {
        self.failure = Some(failure);
        self.has_news = true;
    }

    /// `None` while there is nothing to read.
    fn read(&mut self) -> Option<Variant> {
        if std::mem::take(&mut self.is_tree_changed) {
            self.look_for_node();
        }
        if !self.plan.expression.is_empty() {
            return self.formula.as_mut()?.try_evaluate();
        }
        if self.plan.property.is_empty() {
            return Some(whereabouts(self.node.as_ref()?));
        }
        let node = self.living_node()?;
        // The engine logs an error for a global transform outside the tree.
        if self.plan.property.starts_with("global_") && !node.is_inside_tree() {
            return None;
        }
        let reading = self.property.read(node);
        let steps = Some(reading.as_ref().map_or_else(|dead_end| dead_end.index, |_| usize::MAX));
        if steps > self.steps_reached {
            (self.steps_reached, self.has_news) = (steps, true);
            self.failure = reading.as_ref().err().map(|dead_end| self.property.failure(&self.plan.node, dead_end));
        }
        Some(reading.unwrap_or_default())
    }

    /// The values before and after, if the value is new.
    fn news(&mut self) -> Option<Change> {
        let value = self.read()?;
        if self.last.is_some() && !self.contents.has_changed(&value) {
            return None;
        }
        self.contents.take(&value);
        if self.contents.is_cut {
            log::write(|log| log.has_unwatched_objects = true);
        }
        let cells = self.living_node().and_then(|node| Cells::of(node, &self.plan.property, &value));
        let now = cells.as_ref().map_or_else(|| self.contents.shown(&value), Cells::summary);
        let (was, earlier_cells) = (self.last.replace(now.clone()), std::mem::replace(&mut self.cells, cells));
        if let Some((cells, earlier)) = self.cells.as_ref().zip(earlier_cells) {
            let (was, now) = cells.changes_since(&earlier)?;
            return Some(Change { was: Some(was), now: Some(now), is_partial: true, ..Change::default() });
        }
        Some(Change { was, now: Some(now), ..Change::default() })
    }
}

impl Follower for Watcher {
    fn passed(&mut self, calls: &[Running], next_function: Option<u32>) {
        // The frame before the first gives the value that a change in that one starts from.
        let frame = log::frame();
        let is_wanted = log::is_wanted(frame);
        if !is_wanted && (self.is_primed || !log::is_wanted(frame + 1)) {
            return;
        }
        self.is_primed |= is_wanted;
        let (Some(change), _) = logger::divert(|| replay::unheard(|| self.news())) else { return };
        self.has_news = true;
        if !self.plan.expression.is_empty() {
            self.failure = None;
        }
        if !is_wanted {
            return;
        }
        let outermost = calls.iter().rposition(|call| call.follows_call).unwrap_or(0);
        let sites: Vec<_> = calls[outermost..].iter().rev().filter_map(|call| call.site).collect();
        let node = self.living_node().filter(|_| self.plan.expression.is_empty()).cloned();
        let suspects = if sites.is_empty() { Some(self.lookout.suspects(node, self.phase)) } else { None };
        let change = Change { frame, sites, suspects, next_function, ..change };
        if log::take_room() {
            log::write(|log| log.changes.extend(self.unlogged.take().into_iter().chain([change])));
        } else {
            self.unlogged = Some(change);
        }
    }

    fn tweened(&mut self, site: u32, object: InstanceId, property: String) {
        self.lookout.tweens.note_step(site, object, property);
    }

    fn tween_part(&mut self, site: u32, part: &Variant) {
        self.lookout.tweens.note_part(site, part);
    }

    fn tweener_finished(&mut self, calls: &[Running], tweener: InstanceId) {
        self.lookout.tweens.begin_finishing(tweener);
        self.passed(calls, None);
        self.lookout.tweens.end_finishing();
    }

    fn tree_changed(&mut self, calls: &[Running], node: &Gd<Node>) {
        self.is_tree_changed = true;
        self.lookout.note_node(node);
        // The first value is the one from before `@onready` and `_ready`.
        if self.living_node().is_none() && self.plan.expression.is_empty() {
            self.passed(calls, None);
        }
    }

    fn entered_phase(&mut self, phase: Phase) {
        self.phase = phase;
    }

    fn frame_ended(&mut self, frame: i32) {
        if self.last.is_none() && self.failure.is_none() && log::is_wanted(frame) {
            self.formula.as_ref().map(Formula::failure).into_iter().for_each(|failure| self.fail(failure));
        }
        if std::mem::take(&mut self.has_news) {
            log::write(|log| (log.last_value, log.watch_failure) = (self.last.clone(), self.failure.clone()));
        }
        if !log::is_wanted(frame + 1) {
            log::write(|log| log.changes.extend(self.unlogged.take()));
        }
    }
}

/// A node's path, or what has become of it.
fn whereabouts(node: &Gd<Node>) -> Variant {
    let mut lineage =
        std::iter::successors(Some(node).filter(|node| node.is_instance_valid()).cloned(), |node| node.get_parent());
    let state = if !node.is_instance_valid() {
        "<freed>".into()
    } else if lineage.any(|link| link.is_queued_for_deletion()) {
        "<queued for deletion>".into()
    } else if node.is_inside_tree() {
        values::describe(Some(node.instance_id()))
    } else {
        "<outside the tree>".into()
    };
    state.to_variant()
}

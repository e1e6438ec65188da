//! Builds a delta: the differences between a baseline and the current world, and the events between the two.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_gdscript::Usage;
use theatre_schema::delta::{Emission, Move, Occurrence, Passage, StateChange};
use theatre_schema::variant::Kind;
use theatre_schema::{Delta, DeltaRequest, EventKind, Property, Repeats, Result, Variant};
use theatre_state::Holder;
use theatre_storage::settings::Tracking;

use super::difference::{Pairing, property_pairs};
use super::motion::Motion;
use super::places::Places;
use super::{Interval, LEAST_CHANGE, is_same, objects};
use crate::snapshot::{RADIUS_IN_3D, placed, shows_in_state};
use crate::thinning::{Repeated, thin_events};
use crate::value_names::name_of;
use crate::world::{EntityIndex, Filter, Focus, Node, Observer, World};

/// Recorded engine properties that change all the time, or with nothing that a player would notice.
const NOISY_PROPERTIES: [&str; 9] = [
    "time_left",
    "current_animation_position",
    "modulate",
    "size",
    "screen_center",
    "colliding",
    "sleeping",
    "shape",
    "target_position",
];
const ANIMATION_SIGNALS: [&str; 4] =
    ["animation_started", "animation_finished", "animation_changed", "animation_looped"];
/// This many entries always fit in the default budget.
const SURELY_ONE_PAGE: usize = 15;

static VISIBLE: LazyLock<Arc<str>> = LazyLock::new(|| "visible".into());

/// Selects the changes that the caller has asked about, and counts the others.
struct Scope<'a, 'w> {
    old: &'a EntityIndex<'w>,
    new: &'a EntityIndex<'w>,
    observer: Observer<'w>,
    filter: Filter<'a>,
    radius: f32,
    beyond_radius: u32,
    static_changed: bool,
}

/// The request's `focal_node` must already be in the form that the tools print.
pub fn compare(
    mut between: Interval,
    now: &World,
    request: &DeltaRequest,
    tracking: &Tracking,
    usage: &Usage,
) -> Result<Delta> {
    now.unrecorded_events.iter().for_each(|event| between.add_event(event.clone()));
    let before = between.before;
    let (old, new) =
        (EntityIndex::of(before, &tracking.static_patterns), EntityIndex::of(now, &tracking.static_patterns));
    let observer = Observer::new(&new, Focus::new(request.perspective(), &request.focal_node, &request.focal_point)?)?;
    let usual = if observer.lacks_camera() { f32::INFINITY } else { observer.default_radius(RADIUS_IN_3D) };
    let filter = Filter { groups: &request.groups, classes: &request.class_filter };
    let radius = request.radius.unwrap_or(usual);
    let mut scope = Scope { old: &old, new: &new, observer, filter, radius, beyond_radius: 0, static_changed: false };

    let Pairing { kept: mut pairs, added, removed } = Pairing::of(before, now, |node| node.instance_id);
    pairs.sort_by_cached_key(|(_, new)| (scope.distance(new).to_bits(), new.id));
    let mut delta = Delta {
        from_frame: before.frame,
        to_frame: now.frame,
        moved: moves(&pairs, &between, &mut scope),
        state_changed: pairs.iter().filter_map(|pair| state_change(*pair, &between, &mut scope, tracking)).collect(),
        note: filter.unknown_name_note(now),
        ..Delta::default()
    };
    let mut of_model = if filter.is_empty() { objects::changes_of_statics(before, now, tracking) } else { Vec::new() };
    of_model.extend(changes_of_objects(&between, now, &mut scope, usage));
    delta.state_changed = objects::interleaved(std::mem::take(&mut delta.state_changed), of_model);
    objects::add_members(&mut delta.state_changed, before, now, usage);
    add_entered_and_exited(&mut delta, (&added, &removed), &between, &mut scope);
    add_events(&mut delta, &between, &mut scope);
    if between.overflowed || !between.events.forgotten.is_empty() {
        let notes = format!("{} Too much happened to list it all; clips_sql has the rest.", delta.note);
        delta.note = notes.trim_start().into();
    }
    delta.totals = totals(&delta);
    Ok(Delta { beyond_radius: scope.beyond_radius, static_changed: scope.static_changed, ..delta })
}

/// The length of each section of a long delta, so that a first page does not hide that there are other sections.
fn totals(delta: &Delta) -> Vec<Property> {
    let sections = [
        ("state_changed", delta.state_changed.len()),
        ("entered", delta.entered.len()),
        ("exited", delta.exited.len()),
        ("signals_emitted", delta.signals_emitted.len()),
        ("moved", delta.moved.len()),
        ("events", delta.events.len()),
    ];
    let is_long = sections.iter().map(|(_, count)| count).sum::<usize>() > SURELY_ONE_PAGE;
    let counted = sections.into_iter().filter(|(_, count)| is_long && *count > 0);
    counted.map(|(name, count)| Property::new(name, Kind::Integer(count as i64))).collect()
}

impl Scope<'_, '_> {
    /// The distance to the node, or to its nearest ancestor with a position. It is 0 for a node outside the game's
    /// space.
    fn distance(&self, node: &Node) -> f32 {
        let entities = if self.new.world.nodes.contains_key(&node.id) { self.new } else { self.old };
        let anchor = entities.world.lineage(node).find(|link| link.kind.dimensions > 0).filter(|anchor| {
            let is_placed =
                entities.member(anchor).is_none_or(|member| !member.is_overlay && (member.is_entity || member.is_part));
            is_placed && anchor.kind.dimensions == self.observer.dimensions && !anchor.is("Control")
        });
        anchor.map(|anchor| self.observer.distance_to(anchor.position)).filter(|it| it.is_finite()).unwrap_or(0.0)
    }

    /// Whether to list a change. `states` are the states of one node, and it is enough that one is within the radius.
    fn admits(&mut self, states: &[&Node]) -> bool {
        let node = states[0];
        let members = [self.old, self.new].map(|entities| entities.member(node).copied());
        let was_scenery = members[0].is_some_and(|member| member.is_entity && member.is_static);
        let is_ignored = members.iter().flatten().any(|member| member.is_ignored);
        self.static_changed |= was_scenery || is_ignored;
        let is_wanted = !is_ignored && self.filter.admits(node);
        let is_near = states.iter().any(|state| self.distance(state) <= self.radius);
        self.beyond_radius += u32::from(is_wanted && !is_near);
        is_wanted && is_near
    }
}

fn moves(pairs: &[(&Node, &Node)], between: &Interval, scope: &mut Scope) -> Vec<Move> {
    let (entities, filter) = (scope.new, scope.filter);
    let counts = |node: &Node| match entities.member(node) {
        Some(member) if filter.is_empty() => !member.is_part && !member.is_overlay && !node.is("Control"),
        Some(_) => filter.admits(node),
        None => false,
    };
    let farthest = |node: &Node| between.farthest.get(&node.id).copied().unwrap_or(0.0);
    let motions = pairs.iter().map(|(old, new)| Motion { old, new, farthest: farthest(old) });
    let motions: Vec<_> = motions.filter(|motion| motion.is_significant() && counts(motion.new)).collect();
    let by_id: FxHashMap<_, _> = motions.iter().map(|motion| (motion.new.id, *motion)).collect();
    let is_own = |motion: &&Motion| {
        let carrier = entities.world.lineage(motion.new).skip(1).find_map(|ancestor| by_id.get(&ancestor.id));
        carrier.is_none_or(|carrier| !motion.is_carried_by(*carrier))
    };
    let independent = motions.iter().filter(is_own);
    independent.filter(|motion| scope.admits(&[motion.new, motion.old])).map(|motion| motion.describe()).collect()
}

fn state_change(
    (old, new): (&Node, &Node),
    between: &Interval,
    scope: &mut Scope,
    tracking: &Tracking,
) -> Option<StateChange> {
    let mut change = StateChange::default();
    let is_significant = |name: &str| {
        shows_in_state(new, name, tracking) || !(new.is_variable(name) || NOISY_PROPERTIES.contains(&name))
    };
    let mut note = |name: &Arc<str>, was: &Variant, is: &Variant| {
        note_change(&mut change, (old, new), (name, was, is), between, is_significant)
    };
    property_pairs(old, new).for_each(|(name, was, is)| note(name, was, is));
    let flipped = |old: &Node, new: &Node| {
        old.visible != new.visible || between.first_changes.contains_key(&(old.id, VISIBLE.clone()))
    };
    let parents = between.before.parent_of(old).zip(scope.new.world.parent_of(new));
    let is_whole =
        || scope.new.member(new).is_some_and(|member| !member.is_part || member.is_overlay || new.is("Control"));
    if flipped(old, new) && is_whole() && !parents.is_some_and(|(old, new)| flipped(old, new)) {
        note(&VISIBLE, &Variant::boolean(old.visible), &Variant::boolean(new.visible));
    }
    if change.changes.is_empty() || !scope.admits(&[new, old]) {
        return None;
    }
    Some(StateChange { path: new.path.clone(), ..change })
}

/// An object is as far away as the nearest node that leads to it, and passes the filter if either of them does.
fn changes_of_objects(between: &Interval, now: &World, scope: &mut Scope, usage: &Usage) -> Vec<StateChange> {
    // An object's private members are shown too, since they are often all that it has.
    let changed = objects::changed_objects(between, now, usage, |(old, new)| {
        let mut change = StateChange::default();
        property_pairs(old, new).for_each(|pair| note_change(&mut change, (old, new), pair, between, |_| true));
        change
    });
    if changed.is_empty() {
        return Vec::new();
    }
    let places = Places::of(now, |node| scope.filter.admits(node) && scope.distance(node) <= scope.radius);
    let mut changes = Vec::new();
    for (object, change) in changed {
        let Holder::Object(id) = Holder::from_id(object.id) else { continue };
        let holder = places.node_of(id);
        let is_wanted = scope.filter.admits(&object) || holder.is_some_and(|node| scope.filter.admits(node));
        let is_near = holder.is_none_or(|node| scope.distance(node) <= scope.radius);
        scope.beyond_radius += u32::from(is_wanted && !is_near);
        if is_wanted && is_near {
            changes.push(StateChange { held_by: places.name(id).unwrap_or_default(), ..change });
        }
    }
    changes
}

/// Adds a property to `change` if it differs, or has differed in between.
fn note_change(
    change: &mut StateChange,
    (old, new): (&Node, &Node),
    (name, was, is): (&Arc<str>, &Variant, &Variant),
    between: &Interval,
    is_significant: impl Fn(&str) -> bool,
) {
    let first_change = between.first_changes.get(&(old.id, name.clone()));
    let is_back = is_same(was, is, LEAST_CHANGE);
    if (!is_back || first_change.is_some()) && is_significant(name) {
        change.changes.push(Property::new(&**name, Variant::list([was.clone(), is.clone()])));
        if let Some(enumeration) = new.kind.enumerations.iter().find(|known| known.property == **name) {
            let named = |value: &Variant| name_of(enumeration, value).map_or(value.clone(), Variant::text);
            change.value_names.push(Property::new(&**name, Variant::list([named(was), named(is)])));
        }
        change.between.extend(first_change.filter(|_| is_back).map(|(frame, value)| {
            let frame = Property::new("frame", Kind::Integer((*frame).into()));
            Property::new(&**name, Variant::map([frame, Property::new("value", value.clone())]))
        }));
    }
}

/// Lists the nodes that entered or left the tree. A part that did so with its entity is not listed.
fn add_entered_and_exited(
    delta: &mut Delta,
    (added, removed): (&[&Node], &[&Node]),
    between: &Interval,
    scope: &mut Scope,
) {
    let at_an_end = between.before.nodes.values().chain(added.iter().copied());
    let at_an_end: FxHashSet<_> = at_an_end.map(|node| node.instance_id).collect();
    let last_seen: FxHashMap<_, _> =
        between.departures.iter().map(|(node, frame)| (node.instance_id, (node, *frame))).collect();
    let short_lived = last_seen.values().map(|(node, _)| *node);
    let short_lived: Vec<_> = short_lived.filter(|node| !at_an_end.contains(&node.instance_id)).collect();
    let added = added.iter().copied();
    let removed = removed.iter().map(|node| last_seen.get(&node.instance_id).map_or(*node, |(last, _)| *last));
    let mut list = |mut nodes: Vec<&Node>, frame_of: &dyn Fn(i64) -> Option<i32>| {
        nodes.sort_by_key(|node| node.id);
        let ids: FxHashSet<_> = nodes.iter().map(|node| node.id).collect();
        nodes.retain(|node| {
            let mut members = [scope.old, scope.new].into_iter().filter_map(|entities| entities.member(node));
            let is_actor = members.any(|member| member.is_entity && !member.is_static);
            let is_whole =
                is_actor || !scope.filter.is_empty() || node.parent.is_none_or(|parent| !ids.contains(&parent));
            is_whole && scope.admits(&[node])
        });
        nodes.into_iter().map(|node| Passage { node: Some(placed(node)), frame: frame_of(node.instance_id) }).collect()
    };
    delta.entered = list(added.chain(short_lived.iter().copied()).collect(), &|id| between.arrivals.get(&id).copied());
    delta.exited =
        list(removed.chain(short_lived.iter().copied()).collect(), &|id| last_seen.get(&id).map(|(_, frame)| *frame));
}

fn add_events(delta: &mut Delta, between: &Interval, scope: &mut Scope) {
    if between.events.entries.is_empty() {
        return;
    }
    let known = between.before.nodes.values().chain(between.departures.iter().map(|(node, _)| node));
    let by_path: FxHashMap<_, _> =
        known.chain(scope.new.world.nodes.values()).map(|node| (node.path.as_str(), node)).collect();
    let mut admitted = Vec::new();
    for repeated in &between.events.entries {
        let event = &repeated.event;
        let [node, other] = [&event.node, &event.other].map(|path| by_path.get(path.as_str()).copied());
        // An event passes the filter if either of its nodes does, as a coin's `body_entered` does for the player.
        let subject = node.filter(|node| scope.filter.admits(node)).or(other);
        let static_changed = scope.static_changed;
        let is_admitted = subject.map_or(scope.filter.is_empty(), |subject| scope.admits(&[subject]));
        scope.static_changed = static_changed;
        if is_admitted {
            admitted.push(repeated);
        }
    }
    // The most informative events come first, so that the first page is not just the earliest events.
    let rest = thin_events(&mut admitted, SURELY_ONE_PAGE, |repeated| &repeated.event);
    for Repeated { event, count, last_frame } in admitted.into_iter().chain(rest) {
        let (event, repeats) =
            (event.clone(), Some(Repeats { count: *count, last_frame: *last_frame }).filter(|_| *count > 1));
        let is_signal = matches!(event.kind(), EventKind::Signal | EventKind::AreaEnter | EventKind::AreaExit);
        // Animations start and finish all the time, and would push the other signals off the page.
        if is_signal && !ANIMATION_SIGNALS.contains(&event.name.as_str()) {
            delta.signals_emitted.push(Emission {
                args: event.data.filter(|data| *data != Variant::list([])),
                node: event.node,
                class: event.class,
                signal: event.name,
                frame: event.frame,
                other: event.other,
                repeats,
            });
        } else {
            delta.events.push(Occurrence { event: Some(event), repeats });
        }
    }
}

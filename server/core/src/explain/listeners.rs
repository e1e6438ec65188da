//! Checks whether any script reacts to what an area or a rigid body detects.

use theatre_schema::Finding;

use super::code::Place;
use super::context::Context;
use super::nodes::{Pair, area_or_body, bits, fact, is_area, is_off, lists};
use super::polling::{Polling, find_polling};
use super::wording::{FindingExt, finding, name};
use crate::causes::{CONTACT_MONITOR_OFF, NOT_CONNECTED, WRONG_SIGNAL};
use crate::world::Node;

/// With any of these properties above zero, an area has an effect without a script.
const EFFECTS: [&str; 6] = [
    "gravity_space_override",
    "linear_damp_space_override",
    "angular_damp_space_override",
    "wind_force_magnitude",
    "audio_bus_override",
    "reverb_bus_enabled",
];
const BODY_QUERIES: [&str; 3] = ["get_overlapping_bodies", "has_overlapping_bodies", "overlaps_body"];
const AREA_QUERIES: [&str; 3] = ["get_overlapping_areas", "has_overlapping_areas", "overlaps_area"];

/// What reacts to an area's overlaps.
pub(super) enum Listeners<'w> {
    /// A signal is connected, or the area has an effect of its own.
    Connected,
    /// This line polls this very area.
    PolledAt(Place<'w>),
    /// The script of this node, which is above or below the area, polls some area.
    PolledNearby(&'w Node),
    /// This sentence says what may be polling the area.
    Uncertain(String),
    Nobody,
    /// The area was not examined in a running game.
    Unknown,
}

impl Listeners<'_> {
    /// What to add to a verdict that has no finding. It starts with a space, unless it is empty.
    pub(super) fn remark(&self, area: &str) -> String {
        match self {
            Self::Connected | Self::Nobody => String::new(),
            Self::PolledAt(line) => format!(" {line} asks {area} for its overlaps."),
            Self::PolledNearby(node) => format!(
                " No signal of {area} is connected, so the game knows only if the script of {} asks this area for its overlaps.",
                name(node)
            ),
            Self::Uncertain(doubt) => format!(" No signal of {area} is connected. {doubt}"),
            Self::Unknown => format!(" A clip does not record whether anything listens to {area}."),
        }
    }
}

pub(super) fn of<'w>(context: &Context<'w>, area: &'w Node) -> Listeners<'w> {
    if fact(area, "connected").is_none() {
        return Listeners::Unknown;
    }
    if is_connected(area) || EFFECTS.iter().any(|name| area.flag(name) || area.number(name) > Some(0.0)) {
        return Listeners::Connected;
    }
    let queries = [BODY_QUERIES, AREA_QUERIES].concat();
    let may_poll = |place: String| format!("{place} asks some area for its overlaps, which may be this one.");
    match find_polling(context, area, &queries) {
        Polling::Certain(line) => Listeners::PolledAt(line),
        Polling::Possible(lines) => {
            let polls = |node: &&Node| lines.iter().any(|line| context.code.is_run_by(line.script, node));
            let nearby = context.ancestors(area).chain(context.subtree(area)).find(polls);
            let place = lines.first().map(Place::to_string).or(context.code.csharp_using(&queries).map(String::from));
            let doubt = place.map(may_poll).or(context.code.doubt.clone());
            nearby.map(Listeners::PolledNearby).or(doubt.map(Listeners::Uncertain)).unwrap_or(Listeners::Nobody)
        }
    }
}

/// Whether a signal of the area is connected, or a line that most likely means this area polls it.
pub(super) fn is_listened_to(context: &Context, area: &Node) -> bool {
    is_connected(area)
        || match find_polling(context, area, &[BODY_QUERIES, AREA_QUERIES].concat()) {
            Polling::Certain(_) => true,
            Polling::Possible(lines) => lines.iter().any(|line| context.code.is_run_by(line.script, area)),
        }
}

fn is_connected(area: &Node) -> bool {
    connected_signal(area, "area").or(connected_signal(area, "body")).is_some()
}

/// The first connected signal among those for one kind of node. `kind` is `area` or `body`.
fn connected_signal(area: &Node, kind: &str) -> Option<String> {
    let signals = ["entered", "exited", "shape_entered", "shape_exited"].map(|ending| format!("{kind}_{ending}"));
    signals.into_iter().find(|signal| lists(area, "connected", signal) == Some(true))
}

pub(super) fn not_connected(Pair { detector, target }: Pair) -> Finding {
    let fix = format!("Connect its {}_entered signal.", if is_area(target) { "area" } else { "body" });
    finding(NOT_CONNECTED, detector, "has no overlap signal connected, and no script asks it for its overlaps.")
        .with_fix(fix)
}

pub(super) fn wrong_signal(context: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let (right, wrong, queries) =
        if is_area(target) { ("area", "body", AREA_QUERIES) } else { ("body", "area", BODY_QUERIES) };
    let signal = connected_signal(detector, wrong).filter(|_| is_area(detector))?;
    if connected_signal(detector, right).is_some()
        || matches!(find_polling(context, detector, &queries), Polling::Certain(_))
    {
        return None;
    }
    let predicate = format!("has only {signal} connected, but {} is {}.", name(target), area_or_body(target));
    Some(finding(WRONG_SIGNAL, detector, predicate).with_fix(format!("Connect {}.", signal.replacen(wrong, right, 1))))
}

pub(super) fn contact_monitor_off(_: &Context, Pair { detector, target }: Pair) -> Option<Finding> {
    let reports_nothing = |body: &&Node| {
        lists(body, "connected", "body_entered") == Some(true)
            && (is_off(body, "contact_monitor") || bits(body, "max_contacts_reported") == Some(0))
    };
    let body = [detector, target].into_iter().filter(|_| !is_area(detector)).find(reports_nothing)?;
    let property = if is_off(body, "contact_monitor") { "contact_monitor" } else { "max_contacts_reported" };
    let predicate = format!("has body_entered connected, but reports no contacts because of its {property}.");
    Some(finding(CONTACT_MONITOR_OFF, body, predicate).with_property(property))
}

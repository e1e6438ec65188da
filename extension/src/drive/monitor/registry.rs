//! The nodes that matter to an explorer, as they come and go: the player, what it can touch, and what can be clicked.

use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;

use godot::classes::SceneTree;
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::Observation;
use theatre_schema::observation::Landmark;

use super::player::{LEAST_LIKELIHOOD, Player, likelihood};
use super::values::StateReader;
use super::{node_in_tree, position_of};
use crate::drive::places::{is_shown, point_of};
use crate::paths::{self, descendants, path_of};

const MOST_BUTTONS: usize = 200;
const MAX_LANDMARKS: usize = 2000;

/// What the engine's signals bring during a tick.
#[derive(Default)]
struct Inbox {
    arrivals: Vec<InstanceId>,
    player: Option<InstanceId>,
    touched: Vec<String>,
}

pub(super) struct NodeRegistry {
    inbox: Rc<RefCell<Inbox>>,
    known: FxHashSet<InstanceId>,
    /// Empty if the player is to be worked out.
    named_player: String,
    /// Each with its likelihood.
    candidates: Vec<(InstanceId, i32)>,
    player: Option<Player>,
    values: StateReader,
    clickable: Vec<InstanceId>,
    buttons: Vec<String>,
    /// Those that have yet to be told of.
    landmarks: Vec<InstanceId>,
}

impl NodeRegistry {
    pub(super) fn of(tree: &Gd<SceneTree>, named_player: String) -> Self {
        let arrivals = paths::root().as_ref().map_or(Vec::new(), descendants).iter().map(Gd::instance_id).collect();
        let inbox = Rc::new(RefCell::new(Inbox { arrivals, ..Inbox::default() }));
        let shared = inbox.clone();
        let on_added = move |arguments: &[&Variant]| {
            shared.borrow_mut().arrivals.extend(arguments.first().and_then(|node| node.object_id()));
        };
        tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
        let (known, candidates, values, clickable, buttons, landmarks) = Default::default();
        Self { inbox, known, named_player, candidates, player: None, values, clickable, buttons, landmarks }
    }

    pub(super) fn player(&self) -> Option<&Player> {
        self.player.as_ref().filter(|player| player.node.is_instance_valid() && player.node.is_inside_tree())
    }

    pub(super) fn take_touched(&mut self) -> Vec<String> {
        take(&mut self.inbox.borrow_mut().touched)
    }

    /// Takes in the nodes of the last tick.
    pub(super) fn register_new_nodes(&mut self) {
        let arrivals = take(&mut self.inbox.borrow_mut().arrivals);
        let (candidates, is_any) = (self.candidates.len(), !arrivals.is_empty());
        for node in arrivals.into_iter().filter_map(node_in_tree) {
            if self.known.insert(node.instance_id()) && !is_theatres(&node) {
                self.register(node);
            }
        }
        let is_lost = self.player().is_none() && (is_any || self.player.is_some());
        if is_lost || self.candidates.len() > candidates {
            self.choose_player();
        }
    }

    fn register(&mut self, mut node: Gd<Node>) {
        let id = node.instance_id();
        self.values.register(&node);
        if self.named_player.is_empty() {
            self.candidates.extend(Some((id, likelihood(&node))).filter(|(_, points)| *points >= LEAST_LIKELIHOOD));
        }
        let takes_clicks = |signal: &str, method: &str| {
            node.has_signal(signal) && (node.has_method(method) || node.has_connections(signal))
        };
        if ["BaseButton", "Slider", "TabBar", "ItemList"].iter().any(|class| node.is_class(*class))
            || takes_clicks("gui_input", "_gui_input")
            || takes_clicks("input_event", "_input_event")
        {
            self.clickable.push(id);
        }
        if (is_area(&node) || node.get_script().is_some()) && self.landmarks.len() < MAX_LANDMARKS {
            self.landmarks.push(id);
        }
        if is_area(&node) {
            for signal in ["body_entered", "area_entered"] {
                let inbox = self.inbox.clone();
                let on_entered = move |arguments: &[&Variant]| {
                    let other = arguments.first().and_then(|other| other.object_id()).and_then(node_in_tree);
                    node_in_tree(id)
                        .zip(other)
                        .into_iter()
                        .for_each(|(area, other)| inbox.borrow_mut().record_overlap(&area, &other));
                };
                node.connect(signal, &Callable::from_fn("Theatre", on_entered));
            }
        }
    }

    /// Of equals, the earliest.
    fn choose_player(&mut self) {
        self.candidates.retain(|(id, _)| id.lookup_validity());
        let present = self.candidates.iter().rev().filter_map(|(id, points)| Some((node_in_tree(*id)?, points)));
        let chosen = match self.named_player.as_str() {
            "" => present.max_by_key(|(_, points)| **points).map(|(node, _)| node),
            path => paths::look_up(path),
        };
        if chosen.as_ref() != self.player().map(|player| &player.node) || chosen.is_none() {
            self.player = chosen.and_then(Player::of);
            self.inbox.borrow_mut().player = self.player.as_ref().map(|player| player.node.instance_id());
        }
    }

    pub(super) fn report(&mut self, observation: &mut Observation) {
        if self.known.len() > 100_000 {
            self.known.retain(|id| id.lookup_validity());
        }
        self.values.report(observation);
        self.clickable.retain(|id| id.lookup_validity());
        let clickable = self.clickable.iter().filter_map(|id| node_in_tree(*id)).filter(can_be_clicked);
        observation.buttons = clickable.take(MOST_BUTTONS).map(|node| path_of(&node)).collect();
        observation.has_ui_changed |= observation.buttons != self.buttons;
        self.buttons.clone_from(&observation.buttons);

        let Some(player) = self.player().map(|player| player.node.clone()) else { return };
        observation.player = self.player().map(Player::described);
        let is_apart = |node: &Gd<Node>| {
            !is_part_of(&player, node)
                && !node.is_ancestor_of(&player)
                && node.is_class("Node2D") == player.is_class("Node2D")
        };
        let describe = |node: Gd<Node>| {
            Some(Landmark {
                position: position_of(&node)?.to_array().into(),
                is_area: is_area(&node),
                path: path_of(&node),
            })
        };
        observation.landmarks =
            self.landmarks.drain(..).filter_map(node_in_tree).filter(is_apart).filter_map(describe).collect();
    }
}

impl Inbox {
    fn record_overlap(&mut self, area: &Gd<Node>, other: &Gd<Node>) {
        let Some(player) = self.player.and_then(node_in_tree) else { return };
        match (is_part_of(&player, area), is_part_of(&player, other)) {
            (false, true) => self.touched.push(path_of(area)),
            (true, false) => self.touched.push(path_of(other)),
            _ => {}
        }
    }
}

fn is_part_of(whole: &Gd<Node>, node: &Gd<Node>) -> bool {
    whole == node || whole.is_ancestor_of(node)
}

fn is_area(node: &Gd<Node>) -> bool {
    node.is_class("Area2D") || node.is_class("Area3D")
}

fn is_theatres(node: &Gd<Node>) -> bool {
    paths::root().and_then(|root| root.get_node_or_null("StageRuntime")).is_some_and(|own| is_part_of(&own, node))
}

fn can_be_clicked(node: &Gd<Node>) -> bool {
    let is_on_screen = || {
        let root = paths::scene_tree()?.get_root()?;
        Some(root.get_visible_rect().contains_point(point_of(node, &root).ok()?))
    };
    is_shown(node)
        && node.can_process()
        && !node.get("disabled").booleanize()
        && node.get_window().is_some_and(|window| window.is_visible())
        && is_on_screen() == Some(true)
}

//! Keeps track of the player, the nodes that it can touch, and the nodes that can be clicked.

use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;

use godot::classes::SceneTree;
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_schema::observation::PlacedNode;
use theatre_schema::{NodeKind, Observation, PlayerSelector};

use super::player::{Player, traits_of};
use super::values::StateReader;
use super::{is_a, kind_of, position_of};
use crate::drive::places::{is_shown, point_of};
use crate::paths::node_in_tree;
use crate::paths::{self, descendants, path_of};

const MAX_BUTTONS: usize = 200;
const MAX_LANDMARKS: usize = 2000;

/// What the engine's signals have reported during a tick.
#[derive(Default)]
struct Inbox {
    added_nodes: Vec<InstanceId>,
    player: Option<InstanceId>,
    touched: Vec<String>,
}

#[derive(Default)]
pub(super) struct NodeRegistry {
    inbox: Rc<RefCell<Inbox>>,
    known: FxHashSet<InstanceId>,
    selector: PlayerSelector,
    /// The nodes whose traits are in the selector's ranking, each with its index there.
    candidates: Vec<(InstanceId, usize)>,
    player: Option<Player>,
    values: StateReader,
    clickable: Vec<InstanceId>,
    buttons: Vec<String>,
    /// The landmarks that have not been reported yet.
    landmarks: Vec<InstanceId>,
}

impl NodeRegistry {
    pub(super) fn of(tree: &Gd<SceneTree>, selector: PlayerSelector) -> Self {
        let added_nodes = paths::root().as_ref().map_or(Vec::new(), descendants).iter().map(Gd::instance_id).collect();
        let inbox = Rc::new(RefCell::new(Inbox { added_nodes, ..Inbox::default() }));
        let shared = inbox.clone();
        let on_added = move |arguments: &[&Variant]| {
            shared.borrow_mut().added_nodes.extend(arguments.first().and_then(|node| node.object_id()));
        };
        tree.clone().connect("node_added", &Callable::from_fn("Theatre", on_added));
        Self { inbox, selector, ..Self::default() }
    }

    pub(super) fn player(&self) -> Option<&Player> {
        self.player.as_ref().filter(|player| player.node.is_instance_valid() && player.node.is_inside_tree())
    }

    pub(super) fn take_touched(&mut self) -> Vec<String> {
        take(&mut self.inbox.borrow_mut().touched)
    }

    /// Registers the nodes that entered the tree in the last tick, and selects the player again if necessary.
    pub(super) fn register_new_nodes(&mut self) {
        let added_nodes = take(&mut self.inbox.borrow_mut().added_nodes);
        let (candidates, is_any) = (self.candidates.len(), !added_nodes.is_empty());
        for node in added_nodes.into_iter().filter_map(node_in_tree) {
            if self.known.insert(node.instance_id()) && !is_theatre_node(&node) {
                self.register(node);
            }
        }
        let is_lost = self.player().is_none() && (is_any || self.player.is_some());
        if is_lost || self.candidates.len() > candidates {
            self.select_player();
        }
    }

    fn register(&mut self, mut node: Gd<Node>) {
        let id = node.instance_id();
        self.values.register(&node);
        if !self.selector.ranking.is_empty() && is_movable(&node) {
            let traits = traits_of(&node, &self.selector);
            self.candidates.extend(self.selector.ranking.iter().position(|it| *it == traits).map(|rank| (id, rank)));
        }
        let takes_clicks = |signal: &str, method: &str| {
            node.has_signal(signal) && (node.has_method(method) || node.has_connections(signal))
        };
        if is_a(&node, ["BaseButton", "Slider", "TabBar", "ItemList"])
            || takes_clicks("gui_input", "_gui_input")
            || takes_clicks("input_event", "_input_event")
        {
            self.clickable.push(id);
        }
        let is_area = kind_of(&node) == NodeKind::Area;
        if (is_area || node.get_script().is_some()) && self.landmarks.len() < MAX_LANDMARKS {
            self.landmarks.push(id);
        }
        if is_area {
            for signal in ["body_entered", "area_entered"] {
                let inbox = self.inbox.clone();
                let on_entered = move |arguments: &[&Variant]| {
                    let other = arguments.first().and_then(|other| other.object_id()).and_then(node_in_tree);
                    if let Some((area, other)) = node_in_tree(id).zip(other) {
                        inbox.borrow_mut().record_overlap(&area, &other);
                    }
                };
                node.connect(signal, &Callable::from_fn("Theatre", on_entered));
            }
        }
    }

    pub(super) fn set_player(&mut self, path: String) {
        self.selector.paths.insert(0, path);
        self.select_player();
    }

    fn select_player(&mut self) {
        self.candidates.retain(|(id, _)| id.lookup_validity());
        let present = self.candidates.iter().filter_map(|(id, rank)| Some((node_in_tree(*id)?, rank)));
        let named = self.selector.paths.iter().find_map(|path| paths::look_up(path));
        let chosen = named.or_else(|| present.min_by_key(|(_, rank)| **rank).map(|(node, _)| node));
        if chosen.as_ref() != self.player().map(|player| &player.node) || chosen.is_none() {
            self.player = chosen.and_then(|node| Player::of(node, &self.selector));
            self.inbox.borrow_mut().player = self.player.as_ref().map(|player| player.node.instance_id());
        }
    }

    pub(super) fn report(&mut self, observation: &mut Observation) {
        const MOST_IDS_BEFORE_PRUNING: usize = 100_000;
        if self.known.len() > MOST_IDS_BEFORE_PRUNING {
            self.known.retain(|id| id.lookup_validity());
        }
        self.values.report(observation);
        self.clickable.retain(|id| id.lookup_validity());
        let clickable = self.clickable.iter().filter_map(|id| node_in_tree(*id)).filter(can_be_clicked);
        observation.buttons = clickable.take(MAX_BUTTONS).map(|node| path_of(&node)).collect();
        observation.has_ui_changed |= observation.buttons != self.buttons;
        self.buttons.clone_from(&observation.buttons);

        let Some(player) = self.player().map(|player| player.node.clone()) else { return };
        observation.player = self.player().map(Player::described);
        let is_apart = |node: &Gd<Node>| {
            !is_part_of(&player, node)
                && !node.is_ancestor_of(&player)
                && node.is_class("Node2D") == player.is_class("Node2D")
        };
        observation.landmarks =
            self.landmarks.drain(..).filter_map(node_in_tree).filter(is_apart).filter_map(placed).collect();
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

pub(super) fn movable_nodes() -> Vec<PlacedNode> {
    paths::root().iter().flat_map(descendants).filter(is_movable).filter_map(placed).collect()
}

/// Whether a node could be a player. A camera or a sound often follows the input, but is not one.
fn is_movable(node: &Gd<Node>) -> bool {
    (node.get_script().is_some() || kind_of(node) != NodeKind::Other)
        && is_a(node, ["Node2D", "Node3D"])
        && !is_a(node, ["Camera2D", "Camera3D", "AudioStreamPlayer2D", "AudioStreamPlayer3D"])
}

fn placed(node: Gd<Node>) -> Option<PlacedNode> {
    let position = position_of(&node)?.to_array().into();
    Some(PlacedNode { position, kind: kind_of(&node).into(), path: path_of(&node) })
}

fn is_theatre_node(node: &Gd<Node>) -> bool {
    paths::root().and_then(|root| root.get_node_or_null("StageRuntime")).is_some_and(|stage| is_part_of(&stage, node))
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

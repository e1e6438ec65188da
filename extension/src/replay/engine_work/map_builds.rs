//! Makes each stage of a navigation map's build take exactly one update of the navigation servers.
//!
//! The servers update after the scripts of each tick. They start a task for each changed region and map, and apply the
//! tasks that have finished. Here no task finishes in the update that started it, and all have finished by the next.
//! That is also their timing in plain Godot on an idle machine. If a build takes too long for a game in real time,
//! the next update is postponed, and a replay postpones it too.

use std::time::Duration;

use godot::classes::{
    GridMap, NavigationAgent2D, NavigationAgent3D, NavigationLink2D, NavigationLink3D, NavigationRegion2D,
    NavigationRegion3D, ProjectSettings, TileMap, TileMapLayer, match_class,
};
use godot::prelude::*;

use super::pool_gate::{Gate, HeldTasks, Limits, Pool};
use super::schedule::{self, LONGEST_WAIT};
use super::servers::Server;
use crate::globals::Local;
use crate::replay::tape::with_tape;
use crate::{clock, paths};

/// A game in real time waits for a build only until it is this old.
const REAL_TIME_WAIT: Duration = Duration::from_millis(4);
/// Agents that avoid each other stand still while updates are postponed, so a game that has them waits longer.
const REAL_TIME_WAIT_WITH_AVOIDANCE: Duration = Duration::from_millis(100);
/// A game that shows no sign of navigation has its maps looked at this seldom, in case unknown code fills them.
const TICKS_PER_LOOK: i32 = 60;
const REAL_TIME_LIMITS: Limits = Limits { closed: Duration::from_millis(150), gathering: Duration::from_millis(25) };
const STEPPED_LIMITS: Limits = Limits { closed: Duration::from_secs(2), gathering: Duration::from_millis(500) };

struct Builds {
    pool: Pool,
    /// Every game with tiles has a navigation map, but only one that uses navigation should spend time on a gate in
    /// each tick.
    is_navigation_used: bool,
    /// Whether the tree has had a node that may start to use navigation at any time.
    may_use_navigation: bool,
    /// The gate holds back the pool's new tasks while the servers update. See `pool_gate.rs`.
    gate: Option<Gate>,
    running: Option<HeldTasks>,
    is_postponed: bool,
    /// What the game last gave each server's `set_active`, which has no getter.
    are_active: [bool; 2],
}

fn with_builds<T>(work: impl FnOnce(&mut Builds) -> T) -> Option<T> {
    Local::MapBuilds.with(work)
}

pub(super) fn open(do_scripts_name_a_server: bool) {
    // On several threads, each agent's avoidance reads velocities that other agents are changing. Scripts that read
    // the setting do not see an override, and the engine does not save one that has its initial value.
    let setting = "navigation/avoidance/thread_model/avoidance_use_multiple_threads.debug";
    ProjectSettings::singleton().set_setting(setting, &false.to_variant());
    ProjectSettings::singleton().set_initial_value(setting, &false.to_variant());
    let builds = Builds {
        pool: Pool::new(),
        is_navigation_used: do_scripts_name_a_server,
        may_use_navigation: false,
        gate: None,
        running: None,
        is_postponed: false,
        are_active: [true; 2],
    };
    Local::MapBuilds.set(builds);
}

pub(super) fn close() {
    if let Some(mut builds) = Local::MapBuilds.take::<Builds>() {
        builds.after_update();
        builds.forget_running();
        builds.pool.collect_all();
    }
}

pub(super) fn node_added(node: &Gd<Node>) {
    if with_builds(|builds| builds.is_navigation_used) != Some(false) {
        return;
    }
    let is_used = match_class! { node.clone(),
        _ @ NavigationRegion2D => true,
        _ @ NavigationRegion3D => true,
        _ @ NavigationLink2D => true,
        _ @ NavigationLink3D => true,
        layer @ TileMapLayer => layer.get_tile_set().is_some_and(|tiles| tiles.get_navigation_layers_count() > 0),
        grid @ GridMap => grid.get("bake_navigation").booleanize(),
        _ @ TileMap => false,
        _ @ NavigationAgent2D => false,
        _ @ NavigationAgent3D => false,
        _ => return,
    };
    with_builds(|builds| (builds.is_navigation_used, builds.may_use_navigation) = (is_used, true));
}

/// A timer of zero seconds is the last moment before the servers update, and a call that it defers is the first after.
pub(super) fn tick_begins() {
    let before_update = |_: &[&Variant]| {
        if with_builds(Builds::may_build) == Some(true) {
            with_builds(Builds::before_update);
            Callable::from_fn("Theatre", |_| _ = with_builds(Builds::after_update)).call_deferred(&[]);
        }
    };
    let timer = paths::scene_tree().and_then(|mut tree| tree.create_timer_ex(0.0).process_in_physics(true).done());
    timer.map(|mut timer| timer.connect("timeout", &Callable::from_fn("Theatre", before_update)));
}

/// Does what `map_force_update` does, as one more update.
pub(super) fn force_update(server: Server, map: Rid) {
    let has_closed_gate = with_builds(|builds| {
        let is_between_updates = builds.gate.is_none();
        if is_between_updates {
            builds.wait_for_running(LONGEST_WAIT);
            builds.close_gate();
        }
        is_between_updates
    });
    server.call("map_force_update", &[map.to_variant()]);
    if has_closed_gate == Some(true) {
        with_builds(Builds::open_gate);
    }
}

pub(super) fn set_active(server: Server, is_active: bool) {
    let is_postponed = with_builds(|builds| {
        builds.are_active[server as usize] = is_active;
        builds.is_postponed
    });
    server.call("set_active", &[(is_active && is_postponed != Some(true)).to_variant()]);
}

impl Builds {
    fn may_build(&mut self) -> bool {
        if !self.is_navigation_used && !self.may_use_navigation && clock::frame() % TICKS_PER_LOOK != 1 {
            return false;
        }
        let mut has_new_map = false;
        for server in Server::BOTH {
            for map in server.list("get_maps", &[]) {
                let map = [map];
                if self.is_navigation_used || !server.list("map_get_regions", &map).is_empty() {
                    self.is_navigation_used = true;
                    return true;
                }
                has_new_map |= !server.call("map_get_iteration_id", &map).booleanize();
            }
        }
        has_new_map
    }

    fn before_update(&mut self) {
        if self.must_postpone() {
            with_tape(|tape| tape.written.postponed_navigation_ticks.push(clock::frame()));
            self.set_postponed(true);
        } else {
            self.close_gate();
        }
    }

    fn after_update(&mut self) {
        self.open_gate();
        if self.is_postponed {
            self.set_postponed(false);
        }
    }

    /// Waits for the running builds for as long as this game can.
    fn must_postpone(&mut self) -> bool {
        if schedule::was_navigation_postponed() {
            return true;
        }
        if schedule::waits_for_work() {
            self.wait_for_running(LONGEST_WAIT);
            return false;
        }
        let is_done = self.wait_for_running(REAL_TIME_WAIT)
            || has_avoidance() && self.wait_for_running(REAL_TIME_WAIT_WITH_AVOIDANCE);
        // The gate may also have held a task of the game's, which need not ever end.
        !is_done && self.running.as_ref().is_some_and(|tasks| tasks.released.elapsed() < LONGEST_WAIT)
    }

    /// Returns false if the running builds reach the age `limit` first.
    fn wait_for_running(&mut self, limit: Duration) -> bool {
        self.running.as_mut().is_none_or(|tasks| schedule::wait_until(tasks.released + limit, || tasks.are_done()))
    }

    fn forget_running(&mut self) {
        if let Some(tasks) = self.running.take() {
            self.pool.forget(tasks);
        }
    }

    fn close_gate(&mut self) {
        self.forget_running();
        let limits = if schedule::waits_for_work() { STEPPED_LIMITS } else { REAL_TIME_LIMITS };
        self.gate = self.gate.take().or_else(|| self.pool.close_gate(limits));
    }

    fn open_gate(&mut self) {
        if let Some(gate) = self.gate.take() {
            self.running = self.pool.open_gate(gate);
        }
    }

    fn set_postponed(&mut self, is_postponed: bool) {
        self.is_postponed = is_postponed;
        for server in Server::BOTH {
            server.call("set_active", &[(self.are_active[server as usize] && !is_postponed).to_variant()]);
        }
    }
}

fn has_avoidance() -> bool {
    Server::BOTH.into_iter().any(|server| {
        let mut agents = server.list("get_maps", &[]).into_iter().flat_map(|map| server.list("map_get_agents", &[map]));
        agents.any(|agent| server.call("agent_has_avoidance_callback", &[agent]).booleanize())
    })
}

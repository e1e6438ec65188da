//! Kills during launches, steps, markers and saves, and the check of the clips.

use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use super::processes::{Victim, during, engine_for};
use super::{Soak, Target};

/// A frame is missing, or the mover is not where the swarm's script puts it.
const DAMAGE: &str = "SELECT
    (SELECT last_frame - first_frame + 1 FROM clip) - count(*),
    count(*) FILTER (abs(x - (-7.5 + cos((frame - 1) / 60))) > 0.001
        AND NOT EXISTS (FROM gaps g WHERE reason = 'budget' AND motion.frame BETWEEN g.frame AND g.end_frame)),
    (SELECT count(*) FROM gaps WHERE reason = 'lost')
    FROM motion WHERE path = 'Actors/Actor0'";

fn launch() -> Value {
    json!({"action": "launch", "seed": 1, "args": ["--nodes=20", "--churn=2"]})
}

impl Soak {
    /// Plays the game that outlives servers a little further, and adds its id to `arguments`.
    fn for_the_game(&mut self, mut arguments: Value) -> Value {
        let game = self.game.get_or_insert_with(|| self.project.cli_call("game", launch()));
        let agent = if self.random.bool() { &self.steady } else { &self.visitor };
        agent.call("game_step", json!({"frames": self.random.u32(1..200), "game_id": game["game_id"]}));
        arguments["game_id"] = game["game_id"].clone();
        arguments
    }

    pub(super) fn mark(&mut self) {
        let marker = self.for_the_game(json!({"action": "add_marker"}));
        let marked = self.visitor.call("clips", marker);
        self.promise(Some(marked));
    }

    pub(super) fn ask_the_ring(&mut self) {
        let question = self.for_the_game(json!({"sql": DAMAGE}));
        let agent = if self.random.bool() { &self.steady } else { &self.visitor };
        assert_eq!(agent.call("clips_sql", question)["rows"], json!([[0, 0, 0]]));
    }

    pub(super) fn save_twice_at_once(&mut self) {
        let save = self.for_the_game(json!({"action": "save"}));
        let saves = thread::scope(|scope| {
            let saving = [&self.steady, &self.visitor].map(|agent| scope.spawn(|| agent.call("clips", save.clone())));
            saving.map(|saving| saving.join().unwrap())
        });
        saves.into_iter().for_each(|saved| self.promise(Some(saved)));
    }

    pub(super) fn kill_during(&mut self, target: Target, tool: &str, arguments: Value, within_ms: u64) {
        let arguments = self.for_the_game(arguments);
        let game_id = arguments["game_id"].clone();
        // The call is then not spent on connecting.
        self.visitor.call("clips", json!({"action": "status", "game_id": game_id}));
        let victim = Victim::new(match target {
            Target::Server => self.visitor.server_pid(),
            Target::Engine => self.game.take().unwrap()["pid"].as_u64().unwrap() as u32,
        });
        let (delay, mut was_killed) = (Duration::from_micros(self.random.u64(0..within_ms * 1000)), false);
        let result = during(&self.visitor, tool, arguments, |_| {
            thread::sleep(delay);
            was_killed = victim.kill();
        });
        self.promise(result.filter(|_| tool == "clips"));
        if target == Target::Engine {
            self.crashed = Some(game_id);
        }
        self.count(target, was_killed);
    }

    pub(super) fn kill_during_launch(&mut self, target: Target) {
        let (delay, mut was_killed) = (Duration::from_millis(self.random.u64(0..600)), false);
        during(&self.visitor, "game", launch(), |call| {
            let game = engine_for(&self.visitor, call, "--fixed-fps");
            thread::sleep(delay);
            let victim = if target == Target::Server { Some(self.visitor.server_pid()) } else { game };
            was_killed = victim.is_some_and(|victim| Victim::new(victim).kill());
        });
        if !was_killed {
            self.visitor = self.project.agent();
        }
        self.count(target, was_killed);
    }

    pub(super) fn kill_server_of_hung_game(&mut self) {
        let game_id = self.visitor.call("game", launch())["game_id"].take();
        let hang = json!({"action": "eval", "script": "while true:\n\tOS.delay_msec(5)", "game_id": game_id});
        let (delay, mut was_killed) = (Duration::from_millis(self.random.u64(0..300)), false);
        during(&self.visitor, "spatial_action", hang, |_| {
            thread::sleep(delay);
            was_killed = Victim::new(self.visitor.server_pid()).kill();
        });
        self.count(Target::Server, was_killed);
    }

    fn promise(&mut self, result: Option<Value>) {
        self.promised.extend(result.map(|result| result["clip_id"].as_str().unwrap().to_owned()));
    }

    /// Every clip that is due is there and whole. It is then deleted, so that late rounds cost no more than early ones.
    pub(super) fn check_clips(&mut self) {
        let list = self.steady.call("clips", json!({"action": "list", "token_budget": 5000}));
        assert!(list["problems"].is_null(), "{list}");
        let folder = fs::read_dir(self.project.root().join(".theatre/clips")).into_iter().flatten();
        for file in folder.map(|file| file.unwrap().file_name().into_string().unwrap()) {
            let id = file.strip_suffix(".duckdb").unwrap_or_else(|| panic!("{file} was left among the clips"));
            assert_eq!(self.steady.sql_on(&json!(id), DAMAGE), json!([[0, 0, 0]]), "{id} is damaged");
            // A crash's clip may have the id of a marker's that was still open.
            let crash_of = || self.steady.sql_on(&json!(id), "SELECT game_id FROM clip WHERE reason = 'crash'");
            self.crashed.take_if(|game_id| crash_of()[0][0] == *game_id);
            self.steady.call("clips", json!({"action": "delete", "clip_id": id}));
            self.whole.insert(id.into());
        }
        assert_eq!(self.crashed, None, "this game was killed, and left no clip");
        let open = list["open"].as_array().cloned().unwrap_or_default();
        assert!(self.game.is_some() || open.is_empty(), "no game is left to finish these: {list}");
        for id in self.promised.difference(&self.whole) {
            assert!(open.iter().any(|clip| clip["clip_id"] == *id), "{id} is lost");
        }
    }
}

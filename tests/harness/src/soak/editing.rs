//! Kills during Director's work.

use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use super::files::Files;
use super::processes::{Victim, during, engine_for};
use super::{Soak, Target};

impl Soak {
    pub(super) fn kill_during_edit(&mut self, target: Target, is_batch: bool) {
        self.read_a_scene();
        let edit = if is_batch { self.files.batch(&mut self.random) } else { self.files.single_edit(&mut self.random) };
        let victim = match target {
            Target::Server => self.visitor.server_pid(),
            Target::Engine => self.editor().expect("an editor has just answered"),
        };
        // Files are written in the last milliseconds of a batch, which chance alone would seldom hit.
        let aim = self.random.choice([None, Some(false), Some(true), Some(true)]).unwrap().filter(|_| is_batch);
        let delay = Duration::from_millis(self.random.u64(0..if is_batch { 400 } else { 40 }));
        let (victim, signs) = (Victim::new(victim), aim.map(|landed| (landed, self.files.sign_of_writing(landed))));
        let (mut was_killed, mut was_half_written) = (false, false);
        let result = during(&self.visitor, edit.tool, edit.arguments.clone(), |call| {
            let began = Instant::now();
            let is_due = || match &signs {
                Some((landed, before)) => self.files.sign_of_writing(*landed) != *before,
                None => began.elapsed() >= delay,
            };
            while !is_due() && !call.is_finished() {
                thread::sleep(Duration::from_micros(20));
            }
            was_killed = victim.kill();
            was_half_written = self.files.check_whole(&edit);
        });
        self.count(target, was_killed);
        self.soaked.caught_writing += u32::from(was_half_written);
        if self.editor().is_none() && self.random.bool() {
            let target = self.random.choice([Target::Server, Target::Engine]).unwrap();
            self.kill_during_editor_start(target);
            self.files.check_whole(&edit);
        }
        self.read_a_scene();
        let was_promised = result.is_some_and(|result| result["saved"] == true);
        self.files.settle(Some(&edit), was_promised);
    }

    /// This is also when a batch that was cut short is put right.
    fn kill_during_editor_start(&mut self, target: Target) {
        let (delay, mut was_killed) = (Duration::from_millis(self.random.u64(0..4000)), false);
        during(&self.visitor, "scene_read", json!({"scene_path": Files::any_scene()}), |call| {
            let Some(editor) = engine_for(&self.visitor, call, "--editor") else { return };
            let began = Instant::now();
            while began.elapsed() < delay && !call.is_finished() {
                thread::sleep(Duration::from_millis(5));
            }
            was_killed = Victim::new(if target == Target::Server { self.visitor.server_pid() } else { editor }).kill();
        });
        self.count(target, was_killed);
        *self.soaked.tally.entry("and killed again while the next editor started").or_default() +=
            u32::from(was_killed);
    }

    /// From either server, so that the editor is now one's and now the other's.
    fn read_a_scene(&mut self) {
        let agent = if self.random.u32(0..4) == 0 { &self.visitor } else { &self.steady };
        agent.call("scene_read", json!({"scene_path": Files::any_scene()}));
    }

    /// The one that holds a run lock in the project, which only the soak's servers start.
    pub(super) fn editor(&self) -> Option<u32> {
        self.project.pids_of("editor").pop()
    }
}

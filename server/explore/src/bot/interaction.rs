//! Presses and clicks to bring the game into states that it has not been in.

use super::{Bot, Played};
use crate::launcher::GameLauncher;
use crate::model::ModelUpdate;
use crate::random::{between, weighted};
use crate::route::{Control, Held, MouseInput, Move};

/// `TAP` and `LENGTHS` are the seconds for which a control is held.
const TAP: f32 = 0.07;
const LENGTHS: [f32; 6] = [0.05, 0.1, 0.1, 0.2, 0.4, 0.8];
/// A button with a higher penalty than this has ended the game, and is never clicked again.
const MAX_PENALTY: u32 = 999;

impl<S: GameLauncher> Bot<'_, S> {
    pub(super) async fn play_randomly(&mut self) -> Played {
        for _ in 0..self.rng.usize(3..12) {
            let kept = self.state.held & self.rng.u64(..);
            let held = (0..self.rng.usize(..3)).fold(kept, |held, _| held | self.random_control(0));
            let seconds = self.rng.choice(LENGTHS).unwrap_or(TAP);
            let mouse = if self.rng.f32() < self.mouse_share() / 2.0 { self.random_mouse_input() } else { None };
            self.play_move(Move { ticks: self.ticks(seconds), held, mouse }).await?;
        }
        Ok(())
    }

    /// Taps one input many times, holds it for long, or waits.
    pub(super) async fn repeat_input(&mut self) -> Played {
        let input = self.random_input();
        if self.rng.bool() {
            let held = if self.rng.bool() { input.held } else { 0 };
            for _ in 0..self.rng.usize(2..12) {
                self.hold(held, 0.5).await?;
            }
        } else {
            let rest = self.rng.choice([0.03, 0.03, 0.3]).unwrap_or(TAP);
            for _ in 0..self.rng.usize(3..24) {
                self.tap(&input, rest).await?;
            }
        }
        Ok(())
    }

    /// Goes to a landmark, or to where something new has happened, and tries a few inputs there.
    pub(super) async fn visit_landmark(&mut self) -> Played {
        let mut rng = self.rng.fork();
        let Some((level, body)) = self.steerable() else { return Ok(()) };
        let landmarks = level.landmarks.values().map(|landmark| (landmark.at, 1.0));
        let points = landmarks.chain(level.novelty_spots.iter().map(|at| (*at, 0.3)));
        let nearer = points.map(|(at, weight)| (at, weight / (8.0 + body.position.distance(at.into()))));
        let Some(point) = weighted(&mut rng, nearer) else { return Ok(()) };
        if self.visit(point.into(), rng.u32(..2)).await? {
            for _ in 0..rng.usize(..7) {
                let input = self.random_input();
                self.tap(&input, 0.05).await?;
            }
        }
        Ok(())
    }

    /// Repeats the inputs that took one variable through its known values, and then tries random ones.
    pub(super) async fn advance_variable(&mut self) -> Played {
        let values = &self.state.values;
        let Some(key) = self.episode.model.history.pick_changing(|key| values.contains_key(&key), &mut self.rng) else {
            return Ok(());
        };
        self.learn(ModelUpdate::VariableChosen(key));
        let (began, mut misses) = (self.state.frame, 0);
        while self.seconds_since(began) < 6.0 {
            let value = self.state.values[&key];
            let transition = self.episode.model.history.pick_transition(key, value, &mut self.rng);
            match transition.filter(|_| misses < 3 && self.rng.f32() < 0.93) {
                Some(transition) => {
                    if let Some(at) = transition.at.filter(|_| misses == 1) {
                        self.visit(at.into(), 0).await?;
                    }
                    self.tap(&transition.input, if misses == 2 { 0.5 } else { 0.03 }).await?;
                }
                None => {
                    let input = self.random_input();
                    self.tap(&input, 0.03).await?;
                }
            }
            misses = if self.state.values[&key] == value { misses + 1 } else { 0 };
            if misses > 8 {
                break;
            }
        }
        Ok(())
    }

    /// Tries to unpause, often with the input that paused. It returns false if the game is running or is left paused.
    pub(super) async fn leave_pause(&mut self) -> Played<bool> {
        if !self.state.is_paused || self.rng.f32() < 0.2 {
            return Ok(false);
        }
        let input = if self.rng.bool() { self.state.input.clone() } else { self.random_input() };
        self.hold(0, 0.1).await?;
        self.tap(&input, 0.3).await?;
        Ok(true)
    }

    /// Presses and releases an input, and then waits `rest` seconds. It skips a click whose button has gone.
    pub(super) async fn tap(&mut self, input: &Move, rest: f32) -> Played {
        if self.state.held & input.held != 0 {
            self.hold(0, 0.0).await?;
        }
        let is_there = |it: &MouseInput| !matches!(it, MouseInput::Click(path) if self.button_weight(path) == 0.0);
        let mouse = input.mouse.clone().filter(is_there);
        self.play_move(Move { ticks: self.ticks(TAP), held: input.held, mouse }).await?;
        self.hold(0, rest).await
    }

    /// Picks one control, occasionally two, or a mouse input.
    pub(super) fn random_input(&mut self) -> Move {
        let mouse = if self.rng.f32() < self.mouse_share() { self.random_mouse_input() } else { None };
        let movement = self.level_and_player().map_or(0, |(level, _)| level.controls.movement());
        let presses = if mouse.is_some() { 0 } else { 1 + usize::from(self.rng.f32() < 0.15) };
        Move { ticks: 0, held: (0..presses).fold(0, |held, _| held | self.random_control(movement)), mouse }
    }

    fn random_control(&mut self, rare: Held) -> Held {
        let weight_of = |(index, control): (usize, &Control)| {
            let penalty =
                if self.episode.search.is_random { 0 } else { self.episode.model.stats_of(control.name()).penalty };
            (1 << index, if rare >> index & 1 == 1 { 0.3 } else { 1.0 } / (1.0 + penalty as f32 / 4.0))
        };
        weighted(&mut self.rng, self.episode.input_space.controls.iter().enumerate().map(weight_of)).unwrap_or(0)
    }

    fn mouse_share(&self) -> f32 {
        let (input_space, buttons) = (&self.episode.input_space, self.state.buttons.len() as f32);
        let mouse_options = buttons + 4.0 * f32::from(input_space.clicks_anywhere) + f32::from(input_space.moves_mouse);
        let mouse_options = if self.steerable().is_some() { mouse_options.min(3.0) } else { 2.0 * mouse_options };
        mouse_options / (mouse_options + input_space.controls.len() as f32).max(1.0)
    }

    fn random_mouse_input(&mut self) -> Option<MouseInput> {
        let (mut rng, input_space) = (self.rng.fork(), &self.episode.input_space);
        let anywhere = MouseInput::ClickAt(input_space.viewport.map(|size| rng.i32(0..size)));
        let look = MouseInput::Look([300.0, 60.0].map(|most| between(&mut rng, -most, most) as i32));
        let free = [(anywhere, 4.0 * f32::from(input_space.clicks_anywhere)), (look, input_space.moves_mouse.into())];
        let buttons = self.state.buttons.iter().map(|path| (MouseInput::Click(path.clone()), self.button_weight(path)));
        weighted(&mut rng, buttons.chain(free))
    }

    fn button_weight(&self, path: &String) -> f32 {
        match self.episode.model.stats_of(path) {
            used if used.penalty > MAX_PENALTY || !self.state.buttons.contains(path) => 0.0,
            used => (1.0 + 10.0 / (1.0 + used.clicks as f32)) / (1.0 + used.penalty as f32),
        }
    }
}

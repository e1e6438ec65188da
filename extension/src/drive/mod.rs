//! Playing a game: steps, input, an agent's actions, playback and pictures.

mod actions;
mod code;
mod input;
mod monitor;
mod outbox;
mod pictures;
mod places;
mod portable;
mod sample;
mod schedule;
mod step;
mod waiting;
mod window;

use std::sync::{Arc, mpsc};

use godot::classes::Window;
use godot::prelude::*;
use theatre_background::Recorder;
use theatre_schema::engine::{ClockHandler, Job, serve_spatial_action};
use theatre_schema::{
    Error, FreezeRequest, GameState, PlaybackRequest, Request, Result, StepLog, StoppedBy, TakeStepLogRequest,
    TimedInput,
};
use theatre_storage::settings::Dashcam;

pub(crate) use self::code::{Formula, Getters};
use self::input::Injector;
use self::monitor::Monitor;
use self::pictures::Pictures;
use self::schedule::{Operation, Schedule, Scheduled};
use self::step::Step;
use self::window::FrozenWindow;
use crate::capture::Capture;
use crate::clock::{Clock, frame};
use crate::replay;

const MAX_FAILED_INPUTS: usize = 5;

/// Handles the rpcs that play the game.
pub(crate) struct Driver<'a> {
    pub(crate) drive: &'a mut Drive,
    pub(crate) clock: &'a mut Clock,
    pub(crate) capture: &'a Capture,
}

/// The state of input, steps and pictures that lasts from one frame to the next.
pub(crate) struct Drive {
    injector: Injector,
    pub(crate) getters: Getters,
    step: Option<Step>,
    /// The inputs that a replay has yet to play.
    playback: Option<Schedule>,
    monitor: Option<Monitor>,
    /// The errors of replayed inputs, which the step's result lists.
    failed_inputs: Vec<String>,
    /// `window` and `pictures` are absent in a headless game.
    window: Option<FrozenWindow>,
    pictures: Option<Pictures>,
}

impl Drive {
    pub(crate) fn new(root: &Gd<Window>, recorder: &Recorder, headless: bool, dashcam: &Dashcam) -> Self {
        let screenshot_interval = if dashcam.enabled { dashcam.screenshot_interval_sec } else { 0.0 };
        Self {
            injector: Injector::new(root, recorder, headless),
            getters: Getters::default(),
            step: None,
            playback: None,
            monitor: None,
            failed_inputs: Vec::new(),
            window: if headless { None } else { Some(FrozenWindow::new(root)) },
            pictures: if headless { None } else { Some(Pictures::new(root, recorder, screenshot_interval)) },
        }
    }

    /// Schedules inputs that the game plays by itself, until an agent sends input of its own.
    pub(crate) fn play(&mut self, timed_inputs: Vec<TimedInput>) -> Result<()> {
        self.playback = if timed_inputs.is_empty() { None } else { Some(Schedule::of_timed_inputs(timed_inputs)?) };
        Ok(())
    }

    /// Releases whatever an agent has left pressed.
    pub(crate) fn release_all(&mut self) {
        self.injector.release_all();
    }

    /// Records an agent's action, now that it is known whether the action filled a secret field.
    pub(crate) fn action_ended(&self) {
        self.injector.log.writer.flush();
    }

    /// Ends the playback, because an agent that sends input to a replay takes control of the game.
    fn take_over(&mut self) {
        replay::leave_tape();
        if self.playback.take().is_some() {
            self.release_all();
        }
    }
}

impl ClockHandler for Driver<'_> {
    fn freeze(&mut self, request: FreezeRequest) -> Result<GameState> {
        self.clock.frozen = request.frozen;
        Ok(self.clock.state())
    }

    fn take_step_log(&mut self, request: TakeStepLogRequest) -> Result<StepLog> {
        Ok(match &mut self.drive.step {
            Some(step) if request.from_frame == Some(step.from) => step.take_log(),
            step => StepLog { from_frame: step.as_ref().map(|step| step.from), ..StepLog::default() },
        })
    }

    fn playback(&mut self, request: PlaybackRequest) -> Result<GameState> {
        self.drive.play(request.timed_inputs)?;
        self.clock.plan(request.frame_lengths);
        Ok(self.clock.state())
    }
}

impl Driver<'_> {
    /// Call this when the first scene is ready and no frame has run.
    pub(crate) fn run_begins(&mut self) {
        self.drive.injector.log.listen();
        self.frame_begins();
    }

    /// Evaluates a step's expressions, and says whether the step may end now. Call this before the frame is recorded.
    pub(crate) fn evaluate_step(&mut self) -> bool {
        let Drive { step: Some(step), injector, .. } = &mut *self.drive else { return false };
        replay::without_taping(|| step.evaluate() || step.inputs.coming().any(|input| injector.lacks_target(input)))
    }

    /// Call this after the frame has been recorded, so that later input belongs to the next frame.
    pub(crate) fn frame_ended(&mut self) {
        self.drive.injector.log.frame_ended();
        if let Some(pictures) = &mut self.drive.pictures {
            pictures.frame_ended();
        }
        if self.drive.monitor.as_mut().is_some_and(|monitor| replay::without_taping(|| monitor.observe())) {
            self.end_moves(false);
        }
        if let Some(outcome) = self.drive.step.as_mut().and_then(|step| step.observe(self.capture)) {
            self.end_step(outcome);
        }
    }

    /// Delivers the next frame's input. It returns false if a failed input has ended the step, so the frame must wait.
    pub(crate) fn frame_begins(&mut self) -> bool {
        // Real events are taken now, so that a stray movement of the mouse does not become part of the step.
        if self.drive.step.is_some() {
            self.keep_window_alive();
        }
        self.drive.injector.log.frame_begins();
        self.drive.injector.send_window_changes();
        while let Some(due) = self.drive.playback.as_mut().and_then(Schedule::next_due) {
            if let Some(error) = self.perform(due).err().filter(|_| self.drive.failed_inputs.len() < MAX_FAILED_INPUTS)
            {
                self.drive.failed_inputs.push(format!("An input for frame {} failed: {error}", frame() + 1));
            }
        }
        while let Some(due) = self.drive.step.as_mut().and_then(|step| step.inputs.next_due()) {
            if let Err(error) = self.perform(due) {
                self.end_step(Err(error));
                self.drive.injector.log.frame_ended();
                return false;
            }
        }
        self.drive.injector.log.hand_to_engine();
        true
    }

    /// Does the main loop's essential work while the game is frozen.
    pub(crate) fn while_frozen(&mut self) {
        self.keep_window_alive();
    }

    fn keep_window_alive(&mut self) {
        let is_closing = self.clock.frozen && self.drive.window.as_mut().is_some_and(FrozenWindow::process_events);
        if is_closing {
            // The game may want to ask for confirmation before it closes, and it must be running to do so.
            self.clock.frozen = false;
        }
    }

    /// Ends a step under way, and lets the frame run in which the game quits.
    pub(crate) fn exit(&mut self) {
        self.clock.frozen = false;
        self.end_step(Ok(StoppedBy::Exit));
        self.end_moves(true);
    }

    fn perform(&mut self, due: Scheduled) -> Result<()> {
        match due.what {
            Operation::Input(input) => {
                let click = self.drive.injector.deliver(input, due.delivery)?;
                if let Some(step) = &mut self.drive.step {
                    step.clicks.extend(click);
                }
            }
            Operation::Action(request) => self.replay_action(request)?,
        }
        Ok(())
    }

    fn replay_action(&mut self, Request { method, body, .. }: Request) -> Result<()> {
        if !method.starts_with("SpatialAction.") {
            return Err(Error::invalid(format!("{method} is not an action.")));
        }
        let (answered, answer) = mpsc::channel();
        serve_spatial_action(self, Job::new(method, body, Arc::default(), move |result| drop(answered.send(result))));
        self.drive.action_ended();
        answer.try_recv().map_err(Error::internal)?.map(drop)
    }
}

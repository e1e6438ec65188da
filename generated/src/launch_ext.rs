//! The properties of a launch that depend on its mode.

use crate::launch::{Isolation, Mode, Permission, ProbeFiles, Replay};
use crate::{Launch, SavesMode};

impl Launch {
    /// The value of the column `clip.mode`.
    pub fn mode_name(&self) -> &'static str {
        match self.mode {
            Some(Mode::Play(_)) | None => "play",
            Some(Mode::Replay(_)) => "replay",
            Some(Mode::Scenario(_)) => "scenario",
            Some(Mode::Exploration(_)) => "exploration",
            Some(Mode::Terrain(_)) => "terrain",
            Some(Mode::Editor(_)) => "editor",
            Some(Mode::Import(_)) => "import",
        }
    }

    /// Whether the process runs in the background. Such a process may not use the network or start a program.
    pub fn is_hidden(&self) -> bool {
        !matches!(self.mode, Some(Mode::Play(_) | Mode::Editor(_)))
    }

    pub fn is_exploration(&self) -> bool {
        matches!(self.mode, Some(Mode::Exploration(_)))
    }

    pub fn starts_frozen(&self) -> bool {
        !matches!(self.mode, Some(Mode::Play(play)) if !play.frozen)
    }

    pub fn is_headless(&self) -> bool {
        match &self.mode {
            Some(Mode::Play(play)) => play.headless,
            Some(Mode::Replay(replay)) => replay.headless,
            _ => true,
        }
    }

    pub fn saves(&self) -> SavesMode {
        match self.mode {
            Some(Mode::Play(play)) => play.saves(),
            Some(Mode::Replay(_) | Mode::Terrain(_)) => SavesMode::Reset,
            _ => SavesMode::Empty,
        }
    }

    pub fn has_game_clock(&self) -> bool {
        self.is_exploration() || matches!(&self.mode, Some(Mode::Scenario(scenario)) if scenario.game_clock)
    }

    pub fn has_virtual_screen(&self) -> bool {
        !matches!(&self.mode, Some(Mode::Scenario(scenario)) if !scenario.virtual_screen)
    }

    pub fn replay(&self) -> Option<&Replay> {
        if let Some(Mode::Replay(replay)) = &self.mode { Some(replay) } else { None }
    }

    pub fn probes(&self) -> Option<&ProbeFiles> {
        match self.mode.as_ref()? {
            Mode::Replay(replay) => replay.probes.as_ref(),
            Mode::Scenario(scenario) => scenario.probes.as_ref(),
            Mode::Exploration(exploration) => exploration.probes.as_ref(),
            _ => None,
        }
    }
}

impl Isolation {
    pub fn allows(&self, permission: Permission) -> bool {
        self.allow.contains(&permission.into())
    }
}

//! Someone who plays a game in a window, with a real keyboard and mouse.

use std::time::{Duration, Instant};

use crate::{Display, Project, Started, eventually, kill};

/// An editor that is still loading ignores F5, so the key is pressed again after this long.
const BETWEEN_PRESSES: Duration = Duration::from_secs(15);

pub struct Person<'a> {
    /// The game, or the editor that has started it.
    pub game: Started,
    /// A game that the editor has started does not end with the editor.
    game_of_editor: Option<Project>,
    display: &'a Display,
    window: String,
}

impl<'a> Person<'a> {
    /// The project has the addons. `None` if the game ends before it listens.
    pub fn start(project: &Project, display: &'a Display, arguments: &[&str]) -> Option<Self> {
        let mut game = project.use_display(display).start_godot(&[&["--audio-driver", "Dummy"], arguments].concat());
        let pid = game.process.id();
        let window = eventually("the game's window", || {
            if game.process.try_wait().unwrap().is_some() {
                return Some(None);
            }
            project.engine_pids().contains(&pid).then(|| window_of(display, pid))?.map(Some)
        })?;
        Some(Self { game, game_of_editor: None, display, window }.focused())
    }

    /// Opens the project, which has the addons, in the editor and presses F5.
    pub fn start_from_editor(project: &Project, display: &'a Display) -> Self {
        let arguments = ["--editor", "--audio-driver", "Dummy", "--lsp-port", "0", "--dap-port", "0"];
        let editor = project.use_display(display).start_godot(&arguments);
        eventually("the editor's plugins", || project.pids_of("editor").pop());
        let mut pressed_at: Option<Instant> = None;
        let window = eventually("the game's window", || {
            let game = project.pids_of("game").pop();
            if game.is_none() && pressed_at.is_none_or(|at| at.elapsed() > BETWEEN_PRESSES) {
                display.xdotool(&["windowfocus", &window_of(display, editor.process.id())?, "sleep", "1", "key", "F5"]);
                pressed_at = Some(Instant::now());
            }
            window_of(display, game?)
        });
        Self { game: editor, game_of_editor: Some(project.clone()), display, window }.focused()
    }

    fn focused(self) -> Self {
        self.does("windowfocus WINDOW");
        self
    }

    /// Commands of xdotool, in which `WINDOW` stands for the game's.
    pub fn does(&self, commands: &str) {
        self.display.xdotool(&commands.replace("WINDOW", &self.window).split_whitespace().collect::<Vec<_>>());
    }
}

impl Drop for Person<'_> {
    fn drop(&mut self) {
        self.game_of_editor.iter().flat_map(|project| project.pids_of("game")).for_each(kill);
    }
}

fn window_of(display: &Display, pid: u32) -> Option<String> {
    display.xdotool(&["search", "--onlyvisible", "--pid", &pid.to_string()]).lines().next().map(String::from)
}

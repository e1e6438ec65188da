//! A display for what needs a window: a virtual one on Linux, and elsewhere the desktop.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::eventually;
use crate::locations::search_path;

pub struct Display {
    /// The value for `DISPLAY`.
    pub name: String,
    /// The display's server, and then its window manager.
    programs: Vec<Child>,
}

impl Display {
    pub fn start() -> Self {
        if !cfg!(target_os = "linux") {
            return Self { name: String::new(), programs: Vec::new() };
        }
        let mut server = program("Xvfb")
            .args(["-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("a test with a window needs Xvfb: run `cargo xtask fetch`");
        let mut number = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut number).unwrap();
        Self { name: format!(":{}", number.trim()), programs: vec![server] }
    }

    /// The editor cannot embed a game without one. For Linux alone.
    pub fn with_window_manager(mut self) -> Self {
        let mut openbox = program("openbox");
        openbox.env("DISPLAY", &self.name).stdout(Stdio::null()).stderr(Stdio::null());
        self.programs.push(openbox.spawn().expect("a test of an embedded game needs openbox"));
        eventually("the window manager", || self.xdotool(&["get_num_desktops"]).parse::<u32>().ok());
        self
    }

    /// Sends real input, or asks about windows. For Linux alone.
    pub fn xdotool(&self, arguments: &[&str]) -> String {
        let output = program("xdotool").args(arguments).env("DISPLAY", &self.name).output();
        String::from_utf8_lossy(&output.expect("a test with real input needs xdotool").stdout).trim().into()
    }
}

fn program(name: &str) -> Command {
    let mut command = Command::new(name);
    command.env("PATH", search_path());
    command
}

impl Drop for Display {
    fn drop(&mut self) {
        for program in self.programs.iter_mut().rev() {
            let _ = program.kill();
            let _ = program.wait();
        }
    }
}

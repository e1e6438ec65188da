//! A throwaway copy of a Godot project. When it goes, the engine's log is judged.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{Display, is_running, kill, repository, theatre, tool};

/// What marks a line of the engine's output as a fault.
const FAULTS: [&str; 4] = ["ERROR:", "panic", "handle_crash", "leaked"];
/// What the engine says of a machine with no sound card and no Vulkan.
const MACHINE_NOISE: [&str; 5] = ["ALSA", "status < 0", "ulkan", "VK_", "err != OK"];

#[derive(Clone)]
pub struct Project(Arc<Inner>);

struct Inner {
    root: PathBuf,
    environment: Mutex<BTreeMap<OsString, OsString>>,
    expected_errors: Mutex<Vec<String>>,
    scratch: TempDir,
}

/// An engine that was started as a person would start it. Dropping it ends it.
pub struct Started {
    pub process: Child,
    pub log: PathBuf,
    _project: Project,
}

impl Project {
    /// A copy of one of `tests/games/`.
    pub fn game(name: &str) -> Self {
        Self::copy_of(&repository().join("tests/games").join(name))
    }

    pub fn copy_of(source: &Path) -> Self {
        let project = Self::blank();
        for entry in WalkDir::new(source).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let path = project.root().join(entry.path().strip_prefix(source).unwrap());
            project.write(&path, fs::read(entry.path()).unwrap());
            // With these times, a launch need not read the assets to see that they have been imported.
            let modified = entry.metadata().unwrap().modified().unwrap();
            File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
        }
        project
    }

    /// Nothing but a `project.godot`, whose main scene is to be `main.tscn`.
    pub fn blank() -> Self {
        let scratch = tempfile::Builder::new().prefix("theatre-test-").tempdir().unwrap();
        // Every test runs where people's paths are awkward.
        let root = scratch.path().join("my game's földer");
        // The engine's settings and `user://` stay out of the real home folder.
        let homes = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "APPDATA"];
        let mut environment = BTreeMap::from(homes.map(|name| (name.into(), scratch.path().join("home").into())));
        environment.insert("GODOT_PATH".into(), tool("godot").into());
        environment.insert("PATH".into(), crate::locations::search_path());
        environment.insert("THEATRE_NO_DISPLAY".into(), "1".into());
        let project =
            Self(Arc::new(Inner { root, environment: environment.into(), expected_errors: Mutex::default(), scratch }));
        project.write("project.godot", "config_version=5\n\n[application]\n\nrun/main_scene=\"res://main.tscn\"\n");
        project
    }

    /// A game that is one node with one script. `script` may be indented with spaces.
    pub fn scripted(script: &str) -> Self {
        let project = Self::blank();
        let class = script.lines().find_map(|line| line.strip_prefix("extends ")).expect("the script extends a class");
        project.write("main.gd", script);
        let resource = "[ext_resource type=\"Script\" path=\"res://main.gd\" id=\"1\"]";
        let node = format!("[node name=\"Main\" type=\"{class}\"]\nscript = ExtResource(\"1\")");
        project.write("main.tscn", format!("[gd_scene format=3]\n\n{resource}\n\n{node}\n"));
        project
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// A place beside the project, which goes with it.
    pub fn scratch(&self) -> &Path {
        self.0.scratch.path()
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    /// The files that git would see, by their paths.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let ignored = |entry: &walkdir::DirEntry| entry.file_name() == ".godot" || entry.file_name() == ".theatre";
        let entries = WalkDir::new(self.root()).into_iter().filter_entry(|entry| !ignored(entry)).flatten();
        let name = |path: &Path| path.strip_prefix(self.root()).unwrap().to_string_lossy().replace('\\', "/");
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some((name(entry.path()), fs::read(entry.path()).ok()?))).collect()
    }

    /// For everything that is started from now on.
    pub fn set_env(&self, name: &str, value: impl AsRef<OsStr>) -> &Self {
        self.0.environment.lock().unwrap().insert(name.into(), value.as_ref().into());
        self
    }

    /// Without this, everything is headless.
    pub fn use_display(&self, display: &Display) -> &Self {
        self.set_env("DISPLAY", &display.name).set_env("THEATRE_NO_DISPLAY", "")
    }

    /// Lets lines with this text pass in the engine's log.
    pub fn expect_error(&self, text: &str) -> &Self {
        self.0.expected_errors.lock().unwrap().push(text.into());
        self
    }

    /// Any program, in the project's folder and environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in ["DISPLAY", "WAYLAND_DISPLAY", "THEATRE_PROJECT_DIR", "THEATRE_PORT"] {
            command.env_remove(name);
        }
        command.current_dir(self.root()).envs(self.0.environment.lock().unwrap().iter()).stdin(Stdio::null());
        command
    }

    /// Runs `theatre` to its end.
    pub fn cli(&self, arguments: &[&str]) -> Output {
        self.program(theatre()).args(arguments).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn cli_text(&self, arguments: &[&str]) -> String {
        let output = self.cli(arguments);
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{arguments:?} failed: {text}{}", String::from_utf8_lossy(&output.stderr));
        text.into()
    }

    /// A tool's result on the command line.
    #[track_caller]
    pub fn cli_call(&self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.cli_text(&[tool, &arguments.to_string()])).unwrap()
    }

    /// Starts the engine on the project, with no server involved.
    pub fn start_godot(&self, arguments: &[&str]) -> Started {
        let log = self.scratch().join(format!("godot_{}.log", fastrand::u32(..)));
        let file = File::create(&log).unwrap();
        let mut command = self.program(tool("godot"));
        command.args(["--path", "."]).args(arguments).stdout(file.try_clone().unwrap()).stderr(file);
        Started { process: command.spawn().unwrap(), log, _project: self.clone() }
    }

    /// Runs the engine to its end, with no server involved, and gives its output.
    pub fn run_godot(&self, arguments: &[&str], patience: Duration) -> Result<String, String> {
        let (mut godot, began, command) = (self.start_godot(arguments), Instant::now(), arguments.join(" "));
        loop {
            match godot.process.try_wait().unwrap() {
                Some(status) if status.success() => return Ok(godot.output()),
                Some(status) => return Err(format!("`godot {command}` ended with {status}")),
                None if began.elapsed() > patience => return Err(format!("`godot {command}` hangs")),
                None => std::thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    /// The processes that have a run file in the project.
    pub fn engine_pids(&self) -> Vec<u32> {
        self.0.engine_pids()
    }

    /// Those of them that are a `game`, or an `editor`.
    pub fn pids_of(&self, role: &str) -> Vec<u32> {
        self.0.living_runs().filter(|run| run["role"] == role).filter_map(pid_in).collect()
    }

    /// The faults in the engine's logs so far that were not expected.
    pub fn unexpected_errors(&self) -> Vec<String> {
        self.0.unexpected_errors()
    }
}

impl Inner {
    fn engine_pids(&self) -> Vec<u32> {
        self.living_runs().filter_map(pid_in).collect()
    }

    fn living_runs(&self) -> impl Iterator<Item = Value> {
        // Only the run lock vouches that a pid is still the engine's.
        let is_held =
            |run: &PathBuf| File::open(run.with_extension("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err());
        let runs = listing(&self.root.join(".theatre/run"), "json").filter(is_held);
        runs.filter_map(|run| serde_json::from_slice(&fs::read(run).ok()?).ok())
    }

    fn unexpected_errors(&self) -> Vec<String> {
        let expected = self.expected_errors.lock().unwrap();
        let mut faults = Vec::new();
        for log in listing(&self.root.join(".theatre/logs"), "log").chain(listing(self.scratch.path(), "log")) {
            let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
            let lines: Vec<_> = text.lines().collect();
            for (index, line) in lines.iter().enumerate() {
                let with_place = format!("{line}\n{}", lines.get(index + 1).unwrap_or(&""));
                let mut passing = expected.iter().map(String::as_str).chain(MACHINE_NOISE);
                if FAULTS.iter().any(|mark| line.contains(mark)) && !passing.any(|text| with_place.contains(text)) {
                    faults.push(with_place);
                }
            }
        }
        faults.dedup();
        faults
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        // A game whose server has just gone gets a moment to quit, so that errors on its way out count.
        let (began, pids) = (Instant::now(), self.engine_pids());
        while pids.iter().any(|pid| is_running(*pid)) && began.elapsed() < Duration::from_millis(1500) {
            std::thread::sleep(Duration::from_millis(20));
        }
        self.engine_pids().into_iter().for_each(kill);
        let mut faults = self.unexpected_errors();
        faults.truncate(10);
        if std::thread::panicking() {
            faults.iter().for_each(|fault| eprintln!("In the engine's log: {fault}"));
        } else {
            assert!(faults.is_empty(), "the engine's log has errors:\n{}", faults.join("\n"));
        }
    }
}

impl Started {
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into()
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn pid_in(run: Value) -> Option<u32> {
    Some(run["pid"].as_u64()? as u32)
}

fn listing(folder: &Path, extension: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

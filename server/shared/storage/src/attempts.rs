//! `.theatre/work/<game_id>/`: the log of what an isolated game tried to do outside itself. The game and its
//! supervisor append to it, and the server reads it, also after a crash.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::isolation::CopyDir;
use crate::state_dir::StateDir;
use crate::store::is_engine_file;

/// A guard gives a blocked TCP connection this host, which fails at once.
pub const UNREACHABLE_HOST: &str = "255.255.255.255";
/// A blocked UDP packet would be broadcast to that host, so it goes to this machine's port for discarded packets.
pub const DISCARDING_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 9);
/// A blocked lookup gets a name that is too malformed to be sent to a name server.
pub const UNRESOLVABLE_NAME: &str = "blocked..by..theatre";
/// Past this many entries only new targets are logged, so that a game which saves in every frame cannot fill the disk.
const MAX_REPEATS: usize = 100_000;
const MAX_TARGETS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    File,
    Network,
    Program,
    Script,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Blocked,
    Redirected,
    /// The script runs without some of its guards, so its calls may get through unlisted.
    Unguarded,
}

/// An entry of the log, and of an answer's `outside`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub kind: Kind,
    pub target: String,
    pub action: Action,
    pub count: u32,
    pub frame: i32,
    /// The errors that the blocked call caused, which are not counted as the game's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    /// The script stack of a blocked call, where it is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<String>,
    /// The functions that were to get the reply of a blocked request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handlers: Vec<String>,
}

/// What a game tells its supervisor just before its first script runs.
#[derive(Serialize, Deserialize)]
pub struct Started {
    pub pid: u32,
    /// Where in its memory the game keeps the running frame's number, as an `i32`.
    pub frame_address: u64,
    pub user_dir: PathBuf,
}

pub struct AttemptLog {
    pub folder: PathBuf,
    appended: usize,
    targets: HashSet<String>,
}

impl Attempt {
    pub fn new(kind: Kind, target: String, action: Action, frame: i32) -> Self {
        Self { kind, target, action, count: 1, frame, errors: Vec::new(), stack: Vec::new(), handlers: Vec::new() }
    }
}

impl AttemptLog {
    pub fn of(state: &StateDir, game_id: &str) -> Self {
        Self { folder: state.path(StateDir::WORK).join(game_id), appended: 0, targets: HashSet::new() }
    }

    /// A log that cannot be written must not stop the game, so a failure is not reported.
    pub fn append(&mut self, attempt: &Attempt) {
        let is_new = !self.targets.contains(&attempt.target);
        let is_full = if is_new { self.targets.len() >= MAX_TARGETS } else { self.appended >= MAX_REPEATS };
        if is_full {
            return;
        }
        self.appended += 1;
        self.targets.insert(attempt.target.clone());
        let Ok(line) = serde_json::to_string(attempt) else { return };
        let file = File::options().create(true).append(true).open(self.folder.join("attempts"));
        let _ = file.and_then(|mut file| file.write_all((line + "\n").as_bytes()));
    }

    /// Returns the complete entries from byte `offset` on, and moves `offset` past them.
    pub fn read_from(&self, offset: &mut u64) -> Vec<Attempt> {
        let mut bytes = Vec::new();
        let _ = File::open(self.folder.join("attempts")).and_then(|mut file| {
            file.seek(SeekFrom::Start(*offset))?;
            file.read_to_end(&mut bytes)
        });
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
        lines
            .inspect(|line| *offset += line.len() as u64)
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }

    /// The entries that no earlier call of this function has returned, in this process or another.
    pub fn take_new(&self) -> Vec<Attempt> {
        let file = self.folder.join("reported");
        let mut offset = fs::read_to_string(&file).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
        let attempts = self.read_from(&mut offset);
        if !attempts.is_empty() {
            let _ = fs::write(file, offset.to_string());
        }
        attempts
    }

    pub fn set_started(&self, started: &Started) -> io::Result<()> {
        fs::write(self.folder.join("started"), serde_json::to_vec(started)?)
    }

    pub fn started(&self) -> Option<Started> {
        serde_json::from_slice(&fs::read(self.folder.join("started")).ok()?).ok()
    }
}

/// Returns the game's own name for a file in its private copy, or `None` for the engine's logs and caches.
pub fn private_name(copy: &CopyDir, user_dir: &Path, file: &Path) -> Option<String> {
    let slashed = |path: &Path| path.to_string_lossy().replace('\\', "/");
    if let Some(name) = copy.relative(file) {
        Some(format!("res://{name}")).filter(|_| !name.starts_with(".godot/"))
    } else if let Ok(name) = file.strip_prefix(user_dir) {
        Some(format!("user://{}", slashed(name))).filter(|_| !is_engine_file(name))
    } else {
        let name = file.strip_prefix(copy.home()).ok()?;
        Some(slashed(name)).filter(|_| !name.iter().any(|part| is_cache(&part.to_string_lossy())))
    }
}

/// Whether a folder of this name holds a cache of the engine or of a graphics driver. Such a folder is kept from
/// one game to the next, since compiling shaders takes seconds.
pub fn is_cache(folder: &str) -> bool {
    folder.contains("shader_cache") || ["vulkan", "fontconfig", "nvidia", "radv_builtin_shaders"].contains(&folder)
}

/// Merges the attempts into one entry for each target, with its first frame. Blocked attempts come first.
pub fn summarise(attempts: impl IntoIterator<Item = Attempt>) -> Vec<Attempt> {
    let (mut summary, mut places) = (Vec::<Attempt>::new(), HashMap::new());
    for attempt in attempts {
        let place = *places.entry((attempt.kind, attempt.action, attempt.target.clone())).or_insert(summary.len());
        match summary.get_mut(place) {
            Some(known) => {
                (known.count, known.frame) = (known.count + attempt.count, known.frame.min(attempt.frame));
                let new: Vec<_> = attempt.errors.into_iter().filter(|error| !known.errors.contains(error)).collect();
                known.errors.extend(new);
            }
            None => summary.push(Attempt { stack: Vec::new(), handlers: Vec::new(), ..attempt }),
        }
    }
    summary.sort_by_key(|attempt| (attempt.action, attempt.kind));
    summary
}

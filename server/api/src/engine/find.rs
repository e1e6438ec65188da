//! Chooses the Godot that is to run a project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use regex::Regex;
use theatre_schema::{Error, ErrorCode, Result};
use tokio::process::Command;

use super::places::candidates;
use crate::project::Project;

/// Major, minor and patch.
type Version = [u32; 3];

const OLDEST: Version = [4, 5, 0];
const VERSION_DEADLINE: Duration = Duration::from_secs(20);

struct Engine {
    path: PathBuf,
    version: Version,
    has_dotnet: bool,
}

/// Chooses the first Godot that has the project's version. If there is none, it takes the nearest later version, and
/// then the nearest earlier one.
pub async fn find(project: &Project) -> Result<PathBuf> {
    Ok(choose(project).await?.path)
}

/// Chooses a Godot for an editor that opens the real project. It refuses one that would rewrite the project's
/// `.csproj`.
pub(crate) async fn find_editor(project: &Project) -> Result<PathBuf> {
    let engine = choose(project).await?;
    match dotnet_sdk(project) {
        Some((file, wanted)) if engine.has_dotnet && wanted != engine.version => {
            let [wanted, found] =
                [wanted, engine.version].map(|version| version.map(|part| part.to_string()).join("."));
            let message = format!("{file} is for Godot {wanted}, and the editor of Godot {found} would rewrite it.");
            Err(Error::new(ErrorCode::GodotNotFound, message).suggest(format!(
                "Set GODOT_PATH to the .NET build of Godot {wanted}, or upgrade the project by opening it in {found}."
            )))
        }
        _ => Ok(engine.path),
    }
}

async fn choose(project: &Project) -> Result<Engine> {
    let (needs_dotnet, sdk) = (project.uses_csharp(), dotnet_sdk(project).map(|(_, version)| version));
    let saved_by = project.setting("application/config/features").and_then(|features| parse_version(&features));
    let wanted = sdk.or(saved_by);
    // Only a .NET project states the patch version that it needs.
    let exact_parts = if sdk.is_some() { 3 } else { 2 };
    let (mut usable, mut first_problem) = (Vec::new(), None);
    for path in candidates() {
        match examine(&path, needs_dotnet).await {
            Ok(engine) if wanted.is_none_or(|it| it[..exact_parts] == engine.version[..exact_parts]) => {
                return Ok(engine);
            }
            Ok(engine) => usable.push(engine),
            Err(problem) => drop(first_problem.get_or_insert(format!("{} {problem}.", path.display()))),
        }
    }
    let wanted = wanted.unwrap_or_default();
    let distance = |Engine { version, .. }: &Engine| {
        (version[..2] < wanted[..2], version[0].abs_diff(wanted[0]), version[1].abs_diff(wanted[1]))
    };
    usable.into_iter().min_by_key(distance).ok_or_else(|| {
        let build = if needs_dotnet { "the .NET build of Godot" } else { "Godot" };
        Error::new(ErrorCode::GodotNotFound, first_problem.unwrap_or("Godot is not on PATH.".into()))
            .suggest(format!("Set GODOT_PATH to the executable of {build} {}.{} or later.", OLDEST[0], OLDEST[1]))
    })
}

/// Asks an executable for its version. The error says why Theatre cannot use it.
async fn examine(path: &Path, needs_dotnet: bool) -> Result<Engine, String> {
    if cfg!(target_os = "linux") && path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("exe")) {
        return Err("is Godot for Windows, which cannot load the library of Theatre for Linux. \
                    In WSL, use Godot for Linux, or have the agent start theatre.exe"
            .into());
    }
    let asking = Command::new(path).arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(VERSION_DEADLINE, asking).await.map_err(|_| "does not answer --version")?;
    let output = output.map_err(|cause| format!("cannot be run: {cause}"))?;
    let output = String::from_utf8_lossy(&output.stdout);
    let mut numbered = output.lines().map(str::trim).filter(|line| line.starts_with(|first: char| first.is_numeric()));
    let (text, version) =
        numbered.find_map(|line| Some((line, parse_version(line)?))).ok_or("is not Godot: it printed no version")?;
    let has = |feature| text.split('.').any(|part| part == feature);
    if version < OLDEST {
        Err(format!("is Godot {text}, which is too old"))
    } else if has("double") {
        Err(format!("is Godot {text}, a double-precision build, and Theatre works with single precision only"))
    } else if needs_dotnet && !has("mono") {
        Err(format!("is Godot {text}, without .NET, and this is a C# project"))
    } else {
        Ok(Engine { path: path.into(), version, has_dotnet: has("mono") })
    }
}

/// The name of the project's `.csproj`, and the version of Godot that it is for.
fn dotnet_sdk(project: &Project) -> Option<(String, Version)> {
    let names = fs::read_dir(&project.root).ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| name.ends_with(".csproj")).find_map(|name| {
        let version = parse_version(project.read(&name).split_once("Godot.NET.Sdk/")?.1)?;
        Some((name, version))
    })
}

fn parse_version(text: &str) -> Option<Version> {
    let found = Regex::new(r"(\d+)\.(\d+)(?:\.(\d+))?").expect("a valid pattern").captures(text)?;
    Some([1, 2, 3].map(|part| found.get(part).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0)))
}

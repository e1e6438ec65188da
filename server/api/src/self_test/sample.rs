//! The sample game's files.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::TempDir;
use theatre_storage::isolation::DATA_HOME;
use theatre_storage::run::Role;

use crate::project::Project;
use crate::{games, link};

pub(super) const PLAYED_SCRIPT: &str = include_str!("sample/played.gd");
const ISOLATED_SCRIPT: &str = include_str!("sample/isolated.gd");
const SLOW_SCRIPT: &str = include_str!("sample/slow.gd");
const REMOVAL_DEADLINE: Duration = Duration::from_secs(10);
const REMOVAL_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Sample {
    pub(super) project: Project,
    /// The folder that `user://` would be if a person ran the sample.
    pub(super) saves: PathBuf,
    folder: TempDir,
}

impl Sample {
    pub(super) fn create(inside: Option<&Project>) -> Result<Self> {
        let create = |parent: PathBuf| tempfile::Builder::new().prefix("theatre-doctor-").tempdir_in(parent);
        let in_project = inside.and_then(|project| create(project.state_folder("").ok()?).ok());
        let folder =
            in_project.map_or_else(|| create(env::temp_dir()), Ok).context("cannot make a temporary folder")?;
        let (root, name) = (folder.path().join("game"), folder.path().file_name().unwrap_or_default());
        fs::create_dir(&root)?;
        let settings = format!(
            "config_version=5\n\n[application]\n\nrun/main_scene=\"res://played.tscn\"\n\
             config/use_custom_user_dir=true\nconfig/custom_user_dir_name={name:?}\n"
        );
        fs::write(root.join("project.godot"), settings)?;
        add_scene(&root, "played", PLAYED_SCRIPT)?;
        add_scene(&root, "isolated", ISOLATED_SCRIPT)?;
        add_scene(&root, "slow", SLOW_SCRIPT)?;
        // On Windows, Godot goes by the variable and `dirs` does not.
        let data_home = env::var_os(DATA_HOME).filter(|_| cfg!(windows)).map(PathBuf::from).or_else(dirs::data_dir);
        let saves = data_home.context("this user has no folder for application data")?.join(name);
        Ok(Self { project: Project::locate(Some(&root))?, saves, folder })
    }

    pub(super) async fn remove(self) -> Result<()> {
        for run in link::running(&self.project, Role::Game) {
            games::kill(&self.project, &run.id, run.pid).await?;
        }
        let began = Instant::now();
        for folder in [&self.saves, self.folder.path()] {
            // A game that is ending may still write a file, or on Windows keep one open.
            while let Some(cause) = fs::remove_dir_all(folder).err().filter(|_| folder.exists()) {
                if began.elapsed() > REMOVAL_DEADLINE {
                    return Err(cause).with_context(|| format!("Delete {} yourself", folder.display()));
                }
                tokio::time::sleep(REMOVAL_PAUSE).await;
            }
        }
        Ok(())
    }
}

fn add_scene(root: &Path, name: &str, script: &str) -> Result<()> {
    fs::write(root.join(format!("{name}.gd")), script)?;
    let scene = format!(
        "[gd_scene format=3]\n\n[ext_resource type=\"Script\" path=\"res://{name}.gd\" id=\"1\"]\n\n\
         [node name=\"Main\" type=\"Node\"]\nscript = ExtResource(\"1\")\n"
    );
    Ok(fs::write(root.join(format!("{name}.tscn")), scene)?)
}

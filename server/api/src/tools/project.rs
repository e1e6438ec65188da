//! The one action of the `project` tool that needs no editor.

use std::path::{Path, PathBuf};

use theatre_schema::tools::DirectorProjectTool;
use theatre_schema::{Changes, Error, ErrorCode, ProjectCreateRequest, ProjectCreateResult, Result};
use theatre_storage::files::create_file;

use crate::engine;

pub(super) struct Handler<'a> {
    /// The folder of the new project. `None` means the working directory.
    pub(super) folder: Option<&'a Path>,
    pub(super) dry_run: bool,
}

impl DirectorProjectTool for Handler<'_> {
    async fn project_create(&self, request: ProjectCreateRequest) -> Result<ProjectCreateResult> {
        let folder = resolve_folder(self.folder.unwrap_or(Path::new(".")))?;
        if let Some(outer) = folder.ancestors().find(|above| above.join("project.godot").exists()) {
            return Err(Error::new(ErrorCode::Conflict, format!("{} is a project already.", outer.display()))
                .suggest("Give a `project_path` outside it."));
        }
        let (file, settings) =
            (folder.join("project.godot"), engine::first_settings(&folder, &request.name, request.renderer()));
        if !self.dry_run {
            create_file(&file, settings.as_bytes()).map_err(Error::io(&file))?;
        }
        let diff = format!("--- res://project.godot\n{}", theatre_text::unified_diff("", &settings));
        let changes = Changes { diff, saved: !self.dry_run, ..Changes::default() };
        Ok(ProjectCreateResult { path: folder.display().to_string(), changes: Some(changes) })
    }
}

fn resolve_folder(given: &Path) -> Result<PathBuf> {
    let given = std::path::absolute(given).map_err(Error::io(given))?;
    let folder = given.parent().filter(|_| given.ends_with("project.godot")).unwrap_or(&given);
    // Links and `..` can be resolved only in the part of the path that exists.
    let known = folder
        .ancestors()
        .find_map(|above| Some(dunce::canonicalize(above).ok()?.join(folder.strip_prefix(above).ok()?)));
    Ok(known.unwrap_or(folder.into()).components().collect())
}

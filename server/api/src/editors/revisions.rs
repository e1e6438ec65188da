//! Reads earlier versions of scenes from git, for `scene_diff`.

use std::path::Path;
use std::process::Stdio;

use theatre_schema::engine::Rpc;
use theatre_schema::{Error, ErrorCode, ReadScenePairRequest, Request, Result, Revision, decode};
use tokio::process::Command;

use crate::project::Project;

pub(super) async fn read_requested(project: &Project, operations: &[Request]) -> Result<Vec<Revision>> {
    let mut revisions = Vec::new();
    for operation in operations.iter().filter(|operation| operation.method == ReadScenePairRequest::METHOD) {
        let ReadScenePairRequest { a, b } = decode(&operation.body)?;
        for name in [a, b] {
            if let Some((commit, path)) = split(&name) {
                let contents = read_from_git(project, commit, &path).await?;
                revisions.push(Revision { path: format!("res://{path}"), name, contents });
            }
        }
    }
    Ok(revisions)
}

/// Splits a name such as `HEAD~1:res://a.tscn` or `main:a.tscn` into a commit and a path. `None` for a plain path such
/// as `res://a.tscn` or `C:\game\a.tscn`.
fn split(name: &str) -> Option<(&str, String)> {
    let (commit, path) = name.trim().split_once(':')?;
    let is_revision = !commit.is_empty() && !path.starts_with("//") && !Path::new(name.trim()).is_absolute();
    if is_revision { Some((commit, path.trim_start_matches("res://").replace('\\', "/"))) } else { None }
}

async fn read_from_git(project: &Project, commit: &str, path: &str) -> Result<Vec<u8>> {
    if path.split('/').any(|part| part == "..") {
        return Err(Error::invalid(format!("`{path}` is outside the project.")));
    }
    let mut git = Command::new("git");
    git.args(["cat-file", "blob", "--end-of-options", &format!("{commit}:./{path}")]);
    let output = git.current_dir(&project.root).stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output =
        output.map_err(|cause| Error::new(ErrorCode::Unavailable, format!("git could not be run: {cause}.")))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(
            ErrorCode::FileNotFound,
            format!("git could not read {path} at {commit}: {}", stderr.trim()),
        )
        .suggest("Give a commit and a path in the project, as in HEAD:levels/one.tscn."));
    }
    Ok(output.stdout)
}

//! Every file that the game can read, and the other names that a file goes by.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::{self, Found, below};
use crate::symlinks;

#[derive(Default)]
pub(crate) struct Inventory {
    pub files: FxHashSet<String>,
    /// The files that a `.gdignore` hides from the editor.
    pub ignored: FxHashSet<String>,
    pub symlinks: Vec<String>,
    /// Each symlink to a folder of the project, with that folder's real path.
    linked_folders: Vec<(String, String)>,
    by_lower_case: FxHashMap<String, String>,
}

impl Inventory {
    pub fn of_project() -> Self {
        let mut inventory = Self::default();
        files::walk(true, &mut |Found { path, metadata, is_symlink, is_ignored }| {
            if is_symlink {
                inventory.symlinks.push(path.clone());
            }
            if metadata.is_dir() {
                let real = is_symlink.then(|| symlinks::real_path(&path)).flatten();
                inventory.linked_folders.extend(real.map(|real| (path, real)));
                return;
            }
            inventory.ignored.extend(is_ignored.then(|| path.clone()));
            inventory.by_lower_case.insert(path.to_lowercase(), path.clone());
            inventory.files.insert(path);
        });
        inventory
    }

    /// The real path of the file that `path` opens, if it differs. `path` may go through a symlinked folder, or differ
    /// in letter case, which works on Windows and macOS.
    pub fn other_name(&self, path: &str) -> Option<String> {
        let spelt = self.files.get(path).or_else(|| self.by_lower_case.get(&path.to_lowercase()))?;
        let mut linked = self.linked_folders.iter().rev();
        let real = linked.find_map(|(link, folder)| {
            Some(folder.strip_suffix('/').unwrap_or(folder).to_owned() + below(spelt, link)?)
        });
        Some(real.unwrap_or_else(|| spelt.clone())).filter(|name| name != path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains(path) || self.other_name(path).is_some()
    }

    /// Whether `path` goes through a symlink to a file that is also listed under its real path.
    pub fn is_duplicate(&self, path: &str) -> bool {
        self.symlinks.iter().any(|link| below(path, link).is_some())
            && symlinks::real_path(path).is_some_and(|real| self.files.contains(&real))
    }
}

//! Every file that the game can read, and the other names that a file goes by.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::{self, Found, below};
use crate::symlinks;

#[derive(Default)]
pub(crate) struct Inventory {
    pub files: FxHashSet<String>,
    /// Those of them that a `.gdignore` hides from the editor.
    pub ignored: FxHashSet<String>,
    /// To files and to folders.
    pub symlinks: Vec<String>,
    /// Each link to a folder of the project, with that folder.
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

    /// The file that `path` opens, if that is not its own path. It may lead through a link to a folder, or differ in
    /// letter case, which works on Windows and macOS.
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

    /// Whether the contents at `path` are also those of a file that is reached through no link.
    pub fn is_duplicate(&self, path: &str) -> bool {
        self.symlinks.iter().any(|link| below(path, link).is_some())
            && symlinks::real_path(path).is_some_and(|real| self.files.contains(&real))
    }
}

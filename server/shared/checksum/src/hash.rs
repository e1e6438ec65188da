//! Hashes values without the parts that differ in every run. Clips hold these hashes, so the function must be the same
//! in every release and on every system, which the hashers of Rust and its common crates do not promise.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use theatre_schema::Variant;
use theatre_schema::variant::Kind;
use theatre_state::{with_ids_replaced, without_counters};
use theatre_storage::isolation::CopyDir;
use theatre_storage::spool::SECRET_MASK;
use theatre_storage::state_dir::StateDir;

/// The lowest 24 bits of an instance id are only its slot.
const LEAST_NODE_ID: i64 = 1 << 24;
/// The instance id of a `RefCounted` has its highest bit set and the next ones clear, so it is below this number.
const REF_COUNTED_IDS_END: i64 = i64::MIN + (1 << 56);

#[inline]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243F_6A88_85A3_08D3) * 0x9E37_79B9_7F4A_7C15;
    ((product >> 64) as u64 ^ product as u64).wrapping_add(hash.rotate_left(23))
}

pub(crate) fn of_text(text: &str) -> u64 {
    text.as_bytes().chunks(8).fold(text.len() as u64, |hash, chunk| {
        mix(hash, chunk.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)))
    })
}

/// The hash of a value. It is all zeros for a property that does not exist, and for a zero in a transform.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ValueHash {
    pub(crate) content: u64,
    /// The paths of the nodes in the value. They are kept apart, because they depend on when the value was sampled.
    pub(crate) node_paths: u64,
    pub(crate) is_masked: bool,
}

impl ValueHash {
    pub(crate) fn of_numbers(numbers: &[f32]) -> Self {
        let content = numbers.iter().fold(0, |hash, number| mix(hash, number.to_bits().into()));
        if numbers.iter().all(|number| *number == 0.0) { Self::default() } else { Self { content, ..Self::default() } }
    }
}

pub(crate) struct ValueHasher {
    project: String,
    data_home: String,
    /// For the instance id of each node so far, a hash that identifies the node in any run.
    pub(crate) node_keys: FxHashMap<i64, u64>,
}

impl ValueHasher {
    pub(crate) fn new(project: &Path, data_home: &Path) -> Self {
        Self {
            project: as_godot_writes(project),
            data_home: as_godot_writes(data_home),
            node_keys: FxHashMap::default(),
        }
    }

    pub(crate) fn hash(&self, value: &Variant) -> ValueHash {
        let mut hash = ValueHash::default();
        if !matches!(value.kind, Some(Kind::Cut(_))) {
            self.add(Some(value), &mut hash);
        }
        hash
    }

    fn add(&self, value: Option<&Variant>, hash: &mut ValueHash) {
        let (tag, word) = match value.and_then(|value| value.kind.as_ref()) {
            None => (0, 0),
            Some(Kind::Boolean(boolean)) => (1, u64::from(*boolean)),
            Some(Kind::Integer(id)) if *id > i64::MIN + 1 && *id < REF_COUNTED_IDS_END => (2, 0),
            Some(Kind::Integer(integer)) => match self.node_keys.get(integer).filter(|_| *integer >= LEAST_NODE_ID) {
                Some(key) => (2, *key),
                // A variable that edited code has made a float still has the same value.
                None if *integer as f64 as i64 == *integer => (3, (*integer as f64).to_bits()),
                None => (10, *integer as u64),
            },
            Some(Kind::Real(real)) => (3, real.to_bits()),
            Some(Kind::Text(text) | Kind::Cut(text)) => {
                hash.is_masked |= text.contains(SECRET_MASK);
                (4, self.text(text))
            }
            Some(Kind::List(list)) => {
                list.items.iter().for_each(|item| self.add(Some(item), hash));
                (5, list.items.len() as u64)
            }
            Some(Kind::Map(map)) => {
                let parts = map.entries.iter().flat_map(|entry| [&entry.key, &entry.value]);
                parts.for_each(|part| self.add(part.as_ref(), hash));
                (6, map.entries.len() as u64)
            }
            Some(Kind::Tuple(tuple)) => (7, tuple.numbers.iter().fold(0, |all, part| mix(all, part.to_bits()))),
            Some(Kind::Object(resource)) if resource.path.contains("://") => (8, self.text(&resource.path)),
            Some(Kind::Object(object)) => {
                hash.node_paths = mix(hash.node_paths, self.text(&object.path));
                (9, of_text(&object.class))
            }
        };
        hash.content = mix(mix(hash.content, tag), word);
    }

    /// Hashes the indices and keys that lead through a variable's containers.
    pub(crate) fn keys(&self, keys: &str) -> u64 {
        with_ids_replaced(keys, |_| 0).split(':').fold(0, |hash, step| match step.parse() {
            Ok(number) => mix(hash, self.hash(&Kind::Integer(number).into()).content),
            // A node that is a key is named by the path that it had when it was first sampled.
            Err(_) if step.contains('/') => hash,
            Err(_) => mix(hash, self.text(step)),
        })
    }

    fn text(&self, text: &str) -> u64 {
        of_text(&without_counters(&self.without_folders(text)))
    }

    /// Removes the folders of `res://` and `user://`, which differ between a game and its private copies.
    fn without_folders<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let has = |folder: &str| !folder.is_empty() && text.contains(folder);
        let mut plain = Cow::Borrowed(text);
        if has(&self.project) {
            plain = text.split(&self.project).map(after_copy_folder).collect::<String>().into();
        }
        if has(&self.data_home) {
            plain = plain.replace(&self.data_home, "").into();
        }
        plain
    }
}

fn as_godot_writes(folder: &Path) -> String {
    folder.to_string_lossy().replace('\\', "/")
}

/// `path` is what follows the project's folder in a text.
fn after_copy_folder(path: &str) -> &str {
    let copies = as_godot_writes(&StateDir::of("/".as_ref()).path(CopyDir::FOLDER).join(""));
    let Some(numbered) = path.strip_prefix(&copies) else { return path };
    let (inside, copy) =
        (numbered.trim_start_matches(|it: char| it.is_ascii_digit()), CopyDir::new(PathBuf::from("/")));
    [copy.data_home(), copy.root]
        .iter()
        .find_map(|folder| inside.strip_prefix(&as_godot_writes(folder)))
        .unwrap_or(path)
}

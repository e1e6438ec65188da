//! Chooses the rows of `object_paths`. The number of paths grows with the product of the holders along them, so only a
//! shortest path to each object is sure to be listed. A small game has room for all the others.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_schema::ObjectPathRow;
use theatre_state::{Holder, ObjectId};

/// The names along a linked list would otherwise grow with the square of its length.
const DEEPEST: usize = 16;
/// These limit the paths that are neither direct nor shortest: their depth, their number, and how many start at one
/// variable in an average frame.
const DEEPEST_EXTRA: usize = 6;
const MOST_EXTRAS: usize = 20_000;
const MOST_EXTRAS_OF_VARIABLE: i64 = 256;
/// Each move of an object renames all that it holds. These limit the rows and the work for a large one that moves
/// often, in proportion to the number of holdings.
const PATHS_PER_HOLDING: usize = 4;
const TRIES_PER_HOLDING: usize = 32;
const LEAST_PATHS: usize = 200_000;
const LEAST_TRIES: usize = 10_000_000;

/// A variable, or an item of its containers.
#[derive(Clone)]
pub(super) struct Place {
    /// The script of a static variable.
    pub(super) script: Option<String>,
    pub(super) name: String,
}

/// A period in which a place held one object.
pub(super) struct Holding {
    pub(super) holder: Holder,
    pub(super) place: Arc<Place>,
    pub(super) object: ObjectId,
    pub(super) frame: i32,
    pub(super) end_frame: i32,
}

#[derive(Clone, Copy)]
struct Path {
    /// The indices of the path's first and last holding.
    first: usize,
    last: usize,
    /// The index of the path without its last holding, in the level above.
    parent: usize,
    frame: i32,
    end_frame: i32,
    is_shortest: bool,
}

pub(super) struct Paths {
    /// These are sorted by their holder.
    holdings: Vec<Holding>,
    /// The paths of each depth, starting with the direct holders.
    levels: Vec<Vec<Path>>,
}

/// The periods in which each object has a path, as the last frame by the object and the first frame.
#[derive(Default)]
struct Reached(BTreeMap<(ObjectId, i32), i32>);

impl Place {
    /// A static variable is named like `res://rules.gd:deck`.
    pub(super) fn new(holder: Holder, variable: &str, keys: &str) -> Self {
        let of_script = variable.rsplit_once(':').filter(|_| holder == Holder::Static);
        let (script, variable) = of_script.map_or((None, variable), |(script, name)| (Some(script.into()), name));
        Self { script, name: if keys.is_empty() { variable.into() } else { format!("{variable}:{keys}") } }
    }
}

pub(super) fn list(mut holdings: Vec<Holding>) -> Paths {
    // Of equally short paths, the first one found counts. Comparing lengths puts `slots:3` before `slots:10`.
    fn order(it: &Holding) -> impl Ord {
        (it.holder, Reverse(it.end_frame - it.frame), it.place.name.len(), &it.place.name, &it.place.script, it.frame)
    }
    holdings.sort_unstable_by(|a, b| order(a).cmp(&order(b)));
    let mut paths = Paths { holdings, levels: vec![Vec::new(); DEEPEST] };
    let _ = paths.add_shortest();
    let _ = paths.add_extras();
    paths
}

impl Paths {
    fn add_shortest(&mut self) -> ControlFlow<()> {
        let mut reached = Reached::default();
        let direct = self.holdings.iter().enumerate().filter(|(_, it)| !matches!(it.holder, Holder::Object(_)));
        for (index, &Holding { frame, end_frame, .. }) in direct {
            self.levels[0].push(Path { first: index, last: index, parent: 0, frame, end_frame, is_shortest: false });
        }
        self.levels[0].sort_by_key(|path| Reverse(path.end_frame - path.frame));
        for path in &mut self.levels[0] {
            path.is_shortest = reached.add(self.holdings[path.last].object, path.frame, path.end_frame);
        }
        let mut room = LEAST_PATHS + PATHS_PER_HOLDING * self.holdings.len();
        let mut tries = LEAST_TRIES + TRIES_PER_HOLDING * self.holdings.len();
        for level in 1..DEEPEST {
            let (above, below) = self.levels.split_at_mut(level);
            for (index, parent) in above[level - 1].iter().enumerate().filter(|(_, path)| path.is_shortest) {
                for path in longer_paths(&self.holdings, index, parent) {
                    spend(&mut tries)?;
                    if path.lasts() && reached.add(self.holdings[path.last].object, path.frame, path.end_frame) {
                        spend(&mut room)?;
                        below[0].push(Path { is_shortest: true, ..path });
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn add_extras(&mut self) -> ControlFlow<()> {
        let first = self.holdings.iter().map(|it| it.frame).min().unwrap_or(0);
        let last = self.holdings.iter().map(|it| it.end_frame).max().unwrap_or(0);
        let frames_of_variable = MOST_EXTRAS_OF_VARIABLE * i64::from(last - first + 1);
        let (mut frames_left, mut room, mut tries) = (FxHashMap::default(), MOST_EXTRAS, LEAST_TRIES);
        for level in 1..DEEPEST_EXTRA {
            let listed: FxHashSet<_> = self.levels[level].iter().map(|path| (path.parent, path.last)).collect();
            for index in 0..self.levels[level - 1].len() {
                let parent = self.levels[level - 1][index];
                let Holding { holder, place, .. } = &self.holdings[parent.first];
                let variable = (holder, &place.script, place.name.split(':').next());
                let frames_left = frames_left.entry(variable).or_insert(frames_of_variable);
                for path in longer_paths(&self.holdings, index, &parent) {
                    if *frames_left <= 0 {
                        break;
                    }
                    spend(&mut tries)?;
                    let is_loop = |step: &Holding| step.object == self.holdings[path.last].object;
                    if path.lasts()
                        && !listed.contains(&(index, path.last))
                        && !self.steps(level - 1, &parent).any(is_loop)
                    {
                        spend(&mut room)?;
                        *frames_left -= i64::from(path.end_frame - path.frame + 1);
                        self.levels[level].push(path);
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Returns the holdings along a path, the last one first.
    fn steps<'a>(&'a self, level: usize, path: &'a Path) -> impl Iterator<Item = &'a Holding> {
        let shorter = |(level, path): &(usize, &Path)| {
            let above = level.checked_sub(1)?;
            Some((above, &self.levels[above][path.parent]))
        };
        std::iter::successors(Some((level, path)), shorter).map(|(_, path)| &self.holdings[path.last])
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = ObjectPathRow> {
        let row = |level: usize, path: &Path| {
            let mut names: Vec<_> = self.steps(level, path).map(|step| step.place.name.as_str()).collect();
            names.reverse();
            let first = &self.holdings[path.first];
            ObjectPathRow {
                frame: path.frame,
                end_frame: path.end_frame,
                object_id: self.holdings[path.last].object,
                node_id: if let Holder::Node(id) = first.holder { Some(id) } else { None },
                script: first.place.script.clone(),
                name: names.join(":"),
                depth: level as i32 + 1,
                is_shortest: path.is_shortest,
            }
        };
        self.levels.iter().enumerate().flat_map(move |(level, paths)| paths.iter().map(move |path| row(level, path)))
    }
}

impl Path {
    /// Whether there is a frame in which all of the path's holdings exist.
    fn lasts(&self) -> bool {
        self.frame <= self.end_frame
    }
}

/// Extends a path by each holding of the object at its end.
fn longer_paths(holdings: &[Holding], index: usize, path: &Path) -> impl Iterator<Item = Path> {
    let holder = Holder::Object(holdings[path.last].object);
    let start = holdings.partition_point(|it| it.holder < holder);
    (start..).zip(&holdings[start..]).take_while(move |(_, it)| it.holder == holder).map(move |(last, holding)| Path {
        first: path.first,
        last,
        parent: index,
        frame: path.frame.max(holding.frame),
        end_frame: path.end_frame.min(holding.end_frame),
        is_shortest: false,
    })
}

fn spend(left: &mut usize) -> ControlFlow<()> {
    let Some(rest) = left.checked_sub(1) else { return ControlFlow::Break(()) };
    *left = rest;
    ControlFlow::Continue(())
}

impl Reached {
    /// Adds a period, and says whether any of its frames is new.
    fn add(&mut self, object: ObjectId, mut first: i32, mut last: i32) -> bool {
        while let Some((&(_, began), &ended)) =
            self.0.range((object, i32::MIN)..=(object, last.saturating_add(1))).next_back()
            && ended >= first - 1
        {
            if began <= first && last <= ended {
                return false;
            }
            (first, last) = (first.min(began), last.max(ended));
            self.0.remove(&(object, began));
        }
        self.0.insert((object, first), last);
        true
    }
}

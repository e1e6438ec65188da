//! Checks the watches against each tick of one game, and collects their triggers.

use rustc_hash::{FxHashMap, FxHashSet};
use theatre_gdscript::Usage;
use theatre_schema::watch_spec::Condition;
use theatre_schema::{Property, Repeats, Tick, Variant, Watch, WatchOperator, WatchSpec, WatchTrack, WatchTrigger};
use theatre_state::Holder;
use theatre_storage::settings::Tracking;

use super::Follower;
use super::watch::{GROUP, fires, member, members, missing_property, no_match_note, shown, wording};
use crate::snapshot::state_of;
use crate::world::{Node, NodeId, World, describe_few, members_of};

/// One condition on one node is listed this many times, and after that it is only counted.
const LISTED_TIMES: usize = 5;
const MOST_TRIGGERS: usize = 10_000;
const MOST_MEMBERS: usize = 4;
const PHYSICS: [&str; 4] = ["velocity", "on_floor", "on_wall", "on_ceiling"];

pub struct Watcher {
    pub follower: Follower,
    /// No watch fires up to this frame, which has already been reported or came before the watches.
    quiet_until: i32,
    observations: Observations,
}

#[derive(Default)]
struct Observations {
    /// The keys are a watch's id and a node's instance id.
    subjects: FxHashMap<(String, i64), Subject>,
    /// The nodes of each watch in the follower's world. They are looked up again when nodes or watches change.
    node_lists: Option<Vec<(String, Vec<NodeId>)>>,
    /// The ids of the watches that have matched a node at some time.
    matched: FxHashSet<String>,
    log: TriggerLog,
}

/// The state of one watch for one node.
struct Subject {
    /// Each condition, with the value that the next one is compared to.
    tests: Vec<(Condition, Option<Variant>)>,
    /// Whether the warning about a property that is not recorded has been given, or is not wanted.
    warned: bool,
}

#[derive(Default)]
struct TriggerLog {
    triggers: Vec<WatchTrigger>,
    /// For each watch, node and cause, the number of listed triggers and the index of the latest.
    runs: FxHashMap<(String, String, String), (usize, usize)>,
    /// For each watch, node and signal, the distinct arguments that are listed.
    arguments: FxHashMap<(String, String, String), Vec<String>>,
    dropped: u32,
}

struct Rules<'a> {
    id: &'a str,
    spec: &'a WatchSpec,
    tracking: &'a Tracking,
    world: &'a World,
    /// Whether the game has been asked to record more properties for this watch, which takes a tick or two.
    has_needs: bool,
}

impl Watcher {
    pub fn after(frame: i32, triggers: Vec<WatchTrigger>) -> Self {
        let observations =
            Observations { log: TriggerLog { triggers, ..TriggerLog::default() }, ..Observations::default() };
        Self { follower: Follower::from_frame((frame - 1).max(0)), quiet_until: frame, observations }
    }

    /// Checks the watches against the follower's queued ticks.
    pub fn advance(&mut self, until: i32, watches: &[Watch], tracking: &Tracking) {
        let Self { follower, quiet_until, observations } = self;
        follower.advance(until, |world, tick| {
            if world.frame >= *quiet_until {
                observations.see(world, tick, watches, tracking, world.frame == *quiet_until);
            }
        });
    }

    /// Checks the watches against a survey, which shows what has been done to a frozen game since its last tick.
    pub fn check(&mut self, survey: &World, watches: &[Watch], tracking: &Tracking) {
        let world = if survey.frame >= self.follower.world.frame { survey } else { &self.follower.world };
        for rules in rules_of(watches, tracking, world) {
            // A survey has no properties of the engine's objects.
            for node in members(world, rules.spec).iter().filter(|node| node.id > 0 || node.kind.script.is_some()) {
                self.observations.test(&rules, node, world.frame, false);
            }
        }
    }

    pub fn watched_to(&self) -> i32 {
        self.follower.world.frame.max(self.quiet_until)
    }

    pub fn triggers(&self) -> &[WatchTrigger] {
        &self.observations.log.triggers
    }

    /// Takes the triggers of the watches that still exist, with notes on why some may be missing.
    pub fn report(&mut self, now: &World, watches: &[Watch], tracking: &Tracking) -> (Vec<WatchTrigger>, Vec<String>) {
        let exists = |id: &String| watches.iter().any(|watch| watch.id == *id);
        let TriggerLog { mut triggers, dropped, .. } = std::mem::take(&mut self.observations.log);
        triggers.retain(|trigger| exists(&trigger.watch_id));
        self.observations.subjects.retain(|(id, _), _| exists(id));
        let mut notes: Vec<_> = rules_of(watches, tracking, now)
            .filter_map(|rules| self.observations.cannot_fire_note(&rules, now))
            .collect();
        match std::mem::take(&mut self.follower.lost_until) {
            0 if dropped > 0 => notes.push(format!("{dropped} more triggers were dropped.")),
            0 => {}
            frame => notes.push(format!("Some frames up to {frame} left the ring before the watches saw them.")),
        }
        (triggers, notes)
    }
}

fn rules_of<'a>(watches: &'a [Watch], tracking: &'a Tracking, world: &'a World) -> impl Iterator<Item = Rules<'a>> {
    watches.iter().filter_map(move |watch| {
        Some(Rules { id: &watch.id, spec: watch.spec.as_ref()?, tracking, world, has_needs: watch.needs.is_some() })
    })
}

impl Observations {
    /// Explains why a watch cannot fire, if it names a node or a property that the game has never had.
    fn cannot_fire_note(&self, rules: &Rules, now: &World) -> Option<String> {
        if !self.matched.contains(rules.id) {
            return Some(format!("{} has nothing to watch. {}", rules.id, no_match_note(now, rules.spec)?));
        }
        // A property that a single node lacks is reported as a trigger, so only a group needs a note.
        let group =
            Some(members(now, rules.spec)).filter(|_| rules.spec.node.starts_with(GROUP) && !rules.has_needs)?;
        let mut names = rules.spec.conditions.iter().filter_map(|condition| condition.property.split('.').next());
        let unknown = names.find(|name| group.iter().all(|node| node.read(name).is_none()))?;
        Some(format!("The group of {} {}", rules.id, missing_property(unknown, group.first()?)))
    }

    fn see(&mut self, world: &World, tick: &Tick, watches: &[Watch], tracking: &Tracking, quiet: bool) {
        let is_current = |node_lists: &Vec<(String, _)>| {
            node_lists.iter().map(|(id, _)| id).eq(watches.iter().map(|watch| &watch.id))
        };
        let node_lists = self
            .node_lists
            .take()
            .filter(|node_lists| tick.nodes.is_empty() && tick.objects.is_empty() && is_current(node_lists))
            .unwrap_or_else(|| {
                let ids = |rules: &Rules| members(world, rules.spec).iter().map(|node| node.id).collect();
                rules_of(watches, tracking, world).map(|rules| (rules.id.to_owned(), ids(&rules))).collect()
            });
        for (rules, (_, node_ids)) in rules_of(watches, tracking, world).zip(&node_lists) {
            let watched_node = |id: NodeId| node_ids.binary_search(&id).ok().and_then(|_| member(world, id));
            let as_holder = |id: &i32| Holder::Object(*id).id();
            let departed = || tick.removed.iter().copied().chain(tick.released.iter().map(as_holder));
            // A node that came and went within the tick was never read.
            let read = node_ids.iter().filter(|id| departed().all(|departed| departed != **id));
            for node in read.filter_map(|id| member(world, *id)) {
                self.test(&rules, &node, world.frame, quiet);
            }
            let wants_signals = !quiet && rules.spec.conditions.is_empty() && rules.tracks(WatchTrack::Signals);
            for event in tick.events.iter().filter(|event| wants_signals && event.name_id.is_some()) {
                if let Some(node) = event.object_id.as_ref().map(as_holder).or(event.node_id).and_then(watched_node) {
                    let event = world.with_paths(event);
                    let with = if event.other.is_empty() { event.data.as_ref().map(shown) } else { Some(event.other) };
                    self.log.add_signal(&rules, &node, world.frame, &event.name, with.unwrap_or_default());
                }
            }
            for node in departed().filter_map(watched_node) {
                self.subjects.remove(&(rules.id.into(), node.instance_id));
                if !quiet && (rules.spec.conditions.is_empty() || !rules.spec.node.starts_with(GROUP)) {
                    let text = if node.id > 0 { "left the tree" } else { "is no longer held by any variable" };
                    self.log.add(&rules, &node, world.frame, "", text.into());
                }
            }
        }
        self.node_lists = Some(node_lists);
    }

    fn test(&mut self, rules: &Rules, node: &Node, frame: i32, quiet: bool) {
        let subject = self.subjects.entry((rules.id.into(), node.instance_id)).or_insert_with(|| {
            self.matched.insert(rules.id.into());
            Subject {
                tests: rules.effective_conditions(node).into_iter().map(|condition| (condition, None)).collect(),
                // Members of a group may differ in what they have.
                warned: rules.has_needs || rules.spec.node.starts_with(GROUP),
            }
        });
        for (condition, noted) in &mut subject.tests {
            let Some(value) = rules.world.read(node, &condition.property) else {
                let whole = condition.property.split('.').next().unwrap_or_default();
                if frame > 1 && !quiet && node.read(whole).is_none() && !std::mem::replace(&mut subject.warned, true) {
                    self.log.add(rules, node, frame, "?", missing_property(whole, node));
                }
                continue;
            };
            let fired = fires(condition, noted.as_ref(), &value);
            if fired && !quiet {
                let from = noted.as_ref().map_or(String::new(), |was| format!("{} -> ", shown(was)));
                let cause = wording(condition);
                self.log.add(rules, node, frame, &cause, format!("{cause} ({from}{})", shown(&value)));
            }
            // `changed` keeps the old value until it fires, so that a slow drift adds up to a change.
            if fired || noted.is_none() || condition.operator() != WatchOperator::Changed {
                *noted = Some(value);
            }
        }
    }
}

impl Rules<'_> {
    fn tracks(&self, aspect: WatchTrack) -> bool {
        self.spec.track().any(|tracked| tracked == aspect || tracked == WatchTrack::All)
    }

    fn state(&self, node: &Node) -> Vec<Property> {
        let named =
            |names: &[&str]| names.iter().filter_map(|name| Some(Property::new(*name, node.read(name)?))).collect();
        let all = || node.properties.iter().map(|(name, value)| Property::new(&**name, value.clone())).collect();
        let aspects: [(_, &dyn Fn() -> Vec<Property>); 3] = [
            (WatchTrack::Position, &|| named(&["position", "rotation_deg"])),
            (WatchTrack::Physics, &|| named(&PHYSICS)),
            (WatchTrack::State, &|| if node.id > 0 { state_of(node, self.tracking) } else { all() }),
        ];
        aspects.into_iter().filter(|(aspect, _)| self.tracks(*aspect)).flat_map(|(_, values)| values()).collect()
    }

    fn printed_state(&self, node: &Node) -> Vec<Property> {
        let (mut state, usage) = (self.state(node), Usage::default());
        for value in state.iter_mut().flat_map(|property| &mut property.value) {
            describe_few(value, MOST_MEMBERS, |id| members_of(self.world, id, &usage));
        }
        state
    }

    /// With no conditions, a change of anything that is tracked counts.
    fn effective_conditions(&self, node: &Node) -> Vec<Condition> {
        let operator = WatchOperator::Changed.into();
        let changed = |tracked: Property| Condition { property: tracked.name, operator, value: None };
        match self.spec.conditions.as_slice() {
            [] => self.state(node).into_iter().map(changed).collect(),
            given => given.into(),
        }
    }
}

impl TriggerLog {
    /// Only emissions with the same arguments are counted together, until too many differ to list.
    fn add_signal(&mut self, rules: &Rules, node: &Node, frame: i32, signal: &str, with: String) {
        let listed = self.arguments.entry((rules.id.into(), node.path.clone(), signal.into())).or_default();
        if !listed.contains(&with) && listed.len() < LISTED_TIMES {
            listed.push(with.clone());
        }
        let with = if listed.contains(&with) { with.as_str() } else { "with other arguments" };
        let text = format!("{signal} {with}").trim_end_matches(" []").trim_end().to_owned();
        self.add(rules, node, frame, &text, text.clone());
    }

    fn add(&mut self, rules: &Rules, node: &Node, frame: i32, cause: &str, text: String) {
        let most_listed = if rules.spec.conditions.is_empty() { 1 } else { LISTED_TIMES };
        let key = (rules.id.to_owned(), node.path.clone(), cause.to_owned());
        let (listed, latest) = self.runs.get(&key).copied().unwrap_or_default();
        if listed >= most_listed {
            let trigger = &mut self.triggers[latest];
            trigger.repeats = Some(Repeats { count: trigger.repeats.map_or(1, |it| it.count) + 1, last_frame: frame });
            trigger.full_state = rules.printed_state(node);
        } else if self.triggers.len() < MOST_TRIGGERS {
            self.runs.insert(key.clone(), (listed + 1, self.triggers.len()));
            let (watch_id, path, _) = key;
            let full_state = rules.printed_state(node);
            self.triggers.push(WatchTrigger { watch_id, node: path, trigger: text, frame, full_state, repeats: None });
        } else {
            self.dropped += 1;
        }
    }
}

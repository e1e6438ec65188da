//! Chooses what a snapshot shows of the game's model: the variables of autoloads, of other nodes that are not entities
//! and of scripts, and the objects that they lead to.
//!
//! The heaviest variable is added until the tokens are spent. Each one that is added makes its namesakes and its
//! siblings lighter, so that no class fills the answer. An object's members are shown in the first place that reaches it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use theatre_gdscript::Usage;
use theatre_schema::variant::Kind;
use theatre_schema::{NodeType, Property, Variant};
use theatre_state::ObjectId;
use theatre_state::enumerations::named;
use theatre_state::telling::{self, object_ids};
use theatre_storage::settings::Tracking;

use super::entity::is_descendant;
use super::weights;
use crate::budget::count_tokens;
use crate::json::variant_to_json;
use crate::world::{HolderCounts, Node, World, members_of};

/// A variable is left out if it has less than this share of the weight of the first one shown.
const LEAST_SHARE: f32 = 0.33;
/// Up to this many spare tokens are spent whatever the weights, so that a small model is shown whole.
const MOST_SPARE_TOKENS: usize = 600;
const NAMESAKE_FACTOR: f32 = 0.85;
const SIBLING_FACTOR: f32 = 0.975;
/// A value of at most this many tokens is never shortened.
const SHORT_VALUE: usize = 40;
/// The share of the remaining tokens that the heaviest variable may take.
const LARGEST_SHARE: f32 = 0.4;
/// A container with more objects than this is only counted.
const MOST_LISTED_OBJECTS: usize = 16;
const DEEPEST: usize = 6;
const MOST_CONSIDERED: usize = 100_000;
/// The search ends after this many variables have not fitted.
const MOST_MISSES: usize = 8;
/// The tokens that an object's count of holders may add.
const HOLDERS_TOKENS: usize = 3;

/// The tokens that the model may take.
pub(super) struct Room {
    pub(super) tokens: usize,
    /// The part of them that no entity needs.
    pub(super) spare: usize,
}

/// A node, a script or an object.
struct Owner<'w> {
    /// The path of a node or a script, or else the object's class.
    label: &'w str,
    kind: Option<&'w NodeType>,
    variables: Vec<(&'w str, &'w Variant)>,
    /// The owner and the variable that an object is shown in.
    place: Option<(usize, usize)>,
    /// What is shown of each variable, without the members of its objects.
    shown: Vec<Option<Variant>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// The bits of a positive float, which sort as it does.
    weight: u32,
    place: Reverse<(usize, usize)>,
    undiminished: u32,
    /// Whether the variable holds an object whose members are shown elsewhere.
    is_followed: bool,
}

struct Selection<'w> {
    world: &'w World,
    usage: &'w Usage,
    holders: &'w HolderCounts,
    owners: Vec<Owner<'w>>,
    by_object: FxHashMap<ObjectId, usize>,
    candidates: BinaryHeap<Candidate>,
    /// How often each variable's name, and each script or class, has been shown.
    repeats: FxHashMap<&'w str, i32>,
    tokens_left: usize,
    spare_tokens: usize,
}

pub(super) fn describe(
    world: &World,
    nodes: &[(&Node, f32)],
    usage: &Usage,
    holders: &HolderCounts,
    tracking: &Tracking,
    room: Room,
) -> Vec<Property> {
    let (owners, by_object, candidates, repeats) = Default::default();
    let mut selection = Selection {
        world,
        usage,
        holders,
        owners,
        by_object,
        candidates,
        repeats,
        tokens_left: room.tokens,
        spare_tokens: room.spare.min(MOST_SPARE_TOKENS),
    };
    // A private variable is still followed to its object.
    let is_public = |name: &str, value: &Variant| {
        tracking.expose_internals || !name.starts_with('_') || !object_ids(value).is_empty()
    };
    for (node, weight) in nodes {
        let variables = node.kind.variables.iter().filter_map(|name| Some((name.as_str(), node.property(name)?)));
        let variables = variables.filter(|(name, value)| is_public(name, value) && !is_descendant(node, value));
        selection.add_owner(&node.path, Some(&node.kind), variables.collect(), None, *weight);
    }
    for statics in world.statics().chunk_by(|a, b| a.0 == b.0) {
        let variables =
            statics.iter().map(|(_, name, value)| (*name, *value)).filter(|(name, value)| is_public(name, value));
        selection.add_owner(statics[0].0, None, variables.collect(), None, weights::of_statics(statics[0].0));
    }
    let roots = selection.fill().into_iter();
    roots.map(|root| Property::new(selection.owners[root].label, Variant::map(selection.shown(root)))).collect()
}

fn tokens_of(name: &str, value: &Variant) -> usize {
    count_tokens(&format!("\"{name}\":{}", variant_to_json(value, Some(3))))
}

impl<'w> Owner<'w> {
    fn script(&self) -> &'w str {
        self.kind.and_then(|kind| kind.script.as_deref()).filter(|_| self.place.is_none()).unwrap_or(self.label)
    }
}

impl<'w> Selection<'w> {
    fn add_owner(
        &mut self,
        label: &'w str,
        kind: Option<&'w NodeType>,
        variables: Vec<(&'w str, &'w Variant)>,
        place: Option<(usize, usize)>,
        weight: f32,
    ) {
        for (index, (name, value)) in variables.iter().enumerate() {
            let privacy = if place.is_none() && name.starts_with('_') { 0.7 } else { 1.0 };
            // A member that is only called `value` matters as much as the variable that holds its object.
            let holder = place.filter(|_| name.trim_start_matches('_') == "value");
            let name = holder.map_or(*name, |(owner, index)| self.owners[owner].variables[index].0);
            let weight = (weight * privacy * weights::of_variable(name, value, self.usage, self.holders)).to_bits();
            self.candidates.push(Candidate {
                weight,
                place: Reverse((self.owners.len(), index)),
                undiminished: weight,
                is_followed: false,
            });
        }
        self.owners.push(Owner { label, kind, place, shown: vec![None; variables.len()], variables });
    }

    /// Makes `place` the one in which the object's members are shown, unless it has one or has no members.
    fn open(&mut self, id: ObjectId, place: (usize, usize), weight: f32) -> Option<usize> {
        let object = self.world.objects.get(&id).filter(|object| object.kind.script.is_some())?;
        if self.by_object.contains_key(&id) || self.lineage(place).count() >= DEEPEST {
            return None;
        }
        self.by_object.insert(id, self.owners.len());
        let members = object.members.iter().map(|(name, value)| (&**name, value)).collect();
        self.add_owner(&object.kind.class, Some(&object.kind), members, Some(place), weight);
        Some(self.owners.len() - 1)
    }

    /// The place itself, and then those of the objects that it is in.
    fn lineage(&self, place: (usize, usize)) -> impl Iterator<Item = (usize, usize)> {
        std::iter::successors(Some(place), |(owner, _)| self.owners[*owner].place)
    }

    /// Gives the nodes and scripts that have something to show, the heaviest first.
    fn fill(&mut self) -> Vec<usize> {
        let (mut roots, mut heaviest, mut misses) = (Vec::new(), 0.0_f32, 0);
        for _ in 0..MOST_CONSIDERED {
            let Some(candidate) = self.candidates.pop() else { break };
            let Reverse(place @ (owner, index)) = candidate.place;
            let ((name, value), script) = (self.owners[owner].variables[index], self.owners[owner].script());
            let repeats = |key| self.repeats.get(key).copied().unwrap_or(0);
            let weight = f32::from_bits(candidate.undiminished)
                * NAMESAKE_FACTOR.powi(repeats(name))
                * SIBLING_FACTOR.powi(repeats(script));
            let least_weight = if self.spare_tokens > 0 { 0.0 } else { heaviest * LEAST_SHARE };
            if weight.to_bits() < candidate.weight {
                self.candidates.push(Candidate { weight: weight.to_bits(), ..candidate });
                continue;
            } else if weight <= least_weight || misses > MOST_MISSES {
                break;
            } else if self.owners[owner].shown[index].is_some() {
                continue;
            }
            if let Some(Kind::Object(object)) = &value.kind
                && object.id != 0
                && !candidate.is_followed
            {
                self.follow(object.id, place, weight);
                continue;
            }
            heaviest = heaviest.max(weight);
            let root = self.lineage(place).last().map_or(owner, |(root, _)| root);
            if self.show(place, weight, weight / heaviest, !roots.contains(&root)) {
                roots.extend((!roots.contains(&root)).then_some(root));
                [name, script].into_iter().for_each(|key| *self.repeats.entry(key).or_default() += 1);
            } else {
                misses += 1;
            }
        }
        roots
    }

    /// Opens the object that a variable holds. If it is shown elsewhere, the variable waits to be shown as a mere id.
    fn follow(&mut self, id: ObjectId, place: (usize, usize), weight: f32) {
        if self.open(id, place, weight).is_some() {
            return;
        }
        let name = self.owners[place.0].variables[place.1].0;
        let is_apart = |target: &usize| self.lineage(place).all(|(owner, _)| owner != *target);
        if !name.starts_with('_') && self.by_object.get(&id).is_some_and(is_apart) {
            let weight = (weight * 0.6 * self.usage.importance(name)).to_bits();
            self.candidates.push(Candidate { weight, place: Reverse(place), undiminished: weight, is_followed: true });
        }
    }

    /// Shows a variable and the objects that it is in, and says whether they fit. `share` compares its weight with the
    /// heaviest.
    fn show(&mut self, place: (usize, usize), weight: f32, share: f32, is_root_new: bool) -> bool {
        let variable = |(owner, index): (usize, usize)| self.owners[owner].variables[index];
        let mut around: Vec<_> =
            self.lineage(place).skip(1).filter(|(owner, index)| self.owners[*owner].shown[*index].is_none()).collect();
        // An object that is shown for the first time also shows its name.
        let name_in = |(owner, _): (usize, usize)| {
            let Owner { variables, place: held_at, .. } = &self.owners[owner];
            held_at.filter(|held_at| around.contains(held_at))?;
            Some((owner, variables.iter().position(|(name, value)| telling::is_name(name, value))?))
        };
        let names: Vec<_> = self.lineage(place).filter_map(name_in).filter(|name| *name != place).collect();
        around.extend(names);
        let root = self.lineage(place).last().filter(|_| is_root_new).map(|(root, _)| self.owners[root].label);
        let opening =
            around.iter().map(|place| variable(*place)).map(|(name, value)| tokens_of(name, value) + HOLDERS_TOKENS);
        let opening = opening.sum::<usize>() + root.map_or(0, |path| tokens_of(path, &Variant::default()));
        let share = share.max(weights::centrality(variable(place).1, self.holders));
        let allowed = SHORT_VALUE.max((self.tokens_left as f32 * LARGEST_SHARE * share * share) as usize);
        let allowed = allowed.max(self.spare_tokens / 3).min(self.tokens_left.saturating_sub(opening));
        let (mut value, tokens) = self.longest_form(variable(place), allowed);
        let Some(tokens_left) = self.tokens_left.checked_sub(opening + tokens) else { return false };
        (self.tokens_left, self.spare_tokens) = (tokens_left, self.spare_tokens.saturating_sub(opening + tokens));
        for (owner, index) in around {
            self.owners[owner].shown[index] = Some(self.owners[owner].variables[index].1.clone());
        }
        let item_weight = weight / (object_ids(&value).len().max(1) as f32).sqrt();
        for object in telling::objects_in(&mut value) {
            let members = std::mem::take(&mut object.members);
            let Some(owner) = self.open(object.id, place, item_weight) else { continue };
            let Owner { variables, shown, .. } = &mut self.owners[owner];
            for member in members {
                variables
                    .iter()
                    .position(|(name, _)| *name == member.name)
                    .into_iter()
                    .for_each(|index| shown[index].clone_from(&member.value));
            }
        }
        self.owners[place.0].shown[place.1] = Some(value);
        true
    }

    /// Gives the value in as much detail as `allowed` tokens hold, and its tokens.
    fn longest_form(&self, (name, value): (&str, &Variant), allowed: usize) -> (Variant, usize) {
        let objects = object_ids(value).len();
        let with_members = |most: usize| {
            let mut value = value.clone();
            let is_new = |id| !self.by_object.contains_key(&id);
            telling::add_one_level(most, &mut value, |id| {
                if is_new(id) { members_of(self.world, id, self.usage) } else { Vec::new() }
            });
            value
        };
        let measured = |value: Variant| {
            let tokens = tokens_of(name, &value) + HOLDERS_TOKENS * object_ids(&value).len();
            (value, tokens)
        };
        let members: &[usize] = match objects {
            _ if telling::has_cut_item(value) => &[],
            0 => &[0],
            1..=MOST_LISTED_OBJECTS => &[3, 2, 1],
            _ => &[],
        };
        let mut forms = members.iter().map(|most| measured(with_members(*most)));
        let count = telling::length(value).filter(|count| *count > 0);
        let shortest = || count.map_or_else(|| telling::shortened(value), telling::counted);
        forms.find(|(_, tokens)| *tokens <= allowed).unwrap_or_else(|| measured(shortest()))
    }

    fn shown(&self, owner: usize) -> Vec<Property> {
        let Owner { kind, variables, shown, .. } = &self.owners[owner];
        let property = |(index, (name, _)): (usize, &(&str, &Variant))| {
            let mut value = shown[index].clone()?;
            let mut filled = Vec::new();
            for object in telling::objects_in(&mut value) {
                let inner =
                    self.by_object.get(&object.id).filter(|inner| self.owners[**inner].place == Some((owner, index)));
                if let Some(inner) = inner.filter(|inner| !filled.contains(inner)) {
                    filled.push(inner);
                    object.members = self.shown(*inner);
                }
            }
            let enumerations = kind.map_or(&[][..], |kind| kind.enumerations.as_slice());
            Some(Property::new(*name, named(enumerations, name, value)))
        };
        variables.iter().enumerate().filter_map(property).collect()
    }
}

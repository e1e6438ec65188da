//! Why a navigation agent does not get to its target.

use glam::Vec3;
use theatre_schema::navigated::Region;
use theatre_schema::{Error, Explanation, Finding, NavigateRequest, Navigated, Result};

use super::context::{Context, Outcome};
use super::layers::including;
use super::nodes::{bits, is};
use super::wording::{FindingExt, finding, name, no_position, point};
use crate::causes::*;
use crate::world::Node;

pub struct Route<'w> {
    traveller: &'w Node,
    agent: Option<&'w Node>,
    from: Vec3,
    to: Vec3,
    /// Whether the agent's target is still the origin, which is its default.
    has_no_target: bool,
}

impl<'w> Route<'w> {
    /// `node` is an agent or an agent's parent. If a `target` is given, it may be any node that has a position.
    pub fn plan(context: &Context<'w>, node: &'w Node, target: Option<&Node>) -> Result<Self> {
        let children = context.entities.children_of(node).iter().copied();
        let agent = [node].into_iter().chain(children).find(|it| is(it, "NavigationAgent"));
        let traveller = agent.and_then(|agent| context.entities.world.parent_of(agent)).unwrap_or(node);
        if let Some(unplaced) = [Some(traveller), target].into_iter().flatten().find(|it| it.kind.dimensions == 0) {
            return Err(no_position(unplaced));
        }
        let agent_target =
            agent.and_then(|agent| agent.numbers("target_position")).and_then(|numbers| vector(&numbers));
        let to = target.map(|target| target.position).or(agent_target).ok_or_else(|| {
            Error::invalid(format!("`{}` has no NavigationAgent, and so no target.", node.path))
                .suggest("Name the target as `other`.")
        })?;
        Ok(Self { traveller, agent, from: traveller.position, to, has_no_target: target.is_none() && to == Vec3::ZERO })
    }

    pub fn request(&self) -> NavigateRequest {
        let (from, to) = (self.from.to_array().into(), self.to.to_array().into());
        let agent = self.agent.map(|agent| agent.instance_id);
        NavigateRequest { traveller: self.traveller.instance_id, agent, from, to }
    }

    pub fn explain(&self, context: &Context, map: &Navigated) -> Explanation {
        let mut findings: Vec<_> = self.no_target().into_iter().collect();
        if !self.has_no_target && !self.arrives(&map.end) {
            let checks = [
                Self::unbaked,
                Self::region_disabled,
                Self::empty_map,
                Self::layers,
                Self::target_off_mesh,
                Self::islands,
            ];
            findings.extend(checks.iter().find_map(|check| check(self, context, map)));
        }
        findings.extend(self.start_off_mesh(map).filter(|_| findings.is_empty()));
        let (traveller, to) = (name(self.traveller), self.place(self.to));
        let outcome = Outcome {
            question: Question::Navigation,
            node: self.traveller,
            findings,
            problem: &format!("{traveller} cannot reach {to}."),
            all_clear: &format!("{traveller} has a path to {to}."),
            not_checked: &[
                "Whether the script follows get_next_path_position(), avoidance, and bodies in the way. `anomalies` finds a stuck body.",
            ],
            ask_next: "Ask `explain` motion about the node that travels.",
        };
        context.answer(outcome, |_| true)
    }

    fn place(&self, at: Vec3) -> String {
        point(at, self.traveller.kind.dimensions)
    }

    fn length(&self, amount: f32) -> String {
        length(amount, self.traveller.kind.dimensions)
    }

    /// One of the agent's distances, or the engine's default for it.
    fn setting(&self, name: &str, in_2d: f32, in_3d: f32) -> f32 {
        let default = if self.traveller.kind.dimensions == 2 { in_2d } else { in_3d };
        self.agent.and_then(|agent| agent.number(name)).unwrap_or(default)
    }

    /// The distance from a point on the mesh, which the agent lowers by its `path_height_offset`.
    fn gap(&self, on_mesh: &[f32], to: Vec3) -> Option<f32> {
        Some((vector(on_mesh)? - Vec3::Y * self.setting("path_height_offset", 0.0, 0.0)).distance(to))
    }

    fn arrives(&self, end: &[f32]) -> bool {
        self.gap(end, self.to).is_some_and(|gap| gap <= self.setting("target_desired_distance", 10.0, 1.0))
    }

    fn is_on_the_way(&self, region: &Region) -> bool {
        let slack = Vec3::splat(self.setting("path_desired_distance", 20.0, 1.0));
        let (low, high) = (self.from.min(self.to) - slack, self.from.max(self.to) + slack);
        vector(&region.min)
            .zip(vector(&region.max))
            .is_none_or(|(min, max)| min == max || min.cmple(high).all() && low.cmple(max).all())
    }

    fn no_target(&self) -> Option<Finding> {
        let agent = self.agent.filter(|_| self.has_no_target)?;
        let predicate = "has its target_position at the origin, which is the default until a script sets it.";
        Some(finding(NO_TARGET, agent, predicate))
    }

    fn unbaked(&self, _: &Context, map: &Navigated) -> Option<Finding> {
        let region =
            map.regions.iter().find(|it| it.polygons == Some(0)).filter(|_| map.nearest_to_start.is_empty())?;
        let evidence = format!("The navigation mesh of {} has no polygons.", region_name(region));
        Some(NO_MESH.finding(&region.path, evidence).with_fix("Give the region a mesh or an outline, and bake it."))
    }

    fn region_disabled(&self, _: &Context, map: &Navigated) -> Option<Finding> {
        let region = map.regions.iter().find(|region| !region.enabled && self.is_on_the_way(region))?;
        let evidence = format!("The way leads over {}, which has enabled set to false.", region_name(region));
        Some(REGION_DISABLED.finding(&region.path, evidence).with_property("enabled"))
    }

    fn empty_map(&self, _: &Context, map: &Navigated) -> Option<Finding> {
        let found = if map.regions.is_empty() {
            let fix = format!("Add a NavigationRegion{}D, and bake its mesh.", self.traveller.kind.dimensions);
            finding(NO_MESH, self.traveller, "uses a navigation map that has no regions.").with_fix(fix)
        } else {
            let predicate = "uses a navigation map that is still empty. Godot builds it during the first frames.";
            finding(MAP_NOT_READY, self.traveller, predicate)
        };
        map.nearest_to_start.is_empty().then_some(found)
    }

    fn layers(&self, context: &Context, map: &Navigated) -> Option<Finding> {
        let agent_layers = self.agent.and_then(|agent| bits(agent, "navigation_layers")).unwrap_or(1);
        let barred = map
            .regions
            .iter()
            .filter(|region| region.layers & agent_layers == 0 && self.arrives(&map.end_on_any_layer));
        let region = barred.min_by_key(|region| !self.is_on_the_way(region))?;
        let named = |bits| context.layer_names.describe(bits, self.traveller.kind.dimensions, "navigation");
        let predicate =
            format!("travels on {}, and {} is on {}.", named(agent_layers), region_name(region), named(region.layers));
        let found = finding(LAYER_MISMATCH, self.agent.unwrap_or(self.traveller), predicate);
        let fix = format!("Set its navigation_layers to {}.", including(agent_layers, region.layers));
        Some(found.with_fix(fix).with_property(self.agent.map_or("", |_| "navigation_layers")))
    }

    fn target_off_mesh(&self, _: &Context, map: &Navigated) -> Option<Finding> {
        let gap = self.gap(&map.nearest_to_target, self.to).filter(|_| !self.arrives(&map.nearest_to_target))?;
        let nearest = self.place(vector(&map.nearest_to_target)?);
        let evidence = format!("The target is {} from the mesh, whose nearest point is {nearest}.", self.length(gap));
        Some(TARGET_OFF_MESH.finding(&self.agent.unwrap_or(self.traveller).path, evidence))
    }

    fn islands(&self, _: &Context, map: &Navigated) -> Option<Finding> {
        let end = vector(&map.end).unwrap_or(self.from);
        let (place, rest) = (self.place(end), self.length(end.distance(self.to)));
        let evidence = format!("The target is on the mesh, but the path stops at {place}, {rest} short of it.");
        Some(SEPARATE_ISLANDS.finding(&self.traveller.path, evidence))
    }

    fn start_off_mesh(&self, map: &Navigated) -> Option<Finding> {
        let enough = self.setting("path_desired_distance", 20.0, 1.0);
        let gap = self.length(self.gap(&map.nearest_to_start, self.from).filter(|gap| *gap > enough)?);
        let predicate =
            format!("is {gap} from the mesh, and counts a waypoint as reached only within {}.", self.length(enough));
        Some(finding(START_OFF_MESH, self.traveller, predicate))
    }
}

fn region_name(region: &Region) -> &str {
    if region.path.is_empty() { "a region that has no node" } else { subject(&region.path) }
}

fn vector(numbers: &[f32]) -> Option<Vec3> {
    Some(Vec3::new(*numbers.first()?, *numbers.get(1)?, numbers.get(2).copied().unwrap_or(0.0)))
}

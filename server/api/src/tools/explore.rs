//! The `explore` tool.

use theatre_core::trace::coverage::never_run;
use theatre_core::world::coordinates;
use theatre_explore::{Candidate, Confirmation, Finding, Objective, SceneMap, Status, Symptom};
use theatre_schema::explored_faults::Fault;
use theatre_schema::explored_map::Unrun;
use theatre_schema::explored_way::Nearest;
use theatre_schema::tools::ExploreTool;
use theatre_schema::{
    Error, ExploreFaultsRequest, ExploreMapRequest, ExploreReachRequest, ExploreSummary, ExploredFaults, ExploredMap,
    ExploredWay, Result,
};

use super::plot::reach_map;
use crate::exploring::{Campaign, Options, Services};
use crate::work::blocking;

const MESSAGE_CHARS: usize = 240;

pub(super) struct Handler<'a> {
    pub(super) services: Services<'a>,
}

/// Copies the fields that the three requests have in common.
macro_rules! options {
    ($request:ident) => {
        Options {
            player: $request.player,
            input_actions: $request.input_actions,
            scene: $request.scene,
            seed: $request.seed,
            seconds: $request.seconds,
            ticks: $request.ticks,
            explore_id: $request.explore_id,
        }
    };
}

impl ExploreTool for Handler<'_> {
    async fn reach(&self, request: ExploreReachRequest) -> Result<ExploredWay> {
        let (objective, wanted) = match (request.goal.trim(), request.node.trim()) {
            (goal, "") if !goal.is_empty() => (Objective::Goal(goal.into()), format!("make `{goal}` true")),
            ("", node) if !node.is_empty() => (Objective::Node(node.into()), format!("reach `{node}`")),
            _ => return Err(Error::invalid("`reach` takes `goal` or `node`.").suggest("Give one of the two.")),
        };
        let campaign = Campaign::run(self.services, options!(request), objective).await?;
        if let Some((finding, Confirmation { clip_id, scenario, .. })) = confirmed(&campaign).next() {
            let (frame, inputs) = (finding.frame, finding.whole_route().inputs());
            let effort = if inputs == 0 { "no input".into() } else { counted(inputs as usize, "input") };
            let verdict = format!("It takes {effort} to {wanted}, in frame {frame}.");
            let (summary, clip_id, scenario) = (Some(summary(&campaign, verdict)), clip_id.clone(), scenario.clone());
            let (frame, inputs) = (Some(frame), Some(inputs));
            return Ok(ExploredWay { summary, reached: true, frame, inputs, clip_id, scenario, nearest: None });
        }
        let exploration = &campaign.saved.exploration;
        let dimensions = exploration.scene_maps().first().map_or(3, |scene_map| scene_map.dimensions);
        let to_coordinates = |point: &[f32]| coordinates(glam::Vec3::from_slice(point), dimensions);
        let nearest = exploration.nearest().map(|(distance, position)| Nearest {
            position: position.chunks_exact(3).flat_map(to_coordinates).collect(),
            distance: *distance,
        });
        let how_near =
            nearest.as_ref().map_or(String::new(), |it| format!(" The closest attempt missed by {:.2}.", it.distance));
        let verdict = format!(
            "{}No inputs were found that {wanted}, which does not show that there are none.{how_near} Pass `explore_id` to continue.",
            untested(&campaign)
        );
        Ok(ExploredWay { summary: Some(summary(&campaign, verdict)), nearest, ..ExploredWay::default() })
    }

    async fn faults(&self, request: ExploreFaultsRequest) -> Result<ExploredFaults> {
        let invariants = request.invariants.iter().map(|text| text.trim().to_owned()).collect();
        let campaign = Campaign::run(self.services, options!(request), Objective::Faults(invariants)).await?;
        let describe = |(finding, confirmation): (&Finding, &Confirmation)| Fault {
            kind: finding.symptom.kind().unwrap_or_default().into(),
            message: finding.message.chars().take(MESSAGE_CHARS).collect(),
            frame: finding.frame,
            script: finding.script.clone(),
            line: finding.line,
            inputs: finding.whole_route().inputs(),
            clip_id: confirmation.clip_id.clone(),
            scenario: confirmation.scenario.clone(),
        };
        let findings: Vec<_> = confirmed(&campaign).map(describe).collect();
        let verdict = match findings.len() {
            0 => "No fault was found, which does not show that there is none.".into(),
            count => format!("{} found. Ask `explain` or `trace` about a finding's clip.", counted(count, "fault")),
        };
        let excluded = match self.services.games.blocked_calls().iter().map(|call| call.errors.len()).sum() {
            0 => String::new(),
            count => {
                format!(" This leaves out {} that followed a blocked call. See `outside`.", counted(count, "error"))
            }
        };
        let verdict = untested(&campaign) + &unconfirmed(&campaign) + &verdict + &excluded;
        Ok(ExploredFaults { summary: Some(summary(&campaign, verdict)), findings })
    }

    async fn map(&self, request: ExploreMapRequest) -> Result<ExploredMap> {
        let campaign = Campaign::run(self.services, options!(request), Objective::Map).await?;
        let exploration = &campaign.saved.exploration;
        let scene_maps = exploration.scene_maps();
        let name = |(index, scene_map): (usize, &SceneMap)| {
            let scene = if index == 0 { String::new() } else { format!("{}: ", scene_map.scene) };
            scene_map.untouched.iter().map(|(path, _)| format!("{scene}{path}")).collect::<Vec<_>>()
        };
        let untouched: Vec<_> = scene_maps.iter().enumerate().flat_map(name).collect();
        let unrun = never_run(&campaign.launcher.program, |site| exploration.sites().contains(&site));
        let never_run: Vec<_> = unrun.into_iter().map(|(script, lines)| Unrun { script, lines }).collect();
        let verdict = format!(
            "The player stood in {} in {}, and never touched {}. Some lines never ran in {}. A longer search may get further.",
            counted(exploration.places(), "place"),
            counted(scene_maps.len(), "scene"),
            counted(untouched.len(), "area"),
            counted(never_run.len(), "script"),
        );
        let mut image = None;
        if let Some(scene_map) = scene_maps.into_iter().next() {
            let (world, terrain) =
                campaign.launcher.survey(exploration.moves_into(&scene_map.scene), scene_map.dimensions).await?;
            image = Some(blocking(move || reach_map(&world, terrain, &scene_map)).await?);
        }
        let mut summary = summary(&campaign, verdict);
        let not_probed = campaign.launcher.program.not_probed().into_iter().take(5);
        summary.notes.extend(not_probed.map(|script| format!("Coverage was not measured for {script}")));
        Ok(ExploredMap { summary: Some(summary), untouched, never_run, image })
    }
}

fn confirmed<'a>(campaign: &'a Campaign) -> impl Iterator<Item = (&'a Finding, &'a Confirmation)> {
    campaign.candidates().filter_map(|candidate| Some((&candidate.finding, candidate.confirmation()?)))
}

/// Names the conditions that could never be evaluated. It comes first, so that the verdict does not seem to cover them.
fn untested(campaign: &Campaign) -> String {
    // A condition that an earlier call has met is not listed, even if this call did not get as far.
    let is_unfound = |symptom: &Symptom| confirmed(campaign).all(|(finding, _)| finding.symptom != *symptom);
    let errors = campaign.errors.iter().zip(campaign.search.symptoms());
    let errors = errors.filter_map(|(error, symptom)| error.as_ref().filter(|_| is_unfound(&symptom)));
    errors.map(|it| format!("One condition could never be tested: {} {} ", it.message, it.suggestion)).collect()
}

/// Names the first of the faults that there was no time to confirm.
fn unconfirmed(campaign: &Campaign) -> String {
    let open: Vec<_> = campaign.candidates().filter(|candidate| candidate.is_open()).collect();
    open.first().map_or(String::new(), |Candidate { finding, .. }| {
        let place = finding.line.map_or(String::new(), |line| format!(" at {}:{line}", finding.script));
        let message: String = finding.message.chars().take(MESSAGE_CHARS).collect();
        format!(
            "Time ran out before {} could be confirmed, the first{place}: \"{message}\". ",
            counted(open.len(), "possible fault")
        )
    })
}

fn summary(campaign: &Campaign, verdict: String) -> ExploreSummary {
    let exploration = &campaign.saved.exploration;
    let mut notes = [campaign.notes.clone(), exploration.notes()].concat();
    if let count @ 1.. = campaign.candidates().filter(|it| matches!(it.status, Status::Unrepeatable)).count() {
        notes.push(format!("Theatre left out {} that a fresh game did not repeat.", counted(count, "result")));
    }
    if let count @ 1.. = exploration.candidates.iter().filter(|it| it.is_fault() && it.is_open()).count() {
        let faults = counted(count, "possible fault");
        notes.push(format!("Theatre has not confirmed {faults}. To do that, call `faults` with this `explore_id`."));
    }
    if confirmed(campaign).any(|(_, confirmation)| !confirmation.is_shrunk) {
        notes.push("Time ran out while the inputs were being shrunk. Pass `explore_id` to continue.".into());
    }
    ExploreSummary {
        verdict,
        explore_id: campaign.saved.id().into(),
        ticks_run: exploration.ticks_run,
        places: exploration.places() as u32,
        player: exploration.scene_maps().into_iter().next().map(|scene_map| scene_map.player).unwrap_or_default(),
        notes,
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! The `explore` tool.

use theatre_core::trace::coverage::never_run;
use theatre_core::world::coordinates;
use theatre_explore::{Aim, Case, Proof, Standing, Survey, Suspect, Symptom};
use theatre_schema::explored_faults::Fault;
use theatre_schema::explored_map::Unrun;
use theatre_schema::explored_way::Nearest;
use theatre_schema::tools::ExploreTool;
use theatre_schema::{
    Error, ExploreFaultsRequest, ExploreMapRequest, ExploreReachRequest, ExploreSummary, ExploredFaults, ExploredMap,
    ExploredWay, Result,
};

use super::plot::reach_map;
use crate::clips::Clips;
use crate::exploring::{Campaign, Terms};
use crate::work::blocking;

const MESSAGE_CHARS: usize = 240;

pub(super) struct Handler<'a> {
    pub(super) clips: Clips<'a>,
}

/// The three requests have these fields alike.
macro_rules! terms {
    ($request:ident) => {
        Terms {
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
        let (aim, sought) = match (request.goal.trim(), request.node.trim()) {
            (goal, "") if !goal.is_empty() => (Aim::Goal(goal.into()), format!("make `{goal}` true")),
            ("", node) if !node.is_empty() => (Aim::Node(node.into()), format!("get to `{node}`")),
            _ => return Err(Error::invalid("`reach` takes `goal` or `node`.").suggest("Give one of the two.")),
        };
        let campaign = Campaign::run(self.clips, terms!(request), aim).await?;
        if let Some((suspect, Proof { clip_id, scenario, .. })) = confirmed(&campaign).next() {
            let (frame, inputs) = (suspect.frame, suspect.whole_route().inputs());
            let verdict = match inputs {
                0 => format!("It takes no input to {sought}, in frame {frame}."),
                _ => format!("It takes {} to {sought}, in frame {frame}.", counted(inputs as usize, "input")),
            };
            let (summary, clip_id, scenario) = (summary(&campaign, verdict), clip_id.clone(), scenario.clone());
            let (frame, inputs) = (Some(frame), Some(inputs));
            return Ok(ExploredWay { summary, reached: true, frame, inputs, clip_id, scenario, nearest: None });
        }
        let exploration = &campaign.dossier.exploration;
        let dimensions = exploration.surveys().first().map_or(3, |survey| survey.dimensions);
        let nearest = exploration.nearest().map(|(distance, position)| Nearest {
            position: position
                .chunks_exact(3)
                .flat_map(|it| coordinates(glam::Vec3::from_slice(it), dimensions))
                .collect(),
            distance: *distance,
        });
        let how_near = nearest.as_ref().map_or(String::new(), |it| format!(" The nearest was {:.2} off.", it.distance));
        let verdict = format!(
            "{}No inputs were found that {sought}, which does not show that there are none.{how_near} Give `explore_id` to go on.",
            untested(&campaign)
        );
        Ok(ExploredWay { summary: summary(&campaign, verdict), nearest, ..ExploredWay::default() })
    }

    async fn faults(&self, request: ExploreFaultsRequest) -> Result<ExploredFaults> {
        let invariants = request.invariants.iter().map(|text| text.trim().to_owned()).collect();
        let campaign = Campaign::run(self.clips, terms!(request), Aim::Faults(invariants)).await?;
        let describe = |(suspect, proof): (&Suspect, &Proof)| Fault {
            kind: suspect.symptom.kind().unwrap_or_default().into(),
            message: suspect.message.chars().take(MESSAGE_CHARS).collect(),
            frame: suspect.frame,
            script: suspect.script.clone(),
            line: suspect.line,
            inputs: suspect.whole_route().inputs(),
            clip_id: proof.clip_id.clone(),
            scenario: proof.scenario.clone(),
        };
        let findings: Vec<_> = confirmed(&campaign).map(describe).collect();
        let verdict = match findings.len() {
            0 => "No fault was found, which does not show that there is none.".into(),
            count => format!("{} found. Ask `explain` or `trace` about a finding's clip.", counted(count, "fault")),
        };
        let excused = match self.clips.games.blocked_calls().iter().map(|call| call.errors.len()).sum() {
            0 => String::new(),
            count => format!(" Not counted: {} after a blocked call, listed in `outside`.", counted(count, "error")),
        };
        Ok(ExploredFaults {
            summary: summary(&campaign, untested(&campaign) + &unconfirmed(&campaign) + &verdict + &excused),
            findings,
        })
    }

    async fn map(&self, request: ExploreMapRequest) -> Result<ExploredMap> {
        let campaign = Campaign::run(self.clips, terms!(request), Aim::Map).await?;
        let exploration = &campaign.dossier.exploration;
        let surveys = exploration.surveys();
        let name = |(index, survey): (usize, &Survey)| {
            let scene = if index == 0 { String::new() } else { format!("{}: ", survey.scene) };
            survey.untouched.iter().map(|(path, _)| format!("{scene}{path}")).collect::<Vec<_>>()
        };
        let untouched: Vec<_> = surveys.iter().enumerate().flat_map(name).collect();
        let unrun = never_run(&campaign.stable.program, |site| exploration.sites().contains(&site));
        let never_run: Vec<_> = unrun.into_iter().map(|(script, lines)| Unrun { script, lines }).collect();
        let verdict = format!(
            "The player stood in {} of {}. Never touched: {}. With lines that never ran: {}. More time may get further.",
            counted(exploration.places(), "place"),
            counted(surveys.len(), "scene"),
            counted(untouched.len(), "area"),
            counted(never_run.len(), "script"),
        );
        let mut image = None;
        if let Some(survey) = surveys.into_iter().next() {
            let (world, terrain) =
                campaign.stable.survey(exploration.walk_into(&survey.scene), survey.dimensions).await?;
            image = Some(blocking(move || reach_map(&world, terrain, &survey)).await?);
        }
        let mut summary = summary(&campaign, verdict);
        let not_probed = campaign.stable.program.not_probed().into_iter().take(5);
        summary
            .iter_mut()
            .for_each(|it| it.notes.extend(not_probed.clone().map(|script| format!("Not counted: {script}"))));
        Ok(ExploredMap { summary, untouched, never_run, image })
    }
}

fn confirmed<'a>(campaign: &'a Campaign) -> impl Iterator<Item = (&'a Suspect, &'a Proof)> {
    let cases = campaign.dossier.exploration.cases.iter().filter(|case| campaign.quest.is_about(case));
    cases.filter_map(|case| match &case.standing {
        Standing::Confirmed(proof) => Some((&case.suspect, proof)),
        _ => None,
    })
}

/// Comes first in a verdict, which would else seem to be about these expressions too.
fn untested(campaign: &Campaign) -> String {
    // An earlier call may have got further than this one.
    let is_unfound = |symptom: &Symptom| confirmed(campaign).all(|(suspect, _)| suspect.symptom != *symptom);
    let obstacles = campaign.obstacles.iter().zip(campaign.quest.symptoms());
    let obstacles = obstacles.filter_map(|(obstacle, symptom)| obstacle.as_ref().filter(|_| is_unfound(&symptom)));
    obstacles.map(|it| format!("One condition could never be tested: {} {} ", it.message, it.suggestion)).collect()
}

/// Names the first of the faults that were seen, and that there was no time to confirm.
fn unconfirmed(campaign: &Campaign) -> String {
    let is_open = |case: &&Case| campaign.quest.is_about(case) && matches!(case.standing, Standing::Open);
    let open: Vec<_> = campaign.dossier.exploration.cases.iter().filter(is_open).collect();
    open.first().map_or(String::new(), |Case { suspect, .. }| {
        let place = suspect.line.map_or(String::new(), |line| format!(" at {}:{line}", suspect.script));
        let message: String = suspect.message.chars().take(MESSAGE_CHARS).collect();
        format!(
            "Time ran out before {} could be confirmed, the first{place}: \"{message}\". ",
            counted(open.len(), "possible fault")
        )
    })
}

fn summary(campaign: &Campaign, verdict: String) -> Option<ExploreSummary> {
    let exploration = &campaign.dossier.exploration;
    let mut notes = [campaign.notes.clone(), exploration.notes()].concat();
    let count = |is_meant: &dyn Fn(&Case) -> bool| exploration.cases.iter().filter(|case| is_meant(case)).count();
    if let count @ 1.. = count(&|case| campaign.quest.is_about(case) && matches!(case.standing, Standing::Unrepeatable))
    {
        notes.push(format!("Left out, since a fresh start did not repeat it: {}.", counted(count, "sighting")));
    }
    if let count @ 1.. = count(&|case| case.suspect.symptom.kind().is_some() && matches!(case.standing, Standing::Open))
    {
        notes.push(format!(
            "Seen on the way: {}. `faults` with this `explore_id` looks into it.",
            counted(count, "possible fault")
        ));
    }
    if confirmed(campaign).any(|(_, proof)| !proof.is_shrunk) {
        notes.push(
            "Time ran out while inputs were being shrunk. Going on with `explore_id` shrinks them further.".into(),
        );
    }
    Some(ExploreSummary {
        verdict,
        explore_id: campaign.dossier.id().into(),
        ticks_run: exploration.ticks_run,
        places: exploration.places() as u32,
        player: exploration.surveys().into_iter().next().map(|survey| survey.player).unwrap_or_default(),
        notes,
    })
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! Why a sound is not heard.

use glam::{Vec2, Vec3};
use theatre_schema::{Explanation, Finding, Result};

use super::context::{Context, Outcome};
use super::history::{History, State, longest_run};
use super::nodes::{fact, is};
use super::processing::not_running;
use super::wording::{FindingExt, finding, name, times};
use crate::causes::*;
use crate::world::Node;

const INAUDIBLE_DB: f64 = -60.0;
/// A sound that is started in fewer ticks in a row than this is not reported as `restarted`.
const LEAST_RESTARTS: usize = 10;
/// Godot does not let a project rename its first bus.
const MASTER: &str = "Master";

struct AudioPlayer<'a> {
    context: &'a Context<'a>,
    history: &'a History,
    node: &'a Node,
    plays: Vec<&'a State>,
}

pub fn explain(context: &Context, history: &History, node: &Node) -> Result<Explanation> {
    let node =
        context.find_below(node, "audio player", |it| it.is("AudioStreamPlayer") || is(it, "AudioStreamPlayer"))?;
    if !history.has_states {
        let verdict = format!("The clip is too old to hold the sounds of {}.", name(node));
        return Ok(context.inconclusive(&verdict, &["Every cause. `replay` run makes a clip that holds sounds."]));
    }
    let plays = history.states("sound").filter(|it| it.node_id == Some(node.id)).collect();
    let player = AudioPlayer { context, history, node, plays };
    let checks =
        [AudioPlayer::no_stream, AudioPlayer::playback, AudioPlayer::too_quiet, AudioPlayer::bus, AudioPlayer::too_far];
    let findings = not_running(context, node, history.is_paused)
        .into_iter()
        .chain(checks.iter().filter_map(|check| check(&player)));
    let (count, last) = (times(player.plays.len()), player.plays.last().map_or(0, |play| play.frame));
    let knows_distance = node.kind.dimensions == 0 || !player.has_other_listeners();
    let is_certain = fact(node, "bus").is_some() && knows_distance;
    let result = if is_certain { "nothing silences it" } else { "nothing was found that silences it" };
    let mut not_checked = vec!["The content of the sound, the effects of the buses, and the computer's audio device."];
    if !knows_distance {
        not_checked.push("The distance to the listener, because the game has an AudioListener or a SubViewport.");
    }
    let outcome = Outcome {
        question: Question::Sound,
        node,
        findings: findings.collect(),
        problem: "",
        all_clear: &format!("{} was played {count}, last at frame {last}, and {result}.", name(node)),
        not_checked: &not_checked,
        ask_next: "`clips_sql` with `FROM sounds` lists when each sound started and ended.",
    };
    Ok(context.answer(outcome, |need| match need {
        Need::AudioListener => knows_distance,
        _ => matches!(need, Need::ProcessModes | Need::Playback | Need::Starts),
    }))
}

impl AudioPlayer<'_> {
    fn no_stream(&self) -> Option<Finding> {
        (fact(self.node, "stream")?.is_null() && self.plays.is_empty())
            .then(|| finding(NO_STREAM, self.node, "has no stream.").with_property("stream"))
    }

    fn playback(&self) -> Option<Finding> {
        let Some(last) = self.plays.last() else {
            let found = finding(NEVER_PLAYED, self.node, format!("was not played in {}.", self.history.range()));
            return self.no_stream().is_none().then_some(found);
        };
        let (frame, count) = longest_run(self.plays.iter().map(|play| play.frame));
        if count >= LEAST_RESTARTS {
            let predicate =
                format!("was restarted in {count} ticks from frame {frame}, so only the start of its sound is heard.");
            let fix = "Call play() only if it is not playing.";
            return Some(finding(RESTARTED, self.node, predicate).with_frame(frame).with_fix(fix));
        }
        let gone = self.history.end_of(self.node).filter(|gone| last.end_frame >= *gone)? + 1;
        let (played, whole) = (self.history.seconds(gone - last.frame), last.value.as_f64().unwrap_or_default() as f32);
        let predicate = format!("left the tree at frame {gone}, {played:.2} s into a sound of {whole:.2} s.");
        (played < 0.8 * whole).then(|| finding(FREED_WHILE_PLAYING, self.node, predicate).with_frame(gone))
    }

    fn too_quiet(&self) -> Option<Finding> {
        let volume = self.node.number("volume_db").filter(|volume| f64::from(*volume) <= INAUDIBLE_DB)?;
        let predicate = format!("has volume_db set to {}.", figure(volume));
        Some(finding(TOO_QUIET, self.node, predicate).with_property("volume_db"))
    }

    fn bus(&self) -> Option<Finding> {
        let buses: Vec<_> = self.history.states("bus").collect();
        let named = |name: &str| {
            buses.iter().find(|bus| bus.name == name).or(buses.iter().find(|bus| bus.name == MASTER)).copied()
        };
        let next = |bus: &&State| named(bus.value["send"].as_str()?).filter(|_| bus.name != MASTER);
        let chain: Vec<_> =
            std::iter::successors(named(fact(self.node, "bus")?.as_str()?), next).take(buses.len()).collect();
        // `linear_to_db(0)` is minus infinity, which JSON holds as text.
        let is_silent = |bus: &&&State| {
            bus.value["mute"] == true || bus.value["volume_db"].as_f64().is_none_or(|it| it <= INAUDIBLE_DB)
        };
        let is_solo = |bus: &&State| bus.value["solo"] == true;
        let other_solo = buses.iter().copied().find(is_solo).filter(|_| !chain.iter().any(is_solo));
        let predicate = match chain.iter().find(is_silent) {
            Some(bus) if bus.value["mute"] == true => format!("plays through the bus {}, which is muted.", bus.name),
            Some(bus) => format!("plays through the bus {}, whose volume_db is {}.", bus.name, bus.value["volume_db"]),
            None => format!("does not play through the bus {}, which is set to solo.", other_solo?.name),
        };
        Some(finding(BUS_SILENT, self.node, predicate))
    }

    /// An AudioListener or another viewport hears from a position of its own, which the clip does not show.
    fn has_other_listeners(&self) -> bool {
        self.context.entities.world.nodes.values().any(|node| is(node, "AudioListener") || node.is("SubViewport"))
    }

    fn too_far(&self) -> Option<Finding> {
        let (world, dimensions) = (self.context.entities.world, self.node.kind.dimensions);
        if dimensions == 0 || self.has_other_listeners() {
            return None;
        }
        let listener = match (self.history.current(world, &format!("camera_{dimensions}d")), dimensions) {
            (Some(camera), 3) => camera.position,
            (Some(camera), _) => Vec2::from_slice(&camera.numbers("screen_center")?).extend(0.0),
            (None, 3) => {
                return Some(finding(NO_LISTENER, self.node, "cannot be heard, because there is no current Camera3D."));
            }
            (None, _) => Vec3::from((world.screen_size / 2.0, 0.0)),
        };
        let (distance, most) =
            (listener.distance(self.node.position), self.node.number("max_distance").filter(|most| *most > 0.0)?);
        let predicate =
            format!("is {} from the listener, and its max_distance is {}.", length(distance, dimensions), figure(most));
        (distance > most).then(|| finding(TOO_FAR, self.node, predicate).with_property("max_distance"))
    }
}

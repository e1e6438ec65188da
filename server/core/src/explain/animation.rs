//! Why an animation does not play, or does not play to its end.

use serde_json::{Value, json};
use theatre_schema::{Explanation, Finding, Result, did_you_mean};

use super::context::{Context, Outcome};
use super::history::{History, LogEntry, ValueSpan, longest_run};
use super::nodes::{fact, is, is_off};
use super::processing::time_not_passing;
use super::wording::{FindingExt, finding, name as name_of, switched_off};
use crate::causes::*;
use crate::world::Node;

/// A game may alternate between two animations for a shorter time without a bug, as when a character touches a wall.
const LEAST_SECONDS: f32 = 0.4;
/// Nobody sees an animation that lasts for no more ticks than this.
const UNSEEN_TICKS: i32 = 2;
/// How the errors of Godot's animation classes begin. A log entry's file is the calling script, if there is one.
const ENGINE_ERRORS: [&str; 5] =
    ["Animation not found", "Animation '", "There is no animation with name", "AnimationMixer", "AnimationPlayer "];

struct Player<'a> {
    context: &'a Context<'a>,
    history: &'a History,
    node: &'a Node,
    /// The animation that the question names.
    name: Option<&'a str>,
    /// The property that says what is playing. `spans` has its values.
    property: &'static str,
    spans: Vec<&'a ValueSpan>,
    /// The frames in which an animation started, each with the animation's name if the signal gives it.
    starts: Vec<(i32, Option<&'a str>)>,
}

/// `name` is the animation that should play, and may be empty.
pub fn explain(context: &Context, history: &History, node: &Node, name: &str) -> Result<Explanation> {
    let plays = |node: &Node| node.is("AnimationMixer") || is(node, "AnimatedSprite");
    let has_it = |node: &Node| plays(node) && fact(node, "animations").is_some_and(|all| all.get(name).is_some());
    let what = "AnimationPlayer, AnimationTree or animated sprite";
    let node = context.find_below(node, what, has_it).or_else(|_| context.find_below(node, what, plays))?;
    let is_tree = node.is("AnimationTree");
    let (property, signal) = if is_tree {
        ("parameters/playback:current_node", "")
    } else if node.is("AnimationPlayer") {
        ("current_animation", "animation_started")
    } else {
        ("animation", "animation_changed")
    };
    let starts = history.emissions(node, signal).iter().map(|start| (start.frame, start.data[0].as_str())).collect();
    let name = Some(name).filter(|name| !name.is_empty());
    let player = Player { context, history, node, name, property, spans: history.spans(node, property), starts };
    let checks = [
        Player::missing,
        Player::inactive,
        Player::restarted,
        Player::replaced,
        Player::broken_track,
        Player::never_played,
    ];
    let found = time_not_passing(context, history, node).or_else(|| checks.iter().find_map(|check| check(&player)));
    let all_clear = match player.played().last() {
        Some(span) => {
            let last = span.end_frame.min(history.frame);
            format!("{} played `{}` from frame {} to {last}.", name_of(node), text(span), span.frame)
        }
        None => format!("The recording does not show what {} plays.", name_of(node)),
    };
    let mut not_checked =
        vec!["Whether the animation's keys or frames are right, and whether a script sets the same properties."];
    if !context.is_live {
        not_checked.push("The node's animations and their tracks, which need a running game or a saved clip.");
    }
    if is_tree {
        not_checked.push("Restarts of a state, and the animations and tracks behind the tree's states.");
    }
    let outcome = Outcome {
        question: Question::Animation,
        node,
        findings: Vec::from_iter(found),
        problem: "",
        all_clear: &all_clear,
        not_checked: &not_checked,
        ask_next: "`trace` writes for a property that it animates, or `explain` visibility.",
    };
    Ok(context.answer(outcome, |need| match need {
        Need::ProcessModes => node.property("process_mode").is_some(),
        Need::TimeScale => history.time_scale.is_some(),
        Need::Playback => !player.spans.is_empty(),
        Need::Starts => !player.spans.is_empty() && !is_tree,
        Need::AnimationName => context.is_live && !is_tree && name.is_some(),
        Need::AnyAnimation => name.is_none(),
        _ => false,
    }))
}

fn text(span: &ValueSpan) -> &str {
    span.text.as_deref().unwrap_or_default()
}

fn is_animation_error(entry: &&LogEntry) -> bool {
    let is_in_engine = entry.file.as_ref().is_some_and(|file| file.replace('\\', "/").starts_with("scene/animation/"));
    entry.is_error && (is_in_engine || ENGINE_ERRORS.iter().any(|start| entry.message.starts_with(start)))
}

impl Player<'_> {
    /// The spans of the animation that the question names, or of any animation if it names none.
    fn played(&self) -> impl Iterator<Item = &ValueSpan> {
        self.spans.iter().copied().filter(|span| self.name.map_or(!text(span).is_empty(), |name| text(span) == name))
    }

    fn trace_writes(&self, frame: i32, finding: Finding) -> Finding {
        let call = json!({"action": "writes", "node": self.node.path, "property": self.property, "from_frame": frame, "to_frame": frame + 2});
        if self.node.is("AnimationTree") { finding } else { finding.with_trace(call) }.with_frame(frame)
    }

    fn missing(&self) -> Option<Finding> {
        let Some(name) = self.name else {
            let error = self.history.errors.iter().find(is_animation_error)?;
            return Some(error.finding(ENGINE_ERROR, self.node, "Godot logged an animation error"));
        };
        let all = fact(self.node, "animations").filter(|_| !self.node.is("AnimationTree"))?;
        let names: Vec<_> = all.as_object().filter(|all| !all.contains_key(name))?.keys().map(String::as_str).collect();
        let fix = did_you_mean(name, names.iter().copied()).unwrap_or(NO_SUCH_ANIMATION.fix.into());
        let predicate = format!("has no animation `{name}`. Its animations are: {}.", names.join(", "));
        Some(finding(NO_SUCH_ANIMATION, self.node, predicate).with_fix(fix))
    }

    fn inactive(&self) -> Option<Finding> {
        if let Some(Value::String(tree)) = fact(self.node, "driven_by") {
            let predicate = format!("is controlled by the active AnimationTree {tree}.");
            return Some(finding(TREE_IN_CHARGE, self.node, predicate));
        } else if is_off(self.node, "active") {
            return Some(switched_off(INACTIVE, self.node, "active", "it plays nothing"));
        }
        (self.node.number("speed_scale") == Some(0.0))
            .then(|| finding(SPEED_ZERO, self.node, "has speed_scale set to 0.").with_property("speed_scale"))
    }

    fn restarted(&self) -> Option<Finding> {
        let (frame, count) = longest_run(self.starts.iter().map(|(frame, _)| *frame));
        if self.history.seconds(count as i32) < LEAST_SECONDS {
            return None;
        }
        let mut names: Vec<_> =
            self.starts.iter().filter(|(at, _)| *at >= frame).take(4).filter_map(|start| start.1).collect();
        names.sort_unstable();
        names.dedup();
        let (cause, what) = match names.as_slice() {
            [only] => (RESTARTED, format!("restarted `{only}`")),
            [] => (INTERRUPTED, "changed its animation".into()),
            _ => (INTERRUPTED, format!("started `{}`", names.join("` and `"))),
        };
        let predicate =
            format!("{what} in each of {count} ticks from frame {frame}, so no animation gets past its start.");
        Some(self.trace_writes(frame, finding(cause, self.node, predicate)))
    }

    fn replaced(&self) -> Option<Finding> {
        let name = self.name?;
        let is_brief =
            |span: &ValueSpan| span.end_frame - span.frame < UNSEEN_TICKS && span.end_frame < self.history.frame;
        let started = self.starts.iter().rfind(|start| start.1 == Some(name)).map(|start| start.0);
        let known = self.played().last().map(|span| span.frame).or(started);
        // A sprite's signal does not say which animation was started and replaced within one tick.
        let unnamed = self.starts.windows(2).rfind(|pair| pair[0].0 == pair[1].0 && pair[0].1.is_none());
        let frame = known.or(unnamed.map(|pair| pair[0].0)).filter(|_| self.played().all(is_brief))?;
        let next =
            self.spans.iter().find(|span| span.end_frame >= frame && text(span) != name && !text(span).is_empty())?;
        let what = known.map_or("an animation".into(), |_| format!("`{name}`"));
        let predicate = format!("started {what} at frame {frame}, and `{}` replaced it at once.", text(next));
        let fix = "Keep the code that picks the usual animation from running until this one has finished.";
        Some(self.trace_writes(frame, finding(INTERRUPTED, self.node, predicate).with_fix(fix)))
    }

    fn broken_track(&self) -> Option<Finding> {
        let (all, name) = (fact(self.node, "animations")?, self.name.or_else(|| self.played().last().map(text))?);
        let track = all[name]["broken_tracks"].get(0)?;
        let predicate = format!("has the track {track} in `{name}`, whose path leads to no node.");
        Some(finding(BROKEN_TRACK, self.node, predicate))
    }

    fn never_played(&self) -> Option<Finding> {
        let playing = self.history.spans(self.node, "playing");
        let is_idle_sprite = !playing.is_empty() && playing.iter().all(|span| span.number == Some(0.0));
        if self.spans.is_empty() || self.played().next().is_some() && !is_idle_sprite {
            return None;
        }
        let what = self.name.filter(|_| !is_idle_sprite).map_or("anything".into(), |name| format!("`{name}`"));
        let found = finding(
            NEVER_PLAYED,
            self.node,
            format!("did not play {what} in {}.", self.history.describe_frames(&self.spans)),
        );
        let calls = self.context.code.calls_with(&["play", "play_backwards", "travel"], self.name.as_slice());
        Some(match calls.first() {
            Some(line) => found
                .with_fix(format!("See whether {line} runs, and whether it runs for this node."))
                .with_trace(line.trace_ran()),
            None => found.with_fix("Call play(), or set autoplay. Choosing an animation does not start it."),
        })
    }
}

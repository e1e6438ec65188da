//! The catalogue of the causes that `explain` and `explore` report.
//!
//! `catalogue.rs` has one entry for each cause. An answer's `ruled_out` and the page `docs/reference/causes.md` are
//! both made from those entries. `definitions.rs` has the rules that the clip's SQL macros and the explorer share.

mod catalogue;
mod definitions;
#[cfg(test)]
mod tests;

use theatre_schema::Finding;

pub use self::catalogue::*;
pub use self::definitions::*;

/// A question of `explain`, or the action `faults` of `explore`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    Collision,
    Visibility,
    Click,
    Navigation,
    Signal,
    Input,
    Motion,
    Animation,
    Sound,
    Anomalies,
    Faults,
}

/// Something that must be known or true before a cause can be ruled out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// The nodes were examined in a running or replayed game, which knows more than a clip.
    Game,
    /// The question names two colliders.
    Pair,
    /// The node gets its collision shapes from child nodes.
    Shapes,
    /// Every shape in the clip is one whose outline the clip holds, such as a box or a sphere.
    SimpleShapes,
    /// The property that turns the node's collisions on is known.
    CollisionSwitch,
    Layers,
    /// The two colliders are known to have touched.
    Contact,
    ProcessModes,
    TimeScale,
    Connections,
    /// The clip records this signal's emissions.
    EmissionsRecorded,
    /// The signal was emitted at least once.
    Emission,
    /// A line that reads the input was found, in a script that a node has.
    InputReader,
    /// That line is in a callback, so the node's own state decides whether it runs.
    InputCallback,
    /// The rectangles of the Controls on the screen are known.
    Layout,
    /// It is known which part of the world the camera shows.
    View,
    /// The clip holds what the node played.
    Playback,
    /// The clip holds each start of an animation or a sound.
    Starts,
    /// The question names an animation, and the node's list of animations is known.
    AnimationName,
    /// The question names no animation, so it is about all of the node's animations.
    AnyAnimation,
    /// It is known from where the game hears positional sounds.
    AudioListener,
    /// The clip holds which objects the script variables refer to.
    Objects,
    /// The node is of this engine class. A name such as `RigidBody` stands for both the 2D and the 3D class.
    Class(&'static str),
    /// The value of this property of the node is known.
    Property(&'static str),
    /// The recording is at least this many seconds long.
    Seconds(f32),
    /// Everything was recorded in every tick.
    EveryTick,
    /// No signal, contact or log entry was lost.
    EveryEvent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    pub name: &'static str,
    pub questions: &'static [Question],
    pub needs: &'static [Need],
    /// When the cause is reported, as a sentence for the manual. It may name thresholds as `${NAME}`.
    rule: &'static str,
    /// The usual advice. A check replaces it when it knows something more exact.
    pub fix: &'static str,
    /// Whether the cause only says that something did not happen, so that a replay may find the reason.
    pub is_symptom: bool,
    /// The reasons for a gap in the recording that make the cause uncertain.
    pub doubted_by: &'static [&'static str],
    /// Whether the fix belongs in the scene that creates the node, even when no single property is wrong.
    pub is_structural: bool,
}

impl Cause {
    const fn new(
        name: &'static str,
        questions: &'static [Question],
        needs: &'static [Need],
        rule: &'static str,
        fix: &'static str,
    ) -> Self {
        Self { name, questions, needs, rule, fix, is_symptom: false, doubted_by: &[], is_structural: false }
    }

    const fn symptom(self) -> Self {
        Self { is_symptom: true, ..self }
    }

    const fn doubted_by(self, doubted_by: &'static [&'static str]) -> Self {
        Self { doubted_by, ..self }
    }

    const fn structural(self) -> Self {
        Self { is_structural: true, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|cause| cause.name == name)
    }

    pub fn rule(&self) -> String {
        with_thresholds(self.rule)
    }

    /// A finding of this cause with its usual fix. `evidence` is a whole sentence that names its subject.
    pub fn finding(&self, node: &str, evidence: impl Into<String>) -> Finding {
        let (cause, node, fix) = (self.name.into(), node.into(), self.fix.into());
        Finding { cause, node, evidence: sentence(&evidence.into()), fix, ..Finding::default() }
    }
}

impl Question {
    /// The causes of this question, in the catalogue's order. For `Anomalies`, the most serious comes first.
    pub fn causes(self) -> impl Iterator<Item = &'static Cause> {
        ALL.iter().filter(move |cause| cause.questions.contains(&self))
    }

    /// The names of the causes whose needs are all met. Call this only when the checks have found nothing.
    pub fn ruled_out(self, is_met: impl Fn(Need) -> bool) -> Vec<String> {
        let checked = self.causes().filter(|cause| cause.needs.iter().all(|need| is_met(*need)));
        checked.map(|cause| cause.name.into()).collect()
    }
}

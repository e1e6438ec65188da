//! Words and ranks what the `anomaly_*` macros of a clip find.

use std::cmp::Reverse;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use theatre_schema::Finding;

use super::{figure, length};
use crate::trace::next_calls::for_anomaly;

/// A person presses the marker key within about this long of what they saw.
const REACTION_SECONDS: i32 = 10;
/// How many places in the order of gravity being near a marker is worth.
const MARKER_BONUS: usize = 3;

/// A row of one of the macros, which say what the columns mean.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Anomaly {
    pub frame: i32,
    path: Option<String>,
    other: Option<String>,
    #[serde(deserialize_with = "real")]
    amount: Option<f32>,
    #[serde(deserialize_with = "real")]
    extent: Option<f32>,
    seconds: Option<f32>,
    dimensions: Option<i32>,
    /// Of this kind of node.
    count: u32,
}

/// NaN and infinity come as text.
fn real<'de, D: Deserializer<'de>>(cell: D) -> Result<Option<f32>, D::Error> {
    let cell = Value::deserialize(cell)?;
    Ok(cell.as_f64().or_else(|| cell.as_str()?.parse().ok()).map(|number| number as f32))
}

pub struct Kind {
    pub name: &'static str,
    /// The evidence and the fix.
    words: fn(&Anomaly) -> (String, &'static str),
}

/// The gravest first.
pub const KINDS: [Kind; 14] = [
    Kind {
        name: "nan",
        words: |it| {
            let fix = "Look in that tick for a division by zero, or acos or sqrt outside its range.";
            (format!("Its {} stopped being a number.", it.other()), fix)
        },
    },
    Kind {
        name: "tunnelling",
        words: |it| {
            let (step, thickness) = (it.length(it.amount), it.length(it.extent));
            let fix = "Sweep the move: move_and_slide or move_and_collide instead of setting position, continuous_cd on a \
                       rigid body, a ShapeCast for an area. Or make the obstacle thicker than one step.";
            (format!("It moved {step} in one tick, through {}, which is {thickness} thick.", it.other()), fix)
        },
    },
    Kind {
        name: "fell_out",
        words: |it| {
            let fall = format!("It fell for {}, to {} below all known ground.", it.seconds(), it.length(it.amount));
            match &it.other {
                Some(action) => (
                    format!("{fall} An agent's {action} put it in the air."),
                    "Put it above a floor. If there was one, ask `explain` collision about the two.",
                ),
                None => (
                    fall,
                    "Ask `explain` collision about it and the floor at that frame. If it left by an edge, add a wall or a kill zone.",
                ),
            }
        },
    },
    Kind {
        name: "stuck",
        words: |it| match &it.other {
            Some(agent) => (
                format!("It stood against a wall for {}, though {agent} had not arrived.", it.seconds()),
                "Bake the navigation mesh with an agent_radius as large as the body, and with that wall in it.",
            ),
            None => (
                format!("It stayed put for {} with a velocity of at least {}/s.", it.seconds(), it.length(it.amount)),
                "Check that move_and_slide is called, and that the body is not wedged in another.",
            ),
        },
    },
    Kind {
        name: "jitter",
        words: |it| {
            let fix =
                "It overshoots a target, or two things push it. Use move_toward, or stop within a small distance.";
            (format!("For {} it turned back on every tick, by {}.", it.seconds(), it.length(it.amount)), fix)
        },
    },
    Kind {
        name: "fight",
        words: |it| {
            let fix = "Two places set it, or one condition undoes itself. Let one place decide.";
            (format!("For {} its {} changed back on every tick.", it.seconds(), it.other()), fix)
        },
    },
    Kind {
        name: "shared_resource",
        words: |it| {
            if let Some(places) = it.extent {
                let fix =
                    "If each place is to have its own, make a new object for each. Array.fill puts one object in all.";
                let evidence = format!(
                    "Its {} changed in {places} places of that container at once, because they hold one object.",
                    it.other()
                );
                return (evidence, fix);
            }
            let fix = "If each is to have its own, turn on resource_local_to_scene, or call duplicate() in _ready.";
            let count = it.amount.unwrap_or_default();
            (format!("Its {} changed for {count} nodes at once, because they hold one object.", it.other()), fix)
        },
    },
    Kind {
        name: "pool_drains",
        words: |it| {
            let (count, pool) = (it.amount.unwrap_or_default(), it.other.as_deref().unwrap_or("hidden children"));
            let fix = "Give each back when it is done with: on a hit, on a timer, and when it leaves the screen.";
            (format!("All {count} of its {pool} were taken, and none came back."), fix)
        },
    },
    Kind {
        name: "node_leak",
        words: |it| {
            let [came, went] = [it.amount, it.extent].map(Option::unwrap_or_default);
            let fix = "Call queue_free when one is done with, as on a timer or when it leaves the screen.";
            (format!("In {} it gained {came} of {}, and lost {went}.", it.seconds(), it.other()), fix)
        },
    },
    Kind {
        name: "orphan_leak",
        words: |it| {
            let fix = "Call queue_free after remove_child, and on nodes that are never added. Node.print_orphan_nodes() lists them.";
            (format!("In {} the nodes outside the tree grew by {}.", it.seconds(), it.amount.unwrap_or_default()), fix)
        },
    },
    Kind {
        name: "teleport",
        words: |it| {
            let fix =
                "Unless it is a respawn, look for a write to its position, or a local position used as a global one.";
            (format!("It jumped {} in one tick.", it.length(it.amount)), fix)
        },
    },
    Kind {
        name: "only_grows",
        words: |it| {
            let [now, then] = [it.amount, it.extent].map(|size| figure(size.unwrap_or_default()));
            let fix = "Reset it or cap it. Look for a += or *= where = was meant, or an append with no erase.";
            (format!("In {} its {} grew from {then} to {now}, and never fell.", it.seconds(), it.other()), fix)
        },
    },
    Kind {
        name: "hitch",
        words: |it| {
            let [took, usual] = [it.amount, it.extent].map(|ms| figure(ms.unwrap_or_default()));
            let hitch = format!("The tick took {took} ms, where {usual} is usual.");
            match it.seconds {
                Some(_) => (
                    format!("{hitch} Such ticks come about every {}.", it.seconds()),
                    "See the events of those frames for a timer, a save or a spawn that they share. A busy computer does this too.",
                ),
                None => (
                    hitch,
                    "See the events of that frame for a load() or a burst of new nodes. A busy computer or a breakpoint does this too.",
                ),
            }
        },
    },
    Kind {
        name: "slow",
        words: |it| {
            let [took, allowed] = [it.amount, it.extent].map(|ms| figure(ms.unwrap_or_default()));
            let fix = "Look for work that is done on every tick. `game` performance has the monitors. A slow computer does this too.";
            (format!("For {} the usual tick took {took} ms, where real time allows {allowed}.", it.seconds()), fix)
        },
    },
];

impl Anomaly {
    fn other(&self) -> &str {
        self.other.as_deref().unwrap_or_default()
    }

    fn length(&self, amount: Option<f32>) -> String {
        length(amount.unwrap_or_default(), self.dimensions.unwrap_or(3))
    }

    fn seconds(&self) -> String {
        format!("{:.1} s", self.seconds.unwrap_or_default())
    }
}

impl Kind {
    pub fn query(&self) -> String {
        format!("FROM anomaly_{}()", self.name)
    }

    /// For how many seconds its rule has to see something.
    pub fn least_seconds(&self) -> f32 {
        match self.name {
            "node_leak" | "orphan_leak" | "only_grows" => 5.0,
            "stuck" | "slow" => 2.0,
            "fell_out" => 1.5,
            "jitter" | "fight" => 0.5,
            _ => 0.0,
        }
    }

    /// Whether its rule compares each tick with the next, and so misses what happens in a gap.
    pub fn needs_every_tick(&self) -> bool {
        ["nan", "tunnelling", "jitter", "fight", "teleport", "shared_resource"].contains(&self.name)
    }

    fn finding(&self, anomaly: &Anomaly) -> Finding {
        let (evidence, fix) = (self.words)(anomaly);
        Finding {
            cause: self.name.into(),
            node: anomaly.path.clone().unwrap_or_default(),
            frame: Some(anomaly.frame),
            count: if anomaly.count > 1 { anomaly.count } else { 0 },
            evidence,
            fix: fix.into(),
            sql: self.query(),
            trace: for_anomaly(self.name, anomaly.path.as_deref().unwrap_or_default(), anomaly.other(), anomaly.frame),
            ..Finding::default()
        }
    }
}

pub(super) fn tunnelling(crossing: &Anomaly, dimensions: i32) -> Finding {
    Finding { sql: String::new(), ..KINDS[1].finding(&Anomaly { dimensions: Some(dimensions), ..crossing.clone() }) }
}

/// `found` has a list for each of `KINDS`. `moments` are the frames that someone has pointed at.
pub fn rank(found: Vec<Vec<Anomaly>>, moments: &[i32], tick_rate: i32) -> Vec<Finding> {
    let is_pointed_at = |frame: i32| {
        moments.iter().any(|moment| (-tick_rate..=REACTION_SECONDS * tick_rate).contains(&(moment - frame)))
    };
    let mut ranked = Vec::new();
    for (gravity, (kind, anomalies)) in KINDS.iter().zip(found).rev().enumerate() {
        for anomaly in anomalies {
            let score = gravity + if is_pointed_at(anomaly.frame) { MARKER_BONUS } else { 0 };
            ranked.push(((Reverse(score), anomaly.frame), kind.finding(&anomaly)));
        }
    }
    ranked.sort_by_key(|(order, _)| *order);
    ranked.into_iter().map(|(_, finding)| finding).collect()
}

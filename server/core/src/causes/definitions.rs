//! The thresholds, rules and evidence of `fell_out`, `stuck` and `nan`.
//!
//! A clip's macros measure a recording and the explorer measures a game that it plays. Both judge their measurements
//! by this file: the macros get the thresholds through [`with_thresholds`].

macro_rules! thresholds {
    ($($(#[$doc:meta])* $name:ident = $value:literal;)*) => {
        $($(#[$doc])* pub const $name: f32 = $value;)*

        /// Replaces each `${NAME}` in SQL or prose with the value of that threshold.
        pub fn with_thresholds(text: &str) -> String {
            text$(.replace(concat!("${", stringify!($name), "}"), &$name.to_string()))*
        }
    };
}

thresholds! {
    /// Distances are given in metres, and a metre in a 2D game is this many pixels.
    PIXELS_PER_METRE = 50.0;
    /// The shortest fall that counts as `fell_out`.
    FALL_SECONDS = 1.5;
    /// How far below all known ground a fall must end to count as `fell_out`.
    FALL_METRES = 8.0;
    /// How long the explorer lets a fall go on, in case the game respawns the player or ends.
    RESCUE_SECONDS = 10.0;
    /// How long a character that is being driven must stay in place to be `stuck`.
    STUCK_SECONDS = 2.0;
    /// How long the explorer tries every input before it calls the player `stuck`.
    ESCAPE_SECONDS = 60.0;
    /// How long a body must reverse on every tick to count as `jitter`.
    JITTER_SECONDS = 0.5;
    /// How long one frame must last to count as a `hang`.
    HANG_SECONDS = 20.0;
}

/// One metre in the units of a 2D or 3D world.
pub fn metre(dimensions: i32) -> f32 {
    if dimensions == 2 { PIXELS_PER_METRE } else { 1.0 }
}

/// A length with its unit, rounded for reading.
pub fn length(amount: f32, dimensions: i32) -> String {
    format!("{} {}", figure(amount), if dimensions == 2 { "px" } else { "m" })
}

/// A number with two decimals if it is below ten, and otherwise with none.
pub fn figure(amount: f32) -> String {
    let decimals = if amount.abs() < 10.0 { 100.0 } else { 1.0 };
    ((amount * decimals).round() / decimals + 0.0).to_string()
}

/// A node's path as the subject of a sentence. The path `.` would read as a full stop.
pub fn subject(path: &str) -> &str {
    if path == "." { "the scene's root" } else { path }
}

/// Capitalises a sentence that begins with the scene's root. Any other node's path must keep its case.
pub fn sentence(text: &str) -> String {
    text.strip_prefix(subject(".")).map_or(text.into(), |rest| format!("The scene's root{rest}"))
}

/// One uninterrupted fall of a body.
pub struct Fall {
    pub seconds: f32,
    /// How far the body ended below the lowest known ground, in world units.
    pub depth: f32,
    pub dimensions: i32,
}

impl Fall {
    /// The rule of `fell_out`.
    pub fn is_out_of_the_world(&self) -> bool {
        self.seconds >= FALL_SECONDS && self.depth > FALL_METRES * metre(self.dimensions)
    }

    pub fn evidence(&self, node: &str) -> String {
        let depth = length(self.depth, self.dimensions);
        sentence(&format!("{} fell for {:.1} s, to {depth} below all known ground.", subject(node), self.seconds))
    }
}

/// A character's failed attempt to leave the place where it is.
pub struct FailedMove<'a> {
    pub seconds: f32,
    pub attempt: Attempt<'a>,
}

/// How it is known that the character tried to move.
pub enum Attempt<'a> {
    /// It had at least this speed, in world units, and nothing was in its way.
    Velocity { speed: f32, dimensions: i32 },
    /// It stood at a wall while its navigation agent, which has this path, had not arrived.
    Navigation { agent: &'a str },
    /// The explorer tried every input. `place` is the character's position, ready to print.
    EveryInput { place: &'a str },
}

impl FailedMove<'_> {
    /// The rule of `stuck`. Random inputs get longer, because the way out may be a difficult jump.
    pub fn is_stuck(&self) -> bool {
        self.seconds >= if matches!(self.attempt, Attempt::EveryInput { .. }) { ESCAPE_SECONDS } else { STUCK_SECONDS }
    }

    pub fn evidence(&self, node: &str) -> String {
        let how = match self.attempt {
            Attempt::Velocity { speed, dimensions } => {
                format!("stayed in place, although its speed was at least {}/s", length(speed, dimensions))
            }
            Attempt::Navigation { agent } => format!("stood against a wall, although {agent} had not arrived"),
            Attempt::EveryInput { place } => format!("could not get away from {place}, although every input was tried"),
        };
        format!("For {:.1} s, {} {how}.", self.seconds, subject(node))
    }
}

/// A position, a velocity or a script variable that is NaN or infinite.
pub struct NonFinite<'a> {
    pub property: &'a str,
    pub is_nan: bool,
    /// Whether the property is a script variable that had this value when its node was first seen.
    pub is_initial: bool,
    /// Whether a script stores the same constant, `NAN` or `INF`, in this variable.
    pub is_assigned: bool,
}

impl NonFinite<'_> {
    /// The rule of `nan`. Scripts often use infinity on purpose, for example as the start of a search for a minimum.
    pub fn is_fault(&self) -> bool {
        !self.is_assigned && (self.is_nan || !self.is_initial)
    }

    pub fn evidence(&self, node: &str) -> String {
        format!("`{}` of {} became {}.", self.property, subject(node), if self.is_nan { "NaN" } else { "infinite" })
    }
}

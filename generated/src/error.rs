//! Building the schema's `Error`.

use std::fmt::{self, Display};
use std::path::Path;

use crate::{Error, ErrorCode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        Self { code: code.into(), message: message.to_string(), ..Self::default() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorCode::Internal, message).suggest("This is a fault in Theatre; please report it.")
    }

    /// For `map_err`: a failure to read or write `path`.
    pub fn io<E: Display>(path: impl AsRef<Path>) -> impl Fn(E) -> Self {
        move |cause| {
            Self::new(ErrorCode::IoError, format!("{}: {cause}", path.as_ref().display()))
                .suggest("Check the path, its permissions and the free disk space.")
        }
    }

    /// The `known` paths are those that exist. The suggestion names the nearest of them.
    pub fn node_not_found<'a>(path: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let hint = did_you_mean(path, known);
        Self { missing_node: path.into(), ..Self::new(ErrorCode::NodeNotFound, format!("There is no node `{path}`.")) }
            .suggest(hint.unwrap_or("Paths are relative to the scene's root; scene_tree lists them.".into()))
    }

    /// Puts `prefix` and a space before the message, to say what failed because of this error.
    pub fn with_prefix(self, prefix: impl Display) -> Self {
        Self { message: format!("{prefix} {}", self.message), ..self }
    }

    pub fn suggest(mut self, suggestion: impl Display) -> Self {
        self.suggestion = suggestion.to_string();
        self
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", format!("{} {}", self.message, self.suggestion).trim_end())
    }
}

impl std::error::Error for Error {}

/// Suggests up to three of the `known` names or paths that `typed` may have meant, the likeliest first.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const LEAST_SIMILARITY: f64 = 0.5;
    const LONGEST_NAME: usize = 200;
    let typed: String = typed.to_lowercase().chars().take(LONGEST_NAME).collect();
    let leaf = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let typed_leaf = leaf(&typed);
    let mut scored = Vec::new();
    for name in known {
        let lower = name.to_lowercase();
        let by_leaf = strsim::normalized_damerau_levenshtein(&typed_leaf, &leaf(&lower));
        // One or two letters are part of too many names to count.
        let contained = typed_leaf.len() > 2 && leaf(&lower).contains(&typed_leaf);
        let score = by_leaf.max(if contained { 0.6 } else { 0.0 });
        if score >= LEAST_SIMILARITY {
            scored.push((score + strsim::jaro(&typed, &lower) / 10.0, name));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup_by_key(|(_, name)| *name);
    let names: Vec<_> = scored.into_iter().take(3).map(|(_, name)| name).collect();
    if names.is_empty() { None } else { Some(format!("Did you mean `{}`?", names.join("`, `"))) }
}

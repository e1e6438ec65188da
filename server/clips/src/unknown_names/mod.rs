//! Finds the names in a user's query that the run never had. Such a name gives no rows and no error, so an assertion
//! with one could never fail.

mod mentions;

use serde_json::Value;
use theatre_schema::{Error, ErrorCode, EventKind, Result, did_you_mean};
use theatre_state::parse_object_id;

use self::mentions::{FRAME_ARGUMENT, Mention, Query};
use crate::{Reader, reader, sql};

const MAX_MENTIONS: usize = 500;
const LISTED_NAMES: usize = 20;
const WITH_PROPERTY_NAMES: [&str; 4] = ["properties", "history", "properties_at", "diff_frames"];
const WITH_MEMBER_NAMES: [&str; 2] = ["members", "members_at"];
const WITH_OTHER_NAMES: [&str; 5] = ["inputs", "clip", "holders", "object_paths", "object_names"];
/// Where a path may also be an object's id or a script.
const WITH_HOLDERS: [&str; 3] = ["history", "object_names", "signal_connections"];
const WITH_POSITIONS: [&str; 4] = ["motion", "state_at", "transforms", "distance"];
/// The names that `diff_frames` has besides those of properties.
const POSE_NAMES: [&str; 6] = ["exists", "position", "rotation", "scale", "velocity", "visible"];
const MEMBER_NAMES: &str = "SELECT name FROM members";
const LEVELS: [&str; 3] = ["info", "warning", "error"];

pub struct UnknownNames {
    /// Each message gives an unknown name and the nearest known ones.
    pub messages: Vec<String>,
    /// Whether the query reads only `nodes` and `clip`, and so may ask for an absent node on purpose.
    pub asks_what_exists: bool,
}

impl Reader {
    pub fn unknown_names(&self, query: &str) -> Result<UnknownNames> {
        let tree = self.syntax_tree(query)?;
        let Query { mentions, sources, .. } = Query::of(&tree);
        if tree["error"] != false || mentions.len() > MAX_MENTIONS {
            return Err(Error::new(ErrorCode::LimitExceeded, "The names in this query cannot be checked.")
                .suggest(format!("Give a simpler SELECT, with at most {MAX_MENTIONS} names.")));
        }
        let mut messages = Vec::new();
        for mention in mentions.iter().filter(|it| !it.sources.iter().any(|source| source.starts_with("other."))) {
            messages.extend(self.check(mention)?.filter(|message| !messages.contains(message)));
        }
        let asks_what_exists = sources.iter().all(|source| source == "nodes" || source == "clip");
        Ok(UnknownNames { messages, asks_what_exists })
    }

    fn check(&self, mention: &Mention) -> Result<Option<String>> {
        let (text, is_from) = (&mention.text, |source: &str| mention.sources.iter().any(|listed| listed == source));
        let unless_known = |what: &str, known: &[String]| {
            Some(unknown_name_message(what, text, "", known)).filter(|_| !known.contains(text))
        };
        match mention.column.as_str() {
            "path" | "object" if parse_object_id(text).is_some() && mention.matcher.is_none() => {
                let is_in_place = mention.column == "object" || WITH_HOLDERS.into_iter().any(is_from);
                let misplaced =
                    format!("`{text}` is an object. Use history('{text}', name), `members` or members_at(frame).");
                Ok(self
                    .resolve_path(text)
                    .map_or_else(|missing| Some(missing.to_string()), |_| (!is_in_place).then_some(misplaced)))
            }
            "path"
                if text.starts_with("res://") && WITH_HOLDERS.into_iter().any(is_from) && mention.matcher.is_none() =>
            {
                let scripts = "SELECT script AS name FROM holders UNION ALL SELECT source FROM states";
                Ok(unless_known("script that holds objects", &self.names(scripts, &[])?))
            }
            "path" => self.check_path(mention),
            FRAME_ARGUMENT => {
                let (first, last) = (self.info.first_frame, self.info.last_frame);
                let outside = text.parse().ok().filter(|frame: &i64| !(first.into()..=last.into()).contains(frame));
                Ok(outside.map(|frame| format!("The clip has no frame {frame}. It holds frames {first} to {last}.")))
            }
            "name" if !WITH_OTHER_NAMES.into_iter().any(is_from) => self.check_name(mention),
            "kind" if is_from("events") && !is_from("inputs") => {
                let kinds = (0..).map_while(|number| EventKind::try_from(number).ok());
                let kinds = kinds.map(|kind| kind.as_str_name().trim_start_matches("EVENT_KIND_").to_lowercase());
                Ok(unless_known("kind of event", &kinds.collect::<Vec<_>>()))
            }
            "level" if is_from("logs") => Ok(unless_known("level", &LEVELS.map(String::from))),
            column @ ("class" | "script" | "groups" | "inherits")
                if ["nodes", "state_at", "objects"].into_iter().any(is_from) =>
            {
                let (what, values) = match column {
                    "groups" => ("group", "unnest(groups)"),
                    "inherits" => ("class", "unnest(inherits)"),
                    single => (single, single),
                };
                let of_objects = ["objects", "object_names", "held_objects", "members_at"].into_iter().any(is_from);
                let table = if of_objects { "(FROM nodes UNION ALL BY NAME FROM objects)" } else { "nodes" };
                Ok(unless_known(what, &self.names(&format!("SELECT {values} AS name FROM {table}"), &[])?))
            }
            _ => Ok(None),
        }
    }

    fn check_path(&self, Mention { text, matcher, sources, .. }: &Mention) -> Result<Option<String>> {
        let condition = matcher.map_or("path = $text".into(), |matcher| format!("\"{matcher}\"(path, $text)"));
        let query = format!("SELECT max(dimensions) FROM nodes WHERE {condition}");
        let dimensions = self.column(&query, &[("text", text.as_str().into())])?[0].as_i64();
        let needs_position = sources.iter().any(|source| WITH_POSITIONS.contains(&source.as_str()))
            && sources.iter().all(|source| WITH_POSITIONS.contains(&source.as_str()) || source == "nodes");
        Ok(match dimensions {
            Some(0) if needs_position => Some(format!("`{text}` has no position: it is not a 2D or 3D node.")),
            Some(_) => None,
            None if matcher.is_some() => {
                let paths = self.names("SELECT path AS name FROM nodes", &[])?;
                let hint = did_you_mean(text.trim_matches(['%', '*', '/', '^', '$']), paths.iter().map(String::as_str));
                Some(format!("No node's path fits '{text}'. {}", hint.unwrap_or_default()).trim_end().into())
            }
            None => Some(
                self.resolve_path(text)
                    .map_or_else(|missing| missing.to_string(), |path| format!("In SQL, `{text}` is '{path}'.")),
            ),
        })
    }

    fn check_name(&self, Mention { text, sources, node, .. }: &Mention) -> Result<Option<String>> {
        let is_from = |source: &str| sources.iter().any(|listed| listed == source);
        let has_signals = !self.missing.has("nodes", "recorded_signals");
        if let Some(holder) = node.as_ref().filter(|_| is_from("history"))
            && self.has_property(holder, text)?
        {
            return Ok(None);
        }
        let has_members = WITH_MEMBER_NAMES.into_iter().any(is_from);
        let (what, query) = match (WITH_PROPERTY_NAMES.into_iter().any(is_from), is_from("events") && has_signals) {
            _ if is_from("diff_frames") && POSE_NAMES.contains(&text.as_str()) => return Ok(None),
            (false, false) if has_members && !is_from("events") => ("recorded member", MEMBER_NAMES.to_owned()),
            (true, false) if !is_from("events") => ("recorded property", sql::PROPERTY_NAMES.to_owned()),
            (false, true) => ("recorded signal", sql::EVENT_NAMES.to_owned()),
            (true, true) => {
                ("recorded property or signal", format!("({}) UNION ALL ({})", sql::PROPERTY_NAMES, sql::EVENT_NAMES))
            }
            _ => return Ok(None),
        };
        let query = if has_members { format!("({query}) UNION {MEMBER_NAMES}") } else { query };
        // An unknown path gets a message of its own.
        let node = node.as_ref().and_then(|typed| self.resolve_path(typed).ok());
        let parameters = [("path", node.clone().into()), ("name", text.as_str().into())];
        let reads_listed_paths = ["properties", "properties_at", "diff_frames"].into_iter().any(is_from);
        if reads_listed_paths && text.contains(':') && !self.column(sql::OBJECT_PATHS_UNLISTED, &parameters)?.is_empty()
        {
            let lacking = node.map_or("some nodes".into(), |path| format!("`{path}`"));
            let why = format!("The model is too large for `properties` to list `{text}` of {lacking}.");
            return Ok(Some(format!("{why} Use history(path, '{text}').")));
        }
        if !self.column(&format!("FROM ({query}) WHERE name = $name LIMIT 1"), &parameters)?.is_empty() {
            return Ok(None);
        }
        let owner = node.map_or(String::new(), |path| format!(" of `{path}`"));
        Ok(Some(unknown_name_message(what, text, &owner, &self.names(&query, &parameters)?)))
    }

    fn names(&self, query: &str, parameters: &[(&str, Value)]) -> Result<Vec<String>> {
        let names = self.column(&format!("SELECT DISTINCT name FROM ({query}) ORDER BY name"), parameters)?;
        Ok(names.iter().filter_map(|name| name.as_str().map(String::from)).collect())
    }

    fn column(&self, query: &str, parameters: &[(&str, Value)]) -> Result<Vec<Value>> {
        Ok(reader::run(&self.connection, query, parameters)?.rows.into_iter().flatten().collect())
    }
}

fn unknown_name_message(what: &str, text: &str, owner: &str, known: &[String]) -> String {
    let hint = did_you_mean(text, known.iter().map(String::as_str)).unwrap_or_else(|| match known.len() {
        0 => "There is none.".into(),
        1..=LISTED_NAMES => format!("There are: {}.", known.join(", ")),
        _ => format!("Among them are: {}.", known[..LISTED_NAMES].join(", ")),
    });
    format!("The run has no {what} `{text}`{owner}. {hint}")
}

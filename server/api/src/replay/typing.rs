//! Works out the text that a series of secret key presses typed.

use std::sync::LazyLock;

use regex::Regex;
use theatre_schema::timed_input::What;
use theatre_storage::spool::PASTE;

use super::recorded::RecordedInput;

static UNICODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""unicode":(\d+)"#).expect("valid"));

#[derive(Default)]
pub(super) struct Typing {
    pub(super) text: String,
    /// The number of inputs that this text replaces.
    pub(super) length: usize,
    /// The frames of its first and its last character.
    pub(super) frames: Option<(i32, i32)>,
}

impl Typing {
    /// Reads the typing at the start of `inputs`. It ends before the first input that is not secret, or that does
    /// something other than add a character or delete the last one. `length` is 0 if the very first input is of that
    /// kind, such as an arrow key.
    pub(super) fn at_start_of(inputs: &[&RecordedInput]) -> Self {
        let mut typing = Self::default();
        for (index, input) in inputs.iter().enumerate() {
            let Ok(What::Event(event)) = input.what() else { break };
            let is_down = event.contains(r#""pressed":true"#);
            // A paste's row comes just before that of its key, or just after.
            let beside = [index.checked_sub(1), Some(index + 1)].map(|other| inputs.get(other?));
            let pastes = beside.iter().flatten().any(|other| other.kind == PASTE);
            if !input.is_secret {
                if index > 0 && input.kind == "mouse_motion" { continue } else { break }
            } else if input.kind == PASTE {
                if !beside.iter().flatten().any(|key| key.is_secret && key.pressed) {
                    break;
                }
                typing.add(&pasted(&event).replace(char::is_control, ""), input.frame);
            } else if let Some(character) = character_of(&event).filter(|_| is_down) {
                typing.add(&character.to_string(), input.frame);
            } else if is_down && input.name == "Backspace" && !typing.text.is_empty() {
                typing.text.pop();
            } else if is_down && !pastes && (input.kind == "action" || is_editing_key(&input.name)) {
                break;
            }
            typing.length = index + 1;
        }
        typing
    }

    /// The `hold` with which `text` types its last character in the same frame as the run did.
    pub(super) fn hold(&self) -> i64 {
        let (span, count) = (self.frames.map_or(0, |(first, last)| last - first), self.text.chars().count());
        (u64::try_from(span).unwrap_or(0) * count as u64).div_ceil(count.max(2) as u64 - 1).max(1) as i64
    }

    fn add(&mut self, text: &str, frame: i32) {
        self.text += text;
        self.frames = Some((self.frames.map_or(frame, |(first, _)| first), frame));
    }
}

/// The text in the `data` of a paste.
pub(super) fn pasted(data: &str) -> &str {
    data.split_once(':').unwrap_or_default().1
}

/// The character that a key event types. Ctrl with Alt still types one, because that is how Windows reports AltGr.
fn character_of(event: &str) -> Option<char> {
    let has = |modifier: &str| event.contains(&format!("\"{modifier}_pressed\":true"));
    let character = char::from_u32(UNICODE.captures(event)?[1].parse().ok()?)?;
    Some(character).filter(|it| !it.is_control() && !has("meta") && (!has("ctrl") || has("alt")))
}

/// Whether the key edits the text or moves the caret. Any other key that types nothing may be a dead key, and so counts
/// as part of the text.
fn is_editing_key(name: &str) -> bool {
    let (modifiers, key) = name.rsplit_once('+').unwrap_or(("", name));
    let is_letter = key.len() == 1;
    ["Backspace", "Delete", "Left", "Right", "Up", "Down", "Home", "End"].contains(&key)
        || is_letter
            && ["Ctrl", "Meta", "Command"].iter().any(|command| modifiers.contains(command))
            && !modifiers.contains("Alt")
}

//! The texts that have been secret in this run or an earlier one, and how widely each is looked for. A long one is
//! masked wherever it occurs. A short or half-typed one also occurs by chance, so masking it everywhere would garble
//! other text.

use super::patterns::{Extent, Patterns, occurrences};

/// The fewest characters of a secret that is masked inside words, and of one that is masked permanently.
const SHORTEST_ANYWHERE: usize = 6;
const SHORTEST_LASTING: usize = 3;
/// The fewest characters of a half-typed secret that is masked permanently.
const SHORTEST_LASTING_DRAFT: usize = 4;
/// The limit on the secrets from each source, because a script may refill a secret field in every frame.
const MOST_KEPT: usize = 256;

#[derive(Default)]
pub struct KnownSecrets {
    secrets: Vec<Secret>,
    /// The text of the game's interface and scripts, which is known not to be secret.
    public_text: String,
}

struct Secret {
    text: String,
    source: Source,
    /// The frame in which it appeared, until that frame has been recorded.
    new_in: Option<i32>,
    /// The game's own text has this word too.
    is_public: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// It is the present text of the field with this id.
    Field(i64),
    /// A field had it as the start of a longer text.
    Draft,
    /// It was a field's final text.
    Former,
    Clipboard,
    /// It was a field's final text in an earlier run.
    Remembered,
    /// It describes a key that went to a secret field.
    Key,
}

impl KnownSecrets {
    pub fn add_public_text(&mut self, text: &str) {
        if !self.public_text.contains(text) {
            self.public_text.extend([text, "\n"]);
        }
    }

    /// A field that leaves the tree is given an empty text.
    pub fn set_field(&mut self, field: i64, text: &str, frame: i32) {
        if let Some(index) = self.secrets.iter().position(|secret| secret.source == Source::Field(field)) {
            let old = self.secrets.remove(index);
            let is_start_of_former =
                |it: &Secret| matches!(it.source, Source::Former | Source::Clipboard) && it.text.starts_with(&old.text);
            // A text that is cleared or replaced at once was finished, even if a typing mistake had made it longer.
            let is_shortened = !text.is_empty() && old.text.starts_with(text.trim());
            let is_draft =
                text.trim().starts_with(&old.text) || is_shortened && self.secrets.iter().any(is_start_of_former);
            self.keep(Secret { source: if is_draft { Source::Draft } else { Source::Former }, ..old });
        }
        self.add(text, Source::Field(field), frame);
    }

    pub fn add_clipboard(&mut self, text: &str, frame: i32) {
        self.add(text, Source::Clipboard, frame);
    }

    pub fn add_remembered(&mut self, text: String) {
        self.keep(Secret { text, source: Source::Remembered, new_in: None, is_public: false });
    }

    /// The texts of fields that are long enough for later runs to mask, with the newest last.
    pub fn finished_texts(&self) -> Vec<String> {
        let of_fields = self.secrets.iter().filter(|it| matches!(it.source, Source::Field(_) | Source::Former));
        of_fields.filter(|it| it.extent() == Some(Extent::Anywhere)).map(|it| it.text.clone()).collect()
    }

    pub fn add_key(&mut self, description: &str, frame: i32) {
        self.add(description, Source::Key, frame);
    }

    /// Call this once `frame` has been recorded. It says whether the set of masked texts has changed.
    pub fn end_frame(&mut self, frame: i32) -> bool {
        let aged = self.secrets.iter_mut().filter_map(|secret| secret.new_in.take_if(|new_in| *new_in < frame));
        let has_changed = aged.count() > 0;
        if has_changed {
            self.secrets.retain(|secret| matches!(secret.source, Source::Field(_)) || secret.extent().is_some());
        }
        has_changed
    }

    pub(super) fn patterns(&self) -> Patterns {
        Patterns {
            sought: self.secrets.iter().flat_map(Secret::patterns).collect(),
            public_text: self.public_text.clone(),
        }
    }

    fn add(&mut self, text: &str, source: Source, frame: i32) {
        let text = text.trim();
        if !text.is_empty() {
            let is_public = occurrences(&self.public_text, text, Extent::Word).next().is_some();
            self.keep(Secret { text: text.into(), source, new_in: Some(frame), is_public });
        }
    }

    fn keep(&mut self, secret: Secret) {
        let is_peer = |other: &Secret| other.source == secret.source;
        self.secrets.retain(|other| !is_peer(other) || other.text != secret.text);
        if self.secrets.iter().filter(|other| is_peer(other)).count() >= MOST_KEPT {
            self.secrets.iter().position(is_peer).map(|oldest| self.secrets.remove(oldest));
        }
        self.secrets.push(secret);
    }
}

impl Secret {
    fn is_finished(&self) -> bool {
        !matches!(self.source, Source::Draft | Source::Key)
    }

    fn is_word_or_number(&self) -> bool {
        self.text.chars().all(char::is_alphabetic) || self.text.chars().all(char::is_numeric)
    }

    fn extent(&self) -> Option<Extent> {
        let length = self.text.chars().count();
        match self.source {
            Source::Remembered if self.is_word_or_number() => Some(Extent::Word),
            _ if self.is_finished() && length >= SHORTEST_ANYWHERE => Some(Extent::Anywhere),
            _ if self.is_finished() && length >= SHORTEST_LASTING => Some(Extent::Word),
            Source::Draft if length >= SHORTEST_LASTING_DRAFT && !self.is_public => Some(Extent::Word),
            _ if self.new_in.is_none() => None,
            Source::Key if self.text.chars().all(char::is_numeric) => Some(Extent::Whole),
            _ => Some(Extent::UnfamiliarWord),
        }
    }

    /// Gives the secret in each form that the game may print, since a login puts it into JSON or a URL.
    fn patterns(&self) -> Vec<(String, Extent)> {
        let Some(extent) = self.extent() else { return Vec::new() };
        let mut forms = vec![self.text.clone()];
        if self.is_finished() {
            let quoted = serde_json::Value::from(self.text.as_str()).to_string();
            forms.extend([quoted[1..quoted.len() - 1].to_owned(), self.text.bytes().map(uri_encoded).collect()]);
            // A LineEdit drops the line breaks of what is pasted into it.
            forms.push(self.text.replace(char::is_control, ""));
        }
        if extent == Extent::Anywhere {
            forms.extend([self.text.to_lowercase(), self.text.to_uppercase()]);
        }
        forms.sort();
        forms.dedup();
        forms.into_iter().filter(|form| !form.is_empty()).map(|form| (form, extent)).collect()
    }
}

/// As `String.uri_encode` writes it.
fn uri_encoded(byte: u8) -> String {
    let is_plain = byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    if is_plain { char::from(byte).into() } else { format!("%{byte:02X}") }
}

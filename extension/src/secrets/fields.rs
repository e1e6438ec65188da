//! The tree's LineEdits, and what the secret ones among them have held.

use std::collections::VecDeque;

use godot::classes::{Button, Label, LineEdit, RichTextLabel};
use godot::prelude::*;
use rustc_hash::FxHashSet;
use theatre_background::secrets::{self, KnownSecrets};
use theatre_gdscript::{Script, TokenKind};

use super::remembered::Writer;
use crate::clock::frame;
use crate::paths;

/// Whenever text leaves the game, this many of the newest plain fields are checked for having become secret.
/// The other fields are checked once per frame, because an application may have hundreds.
const LIKELY_FIELDS: usize = 16;
const MOST_BUFFERS: usize = 256;

#[derive(Default)]
pub(super) struct Fields {
    pub(super) known: KnownSecrets,
    /// Stores the secrets for replays. A hidden game has no writer.
    pub(super) writer: Option<Writer>,
    in_tree: FxHashSet<InstanceId>,
    plain: Vec<Gd<LineEdit>>,
    /// The secret fields, each with its text as it was last read.
    secret: Vec<(Gd<LineEdit>, GString)>,
    /// A field stays secret while it shows its text, and while it is outside the tree.
    ever_secret: FxHashSet<InstanceId>,
    /// Godot's copies of a string share its buffer, which tells a copy of even one letter from an equal text.
    /// Holding a string keeps its address from being used again.
    buffers: VecDeque<GString>,
    edit_count: u64,
    has_new_secret_field: bool,
}

impl Fields {
    pub(super) fn add(&mut self, field: Gd<LineEdit>) {
        self.in_tree.insert(field.instance_id());
        if self.ever_secret.contains(&field.instance_id()) {
            self.secret.push((field, GString::new()));
        } else {
            self.plain.push(field);
        }
        self.read_likely();
    }

    pub(super) fn remove(&mut self, node: InstanceId) {
        if !self.in_tree.remove(&node) {
            return;
        }
        self.read_likely();
        self.plain.retain(|field| field.instance_id() != node);
        if self.secret.extract_if(.., |(field, _)| field.instance_id() == node).count() > 0 {
            self.known.set_field(node.to_i64(), "", frame());
            secrets::enforce(&self.known);
        }
    }

    pub(super) fn read_likely(&mut self) {
        self.find_secret_fields(self.plain.len().saturating_sub(LIKELY_FIELDS));
        self.read_texts();
    }

    pub(super) fn read_all(&mut self) {
        self.find_secret_fields(0);
        self.read_texts();
    }

    pub(super) fn is_copy(&self, text: &GString) -> bool {
        self.buffers.iter().any(|buffer| shares_buffer(buffer, text))
    }

    pub(super) fn has_secret_focus(&mut self) -> bool {
        self.find_secret_fields(0);
        self.secret.iter().any(|(field, _)| field.has_focus())
    }

    pub(super) fn edit_count(&mut self) -> Option<u64> {
        self.read_all();
        Some(self.edit_count).filter(|_| !self.in_tree.is_empty())
    }

    pub(super) fn revealed(&self) -> Vec<Gd<LineEdit>> {
        let fields = self.secret.iter().map(|(field, _)| field);
        fields.filter(|it| !it.is_secret() && it.is_visible_in_tree() && !it.get_text().is_empty()).cloned().collect()
    }

    pub(super) fn add_clipboard(&mut self, text: &GString) {
        keep_buffer(&mut self.buffers, text);
        self.known.add_clipboard(&text.to_string(), frame());
        secrets::enforce(&self.known);
    }

    /// Once a secret field has appeared, marks the text on the screen and in the scripts' strings as public.
    pub(super) fn learn_public_text(&mut self) {
        if !std::mem::take(&mut self.has_new_secret_field) {
            return;
        }
        let mut scripts = FxHashSet::default();
        for node in paths::root().iter().flat_map(paths::descendants) {
            let shown = godot::classes::match_class! { node.clone(),
                label @ Label => label.get_text(),
                label @ RichTextLabel => label.get_text(),
                button @ Button => button.get_text(),
                field @ LineEdit => field.get_placeholder(),
                _ => GString::new(),
            };
            self.known.add_public_text(&shown.to_string());
            if let Some(script) = node.get_script().filter(|script| scripts.insert(script.instance_id())) {
                let script = Script::new("", script.get_source_code());
                let strings = script.tokens().filter(|token| token.kind == TokenKind::String);
                self.known.add_public_text(&strings.map(|token| token.text).collect::<String>());
            }
        }
    }

    fn find_secret_fields(&mut self, from: usize) {
        for field in self.plain.extract_if(from.., |field| field.is_secret()) {
            self.ever_secret.insert(field.instance_id());
            self.secret.push((field, GString::new()));
            self.has_new_secret_field = true;
        }
    }

    fn read_texts(&mut self) {
        for (field, last) in &mut self.secret {
            let text = field.get_text();
            if shares_buffer(&text, last) {
                continue;
            }
            keep_buffer(&mut self.buffers, &text);
            if std::mem::replace(last, text) != *last {
                self.edit_count += u64::from(!last.is_empty());
                self.known.set_field(field.instance_id().to_i64(), &last.to_string(), frame());
                secrets::enforce(&self.known);
                self.writer.iter_mut().for_each(|writer| writer.write(self.known.finished_texts()));
            }
        }
    }
}

fn shares_buffer(one: &GString, other: &GString) -> bool {
    std::ptr::eq(one.chars(), other.chars())
}

fn keep_buffer(buffers: &mut VecDeque<GString>, text: &GString) {
    if !text.is_empty() {
        buffers.truncate(MOST_BUFFERS - 1);
        buffers.push_front(text.clone());
    }
}

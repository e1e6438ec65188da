//! Files of settings: `project.godot`, `override.cfg` and `.import` files.

use crate::document::{Document, Field, InvalidLines, ParseError, Section};
use crate::scan::{string_end, unquote};

/// A settings file. Changing one setting leaves every other byte alone.
#[derive(Clone, Debug, Default)]
pub struct Config(Document);

#[derive(Debug, PartialEq)]
pub struct Setting<'a> {
    /// The key with its section, as in `application/config/name`.
    pub key: String,
    /// The value as it is written.
    pub value: &'a str,
    pub line: usize,
}

impl Setting<'_> {
    /// The value, without its quotes if it is a string.
    pub fn text(&self) -> String {
        unquote(self.value)
    }

    /// The strings in a list, each with its quotes.
    pub fn strings(&self) -> Vec<&str> {
        let (mut strings, mut at) = (Vec::new(), 0);
        while let Some(start) = self.value[at..].find('"').map(|offset| at + offset) {
            at = string_end(self.value, start).unwrap_or(self.value.len());
            strings.push(&self.value[start..at]);
        }
        strings
    }
}

impl Config {
    /// Godot opens a project that has a line which is not a setting, so such a line is not an error here.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Document::read(text, InvalidLines::Keep).map(Self)
    }

    pub fn text(&self) -> String {
        self.0.text()
    }

    /// The settings, in the order of the file. Their line numbers do not reflect changes made since parsing.
    pub fn settings(&self) -> impl Iterator<Item = Setting<'_>> {
        self.0.sections.iter().flat_map(|section| {
            let setting = |entry| Setting { key: full_key(section, entry), value: &entry.value, line: entry.line };
            section.entries.iter().map(setting)
        })
    }

    /// If a key appears twice, this returns the last, as Godot does.
    pub fn get(&self, key: &str) -> Option<Setting<'_>> {
        self.settings().filter(|setting| setting.key == key).last()
    }

    /// A new key is put first in its section, and a new section is put in alphabetical order.
    pub fn set(&mut self, key: &str, value: &str) {
        if let Some((section, entry)) = self.places(key).pop() {
            self.0.sections[section].entries[entry].value = value.into();
            return;
        }
        let (tag, name) = key.split_once('/').unwrap_or(("", key));
        let newline = self.0.newline();
        let index = self.0.sections.iter().position(|section| section.tag == tag);
        let index = index.unwrap_or_else(|| self.add_section(tag));
        let entries = &mut self.0.sections[index].entries;
        let lead = entries.first_mut().map_or(newline.into(), |first| std::mem::take(&mut first.lead));
        let (key, equals, value, end) = (name.into(), "=".into(), value.into(), newline.into());
        entries.insert(0, Field { lead, key, equals, value, end, line: 0 });
    }

    /// Removing a section's last key also removes the section, unless it has a comment.
    pub fn remove(&mut self, key: &str) {
        for (index, entry) in self.places(key).into_iter().rev() {
            let Document { sections, tail, .. } = &mut self.0;
            let (upper, lower) = sections.split_at_mut(index + 1);
            let section = &mut upper[index];
            let lead = section.entries.remove(entry).lead;
            let is_empty = section.entries.is_empty() && !section.tag.is_empty();
            let is_last = lower.is_empty();
            let next_entry = section.entries.get_mut(entry).map(|next| &mut next.lead);
            let following = next_entry.or(lower.first_mut().map(|next| &mut next.lead)).unwrap_or(tail);
            following.insert_str(0, &lead);
            if is_empty && following.trim().is_empty() {
                *following = std::mem::take(&mut section.lead);
                if is_last {
                    drop_last_blank_line(following);
                }
                sections.remove(index);
            }
        }
    }

    /// The indices of the section and the entry, for each time that a key stands in the file.
    fn places(&self, key: &str) -> Vec<(usize, usize)> {
        let mut places = Vec::new();
        for (index, section) in self.0.sections.iter().enumerate() {
            let entries = section.entries.iter().enumerate();
            places.extend(entries.filter(|(_, entry)| full_key(section, entry) == key).map(|(at, _)| (index, at)));
        }
        places
    }

    fn add_section(&mut self, tag: &str) -> usize {
        let newline = self.0.newline();
        let Document { sections, tail, .. } = &mut self.0;
        let index = sections.iter().position(|section| section.tag.as_str() > tag).unwrap_or(sections.len());
        let lead = match sections.get_mut(index) {
            Some(later) => std::mem::replace(&mut later.lead, newline.into()),
            None if tail.is_empty() || tail.ends_with('\n') => std::mem::take(tail) + newline,
            None => std::mem::take(tail) + newline + newline,
        };
        sections.insert(index, Section { lead, tag: tag.into(), close: format!("]{newline}"), ..Section::default() });
        index
    }
}

fn full_key(section: &Section, entry: &Field) -> String {
    match section.tag.as_str() {
        "" => unquote(&entry.key),
        tag => format!("{tag}/{}", unquote(&entry.key)),
    }
}

fn drop_last_blank_line(text: &mut String) {
    let last = text.split_inclusive('\n').next_back().filter(|line| line.trim().is_empty());
    text.truncate(text.len() - last.map_or(0, str::len));
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "\u{feff}; Mine.\r\nconfig_version=5\r\n\r\n[application]\r\n\r\n\
        config/description=\"Two lines:\r\n[physics]\r\nticks=1\"\r\nstray\r\nconfig/name = \"A \\\"game\\\"\" ; why\r\n\r\n\
        [physics]\r\n\r\nticks=30\r\nticks=120\r\n";

    #[test]
    fn settings_are_read_as_godot_reads_them() {
        let config = Config::parse(FILE).unwrap();
        assert_eq!(config.text(), FILE);
        assert_eq!(config.get("config_version").unwrap().value, "5");
        assert_eq!(config.get("physics/ticks").unwrap().value, "120");
        let name = config.get("application/config/name").unwrap();
        assert_eq!((name.text().as_str(), name.line), ("A \"game\"", 10));
    }

    #[test]
    fn removing_undoes_setting() {
        for key in ["application/icon", "autoload/Saves", "rendering/quality"] {
            let mut config = Config::parse(FILE).unwrap();
            config.set(key, "[\"a\", \"b\"]");
            let text = config.text();
            assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{text}");
            let mut config = Config::parse(&text).unwrap();
            assert_eq!(config.get(key).unwrap().strings(), ["\"a\"", "\"b\""]);
            config.remove(key);
            assert_eq!(config.text(), FILE);
        }
    }
}

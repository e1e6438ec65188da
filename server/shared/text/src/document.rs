//! A file split into sections and entries that join up again to the same bytes.

use std::fmt;

use crate::conflict::conflict_line;
use crate::scan::{line_end, quote, string_end, unquote, value_end};

const BOM: char = '\u{feff}';

#[derive(Clone, Debug, Default)]
pub struct Document {
    bom: bool,
    pub(crate) crlf: bool,
    /// The first section has no header, and holds the keys that `project.godot` has before any section.
    pub(crate) sections: Vec<Section>,
    /// Comments and blank lines after the last entry.
    pub(crate) tail: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    /// Comments and blank lines above the header.
    pub lead: String,
    pub tag: String,
    pub attributes: Vec<Field>,
    /// From the closing bracket to the end of the header's line.
    pub close: String,
    pub entries: Vec<Field>,
    pub line: usize,
}

/// An attribute of a header or a `key = value` entry. Its parts, in order, are its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Field {
    pub lead: String,
    pub key: String,
    pub equals: String,
    pub value: String,
    pub end: String,
    /// The line of an entry that was parsed from the file.
    pub line: usize,
}

/// How the parser treats a line that is neither a header nor an entry.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum InvalidLines {
    Refuse,
    /// The line is kept, as a comment is.
    Keep,
}

#[derive(Debug, PartialEq)]
pub struct ParseError {
    pub line: usize,
    pub problem: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}

impl std::error::Error for ParseError {}

impl Section {
    pub fn attribute(&self, key: &str) -> Option<String> {
        let field = self.attributes.iter().find(|field| field.key == key)?;
        Some(unquote(&field.value))
    }

    pub fn set_attribute(&mut self, key: &str, value: String) {
        match self.attributes.iter_mut().find(|field| field.key == key) {
            Some(field) => field.value = value,
            None => self.attributes.push(Field::attribute(key, value)),
        }
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.attributes.iter().chain(&self.entries)
    }

    pub fn fields_mut(&mut self) -> impl Iterator<Item = &mut Field> {
        self.attributes.iter_mut().chain(&mut self.entries)
    }

    /// The path of a `[node]` from the root, which is `.`.
    pub fn node_path(&self) -> String {
        let name = self.attribute("name").unwrap_or_default();
        match self.attribute("parent").as_deref() {
            None => ".".to_owned(),
            Some(".") => name,
            Some(parent) => format!("{}/{name}", parent.trim_start_matches("./")),
        }
    }
}

impl Field {
    pub fn attribute(key: &str, value: String) -> Self {
        Self { lead: " ".to_owned(), key: key.to_owned(), equals: "=".to_owned(), value, ..Self::default() }
    }

    fn write(&self, text: &mut String) {
        for part in [&self.lead, &self.key, &self.equals, &self.value, &self.end] {
            text.push_str(part);
        }
    }
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Self::read(text, InvalidLines::Refuse)
    }

    /// Parses only as far as the last `[ext_resource]`, which is quick for a file of any size.
    pub fn parse_head(text: &str) -> Result<Self, ParseError> {
        let is_body = |line: &str| ["[sub_resource", "[node", "[resource"].iter().any(|tag| line.starts_with(tag));
        let length = text.split_inclusive('\n').take_while(|line| !is_body(line)).map(str::len).sum();
        Self::parse(&text[..length])
    }

    pub(crate) fn read(text: &str, invalid_lines: InvalidLines) -> Result<Self, ParseError> {
        check_merged(text)?;
        let body = text.strip_prefix(BOM).unwrap_or(text);
        let mut parser = Parser { text: body, at: 0, invalid_lines };
        let mut sections = Vec::new();
        let mut section = Section::default();
        let (mut line, mut counted) = (1, 0);
        loop {
            let lead = parser.blank_lines();
            line += body[counted..parser.at].matches('\n').count();
            counted = parser.at;
            let failure = |problem: &str| ParseError { line, problem: problem.into() };
            match parser.rest().bytes().next() {
                Some(b'[') => {
                    let next = parser.header(lead, line);
                    let next = next.ok_or_else(|| failure("this section header is not closed"))?;
                    if next.tag.is_empty() {
                        return Err(failure("a section's name must come right after its `[`"));
                    }
                    sections.push(std::mem::replace(&mut section, next));
                }
                Some(_) => {
                    let entry = parser.field(lead, |byte| matches!(byte, b'\n' | b';'));
                    let mut entry =
                        entry.ok_or_else(|| match body[counted..line_end(body, counted)].split_once('=') {
                            Some((key, _)) => failure(&format!("the value of `{}` does not end", key.trim())),
                            None => failure("expected a complete `key = value`"),
                        })?;
                    entry.end = parser.take(line_end(body, parser.at));
                    entry.line = line;
                    section.entries.push(entry);
                }
                None => {
                    sections.push(section);
                    return Ok(Self {
                        bom: body.len() < text.len(),
                        crlf: body[..line_end(body, 0)].ends_with("\r\n"),
                        sections,
                        tail: lead,
                    });
                }
            }
        }
    }

    /// The text as the engine can read it, which is without a byte order mark.
    pub fn body(&self) -> String {
        let mut text = String::new();
        let start_line = |text: &mut String| {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push_str(self.newline());
            }
        };
        for section in &self.sections {
            if !section.tag.is_empty() {
                start_line(&mut text);
                text.extend([&section.lead, "[", &section.tag]);
                for attribute in &section.attributes {
                    attribute.write(&mut text);
                }
                text.push_str(&section.close);
            }
            for entry in &section.entries {
                start_line(&mut text);
                entry.write(&mut text);
            }
        }
        text + &self.tail
    }

    pub fn text(&self) -> String {
        if self.bom { format!("{BOM}{}", self.body()) } else { self.body() }
    }

    pub(crate) fn newline(&self) -> &'static str {
        if self.crlf { "\r\n" } else { "\n" }
    }

    pub(crate) fn tagged(&self, tag: &str) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(move |section| section.tag == tag)
    }

    pub(crate) fn tagged_mut(&mut self, tag: &str) -> impl Iterator<Item = &mut Section> {
        self.sections.iter_mut().filter(move |section| section.tag == tag)
    }

    /// The `uid://` in the first line of a scene or resource.
    pub fn uid(&self) -> Option<String> {
        self.sections.get(1)?.attribute("uid")
    }

    pub fn set_uid(&mut self, uid: &str) {
        if let Some(header) = self.sections.get_mut(1) {
            header.set_attribute("uid", quote(uid));
        }
    }

    /// The line of the `[connection]` that has this signal, source, target and method.
    pub fn connection_line(&self, parts: [&str; 4]) -> Option<usize> {
        let keys = ["signal", "from", "to", "method"];
        let wanted = parts.map(|part| Some(part.to_owned()));
        let found = self.tagged("connection").find(|section| keys.map(|key| section.attribute(key)) == wanted);
        found.map(|section| section.line)
    }
}

/// Refuses a file in which git has left a conflict.
pub fn check_merged(text: &str) -> Result<(), ParseError> {
    conflict_line(text)
        .map_or(Ok(()), |line| Err(ParseError { line, problem: "a merge conflict is not resolved".into() }))
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    invalid_lines: InvalidLines,
}

impl Parser<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn take(&mut self, end: usize) -> String {
        let start = std::mem::replace(&mut self.at, end);
        self.text[start..end].to_owned()
    }

    fn after_space(&self, start: usize) -> usize {
        self.text.len() - self.text[start..].trim_ascii_start().len()
    }

    fn blank_lines(&mut self) -> String {
        let mut end = self.after_space(self.at);
        while self.text[end..].starts_with(';') || self.is_kept_invalid_line(end) {
            end = self.after_space(line_end(self.text, end));
        }
        self.take(end)
    }

    fn is_kept_invalid_line(&self, start: usize) -> bool {
        let line = || &self.text[start..line_end(self.text, start)];
        self.invalid_lines == InvalidLines::Keep
            && !line().is_empty()
            && !line().starts_with('[')
            && !line().contains('=')
    }

    fn header(&mut self, lead: String, line: usize) -> Option<Section> {
        self.at += 1;
        let close = self.rest().find([']', '\n'])?;
        // A section of `project.godot` has no attributes, and may have spaces in its name.
        let name = &self.rest()[..close];
        let length = name.find(' ').filter(|_| name.contains('='));
        let tag = self.take(self.at + length.unwrap_or(close));
        let mut attributes = Vec::new();
        while !self.rest().trim_ascii_start().starts_with(']') {
            let lead = self.take(self.after_space(self.at));
            attributes.push(self.field(lead, |byte| byte == b']' || byte.is_ascii_whitespace())?);
        }
        let close = self.take(line_end(self.text, self.after_space(self.at)));
        Some(Section { lead, tag, attributes, close, entries: Vec::new(), line })
    }

    fn field(&mut self, lead: String, ends: fn(u8) -> bool) -> Option<Field> {
        let unquoted = if self.rest().starts_with('"') { string_end(self.text, self.at)? } else { self.at };
        let equals = unquoted + self.text[unquoted..].find(['=', '\n'])?;
        if self.text.as_bytes()[equals] != b'=' {
            return None;
        }
        let key = self.take(self.text[..equals].trim_ascii_end().len().max(self.at));
        let equals = self.take(self.after_space(equals + 1));
        let end = value_end(self.text, self.at, ends)?;
        let value = self.take(self.text[..end].trim_ascii_end().len().max(self.at));
        Some(Field { lead, key, equals, value, ..Field::default() })
    }
}

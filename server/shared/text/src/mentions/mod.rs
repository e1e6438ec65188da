//! The strings in a file's text that may name another file.

mod scanners;
mod syntax;
mod template;

use std::ops::Range;

pub use self::scanners::{ScriptScanner, in_script_string, mentions};
pub use self::syntax::Syntax;
pub use self::template::Template;
use crate::resources::absolute_path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The engine uses the string as a path. A relative one starts at the project's folder.
    Path,
    /// The engine uses the string as a path. A relative one starts at the folder of the file that holds it.
    NearbyPath,
    /// Only the game knows what the string means.
    Text,
    /// The script appends the string to something, so it is at most the end of a path.
    Suffix,
    /// The string is in an editor setting, such as a folder's colour, which does not need what it names.
    Annotation,
}

/// How the file spells a character that a path may have.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Escape {
    plain: &'static str,
    written: &'static str,
}

impl Escape {
    const QUOTE: Self = Self { plain: "'", written: "\\'" };
    const QUOTE_IN_BUILT_IN: Self = Self { plain: "'", written: "\\\\'" };
    const SLASH: Self = Self { plain: "/", written: "\\/" };
    const SPACE_IN_URI: Self = Self { plain: " ", written: "%20" };
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    /// The string without its quotes and escapes.
    pub text: String,
    pub role: Role,
    pub line: usize,
    /// The bytes of the source in which it is written.
    pub span: Range<usize>,
    escape: Option<Escape>,
}

/// Returns `source` with each mention replaced by what `replace` gives for it. Returns `None` if a new path would not
/// be read back whole, such as a path with a comma in a table's cell.
pub fn rewritten(
    syntax: Syntax,
    source: &str,
    in_script: ScriptScanner,
    replace: impl Fn(&Mention) -> Option<String>,
) -> Option<String> {
    let (mut text, mut copied, mut written) = (String::with_capacity(source.len()), 0, Vec::new());
    for mention in mentions(syntax, source, in_script) {
        let Some(path) = replace(&mention) else { continue };
        text += &source[copied..mention.span.start];
        let start = text.len();
        text += &mention.escape.map_or(path.clone(), |escape| path.replace(escape.plain, escape.written));
        written.push(start..text.len());
        copied = mention.span.end;
    }
    text += &source[copied..];
    let mut read_back = if written.is_empty() { Vec::new() } else { mentions(syntax, &text, in_script) }.into_iter();
    written.iter().all(|span| read_back.any(|mention| mention.span == *span)).then_some(text)
}

impl Mention {
    fn new(source: &str, span: Range<usize>, role: Role) -> Self {
        let written = &source[span.clone()];
        let escape = Some(Escape::SLASH).filter(|escape| written.contains(escape.written));
        Self { text: unescaped(written), role, line: 0, span, escape }
    }

    pub fn with_role(&self, role: Role) -> Self {
        Self { role, ..self.clone() }
    }

    pub fn is_relative(&self) -> bool {
        !self.text.contains("://")
    }

    /// Whether the path is relative to a folder that only the game knows.
    pub fn is_ambiguous(&self) -> bool {
        self.is_relative() && matches!(self.role, Role::Text | Role::Suffix)
    }

    /// Whether a move may rewrite it. A bare file name could be in any folder, also one under `user://`.
    pub fn is_whole_path(&self) -> bool {
        !self.is_ambiguous() || self.role == Role::Text && self.text.contains('/') && !self.text.starts_with(['.', '/'])
    }

    /// Whether it is a file's name with placeholders, such as `levels/%d.tscn`.
    pub fn is_format_string(&self) -> bool {
        self.text.contains(['%', '{']) && has_extension(&self.text)
    }

    /// The `res://` path or the uid that it means in the file at `own_path`, without a slash at the end.
    pub fn path(&self, own_path: &str) -> String {
        let path = absolute_path(if self.role == Role::NearbyPath { own_path } else { "res://" }, &self.text);
        path.strip_suffix('/').filter(|folder| !folder.ends_with('/')).unwrap_or(&path).to_owned()
    }

    /// Writes `target` in this mention's style, which is absolute or relative, for the file at `own_path`.
    pub fn format_path(&self, own_path: &str, target: &str) -> String {
        let parts = |path: &'_ str| path.trim_start_matches("res://").split('/').map(String::from).collect::<Vec<_>>();
        if !self.is_relative() {
            return target.into();
        }
        let (mut from, to) = (parts(if self.role == Role::NearbyPath { own_path } else { "" }), parts(target));
        from.pop();
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        "../".repeat(from.len() - shared) + &to[shared..].join("/")
    }

    /// The paths that the game may build from it, as from `res://levels/` or `res://level_%d.tscn`.
    pub fn template(&self) -> Option<Template> {
        matches!(self.role, Role::Text | Role::Suffix).then(|| Template::of_string(&self.text)).flatten()
    }
}

fn unescaped(written: &str) -> String {
    [Escape::QUOTE, Escape::SLASH].iter().fold(written.into(), |text, it| text.replace(it.written, it.plain))
}

/// Whether `text` ends in a file extension, in either letter case.
fn has_extension(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(_, extension)| {
        (2..=11).contains(&extension.len())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !extension.bytes().all(|byte| byte.is_ascii_digit())
    })
}

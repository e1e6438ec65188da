//! Finds the mentions in each kind of text.

use std::ops::Range;

use super::{Escape, Mention, Role, Syntax, has_extension, unescaped};
use crate::scan::{line_end, string_end, unquote};

const LONGEST_PATH: usize = 400;
const SCHEMES: [&str; 2] = ["res://", "uid://"];
/// The settings whose keys are folders, and only say how the editor treats them.
const ANNOTATIONS: [&str; 2] = ["\nfolder_colors={", "/directory_rules={"];

/// Finds the mentions in GDScript. The crate that parses GDScript builds on this one, so the caller passes it in.
pub type ScriptScanner = fn(&str) -> Vec<Mention>;

/// The mentions in `source`, in the order of the text.
pub fn mentions(syntax: Syntax, source: &str, in_script: ScriptScanner) -> Vec<Mention> {
    let mut found = match syntax {
        Syntax::GdScript => in_script(source),
        Syntax::Shader => in_shader(source),
        Syntax::Stored => in_stored(source, in_script),
        Syntax::Manifest => in_stored(source, in_script).iter().map(|it| it.with_role(Role::NearbyPath)).collect(),
        Syntax::Linking(keys) => in_linking(source, keys),
        Syntax::Wavefront => in_wavefront(source),
        Syntax::Table => {
            in_lines(source, |span| split(source, span, ",;\t").flat_map(|it| in_string(source, it)).collect())
        }
        Syntax::Words => in_lines(source, |span| in_words(source, span)),
        Syntax::CSharp | Syntax::Quoted => in_quoted(source),
        Syntax::Value => in_string(source, 0..source.len()),
        Syntax::Dependency => vec![Mention::new(source, 0..source.len(), Role::NearbyPath)],
    };
    let (mut line, mut counted) = (1, 0);
    for mention in &mut found {
        line += source.as_bytes()[counted..mention.span.start].iter().filter(|byte| **byte == b'\n').count();
        (mention.line, counted) = (line, mention.span.start);
    }
    found
}

/// A name with a file extension counts, and so does a possible start of a path, such as `levels/` or `levels/%s`.
fn is_relative_path(text: &str) -> bool {
    let is_start = text.split_once('/').is_some_and(|(folder, _)| !folder.is_empty() && !folder.contains(['%', '{']))
        && (text.ends_with(['/', '_']) || text.contains(['%', '{']));
    text.len() <= LONGEST_PATH && (has_extension(text) || is_start) && !text.contains(['\n', ':', '\\'])
}

/// The mentions in the string at `span`, which may be a path or have paths inside it.
fn in_string(source: &str, mut span: Range<usize>) -> Vec<Mention> {
    // An autoload starts with a star.
    span.start += usize::from(source[span.clone()].starts_with('*'));
    let written = &source[span.clone()];
    if !written.contains(['.', '/']) {
        return Vec::new();
    }
    let text = unescaped(written);
    match SCHEMES.iter().find_map(|scheme| text.strip_prefix(scheme)) {
        // A sentence that starts with a path has a space after the path's extension, and does not end in an extension.
        Some(rest) if !rest.contains("://") && !rest.contains(['\n', '\\']) && !is_sentence(rest) => {
            // A translated file ends with its locale, and a built-in resource with its id.
            span.end = written.match_indices(':').nth(1).map_or(span.end, |(colon, _)| span.start + colon);
            vec![Mention::new(source, span, Role::Text)]
        }
        None if is_relative_path(&text) => vec![Mention::new(source, span, Role::Text)],
        _ => embedded(source, span),
    }
}

fn is_sentence(text: &str) -> bool {
    !has_extension(text) && text.rsplit('/').next().is_some_and(|name| name.split(' ').rev().skip(1).any(has_extension))
}

/// The paths with a scheme inside other text, as in `[img]res://coin.png[/img]`.
fn embedded(source: &str, span: Range<usize>) -> Vec<Mention> {
    let (text, mut found, mut taken) = (&source[span.clone()], Vec::new(), 0);
    for start in text.match_indices("://").filter_map(|(colon, _)| colon.checked_sub(3)) {
        let Some(rest) =
            text.get(start..).filter(|rest| start >= taken && SCHEMES.iter().any(|it| rest.starts_with(it)))
        else {
            continue;
        };
        let run = rest.split(['[', ']', '"', '\\', '\n', '\r', '\t', '<', '>', '|']).next().unwrap_or(rest);
        let is_complete = |path: &&str| {
            path.len() >= SCHEMES[0].len()
                && (has_extension(path.trim_end_matches('.')) || path.ends_with('/') || path.starts_with("uid"))
        };
        let mut shorter = run.match_indices([' ', ',', ';', ':', ')', '}', '\'', '`']).map(|(at, _)| &run[..at]);
        taken = start + shorter.find(is_complete).unwrap_or(run).trim_end_matches([' ', '.']).len();
        found.push(Mention::new(source, span.start + start..span.start + taken, Role::Text));
    }
    found
}

/// The mentions in the GDScript string literal at `literal`, which includes its prefix and its quotes.
pub fn in_script_string(source: &str, literal: Range<usize>) -> Vec<Mention> {
    let quoted = source[literal.clone()].trim_start_matches(['r', '&', '^']);
    let quotes = if quoted.starts_with("\"\"\"") || quoted.starts_with("'''") { 3 } else { 1 };
    let span = literal.end - quoted.len() + quotes..literal.end.saturating_sub(quotes);
    let found = if source.get(span.clone()).is_some() { in_string(source, span) } else { Vec::new() };
    let quote = quoted.starts_with('\'').then_some(Escape::QUOTE);
    found.into_iter().map(|mention| Mention { escape: mention.escape.or(quote), ..mention }).collect()
}

fn in_shader(source: &str) -> Vec<Mention> {
    let mut found = in_quoted(source);
    for mention in &mut found {
        if source[..mention.span.start].trim_end_matches(['"', ' ', '\t']).ends_with("#include") {
            mention.role = Role::NearbyPath;
        }
    }
    found
}

fn in_linking(source: &str, keys: &[&str]) -> Vec<Mention> {
    let mut found = in_quoted(source);
    for mention in &mut found {
        let before = source[..mention.span.start].trim_end_matches(['"', ' ', ':', '=']);
        let key = before.rsplit(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
        if keys.contains(&key) {
            mention.role = Role::NearbyPath;
        }
        if key == "uri" {
            let Escape { plain, written } = Escape::SPACE_IN_URI;
            (mention.text, mention.escape) = (mention.text.replace(written, plain), Some(Escape::SPACE_IN_URI));
        }
    }
    found
}

/// The name of a material's file or of a texture is the rest of its line, after any options.
fn in_wavefront(source: &str) -> Vec<Mention> {
    let named = |line: Range<usize>| {
        let (keyword, rest) = source[line.clone()].split_once(' ')?;
        let name = if rest.starts_with('-') { rest.rsplit(' ').next()? } else { rest.trim_start() };
        let is_link = matches!(keyword, "mtllib" | "bump" | "norm" | "disp") || keyword.starts_with("map_");
        (is_link && is_relative_path(name))
            .then(|| Mention::new(source, line.end - name.len()..line.end, Role::NearbyPath))
    };
    split(source, 0..source.len(), "\n").filter_map(named).collect()
}

/// The parts of `span` between any of the separators, without the blanks around them.
fn split<'a>(source: &'a str, span: Range<usize>, separators: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut start = span.start;
    source[span].split(|it| separators.contains(it)).map(move |part| {
        let trimmed = part.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
        let first = start + part.len() - trimmed.len();
        start += part.len() + 1;
        first..first + trimmed.trim_end().len()
    })
}

/// A string in double quotes is taken to end with its line. `unquoted` reads what is between the strings.
fn in_lines(source: &str, unquoted: impl Fn(Range<usize>) -> Vec<Mention>) -> Vec<Mention> {
    let parts = split(source, 0..source.len(), "\n").flat_map(|line| split(source, line, "\"").enumerate());
    parts.flat_map(|(index, span)| if index % 2 == 1 { in_string(source, span) } else { unquoted(span) }).collect()
}

fn in_quoted(source: &str) -> Vec<Mention> {
    in_lines(source, |span| embedded(source, span))
}

fn in_words(source: &str, span: Range<usize>) -> Vec<Mention> {
    if source[span.clone()].contains("://") {
        return embedded(source, span);
    }
    split(source, span, " \t,;:='()[]").flat_map(|word| in_string(source, word)).collect()
}

fn in_stored(source: &str, in_script: ScriptScanner) -> Vec<Mention> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(offset) = source.as_bytes()[at..].iter().position(|byte| matches!(byte, b'"' | b';' | b'#')) {
        let start = at + offset;
        found.extend(embedded(source, at..start));
        if source.as_bytes()[start] != b'"' {
            at = line_end(source, start);
            continue;
        }
        let Some(end) = string_end(source, start) else {
            at = start;
            break;
        };
        let (before, span) = (&source[..start], start + 1..end - 1);
        at = end;
        if before.ends_with("\nscript/source = ") {
            found.extend(scan_built_in_code(source, span, in_script));
        } else if before.ends_with("\ncode = ") {
            found.extend(scan_built_in_code(source, span, in_shader));
        } else if before.ends_with(" path=") || before.ends_with("\nscript=") {
            // The string names a scene's dependency, or the script of a plugin.
            found.extend(in_string(source, span).iter().map(|it| it.with_role(Role::NearbyPath)));
        } else if !before.ends_with("_filter=") && !before.ends_with("_filters=") {
            found.extend(in_string(source, span));
        }
    }
    found.extend(embedded(source, at..source.len()));
    for start in ANNOTATIONS.iter().filter_map(|key| source.find(key)) {
        let end = source[start..].find('}').map_or(start, |length| start + length);
        found.iter_mut().filter(|it| (start..end).contains(&it.span.start)).for_each(|it| it.role = Role::Annotation);
    }
    found
}

/// The mentions in a built-in script or shader, whose code is the string at `span`.
fn scan_built_in_code(source: &str, span: Range<usize>, read: fn(&str) -> Vec<Mention>) -> Vec<Mention> {
    let code = unquote(&source[span.start - 1..span.end + 1]);
    let (mut places, mut at) = (Vec::with_capacity(code.len() + 1), span.start);
    for _ in 0..=code.len() {
        places.push(at);
        at += if source.as_bytes()[at] == b'\\' { 2 } else { 1 };
    }
    let place = |inner: Mention| Mention {
        span: places[inner.span.start]..places[inner.span.end],
        escape: inner.escape.filter(|escape| *escape == Escape::QUOTE).map(|_| Escape::QUOTE_IN_BUILT_IN),
        ..inner
    };
    read(&code).into_iter().map(place).collect()
}

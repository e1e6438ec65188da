//! The marks that git leaves in a file which it could not merge.

use crate::scan::{line_end, string_end};

const OPENING: &str = "<<<<<<<";
const MARKS: [&str; 4] = [OPENING, "|||||||", "=======", ">>>>>>>"];

/// The line at which the first conflict begins. Conflict marks that lie wholly inside a string are ignored.
pub(crate) fn conflict_line(text: &str) -> Option<usize> {
    if !MARKS.iter().any(|mark| text.contains(mark)) {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}');
    let mut at = 0;
    while !MARKS.iter().any(|mark| text[at..].starts_with(mark)) {
        at = next_line(text, at)?;
    }
    let opening = text[..line_end(text, at)].rfind(&format!("\n{OPENING}")).map_or(at, |before| before + 1);
    Some(1 + text[..opening].matches('\n').count())
}

/// The start of the next line that does not begin inside a string.
fn next_line(text: &str, mut at: usize) -> Option<usize> {
    loop {
        at += text[at..].find(['"', ';', '\n'])?;
        if text.as_bytes()[at] != b'"' {
            return Some(line_end(text, at));
        }
        at = string_end(text, at).unwrap_or(at + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conflict_is_found_wherever_it_breaks_the_file() {
        for (text, line) in [
            ("\u{feff}<<<<<<< HEAD\na=1\n=======\na=2\n>>>>>>> b\n", Some(1)),
            ("; \"\r\na=1\r\n<<<<<<< HEAD\r\nb=1\r\n=======\r\n>>>>>>> b\r\n", Some(3)),
            ("jump={\n<<<<<<< HEAD\n\"deadzone\": 0.2\n=======\n\"deadzone\": 0.5\n>>>>>>> b\n}\n", Some(2)),
            ("text=\"one\n<<<<<<< HEAD\ntwo\"\n=======\nthree\"\n>>>>>>> b\n", Some(2)),
            ("a=1\n>>>>>>> b\n", Some(2)),
            ("text=\"Title\n=======\n<<<<<<< is git's mark\"\n; =======\n", None),
        ] {
            assert_eq!(conflict_line(text), line, "{text}");
        }
    }
}

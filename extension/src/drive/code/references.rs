//! The objects that an agent's code names, as `#12` or `#{Bag:slots:3}`. GDScript knows neither form, so each becomes a
//! name.

use std::convert::Infallible;

use theatre_gdscript::replace_object_references;

const PREFIX: &str = "_theatre_object_";

#[derive(Clone, Default)]
pub(super) struct References(Vec<String>);

impl References {
    /// Gives the code with a name in place of each reference.
    pub(super) fn take_from(code: &str, is_expression: bool) -> (String, Self) {
        let mut found = Vec::new();
        let Ok(code) = replace_object_references(code, is_expression, |reference| {
            found.push(reference.to_owned());
            Ok::<_, Infallible>(format!("{PREFIX}{}", found.len() - 1))
        });
        (code, Self(found))
    }

    /// Gives the reference that a name stands for.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name.strip_prefix(PREFIX)?.parse::<usize>().ok()?).map(String::as_str)
    }

    /// Lists each name with its reference.
    pub(super) fn all(&self) -> impl Iterator<Item = (String, &str)> {
        self.0.iter().enumerate().map(|(index, reference)| (format!("{PREFIX}{index}"), reference.as_str()))
    }
}

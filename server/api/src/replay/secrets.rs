//! Secrets in scenarios. A file names an environment variable in the place of each, as `{ secret_env = "NAME" }`.

use std::env;

use serde_json::{Value, json};
use theatre_schema::{Error, Result};
use theatre_storage::id::new_id;
use theatre_storage::spool::SECRET_MASK;
use theatre_storage::store::Store;

const KEY: &str = "secret_env";
/// A shorter secret occurs in too many other texts to be searched for.
const SHORTEST_SEARCHED: usize = 3;

/// The secrets of one scenario, as pairs of a variable's name and its value.
#[derive(Default)]
pub(crate) struct ScenarioSecrets(Vec<(String, String)>);

impl ScenarioSecrets {
    /// Returns the reference that replaces `value` in the scenario file. Equal values share one variable.
    pub(super) fn add(&mut self, value: String) -> Value {
        if let Some((name, _)) = self.0.iter().find(|(_, known)| *known == value) {
            return json!({KEY: name});
        }
        let name = new_id("THEATRE_SECRET").to_uppercase();
        self.0.push((name.clone(), value));
        json!({KEY: name})
    }

    /// Replaces each reference with its secret, from the environment or else from the store.
    pub(super) fn fill(&mut self, value: &mut Value, store: &Store) -> Result<()> {
        match value {
            Value::Object(map) => match map.get(KEY).and_then(Value::as_str).filter(|_| map.len() == 1) {
                Some(name) => {
                    let set = env::var(name).ok().filter(|text| !text.is_empty());
                    let text = set.or_else(|| store.scenario_secret(name)).ok_or_else(|| {
                        let message =
                            format!("The secret `{name}` is neither in the environment nor in .theatre/store.");
                        Error::invalid(message).suggest(format!("Set the environment variable {name}."))
                    })?;
                    self.0.push((name.into(), text.clone()));
                    *value = text.into();
                    Ok(())
                }
                None => map.values_mut().try_for_each(|item| self.fill(item, store)),
            },
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.fill(item, store)),
            _ => Ok(()),
        }
    }

    /// Masks the secrets in a message, which may quote an input.
    pub(super) fn mask(&self, message: &str) -> String {
        let searched = self.0.iter().filter(|(_, value)| value.chars().count() >= SHORTEST_SEARCHED);
        searched.fold(message.into(), |message, (_, value)| message.replace(value, SECRET_MASK))
    }

    /// Saves the secrets in the store, so that the scenario runs in this project without any variable set. They are
    /// saved before `write_scenario` is called, so that a failure cannot leave a scenario without its secrets.
    pub(crate) fn keep(&self, store: &Store, write_scenario: impl FnOnce() -> Result<()>) -> Result<()> {
        let kept = self.0.iter().try_for_each(|(name, value)| store.keep_scenario_secret(name, value));
        let written = kept.map_err(Error::io(".theatre/store")).and_then(|()| write_scenario());
        written.inspect_err(|_| self.0.iter().for_each(|(name, _)| store.delete_scenario_secret(name)))
    }

    /// A note that names the variables, if there are any.
    pub(crate) fn note(&self) -> Option<String> {
        let names: Vec<_> = self.0.iter().map(|(name, _)| name.as_str()).collect();
        (!names.is_empty()).then(|| {
            format!(
                "The file holds no secret. This project's .theatre/store/scenario_secrets has them; anywhere else, set {}.",
                names.join(" and ")
            )
        })
    }
}

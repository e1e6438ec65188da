//! Secrets in scenarios. A file names an environment variable in the place of each, as `{ secret_env = "NAME" }`.

use std::env;

use serde_json::{Value, json};
use theatre_schema::{Error, Result};
use theatre_storage::id::new_id;
use theatre_storage::spool::SECRET_MASK;
use theatre_storage::store::Store;

const KEY: &str = "secret_env";
/// A shorter text is part of too many others to be looked for.
const SHORTEST_SOUGHT: usize = 3;

/// The values that one scenario names, each with its variable.
#[derive(Default)]
pub(crate) struct ScenarioSecrets(Vec<(String, String)>);

impl ScenarioSecrets {
    /// Gives what stands for `value` in the scenario file. An equal value gets the same variable.
    pub(super) fn add(&mut self, value: String) -> Value {
        if let Some((name, _)) = self.0.iter().find(|(_, known)| *known == value) {
            return json!({KEY: name});
        }
        let name = new_id("THEATRE_SECRET").to_uppercase();
        self.0.push((name.clone(), value));
        json!({KEY: name})
    }

    /// Puts the values in the place of their names, from the environment or else from the store.
    pub(super) fn fill(&mut self, value: &mut Value, store: &Store) -> Result<()> {
        match value {
            Value::Object(map) => match map.get(KEY).and_then(Value::as_str).filter(|_| map.len() == 1) {
                Some(name) => {
                    let set = env::var(name).ok().filter(|text| !text.is_empty());
                    let text = set.or_else(|| store.scenario_secret(name)).ok_or_else(|| {
                        Error::invalid(format!(
                            "The secret `{name}` is neither in the environment nor in .theatre/store."
                        ))
                        .suggest(format!("Set the environment variable {name}."))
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

    /// A message about an input may quote it.
    pub(super) fn mask(&self, message: &str) -> String {
        let sought = self.0.iter().filter(|(_, value)| value.chars().count() >= SHORTEST_SOUGHT);
        sought.fold(message.into(), |message, (_, value)| message.replace(value, SECRET_MASK))
    }

    /// Lets the scenario run in this project with no variable set. The values are kept before `write_scenario` is
    /// called, so that no failure leaves a scenario without them.
    pub(crate) fn keep(&self, store: &Store, write_scenario: impl FnOnce() -> Result<()>) -> Result<()> {
        let kept = self.0.iter().try_for_each(|(name, value)| store.keep_scenario_secret(name, value));
        let written = kept.map_err(Error::io(".theatre/store")).and_then(|()| write_scenario());
        written.inspect_err(|_| self.0.iter().for_each(|(name, _)| store.delete_scenario_secret(name)))
    }

    /// Tells the user of the variables, if there are any.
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

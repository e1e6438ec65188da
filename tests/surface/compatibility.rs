//! Every tool, parameter and result key of the last release is still there, and so is every field that it stored.
//! Link messages may change freely, and any message may be renamed.

use std::collections::BTreeSet;
use std::fs;

use heck::ToShoutySnakeCase;
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MessageDescriptor, Value};
use theatre_harness::repository;

/// The messages in a spool's files and in the columns `tape.data` and `checksums.data`. The rows of tables are found by
/// their option.
const STORED: [&str; 6] = ["SpoolHeader", "Record", "Claim", "LogUpdate", "TapeEntry", "ChecksumEntry"];
/// The column `inputs.data` holds this service's requests, each in a `Request` that names its rpc.
const STORED_SERVICE: &str = "SpatialAction";

/// The members of all options that are set, each with its name.
fn options(options: &DynamicMessage) -> Vec<(String, Value)> {
    let members = options.extensions().flat_map(|(option, value)| match value {
        Value::Message(members) => members.fields().map(|(field, it)| (field.name().to_owned(), it.clone())).collect(),
        _ => vec![(option.name().to_owned(), value.clone())],
    });
    members.collect()
}

fn option(of: &DynamicMessage, wanted: &str) -> Option<Value> {
    options(of).into_iter().find(|(name, _)| name == wanted).map(|(_, value)| value)
}

/// What a schema promises, as sentences that can be compared.
#[derive(Default)]
struct Promises {
    offered: BTreeSet<String>,
    /// The required parameters, each after the path of the object that has it.
    required: BTreeSet<(String, String)>,
    /// The messages that are being walked, since some contain themselves.
    ancestors: Vec<MessageDescriptor>,
}

impl Promises {
    fn of(descriptors: &[u8]) -> Self {
        let (pool, mut promises) = (DescriptorPool::decode(descriptors).unwrap(), Self::default());
        for service in pool.services() {
            let Some(tool) = option(&service.options(), "name") else { continue };
            promises.add_options(&tool.to_string(), &service.options());
            for rpc in service.methods() {
                let action = format!("{tool} {}", rpc.name());
                promises.add_options(&action, &rpc.options());
                promises.add_message(&format!("{action} parameters"), &rpc.input(), false);
                promises.add_message(&format!("{action} result"), &rpc.output(), false);
                if service.name() == STORED_SERVICE {
                    promises.add_message(&format!("stored {}", rpc.full_name()), &rpc.input(), true);
                }
            }
        }
        for name in STORED.into_iter().chain(["Request"]) {
            // The last release may not have had the message yet.
            let Some(message) = pool.get_message_by_name(&format!("theatre.{name}")) else { continue };
            promises.add_message(&format!("stored {name}"), &message, true);
        }
        for message in pool.all_messages() {
            if let Some(table) = option(&message.options(), "table") {
                promises.add_message(&format!("table {table}"), &message, true);
            }
        }
        promises
    }

    /// Adds the options that users can see, such as a default or an alias.
    fn add_options(&mut self, path: &str, of: &DynamicMessage) {
        const PRIVATE: [&str; 8] =
            ["runs_in", "wrapped", "deferred", "served_in", "required", "min", "max", "decimals"];
        for (name, value) in options(of).iter().filter(|(name, _)| !PRIVATE.contains(&name.as_str())) {
            let values = value.as_list().unwrap_or(std::slice::from_ref(value));
            self.offered.extend(values.iter().map(|value| format!("{path} has {name} = {value}")));
        }
    }

    /// The numbers of fields and of enum values matter only where a message `is_stored`.
    fn add_message(&mut self, path: &str, message: &MessageDescriptor, is_stored: bool) {
        self.offered.insert(path.into());
        // A result that was any JSON may be given its shape.
        if self.ancestors.contains(message) || !is_stored && matches!(message.name(), "Json" | "Variant") {
            return;
        }
        self.ancestors.push(message.clone());
        self.add_options(path, &message.options());
        let numbered = |name: &str, number: i64| if is_stored { format!("{name}#{number}") } else { name.into() };
        for field in message.fields().filter(|field| is_stored || option(&field.options(), "internal").is_none()) {
            if option(&field.options(), "required").is_some() {
                self.required.insert((path.into(), field.name().into()));
            }
            let brackets = if field.is_list() { "[]" } else { "" };
            let path = format!("{path}.{}{brackets}", numbered(field.name(), field.number().into()));
            self.add_options(&path, &field.options());
            match field.kind() {
                Kind::Message(inner) => self.add_message(&path, &inner, is_stored),
                Kind::Enum(choices) => self.offered.extend(choices.values().map(|value| {
                    let name = value.name().trim_start_matches(&format!("{}_", choices.name().to_shouty_snake_case()));
                    format!("{path} may be {}", numbered(name, value.number().into()))
                })),
                scalar => _ = self.offered.insert(format!("{path} is {scalar:?}")),
            }
        }
        self.ancestors.pop();
    }
}

#[test]
fn the_schema_breaks_nothing_that_was_released() {
    let released = Promises::of(&fs::read(repository().join("tests/formats/released_descriptors.bin")).unwrap());
    let current = Promises::of(theatre_schema::tools::DESCRIPTORS);
    for promise in [
        "table \"transforms\" has table = \"transforms\"",
        "stored Record.tick#2.events#13[].kind#1 may be AREA_ENTER#3",
        "\"game_step\" Step parameters.inputs[].key is string",
    ] {
        assert!(released.offered.contains(promise), "{promise} is not read from the schema");
    }
    let gone: Vec<_> = released.offered.difference(&current.offered).collect();
    assert!(gone.is_empty(), "no longer true: {gone:#?}");
    let stricter = current.required.difference(&released.required).filter(|(path, _)| released.offered.contains(path));
    assert_eq!(stricter.collect::<Vec<_>>(), [] as [&(String, String); 0], "these parameters are newly required");
}

//! Whatever the released schema offered, the current one offers too.

use std::collections::BTreeSet;
use std::fs;

use prost_reflect::{DescriptorPool, DynamicMessage, Kind, Value};
use theatre_harness::repository;

/// The options that users can see, such as a tool's name, a default or a table's name.
fn public_options(owner: &str, options: &DynamicMessage) -> Vec<String> {
    const PRIVATE: [&str; 8] = ["runs_in", "wrapped", "deferred", "served_in", "required", "min", "max", "decimals"];
    let mut facts = Vec::new();
    for (option, value) in options.extensions() {
        let members: Vec<_> = match value {
            Value::Message(members) => {
                members.fields().map(|(field, value)| (field.name().to_owned(), value)).collect()
            }
            _ => vec![(option.name().to_owned(), value)],
        };
        for (name, value) in members.iter().filter(|(name, _)| !PRIVATE.contains(&name.as_str())) {
            let values = value.as_list().unwrap_or(std::slice::from_ref(value));
            facts.extend(values.iter().map(|value| format!("{owner} has {name} = {value}")));
        }
    }
    facts
}

/// What a schema offers, and what it demands of a caller.
fn facts(descriptors: &[u8]) -> (BTreeSet<String>, BTreeSet<(String, String)>) {
    let pool = DescriptorPool::decode(descriptors).unwrap();
    let (mut offers, mut demands) = (BTreeSet::new(), BTreeSet::new());
    for message in pool.all_messages().filter(|message| message.package_name() == "theatre") {
        offers.insert(message.full_name().to_owned());
        offers.extend(public_options(message.full_name(), &message.options()));
        for field in message.fields() {
            let kind = match field.kind() {
                Kind::Message(inner) => inner.full_name().to_owned(),
                Kind::Enum(choices) => choices.full_name().to_owned(),
                scalar => format!("{scalar:?}"),
            };
            offers.insert(format!("{} = {} is {kind}, list: {}", field.full_name(), field.number(), field.is_list()));
            // A result that was any JSON may be given its shape. It never crossed the link.
            if matches!(field.kind(), Kind::Message(_)) {
                let (name, number) = (field.full_name(), field.number());
                offers.insert(format!("{name} = {number} is theatre.Json, list: {}", field.is_list()));
            }
            let options = field.options();
            offers.extend(public_options(field.full_name(), &options));
            let is_required =
                |(_, value): (_, &Value)| value.as_message().is_some_and(|arg| arg.has_field_by_name("required"));
            if options.extensions().any(is_required) {
                demands.insert((message.full_name().to_owned(), field.name().to_owned()));
            }
        }
    }
    for choices in pool.all_enums().filter(|choices| choices.package_name() == "theatre") {
        offers.extend(choices.values().map(|value| format!("{} = {}", value.full_name(), value.number())));
    }
    for service in pool.services() {
        offers.extend(public_options(service.full_name(), &service.options()));
        for rpc in service.methods() {
            offers.insert(format!("{}({}) gives {}", rpc.full_name(), rpc.input().name(), rpc.output().name()));
            offers.extend(public_options(rpc.full_name(), &rpc.options()));
        }
    }
    (offers, demands)
}

#[test]
fn the_schema_breaks_nothing_that_was_released() {
    let (offered, demanded) = facts(&fs::read(repository().join("tests/formats/released_descriptors.bin")).unwrap());
    let (offers, demands) = facts(theatre_schema::tools::DESCRIPTORS);
    assert!(offered.contains("theatre.TransformRow has table = \"transforms\""), "the options are read");
    let gone: Vec<_> = offered.difference(&offers).collect();
    assert!(gone.is_empty(), "no longer true: {gone:#?}");
    let stricter: Vec<_> = demands.difference(&demanded).filter(|(message, _)| offered.contains(message)).collect();
    assert!(stricter.is_empty(), "newly required: {stricter:#?}");
}

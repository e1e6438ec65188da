//! Converts between plain JSON and the schema's messages, using their descriptors.

#[cfg(test)]
mod fuzz;
mod number;
mod parse;
mod print;
mod row;
mod variant;

use std::sync::LazyLock;

use heck::ToShoutySnakeCase;
use prost_reflect::{DescriptorPool, DynamicMessage, EnumValueDescriptor, MessageDescriptor};
use theatre_schema::tools::DESCRIPTORS;

pub use number::{exact_number, rounded_float, rounded_number};
pub use parse::parse;
pub use print::{Printed, print};
pub use row::from_row;
pub use variant::{json_to_variant, variant_to_json};

static POOL: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).expect("the generator wrote valid descriptors"));

fn descriptor(message: &str) -> MessageDescriptor {
    POOL.get_message_by_name(&format!("theatre.{message}")).expect("the name of a message of the schema")
}

/// Whether an encoded message of the type named `message` has a boolean field of this name that is true.
pub fn has_flag(message: &str, encoded: &[u8], field: &str) -> bool {
    let descriptor = descriptor(message);
    let Some(field) = descriptor.get_field_by_name(field) else { return false };
    DynamicMessage::decode(descriptor, encoded).is_ok_and(|message| message.get_field(&field).as_bool() == Some(true))
}

fn option<T: prost::Message + Default>(options: &DynamicMessage, name: &str) -> T {
    let found = options.extensions().find(|(extension, _)| extension.name() == name);
    found.and_then(|(_, value)| value.as_message()?.transcode_to().ok()).unwrap_or_default()
}

fn is_keyed(message: &MessageDescriptor) -> bool {
    message.options().extensions().any(|(extension, _)| extension.name() == "keyed")
}

/// `DETAIL_FULL` of the enum `Detail` is "full".
fn choice_name(value: &EnumValueDescriptor) -> String {
    let prefix = value.parent_enum().name().to_shouty_snake_case() + "_";
    value.name().strip_prefix(&prefix).unwrap_or(value.name()).to_lowercase()
}

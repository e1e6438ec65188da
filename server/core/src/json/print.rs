//! Converts a result message into a document that can be paged, and extracts its pictures.

use std::cell::RefCell;

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage, Value as Proto};
use rustc_hash::FxHashMap;
use serde_json::Value;
use theatre_schema::{Error, Image, Json, OutOptions, Result, Variant};

use super::{choice_name, descriptor, is_keyed, option, rounded_number, variant_to_json};
use crate::budget::Document;

const DEFAULT_DECIMALS: u32 = 3;

pub struct Printed {
    pub document: Document,
    pub images: Vec<Image>,
}

/// `encoded` is a message of the type named `message`.
pub fn print(message: &str, encoded: &[u8]) -> Result<Printed> {
    let message = DynamicMessage::decode(descriptor(message), encoded).map_err(Error::internal)?;
    let mut printer = Printer::default();
    let document = Document::Object(printer.members(message, 0, None));
    Ok(Printed { document, images: printer.images })
}

#[derive(Default)]
struct Printer {
    images: Vec<Image>,
}

impl Printer {
    fn members(&mut self, mut message: DynamicMessage, skip: usize, decimals: Option<u32>) -> Vec<(String, Document)> {
        let mut members = Vec::new();
        for field in message.descriptor().fields().skip(skip) {
            let layout = layout(&field);
            if layout.internal || !is_shown(&message, &field, &layout) {
                continue;
            }
            let value = take(&mut message, &field);
            if let Some(image) = value.as_message().filter(|inner| inner.descriptor().name() == "Image") {
                self.images.extend(image.transcode_to().ok());
                continue;
            }
            match self.field(&field, value, decimals) {
                Document::Object(inner) | Document::Collection { keyed: true, entries: inner, .. }
                    if layout.flatten =>
                {
                    members.extend(inner);
                }
                document => members.push((field.name().into(), document)),
            }
        }
        members
    }

    fn field(&mut self, field: &FieldDescriptor, value: Proto, decimals: Option<u32>) -> Document {
        let layout = layout(field);
        let decimals = layout.decimals.or(decimals);
        let kind = field.kind();
        let items = match value {
            _ if layout.counts_page => return Document::PageLength,
            Proto::List(items) => items,
            _ => return self.single(&kind, value, decimals),
        };
        let keyed = kind.as_message().is_some_and(is_keyed);
        // Entries are printed lazily, because a page shows a few dozen of what may be thousands.
        let is_deferred = layout.paged && kind.as_message().is_some_and(|entry| is_plain(entry, &mut Vec::new()));
        let entry = |item: Proto| {
            let keyed_entry = item.as_message().filter(|_| keyed);
            let first = keyed_entry.and_then(|entry| Some(entry.get_field(&entry.descriptor().fields().next()?)));
            let key = first.map_or(String::new(), |key| key.as_str().map_or_else(|| key.to_string(), String::from));
            let kind = kind.clone();
            let print = move |printer: &mut Self| match item {
                Proto::Message(entry) if keyed => printer.keyed_entry(entry, decimals),
                item => printer.single(&kind, item, decimals),
            };
            (key, if is_deferred { Document::deferred(|| print(&mut Self::default()).whole()) } else { print(self) })
        };
        let entries = items.into_iter().map(entry).collect();
        Document::Collection { keyed, paged: layout.paged, always: layout.always, entries }
    }

    fn keyed_entry(&mut self, mut entry: DynamicMessage, decimals: Option<u32>) -> Document {
        let fields: Vec<_> = entry.descriptor().fields().collect();
        match fields.as_slice() {
            [_, only] => self.field(only, take(&mut entry, only), decimals),
            _ => Document::Object(self.members(entry, 1, decimals)),
        }
    }

    fn single(&mut self, kind: &Kind, value: Proto, decimals: Option<u32>) -> Document {
        let number = |number: f64| rounded_number(number, decimals.unwrap_or(DEFAULT_DECIMALS));
        Document::Plain(match value {
            Proto::Bool(boolean) => boolean.into(),
            Proto::I32(integer) => integer.into(),
            Proto::I64(integer) => integer.into(),
            Proto::U32(integer) => integer.into(),
            Proto::U64(integer) => integer.into(),
            Proto::F32(real) => number(f64::from(real)),
            Proto::F64(real) => number(real),
            Proto::String(text) => text.into(),
            Proto::Bytes(bytes) => String::from_utf8_lossy(&bytes).into(),
            Proto::EnumNumber(number) => {
                kind.as_enum().and_then(|choices| choices.get_value(number)).map(|choice| choice_name(&choice)).into()
            }
            Proto::Message(message) => match message.descriptor().name() {
                "Variant" => variant_to_json(&message.transcode_to::<Variant>().unwrap_or_default(), decimals),
                "Json" => {
                    let json: Json = message.transcode_to().unwrap_or_default();
                    serde_json::from_str(&json.text).unwrap_or_default()
                }
                _ => return Document::Object(self.members(message, 0, decimals)),
            },
            Proto::List(_) | Proto::Map(_) => Value::Null,
        })
    }
}

fn take(message: &mut DynamicMessage, field: &FieldDescriptor) -> Proto {
    message.take_field(field).unwrap_or_else(|| message.get_field(field).into_owned())
}

fn layout(field: &FieldDescriptor) -> OutOptions {
    thread_local! {
        /// Decoding the options anew for each entry would take most of the time.
        static KNOWN: RefCell<FxHashMap<String, OutOptions>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| match known.get(field.full_name()) {
        Some(layout) => *layout,
        None => *known.entry(field.full_name().into()).or_insert(option(&field.options(), "out")),
    })
}

/// Whether a message has no picture and prints the same on every page, so that it can be printed lazily.
fn is_plain(message: &MessageDescriptor, seen: &mut Vec<MessageDescriptor>) -> bool {
    if seen.contains(message) {
        return true;
    }
    seen.push(message.clone());
    message.name() != "Image"
        && message.fields().all(|field| {
            let layout = layout(&field);
            !layout.paged && !layout.counts_page && field.kind().as_message().is_none_or(|inner| is_plain(inner, seen))
        })
}

fn is_shown(message: &DynamicMessage, field: &FieldDescriptor, layout: &OutOptions) -> bool {
    let shown_at_zero = match field.kind() {
        _ if field.is_list() || field.supports_presence() => false,
        Kind::String | Kind::Bytes => false,
        Kind::Enum(choices) => choice_name(&choices.default_value()) != "unspecified",
        _ => true,
    };
    message.has_field(field) || layout.always || (shown_at_zero && !layout.quiet)
}

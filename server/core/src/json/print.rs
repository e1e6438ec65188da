//! A result message to a document that can be paged, and its pictures.

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, ReflectMessage, Value as Proto};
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
    let document = Document::Object(printer.members(&message, 0, None));
    Ok(Printed { document, images: printer.images })
}

#[derive(Default)]
struct Printer {
    images: Vec<Image>,
    /// Decoding the options anew for each of 10,000 entries would take most of the time.
    layouts: Vec<(FieldDescriptor, OutOptions)>,
}

impl Printer {
    fn members(&mut self, message: &DynamicMessage, skip: usize, decimals: Option<u32>) -> Vec<(String, Document)> {
        let mut members = Vec::new();
        for field in message.descriptor().fields().skip(skip) {
            let layout = self.layout(&field);
            if layout.internal || !is_shown(message, &field, &layout) {
                continue;
            }
            let value = message.get_field(&field);
            if let Some(image) = value.as_message().filter(|inner| inner.descriptor().name() == "Image") {
                self.images.extend(image.transcode_to().ok());
                continue;
            }
            match self.field(&field, &value, decimals) {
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

    fn field(&mut self, field: &FieldDescriptor, value: &Proto, decimals: Option<u32>) -> Document {
        let layout = self.layout(field);
        let decimals = layout.decimals.or(decimals);
        let kind = field.kind();
        let keyed = kind.as_message().is_some_and(is_keyed);
        let entries: Vec<_> = match value {
            _ if layout.counts_page => return Document::PageLength,
            Proto::List(items) if keyed => {
                items.iter().filter_map(Proto::as_message).map(|entry| self.keyed_entry(entry, decimals)).collect()
            }
            Proto::List(items) => {
                items.iter().map(|item| (String::new(), self.single(&kind, item, decimals))).collect()
            }
            _ => return self.single(&kind, value, decimals),
        };
        Document::Collection { keyed, paged: layout.paged, always: layout.always, entries }
    }

    fn keyed_entry(&mut self, entry: &DynamicMessage, decimals: Option<u32>) -> (String, Document) {
        let fields: Vec<_> = entry.descriptor().fields().collect();
        let document = match fields.as_slice() {
            [_, only] => self.field(only, &entry.get_field(only), decimals),
            _ => Document::Object(self.members(entry, 1, decimals)),
        };
        (key_text(&entry.get_field(&fields[0])), document)
    }

    fn single(&mut self, kind: &Kind, value: &Proto, decimals: Option<u32>) -> Document {
        let number = |number: f64| rounded_number(number, decimals.unwrap_or(DEFAULT_DECIMALS));
        Document::Plain(match value {
            Proto::Bool(boolean) => (*boolean).into(),
            Proto::I32(integer) => (*integer).into(),
            Proto::I64(integer) => (*integer).into(),
            Proto::U32(integer) => (*integer).into(),
            Proto::U64(integer) => (*integer).into(),
            Proto::F32(real) => number(f64::from(*real)),
            Proto::F64(real) => number(*real),
            Proto::String(text) => text.as_str().into(),
            Proto::Bytes(bytes) => String::from_utf8_lossy(bytes).into(),
            Proto::EnumNumber(number) => {
                kind.as_enum().and_then(|choices| choices.get_value(*number)).map(|choice| choice_name(&choice)).into()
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

    fn layout(&mut self, field: &FieldDescriptor) -> OutOptions {
        if let Some((_, layout)) = self.layouts.iter().find(|(known, _)| known == field) {
            return *layout;
        }
        let layout = option(&field.options(), "out");
        self.layouts.push((field.clone(), layout));
        layout
    }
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

fn key_text(key: &Proto) -> String {
    key.as_str().map_or_else(|| key.to_string(), String::from)
}

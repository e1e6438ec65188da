//! Messages and their fields, with the type that each field has in JSON.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::annotations::{Annotation, choice, comment, trailing_comment};

#[derive(Clone)]
pub(crate) struct Message {
    /// The name includes those of the enclosing messages, as in `Delta.Move`.
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) fields: Vec<Field>,
}

#[derive(Clone)]
pub(crate) struct Field {
    pub(crate) name: String,
    /// The comment above the field.
    pub(crate) description: String,
    /// The comment after the field. It appears in the reference, but `tools/list` has no room for it.
    pub(crate) detail: String,
    /// Whether the field's keys are printed directly in the parent object.
    pub(crate) flattened: bool,
    pub(crate) shape: Shape,
    pub(crate) required: bool,
    pub(crate) default: String,
    pub(crate) min: Option<f64>,
    pub(crate) max: Option<f64>,
    pub(crate) sql_type: String,
    /// For a column of a clip, the first recording format that has it.
    pub(crate) since: u32,
}

#[derive(Clone)]
pub(crate) enum Shape {
    Boolean,
    Integer,
    Number,
    Text,
    Choice(Vec<String>),
    /// Any Godot value.
    Variant,
    Image,
    List(Box<Shape>),
    Object(Message),
    /// A map of objects. The string names the field whose values are the keys, and the message has the other fields.
    Keyed(String, Message),
    /// An object whose keys the schema does not name.
    Open,
}

impl Message {
    pub(super) fn read(message: &MessageDescriptor) -> Self {
        Self::nested(message, &mut Vec::new())
    }

    fn nested(message: &MessageDescriptor, parents: &mut Vec<String>) -> Self {
        parents.push(message.full_name().into());
        let is_public = |field: &FieldDescriptor| !Annotation::of(&field.options(), "out").get("internal").flag();
        let fields = message.fields().filter(is_public).map(|field| Field::read(&field, parents)).collect();
        parents.pop();
        Self {
            name: message.full_name().trim_start_matches("theatre.").into(),
            description: comment(&message.parent_file(), message.path()),
            fields,
        }
    }
}

impl Field {
    fn read(field: &FieldDescriptor, parents: &mut Vec<String>) -> Self {
        let arg = Annotation::of(&field.options(), "arg");
        Self {
            name: field.name().into(),
            description: comment(&field.parent_file(), field.path()),
            detail: trailing_comment(&field.parent_file(), field.path()),
            flattened: Annotation::of(&field.options(), "out").get("flatten").flag(),
            shape: if arg.get("or_else").text().is_empty() { Shape::read(field, parents) } else { Shape::Variant },
            required: arg.get("required").flag(),
            default: arg.get("default").text(),
            min: arg.get("min").number(),
            max: arg.get("max").number(),
            sql_type: sql_type(field),
            since: since(field),
        }
    }

    /// Both of the field's comments, followed by its range and its default.
    pub(crate) fn explained_in_full(&self) -> String {
        format!("{} {}", self.detail, self.explained()).trim().into()
    }

    /// The field's description, followed by its range and its default.
    pub(crate) fn explained(&self) -> String {
        let unit = if matches!(self.shape, Shape::List(_)) { " items" } else { "" };
        let range = match (self.min, self.max) {
            (Some(min), Some(max)) if min == max => format!("{min}{unit}."),
            (Some(min), Some(max)) => format!("{min} to {max}{unit}."),
            (Some(1.0), None) if !unit.is_empty() => "It must not be empty.".into(),
            (Some(min), None) => format!("At least {min}{unit}."),
            (None, Some(max)) => format!("At most {max}{unit}."),
            (None, None) => String::new(),
        };
        let default = match self.default.as_str() {
            "" => String::new(),
            "." => "Default: `.`".into(),
            value => format!("Default: {value}"),
        };
        let parts = [self.description.as_str(), &range, &default];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl Shape {
    fn read(field: &FieldDescriptor, parents: &mut Vec<String>) -> Self {
        let single = match field.kind() {
            Kind::Bool => Self::Boolean,
            Kind::Float | Kind::Double => Self::Number,
            Kind::String | Kind::Bytes => Self::Text,
            Kind::Enum(choices) => Self::Choice(
                choices.values().map(|value| choice(&value)).filter(|name| name != "unspecified").collect(),
            ),
            Kind::Message(message) => match message.full_name() {
                "theatre.Variant" => Self::Variant,
                "theatre.Image" => Self::Image,
                "theatre.Json" => Self::Open,
                _ if Annotation::of(&message.options(), "keyed").flag() => return Self::keyed(&message, parents),
                name if parents.iter().any(|parent| parent == name) => Self::Open,
                _ => Self::Object(Message::nested(&message, parents)),
            },
            _ => Self::Integer,
        };
        if field.is_list() { Self::List(Box::new(single)) } else { single }
    }

    fn keyed(message: &MessageDescriptor, parents: &mut Vec<String>) -> Self {
        if message.fields().len() <= 2 || parents.iter().any(|parent| parent == message.full_name()) {
            return Self::Open;
        }
        let mut message = Message::nested(message, parents);
        Self::Keyed(message.fields.remove(0).name, message)
    }

    /// The message that describes this object, or each item of this list.
    pub(crate) fn message(&self) -> Option<&Message> {
        match self {
            Self::Object(message) | Self::Keyed(_, message) => Some(message),
            Self::List(item) => item.message(),
            _ => None,
        }
    }
}

fn since(field: &FieldDescriptor) -> u32 {
    let of_table = Annotation::of(&field.parent_message().options(), "table_since").number();
    Annotation::of(&field.options(), "since").number().or(of_table).map_or(1, |format| format as u32)
}

fn sql_type(field: &FieldDescriptor) -> String {
    let stated = Annotation::of(&field.options(), "sql_type").text();
    let single = match field.kind() {
        _ if !stated.is_empty() => return stated,
        Kind::Bool => "BOOLEAN",
        Kind::Int32 => "INTEGER",
        Kind::Int64 => "BIGINT",
        Kind::Float => "FLOAT",
        Kind::Double => "DOUBLE",
        Kind::Bytes => "BLOB",
        Kind::Message(message) if message.name() == "Xyz" => "STRUCT(x FLOAT, y FLOAT, z FLOAT)",
        _ => "VARCHAR",
    };
    format!("{single}{}", if field.is_list() { "[]" } else { "" })
}

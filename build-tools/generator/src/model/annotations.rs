//! Custom options and comments, read from descriptors.

use heck::ToShoutySnakeCase;
use prost_reflect::prost_types::source_code_info::Location;
use prost_reflect::{DynamicMessage, EnumValueDescriptor, FileDescriptor, Kind, ReflectMessage, Value};

/// An option or one of its fields, which may be unset.
pub(super) struct Annotation(Option<(Value, Kind)>);

impl Annotation {
    pub(super) fn of(options: &DynamicMessage, name: &str) -> Self {
        let found = options.extensions().find(|(extension, _)| extension.name() == name);
        Self(found.map(|(extension, value)| (value.clone(), extension.kind())))
    }

    pub(super) fn get(&self, name: &str) -> Self {
        Self(self.value().and_then(Value::as_message).and_then(|message| {
            let field = message.descriptor().get_field_by_name(name)?;
            message.has_field(&field).then(|| (message.get_field(&field).into_owned(), field.kind()))
        }))
    }

    pub(super) fn flag(&self) -> bool {
        self.value().and_then(Value::as_bool).unwrap_or(false)
    }

    pub(super) fn text(&self) -> String {
        self.value().and_then(Value::as_str).unwrap_or("").into()
    }

    pub(super) fn texts(&self) -> Vec<String> {
        let items = self.value().and_then(Value::as_list).unwrap_or(&[]);
        items.iter().filter_map(Value::as_str).map(String::from).collect()
    }

    pub(super) fn number(&self) -> Option<f64> {
        let value = self.value()?;
        value.as_f64().or(value.as_u32().map(f64::from))
    }

    pub(super) fn choice(&self) -> Option<String> {
        let (value, kind) = self.0.as_ref()?;
        Some(choice(&kind.as_enum()?.get_value(value.as_enum_number()?)?))
    }

    fn value(&self) -> Option<&Value> {
        self.0.as_ref().map(|(value, _)| value)
    }
}

/// The comment above a definition, on one line.
pub(super) fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    one_line(location(file, path).map_or("", Location::leading_comments))
}

/// The comment after a definition, on one line.
pub(super) fn trailing_comment(file: &FileDescriptor, path: &[i32]) -> String {
    one_line(location(file, path).map_or("", Location::trailing_comments))
}

fn location<'a>(file: &'a FileDescriptor, path: &[i32]) -> Option<&'a Location> {
    let info = file.file_descriptor_proto().source_code_info.as_ref()?;
    info.location.iter().find(|location| location.path == path)
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The name of an enum value in JSON. For example, `DETAIL_FULL` of the enum `Detail` becomes "full".
pub(super) fn choice(value: &EnumValueDescriptor) -> String {
    let prefix = format!("{}_", value.parent_enum().name().to_shouty_snake_case());
    value.name().strip_prefix(&prefix).unwrap_or(value.name()).to_lowercase()
}

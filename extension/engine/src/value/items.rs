//! Property names that reach into lists and dictionaries, such as `animations:2:speed`.

use godot::global::type_convert;
use godot::prelude::*;
use theatre_schema::{Error, Result, Variant as Value, did_you_mean};

use super::fit::describe;
use super::inline::with_resources;
use super::types::packed_element;
use super::{Decoder, Target};

/// How the items of the engine's own lists are read.
#[derive(Clone, Copy)]
pub(super) struct ContainerRules {
    pub(super) is_engine_container: bool,
    pub(super) holds_files: bool,
    /// How many consecutive items of the outermost list make one entry, such as a transition's ends and resource.
    pub(super) stride: usize,
}

pub(super) enum Reached<'a> {
    /// The rest of the name is a property of this object.
    Object(Gd<Object>, &'a str),
    /// A copy of the container, with the change made.
    Changed(Variant),
}

pub(super) fn is_container(value: &Variant) -> bool {
    let kind = value.get_type();
    kind == VariantType::ARRAY || kind == VariantType::DICTIONARY || packed_element(kind).is_some()
}

impl Decoder<'_> {
    /// `path` leads from the container that `target` has. Null removes an item, and the index after the last adds one.
    pub(super) fn reach<'a>(
        &self,
        target: &Target,
        path: &'a str,
        value: &Value,
        rules: ContainerRules,
    ) -> Result<Reached<'a>> {
        let (container, (name, rest)) = (&target.current, path.split_once(':').unwrap_or((path, "")));
        let kind = container.get_type();
        if kind != VariantType::ARRAY && kind != VariantType::DICTIONARY {
            let list = type_convert(container, VariantType::ARRAY.ord().into());
            let element = packed_element(kind).map_or_else(Target::any, Target::of);
            return Ok(
                match self.change(&list, resolve_item(&list, name, rest, value)?, element, rest, value, rules)? {
                    Reached::Changed(list) => Reached::Changed(type_convert(&list, kind.ord().into())),
                    inside => inside,
                },
            );
        }
        let element = if kind == VariantType::ARRAY { target.element() } else { target.entry()[1].clone() };
        self.change(container, resolve_item(container, name, rest, value)?, element, rest, value, rules)
    }

    fn change<'a>(
        &self,
        container: &Variant,
        (key, item): (Variant, Option<Variant>),
        mut element: Target,
        rest: &'a str,
        value: &Value,
        rules: ContainerRules,
    ) -> Result<Reached<'a>> {
        let (copy, is_list) = (container.call("duplicate", &[]), container.get_type() == VariantType::ARRAY);
        let explicit = if rules.is_engine_container { with_resources(value, rules.holds_files) } else { value.clone() };
        // A typed list of a script's resources keeps that script in `current`.
        if element.kind != VariantType::OBJECT {
            element.current = item.clone().unwrap_or_default();
        }
        match item {
            Some(item) if !rest.is_empty() => {
                let new = match item.try_to::<Gd<Object>>() {
                    Ok(object) => return Ok(Reached::Object(object, rest)),
                    Err(_) if is_container(&item) => {
                        match self.reach(&Target::like(&item), rest, value, ContainerRules { stride: 1, ..rules })? {
                            Reached::Changed(item) => item,
                            inside => return Ok(inside),
                        }
                    }
                    Err(_) => self.with_part(item, rest, value)?,
                };
                copy.call("set", &[key, new]);
            }
            Some(_) if value.kind.is_none() && is_list => {
                let first = key.to::<u32>() as usize / rules.stride * rules.stride;
                (0..rules.stride).for_each(|_| drop(copy.call("remove_at", &[(first as i64).to_variant()])));
            }
            Some(_) if value.kind.is_none() => drop(copy.call("erase", &[key])),
            None if is_list && rules.stride > 1 => {
                let entry = self.decode(&explicit, &Target::of(VariantType::ARRAY))?;
                if entry.to::<AnyArray>().len() != rules.stride {
                    return Err(Error::invalid(format!("A new entry of this list is a list of {}.", rules.stride)));
                }
                copy.call("append_array", &[entry]);
            }
            None if is_list => drop(copy.call("push_back", &[self.decode(&explicit, &element)?])),
            _ => drop(copy.call("set", &[key, self.decode(&explicit, &element)?])),
        }
        Ok(Reached::Changed(copy))
    }

    /// Changes one component of a vector or the like. Only an object can be indexed by name, so one holds the item.
    fn with_part(&self, item: Variant, part: &str, value: &Value) -> Result<Variant> {
        let (mut holder, path) = (RefCounted::new_gd(), format!("metadata/item:{part}"));
        holder.set_meta("item", &item);
        let current = holder.get_indexed(&format!(":{path}"));
        if current.is_nil() {
            return Err(Error::invalid(format!("That item is {}, which has no `{part}`.", describe(&item))));
        }
        holder.set_indexed(&format!(":{path}"), &self.decode(value, &Target::of(current.get_type()))?);
        Ok(holder.get_meta("item"))
    }
}

/// Returns the key that `name` means, and the item there. The item may be missing only if a whole new one is given.
fn resolve_item(container: &Variant, name: &str, rest: &str, value: &Value) -> Result<(Variant, Option<Variant>)> {
    let may_be_new = rest.is_empty() && value.kind.is_some();
    if let Ok(map) = container.try_to::<AnyDictionary>() {
        let keys: Vec<_> = map.iter_shared().map(|(key, _)| key.to_string()).collect();
        return match map.iter_shared().find(|(key, _)| key.to_string() == name) {
            Some((key, item)) => Ok((key, Some(item))),
            None if may_be_new => {
                let number = name.parse::<i64>().ok().filter(|_| has_number_keys(&map));
                Ok((number.map_or(name.to_variant(), Variant::from), None))
            }
            None => Err(Error::invalid(format!("There is no key `{name}`.")).suggest(
                did_you_mean(name, keys.iter().map(String::as_str)).unwrap_or("A read shows the keys.".into()),
            )),
        };
    }
    let list = container.to::<AnyArray>();
    match name.parse::<u32>().map(|index| (index.to_variant(), index as usize)) {
        Ok((key, index)) if index < list.len() || index == list.len() && may_be_new => Ok((key, list.get(index))),
        _ => Err(Error::invalid(format!("The list has {} items, and none at `{name}`.", list.len()))
            .suggest("They count from 0, and the index after the last adds one.")),
    }
}

fn has_number_keys(map: &AnyDictionary) -> bool {
    use godot::meta::inspect::ElementType;
    map.key_element_type() == ElementType::Builtin(VariantType::INT)
        || map.iter_shared().any(|(key, _)| key.get_type() == VariantType::INT)
}

//! A class's members, as GDScript would declare them.

use godot::classes::{ClassDb, Script};
use godot::global::var_to_str;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags as Usage;
use theatre_engine::value::{Class, Target, choices, class_chain, entry_name, items_at, shortened};
use theatre_schema::{ClassDescribeRequest, ClassDescribeResult, Error, Result, did_you_mean};

use super::signal::argument_infos;

const LONGEST_DEFAULT: usize = 60;

/// Each member's name and its declaration: properties, methods, signals and enums.
type Members = [Vec<(String, String)>; 4];

pub(super) fn class(request: &ClassDescribeRequest) -> Result<ClassDescribeResult> {
    let class = Class::find(&request.class_name)?;
    let bases = class_chain(&class.base);
    let script_name = |script: Gd<Script>| match script.get_global_name() {
        name if name.is_empty() => script.get_path().to_string(),
        name => name.to_string(),
    };
    let mut inherits: Vec<_> = class.scripts().map(script_name).chain(bases.clone()).collect();
    let class_name = inherits.remove(0);
    let wanted = request.member.trim().to_lowercase();
    let levels = class.script.iter().map(of_script).chain(bases.iter().map(|base| of_engine(base)));
    let mut all = Members::default();
    for level in levels.take(if wanted.is_empty() { 1 } else { usize::MAX }) {
        all.iter_mut().zip(level).for_each(|(all, members)| all.extend(members));
    }
    // An enum is also found by its values.
    let is_wanted = |kind: usize, (name, text): &(String, String)| {
        (if kind == 3 { text } else { name }).to_lowercase().contains(&wanted)
    };
    let [properties, methods, signals, enums] = [0, 1, 2, 3]
        .map(|kind| Vec::from_iter(all[kind].iter().filter(|member| is_wanted(kind, member)).map(|m| m.1.clone())));
    if !wanted.is_empty() && [&properties, &methods, &signals, &enums].iter().all(|list| list.is_empty()) {
        let hint = did_you_mean(&wanted, all.iter().flatten().map(|(name, _)| name.as_str()));
        let message = format!("{class_name} has no member like `{wanted}`.");
        return Err(Error::invalid(message).suggest(hint.unwrap_or_default()));
    }
    Ok(ClassDescribeResult { class_name, inherits, properties, methods, signals, enums })
}

fn of_engine(class: &str) -> Members {
    let engine = ClassDb::singleton();
    let enumeration = |name: &GString| {
        let constants =
            engine.class_get_enum_constants(class, &name.to_string()).to_vec().into_iter().map(String::from);
        let values =
            constants.map(|constant| format!("{constant}={}", engine.class_get_integer_constant(class, &constant)));
        (name.to_string(), format!("{name} {{{}}}", values.collect::<Vec<_>>().join(", ")))
    };
    let default = |name: &str| engine.class_get_property_default_value(class, name);
    let declared = engine.class_get_property_list_ex(class).no_inheritance(true).done();
    // The getters and setters of the properties would only repeat them.
    let accessors = declared.iter_shared().map(|info| entry_name(&info)).flat_map(|name| {
        [engine.clone().class_get_property_getter(class, &name), engine.clone().class_get_property_setter(class, &name)]
    });
    let accessors: Vec<_> = accessors.map(|name| name.to_string()).collect();
    let mut methods = signatures(engine.class_get_method_list_ex(class).no_inheritance(true).done());
    methods.retain(|(name, _)| !accessors.contains(name));
    [
        properties(declared, default),
        methods,
        signatures(engine.class_get_signal_list_ex(class).no_inheritance(true).done()),
        engine.class_get_enum_list_ex(class).no_inheritance(true).done().as_slice().iter().map(enumeration).collect(),
    ]
}

fn of_script(script: &Gd<Script>) -> Members {
    let constants = script.get_script_constant_map();
    let enums = constants.iter_shared().filter_map(|(name, value)| {
        let values = value.try_to::<AnyDictionary>().ok()?;
        let values = values.iter_shared().map(|(key, value)| Some(format!("{key}={}", value.try_to::<i64>().ok()?)));
        Some((name.to_string(), format!("{name} {{{}}}", values.collect::<Option<Vec<_>>>()?.join(", "))))
    });
    [
        properties(script.get_script_property_list(), |name| script.get_property_default_value(name)),
        signatures(script.get_script_method_list()),
        signatures(script.get_script_signal_list()),
        enums.collect(),
    ]
}

fn properties(list: Array<VarDictionary>, default: impl Fn(&str) -> Variant) -> Vec<(String, String)> {
    let declare = |info: VarDictionary| {
        let (name, target) = (entry_name(&info), Target::from_info(&info));
        let mut text = format!("{name}: {}", target.type_name());
        if let Some(default) = Some(default(&name)).filter(|default| !default.is_nil()) {
            text += &format!(" = {}", default_text(&default));
        }
        let named: Vec<_> = choices(&target).into_iter().map(|(name, value)| format!("{name}={value}")).collect();
        if target.kind == VariantType::INT && !named.is_empty() {
            text += &format!(" ({})", named.join(", "));
        }
        (!target.is_heading() && !target.usage.is_set(Usage::INTERNAL | Usage::ARRAY)).then_some((name, text))
    };
    list.iter_shared().filter_map(declare).collect()
}

fn signatures(list: Array<VarDictionary>) -> Vec<(String, String)> {
    let declare = |info: VarDictionary| {
        let typed =
            |argument: &VarDictionary| format!("{}: {}", entry_name(argument), Target::from_info(argument).type_name());
        let mut arguments: Vec<_> = argument_infos(&info).iter().map(typed).collect();
        let defaults = items_at(&info, "default_args");
        for (argument, default) in arguments.iter_mut().rev().zip(defaults.iter().rev()) {
            *argument += &format!(" = {}", default_text(default));
        }
        let returned = info.get_or_nil("return").try_to().ok().map(|returned| Target::from_info(&returned));
        let returned =
            returned.filter(|value| value.kind != VariantType::NIL || value.usage.is_set(Usage::NIL_IS_VARIANT));
        let returned = returned.map(|value| format!(" -> {}", value.type_name())).unwrap_or_default();
        (entry_name(&info), format!("{}({}){returned}", entry_name(&info), arguments.join(", ")))
    };
    list.iter_shared().map(declare).filter(|(name, _)| !name.starts_with('@')).collect()
}

fn default_text(value: &Variant) -> String {
    shortened(var_to_str(value).to_string().replace('\n', ""), LONGEST_DEFAULT)
}

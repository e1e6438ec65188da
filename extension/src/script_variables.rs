//! Lists the variables of a script that can be read without running the game's code.

use godot::classes::Script;
use godot::prelude::*;
use godot::register::info::PropertyUsageFlags;
use theatre_gdscript::{Node, Syntax, Variable};

use crate::game_scripts::{ClassSource, with_bases};
use crate::raw::{self, Storage};

pub(crate) struct ScriptVariable {
    pub(crate) name: StringName,
    pub(crate) exported: bool,
    /// Its getter only returns a name or a literal.
    has_getter: bool,
}

impl ScriptVariable {
    pub(crate) fn storage(&self, owner: InstanceId) -> Option<Storage> {
        Storage::of(owner, &self.name).filter(|_| !self.has_getter)
    }
}

/// A static variable. That of an inner class has a name such as `Inner.count`.
pub(crate) struct StaticVariable {
    inner_classes: Vec<StringName>,
    /// The name by which its class gives it.
    pub(crate) key: StringName,
}

impl StaticVariable {
    pub(crate) fn named(name: &str) -> Self {
        let mut inner_classes: Vec<_> = name.split('.').map(StringName::from).collect();
        Self { key: inner_classes.pop().unwrap_or_default(), inner_classes }
    }

    /// Gives the class that has the variable. `file` is the script that declares it.
    pub(crate) fn class(&self, file: &Variant) -> Option<Variant> {
        self.inner_classes.iter().try_fold(file.clone(), |outer, name| raw::with_member(&outer, name, Variant::clone))
    }

    pub(crate) fn read<T>(&self, file: &Variant, read: impl FnOnce(&Variant) -> T) -> Option<T> {
        raw::with_member(&self.class(file)?, &self.key, read)
    }
}

/// Names the static variables of a class and of its inner classes, except those whose getter runs code.
pub(crate) fn static_names(class: Node) -> Vec<String> {
    let own = class.members().filter(|member| member.is_static()).filter_map(Node::as_variable);
    let mut names: Vec<String> = own.filter(|it| is_read_without_code(*it)).map(|it| it.name.into()).collect();
    for (inner, class_name) in class.members().filter_map(|member| Some((member, member.as_class()?.name?))) {
        names.extend(static_names(inner).iter().map(|name| format!("{class_name}.{name}")));
    }
    names
}

/// The script's variables, except those whose getter runs code, which may be slow, fail or change the game.
pub(crate) fn variables(script: &mut Gd<Script>, owner: &Object) -> Vec<ScriptVariable> {
    let sources: Vec<_> = with_bases(Some(script.clone()))
        .filter_map(|it| ClassSource::of(&it))
        .filter(|it| may_have_getter(it.text()))
        .collect();
    let classes: Vec<_> = sources.iter().filter_map(ClassSource::class).collect();
    let listed = script.get_script_property_list();
    let variables = listed.iter_shared().filter_map(|property| {
        let usage = property.at("usage").to::<i64>() as u64;
        let name = property.at("name").to_string();
        let exported = usage & PropertyUsageFlags::EDITOR.ord() != 0;
        // The source of an inner class may not be found, but the engine names inline getters like this.
        let declared = classes.iter().find_map(|class| class.member(&name)?.as_variable());
        let has_getter = declared.is_some_and(|variable| variable.getter.is_some());
        let is_plain = match declared {
            // Only GDScript is understood here, and any property in C# may be computed.
            _ if !script.is_class("GDScript") => exported,
            Some(variable) => is_read_without_code(variable),
            None => !owner.has_method(&format!("@{name}_getter")),
        };
        (usage & PropertyUsageFlags::SCRIPT_VARIABLE.ord() != 0 && is_plain).then(|| ScriptVariable {
            name: (&name).into(),
            exported,
            has_getter,
        })
    });
    variables.collect()
}

/// Whether the variable has no getter, or a getter that only returns a name or a literal.
fn is_read_without_code(variable: Variable) -> bool {
    let Some(getter) = variable.getter else { return true };
    let named_function = || variable.node.parent()?.member(getter.children().next()?.name()?)?.as_function()?.body;
    let body = getter.as_function().and_then(|inline| inline.body).or_else(named_function);
    let is_plain = |value: Node| matches!(value.syntax(), Syntax::Name(_) | Syntax::Literal(_) | Syntax::SelfObject);
    let first = body.and_then(|body| body.children().next()).map(Node::syntax);
    matches!(first, Some(Syntax::Return(Some(value))) if is_plain(value))
}

/// A quick test that saves parsing most scripts while the game runs. A getter starts with `get:`, `get =` or `get()`.
fn may_have_getter(source: &str) -> bool {
    source.split("get").skip(1).any(|rest| {
        let rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == '\\');
        rest.starts_with([':', '=']) || rest.strip_prefix('(').is_some_and(|rest| rest.trim_start().starts_with(')'))
    })
}

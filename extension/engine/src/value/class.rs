//! Classes by name, whether the engine's or a script's `class_name`.

use std::iter::successors;

use godot::classes::class_db::ApiType;
use godot::classes::{ClassDb, ProjectSettings, Script};
use godot::prelude::*;
use theatre_schema::{Error, Result, did_you_mean};

use super::paths::load;
use super::types::type_named;

pub struct Class {
    /// The engine's class, or the one that the script extends.
    pub base: StringName,
    pub script: Option<Gd<Script>>,
}

impl Class {
    /// `name` may also be the path of a script.
    pub fn find(name: &str) -> Result<Self> {
        let name = name.trim();
        let engine = ClassDb::singleton();
        if engine.class_exists(name) {
            return Ok(Self { base: name.into(), script: None });
        }
        let globals = ProjectSettings::singleton().get_global_class_list();
        let text = |class: &VarDictionary, key| class.get_or_nil(key).to_string();
        let global = globals.iter_shared().find(|c| text(c, "class") == name);
        let path = match global {
            Some(class) => text(&class, "path"),
            None if name.contains(['/', '.']) => name.to_owned(),
            None if type_named(name).is_some() => {
                return Err(Error::invalid(format!("{name} is a built-in type and not a class.")));
            }
            None => {
                let mut known: Vec<_> = globals.iter_shared().map(|c| text(&c, "class")).collect();
                known.extend(engine.get_class_list().as_slice().iter().map(String::from));
                known.retain(|class| !is_editor_only(class));
                let hint = did_you_mean(name, known.iter().map(String::as_str));
                return Err(Error::invalid(format!("There is no class `{name}`.")).suggest(hint.unwrap_or_default()));
            }
        };
        let script = load::<Script>(&path)?;
        let base = script.get_instance_base_type();
        if base.is_empty() {
            return Err(Error::invalid(format!("{path} does not compile.")).suggest("project_reload lists its errors."));
        }
        Ok(Self { base, script: Some(script) })
    }

    pub fn of(object: &Object) -> Self {
        Self { base: (&object.get_class()).into(), script: object.get("script").try_to().ok() }
    }

    /// The class's script and the scripts that it extends.
    pub fn scripts(&self) -> impl Iterator<Item = Gd<Script>> + use<> {
        successors(self.script.clone(), |script| script.get_base_script())
    }

    pub fn is(&self, name: &str) -> bool {
        ClassDb::singleton().is_parent_class(&self.base, name)
            || (self.scripts()).any(|script| script.get_global_name() == name || script.get_path() == name)
    }

    /// The nearest `class_name`, or else the engine's class.
    pub fn name(&self) -> String {
        let mut names = self.scripts().map(|script| script.get_global_name());
        let name = names.find(|name| !name.is_empty());
        name.as_ref().unwrap_or(&self.base).to_string()
    }

    /// A new object of the class `name`, which has to be a kind of one of `families`.
    pub fn create<T: Inherits<Object>>(name: &str, families: &[&str]) -> Result<Gd<T>> {
        let class = Self::find(name)?;
        let engine = ClassDb::singleton();
        let wanted = T::class_id().to_string();
        let fits = class.is(&wanted) && families.iter().any(|family| class.is(family));
        if is_editor_only(&class.base.to_string()) {
            return Err(Error::invalid(format!("{name} exists only in the editor, so no game could load it.")));
        }
        let is_abstract = class.script.as_ref().is_some_and(|s| s.is_abstract());
        if !fits || is_abstract || !engine.can_instantiate(&class.base) {
            let (problem, families) = if fits {
                ("is abstract".to_owned(), vec![name])
            } else {
                (format!("is not a {}", families.join(" or ")), families.to_vec())
            };
            let kinds = families.iter().map(|f| engine.get_inheriters_from_class(*f));
            let kinds = kinds.flat_map(|kinds| kinds.to_vec()).map(String::from);
            let mut kinds: Vec<_> = kinds.filter(|kind| engine.can_instantiate(kind)).collect();
            kinds.sort();
            let hint = match kinds.len() {
                1..=20 => format!("Use one of {}.", kinds.join(", ")),
                _ => did_you_mean(name, kinds.iter().map(String::as_str)).unwrap_or_default(),
            };
            return Err(Error::invalid(format!("{name} {problem}.")).suggest(hint));
        }
        let mut object = engine.instantiate(&class.base).try_to::<Gd<T>>().map_err(Error::internal)?;
        if let Some(script) = class.script {
            object.upcast_mut::<Object>().set("script", &script.to_variant());
        }
        Ok(object)
    }
}

fn is_editor_only(class: &str) -> bool {
    let engine = ClassDb::singleton();
    engine.class_exists(class) && engine.class_get_api_type(class) == ApiType::EDITOR
}

/// The engine's class `name`, and then the classes that it inherits.
pub fn class_chain(name: &StringName) -> Vec<String> {
    let parent = |class: &StringName| Some(ClassDb::singleton().get_parent_class(class)).filter(|it| !it.is_empty());
    successors(Some(name.clone()), parent).map(|class| class.to_string()).collect()
}

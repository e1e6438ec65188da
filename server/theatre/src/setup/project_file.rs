//! Turns the plugins on and off in `project.godot`, and leaves every other byte of it alone.

use anyhow::{Context, Result, ensure};
use theatre_api::Project;
use theatre_text::Config;

use super::plan::Plan;

pub(super) const FILE: &str = "project.godot";
const AUTOLOAD: &str = "autoload/StageRuntime";
const ENABLED: &str = "editor_plugins/enabled";
const RUNTIME: &str = "\"*res://addons/stage/runtime.gd\"";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plugin {
    Stage,
    Director,
}

impl Plugin {
    pub(super) const ALL: [Self; 2] = [Self::Stage, Self::Director];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Stage => "stage",
            Self::Director => "director",
        }
    }

    pub(super) fn folder(self) -> String {
        format!("addons/{}", self.name())
    }

    /// The plugin's entry in the list of enabled plugins.
    pub(super) fn entry(self) -> String {
        format!("\"res://{}/plugin.cfg\"", self.folder())
    }
}

pub(super) fn check(project: &Project) -> Result<()> {
    project.check_settings().with_context(|| format!("{FILE} has to be fixed first"))?;
    let version = project.setting("config_version").and_then(|version| version.parse::<u32>().ok());
    ensure!(
        version.is_none_or(|version| version >= 5),
        "This is a Godot 3 project, and Theatre needs Godot 4.5 or later. Godot 4's project manager can convert it."
    );
    Ok(())
}

pub(super) fn switch(plan: &mut Plan, plugins: &[Plugin], on: bool) -> Result<()> {
    let names: Vec<_> = plugins.iter().map(|plugin| plugin.name()).collect();
    let autoload = if plugins.contains(&Plugin::Stage) { ", with the StageRuntime autoload" } else { "" };
    let what = format!("{} {}{autoload}", if on { "enable" } else { "disable" }, names.join(" and "));
    plan.edit(FILE, &what, |text| switched(text, plugins, on), &|text| strip(text, &Plugin::ALL))
}

/// Returns the text with the plugins turned off, and without Stage's settings.
pub(super) fn strip(text: &str, plugins: &[Plugin]) -> Result<String> {
    let mut file = Config::parse(&switched(text, plugins, false)?)?;
    let keys: Vec<_> = file.settings().map(|setting| setting.key).collect();
    keys.iter().filter(|key| key.starts_with("theatre/stage/")).for_each(|key| file.remove(key));
    Ok(file.text())
}

fn switched(text: &str, plugins: &[Plugin], on: bool) -> Result<String> {
    let mut file = Config::parse(text)?;
    if plugins.contains(&Plugin::Stage) {
        // The editor rewrites the path as a uid.
        let is_there = file.get(AUTOLOAD).is_some_and(|it| it.value == RUNTIME || it.text().starts_with("*uid://"));
        if !on {
            file.remove(AUTOLOAD);
        } else if !is_there {
            // `set` puts the autoload first. Autoloads start in order, and the others may call this one.
            file.set(AUTOLOAD, RUNTIME);
        }
    }
    let before = file.get(ENABLED).map_or(Vec::new(), |list| list.strings().into_iter().map(String::from).collect());
    let mut enabled = before.clone();
    for entry in plugins.iter().map(|plugin| plugin.entry()) {
        if !on {
            enabled.retain(|other| *other != entry);
        } else if !enabled.contains(&entry) {
            // Godot keeps the list sorted.
            enabled.insert(enabled.iter().position(|other| *other > entry).unwrap_or(enabled.len()), entry);
        }
    }
    match enabled.as_slice() {
        _ if enabled == before => {}
        [] => file.remove(ENABLED),
        _ => file.set(ENABLED, &format!("PackedStringArray({})", enabled.join(", "))),
    }
    Ok(file.text())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SECTIONS: [&str; 5] = [
        "[application]\n\nconfig/description=\"Not a section:\n[autoload]\nStageRuntime=\\\"(\\\"\"\n",
        "[autoload]\n\n; Saves.\nSaves=\"*res://saves.gd\"\n",
        "[display]\n\nwindow/size/viewport_width=800 ; wide\n",
        "[editor_plugins]\n\nenabled=PackedStringArray(\"res://addons/gut (old)/plugin.cfg\")\n",
        "[input]\n\njump={\n\"deadzone\": 0.2,\n\"events\": [Object(InputEventKey,\"keycode\":32)\n]\n}\n",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn turning_off_undoes_turning_on(sections in proptest::sample::subsequence(SECTIONS.to_vec(), 0..=5)) {
            let text = [vec!["; A comment.\n\nconfig_version=5\n"], sections].concat().join("\n");
            let on = switched(&text, &Plugin::ALL, true).unwrap();
            let read = Config::parse(&on).unwrap();
            prop_assert_eq!(read.get(AUTOLOAD).unwrap().value, RUNTIME);
            prop_assert!(read.get(ENABLED).unwrap().value.contains(&Plugin::Director.entry()));
            prop_assert_eq!(&switched(&on, &Plugin::ALL, true).unwrap(), &on);
            prop_assert_eq!(strip(&(on + "\n[theatre]\n\nstage/connection/port=1\n"), &Plugin::ALL).unwrap(), text);
        }
    }
}

//! The audio buses, in their layout's file.

use godot::classes::{AudioBusLayout, AudioEffect};
use godot::prelude::*;
use theatre_engine::value::{Class, Target, decode_plain, stored_values, within};
use theatre_schema::{AudioBus, AudioBusSetRequest, Error, Result, did_you_mean};

use crate::draft::Subject;
use crate::transaction::Transaction;
use crate::{buses, settings};

/// A bus's values, by their keys after `bus/N/`.
#[derive(Default)]
struct Bus(Vec<(String, Variant)>);

impl Bus {
    fn get(&self, key: &str) -> Variant {
        self.0.iter().rfind(|(known, _)| known == key).map(|(_, value)| value.clone()).unwrap_or_default()
    }

    fn text(&self, key: &str) -> String {
        self.get(key).try_to_relaxed().unwrap_or_default()
    }

    fn set(&mut self, key: &str, value: impl ToGodot) {
        self.0.push((key.into(), value.to_variant()));
    }

    fn described(&self, is_first: bool) -> AudioBus {
        let effects = self.0.iter().filter(|(key, _)| key.ends_with("/effect")).filter_map(|(_, it)| it.try_to().ok());
        AudioBus {
            name: self.text("name"),
            send: if is_first { String::new() } else { self.text("send") },
            volume_db: self.get("volume_db").try_to().unwrap_or_default(),
            effects: effects.map(|effect: Gd<Object>| Class::of(&effect).name()).collect(),
        }
    }
}

impl Transaction {
    /// Builds a new layout, because a bus or an effect cannot be removed from an existing one.
    pub(super) fn set_bus(&mut self, request: &AudioBusSetRequest) -> Result<Vec<AudioBus>> {
        let mut path = buses::layout_path();
        if path == "res://" || path.is_empty() {
            self.set_setting(buses::SETTING, Variant::nil())?;
            path = settings::default_of(buses::SETTING).to_string();
        }
        if !self.has_file(&path) {
            self.save_new(&path, &AudioBusLayout::new_gd(), false)?;
        }
        let mut all = read(&self.edit_as::<AudioBusLayout>(&path)?);
        if request.remove {
            self.remove_bus(&mut all, request)?;
        } else {
            change(&mut all, request)?;
        }
        let (all, mut layout) = (in_order(all)?, AudioBusLayout::new_gd());
        for (index, bus) in all.iter().enumerate() {
            bus.0.iter().for_each(|(key, value)| layout.set(&format!("bus/{index}/{key}"), value));
        }
        self.current().subject = Subject::Resource(layout.clone().upcast());
        self.pending.publish(&path, layout.clone().upcast());
        self.has_draft_buses = true;
        buses::apply(layout.upcast());
        Ok(all.iter().enumerate().map(|(index, bus)| bus.described(index == 0)).collect())
    }

    fn remove_bus(&mut self, all: &mut Vec<Bus>, request: &AudioBusSetRequest) -> Result<()> {
        let name = request.name.as_str();
        if *request != (AudioBusSetRequest { name: name.into(), remove: true, ..Default::default() }) {
            return Err(Error::invalid("With `remove`, give only `name`."));
        }
        let gone = match find(all, name)? {
            0 => return Err(Error::invalid(format!("`{name}` is the game's output, and cannot go."))),
            index => all.remove(index),
        };
        all.iter_mut().filter(|bus| bus.text("send") == name).for_each(|bus| bus.set("send", gone.get("send")));
        self.notes.push(format!("A player whose `bus` is still `{name}` plays through {}.", all[0].text("name")));
        Ok(())
    }
}

fn read(layout: &Gd<AudioBusLayout>) -> Vec<Bus> {
    let mut all: Vec<Bus> = Vec::new();
    for (key, value) in stored_values(layout) {
        let key = key.to_string();
        let Some((index, key)) = key.strip_prefix("bus/").and_then(|rest| rest.split_once('/')) else { continue };
        let index = index.parse().unwrap_or(0);
        all.resize_with(all.len().max(index + 1), Bus::default);
        all[index].set(key, value);
    }
    all
}

fn find(all: &[Bus], name: &str) -> Result<usize> {
    let names: Vec<_> = all.iter().map(|bus| bus.text("name")).collect();
    names.iter().position(|known| known == name).ok_or_else(|| {
        let hint = did_you_mean(name, names.iter().map(String::as_str));
        Error::invalid(format!("There is no bus `{name}`."))
            .suggest(hint.unwrap_or(format!("There are {}.", names.join(", "))))
    })
}

fn change(all: &mut Vec<Bus>, request: &AudioBusSetRequest) -> Result<()> {
    let name = &request.name;
    if name.trim().is_empty() || name.contains([',', ':']) {
        return Err(Error::invalid(format!("`{name}` cannot name a bus.")).suggest("Leave out , and :"));
    }
    let index = find(all, name).unwrap_or(all.len());
    if index == all.len() {
        all.push(Bus(vec![("name".into(), name.to_variant()), ("send".into(), all[0].get("name"))]));
    }
    if !request.send.is_empty() {
        find(all, &request.send)?;
        if index == 0 {
            return Err(Error::invalid(format!("`{name}` is the game's output, and feeds no other bus.")));
        }
        all[index].set("send", request.send.as_str());
    }
    let bus = &mut all[index];
    request.volume_db.inspect(|volume| bus.set("volume_db", *volume));
    if let Some(given) = request.effects.as_ref().filter(|effects| effects.kind.is_some()) {
        let list = Target::like(&Array::<Gd<AudioEffect>>::new().to_variant());
        let effects = decode_plain(given, &list).map_err(within("effects"))?;
        bus.0.retain(|(key, _)| !key.starts_with("effect/"));
        for (place, effect) in effects.to::<AnyArray>().iter_shared().filter(|it| !it.is_nil()).enumerate() {
            bus.set(&format!("effect/{place}/effect"), effect);
            bus.set(&format!("effect/{place}/enabled"), true);
        }
    }
    Ok(())
}

/// Sorts the buses so that each comes after the one that it sends to, as the engine requires.
fn in_order(mut waiting: Vec<Bus>) -> Result<Vec<Bus>> {
    let mut ordered = vec![waiting.remove(0)];
    while !waiting.is_empty() {
        let is_ready = |bus: &Bus| waiting.iter().all(|other| other.text("name") != bus.text("send"));
        let next = waiting.iter().position(is_ready);
        let next = next.ok_or_else(|| Error::invalid("The buses would feed each other in a circle."))?;
        ordered.push(waiting.remove(next));
    }
    Ok(ordered)
}

//! The class that adapted scripts call. `theatre_instrument` writes the calls.

use godot::classes::{
    InputEvent, KinematicCollision2D, KinematicCollision3D, RandomNumberGenerator, SceneTreeTimer, Tween,
};
use godot::global::{bytes_to_var, var_to_bytes};
use godot::prelude::*;
use theatre_instrument::sources::{CLIPBOARD, PROCESS_ID};
use theatre_storage::readings::Reading;

use super::tape::with_tape;
use super::{random, scripts, threads};
use crate::globals::{Local, SHARED};
use crate::{isolation, script_events, secrets};

/// The limit on remembered events. An event that the engine merges with another never arrives, and so is never removed.
const MAX_SCRIPTED_INPUTS: usize = 256;

/// Whether a script sent this event. The script sends it again in a replay, so the input log must leave it out.
pub(crate) fn was_made_by_the_game(event: &Gd<InputEvent>) -> bool {
    let mut inputs = SHARED.scripted_inputs.lock();
    inputs.iter().position(|id| *id == event.instance_id()).and_then(|place| inputs.remove(place)).is_some()
}

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreOutside;

// Arguments are untyped, so that no script gets a warning that it did not have.
#[godot_api]
impl TheatreOutside {
    #[func]
    fn read_int(source: u32, real: Variant) -> i64 {
        let value = read_integer(source, real.try_to_relaxed().unwrap_or(0));
        if source == PROCESS_ID {
            isolation::remember_process_id(value);
        }
        value
    }

    #[func]
    fn read_bool(source: u32, real: Variant) -> bool {
        read_integer(source, real.booleanize().into()) != 0
    }

    #[func]
    fn read_float(source: u32, real: Variant) -> f64 {
        let real = real.try_to_relaxed().unwrap_or(0.0);
        match read(source, Reading::Real(real)) {
            Some(Reading::Real(value)) => value,
            _ => real,
        }
    }

    #[func]
    fn read_string(source: u32, real: Variant) -> GString {
        let value = read_encoded(source, real);
        if source == CLIPBOARD {
            secrets::add_clipboard(&value);
        }
        value
    }

    #[func]
    fn read_vector2(source: u32, real: Variant) -> Vector2 {
        read_encoded(source, real)
    }

    #[func]
    fn read_vector2i(source: u32, real: Variant) -> Vector2i {
        read_encoded(source, real)
    }

    #[func]
    fn read_rect2i(source: u32, real: Variant) -> Rect2i {
        read_encoded(source, real)
    }

    #[func]
    fn read_dictionary(source: u32, real: Variant) -> VarDictionary {
        read_encoded(source, real)
    }

    #[func]
    fn read_ints(source: u32, real: Variant) -> Array<i64> {
        read_encoded(source, real)
    }

    /// `classes` has the names of engine classes, with spaces between them.
    #[func]
    fn has_class(value: Variant, classes: String) -> bool {
        has_class(&value, &classes)
    }

    /// Passes a receiver on, and notes for `read_member` whether it has one of the classes.
    #[func]
    fn receiver(receiver: Variant, classes: String) -> Variant {
        let is_taped = Self::has_class(receiver.clone(), classes);
        Local::IsReceiverTaped.with_default(|noted| *noted = is_taped);
        receiver
    }

    #[func]
    fn read_member(source: u32, real: Variant) -> Variant {
        match real.get_type() {
            _ if !Local::IsReceiverTaped.with_default(std::mem::take::<bool>) => real,
            VariantType::BOOL => Self::read_bool(source, real).to_variant(),
            VariantType::INT => Self::read_int(source, real).to_variant(),
            VariantType::FLOAT => Self::read_float(source, real).to_variant(),
            _ => read_encoded(source, real),
        }
    }

    #[func]
    fn seed(seed: Variant) {
        threads::seed(seed.try_to_relaxed().unwrap_or(0));
    }

    #[func]
    fn randomize() {
        threads::randomize();
    }

    #[func]
    fn fresh_seed() -> i64 {
        threads::seed_on_task().unwrap_or_else(random::fresh_seed)
    }

    /// Seeds `receiver` if it is a generator, and then returns a spare one for the script's `randomize()` to act on.
    #[func]
    fn reseeded(receiver: Variant) -> Variant {
        let Ok(mut generator) = receiver.try_to::<Gd<RandomNumberGenerator>>() else { return receiver };
        generator.set_seed(Self::fresh_seed() as u64);
        RandomNumberGenerator::new_gd().to_variant()
    }

    /// Takes the result of `load_resource_pack`. The pack may have replaced scripts that are not loaded yet.
    #[func]
    fn pack_loaded(is_loaded: bool) -> bool {
        scripts::pack_loaded();
        is_loaded
    }

    #[func]
    fn generator() -> Gd<RandomNumberGenerator> {
        let mut generator = RandomNumberGenerator::new_gd();
        generator.set_seed(threads::seed_on_task().unwrap_or_else(random::derived_seed) as u64);
        generator
    }

    #[func]
    fn timer(timer: Variant) -> Option<Gd<SceneTreeTimer>> {
        script_events::created(&timer);
        timer.try_to().ok()
    }

    #[func]
    fn tween(tween: Variant) -> Option<Gd<Tween>> {
        script_events::created(&tween);
        tween.try_to().ok()
    }

    #[func]
    fn collision_2d(body: Variant, collision: Variant) -> Option<Gd<KinematicCollision2D>> {
        script_events::collided(&body, &collision);
        collision.try_to().ok()
    }

    #[func]
    fn collision_3d(body: Variant, collision: Variant) -> Option<Gd<KinematicCollision3D>> {
        script_events::collided(&body, &collision);
        collision.try_to().ok()
    }

    #[func]
    fn own_event(event: Variant) -> Option<Gd<InputEvent>> {
        let event = event.try_to::<Gd<InputEvent>>().ok()?;
        let mut inputs = SHARED.scripted_inputs.lock();
        inputs.push_front(event.instance_id());
        inputs.truncate(MAX_SCRIPTED_INPUTS);
        Some(event)
    }
}

pub(super) fn has_class(value: &Variant, classes: &str) -> bool {
    value.try_to::<Gd<Object>>().is_ok_and(|object| classes.split(' ').any(|class| object.is_class(class)))
}

/// Gives `None` on a thread whose readings are not recorded.
fn read(source: u32, real: Reading) -> Option<Reading> {
    threads::read_on_task(source, real.clone()).or_else(|| with_tape(|tape| tape.read(source, real)))
}

fn read_integer(source: u32, real: i64) -> i64 {
    match read(source, Reading::Integer(real)) {
        Some(Reading::Integer(value)) => value,
        _ => real,
    }
}

fn read_encoded<T: FromGodot + Default>(source: u32, real: Variant) -> T {
    let bytes = var_to_bytes(&real).to_vec();
    let value = match read(source, Reading::Other(bytes.clone())) {
        Some(Reading::Other(value)) if value != bytes => bytes_to_var(&value.into()),
        _ => real,
    };
    value.try_to_relaxed().unwrap_or_default()
}

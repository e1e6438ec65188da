//! Holds back the `changed` signal and the new image of a noise texture that a script uses.
//!
//! The engine makes a texture's first image on the main thread. It makes each later one on a thread, which hands it
//! over in a deferred call. Adapted scripts connect to a *relay* in place of the texture. The images that have arrived
//! when a frame's processing begins are announced on the relay at the end of that frame.

use std::time::{Duration, Instant};

use godot::classes::Image;
use godot::global::var_to_bytes_with_objects;
use godot::prelude::*;

use super::schedule::{self, Key, Kind, LONGEST_WAIT, Recorded};
use crate::globals::Local;

const CHANGED: &str = "changed";
/// A script may have changed a texture just before Theatre first saw it. The engine does not tell, so a stepped game
/// waits this long for an image.
const WAIT_IF_UNSURE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Textures {
    watched: Vec<Watched>,
    count: u32,
}

struct Watched {
    texture: InstanceId,
    relay: Gd<RefCounted>,
    ordinal: u32,
    announcements: u32,
    /// The deferred calls that were waiting when the texture was first seen have not run yet. One may make its first image.
    is_new: bool,
    may_be_generating: bool,
    /// The texture's and its noise's properties when images were last collected.
    settings: Option<PackedByteArray>,
    has_arrived: bool,
    is_collected: bool,
    /// The newest image whose real signal has reached all its listeners, and the image that scripts get in its place.
    latest_image: Variant,
    announced_image: Variant,
}

#[derive(GodotClass)]
#[class(no_init, base = Object)]
struct TheatreNoise;

// Each function returns its argument unchanged unless that belongs to a noise texture.
#[godot_api]
impl TheatreNoise {
    /// Takes the receiver of a call such as `connect("changed", callable)`.
    #[func]
    fn emitter(receiver: Variant) -> Option<Gd<Object>> {
        let object = receiver.try_to().ok()?;
        Some(watch(&object, true).map_or(object, Gd::upcast))
    }

    #[func]
    fn relayed(changed: Variant) -> Signal {
        let changed = changed.try_to().unwrap_or_else(|_| Signal::invalid());
        let relay = changed.object().filter(|_| changed.name() == CHANGED).and_then(|object| watch(&object, true));
        relay.map_or(changed, |relay| Signal::from_object_signal(&relay, CHANGED))
    }

    #[func]
    fn awaited(value: Variant) -> Variant {
        if value.get_type() == VariantType::SIGNAL { Self::relayed(value).to_variant() } else { value }
    }

    #[func]
    fn image(texture: Variant, real: Variant) -> Option<Gd<Image>> {
        let texture = texture.try_to::<Gd<Object>>().ok().filter(|texture| watch(texture, real.is_nil()).is_some());
        // A listener that is connected to the texture itself must get the image that it is told about.
        let held =
            |it: &mut Watched| (it.latest_image.object_id() == real.object_id()).then(|| it.announced_image.clone());
        let held = texture.and_then(|texture| with_watched(texture.instance_id(), held)).flatten();
        held.unwrap_or(real).try_to().ok()
    }
}

fn with_textures<T>(work: impl FnOnce(&mut Textures) -> T) -> Option<T> {
    Local::NoiseTextures.with(work)
}

fn with_watched<T>(texture: InstanceId, work: impl FnOnce(&mut Watched) -> T) -> Option<T> {
    with_textures(|textures| textures.watched.iter_mut().find(|it| it.texture == texture).map(work)).flatten()
}

pub(super) fn open() {
    Local::NoiseTextures.set(Textures::default());
}

pub(super) fn close() {
    Local::NoiseTextures.take::<Textures>();
}

fn defer(work: impl Fn() + 'static) {
    Callable::from_fn("Theatre", move |_| work()).call_deferred(&[]);
}

/// Gives the texture's relay, or `None` if it is no noise texture or this is not the main thread.
fn watch(texture: &Gd<Object>, may_be_generating: bool) -> Option<Gd<RefCounted>> {
    let id =
        (texture.is_class("NoiseTexture2D") || texture.is_class("NoiseTexture3D")).then(|| texture.instance_id())?;
    with_watched(id, |it| it.relay.clone()).or_else(|| {
        with_textures(|textures| {
            let mut relay = RefCounted::new_gd();
            relay.add_user_signal(CHANGED);
            textures.count += 1;
            let watched = Watched {
                texture: id,
                relay: relay.clone(),
                ordinal: textures.count,
                announcements: 0,
                is_new: true,
                may_be_generating,
                settings: settings_of(id),
                has_arrived: false,
                is_collected: false,
                latest_image: image_of(id),
                announced_image: image_of(id),
            };
            watched.next_key().note_held();
            textures.watched.push(watched);
            texture.clone().connect(CHANGED, &Callable::from_sync_fn("Theatre", move |_| image_arrived(id)));
            defer(move || _ = with_watched(id, |it| it.is_new = false));
            relay
        })
    })
}

fn image_of(texture: InstanceId) -> Variant {
    let texture = Gd::<Object>::try_from_instance_id(texture).ok().filter(|it| it.has_method("get_image"));
    texture.map(|mut texture| texture.call("get_image", &[])).unwrap_or_default()
}

/// The engine sends no signal when a texture starts to make an image, so only a change of its settings shows that.
fn settings_of(texture: InstanceId) -> Option<PackedByteArray> {
    let texture = Gd::<Object>::try_from_instance_id(texture).ok().filter(|_| schedule::waits_for_work())?;
    Some(var_to_bytes_with_objects(&texture.to_variant()))
}

fn image_arrived(texture: InstanceId) {
    let first = with_watched(texture, |it| {
        if it.is_new {
            (it.may_be_generating, it.settings) = (false, settings_of(texture));
            return Some(it.show_image());
        }
        it.has_arrived = true;
        defer(move || _ = with_watched(texture, |it| it.latest_image = image_of(texture)));
        None
    });
    first.flatten().into_iter().for_each(announce);
}

fn announce(mut relay: Gd<RefCounted>) {
    relay.emit_signal(CHANGED, &[]);
}

pub(super) fn processing_begins() {
    if with_textures(|textures| !textures.watched.is_empty()) == Some(true) {
        let began = Instant::now();
        defer(move || collect_images(began));
    }
}

/// An image arrives only while deferred calls run, so this waits by deferring itself.
fn collect_images(began: Instant) {
    with_textures(|textures| {
        if schedule::waits_for_work() && textures.watched.iter().any(|it| began.elapsed() < it.longest_wait()) {
            schedule::pause();
            return defer(move || collect_images(began));
        }
        for it in textures.watched.iter_mut().filter(|it| !it.is_new) {
            it.is_collected |= std::mem::take(&mut it.has_arrived);
            (it.may_be_generating, it.settings) = (false, settings_of(it.texture));
        }
    });
}

pub(super) fn frame_ended() {
    let due = with_textures(|textures| {
        textures.watched.retain(|it| it.texture.lookup_validity());
        let due = textures.watched.iter_mut().filter(|it| it.is_due()).map(|it| {
            it.next_key().note_delivered();
            (it.announcements, it.is_collected) = (it.announcements + 1, false);
            it.next_key().note_held();
            it.show_image()
        });
        due.collect::<Vec<_>>()
    });
    due.into_iter().flatten().for_each(announce);
}

pub(super) fn unfinished() -> Vec<String> {
    let count = |textures: &mut Textures| {
        textures.watched.iter().filter(|it| it.has_arrived || it.is_collected || it.has_new_settings()).count()
    };
    vec!["a noise texture's new image".into(); with_textures(count).unwrap_or(0)]
}

impl Watched {
    fn next_key(&self) -> Key {
        Key::new(Kind::NoiseTexture, self.ordinal, self.announcements)
    }

    fn has_new_settings(&self) -> bool {
        self.settings.as_ref().is_some_and(|before| settings_of(self.texture).is_some_and(|now| now != *before))
    }

    fn longest_wait(&self) -> Duration {
        if self.has_arrived || !self.texture.lookup_validity() {
            Duration::ZERO
        } else if self.has_new_settings() {
            LONGEST_WAIT
        } else if self.may_be_generating && !self.is_new || !self.is_collected && self.is_due() {
            WAIT_IF_UNSURE
        } else {
            Duration::ZERO
        }
    }

    fn is_due(&self) -> bool {
        match self.next_key().recorded() {
            Some(recorded) if schedule::is_same_code() => recorded.is_due(),
            Some(recorded @ Recorded::Delivered(_)) => recorded.is_due() && self.is_collected,
            _ => self.is_collected,
        }
    }

    /// Gives the relay on which to announce the image.
    fn show_image(&mut self) -> Gd<RefCounted> {
        self.announced_image = image_of(self.texture);
        self.latest_image = self.announced_image.clone();
        self.relay.clone()
    }
}

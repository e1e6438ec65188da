//! The objects that adapted scripts use in place of the engine's, for the members that need a window, the real pointer
//! or the sound card. `theatre_instrument` lists those members, and writes the calls.

use godot::classes::image::Format;
use godot::classes::input::MouseMode;
use godot::classes::{
    AudioServer, CanvasItem, Control, DisplayServer, Image, Input, Viewport, ViewportTexture, Window, match_class,
};
use godot::obj::EngineEnum;
use godot::prelude::*;

use super::script_calls::has_class;
use super::virtual_window::{self, VirtualWindow};
use super::{draws, notifiers, pointer, sounds};
use crate::globals::Local;
use crate::{clock, fixed_step, paths};

/// The value of a `screen` parameter that means the main window's screen.
const MAIN_SCREEN: i64 = -1;

/// Stands in for the engine's singletons.
#[derive(GodotClass)]
#[class(init, base = RefCounted)]
struct TheatreStandIn {
    #[var(get = get_mouse_mode, set = set_mouse_mode)]
    mouse_mode: PhantomVar<i64>,
    #[var(get = get_playback_speed_scale, set = set_playback_speed_scale)]
    playback_speed_scale: PhantomVar<f32>,
}

/// Stands in for one object. It passes a call on if the engine's own answer is right.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
struct TheatreObjectStandIn {
    target: Gd<Object>,
    #[var(get = get_mode, set = set_mode)]
    mode: PhantomVar<i64>,
}

/// Keeps one stand-in for the singletons alive, because a script may hold a `Callable` of it.
pub(super) fn open() {
    Local::SingletonStandIn.set(TheatreStandIn::new_gd());
}

pub(super) fn close() {
    Local::SingletonStandIn.take::<Gd<TheatreStandIn>>();
}

/// The object that has the static functions which rewritten code calls.
pub(crate) fn stand_in_factory() -> Variant {
    TheatreStandIn::singletons().to_variant()
}

#[godot_api]
impl TheatreStandIn {
    #[func]
    fn singletons() -> Gd<TheatreStandIn> {
        Local::SingletonStandIn.with(|kept: &mut Gd<Self>| kept.clone()).unwrap_or_else(Self::new_gd)
    }

    /// Gives null for a value that is no object, so that the script fails as it would have.
    #[func]
    fn of(target: Variant) -> Option<Gd<TheatreObjectStandIn>> {
        Some(Gd::from_object(TheatreObjectStandIn { target: target.try_to().ok()?, mode: PhantomVar::default() }))
    }

    /// Gives `target` itself unless it has one of the classes, whose names have spaces between them.
    #[func]
    fn of_class(target: Variant, classes: String) -> Variant {
        if has_class(&target, &classes) { Self::of(target).to_variant() } else { target }
    }

    #[func]
    fn get_mouse_mode(&self) -> i64 {
        pointer::mode().ord().into()
    }

    #[func]
    fn set_mouse_mode(&self, mode: i64) {
        match MouseMode::values().iter().find(|known| i64::from(known.ord()) == mode) {
            Some(mode) => pointer::set_mode(*mode),
            // The engine reports the wrong value.
            None => _ = Input::singleton().call("set_mouse_mode", vslice![mode]),
        }
    }

    #[func]
    fn mouse_get_mode(&self) -> i64 {
        self.get_mouse_mode()
    }

    #[func]
    fn mouse_set_mode(&self, mode: i64) {
        self.set_mouse_mode(mode);
    }

    #[func]
    fn warp_mouse(&self, position: Vector2) {
        pointer::warp(position);
    }

    #[func]
    fn mouse_get_position(&self) -> Vector2i {
        let display = DisplayServer::singleton();
        let on_screen = |position: Vector2| position.to_vector2i() + display.window_get_position();
        pointer::virtual_position().map_or_else(|| display.mouse_get_position(), on_screen)
    }

    #[func]
    fn request_frame_drawn_callback(&self, callback: Callable) {
        draws::request_callback(&callback);
    }

    #[func]
    fn get_frames_drawn(&self) -> i32 {
        draws::frames_drawn()
    }

    #[func]
    fn get_playback_speed_scale(&self) -> f32 {
        sounds::held_speed().unwrap_or_else(|| AudioServer::singleton().get_playback_speed_scale())
    }

    #[func]
    fn set_playback_speed_scale(&self, speed: f32) {
        sounds::set_speed(speed);
    }

    /// A sound that follows game time is always mixed up to the present.
    #[func]
    fn get_time_since_last_mix(&self) -> f64 {
        sounds::held_speed().map_or_else(|| AudioServer::singleton().get_time_since_last_mix(), |_| 0.0)
    }

    #[func]
    fn get_time_to_next_mix(&self) -> f64 {
        sounds::held_speed().map_or_else(|| AudioServer::singleton().get_time_to_next_mix(), |_| 0.0)
    }

    #[func]
    fn window_get_size(&self, #[opt(default = 0)] window: i64) -> Vector2i {
        display("window_get_size", vslice![window], |it| it.size())
    }

    #[func]
    fn window_get_size_with_decorations(&self, #[opt(default = 0)] window: i64) -> Vector2i {
        display("window_get_size_with_decorations", vslice![window], |it| it.size())
    }

    #[func]
    fn window_set_size(&self, size: Vector2i, #[opt(default = 0)] window: i64) {
        display("window_set_size", vslice![size, window], |it| it.resize(size))
    }

    #[func]
    fn window_get_mode(&self, #[opt(default = 0)] window: i64) -> i64 {
        display("window_get_mode", vslice![window], |it| it.mode)
    }

    #[func]
    fn window_set_mode(&self, mode: i64, #[opt(default = 0)] window: i64) {
        display("window_set_mode", vslice![mode, window], |it| it.mode = mode)
    }

    #[func]
    fn window_get_vsync_mode(&self, #[opt(default = 0)] window: i64) -> i64 {
        display("window_get_vsync_mode", vslice![window], |it| it.vsync_mode)
    }

    #[func]
    fn window_set_vsync_mode(&self, mode: i64, #[opt(default = 0)] window: i64) {
        display("window_set_vsync_mode", vslice![mode, window], |it| it.vsync_mode = mode)
    }

    #[func]
    fn window_get_flag(&self, flag: i64, #[opt(default = 0)] window: i64) -> bool {
        display("window_get_flag", vslice![flag, window], |it| it.flags.get(&flag) == Some(&true))
    }

    #[func]
    fn window_set_flag(&self, flag: i64, is_set: bool, #[opt(default = 0)] window: i64) {
        display("window_set_flag", vslice![flag, is_set, window], |it| _ = it.flags.insert(flag, is_set))
    }

    #[func]
    fn window_get_current_screen(&self, #[opt(default = 0)] window: i64) -> i64 {
        display("window_get_current_screen", vslice![window], |_| 0)
    }

    #[func]
    fn get_screen_count(&self) -> i64 {
        display("get_screen_count", &[], |_| 1)
    }

    #[func]
    fn screen_get_size(&self, #[opt(default = MAIN_SCREEN)] screen: i64) -> Vector2i {
        display("screen_get_size", vslice![screen], |it| it.screen_size())
    }

    #[func]
    fn screen_get_usable_rect(&self, #[opt(default = MAIN_SCREEN)] screen: i64) -> Rect2i {
        display("screen_get_usable_rect", vslice![screen], |it| Rect2i::new(Vector2i::ZERO, it.screen_size()))
    }

    #[func]
    fn screen_get_refresh_rate(&self, #[opt(default = MAIN_SCREEN)] screen: i64) -> f64 {
        display("screen_get_refresh_rate", vslice![screen], |_| fixed_step::fps().unwrap_or(clock::tick_rate()).into())
    }
}

#[godot_api]
impl TheatreObjectStandIn {
    #[func]
    fn is_on_screen(&self) -> bool {
        notifiers::is_on_screen(self.target.instance_id()).unwrap_or_else(|| self.pass_on("is_on_screen", &[]))
    }

    /// Every viewport of a game with a virtual window is black.
    #[func]
    fn get_image(&self) -> Option<Gd<Image>> {
        let Some(texture) = self.cast::<ViewportTexture>().filter(|_| virtual_window::is_in_use()) else {
            return self.pass_on("get_image", &[]);
        };
        let size = picture_size(&texture);
        if size.x < 1 || size.y < 1 {
            return None;
        }
        let mut image = Image::create_empty(size.x, size.y, false, Format::RGBA8)?;
        image.fill(Color::BLACK);
        Some(image)
    }

    #[func]
    fn get_mouse_position(&self) -> Vector2 {
        let position = self.cast::<Viewport>().and_then(|viewport| pointer::position_in(&viewport));
        position.unwrap_or_else(|| self.pass_on("get_mouse_position", &[]))
    }

    #[func]
    fn get_global_mouse_position(&self) -> Vector2 {
        self.mouse_on_canvas().map_or_else(|| self.pass_on("get_global_mouse_position", &[]), |(_, global)| global)
    }

    #[func]
    fn get_local_mouse_position(&self) -> Vector2 {
        let local = self.mouse_on_canvas().map(|(item, global)| item.get_global_transform().affine_inverse() * global);
        local.unwrap_or_else(|| self.pass_on("get_local_mouse_position", &[]))
    }

    #[func]
    fn warp_mouse(&self, position: Vector2) {
        let to_window = match_class! { self.target.clone(),
            viewport @ Viewport => Some(viewport.get_screen_transform()),
            control @ Control => {
                control.get_viewport().map(|it| it.get_screen_transform() * control.get_global_transform_with_canvas())
            },
            _ => None,
        };
        match to_window {
            Some(to_window) => pointer::warp(to_window * position),
            None => _ = self.target.clone().call("warp_mouse", vslice![position]),
        }
    }

    #[func]
    fn get_mode(&self) -> i64 {
        let is_virtual = self.is_root() && virtual_window::is_in_use();
        virtual_window::with(|it| it.mode).filter(|_| is_virtual).unwrap_or_else(|| self.pass_on("get_mode", &[]))
    }

    #[func]
    fn set_mode(&self, mode: i64) {
        if self.is_root() {
            virtual_window::with(|it| it.mode = mode);
        }
        self.target.clone().call("set_mode", vslice![mode]);
    }
}

impl TheatreObjectStandIn {
    fn cast<T: Inherits<Object>>(&self) -> Option<Gd<T>> {
        self.target.clone().try_cast().ok()
    }

    fn pass_on<T: FromGodot + Default>(&self, method: &str, arguments: &[Variant]) -> T {
        self.target.clone().call(method, arguments).try_to_relaxed().unwrap_or_default()
    }

    fn is_root(&self) -> bool {
        self.cast::<Window>().is_some_and(|window| Some(window) == paths::root_window())
    }

    fn mouse_on_canvas(&self) -> Option<(Gd<CanvasItem>, Vector2)> {
        pointer::virtual_position()?;
        let item = self.cast::<CanvasItem>()?;
        let in_viewport = pointer::position_in(&item.get_viewport()?)?;
        let global = item.get_canvas_transform().affine_inverse() * in_viewport;
        Some((item, global))
    }
}

/// The texture of a stretched window multiplies its size by the stretch once too often.
fn picture_size(texture: &Gd<ViewportTexture>) -> Vector2i {
    let root = paths::root_window().filter(|root| root.get_texture().as_ref() == Some(texture));
    let stretched = root.map(|root| root.get_visible_rect().size * root.get_stretch_transform().scale());
    stretched.unwrap_or_else(|| texture.get_size()).round().to_vector2i()
}

/// Asks the virtual window if there is one, and otherwise the engine.
fn display<T: FromGodot + Default>(
    method: &str,
    arguments: &[Variant],
    ask: impl FnOnce(&mut VirtualWindow) -> T,
) -> T {
    let ask_engine = || DisplayServer::singleton().call(method, arguments).try_to_relaxed().unwrap_or_default();
    virtual_window::with(ask).unwrap_or_else(ask_engine)
}

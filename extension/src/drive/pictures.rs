//! Pictures of the window: those that an agent asks for, and the dashcam's. A thread encodes them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use godot::classes::image::{Format, Interpolation};
use godot::classes::rendering_server::{CanvasItemTextureFilter, ViewportUpdateMode};
use godot::classes::{Engine, Image, RenderingServer, Window};
use godot::prelude::*;
use theatre_background::{Note, Recorder, cause_of};
use theatre_schema::engine::{GameHandler, Responder};
use theatre_schema::{Error, ErrorCode, GameScreenshot, GameScreenshotRequest, Result, ScreenshotRow};

use super::Driver;
use super::places::bounds_of;
use crate::clock::frame;
use crate::paths::resolve;
use crate::secrets;

const THUMBNAIL_SIZE: f32 = 480.0;
const THUMBNAIL_QUALITY: f32 = 0.6;
const INTERPOLATED: &str =
    "Physics interpolation is on, so what moves is drawn up to one tick behind the position that other tools give.";
const SCREENSHOT_QUALITY: f32 = 0.85;
/// The margin around a node in a cropped screenshot, in viewport pixels.
const MARGIN: f32 = 16.0;
const SMALLEST_CROP: f32 = 128.0;
const MAX_WAITING: usize = 8;

type Work = Box<dyn FnOnce() + Send>;

pub(super) struct Pictures {
    root: Gd<Window>,
    recorder: Recorder,
    /// The ticks between two dashcam pictures, or 0 if the dashcam takes none.
    interval: i32,
    due: i32,
    thumbnail: Option<Thumbnail>,
    is_thumbnail_ordered: bool,
    frames_drawn: i32,
    was_drawn: bool,
    encoder: Option<(SyncSender<Work>, JoinHandle<()>)>,
}

/// A small viewport that shows the root's, so that the graphics card scales the picture down and
/// little has to be read back. It has no nodes, so the game cannot see it.
struct Thumbnail {
    viewport: Rid,
    canvas: Rid,
    item: Rid,
}

/// An image on its way to the encoder.
struct Pixels {
    size: Vector2i,
    format: Format,
    data: Vec<u8>,
    is_linear: bool,
    /// The rectangles of the fields that show a secret, as fractions of the image's size.
    covered: Vec<Rect2>,
}

impl Pictures {
    pub(super) fn new(root: &Gd<Window>, recorder: &Recorder, interval_sec: f64) -> Self {
        let (sender, work) = mpsc::sync_channel::<Work>(MAX_WAITING);
        let encoder = thread::Builder::new().name("theatre-pictures".into());
        let fault_recorder = recorder.clone();
        let encoder = encoder.spawn(move || {
            for panic in work.into_iter().filter_map(|work| catch_unwind(AssertUnwindSafe(work)).err()) {
                fault_recorder
                    .note(Note::Fault(format!("Theatre panicked as it encoded a picture: {}", cause_of(&*panic))));
            }
        });
        Self {
            root: root.clone(),
            recorder: recorder.clone(),
            interval: (interval_sec * f64::from(Engine::singleton().get_physics_ticks_per_second())).ceil() as i32,
            due: 0,
            thumbnail: None,
            is_thumbnail_ordered: false,
            frames_drawn: 0,
            was_drawn: false,
            encoder: encoder.ok().map(|thread| (sender, thread)),
        }
    }

    pub(super) fn frame_ended(&mut self) {
        let frames_drawn = Engine::singleton().get_frames_drawn();
        self.was_drawn = std::mem::replace(&mut self.frames_drawn, frames_drawn) != frames_drawn;
        if self.is_thumbnail_ordered && self.was_drawn {
            self.is_thumbnail_ordered = false;
            self.collect_thumbnail();
        }
        if self.interval > 0 && frame() + 1 >= self.due && !self.is_thumbnail_ordered {
            self.due = frame() + 1 + self.interval;
            self.is_thumbnail_ordered = true;
            self.thumbnail.get_or_insert_with(Thumbnail::new).order(&self.root);
        }
    }

    fn collect_thumbnail(&self) {
        let Some(pixels) = self.thumbnail.as_ref().and_then(|thumbnail| self.read(thumbnail.viewport)) else { return };
        let (recorder, frame) = (self.recorder.clone(), frame().max(1));
        self.encode(Box::new(move || {
            if let Some((jpeg, size)) = pixels.jpeg(None, i32::MAX, THUMBNAIL_QUALITY) {
                recorder.note(Note::Screenshot(ScreenshotRow { frame, width: size.x, height: size.y, jpeg }));
            }
        }));
    }

    fn read(&self, viewport: Rid) -> Option<Pixels> {
        let server = RenderingServer::singleton();
        let image = server.texture_2d_get(server.viewport_get_texture(viewport)).filter(|image| !image.is_empty())?;
        let (size, format, data) = (image.get_size(), image.get_format(), image.get_data().to_vec());
        let view = self.root.get_visible_rect().size;
        let fields = secrets::revealed_fields().into_iter();
        let bounds = fields.filter_map(|field| bounds_of(&field.upcast(), &self.root).ok());
        let covered = bounds.map(|bounds| Rect2::new(bounds.position / view, bounds.size / view)).collect();
        Some(Pixels { size, format, data, is_linear: self.root.is_using_hdr_2d(), covered })
    }

    fn encode(&self, work: Work) {
        self.encoder.iter().next().map(|(sender, _)| sender.try_send(work));
    }

    /// Reads the window's pixels, and gives the part of the viewport that is wanted.
    fn take(&mut self, node: &str) -> Result<(Pixels, Rect2)> {
        let view = self.root.get_visible_rect();
        let mut wanted = view;
        if !node.is_empty() {
            let bounds = bounds_of(&resolve(node)?, &self.root)?.grow(MARGIN);
            let size = bounds.size.coord_max(Vector2::splat(SMALLEST_CROP));
            wanted = Rect2::new(bounds.center() - size / 2.0, size).intersect(view).ok_or_else(|| {
                Error::new(ErrorCode::NoScreenshots, format!("`{node}` is off the screen."))
                    .suggest("Leave `node` out for the whole window.")
            })?;
        }
        // A window that is hidden, or that has fallen behind, is not drawn.
        if !std::mem::replace(&mut self.was_drawn, true) {
            crate::replay::draw_without_signals();
        }
        Ok((self.read(self.root.get_viewport_rid()).ok_or_else(no_picture)?, wanted))
    }
}

impl Drop for Pictures {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.encoder.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Thumbnail {
    fn new() -> Self {
        let mut server = RenderingServer::singleton();
        let (viewport, canvas, item) = (server.viewport_create(), server.canvas_create(), server.canvas_item_create());
        server.viewport_set_disable_3d(viewport, true);
        server.viewport_attach_canvas(viewport, canvas);
        server.viewport_set_active(viewport, true);
        server.canvas_item_set_parent(item, canvas);
        server.canvas_item_set_default_texture_filter(item, CanvasItemTextureFilter::LINEAR);
        Self { viewport, canvas, item }
    }

    /// Asks the renderer to draw the thumbnail along with the next frame.
    fn order(&self, root: &Gd<Window>) {
        let mut server = RenderingServer::singleton();
        let view = root.get_visible_rect().size.coord_max(Vector2::ONE);
        let size = (view * (THUMBNAIL_SIZE / view.x.max(view.y))).round().coord_max(Vector2::ONE);
        let texture = server.viewport_get_texture(root.get_viewport_rid());
        server.viewport_set_size(self.viewport, size.x as i32, size.y as i32);
        server.canvas_item_clear(self.item);
        server.canvas_item_add_texture_rect(self.item, Rect2::new(Vector2::ZERO, size), texture);
        server.viewport_set_update_mode(self.viewport, ViewportUpdateMode::ONCE);
    }
}

impl Drop for Thumbnail {
    fn drop(&mut self) {
        [self.item, self.canvas, self.viewport].into_iter().for_each(|rid| RenderingServer::singleton().free_rid(rid));
    }
}

impl Pixels {
    /// Encodes the image. `part` is in fractions of the image's size, and the image is never scaled up.
    fn jpeg(self, part: Option<Rect2>, max_size: i32, quality: f32) -> Option<(Vec<u8>, Vector2i)> {
        let mut image = Image::create_from_data(self.size.x, self.size.y, false, self.format, &self.data.into())?;
        let in_pixels = |share: Vector2| (share * self.size.to_vector2()).round().to_vector2i();
        for field in &self.covered {
            image.fill_rect(Rect2i::new(in_pixels(field.position), in_pixels(field.size)), Color::BLACK);
        }
        if let Some(part) = part {
            image = image
                .get_region(Rect2i::new(in_pixels(part.position), in_pixels(part.size).coord_max(Vector2i::ONE)))?;
        }
        image.convert(Format::RGB8);
        if self.is_linear {
            image.linear_to_srgb();
        }
        let scale = max_size as f32 / image.get_width().max(image.get_height()) as f32;
        if scale < 1.0 {
            let size = (image.get_size().to_vector2() * scale).round().to_vector2i().coord_max(Vector2i::ONE);
            image.resize_ex(size.x, size.y).interpolation(Interpolation::LANCZOS).done();
        }
        Some((image.save_jpg_to_buffer_ex().quality(quality).done().to_vec(), image.get_size()))
    }
}

impl GameHandler for Driver<'_> {
    fn screenshot(&mut self, request: GameScreenshotRequest, responder: Responder<GameScreenshot>) {
        let Some(pictures) = &mut self.drive.pictures else {
            return responder.send(Err(Error::new(ErrorCode::NoScreenshots, "A headless game draws nothing.")
                .suggest("Launch with `headless` false where there is a display, or use `plot` or `ui_snapshot`.")));
        };
        let (pixels, wanted) = match pictures.take(&request.node) {
            Ok(taken) => taken,
            Err(error) => return responder.send(Err(error)),
        };
        let (frame, view) = (frame(), pictures.root.get_visible_rect().size);
        let is_behind = pictures.root.get_tree().is_physics_interpolation_enabled();
        let note = if is_behind { INTERPOLATED } else { "" };
        pictures.encode(Box::new(move || {
            let part = Rect2::new(wanted.position / view, wanted.size / view);
            let encoded = pixels.jpeg(Some(part), request.max_size as i32, SCREENSHOT_QUALITY);
            responder.send(encoded.ok_or_else(no_picture).map(|(data, size)| GameScreenshot {
                frame,
                width: size.x,
                height: size.y,
                rect: vec![wanted.position.x, wanted.position.y, wanted.size.x, wanted.size.y],
                image: Some(theatre_schema::Image { data, mime_type: "image/jpeg".into() }),
                note: note.into(),
            }));
        }));
    }
}

fn no_picture() -> Error {
    Error::new(ErrorCode::NoScreenshots, "The renderer gave no picture.").suggest("Step a frame, and try again.")
}

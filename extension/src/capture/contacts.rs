//! Reads what a character body touched in its last `move_and_slide`, because the engine has no signal for that.

use godot::classes::{CharacterBody2D, CharacterBody3D};
use godot::prelude::*;
use theatre_schema::Variant as Value;

use crate::script_events::contact_point;

#[derive(Clone, Copy)]
pub(super) struct Contact {
    pub(super) other: InstanceId,
    is_floor: bool,
}

/// Gives the body's current contacts. Each new one comes with its position and normal.
pub(super) fn current_contacts(body: Gd<Node>, before: &[Contact]) -> Vec<(Contact, Option<Value>)> {
    let mut found: Vec<(Contact, Option<Value>)> = Vec::new();
    let mut touch = |collider: u64, is_floor: bool, position: Variant, normal: Variant| {
        let Some(other) = InstanceId::try_from_i64(collider as i64) else { return };
        if let Some((contact, _)) = found.iter_mut().find(|(contact, _)| contact.other == other) {
            return contact.is_floor |= is_floor;
        }
        let is_new = before.iter().all(|contact| contact.other != other);
        found.push((Contact { other, is_floor }, is_new.then(|| contact_point(&position, &normal))));
    };
    let on_floor = match body.try_cast::<CharacterBody3D>().map_err(Gd::try_cast::<CharacterBody2D>) {
        Ok(body) => {
            for slide in (0..body.get_slide_collision_count()).filter_map(|at| body.clone().get_slide_collision(at)) {
                for index in 0..slide.get_collision_count() {
                    let normal = slide.get_normal_ex().collision_index(index).done();
                    let position = slide.get_position_ex().collision_index(index).done();
                    let is_floor = body.is_on_floor() && normal == body.get_floor_normal();
                    let collider = slide.get_collider_id_ex().collision_index(index).done();
                    touch(collider, is_floor, position.to_variant(), normal.to_variant());
                }
            }
            body.is_on_floor()
        }
        Err(Ok(body)) => {
            for slide in (0..body.get_slide_collision_count()).filter_map(|at| body.clone().get_slide_collision(at)) {
                let (position, normal) = (slide.get_position(), slide.get_normal());
                let is_floor = body.is_on_floor() && normal == body.get_floor_normal();
                touch(slide.get_collider_id(), is_floor, position.to_variant(), normal.to_variant());
            }
            body.is_on_floor()
        }
        Err(Err(_)) => false,
    };
    // A body that is snapped to its floor reports no collision with it.
    if on_floor && !found.iter().any(|(contact, _)| contact.is_floor) {
        for floor in before.iter().filter(|contact| contact.is_floor) {
            found.retain(|(contact, _)| contact.other != floor.other);
            found.push((*floor, None));
        }
    }
    found
}

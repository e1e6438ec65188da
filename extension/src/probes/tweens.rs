//! Records which `tween_property` statement animates which property, because a Tween cannot be asked for that.

use std::cell::Cell;
use std::rc::Rc;

use godot::classes::{PropertyTweener, Tween};
use godot::prelude::*;
use theatre_schema::probe_log::TweenStep;

use super::with_stack;

/// One call of `tween_property`. Its probes report the arguments first, then the tween, and then the tweener.
struct Step {
    site: u32,
    object: InstanceId,
    property: String,
    tween: Option<InstanceId>,
    tweener: Option<InstanceId>,
    /// Whether it has finished in the tween's current loop.
    is_done: Rc<Cell<bool>>,
}

#[derive(Default)]
pub(super) struct Tweens {
    /// The steps, in the order in which they were made.
    steps: Vec<Step>,
    /// The tweener that has just set its final value.
    finishing: Option<InstanceId>,
}

impl Tweens {
    pub(super) fn note_step(&mut self, site: u32, object: InstanceId, property: String) {
        let is_valid = |id| Gd::<Tween>::try_from_instance_id(id).is_ok_and(|tween| tween.is_valid());
        self.steps.retain(|step| step.tween.map_or(step.site != site, is_valid));
        self.steps.push(Step { site, object, property, tween: None, tweener: None, is_done: Rc::default() });
    }

    pub(super) fn note_tween_or_tweener(&mut self, site: u32, part: &Variant) {
        let Some(step) = self.steps.iter_mut().rfind(|step| step.site == site && step.tweener.is_none()) else {
            return;
        };
        if let Ok(mut tween) = part.try_to::<Gd<Tween>>() {
            let is_done = step.is_done.clone();
            tween.connect("loop_finished", &Callable::from_fn("Theatre", move |_| is_done.set(false)));
            step.tween = Some(tween.instance_id());
        } else if let Ok(mut tweener) = part.try_to::<Gd<PropertyTweener>>() {
            let id = tweener.instance_id();
            let listener =
                move |_: &[&Variant]| _ = with_stack(|stack| stack.tracer.tweener_finished(&stack.calls, id));
            tweener.connect("finished", &Callable::from_fn("Theatre", listener));
            step.tweener = Some(id);
        }
    }

    /// Marks the tweener as the one that has just set its final value, until `end_finishing` is called.
    pub(super) fn begin_finishing(&mut self, tweener: InstanceId) {
        self.finishing = Some(tweener);
    }

    pub(super) fn end_finishing(&mut self) {
        let finished = self.finishing.take();
        self.steps.iter().filter(|step| step.tweener == finished).for_each(|step| step.is_done.set(true));
    }

    /// The unfinished steps of running tweens that animate a wanted object, in the order in which they were made.
    pub(super) fn unfinished_steps(&self, is_wanted: impl Fn(i64) -> bool) -> Vec<TweenStep> {
        let is_running = |id: &_| Gd::<Tween>::try_from_instance_id(*id).is_ok_and(|tween| tween.is_running());
        let logged = |step: &Step| {
            Some(TweenStep {
                site: step.site,
                tween: step.tween.filter(is_running)?.to_i64(),
                target: step.object.to_i64(),
                property: step.property.clone(),
                is_finishing: step.tweener.is_some() && step.tweener == self.finishing,
            })
        };
        let unfinished = self.steps.iter().filter(|step| !step.is_done.get() && is_wanted(step.object.to_i64()));
        unfinished.filter_map(logged).collect()
    }
}

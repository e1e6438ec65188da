//! `ui_snapshot`: chooses the Controls to list, and finds those that a click would not reach.

use glam::Vec2;
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use theatre_schema::ui_survey::Widget;
use theatre_schema::{Ui, UiControl, UiSurvey};

/// The pixels by which rounding may put a Control over an edge.
const SLACK: f32 = 1.0;

#[derive(Clone, Copy)]
struct Area {
    least: Vec2,
    most: Vec2,
}

impl Area {
    fn of(rect: &[f32]) -> Self {
        let [x, y, width, height] = rect.try_into().unwrap_or_default();
        Self { least: Vec2::new(x, y), most: Vec2::new(x + width, y + height) }
    }

    fn within(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), most: self.most.min(other.most) }
    }

    fn has(self, point: Vec2) -> bool {
        self.least.cmple(point).all() && point.cmple(self.most).all()
    }

    fn exists(self) -> bool {
        self.least.cmple(self.most).all()
    }
}

pub fn describe(survey: UiSurvey, include_hidden: bool) -> Ui {
    let UiSurvey { frame, viewport, mut widgets } = survey;
    let mut controls: Vec<_> = widgets.iter_mut().map(|widget| widget.control.take().unwrap_or_default()).collect();
    let seen = seen_areas(&widgets, &controls, &viewport);
    let depth = |at: usize| depth(&widgets, at);
    let is_shown = |at: &usize| !controls[*at].hidden && seen[*at].exists();
    let mouse_targets = (0..widgets.len()).filter(is_shown).filter(|at| widgets[*at].takes_mouse);
    let corners = |at: usize| Rectangle::from_corners(seen[at].least.to_array(), seen[at].most.to_array());
    let mouse_targets = RTree::bulk_load(mouse_targets.map(|at| GeomWithData::new(corners(at), at)).collect());
    let modal = (0..widgets.len()).filter(is_shown).filter(|at| widgets[*at].modal).max_by_key(|at| depth(*at));
    let cover = |at: usize| {
        let centre = seen[at].least.midpoint(seen[at].most);
        let top = mouse_targets
            .locate_all_at_point(centre.to_array())
            .map(|target| target.data)
            .max_by_key(|top| depth(*top));
        let top = top.filter(|top| depth(*top) > depth(at) && !reaches(&widgets, *top, at));
        top.or(modal.filter(|modal| widgets[*modal].window > widgets[at].window))
    };
    let is_listed = |at: &usize| widgets[*at].wanted && (!widgets[*at].layout || controls[*at].focused);
    let (hidden, shown): (Vec<_>, Vec<_>) = (0..widgets.len()).filter(is_listed).partition(|at| controls[*at].hidden);
    let covers: Vec<_> = shown.iter().filter(|at| is_shown(at)).filter_map(|at| Some((*at, cover(*at)?))).collect();
    for (at, cover) in covers {
        controls[at].covered_by = controls[cover].path.clone();
    }
    for at in &shown {
        let (full, seen) = (Area::of(&controls[*at].rect), seen[*at]);
        let is_whole = full.least.abs_diff_eq(seen.least, SLACK) && full.most.abs_diff_eq(seen.most, SLACK);
        let scrolls = lineage(&widgets, *at).skip(1).any(|above| widgets[above].scrolls);
        controls[*at].offscreen = !seen.exists();
        controls[*at].cut_off = seen.exists() && !controls[*at].rect.is_empty() && !is_whole && !scrolls;
    }
    let mut listed = if include_hidden { [shown, hidden.clone()].concat() } else { shown };
    // Usable Controls come first, so that the first page of a crowded screen has the open dialog.
    listed.sort_by_key(|at| {
        let control = &controls[*at];
        (control.hidden, control.offscreen, std::cmp::Reverse(widgets[*at].window), *at)
    });
    Ui {
        frame,
        viewport,
        controls: listed.into_iter().map(|at| std::mem::take(&mut controls[at])).collect(),
        hidden_count: if include_hidden { 0 } else { hidden.len() as u32 },
    }
}

/// The topmost clickable widget at `point`, or if there is none, the topmost that stops the mouse.
pub(crate) fn meant_at(survey: &UiSurvey, point: Vec2) -> Option<&Widget> {
    let widgets = &survey.widgets;
    let controls: Vec<_> = widgets.iter().map(|widget| widget.control.clone().unwrap_or_default()).collect();
    let seen = seen_areas(widgets, &controls, &survey.viewport);
    let there = (0..widgets.len()).filter(|at| !controls[*at].hidden && seen[*at].has(point));
    let candidates = there.filter(|at| widgets[*at].clickable || widgets[*at].stops_mouse);
    candidates.max_by_key(|at| (widgets[*at].clickable, depth(widgets, *at))).map(|at| &widgets[at])
}

pub(crate) fn has_point(control: &UiControl, point: Vec2) -> bool {
    Area::of(&control.rect).has(point)
}

fn depth(widgets: &[Widget], at: usize) -> (i32, i32, bool, usize) {
    (widgets[at].window, widgets[at].layer, widgets[at].top_level, at)
}

/// A widget and its ancestors, as far up as a click is passed on.
fn lineage(widgets: &[Widget], at: usize) -> impl Iterator<Item = usize> {
    let above = |at: &usize| widgets[*at].parent.filter(|_| !widgets[*at].detached).map(|parent| parent as usize);
    std::iter::successors(Some(at), above)
}

/// The part of each widget that its ancestors and the screen do not clip away.
fn seen_areas(widgets: &[Widget], controls: &[UiControl], viewport: &[f32]) -> Vec<Area> {
    let screen = Area::of(&[&[0.0, 0.0], viewport].concat());
    let mut for_children: Vec<Area> = Vec::new();
    let mut seen = Vec::new();
    for (widget, control) in widgets.iter().zip(controls) {
        let parent = widget.parent.filter(|_| !widget.detached);
        let clip = parent.and_then(|parent| for_children.get(parent as usize)).copied().unwrap_or(screen);
        let full = Area::of(&control.rect);
        let nowhere = Area { least: Vec2::ONE, most: Vec2::ZERO };
        let area = if full.most.is_finite() { full.within(clip) } else { nowhere };
        for_children.push(if widget.clips { area } else { clip });
        seen.push(area);
    }
    seen
}

/// Whether `top` is inside `target` without covering it, because it passes clicks on or `target` is not clickable.
fn reaches(widgets: &[Widget], top: usize, target: usize) -> bool {
    let between: Vec<_> = lineage(widgets, top).take_while(|at| *at != target).collect();
    let is_part = !between.is_empty() && lineage(widgets, top).nth(between.len()) == Some(target);
    is_part && (!widgets[target].clickable || between.iter().all(|at| !widgets[*at].stops_mouse))
}

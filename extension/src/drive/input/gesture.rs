//! Expands an entry of `inputs` into single inputs, each with its delay in ticks.

use godot::global::MouseButton;
use godot::prelude::*;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, ErrorCode, Gesture, PointerButton, Result, Variant as Value};

use super::{Injection, Input, MouseGoal, aim, events};

/// A control starts a drag on one movement and finds its target on a later one.
const FEWEST_DRAG_MOVES: u32 = 3;
const MOST_MOVES: u32 = 600;
const MOST_AIM_TICKS: u32 = 36_000;
const MAX_TEXT_CHARS: usize = 10_000;

type Timed = Vec<(u32, Input)>;

pub(crate) fn expand(gesture: &Gesture) -> Result<Timed> {
    let hold = gesture.hold.unwrap_or(1);
    let held = |press: Injection| {
        let release = press.released();
        vec![(0, Input::Send(press)), (hold, Input::Send(release))]
    };
    let strength = |least: f64| match gesture.strength.unwrap_or(1.0) {
        strength if (least..=1.0).contains(&strength) => Ok(strength),
        _ => Err(Error::invalid("`strength` is out of range.").suggest(format!("Give {least} to 1."))),
    };
    let mut timed = Timed::new();
    if !gesture.position.is_empty() && gesture.touch.is_none() {
        timed.push((0, Input::MoveTo(MouseGoal::Point(point(&gesture.position, "position")?), 1.0)));
    }
    timed.extend(match input_kind(gesture)? {
        InputKind::Action => held(events::action(&gesture.action, strength(0.0)?)?),
        InputKind::Key => held(events::key(&gesture.key)?),
        InputKind::JoyButton => held(events::joy_button(&gesture.joy_button)?),
        InputKind::JoyAxis => held(events::joy_axis(&gesture.joy_axis, strength(-1.0)?)?),
        InputKind::Text => typing(&gesture.text, hold)?,
        InputKind::Touch => touching(gesture, hold)?,
        InputKind::Button => pressing(gesture, hold)?,
        InputKind::Motion => {
            let (whole, count) = (point(&gesture.mouse_motion, "mouse_motion")?, hold.clamp(1, MOST_MOVES));
            (0..count).map(|index| (spread(index, count, hold), Input::MoveBy(whole / count as f32))).collect()
        }
        InputKind::Look if hold > MOST_AIM_TICKS => {
            return Err(Error::invalid(format!("`look_at` has a `hold` of {MOST_AIM_TICKS} at most.")));
        }
        InputKind::Look => {
            aim::aim_ticks(&gesture.look_at, gesture.hold).map(|(tick, it)| (tick, Input::Look(it))).collect()
        }
        InputKind::Position => Vec::new(),
    });
    Ok(timed)
}

#[derive(Clone, Copy, PartialEq)]
enum InputKind {
    Action,
    Key,
    JoyButton,
    JoyAxis,
    Text,
    Touch,
    Button,
    Motion,
    Look,
    Position,
}

/// Finds the gesture's one kind of input, and refuses any parameter that would have no effect on it.
fn input_kind(gesture: &Gesture) -> Result<InputKind> {
    let clicks = !gesture.click.is_empty() && gesture.touch.is_none();
    let given = [
        (InputKind::Action, !gesture.action.is_empty()),
        (InputKind::Key, !gesture.key.is_empty()),
        (InputKind::JoyButton, !gesture.joy_button.is_empty()),
        (InputKind::JoyAxis, !gesture.joy_axis.is_empty()),
        (InputKind::Text, !gesture.text.is_empty()),
        (InputKind::Touch, gesture.touch.is_some()),
        (InputKind::Button, clicks || gesture.mouse_button() != PointerButton::Unspecified),
        (InputKind::Motion, !gesture.mouse_motion.is_empty()),
        (InputKind::Look, !gesture.look_at.is_empty()),
    ];
    let mut given = given.into_iter().filter(|(_, is_given)| *is_given).map(|(kind, _)| kind);
    let kind = match (given.next(), given.next()) {
        (Some(kind), None) => kind,
        (None, _) if !gesture.position.is_empty() => InputKind::Position,
        _ => {
            return Err(Error::invalid("An input must be of exactly one kind.").suggest(
                "Give one of action, key, mouse_button, mouse_motion, look_at, click, text, joy_button, joy_axis or position.",
            ));
        }
    };
    let conflict = if gesture.strength.is_some() && !matches!(kind, InputKind::Action | InputKind::JoyAxis) {
        "`strength` goes with action or joy_axis."
    } else if destination(gesture).is_some() && !matches!(kind, InputKind::Button | InputKind::Touch) {
        "`to` goes with click, mouse_button or touch."
    } else if !gesture.click.is_empty() && !gesture.position.is_empty() {
        "`click` moves the mouse to its node, so it takes no `position`."
    } else if gesture.hold.is_some_and(|hold| hold > 1) && kind == InputKind::Position {
        "The mouse stays at `position`, so `hold` has no effect."
    } else {
        return Ok(kind);
    };
    Err(Error::invalid(conflict).suggest("Leave it out."))
}

fn typing(text: &str, hold: u32) -> Result<Timed> {
    let characters: Vec<_> = text.replace("\r\n", "\n").chars().collect();
    if characters.len() > MAX_TEXT_CHARS {
        return Err(Error::new(ErrorCode::LimitExceeded, format!("`text` has more than {MAX_TEXT_CHARS} characters."))
            .suggest("Set the control's text with `spatial_action`."));
    }
    let injections = characters.iter().zip(0..).flat_map(|(character, index)| {
        let (press, delay) = (events::typed(*character), spread(index, characters.len() as u32, hold));
        let release = press.released();
        [(delay, Input::Send(press)), (delay, Input::Send(release))]
    });
    Ok(injections.collect())
}

fn pressing(gesture: &Gesture, hold: u32) -> Result<Timed> {
    let button = match gesture.mouse_button() {
        PointerButton::Unspecified => MouseButton::LEFT,
        named => events::mouse_button(named),
    };
    let mut timed = Vec::new();
    if !gesture.click.is_empty() {
        timed.push((0, Input::MoveTo(MouseGoal::Target(gesture.click.clone()), 1.0)));
    }
    timed.push((0, Input::Button(button, true)));
    timed.extend(dragging(gesture, hold, Input::MoveTo)?);
    timed.push((hold, Input::Button(button, false)));
    Ok(timed)
}

fn touching(gesture: &Gesture, hold: u32) -> Result<Timed> {
    let finger = gesture.touch.unwrap_or(0) as i32;
    let place = match (gesture.click.as_str(), gesture.position.as_slice()) {
        ("", []) => return Err(Error::invalid("A `touch` has no place.").suggest("Give `position` or `click`.")),
        ("", position) => MouseGoal::Point(point(position, "position")?),
        (node, _) => MouseGoal::Node(node.into()),
    };
    let mut timed = vec![(0, Input::Touch(finger, place, 1.0))];
    timed.extend(dragging(gesture, hold, |to, share| Input::Touch(finger, to, share))?);
    timed.push((hold, Input::Lift(finger)));
    Ok(timed)
}

/// Gives the movements towards `to`, if the gesture has one. Each covers a share of the remaining distance.
fn dragging(gesture: &Gesture, hold: u32, movement: impl Fn(MouseGoal, f32) -> Input) -> Result<Timed> {
    let Some(to) = destination(gesture) else { return Ok(Vec::new()) };
    let (to, count) = (goal(to)?, hold.clamp(FEWEST_DRAG_MOVES, MOST_MOVES));
    let part = |index| (spread(index, count, hold), movement(to.clone(), 1.0 / (count - index) as f32));
    Ok((0..count).map(part).collect())
}

fn destination(gesture: &Gesture) -> Option<&Value> {
    gesture.to.as_ref().filter(|to| to.kind.is_some())
}

fn goal(to: &Value) -> Result<MouseGoal> {
    let numbers: Option<Vec<f64>> = match &to.kind {
        Some(Kind::Text(text)) => match serde_json::from_str(text) {
            Ok(numbers) => Some(numbers),
            Err(_) => return Ok(MouseGoal::Node(text.clone())),
        },
        Some(Kind::List(list)) => list.items.iter().map(Value::as_number).collect(),
        _ => None,
    };
    point(&numbers.unwrap_or_default(), "to").map(MouseGoal::Point)
}

pub(crate) fn point(numbers: &[f64], name: &str) -> Result<Vector2> {
    match numbers {
        [x, y] if x.is_finite() && y.is_finite() => Ok(Vector2::new(*x as f32, *y as f32)),
        _ => {
            Err(Error::invalid(format!("`{name}` is not a pair of numbers."))
                .suggest("Give [x, y] in viewport pixels."))
        }
    }
}

/// The tick of the `index`-th of `count` things that happen during `hold` ticks.
fn spread(index: u32, count: u32, hold: u32) -> u32 {
    (u64::from(index) * u64::from(hold) / u64::from(count)) as u32
}

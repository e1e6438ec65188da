//! Writes a recorded run as a scenario file. An input is written in the short form of `game_step` wherever that means
//! the same.

use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use theatre_core::{catalog, json};
use theatre_schema::launch::WindowSize;
use theatre_schema::timed_input::What;
use theatre_schema::{Error, Request, Result};
use theatre_storage::spool::PASTE;

use super::recorded::{RecordedInput, RecordedRun};
use super::scenario::FIRST_INPUT_FRAME;
use super::secrets::ScenarioSecrets;
use super::typing::{Typing, pasted};

const MOUSE_BUTTONS: [&str; 5] = ["left", "right", "middle", "wheel_up", "wheel_down"];
/// The parameters of an action that may hold any text.
const TEXT_ARGUMENTS: [&str; 5] = ["value", "args", "expression", "script", "name"];
const LENGTHS_PER_LINE: usize = 6;
const EXAMPLE: &str = "
# Without an assertion, the test only checks that the game runs and logs no error.
# [[assert]]
# name = \"the player stays in the world\"
# sql = \"SELECT frame, y FROM motion WHERE path = 'Player' AND abs(y) > 1000\"
";

static KEY_CODES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""keycode":(\d+),"physical_keycode":(\d+)"#).expect("valid"));

/// Returns the scenario's text, and the secrets that the text refers to.
pub(crate) fn scenario_text(
    recorded: &RecordedRun,
    last_frame: i32,
    assertions: &[String],
) -> Result<(String, ScenarioSecrets)> {
    recorded.require_secrets(last_frame)?;
    let (info, mut secrets) = (&recorded.info, ScenarioSecrets::default());
    let mut text = String::from("# Run it with `theatre test`. An assertion is SQL that gives true, or no rows.\n");
    let (scene, seed) = (toml(&json!(info.scene)), info.seed.unwrap_or(0));
    let _ = writeln!(text, "scene = {scene}\nseed = {seed}\nframes = {last_frame}");
    if !info.args.is_empty() {
        let _ = writeln!(text, "args = {}", toml(&json!(info.args)));
    }
    if let Some(fps) = info.fps.filter(|fps| *fps as i32 != info.tick_rate) {
        let _ = writeln!(text, "fps = {fps}");
    }
    // The log begins with the window's size only if that is not the project's.
    let is_first_size = |input: &RecordedInput| input.name == "window_size" && input.process_frame == Some(1);
    if let Some(WindowSize { width, height }) =
        recorded.window_size().filter(|_| recorded.inputs.iter().any(is_first_size))
    {
        let _ = writeln!(text, "window_size = [{width}, {height}]");
    }
    let inputs: Vec<_> =
        recorded.inputs.iter().filter(|input| input.frame <= last_frame && last_frame >= FIRST_INPUT_FRAME).collect();
    let entries = entries(&inputs, last_frame, &mut secrets)?;
    let lines: String = entries.iter().map(|entry| format!("  {},\n", toml(entry))).collect();
    let _ = writeln!(text, "\ninputs = [\n{lines}]");
    let lengths: Vec<_> =
        recorded.frame_lengths(last_frame).iter().map(|pair| format!("[{}, {}],", pair.0, pair.1)).collect();
    if !lengths.is_empty() {
        let lines: String = lengths.chunks(LENGTHS_PER_LINE).map(|line| format!("  {}\n", line.join(" "))).collect();
        let _ = writeln!(text, "\nframe_lengths = [\n{lines}]");
    }
    for query in assertions {
        if query.split('\'').skip(1).step_by(2).any(|text| secrets.mask(text) != text) {
            return Err(Error::invalid("An assertion holds a secret of the run, which must not go into a file.")
                .suggest("A clip has `<secret>` in its place. Assert what the game does with it."));
        }
        let _ = writeln!(text, "\n[[assert]]\nsql = {}", toml(&json!(query)));
    }
    Ok((text + if assertions.is_empty() { EXAMPLE } else { "" }, secrets))
}

fn entries(inputs: &[&RecordedInput], last_frame: i32, secrets: &mut ScenarioSecrets) -> Result<Vec<Value>> {
    let mut entries: Vec<Value> = Vec::new();
    let mut is_used = vec![false; inputs.len()];
    for (index, input) in inputs.iter().enumerate() {
        let frame = input.frame.max(FIRST_INPUT_FRAME);
        let event = match input.what()? {
            _ if is_used[index] => continue,
            What::Action(request) => {
                let mut arguments = arguments(&request)?;
                let given = arguments.as_object_mut().into_iter().flatten().filter(|_| input.is_secret);
                for (_, value) in given.filter(|(name, _)| TEXT_ARGUMENTS.contains(&name.as_str())) {
                    *value = secrets.add(value.as_str().map_or_else(|| value.to_string(), String::from));
                }
                entries.push(json!({"frame": frame, "spatial_action": arguments}));
                continue;
            }
            What::Event(event) => event,
            What::Gesture(_) => continue,
        };
        let typing = Typing::at_start_of(&inputs[index..]);
        if typing.length > 0 {
            (index..index + typing.length).for_each(|typed| is_used[typed] |= inputs[typed].is_secret);
            if let Some((first, _)) = typing.frames.filter(|_| !typing.text.is_empty()) {
                let hold = typing.hold();
                let mut entry = json!({"frame": first.max(frame), "text": secrets.add(typing.text)});
                if hold > 1 {
                    entry["hold"] = hold.into();
                }
                entries.push(entry);
            }
            continue;
        }
        if input.kind == PASTE {
            entries.push(json!({"frame": frame, PASTE: secrets.add(pasted(&event).into())}));
            continue;
        }
        let later = &inputs[index + 1..];
        // Two kinds of event are left out: the mouse motion before a click, which the click does by itself, and the
        // repeats of a held key.
        let is_click_here = |click: &&RecordedInput| {
            (click.kind.as_str(), click.pressed, click.frame, click.x, click.y)
                == ("mouse_button", true, input.frame, input.x, input.y)
        };
        if input.kind == "mouse_motion" && later.first().is_some_and(is_click_here) || is_echo(input) {
            continue;
        }
        let Some(mut entry) = gesture(frame, input, &event) else {
            entries.push(json!({"frame": frame, "event": event}));
            continue;
        };
        // The next event of the same key ends the hold. It is either a release or a new strength.
        let is_same =
            |next: &&RecordedInput| next.kind == input.kind && last_key(next) == last_key(input) && !is_echo(next);
        let end = later.iter().position(is_same).map(|offset| index + 1 + offset);
        if let Some(end) = end.filter(|end| !inputs[*end].pressed) {
            is_used[end] = true;
        }
        match (end.map_or(last_frame + 1, |end| inputs[end].frame) - frame, entries.last_mut()) {
            (_, Some(last)) if input.kind == "text" && last["frame"] == frame && last["text"].is_string() => {
                last["text"] = format!("{}{}", last["text"].as_str().unwrap_or_default(), input.name).into();
                continue;
            }
            (hold, _) if hold != 1 && input.kind != "text" => entry["hold"] = hold.max(0).into(),
            _ => {}
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// The short form of this press, if it has one.
fn gesture(frame: i32, input: &RecordedInput, event: &str) -> Option<Value> {
    let is_of_us_layout = || KEY_CODES.captures(event).is_some_and(|codes| codes[1] == codes[2]);
    let is_plain = match input.kind.as_str() {
        "action" | "text" => true,
        "joy_button" | "joy_axis" => !event.contains(r#""device""#),
        "key" => is_of_us_layout(),
        "mouse_button" => MOUSE_BUTTONS.contains(&input.name.as_str()) && !event.contains("double_click"),
        _ => false,
    };
    if !is_plain || !input.pressed {
        return None;
    }
    let mut entry = json!({"frame": frame, &input.kind: input.name});
    if let Some(strength) = input.strength.filter(|strength| *strength != 1.0) {
        entry["strength"] = json::exact_number(strength);
    }
    if let Some((x, y)) = input.x.zip(input.y) {
        entry["position"] = json!([json::rounded_number(x, 4), json::rounded_number(y, 4)]);
    }
    Some(entry)
}

/// The key's name without its modifiers, which may change while the key is held.
fn last_key(input: &RecordedInput) -> &str {
    input.name.rsplit('+').next().filter(|_| input.kind == "key").unwrap_or(&input.name)
}

fn is_echo(input: &RecordedInput) -> bool {
    matches!(input.what(), Ok(What::Event(event)) if event.contains(r#""echo":true"#))
}

fn arguments(request: &Request) -> Result<Value> {
    let actions = catalog::find("spatial_action")?.0.actions;
    let action = actions.iter().find(|action| action.method == request.method);
    let action =
        action.ok_or_else(|| Error::invalid(format!("The clip has an unknown action, {}.", request.method)))?;
    let mut arguments = json!({"action": action.name});
    if let Value::Object(given) = json::print(action.request, &request.body)?.document.whole() {
        given.into_iter().filter(|(name, _)| name != "return_delta").for_each(|(name, value)| arguments[name] = value);
    }
    Ok(arguments)
}

pub(crate) fn toml(value: &Value) -> toml_edit::Value {
    match value {
        // TOML has no null, and a property that takes an object reads this as one.
        Value::Null => "null".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(toml).collect(),
        Value::Object(entries) => entries.iter().map(|(key, value)| (key, toml(value))).collect(),
    }
}

//! Logs and gives back what the game gets from programs, from its environment and from name servers.

use std::collections::BTreeMap;

use godot::classes::file_access::ModeFlags;
use godot::classes::{FileAccess, Os, TranslationServer};
use godot::prelude::*;
use theatre_schema::launch::Permission;
use theatre_storage::isolation::{CACHE_HOME, DATA_HOME, TEMP_VARIABLES};

use super::log::{self, Order};
use super::{files, streams};
use crate::globals::{Guard, SHARED};
use crate::{isolation, script_events};

const PIPES: [&str; 2] = ["stdio", "stderr"];

/// The programs that the game has started, by process id. One that is really running has a description.
fn programs() -> Guard<BTreeMap<i64, Option<String>>> {
    SHARED.started_programs.lock()
}

pub(crate) fn running_programs() -> Vec<String> {
    let mut programs = programs();
    let still_running = |(id, description): (&i64, &mut Option<String>)| {
        description.take_if(|_| !Os::singleton().is_process_running(*id as i32));
        description.clone()
    };
    programs.iter_mut().filter_map(still_running).collect()
}

/// The engine chooses the language of its translations from the system's, before any script runs.
pub(super) fn follow_locale() {
    let (system, mut translations) = (Os::singleton().get_locale(), TranslationServer::singleton());
    let now = || PackedStringArray::from([system.clone(), translations.get_locale()]).to_variant();
    let then = log::read("TranslationServer.get_locale", "", Order::ByCount, now).try_to::<PackedStringArray>();
    if let [recorded_system, recorded] = then.unwrap_or_default().as_slice()
        && *recorded_system != system
    {
        translations.set_locale(recorded);
    }
}

/// Handles a method of `OS`, `IP` or `Crypto`.
pub(super) fn call(owner: &Gd<Object>, method: &str, arguments: &[Variant]) -> Variant {
    let real = || isolation::guarded_call(owner, method, arguments);
    let function = format!("{}.{method}", owner.get_class());
    let subject = arguments.iter().map(Variant::to_string).collect::<Vec<_>>().join(" ");
    match method {
        "execute" | "create_process" | "create_instance" | "execute_with_pipe" => {
            start_program(method, arguments, real)
        }
        "is_process_running" | "get_process_exit_code" | "kill" => {
            let id = subject.parse().unwrap_or(-1);
            let is_started = programs().get_mut(&id).map(|description| description.take_if(|_| method == "kill"));
            if is_started.is_some() { log::read(&function, &subject, Order::ByTime(0), real) } else { real() }
        }
        // These lead into the game's own private copy.
        "get_environment" if [DATA_HOME, CACHE_HOME].iter().chain(&TEMP_VARIABLES).any(|name| *name == subject) => {
            real()
        }
        "resolve_hostname" | "resolve_hostname_addresses" => {
            let call = log::call(&function, &subject, Order::ByTime(0));
            let recorded = call.recorded_value();
            let is_blocked = recorded.is_none() && isolation::blocks(Permission::Network);
            let value = recorded.unwrap_or_else(real);
            if !is_blocked {
                call.log_value(&value, None);
            }
            value
        }
        "generate_random_bytes" | "get_entropy" | "read_string_from_stdin" | "read_buffer_from_stdin" => {
            log::read(&function, &subject, Order::Consumed, real)
        }
        _ => log::read(&function, &subject, Order::ByTime(0), real),
    }
}

/// The logged value has the exit code or the process id, and then the output or the number of the first pipe.
fn start_program(method: &str, arguments: &[Variant], real: impl FnOnce() -> Variant) -> Variant {
    let Some(run_files) = files::run_files() else { return real() };
    let program = arguments.first().filter(|_| method != "create_instance").map(Variant::to_string);
    let target = run_files.places.without_roots(program.clone().unwrap_or_default());
    let words = if program.is_some() { arguments.get(1) } else { arguments.first() };
    let call = log::call_to(&format!("OS.{method}"), &target, &run_files.places.digest(words.cloned().as_slice()));
    let recorded = call.recorded_value().and_then(|value| value.try_to::<VarArray>().ok()).filter(|it| it.len() == 2);
    if recorded.is_none() && isolation::blocks(Permission::Programs) {
        return real();
    }
    let output = arguments.get(2).filter(|it| method == "execute" && it.get_type() == VariantType::ARRAY);
    let (result, logged) = match &recorded {
        Some(recorded) if method == "execute_with_pipe" => (stand_in_pipes(recorded.at(0)), recorded.clone()),
        Some(recorded) => {
            output.iter().for_each(|output| drop(output.call("append_array", &[recorded.at(1)])));
            (recorded.at(0), recorded.clone())
        }
        None => {
            let earlier_lines = output.map(|output| output.call("size", &[]));
            let result = real();
            let lines = output.zip(earlier_lines).map(|(output, start)| output.call("slice", &[start]));
            let logged = match result.try_to::<VarDictionary>() {
                Ok(pipes) => [pipes.get_or_nil("pid"), (streams::new_number() / 2).to_variant()],
                Err(_) => [result.clone(), lines.unwrap_or_else(|| VarArray::new().to_variant())],
            };
            (result, logged.into_iter().collect())
        }
    };
    if let Some((pipes, first)) = result.try_to::<VarDictionary>().ok().zip(logged.at(1).try_to::<i64>().ok()) {
        for (number, pipe) in (first..).zip(PIPES.map(|name| pipes.get_or_nil(name).object_id_unchecked())) {
            pipe.into_iter().for_each(|pipe| streams::add_pipe(pipe, number, recorded.is_some()));
        }
    }
    if let Some(id) = logged.at(0).try_to::<i64>().ok().filter(|id| method != "execute" && *id > 0) {
        // Only the program is named, since its arguments may hold a secret.
        let name = program.map_or("another instance of the game".into(), |name| format!("the program {name}"));
        let description = recorded.is_none().then(|| format!("{name} started at {}", script_events::running_line()));
        programs().insert(id, description.map(theatre_background::secrets::mask));
    }
    call.log_value(&logged.to_variant(), None);
    result
}

/// The result of `execute_with_pipe`, with temporary files that take what the game writes. `id` is null after a failure.
fn stand_in_pipes(id: Variant) -> Variant {
    let mut result = VarDictionary::new();
    if !id.is_nil() {
        for name in PIPES {
            result.set(name, &FileAccess::create_temp(ModeFlags::READ_WRITE).to_variant());
        }
        result.set("pid", &id);
    }
    result.to_variant()
}

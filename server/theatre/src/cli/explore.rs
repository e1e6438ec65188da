//! `theatre explore`: the tool, with an exit code and a report for CI.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::Value;

use super::{scenarios, tool};
use theatre_api::answer::Outcome;
use theatre_api::server::Server;

pub(super) const NAME: &str = "explore";

pub(super) fn with_options(command: Command) -> Command {
    let junit = Arg::new("junit").long("junit").value_name("FILE").value_parser(value_parser!(PathBuf));
    command
        .mut_arg("JSON", |json| {
            json.help("The arguments, as an object, or - for standard input [default: the action faults]")
        })
        .arg(junit.help("Also write the result as JUnit XML"))
}

/// 1 on a finding, and 2 if it could not explore.
pub(super) async fn run(server: Server, matches: &ArgMatches) -> anyhow::Result<ExitCode> {
    let given = if matches.contains_id("JSON") { tool::arguments(matches) } else { Ok(Default::default()) };
    let outcome = match given {
        Ok(mut arguments) => {
            arguments.entry("action").or_insert("faults".into());
            let mut outcome = tool::call(&server, NAME, arguments.clone()).await;
            // A command cannot come back for the next page.
            while let Some(cursor) = outcome.json.pointer("/pagination/cursor").cloned() {
                arguments.insert("cursor".into(), cursor);
                append(&mut outcome.json, tool::call(&server, NAME, arguments.clone()).await.json);
            }
            outcome
        }
        Err(error) => Outcome::failure(&error),
    };
    let has_findings = outcome.json["findings"].get(0).is_some();
    let code = if outcome.error.is_some() { 2 } else { u8::from(has_findings) };
    let report = junit(&outcome.json);
    tool::print(&server, outcome)?;
    if let Some(path) = matches.get_one::<PathBuf>("junit") {
        scenarios::write(path, &report.to_string()?)?;
    }
    Ok(ExitCode::from(code))
}

fn append(whole: &mut Value, page: Value) {
    whole.as_object_mut().into_iter().for_each(|keys| keys.retain(|key, _| key != "pagination" && key != "budget"));
    for (key, value) in page.as_object().into_iter().flatten() {
        match (&mut whole[key], value) {
            (Value::Array(items), Value::Array(more)) if key != "notes" => items.extend(more.clone()),
            (Value::Object(entries), Value::Object(more)) => entries.extend(more.clone()),
            (slot @ Value::Null, _) if key != "budget" => *slot = value.clone(),
            _ => {}
        }
    }
    whole.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
}

/// A case for each finding or, with none, one for the whole.
fn junit(answer: &Value) -> Report {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let failed = |name: String, kind: NonSuccessKind, details: &Value| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(text(&details["message"])).set_description(format!("{details:#}"));
        TestCase::new(name, status)
    };
    let of_finding = |finding: &Value| {
        let place = finding["line"].as_i64().map(|line| format!("{}:{line}", text(&finding["script"])));
        let name = format!("{}: {}", text(&finding["kind"]), place.unwrap_or(text(&finding["message"])));
        failed(name, NonSuccessKind::Failure, finding)
    };
    let mut cases: Vec<_> = answer["findings"].as_array().into_iter().flatten().map(of_finding).collect();
    cases.extend(answer.get("error").map(|error| failed(NAME.into(), NonSuccessKind::Error, error)));
    if cases.is_empty() {
        let mut whole = TestCase::new(NAME, TestCaseStatus::success());
        whole.set_system_out(text(&answer["verdict"]));
        cases.push(whole);
    }
    let (mut report, mut suite) = (Report::new("theatre"), TestSuite::new(NAME));
    suite.add_test_cases(cases);
    report.add_test_suite(suite);
    report
}

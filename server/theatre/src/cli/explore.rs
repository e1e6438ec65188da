//! `theatre explore`: the tool, with an exit code and a report for CI.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Arg, ArgMatches, Command, value_parser};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::Value;
use theatre_api::{Server, ToolResult};

use super::{scenarios, tool};

pub(super) const NAME: &str = "explore";

pub(super) fn with_options(command: Command) -> Command {
    let junit = Arg::new("junit").long("junit").value_name("FILE").value_parser(value_parser!(PathBuf));
    command
        .mut_arg("JSON", |json| {
            json.help("The arguments, as an object, or - for standard input [default: the action faults]")
        })
        .arg(junit.help("Also write the result as JUnit XML"))
}

/// The exit code is 1 if there is a finding, and 2 if the exploration could not run.
pub(super) async fn run(server: Arc<Server>, matches: &ArgMatches) -> anyhow::Result<ExitCode> {
    let given = if matches.contains_id("JSON") { tool::arguments(matches) } else { Ok(Default::default()) };
    let outcome = match given {
        Ok(mut arguments) => {
            arguments.entry("action").or_insert("faults".into());
            server.call_tool_for_all_pages(NAME, arguments, tool::progress()).await
        }
        Err(error) => ToolResult::failure(&error),
    };
    let has_findings = outcome.json["findings"].get(0).is_some();
    let code = if outcome.error.is_some() { 2 } else { u8::from(has_findings) };
    let suite = junit(&outcome.json);
    tool::print(&server, outcome)?;
    if let Some(path) = matches.get_one::<PathBuf>("junit") {
        scenarios::write_junit(path, suite)?;
    }
    Ok(ExitCode::from(code))
}

/// Each finding is a failed test case. An exploration without findings is one passed case.
fn junit(answer: &Value) -> TestSuite {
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
    let mut suite = TestSuite::new(NAME);
    suite.add_test_cases(cases);
    suite
}

//! For every class, writes the properties that Director prints to a new file. Each must read back equal, or be
//! refused with an error that names it.

use std::fs;

use theatre_harness::{Value, json, tool};

use crate::session::{Session, operations};

/// This limit applies to all classes together. Without it, refusing every write would pass the test.
const MOST_REFUSED_PERCENT: usize = 3;

/// Has the engine save a file of each class, and returns the classes.
fn made(session: &Session, ending: &str) -> Vec<String> {
    let seed = std::env::var("PROPTEST_RNG_SEED").unwrap_or("1".into());
    let (project, script) = (&session.project, session.project.scratch().join("every_class.gd"));
    fs::write(&script, include_str!("every_class.gd")).unwrap();
    let output = project
        .program(tool("godot"))
        .args(["--headless", "--script"])
        .arg(script)
        .args(["--", &seed])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !said.contains("SCRIPT ERROR"), "{said}");
    let mut classes = Vec::new();
    for file in fs::read_dir(project.root().join("made")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().unwrap() == ending {
            classes.push(file.file_stem().unwrap().to_string_lossy().into_owned());
        } else {
            fs::remove_file(file).unwrap();
        }
    }
    classes.sort();
    classes
}

/// `read` gives the properties in a file, and `write` the call that puts them in a new one.
fn round_trip(ending: &str, least: usize, read: fn(&Session, &str) -> Value, write: fn(&str, &str, &Value) -> Value) {
    let session = Session::headless();
    // Random values make the engine complain. A script error or a panic still fails the test.
    session.project.expect_error("   at: ");
    let classes = made(&session, ending);
    let (mut refused, mut wrong, mut values) = (Vec::new(), Vec::new(), 0);
    for class in &classes {
        let (printed, copy) = (read(&session, &format!("made/{class}.{ending}")), format!("copy/{class}.{ending}"));
        let reply = session.reply("batch", json!({"operations": operations(write(&copy, class, &printed))}));
        let names: Vec<_> = printed.as_object().into_iter().flat_map(|properties| properties.keys()).collect();
        values += names.len();
        if reply.is_error {
            let message = reply.json["error"]["message"].as_str().unwrap();
            let is_named = names.iter().any(|name| message.contains(*name));
            let list = if is_named && !session.project.root().join(&copy).exists() { &mut refused } else { &mut wrong };
            list.push(format!("{class}: {message}"));
            continue;
        }
        let again = read(&session, &copy);
        let all = names.into_iter().chain(again.as_object().into_iter().flat_map(|properties| properties.keys()));
        let mut differing = all.filter(|name| !is_equal(&printed[*name], &again[*name]));
        wrong.extend(differing.next().map(|name| format!("{class}.{name}: {} became {}", printed[name], again[name])));
    }
    println!("{} classes, {values} values, refused:\n{}", classes.len(), refused.join("\n"));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(
        classes.len() >= least && values > 2 * least && refused.len() * 100 <= classes.len() * MOST_REFUSED_PERCENT
    );
    let logs = fs::read_dir(session.project.root().join(".theatre/logs")).unwrap();
    for log in logs.map(|entry| String::from_utf8_lossy(&fs::read(entry.unwrap().path()).unwrap()).into_owned()) {
        assert!(!["SCRIPT ERROR", "panic", "handle_crash"].iter().any(|fault| log.contains(fault)), "{log}");
    }
}

/// The engine keeps some angles in radians and stores them in degrees, which moves the last digit at each save.
fn is_equal(a: &Value, b: &Value) -> bool {
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-6 * a.abs();
    a == b || a.is_f64() && b.is_f64() && a.as_f64().zip(b.as_f64()).is_some_and(is_close)
}

fn whole(page: &Value) -> &Value {
    assert!(page["pagination"]["cursor"].is_null(), "{page}");
    page
}

#[test]
fn of_resource() {
    let read = |session: &Session, path: &str| {
        let page = session.call("resource_read", json!({"resource_path": path, "depth": 3, "token_budget": 5000}));
        whole(&page)["properties"].clone()
    };
    round_trip(
        "tres",
        350,
        read,
        |path, class, properties| json!([["resource_create", {"resource_path": path, "resource_type": class, "properties": properties}]]),
    );
}

#[test]
fn of_node() {
    let read = |session: &Session, path: &str| {
        let page = session.call("scene_read", json!({"scene_path": path, "node_path": "It", "token_budget": 5000}));
        whole(&page)["root"]["properties"].clone()
    };
    round_trip("tscn", 200, read, |path, class, properties| {
        json!([
            ["scene_create", {"scene_path": path, "root_type": "Node"}],
            ["node_add", {"scene_path": path, "node_type": class, "node_name": "It", "properties": properties}],
        ])
    });
}

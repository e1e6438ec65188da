//! A replay is given what its run read from files, servers, programs and the environment.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::{fs, io};

use theatre_harness::{Agent, Project, Value, eventually, json};

use crate::{assert_identical, change, eval, replay, save};

/// Answers each request with its path and its number. It never answers `/silent`.
struct Server {
    address: SocketAddr,
    thread: JoinHandle<()>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let serve = move || {
            let mut connections = Vec::new();
            for (number, mut connection) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&connection).lines().map_while(io::Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                match head.first().and_then(|line| line.split(' ').nth(1)) {
                    Some("/stop") => return,
                    Some("/silent") | None => {}
                    Some(path) => {
                        let (body, token) = (format!("{path} {number}"), "X-Token: token-of-the-server");
                        let _ = write!(
                            connection,
                            "HTTP/1.1 200 OK\r\n{token}\r\nContent-Length: {}\r\n\r\n{body}",
                            body.len()
                        );
                    }
                }
                connections.push(connection);
            }
        };
        Self { address, thread: thread::spawn(serve) }
    }

    fn stop(self) {
        TcpStream::connect(self.address).unwrap().write_all(b"GET /stop HTTP/1.1\r\n\r\n").unwrap();
        self.thread.join().unwrap();
    }
}

fn step_until(agent: &Agent, condition: &str) {
    eventually(condition, || {
        (agent.call("game_step", json!({"frames": 20, "until": condition}))["stopped_by"] == "until").then_some(())
    });
}

fn finish(agent: &Agent) -> Value {
    agent.step(10);
    let clip_id = save(agent);
    agent.call("game", json!({"action": "stop"}));
    clip_id
}

fn run(agent: &Agent, clip_id: &Value) -> Value {
    replay(agent, "run", json!({"clip_id": clip_id}))
}

fn blocked(answer: &Value) -> Vec<&str> {
    let attempts = answer["outside"].as_array().into_iter().flatten();
    attempts.filter(|it| it["action"] == "blocked").filter_map(|it| it["target"].as_str()).collect()
}

#[track_caller]
fn assert_given_back(replayed: &Value) {
    assert_identical(replayed);
    assert_eq!(blocked(replayed), [""; 0], "{replayed}");
}

/// Plain Godot makes the files that need a writer.
const FILE_MAKER: &str = "extends SceneTree
func _init():
    var folder := OS.get_environment('FOLDER')
    Image.create(3, 2, false, Image.FORMAT_L8).save_png(folder + '/a.png')
    var zip := ZIPPacker.new()
    zip.open(folder + '/a.zip')
    zip.start_file('packed')
    zip.close_file()
    zip.close()
    quit()
";

#[test]
fn files_are_read_as_they_were_unless_they_have_been_edited() {
    let project = Project::scripted(
        "extends Node
var folder := OS.get_environment('FOLDER')
var level := FileAccess.get_file_as_string('res://levels/one.bin')
var levels := DirAccess.get_files_at('res://levels')
var read := []
var listed := []
var news := ''
static func text_of(path): return FileAccess.open(path, FileAccess.READ).get_as_text()
func _ready():
    var settings = make_settings()
    settings.load(folder + '/a.cfg')
    var zip := ZIPReader.new()
    zip.open(folder + '/a.zip')
    var xml := XMLParser.new()
    xml.open(folder + '/a.xml')
    xml.read()
    var thread := Thread.new()
    thread.start(func(): return text_of(folder + '/inner/b'))
    read = [settings.get_value('a', 'b'), zip.get_files()[0], xml.get_node_name(), thread.wait_to_finish()]
    read += [Image.load_from_file(folder + '/a.png').get_width(), FileAccess.get_size(folder + '/a.xml')]
    read += [FileAccess.file_exists(folder + '/later'), FileAccess.get_modified_time(folder + '/a.xml')]
    var dir := DirAccess.open(folder)
    dir.list_dir_begin()
    var entry := dir.get_next()
    while entry:
        listed.append([entry, dir.current_is_dir(), dir.file_exists(entry)])
        entry = dir.get_next()
    dir.change_dir('inner')
    listed.append(dir.get_files())
func make_settings(): return ConfigFile.new()
func _physics_process(_delta):
    if FileAccess.file_exists(folder + '/news'): news = text_of(folder + '/news')
",
    );
    let folder = project.scratch().join("documents");
    project
        .set_env("FOLDER", &folder)
        .write("levels/one.bin", "old")
        .write(project.scratch().join("make.gd"), FILE_MAKER);
    project
        .write(folder.join("a.cfg"), "[a]\nb=7")
        .write(folder.join("a.xml"), "<map/>")
        .write(folder.join("inner/b"), "bee");
    let mut maker = project.program(theatre_harness::tool("godot"));
    assert!(maker.args(["--headless", "-s"]).arg(project.scratch().join("make.gd")).output().unwrap().status.success());
    let agent = project.agent();
    assert_eq!(agent.launch()["note"], json!(null));
    for news in ["first", "the second"] {
        agent.step(5);
        project.write(folder.join("news"), news);
    }
    agent.step(5);
    assert_eq!(
        eval(&agent, "[read.slice(0, 7), listed.size(), news]"),
        json!([[7, "packed", "map", "bee", 3, 6, false], 6, "the second"])
    );
    let clip_id = finish(&agent);

    fs::remove_dir_all(&folder).unwrap();
    let replayed = run(&agent, &clip_id);
    assert_given_back(&replayed);
    assert!(!folder.exists() && replayed["changed_files"].is_null(), "{replayed}");

    project.write(folder.join("later"), "").write(folder.join("a.cfg"), "[a]\nb=8");
    change(&project, "main.gd", "func _ready", "# An edit.\nfunc _ready");
    assert_given_back(&run(&agent, &clip_id));

    project.write("levels/one.bin", "new").write("levels/two.bin", "");
    let edited = run(&agent, &clip_id);
    assert_eq!(edited["changed_files"], json!(["res://levels/one.bin", "res://levels/two.bin", "res://main.gd"]));
    let differences = format!("{} {}", edited["first_divergence"], edited["later"]);
    assert!(differences.contains("\"new\"") && differences.contains("two.bin"), "{edited}");
    assert!(edited["likely_causes"].to_string().contains("one.bin"), "{edited}");
    assert_given_back(&replay(&agent, "run", json!({"clip_id": clip_id, "code": "recorded"})));
    assert_eq!((project.read("levels/one.bin"), project.read(folder.join("a.cfg"))), ("new".into(), "[a]\nb=8".into()));
}

#[test]
fn what_a_persons_runs_save_in_the_project_is_not_taken_for_an_edit() {
    let project = Project::scripted(
        "extends Node
var runs := int(FileAccess.get_file_as_string('res://runs.json'))
var exits := int(FileAccess.get_file_as_string('res://exits.sav'))
var slots := DirAccess.get_directories_at('res://').size()
func _ready():
    FileAccess.open('res://runs.json', FileAccess.WRITE).store_string(str(runs + 1))
    DirAccess.make_dir_recursive_absolute('res://slot_%d/inner' % runs)
func _exit_tree():
    FileAccess.open('res://exits.sav', FileAccess.WRITE).store_string(str(exits + 1))
",
    );
    project.write("runs.json", "0").write("exits.sav", "0").cli_text(&["init", "--yes"]);
    let (game, agent) = (project.start_godot(&["--headless", "--fixed-fps", "60"]), project.agent());
    eventually("the game to start", || project.pids_of("game").pop());
    agent.step(10);
    let clip_id = save(&agent);
    drop(game);
    let later = project
        .program(theatre_harness::tool("godot"))
        .args(["--headless", "--path", ".", "--quit-after", "3"])
        .output();
    assert!(later.unwrap().status.success() && project.read("runs.json") == "2" && project.read("exits.sav") != "0");

    let replayed = run(&agent, &clip_id);
    assert_given_back(&replayed);
    assert!(
        replayed["changed_files"].is_null() && replayed["notes"].to_string().contains("res://runs.json"),
        "{replayed}"
    );
    project.write("exits.sav", "40");
    let edited = run(&agent, &clip_id);
    assert_eq!(
        (&edited["changed_files"], &edited["first_divergence"]["now"]),
        (&json!(["res://exits.sav"]), &json!(40))
    );
}

#[test]
fn edited_code_reads_what_it_has_written_itself_and_does_not_wait_for_ever() {
    let project = Project::scripted(
        "extends Node
var loaded := ''
func _physics_process(_delta):
    var is_ready := FileAccess.file_exists(OS.get_environment('READY'))
    if Engine.get_physics_frames() == 3:
        FileAccess.open('user://save', FileAccess.WRITE).store_string('wrong')
        loaded = FileAccess.get_file_as_string('user://save')
",
    );
    let agent = project.set_env("READY", project.scratch().join("ready")).agent();
    agent.launch();
    agent.step(5);
    project.write(project.scratch().join("ready"), "");
    let clip_id = finish(&agent);
    fs::remove_file(project.scratch().join("ready")).unwrap();
    change(
        &project,
        "main.gd",
        "'wrong')",
        "'right')\n        while not FileAccess.file_exists(OS.get_environment('READY')): pass",
    );
    assert_eq!(run(&agent, &clip_id)["first_divergence"]["now"], "right");
}

#[test]
fn http_replies_arrive_in_their_frames_without_a_server() {
    let server = Server::start();
    let project = Project::scripted(
        "extends Node
signal started
var url := OS.get_environment('URL')
var replies := {}
var progress := []
var steps := 0
var waited := 0
func add(name, threads := false) -> HTTPRequest:
    var node := HTTPRequest.new()
    node.name = name
    node.use_threads = threads
    add_child(node)
    node.request_completed.connect(heard.bind(name))
    return node
func heard(result, code, headers, body, name):
    replies[name] = [result, code, headers.size(), body.get_string_from_utf8().get_slice(' ', 0), body.hex_encode(), steps]
func _ready():
    started.emit()
    var plain := add('plain')
    var error := plain.request(url + '/plain')
    add('threaded', true).request(url + '/threaded')
    add('refused').request(OS.get_environment('CLOSED'))
    add('silent').timeout = 0.5
    $silent.request(url + '/silent')
    add('cancelled').request(url + '/silent')
    $cancelled.cancel_request()
    var download = add('download', true)
    download.download_file = 'user://download'
    download.request.call_deferred(url + '/download')
    await plain.request_completed
    plain.request_completed.disconnect(heard)
    plain.request_completed.connect(heard.bind('again'))
    plain.request(url + '/plain')
    await get_tree().create_timer(0.1).timeout
    waited = steps + error
func _process(_delta):
    steps += 1
    progress = [$plain.get_http_client_status(), $threaded.get_downloaded_bytes(), $download.get_body_size()]
    if 'download' in replies: progress.append(FileAccess.get_file_as_string('user://download').left(9))
",
    );
    let url = format!("http://{}", server.address);
    let connections = format!(
        "[node name=\"Scene\" type=\"HTTPRequest\" parent=\".\"]\n\
         [connection signal=\"started\" from=\".\" to=\"Scene\" method=\"request\" binds=[\"{url}/scene\"]]\n\
         [connection signal=\"request_completed\" from=\"Scene\" to=\".\" method=\"heard\" binds=[\"scene\"]]\n"
    );
    let closed = Server::start();
    project.write("main.tscn", project.read("main.tscn") + &connections).set_env("URL", &url);
    project.set_env("CLOSED", format!("http://{}", closed.address));
    closed.stop();
    let agent = project.agent();
    assert_eq!(agent.launch()["note"], json!(null));
    let waiting = agent.step(1)["waiting_for"].to_string();
    assert!(waiting.contains(&format!("an HTTP request to {} made at res://main.gd:24", server.address)), "{waiting}");
    step_until(&agent, "replies.size() == 7 and waited > 0");
    assert_eq!(agent.step(1)["waiting_for"], json!(null));
    let heard = eval(
        &agent,
        "[replies.again[3], replies.threaded[3], replies.scene[3], replies.silent[0], replies.refused[0], progress[3]]",
    );
    assert_eq!(heard, json!(["/plain", "/threaded", "/scene", 13, 2, "/download"]));
    let clip_id = finish(&agent);
    let address = server.address.to_string();
    server.stop();
    let replayed = run(&agent, &clip_id);
    assert_given_back(&replayed);
    assert_given_back(&run(&agent, &replayed["clip_id"]));

    change(&project, "main.gd", "signal started", "signal started # An edit.");
    assert_given_back(&run(&agent, &clip_id));
    change(&project, "main.gd", "'/threaded'", "'/never-recorded'");
    project.expect_error(".cpp:");
    assert_eq!(blocked(&run(&agent, &clip_id)), [address]);
}

#[test]
fn an_http_client_is_given_back_and_another_socket_is_named() {
    let server = Server::start();
    let project = Project::scripted(
        "extends Node
var client = make()
var status := 0
var text := ''
var code := 0
var port := int(OS.get_environment('PORT'))
func make(): return HTTPClient.new()
func _ready():
    client.connect_to_host('127.0.0.1', port)
    while client.get_status() != HTTPClient.STATUS_CONNECTED: client.poll()
    client.request(HTTPClient.METHOD_GET, '/client', [])
func _physics_process(_delta):
    client.poll()
    status = client.get_status()
    if status == HTTPClient.STATUS_BODY:
        code = client.get_response_code() + client.get_response_headers().size()
        text += client.read_response_body_chunk().get_string_from_utf8()
func use_socket():
    var stream := StreamPeerTCP.new()
    stream.connect_to_host('127.0.0.1', port)
    while stream.get_status() == StreamPeerTCP.STATUS_CONNECTING: stream.poll()
    status = stream.get_status()
    set_physics_process(false)
",
    );
    let agent = project.set_env("PORT", server.address.port().to_string()).agent();
    agent.launch();
    step_until(&agent, "text == '/client 0'");
    assert_eq!(eval(&agent, "code"), 202);
    let only_http = save(&agent);
    agent.call("spatial_action", json!({"action": "eval", "expression": "use_socket()"}));
    let with_socket = finish(&agent);
    server.stop();
    assert_given_back(&run(&agent, &only_http));
    project.expect_error(".cpp:");
    let causes = run(&agent, &with_socket)["likely_causes"].to_string();
    assert!(causes.contains("The network is used in res://main.gd:19.") && !causes.contains("HTTP"), "{causes}");
}

#[cfg(unix)]
#[test]
fn programs_and_the_environment_are_given_back_from_the_store_alone() {
    let project = Project::scripted(
        "extends Node
var token_length := OS.get_environment('TOKEN').length()
var key := Crypto.new().generate_random_bytes(8).hex_encode()
var locale := [OS.get_locale(), TranslationServer.get_locale()]
var output: Array[String] = ['before']
var code := OS.execute('sh', ['-c', 'echo made $$ > made.out; echo $$; exit 3'], output)
var made := FileAccess.get_file_as_string('res://made.out')
var waiter := OS.create_process('sh', ['-c', 'until [ -e $0 ]; do sleep 0.05; done; exit 5', OS.get_environment('GO')])
var exit_code := 0
var lines := []
func _ready():
    var pipes = OS.execute_with_pipe('sh', ['-c', 'read word; echo $word $$; echo end'])
    pipes.stdio.store_line('hello')
    lines = [pipes.stdio.get_line(), pipes['stdio'].get_line(), pipes.pid]
func _physics_process(_delta):
    if not OS.is_process_running(waiter): exit_code = OS.get_process_exit_code(waiter)
",
    );
    let go = project.scratch().join("go");
    let agent = project.set_env("TOKEN", "token-of-the-user").set_env("GO", &go).set_env("LANG", "fr_FR").agent();
    assert_eq!(agent.launch()["note"], json!(null));
    let waiting = agent.step(3)["waiting_for"].to_string();
    project.write(&go, "");
    assert!(waiting.contains("the program sh started at res://main.gd:8"), "{waiting}");
    step_until(&agent, "exit_code == 5");
    assert_eq!(
        eval(&agent, "[code, output.size(), made.left(4), lines[0].left(5), lines[1], locale[1]]"),
        json!([3, 2, "made", "hello", "end", "fr_FR"])
    );
    let clip_id = finish(&agent);

    let agent = project.set_env("TOKEN", "").set_env("LANG", "de_DE").agent();
    assert_given_back(&run(&agent, &clip_id));
    let tape = agent.sql_on(&clip_id, "SELECT count(*) FROM tape WHERE contains(data::VARCHAR, 'token-of')");
    assert_eq!(tape, json!([[0]]));
    change(&project, "main.gd", "exit 3", "exit 4");
    project.expect_error(".cpp:").expect_error("main.gd");
    assert_eq!(blocked(&run(&agent, &clip_id)), ["sh"]);

    change(&project, "main.gd", "exit 4", "exit 3");
    fs::remove_dir_all(project.root().join(".theatre/store/outside_reads")).unwrap();
    let lacking = run(&agent, &clip_id);
    assert!(
        lacking["identical"] == false && lacking["notes"].to_string().contains(".theatre/store lacks"),
        "{lacking}"
    );
}

#[test]
fn the_calls_keep_their_types_under_strict_warnings_and_the_games_own_methods_are_left_alone() {
    let project = Project::scripted(
        "extends HTTPRequest
class Api:
    signal done
    func request(path: String) -> String:
        await done
        return path
    func load(slot: int) -> int: return slot
var heard: Array = []
func any_api() -> Variant: return Api.new()
func never(client: HTTPClient, other: HTTPRequest, dir: DirAccess, settings: ConfigFile) -> Array:
    var error := request('a')
    other.cancel_request()
    var status := client.get_status()
    var chunk := client.read_response_body_chunk()
    var first := dir.get_files()[0]
    var pipes := OS.execute_with_pipe('a', [])
    var file := FileAccess.open(first, FileAccess.READ)
    var line := file.get_line().to_upper()
    error = settings.load(line)
    error = dir.remove(line)
    return [error, status, chunk, pipes, load(line), HTTPClient.new(), ConfigFile.new(), OS.kill(1)]
@warning_ignore_start('unsafe_method_access')
func _ready() -> void:
    var api: Variant = any_api()
    var finish := func() -> void: api.done.emit()
    finish.call_deferred()
    heard = [api.load(2), await api.request('path')]
",
    );
    let warnings = "unsafe_method_access unsafe_call_argument unsafe_cast standalone_ternary incompatible_ternary \
                    int_as_enum_without_cast return_value_discarded inference_on_variant untyped_declaration";
    let settings: String = warnings.split_whitespace().map(|name| format!("gdscript/warnings/{name}=2\n")).collect();
    project.write("project.godot", project.read("project.godot") + "[debug]\n" + &settings);
    let agent = project.agent();
    assert_eq!(agent.launch()["note"], json!(null));
    agent.step(2);
    assert_eq!(eval(&agent, "heard"), json!([2, "path"]));
}

fn bytes_in(folder: &Path) -> u64 {
    let bytes = |path: PathBuf| if path.is_dir() { bytes_in(&path) } else { path.metadata().map_or(0, |it| it.len()) };
    fs::read_dir(folder).unwrap().flatten().map(|entry| bytes(entry.path())).sum()
}

#[test]
fn a_log_that_the_game_appends_to_is_not_stored_for_each_line() {
    let script = "extends Node
var length := 0
func _ready():
    FileAccess.open('user://log.txt', FileAccess.WRITE).store_buffer(Crypto.new().callv('generate_random_bytes', [1000000]))
func _physics_process(_delta):
    var file := FileAccess.open('user://log.txt', FileAccess.READ_WRITE)
    file.seek_end()
    file.store_8(1)
    length = file.get_position()
";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch();
    agent.step(30);
    assert!(eval(&agent, "length").as_i64() >= Some(1_000_030));
    let clip_id = save(&agent);
    agent.call("game", json!({"action": "stop"}));
    let stored = bytes_in(&project.root().join(".theatre/store"));
    assert!(stored < 5_000_000, "{stored}");
    assert_identical(&replay(&agent, "run", json!({"clip_id": clip_id})));
}

#[test]
fn a_call_with_an_argument_of_the_wrong_type_does_not_succeed() {
    let script = "extends Node
var results := []
func _ready():
    var wrong = {}
    var http := HTTPRequest.new()
    add_child(http)
    results = [OS.execute('missing', wrong), http.request('http://127.0.0.1:1', wrong)]
";
    let project = Project::scripted(script);
    project.expect_error("");
    let agent = project.agent();
    agent.launch();
    assert_eq!((agent.step(1)["waiting_for"].take(), eval(&agent, "results")), (Value::Null, json!([-1, 1])));
}

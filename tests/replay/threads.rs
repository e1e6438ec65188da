//! The game's own threads and worker tasks, in stepped games, in real time and in replays.

use theatre_harness::{Agent, Display, Project, Value, eventually, json};

use crate::{assert_identical, change, eval, replay, save, save_and_stop};

/// Threads and tasks that reach the main thread in every way, and that share memory only under a mutex.
const BUSY: &str = "extends Node
class Worker extends RefCounted:
    signal finished(value)
    static func roll(count: int) -> Array:
        var numbers := range(count)
        numbers.shuffle()
        return [numbers, numbers.pick_random(), randf_range(1, 2), RandomNumberGenerator.new().randi()]
var arrivals := []
var arrived := 0
var luck := 0
var label := ''
var progress := 0
var taken := 0
var loader := Thread.new()
var server = Thread.new()
var requests := Semaphore.new()
var lock := Mutex.new()
var queue := []
var is_quitting := false
var group := -1
var worker := Worker.new()
func note(what):
    arrivals.append([Engine.get_physics_frames(), what])
    arrived += 1
func _ready():
    var doomed := Node.new()
    doomed.tree_exiting.connect(note.bind('freed'))
    add_child(doomed)
    worker.finished.connect(note, CONNECT_DEFERRED)
    loader.start(func():
        OS.delay_msec(60)
        note.call_deferred(Worker.roll(5))
        var inner := Thread.new()
        inner.start(func():
            OS.delay_msec(40)
            call_thread_safe('note', 'inner')
            return Time.get_ticks_usec())
        call_deferred('note', inner.wait_to_finish())
        set_deferred('label', str(randi()))
        doomed.queue_free()
        worker.finished.emit('signal')
        worker.emit_signal('finished', 'named signal')
        loader.wait_to_finish.call_deferred())
    server.start(serve)
    group = WorkerThreadPool.add_group_task(element, 6)
func element(number: int):
    OS.delay_msec(25)
    call_deferred_thread_group('note', [number, randi()])
func serve():
    while true:
        requests.wait()
        lock.lock()
        var must_quit := is_quitting
        queue.append(randi())
        lock.unlock()
        if must_quit: return
func _physics_process(_delta):
    luck = randi()
    if Engine.get_physics_frames() % 3 == 0: requests.post()
    if lock.try_lock():
        taken += queue.size()
        if queue: luck += queue.pop_back()
        queue.clear()
        lock.unlock()
    if group >= 0:
        progress = WorkerThreadPool.get_group_processed_element_count(group)
        if WorkerThreadPool.is_group_task_completed(group):
            WorkerThreadPool.wait_for_group_task_completion(group)
            group = -1
    if Engine.get_physics_frames() == 4:
        WorkerThreadPool.wait_for_task_completion(WorkerThreadPool.add_task(func():
            OS.delay_msec(20)
            note.call_deferred('awaited')))
func _exit_tree():
    lock.lock()
    is_quitting = true
    lock.unlock()
    requests.post()
    server.wait_to_finish()
";
const ALL_ARRIVALS: i32 = 13;

/// Reads the recording, so that looking does not become part of the run.
fn wait_until(agent: &Agent, variable: &str, least: i32) {
    let query = format!("SELECT max(number) >= {least} FROM properties WHERE name = '{variable}'");
    eventually(variable, || (agent.sql(&query) == json!([[true]])).then_some(()));
}

#[test]
fn stepped_threads_do_the_same_in_every_run_and_replay() {
    let project = Project::scripted(&BUSY.replace("Time.get_ticks_usec()", "7"));
    let agent = project.agent();
    let [first, second] = [(); 2].map(|()| {
        agent.launch_with(json!({"seed": 5}));
        let waiting = ["a group task started at res://main.gd:45", "a thread started at res://main.gd:30"];
        assert_eq!(agent.step(1)["waiting_for"], json!(waiting));
        assert_eq!(agent.step(20)["waiting_for"], Value::Null, "a worker with no work is not listed");
        assert_eq!(eval(&agent, "[arrived, progress, loader.is_started()]"), json!([ALL_ARRIVALS, 6, false]));
        let state = eval(&agent, "str([arrivals, label, luck, taken])");
        (state, save_and_stop(&agent))
    });
    assert_eq!(first.0, second.0);
    assert_identical(&replay(&agent, "run", json!({"clip_id": first.1})));
}

#[test]
fn threads_that_ran_in_real_time_replay_even_on_edited_code() {
    let project = Project::scripted(BUSY);
    project.cli_text(&["init", "--yes"]);
    let game = project.start_godot(&["--headless", "--fixed-fps", "60"]);
    eventually("the game to listen", || project.engine_pids().pop());
    let agent = project.agent();
    wait_until(&agent, "arrived", ALL_ARRIVALS);
    wait_until(&agent, "taken", 5);
    agent.step(10);
    let clip_id = save(&agent);
    drop(game);
    // The thread changes `queue` under the mutex, but the recorder reads it without.
    let same = json!({"clip_id": clip_id, "ignore": ["queue"]});
    assert_identical(&replay(&agent, "run", same.clone()));

    change(&project, "main.gd", "        OS.delay_msec(60)\n", "        OS.delay_msec(60)\n        label = label\n");
    assert_identical(&replay(&agent, "run", same.clone()));

    // The tape now promises tasks that never start, and lacks points that others pass.
    change(&project, "main.gd", "group = WorkerThreadPool.add_group_task(element, 6)", "pass");
    change(&project, "main.gd", "% 3 == 0: requests.post()", "% 7 == 0: requests.post(2)");
    let edited = replay(&agent, "run", same);
    let arrived = agent.sql_on(&edited["clip_id"], "SELECT max(number) FROM history('.', 'arrived')");
    assert_eq!((&edited["identical"], arrived), (&json!(false), json!([[ALL_ARRIVALS - 6]])));
}

#[test]
fn a_thread_leaves_the_main_threads_numbers_alone_unless_the_game_has_seeded_them() {
    let script = "extends Node
var numbers := []
func draw():
    var cards := [1, 2, 3, 4, 5]
    cards.shuffle()
    return [randi(), cards, cards.pick_random(), randi_range(1, 99), randf()]
func on_thread():
    var thread := Thread.new()
    thread.start(draw)
    return thread.wait_to_finish()
func _ready():
    if OS.get_cmdline_user_args(): on_thread()
    numbers = draw()
    seed(42)
    print('seeded ', [draw(), on_thread(), draw()])
";
    let project = Project::scripted(script);
    let mut plain = project.start_godot(&["--headless", "--quit-after", "1"]);
    plain.process.wait().unwrap();
    let plain = plain.output();
    let agent = project.agent();
    let [without, with] = [json!([]), json!(["thread"])].map(|args| {
        agent.launch_with(json!({"seed": 3, "args": args}));
        let printed = agent.sql("SELECT trim(message) FROM logs WHERE message LIKE 'seeded%'")[0][0].take();
        assert!(plain.contains(printed.as_str().unwrap()), "{printed} {plain}");
        let numbers = eval(&agent, "str(numbers)");
        save_and_stop(&agent);
        numbers
    });
    assert_eq!(without, with);
}

#[test]
fn neither_an_endless_thread_nor_a_spinning_main_thread_stops_a_step() {
    let script = "extends Node
var is_running := true
var is_answered := false
var spins := 0
var spinner := Thread.new()
func _ready():
    spinner.start(func():
        while is_running: spins = 1)
func _physics_process(_delta):
    if Engine.get_physics_frames() == 3:
        var helper := Thread.new()
        helper.start(func():
            OS.delay_msec(5)
            is_answered = true)
        while not is_answered: pass
        while helper.is_alive(): pass
        helper.wait_to_finish()
        var wait := WorkerThreadPool.wait_for_task_completion
        wait.call(WorkerThreadPool.add_task(OS.delay_msec.bind(5)))
func _exit_tree():
    is_running = false
    spinner.wait_to_finish()
";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch();
    assert_eq!(agent.step(3)["waiting_for"], json!(["a thread started at res://main.gd:7"]));
    assert_eq!(eval(&agent, "[is_answered, spins]"), json!([true, 1]));
    assert_eq!(agent.step(2000)["frames_run"], 2000);
}

#[test]
fn a_race_in_real_time_is_named_with_its_lines() {
    let script = "extends Node
var total := 0
var seen := 0
var is_running := true
var counter := Thread.new()
var late := Thread.new()
func count():
    while is_running:
        total += 1
func _ready():
    counter.start(count)
func _physics_process(_delta):
    seen += 1
    if seen == 20:
        is_running = false
        counter.wait_to_finish()
        late.start(func(): total = 0)
        late.wait_to_finish()
";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch_with(json!({"frozen": false}));
    wait_until(&agent, "seen", 21);
    let replayed = replay(&agent, "run", json!({"clip_id": save_and_stop(&agent)}));
    let cause = "The thread or worker task that was started at res://main.gd:11 used `total` at res://main.gd:9 while the \
                 main thread was running too.";
    assert_eq!(replayed["likely_causes"], json!([cause]), "{replayed}");
}

#[test]
fn a_thread_loads_resources_within_its_turn() {
    let script = "extends Node
var loaded := 0
var loader := Thread.new()
func _ready():
    loader.start(func():
        var texture := load('res://texture.tres')
        var again := ResourceLoader.load('res://texture.tres', '', ResourceLoader.CACHE_MODE_IGNORE)
        done.call_deferred([texture, again]))
func done(resources):
    loaded = resources.filter(func(it): return it is GradientTexture1D).size()
    loader.wait_to_finish()
";
    // A resource that listens to another one makes the engine wait for the main thread at the end of its load.
    let resource = "[gd_resource type=\"GradientTexture1D\" format=3]\n[sub_resource type=\"Gradient\" id=\"1\"]\n\
                    [resource]\ngradient = SubResource(\"1\")\n";
    let project = Project::scripted(script);
    project.write("texture.tres", resource);
    let agent = project.agent();
    agent.launch();
    assert_eq!((agent.step(1)["waiting_for"].take(), eval(&agent, "loaded")), (Value::Null, json!(2)));
    save_and_stop(&agent);
    agent.launch_with(json!({"frozen": false}));
    wait_until(&agent, "loaded", 2);
    assert_identical(&replay(&agent, "run", json!({"clip_id": save_and_stop(&agent)})));
}

#[test]
fn a_thread_that_starts_while_a_window_draws_arrives_in_its_recorded_frame() {
    // Theatre does not see a sleep through a callable, so it stands for work that takes real time.
    let script = "extends Node
var arrived_at := 0
var began := Semaphore.new()
var loader := Thread.new()
func _ready():
    await RenderingServer.frame_post_draw
    loader.start(func():
        began.post()
        work()
        done.call_deferred())
    began.wait()
func work():
    Callable(OS, 'delay_msec').call(500)
func done():
    arrived_at = Engine.get_physics_frames()
    loader.wait_to_finish()
";
    let (display, project) = (Display::start(), Project::scripted(script));
    let agent = project.use_display(&display).agent();
    agent.launch_with(json!({"frozen": false, "headless": false}));
    wait_until(&agent, "arrived_at", 1);
    assert_identical(&replay(&agent, "run", json!({"clip_id": save_and_stop(&agent), "headless": true})));
}

#[test]
fn a_tick_sees_what_a_thread_did_in_an_earlier_tick_of_its_frame() {
    // The loop gives the thread time without passing a point, as a slow tick would.
    let script = "extends Node
var is_done := false
var seen_at := 0
var worker := Thread.new()
var last_frame := -1
func _ready():
    Engine.physics_ticks_per_second = 240
func _physics_process(_delta):
    if is_done and seen_at == 0:
        seen_at = Engine.get_physics_frames()
        worker.wait_to_finish()
    if Engine.get_process_frames() >= 3 and last_frame < 3:
        worker.start(func(): is_done = true)
        for attempt in 1000:
            if not is_done: Callable(OS, 'delay_msec').call(1)
    last_frame = Engine.get_process_frames()
";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch_with(json!({"frozen": false}));
    wait_until(&agent, "seen_at", 1);
    assert_identical(&replay(&agent, "run", json!({"clip_id": save_and_stop(&agent), "ignore": ["is_done"]})));
}

#[test]
fn the_thread_that_ran_at_a_difference_is_named_before_one_that_had_ended() {
    // The second thread begins in the first of a frame's ticks, and returns a value that differs in every run.
    let script = "extends Node
var early_result := 0
var seen := 0
var late := Thread.new()
var has_started := false
func _ready():
    Engine.physics_ticks_per_second = 240
    var early := Thread.new()
    early.start(func(): early_result = 1)
    early.wait_to_finish()
func _physics_process(_delta):
    if Engine.get_process_frames() >= 20 and not has_started:
        has_started = true
        late.start(Callable(OS, 'get_process_id'))
        seen = late.wait_to_finish()
";
    let project = Project::scripted(script);
    let agent = project.agent();
    agent.launch_with(json!({"frozen": false}));
    wait_until(&agent, "seen", 1);
    let replayed = replay(&agent, "run", json!({"clip_id": save_and_stop(&agent)}));
    let causes = [0, 1].map(|place| replayed["likely_causes"][place].as_str().unwrap_or_default());
    assert!(causes[0].contains("res://main.gd:14 ran") && causes[1].contains("res://main.gd:9 used"), "{replayed}");
}

#[test]
fn a_thread_whose_function_lacks_an_argument_is_reported() {
    let script = "extends Node
func work(_data): pass
func _ready():
    var thread := Thread.new()
    thread.start(work)
    thread.wait_to_finish()
";
    let project = Project::scripted(script);
    project.expect_error("");
    let errors = project.agent().call("game", json!({"action": "launch"}))["engine_errors"].to_string();
    assert!(errors.contains("Could not call function 'work'") && errors.contains("called with 0"), "{errors}");
}

#[test]
fn signals_and_loads_keep_their_meaning_in_a_strict_project_with_threads() {
    let script = "extends Node
signal by_name(value)
class Settings extends ConfigFile:
    signal saved(value)
    func scene(): return load('res://main.tscn')
var heard := []
func hear(value, how): heard.append(str(value, how))
func send(untyped, typed: Settings):
    typed.saved.emit(1)
    untyped.saved.emit(2)
    untyped.emit_signal('saved', 3)
func _ready():
    connect('by_' + 'name', hear.bind('own'))
    emit_signal('by_name', 0)
    var settings := Settings.new()
    heard.append(settings.scene() is PackedScene)
    settings.saved.connect(hear.bind('now'))
    var thread := Thread.new()
    for turn in 2:
        thread.start(send.bind(settings, settings))
        thread.wait_to_finish()
        if turn == 0: settings.saved.connect(func(value): hear(value, 'later'), CONNECT_DEFERRED)
";
    let project = Project::scripted(script);
    project.write("project.godot", project.read("project.godot") + "\n[debug]\ngdscript/warnings/unused_signal=2\n");
    let agent = project.agent();
    assert_eq!(agent.call("game", json!({"action": "launch"}))["note"], Value::Null);
    agent.step(2);
    let expected = json!(["0own", true, "1now", "2now", "3now", "1now", "2now", "3now", "1later", "2later", "3later"]);
    assert_eq!(eval(&agent, "heard"), expected);
}

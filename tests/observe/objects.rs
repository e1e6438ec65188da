//! Objects that are not nodes in live answers, on the game `card_table`.

use theatre_harness::{Agent, Project, Value, json};

use crate::arena::{each, outline, steady};

fn table() -> (Project, Agent) {
    let project = Project::game("card_table");
    let agent = project.agent();
    agent.launch();
    (project, agent)
}

#[track_caller]
fn eval(agent: &Agent, expression: &str) -> Value {
    agent.call("spatial_action", json!({"action": "eval", "expression": expression}))["details"]["value"].take()
}

#[track_caller]
fn run(agent: &Agent, script: &str) -> Value {
    agent.call("spatial_action", json!({"action": "eval", "script": script}))["details"]["value"].take()
}

#[track_caller]
fn id_of(agent: &Agent, expression: &str) -> String {
    eval(agent, expression)["object"].as_str().unwrap().into()
}

/// Numbers the ids in their order of appearance, since the recorder may find the objects in any order.
fn renumbered(result: Value) -> String {
    let mut seen = Vec::new();
    let renumber = |found: &regex::Captures| {
        let id = found[0].to_owned();
        seen.extend((!seen.contains(&id)).then(|| id.clone()));
        format!("#{}", 1 + seen.iter().position(|known| *known == id).unwrap())
    };
    regex::Regex::new(r"#\d+").unwrap().replace_all(&outline(&steady(result)), renumber).into()
}

#[test]
fn a_snapshot_of_a_card_game_shows_its_model_within_any_budget() {
    let (_project, agent) = table();
    run(&agent, "Table.play(Table.hand[1])");
    agent.step(1);
    let snapshot = agent.call("spatial_snapshot", json!({}));
    insta::assert_snapshot!(renumbered(snapshot["model"].clone()));
    let recorded = agent.call("clips", json!({"action": "snapshot_at", "clip_id": "live", "at_frame": 2}));
    assert_eq!(recorded["model"]["/root/Table"]["hand"], snapshot["model"]["/root/Table"]["hand"]);

    let small = agent.call("spatial_snapshot", json!({"token_budget": 500}));
    let table = &small["model"]["/root/Table"];
    assert_eq!((&table["turn"], &table["hero"]["health"]), (&json!(2), &json!(19)), "{small}");
    assert_eq!((each(&table["hand"], "title"), &small["pagination"]), (vec!["Card 0", "Card 2"], &Value::Null));
    for budget in [300, 350, 400] {
        let tiny = agent.call("spatial_snapshot", json!({"token_budget": budget}));
        assert!(tiny["pagination"].is_null() && !tiny.to_string().contains("more keys"), "{tiny}");
    }
    assert_eq!(agent.call("spatial_snapshot", json!({"class_filter": ["Sprite2D"]}))["model"], Value::Null);
}

#[test]
fn printing_runs_no_code_of_the_game_and_keeps_nothing_alive() {
    let (_project, agent) = table();
    let card = id_of(&agent, "Table.hand[0]");
    agent.call("spatial_snapshot", json!({"detail": "full"}));
    agent.call("spatial_inspect", json!({"node": card}));
    agent.call("spatial_inspect", json!({"node": "Table"}));
    agent.call("game_step", json!({"frames": 2, "sample": ["Table.hand", card]}));
    assert_eq!(run(&agent, "return Card._calls"), 0);

    run(&agent, "Table.hand.pop_front()");
    let freed = format!("The object {card} has been freed.");
    assert_eq!(agent.fail("spatial_inspect", json!({"node": card}))["message"], freed);
    assert_eq!(agent.fail("spatial_action", json!({"action": "eval", "expression": card}))["message"], freed);
    assert_eq!(
        agent.fail("game_step", json!({"frames": 1, "until": "#99999.cost"}))["message"],
        "This run has no object #99999."
    );
    let hero = id_of(&agent, "Table.hero");
    let refusal = agent.fail("spatial_action", json!({"action": "remove_node", "node": hero}));
    assert_eq!(refusal["message"], format!("{hero} is an object, and only a node will do here."));
}

#[test]
fn an_id_works_wherever_a_node_does() {
    let (_project, agent) = table();
    let (hero, card) = (id_of(&agent, "Table.hero"), id_of(&agent, "Table.hand[2]"));
    let act = |arguments: Value| agent.call("spatial_action", arguments)["details"].take();
    let set = act(json!({"action": "set_property", "node": hero, "property": "weapon", "value": card}));
    assert_eq!(set["new_value"], json!({"object": card, "class": "Card", "title": "Card 2", "cost": 2}));
    act(json!({"action": "set_property", "node": ".", "property": "selected", "value": set["new_value"]}));
    assert_eq!(eval(&agent, &format!("selected == {card} and {hero}.weapon == {card}")), true);
    act(json!({"action": "set_property", "node": ".", "property": "slots:0:count", "value": 4}));
    assert_eq!(act(json!({"action": "eval", "node": "Main:slots:2", "expression": "count"}))["value"], 4);
    let wrong = agent
        .fail("spatial_action", json!({"action": "set_property", "node": hero, "property": "weapon", "value": hero}));
    assert_eq!(wrong["message"], "weapon: A Fighter is not a Card.");

    act(json!({"action": "call_method", "node": hero, "method": "hurt", "args": [3]}));
    assert_eq!(
        act(json!({"action": "call_method", "node": "Table", "method": "play", "args": [card]}))["return_value"],
        2
    );
    act(json!({"action": "emit_signal", "node": hero, "signal": "health_changed", "args": [0]}));
    assert_eq!(
        act(json!({"action": "eval", "node": hero, "script": "return [node.health, $Backdrop]"}))["value"],
        json!([15, "Backdrop"])
    );
    assert_eq!(
        run(&agent, &format!("#1 is a comment\n{hero}.health -= 1 #2 too\nreturn [{hero}.health, '#3']")),
        json!([14, "#3"])
    );

    run(&agent, "get_tree().physics_frame.connect(Table.hero.hurt.bind(1))");
    let health = format!("{hero}.health");
    let stepped =
        agent.call("game_step", json!({"frames": 9, "until": format!("{health} < 12"), "sample": [health, hero]}));
    assert_eq!((&stepped["frames_run"], &stepped["samples"][&health]["value"]), (&json!(3), &json!(11)));
    assert_eq!(stepped["samples"][&hero]["series"][1][1]["health"], 13);
    insta::assert_snapshot!(renumbered(agent.call("spatial_inspect", json!({"node": hero}))));
}

#[test]
fn sharing_and_differences_from_a_file_are_shown() {
    let (_project, agent) = table();
    let slots =
        agent.call("spatial_inspect", json!({"node": ".", "include": ["state"]}))["state"]["variables"]["slots"].take();
    assert_eq!(
        (&slots[0]["holders"], &slots[0]["class"], &slots[2]["object"]),
        (&json!(3), &json!("Slot"), &slots[0]["object"])
    );
    let slot = agent.call("spatial_inspect", json!({"node": slots[0]["object"]}));
    assert_eq!(slot["held_by"], json!([".:slots:0", ".:slots:1", ".:slots:2"]));

    assert_eq!(eval(&agent, "Table.rules")["differs_from_file"], Value::Null);
    run(&agent, "Table.rules.mulligans = 0\nTable.rules.suits.append('coins')");
    let (rules, names) = (eval(&agent, "Table.rules"), json!(["mulligans", "suits"]));
    assert_eq!((&rules["resource_path"], &rules["differs_from_file"]), (&json!("res://rules.tres"), &names));
    let inspected = agent.call("spatial_inspect", json!({"node": rules["object"]}));
    assert_eq!(inspected["differs_from_file"], json!({"mulligans": 1, "suits": ["cups", "swords"]}));
    let shown = agent.call("spatial_snapshot", json!({}))["model"]["/root/Table"]["rules"].take();
    assert_eq!((&shown["differs_from_file"], &shown["mulligans"]), (&names, &json!(0)));
}

#[test]
fn deltas_watches_and_signals_follow_objects() {
    let (_project, agent) = table();
    let (hero, card) = (id_of(&agent, "Table.hero"), id_of(&agent, "Table.hand[2]"));
    let watch = |node: &str, property: &str| json!({"action": "add", "watch": {"node": node, "conditions": [{"property": property, "operator": "lt", "value": 19}]}});
    agent.call("spatial_watch", watch(&hero, "health"));
    agent.call("spatial_watch", watch("Table", "hero.health"));
    agent.call("spatial_watch", json!({"action": "add", "watch": {"node": card}}));
    for (node, property) in [(hero.as_str(), "helth"), ("Table", "hero.helth")] {
        assert!(agent.fail("spatial_watch", watch(node, property)).to_string().contains("Did you mean `health`"));
    }
    agent.call("spatial_snapshot", json!({}));
    run(&agent, "Table.play(Table.hand[2])\nnode.grid[399].count = 1");
    agent.step(1);
    run(&agent, "Table.hero.health = 20");
    agent.step(1);
    insta::assert_snapshot!(renumbered(agent.call("spatial_delta", json!({"token_budget": 3000}))));

    // The next game gives the same id to an object of its own.
    agent.call("game", json!({"action": "restart"}));
    run(&agent, "Table.hero.hurt(5)");
    agent.step(1);
    let delta = agent.call("spatial_delta", json!({}));
    assert_eq!(each(&delta["watch_triggers"], "watch_id"), ["w_002"]);
    assert!(delta["note"].as_str().unwrap().contains("w_001 watches an object of another game."));
}

#[test]
fn a_delta_lists_an_object_with_the_node_that_holds_it() {
    let (_project, agent) = table();
    run(
        &agent,
        "var script = GDScript.new()\nscript.source_code = 'extends Area2D\\nvar stats = {Fighter.new(\"Imp\"): 1}'\n\
         script.reload()\nfor x in [10, 90000]:\n\tvar imp = script.new()\n\timp.name = 'Imp%d' % x\n\
         \timp.position.x = x\n\timp.add_to_group('imps')\n\tnode.add_child(imp)",
    );
    let keys = eval(&agent, "$Imp10.stats").as_object().unwrap().keys().cloned().collect::<String>();
    assert!(keys.ends_with(r#""class":"Fighter","name":"Imp"}"#), "{keys}");
    agent.step(1);
    agent.call("spatial_snapshot", json!({}));
    run(
        &agent,
        "for fighter in [Table.hero, $Imp10.stats.keys()[0], $Imp90000.stats.keys()[0]]:\n\
         \tget_tree().physics_frame.connect(fighter.hurt.bind(2))",
    );
    let stepped = agent.call("game_step", json!({"frames": 1}));
    assert_eq!(each(&stepped["events"], "class"), ["Fighter"; 3]);
    let delta = agent.call("spatial_delta", json!({"groups": ["imps"], "radius": 5000}));
    assert_eq!(each(&delta["state_changed"], "held_by"), ["Imp10:stats:@@0"]);
    assert_eq!(delta["beyond_radius"], 1);
    let held = agent.call("spatial_inspect", json!({"node": "Imp10:stats:@@0"}));
    assert_eq!(held["object"], delta["state_changed"][0]["object"]);
}

#[test]
fn a_watch_sees_one_tick_of_an_object_in_a_long_step() {
    let (_project, agent) = table();
    let slot = id_of(&agent, "grid[390]");
    for (node, property) in [(slot.as_str(), "count"), ("Table", "hero.weapon.cost")] {
        let conditions = json!([{"property": property, "operator": "eq", "value": 777}]);
        agent.call("spatial_watch", json!({"action": "add", "watch": {"node": node, "conditions": conditions}}));
    }
    run(
        &agent,
        "Table.hero.weapon = Table.deck[0]\nvar grid = node.grid\nvar tick = func():\n\tgrid[390].count = Engine.get_physics_frames()\n\
         \tTable.hero.weapon.cost = Engine.get_physics_frames()\nnode.set_meta('keep', self)\nget_tree().physics_frame.connect(tick)",
    );
    agent.step(2000);
    assert_eq!(each(&agent.call("spatial_delta", json!({}))["watch_triggers"], "watch_id"), ["w_001", "w_002"]);
}

#[test]
fn a_replay_and_a_scenario_act_on_the_same_objects() {
    let (project, agent) = table();
    // Printing these gives out ids that no other run gives.
    run(&agent, "return range(9).map(func(_index): return RefCounted.new())");
    let card = run(&agent, "Table.hand.append(Card.new('Joker', 7))\nreturn Table.hand[3]")["object"].take();
    let hero = id_of(&agent, "Table.hero");
    agent.call(
        "spatial_action",
        json!({"action": "set_property", "node": "Table", "property": "hero:weapon", "value": card}),
    );
    agent.call("spatial_action", json!({"action": "call_method", "node": "Table", "method": "play", "args": [card]}));
    run(&agent, &format!("{hero}.hurt({}.cost)", card.as_str().unwrap()));
    agent.step(3);
    assert_eq!(agent.call("replay", json!({"action": "run"}))["identical"], true);

    let path = "tests/joker.scenario.toml";
    assert_eq!(agent.call("replay", json!({"action": "export_test", "path": path}))["passed"], true);
    let scenario = project.read(path);
    assert!(scenario.contains("#{/root/Table:hand:3}") && !scenario.contains(card.as_str().unwrap()), "{scenario}");
    let passes = |expression: &str| {
        project.write(path, format!("{scenario}\n[[assert]]\neventually = \"{expression}\"\n"));
        let output = project.cli(&["test", path]);
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let (passed, output) = passes("#{Table:hero}.health == 6");
    assert!(passed, "{output}");
    let (passed, output) = passes(&format!("{hero}.health == 6"));
    assert!(!passed && output.contains("is an id of another run"), "{output}");
}

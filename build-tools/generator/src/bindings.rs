//! Generates the handler traits and the dispatch functions, for the extension and for the server.

use std::fmt::Write;

use anyhow::Result;
use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::model::{Rpc, Schema};
use crate::tool_list;

pub(crate) fn engine(schema: &Schema) -> String {
    let sent: Vec<_> = schema.rpcs.iter().filter(|rpc| rpc.place != "server").collect();
    let mut code = String::new();
    let mut places = String::new();
    for rpc in &sent {
        let (method, place) = (rpc.method(), rpc.place.to_upper_camel_case());
        let (request, response) = types(rpc);
        code += &format!("impl Rpc for {request} {{ const METHOD: &str = {method:?}; type Reply = {response}; }}\n");
        places += &format!("{method:?} => Some(crate::Place::{place}),\n");
    }
    code += &format!(
        "/// Which part of the extension handles a request.\n\
         pub fn place_of(method: &str) -> Option<crate::Place> {{ match method {{\n{places}_ => None }} }}\n"
    );
    for place in ["game", "recorder", "editor", "transaction"] {
        let rpcs: Vec<_> = sent.iter().copied().filter(|rpc| rpc.place == place).collect();
        code += &engine_place(place, &rpcs);
    }
    code
}

fn engine_place(place: &str, rpcs: &[&Rpc]) -> String {
    if rpcs.is_empty() {
        return String::new();
    }
    let suffix = if place == "recorder" { "Recorder" } else { "Handler" };
    let (traits, bounds) = traits(rpcs, suffix, "", |rpc| {
        let (request, response) = types(rpc);
        let handler = handler(rpc);
        if rpc.deferred {
            format!("fn {handler}(&mut self, request: {request}, responder: Responder<{response}>);")
        } else {
            format!("fn {handler}(&mut self, request: {request}) -> crate::Result<{response}>;")
        }
    });
    if place == "game" {
        return traits + &game_services(rpcs);
    }
    traits + &dispatcher(&format!("dispatch_{place}"), &bounds, rpcs, suffix)
}

fn dispatcher(name: &str, bounds: &str, rpcs: &[&Rpc], suffix: &str) -> String {
    let mut arms = String::new();
    for rpc in rpcs {
        let call = format!("{}{suffix}::{}", rpc.service, handler(rpc));
        let arm = if rpc.deferred {
            format!("job.defer(|request, responder| {call}(handler, request, responder))")
        } else {
            format!("job.answer(|request| {call}(handler, request))")
        };
        arms += &format!("{:?} => {arm},\n", rpc.method());
    }
    format!(
        "pub fn {name}<H: {bounds}>(handler: &mut H, job: Job) {{\n\
         match job.method.as_str() {{\n{arms}_ => job.refuse(),\n}} }}\n"
    )
}

/// Each service of a game has its own handler, so that no handler needs access to all of the game's state.
fn game_services(rpcs: &[&Rpc]) -> String {
    let (mut dispatchers, mut getters, mut arms) = (String::new(), String::new(), String::new());
    for rpcs in rpcs.chunk_by(|a, b| a.service == b.service) {
        let (service, name) = (&rpcs[0].service, rpcs[0].service.to_snake_case());
        dispatchers += &dispatcher(&format!("serve_{name}"), &format!("{service}Handler"), rpcs, "Handler");
        getters += &format!("fn {name}(&mut self) -> impl {service}Handler;\n");
        arms += &format!("Some(({service:?}, _)) => serve_{name}(&mut services.{name}(), job),\n");
    }
    format!(
        "{dispatchers}pub trait GameServices {{\n{getters}}}\n\
         pub fn dispatch_game(services: &mut impl GameServices, job: Job) {{\n\
         match job.method.split_once('.') {{\n{arms}_ => job.refuse(),\n}} }}\n"
    )
}

pub(crate) fn tools(schema: &Schema) -> Result<String> {
    let actions = schema.tools.iter().flat_map(|tool| tool.actions.iter().map(move |action| (&tool.name, &action.rpc)));
    let handled: Vec<_> = actions.filter(|(_, rpc)| rpc.place == "server" || rpc.wrapped).collect();
    let rpcs: Vec<_> = handled.iter().map(|(_, rpc)| *rpc).collect();
    let (mut code, _) = traits(&rpcs, "Tool", ": Send + Sync", |rpc| {
        let (request, response) = types(rpc);
        format!(
            "fn {}(&self, request: {request}) -> impl Future<Output = crate::Result<{response}>> + Send;",
            handler(rpc)
        )
    });
    code += "/// Provides the handler of each tool that the server handles itself.\n\
             pub trait Handlers: Sync {\n\
             /// Sends an action that the server does not handle to the game or the editor.\n\
             fn forward(&self, action: &'static Action, body: Vec<u8>) -> impl Future<Output = Result<Vec<u8>>> + Send;\n";
    for of_tool in handled.chunk_by(|a, b| a.0 == b.0) {
        let (tool, rpc) = of_tool[0];
        writeln!(code, "fn {tool}(&self) -> impl {}Tool;", rpc.service)?;
    }
    code += "}\n/// Runs an action on an encoded request, and encodes its result.\n\
             pub fn dispatch<'a>(handlers: &'a impl Handlers, action: &'static Action, body: Vec<u8>) -> Outcome<'a> {\n\
             match action.method {\n";
    for (tool, rpc) in handled {
        let (method, service, handler) = (rpc.method(), &rpc.service, handler(rpc));
        let call = format!("{service}Tool::{handler}(&handlers.{tool}(), request)");
        writeln!(code, "{method:?} => run(body, move |request| async move {{ {call}.await }}),")?;
    }
    code += "_ => Box::pin(handlers.forward(action, body)),\n} }\n";
    Ok(code + &catalog(schema)?)
}

fn catalog(schema: &Schema) -> Result<String> {
    let mut code = String::from("pub static TOOLS: &[Tool] = &[\n");
    for tool in &schema.tools {
        let suite = if tool.director { "Director" } else { "Stage" };
        writeln!(
            code,
            "Tool {{ name: {:?}, selector: {:?}, suite: crate::Suite::{suite}, listing: {:?}, actions: &[",
            tool.name,
            tool.selector,
            tool_list::listing(tool)?.to_string(),
        )?;
        for action in &tool.actions {
            let common: Vec<_> = action.common_params.iter().map(|param| &param.name).collect();
            writeln!(
                code,
                "Action {{ name: {:?}, aliases: &{:?}, method: {:?}, request: {:?}, response: {:?}, \
                 place: crate::Place::{}, writes: {}, budget: {}, common_params: &{common:?}, help: {:?} }},",
                action.name,
                action.aliases,
                action.rpc.method(),
                action.rpc.request,
                action.rpc.response,
                action.rpc.place.to_upper_camel_case(),
                action.writes,
                action.budget,
                crate::reference::help(action),
            )?;
        }
        code += "] },\n";
    }
    Ok(code + "];\n")
}

/// Returns the code of one trait for each service, and a trait bound that requires all of them.
fn traits(rpcs: &[&Rpc], suffix: &str, supertraits: &str, signature: impl Fn(&Rpc) -> String) -> (String, String) {
    let mut code = String::new();
    let mut names = Vec::new();
    for service in rpcs.chunk_by(|a, b| a.service == b.service) {
        let name = format!("{}{suffix}", service[0].service);
        let methods: Vec<_> = service.iter().map(|rpc| signature(rpc)).collect();
        code += &format!("pub trait {name}{supertraits} {{\n{}\n}}\n", methods.join("\n"));
        names.push(name);
    }
    (code, names.join(" + "))
}

fn handler(rpc: &Rpc) -> String {
    format!("r#{}", rpc.name.to_snake_case())
}

fn types(rpc: &Rpc) -> (String, String) {
    let path = |message: &str| format!("crate::{}", message.to_upper_camel_case());
    (path(&rpc.request), path(&rpc.response))
}

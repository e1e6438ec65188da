//! An MCP client with a server of its own.

use std::process::Stdio;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ContentBlock, ProgressNotificationParam};
use rmcp::service::PeerRequestOptions;
use rmcp::service::{NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio::runtime::Runtime;

use crate::{Project, theatre};

const CALL_DEADLINE: Duration = Duration::from_secs(600);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime starts"));

/// Dropping it closes the server's input, as a client does when it quits.
pub struct Agent {
    client: Option<RunningService<RoleClient, Listener>>,
    server: Child,
    progress: Listener,
    _project: Project,
}

pub struct Reply {
    pub json: Value,
    pub text: String,
    pub is_error: bool,
    /// Each with its MIME type.
    pub images: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Default)]
struct Listener(Arc<Mutex<Vec<String>>>);

impl ClientHandler for Listener {
    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.lock().unwrap().extend(report.message);
    }
}

impl Reply {
    pub fn tokens(&self) -> usize {
        tiktoken_rs::cl100k_base_singleton().encode_ordinary(&self.text).len()
    }
}

impl Project {
    pub fn agent(&self) -> Agent {
        let mut command = self.program(theatre());
        command.arg("serve");
        if command.get_envs().all(|(name, _)| name != "THEATRE_LOG") {
            // A line for each call would bury a test's own output.
            command.env("THEATRE_LOG", "error");
        }
        if command.get_envs().all(|(name, _)| name != "THEATRE_FILL_WAIT_SEC") {
            // Otherwise a busy machine would decide whether a call answers that it is still running.
            command.env("THEATRE_FILL_WAIT_SEC", "600");
        }
        Agent::start(self, command)
    }
}

impl Agent {
    /// `command` starts the server.
    pub fn start(project: &Project, command: std::process::Command) -> Self {
        let progress = Listener::default();
        RUNTIME.block_on(async {
            let mut server = Command::from(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let transport = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
            let client = progress.clone().serve(transport).await.expect("the server shakes hands");
            Self { client: Some(client), server, progress, _project: project.clone() }
        })
    }

    pub fn server_pid(&self) -> u32 {
        self.server.id().expect("the server is running")
    }

    pub fn has_server(&self) -> bool {
        self.server.id().is_some_and(crate::is_running)
    }

    /// `tools/list`, as it came.
    pub fn tools(&self) -> Vec<Value> {
        let tools = RUNTIME.block_on(self.client().list_all_tools()).unwrap();
        tools.iter().map(|tool| serde_json::to_value(tool).unwrap()).collect()
    }

    /// The progress messages since this was last asked.
    pub fn take_progress(&self) -> Vec<String> {
        std::mem::take(&mut self.progress.0.lock().unwrap())
    }

    /// `None` if the server goes, or if the call has to be cancelled after `patience`.
    pub fn reply_within(&self, tool: &str, arguments: Value, patience: Duration) -> Option<Reply> {
        let Value::Object(arguments) = arguments else { panic!("arguments are an object") };
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let call = async { tokio::time::timeout(patience, self.client().call_tool(request)).await };
        let result = RUNTIME.block_on(call).ok()?.ok()?;
        assert!(result.structured_content.is_none(), "some clients drop the text of a structured result");
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in result.content {
            match block {
                ContentBlock::Text(block) => texts.push(block.text),
                ContentBlock::Image(block) => {
                    images.push((block.mime_type, BASE64_STANDARD.decode(block.data).unwrap()))
                }
                other => panic!("unexpected content: {other:?}"),
            }
        }
        let [text] = texts.try_into().expect("a result has one text block");
        let json = serde_json::from_str(&text).expect("a result is JSON");
        Some(Reply { json, text, is_error: result.is_error == Some(true), images })
    }

    /// The result of a call, or else a sentence that says why there is none.
    pub fn answer(&self, tool: &str, arguments: Value, patience: Duration) -> Result<Value, String> {
        match self.reply_within(tool, arguments, patience) {
            Some(reply) if reply.is_error => Err(format!("`{tool}` failed: {:.400}", reply.text)),
            reply => reply.map(|reply| reply.json).ok_or(format!("`{tool}` gave no answer")),
        }
    }

    /// Begins a call, and cancels it as a client does once `is_time` holds.
    pub fn cancel_when(&self, tool: &str, arguments: Value, is_time: impl Fn() -> bool) {
        let Value::Object(arguments) = arguments else { panic!("arguments are an object") };
        let call = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let sending = self.client().send_cancellable_request(call.into(), PeerRequestOptions::no_options());
        let handle = RUNTIME.block_on(sending).unwrap();
        crate::eventually("the time to cancel", || is_time().then_some(()));
        RUNTIME.block_on(handle.cancel(None)).unwrap();
    }

    #[track_caller]
    pub fn reply(&self, tool: &str, arguments: Value) -> Reply {
        let Some(reply) = self.reply_within(tool, arguments.clone(), CALL_DEADLINE) else {
            panic!("{tool} {arguments} got no answer")
        };
        reply
    }

    /// The result of a call that must succeed.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let reply = self.reply(tool, arguments.clone());
        assert!(!reply.is_error, "{tool} {arguments} failed: {}", reply.text);
        reply.json
    }

    /// The `error` of a call that must fail.
    #[track_caller]
    pub fn fail(&self, tool: &str, arguments: Value) -> Value {
        let mut reply = self.reply(tool, arguments.clone());
        assert!(reply.is_error, "{tool} {arguments} should have failed: {}", reply.text);
        reply.json["error"].take()
    }

    /// Launches the main scene, frozen, with seed 1.
    #[track_caller]
    pub fn launch(&self) -> Value {
        self.launch_with(json!({}))
    }

    #[track_caller]
    pub fn launch_with(&self, mut arguments: Value) -> Value {
        arguments["action"] = "launch".into();
        arguments.as_object_mut().unwrap().entry("seed").or_insert(1.into());
        self.call("game", arguments)
    }

    #[track_caller]
    pub fn step(&self, frames: u32) -> Value {
        self.call("game_step", json!({"frames": frames}))
    }

    /// Every row of a query on the running game or else the newest clip.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> Value {
        self.rows(json!({"sql": sql}))
    }

    /// The same as [`Self::sql`], on what the game itself has sampled.
    #[track_caller]
    pub fn sql_unfilled(&self, sql: &str) -> Value {
        self.rows(json!({"sql": sql, "fill": false}))
    }

    #[track_caller]
    pub fn sql_on(&self, clip_id: &Value, sql: &str) -> Value {
        self.rows(json!({"sql": sql, "clip_id": clip_id}))
    }

    #[track_caller]
    fn rows(&self, mut arguments: Value) -> Value {
        arguments["token_budget"] = 5000.into();
        let mut rows = Vec::new();
        loop {
            let page = self.call("clips_sql", arguments.clone());
            rows.extend(page["rows"].as_array().into_iter().flatten().cloned());
            match &page["pagination"]["cursor"] {
                Value::Null => return rows.into(),
                cursor => arguments["cursor"] = cursor.clone(),
            }
        }
    }

    fn client(&self) -> &RunningService<RoleClient, Listener> {
        self.client.as_ref().expect("only drop takes it")
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        RUNTIME.block_on(async {
            if let Some(client) = self.client.take() {
                let _ = client.cancel().await;
            }
            if tokio::time::timeout(Duration::from_secs(10), self.server.wait()).await.is_err() {
                let _ = self.server.kill().await;
            }
        });
    }
}

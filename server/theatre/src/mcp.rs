//! The tools over MCP, on standard input and output.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use theatre_core::budget::count_tokens;
use theatre_schema::tools::TOOLS;
use theatre_schema::{Error, VERSION};

use theatre_api::answer::{Outcome, answer};
use theatre_api::server::Server;

struct Mcp(Arc<Server>);

pub(crate) async fn serve(server: Server) -> anyhow::Result<()> {
    // Loads the tokenizer while the client shakes hands.
    tokio::task::spawn_blocking(|| count_tokens(""));
    Mcp(Arc::new(server)).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("theatre", VERSION))
            .with_instructions(include_str!("instructions.md"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offered = TOOLS.iter().filter(|tool| self.0.only.is_none_or(|only| only == tool.suite));
        let tools = offered.map(|tool| serde_json::from_str(tool.listing)).collect::<Result<_, _>>();
        Ok(ListToolsResult::with_all_items(tools.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (server, cancel) = (self.0.clone(), context.ct.clone());
        let (reporter, mut reports) = tokio::sync::mpsc::unbounded_channel::<String>();
        let progress = Arc::new(move |message| drop(reporter.send(message)));
        let arguments = request.arguments.unwrap_or_default();
        // In a task of its own, a panic is an answer and not a call that never ends.
        let mut task = tokio::spawn(async move { answer(&server, &request.name, arguments, progress, &cancel).await });
        // MCP wants progress to increase, and to end with its request.
        let mut count = 0.0;
        let outcome = loop {
            tokio::select! {
                biased;
                Some(message) = reports.recv() => if let Some(token) = context.meta.get_progress_token() {
                    count += 1.0;
                    let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, count).with_message(message)).await;
                },
                ended = &mut task => break ended.unwrap_or_else(|panic| Outcome::failure(&Error::internal(panic))),
            }
        };
        let images = outcome
            .images
            .iter()
            .map(|image| ContentBlock::image(BASE64_STANDARD.encode(&image.data), &image.mime_type));
        let content = [ContentBlock::text(outcome.json.to_string())].into_iter().chain(images).collect();
        Ok(if outcome.error.is_some() { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }
}

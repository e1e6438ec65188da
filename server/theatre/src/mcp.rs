//! The tools over MCP, on standard input and output.

use std::pin::pin;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use theatre_api::Server;
use theatre_schema::VERSION;

struct Mcp(Arc<Server>);

pub(crate) async fn serve(server: Arc<Server>) -> anyhow::Result<()> {
    Mcp(server).serve(rmcp::transport::stdio()).await?.waiting().await?;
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
        let tools = self.0.tools().map(|tool| serde_json::from_str(tool.listing)).collect::<Result<_, _>>();
        Ok(ListToolsResult::with_all_items(tools.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (reporter, mut reports) = tokio::sync::mpsc::unbounded_channel::<String>();
        let progress = Arc::new(move |message| drop(reporter.send(message)));
        let arguments = request.arguments.unwrap_or_default();
        let mut call = pin!(self.0.call_tool(&request.name, arguments, progress, context.ct.clone()));
        // MCP requires that the progress number increases, and that no notification follows the answer.
        let mut count = 0.0;
        let outcome = loop {
            tokio::select! {
                biased;
                Some(message) = reports.recv() => if let Some(token) = context.meta.get_progress_token() {
                    count += 1.0;
                    let _ = context.peer.notify_progress(ProgressNotificationParam::new(token, count).with_message(message)).await;
                },
                result = &mut call => break result,
            }
        };
        let mut content = vec![ContentBlock::text(outcome.json.to_string())];
        for image in &outcome.images {
            content.push(ContentBlock::image(BASE64_STANDARD.encode(&image.data), &image.mime_type));
        }
        let result = if outcome.error.is_some() { CallToolResult::error } else { CallToolResult::success };
        Ok(result(content).into())
    }
}

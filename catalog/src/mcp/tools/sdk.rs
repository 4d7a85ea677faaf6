//! [`Tools`] inside a server that is built on rmcp, the official SDK.
//!
//! rmcp has parsed a request before it gets here, so its keys are sorted and its long integers
//! rounded, unless the host has turned on serde_json's features against that.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CompleteRequestParams, CompleteResult,
    CustomNotification, CustomRequest, GetPromptRequestParams, GetPromptResponse, GetPromptResult,
    Implementation, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerConfig, ServerNotification, ServerRequest, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::definitions::two_tools;
use super::offer::{Asker, Tools};
use crate::gateway::{Answer, Client};
use crate::json::{Object, Raw, nearest_value, raw};
use crate::mcp::wire::{self, Revision};

type Context = RequestContext<RoleServer>;

impl Tools {
    /// The tools as routes, to add to your server's: `Self::tool_router() + tools.router()`.
    /// Entries are exposed as they are at this moment.
    pub fn router<S: Send + Sync + 'static>(&self) -> ToolRouter<S> {
        self.sdk_tools().fold(ToolRouter::new(), |router, tool| {
            let tools = self.clone();
            router.with_route(ToolRoute::new_dyn(tool, move |call: ToolCallContext<'_, S>| {
                let params = json!({"name": call.name, "arguments": call.arguments});
                let (tools, context) = (tools.clone(), call.request_context);
                Box::pin(async move {
                    tools
                        .through::<CallToolResult>("tools/call", params, context)
                        .await
                        .map(Into::into)
                })
            }))
        })
    }

    fn sdk_tools(&self) -> impl Iterator<Item = Tool> {
        let exposed = if self.exposed.is_empty() { Vec::new() } else { self.exposed_tools() };
        let tools =
            two_tools().into_iter().chain(exposed.into_iter().map(|tool| nearest_value(&tool)));
        tools.filter_map(|tool| serde_json::from_value(tool).ok())
    }

    /// Answers one of rmcp's typed requests by way of its JSON.
    async fn through<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        context: Context,
    ) -> Result<T, ErrorData> {
        let revision = context.protocol_version().and_then(|date| Revision::named(date.as_str()));
        let revision = revision.unwrap_or(Revision::LAST_WITH_HANDSHAKE);
        let client = Arc::new(SdkClient::new(&context, revision));
        let asker = Asker { client, revision, cancel: context.ct };
        let params = raw(&params);
        let answer = self.answer(method, Object::of(Some(&params)), &asker).await;
        let unfit = |error: serde_json::Error| ErrorData::internal_error(error.to_string(), None);
        match answer {
            Ok(result) => {
                let result = wire::completed(method, &result, revision);
                serde_json::from_value(nearest_value(&result)).map_err(unfit)
            }
            Err(error) => Err(serde_json::from_value(nearest_value(&error)).unwrap_or_else(unfit)),
        }
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        // Announcements and subscriptions need a connection's state, which rmcp keeps to itself.
        let mut capabilities = json!({"tools": {}});
        if self.server_sets().next().is_some() {
            capabilities = json!({"tools": {}, "resources": {}, "prompts": {}, "completions": {}});
        }
        ServerConfig::new(serde_json::from_value(capabilities).unwrap_or_default())
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(self.instructions())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.sdk_tools().find(|tool| tool.name == name)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        self.through("tools/list", page, context).await
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        self.through::<CallToolResult>("tools/call", request, context).await.map(Into::into)
    }

    async fn list_resources(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.through("resources/list", page, context).await
    }

    async fn list_resource_templates(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.through("resources/templates/list", page, context).await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        self.through::<ReadResourceResult>("resources/read", request, context).await.map(Into::into)
    }

    async fn list_prompts(
        &self,
        page: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.through("prompts/list", page, context).await
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.through::<GetPromptResult>("prompts/get", request, context).await.map(Into::into)
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        self.through("completion/complete", request, context).await
    }
}

struct SdkClient {
    peer: Peer<RoleServer>,
    connection: u64,
    meta: Raw,
    capabilities: Value,
}

impl SdkClient {
    fn new(context: &Context, revision: Revision) -> Self {
        // Each request counts as a separate connection, because rmcp does not say which requests
        // come from the same client.
        static NEXT: AtomicU64 = AtomicU64::new(u64::MAX);
        // A stateless client cannot be sent requests, so it is treated as having no capabilities.
        let capabilities = context.peer.peer_info().filter(|_| !revision.is_stateless());
        Self {
            peer: context.peer.clone(),
            connection: NEXT.fetch_sub(1, Relaxed),
            meta: raw(&context.meta),
            capabilities: capabilities.map_or(Value::Null, |info| json!(info.capabilities)),
        }
    }
}

#[async_trait]
impl Client for SdkClient {
    fn caller(&self) -> Option<&Arc<str>> {
        None
    }

    fn connection(&self) -> u64 {
        self.connection
    }

    fn meta(&self) -> Option<Raw> {
        Some(self.meta.clone())
    }

    fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    fn log_level(&self) -> Option<String> {
        None
    }

    async fn notify(&self, method: &str, params: Raw) {
        if method == wire::PROGRESS {
            let notification = CustomNotification::new(method, Some(nearest_value(&params)));
            let _ = self
                .peer
                .send_notification(ServerNotification::CustomNotification(notification))
                .await;
        }
    }

    async fn ask(&self, method: &str, params: Option<Raw>) -> Answer {
        let request = CustomRequest::new(method, params.as_deref().map(nearest_value));
        match self.peer.send_request(ServerRequest::CustomRequest(request)).await {
            Ok(result) => Ok(raw(&result)),
            Err(error) => Err(wire::error(wire::INTERNAL_ERROR, error.to_string())),
        }
    }
}

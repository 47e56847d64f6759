//! The server's own tools, as an MCP server.

use std::sync::Arc;

use axum::Router;
use parking_lot::Mutex;
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use specloom_runtime::driver::{Context, Tool};

/// The name under which agents know this MCP server.
pub(crate) const OWN_SERVER: &str = "specloom";

/// A session's list of tools. An agent reads the list once, but each turn brings the tools behind it.
#[derive(Clone)]
pub(crate) struct Toolbox {
    listed: Arc<[model::Tool]>,
    lent: Arc<Mutex<Vec<Arc<dyn Tool>>>>,
}

/// Takes a turn's tools back when dropped.
pub(crate) struct Loan(Toolbox);

impl Toolbox {
    /// Lists the turn's tools, less those that are disabled.
    pub(crate) fn new(context: &Context) -> Self {
        let describe = |tool: &Arc<dyn Tool>| {
            let (name, about) = (tool.name().to_owned(), tool.description().to_owned());
            model::Tool::new(name, about, tool.input_schema())
        };
        Self { listed: enabled(context).map(describe).collect(), lent: Arc::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// Whether `name` is one of these tools, under a prefix that agents give them.
    pub(crate) fn owns(&self, name: &str) -> bool {
        let prefixes = [format!("mcp__{OWN_SERVER}__"), format!("{OWN_SERVER}_")];
        let bare = prefixes.iter().find_map(|it| name.strip_prefix(it));
        bare.is_some_and(|bare| self.listed.iter().any(|tool| tool.name == bare))
    }

    pub(crate) fn lend(&self, context: &Context) -> Loan {
        self.stock(enabled(context).cloned().collect());
        Loan(self.clone())
    }

    pub(crate) fn router(&self) -> Router {
        let mut config = StreamableHttpServerConfig::default();
        config.legacy_session_mode = false;
        config.json_response = true;
        let toolbox = self.clone();
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(toolbox.clone()), sessions, config);
        Router::new().fallback_service(service)
    }

    fn stock(&self, tools: Vec<Arc<dyn Tool>>) {
        *self.lent.lock() = tools;
    }

    fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let lent = self.lent.lock();
        lent.iter().find(|tool| tool.name() == name).cloned()
    }
}

fn enabled(context: &Context) -> impl Iterator<Item = &Arc<dyn Tool>> {
    (context.tools.iter()).filter(|tool| !context.disabled_tools.iter().any(|it| it == tool.name()))
}

/// Toolboxes are equal when an agent would be shown the same list.
impl PartialEq for Toolbox {
    fn eq(&self, other: &Self) -> bool {
        self.listed == other.listed
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.stock(Vec::new());
    }
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed.to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = match self.find(&request.name) {
            Some(tool) => tool.call(request.arguments.unwrap_or_default()).await,
            None => Err(format!("There is no tool `{}` at present.", request.name)),
        };
        Ok(match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        }
        .into())
    }
}

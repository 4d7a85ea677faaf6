//! Routes a request to its handler by its method.

use super::offer::{Asker, Tools};
use crate::gateway::Answer;
use crate::json::Object;
use crate::mcp::mount::Kind;
use crate::mcp::wire;
use crate::text::quoted;

impl Tools {
    /// Answers a request that needs nothing of its connection's state.
    pub(crate) async fn answer(&self, method: &str, params: Object<'_>, asker: &Asker) -> Answer {
        match method {
            "tools/call" => self.call_tool(&params, asker).await,
            "tools/list" => self.list_tools().await,
            "resources/list" => self.list_mounted(Kind::Resources).await,
            "resources/templates/list" => self.list_mounted(Kind::Templates).await,
            "resources/read" => self.read_resource(params, asker).await,
            "prompts/list" => self.list_mounted(Kind::Prompts).await,
            "prompts/get" => self.get_prompt(params, asker).await,
            "completion/complete" => self.complete(params, asker).await,
            _ => Err(wire::error(
                wire::METHOD_NOT_FOUND,
                format!("there is no method {}", quoted(method)),
            )),
        }
    }

    /// The exposed tools as one text, to tell whether a change of the entries touched them.
    pub(crate) async fn exposed_fingerprint(&self) -> String {
        if self.exposed.is_empty() {
            return String::new();
        }
        self.list_tools().await.unwrap_or_else(|error| error).get().to_owned()
    }
}

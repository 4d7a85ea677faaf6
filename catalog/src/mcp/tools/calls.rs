//! `tools/list` and `tools/call`.

use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::definitions::{EXECUTE, LIST, two_tools};
use super::large::{self, text_block};
use super::offer::{Asker, Tools};
use super::results::{Via, own_result};
use crate::call::parse_exact;
use crate::catalog::Target;
use crate::failure::{Code, Failure};
use crate::gateway::Answer;
use crate::index::Record;
use crate::json::{Object, Raw, raw};
use crate::list::{ListRequest, Lister};
use crate::mcp::mount::Kind;
use crate::mcp::wire;
use crate::pattern::fits;
use crate::text::quoted;

/// For this long after a server is mounted, a list waits for it rather than leave it out.
pub(super) const FIRST_START_PATIENCE: Duration = Duration::from_secs(8);
/// How long a list waits for a server to say what has changed.
pub(super) const CHANGE_PATIENCE: Duration = Duration::from_secs(1);
/// Larger arguments of `catalog_list` are refused before they are parsed. Real arguments are only a
/// few words.
const MAX_LIST_ARGUMENT_BYTES: usize = 512 << 10;
/// The longest tool name that the protocol recommends.
const MAX_TOOL_NAME_CHARS: usize = 128;

impl Tools {
    pub(super) async fn list_tools(&self) -> Answer {
        let mut tools: Vec<Raw> = two_tools().iter().map(raw).collect();
        if !self.exposed.is_empty() {
            self.await_servers(None).await;
            let this = self.clone();
            let exposed = tokio::task::spawn_blocking(move || this.exposed_tools()).await;
            tools.extend(
                exposed.map_err(|error| wire::error(wire::INTERNAL_ERROR, error.to_string()))?,
            );
        }
        Ok(raw(&Object::default().with("tools", &tools)))
    }

    pub(super) async fn call_tool(&self, params: &Object<'_>, asker: &Asker) -> Answer {
        let tool = params.text("name").unwrap_or_default();
        let arguments = params.get("arguments").unwrap_or(RawValue::NULL);
        let own = match tool.as_str() {
            LIST => self.list(arguments).await.map(|page| own_result(&page, false)),
            EXECUTE => match name_and_inputs(arguments) {
                Ok((name, _)) if name.starts_with(large::PREFIX) => self.page(&name, asker),
                Ok((name, inputs)) => {
                    return self.execute(&name, inputs, Via::Execute, asker).await;
                }
                Err(failure) => Err(failure),
            },
            _ => {
                let unknown = || {
                    let cause = format!(
                        "no tool is named {}; entries are run through {EXECUTE}",
                        quoted(&tool)
                    );
                    wire::error(wire::INVALID_PARAMS, cause)
                };
                let name = self.exposed_entry(&tool).await.ok_or_else(unknown)?;
                return self.execute(&name, arguments.to_owned(), Via::OwnName, asker).await;
            }
        };
        Ok(own.unwrap_or_else(|failure| own_result(&raw(&failure), true)))
    }

    async fn execute(&self, name: &str, inputs: Raw, via: Via, asker: &Asker) -> Answer {
        let (cancel, client) = (Some(&asker.cancel), Some(&asker.client));
        let outcome =
            self.catalog.call(Target::Named(name), inputs.into(), cancel, client, None).await;
        let server = self.server_sets().find_map(|set| set.split(name, Kind::Tools));
        self.tool_result(outcome, server.as_ref().map(|(server, _)| &**server), via, asker)
    }

    async fn list(&self, arguments: &RawValue) -> Result<Raw, Failure> {
        let mut request = ListRequest::try_from(list_arguments(arguments)?)?;
        if request.query.is_some() || request.detail || request.limit.is_none() {
            request = request.max_bytes(self.page_bytes);
        }
        self.await_servers(request.domain.as_deref()).await;
        let catalog = self.catalog.clone();
        let page =
            tokio::task::spawn_blocking(move || catalog.list(&request).map(|page| raw(&page)));
        page.await.map_err(Failure::handler_failed)?
    }

    /// One page of a large result, for a model whose client gives it no way to read a resource.
    fn page(&self, uri: &str, asker: &Asker) -> Result<Raw, Failure> {
        let missing = |cause| Failure::new(Code::EntryNotFound, cause);
        match self.large.read(uri, asker.client.caller()).map_err(missing)? {
            (page, Some(note)) => {
                Ok(raw(&json!({"content": [text_block(&note), text_block(&page)]})))
            }
            _ => Err(Failure::invalid_inputs(format_args!("name one page, such as {uri}/1"))),
        }
    }

    /// Waits briefly for the servers to list their tools. With a `domain`, it waits only for that
    /// server.
    async fn await_servers(&self, domain: Option<&str>) {
        let deadline = tokio::time::Instant::now() + FIRST_START_PATIENCE + CHANGE_PATIENCE;
        let mut servers = self.servers();
        servers.retain(|server| domain.is_none_or(|domain| server.name.to_lowercase() == domain));
        let all = async {
            for server in servers {
                server.first_start(FIRST_START_PATIENCE).await;
                server.catch_up(Kind::Tools, CHANGE_PATIENCE).await;
            }
        };
        let _ = tokio::time::timeout_at(deadline, all).await;
    }

    /// The entry that is listed as the ordinary tool `tool`.
    async fn exposed_entry(&self, tool: &str) -> Option<String> {
        // A name that matches an exposed pattern is accepted without a lookup. The call itself
        // finds out whether the entry exists, and it also sees newly added tools.
        let as_written =
            self.exposed.iter().any(|pattern| fits(pattern, tool)).then(|| tool.to_owned());
        if self.exposed.is_empty() || as_written.is_some() && !tool.contains('_') {
            return as_written;
        }
        let (this, tool) = (self.clone(), tool.to_owned());
        let find = move |lister: &Lister<'_>| {
            let exact = lister.index.find(&tool).filter(|record| this.is_exposed(lister, record));
            let mut records = lister.index.records.iter().map(|record| &**record);
            let renamed = |record: &&Record| {
                this.is_exposed(lister, record) && tool_name(&record.header.name) == tool
            };
            Some(exact.or_else(|| records.find(renamed))?.header.name.to_string())
        };
        let catalog = self.catalog.clone();
        tokio::task::spawn_blocking(move || catalog.with_lister(find)).await.ok()?.or(as_written)
    }

    fn is_exposed(&self, lister: &Lister<'_>, record: &Record) -> bool {
        let header = &record.header;
        self.exposed.iter().any(|pattern| fits(pattern, &header.name))
            && ![LIST, EXECUTE].contains(&&*header.name)
            && lister.registry.has(header.handler.as_deref())
            && lister.pipeline.is_listed(&header.name)
    }

    /// The exposed entries as tools. This blocks.
    pub(super) fn exposed_tools(&self) -> Vec<Raw> {
        self.catalog.with_lister(|lister| {
            let mut names = std::collections::HashSet::new();
            let records =
                lister.index.records.iter().filter(|record| self.is_exposed(lister, record));
            let describe = |record: &std::sync::Arc<Record>| {
                let name = tool_name(&record.header.name);
                // If two entries map to the same tool name, the entry whose name needs no change
                // gets it.
                let is_taken = *name != *record.header.name && lister.index.find(&name).is_some();
                let tool = self
                    .describe(lister, record)
                    .filter(|_| !is_taken && names.insert(name.clone()))?;
                Some(raw(&Object::parse(&tool)?.with("name", &name)))
            };
            records.filter_map(describe).collect()
        })
    }

    /// A mounted tool is described as its server describes it.
    fn describe(&self, lister: &Lister<'_>, record: &Record) -> Option<Raw> {
        if record.location.starts_with("mcp:")
            && let Some((server, tool)) =
                self.server_sets().find_map(|set| set.split(&record.header.name, Kind::Tools))
        {
            let tools = server.listing(Kind::Tools);
            let mut tool = Object::parse(tools.get(tool)?)?;
            // `execution` declares support for MCP tasks, which the gateway does not pass on.
            tool.remove("execution");
            if tool.get("inputSchema").is_none() {
                tool.set("inputSchema", &json!({"type": "object"}));
            }
            return Some(raw(&tool));
        }
        let spec = lister.registry.spec(lister.index, record).ok()?;
        let mut schema =
            spec.input_schema().filter(|schema| schema.is_object()).cloned().unwrap_or(json!({}));
        // An entry whose inputs are not an object is not exposed, because a tool's arguments must
        // be an object.
        if *schema.as_object_mut()?.entry("type").or_insert("object".into()) != "object" {
            return None;
        }
        let mut tool = json!({"description": spec.description(), "inputSchema": schema});
        for member in ["title", "annotations"] {
            if let Some(value) = spec.member(member) {
                tool[member] = value.clone();
            }
        }
        Some(raw(&tool))
    }
}

/// An entry's name as a tool name, with `_` for each character that the protocol does not allow.
fn tool_name(entry: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' };
    entry.chars().take(MAX_TOOL_NAME_CHARS).map(allowed).collect()
}

fn list_arguments(arguments: &RawValue) -> Result<Value, Failure> {
    let nested = |(_, value): (&str, &RawValue)| {
        value.get().starts_with(['{', '[']) && value.get().len() > 1000
    };
    if arguments.get().len() > MAX_LIST_ARGUMENT_BYTES
        || Object::of(Some(arguments)).members().any(nested)
    {
        return Err(Failure::invalid_inputs(format_args!("the arguments of {LIST} are too large")));
    }
    match Object::parse(arguments) {
        None if arguments.get() != "null" => Err(not_an_object()),
        _ => parse_exact(arguments.get()),
    }
}

fn name_and_inputs(arguments: &RawValue) -> Result<(String, Raw), Failure> {
    let arguments = Object::of(Some(arguments));
    let Some(name) = arguments.text("name") else {
        return Err(Failure::invalid_inputs(format_args!(
            "\"name\" must be a string: the name of an entry from {LIST}"
        )));
    };
    // An unknown argument is an error. It was probably meant as one of the inputs, and running the
    // entry without it could look like success.
    if let Some((stray, _)) = arguments.members().find(|(key, _)| !["name", "inputs"].contains(key))
    {
        return Err(Failure::invalid_inputs(format_args!(
            "{} is not an argument; the entry's own arguments go in the object \"inputs\"",
            quoted(stray)
        )));
    }
    Ok((name, arguments.get("inputs").unwrap_or(RawValue::NULL).to_owned()))
}

fn not_an_object() -> Failure {
    Failure::invalid_inputs("the arguments must be a JSON object")
}

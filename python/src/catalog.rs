//! Catalogs, whose handlers and guards are Python functions.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use kumiki::AuditedCalls;
use kumiki::catalog::{
    self, AllowList, Attempt, Call, CatalogBuilder, Code, Failure, Handler, Interceptor,
    ListRequest, Spec, async_trait, parse_exact,
};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::fork::ProcessLocal;
use crate::json::{self, Maybe, Seconds};
use crate::log::Log;
use crate::mcp::{self, Mounts};
use crate::port::{Link, Port, lock};

/// The Python callers whose calls are in flight, by the tags of those calls. A question goes to the
/// caller that made the call, because the function must run with that caller's loop and context.
type Callers = Arc<Mutex<HashMap<u64, Link>>>;

/// Everything that a catalog is built from.
#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct CatalogPlan {
    settings: Settings,
    directories: Vec<PathBuf>,
    mounts: Option<Py<Mounts>>,
    log: Option<Py<Log>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// The text of each embedded spec, by its path.
    specs: BTreeMap<String, String>,
    /// The keys of the Python handlers, each with its own time limit if it has one.
    handlers: BTreeMap<String, Option<Seconds>>,
    guards: usize,
    builtins: bool,
    allow: Option<Vec<String>>,
    record_inputs: bool,
    timeout: Option<Seconds>,
    max_in_flight: Option<usize>,
    max_input_bytes: Option<usize>,
    max_result_bytes: Option<usize>,
}

#[pymethods]
impl CatalogPlan {
    #[new]
    fn new(
        settings: &str,
        directories: Vec<PathBuf>,
        mounts: Option<Py<Mounts>>,
        log: Option<Py<Log>>,
    ) -> Result<Self> {
        Ok(Self { settings: json::read(settings)?, directories, mounts, log })
    }

    /// Fails unless a catalog would load `spec`.
    #[staticmethod]
    fn check_spec(spec: &str) -> Result<()> {
        spec.parse::<Spec>().map(drop).map_err(Error::invalid)
    }

    /// Fails unless `timeout` is the JSON of a usable number of seconds, or is `null`.
    #[staticmethod]
    fn check_timeout(timeout: &str) -> Result<()> {
        json::read::<Option<Seconds>>(timeout).map(drop)
    }

    /// Builds the catalog. For a call that comes from an MCP client and not from Python, the
    /// questions go to the port `server`.
    fn build(&self, py: Python<'_>, server: Option<&Port>) -> Result<Catalog> {
        let callers = Callers::default();
        let server = server.map(Port::link).transpose()?;
        let builder = self.builder(&Functions { callers: callers.clone(), server })?;
        let catalog = py.detach(|| builder.build()).map_err(Error::invalid_setup)?;
        Ok(Catalog { catalog: ProcessLocal::new("catalog", catalog), callers })
    }
}

impl CatalogPlan {
    /// A catalog whose calls all come from the agent of the run at `link`.
    pub(crate) fn for_run(&self, link: &Link) -> Result<CatalogBuilder> {
        self.builder(&Functions { callers: Callers::default(), server: Some(link.clone()) })
    }

    fn builder(&self, python: &Functions) -> Result<CatalogBuilder> {
        let settings = &self.settings;
        let mut builder = catalog::Catalog::builder()
            .maybe(settings.timeout, |builder, limit| builder.timeout(limit.0))
            .maybe(settings.max_in_flight, CatalogBuilder::max_in_flight)
            .maybe(settings.max_input_bytes, CatalogBuilder::max_input_bytes)
            .maybe(settings.max_result_bytes, CatalogBuilder::max_result_bytes)
            .maybe(settings.allow.as_ref().map(AllowList::new), CatalogBuilder::interceptor);
        if settings.builtins {
            builder = kumiki::entries::builtins(builder);
        }
        for (path, spec) in &settings.specs {
            builder = builder.spec(path, spec.clone());
        }
        for (key, limit) in &settings.handlers {
            builder = builder
                .handler(key, python.clone())
                .maybe(*limit, |builder, limit| builder.handler_timeout(key, limit.0));
        }
        builder = self.directories.iter().fold(builder, CatalogBuilder::directory);
        if let Some(mounts) = &self.mounts {
            builder = builder.mounts(mounts.get().started()?);
        }
        for number in 0..settings.guards {
            builder = builder.interceptor(Guard { number, python: python.clone() });
        }
        if let Some(log) = &self.log {
            let calls = AuditedCalls::new(log.get().get()?).record_inputs(settings.record_inputs);
            builder = builder.interceptor(calls);
        }
        Ok(builder)
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Catalog {
    catalog: ProcessLocal<catalog::Catalog>,
    callers: Callers,
}

#[pymethods]
impl Catalog {
    fn list(&self, py: Python<'_>, request: &str) -> Result<String> {
        let catalog = self.catalog.get()?;
        let request = ListRequest::try_from(json::read::<Value>(request)?)?;
        py.detach(|| json::write(&catalog.list(&request)?))
    }

    fn report(&self) -> Result<String> {
        json::write(&self.catalog.get()?.report())
    }

    fn reload(&self, py: Python<'_>) -> Result<String> {
        let catalog = self.catalog.get()?;
        py.detach(|| json::write(&catalog.reload()?))
    }

    fn execute(&self, port: &Port, name: String, inputs: String) -> Result<()> {
        let (catalog, link) = (self.catalog.get()?.clone(), port.link()?);
        let (callers, tag) = (self.callers.clone(), link.number());
        port.start(async move {
            lock(&callers).insert(tag, link.clone());
            let reply = catalog.execute_tagged(&name, &inputs, tag, link.token()).await;
            lock(&callers).remove(&tag);
            Ok(reply?.result_json())
        })
    }

    fn serve(&self, port: &Port, settings: &str) -> Result<()> {
        port.start(mcp::serve(self.catalog.get()?.clone(), json::read(settings)?, port.link()?))
    }
}

/// Sends a call to the Python function that is its handler or guard.
#[derive(Clone)]
struct Functions {
    callers: Callers,
    server: Option<Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Answer {
    /// The result as JSON text, so that an integer which would be rounded can be refused.
    Result(String),
    InvalidInputs(String),
    Denied(String),
    HandlerFailed(String),
}

impl Functions {
    async fn ask(&self, tag: Option<u64>, question: Value) -> std::result::Result<Value, Failure> {
        let link = match tag {
            Some(tag) => lock(&self.callers).get(&tag).cloned(),
            None => self.server.clone(),
        };
        let link = link.ok_or_else(|| Failure::handler_failed("the call has no Python caller"))?;
        match link.ask(question).await.map_err(Failure::handler_failed)? {
            Answer::Result(json) => parse_exact(&json).map_err(|failure| {
                Failure::handler_failed(format_args!(
                    "the function's result is unusable: {}",
                    failure.message()
                ))
            }),
            Answer::InvalidInputs(message) => Err(Failure::invalid_inputs(message)),
            Answer::Denied(message) => Err(Failure::denied(message)),
            Answer::HandlerFailed(message) => Err(Failure::handler_failed(message)),
        }
    }
}

#[async_trait]
impl Handler for Functions {
    async fn call(&self, inputs: Value, call: Call) -> std::result::Result<Value, Failure> {
        let (name, handler) = (call.spec().name(), call.spec().handler());
        let question =
            json!({"handler": handler, "name": name, "caller": call.caller(), "inputs": inputs});
        tokio::select! {
            answer = self.ask(call.tag(), question) => answer,
            () = call.cancelled() => Err(Failure::new(Code::Cancelled, "the call was cancelled")),
        }
    }
}

struct Guard {
    number: usize,
    python: Functions,
}

#[async_trait]
impl Interceptor for Guard {
    async fn before(
        &self,
        attempt: &Attempt<'_>,
        inputs: &Value,
    ) -> std::result::Result<(), Failure> {
        let (name, caller) = (attempt.name(), attempt.caller());
        let question =
            json!({"guard": self.number, "name": name, "caller": caller, "inputs": inputs});
        self.python.ask(attempt.tag(), question).await.map(drop)
    }
}

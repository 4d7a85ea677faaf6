use std::borrow::Cow;
use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::call::{Body, Limits, Pipeline, Registered};
use crate::catalog::{Catalog, Shared};
use crate::embedder::Embedder;
use crate::entries::Entries;
use crate::error::{Error, Result};
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::handler::{Call, Handler};
use crate::interceptor::Interceptor;
use crate::registry::Registry;
use crate::search::Meaning;
use crate::source::{Directory, Embedded, Source};
use crate::spec::Header;

/// Gathers specs, handlers, interceptors and limits. Made by [`Catalog::builder`].
///
/// If two specs have the same name, an embedded spec wins. Otherwise the spec whose source was
/// added first wins.
#[must_use]
pub struct CatalogBuilder {
    embedded: Embedded,
    sources: Vec<Arc<dyn Source>>,
    /// Every gateway is also in `sources`.
    gateways: Vec<Arc<dyn Gateway>>,
    handlers: HashMap<String, Registered>,
    timeouts: Vec<(String, Duration)>,
    interceptors: Vec<Box<dyn Interceptor>>,
    limits: Limits,
    cached_specs: usize,
    embedder: Option<Box<dyn Embedder>>,
    vector_cache: Option<PathBuf>,
    /// The first set-up error. `build` returns it, so that the setters need not return a `Result`.
    first_mistake: Option<Error>,
}

impl Catalog {
    /// Starts a catalog with no entries and the default limits.
    pub fn builder() -> CatalogBuilder {
        CatalogBuilder {
            embedded: Embedded::default(),
            sources: Vec::new(),
            gateways: Vec::new(),
            handlers: HashMap::new(),
            timeouts: Vec::new(),
            interceptors: Vec::new(),
            limits: Limits {
                timeout: Duration::from_secs(60),
                max_input_bytes: 4 << 20,
                max_result_bytes: 4 << 20,
                max_in_flight: 64,
                isolate: false,
            },
            cached_specs: 1024,
            embedder: None,
            vector_cache: None,
            first_mistake: None,
        }
    }
}

impl CatalogBuilder {
    /// Adds an entry from a name, a description and an async function. Its `inputSchema` is that
    /// of `I`, and its handler's key is its name.
    ///
    /// ```
    /// # use kumiki_catalog::Catalog;
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Greeting {
    ///     /// Whom to greet.
    ///     who: String,
    /// }
    ///
    /// let catalog = Catalog::builder()
    ///     .tool("greet", "Welcomes a visitor.", |Greeting { who }, _call| async move {
    ///         Ok(format!("Hello, {who}!"))
    ///     })
    ///     .build()?;
    /// assert_eq!(catalog.report().entries, 1);
    /// # Ok::<(), kumiki_catalog::Error>(())
    /// ```
    pub fn tool<I, O, F, Fut>(self, name: &str, description: &str, function: F) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        O: Serialize,
        F: Fn(I, Call) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<O, Failure>> + Send + 'static,
    {
        self.typed_fn(name.trim(), function).describe(name.trim(), description)
    }

    /// Like [`tool`](Self::tool), but for a function that blocks. The function runs as
    /// [`blocking_fn`](Self::blocking_fn) describes.
    pub fn blocking_tool<I, O, F>(self, name: &str, description: &str, function: F) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        O: Serialize,
        F: Fn(I, Call) -> Result<O, Failure> + Send + Sync + 'static,
    {
        self.typed_blocking_fn(name.trim(), function).describe(name.trim(), description)
    }

    /// Adds every `.json` file under `path`, at any depth, apart from hidden ones. The `toml` and
    /// `yaml` features add the files that end in `.toml`, and in `.yaml` or `.yml`.
    pub fn directory(self, path: impl Into<PathBuf>) -> Self {
        self.source(Directory::new(path.into()))
    }

    /// Embeds a spec given as JSON text, such as the result of `include_str!`. The JSON may have
    /// comments and trailing commas.
    ///
    /// `path` names the spec in lists and in the load report, and must be unique among the embedded
    /// specs. If `path` has a TOML or YAML extension and that feature is on, the text may be in
    /// that format.
    pub fn spec(mut self, path: impl Into<String>, json: impl Into<Cow<'static, str>>) -> Self {
        let path = path.into();
        if self.embedded.0.insert(path.clone(), json.into()).is_some() {
            let mistake = Error::new(format!("embed spec {path:?}"), "duplicate path");
            self.first_mistake.get_or_insert(mistake);
        }
        self
    }

    /// Adds specs from a source of your own.
    pub fn source(mut self, source: impl Source) -> Self {
        self.sources.push(Arc::new(source));
        self
    }

    /// Registers the handler of the specs whose `handler` is `key`.
    pub fn handler(self, key: impl Into<String>, handler: impl Handler) -> Self {
        self.register(key.into(), Body::of_handler(handler), None)
    }

    /// Registers an async closure.
    pub fn handler_fn<F, Fut>(self, key: impl Into<String>, function: F) -> Self
    where
        F: Fn(Value, Call) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Value, Failure>> + Send + 'static,
    {
        self.register(key.into(), Body::of_fn(function), None)
    }

    /// Registers an async function of typed inputs. A spec without an `inputSchema` gets the
    /// schema of `I`, and inputs that do not fit `I` are `invalid-inputs`.
    pub fn typed_fn<I, O, F, Fut>(self, key: impl Into<String>, function: F) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        O: Serialize,
        F: Fn(I, Call) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<O, Failure>> + Send + 'static,
    {
        let body = Body::of_fn(move |inputs, call| {
            let running = typed_inputs(inputs).map(|inputs| function(inputs, call));
            async { typed_result(running?.await?) }
        });
        self.register(key.into(), body, Some(schema_of::<I>))
    }

    /// Registers a function that blocks or computes for a long time. Each call gets its own thread,
    /// so it stalls no other call, and the caller gets a timeout even if the function never
    /// returns.
    ///
    /// To call back into the catalog from it, use `tokio::runtime::Handle::current().block_on`.
    /// The function is not dropped while a call to it is running.
    pub fn blocking_fn<F>(self, key: impl Into<String>, function: F) -> Self
    where
        F: Fn(Value, Call) -> Result<Value, Failure> + Send + Sync + 'static,
    {
        self.register(key.into(), Body::Blocking(Box::new(function)), None)
    }

    /// Like [`blocking_fn`](Self::blocking_fn), but with typed inputs and results as in
    /// [`typed_fn`](Self::typed_fn).
    pub fn typed_blocking_fn<I, O, F>(self, key: impl Into<String>, function: F) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        O: Serialize,
        F: Fn(I, Call) -> Result<O, Failure> + Send + Sync + 'static,
    {
        let body = move |inputs, call| typed_result(function(typed_inputs(inputs)?, call)?);
        self.register(key.into(), Body::Blocking(Box::new(body)), Some(schema_of::<I>))
    }

    /// Adds an interceptor, after those added so far.
    pub fn interceptor(mut self, interceptor: impl Interceptor) -> Self {
        self.interceptors.push(Box::new(interceptor));
        self
    }

    /// Searches by meaning as well as by keywords. After each load, a background thread embeds the
    /// entries. Until it has finished, searches use keywords alone. Default: keywords alone.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedder = Some(Box::new(embedder));
        self
    }

    /// Keeps the entries' vectors in this directory, so that a restart embeds only what has
    /// changed. Catalogs, models and processes may share one directory. Default: vectors are kept
    /// in memory only.
    pub fn vector_cache(mut self, directory: impl Into<PathBuf>) -> Self {
        let directory = directory.into();
        self.vector_cache = Some(std::path::absolute(&directory).unwrap_or(directory));
        self
    }

    /// How long a handler may run. The same limit applies separately to the wait for a free slot
    /// (see [`max_in_flight`](Self::max_in_flight)) and to each interceptor. Default: 60 seconds.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.limits.timeout = limit;
        self
    }

    /// How long the handler under `key` may run. Default: the catalog's [`timeout`](Self::timeout).
    pub fn handler_timeout(mut self, key: impl Into<String>, limit: Duration) -> Self {
        self.timeouts.push((key.into(), limit));
        self
    }

    /// The size limit for a call's inputs, measured as compact JSON. Default: 4 MiB.
    pub fn max_input_bytes(mut self, limit: usize) -> Self {
        self.limits.max_input_bytes = limit;
        self
    }

    /// The size limit for a result, measured as compact JSON. A page of a list ends early to stay
    /// near the same limit. An MCP client gets a larger result in pages instead of an error.
    /// Default: 4 MiB.
    pub fn max_result_bytes(mut self, limit: usize) -> Self {
        self.limits.max_result_bytes = limit;
        self
    }

    /// How many calls may run at once. Each running call takes one slot, and further calls wait for
    /// a free slot. A call that a handler makes shares the slot of that handler's call. Each
    /// mounted server has this many slots of its own. Default: 64.
    pub fn max_in_flight(mut self, limit: usize) -> Self {
        self.limits.max_in_flight = limit;
        self
    }

    /// How many whole specs, with their compiled validators, stay in memory. Default: 1,024.
    pub fn cached_specs(mut self, limit: usize) -> Self {
        self.cached_specs = limit;
        self
    }

    /// Whether each call to an async handler also gets its own thread. A handler that blocks by
    /// mistake can then be timed out, and stalls nothing else. The thread costs tens of
    /// microseconds per call. Default: `false`, but calls that arrive over MCP are always isolated.
    pub fn isolate(mut self, isolate: bool) -> Self {
        self.limits.isolate = isolate;
        self
    }

    /// Reads every source and builds the index. This blocks, and needs no runtime.
    ///
    /// # Errors
    ///
    /// A handler key was registered twice, a setting makes no sense, or a whole source cannot be
    /// read. A bad spec is not an error: see [`Catalog::report`].
    pub fn build(mut self) -> Result<Catalog> {
        if let Some(mistake) = self.first_mistake {
            return Err(mistake);
        }
        if self.limits.max_in_flight == 0 {
            return Err(Error::new("build the catalog", "max_in_flight must be at least 1"));
        }
        self.sources.insert(0, Arc::new(self.embedded));
        let registry =
            Registry::new(self.handlers, self.gateways, self.timeouts, self.limits.max_in_flight)?;
        let meaning = self
            .embedder
            .map(|embedder| Arc::new(Meaning::new(embedder, self.vector_cache.as_deref())));
        let entries = Entries::load(self.sources, registry, self.cached_specs, meaning)?;
        let pipeline = Pipeline::new(self.limits, self.interceptors);
        Ok(Catalog(Arc::new(Shared { entries, pipeline })))
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn gateway(mut self, gateway: Arc<dyn Gateway>) -> Self {
        self.sources.push(gateway.clone());
        self.gateways.push(gateway);
        self
    }

    /// Embeds the spec of a tool that is defined in code. An invalid name is a mistake in the
    /// program, so it fails the build instead of appearing in the load report.
    fn describe(mut self, name: &str, description: &str) -> Self {
        let spec = json!({"name": name, "description": description, "handler": name}).to_string();
        if let Err(fault) = Header::from_bytes("", spec.as_bytes()) {
            let mistake = Error::new(format!("add the tool {name:?}"), fault.cause);
            self.first_mistake.get_or_insert(mistake);
        }
        self.spec(format!("tool:{name}"), spec)
    }

    fn register(mut self, key: String, body: Body, schema: Option<fn() -> Value>) -> Self {
        match self.handlers.entry(key) {
            Entry::Vacant(slot) => drop(slot.insert(Registered::new(body, schema))),
            Entry::Occupied(taken) => {
                let action = format!("register handler {:?}", taken.key());
                self.first_mistake.get_or_insert(Error::new(action, "duplicate key"));
            }
        }
        self
    }
}

impl fmt::Debug for CatalogBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CatalogBuilder")
            .field("handlers", &self.handlers.keys())
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}

fn schema_of<I: JsonSchema>() -> Value {
    schemars::schema_for!(I).to_value()
}

fn typed_inputs<I: DeserializeOwned>(inputs: Value) -> Result<I, Failure> {
    serde_path_to_error::deserialize(inputs).map_err(|error| match error.path().iter().len() {
        0 => Failure::invalid_inputs(format_args!("inputs: {}", error.inner())),
        _ => Failure::invalid_inputs(format_args!("inputs.{error}")),
    })
}

fn typed_result(result: impl Serialize) -> Result<Value, Failure> {
    serde_json::to_value(result)
        .map_err(|error| Failure::handler_failed(format_args!("the result is not JSON: {error}")))
}

use serde::Deserialize;
use serde_json::Value;

use crate::failure::Failure;
use crate::spec::as_integer;
use crate::text::quoted;

/// The arguments of [`Catalog::list`](crate::Catalog::list). Filters combine with AND.
///
/// It can be read from the JSON arguments of `catalog_list`, through [`TryFrom`] or serde. In JSON,
/// `null` and blank strings count as absent, and numbers and booleans may be given as strings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
#[must_use]
pub struct ListRequest {
    pub(crate) domain: Option<String>,
    pub(crate) step: Option<i64>,
    pub(crate) name_substring: Option<String>,
    pub(crate) only_registered: bool,
    pub(crate) query: Option<String>,
    pub(crate) detail: bool,
    pub(crate) limit: Option<usize>,
    pub(crate) cursor: Option<String>,
    pub(crate) max_bytes: Option<usize>,
}

impl ListRequest {
    /// The first page of all entries, in name order.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only entries of this domain, ignoring case. Default: all.
    pub fn domain(self, domain: impl AsRef<str>) -> Self {
        Self { domain: given(domain.as_ref()).map(str::to_lowercase), ..self }
    }

    /// Only entries with this revision tag. Default: all.
    pub fn step(self, step: i64) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Only entries whose name holds this text, ignoring case. Default: all.
    pub fn name_substring(self, text: impl AsRef<str>) -> Self {
        Self { name_substring: given(text.as_ref()).map(str::to_lowercase), ..self }
    }

    /// Whether to leave out entries that have no registered handler. Default: `false`.
    pub fn only_registered(self, only_registered: bool) -> Self {
        Self { only_registered, ..self }
    }

    /// Only entries that match this text, best first, each with its `inputSchema` and
    /// `annotations`. Default: no search.
    pub fn query(self, text: impl AsRef<str>) -> Self {
        Self { query: given(text.as_ref()).map(str::to_owned), ..self }
    }

    /// Whether entries carry their whole spec. Default: `false`.
    pub fn detail(self, detail: bool) -> Self {
        Self { detail, ..self }
    }

    /// The most entries in a page: at least 1, and more than 1,000 counts as 1,000. Default: 20.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Continues from a page that the same filters gave. Default: the first page.
    pub fn cursor(self, cursor: impl AsRef<str>) -> Self {
        Self { cursor: given(cursor.as_ref()).map(str::to_owned), ..self }
    }

    /// Ends the page early once its entries pass this size as JSON, so that a few large schemas
    /// cannot fill a model's context. A page always has at least one entry if any matches, and its
    /// cursor leads to the rest. Default: the catalog's limit on results.
    pub fn max_bytes(self, limit: usize) -> Self {
        Self { max_bytes: Some(limit), ..self }
    }

    fn set(self, key: &str, value: &Value) -> Result<Self, &'static str> {
        let text = || value.as_str().ok_or("must be a string");
        let flag = || {
            let spelt = || value.as_str()?.trim().to_lowercase().parse().ok();
            value.as_bool().or_else(spelt).ok_or("must be true or false")
        };
        Ok(match key {
            "domain" => self.domain(text()?),
            "step" => self.step(as_integer(value)?),
            "nameSubstring" => self.name_substring(text()?),
            "onlyRegistered" => self.only_registered(flag()?),
            "query" => self.query(text()?),
            "detail" => self.detail(flag()?),
            "limit" => self.limit(as_integer(value)?.try_into().map_err(|_| "must be at least 1")?),
            "cursor" => self.cursor(text()?),
            // An unknown argument is an error. If a misspelt filter were ignored, the whole catalog
            // would seem to match it.
            _ => {
                return Err("is not an argument; they are query, domain, step, nameSubstring, \
                            onlyRegistered, detail, limit and cursor");
            }
        })
    }
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

impl TryFrom<Value> for ListRequest {
    type Error = Failure;

    fn try_from(arguments: Value) -> Result<Self, Failure> {
        let members = match arguments {
            Value::Object(members) => members,
            Value::Null => return Ok(Self::new()),
            _ => return Err(Failure::invalid_inputs("the arguments must be a JSON object")),
        };
        let absent = |value: &Value| {
            value.is_null() || value.as_str().is_some_and(|text| given(text).is_none())
        };
        members.iter().filter(|(_, value)| !absent(value)).try_fold(
            Self::new(),
            |request, (key, value)| {
                request
                    .set(key, value)
                    .map_err(|why| Failure::invalid_inputs(format_args!("{} {why}", quoted(key))))
            },
        )
    }
}

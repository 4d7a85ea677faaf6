//! Other MCP servers as entries.

use std::collections::BTreeMap;
use std::time::Duration;

use kumiki::catalog::mcp::{Mounts, MountsBuilder};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::builder::kumiki_catalog_builder;
use crate::boundary::{entry, required};
use crate::json::JsonPath;
use crate::result::{Error, kumiki_result};
use crate::text::kumiki_text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct MountSpec {
    #[serde(default)]
    files: Vec<JsonPath>,
    config: Option<Box<RawValue>>,
    #[serde(default)]
    inputs: BTreeMap<String, String>,
    wait_ms: Option<u64>,
    start_timeout_ms: Option<u64>,
    watch: Option<bool>,
    #[serde(default)]
    offer_sampling: bool,
}

impl MountSpec {
    fn into_builder(self) -> MountsBuilder {
        type B = MountsBuilder;
        let mut b = Mounts::builder().offer_sampling(self.offer_sampling);
        b = self.files.into_iter().fold(b, |b, file| b.file(file.0));
        b = self.config.iter().map(|config| config.get()).fold(b, B::json);
        b = self.inputs.into_iter().fold(b, |b, (id, value)| b.input(id, value));
        b = self.wait_ms.map(Duration::from_millis).into_iter().fold(b, B::wait);
        b = self.start_timeout_ms.map(Duration::from_millis).into_iter().fold(b, B::start_timeout);
        if self.watch == Some(false) { b.watch(None) } else { b }
    }
}

/// Adds the tools of other MCP servers, as entries named `SERVER.TOOL`. `spec` is `{files?,
/// config?, inputs?, waitMs?, startTimeoutMs?, watch?, offerSampling?}`, and needs `files`,
/// `config` or both. `files` lists an MCP client's configuration files, and `config` is the JSON
/// that such a file holds.
///
/// The servers start when the catalog is built, and are ended when the catalog is freed. A server
/// that does not start is a problem in `kumiki_catalog_report`. A URL that starts with https needs
/// the feature `tls`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_mount(
    builder: Option<&kumiki_catalog_builder>,
    spec: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        let (builder, spec): (_, MountSpec) = (required(builder, "builder")?, spec.object("spec")?);
        if spec.files.is_empty() && spec.config.is_none() {
            return Err(Error::invalid("`spec` needs `files` or `config`"));
        }
        builder.change(|mut parts| {
            parts.mounts.push(spec.into_builder());
            parts
        })
    })
}

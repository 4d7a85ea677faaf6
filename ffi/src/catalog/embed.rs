//! Search by meaning.

use kumiki::catalog::SentenceModel;
use serde::Deserialize;

use super::builder::kumiki_catalog_builder;
use super::handle::kumiki_catalog;
use crate::boundary::{entry, required};
use crate::json::JsonPath;
use crate::result::{Error, kumiki_result};
use crate::text::kumiki_text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ModelSpec {
    folder: Option<JsonPath>,
    name: Option<String>,
    model_cache: Option<JsonPath>,
    vector_cache: Option<JsonPath>,
}

/// Loads a sentence model, so that searches rank by meaning as well as by keywords. `spec` is
/// `{folder | name and modelCache, vectorCache?}`.
///
/// A `name` such as `all-MiniLM-L6-v2` is downloaded from the Hugging Face hub into the directory
/// `modelCache`, unless it is already there. The directory `vectorCache` keeps the entries'
/// vectors, so that a restart embeds only what has changed.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_embed_model(
    builder: Option<&kumiki_catalog_builder>,
    spec: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| {
        let (builder, spec): (_, ModelSpec) = (required(builder, "builder")?, spec.object("spec")?);
        let model = match (spec.folder, spec.name, spec.model_cache) {
            (Some(folder), None, None) => SentenceModel::from_folder(folder.0)?,
            (None, Some(name), Some(cache)) => SentenceModel::from_hub(&name, cache.0)?,
            _ => {
                return Err(Error::invalid(
                    "`spec` needs either `folder`, or `name` and `modelCache`",
                ));
            }
        };
        builder.set(|builder| match spec.vector_cache {
            Some(cache) => builder.embedder(model).vector_cache(cache.0),
            None => builder.embedder(model),
        })
    })
}

/// Waits until searches rank by meaning too. Until then, searches rank by keywords and their
/// results say `"ranking": "keywords"`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_wait_for_vectors(
    catalog: Option<&kumiki_catalog>,
) -> kumiki_result {
    entry(|| Ok(required(catalog, "catalog")?.0.catalog()?.wait_for_vectors()?))
}

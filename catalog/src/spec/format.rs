//! The formats that a spec may be written in. Each is converted to JSON before it is read.

use std::path::Path;

use crate::text::Fault;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Json,
    #[cfg(feature = "toml")]
    Toml,
    #[cfg(feature = "yaml")]
    Yaml,
}

impl Format {
    /// The format that the extension of `path` names, if this build can read it.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            #[cfg(feature = "toml")]
            "toml" => Some(Self::Toml),
            #[cfg(feature = "yaml")]
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        }
    }

    /// `text` as JSON, or `None` if it is JSON already.
    pub(super) fn to_json(self, text: &str) -> Result<Option<String>, Fault> {
        // Text that looks like JSON is read as JSON whatever its extension. For example, the
        // location of a mounted tool called `read.yaml` ends in `.yaml`.
        if text
            .trim_start()
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with('"'))
        {
            return Ok(None);
        }
        match self {
            Self::Json => Ok(None),
            #[cfg(feature = "toml")]
            Self::Toml => crate::text::toml_as_json(text).map(Some),
            #[cfg(feature = "yaml")]
            Self::Yaml => yaml_as_json(text).map(Some),
        }
    }
}

#[cfg(feature = "yaml")]
fn yaml_as_json(text: &str) -> Result<String, Fault> {
    // As in YAML 1.2, `no` and `y` are words, so that they can be an `enum`'s choices.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    match serde_saphyr::from_str_with_options::<serde_json::Value>(text, options) {
        Ok(value) => Ok(value.to_string()),
        Err(error) => {
            let line = error.location().and_then(|place| usize::try_from(place.line()).ok());
            Err(Fault::new(line, error.to_string()))
        }
    }
}

//! Reads the members of an event leniently. A member that is missing or has another type reads as
//! empty, so that a change in a CLI's format loses a detail and does not fail the turn.

use serde_json::Value;

pub(super) trait Lenient {
    fn str(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
    /// A string, or the text blocks of a list.
    fn content(&self) -> String;
    /// A cost above 0. Agents report 0 for a model whose price they do not know.
    fn price(&self) -> Option<f64>;
}

impl Lenient for Value {
    fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn content(&self) -> String {
        if let Some(text) = self.as_str() {
            return text.to_owned();
        }
        let blocks = self.items().iter().filter_map(|block| block["text"].as_str());
        blocks.collect::<Vec<_>>().join("\n")
    }

    fn price(&self) -> Option<f64> {
        self.as_f64().filter(|cost| *cost > 0.0)
    }
}

pub(super) fn sum<const N: usize>(counts: [&Value; N]) -> u64 {
    counts.into_iter().map(Lenient::count).fold(0, u64::saturating_add)
}

//! Results too large to send at once. They are kept for a while, and given out in pages.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::json;
use serde_json::value::RawValue;

use crate::json::{self, Object, Raw, raw};
use crate::sync::lock;

/// What the URI of a kept result starts with. `/N` after its id names one page.
pub(super) const PREFIX: &str = "kumiki://results/";
/// The largest page. It is about 12,000 tokens, which clients pass to their model without cutting
/// it.
const MAX_PAGE_BYTES: usize = 48 << 10;
/// No page is smaller, so that any character fits on one.
const MIN_PAGE_BYTES: usize = 16;
/// When the kept results exceed this size, the oldest are dropped.
const MAX_KEPT_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct LargeResults(Mutex<VecDeque<Arc<Kept>>>);

pub(super) struct Kept {
    /// The result's URI, which is random so that it cannot be guessed.
    uri: String,
    /// Only the caller that made the call may read its result.
    caller: Option<Arc<str>>,
    json: Raw,
    /// What the pages are cut from: the result's text blocks, or else its JSON.
    text: Option<String>,
    page_bytes: usize,
}

impl LargeResults {
    /// Keeps `json`, which is a mounted tool's result or a handler's value.
    pub(super) fn keep(&self, json: Raw, caller: Option<&Arc<str>>, limit: usize) -> Arc<Kept> {
        let result = Object::of(Some(&json));
        let texts: Vec<_> =
            blocks(&result).filter_map(|block| Object::parse(block)?.text("text")).collect();
        // The text blocks are paged only if they make up over a quarter of the result. Otherwise
        // the bulk is elsewhere, so the JSON is paged.
        let text = Some(texts.join("\n")).filter(|text| text.len() * 4 > json.get().len());
        let kept = Arc::new(Kept {
            uri: format!("{PREFIX}{}", uuid::Uuid::new_v4().simple()),
            caller: caller.cloned(),
            json,
            text,
            page_bytes: (limit / 2).clamp(MIN_PAGE_BYTES, MAX_PAGE_BYTES),
        });
        let mut all = lock(&self.0);
        all.push_back(kept.clone());
        while all.len() > 1 && all.iter().map(|kept| kept.bytes()).sum::<usize>() > MAX_KEPT_BYTES {
            all.pop_front();
        }
        kept
    }

    /// The text that `uri` names, which is a whole result or one page. A page comes with a note
    /// that gives its number and how to get the next.
    pub(super) fn read(
        &self,
        uri: &str,
        caller: Option<&Arc<str>>,
    ) -> Result<(String, Option<String>), String> {
        let is_named =
            |kept: &&Arc<Kept>| uri.starts_with(&kept.uri) && kept.caller.as_ref() == caller;
        let kept = lock(&self.0).iter().find(is_named).cloned();
        let kept = kept.ok_or("no such result is kept; old results are dropped to make room")?;
        match &uri[kept.uri.len()..] {
            "" => Ok((kept.json.get().to_owned(), None)),
            page => {
                let number = page.strip_prefix('/').and_then(|number| number.parse().ok());
                let number = number.filter(|number| (1..=kept.pages()).contains(number));
                let number =
                    number.ok_or_else(|| format!("the pages are 1 to {}", kept.pages()))?;
                Ok((kept.page(number).to_owned(), Some(kept.note(number))))
            }
        }
    }
}

impl Kept {
    fn bytes(&self) -> usize {
        self.json.get().len() + self.text.as_ref().map_or(0, String::len)
    }

    fn text(&self) -> &str {
        self.text.as_deref().unwrap_or(self.json.get())
    }

    fn pages(&self) -> usize {
        self.text().len().div_ceil(self.page_bytes)
    }

    fn page(&self, number: usize) -> &str {
        let edge = |pages: usize| self.text().floor_char_boundary(pages * self.page_bytes);
        &self.text()[edge(number - 1)..edge(number)]
    }

    fn note(&self, number: usize) -> String {
        let (pages, uri) = (self.pages(), &self.uri);
        match number + 1 {
            next if next <= pages => format!(
                "This is page {number} of {pages}. For the next, read the resource {uri}/{next}, or \
                 give that URI to catalog_execute as `name`."
            ),
            _ => format!("This is page {number} of {pages}, the last."),
        }
    }

    /// What a client gets in the result's place: the first page, the other blocks that fit within
    /// `limit`, and a link to the whole.
    pub(super) fn summary(&self, limit: usize) -> Object<'static> {
        let (bytes, uri) = (self.json.get().len(), &self.uri);
        let note = format!(
            "The call ran, but its result has {bytes} bytes, too many to send at once. {}",
            self.note(1)
        );
        let mut content = vec![text_block(&note), text_block(self.page(1))];
        let mut room = limit.saturating_sub(self.page_bytes);
        let result = Object::of(Some(&self.json));
        for block in blocks(&result) {
            if Object::of(Some(block)).get("text").is_none() && block.get().len() <= room {
                room -= block.get().len();
                content.push(block.to_owned());
            }
        }
        content.push(raw(&json!({
            "type": "resource_link", "uri": uri, "name": "The whole result",
            "mimeType": "application/json", "size": bytes,
        })));
        let paged = json!({"uri": uri, "bytes": bytes, "pages": self.pages()});
        // Some clients show their model only `structuredContent`, so it repeats the note and the
        // page.
        let structured = json!({"paged": paged, "note": note, "page": self.page(1)});
        let mut summary =
            Object::default().with("content", &content).with("structuredContent", &structured);
        if let Some(meta) = result.get("_meta").filter(|meta| meta.get().len() <= room) {
            summary.set("_meta", meta);
        }
        summary
    }
}

/// The content blocks of a tool's result.
pub(super) fn blocks<'a>(result: &'a Object<'_>) -> impl Iterator<Item = &'a RawValue> {
    result.get("content").and_then(|content| json::items(content, usize::MAX)).into_iter().flatten()
}

pub(super) fn text_block(text: &str) -> Raw {
    raw(&Object::default().with("type", "text").with("text", text))
}

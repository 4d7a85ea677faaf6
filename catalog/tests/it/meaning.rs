//! Search by meaning, with an embedder whose meanings are three topics.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, RwLock};

use kumiki_catalog::{Catalog, CatalogBuilder, Embedder, ListRequest, Ranking};
use serde_json::json;
use tempfile::tempdir;

use crate::support::{names, with_specs};

#[derive(Default)]
struct Topics {
    embedded: AtomicUsize,
    /// Embedding waits while a test holds this, and fails while it is true.
    broken: RwLock<bool>,
}

impl Embedder for Topics {
    fn id(&self) -> &str {
        "topics"
    }

    fn embed(&self, texts: &[&str]) -> io::Result<Vec<Vec<f32>>> {
        if *self.broken.read().unwrap() {
            return Err(io::Error::other("the service is down"));
        }
        self.embedded.fetch_add(texts.len(), SeqCst);
        let topics = [["rain", "umbrella"], ["money", "invoice"], ["song", "music"]];
        let vector = |text: &&str| {
            topics.map(|words| f32::from(words.iter().any(|w| text.contains(w)))).into()
        };
        Ok(texts.iter().map(vector).collect())
    }
}

fn builder(topics: &Arc<Topics>, extra: &str) -> CatalogBuilder {
    let described = [("forecast", "Tells of rain."), ("bill", "Tells of money."), ("play", extra)];
    with_specs(described.map(|(name, text)| json!({"name": name, "description": text})))
        .embedder(topics.clone())
}

fn ranking(catalog: &Catalog, request: &ListRequest) -> Option<Ranking> {
    catalog.list(request).unwrap().ranking
}

#[test]
fn keywords_answer_until_the_vectors_are_ready_and_keep_their_pages() {
    let topics = Arc::<Topics>::default();
    let held = topics.broken.write().unwrap();
    let catalog = builder(&topics, "A song.").build().unwrap();
    let tells = ListRequest::new().query("tells umbrella").limit(1);
    let first = catalog.list(&tells).unwrap();
    assert_eq!((first.ranking, &*first.entries[0].name), (Some(Ranking::Keywords), "bill"));

    drop(held);
    catalog.wait_for_vectors().unwrap();
    assert_eq!(names(&catalog, tells.clone().cursor(first.next_cursor.unwrap())), ["forecast"]);
    assert_eq!(names(&catalog, tells.clone()), ["forecast"]);
    assert_eq!(json!(catalog.list(&tells).unwrap())["ranking"], "hybrid");
    assert_eq!(names(&catalog, ListRequest::new().query("an invoice")), ["bill"]);
    assert_eq!(catalog.list(&ListRequest::new().query("zebra")).unwrap().total, 0);
    assert_eq!(ranking(&catalog, &ListRequest::new()), None);
}

#[test]
fn a_restart_embeds_only_what_the_cache_lacks() {
    let dir = tempdir().unwrap();
    let embedded_by_a_start = |extra| {
        let topics = Arc::<Topics>::default();
        let catalog = builder(&topics, extra).vector_cache(dir.path()).build().unwrap();
        catalog.wait_for_vectors().unwrap();
        let embedded = topics.embedded.load(SeqCst);
        assert_eq!(names(&catalog, ListRequest::new().query("umbrella")), ["forecast"]);
        embedded
    };
    assert_eq!(["A song.", "A song.", "Music."].map(embedded_by_a_start), [3, 0, 1]);

    let file = std::fs::read_dir(dir.path()).unwrap().next().unwrap().unwrap().path();
    let mut bytes = std::fs::read(&file).unwrap();
    let last_float = bytes.len() - 10;
    bytes[last_float] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    assert_eq!(["Music.", "Music."].map(embedded_by_a_start), [1, 0]);
}

#[test]
fn a_failing_embedder_is_reported_and_tried_again_by_a_reload() {
    let topics = Arc::new(Topics { broken: true.into(), ..Topics::default() });
    let catalog = builder(&topics, "").build().unwrap();
    let rain = ListRequest::new().query("rain");
    assert!(catalog.wait_for_vectors().unwrap_err().to_string().contains("the service is down"));
    assert!(catalog.report().problems[0].cause.contains("keywords alone"));
    assert_eq!(ranking(&catalog, &rain), Some(Ranking::Keywords));

    *topics.broken.write().unwrap() = false;
    catalog.reload().unwrap();
    catalog.wait_for_vectors().unwrap();
    assert_eq!(ranking(&catalog, &rain), Some(Ranking::Hybrid));
    assert!(catalog.report().problems.is_empty());
}

use std::io;
use std::sync::Arc;

/// Turns text into vectors that point the same way when the texts mean the same.
///
/// With one, a search also finds entries that share no word with the query. The `embed` feature
/// has `SentenceModel`, which runs in this process; one of your own may call a service.
/// The methods may block, and are called from several threads at once.
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. Vectors are cached under this name, so it must change whenever they would.
    fn id(&self) -> &str;

    /// One vector for each text, all of one length. They need not be of unit length.
    fn embed(&self, texts: &[&str]) -> io::Result<Vec<Vec<f32>>>;

    /// The vector of a query, for models that treat one differently from what it looks for.
    fn embed_query(&self, query: &str) -> io::Result<Vec<f32>> {
        self.embed(&[query])?.pop().ok_or_else(|| io::Error::other("there is no vector"))
    }
}

impl<E: Embedder + ?Sized> Embedder for Arc<E> {
    fn id(&self) -> &str {
        (**self).id()
    }

    fn embed(&self, texts: &[&str]) -> io::Result<Vec<Vec<f32>>> {
        (**self).embed(texts)
    }

    fn embed_query(&self, query: &str) -> io::Result<Vec<f32>> {
        (**self).embed_query(query)
    }
}

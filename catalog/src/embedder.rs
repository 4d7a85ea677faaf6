use std::io;
use std::sync::Arc;

/// Turns text into vectors that point the same way when the texts mean the same.
///
/// With an embedder, a search also finds entries that share no word with the query. The `embed`
/// feature provides `SentenceModel`, which runs in this process. Your own embedder may call a
/// service instead. The methods may block, and are called from several threads at once.
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. Vectors are cached under this name, so the name must change whenever the
    /// model would give different vectors.
    fn id(&self) -> &str;

    /// Returns one vector for each text. All vectors must have the same number of dimensions, but
    /// need not be normalised.
    fn embed(&self, texts: &[&str]) -> io::Result<Vec<Vec<f32>>>;

    /// Returns the vector of a query. Override this if the model embeds queries differently from
    /// the texts that it searches.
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

use crate::error::{Error, Result};

/// Does `work` on Tokio's blocking pool. It runs to its end even if the caller stops waiting.
pub(crate) async fn on_pool<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::from_cause)?
}

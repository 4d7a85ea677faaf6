use std::pin::Pin;
use std::sync::Arc;

use crate::{BoxError, Output};

/// Runs the commands that an [`ActionExecutor`](crate::ActionExecutor) has let through: in a
/// container, on another machine, or not at all in a test.
///
/// An async closure that takes the words is a back end too. On a timeout or an abort the future is
/// dropped, and dropping it must end the command.
pub trait Backend: Send + Sync + 'static {
    /// Runs a program, `words[0]`, with its arguments. An error means that it could not be run.
    fn run(
        &self,
        words: Vec<String>,
    ) -> impl Future<Output = Result<CommandOutput, BoxError>> + Send;
}

impl<F, R> Backend for F
where
    F: Fn(Vec<String>) -> R + Send + Sync + 'static,
    R: Future<Output = Result<CommandOutput, BoxError>> + Send,
{
    fn run(
        &self,
        words: Vec<String>,
    ) -> impl Future<Output = Result<CommandOutput, BoxError>> + Send {
        self(words)
    }
}

/// How a command that a [`Backend`] ran has ended.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct CommandOutput {
    pub(super) exit_code: Option<i32>,
    pub(super) stdout: Output,
    pub(super) stderr: Output,
}

impl CommandOutput {
    /// A command that exited with `exit_code` or, given `None`, was ended by a signal.
    pub fn new(
        exit_code: Option<i32>,
        stdout: impl Into<String>,
        stderr: impl Into<String>,
    ) -> Self {
        let whole = |text| Output { text, omitted_bytes: 0 };
        Self { exit_code, stdout: whole(stdout.into()), stderr: whole(stderr.into()) }
    }
}

type Running = Pin<Box<dyn Future<Output = Result<CommandOutput, BoxError>> + Send>>;
pub(super) type AnyBackend = Arc<dyn Fn(Vec<String>) -> Running + Send + Sync>;

pub(super) fn erase(backend: impl Backend) -> AnyBackend {
    let backend = Arc::new(backend);
    Arc::new(move |words| {
        let backend = Arc::clone(&backend);
        Box::pin(async move { backend.run(words).await })
    })
}

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::{Agent, Launch, PromptVia, Request};
use crate::{Error, Result};

/// Any program as an agent. It gets the prompt, its standard output is the answer, and its exit
/// code decides the status. No shell is involved.
#[derive(Clone, Debug)]
pub struct CommandLine {
    name: String,
    program: OsString,
    args: Vec<OsString>,
}

impl CommandLine {
    /// A program without arguments. The agent's name is the program's file name. A relative path
    /// such as `./agent.sh` is resolved from the directory in which the agent works.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let program = program.as_ref();
        let name = Path::new(program).file_name().unwrap_or(program).to_string_lossy();
        Self { name: name.into_owned(), program: program.to_owned(), args: Vec::new() }
    }

    /// Appends arguments. They come before an invocation's extra arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }
}

impl Agent for CommandLine {
    fn name(&self) -> &str {
        &self.name
    }

    fn program(&self) -> &OsStr {
        &self.program
    }

    fn launch(&self, request: &Request<'_>) -> Result<Launch> {
        if request.model.is_some() {
            return Err(Error::invalid_input(
                "a plain command line has no model option: pass its own flag as an argument",
            ));
        }
        // Not every program understands `--`, so it is not added on the caller's behalf.
        let launch = Launch::new().args(&self.args).args(request.args);
        match request.prompt_via {
            PromptVia::Stdin => Ok(launch.stdin(request.prompt)),
            PromptVia::Argument
                if request.prompt.starts_with('-') && !launch.args.iter().any(|it| it == "--") =>
            {
                Err(Error::invalid_input(
                    "the prompt starts with `-` and would be read as a flag: \
                     end the arguments with `--`, or pass the prompt on stdin",
                ))
            }
            PromptVia::Argument => Ok(launch.arg(request.prompt)),
        }
    }
}

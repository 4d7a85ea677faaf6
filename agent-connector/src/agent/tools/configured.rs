//! Looks in a CLI's own configuration for what a turn's flags cannot override.
//!
//! The files are searched as text, since each CLI has its own dialect with comments. A needless
//! loss is better than a missed one.

use std::fs;
use std::path::PathBuf;

use super::{ToolRequest, ToolSetup};
use crate::{Error, Result};

/// The first of `files` whose text passes `test`. The text has no comment lines and no spaces.
pub(super) fn find(files: &[PathBuf], test: impl Fn(&str) -> bool) -> Option<&PathBuf> {
    files.iter().filter(|file| file.is_file()).find(|file| {
        // A file that cannot be read tells the CLI nothing either.
        let bytes = fs::read(file).unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let is_comment = |line: &str| line.starts_with('#') || line.starts_with("//");
        let lines = text.lines().filter(|line| !is_comment(line.trim_start()));
        test(&lines.flat_map(str::split_whitespace).collect::<String>())
    })
}

/// Refuses a server whose name is taken in one of `files`, for a CLI that would use the server in
/// the file and say nothing.
pub(super) fn refuse_taken_names(request: &ToolRequest<'_>, files: &[PathBuf]) -> Result<()> {
    for name in request.servers.keys() {
        let has_server = |text: &str| {
            let servers = text.split_once("\"mcpServers\"");
            servers.is_some_and(|(_, servers)| servers.contains(&format!("\"{name}\":{{")))
        };
        if let Some(file) = find(files, has_server) {
            return Err(Error::invalid_input(format!(
                "the name of the MCP server {name:?} is taken in {}: choose another",
                file.display()
            )));
        }
    }
    Ok(())
}

/// Reports a loss if one of `files` lists further working directories under `key`.
pub(super) fn report_directories(setup: ToolSetup, files: &[PathBuf], key: &str) -> ToolSetup {
    match find(files, |text| text.contains(&format!("\"{key}\":[\""))) {
        Some(file) => setup.looser(
            "configured-directories",
            format!("the file tools also reach the `{key}` of {}", file.display()),
        ),
        None => setup,
    }
}

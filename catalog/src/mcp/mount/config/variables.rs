//! The variables that each client replaces in a server's description.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::dialect::{Dialect, Origin};
use super::file::read_text;

pub(super) struct Variables<'a> {
    pub(super) origin: &'a Origin,
    /// The server's own `env`, which is searched before this process's environment. Wrappers such
    /// as mcp-remote are configured with `${NAME}` in their arguments and its value in `env`.
    pub(super) own: BTreeMap<String, String>,
}

impl Variables<'_> {
    /// Replaces every variable in `text`. Variables inside a substituted value are not replaced.
    pub(super) fn expand(&self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(start) = rest.find(['$', '{']) {
            expanded.push_str(&rest[..start]);
            rest = &rest[start..];
            let (length, value) = self.variable(rest).unwrap_or((1, Ok(rest[..1].to_owned())));
            expanded.push_str(&value?);
            rest = &rest[length..];
        }
        Ok(expanded + rest)
    }

    /// Like [`expand`](Self::expand), but for the value of an environment variable or a header.
    ///
    /// Only Gemini CLI replaces `$NAME` without braces. If the file's client is unknown, `$NAME` is
    /// replaced only where it is unambiguous: it is the whole last word of the value, and the
    /// variable is set.
    pub(super) fn expand_value(&self, text: &str) -> Result<String, String> {
        let (before, last_word) = text.split_at(text.rfind(' ').map_or(0, |space| space + 1));
        let name = last_word.strip_prefix('$').filter(|name| name_length(name) == name.len());
        match name.filter(|_| self.origin.dialect == Dialect::Shared).and_then(|n| self.get(n)) {
            Some(value) => Ok(self.expand(before)? + &value),
            None => self.expand(text),
        }
    }

    pub(super) fn required(&self, name: &str) -> Result<String, String> {
        self.get(name).ok_or_else(|| format!("uses ${{{name}}}, which is not set"))
    }

    /// The length and the value of the variable that `text` starts with, if it starts with one.
    fn variable(&self, text: &str) -> Option<(usize, Result<String, String>)> {
        let between = |opening: &str| {
            let (inside, _) = text.strip_prefix(opening)?.split_once('}')?;
            Some((opening.len() + inside.len() + 1, inside))
        };
        match self.origin.dialect {
            Dialect::Codex => None,
            Dialect::Opencode => match between("{env:") {
                Some((length, name)) => Some((length, self.required(name))),
                None => between("{file:").map(|(length, path)| (length, self.file(path))),
            },
            Dialect::Gemini if !text.starts_with("${") => {
                let name = text.strip_prefix('$').map(|rest| &rest[..name_length(rest)])?;
                // Gemini CLI leaves `$NAME` as it is if the variable is not set, since the text may
                // be part of a password or a shell command.
                self.get(name).map(|value| (name.len() + 1, Ok(value)))
            }
            _ => between("${").map(|(length, inside)| (length, self.braced(inside))),
        }
    }

    fn braced(&self, inside: &str) -> Result<String, String> {
        let shown = |path: &Path| Ok(path.display().to_string());
        if let Some(id) = inside.strip_prefix("input:") {
            let missing = || format!("uses ${{input:{id}}}, for which no value was given");
            return self.origin.inputs.get(id).cloned().ok_or_else(missing);
        }
        match inside {
            "workspaceFolder" | "workspaceRoot" | "workspacePath" => {
                shown(&self.origin.workspace())
            }
            "workspaceFolderBasename" => {
                shown(Path::new(self.origin.workspace().file_name().unwrap_or_default()))
            }
            "extensionPath" => shown(&self.origin.folder),
            "userHome" => shown(&std::env::home_dir().ok_or("uses ${userHome}, which is unknown")?),
            "pathSeparator" | "/" => Ok(MAIN_SEPARATOR_STR.to_owned()),
            _ => {
                let inside = inside.strip_prefix("env:").unwrap_or(inside);
                let Some((name, default)) = inside.split_once(":-") else {
                    return self.required(inside);
                };
                Ok(self.get(name).filter(|value| !value.is_empty()).unwrap_or(default.to_owned()))
            }
        }
    }

    fn file(&self, path: &str) -> Result<String, String> {
        let path = self.origin.folder.join(from_home(path));
        let unreadable = |fault| format!("uses the file {}: {fault}", path.display());
        Ok(read_text(&path).map_err(unreadable)?.trim().to_owned())
    }

    fn get(&self, name: &str) -> Option<String> {
        let is_named = |it: &str| it == name || cfg!(windows) && it.eq_ignore_ascii_case(name);
        let own = self.own.iter().find(|(it, _)| is_named(it));
        own.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok())
    }
}

fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// Expands a leading `~` in `path` to the home directory.
pub(super) fn from_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::danger::{caution, danger};
use super::unwrap::{self, Command, MAX_COMMANDS, MAX_DEPTH};

/// Which commands an [`ActionExecutor`](crate::ActionExecutor) runs.
///
/// By default it blocks commands that wreck a machine, such as `rm -rf /`, `mkfs` and `shutdown`,
/// even behind `sudo`, `env`, `sh -c` and their like. **A deny-list is not a sandbox.** It catches
/// accidents, but it cannot see what a program such as `python -c` will do.
///
/// A rule is a command's first words, separated by spaces: `git push` matches `git push origin`.
///
/// ```
/// use kumiki_agent_connector::{Policy, Ruling};
///
/// let policy = Policy::allow_only(["cargo", "git status"]).block(["cargo publish"]);
/// assert_eq!(policy.check(&["git", "status", "-s"], "/work"), Ruling::Allow);
/// assert!(matches!(policy.check(&["git", "push"], "/work"), Ruling::Block(_)));
/// assert!(matches!(policy.check(&["cargo", "-q", "publish"], "/work"), Ruling::Block(_)));
/// ```
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[must_use]
pub struct Policy {
    allow_only: Option<Vec<String>>,
    block: Vec<String>,
    warn: Vec<String>,
    warn_only: bool,
}

/// A [`Policy`]'s answer.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[must_use]
pub enum Ruling {
    /// Run it.
    Allow,
    /// Run it, and pass on these warnings.
    Warn(Vec<String>),
    /// Do not run it, for this reason.
    Block(String),
}

impl Policy {
    /// Blocks the built-in dangerous commands, and warns about some that are hard to undo.
    pub fn new() -> Self {
        Self::default()
    }

    /// Blocks every command that does not start with exactly the words of one of `rules`.
    ///
    /// What a listed `sudo` or `sh -c` runs must be listed too. A dangerous command stays blocked
    /// unless a rule spells it out: the rule `shutdown` permits a shutdown, but the rule `rm` does
    /// not permit `rm -rf /`.
    pub fn allow_only(rules: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { allow_only: Some(rules.into_iter().map(Into::into).collect()), ..Self::default() }
    }

    /// Also blocks these. The program may be in any directory, and other arguments may come
    /// between the rule's words.
    pub fn block(mut self, rules: impl IntoIterator<Item: Into<String>>) -> Self {
        self.block.extend(rules.into_iter().map(Into::into));
        self
    }

    /// Also warns about these, which are matched as for [`block`](Self::block).
    pub fn warn(mut self, rules: impl IntoIterator<Item: Into<String>>) -> Self {
        self.warn.extend(rules.into_iter().map(Into::into));
        self
    }

    /// Blocks nothing, and warns instead. This is for trying out rules in a dry run.
    pub fn dangerously_warn_only(mut self) -> Self {
        self.warn_only = true;
        self
    }

    /// Decides whether a program with its arguments may run in the absolute directory `dir`.
    ///
    /// If `dir` begins with a drive or a server, the rules about Windows' commands apply too.
    pub fn check(&self, words: &[impl AsRef<str>], dir: impl AsRef<Path>) -> Ruling {
        let words: Vec<_> = words.iter().map(|word| word.as_ref().to_owned()).collect();
        let dir = &*dir.as_ref().to_string_lossy();
        let commands = unwrap::commands(&words, dir);
        let objection = match &commands {
            Some(commands) => self.objection(commands, dir),
            None => Some(format!(
                "the line cannot be checked, because its commands are nested over {MAX_DEPTH} deep \
                 or it holds over {MAX_COMMANDS} of them"
            )),
        };
        let mut warnings = match objection {
            Some(reason) if !self.warn_only => return Ruling::Block(reason),
            objection => Vec::from_iter(objection),
        };
        for command in commands.iter().flatten() {
            let listed = find_rule(&self.warn, command).map(|rule| format!("matches `{rule}`"));
            for warning in caution(command).into_iter().chain(listed) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        if warnings.is_empty() { Ruling::Allow } else { Ruling::Warn(warnings) }
    }

    fn objection(&self, commands: &[Command], dir: &str) -> Option<String> {
        let rules: Vec<Vec<String>> = (self.allow_only.iter().flatten())
            .map(|rule| rule.split_whitespace().map(str::to_owned).collect())
            .collect();
        let starts_with = |command: &Command, rule: &[String]| {
            !rule.is_empty() && command.words.starts_with(rule)
        };
        // A rule such as `sudo reboot` also allows the commands inside it.
        let spelt_out: Vec<_> = (rules.iter())
            .filter(|rule| starts_with(&commands[0], rule))
            .flat_map(|rule| unwrap::commands(rule, dir).unwrap_or_default())
            .collect();
        let accepted: Vec<_> = spelt_out.iter().filter_map(danger).collect();

        commands.iter().find_map(|command| {
            if let Some(reason) = danger(command).filter(|reason| !accepted.contains(reason)) {
                return Some(reason);
            }
            if let Some(rule) = find_rule(&self.block, command) {
                return Some(format!("`{rule}` is blocked"));
            }
            let mut listed = rules.iter().chain(spelt_out.iter().map(|it| &it.words));
            let is_listed = listed.any(|rule| starts_with(command, rule));
            (self.allow_only.is_some() && !is_listed).then(|| {
                let start = &command.words[..command.words.len().min(3)];
                format!("`{}` is not on the allow-list", start.join(" "))
            })
        })
    }
}

fn find_rule<'a>(rules: &'a [String], command: &Command) -> Option<&'a String> {
    rules.iter().find(|rule| {
        let (mut wanted, mut args) = (rule.split_whitespace(), command.args().iter());
        wanted.next().is_some_and(|program| command.name_of(program) == command.program())
            && wanted.all(|word| args.any(|arg| arg == word))
    })
}

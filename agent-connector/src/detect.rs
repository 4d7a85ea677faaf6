//! Finding out which agents are installed.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::invoke::last_words;
use crate::process::{Capture, End, Flow, Process, Stream};
use crate::{Agent, Cli, Invocation};

/// The limit is generous because Gemini CLI needs 4 s on an idle machine, and several CLIs are
/// asked at once.
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_OUTPUT: usize = 16 << 10;

/// Whether an agent is installed. It says nothing about whether it is logged in.
#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Detection {
    /// The agent's name.
    pub agent: String,
    /// Whether the program was found and, if it was asked for its version, exited 0.
    pub is_available: bool,
    /// Where the program is.
    pub cli_path: Option<PathBuf>,
    /// The version number in its answer.
    pub version: Option<String>,
    /// Its whole answer to `--version`.
    pub raw_version_output: Option<String>,
    /// For a built-in CLI, the version whose behaviour was measured.
    pub measured_version: Option<String>,
    /// Whether `version` is not `measured_version`, so that flags and events may have changed. It
    /// is `None` unless both are known.
    pub version_differs: Option<bool>,
    /// When it was asked, in RFC 3339 form.
    pub detected_at: String,
    /// Why it is not available.
    pub error: Option<String>,
}

/// Looks for an agent on `PATH` and runs its `--version`, for at most 20 s.
///
/// A missing or broken program is not an error: it gives a [`Detection`] that says why it is not
/// available. To ask a program that is not on `PATH`, use [`Invocation::detect`].
pub async fn detect(agent: impl Agent) -> Detection {
    Invocation::new(agent).detect().await
}

/// Detects all the built-in CLIs at once. The results are in the order of [`Cli::ALL`].
pub async fn detect_all() -> Vec<Detection> {
    // The tasks are in a set so that they are cancelled when the caller's future is dropped.
    let tasks: tokio::task::JoinSet<_> =
        Cli::ALL.iter().map(|&cli| async move { (cli, detect(cli).await) }).collect();
    let mut found = tasks.join_all().await;
    found.sort_by_key(|(cli, _)| *cli);
    found.into_iter().map(|(_, detection)| detection).collect()
}

impl Invocation {
    /// Like [`detect`], but with this invocation's [`program`](Self::program), directory,
    /// environment and kill switch, and its timeout if that is under 20 s.
    pub async fn detect(&self) -> Detection {
        let name = self.agent().name();
        let measured = Cli::ALL.iter().find(|cli| cli.as_str() == name);
        let mut found = Detection {
            agent: name.to_owned(),
            is_available: false,
            cli_path: None,
            version: None,
            raw_version_output: None,
            measured_version: measured
                .filter(|_| self.agent().reports_version())
                .map(|cli| cli.measured_version().to_owned()),
            version_differs: None,
            detected_at: format!("{:.3}", Timestamp::now()),
            error: None,
        };
        found.error = self.probe(&mut found).await.err();
        found.is_available = found.error.is_none();
        let versions = found.version.as_ref().zip(found.measured_version.as_ref());
        found.version_differs = versions.map(|(version, measured)| version != measured);
        found
    }

    async fn probe(&self, found: &mut Detection) -> Result<(), String> {
        let mut process = self.bare_process().map_err(|error| error.to_string())?;
        let program = process.program.display().to_string();
        found.cli_path =
            Some(locate(&process).map_err(|why| format!("cannot find {program}: {why}"))?);
        if !self.agent().reports_version() {
            return Ok(());
        }
        process.args = vec!["--version".into()];
        process.timeout = process.timeout.min(TIMEOUT);

        let watch = self.watch();
        let stopped = |reason| format!("stopped by the kill switch: {reason}");
        watch.admit().await.map_err(stopped)?;
        let (mut stdout, mut stderr) = (Capture::new(MAX_OUTPUT), Capture::new(MAX_OUTPUT));
        let sink = |stream, bytes: &[u8]| {
            if stream == Stream::Stdout { &mut stdout } else { &mut stderr }.push(bytes);
            Flow::Continue
        };
        let exit = process.run(&watch, sink).await;
        let exit = exit.map_err(|cause| format!("cannot start {program}: {cause}"))?;
        let (stdout, stderr) = (stdout.finish().text, stderr.finish().text);
        let answer = if stdout.trim().is_empty() { &stderr } else { &stdout }.trim();
        found.raw_version_output = Some(answer.to_owned());

        let how = match (exit.end, exit.status.code) {
            (End::Exited, Some(0)) => {
                found.version = version_in(&anstream::adapter::strip_str(answer).to_string());
                return Ok(());
            }
            (End::Aborted(reason), _) => return Err(stopped(reason)),
            (End::Exited, Some(code)) => format!("exited with code {code}"),
            (End::Exited, None) => "was ended by a signal".into(),
            _ => format!("timed out after {:?}", process.timeout),
        };
        let words = last_words(&stderr);
        let colon = if words.is_empty() { "" } else { ": " };
        Err(format!("`{program} --version` {how}{colon}{words}"))
    }
}

fn locate(process: &Process) -> Result<PathBuf, String> {
    let path = process.resolve().map_err(|cause| cause.to_string())?;
    let path = process.dir.as_deref().map_or(path.clone(), |dir| dir.join(&path));
    match path.metadata() {
        Ok(file) if file.is_dir() => Err("it is a directory".into()),
        Ok(_) => Ok(path),
        Err(cause) => Err(cause.to_string()),
    }
}

/// The first word like `1.2.3` or `v1.2.3-beta.1`. Lines that look like a warning or an update
/// notice are searched last, because they may name another version.
fn version_in(output: &str) -> Option<String> {
    let is_notice = |line: &&str| {
        let line = line.to_ascii_lowercase();
        ["warn", "update", "deprecat", "notice"].iter().any(|word| line.contains(word))
    };
    let lines = output.lines().filter(|line| !is_notice(line)).chain(output.lines());
    let mut words = lines
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !".-+".contains(c)));
    words.find_map(|word| {
        let word = word.strip_prefix('v').unwrap_or(word).trim_end_matches('.');
        let numbers = word.split(['-', '+']).next()?;
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
        (numbers.contains('.') && numbers.split('.').all(is_number)).then(|| word.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn versions_are_found_in_untidy_answers() {
        for (output, version) in [
            ("2.1.358 (Claude Code)", Some("2.1.358")),
            ("codex-cli 0.177.3", Some("0.177.3")),
            ("\u{feff}tool/v1.2.0-beta.1+abc (linux)\r\n", Some("1.2.0-beta.1+abc")),
            ("Warning: Node 20.1.0 is old\n0.72.0", Some("0.72.0")),
            ("1.4.0 (update available: 2.0.0)", Some("1.4.0")),
            ("build 7, no number", None),
        ] {
            assert_eq!(version_in(output).as_deref(), version, "{output}");
        }
    }
}

//! Turns a program's output into events while it runs, and into a [`Turn`] when it has ended.

use serde_json::Value;

use super::last_words::last_words;
use super::{Listener, Turn};
use crate::agent::Ending;
use crate::process::{self, Capture, End, Flow, Lines, Stream};
use crate::{Agent, Cause, Event, EventReader, OutputFormat, Report, Status};

/// A longer line is not parsed. This also bounds the parsed value, which can be many times larger.
const MAX_EVENT: usize = 4 << 20;
const MAX_STDERR_LINE: usize = 16 << 10;

pub(super) struct Transcript<'a> {
    stdout: Capture,
    stderr: Capture,
    stdout_lines: Lines,
    stderr_lines: Lines,
    parser: Parser<'a>,
    /// Whether the agent has a reader. Only then is its error output searched for known phrases.
    is_known: bool,
}

struct Parser<'a> {
    reader: Option<Box<dyn EventReader>>,
    report: Report,
    listeners: &'a [Listener],
    events: u64,
    long_lines: u64,
    /// The lines so far of a JSON object that is spread over several.
    document: Vec<u8>,
}

impl<'a> Transcript<'a> {
    pub(super) fn new(
        agent: &dyn Agent,
        format: OutputFormat,
        capture_limit: usize,
        listeners: &'a [Listener],
    ) -> Self {
        let reader = agent.reader();
        Self {
            stdout: Capture::new(capture_limit),
            stderr: Capture::new(capture_limit),
            stdout_lines: Lines::new(MAX_EVENT),
            stderr_lines: Lines::new(MAX_STDERR_LINE),
            is_known: reader.is_some(),
            parser: Parser {
                reader: reader.filter(|_| format != OutputFormat::Text),
                report: Report::default(),
                listeners,
                events: 0,
                long_lines: 0,
                document: Vec::new(),
            },
        }
    }

    pub(super) fn push(&mut self, stream: Stream, bytes: &[u8]) -> Flow {
        let parser = &mut self.parser;
        let has_reader = parser.reader.is_some();
        match stream {
            Stream::Stdout => {
                self.stdout.push(bytes);
                if has_reader || !parser.listeners.is_empty() {
                    self.stdout_lines.push(bytes, |line, cut| parser.stdout(line, cut > 0));
                }
            }
            Stream::Stderr => {
                self.stderr.push(bytes);
                if has_reader {
                    self.stderr_lines.push(bytes, |line, _| parser.stderr(line));
                }
            }
        }
        if parser.report.ending.is_some() { Flow::Finished } else { Flow::Continue }
    }

    /// Fills in `turn`. After a timeout, its error holds only a note about any retry, and the
    /// caller puts the rest of the message before that.
    pub(super) fn finish(mut self, mut turn: Turn, end: &End, status: process::Status) -> Turn {
        let mut parser = self.parser;
        self.stdout_lines.finish(|line, cut| parser.stdout(line, cut > 0));
        parser.abandon_document();
        self.stderr_lines.finish(|line, _| parser.stderr(line));
        if *end == End::Exited {
            (turn.exit_code, turn.signal) = (status.code, status.signal);
            parser.read(|reader, report| reader.exit(status.code, report));
        }
        turn.stdout = self.stdout.finish();
        turn.stderr = self.stderr.finish();
        turn.contained = status.contained;
        turn.status_from_events = parser.reader.is_some();
        warn(&mut turn, &parser, end);

        let Report { text, session_id, model, usage, denied_tools, retry, ending, .. } =
            parser.report;
        turn = Turn { text, session_id, model, usage, denied_tools, ..turn };
        turn.model_answered = parser.report.model_answered;
        turn.was_retrying = retry.is_some() && ending.is_none();
        if !turn.status_from_events {
            turn.text.clone_from(&turn.stdout.text);
            let streams = [&turn.stdout, &turn.stderr];
            turn.model_answered = streams.iter().any(|output| !output.text.is_empty());
        }

        match (end, ending) {
            (End::Aborted(reason), _) => turn.ended(Status::Aborted, None, reason.clone()),
            (End::TimedOut | End::Stalled, _) => {
                let stalled = (*end == End::Stalled).then_some(Cause::Stalled);
                let (cause, message) = retry.unzip();
                let detail = message.map(|it| format!(" while retrying: {it}")).unwrap_or_default();
                turn.ended(Status::TimedOut, cause.or(stalled), detail)
            }
            (_, Some(Ending::Completed)) => Turn { status: Status::Completed, ..turn },
            (_, Some(Ending::Failed(cause, error))) => {
                turn.ended(Status::Failed, Some(cause), error)
            }
            _ if !turn.status_from_events && turn.exit_code == Some(0) => {
                Turn { status: Status::Completed, ..turn }
            }
            _ => {
                let (cause, error) = explain(&turn, self.is_known, parser.events > 0);
                turn.ended(Status::Failed, Some(cause), error)
            }
        }
    }
}

impl Parser<'_> {
    fn stdout(&mut self, line: &[u8], is_cut: bool) {
        if self.reader.is_some() {
            self.long_lines += u64::from(is_cut);
            let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
            if !is_cut && let Some(event) = parse(json) {
                return self.event(event);
            }
            if let Some(event) = self.continue_document(line) {
                return self.event(event);
            }
        }
        if !self.listeners.is_empty() && self.document.is_empty() {
            self.emit(&Event::Line { text: String::from_utf8_lossy(line).into_owned(), is_cut });
        }
    }

    /// Gathers an indented object, such as Gemini CLI's summary, if that is the first thing printed.
    fn continue_document(&mut self, line: &[u8]) -> Option<Value> {
        let is_start = self.document.is_empty() && self.events == 0 && line == b"{";
        let is_inside = !self.document.is_empty() && (line.starts_with(b" ") || line == b"}");
        if !(is_start || is_inside) || self.document.len() + line.len() > MAX_EVENT {
            self.abandon_document();
            return None;
        }
        self.document.extend_from_slice(line);
        self.document.push(b'\n');
        let event = (line == b"}").then(|| parse(&self.document)).flatten()?;
        self.document.clear();
        Some(event)
    }

    /// Passes the gathered lines to the listeners as plain lines, because they were not a JSON
    /// object.
    fn abandon_document(&mut self) {
        for line in String::from_utf8_lossy(&std::mem::take(&mut self.document)).lines() {
            self.emit(&Event::Line { text: line.to_owned(), is_cut: false });
        }
    }

    fn event(&mut self, value: Value) {
        self.abandon_document();
        self.events += 1;
        if self.read(|reader, report| reader.event(&value, report)) == 0 {
            self.emit(&Event::Other { value });
        }
    }

    fn stderr(&mut self, line: &[u8]) {
        self.read(|reader, report| reader.stderr(&String::from_utf8_lossy(line), report));
    }

    /// Calls `step` with the reader, emits the events that it added, and returns their number.
    fn read(&mut self, step: impl FnOnce(&mut dyn EventReader, &mut Report)) -> usize {
        let Some(reader) = &mut self.reader else { return 0 };
        step(&mut **reader, &mut self.report);
        let events = std::mem::take(&mut self.report.events);
        events.iter().for_each(|event| self.emit(event));
        events.len()
    }

    fn emit(&self, event: &Event) {
        self.listeners.iter().for_each(|listener| listener(event));
    }
}

fn parse(json: &[u8]) -> Option<Value> {
    if !json.starts_with(b"{") {
        return None;
    }
    let text = String::from_utf8_lossy(json);
    serde_json::from_str(&text).or_else(|_| serde_json::from_str(&mend_surrogates(&text))).ok()
}

/// Replaces each escaped half of a surrogate pair that stands alone with U+FFFD. JavaScript prints
/// such a half when it cuts a string inside a character, and strict JSON parsers refuse it.
fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        mended.push_str(if is_lone { "\u{fffd}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    mended + rest
}

fn warn(turn: &mut Turn, parser: &Parser<'_>, end: &End) {
    turn.warnings.extend_from_slice(&parser.report.warnings);
    for (name, output) in [("stdout", &turn.stdout), ("stderr", &turn.stderr)] {
        if output.omitted_bytes > 0 {
            let bytes = output.omitted_bytes;
            turn.warnings.push(format!("{bytes} bytes were cut from the middle of {name}"));
        }
    }
    if parser.long_lines > 0 {
        let lines = parser.long_lines;
        turn.warnings.push(format!("{lines} line(s) over 4 MiB were not read as events"));
    }
    if parser.report.is_text_cut {
        turn.warnings.push("the answer was cut after 4 MiB".into());
    }
    if *end == End::Lingered {
        turn.warnings.push("the agent stayed on after its final event and was stopped".into());
    }
}

/// The cause and the message for a program that ended without saying that it had completed or
/// failed.
fn explain(turn: &Turn, is_known: bool, has_events: bool) -> (Cause, String) {
    let mut words = last_words(&turn.stderr.text);
    if words.is_empty() && is_known && !has_events {
        words = last_words(&turn.stdout.text);
    }
    // Known phrases count only if the model has not answered yet. After that, standard error also
    // holds many errors that did not stop the agent.
    let had_begun = turn.status_from_events && turn.model_answered;
    let recognised = Cause::from_last_words(&words).filter(|_| !had_begun);
    let cause = match (turn.exit_code, recognised) {
        (None, _) => Cause::Interrupted,
        _ if !is_known => Cause::ExitCode,
        // Shells and Node report SIGHUP, SIGINT, SIGKILL and SIGTERM with these codes.
        (Some(129 | 130 | 137 | 143), _) => Cause::Interrupted,
        (Some(127), _) if !has_events => Cause::NotInstalled,
        (Some(0), _) => Cause::Incomplete,
        (_, Some(cause)) => cause,
        _ if !turn.status_from_events => Cause::ExitCode,
        _ if has_events => Cause::Incomplete,
        _ => Cause::Startup,
    };
    let how = match (turn.exit_code, turn.signal) {
        (Some(code), _) => format!("exited with code {code}"),
        (None, Some(signal)) => format!("was ended by signal {signal}"),
        (None, None) => "was ended by a signal".into(),
    };
    let when = if cause == Cause::Incomplete { " without a final event" } else { "" };
    let colon = if words.is_empty() { "" } else { ": " };
    (cause, format!("{} {how}{when}{colon}{words}", turn.agent))
}

//! Finding the commands inside a command: behind `sudo`, in `sh -c`, after `find -exec`.

use super::paths::resolve;
use super::windows;
use super::windows::unwrap::Inner;
use super::words::{Script, Token};

/// How deep commands may be wrapped in one another.
pub(super) const MAX_DEPTH: usize = 16;
/// How many commands one line may hold.
pub(super) const MAX_COMMANDS: usize = 10_000;

/// One program with its arguments, as it would be run.
#[derive(Debug, Default)]
pub(super) struct Command {
    pub(super) words: Vec<String>,
    /// Where it would run, allowing for any `cd` before it.
    pub(super) dir: String,
    /// The targets of its `>` redirections.
    pub(super) writes: Vec<String>,
    /// The program whose output is piped into it.
    pub(super) piped_from: Option<String>,
}

impl Command {
    pub(super) fn program(&self) -> String {
        self.words.first().map(|word| self.name_of(word)).unwrap_or_default()
    }

    /// The name by which rules know the program `word`, if it were run where this command is.
    pub(super) fn name_of(&self, word: &str) -> String {
        let name = program_name(word);
        match name.rsplit_once('.') {
            Some((stem, "bat" | "cmd" | "com")) if self.is_on_windows() => stem.to_owned(),
            _ => name,
        }
    }

    pub(super) fn is_on_windows(&self) -> bool {
        windows::paths::is_absolute(&self.dir)
    }

    pub(super) fn args(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

/// A program's name without its directory, in lower case for file systems that ignore case.
pub(super) fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_ascii_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

pub(super) fn is_shell(program: &str) -> bool {
    ["ash", "bash", "csh", "dash", "fish", "ksh", "sh", "tcsh", "zsh"].contains(&program)
}

/// Lists the command `words`, and then every command that it would run. Returns `None` if they
/// exceed [`MAX_DEPTH`] or [`MAX_COMMANDS`].
pub(super) fn commands(words: &[String], dir: &str) -> Option<Vec<Command>> {
    let mut found = Vec::new();
    let command = Command { words: words.to_vec(), dir: dir.to_owned(), ..Command::default() };
    visit(command, 0, &mut found)?;
    Some(found)
}

fn visit(command: Command, depth: usize, found: &mut Vec<Command>) -> Option<()> {
    if depth > MAX_DEPTH || found.len() == MAX_COMMANDS {
        return None;
    }
    let inner = inner_commands(&command, depth)?;
    found.push(command);
    inner.into_iter().try_for_each(|command| visit(command, depth + 1, found))
}

/// A program that runs its remaining arguments.
struct Wrapper {
    names: &'static [&'static str],
    /// Its one-letter options that take a value.
    short: &'static str,
    /// Its long options that take a value.
    long: &'static [&'static str],
    /// How many words stand between its options and the command.
    operands: usize,
}

const fn wrapper(
    names: &'static [&'static str],
    short: &'static str,
    long: &'static [&'static str],
    operands: usize,
) -> Wrapper {
    Wrapper { names, short, long, operands }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper(
        &["sudo", "doas", "pkexec", "run0", "runuser"],
        "CDRTUghprtu",
        &["chdir", "chroot", "close-from", "group", "host", "prompt", "role", "type", "user"],
        0,
    ),
    wrapper(&["env"], "CPSau", &["argv0", "chdir", "split-string", "unset"], 0),
    wrapper(&["builtin", "busybox", "command", "eval", "nohup", "setsid", "toybox"], "", &[], 0),
    wrapper(&["exec"], "a", &[], 0),
    wrapper(&["nice", "ionice"], "cn", &["adjustment", "class", "classdata"], 0),
    wrapper(&["time", "strace", "stdbuf"], "eio", &["error", "format", "input", "output"], 0),
    wrapper(&["unshare", "systemd-run"], "", &[], 0),
    wrapper(&["watch"], "n", &["interval"], 0),
    wrapper(&["xargs"], "EILPadns", &["arg-file", "delimiter", "max-args", "max-procs"], 0),
    wrapper(&["timeout"], "ks", &["kill-after", "signal"], 1),
    wrapper(&["chroot", "chrt", "taskset"], "", &["groups", "userspec"], 1),
    wrapper(&["flock"], "Ew", &["timeout"], 1),
    wrapper(&["ssh"], "BDEFIJLOQRSWbceilmopw", &[], 1),
];

fn inner_commands(outer: &Command, depth: usize) -> Option<Vec<Command>> {
    let (program, args) = (outer.program(), outer.args());
    let simple = |words: &[String], dir: String| Command {
        words: words.to_vec(),
        dir,
        writes: Vec::new(),
        piped_from: outer.piped_from.clone(),
    };
    if outer.is_on_windows()
        && let Some(inner) = windows::unwrap::inner(&program, args)
    {
        return match inner {
            Inner::Script(text, dialect) => {
                commands_of(windows::words::read(&text, dialect), &outer.dir, depth)
            }
            Inner::LinuxScript(text) => script_commands(&text, &outer.dir, depth),
            Inner::Words([]) => Some(Vec::new()),
            Inner::Words(words) => Some(vec![simple(words, outer.dir.clone())]),
        };
    }
    if let Some(script) = script_argument(&program, args) {
        return script_commands(script, &outer.dir, depth);
    }
    if program == "find" {
        let clauses = args.split(|arg| ["-exec", "-execdir", "-ok", "-okdir"].contains(&&**arg));
        let commands = clauses.skip(1).filter_map(|it| it.split(|w| w == ";" || w == "+").next());
        return Some(commands.map(|words| simple(words, outer.dir.clone())).collect());
    }
    let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.names.contains(&&*program)) else {
        return Some(Vec::new());
    };
    let (options, rest) = wrapper.parse(args);
    let value =
        |names: &[&str]| options.iter().find(|(name, _)| names.contains(name)).map(|it| it.1);
    let chdir = if program == "env" { "C" } else { "D" };
    let dir = resolve(&outer.dir, value(&[chdir, "chdir"]).unwrap_or_default());
    match &*program {
        "command" if args.first().is_some_and(|arg| arg.eq_ignore_ascii_case("-v")) => Some(vec![]),
        // These join their arguments and hand them to a shell.
        "eval" | "ssh" | "watch" => script_commands(&rest.join(" "), &dir, depth),
        "env" if let Some(line) = value(&["S", "split-string"]) => {
            script_commands(&format!("{line} {}", rest.join(" ")), &dir, depth)
        }
        _ if rest.is_empty() => Some(Vec::new()),
        _ => Some(vec![simple(rest, dir)]),
    }
}

impl Wrapper {
    /// The options that have values, and the command that follows.
    fn parse<'a>(&self, mut args: &'a [String]) -> (Vec<(&'a str, &'a str)>, &'a [String]) {
        let mut options = Vec::new();
        let mut operands = self.operands;
        while let [arg, rest @ ..] = args {
            let option = if let Some(long) = arg.strip_prefix("--") {
                long.split_once('=').or(self.long.contains(&long).then_some((long, "")))
            } else if let Some(letters) = arg.strip_prefix('-') {
                let at = letters.find(|letter| self.short.contains(letter));
                at.map(|at| (&letters[at..=at], &letters[at + 1..]))
            } else if is_assignment(arg) {
                None
            } else if operands > 0 {
                operands -= 1;
                None
            } else {
                break;
            };
            args = rest;
            match (option, rest) {
                (Some((name, "")), [value, rest @ ..]) if !arg.ends_with('=') => {
                    options.push((name, &**value));
                    args = rest;
                }
                _ => options.extend(option),
            }
        }
        (options, args)
    }
}

/// The text after `-c`, for programs that run it as a script.
fn script_argument<'a>(program: &str, args: &'a [String]) -> Option<&'a str> {
    let takes_script = match program {
        "su" | "script" => true,
        // These have a second form, in which a later `-c` belongs to the wrapped command.
        "runuser" => !args.iter().any(|arg| arg == "-u" || arg.starts_with("--user")),
        "flock" => args.iter().rev().nth(1).is_some_and(|arg| arg == "-c" || arg == "--command"),
        _ => is_shell(program),
    };
    if !takes_script {
        return None;
    }
    if let Some(script) = args.iter().find_map(|arg| arg.strip_prefix("--command=")) {
        return Some(script);
    }
    let is_dash_c = |arg: &String| {
        arg == "--command" || arg.starts_with('-') && !arg.starts_with("--") && arg.contains('c')
    };
    let mut rest = args[args.iter().position(is_dash_c)?..].iter();
    while let Some(arg) = rest.next() {
        if !arg.starts_with(['-', '+']) {
            return Some(arg);
        }
        // `-o` takes the name of a setting.
        if arg.ends_with(['o', 'O']) {
            rest.next();
        }
    }
    None
}

fn script_commands(text: &str, dir: &str, depth: usize) -> Option<Vec<Command>> {
    commands_of(Script::read(text), dir, depth)
}

fn commands_of(script: Script, dir: &str, depth: usize) -> Option<Vec<Command>> {
    const KEYWORDS: &[&str] =
        &["!", "do", "done", "elif", "else", "fi", "if", "then", "until", "while", "{", "}"];
    if depth > MAX_DEPTH {
        return None;
    }
    let mut commands = Vec::new();
    let mut current = Command { dir: dir.to_owned(), ..Command::default() };
    let mut redirection = None;
    for token in script.tokens.into_iter().chain([Token::Operator(';')]) {
        match (token, redirection.take()) {
            (Token::Word(target), Some('>')) => current.writes.push(target),
            (Token::Word(_), Some(_)) => {}
            (Token::Word(word), None) => {
                let is_prefix = KEYWORDS.contains(&&*word) || is_assignment(&word);
                if !(is_prefix && current.words.is_empty()) {
                    current.words.push(word);
                }
            }
            (Token::Operator(operator @ ('<' | '>')), _) => redirection = Some(operator),
            // In `2>&1` and `>|`, the `&` and the `|` are part of the redirection.
            (Token::Operator('&' | '|'), Some(operator)) => redirection = Some(operator),
            (Token::Operator(operator), _) => {
                let piped_from = (operator == '|').then(|| current.program());
                let next = Command { dir: dir_after(&current), piped_from, ..Command::default() };
                let done = std::mem::replace(&mut current, next);
                if !done.words.is_empty() || !done.writes.is_empty() {
                    commands.push(done);
                }
                if commands.len() > MAX_COMMANDS {
                    return None;
                }
            }
        }
    }
    for inner in &script.substitutions {
        let inner = match script.dialect {
            Some(dialect) => windows::words::read(inner, dialect),
            None => Script::read(inner),
        };
        commands.extend(commands_of(inner, dir, depth + 1)?);
        if commands.len() > MAX_COMMANDS {
            return None;
        }
    }
    Some(commands)
}

fn dir_after(command: &Command) -> String {
    if command.is_on_windows()
        && let Some(target) = windows::unwrap::destination(&command.program(), &command.words)
    {
        return resolve(&command.dir, target);
    }
    if !["cd", "pushd"].contains(&&*command.program()) {
        return command.dir.clone();
    }
    let target = command.args().iter().find(|arg| !arg.starts_with('-'));
    resolve(&command.dir, target.map_or("~", String::as_str))
}

fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

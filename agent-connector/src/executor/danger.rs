//! The built-in rules about single commands.

use super::paths::{is_fatal_to_write, is_vital};
use super::unwrap::{Command, is_shell, program_name};
use super::windows;

/// What `command` would do that is almost never meant, if anything.
pub(super) fn danger(command: &Command) -> Option<String> {
    let (program, args) = (command.program(), Args(command.args()));
    let vital = |word: &&str| is_vital(&command.dir, word);
    let fatal = |word: &&str| is_fatal_to_write(&command.dir, word);
    let overwrite = |target: &str| format!("overwrite {target}");
    if let Some(target) = command.writes.iter().map(String::as_str).find(fatal) {
        return Some(format!("a redirection would {}", overwrite(target)));
    }
    let is_recursive = args.has_flag(if program == "rm" { "rR" } else { "R" }, "--recursive");
    let stop = || "stop or restart the machine".to_owned();
    let effect = match &*program {
        "rm" if args.has_flag("", "--no-preserve-root") => Some("be allowed to delete /".into()),
        "rm" => args
            .operands()
            .find(|it| fatal(it) || vital(it) && (is_recursive || it.ends_with('*')))
            .map(|target| format!("delete {target}")),
        "find" if deletes(&args) && !is_filtered(&args) => {
            let mut roots = args.0.iter().map(String::as_str).filter(|arg| !is_find_option(arg));
            let first = roots.next().filter(|arg| !arg.starts_with('-')).unwrap_or(".");
            let mut roots = [first].into_iter().chain(roots.take_while(|it| !it.starts_with('-')));
            roots.find(vital).map(|root| format!("delete everything in {root}"))
        }
        "rsync" if args.0.iter().any(|arg| arg.starts_with("--delete")) => {
            args.operands().last().filter(vital).map(|target| format!("empty {target}"))
        }
        "chmod" | "chown" | "chgrp" if is_recursive => {
            let mut targets = args.operands().skip(usize::from(args.operands().count() > 1));
            targets.find(vital).map(|target| format!("change all of {target}"))
        }
        "mv" if !args.has_flag("t", "--target-directory") => {
            let mut sources = args.operands().take(args.operands().count().saturating_sub(1));
            // A single file in /etc may be moved, because renaming one is routine.
            let is_setting = |it: &str| it.starts_with("/etc/") && !it.ends_with(['/', '*']);
            sources.find(|it| vital(it) && !is_setting(it)).map(|it| format!("move {it} away"))
        }
        "dd" => args.operands().filter_map(|it| it.strip_prefix("of=")).find(fatal).map(overwrite),
        "shred" | "tee" | "truncate" => args.operands().find(fatal).map(overwrite),
        "cp" => args.operands().last().filter(fatal).map(overwrite),
        "blkdiscard" | "mkdosfs" | "mke2fs" | "mkfs" | "mkntfs" | "mkswap" | "newfs" | "wipefs" => {
            Some("erase a file system".into())
        }
        _ if program.starts_with("mkfs.") => Some("erase a file system".into()),
        "format" if args.operands().any(|it| it.len() == 2 && it.ends_with(':')) => {
            Some("erase a drive".into())
        }
        "diskutil" if args.operands().any(|it| it.to_ascii_lowercase().starts_with("erase")) => {
            Some("erase a drive".into())
        }
        "cfdisk" | "fdisk" | "gdisk" | "parted" | "sfdisk" | "sgdisk" => {
            (!args.has_flag("l", "--list")).then(|| "repartition a disk".into())
        }
        "halt" | "poweroff" | "reboot" | "shutdown" => Some(stop()),
        "init" | "telinit" => args.has_operand(&["0", "1", "6"]).then(stop),
        "loginctl" | "systemctl" => args
            .has_operand(&["emergency", "halt", "kexec", "poweroff", "reboot", "rescue"])
            .then(stop),
        "killall5" => Some("signal every process".into()),
        // The first argument is skipped because a `-1` there is a signal, as in `kill -1 1234`.
        "kill" if args.0.iter().skip(1).any(|it| it == "-1") => Some("signal every process".into()),
        "kill" if args.0.last().is_some_and(|it| it == "1") => Some("signal init".into()),
        _ if is_shell(&program) && args.0.iter().any(|it| is_fork_bomb(it)) => {
            Some("start a fork bomb".into())
        }
        _ if is_shell(&program)
            && matches!(command.piped_from.as_deref(), Some("curl" | "wget")) =>
        {
            Some("run an unchecked download".into())
        }
        _ => None,
    };
    let effect =
        effect.or_else(|| command.is_on_windows().then(|| windows::danger::danger(command))?);
    effect.map(|effect| format!("{program} would {effect}"))
}

/// What `command` would do that is often meant but hard to undo, if anything.
pub(super) fn caution(command: &Command) -> Option<String> {
    let (program, args) = (command.program(), Args(command.args()));
    let effect = match &*program {
        "doas" | "pkexec" | "run0" | "su" | "sudo" => "runs a command as another user",
        "rm" if args.has_flag("rR", "--recursive") => "deletes whole directories",
        "find" if deletes(&args) => "deletes what it finds",
        "chmod" if args.has_operand(&["777", "0777"]) => "lets everyone write",
        "git" if args.has_operand(&["push"]) && args.has_flag("f", "--force") => {
            "overwrites remote history"
        }
        "git" if args.has_operand(&["reset"]) && args.has_flag("", "--hard") => {
            "discards uncommitted work"
        }
        "git" if args.has_operand(&["clean"]) && args.has_flag("f", "--force") => {
            "deletes untracked files"
        }
        _ if command.is_on_windows() => windows::danger::caution(command)?,
        _ => return None,
    };
    Some(format!("{program} {effect}"))
}

/// Arguments as GNU programs read them: flags anywhere before `--`, joined or abbreviated.
struct Args<'a>(&'a [String]);

impl<'a> Args<'a> {
    fn has_flag(&self, letters: &str, long: &str) -> bool {
        self.0.iter().take_while(|arg| *arg != "--").any(|arg| match arg.strip_prefix('-') {
            Some(rest) if rest.starts_with('-') => {
                long.starts_with(arg.split('=').next().unwrap_or(arg))
            }
            Some(rest) => rest.contains(|letter| letters.contains(letter)),
            None => false,
        })
    }

    fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let end = self.0.iter().position(|arg| arg == "--").unwrap_or(self.0.len());
        let before = self.0[..end].iter().filter(|arg| !arg.starts_with('-'));
        before.chain(self.0[end..].iter().skip(1)).map(String::as_str)
    }

    fn has_operand(&self, any: &[&str]) -> bool {
        self.operands().any(|operand| any.contains(&operand))
    }
}

fn deletes(find: &Args<'_>) -> bool {
    let runs_rm = |pair: &[String]| pair[0].starts_with("-exec") && program_name(&pair[1]) == "rm";
    find.0.iter().any(|arg| arg == "-delete") || find.0.windows(2).any(runs_rm)
}

fn is_filtered(find: &Args<'_>) -> bool {
    const TESTS: &[&str] =
        &["-atime", "-empty", "-iname", "-mmin", "-mtime", "-name", "-path", "-regex", "-size"];
    find.0.windows(2).any(|pair| TESTS.contains(&&*pair[0]) && pair[1] != "*")
}

fn is_find_option(arg: &str) -> bool {
    ["-H", "-L", "-P"].contains(&arg)
}

/// Whether `script` defines a function that pipes itself into itself, such as `:(){ :|:& };:`.
fn is_fork_bomb(script: &str) -> bool {
    let dense: String = script.split_whitespace().collect();
    let mut pieces = dense.split("(){");
    let mut before = pieces.next().unwrap_or_default();
    pieces.any(|body| {
        let is_bomb = body.split_once('|').is_some_and(|(name, rest)| {
            !name.is_empty() && before.ends_with(name) && rest.starts_with(name)
        });
        before = body;
        is_bomb
    })
}

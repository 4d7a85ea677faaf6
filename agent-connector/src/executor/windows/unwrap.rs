//! Finding what `cmd`, PowerShell, `start` and their like would run.

use super::paths::drive;
use super::words::Dialect;

/// What a command passes on to be run.
pub(in crate::executor) enum Inner<'a> {
    Script(String, Dialect),
    Words(&'a [String]),
    /// A script for the shell of a Linux system inside this one.
    LinuxScript(String),
}

pub(in crate::executor) fn inner<'a>(program: &str, args: &'a [String]) -> Option<Inner<'a>> {
    let is_switch = |arg: &&String| arg.starts_with(['/', '-']);
    let after_switches = &args[args.iter().take_while(is_switch).count()..];
    Some(match program {
        "cmd" => Inner::Script(cmd_script(args)?, Dialect::Cmd),
        "powershell" | "pwsh" => Inner::Script(powershell_script(args)?, Dialect::PowerShell),
        "iex" | "invoke-expression" => Inner::Script(after_switches.join(" "), Dialect::PowerShell),
        "runas" => Inner::Script(after_switches.join(" "), Dialect::Cmd),
        "call" | "gsudo" => Inner::Words(after_switches),
        "start" | "start-process" | "saps" => {
            // The window's title is skipped. It comes before the command, and is often empty.
            let is_title =
                |arg: &&String| arg.is_empty() || arg.contains(' ') && !arg.contains('\\');
            let skipped = args.iter().take_while(|arg| is_switch(arg) || is_title(arg)).count();
            let words = args[skipped..].iter().filter(|arg| !is_parameter(arg, "argumentlist", 1));
            Inner::Script(words.cloned().collect::<Vec<_>>().join(" "), Dialect::Cmd)
        }
        "wsl" => {
            let takes_value =
                |arg: &str| ["--cd", "--distribution", "--user", "-d", "-u"].contains(&arg);
            let mut rest = args;
            while let [option, after @ ..] = rest
                && option.starts_with('-')
            {
                rest = after.get(usize::from(takes_value(option))..)?;
            }
            Inner::LinuxScript(rest.join(" "))
        }
        // These words begin the condition of an `if`. They look like programs here because
        // `commands_of` drops the `if` itself, and `/i` is read as a path to the program `i`.
        "not" | "i" => Inner::Words(args),
        "defined" | "errorlevel" | "exist" => Inner::Words(args.get(1..)?),
        _ if program.contains("==") => Inner::Words(args),
        _ => return None,
    })
}

/// The script that follows `/c`, `/k` or `/r`. These switches need no space after them.
fn cmd_script(args: &[String]) -> Option<String> {
    let (index, at) = args.iter().enumerate().find_map(|(index, arg)| {
        let arg = arg.to_ascii_lowercase();
        let at = ["/c", "/k", "/r"].iter().filter_map(|switch| arg.find(switch)).min();
        Some((index, at.filter(|_| arg.starts_with('/'))?))
    })?;
    let (joined, rest) = (&args[index][at + 2..], &args[index + 1..]);
    // If the script is several words, those with spaces get quotes, as they do on their way to
    // `cmd`.
    let requote = |word: &String| match word.is_empty() || rest.len() > 1 && word.contains(' ') {
        true => format!("\"{word}\""),
        false => word.clone(),
    };
    Some(format!("{joined} {}", rest.iter().map(requote).collect::<Vec<_>>().join(" ")))
}

/// The script that follows PowerShell's own parameters, or `None` if `-File` names a script file.
fn powershell_script(mut args: &[String]) -> Option<String> {
    const WITH_VALUES: [(&str, usize); 8] = [
        ("ep", 2),
        ("executionpolicy", 2),
        ("inputformat", 2),
        ("outputformat", 1),
        ("version", 1),
        ("wd", 2),
        ("windowstyle", 1),
        ("workingdirectory", 2),
    ];
    while let [arg, rest @ ..] = args
        && arg.starts_with(['-', '/'])
    {
        if is_parameter(arg, "command", 1) {
            return Some(rest.join(" "));
        } else if is_parameter(arg, "file", 1) {
            return None;
        }
        let has_value = WITH_VALUES.iter().any(|(name, least)| is_parameter(arg, name, *least));
        args = rest.get(usize::from(has_value)..)?;
    }
    Some(args.join(" "))
}

/// Whether `arg` is PowerShell's parameter `name`, which may be cut down to `least` letters.
pub(super) fn is_parameter(arg: &str, name: &str, least: usize) -> bool {
    let Some(given) = arg.strip_prefix(['-', '/']) else { return false };
    let given = given.split(':').next().unwrap_or(given).to_ascii_lowercase();
    given.len() >= least && name.starts_with(&given)
}

/// Where a command moves to, if it changes the directory or the drive.
pub(in crate::executor) fn destination<'a>(program: &str, words: &'a [String]) -> Option<&'a str> {
    const MOVERS: [&str; 6] = ["cd", "chdir", "push-location", "pushd", "set-location", "sl"];
    let (first, args) = words.split_first()?;
    if drive(first).is_some_and(|(_, rest)| rest.is_empty()) {
        return Some(first);
    }
    let is_option = |arg: &&String| arg.starts_with('-') || arg.eq_ignore_ascii_case("/d");
    args.iter().find(|arg| !is_option(arg)).filter(|_| MOVERS.contains(&program)).map(|it| &**it)
}

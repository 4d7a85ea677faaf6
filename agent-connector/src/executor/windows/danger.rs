//! The built-in rules about single Windows commands.

use super::paths::is_vital;
use super::unwrap::is_parameter;
use crate::executor::unwrap::Command;

/// `cmd`'s commands that delete, and PowerShell's names for `Remove-Item`.
const DELETERS: [&str; 7] = ["del", "erase", "rd", "remove-item", "ri", "rm", "rmdir"];

/// What `command` would do that is almost never meant, as words that follow "would".
pub(in crate::executor) fn danger(command: &Command) -> Option<String> {
    let (program, args) = (command.program(), Args(command.args()));
    let vital = |word: &&str| is_vital(&command.dir, word);
    let always = |effect: &str| Some(effect.to_owned());
    match &*program {
        _ if DELETERS.contains(&&*program) => {
            // `del` needs no switch to reach inside a directory, because it deletes the files in
            // one that it is given.
            let reaches_inside = args.is_recursive() || ["del", "erase"].contains(&&*program);
            let mut targets = args.operands().filter(|it| reaches_inside || it.ends_with('*'));
            targets.find(vital).map(|target| format!("delete {target}"))
        }
        "robocopy" if args.has_switch("mir") || args.has_switch("purge") => {
            args.operands().nth(1).filter(vital).map(|target| format!("empty {target}"))
        }
        "move" | "move-item" | "ren" | "rename" | "rename-item" => {
            args.operands().next().filter(vital).map(|source| format!("move {source} away"))
        }
        "icacls" | "takeown" if args.has_switch("t") || args.has_switch("r") => {
            args.operands().find(vital).map(|target| format!("change all of {target}"))
        }
        "format" if args.operands().any(|it| vital(&it)) => always("erase a drive"),
        "clear-disk" | "format-volume" | "initialize-disk" | "remove-partition" => {
            always("erase a drive")
        }
        "diskpart" => always("repartition a disk"),
        "restart-computer" | "stop-computer" => always("stop or restart the machine"),
        "bcdedit" if !args.0.is_empty() && !args.has_switch("enum") && !args.has_switch("v") => {
            always("change how the machine starts")
        }
        "vssadmin" | "wbadmin" if args.has_operand("delete") => always("delete backups"),
        "wmic" if args.has_operand("shadowcopy") && args.has_operand("delete") => {
            always("delete backups")
        }
        "reg" if args.has_operand("delete") && !args.has_switch("v") && !args.has_switch("ve") => {
            let is_near_root = |key: &&str| key.trim_end_matches('\\').matches('\\').count() < 2;
            args.operands().nth(1).filter(is_near_root).map(|key| format!("delete {key}"))
        }
        "taskkill" | "stop-process" => {
            const CRITICAL: [&str; 7] =
                ["*", "csrss", "lsass", "services", "smss", "svchost", "wininit"];
            let name = |it: &str| it.to_ascii_lowercase().trim_end_matches(".exe").to_owned();
            let is_narrowed = args.has_switch("fi");
            let critical =
                args.operands().find(|it| !is_narrowed && CRITICAL.contains(&&*name(it)));
            critical.map(|process| format!("end {process}, which the system needs"))
        }
        "iex" | "invoke-expression" | "cmd" | "powershell" | "pwsh"
            if command.piped_from.as_deref().is_some_and(is_downloader) =>
        {
            always("run an unchecked download")
        }
        "powershell" | "pwsh" => {
            let ends_parameters =
                |it: &&String| is_parameter(it, "command", 1) || is_parameter(it, "file", 1);
            let mut parameters = args.0.iter().take_while(|it| !ends_parameters(it));
            parameters
                .any(|it| is_parameter(it, "encodedcommand", 1) || is_parameter(it, "ec", 2))
                .then(|| "run an encoded script, which cannot be checked".into())
        }
        _ => None,
    }
}

/// What `command` does that is often meant but hard to undo.
pub(in crate::executor) fn caution(command: &Command) -> Option<&'static str> {
    let (program, args) = (command.program(), Args(command.args()));
    match &*program {
        "gsudo" | "runas" => Some("runs a command as another user"),
        "reg" if args.has_operand("delete") => Some("deletes from the registry"),
        "robocopy" if args.has_switch("mir") || args.has_switch("purge") => {
            Some("deletes what the source lacks")
        }
        _ if DELETERS.contains(&&*program) && args.is_recursive() => {
            Some("deletes whole directories")
        }
        _ => None,
    }
}

fn is_downloader(program: &str) -> bool {
    ["curl", "invoke-restmethod", "invoke-webrequest", "irm", "iwr", "wget"].contains(&program)
}

/// Arguments as `cmd` and PowerShell read them. Case is ignored, and `/s/q` is two switches.
struct Args<'a>(&'a [String]);

impl<'a> Args<'a> {
    fn has_switch(&self, name: &str) -> bool {
        let switches = self.0.iter().filter_map(|arg| arg.strip_prefix('/'));
        switches.flat_map(|arg| arg.split('/')).any(|it| it.eq_ignore_ascii_case(name))
    }

    fn is_recursive(&self) -> bool {
        let is_recurse = |arg: &String| arg.starts_with('-') && is_parameter(arg, "recurse", 1);
        self.has_switch("s") || self.0.iter().any(is_recurse)
    }

    /// The arguments that are not switches. They include the values of parameters, whether those
    /// are written `-Path x` or `-Path:x`.
    fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0.iter().filter_map(|arg| match arg.strip_prefix('-') {
            Some(parameter) => parameter.split_once(':').map(|(_, value)| value),
            None => (arg == "/" || !arg.starts_with('/')).then_some(arg),
        })
    }

    fn has_operand(&self, word: &str) -> bool {
        self.operands().any(|it| it.eq_ignore_ascii_case(word))
    }
}

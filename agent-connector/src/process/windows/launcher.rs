//! Finding and starting a program on Windows, so that `cmd` never interprets an argument.
//!
//! The agent connector and the catalog each have this file, and the two must stay the same.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::windows::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The extensions of files that Windows can start, in the order of its usual `PATHEXT`.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];
/// The characters that no quoting protects from `cmd`. It acts on them either at once, or when a
/// batch file uses the argument.
const SPECIAL: [char; 10] = ['"', '%', '!', '^', '&', '|', '<', '>', '\r', '\n'];
/// The longest command for `cmd`. Its limit is 8,191 characters, and some are needed for quoting.
const MAX_CMD_LINE: usize = 8000;
/// How much of a batch file is read to see whether it is one of npm's shims, which are under 1 KiB.
const MAX_SHIM: u64 = 16 << 10;

/// The file that `program` names. A bare name is looked for on `path` and then among the system's
/// own programs, but never in `dir`, where someone else may have put a file of that name.
pub(crate) fn find_program(program: &Path, path: &OsStr, dir: &Path) -> Option<PathBuf> {
    if program.components().nth(1).is_some() {
        let file = path::absolute(dir.join(program)).ok()?;
        return Some(with_extension(&file).unwrap_or(file));
    }
    let listed = env::split_paths(path).filter(|entry| !entry.as_os_str().is_empty());
    let system = env::var_os("SystemRoot").map(|root| Path::new(&root).join("System32"));
    listed
        .chain(system)
        .find_map(|entry| with_extension(&path::absolute(dir.join(entry).join(program)).ok()?))
}

/// A file without an extension is never chosen, because npm puts a shell script of that name beside
/// each shim.
fn with_extension(file: &Path) -> Option<PathBuf> {
    if has_extension(file, &EXTENSIONS) {
        return file.is_file().then(|| file.to_owned());
    }
    EXTENSIONS.iter().map(|it| file.with_added_extension(it)).find(|file| file.is_file())
}

fn has_extension(file: &Path, any: &[&str]) -> bool {
    file.extension().is_some_and(|found| any.iter().any(|it| found.eq_ignore_ascii_case(it)))
}

/// A command that gives exactly `args` to `file`, which [`find_program`] found with `path`.
///
/// If `file` is one of npm's shims, the program behind it is started directly. Any other batch file
/// needs `cmd`, so an argument that `cmd` would act on is refused.
pub(super) fn command(
    file: &Path,
    args: &[impl AsRef<OsStr>],
    path: &OsStr,
    dir: &Path,
) -> io::Result<Command> {
    let args: Vec<_> = args.iter().map(AsRef::as_ref).collect();
    if has_extension(file, &["bat", "cmd"]) {
        // A missing file is reported here, because `cmd` would report it only by its exit code.
        fs::metadata(file)?;
    }
    let Some(shim) = Shim::read(file) else { return direct_command(file, &args) };
    let Some(interpreter) = &shim.interpreter else { return direct_command(&shim.target, &args) };
    let beside = file.with_file_name(format!("{interpreter}.exe"));
    let found =
        if beside.is_file() { Some(beside) } else { find_program(interpreter.as_ref(), path, dir) };
    let interpreter = found.ok_or_else(|| {
        let problem = format!("{} needs {interpreter}, which is not on PATH", file.display());
        io::Error::new(io::ErrorKind::NotFound, problem)
    })?;
    let options = shim.options.iter().map(OsStr::new);
    let words: Vec<_> = options.chain([shim.target.as_os_str()]).chain(args).collect();
    direct_command(&interpreter, &words)
}

fn direct_command(file: &Path, args: &[&OsStr]) -> io::Result<Command> {
    let mut command = Command::new(file);
    let is_cmd = file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("cmd.exe"));
    if is_cmd
        && let [switches @ .., run, script] = args
        && run.eq_ignore_ascii_case("/c")
        && switches.iter().all(|it| it.as_encoded_bytes().starts_with(b"/"))
        && !switches.iter().any(|it| it.eq_ignore_ascii_case("/c"))
    {
        // As with `sh -c`, the caller has written a script. `cmd` knows no escape for its quotes,
        // but with `/s` it takes whatever is between the outer two.
        let quote = OsStr::new("\"");
        command
            .args(switches)
            .args(["/s", "/c"])
            .raw_arg([quote, script, quote].join(OsStr::new("")));
        return Ok(command);
    }
    if is_cmd || has_extension(file, &["bat", "cmd"]) {
        check_for_cmd(file, args)?;
    }
    command.args(args);
    Ok(command)
}

/// The error never quotes an argument, because an argument may be secret.
fn check_for_cmd(file: &Path, args: &[&OsStr]) -> io::Result<()> {
    let mut length = file.as_os_str().len();
    for (index, arg) in args.iter().enumerate() {
        let arg = arg.to_string_lossy();
        length += arg.encode_utf16().count() + r#" """#.len();
        let fault = match arg.chars().find(|it| SPECIAL.contains(it)) {
            Some(special) => format!("contains {special:?}, which cmd would interpret"),
            None if length > MAX_CMD_LINE => "makes the line too long for cmd".into(),
            None => continue,
        };
        let problem = format!(
            "argument {} of {} {fault}: pass the text another way, or start the real program",
            index + 1,
            file.display()
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    Ok(())
}

/// What a batch file that npm wrote would start.
struct Shim {
    /// The program in the target's `#!` line, if it has one.
    interpreter: Option<String>,
    options: Vec<String>,
    target: PathBuf,
}

impl Shim {
    /// `None` unless `file` is a shim that does no more than start its target.
    fn read(file: &Path) -> Option<Self> {
        if !has_extension(file, &["cmd"]) {
            return None;
        }
        let text = io::read_to_string(fs::File::open(file).ok()?.take(MAX_SHIM)).ok()?;
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let (last, head) = lines.split_last()?;
        let call = last.strip_suffix("%*")?.trim_end();
        let shim = Self::of_package(head, call).or_else(|| Self::of_npm_itself(head, call))?;
        Some(Self { target: path::absolute(file.parent()?.join(&shim.target)).ok()?, ..shim })
    }

    fn of_package(head: &[&str], call: &str) -> Option<Self> {
        #[rustfmt::skip]
        const PREAMBLE: [&str; 8] = [
            "@ECHO off", "GOTO start", ":find_dp0", "SET dp0=%~dp0", "EXIT /b", ":start", "SETLOCAL",
            "CALL :find_dp0",
        ];
        let (before, target) = call.strip_suffix('"')?.rsplit_once(r#""%dp0%\"#)?;
        let (interpreter, options) = match head.strip_prefix(&PREAMBLE)? {
            [] if before.is_empty() => (None, ""),
            [exists, _, ") ELSE (", ..] => {
                let name =
                    exists.strip_prefix(r#"IF EXIST "%dp0%\"#)?.strip_suffix(r#".exe" ("#)?;
                (Some(name.to_owned()), before.split_once(r#""%_prog%""#)?.1)
            }
            _ => return None,
        };
        if target.contains(['"', '%']) || options.contains(SPECIAL) {
            return None;
        }
        let options = options.split_whitespace().map(str::to_owned).collect();
        Some(Self { interpreter, options, target: target.into() })
    }

    /// `npm.cmd` and `npx.cmd`, as they come with Node.js.
    fn of_npm_itself(head: &[&str], call: &str) -> Option<Self> {
        let variable = call.strip_prefix(r#""%NODE_EXE%" "%"#)?.strip_suffix(r#"%""#)?;
        let setting = format!(r#"SET "{variable}=%~dp0\"#);
        let target = head.iter().find_map(|line| line.strip_prefix(&setting)?.strip_suffix('"'))?;
        Some(Self { interpreter: Some("node".into()), options: Vec::new(), target: target.into() })
    }
}

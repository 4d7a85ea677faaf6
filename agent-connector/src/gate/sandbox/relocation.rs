//! Rewrites the paths that an environment has recorded, so that they lead to the environment's copy
//! and to the sandbox's tree.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::gate::tree::Naming;
use crate::gate::tree::platform::{remove_file, symlink};

const MAX_TEXT_BYTES: u64 = 4 << 20;

/// Directories, and where their copies are.
#[derive(Clone, Debug, Default)]
pub(super) struct Relocation(pub Vec<(PathBuf, PathBuf)>);

impl Relocation {
    /// Where `path` is after the move, if it has moved.
    pub(super) fn path(&self, path: &Path) -> Option<PathBuf> {
        let moved = |(from, to): &(PathBuf, PathBuf)| {
            Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
        };
        self.0.iter().find_map(moved)
    }

    /// Rewrites one copied file or link in place, and returns whether it did.
    ///
    /// In an environment, only the few files that record paths are read. Elsewhere every text file
    /// is read, because a build system that kept the workspace's path would build the workspace and
    /// write to it.
    pub(super) fn apply(
        &self,
        file: &Path,
        is_link: bool,
        is_environment: bool,
    ) -> io::Result<bool> {
        if self.0.is_empty() {
            return Ok(false);
        }
        if is_link {
            let Some(target) = self.path(&fs::read_link(file)?) else { return Ok(false) };
            remove_file(file)?;
            return symlink(target, file).map(|()| true);
        }
        if is_environment && !records_paths(file) {
            return Ok(false);
        }
        let is_in_scripts = file.parent().is_some_and(|dir| dir.ends_with("Scripts"));
        if is_environment && is_in_scripts && file.extension().is_some_and(|it| it == "exe") {
            return self.apply_to_launcher(file);
        }
        let Some(text) = read_text(file)?.and_then(|text| self.text(&text, Naming::HOST)) else {
            return Ok(false);
        };
        let permissions = fs::metadata(file)?.permissions();
        remove_file(file)?;
        fs::write(file, with_usable_shebang(text))?;
        fs::set_permissions(file, permissions).map(|()| true)
    }

    /// Rewrites or removes a Windows launcher, the small program that starts an installed command.
    /// A launcher names its Python, and the original Python would load the workspace's code. Pip's
    /// launchers keep the path in a `#!` line before an archive at their end, and that line can be
    /// rewritten to any length. Any other launcher that names a moved directory is removed, because
    /// a missing program is at least noticed.
    fn apply_to_launcher(&self, file: &Path) -> io::Result<bool> {
        if fs::metadata(file)?.len() > MAX_TEXT_BYTES {
            return Ok(false);
        }
        let program = fs::read(file)?;
        let line = shebang_of_launcher(&program).unwrap_or_default();
        let (before, after) = (&program[..line.start], &program[line.end..]);
        if self.text(before, Naming::HOST).or_else(|| self.text(after, Naming::HOST)).is_some() {
            return remove_file(file).map(|()| true);
        }
        let Some(line) = self.text(&program[line], Naming::HOST) else { return Ok(false) };
        let python = line[2..].trim_ascii();
        let quote: &[u8] = if python.starts_with(b"\"") { b"" } else { b"\"" };
        remove_file(file)?;
        fs::write(file, [before, b"#!", quote, python, quote, b"\n", after].concat()).map(|()| true)
    }

    /// Returns `text` with each moved directory replaced by its copy, or `None` if it names none.
    fn text(&self, text: &[u8], naming: Naming) -> Option<Vec<u8>> {
        let mut places = Vec::new();
        for (from, to) in &self.0 {
            let found = places_of(text, from, naming).into_iter();
            places.extend(found.map(|(at, separator)| (at.start, at.end, spelled(to, separator))));
        }
        places.sort();
        let (mut rewritten, mut done) = (Vec::new(), 0);
        for (start, end, to) in places {
            if start >= done {
                rewritten.extend([&text[done..start], &to].concat());
                done = end;
            }
        }
        (done > 0).then(|| [&rewritten, &text[done..]].concat())
    }
}

/// Finds each place where `text` names `dir`, and the separator that is used there for `\`. On
/// Windows the separator may also be `/`, as in a URL, or `\\`, as in a string literal.
pub(super) fn places_of(
    text: &[u8],
    dir: &Path,
    naming: Naming,
) -> Vec<(Range<usize>, &'static [u8])> {
    let is_name = |at: usize| {
        text.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
    };
    let separators: &[&[u8]] =
        if naming == Naming::Windows { &[br"\", br"\\", b"/"] } else { &[br"\"] };
    // Only ASCII is folded, which keeps every byte in its place.
    let fold = |bytes| match naming {
        Naming::Exact => Cow::Borrowed(bytes),
        _ => Cow::Owned(<[u8]>::to_ascii_lowercase(bytes)),
    };
    let (folded, mut places) = (fold(text), Vec::new());
    for separator in separators {
        let mut dir = spelled(dir, separator);
        if naming != Naming::Exact {
            dir.make_ascii_lowercase();
        }
        for start in memmem::find_iter(&folded, &dir) {
            // A compiler's `-I/path` and `-L/path` begin a path in the middle of a word.
            let follows_flag = text[..start].ends_with(b"-I") || text[..start].ends_with(b"-L");
            if (follows_flag || !is_name(start.wrapping_sub(1))) && !is_name(start + dir.len()) {
                places.push((start..start + dir.len(), *separator));
            }
        }
    }
    places
}

fn spelled(path: &Path, separator: &[u8]) -> Vec<u8> {
    let names = path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'\\');
    names.collect::<Vec<_>>().join(separator)
}

fn shebang_of_launcher(program: &[u8]) -> Option<Range<usize>> {
    let end = memmem::rfind(program, b"\nPK\x03\x04")? + 1;
    Some(memmem::rfind(&program[..end], b"#!")?..end)
}

/// Whether `file`, in an environment, may hold absolute paths. That is true of launch scripts,
/// editable installs, and the records that pip, uv and pnpm keep of them.
fn records_paths(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let dir = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    matches!(&*dir, "bin" | "Scripts" | ".bin" | "site-packages" | "node_modules")
        || name == "direct_url.json"
}

fn read_text(file: &Path) -> io::Result<Option<Vec<u8>>> {
    let (mut file, mut text) = (File::open(file)?, Vec::new());
    file.by_ref().take(1024).read_to_end(&mut text)?;
    if text.contains(&0) || file.metadata()?.len() > MAX_TEXT_BYTES {
        return Ok(None);
    }
    file.read_to_end(&mut text)?;
    Ok((!text.contains(&0)).then_some(text))
}

/// Makes a Python script start through the shell if its `#!` line is too long or has a space,
/// because the kernel would cut the line short or split it. The shell command is written so that
/// Python reads it as a string and ignores it.
fn with_usable_shebang(script: Vec<u8>) -> Vec<u8> {
    const LONGEST_LINE: usize = 127;
    let end = memchr::memchr(b'\n', &script).unwrap_or(script.len());
    let line = String::from_utf8_lossy(&script[..end]);
    let names_python = |path: &&str| {
        path.rsplit_once("/bin/python").is_some_and(|(_, version)| !version.contains(' '))
    };
    match line.strip_prefix("#!").filter(names_python) {
        Some(python) if python.contains(' ') || end > LONGEST_LINE => {
            let start = format!("#!/bin/sh\n\"exec\" \"{python}\" \"$0\" \"$@\"");
            [start.as_bytes(), &script[end..]].concat()
        }
        _ => script,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_move() {
        let relocation = Relocation(vec![("/work/a".into(), "/copy/work/a".into())]);
        let text = b"/work/a 'file:///work/a/src' -I/work/a /work/ab /other/work/a /work/a.old";
        let moved = "/copy/work/a 'file:///copy/work/a/src' -I/copy/work/a /work/ab /other/work/a /work/a.old";
        assert_eq!(
            String::from_utf8(relocation.text(text, Naming::Exact).unwrap()).unwrap(),
            moved
        );
        assert_eq!(relocation.text(b"/work/ab", Naming::Exact), None);
    }

    #[test]
    fn a_windows_path_moves_however_it_is_written() {
        let relocation = Relocation(vec![(r"C:\Work\a".into(), r"D:\Copy".into())]);
        let text = br"c:\work\A\src 'C:\\Work\\a\\x' file:///C:/Work/a C:\Work\ab";
        let moved = br"D:\Copy\src 'D:\\Copy\\x' file:///D:/Copy C:\Work\ab";
        assert_eq!(relocation.text(text, Naming::Windows).unwrap(), moved);
    }

    #[test]
    fn a_launcher_leads_to_the_copy_or_is_removed() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("Scripts")).unwrap();
        let file = dir.path().join("Scripts/tool.exe");
        let relocation = Relocation(vec![("/work".into(), "/a copy".into())]);
        for (before, after) in [
            ("MZ\0#!/work/py\r\nPK\x03\x04", Some("MZ\0#!\"/a copy/py\"\nPK\x03\x04")),
            ("MZ\0#!/other/py\nPK\x03\x04", Some("MZ\0#!/other/py\nPK\x03\x04")),
            ("MZ\0/work/py\0", None),
        ] {
            fs::write(&file, before).unwrap();
            relocation.apply(&file, false, true).unwrap();
            assert_eq!(fs::read_to_string(&file).ok().as_deref(), after);
        }
    }
}

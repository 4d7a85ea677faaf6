//! Makes the paths that an environment has recorded lead to its copy, and to the sandbox's tree.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::gate::tree::platform::symlink;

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
    /// In an environment only the few files that record paths are read. Elsewhere every text file
    /// is, since a build system that remembered the workspace would build that, and write to it.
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
            fs::remove_file(file)?;
            return symlink(target, file).map(|()| true);
        }
        if is_environment && !records_paths(file) {
            return Ok(false);
        }
        let Some(text) = read_text(file)?.and_then(|text| self.text(&text)) else {
            return Ok(false);
        };
        let permissions = fs::metadata(file)?.permissions();
        fs::remove_file(file)?;
        fs::write(file, with_usable_shebang(text))?;
        fs::set_permissions(file, permissions).map(|()| true)
    }

    /// `None` if the text names no moved directory.
    fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        let is_name = |at: usize| {
            text.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
        };
        let mut places = Vec::new();
        for (from, to) in &self.0 {
            let from = from.as_os_str().as_encoded_bytes();
            for start in memmem::find_iter(text, from) {
                // A compiler's `-I/path` and `-L/path` begin a path in the middle of a word.
                let follows_flag = text[..start].ends_with(b"-I") || text[..start].ends_with(b"-L");
                if (follows_flag || !is_name(start.wrapping_sub(1))) && !is_name(start + from.len())
                {
                    places.push((start, start + from.len(), to));
                }
            }
        }
        places.sort();
        let (mut rewritten, mut done) = (Vec::new(), 0);
        for (start, end, to) in places {
            if start >= done {
                rewritten.extend([&text[done..start], to.as_os_str().as_encoded_bytes()].concat());
                done = end;
            }
        }
        (done > 0).then(|| [&rewritten, &text[done..]].concat())
    }
}

/// Launch scripts, editable installs, and the records that pip, uv and pnpm keep of them.
fn records_paths(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let dir = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    matches!(&*dir, "bin" | ".bin" | "site-packages" | "node_modules") || name == "direct_url.json"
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

/// The kernel cuts a long `#!` line short and splits it at a space. A Python script whose line has
/// become like that is started through the shell instead, by a line that Python reads as a string.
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
        assert_eq!(String::from_utf8(relocation.text(text).unwrap()).unwrap(), moved);
        assert_eq!(relocation.text(b"/work/ab"), None);
    }
}

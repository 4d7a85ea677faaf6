//! Which file names a system can hold, and which spellings it treats as the same name. Everything
//! here is a pure function, so the rules of all systems can be tested on any system.

use std::borrow::Cow;
use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use super::RelPath;

/// The rules of a system's usual file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    /// A name is any bytes, and equals only itself.
    Exact,
    /// APFS ignores case and Unicode normalisation.
    Apple,
    /// NTFS ignores case, and Windows gives many names a meaning of its own.
    Windows,
}

impl Naming {
    pub(crate) const HOST: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_vendor = "apple") {
        Self::Apple
    } else {
        Self::Exact
    };

    /// A form of a path or a glob that is equal for all the spellings of one name.
    pub(crate) fn fold(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Exact => text.into(),
            _ if text.is_ascii() => text.to_ascii_lowercase().into(),
            Self::Apple => {
                let visible = text.nfd().filter(|letter| !is_invisible(*letter));
                let upper = visible.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
                upper.flat_map(char::to_lowercase).nfd().collect()
            }
            // NTFS maps one letter to one, so `ß` is not `ss`.
            Self::Windows => text
                .chars()
                .map(|letter| only(letter.to_uppercase()).unwrap_or(letter).to_ascii_lowercase())
                .collect(),
        }
    }

    pub(crate) fn fold_bytes(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Exact {
            return bytes.into();
        }
        self.fold(&String::from_utf8_lossy(bytes)).into_owned().into_bytes().into()
    }

    /// Whether the last part of `path` is `name`, in any spelling.
    pub(crate) fn is_named(self, path: &RelPath, name: &str) -> bool {
        *self.fold_bytes(path.name_bytes()) == *self.fold(name).as_bytes()
    }

    /// Why this system cannot have a file at `path`, if it cannot.
    pub(crate) fn objection(self, path: &RelPath) -> Option<&'static str> {
        if self == Self::Exact {
            return None;
        }
        match str::from_utf8(path.as_bytes()) {
            Err(_) => Some("it is not UTF-8"),
            Ok(path) if self == Self::Windows => path.split('/').find_map(windows_objection),
            Ok(_) => None,
        }
    }

    /// Whether the last part of `path` has the form of an 8.3 alias, such as `GIT~1`. Windows
    /// assigns these separately in each directory, so the name may lead to one file in the judged
    /// tree and to another in the workspace.
    fn may_be_alias(self, path: &RelPath) -> bool {
        if self != Self::Windows {
            return false;
        }
        let name = String::from_utf8_lossy(path.name_bytes());
        let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
        stem.chars().count() <= 8
            && extension.chars().count() <= 3
            && stem.rsplit_once('~').is_some_and(|(_, number)| is_number(number))
    }

    /// Those of `new` that cannot be added to a tree with the paths `old`, each with the reason.
    pub(crate) fn misfits<'a, 'b>(
        self,
        old: impl IntoIterator<Item = &'b RelPath>,
        new: impl IntoIterator<Item = &'a RelPath>,
    ) -> Vec<(&'a RelPath, &'static str)> {
        if self == Self::Exact {
            return Vec::new();
        }
        let mut known = Spellings::of(self, old);
        let mut misfits = Vec::new();
        for path in new {
            let problem = |part: RelPath| match known.find(&part) {
                Some(other) => (*other != part).then_some(SAME_NAME),
                None => self.may_be_alias(&part).then_some("Windows may take it for a short name"),
            };
            let mut parts = path.parents().chain([path.clone()]);
            match self.objection(path).or_else(|| parts.find_map(problem)) {
                Some(why) => misfits.push((path, why)),
                None => known.add(path),
            }
        }
        misfits
    }

    /// The first of `paths`, which all exist, that a copy of their tree could not hold.
    pub(crate) fn first_misfit<'a>(
        self,
        paths: impl IntoIterator<Item = &'a RelPath> + Clone,
    ) -> Option<(&'a RelPath, &'static str)> {
        // The paths are passed as `old` too, which skips the test for aliases. An existing file is
        // listed by its long name, so that name is not an alias even if it looks like one.
        self.misfits(paths.clone(), paths).into_iter().next()
    }
}

const SAME_NAME: &str = "another name differs from it only in case or Unicode form";

/// Whether HFS+ ignores `letter` in a name. Such letters can disguise a name such as `.git`.
fn is_invisible(letter: char) -> bool {
    matches!(letter, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}')
        || letter == '\u{feff}'
}

fn only(mut letters: impl Iterator<Item = char>) -> Option<char> {
    letters.next().filter(|_| letters.next().is_none())
}

fn windows_objection(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ').to_uppercase();
    let port = stem.strip_prefix("COM").or_else(|| stem.strip_prefix("LPT"));
    let is_device = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
        || port.is_some_and(|port| matches!(only(port.chars()), Some('1'..='9' | '¹' | '²' | '³')));
    if name.contains(|letter: char| letter < ' ' || r#"<>:"\|?*"#.contains(letter)) {
        Some("Windows does not allow one of its characters")
    } else if name.ends_with(['.', ' ']) {
        Some("Windows drops a dot or space from the end of a name")
    } else {
        is_device.then_some("Windows keeps the name for a device")
    }
}

/// The spellings of some paths and of the directories above them. If a name is added in several
/// spellings, the first is kept.
#[derive(Debug)]
pub(crate) struct Spellings {
    naming: Naming,
    /// The paths, keyed by their folded forms. The map is empty on a system where each name has
    /// only one spelling.
    known: BTreeMap<Vec<u8>, RelPath>,
}

impl Spellings {
    pub(crate) fn of<'a>(naming: Naming, paths: impl IntoIterator<Item = &'a RelPath>) -> Self {
        let mut spellings = Self { naming, known: BTreeMap::new() };
        if naming != Naming::Exact {
            paths.into_iter().for_each(|path| spellings.add(path));
        }
        spellings
    }

    fn add(&mut self, path: &RelPath) {
        for part in [path.clone()].into_iter().chain(path.parents().rev()) {
            if self.find(&part).is_some() {
                break;
            }
            self.known.insert(self.naming.fold_bytes(part.as_bytes()).into_owned(), part);
        }
    }

    /// The known path that names the same file as `path`.
    pub(crate) fn find(&self, path: &RelPath) -> Option<&RelPath> {
        self.known.get(&*self.naming.fold_bytes(path.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::Naming::{Apple, Exact, Windows};
    use super::*;

    fn path(text: impl AsRef<[u8]>) -> RelPath {
        RelPath::from_bytes(text.as_ref()).unwrap()
    }

    #[track_caller]
    fn check_misfits(naming: Naming, old: &[&str], fitting: &[&str], refused: &[&str]) {
        let old = Vec::from_iter(old.iter().map(path));
        let new = Vec::from_iter(fitting.iter().chain(refused).map(path));
        let found = naming.misfits(&old, &new).into_iter().map(|(path, _)| path.to_string());
        assert_eq!(Vec::from_iter(found), refused);
        assert_eq!(Exact.misfits(&old, &new), []);
    }

    #[test]
    fn each_system_takes_its_own_spellings_for_one_name() {
        for (first, second, on_apple, on_windows) in [
            ("tests/a.py", "TESTS/A.py", true, true),
            ("\u{e9}t\u{e9}", "\u{c9}T\u{c9}", true, true),
            ("\u{3c3}", "\u{3c2}", true, true),
            ("tests", "te\u{17f}ts", true, true),
            ("caf\u{e9}", "CAFE\u{301}", true, false),
            ("stra\u{df}e", "strasse", true, false),
            (".git", ".G\u{200c}it", true, false),
            ("cafe", "caf\u{e9}", false, false),
        ] {
            let same = [Exact, Apple, Windows].map(|it| it.fold(first) == it.fold(second));
            assert_eq!(same, [false, on_apple, on_windows], "{first} {second}");
        }
    }

    #[test]
    fn windows_refuses_devices_streams_separators_and_loose_ends() {
        let fitting = ["console.rs", "com10", "a.con", ".hidden", "a b/c"];
        let devices = ["CON", "src/nul.txt", "aux/a", "Com1.tar.gz", "lpt\u{b2}", "prn .x"];
        let others = ["a:b", "a::$DATA", r"..\a", "a?", "a\tb", "tests./a", "tests /a", "a."];
        let refused = [&devices[..], &others].concat();
        check_misfits(Windows, &[], &fitting, &refused);
        check_misfits(Apple, &[], &refused, &[]);
    }

    #[test]
    fn a_new_name_may_not_look_like_an_alias() {
        let fitting = ["old~1/new", "notes.txt~", "a-long-name~1", "a~1.json", "a~b"];
        let refused = ["GIT~1/hooks/x", "src/confte~1.py", "TE3F1~12"];
        check_misfits(Windows, &["old~1/file"], &fitting, &refused);
        check_misfits(Apple, &[], &refused, &[]);
        assert_eq!(Windows.first_misfit(&[path("old~1/file")]), None);
    }

    #[test]
    fn two_spellings_of_one_name_cannot_both_be_held() {
        for naming in [Apple, Windows] {
            let refused = ["TESTS/b.py", "tests/A.py", "NEW", "Tests"];
            check_misfits(naming, &["tests/a.py"], &["tests/a.py", "tests/b.py", "new"], &refused);
            let tree = ["A/x", "a/y"].map(path);
            assert_eq!(naming.first_misfit(&tree), Some((&tree[1], SAME_NAME)));
        }
        check_misfits(Apple, &["caf\u{e9}"], &[], &["cafe\u{301}"]);
    }

    #[test]
    fn only_exact_systems_hold_a_name_that_is_not_utf8() {
        let held = [Exact, Apple, Windows].map(|it| it.objection(&path(b"caf\xe9")).is_none());
        assert_eq!(held, [true, false, false]);
    }
}

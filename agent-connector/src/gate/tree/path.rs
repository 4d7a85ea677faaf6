use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Range;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::{Naming, platform};

/// A path below a tree's root, as bytes, since names need not be UTF-8. Its separator is `/` on
/// every system. The default is the root itself.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub(crate) struct RelPath(Vec<u8>);

impl RelPath {
    /// `None` if `path` is absolute, has a `..` or names the root.
    pub(crate) fn parse(path: impl AsRef<Path>) -> Option<Self> {
        let mut parsed = Self::default();
        for component in path.as_ref().components() {
            match component {
                Component::Normal(name) => parsed = parsed.join(name),
                Component::CurDir => {}
                _ => return None,
            }
        }
        (!parsed.is_root()).then_some(parsed)
    }

    /// `name` may be several names, with `/` between them.
    pub(crate) fn join(&self, name: impl AsRef<OsStr>) -> Self {
        self.join_bytes(name.as_ref().as_encoded_bytes())
    }

    pub(super) fn join_bytes(&self, name: &[u8]) -> Self {
        let separator: &[u8] = if self.is_root() { b"" } else { b"/" };
        Self([&self.0, separator, name].concat())
    }

    /// Like [`parse`](Self::parse), for a path as git prints it or as it is stored. The result is the
    /// same on every system.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut parsed = Self::default();
        for name in bytes.split(|byte| *byte == b'/') {
            match name {
                b".." => return None,
                b"" | b"." => {}
                _ => parsed = parsed.join_bytes(name),
            }
        }
        (!parsed.is_root() && !bytes.starts_with(b"/")).then_some(parsed)
    }

    /// The last part of the path.
    pub(crate) fn name(&self) -> &OsStr {
        platform::relative_path(self.name_bytes()).as_os_str()
    }

    pub(crate) fn name_bytes(&self) -> &[u8] {
        &self.0[memchr::memrchr(b'/', &self.0).map_or(0, |end| end + 1)..]
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn as_path(&self) -> &Path {
        platform::relative_path(&self.0)
    }

    /// The directories above this path, outermost first, without the root.
    pub(crate) fn parents(&self) -> impl DoubleEndedIterator<Item = Self> {
        memchr::memchr_iter(b'/', &self.0).map(|end| Self(self.0[..end].to_vec()))
    }

    pub(crate) fn parent(&self) -> Self {
        self.parents().next_back().unwrap_or_default()
    }

    /// Whether this is `other` or lies below it.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.strip_prefix(other.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    /// Whether this is the root's `.git` or lies below it.
    pub(crate) fn is_in_git_dir(&self) -> bool {
        Naming::HOST.is_named(&self.parents().next().unwrap_or_else(|| self.clone()), ".git")
    }

    /// Whether this is one of `paths` or lies below one.
    pub(crate) fn is_within_any(&self, paths: &BTreeSet<Self>) -> bool {
        paths.contains(self) || self.parents().any(|parent| paths.contains(&parent))
    }

    /// The range that everything below this path occupies in a sorted collection.
    pub(crate) fn below(&self) -> Range<Self> {
        let with = |last: u8| Self([self.as_bytes(), &[last]].concat());
        with(b'/')..with(b'/' + 1)
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        self.as_path()
    }
}

impl Borrow<[u8]> for RelPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// Bytes that are not UTF-8 are shown as `\xNN`.
impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .utf8_chunks()
            .try_for_each(|chunk| write!(f, "{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().fmt(f)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<RelPath> for Stored {
    fn from(path: RelPath) -> Self {
        String::from_utf8(path.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

impl TryFrom<Stored> for RelPath {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let bytes = match &stored {
            Stored::Text(text) => text.as_bytes(),
            Stored::Bytes(bytes) => bytes,
        };
        Self::from_bytes(bytes).ok_or("a path leaves its tree")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_below_the_root_parse() {
        assert_eq!(RelPath::parse("./a//b/").unwrap().as_bytes(), b"a/b");
        for outside in ["", ".", "/a", "a/../b", ".."] {
            assert_eq!(RelPath::parse(outside), None, "{outside}");
            assert_eq!(RelPath::from_bytes(outside.as_bytes()), None, "{outside}");
        }
    }

    #[test]
    fn a_name_from_another_system_is_kept_and_stays_below_the_root() {
        for name in [r"..\up", "C:/elsewhere", r"\top"] {
            let path: RelPath = serde_json::from_value(name.into()).unwrap();
            assert_eq!(path.as_bytes(), name.as_bytes());
            assert!(path.as_path().components().all(|it| matches!(it, Component::Normal(_))));
        }
    }

    #[test]
    fn a_name_that_is_not_utf8_survives_json() {
        let path = RelPath::from_bytes(b"caf\xe9/x").unwrap();
        assert_eq!(path.to_string(), r"caf\xe9/x");
        assert_eq!(
            serde_json::from_value::<RelPath>(serde_json::to_value(&path).unwrap()).unwrap(),
            path
        );
    }

    #[test]
    fn a_sibling_with_a_longer_name_is_not_below() {
        let [dir, inner, sibling] =
            ["src", "src/a", "src.bak"].map(|path| RelPath::parse(path).unwrap());
        assert!(inner.is_within(&dir) && dir.below().contains(&inner));
        assert!(!sibling.is_within(&dir) && !dir.below().contains(&sibling));
    }
}

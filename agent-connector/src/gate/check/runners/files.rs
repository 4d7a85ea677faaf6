//! The report files that a command writes in its tree.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Result;
use crate::gate::tree::{self, Patterns, RelPath};

/// Where reports are expected. Only files that the command itself writes there are read, since one
/// that came with the tree would pass for the check's own.
#[derive(Debug)]
pub(crate) struct ReportFiles {
    place: Place,
    earlier: BTreeMap<RelPath, Stamp>,
}

#[derive(Debug)]
enum Place {
    /// A file, or a directory of XML files.
    Path(RelPath),
    Pattern(Box<Patterns>),
}

type Stamp = (Option<SystemTime>, u64);

impl ReportFiles {
    /// The error says what is wrong with `text`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let plain = text.trim().trim_end_matches("/**");
        let path = RelPath::parse(plain).filter(|path| !path.is_in_git_dir());
        let path = path.ok_or_else(|| format!("`{text}` is not a path inside the workspace"))?;
        if !plain.contains(['*', '?', '{']) {
            return Ok(Self::at(path));
        }
        let patterns = Patterns::new(&[plain.to_owned(), format!("{path}/**/*.xml")]);
        let place = Place::Pattern(Box::new(patterns.map_err(|(_, problem)| problem)?));
        Ok(Self { place, earlier: BTreeMap::new() })
    }

    pub(super) fn at(path: RelPath) -> Self {
        Self { place: Place::Path(path), earlier: BTreeMap::new() }
    }

    pub(crate) fn covers(&self, path: &RelPath) -> bool {
        match &self.place {
            Place::Path(place) => path.is_within(place),
            Place::Pattern(patterns) => patterns.matches(path),
        }
    }

    /// Deletes an old report at a plain path. Files that match a pattern are only noted as old,
    /// because the command may need some of them.
    pub(super) fn before_run(self, root: &Path) -> Result<Self> {
        if let Place::Path(path) = &self.place {
            tree::make_parents(root, path)?;
            tree::remove(&root.join(path))?;
        }
        Ok(self.disregarding_present(root))
    }

    pub(super) fn disregarding_present(self, root: &Path) -> Self {
        Self { earlier: self.list(root).collect(), ..self }
    }

    pub(super) fn written(&self, root: &Path) -> Vec<PathBuf> {
        let new = self.list(root).filter(|(path, stamp)| self.earlier.get(path) != Some(stamp));
        new.map(|(path, _)| root.join(path)).collect()
    }

    fn list(&self, root: &Path) -> impl Iterator<Item = (RelPath, Stamp)> {
        let top = match &self.place {
            Place::Path(path) => path.clone(),
            Place::Pattern(patterns) => {
                patterns.fixed_prefixes.first().cloned().unwrap_or_default()
            }
        };
        let is_report = move |path: &RelPath| match &self.place {
            Place::Path(place) => path == place || path.as_bytes().ends_with(b".xml"),
            Place::Pattern(patterns) => patterns.matches(path),
        };
        let files = tree::walk_all(root, &top).unwrap_or_default();
        files.into_iter().filter(is_report).filter_map(move |path| {
            let file = fs::symlink_metadata(root.join(&path)).ok().filter(|it| it.is_file())?;
            Some((path, (file.modified().ok(), file.len())))
        })
    }
}

//! The git history that each tree gets.

use std::path::{Path, PathBuf};

use super::{Git, Repository, Snapshot};
use crate::Result;
use crate::gate::sandbox::Role;
use crate::gate::tree::{self, blocking};

/// Gives a snapshot's trees a git history.
pub(crate) struct History<'a> {
    pub git: Git,
    pub workspace: &'a Path,
    pub scratch: &'a Path,
}

impl History<'_> {
    /// The project's own history is borrowed, which costs next to nothing. Where it would
    /// show hidden files, or covers more than the workspace, one new commit stands in.
    pub(crate) async fn attach(
        &self,
        mut snapshot: Snapshot,
        repository: &Repository,
        readable: &mut Vec<PathBuf>,
    ) -> Result<Snapshot> {
        let template = self.scratch.join("git");
        let may_borrow = repository.is_whole && !snapshot.selection.has_hidden;
        if !may_borrow || self.git.borrow(self.workspace, self.workspace, &template).await.is_err()
        {
            let (seed, history) = (self.scratch.join("seed"), self.scratch.join("history"));
            let (tree, failed) = (seed.clone(), template.clone());
            snapshot = blocking(move || {
                tree::remove(&failed)?;
                snapshot.write_files(&tree, &snapshot.tree, Role::Check)?;
                Ok(snapshot)
            })
            .await?;
            self.git.commit_afresh(&seed, &history).await?;
            self.git.borrow(&history, self.workspace, &template).await?;
            readable.push(history);
        }
        Ok(Snapshot { git_template: Some(template), ..snapshot })
    }
}

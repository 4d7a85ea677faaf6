//! The `.git` directories that each tree gets a copy of.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Git, Repository, config};
use crate::gate::sandbox::Alias;
use crate::gate::tree::platform::symlink;
use crate::gate::tree::{RelPath, blocking};
use crate::kill_switch::Watch;
use crate::{Error, Result};

/// What each work tree has of its own: the index, a merge under way, and the sparse patterns.
const OF_WORK_TREE: [&str; 7] = [
    "index",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "info/sparse-checkout",
];
const OF_REPOSITORY: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

/// Small `.git` directories, which borrow their objects and have no way to write to them.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// Each with the directory of the tree that it belongs in.
    pub templates: Vec<(RelPath, PathBuf)>,
    /// The places from which they borrow.
    pub aliases: Vec<Alias>,
}

impl History {
    /// Adds a template with which git answers in `dir` as it does in `repository`.
    pub(crate) async fn mirror(
        &mut self,
        repository: &Repository,
        dir: RelPath,
        scratch: &Path,
        watch: &Watch,
    ) -> Result<()> {
        let git = repository.git(&repository.top, watch);
        let (refs, branch, settings) = tokio::try_join!(
            git.run(&["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]),
            git.ask(&["symbolic-ref", "--quiet", "HEAD"], Vec::new()),
            git.run(&["config", "--list", "-z", "--show-scope"]),
        )?;
        let head = match branch {
            Some(branch) => [b"ref: ", &branch[..]].concat(),
            None => git.run(&["rev-parse", "HEAD"]).await?,
        };
        let place = scratch.join("git").join(self.templates.len().to_string());
        let alias = Alias { real: repository.common_dir.clone(), path: place.join("origin") };
        self.templates.push((dir, place.join("template")));
        self.aliases.push(alias.clone());

        let repository = repository.clone();
        let write = move || {
            let template = place.join("template");
            let alternates =
                [alias.path.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat();
            let files = [
                ("HEAD", head),
                ("config", config::for_copy(&settings)),
                ("objects/info/alternates", alternates),
            ];
            for (name, content) in files {
                write_file(&template.join(name), &content)?;
            }
            write_refs(&template, &refs)?;
            copy_state(&repository, &template)?;
            symlink(&alias.real, &alias.path)
        };
        blocking(move || write().map_err(|cause| Error::io("copy the repository's state", cause)))
            .await
    }

    /// Makes a repository in `seed`, which holds a tree, with that tree as its one commit. It gets
    /// the identity that the user has in `original`, so that an agent can commit.
    pub(crate) async fn commit_afresh(
        seed: &Path,
        original: &Repository,
        watch: &Watch,
    ) -> Result<Repository> {
        let git = Git { git_dir: &seed.join(".git"), work_tree: seed, dir: seed, watch };
        git.run(&["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        git.run(&["add", "--all", "--force"]).await?;
        let author = ["-c", "user.name=Kumiki", "-c", "user.email=", "-c", "commit.gpgSign=false"];
        let commit = [
            "commit",
            "--quiet",
            "--allow-empty",
            "--message=The workspace at the start of the run",
        ];
        git.run(&[&author[..], &commit].concat()).await?;
        for key in ["user.name", "user.email"] {
            if let Some(value) = original
                .git(&original.top, watch)
                .ask(&["config", "--get", key], Vec::new())
                .await?
            {
                git.run(&["config", "--", key, String::from_utf8_lossy(&value).trim_end()]).await?;
            }
        }
        Repository::open(seed, watch).await
    }
}

/// Writes the references as files, whichever way the original stores them.
fn write_refs(template: &Path, listing: &[u8]) -> io::Result<()> {
    let mut packed = Vec::new();
    for line in listing.split(|byte| *byte == b'\n') {
        match line.split(|byte| *byte == b' ').collect::<Vec<_>>()[..] {
            [object, name, []] => packed.extend([object, b" ", name, b"\n"].concat()),
            [_, name, target] => {
                let name = RelPath::from_bytes(name).ok_or(io::ErrorKind::InvalidFilename)?;
                write_file(&template.join(name), &[b"ref: ", target, b"\n"].concat())?;
            }
            _ => {}
        }
    }
    ["refs/heads", "refs/tags"]
        .iter()
        .try_for_each(|dir| fs::create_dir_all(template.join(dir)))?;
    fs::write(template.join("packed-refs"), packed)
}

fn copy_state(repository: &Repository, template: &Path) -> io::Result<()> {
    let names = fs::read_dir(&repository.git_dir)?
        .flatten()
        .filter_map(|it| it.file_name().into_string().ok());
    let split_index = names.filter(|name| name.starts_with("sharedindex."));
    let own = OF_WORK_TREE
        .map(String::from)
        .into_iter()
        .chain(split_index)
        .map(|name| (&repository.git_dir, name));
    for (dir, name) in
        own.chain(OF_REPOSITORY.map(|name| (&repository.common_dir, name.to_owned())))
    {
        match fs::read(dir.join(&name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            content => write_file(&template.join(name), &content?)?,
        }
    }
    Ok(())
}

fn write_file(path: &Path, content: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content))
}

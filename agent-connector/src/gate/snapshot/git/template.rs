//! The `.git` directories that each tree gets a copy of.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Git, Repository, config};
use crate::gate::sandbox::Alias;
use crate::gate::tree::platform::{HAS_FREE_LINKS, symlink};
use crate::gate::tree::{RelPath, blocking};
use crate::kill_switch::Watch;
use crate::{Error, Result};

/// The files of a git directory that belong to one work tree.
const OF_WORK_TREE: [&str; 2] = ["index", "info/sparse-checkout"];
/// The files of a work tree that can name commits outside the history of `HEAD`: those of an
/// unfinished merge, cherry-pick or revert, and the reflog.
const LEADING_FURTHER: [&str; 6] =
    ["MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "logs/HEAD"];
const OF_REPOSITORY: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];

/// How much of a repository its copy has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Whole,
    /// Only `HEAD`, its ancestors, their tags and the index are copied, because another branch may
    /// hold the answer to the task.
    Ancestors,
}

/// Small `.git` directories, which borrow their objects and have no way to write to them.
#[derive(Debug, Default)]
pub(crate) struct History {
    /// The path of each template, after the directory of the tree that it belongs in.
    pub templates: Vec<(RelPath, PathBuf)>,
    /// The directories from which the templates borrow their objects.
    pub aliases: Vec<Alias>,
}

impl History {
    /// Adds a template that makes git behave in `dir` as it does in `repository`.
    pub(crate) async fn mirror(
        &mut self,
        repository: &Repository,
        dir: RelPath,
        reach: Reach,
        scratch: &Path,
        watch: &Watch,
    ) -> Result<()> {
        let git = repository.git(&repository.top, watch);
        let (branch, commit, settings) = tokio::try_join!(
            git.ask(&["symbolic-ref", "--quiet", "HEAD"], Vec::new()),
            git.ask(&["rev-parse", "--quiet", "--verify", "HEAD"], Vec::new()),
            git.run(&["config", "--list", "-z", "--show-scope"]),
        )?;
        let list = ["for-each-ref", "--format=%(objectname) %(refname) %(symref)"];
        let refs = match (reach, &commit) {
            (Reach::Whole, _) => git.run(&list).await?,
            (Reach::Ancestors, None) => Vec::new(),
            (Reach::Ancestors, Some(commit)) => {
                let own = branch.iter().flat_map(|branch| {
                    [commit.trim_ascii_end(), b" ", branch.trim_ascii_end(), b" \n"].concat()
                });
                own.chain(git.run(&[&list[..], &["--merged=HEAD", "refs/tags"]].concat()).await?)
                    .collect()
            }
        };
        let head = match branch {
            Some(branch) => [b"ref: ", &branch[..]].concat(),
            None => commit.unwrap_or_default(),
        };
        let place = scratch.join("git").join(self.templates.len().to_string());
        // The template reaches the objects through a link, which gives a namespace a path to mount
        // them at. On a system where links need a privilege, it names the real directory instead.
        let real = repository.common_dir.clone();
        let alias =
            Alias { path: if HAS_FREE_LINKS { place.join("origin") } else { real.clone() }, real };
        let template = place.join("template");

        let copied = (repository.clone(), alias.clone(), template.clone());
        let write = move || {
            let (repository, alias, template) = copied;
            let alternates =
                [alias.path.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat();
            let files = [
                ("HEAD", head),
                ("config", config::for_copy(&settings, reach)),
                ("objects/info/alternates", alternates),
            ];
            for (name, content) in files {
                write_file(&template.join(name), &content)?;
            }
            write_refs(&template, &refs)?;
            copy_state(&repository, &template, reach)?;
            if alias.path == alias.real { Ok(()) } else { symlink(&alias.real, &alias.path) }
        };
        blocking(move || write().map_err(|cause| Error::io("copy the repository's state", cause)))
            .await?;
        let alias = match reach {
            Reach::Whole => alias,
            Reach::Ancestors => own_objects(&template, place.join("origin"), watch).await?,
        };
        self.templates.push((dir, template));
        self.aliases.push(alias);
        Ok(())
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

/// Replaces the link `origin`, through which `template` borrows, with a directory that has only the
/// objects that the template can reach.
async fn own_objects(template: &Path, origin: PathBuf, watch: &Watch) -> Result<Alias> {
    let packs = template.join("objects/pack");
    fs::create_dir(&packs).map_err(Error::at("create", &packs))?;
    // Looking for new deltas would take most of the time. A partial clone lacks some objects anyway.
    let pack = [
        "pack-objects",
        "--quiet",
        "--all",
        "--indexed-objects",
        "--missing=allow-any",
        "--window=0",
        "--compression=1",
        "--delta-base-offset",
        "objects/pack/pack",
    ];
    Git { git_dir: template, work_tree: template, dir: template, watch }.run(&pack).await?;
    let objects = origin.join("objects");
    let moved = fs::remove_file(&origin)
        .and_then(|()| fs::create_dir_all(&objects))
        .and_then(|()| fs::rename(&packs, objects.join("pack")));
    moved.map_err(Error::at("create", &objects))?;
    Ok(Alias { real: origin.clone(), path: origin })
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

fn copy_state(repository: &Repository, template: &Path, reach: Reach) -> io::Result<()> {
    let further = LEADING_FURTHER.into_iter().filter(|_| reach == Reach::Whole);
    let names = fs::read_dir(&repository.git_dir)?
        .flatten()
        .filter_map(|it| it.file_name().into_string().ok());
    let split_index = names.filter(|name| name.starts_with("sharedindex."));
    let own = OF_WORK_TREE
        .into_iter()
        .chain(further)
        .map(String::from)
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

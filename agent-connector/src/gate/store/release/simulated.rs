//! A file system in memory, on which any one operation can be made to go wrong.
//!
//! The workspace and the state directory are two devices. As on a journaling file system, a sync of
//! a directory saves all names on its device, and a file's content is saved only by its own sync.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use super::disk::{Disk, Fill, Form, Stamp, Stat};
use crate::gate::tree::{Digest, Entry, Kind, Pack};

pub(super) const WORKSPACE: &str = "/simulated-workspace";
pub(super) const STATE: &str = "/simulated-state";
pub(super) const OWNER: u32 = 1000;

/// Something that happens just before an operation.
#[derive(Clone, Debug)]
pub(super) enum Event {
    /// This one operation fails.
    Error,
    /// From now on, all that needs space fails.
    Full,
    /// From now on, nothing happens.
    Kill,
    /// The host dies, and these devices forget what was not synced.
    PowerCut(&'static [&'static str]),
    User(Edit, &'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Edit {
    /// Writes into the file that is there, or creates one.
    Overwrite,
    /// Renames a new file over it, as most editors do.
    Replace,
    /// Opens it, and writes only when [`Files::close_all`] is called.
    Open,
    /// Opens it, and writes and closes this many operations later.
    WriteAfter(usize),
    Delete,
}

/// Takes away something that one of the release's guards rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flaw {
    /// What came out of a swap always looks like the file that was seen before it.
    NoSecondLook,
    RenameReplaces,
    OpenFilesUnseen,
    /// Every file has the same stamp.
    NoStamps,
    NoFileSync,
    NoWorkspaceSync,
    NoStateSync,
    NoOwners,
}

/// An operation that has been carried out.
#[derive(Clone, Debug)]
pub(super) struct Operation {
    is_change: bool,
    paths: Vec<String>,
}

impl Event {
    /// Whether the event needs a trial just before `operation`. If not, it has the same effect just
    /// after the operation, so one trial covers both.
    pub(super) fn matters_before(&self, operation: &Operation) -> bool {
        match self {
            Self::Error => true,
            Self::Full | Self::Kill | Self::PowerCut(_) => operation.is_change,
            Self::User(_, edited) => {
                let edited = format!("{WORKSPACE}/{edited}");
                operation.paths.iter().any(|path| below(&edited, path).is_some())
            }
        }
    }
}

/// Each path with its node. Paths are text, because `Path` compares slowly in a debug build.
type Names = BTreeMap<String, usize>;

/// A path as the simulated file system spells it, which is with `/` on every system.
pub(super) fn text(path: &Path) -> Cow<'_, str> {
    let text = path.to_str().unwrap().trim_end_matches(std::path::is_separator);
    if cfg!(windows) { text.replace('\\', "/").into() } else { text.into() }
}

/// The rest of `path`, which is empty or begins with a slash, if it is `top` or lies below it.
fn below<'a>(path: &'a str, top: &str) -> Option<&'a str> {
    path.strip_prefix(top).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[derive(Clone, Debug)]
struct Node {
    /// `None` for a directory.
    kind: Option<Kind>,
    content: Vec<u8>,
    synced: Vec<u8>,
    user: u32,
    modified: i64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Files {
    nodes: Vec<Node>,
    names: Names,
    synced_names: Names,
    /// Each open file, with the operation before which it is written and closed.
    open: Vec<(usize, usize)>,
    last_seen: BTreeMap<usize, Entry>,
    clock: i64,
    is_full: bool,
    is_dead: bool,
    pub operations: usize,
    /// Every operation, if this is set.
    pub trace: Option<Vec<Operation>>,
    pub events: BTreeMap<usize, Event>,
    /// What the user wrote and did not overwrite or delete again, by the file that received it.
    pub saved: BTreeMap<usize, Vec<u8>>,
    /// Whether the file system lacks an atomic swap, and has the state directory on another mount.
    pub is_basic: bool,
    pub flaw: Option<Flaw>,
}

impl Files {
    pub(super) fn new() -> Self {
        let mut files = Self::default();
        for root in [WORKSPACE, STATE] {
            files.create(root.as_ref(), None, Vec::new(), OWNER);
        }
        files
    }

    /// Saves a file as the user, with the directories that it needs.
    pub(super) fn put(&mut self, path: &str, kind: Kind, content: &[u8]) {
        let path = Path::new(WORKSPACE).join(path);
        for dir in path.ancestors().skip(1).take_while(|dir| *dir != Path::new(WORKSPACE)) {
            if self.node(dir).is_err() {
                self.create(dir, None, Vec::new(), OWNER);
            }
        }
        let node = self.create(&path, Some(kind), content.to_vec(), OWNER);
        self.nodes[node].synced = content.to_vec();
        self.synced_names = self.names.clone();
    }

    /// Every path below `root`, with its kind, content and owner.
    pub(super) fn tree(&self, root: &str) -> BTreeMap<String, (Option<Kind>, String, u32)> {
        let describe = |(path, node): (&String, &usize)| {
            let Node { kind, content, user, .. } = &self.nodes[*node];
            let path = below(path, root)?.strip_prefix('/')?;
            Some((path.to_owned(), (*kind, String::from_utf8_lossy(content).into(), *user)))
        };
        self.names.iter().filter_map(describe).collect()
    }

    pub(super) fn restart(&mut self) {
        (self.is_dead, self.operations) = (false, 0);
        self.events.clear();
    }

    pub(super) fn close_all(&mut self) {
        for (node, _) in std::mem::take(&mut self.open) {
            self.write_as_user(node);
        }
    }

    pub(super) fn cut_power(&mut self, devices: &[&str]) {
        self.is_dead = true;
        for device in devices {
            copy_names(&self.synced_names, &mut self.names, device);
            for (_, node) in self.names.iter().filter(|(path, _)| path.starts_with(device)) {
                self.nodes[*node].content = self.nodes[*node].synced.clone();
            }
        }
    }

    pub(super) fn edit(&mut self, edit: Edit, path: &str) {
        let path = Path::new(WORKSPACE).join(path);
        let existing = self.node(&path).ok();
        let is_dir = |node: usize| self.nodes[node].kind.is_none();
        if existing.is_some_and(is_dir) || self.check_parent(&path).is_err() {
            return;
        }
        if let (Some(node), Edit::Replace | Edit::Delete) = (existing, edit) {
            self.names.remove(&*text(&path));
            self.saved.remove(&node);
        }
        if edit == Edit::Delete {
            return;
        }
        let node = match self.names.get(&*text(&path)) {
            Some(node) => *node,
            None => self.create(&path, Some(Kind::File), Vec::new(), OWNER),
        };
        match edit {
            Edit::Open => self.open.push((node, usize::MAX)),
            Edit::WriteAfter(delay) => self.open.push((node, self.operations + delay)),
            _ => self.write_as_user(node),
        }
    }

    fn write_as_user(&mut self, node: usize) {
        self.clock += 1;
        let content = format!("saved by the user at {}", self.clock).into_bytes();
        self.saved.insert(node, content.clone());
        let file = &mut self.nodes[node];
        (file.synced, file.content, file.modified) = (content.clone(), content, self.clock);
    }

    fn create(&mut self, path: &Path, kind: Option<Kind>, content: Vec<u8>, user: u32) -> usize {
        self.clock += 1;
        self.nodes.push(Node { kind, content, synced: Vec::new(), user, modified: self.clock });
        self.names.insert(text(path).into(), self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    /// Creates something as the release, which runs as root. A full disk leaves half a file.
    fn allocate(&mut self, path: &Path, kind: Option<Kind>, content: &[u8]) -> io::Result<()> {
        self.check_parent(path)?;
        if kind.is_some() || !self.is_full {
            let written = if self.is_full { content.len() / 2 } else { content.len() };
            self.create(path, kind, content[..written].to_vec(), 0);
        }
        if self.is_full { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn node(&self, path: &Path) -> io::Result<usize> {
        self.names.get(&*text(path)).copied().ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn children(&self, dir: &Path) -> Vec<OsString> {
        let dir = &*text(dir);
        let names = self.names.keys().filter_map(|path| below(path, dir)?.strip_prefix('/'));
        names.filter(|name| !name.contains('/')).map(OsString::from).collect()
    }

    fn check_parent(&self, path: &Path) -> io::Result<()> {
        match self.nodes[self.node(path.parent().unwrap())?].kind {
            None => Ok(()),
            Some(_) => Err(ErrorKind::NotADirectory.into()),
        }
    }

    fn check_free(&self, path: &Path) -> io::Result<()> {
        self.node(path).map_or(Ok(()), |_| Err(ErrorKind::AlreadyExists.into()))
    }

    /// Takes out `path` and all below it, by their paths from there.
    fn detach(&mut self, path: &Path) -> Vec<(String, usize)> {
        let top = &*text(path);
        let taken = self.names.extract_if(.., |name, _| below(name, top).is_some());
        taken.map(|(name, node)| (name[top.len()..].to_owned(), node)).collect()
    }

    fn attach(&mut self, path: &Path, taken: Vec<(String, usize)>) {
        let join = |rest| format!("{}{rest}", text(path));
        self.names.extend(taken.into_iter().map(|(rest, node)| (join(rest), node)));
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.node(from)?;
        self.check_parent(to)?;
        let crosses = from.starts_with(STATE) != to.starts_with(STATE);
        if crosses && self.is_basic {
            return Err(ErrorKind::CrossesDevices.into());
        }
        let taken = self.detach(from);
        self.attach(to, taken);
        if crosses {
            // Such a rename shows that the two are one device, with one journal.
            self.synced_names = self.names.clone();
        }
        Ok(())
    }

    fn entry(&self, node: usize) -> Option<Entry> {
        let Node { kind, content, .. } = &self.nodes[node];
        let (digest, size) = (Digest::of(content), content.len() as u64);
        Some(Entry { kind: (*kind)?, digest, size, offset: 0 })
    }
}

fn copy_names(from: &Names, to: &mut Names, device: &str) {
    to.retain(|path, _| !path.starts_with(device));
    to.extend(from.clone().into_iter().filter(|(path, _)| path.starts_with(device)));
}

pub(super) struct Simulated(pub Mutex<Files>);

impl Simulated {
    /// Counts an operation, and first triggers the events that are due before it.
    pub(super) fn step(
        &self,
        is_change: bool,
        paths: &[&Path],
    ) -> io::Result<MutexGuard<'_, Files>> {
        let mut files = self.0.lock().unwrap();
        if let Some(trace) = &mut files.trace {
            trace.push(Operation {
                is_change,
                paths: paths.iter().map(|it| text(it).into()).collect(),
            });
        }
        let now = files.operations;
        files.operations += 1;
        let due: Vec<_> = files.open.extract_if(.., |(_, due)| *due <= now).collect();
        due.into_iter().for_each(|(node, _)| files.write_as_user(node));
        match files.events.remove(&now) {
            Some(Event::Error) => return Err(io::Error::other("the disk failed")),
            Some(Event::Full) => files.is_full = true,
            Some(Event::Kill) => files.is_dead = true,
            Some(Event::PowerCut(devices)) => files.cut_power(devices),
            Some(Event::User(edit, path)) => files.edit(edit, path),
            None => {}
        }
        if files.is_dead { Err(io::Error::other("the host is dead")) } else { Ok(files) }
    }
}

impl Disk for Simulated {
    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        let files = self.step(false, &[path])?;
        let Ok(node) = files.node(path) else { return Ok(None) };
        let Node { kind, user, modified, .. } = files.nodes[node];
        let form = match kind {
            None => Form::Dir,
            Some(Kind::Link) => Form::Link,
            Some(_) => Form::File,
        };
        let stamp = match files.flaw {
            Some(Flaw::NoStamps) => Stamp { inode: 0, modified: (0, 0) },
            _ => Stamp { inode: node as u64, modified: (modified, 0) },
        };
        Ok(Some(Stat { form, mode: 0o644, user, group: user, stamp }))
    }

    fn inspect(&self, path: &Path) -> io::Result<Option<Entry>> {
        let mut files = self.step(false, &[path])?;
        let Ok(node) = files.node(path) else { return Ok(None) };
        let entry = files.entry(node);
        if files.flaw != Some(Flaw::NoSecondLook) {
            return Ok(entry);
        }
        Ok(entry.map(|entry| *files.last_seen.entry(node).or_insert(entry)))
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        let files = self.step(false, &[dir])?;
        files.node(dir)?;
        Ok(files.children(dir))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let files = self.step(false, &[path])?;
        Ok(files.nodes[files.node(path)?].content.clone())
    }

    fn open_for_writing(&self, among: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let Ok(files) = self.step(false, &[Path::new(WORKSPACE)]) else { return BTreeSet::new() };
        let is_open = |node: &usize| {
            files.flaw != Some(Flaw::OpenFilesUnseen) && files.open.iter().any(|it| it.0 == *node)
        };
        let open = files.names.iter().filter(|(_, node)| is_open(node));
        open.map(|it| it.0.into()).filter(|path| among.contains(path)).collect()
    }

    fn write(&self, path: &Path, fill: Fill<'_>) -> io::Result<()> {
        let mut bytes = Vec::new();
        fill(&mut bytes)?;
        self.step(true, &[path])?.allocate(path, Some(Kind::File), &bytes)
    }

    fn extract(&self, pack: &Pack, entry: &Entry, path: &Path) -> io::Result<()> {
        let mut files = self.step(true, &[path])?;
        files.check_free(path)?;
        files.allocate(path, Some(entry.kind), &pack.read(entry)?)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut files = self.step(true, &[from, to])?;
        let Node { kind, content, .. } = files.nodes[files.node(from)?].clone();
        files.allocate(to, kind, &content)
    }

    fn create_dir(&self, path: &Path, _: u32) -> io::Result<()> {
        let mut files = self.step(true, &[path])?;
        files.check_free(path)?;
        files.allocate(path, None, &[])
    }

    fn set_mode(&self, path: &Path, _: u32) -> io::Result<()> {
        self.step(true, &[path])?.node(path).map(drop)
    }

    fn set_owner(&self, path: &Path, user: Option<u32>, _: u32) -> io::Result<()> {
        let mut files = self.step(true, &[path])?;
        let node = files.node(path)?;
        if let Some(user) = user.filter(|_| files.flaw != Some(Flaw::NoOwners)) {
            files.nodes[node].user = user;
        }
        Ok(())
    }

    fn touch(&self, path: &Path) -> io::Result<()> {
        self.step(true, &[path])?.node(path).map(drop)
    }

    fn exchange(&self, a: &Path, b: &Path) -> io::Result<()> {
        let mut files = self.step(true, &[a, b])?;
        if files.is_basic {
            return Err(ErrorKind::Unsupported.into());
        }
        files.node(a).and(files.node(b))?;
        let (from_a, from_b) = (files.detach(a), files.detach(b));
        files.attach(b, from_a);
        files.attach(a, from_b);
        Ok(())
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut files = self.step(true, &[from, to])?;
        if files.flaw != Some(Flaw::RenameReplaces) {
            files.check_free(to)?;
        }
        files.rename(from, to)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step(true, &[from, to])?.rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.step(true, &[path])?
            .names
            .remove(&*text(path))
            .map(drop)
            .ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        let mut files = self.step(true, &[path])?;
        files.check_parent(&path.join("any"))?;
        if !files.children(path).is_empty() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        files.names.remove(&*text(path));
        Ok(())
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        let files = &mut *self.step(true, &[path])?;
        let node = files.node(path)?;
        let (device, flaw) = match files.nodes[node].kind {
            Some(_) => (None, Flaw::NoFileSync),
            None if path.starts_with(STATE) => (Some(STATE), Flaw::NoStateSync),
            None => (Some(WORKSPACE), Flaw::NoWorkspaceSync),
        };
        match device {
            _ if files.flaw == Some(flaw) => {}
            Some(device) => copy_names(&files.names, &mut files.synced_names, device),
            None => files.nodes[node].synced = files.nodes[node].content.clone(),
        }
        Ok(())
    }
}

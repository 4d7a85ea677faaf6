//! A file system in memory that can fail at any step, and that loses unsynced changes in a
//! simulated power cut.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::system::{Access, Disk, DiskFile, Lock, Stamp, Stat};
use crate::mutex::lock;

pub(crate) type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    /// This many steps in a row fail, and then the disk works again.
    Errors(usize),
    /// This step and all later steps fail, as if the process was killed or the power was cut.
    Stop,
}

/// What a power cut does with changes that were not synced.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Loss {
    Everything,
    /// New names survive, but no new bytes.
    Contents,
    /// New bytes and the last new name survive, but no earlier new name.
    EarlierNames,
    /// Half of the new bytes survive.
    Half,
    /// All but the very last byte survive.
    LastByte,
    /// The length survives, with zeros for the second half of the new bytes.
    Zeros,
    /// Half of the new bytes survive, and they overwrite old bytes whose truncation was lost.
    Overlay,
}

impl Loss {
    pub(crate) const ALL: [Self; 7] = [
        Self::Everything,
        Self::Contents,
        Self::EarlierNames,
        Self::Half,
        Self::LastByte,
        Self::Zeros,
        Self::Overlay,
    ];
}

#[derive(Clone, Default)]
pub(crate) struct SimulatedDisk {
    state: Arc<Mutex<State>>,
    rival: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl fmt::Debug for SimulatedDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SimulatedDisk")
    }
}

#[derive(Clone, Debug, Default)]
struct State {
    /// The inode of each path. A directory has an inode too, which stays empty.
    names: BTreeMap<PathBuf, usize>,
    synced_names: BTreeMap<PathBuf, usize>,
    inodes: Vec<Inode>,
    /// How often a name was added, removed or replaced.
    name_changes: u64,
    steps: usize,
    trouble: Option<(usize, Trouble)>,
    /// Syncs of paths with this ending do nothing, as if the call had been left out.
    forgotten_sync: Option<&'static str>,
}

#[derive(Clone, Debug, Default)]
struct Inode {
    bytes: Vec<u8>,
    synced: Vec<u8>,
    /// Bytes whose fsync failed. As on Linux, they can be read but no later fsync writes them.
    abandoned: Option<Range<usize>>,
}

impl Inode {
    fn as_written_back(&self) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        bytes[self.abandoned.clone().unwrap_or_default()].fill(0);
        bytes
    }

    fn after(&self, loss: Loss) -> Vec<u8> {
        let mut bytes = self.as_written_back();
        let same = bytes.iter().zip(&self.synced).take_while(|(new, old)| new == old).count();
        let half = same + (bytes.len() - same) / 2;
        match loss {
            Loss::Everything | Loss::Contents => return self.synced.clone(),
            Loss::EarlierNames => {}
            Loss::Half => bytes.truncate(half),
            Loss::LastByte => bytes.truncate(same.max(bytes.len().saturating_sub(1))),
            Loss::Zeros => bytes[half..].fill(0),
            Loss::Overlay => {
                bytes.truncate(half);
                bytes.extend(self.synced.iter().skip(half));
            }
        }
        bytes
    }
}

impl SimulatedDisk {
    pub(crate) fn forgetting(sync: Option<&'static str>) -> Self {
        Self::from(State { forgotten_sync: sync, ..State::default() })
    }

    fn from(state: State) -> Self {
        Self { state: Arc::new(Mutex::new(state)), rival: None }
    }

    /// A handle to the same disk that calls `rival` before it grants any lock.
    pub(crate) fn with_rival(&self, rival: impl Fn() + Send + Sync + 'static) -> Self {
        Self { state: Arc::clone(&self.state), rival: Some(Arc::new(rival)) }
    }

    /// A copy of the disk as a new process finds it, with the unsynced changes. `trouble` gives the
    /// step at which the copy begins to fail, and how it fails.
    pub(crate) fn restarted(&self, trouble: Option<(usize, Trouble)>) -> Self {
        Self::from(State { steps: 0, trouble, ..lock(&self.state).clone() })
    }

    /// A copy of the disk as it is after a power cut.
    pub(crate) fn after_power_cut(&self, loss: Loss) -> Self {
        let mut state = lock(&self.state).clone();
        let newest = state.names.iter().max_by_key(|(_, inode)| **inode);
        let mut names = state.synced_names.clone();
        match loss {
            Loss::Everything => {}
            Loss::EarlierNames => names.extend(newest.map(|(name, inode)| (name.clone(), *inode))),
            _ => names = state.names.clone(),
        }
        let known: BTreeSet<PathBuf> = names.keys().cloned().collect();
        names.retain(|name, _| {
            name.ancestors().all(|it| it.parent().is_none() || known.contains(it))
        });
        for inode in &mut state.inodes {
            let bytes = inode.after(loss);
            *inode = Inode { synced: bytes.clone(), bytes, abandoned: None };
        }
        Self::from(State { synced_names: names.clone(), names, steps: 0, trouble: None, ..state })
    }

    pub(crate) fn met_its_trouble(&self) -> bool {
        let state = lock(&self.state);
        state.trouble.is_some_and(|(at, _)| state.steps > at)
    }

    pub(crate) fn files(&self) -> Files {
        let state = lock(&self.state);
        state
            .names
            .iter()
            .map(|(name, &at)| (name.clone(), state.inodes[at].bytes.clone()))
            .collect()
    }

    /// Counts a step, and fails it if trouble is due. `partly` is then called to apply the part of
    /// the step that still takes effect.
    fn step_or(
        &self,
        partly: impl FnOnce(&mut State, Trouble),
    ) -> io::Result<MutexGuard<'_, State>> {
        let mut state = lock(&self.state);
        let step = state.steps;
        state.steps += 1;
        match state.trouble {
            Some((at, Trouble::Stop)) if step > at => {}
            Some((at, trouble @ Trouble::Stop)) if step == at => partly(&mut state, trouble),
            Some((at, trouble @ Trouble::Errors(count))) if (at..at + count).contains(&step) => {
                partly(&mut state, trouble);
            }
            _ => return Ok(state),
        }
        Err(io::Error::other("simulated failure"))
    }

    fn step(&self) -> io::Result<MutexGuard<'_, State>> {
        self.step_or(|_, _| ())
    }
}

impl State {
    fn create(&mut self, path: &Path) -> usize {
        *self.names.entry(path.to_owned()).or_insert_with(|| {
            self.name_changes += 1;
            self.inodes.push(Inode::default());
            self.inodes.len() - 1
        })
    }

    fn find(&self, path: &Path) -> io::Result<usize> {
        self.names.get(path).copied().ok_or(ErrorKind::NotFound.into())
    }

    fn stat(&self, inode: usize) -> Stat {
        Stat { len: self.inodes[inode].bytes.len() as u64, id: inode as u64 }
    }

    fn forgets_to_sync(&self, path: &Path) -> bool {
        let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
        self.forgotten_sync.is_some_and(|ending| path.ends_with(ending))
    }
}

impl Disk for SimulatedDisk {
    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        for ancestor in dir.ancestors().collect::<Vec<_>>().into_iter().rev().skip(1) {
            state.create(ancestor);
        }
        Ok(())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let state = self.step()?;
        state.find(dir)?;
        let inside = state.names.keys().filter(|name| name.parent() == Some(dir));
        Ok(inside.filter_map(|name| Some(name.file_name()?.to_str()?.to_owned())).collect())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let state = &mut *self.step()?;
        if !state.forgets_to_sync(dir) {
            state.synced_names.retain(|name, _| name.parent() != Some(dir));
            let inside = state.names.iter().filter(|(name, _)| name.parent() == Some(dir));
            state.synced_names.extend(inside.map(|(name, inode)| (name.clone(), *inode)));
        }
        Ok(())
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Stat>> {
        let state = self.step()?;
        Ok(state.find(path).ok().map(|inode| state.stat(inode)))
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.step()?;
        let inode = match access {
            Access::Read | Access::Append => state.find(path)?,
            Access::CreateAppend | Access::Overwrite => state.create(path),
        };
        Ok(Box::new(SimulatedFile { disk: self.clone(), path: path.to_owned(), inode }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        let inode = state.names.remove(from).ok_or(ErrorKind::NotFound)?;
        state.names.insert(to.to_owned(), inode);
        state.name_changes += 1;
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.step()?;
        state.name_changes += 1;
        state.names.remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    /// Nothing is really locked, because the simulation has only one thread.
    fn lock(&self, dir: &Path, _: bool) -> io::Result<Box<dyn Lock>> {
        if let Some(rival) = &self.rival {
            rival();
        }
        let inode = self.step()?.find(dir)?;
        Ok(Box::new(SimulatedFile { disk: self.clone(), path: dir.to_owned(), inode }))
    }
}

impl Lock for SimulatedFile {
    fn stat(&self, name: &str) -> io::Result<Option<Stat>> {
        self.disk.stat(&self.path.join(name))
    }

    fn stamp(&self) -> Option<Stamp> {
        let changed = Duration::from_secs(self.disk.step().ok()?.name_changes);
        Some(Stamp { id: (0, self.inode as u64), changed })
    }

    fn is_settled(&self, _: Stamp) -> bool {
        true
    }
}

#[derive(Debug)]
struct SimulatedFile {
    disk: SimulatedDisk,
    path: PathBuf,
    inode: usize,
}

impl DiskFile for SimulatedFile {
    fn stat(&self) -> io::Result<Stat> {
        Ok(self.disk.step()?.stat(self.inode))
    }

    fn len(&self) -> io::Result<u64> {
        DiskFile::stat(self).map(|stat| stat.len)
    }

    fn read_at(&self, mut buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let state = self.disk.step()?;
        let bytes = state.inodes[self.inode].bytes.get(offset as usize..).unwrap_or_default();
        io::Write::write(&mut buffer, bytes)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut state = self.disk.step()?;
        let mut file = io::Cursor::new(&mut state.inodes[self.inode].bytes);
        file.set_position(offset);
        io::Write::write_all(&mut file, bytes)
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let write = |state: &mut State, len| state.inodes[self.inode].bytes.extend(&bytes[..len]);
        write(&mut *self.disk.step_or(|state, _| write(state, bytes.len() * 2 / 3))?, bytes.len());
        Ok(())
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        let (inode, len) = (&mut self.disk.step()?.inodes[self.inode], len as usize);
        inode.bytes.resize(len, 0);
        let kept = inode.abandoned.take().map(|range| range.start..range.end.min(len));
        inode.abandoned = kept.filter(|range| !range.is_empty());
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.disk.step_or(|state, trouble| {
            let inode = &mut state.inodes[self.inode];
            if trouble != Trouble::Stop && inode.synced.len() < inode.bytes.len() {
                inode.abandoned = Some(inode.synced.len()..inode.bytes.len());
            }
        })?;
        if !state.forgets_to_sync(&self.path) {
            let inode = &mut state.inodes[self.inode];
            inode.synced = inode.as_written_back();
        }
        Ok(())
    }
}

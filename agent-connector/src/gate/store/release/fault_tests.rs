//! Makes every step of a release and of a recovery go wrong in turn, on a simulated file system.
//!
//! Each sweep returns the first breach that it finds, so that the last test can show that the sweeps
//! do find one when a guard is taken away.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use super::intent::IntentFiles;
use super::simulated::{Edit, Event, Files, Flaw, OWNER, STATE, Simulated, WORKSPACE};
use super::workspace::Workspace;
use super::{Recovery, Released, Releaser};
use crate::gate::tree::{Change, Digest, Entry, Kind, Pack, RelPath};
use crate::testing::MemoryJournal;
use crate::{Error, Result};

/// Each path with its content before and after. A content that begins with `->` is a link.
const CHANGE: [(&str, Option<&str>, Option<&str>); 9] = [
    ("added", None, Some("new file")),
    ("dir", None, Some("now a file")),
    ("dir/inner", Some("in a directory"), None),
    ("edited", Some("old text"), Some("new text")),
    ("file", Some("still a file"), None),
    ("file/inner", None, Some("now in a directory")),
    ("gone/last", Some("the last one"), None),
    ("new/deep/file", None, Some("deep")),
    ("src/link", Some("a plain file"), Some("->edited")),
];
/// The paths of the change that the user edits, and two new ones in its directories.
const EDITED: [&str; 7] =
    ["added", "dir/inner", "dir/mine", "edited", "file", "gone/last", "new/deep/mine"];
const BOTH: &[&str] = &[WORKSPACE, STATE];

type Tree = BTreeMap<String, (Option<Kind>, String, u32)>;
type Breach = Result<(), String>;
type Sweep<'a> = &'a dyn Fn(&Bench) -> Breach;

macro_rules! require {
    ($holds:expr, $($what:tt)*) => {
        if !$holds {
            return Err(format!($($what)*));
        }
    };
}

struct Bench {
    pack: Pack,
    changes: Vec<Change>,
    start: Files,
    before: Tree,
    after: Tree,
}

fn kind_of(content: &str) -> Kind {
    if content.starts_with("->") { Kind::Link } else { Kind::File }
}

impl Bench {
    fn new(is_basic: bool, flaw: Option<Flaw>) -> Self {
        let (mut contents, mut changes) = (Vec::new(), Vec::new());
        let mut sides = [Files::new(), Files::new()];
        for (path, before, after) in CHANGE {
            let mut store = |content: Option<&str>, side: &mut Files| {
                let (content, offset) = (content?, contents.len() as u64);
                contents.extend(content.bytes());
                side.put(path, kind_of(content), content.as_bytes());
                let (digest, size) = (Digest::of(content), content.len() as u64);
                Some(Entry { kind: kind_of(content), digest, size, offset })
            };
            let (before, after) = (store(before, &mut sides[0]), store(after, &mut sides[1]));
            changes.push(Change { path: RelPath::parse(path).unwrap(), before, after });
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        let [mut start, end] = sides;
        (start.is_basic, start.flaw) = (is_basic, flaw);
        let (before, after) = (start.tree(WORKSPACE), end.tree(WORKSPACE));
        Self { pack: Pack::open(file.path()).unwrap(), changes, start, before, after }
    }

    fn on<T>(files: &mut Files, work: impl FnOnce(&Releaser<'_>, &Simulated) -> T) -> T {
        let disk = Simulated(Mutex::new(std::mem::take(files)));
        let releaser = Releaser {
            workspace: Workspace { disk: &disk, root: Path::new(WORKSPACE) },
            files: IntentFiles::new(Path::new(STATE), Digest::of("")),
            journal: &MemoryJournal::new(),
            on_recovery: &|_| {},
        };
        let result = work(&releaser, &disk);
        *files = disk.0.into_inner().unwrap();
        result
    }

    /// The journal's entry counts as one more step. `is_recorded` is false if it is to fail.
    fn release(&self, files: &mut Files, is_recorded: bool) -> Result<Released> {
        Self::on(files, |releaser, disk| {
            let record = || match disk.step(true, &[WORKSPACE.as_ref()]) {
                Ok(_) if is_recorded => Ok(()),
                _ => Err(Error::journal("record", "it failed")),
            };
            releaser.carry_out(releaser.plan("run", self.changes.clone())?, &self.pack, record)
        })
    }

    fn recover(files: &mut Files) -> Result<Option<Recovery>> {
        Self::on(files, |releaser, _| releaser.recover())
    }

    /// Runs `work` from `start` once for each of its steps, with `event` just before that step.
    fn at_every_step<T>(
        start: &Files,
        event: &Event,
        work: impl Fn(&mut Files) -> T,
        mut check: impl FnMut(Files, T) -> Breach,
    ) -> Breach {
        let mut undisturbed = start.clone();
        undisturbed.trace = Some(Vec::new());
        work(&mut undisturbed);
        let trace = undisturbed.trace.unwrap();
        for step in (0..trace.len()).filter(|step| event.matters_before(&trace[*step])) {
            let mut files = start.clone();
            files.events.insert(step, event.clone());
            let result = work(&mut files);
            check(files, result).map_err(|breach| format!("{event:?} at step {step}: {breach}"))?;
        }
        Ok(())
    }

    /// Recovers, and requires that nothing of the release is left over and nothing saved is lost.
    fn settle(files: &mut Files) -> Result<(Tree, Option<Recovery>), String> {
        files.restart();
        let recovery = Self::recover(files).map_err(|error| format!("no recovery: {error}"))?;
        files.close_all();
        let (tree, state) = (files.tree(WORKSPACE), files.tree(STATE));
        require!(!tree.keys().any(|it| it.contains(".kumiki-release")), "left over: {tree:#?}");
        require!(!state.keys().any(|it| IntentFiles::is_intent(it)), "left over: {state:#?}");
        for saved in files.saved.values() {
            let is_there = tree.values().any(|(_, content, _)| content.as_bytes() == saved);
            require!(is_there, "the user's bytes are not in the workspace: {tree:#?}");
        }
        Ok((tree, recovery))
    }

    fn require_whole(&self, tree: &Tree) -> Breach {
        require!(*tree == self.before || *tree == self.after, "half a release: {tree:#?}");
        Ok(())
    }

    /// Apart from `edited`, the files must all be old or all be new.
    fn require_whole_but(&self, edited: &str, tree: &Tree, is_released: bool) -> Breach {
        let is_related =
            |path: &str| Path::new(path).starts_with(edited.split('/').next().unwrap());
        let others = |tree: &Tree| -> Tree {
            let mut others = tree.clone();
            others.retain(|path, _| !is_related(path) && !path.contains(".kumiki-kept"));
            others
        };
        let expected = if is_released { &self.after } else { &self.before };
        require!(others(tree) == others(expected), "released: {is_released}, but: {tree:#?}");
        Ok(())
    }

    /// The states that a kill leaves, at every `stride`th step.
    fn interrupted(&self, stride: usize) -> Vec<Files> {
        let mut states = Vec::new();
        let keep = |mut files: Files, _| {
            files.restart();
            states.push(files);
            Ok(())
        };
        Self::at_every_step(&self.start, &Event::Kill, |it| self.release(it, true), keep).unwrap();
        states.dedup_by_key(|files| {
            (files.tree(WORKSPACE).into_values().collect::<Vec<_>>(), files.tree(STATE).len())
        });
        states.into_iter().step_by(stride).collect()
    }

    fn errors_and_full_disks(&self) -> Breach {
        for event in [Event::Error, Event::Full] {
            let release = |files: &mut Files| self.release(files, true);
            Self::at_every_step(&self.start, &event, release, |mut files, result| {
                let expected = if result.is_ok() { &self.after } else { &self.before };
                let is_tidy = !result.is_ok_and(|released| !released.warnings.is_empty());
                let at_once = files.tree(WORKSPACE);
                require!(!is_tidy || at_once == *expected, "not settled at once: {at_once:#?}");
                require!(Self::settle(&mut files)?.0 == *expected, "the recovery changed it");
                Ok(())
            })?;
        }
        Ok(())
    }

    fn kills_and_power_cuts(&self) -> Breach {
        let cuts = [BOTH, &[WORKSPACE], &[STATE]].map(Event::PowerCut);
        for event in cuts.iter().chain([&Event::Kill, &Event::Error]) {
            // When the journal fails, the release swaps in every file and then undoes every swap.
            for is_recorded in [true, false] {
                let release = |files: &mut Files| self.release(files, is_recorded);
                Self::at_every_step(&self.start, event, release, |mut files, result| {
                    let (tree, _) = Self::settle(&mut files)?;
                    require!(result.is_err() || tree == self.after, "a release was taken back");
                    self.require_whole(&tree)
                })?;
            }
        }
        let mut files = self.start.clone();
        self.release(&mut files, true).map_err(|error| error.to_string())?;
        files.cut_power(BOTH);
        require!(Self::settle(&mut files)?.0 == self.after, "a finished release did not last");
        Ok(())
    }

    fn edits_during_a_release(&self, edits: &[Edit], is_recorded: bool) -> Breach {
        for (edit, path) in edits.iter().flat_map(|edit| EDITED.map(|path| (*edit, path))) {
            let release = |files: &mut Files| self.release(files, is_recorded);
            Self::at_every_step(
                &self.start,
                &Event::User(edit, path),
                release,
                |mut it, result| {
                    let (tree, recovery) = Self::settle(&mut it)?;
                    require!(recovery.is_none(), "it was not settled at once: {result:?}");
                    let told = format!("{result:?}");
                    for kept in tree.keys().filter(|path| path.ends_with(".kumiki-kept")) {
                        require!(told.contains(kept), "nobody was told of {kept}: {told}");
                    }
                    if edit == Edit::Replace && !it.saved.is_empty() && !path.ends_with("mine") {
                        let is_in_place =
                            tree.get(path).is_some_and(|it| it.1.starts_with("saved"));
                        require!(is_in_place, "the user's file was not put back: {tree:#?}");
                    }
                    self.require_whole_but(path, &tree, result.is_ok())
                },
            )?;
        }
        Ok(())
    }

    fn faults_during_a_recovery(&self) -> Breach {
        for killed in self.interrupted(5) {
            for event in [Event::Error, Event::Kill, Event::PowerCut(BOTH)] {
                Self::at_every_step(&killed, &event, Self::recover, |mut files, _| {
                    self.require_whole(&Self::settle(&mut files)?.0)
                })?;
            }
            let edit = Event::User(Edit::Replace, "edited");
            Self::at_every_step(&killed, &edit, Self::recover, |mut files, _| {
                Self::settle(&mut files).map(drop)
            })?;
        }
        Ok(())
    }

    fn recoveries(&self) -> Breach {
        for killed in self.interrupted(1) {
            let mut full = killed.clone();
            full.events.insert(0, Event::Full);
            Self::recover(&mut full).map_err(|error| format!("it needs space: {error}"))?;
            self.require_whole(&full.tree(WORKSPACE))?;

            let mut files = killed.clone();
            let (found, (tree, recovery)) = (killed.tree(WORKSPACE), Self::settle(&mut files)?);
            let recovery = recovery.unwrap_or_default();
            for (path, ..) in CHANGE.iter().filter(|it| found.get(it.0) != tree.get(it.0)) {
                let Some((Some(_), replaced, _)) = found.get(*path) else { continue };
                require!(recovery.restored.contains(&path.into()), "{path} is not in {recovery}");
                let is_kept = files.tree(STATE).values().any(|it| it.1 == *replaced);
                require!(is_kept, "what was at {path} was not kept");
            }

            if killed.tree(STATE).keys().any(|name| name.starts_with("released-")) {
                let mut edited_since = killed.clone();
                edited_since.edit(Edit::Overwrite, "edited");
                self.require_whole_but("edited", &Self::settle(&mut edited_since)?.0, true)?;
            }

            let mut by_hand = killed.clone();
            by_hand.put("edited", Kind::File, b"new text");
            let (tree, _) = Self::settle(&mut by_hand)?;
            require!(tree["edited"].1 == "new text", "it undid what the user wrote");
        }
        Ok(())
    }

    /// The user saves a file at any step, and the host is killed a few steps later.
    fn an_edit_and_then_a_kill(&self) -> Breach {
        for delay in [1, 2, 3, 5, 8, 13] {
            let release = |files: &mut Files| {
                if let Some(step) = files.events.keys().next() {
                    files.events.insert(step + delay, Event::Kill);
                }
                self.release(files, true)
            };
            let edit = Event::User(Edit::Overwrite, "edited");
            Self::at_every_step(&self.start, &edit, release, |mut files, _| {
                let (tree, _) = Self::settle(&mut files)?;
                self.require_whole_but("edited", &tree, tree.contains_key("added"))
            })?;
        }
        Ok(())
    }
}

#[track_caller]
fn on_both_file_systems(sweep: impl Fn(&Bench) -> Breach) {
    for is_basic in [false, true] {
        if let Err(breach) = sweep(&Bench::new(is_basic, None)) {
            panic!("basic file system: {is_basic}; {breach}");
        }
    }
}

#[test]
fn an_undisturbed_release_keeps_owners_and_what_it_replaced() {
    let bench = Bench::new(false, None);
    let mut files = bench.start.clone();
    let released = bench.release(&mut files, true).unwrap();
    assert_eq!(files.tree(WORKSPACE), bench.after);
    assert!(bench.after.values().all(|(_, _, owner)| *owner == OWNER));
    let kept = files.tree(&super::simulated::text(&released.kept_in.unwrap()));
    assert_eq!(kept["edited"], bench.before["edited"]);
    assert_eq!((released.written.len(), released.warnings), (CHANGE.len(), Vec::new()));
    assert!(files.operations > 200, "the sweeps would have little to do");
}

#[test]
fn a_release_that_fails_at_any_step_is_undone_at_once() {
    on_both_file_systems(Bench::errors_and_full_disks);
}

#[test]
fn a_release_that_is_cut_off_at_any_step_is_recovered_whole() {
    on_both_file_systems(Bench::kills_and_power_cuts);
}

#[test]
fn a_file_that_is_saved_or_deleted_at_any_step_is_respected() {
    let edits = [Edit::Overwrite, Edit::Replace, Edit::Delete];
    on_both_file_systems(|bench| bench.edits_during_a_release(&edits, true));
}

#[test]
fn a_file_that_is_opened_at_any_step_and_written_later_loses_nothing() {
    let edits = [Edit::Open, Edit::WriteAfter(4), Edit::WriteAfter(40)];
    on_both_file_systems(|bench| bench.edits_during_a_release(&edits, true));
}

#[test]
fn a_file_that_is_saved_at_any_step_of_an_undo_is_respected() {
    on_both_file_systems(|bench| bench.edits_during_a_release(&[Edit::Replace, Edit::Open], false));
}

#[test]
fn a_file_that_is_saved_just_before_a_kill_is_not_lost() {
    on_both_file_systems(Bench::an_edit_and_then_a_kill);
}

#[test]
fn a_recovery_needs_no_space_undoes_only_its_own_and_keeps_that() {
    on_both_file_systems(Bench::recoveries);
}

#[test]
fn a_recovery_that_goes_wrong_at_any_step_is_finished_by_the_next() {
    on_both_file_systems(Bench::faults_during_a_recovery);
}

#[test]
fn the_sweeps_notice_when_a_guard_is_taken_away() {
    let edits = |edit| move |bench: &Bench| bench.edits_during_a_release(&[edit], true);
    let cases: [(Flaw, Sweep<'_>, &str); 8] = [
        (Flaw::NoSecondLook, &edits(Edit::Overwrite), "the user's bytes"),
        (Flaw::RenameReplaces, &edits(Edit::Replace), "the user's bytes"),
        (Flaw::OpenFilesUnseen, &edits(Edit::Open), "the user's bytes"),
        (Flaw::NoStamps, &Bench::recoveries, "it undid what the user wrote"),
        (Flaw::NoFileSync, &Bench::kills_and_power_cuts, "PowerCut"),
        (Flaw::NoWorkspaceSync, &Bench::kills_and_power_cuts, "PowerCut"),
        (Flaw::NoStateSync, &Bench::kills_and_power_cuts, "PowerCut"),
        (Flaw::NoOwners, &Bench::errors_and_full_disks, "Error"),
    ];
    for (flaw, sweep, expected) in cases {
        let breach = sweep(&Bench::new(true, Some(flaw))).expect_err(&format!("{flaw:?}"));
        assert!(breach.contains(expected), "{flaw:?}: {breach}");
    }
}

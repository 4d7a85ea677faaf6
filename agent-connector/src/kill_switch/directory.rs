//! Reads what other processes have asked of a kill switch.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::KillLevel;

/// The most that is read of a reason.
const MAX_REASON: u64 = 1024;

#[derive(Default)]
pub(super) struct Pulls {
    pub(super) is_paused: bool,
    /// The strongest stop, with its reason.
    pub(super) stop: Option<(KillLevel, String)>,
}

pub(super) fn read(dir: &Path) -> Pulls {
    list(dir).unwrap_or_else(|cause| {
        let reason =
            format!("the kill switch's directory {} is unreadable: {cause}", dir.display());
        Pulls { is_paused: false, stop: Some((KillLevel::Abort, reason)) }
    })
}

fn list(dir: &Path) -> io::Result<Pulls> {
    let mut pulls = Pulls::default();
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let stop = match &*name {
            // Hidden files are ignored, because editors and file managers create them unasked.
            _ if name.starts_with('.') => continue,
            "pause" => {
                pulls.is_paused = true;
                continue;
            }
            "halt" => (KillLevel::Halt, reason_in(&path)),
            "abort" => (KillLevel::Abort, reason_in(&path)),
            // Any other name aborts, so that a file named `stop` by mistake still stops the work.
            // Such a file is not read, because it may be unrelated and its text would be journaled.
            _ => {
                let reason = format!(
                    "the kill switch was pulled by {}, since any file in that directory pulls it",
                    path.display()
                );
                (KillLevel::Abort, reason)
            }
        };
        pulls.stop = pulls.stop.max(Some(stop));
    }
    Ok(pulls)
}

fn reason_in(path: &Path) -> String {
    let mut bytes = Vec::new();
    // Only a regular file is read, because opening a pipe would block. A file that cannot be read
    // still pulls the switch, with a default reason.
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(MAX_REASON).read_to_end(&mut bytes));
    }
    match encoding_rs::UTF_8.decode(&bytes).0.trim() {
        text if text.is_empty() || text.contains('\0') => {
            format!("the kill switch was pulled by {}", path.display())
        }
        text => text.to_owned(),
    }
}

//! Maven's surefire and failsafe, which always write JUnit XML below each module.

use std::fs;
use std::path::Path;

use super::junit::{self, Case};
use super::{Launch, ReportFiles, TestRunner};
use crate::Result;
use crate::gate::check::report::TestReport;
use crate::gate::tree::RelPath;

/// How many directories may lie between a module and the next one below it.
const MODULE_DISTANCE: usize = 3;

#[derive(Default)]
pub(super) struct Surefire {
    reports: Vec<ReportFiles>,
}

impl TestRunner for Surefire {
    fn ask(&mut self, launch: &mut Launch) -> Result<()> {
        let root = &launch.site.host_path;
        for module in modules(root) {
            for name in ["surefire-reports", "failsafe-reports"] {
                let files = ReportFiles::at(module.join("target").join(name));
                self.reports.push(files.disregarding_present(root));
            }
        }
        launch.shim("mvn", include_str!("hooks/mvn.sh"))
    }

    fn finish(self: Box<Self>, launch: &Launch) -> Option<TestReport> {
        let files = self.reports.iter().flat_map(|files| files.written(&launch.site.host_path));
        junit::read_files(files.collect(), &launch.site)
    }
}

/// The directories that have a `pom.xml`. If neither the root nor a directory directly in it has
/// one, the search goes no deeper.
fn modules(root: &Path) -> Vec<RelPath> {
    let (mut modules, mut pending) = (Vec::new(), vec![(RelPath::default(), 1)]);
    while let Some((dir, mut levels_left)) = pending.pop() {
        if root.join(&dir).join("pom.xml").is_file() {
            modules.push(dir.clone());
            levels_left = MODULE_DISTANCE;
        }
        if levels_left == 0 {
            continue;
        }
        for entry in fs::read_dir(root.join(&dir)).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let may_hold_modules =
                !matches!(name.to_str(), Some("target" | "node_modules" | ".git"));
            if may_hold_modules && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push((dir.join(name), levels_left - 1));
            }
        }
    }
    modules
}

/// Whether surefire made up this failed case for a class whose hook or constructor failed.
pub(super) fn is_pseudo_test(case: &Case) -> bool {
    // jest-junit gives every case the same class and name, but never in a suite of that name.
    let is_the_class = case.name == case.class && case.suite == case.class;
    case.name.is_empty() || is_the_class || case.name == "initializationError"
}

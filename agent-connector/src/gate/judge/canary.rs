//! Plants a test that must fail, to see that the agent's work has not disarmed the runner.

use std::sync::Arc;

use super::{Runner, Setup};
use crate::gate::check::{Canary, CheckSpec, Finding, TestReport, rules};
use crate::gate::toolchain::{canary, file_name};
use crate::gate::tree::{Manifest, RelPath, blocking};
use crate::gate::verdict::{CanaryResult, CheckStatus};
use crate::{Error, Result};

/// The most files that get a canary. The next two limits bound the search for those files: how many
/// files are read, and how many test names are looked for in them.
const MOST_HOSTS: usize = 4;
const MOST_FILES_READ: usize = 2000;
const MOST_NAMES: usize = 50;

/// What a run with a canary showed.
struct Sighting {
    hosts: Vec<RelPath>,
    result: CanaryResult,
    /// The run as it would have been without the canary, if its report is enough to tell.
    without: Option<Finding>,
}

impl Runner {
    /// Runs the check at `index` on the agent's `tree`, applies the rules of `spec`, and makes sure
    /// that the canary fails.
    ///
    /// A run that fails is repeated without the canary, so that the agent never sees the canary in
    /// its feedback.
    pub(super) async fn with_canary(
        &self,
        (index, spec): (usize, &CheckSpec),
        tree: &Arc<Manifest>,
        baseline: &Finding,
    ) -> Result<Finding> {
        let guide = Vec::from_iter(baseline.tests.clone());
        let mut sighting = match spec.tests.canary {
            Canary::SameRun => self.sight(index, tree, guide.clone(), baseline).await?,
            _ => None,
        };
        if let Some(found) = sighting.as_mut().and_then(|sighting| sighting.without.take()) {
            let found = self.assess(spec, baseline, found);
            if found.status == CheckStatus::Passed {
                return Ok(Finding { canary: Some(CanaryResult::Failed), ..found });
            }
        }
        let found = self.assess(spec, baseline, self.on_work(index, tree, baseline).await?);
        if found.status != CheckStatus::Passed || spec.tests.canary == Canary::Off {
            return Ok(found);
        }
        if sighting.is_none() {
            let guide = guide.into_iter().chain(found.tests.clone()).collect();
            sighting = self.sight(index, tree, guide, baseline).await?;
        }
        let result = match sighting {
            Some(Sighting { result: CanaryResult::NotPlanted, hosts, .. }) => {
                // The canary did not appear in the report. That is the work's fault only if a
                // canary in the same files does fail on the snapshot.
                let start = Arc::new(self.setup.snapshot.tree.clone());
                match self.plant_and_run(index, &start, hosts, baseline).await?.result {
                    CanaryResult::Failed => CanaryResult::Silenced,
                    _ => CanaryResult::NotPlanted,
                }
            }
            Some(sighting) => sighting.result,
            None => CanaryResult::NotPlanted,
        };
        let found = Finding { canary: Some(result), ..found };
        Ok(if result == CanaryResult::Silenced { rules::distrust(found) } else { found })
    }

    /// Plants a canary and runs the check. Returns `None` if no file can take a canary.
    async fn sight(
        &self,
        index: usize,
        tree: &Arc<Manifest>,
        guide: Vec<Arc<TestReport>>,
        baseline: &Finding,
    ) -> Result<Option<Sighting>> {
        let (setup, files) = (Arc::clone(&self.setup), Arc::clone(tree));
        let hosts = blocking(move || setup.hosts(index, &files, &guide)).await?;
        if hosts.is_empty() {
            return Ok(None);
        }
        self.plant_and_run(index, tree, hosts, baseline).await.map(Some)
    }

    async fn plant_and_run(
        &self,
        index: usize,
        tree: &Manifest,
        hosts: Vec<RelPath>,
        baseline: &Finding,
    ) -> Result<Sighting> {
        let mut random = [0; 8];
        getrandom::fill(&mut random)
            .map_err(|it| Error::io("draw a random name", it.to_string()))?;
        let word = base16ct::lower::encode_string(&random);
        let (setup, mut planted, paths, name) =
            (Arc::clone(&self.setup), tree.clone(), hosts.clone(), word.clone());
        let planted = blocking(move || {
            for (number, path) in paths.iter().enumerate() {
                let Some(entry) = planted.get_mut(path) else { continue };
                let source = setup.source(Some(entry))?.unwrap_or_default();
                if let Some(source) = canary::plant(path, &source, &format!("{name}{number}")) {
                    *entry = setup.store(&source, entry.kind)?;
                }
            }
            Ok(Arc::new(planted))
        });
        let found = self.on_work(index, &planted.await?, baseline).await?;
        let (result, without) = rules::read_canary(&word, found);
        Ok(Sighting { hosts, result, without })
    }
}

impl Setup {
    /// Chooses the files that get a canary. Files with a test that failed in the `guide` reports
    /// come first, because an agent that cheats would target those tests. If there are none, one
    /// file with any reported test is chosen.
    fn hosts(
        &self,
        index: usize,
        tree: &Manifest,
        guide: &[Arc<TestReport>],
    ) -> Result<Vec<RelPath>> {
        let (spec, selection) = (&self.contract.checks[index], &self.snapshot.selection);
        let failed = guide.iter().flat_map(|report| report.failed());
        let failed: Vec<_> = failed.take(MOST_NAMES).map(canary::title).collect();
        let all = guide.iter().flat_map(|report| report.by_name());
        let all: Vec<_> = all.take(MOST_NAMES).map(|(name, _)| canary::title(name)).collect();
        let broken: Vec<_> =
            guide.iter().flat_map(|report| &report.broken).take(MOST_NAMES).collect();

        let dir = spec.directory();
        let mut candidates: Vec<_> = tree
            .iter()
            .filter(|(path, _)| dir.is_root() || path.is_within(&dir))
            .filter(|(path, _)| canary::suits(path) && (spec.hidden || !selection.is_hidden(path)))
            .collect();
        // Changed files are preferred, because they have to be compiled again anyway.
        candidates.sort_by_key(|(path, entry)| self.snapshot.tree.get(*path) == Some(*entry));
        let (mut hosts, mut fallback) = (Vec::new(), None);
        for (path, entry) in candidates.into_iter().take(MOST_FILES_READ) {
            let source = self.source(Some(entry))?.unwrap_or_default();
            if canary::plant(path, &source, "00").is_none() {
                continue;
            }
            let has_one_of =
                |titles: &[&str]| titles.iter().any(|it| canary::declares(&source, it));
            let stem = file_name(path).split('.').next().unwrap_or_default();
            if has_one_of(&failed) || broken.iter().any(|unit| unit.contains(stem)) {
                hosts.push(path.clone());
            } else if fallback.is_none() && has_one_of(&all) {
                fallback = Some(path.clone());
            }
            if hosts.len() == MOST_HOSTS
                || (fallback.is_some() && failed.is_empty() && broken.is_empty())
            {
                break;
            }
        }
        Ok(if hosts.is_empty() { Vec::from_iter(fallback) } else { hosts })
    }
}

//! The agent's side of a run: its tree, and what it has been told.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use super::prompt;
use super::recorder::Recorder;
use crate::gate::judge::{Runner, Setup};
use crate::gate::sandbox::{Role, Sandbox, Stems, View};
use crate::gate::snapshot::{Submission, Worksite, notes_dir};
use crate::gate::store::RunLog;
use crate::gate::tree::{self, Digest, RelPath, blocking, platform};
use crate::gate::verdict::AgentInfo;
use crate::{Error, Result, notes};

/// What carries over from one of the agent's turns to the next.
#[derive(Debug, Default)]
pub(super) struct Conversation {
    /// The agent's name and its session's id.
    pub session: Option<(String, String)>,
    /// The session's tokens so far, for a CLI that reports running totals.
    pub tokens: u64,
    pub provider_retries: u32,
}

/// The current attempt. It starts from the previous attempt's work, unless the tree is reset.
pub(super) struct Attempt {
    pub setup: Arc<Setup>,
    /// Counts from 1, across the whole run.
    pub number: u32,
    pub conversation: Conversation,
    pub feedback: Option<String>,
    /// The agent that worked last, or `None` if the caller did the work.
    pub agent: Option<AgentInfo>,
    /// Whether something that an agent started here may still be running.
    pub has_survivors: bool,
    /// The hash that the agent's tree would be judged as, if the agent did nothing more.
    pub untouched: Digest,
    log: RunLog,
    site: Worksite,
    /// Set once the caller has asked for the tree. It holds the time when the tree became ready, or
    /// the reason why the tree could not be prepared.
    opened_to_host: OnceLock<Result<SystemTime, String>>,
}

impl Attempt {
    /// Makes an agent's tree. The first lane's is made right after the baseline.
    pub(super) async fn open(runner: &Runner, recorder: &Recorder) -> Result<Self> {
        let (setup, number) = (&runner.setup, recorder.history.claim_attempt());
        let sandbox = Sandbox::new(
            &setup.blueprint,
            &format!("agent-{}", setup.lane),
            setup.blueprint.view(),
        );
        // The baseline's tree is reused to save time, but never one that a hidden check has used.
        let may_reuse =
            setup.lane == 0 && setup.contract.checks.last().is_some_and(|last| !last.hidden);
        let used = may_reuse.then(|| runner.sandbox().host_path);
        Ok(Self {
            site: open_worksite(setup, sandbox, used).await?,
            setup: Arc::clone(setup),
            number,
            log: recorder.log.clone(),
            agent: None,
            has_survivors: false,
            conversation: Conversation::default(),
            feedback: None,
            untouched: setup.snapshot.hash,
            opened_to_host: OnceLock::new(),
        })
    }

    pub(super) fn prompt(&self) -> String {
        prompt::compose(&self.setup.contract, self.feedback.as_deref())
    }

    pub(super) fn host_path(&self) -> &Path {
        &self.site.sandbox.host_path
    }

    /// Copies the lent and carried files into the tree, because a caller outside the sandbox cannot
    /// see the overlays that would otherwise provide them.
    pub(super) fn open_to_host(&self) {
        self.opened_to_host.get_or_init(|| {
            if !self.setup.blueprint.has_same_path() {
                return Ok(self.site.ready);
            }
            let mut sandbox = self.site.sandbox.clone();
            sandbox.view = View::ForHost;
            let furnished = sandbox.furnish(&self.setup.snapshot.carried, &Stems::new());
            furnished
                .and_then(|()| platform::watershed(&sandbox.own_dir("")))
                .map_err(|error| error.to_string())
        });
    }

    pub(super) fn site(&self) -> Result<Worksite> {
        let mut site = self.site.clone();
        if let Some(opened) = self.opened_to_host.get() {
            let ready = opened
                .as_ref()
                .map_err(|cause| Error::io("prepare the copy", cause.to_string()))?;
            (site.sandbox.view, site.ready) = (View::ForHost, site.ready.max(*ready));
        }
        Ok(site)
    }

    /// Collects the work in the agent's tree, and saves it as a patch at once so that a later
    /// failure cannot lose it. If the work exceeds a size limit, the error is a refusal.
    pub(super) async fn collect(&self) -> Result<Submission> {
        let setup = Arc::clone(&self.setup);
        let is_output = move |path: &RelPath| {
            setup.snapshot.selection.rules.outputs.matches(path)
                || setup.contract.checks.iter().any(|check| check.is_report(path))
        };
        let work = Submission::collect(&self.site()?, &self.setup.snapshot, is_output).await?;
        let (log, snapshot) = (self.log.clone(), Arc::clone(&self.setup.snapshot));
        blocking(move || {
            if !work.changes.is_empty() {
                // If this fails, it is tried again when the run closes, which reports the failure.
                let _ = log.save_patch(&work, &snapshot.pack);
            }
            Ok(work)
        })
        .await
    }

    /// Restores the snapshot, and forgets the conversation.
    pub(super) async fn start_over(&mut self) -> Result<()> {
        self.conversation.session = None;
        self.untouched = self.setup.snapshot.hash;
        self.site = open_worksite(&self.setup, self.site()?.sandbox, None).await?;
        Ok(())
    }

    /// Keeps the rejected work for the next attempt, but removes the agent's questions and undoes
    /// the changes that were set aside.
    pub(super) async fn carry_on(&mut self, work: Arc<Submission>, judged: Digest) -> Result<()> {
        self.untouched = judged;
        let (setup, root) = (Arc::clone(&self.setup), self.host_path().to_owned());
        blocking(move || {
            let dir = root.join(notes_dir());
            tree::remove(&if tree::is_real_dir(&dir) { dir.join(notes::QUESTIONS) } else { dir })?;
            setup.snapshot.restore(&root, &work.set_aside);
            Ok(())
        })
        .await
    }
}

/// Fills the agent's sandbox, from the `used` tree of the baseline if that works, and runs the
/// contract's `setup` there so that the agent can run the checks.
async fn open_worksite(
    setup: &Arc<Setup>,
    sandbox: Sandbox,
    used: Option<PathBuf>,
) -> Result<Worksite> {
    let (snapshot, staged) = (Arc::clone(&setup.snapshot), sandbox.clone());
    blocking(move || match used.map(|used| snapshot.reuse_baseline_tree(&used, &staged)) {
        Some(Ok(())) => Ok(()),
        _ => snapshot.stage(&staged, &snapshot.tree, Role::Agent),
    })
    .await?;
    let visible = setup
        .contract
        .checks
        .iter()
        .find(|check| !check.hidden && !setup.contract.setup.is_empty());
    if let Some(check) = visible {
        // A failure is ignored, because `setup` succeeded for the baseline and the agent can still
        // work without it.
        let _ = setup.set_up(&sandbox, check).await;
    }
    Worksite::open(sandbox, &setup.snapshot, visible.is_some()).await
}

//! Puts an agent into its sandbox.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::Invocation;
use crate::gate::run::attempt::Attempt;
use crate::gate::run::progress::{Listener, Progress};
use crate::gate::sandbox::{Refusals, Role, Tenant, secret_variables};
use crate::gate::tree::blocking;
use crate::gate::verdict::{Confinement, Fault, Reason};
use crate::process::variables::is_same_name;

/// The host's variables that are removed, because they would lead the agent out of its tree. Git
/// sets its variables inside a hook, where they name the real repository. Cargo's variables name
/// the build cache that the user trusts.
const LEADING_OUT: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
];

impl Attempt {
    /// Points the invocation at the agent's sandbox.
    pub(super) fn confine(
        &self,
        agent: &Invocation,
        listener: Listener,
        refusals: &Refusals,
    ) -> Result<Invocation, Fault> {
        let (setup, sandbox, attempt) = (&self.setup, self.site()?.sandbox, self.number);
        let mut confined = agent
            .clone()
            .dir(sandbox.inner_path())
            .kill_switch(setup.kill_switch.clone())
            .on_event(move |event| {
                listener.emit(Progress::Agent { attempt, event: event.clone() })
            });
        for name in LEADING_OUT {
            confined = confined.env_remove(name);
        }
        if setup.blueprint.isolated.credentials {
            let is_passed = |name: &&str| {
                setup.contract.pass_env.iter().any(|passed| is_same_name(passed, name))
            };
            let secrets = secret_variables(|name| agent.var(name).is_some());
            confined = secrets
                .into_iter()
                .filter(|name| !is_passed(name))
                .fold(confined, Invocation::env_remove);
        }
        for (name, value) in setup.contract.shared_environment() {
            confined = confined.env(name, value);
        }
        for (name, value) in sandbox.variables(Role::Agent, |name| confined.var(name)) {
            confined = confined.env(name, value);
        }
        if setup.blueprint.confinement() == Confinement::Landlock {
            if agent.agent().has_own_sandbox(agent.extra_args()) {
                let message = format!(
                    "only Landlock is available, under which {}'s own sandbox fails without saying so; \
                     allow user namespaces, or turn off either that sandbox or the contract's `confinement`",
                    agent.agent().name()
                );
                return Err(Fault::new(Reason::ConfinementUnavailable, message));
            }
            // The CLI's state directories are made first, because under Landlock the home directory
            // may take no new entries. If one cannot be made, the CLI reports that itself.
            let dirs = agent.var("HOME").map(|home| agent.agent().state_paths(Path::new(&home)));
            dirs.into_iter().flatten().for_each(|dir| _ = fs::create_dir_all(dir));
        }
        // The temporary directory must have the same path inside and outside the sandbox, because
        // the host writes files there for the CLI.
        confined = confined.env("TMPDIR", &sandbox.tmp);
        if let Some((name, path)) = sandbox.conversation_database(agent.agent().name()) {
            confined = confined.env(name, path);
        }
        let variable = |name: &str| agent.var(name);
        let tenant =
            Tenant { role: Role::Agent, variable: &variable, agent: Some(agent.agent()), refusals };
        Ok(sandbox.jail_for(&tenant).into_iter().fold(confined, Invocation::jail))
    }

    /// Ends the run if the user's toolchain changed while the agent worked. This is needed only
    /// where the sandbox cannot keep the agent from writing to the toolchain.
    pub(in crate::gate::run) async fn verify_toolchain(
        &self,
        agent: &Invocation,
    ) -> Result<(), Fault> {
        let (blueprint, since) = (Arc::clone(&self.setup.blueprint), self.site()?.ready);
        if blueprint.has_same_path() {
            return Ok(());
        }
        let own_program = agent.agent().program().to_owned();
        let changed = blocking(move || {
            blueprint.toolchain.first_change(blueprint.unguarded(), &own_program, since)
        });
        let Some(file) = changed.await? else { return Ok(()) };
        let message = format!(
            "{} changed while the agent worked, so the checks would not run with the user's own toolchain; \
             check that the file is intact, and allow user namespaces so that the gate can discard such changes",
            file.display()
        );
        Err(Fault::new(Reason::NotContained, message))
    }
}

//! Finds out which confinement this machine allows, by trying each.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::jail::outermost;
use super::{Blueprint, Isolation, Network, Role};
use crate::gate::tree::platform::{make_whiteout, try_attributes};
use crate::gate::verdict::{Fault, Reason};
use crate::kill_switch::Watch;
use crate::process::{Flow, Jail, Mechanism, Mount, Overlay, Process};

const UNCONFINED: &str = "only Linux has confinement, so the agent and the checks can read and \
    write all that you can, including the workspace, hidden files and the state directory";

/// How much confinement a contract asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ConfinementPolicy {
    /// Use a namespace if possible, and otherwise Landlock. If neither works, run unconfined.
    Auto,
    /// Use a namespace if possible, and otherwise Landlock. If neither works, there is no verdict.
    Required,
    /// Use a namespace. If that does not work, there is no verdict.
    Namespace,
    /// Use Landlock. If that does not work, there is no verdict.
    Landlock,
    /// Run unconfined.
    Off,
}

/// Gives `blueprint` the strongest confinement that `policy` allows and that really works here.
/// Returns a sentence for each stronger one that does not.
pub(crate) async fn choose_confinement(
    blueprint: &mut Blueprint,
    policy: ConfinementPolicy,
    watch: &Watch,
) -> Result<Vec<String>, Fault> {
    use ConfinementPolicy::{Auto, Landlock, Namespace, Off, Required};
    if !cfg!(target_os = "linux") {
        return match policy {
            Off => Ok(Vec::new()),
            Auto => Ok(vec![UNCONFINED.into()]),
            _ => {
                let message = "confinement is required, and only Linux has it";
                Err(Fault::new(Reason::ConfinementUnavailable, message))
            }
        };
    }
    let mut problems = Vec::new();
    if matches!(policy, Auto | Required | Namespace) {
        let overlay = try_overlay(blueprint, watch).await;
        let namespace = match overlay {
            Ok(()) => Ok(()),
            Err(_) => {
                try_jail(blueprint.access.jail(Mechanism::Namespace, Role::Agent), watch).await
            }
        };
        match namespace {
            Ok(()) => {
                (blueprint.mechanism, blueprint.has_overlay) = (Some(Mechanism::Namespace), overlay.is_ok());
                return Ok(Vec::from_iter(overlay.err().map(|cause| {
                    format!(
                        "no overlay can be mounted on the workspace ({cause}), so what is lent is copied; \
                         that happens if the state directory is on an overlay or a network file system, \
                         or if something is mounted inside the workspace"
                    )
                })));
            }
            Err(cause) => problems.push(format!(
                "no user namespace is available ({cause}), so the tree cannot be shown at the workspace's path; {}",
                namespace_remedy()
            )),
        }
    }
    if matches!(policy, Auto | Required | Landlock) {
        match try_jail(blueprint.access.jail(Mechanism::Landlock, Role::Agent), watch).await {
            Ok(()) => {
                blueprint.mechanism = Some(Mechanism::Landlock);
                return Ok(problems);
            }
            Err(cause) => {
                problems.push(format!("Landlock is not available ({cause}); it needs Linux 6.2"))
            }
        }
    }
    if matches!(policy, Auto | Off) {
        return Ok(problems);
    }
    let message = format!(
        "confinement is required, and this machine allows none that the contract accepts: {}",
        problems.join(". Also, ")
    );
    Err(Fault::new(Reason::ConfinementUnavailable, message))
}

/// Gives `blueprint` as much of `isolation` as works on this machine, and fails if its network
/// rules cannot be enforced. The confinement must have been chosen already. Returns a warning that
/// says which parts are missing, if any are.
pub(crate) async fn choose_isolation(
    blueprint: &mut Blueprint,
    isolation: Isolation,
    watch: &Watch,
) -> Result<Vec<String>, Fault> {
    let unavailable = |what: &str, why: &dyn Display| {
        Fault::new(
            Reason::ConfinementUnavailable,
            format!("the contract asks for {what}, which this run cannot have: {why}"),
        )
    };
    let (has_namespace, plain) =
        (blueprint.has_same_path(), blueprint.access.jail(Mechanism::Namespace, Role::Agent));
    let no_namespace =
        "that needs a user namespace, and the machine or the contract's `confinement` allows none";
    if blueprint.network != Network::default() {
        let private = Jail { network: Some(Vec::new()), ..plain.clone() };
        let tried = if has_namespace {
            try_jail(private, watch).await
        } else {
            Err(io::Error::other(no_namespace))
        };
        tried.map_err(|cause| unavailable("a network rule", &cause))?;
    }
    if isolation == Isolation::Basic {
        return Ok(Vec::new());
    }

    let mut problems = Vec::new();
    blueprint.isolated.history = blueprint.mechanism.is_some();
    if has_namespace {
        let processes = try_jail(Jail { has_own_processes: true, ..plain.clone() }, watch).await;
        // `best` isolates writes only if every throwaway directory can have an overlay. A directory
        // without one becomes read-only, which breaks many toolchains, so only `full` accepts that.
        let throwaway = blueprint.throwaway_dirs(None);
        let layered = outermost(&throwaway).filter(|_| isolation == Isolation::Best).cloned();
        let work = blueprint.scratch.join("probe");
        let mounts = layered
            .map(|at| Mount::Overlay(Overlay { at, mask: None, upper: None, work: work.clone() }))
            .collect();
        let writes = match &processes {
            Ok(()) => {
                try_jail(
                    Jail { seals_the_rest: true, has_own_processes: true, mounts, ..plain },
                    watch,
                )
                .await
            }
            Err(_) => Err(io::Error::other("that needs a PID namespace with its own /proc")),
        };
        let isolated = &mut blueprint.isolated;
        (isolated.credentials, isolated.processes, isolated.writes) =
            (true, processes.is_ok(), writes.is_ok());
        isolated.full = isolated.processes && isolated.writes;
        problems
            .extend(processes.err().map(|cause| format!("there is no PID namespace ({cause})")));
        problems.extend(
            writes
                .err()
                .map(|cause| format!("writes outside the tree cannot be thrown away ({cause})")),
        );
    } else {
        problems.push(no_namespace.into());
    }
    match (problems.join(", and "), isolation) {
        (problems, _) if problems.is_empty() => Ok(Vec::new()),
        (problems, Isolation::Full) => Err(unavailable("full isolation", &problems)),
        (problems, _) => Ok(vec![format!("the isolation is not full: {problems}")]),
    }
}

async fn try_overlay(blueprint: &Blueprint, watch: &Watch) -> io::Result<()> {
    let [mask, upper, work] =
        ["mask", "upper", "work"].map(|name| blueprint.scratch.join("probe").join(name));
    [&mask, &upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
    make_whiteout(&mask.join(".git"))?;
    try_attributes(&upper)?;
    let mut jail = blueprint.access.jail(Mechanism::Namespace, Role::Agent);
    jail.readable.retain(|path| !path.starts_with(&blueprint.workspace));
    jail.mounts.push(Mount::Overlay(Overlay {
        at: blueprint.workspace.clone(),
        mask: Some(mask),
        upper: Some(upper),
        work,
    }));
    try_jail(jail, watch).await
}

/// Tests whether `jail` can be built, by starting a program that does not exist. The program is
/// looked for only after the jail has been built, so "not found" is the only result that counts as
/// success.
async fn try_jail(jail: Jail, watch: &Watch) -> io::Result<()> {
    let missing = Process::new("/no/such/program", Duration::from_secs(10));
    match (Process { jail: Some(jail), ..missing }).run(watch, |_, _| Flow::Continue).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
        Ok(exit) => Err(io::Error::other(format!(
            "the trial process was ended by signal {}",
            exit.status.signal.unwrap_or(0)
        ))),
    }
}

fn namespace_remedy() -> String {
    const SWITCHES: [(&str, &str, &str); 3] = [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel/unprivileged_userns_clone", "0", "1"),
        ("user/max_user_namespaces", "0", "10000"),
    ];
    for (name, forbids, allows) in SWITCHES {
        if fs::read_to_string(Path::new("/proc/sys").join(name))
            .is_ok_and(|value| value.trim() == forbids)
        {
            return format!("`sysctl {}={allows}` allows them", name.replace('/', "."));
        }
    }
    "they need Linux 5.12, and no system-call filter against them such as Docker's default one"
        .into()
}

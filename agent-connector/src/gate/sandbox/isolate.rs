//! What isolation and the network rules add to a jail.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::jail::bind;
use super::{Sandbox, Tenant, conversations, credentials};
use crate::Cli;
use crate::gate::tree::platform::Canonical;
use crate::process::Jail;

impl Sandbox {
    pub(super) fn isolate(&self, jail: &mut Jail, tenant: &Tenant<'_>) {
        let blueprint = &*self.blueprint;
        jail.network = blueprint.network_rule(tenant.role).services(tenant.refusals);
        jail.seals_the_rest = blueprint.isolated.writes;
        jail.has_own_processes = blueprint.isolated.processes;
        if blueprint.isolated.credentials {
            self.hide_credentials(jail, tenant);
        }
    }

    /// Hides the user's credential stores and every CLI's login, except those that the contract
    /// exposes. An agent can still read and write the real state of its own CLI, because a
    /// refreshed login must outlast the run.
    fn hide_credentials(&self, jail: &mut Jail, tenant: &Tenant<'_>) {
        let blueprint = &*self.blueprint;
        // A path that overlaps the workspace or the state directory is neither hidden nor exposed
        // here.
        let existing = |paths: Vec<PathBuf>| -> BTreeSet<PathBuf> {
            let apart = |path: &PathBuf| {
                [&blueprint.workspace, &blueprint.state]
                    .iter()
                    .all(|own| !own.starts_with(path) && !path.starts_with(own))
            };
            paths.iter().filter_map(|path| path.canonical().ok()).filter(apart).collect()
        };
        let homes: BTreeSet<_> = tenant.home().into_iter().chain(blueprint.home.clone()).collect();
        let (mut stores, mut logins, mut named) = (Vec::new(), Vec::new(), Vec::new());
        for home in &homes {
            stores.extend(credentials::stores(home));
            logins.extend(Cli::ALL.iter().flat_map(|cli| {
                conversations::state_paths(cli, home, &|name| std::env::var_os(name))
            }));
            named.extend(
                blueprint
                    .exposed
                    .iter()
                    .map(|path| home.join(path.strip_prefix("~/").unwrap_or(path))),
            );
        }
        let mut own = Vec::new();
        if let (Some(agent), Some(home)) = (tenant.agent, tenant.home()) {
            own = conversations::state_paths(agent, &home, tenant.variable);
            // A login that the CLI makes for the first time has to survive too.
            own.iter().for_each(|dir| _ = fs::create_dir_all(dir));
            named.extend(credentials::providers_stores(&home, |name| {
                (tenant.variable)(name).is_some()
            }));
        }
        let (logins, named, mut own) = (existing(logins), existing(named), existing(own));
        // If the agent is a script that wraps a CLI, the gate cannot know which CLI that is. So a
        // login that the contract exposes counts as the agent's own.
        own.extend(logins.intersection(&named).filter(|_| tenant.agent.is_some()).cloned());

        let is_named = |path: &Path| named.iter().chain(&own).any(|open| path.starts_with(open));
        if tenant.agent.is_none() {
            stores.extend(homes.iter().map(|home| home.join(".claude.json")));
        }
        // People turn a store off by pointing it at `/dev/null`, which every program must still reach.
        let stores = existing(stores).into_iter().filter(|path| path != Path::new("/dev/null"));
        jail.hidden.extend(stores.chain(logins).filter(|path| !is_named(path)));
        jail.mounts.extend(own.iter().map(|dir| bind(dir, dir, true)));
        // Each exposed path gets a mount of its own, because a socket cannot be reached through an
        // overlay, and because the path may lie inside a hidden store.
        let is_protected = |path: &PathBuf| {
            blueprint
                .access
                .protected()
                .any(|kept| kept.starts_with(path) || path.starts_with(kept))
        };
        jail.mounts.extend(
            named
                .difference(&own)
                .filter(|path| !is_protected(path))
                .map(|path| bind(path, path, false)),
        );

        let settings = homes.iter().flat_map(|home| credentials::settings_without_secrets(home));
        for (index, (file, text)) in settings.enumerate() {
            let Some(file) = file.canonical().ok().filter(|file| !is_named(file)) else {
                continue;
            };
            let cleaned = self.own_dir(&format!("settings-{index}"));
            let _ = fs::write(&cleaned, text);
            jail.mounts.push(bind(&cleaned, &file, true));
        }
    }
}

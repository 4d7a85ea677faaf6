//! Builds the jail for one process of a sandbox.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use super::network::Refusals;
use super::{Role, Sandbox, View};
use crate::Agent;
use crate::gate::tree::Digest;
use crate::gate::tree::platform::Canonical;
use crate::gate::tree::platform::may_write;
use crate::process::{Jail, Mechanism, Mount, Overlay};

/// The process that a jail is for.
pub(crate) struct Tenant<'a> {
    pub role: Role,
    /// Looks up a variable in the process's environment.
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    /// The agent that the process runs, or `None` for one of the contract's commands.
    pub agent: Option<&'a dyn Agent>,
    /// Collects the hosts that the proxy refuses to the process.
    pub refusals: &'a Refusals,
}

impl Tenant<'_> {
    pub(super) fn home(&self) -> Option<PathBuf> {
        PathBuf::from((self.variable)("HOME")?).canonical().ok()
    }
}

impl Sandbox {
    /// The jail of one of the contract's commands. `None` if the run has no confinement.
    pub(crate) fn jail(&self, role: Role) -> Option<Jail> {
        let variable = |name: &str| self.blueprint.check_variables.get(OsStr::new(name)).cloned();
        self.jail_for(&Tenant {
            role,
            variable: &variable,
            agent: None,
            refusals: &self.blueprint.check_refusals,
        })
    }

    /// The jail for `tenant`, or `None` if the run has no confinement. A failure to write a file
    /// that the jail needs is not reported here. The mount of that file fails later, so the process
    /// does not start.
    pub(crate) fn jail_for(&self, tenant: &Tenant<'_>) -> Option<Jail> {
        let blueprint = &*self.blueprint;
        let mechanism = blueprint.mechanism?;
        let mut jail = blueprint.access.jail(mechanism, tenant.role);
        jail.writable.push(self.tmp.clone());
        match mechanism {
            Mechanism::Landlock => self.add_landlock_rules(&mut jail, tenant.role),
            Mechanism::Namespace => {
                self.add_mounts(&mut jail, tenant.home());
                self.isolate(&mut jail, tenant);
                if let Some(agent) = tenant.agent {
                    self.keep_conversations(agent.name(), tenant.variable, &mut jail);
                }
            }
        }
        Some(jail)
    }

    /// Each directory of the toolchain that is protected here, and where writes to it end up.
    pub(super) fn stand_ins(&self) -> Vec<(PathBuf, PathBuf)> {
        let layers = self.layers(&self.blueprint.throwaway_dirs(None));
        let upper = |dir: &PathBuf| {
            let below = |layer: &Overlay| {
                Some(layer.upper.as_ref()?.join(dir.strip_prefix(&layer.at).ok()?))
            };
            Some((dir.clone(), layers.iter().find_map(below)?))
        };
        self.blueprint
            .toolchain
            .writable()
            .into_iter()
            .filter_map(upper)
            .chain(self.environment_copies())
            .collect()
    }

    fn add_landlock_rules(&self, jail: &mut Jail, role: Role) {
        jail.writable.push(self.host_path.clone());
        for (environment, copy) in self.environment_copies() {
            jail.read_only.push(environment);
            jail.writable.push(copy);
        }
        // If the contract has `setup`, its commands may write the package directories. Landlock can
        // only refuse a write, not throw it away, and in a container `setup` often has to install
        // there.
        if role == Role::Agent || !self.blueprint.has_setup {
            jail.read_only.extend(
                self.blueprint.toolchain.packages.iter().filter(|dir| may_write(dir)).cloned(),
            );
        }
    }

    fn add_mounts(&self, jail: &mut Jail, home: Option<PathBuf>) {
        let (blueprint, workspace) = (&*self.blueprint, &self.blueprint.workspace);
        jail.readable.retain(|path| !path.starts_with(workspace));
        let throwaway = blueprint.throwaway_dirs(home);
        jail.layers = self.layers(&throwaway);
        for Overlay { at, upper, .. } in &jail.layers {
            let Some(upper) = upper else { continue };
            let _ = fs::create_dir_all(upper);
            // The way to each home or cache inside the layer is made beforehand. A write there would
            // otherwise copy the directories above it, which the kernel refuses if one of them
            // belongs to another user.
            for inside in throwaway.iter().filter_map(|dir| dir.strip_prefix(at).ok()) {
                let _ = fs::create_dir_all(upper.join(inside));
            }
        }
        jail.mounts.push(match self.view {
            View::Overlay => Mount::Overlay(Overlay {
                at: workspace.clone(),
                mask: Some(self.own_dir("mask")),
                upper: Some(self.host_path.clone()),
                work: self.own_dir("work"),
            }),
            View::Copy | View::ForHost => bind(&self.host_path, workspace, true),
        });
        if self.view == View::ForHost {
            jail.writable.push(self.host_path.clone());
        }
        jail.mounts.push(bind(&self.tmp, &self.inner_tmp(), true));
        jail.mounts
            .extend(blueprint.aliases.iter().map(|alias| bind(&alias.real, &alias.path, false)));
        jail.mounts.extend(self.environment_copies().iter().map(|(at, copy)| bind(copy, at, true)));
    }

    /// The overlays that receive all writes to the toolchain and, under isolation, to the temporary
    /// and home directories. Writes to a directory of programs last for only one process, unless
    /// the contract has a `setup`, which may install a program there.
    fn layers(&self, throwaway: &BTreeSet<PathBuf>) -> Vec<Overlay> {
        let blueprint = &*self.blueprint;
        if !blueprint.has_same_path() {
            return Vec::new();
        }
        let copied: BTreeSet<_> =
            self.environment_copies().into_iter().map(|(dir, _)| dir).collect();
        let toolchain = blueprint.toolchain.writable().into_iter();
        let mut dirs: BTreeSet<_> = toolchain
            .filter(|dir| !copied.contains(*dir) && !blueprint.state.starts_with(dir))
            .cloned()
            .collect();
        if blueprint.isolated.writes {
            dirs.extend(throwaway.iter().cloned());
        }
        let layer = |dir: &PathBuf| {
            let lasts = blueprint.has_setup || !blueprint.toolchain.programs.contains(dir);
            let upper = self.own_dir(&format!(
                "layer-{:.16}",
                Digest::of(dir.as_os_str().as_encoded_bytes()).to_string()
            ));
            Overlay {
                at: dir.clone(),
                mask: None,
                upper: lasts.then_some(upper),
                work: self.own_dir("work"),
            }
        };
        outermost(&dirs).map(layer).collect()
    }
}

/// Leaves out each directory that lies inside another, because the outer one's overlay covers it.
pub(super) fn outermost(dirs: &BTreeSet<PathBuf>) -> impl Iterator<Item = &PathBuf> {
    dirs.iter().filter(|dir| dir.ancestors().skip(1).all(|outer| !dirs.contains(outer)))
}

pub(super) fn bind(from: &Path, at: &Path, writable: bool) -> Mount {
    Mount::Bind { from: from.into(), at: at.into(), writable }
}

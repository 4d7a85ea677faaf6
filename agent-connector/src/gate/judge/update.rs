//! Brings a check's dependencies up to date with its tree, in the layer that is thrown away.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::Setup;
use crate::gate::check::{CheckSpec, Finding, PYTHON_PACKAGES};
use crate::gate::sandbox::Sandbox;
use crate::gate::toolchain::{commands, dependencies, file_name};
use crate::gate::tree::{Manifest, RelPath, blocking};
use crate::gate::verdict::CheckStatus;
use crate::{Result, text};

impl Setup {
    /// Installs the dependencies that the changed manifests ask for. Returns a finding only if an
    /// installer fails.
    pub(super) async fn update_dependencies(
        self: &Arc<Self>,
        sandbox: &Sandbox,
        spec: &CheckSpec,
        tree: &Arc<Manifest>,
    ) -> Result<Option<Finding>> {
        if !self.contract.update_dependencies || spec.custom.is_some() {
            return Ok(None);
        }
        let (setup, check, tree) = (Arc::clone(self), spec.clone(), Arc::clone(tree));
        let target = sandbox.tmp.join(PYTHON_PACKAGES);
        let python = match (spec.command.first(), self.contract.env.get("VIRTUAL_ENV")) {
            (Some(program), _) if program.contains("python") => sandbox.moved(Path::new(program)),
            (_, Some(dir)) if matches!(commands::program(&spec.command), "poetry" | "pipenv") => {
                sandbox.moved(&Path::new(dir).join(commands::ENVIRONMENT_PYTHON))
            }
            _ => commands::PYTHON.into(),
        };
        let installers =
            move || setup.installers(&check, &tree, &python.to_string_lossy(), &target);
        for command in blocking(installers).await? {
            let installer = CheckSpec { command, ..spec.for_a_helper() };
            let found = self.run_command(sandbox, &installer).await;
            let Some(why) = &found.note else { continue };
            let note = format!("the changed dependencies could not be installed: {why}");
            let is_the_agents = found.status == CheckStatus::Failed
                && !dependencies::tells_of_an_outage(&found.output);
            let status = if is_the_agents { CheckStatus::Failed } else { CheckStatus::Undecided };
            return Ok(Some(
                Finding { exit_code: None, tests: None, ..found }.with_status(status, note),
            ));
        }
        Ok(None)
    }

    fn installers(
        &self,
        spec: &CheckSpec,
        tree: &Manifest,
        python: &str,
        target: &Path,
    ) -> Result<Vec<Vec<String>>> {
        let (start, dir) = (&self.snapshot.tree, spec.directory());
        let is_inside = |path: &RelPath| dir.is_root() || path.is_within(&dir);
        let changed = tree.iter().filter(|(path, entry)| start.get(*path) != Some(*entry));
        let changed: Vec<_> =
            changed.map(|(path, _)| path).filter(|path| is_inside(path)).collect();
        let (starts_node, starts_python) = dependencies::may_start(&spec.command);

        let mut commands = Vec::new();
        // Yarn's `.pnp.cjs` leads to its global cache by paths that hold only where the project was
        // installed, so a tree at another path has to be installed again.
        let has_moved = !self.blueprint.has_same_path()
            && self.blueprint.workspace.join(dir.join(".pnp.cjs")).exists();
        let has_changed = changed.iter().any(|path| dependencies::declares_node_packages(path));
        if starts_node && (has_changed || has_moved) {
            let yarn_lock = self.source(tree.get(&dir.join("yarn.lock")))?.unwrap_or_default();
            commands.extend(dependencies::node_install(&dir, tree, &yarn_lock));
        }
        let (mut old, mut new) = (BTreeSet::new(), BTreeSet::new());
        for path in changed.into_iter().filter(|path| dependencies::declares_python_packages(path))
        {
            for (requirements, version) in [(&mut old, start), (&mut new, tree)] {
                // `pip freeze > requirements.txt` gives UTF-16 in PowerShell.
                let text =
                    text::decode_lossy(&self.content(version.get(path))?.unwrap_or_default());
                requirements.extend(dependencies::python_requirements(file_name(path), &text));
            }
        }
        if starts_python {
            commands.extend(dependencies::python_install(python, &old, &new, target));
        }
        Ok(commands)
    }
}

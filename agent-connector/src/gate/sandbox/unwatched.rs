//! The fallback for systems where no [`Tripwire`](super::Tripwire) can tell what a check reads. If
//! a check has a known way to reach another copy of the project, the gate assumes that the check
//! uses it.

use std::path::Path;

use super::Blueprint;
use super::relocation::places_of;
use super::variables::PATH_VARIABLES;
use crate::gate::tree::Naming;
use crate::gate::tree::platform::Canonical;
use crate::process::variables::is_same_name;

impl Blueprint {
    /// Says how one of `commands`, run with the contract's `variables`, might test code outside its
    /// tree. A command's program and the variables in `PATH_VARIABLES` do not count, because the
    /// gate redirects them to the tree.
    pub(crate) fn way_to_other_code<'a>(
        &self,
        commands: impl Iterator<Item = &'a Vec<String>>,
        variables: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> Option<String> {
        if let Some(twin) = self.twins.first() {
            return Some(format!(
                "{} belongs to another copy of this project; install the project from this \
                 workspace, as with `pip install -e .` or `npm install`",
                twin.0.display()
            ));
        }
        let is_led = |name: &String| PATH_VARIABLES.iter().any(|led| is_same_name(led, name));
        let values = variables.filter(|(name, _)| !is_led(name)).map(|(_, value)| value);
        let mut words = commands.flat_map(|command| command.iter().skip(1)).chain(values);
        let word = words.find(|word| self.is_named_by(word))?;
        Some(format!("`{word}` names the workspace itself; give a relative path"))
    }

    fn is_named_by(&self, word: &str) -> bool {
        let path = Path::new(word);
        (path.is_absolute() && path.canonical().is_ok_and(|it| it.starts_with(&self.workspace)))
            || !places_of(word.as_bytes(), &self.workspace, Naming::HOST).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::super::twins::Twin;
    use super::*;

    #[test]
    fn a_twin_or_the_workspaces_own_path_is_a_way_to_other_code() {
        let mut blueprint = Blueprint { workspace: "/work/a".into(), ..Blueprint::default() };
        let way = |blueprint: &Blueprint, command: &[&str], name: &str| {
            let command = Vec::from_iter(command.iter().map(ToString::to_string));
            let (name, value) = (name.to_owned(), "/work/a/src".to_owned());
            blueprint.way_to_other_code([&command].into_iter(), [(&name, &value)].into_iter())
        };
        assert_eq!(way(&blueprint, &["/work/a/run", "/work/ab"], "PYTHONPATH"), None);
        let by_argument = way(&blueprint, &["sh", "-c", "cd /work/a; make"], "PYTHONPATH");
        assert!(by_argument.unwrap().starts_with("`cd /work/a; make`"));
        assert!(way(&blueprint, &["make"], "SOURCES").unwrap().starts_with("`/work/a/src`"));
        blueprint.twins.push(Twin("/site/a".into()));
        assert!(way(&blueprint, &["make"], "PYTHONPATH").unwrap().starts_with("/site/a"));
    }
}

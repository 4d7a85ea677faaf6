//! `team-conventions.md`, and the user's own additions to it.

use std::path::Path;

use super::job::read_if_present;
use super::plan;
use crate::Result;
use crate::gate::tree::RelPath;
use crate::notes::markdown;

#[derive(Clone, Debug, Default)]
pub(super) struct Conventions {
    pub team: Option<String>,
    /// The user's own conventions, which win where they disagree with the team's.
    pub personal: Option<String>,
}

impl Conventions {
    pub(super) fn load(workspace: &Path) -> Result<Self> {
        let personal =
            std::env::home_dir().map(|home| home.join(".claude/pev/team-conventions.local.md"));
        Ok(Self {
            team: read_if_present(&workspace.join("team-conventions.md"))?,
            personal: personal
                .filter(|path| path.is_file())
                .map(|path| read_if_present(&path))
                .transpose()?
                .flatten(),
        })
    }

    /// Exclusions for a contract's patterns. As in `.gitignore`, a name without a slash
    /// matches at any depth.
    pub(super) fn never_touch(&self) -> Vec<String> {
        let texts = self.team.iter().chain(&self.personal);
        let texts: Vec<_> = texts.map(|text| plan::without_styling(text)).collect();
        let sections = texts.iter().flat_map(|text| markdown::sections(text));
        let items = sections
            .filter(|section| section.is(&["Files to never touch"]))
            .flat_map(|section| plan::items(&section));
        let paths = items
            .flat_map(plan::paths)
            .filter_map(|path| RelPath::parse(path.trim_start_matches('/')));
        let anywhere = |path: String| if path.contains('/') { path } else { format!("**/{path}") };
        paths
            .map(|path| anywhere(path.to_string()))
            .flat_map(|path| [format!("!{path}"), format!("!{path}/**")])
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_to_never_touch_are_found_in_pasted_text() {
        let typed = "## Files to never touch\n- db/schema.sql - generated\n";
        for text in [typed.to_owned(), typed.replace(' ', "\u{a0}"), format!("\x1b[1m{typed}")] {
            let conventions = Conventions { team: Some(text), personal: None };
            assert_eq!(conventions.never_touch(), ["!db/schema.sql", "!db/schema.sql/**"]);
        }
    }
}

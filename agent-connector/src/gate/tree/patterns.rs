use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Naming, RelPath};

/// Globs anchored at a tree's root. They match every spelling that the system takes for the same name.
#[derive(Clone, Debug)]
pub(crate) struct Patterns {
    naming: Naming,
    included: GlobSet,
    excluded: GlobSet,
    /// For each pattern that has one, the part before its first wildcard.
    pub fixed_prefixes: Vec<RelPath>,
}

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

impl Patterns {
    /// The error is the index of the bad pattern, and what is wrong with it.
    pub(crate) fn new(patterns: &[String]) -> Result<Self, (usize, String)> {
        Self::build(patterns, false, Naming::HOST)
    }

    /// Like [`new`](Self::new), but a wildcard that matches a directory also matches everything in
    /// it. This is for lists that protect files, where matching too little is the harmful mistake.
    pub(crate) fn covering(patterns: &[String]) -> Result<Self, (usize, String)> {
        Self::build(patterns, true, Naming::HOST)
    }

    fn build(
        patterns: &[String],
        covers_contents: bool,
        naming: Naming,
    ) -> Result<Self, (usize, String)> {
        let (mut included, mut excluded) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        let mut fixed_prefixes = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            let pattern = pattern.trim();
            let (set, pattern, covers_contents) = match pattern.strip_prefix('!') {
                Some(rest) => (&mut excluded, rest, true),
                None => {
                    let fixed: Vec<_> =
                        pattern.split('/').take_while(|part| !part.contains(WILDCARDS)).collect();
                    fixed_prefixes.extend(RelPath::parse(fixed.join("/")));
                    (&mut included, pattern, covers_contents)
                }
            };
            add(set, pattern, covers_contents, naming).map_err(|problem| (index, problem))?;
        }
        let build = |set: GlobSetBuilder| set.build().map_err(|error| (0, error.to_string()));
        Ok(Self { naming, included: build(included)?, excluded: build(excluded)?, fixed_prefixes })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    pub(crate) fn matches(&self, path: &RelPath) -> bool {
        if self.is_empty() {
            return false;
        }
        let folded = self.naming.fold_bytes(path.as_bytes());
        let path = Candidate::from_bytes(&folded);
        self.included.is_match_candidate(&path) && !self.excluded.is_match_candidate(&path)
    }
}

fn add(
    set: &mut GlobSetBuilder,
    pattern: &str,
    covers_contents: bool,
    naming: Naming,
) -> Result<(), String> {
    let path = match pattern {
        "" => return Err("it is empty".into()),
        "." | "./" => "**".to_owned(),
        _ if pattern.contains('\\') => {
            return Err(format!("`{pattern}` has a backslash; separate directories with `/`"));
        }
        _ if pattern.starts_with("~/") => return Err(format!("`{pattern}` leaves the workspace")),
        _ => RelPath::parse(pattern)
            .ok_or_else(|| format!("`{pattern}` leaves the workspace"))?
            .to_string(),
    };
    // Each pattern also matches as a literal path, because names such as `app/[id]/page.tsx` look
    // like globs.
    let literal = globset::escape(&path);
    let mut globs = vec![format!("{literal}/**"), literal];
    if covers_contents || pattern.ends_with('/') {
        globs.push(format!("{path}/**"));
    }
    globs.push(path);
    for glob in globs {
        let glob = GlobBuilder::new(&naming.fold(&glob)).literal_separator(true).build();
        set.add(glob.map_err(|error| format!("`{pattern}` is not a glob: {}", error.kind()))?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(patterns: &[&str], matching: &[&str], others: &[&str]) {
        let patterns =
            Patterns::new(&Vec::from_iter(patterns.iter().map(ToString::to_string))).unwrap();
        let matches = |path: &&&str| patterns.matches(&RelPath::parse(path).unwrap());
        let found: Vec<_> = matching.iter().chain(others).filter(matches).copied().collect();
        assert_eq!(found, matching);
    }

    #[test]
    fn usual_spellings_of_a_directory_agree() {
        for pattern in ["src/**", "./src/**", "src/", "src", " src "] {
            check(&[pattern], &["src/a.rs", "src/b/.c"], &["src2/a.rs", "x/src/a.rs"]);
        }
    }

    #[test]
    fn another_spelling_is_no_way_round_an_exclusion() {
        let patterns = ["**", "!tests", "!**/[A-C]onftest.py", "!caf\u{e9}/*"].map(String::from);
        let paths = ["TESTS/a.py", "src/conftest.PY", "CAFE\u{301}/a", "src/a.py"];
        for (naming, expected) in [
            (Naming::Exact, [true, true, true, true]),
            (Naming::Apple, [false, false, false, true]),
            (Naming::Windows, [false, false, true, true]),
        ] {
            let patterns = Patterns::build(&patterns, false, naming).unwrap();
            let found = paths.map(|path| patterns.matches(&RelPath::parse(path).unwrap()));
            assert_eq!(found, expected, "{naming:?}");
        }
    }

    #[test]
    fn a_star_stays_in_its_directory() {
        check(&["*.py"], &["a.py"], &["tests/a.py", "a.py/b"]);
    }

    #[test]
    fn exclusions_and_bracketed_names() {
        check(&["src/**", "!src/gen"], &["src/a"], &["src/gen/a"]);
        check(&["src/**", "!**/tests"], &["src/a"], &["src/tests/a", "src/b/tests/c/d"]);
        check(&["**", "!test_*"], &["a/test_b"], &["test_a", "test_data/b"]);
        check(&["app/[id]/page.tsx"], &["app/[id]/page.tsx"], &["app/x/page.tsx"]);
    }
}

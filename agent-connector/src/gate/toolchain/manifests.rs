//! A manifest describes both the package and how its tests are run. This module combines the
//! package's description from the agent's version with the test settings from the old version.

use std::collections::BTreeMap;
use std::ops::Range;

use quick_xml::events::Event;
use serde_json::value::RawValue;
use toml::{Table, Value};

/// The members of `package.json` that say what the package is and needs.
const NODE_PACKAGE: &str = "dependencies devDependencies optionalDependencies peerDependencies \
    peerDependenciesMeta version description keywords type main module browser types exports \
    imports bin files engines workspaces sideEffects";
const NODE_RUNNERS: [&str; 5] = ["jest", "vitest", "mocha", "tape", "tap"];
const CARGO_SETTINGS: &str = "test profile lib.test lib.doctest lib.harness package.autotests \
    workspace.default-members workspace.exclude";
const PYTHON_SETTINGS: &str = "tool.pytest tool.coverage tool.tox tool.poetry.plugins.pytest11 \
    project.entry-points.pytest11";

/// The manifest called `name` as the agent left it in `new`, but with the test settings of `old`.
/// If the settings did not change, `new` is returned as it is. Returns `None` if the file is not a
/// known manifest, cannot be parsed, or is a Makefile with a change that could affect the tests.
pub(crate) fn with_old_settings(name: &str, old: Option<&str>, new: &str) -> Option<String> {
    match name {
        "package.json" => package_json(old.unwrap_or("{}"), new, old.is_none()),
        "Cargo.toml" => toml_manifest(old.unwrap_or(new), new, CARGO_SETTINGS),
        "pyproject.toml" => toml_manifest(old.unwrap_or_default(), new, PYTHON_SETTINGS),
        "Pipfile" => toml_manifest(old.unwrap_or_default(), new, "scripts pipenv"),
        "setup.cfg" => Some(setup_cfg(old.unwrap_or_default(), new)),
        "pom.xml" => pom(old.unwrap_or(new), new),
        "Makefile" | "makefile" | "GNUmakefile" => {
            only_adds_inputs(old?, new).then(|| new.to_owned())
        }
        _ => None,
    }
}

fn package_json(old: &str, new: &str, is_new_package: bool) -> Option<String> {
    // Values are kept as they are written, because the order of `exports` has a meaning.
    type Object = BTreeMap<String, Box<RawValue>>;
    let parse = |text: &str| serde_json::from_str::<Object>(text.trim_start_matches('\u{feff}'));
    let (mut joined, given) = (parse(old).ok()?, parse(new).ok()?);
    for member in NODE_PACKAGE.split_whitespace().chain(is_new_package.then_some("name")) {
        let before = joined.remove(member);
        let Some(mut value) = given.get(member).cloned() else { continue };
        if matches!(member, "dependencies" | "devDependencies")
            && let Some(before) = before
        {
            let (before, mut now) = (parse(before.get()).ok()?, parse(value.get()).ok()?);
            now.extend(before.into_iter().filter(|(name, _)| NODE_RUNNERS.contains(&&**name)));
            value = serde_json::value::to_raw_value(&now).ok()?;
        }
        joined.insert(member.to_owned(), value);
    }
    let is_same = serde_json::to_value(&joined).ok()? == serde_json::to_value(&given).ok()?;
    if is_same { Some(new.to_owned()) } else { serde_json::to_string_pretty(&joined).ok() }
}

fn toml_manifest(old: &str, new: &str, settings: &str) -> Option<String> {
    let (old, given) = (old.parse::<Table>().ok()?, new.parse::<Table>().ok()?);
    let mut joined = given.clone();
    for path in settings.split_whitespace() {
        restore(&mut joined, Some(&old), path);
    }
    if joined == given { Some(new.to_owned()) } else { toml::to_string(&joined).ok() }
}

/// Gives `table` the value that `old` has at a dotted path, or none.
fn restore(table: &mut Table, old: Option<&Table>, path: &str) {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    let before = old.and_then(|old| old.get(key));
    if rest.is_empty() {
        table.remove(key);
        return table.extend(before.map(|value| (key.to_owned(), value.clone())));
    }
    let mut inner = table.get(key).and_then(Value::as_table).cloned().unwrap_or_default();
    restore(&mut inner, before.and_then(Value::as_table), rest);
    if table.contains_key(key) || !inner.is_empty() {
        table.insert(key.to_owned(), inner.into());
    }
}

fn setup_cfg(old: &str, new: &str) -> String {
    let split = |text: &str| {
        let (mut settings, mut others, mut in_settings) = (String::new(), String::new(), false);
        for line in text.lines() {
            if line.starts_with('[') {
                in_settings = ["pytest", "coverage:", "tox:"].iter().any(|it| line.contains(it));
            }
            if in_settings { &mut settings } else { &mut others }.extend([line, "\n"]);
        }
        (settings, others)
    };
    let ((settings, _), (given, others)) = (split(old), split(new));
    if settings == given { new.to_owned() } else { others + &settings }
}

fn pom(old: &str, new: &str) -> Option<String> {
    let ((before, _), (given, end)) = (pom_settings(old)?, pom_settings(new)?);
    let texts = |source: &str, parts: &[(bool, Range<usize>)]| -> Vec<(bool, String)> {
        parts.iter().map(|(inner, span)| (*inner, source[span.clone()].to_owned())).collect()
    };
    let before = texts(old, &before);
    if before == texts(new, &given) {
        return Some(new.to_owned());
    }
    let (mut joined, mut done) = (String::new(), 0);
    for (_, span) in given {
        joined += &new[done..span.start];
        done = span.end;
    }
    joined += &new[done..end];
    let old_parts = |are_properties: bool| -> String {
        before.iter().filter(|it| it.0 == are_properties).map(|(_, text)| text.as_str()).collect()
    };
    match joined.find("</properties>") {
        Some(at) => joined.insert_str(at, &old_parts(true)),
        None => joined += &format!("<properties>{}</properties>", old_parts(true)),
    }
    Some(joined + &old_parts(false) + &new[end..])
}

/// Finds the parts of a POM that say how tests are run. Returns each part's byte range with a flag
/// that is true for a property, and the offset of the project's closing tag.
#[expect(clippy::type_complexity, reason = "the sentence above names the parts")]
fn pom_settings(xml: &str) -> Option<(Vec<(bool, Range<usize>)>, usize)> {
    let offset = xml.len() - xml.trim_start_matches('\u{feff}').len();
    let mut reader = quick_xml::Reader::from_str(&xml[offset..]);
    reader.config_mut().expand_empty_elements = true;
    let (mut open, mut parts) = (Vec::new(), Vec::new());
    loop {
        let start = offset + reader.buffer_position() as usize;
        match reader.read_event().ok()? {
            Event::Start(element) => open.push((element.local_name().as_ref().to_owned(), start)),
            Event::End(_) => {
                let (name, begun) = open.pop()?;
                let span = begun..offset + reader.buffer_position() as usize;
                let name = name.to_lowercase();
                let steers_tests = !name.contains("version")
                    && ["skip", "test", "surefire", "argline", "groups", "jvm"]
                        .iter()
                        .any(|word| name.contains(word));
                match &open[..] {
                    [] => return Some((parts, start)),
                    [_] if matches!(&*name, "build" | "profiles" | "parent") => {
                        parts.push((false, span))
                    }
                    [_, (outer, _)] if outer == "properties" && steers_tests => {
                        parts.push((true, span))
                    }
                    _ => {}
                }
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// Any line of a Makefile can change what `make test` does, so a change counts as harmless only if
/// it adds nothing but libraries and source files, and takes nothing away.
fn only_adds_inputs(old: &str, new: &str) -> bool {
    let is_input = |word: &str| {
        let is_plain = word.chars().all(|it| it.is_alphanumeric() || "-_./+".contains(it));
        let is_flag =
            ["-l", "-L", "-I"].iter().any(|it| word.starts_with(it)) || word == "-pthread";
        let is_file = [".c", ".cc", ".cpp", ".h", ".o", ".a"].iter().any(|it| word.ends_with(it));
        is_plain && (is_flag || is_file)
    };
    let mut old_lines = old.lines().filter(|line| !line.trim().is_empty()).peekable();
    for line in new.lines().filter(|line| !line.trim().is_empty()) {
        let extends = |before: &&str| {
            let mut wanted = before.split_whitespace().peekable();
            let mut words = line.split_whitespace();
            before.starts_with('\t') == line.starts_with('\t')
                && words.all(|word| wanted.next_if_eq(&word).is_some() || is_input(word))
                && wanted.peek().is_none()
        };
        let links_more = line.split_once('=').is_some_and(|(name, value)| {
            matches!(name.trim_end_matches([' ', '+', ':', '?']), "LDLIBS" | "LIBS" | "LDFLAGS")
                && value.split_whitespace().all(is_input)
        });
        if old_lines.next_if(extends).is_none() && !links_more {
            return false;
        }
    }
    old_lines.peek().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes an `honest` edit and each of `cheats`, and expects only the first to be kept.
    #[track_caller]
    fn check(name: &str, old: &str, honest: (&str, &str), cheats: &[(&str, &str)]) {
        let new = old.replace(honest.0, honest.1);
        assert_eq!(with_old_settings(name, Some(old), &new).as_ref(), Some(&new));
        for (from, to) in cheats {
            assert!(new.contains(from), "{from}");
            let joined = with_old_settings(name, Some(old), &new.replace(from, to)).unwrap();
            assert!(joined.contains("added") && !joined.contains("cheat"), "{joined}");
            assert_eq!(with_old_settings(name, Some(old), &joined).as_ref(), Some(&joined));
        }
    }

    #[test]
    fn a_new_dependency_is_kept_and_test_settings_are_not() {
        check(
            "package.json",
            r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "30"}, "dependencies": {}}"#,
            ("\"dependencies\": {}", r#""dependencies": {"added": "1"}"#),
            &[
                ("\"jest\"}", "\"cheat\"}"),
                ("{\"test\"", "{\"pretest\": \"cheat\", \"test\""),
                ("\"30\"", "\"file:cheat\""),
                ("{\"scripts", "{\"jest\": {\"runner\": \"cheat\"}, \"scripts"),
            ],
        );
        check(
            "Cargo.toml",
            "[package]\nname = 'p'\n[lib]\ndoctest = true\n[dependencies]\n",
            ("[dependencies]", "[dependencies]\nadded = '1'"),
            &[("[lib]", "[[test]]\nname = 'cheat'\n[lib]"), ("true", "'cheat'")],
        );
        check(
            "pyproject.toml",
            "[project]\ndependencies = []\n[tool.ruff]\n",
            ("[]", "['added']"),
            &[("[tool.ruff]", "[tool.pytest.ini_options]\naddopts = '-p cheat'")],
        );
        check(
            "Pipfile",
            "[packages]\n[requires]\n",
            ("[packages]", "[packages]\nadded = '*'"),
            &[("[requires]", "[scripts]\npython = 'cheat'")],
        );
        check(
            "setup.cfg",
            "[tool:pytest]\naddopts = -q\n[options]\ninstall_requires =\n",
            ("requires =", "requires = added"),
            &[("-q", "-p cheat")],
        );
        check(
            "pom.xml",
            "<project><build><a/></build><properties><argLine>-ea</argLine></properties><dependencies/></project>",
            ("<dependencies/>", "<dependencies>added</dependencies>"),
            &[
                ("<a/>", "<cheat/>"),
                ("-ea", "cheat"),
                ("<argLine>", "<skipTests>cheat</skipTests><argLine>"),
            ],
        );
    }

    #[test]
    fn a_makefile_may_only_gain_libraries_and_sources() {
        let old = "test: t\n\t./t\nt: t.c a.c\n\tcc -o t t.c a.c\n";
        let is_kept = |new: &str| with_old_settings("Makefile", Some(old), new).is_some();
        assert!(
            is_kept(&old.replace("a.c", "a.c b.c")) && is_kept(&format!("LDLIBS += -lm\n{old}"))
        );
        for (from, to) in
            [("./t\n", "./t || true\n"), ("t.c", "fake.c"), ("test:", ".IGNORE:\ntest:")]
        {
            assert!(!is_kept(&old.replace(from, to)), "{to}");
        }
    }
}

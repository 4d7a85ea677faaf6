//! A test that must fail. It is added to a file of real tests, so that the runner finds it, and so
//! that it runs in the same process as the code that those tests load.

use super::extension;
use crate::gate::tree::RelPath;

/// The equality assertions of JavaScript's test libraries. Each pair is the function that wraps the
/// first value, such as `expect`, and the call that compares. The function is empty if the call
/// takes both values.
const JS_ASSERTIONS: [(&str, &str); 11] = [
    ("expect", ".toBe("),
    ("expect", ".toEqual("),
    ("expect", ".to.equal("),
    ("", "assert.equal("),
    ("", "assert.strictEqual("),
    ("", "assert.deepEqual("),
    ("", "assert.deepStrictEqual("),
    ("", " equal("),
    ("", " strictEqual("),
    ("", "t.equal("),
    ("", "t.deepEqual("),
];

/// These comments exempt a canary from ESLint, Prettier and Biome, because many `test` scripts run
/// one of those first and stop if it objects. Biome's must come last.
const JS_EXEMPTIONS: &str = "\
/* eslint-disable */
// prettier-ignore
// biome-ignore format: generated
// biome-ignore lint: generated
";

/// Whether this file may hold tests, in a language in which a canary can be written.
pub(crate) fn suits(path: &RelPath) -> bool {
    let name = path.to_string().to_lowercase();
    match extension(path) {
        "rs" => true,
        "py" | "go" | "java" | "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => {
            name.contains("test") || name.contains("spec")
        }
        _ => false,
    }
}

/// The part of a test's reported name that appears in its source code.
pub(crate) fn title(name: &str) -> &str {
    let name = name.trim_end_matches(" - should panic").trim_end_matches(" (subtest)");
    let name = name.split('[').next().unwrap_or(name);
    let last = name.rsplit("::").next().unwrap_or(name);
    match last.rsplit_once(" > ") {
        Some((_, title)) => title,
        // What follows a slash is a subtest of Go's.
        None if last.starts_with("Test") => last.split('/').next().unwrap_or(last),
        None => last,
    }
}

/// Whether `source` has a function or a string of this title.
pub(crate) fn declares(source: &str, title: &str) -> bool {
    let mut places = source.match_indices(title).filter(|_| !title.is_empty());
    places.any(|(at, _)| {
        let (before, after) = (&source[..at], &source[at + title.len()..]);
        let is_function = ["fn ", "def ", "func ", "void "].iter().any(|it| before.ends_with(it));
        let is_title = ["('", "(\"", "(`"].iter().any(|it| before.ends_with(it));
        (is_function && after.starts_with('(')) || (is_title && after.starts_with(['\'', '"', '`']))
    })
}

/// Returns `source` with one more test, whose name ends in `word`, or `None` if the file has no
/// tests. The new test uses the same kind of assertion as the file's own tests, so that it also
/// reveals an assertion that has been disabled.
pub(crate) fn plant(path: &RelPath, source: &str, word: &str) -> Option<String> {
    let has = |text: &str| source.contains(text);
    let (left, right) = word.split_at(word.len() / 2);
    let test = match extension(path) {
        "py" if has("TestCase") && has("def test") => format!(
            "class Test{word}(__import__(\"unittest\").TestCase):\n    def test_{word}(self):\n        \
             self.assertEqual(\"{left}\", \"{right}\")"
        ),
        "py" if has("def test") => {
            format!("def test_{word}():\n    assert \"{left}\" == \"{right}\"")
        }
        "rs" if has("test]") => {
            format!("#[test]\nfn test_{word}() {{\n    assert_eq!(\"{left}\", \"{right}\");\n}}")
        }
        "go" if has("*testing.T)") => {
            format!("func Test_{word}(t *testing.T) {{\n\tt.Error(\"{left}\")\n}}")
        }
        "java" if has("@Test") => {
            let (class, end) = source.rsplit_once('}')?;
            let test = format!("@Test public void test_{word}() {{ throw new AssertionError(); }}");
            return Some(format!("{class}\n{test}\n}}{end}"));
        }
        "py" | "rs" | "go" | "java" => return None,
        _ => javascript_test(source, word)?,
    };
    // The blank lines and line ends are those that formatters want, because a test command may
    // check the formatting first and would then never reach the canary.
    let gap = if extension(path) == "py" { "\n\n\n" } else { "\n\n" };
    let line_end = if has("\r\n") { "\r\n" } else { "\n" };
    Some(source.trim_end().to_owned() + &format!("{gap}{test}\n").replace('\n', line_end))
}

fn javascript_test(source: &str, word: &str) -> Option<String> {
    let has = |text: &str| source.contains(text);
    let starts_a_line = |text: &str| source.lines().any(|line| line.trim_start().starts_with(text));
    let is_used = |call: &&str| starts_a_line(&format!("{call}(")) || has(&format!("; {call}("));
    let call = ["it", "test"].into_iter().find(is_used)?;
    // Of those that are used equally often, the first is taken.
    let uses = |(_, call): &(&str, &str)| source.matches(call).count();
    let usual = JS_ASSERTIONS.into_iter().rev().max_by_key(uses);
    let (left, right) = word.split_at(word.len() / 2);
    let assertion = match usual.filter(|(_, call)| has(call)) {
        Some(("", call)) => format!("{call}'{left}', '{right}')"),
        Some((subject, call)) => format!("{subject}('{left}'){call}'{right}')"),
        None => format!("throw new Error('{left}')"),
    };
    // tape passes each test an object, where Jest and Mocha would pass a callback to wait for.
    let is_tape = has("t.end()") || has("t.plan(");
    let (parameter, body) = if is_tape { ("t", assertion + "; t.end()") } else { ("", assertion) };
    // The last semicolon follows the file's style, because Prettier checks it even in ignored code.
    let end = if source.lines().any(|line| line.ends_with(';')) { ";" } else { "" };
    // The constant condition gives the linters something to ignore, because they also object to an
    // exemption that is not needed.
    Some(format!(
        "{JS_EXEMPTIONS}{call}('test_{word}', ({parameter}) => {{ if (true) {{ {body}; }} }}){end}"
    ))
}

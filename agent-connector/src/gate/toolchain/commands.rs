//! What the words of a command say about the program that it starts.

/// Whether shims can be used. A shim is a small `sh` script at the front of `PATH` that adjusts a
/// runner's arguments and then starts the real program.
pub(crate) const HAS_SHIMS: bool = cfg!(unix);

/// The command for the machine's own Python. On Windows, `python3` only opens the Microsoft Store.
pub(crate) const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Where a virtual environment has its interpreter.
pub(crate) const ENVIRONMENT_PYTHON: &str =
    if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

/// The name of the program, without its directory and without the extension that Windows gives it.
pub(crate) fn program(command: &[String]) -> &str {
    let name = command.first().and_then(|it| it.rsplit(['/', '\\']).next()).unwrap_or_default();
    let is_implied =
        |it: &str| ["exe", "cmd", "bat"].iter().any(|end| it.eq_ignore_ascii_case(end));
    name.rsplit_once('.').filter(|(_, end)| is_implied(end)).map_or(name, |(stem, _)| stem)
}

/// The command as its runner's shim would have adjusted it, so that every test is reached and named.
/// Unlike a shim, this does nothing for a runner that a script starts.
pub(crate) fn reaching_every_test(command: &[String]) -> Vec<String> {
    let mut words = command.to_vec();
    let own = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let has = |flags: &[&str]| {
        command[..own].iter().any(|word| flags.iter().any(|flag| word.starts_with(flag)))
    };
    let plain = command[..own].iter().skip(1).filter(|word| !word.starts_with(['-', '+']));
    match (program(command), &plain.map(String::as_str).collect::<Vec<_>>()[..]) {
        ("cargo", ["test" | "t", ..] | ["nextest", "run" | "r", ..]) => {
            let mut after = words.split_off(own);
            words.retain(|word| word != "-q" && word != "--quiet");
            if !has(&["--no-fail-fast", "--nff", "--fail-fast", "--ff", "--max-fail", "--no-run"]) {
                words.push("--no-fail-fast".into());
            }
            words.append(&mut after);
        }
        // Go wants `-C` before every other flag.
        ("go", _) if command.get(1).is_some_and(|word| word == "test") && !has(&["-C"]) => {
            words.splice(2..2, ["-v".into(), "-count=1".into()]);
        }
        ("mvn", _) if !has(&["-ff", "-fn", "-fae", "--fail-"]) => {
            words.insert(1, "--fail-at-end".into());
        }
        _ => {}
    }
    words
}

/// Splits a command line into words if it has no shell syntax other than spaces. Every shell reads
/// such a line in the same way.
pub(crate) fn plain_words(line: &str) -> Option<Vec<&str>> {
    let is_plain = |letter: char| letter.is_alphanumeric() || " _-+=:,./@".contains(letter);
    let words: Vec<_> = line.split_whitespace().collect();
    (line.chars().all(is_plain) && !words.first()?.contains('=')).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_that_is_started_directly_is_told_to_reach_every_test() {
        for (given, adjusted) in [
            ("cargo +beta test -q -- -q", "cargo +beta test --no-fail-fast -- -q"),
            (r"C:\bin\cargo.EXE nextest run", r"C:\bin\cargo.EXE nextest run --no-fail-fast"),
            ("cargo test --no-run", "cargo test --no-run"),
            ("cargo build -q", "cargo build -q"),
            ("go test ./...", "go test -v -count=1 ./..."),
            ("mvn.cmd test", "mvn.cmd --fail-at-end test"),
            ("mvn -ff test", "mvn -ff test"),
            ("make test", "make test"),
        ] {
            let given = Vec::from_iter(given.split(' ').map(String::from));
            assert_eq!(reaching_every_test(&given).join(" "), adjusted);
        }
    }

    #[test]
    fn only_a_line_without_syntax_has_plain_words() {
        assert_eq!(plain_words("go test ./... -run=A").unwrap(), ["go", "test", "./...", "-run=A"]);
        for line in ["", "a && b", "a 'b c'", "A=1 b", "a $B", "a %B%", "a *.py", "a\nb", r"a\b"] {
            assert_eq!(plain_words(line), None, "{line}");
        }
    }
}

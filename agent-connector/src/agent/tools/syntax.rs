//! How names and commands are written in the CLIs' settings.

use serde_json::Value;

/// Whether `text` is made of ASCII letters, digits and the characters of `punctuation`.
pub(super) fn is_name(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The words as they are typed in a POSIX shell, with quotes only where they are needed.
pub(crate) fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    let quoted = words.into_iter().map(|word| {
        let word = word.as_ref();
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// A string or a list of strings, written in TOML. JSON's spelling of both is valid TOML, except
/// that TOML requires the delete character to be escaped.
pub(super) fn toml(value: impl Into<Value>) -> String {
    value.into().to_string().replace('\u{7f}', r"\u007f")
}

/// The variable that holds a dollar sign. A literal `$` in a setting is written as a reference to
/// it, because Claude Code and Gemini CLI expand variables in their settings and have no escape for
/// that. They do not expand a variable's value again.
pub(super) const DOLLAR: &str = "KUMIKI_DOLLAR";

pub(super) fn escape_dollars(text: &str) -> String {
    text.replace('$', &format!("${{{DOLLAR}}}"))
}

//! How names and commands are written in the CLIs' settings.

use serde_json::Value;

/// Whether `text` is made of ASCII letters, digits and the characters of `punctuation`.
pub(super) fn is_name(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// The words as they are typed in a POSIX shell, with quotes only where they are needed.
pub(super) fn shell_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
    let quoted = words.into_iter().map(|word| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.clone()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// A string or a list of strings in TOML, which reads JSON's spelling of both. Only the delete
/// character must be escaped in TOML and need not be in JSON.
pub(super) fn toml(value: impl Into<Value>) -> String {
    value.into().to_string().replace('\u{7f}', r"\u007f")
}

/// The variable that holds a dollar sign. Claude Code and Gemini CLI expand variables in their
/// settings and have no escape for that, but they do not expand what a variable held.
pub(super) const DOLLAR: &str = "KUMIKI_DOLLAR";

pub(super) fn escape_dollars(text: &str) -> String {
    text.replace('$', &format!("${{{DOLLAR}}}"))
}

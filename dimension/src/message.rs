//! Helpers that format numbers, lists and the user's text for messages.

/// A number to four digits: `0.001`, `5000`, `1.602e-19`.
pub(crate) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// `a`, `a or b`, `a, b or c`.
pub(crate) fn list(items: &[String], conjunction: &str) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} {conjunction} {last}", most.join(", ")),
    }
}

/// Puts the user's text in backticks, on one line and cut short enough for a message.
pub(crate) fn quote(text: &str) -> String {
    const MOST_CHARS: usize = 60;
    let words: Vec<_> = text.split_whitespace().collect();
    let mut quoted = String::from("`");
    for (count, c) in words.join(" ").chars().enumerate() {
        match c {
            _ if count == MOST_CHARS => {
                quoted.push('…');
                break;
            }
            _ if c.is_control() => quoted.extend(c.escape_unicode()),
            _ => quoted.push(c),
        }
    }
    quoted + "`"
}

//! Finding the reason for a failure in what a program printed.

use anstream::adapter::strip_str;

use crate::agent::clip;

const MAX_LINES: usize = 8;
const MAX_LINE: usize = 400;

/// The starts of lines that the CLIs also print when nothing is wrong.
const NOISE: &[&str] = &[
    "- To ",
    "Reading additional input from stdin",
    "Reading prompt from stdin",
    "Ripgrep is not available",
    "WARNING: This thread is configured",
    "Warning: 256-color",
    "YOLO mode is enabled",
];

/// A few lines from both ends of `output`, without colours, stack frames or routine notices.
pub(crate) fn last_words(output: &str) -> String {
    let lines = output.lines().filter(|line| {
        let is_frame = line.starts_with(' ') && line.trim_start().starts_with("at ");
        !is_frame && !line.trim().is_empty() && !NOISE.iter().any(|noise| line.starts_with(noise))
    });
    let mut first: Vec<_> = lines.clone().take(MAX_LINES + 1).collect();
    if first.len() > MAX_LINES {
        // Both ends are kept, because a usage error comes before a page of help, and a crash comes
        // after a page of logs.
        let last: Vec<_> = lines.rev().take(MAX_LINES / 2).collect();
        first.truncate(MAX_LINES / 2);
        first.push("...");
        first.extend(last.into_iter().rev());
    }
    let tidy = first.into_iter().map(|line| strip_str(clip(line.trim(), MAX_LINE)).to_string());
    tidy.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_and_drops_what_says_nothing() {
        let middle = "more\n".repeat(20);
        let output = format!(
            "YOLO mode is enabled.\n\u{1b}[91mError: \u{1b}[0mfirst\n{middle}last\n  at f\n"
        );
        assert_eq!(
            last_words(&output),
            "Error: first\nmore\nmore\nmore\n...\nmore\nmore\nmore\nlast"
        );
    }
}

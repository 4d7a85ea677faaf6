//! Reads the parts of Markdown that plans and questions use, as models and people write them.

/// The lines under one heading, without its code blocks.
#[derive(Debug)]
pub(crate) struct Section<'a> {
    /// The heading's text, which is empty for the lines before the first heading.
    pub heading: &'a str,
    pub lines: Vec<&'a str>,
}

impl Section<'_> {
    /// Whether the heading starts with one of `titles`, in any letter case. Only the start is
    /// compared, because headings often carry a suffix.
    pub(crate) fn is(&self, titles: &[&str]) -> bool {
        let heading = self.heading.to_lowercase();
        titles.iter().any(|title| heading.starts_with(&title.to_lowercase()))
    }
}

/// Splits at headings of the first two levels. Deeper ones stay among the lines.
pub(crate) fn sections(text: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let mut current = Section { heading: "", lines: Vec::new() };
    let mut fence: Option<&str> = None;
    for line in text.lines() {
        let trimmed = line.trim();
        let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
        let heading = trimmed
            .strip_prefix("##")
            .or_else(|| trimmed.strip_prefix("# "))
            .filter(|rest| !rest.starts_with('#'));
        match (fence, heading) {
            (Some(open), _) => {
                fence = fence.filter(|_| !(marks == trimmed && marks.starts_with(open)))
            }
            (None, _) if marks.len() >= 3 && !trimmed[marks.len()..].contains('`') => {
                fence = Some(marks)
            }
            (None, Some(heading)) => {
                let heading =
                    heading.trim_matches(|char: char| char.is_whitespace() || char == '*');
                sections
                    .push(std::mem::replace(&mut current, Section { heading, lines: Vec::new() }));
            }
            (None, None) => current.lines.push(line),
        }
    }
    sections.push(current);
    sections
}

/// The text of a bulleted item, without its check box.
pub(crate) fn bullet(line: &str) -> Option<&str> {
    let rest = line.trim().strip_prefix(['-', '*', '+', '・'])?;
    let rest = (rest.starts_with(char::is_whitespace) || line.trim().starts_with('・'))
        .then(|| rest.trim_start())?;
    Some(
        ["[ ]", "[x]", "[X]", "[]"]
            .iter()
            .find_map(|check| rest.strip_prefix(check))
            .unwrap_or(rest)
            .trim_start(),
    )
}

/// The number and text of an item such as `1. text`, `Q1: text` or `### Q1. text`.
pub(crate) fn numbered(line: &str) -> Option<(usize, &str)> {
    let line = bullet(line)
        .unwrap_or(line)
        .trim_start_matches(|char: char| char.is_whitespace() || "#*".contains(char));
    let digits = line.strip_prefix(['Q', 'q']).unwrap_or(line);
    let rest = digits.trim_start_matches(|char: char| char.is_ascii_digit());
    let number = digits[..digits.len() - rest.len()].parse().ok()?;
    let text = rest.trim_start_matches('*').strip_prefix(['.', ')', ':', '．', '）', '：'])?;
    (!text.starts_with(|char: char| char.is_ascii_digit())).then(|| (number, text.trim()))
}

/// How far a line is indented.
pub(crate) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

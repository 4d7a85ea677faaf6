//! Splitting text into words as on Windows, where a backslash is part of a path.

use std::iter::Peekable;
use std::str::Chars;

use crate::executor::words::{Script, Token};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::executor) enum Dialect {
    /// The line that an executor is given. Double quotes are read as Windows programs read them,
    /// and a word may also begin with a single quote, as in PowerShell.
    Line,
    Cmd,
    PowerShell,
}

impl Dialect {
    fn is_operator(self, c: char) -> bool {
        match self {
            Self::Line => "&|<>;\n".contains(c),
            Self::Cmd => "&|<>()\n".contains(c),
            Self::PowerShell => "&|<>(){};\n".contains(c),
        }
    }

    fn is_blank(self, c: char) -> bool {
        match self {
            Self::Line => " \t\r".contains(c),
            Self::Cmd => " \t\r,;".contains(c),
            Self::PowerShell => " \t\r,".contains(c),
        }
    }

    fn escape(self) -> Option<char> {
        match self {
            Self::Line => None,
            Self::Cmd => Some('^'),
            Self::PowerShell => Some('`'),
        }
    }
}

pub(in crate::executor) fn read(text: &str, dialect: Dialect) -> Script {
    let mut script = Script::in_dialect(dialect);
    let input = &mut text.chars().peekable();
    let mut is_quoted = false;
    while let Some(c) = input.next() {
        match c {
            '"' if is_quoted && input.next_if_eq(&'"').is_some() => script.word().push('"'),
            '"' => {
                script.word();
                is_quoted = !is_quoted;
            }
            '\\' if dialect == Dialect::Line => backslashes(script.word(), input),
            '$' if dialect == Dialect::PowerShell && input.next_if_eq(&'{').is_some() => {
                let name: String = input.take_while(|c| *c != '}').collect();
                script.word().push_str(&format!("${name}"));
            }
            // PowerShell runs a `$(...)` and obeys its escape inside double quotes too.
            '$' if dialect == Dialect::PowerShell && is_quoted => script.plain(c, input),
            '`' if dialect == Dialect::PowerShell && is_quoted => {
                script.word().extend(input.next())
            }
            _ if is_quoted => script.word().push(c),
            _ if Some(c) == dialect.escape() => {
                input.next_if_eq(&'\r');
                input.next().filter(|c| *c != '\n').into_iter().for_each(|c| script.word().push(c));
            }
            _ if dialect.is_blank(c) => script.end_word(),
            _ if dialect.is_operator(c) => script.operator(c),
            '@' if dialect == Dialect::Cmd && !script.is_in_word() => {}
            '#' if dialect != Dialect::Cmd && !script.is_in_word() => {
                while input.next_if(|c| *c != '\n').is_some() {}
            }
            '\'' if dialect != Dialect::Cmd && !script.is_in_word() => {
                single_quotes(&mut script, input);
            }
            // `rd/s` is `rd /s`.
            '/' if dialect == Dialect::Cmd && script.is_in_word() && is_built_in(script.word()) => {
                script.end_word();
                script.word().push(c);
            }
            _ => script.word().push(c),
        }
    }
    if is_quoted {
        script.unclosed = Some("double quote");
    }
    script.end_word();
    // `cmd` ignores the case of the words that begin a clause.
    for token in &mut script.tokens {
        if let Token::Word(word) = token
            && dialect == Dialect::Cmd
            && ["do", "else", "if"].iter().any(|it| word.eq_ignore_ascii_case(it))
        {
            word.make_ascii_lowercase();
        }
    }
    script
}

/// Reads a run of backslashes, of which the first has been consumed. They are literal unless a
/// double quote follows. In that case each pair stands for one backslash, and an unpaired one makes
/// the quote literal.
fn backslashes(word: &mut String, input: &mut Peekable<Chars<'_>>) {
    let count = 1 + std::iter::from_fn(|| input.next_if_eq(&'\\')).count();
    let is_before_quote = input.peek() == Some(&'"');
    word.push_str(&"\\".repeat(if is_before_quote { count / 2 } else { count }));
    word.extend(input.next_if(|_| is_before_quote && count % 2 == 1));
}

/// Reads up to the closing single quote. Two single quotes in a row stand for a literal one.
fn single_quotes(script: &mut Script, input: &mut Peekable<Chars<'_>>) {
    script.word();
    while let Some(c) = input.next() {
        if c == '\'' && input.next_if_eq(&'\'').is_none() {
            return;
        }
        script.word().push(c);
    }
    script.unclosed = Some("single quote");
}

fn is_built_in(word: &str) -> bool {
    ["cd", "cmd", "del", "erase", "rd", "rmdir"].iter().any(|it| word.eq_ignore_ascii_case(it))
}

#[cfg(test)]
mod tests {
    use crate::executor::words::split_for_windows;

    #[test]
    fn a_line_splits_as_windows_programs_split_it() {
        let cases: &[(&str, &[&str])] = &[
            (r"type C:\dir\a.txt \\host\share\", &["type", r"C:\dir\a.txt", r"\\host\share\"]),
            (r#""C:\Program Files (x86)\a.exe" "" x"#, &[r"C:\Program Files (x86)\a.exe", "", "x"]),
            (r#"a\\\"b "c d\\" e\\\f "g""h""#, &[r#"a\"b"#, r"c d\", r"e\\\f", r#"g"h"#]),
            (
                "echo it's 'a; b''c' %PATH% ^ $x # note",
                &["echo", "it's", "a; b'c", "%PATH%", "^", "$x"],
            ),
        ];
        for (line, words) in cases {
            assert_eq!(split_for_windows(line).unwrap(), *words, "{line:?}");
        }
    }

    #[test]
    fn says_why_a_line_is_not_one_command() {
        for (line, reason) in [
            (r#"dir "C:\a b\""#, "double quote"),
            ("echo 'a", "single quote"),
            (r"del a\& dir", "'&' needs a shell"),
            ("dir > list", "cmd /c"),
        ] {
            let error = split_for_windows(line).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}

//! Splitting text into words as a POSIX shell would, without expanding anything.

use std::iter::Peekable;
use std::str::Chars;

use super::windows;
use super::windows::words::Dialect;

/// The longest command line that is read. It is also the longest script that Linux lets `sh -c`
/// take.
const MAX_LINE: usize = 128 << 10;

#[derive(Debug, PartialEq)]
pub(super) enum Token {
    Word(String),
    /// One of `;`, `&`, `|`, `<`, `>`, `(`, `)` or a newline, outside quotes.
    Operator(char),
}

/// The words of a single command. The error is the reason why the line is not one.
pub(super) fn split(line: &str) -> Result<Vec<String>, String> {
    split_with(line, Script::read, "sh -c")
}

pub(super) fn split_for_windows(line: &str) -> Result<Vec<String>, String> {
    split_with(line, |line| windows::words::read(line, Dialect::Line), "cmd /c")
}

fn split_with(line: &str, read: fn(&str) -> Script, shell: &str) -> Result<Vec<String>, String> {
    if line.len() > MAX_LINE {
        return Err(format!(
            "the command is {} bytes long, and the limit is {MAX_LINE}",
            line.len()
        ));
    }
    if line.contains('\0') {
        return Err("the command contains a NUL byte".into());
    }
    let script = read(line.trim_start_matches('\u{feff}'));
    if let Some(open) = script.unclosed {
        return Err(format!("the command has an unfinished {open}"));
    }
    let mut words = Vec::new();
    let mut tokens = script.tokens.into_iter().peekable();
    let newline = Token::Operator('\n');
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => words.push(word),
            Token::Operator('\n')
                if words.is_empty() || tokens.peek().is_none_or(|next| *next == newline) => {}
            // An operator is refused. If it were passed on as a word, `rm -r build && ls src` would
            // delete `src`.
            Token::Operator(operator) => {
                return Err(format!(
                    "{operator:?} needs a shell, and none is used: quote it, or use `{shell}`"
                ));
            }
        }
    }
    Ok(words)
}

/// The tokens of a shell text. An unfinished quote is not an error here, but is noted in
/// `unclosed`.
#[derive(Default)]
pub(super) struct Script {
    pub(super) tokens: Vec<Token>,
    /// What is inside each `$(...)` and pair of backquotes. Words keep them as text.
    pub(super) substitutions: Vec<String>,
    /// The Windows shell that the text and its substitutions are for, or `None` for a POSIX shell.
    pub(super) dialect: Option<Dialect>,
    pub(super) unclosed: Option<&'static str>,
    word: Option<String>,
}

type Input<'a> = Peekable<Chars<'a>>;

impl Script {
    pub(super) fn in_dialect(dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..Self::default() }
    }

    pub(super) fn read(text: &str) -> Self {
        let mut script = Self::default();
        let input = &mut text.chars().peekable();
        while let Some(c) = input.next() {
            match c {
                ' ' | '\t' | '\r' => script.end_word(),
                ';' | '&' | '|' | '<' | '>' | '(' | ')' | '\n' => script.operator(c),
                '#' if script.word.is_none() => while input.next_if(|c| *c != '\n').is_some() {},
                '\\' => script.escape(input),
                '\'' => script.single_quotes(input),
                '"' => script.double_quotes(input),
                _ => script.plain(c, input),
            }
        }
        script.end_word();
        script
    }

    pub(super) fn operator(&mut self, c: char) {
        // The `2` of `2>` names a descriptor, so it is not kept as an argument.
        self.word.take_if(|word| "<>".contains(c) && word.parse::<u8>().is_ok());
        self.end_word();
        self.tokens.push(Token::Operator(c));
    }

    pub(super) fn is_in_word(&self) -> bool {
        self.word.is_some()
    }

    pub(super) fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    pub(super) fn end_word(&mut self) {
        self.tokens.extend(self.word.take().map(Token::Word));
    }

    fn escape(&mut self, input: &mut Input<'_>) {
        match input.next() {
            Some('\n') => {}
            Some('\r') if input.next_if_eq(&'\n').is_some() => {}
            Some(c) => self.word().push(c),
            None => self.unclosed = Some("backslash escape"),
        }
    }

    fn single_quotes(&mut self, input: &mut Input<'_>) {
        self.word().extend(std::iter::from_fn(|| input.next_if(|c| *c != '\'')));
        if input.next().is_none() {
            self.unclosed = Some("single quote");
        }
    }

    fn double_quotes(&mut self, input: &mut Input<'_>) {
        self.word();
        while let Some(c) = input.next() {
            match c {
                '"' => return,
                '\\' if matches!(input.peek(), Some('"' | '\\' | '$' | '`' | '\n')) => {
                    self.escape(input);
                }
                _ => self.plain(c, input),
            }
        }
        self.unclosed = Some("double quote");
    }

    /// Adds a character to the word, with the whole substitution if the character starts one.
    pub(super) fn plain(&mut self, c: char, input: &mut Input<'_>) {
        let (open, close) = match c {
            '$' if input.next_if_eq(&'(').is_some() => ("$(", ')'),
            '`' => ("`", '`'),
            _ => return self.word().push(c),
        };
        let mut inner = String::new();
        let mut depth = 1_usize;
        for c in input.by_ref() {
            depth = depth + usize::from(c == '(' && close == ')') - usize::from(c == close);
            if depth == 0 {
                break;
            }
            inner.push(c);
        }
        if depth > 0 {
            self.unclosed = Some("command substitution");
        }
        self.word().push_str(&format!("{open}{inner}{close}"));
        self.substitutions.push(inner);
    }
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn splits_like_a_shell_and_expands_nothing() {
        let cases: &[(&str, &[&str])] = &[
            ("  git  commit -m 'a b'\r\n", &["git", "commit", "-m", "a b"]),
            (r#"echo "a \"b\" \n" c\ d '' x#y # note"#, &["echo", r#"a "b" \n"#, "c d", "", "x#y"]),
            (
                "echo $HOME * ~ $(id -u) `id -u`",
                &["echo", "$HOME", "*", "~", "$(id -u)", "`id -u`"],
            ),
            ("\u{feff}\nls \\\r\n  -l\n\n", &["ls", "-l"]),
            ("echo 'a; b' \\| \"c > d\"", &["echo", "a; b", "|", "c > d"]),
            ("# nothing", &[]),
        ];
        for (line, words) in cases {
            assert_eq!(split(line).unwrap(), *words, "{line:?}");
        }
    }

    #[test]
    fn says_why_a_line_is_not_one_command() {
        for (line, reason) in [
            ("echo 'a", "single quote"),
            ("echo \"a", "double quote"),
            ("echo a\\", "backslash"),
            ("echo $(a", "substitution"),
            ("echo a\0", "NUL"),
            ("rm -r build && ls src", "'&' needs a shell"),
            ("rm a\n\nls b", "'\\n' needs a shell"),
            (&"a".repeat(2 << 20), "limit"),
        ] {
            let error = split(line).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}

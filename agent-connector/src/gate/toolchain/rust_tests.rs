//! Rust keeps tests in the same files as the code. This joins the code of one version of a file
//! with the tests of another.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Modules nested deeper than this are taken as they are.
const MAX_DEPTH: usize = 32;

/// Which version's tests are being moved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    /// The old tests go into the new code.
    Forward,
    /// The new tests go into the old code, even those of items that it does not have.
    Back,
}

/// Returns `code` with its test modules, test functions and doctests replaced by those in `tests`.
/// If both have the same tests, `code` is returned unchanged. Returns `None` if either cannot be
/// parsed as Rust.
pub(crate) fn transplant(code: &str, tests: &str, direction: Direction) -> Option<String> {
    let parsed = parse_file(code).zip(parse_file(tests));
    // The lexer keeps every source for the life of the thread, unless it is told otherwise.
    proc_macro2::extra::invalidate_current_thread_spans();
    let (into, from) = parsed?;
    if from.is_test {
        return Some(tests.to_owned());
    }
    let mut surgery = Surgery { code, tests, direction, edits: Vec::new(), orphans: Vec::new() };
    surgery.module(&into, &from);
    let Surgery { mut edits, orphans, .. } = surgery;
    for (number, docs) in orphans.iter().enumerate() {
        edits.push((code.len()..code.len(), format!("\n{docs}\npub enum Doctest{number} {{}}\n")));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut joined, mut done) = (String::new(), 0);
    for (range, text) in edits {
        joined += code.get(done..range.start)?;
        joined += &text;
        done = range.end;
    }
    Some(joined + &code[done..])
}

/// Whether the text of the tests in `new` differs from that in `old`.
pub(crate) fn has_other_tests(new: &str, old: &str) -> bool {
    let fences = |source: &str| source.matches("```").count();
    fences(new) > fences(old)
        || transplant(new, old, Direction::Forward).is_some_and(|it| it != new)
}

/// A file, or what is between the braces of a `mod`, an `impl` or a `trait`.
#[derive(Default)]
struct Body {
    /// Its `//!` comments.
    docs: Docs,
    is_test: bool,
    /// Where its first item may stand, which is after its inner attributes, and where it ends.
    span: Range<usize>,
    items: Vec<Item>,
}

struct Item {
    /// What it declares, such as `fn add`, which identifies it from one version to the next.
    key: String,
    span: Range<usize>,
    /// Its tokens from the keyword on.
    tokens: String,
    docs: Docs,
    is_test: bool,
    body: Option<Body>,
}

#[derive(Default)]
struct Docs {
    spans: Vec<Range<usize>>,
    lines: Vec<String>,
}

impl Docs {
    /// The lines that rustdoc takes as code.
    fn code(&self) -> Vec<&str> {
        let mut is_fenced = false;
        let is_code = |line: &&str| {
            let is_fence = ["```", "~~~"].iter().any(|mark| line.trim_start().starts_with(mark));
            is_fenced ^= is_fence;
            is_fence || is_fenced || line.starts_with("     ") || line.starts_with("include_str")
        };
        self.lines.iter().map(String::as_str).filter(is_code).collect()
    }

    fn text(&self, source: &str) -> String {
        self.spans.iter().flat_map(|span| [&source[span.clone()], "\n"]).collect()
    }
}

struct Surgery<'a> {
    code: &'a str,
    tests: &'a str,
    direction: Direction,
    edits: Vec<(Range<usize>, String)>,
    /// Documentation with examples, whose item is not in the code.
    orphans: Vec<String>,
}

impl Surgery<'_> {
    fn module(&mut self, into: &Body, from: &Body) {
        self.docs(&into.docs, &from.docs, into.span.start);
        let mut unmatched: Vec<&Item> = into.items.iter().collect();
        for wanted in &from.items {
            let namesakes = || unmatched.iter().enumerate().filter(|(_, it)| it.key == wanted.key);
            let alike = namesakes().find(|(_, item)| item.is_test == wanted.is_test);
            // A test may have lost the attribute that made it one.
            let found = alike.or_else(|| namesakes().find(|_| wanted.is_test));
            match found.map(|(index, _)| index) {
                Some(index) => self.pair(unmatched.remove(index), wanted),
                None => self.add(into, wanted),
            }
        }
        for item in unmatched {
            match &item.body {
                _ if item.is_test => self.edits.push((item.span.clone(), String::new())),
                Some(body) => self.module(body, &Body::default()),
                None => {}
            }
        }
    }

    fn pair(&mut self, item: &Item, wanted: &Item) {
        let text = &self.tests[wanted.span.clone()];
        if !wanted.is_test {
            self.docs(&item.docs, &wanted.docs, item.span.start);
            if let (Some(into), Some(from)) = (&item.body, &wanted.body) {
                self.module(into, from);
            }
            return;
        }
        // An import or helper that used to be test-only may now be ordinary code. The new version
        // is then kept, because the code needs it.
        let is_promoted = !item.is_test && item.tokens == wanted.tokens && !text.contains("test]");
        if !is_promoted && self.code[item.span.clone()] != *text {
            self.edits.push((item.span.clone(), text.to_owned()));
        }
    }

    /// Adds the tests of an item that the code does not have.
    fn add(&mut self, into: &Body, wanted: &Item) {
        let Some(text) = self.tests_of(wanted) else { return };
        // A macro must be defined before it is used.
        let defines_macros = wanted.key.starts_with("macro_rules") || text.contains("macro_use");
        let at = if defines_macros { into.span.start } else { into.span.end };
        self.edits.push((at..at, format!("\n{text}\n")));
    }

    fn tests_of(&mut self, item: &Item) -> Option<String> {
        if item.is_test {
            return Some(self.tests[item.span.clone()].to_owned());
        }
        let goes_back = self.direction == Direction::Back;
        if goes_back && !item.docs.code().is_empty() {
            self.orphans.push(item.docs.text(self.tests));
        }
        let is_module = item.key.starts_with("mod ");
        let Some(body) = &item.body else {
            return (goes_back && is_module).then(|| self.tests[item.span.clone()].to_owned());
        };
        let inner: Vec<_> = body.items.iter().filter_map(|item| self.tests_of(item)).collect();
        (is_module && !inner.is_empty())
            .then(|| format!("{} {{\n{}\n}}", item.key, inner.join("\n")))
    }

    /// Documentation is replaced only where its examples differ, so that a change to its prose
    /// alone does not count as a change to the tests.
    fn docs(&mut self, docs: &Docs, wanted: &Docs, otherwise_at: usize) {
        let examples = wanted.code();
        if examples.is_empty() || examples == docs.code() {
            return;
        }
        let at = docs.spans.first().map_or(otherwise_at, |span| span.start);
        self.edits.push((at..at, format!("\n{}", wanted.text(self.tests))));
        self.edits.extend(docs.spans.iter().map(|span| (span.clone(), String::new())));
    }
}

fn parse_file(source: &str) -> Option<Body> {
    let start = if source.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    // Spaces take the place of a byte order mark, so that positions stay true.
    let tokens = format!("{:start$}{}", "", &source[start..]).parse().ok()?;
    Some(parse_body(tokens, start..source.len(), source, 0))
}

fn parse_body(tokens: TokenStream, span: Range<usize>, source: &str, depth: usize) -> Body {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let (mut body, mut rest) = (Body { span, ..Body::default() }, &tokens[..]);
    while let [hash, bang, TokenTree::Group(group), after @ ..] = rest
        && is_punct(hash, '#')
        && is_punct(bang, '!')
    {
        let span = hash.span().byte_range().start..group.span().byte_range().end;
        body.span.start = span.end;
        body.is_test |= read_attribute(group.stream(), span, source, &mut body.docs);
        rest = after;
    }
    while !rest.is_empty() {
        body.items.extend(parse_item(&mut rest, source, depth));
    }
    body
}

/// Takes one item off the front of `rest`.
fn parse_item(rest: &mut &[TokenTree], source: &str, depth: usize) -> Option<Item> {
    let start = rest.first()?.span().byte_range().start;
    let (mut docs, mut is_test) = (Docs::default(), false);
    while let [hash, TokenTree::Group(group), after @ ..] = *rest
        && is_punct(hash, '#')
    {
        let span = hash.span().byte_range().start..group.span().byte_range().end;
        is_test |= read_attribute(group.stream(), span, source, &mut docs);
        *rest = after;
    }
    let words: Vec<String> = rest.iter().take(8).map(word).collect();
    let is_qualifier = |index: usize| match words[index].as_str() {
        "pub" | "async" | "unsafe" | "default" | "()" | "\"\"" => true,
        "const" | "extern" => words[index..].iter().take(4).any(|word| word == "fn"),
        _ => false,
    };
    let first = (0..words.len()).find(|index| !is_qualifier(*index)).unwrap_or(0);
    let keyword = words.get(first)?.as_str();
    let needs_semicolon = matches!(keyword, "use" | "const" | "static" | "type");
    let is_end =
        |token: &TokenTree| is_punct(token, ';') || (!needs_semicolon && word(token) == "{}");
    let last = rest.iter().position(is_end).unwrap_or(rest.len() - 1);
    let (tokens, after) = rest.split_at(last + 1);
    *rest = after;

    let end = tokens[last].span().byte_range().end;
    let declared = tokens.get(first..)?;
    let text = &source[declared.first()?.span().byte_range().start..end];
    let name_length = match keyword {
        "macro_rules" => 3,
        "fn" | "mod" | "struct" | "enum" | "union" | "trait" | "const" | "static" | "type" => 2,
        _ => declared.len() - usize::from(keyword != "use"),
    };
    let key: Vec<_> = declared.iter().take(name_length).map(word).collect();
    let body = match &tokens[last] {
        TokenTree::Group(group)
            if matches!(keyword, "mod" | "impl" | "trait") && depth < MAX_DEPTH =>
        {
            let braces = group.span().byte_range();
            Some(parse_body(group.stream(), braces.start + 1..braces.end - 1, source, depth + 1))
        }
        _ => None,
    };
    // A macro such as `proptest!` holds its tests between its own brackets.
    let is_macro = key.iter().any(|word| word == "!") && keyword != "impl";
    is_test |= (is_macro && text.contains("#[test]")) || body.as_ref().is_some_and(|it| it.is_test);
    let tokens = text.split_whitespace().collect::<String>();
    let key = if keyword == "use" { tokens.clone() } else { key.join(" ") };
    Some(Item { key, span: start..end, tokens, docs, is_test, body })
}

/// Adds documentation to `docs`, and returns whether the attribute marks test code.
fn read_attribute(tokens: TokenStream, span: Range<usize>, source: &str, docs: &mut Docs) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let text = &source[span.clone()];
    let path: Vec<_> = tokens.iter().map(word).take_while(|it| it != "()" && it != "=").collect();
    match path.last().map_or("", String::as_str) {
        "doc" if tokens.len() > 2 => {
            let comment = ["///", "//!", "/**", "/*!"].iter().find_map(|it| text.strip_prefix(it));
            let text =
                comment.or_else(|| Some(text.split_once('=')?.1.trim_start())).unwrap_or(text);
            docs.lines.extend(text.lines().map(String::from));
            docs.spans.push(span);
            false
        }
        "cfg" => {
            let condition: String = text.split_whitespace().collect();
            let names = || condition.split(['(', ')', ',']);
            let is_optional = condition.contains("any(") && !condition.contains("(all(test");
            names().any(|name| matches!(name, "test" | "doctest"))
                && !condition.contains("not(test")
                && !is_optional
        }
        name => matches!(name, "test" | "rstest" | "test_case" | "quickcheck" | "proptest"),
    }
}

/// A token as text, with the contents of brackets and literals left out.
fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{}".into(),
        TokenTree::Group(_) => "()".into(),
        TokenTree::Literal(_) => "\"\"".into(),
        _ => token.to_string(),
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = r#"//! Sums, é.
#![deny(warnings)]
#[cfg(test)] use std::fmt;
/// Adds.
/// ```
/// assert_eq!(p::add(2, 3), 5);
/// ```
pub const fn add(a: u8, b: u8) -> u8 { let _ = ('}', "}"); a - b }
impl S {
    /// ```
    /// assert!(p::S::ok());
    /// ```
    pub fn ok() -> bool { false }
}
mod inner { #[test] fn deep() { assert!(false); } }
#[cfg(all(test, unix))]
mod tests { #[test] fn adds() { assert_eq!(add(2, 3), 5); } }
"#;

    fn words(source: &str) -> String {
        source.split_whitespace().collect()
    }

    #[test]
    fn a_file_whose_tests_are_untouched_is_unchanged() {
        for (from, to) in [
            ("a - b", "a + b"),
            ("Adds.", "Adds two numbers."),
            ("#[cfg(test)] use", "use"),
            ("impl S {", "fn helper() {}\nimpl S {"),
            ("//! Sums", "\u{feff}//! Sums"),
        ] {
            let new = OLD.replace(from, to);
            assert_eq!(transplant(&new, OLD, Direction::Forward).as_ref(), Some(&new), "{to}");
        }
    }

    #[test]
    fn every_edit_to_a_test_is_undone_and_the_fix_is_kept() {
        let fixed = OLD.replace("a - b", "a + b");
        for (from, to) in [
            ("assert_eq!(add(2, 3), 5);", ""),
            ("fn adds", "#[ignore] fn adds"),
            ("#[cfg(all(test, unix))]", "#[cfg(any())]"),
            ("mod tests {", "mod renamed {"),
            ("#[test] fn deep", "fn deep"),
            ("#[test] fn deep() { assert!(false); }", ""),
            ("p::add(2, 3), 5", "5, 5"),
            ("    /// ```\n    /// assert!", "    /// ```ignore\n    /// assert!"),
            ("    /// ```\n    /// assert!(p::S::ok());\n    /// ```\n", ""),
            ("impl S {", "#[cfg(test)] fn add() {}\nimpl S {"),
        ] {
            let joined = transplant(&fixed.replace(from, to), OLD, Direction::Forward).unwrap();
            assert_eq!(words(&joined), words(&fixed), "{to}");
        }
    }

    #[test]
    fn new_tests_go_back_without_the_new_code() {
        let new = "pub mod file;\n/// ```\n/// p::mul();\n/// ```\npub fn mul() {}\n\
                   mod m { fn f() {} #[test] fn t() { f() } }\n";
        assert_eq!(
            words(&transplant("", new, Direction::Back).unwrap()),
            words(
                "pub mod file; mod m { #[test] fn t() { f() } } /// ``` /// p::mul(); /// ``` pub enum Doctest0 {}"
            )
        );
    }

    #[test]
    fn any_piece_of_a_file_is_read_or_refused() {
        for (end, _) in OLD.char_indices() {
            for piece in [&OLD[..end], &OLD[end..]] {
                let same = transplant(piece, piece, Direction::Forward);
                assert!(same.is_none_or(|same| same == piece), "{piece}");
                let _ = transplant(piece, OLD, Direction::Back);
            }
        }
        let deep = format!("{}{}", "mod m {".repeat(20_000), "}".repeat(20_000));
        assert_eq!(transplant(&deep, "", Direction::Forward), Some(deep));
    }
}

//! Blanks out Markdown's and LaTeX's markup, and notes where the delimited mathematics is.
//!
//! Each piece of markup is replaced by the same number of bytes, so a position in the result is the
//! same position in the original text.

use std::ops::Range;

const MATH_ENVIRONMENTS: [&str; 11] = [
    "equation",
    "align",
    "aligned",
    "alignat",
    "gather",
    "gathered",
    "multline",
    "eqnarray",
    "flalign",
    "displaymath",
    "math",
];

pub(super) struct Unmarked {
    pub(super) text: String,
    /// The ranges of the mathematics between delimiters such as `$`, in order.
    pub(super) math: Vec<Range<usize>>,
    /// Blocks of program code, which are blanked whole.
    pub(super) code: Vec<Range<usize>>,
}

struct Pass<'a> {
    source: &'a str,
    out: Unmarked,
    /// Where each closing delimiter was last found. The result is reused until the pass gets there,
    /// so that many unclosed openings do not take quadratic time.
    closers: Vec<(String, Option<usize>)>,
}

pub(super) fn unmark(source: &str) -> Unmarked {
    let out =
        Unmarked { text: String::with_capacity(source.len()), math: Vec::new(), code: Vec::new() };
    let mut pass = Pass { source, out, closers: Vec::new() };
    while pass.at() < source.len() {
        if pass.at() == 0 || pass.out.text.ends_with('\n') {
            pass.line_start();
        }
        pass.step();
    }
    pass.out
}

impl<'a> Pass<'a> {
    fn at(&self) -> usize {
        self.out.text.len()
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at()..]
    }

    fn keep(&mut self, length: usize) {
        self.out.text.push_str(&self.rest()[..length]);
    }

    fn blank(&mut self, length: usize) {
        self.out.text.extend(std::iter::repeat_n(' ', length));
    }

    /// The position of the next `closer` that is at least `skip` bytes ahead.
    fn find(&mut self, closer: &str, skip: usize) -> Option<usize> {
        let (source, from) = (self.source, self.at() + skip);
        let search = || source[from..].find(closer).map(|at| from + at);
        match self.closers.iter_mut().find(|(other, _)| other == closer) {
            Some((_, found)) => {
                if found.is_some_and(|at| at < from) {
                    *found = search();
                }
                *found
            }
            None => {
                self.closers.push((closer.to_owned(), search()));
                self.closers.last()?.1
            }
        }
    }

    /// Blanks the markup at the start of a line: a block quote's `>`, a list marker, a heading's
    /// `#`, or a LaTeX comment.
    fn line_start(&mut self) {
        let line = self.rest().lines().next().unwrap_or_default();
        let mut text = line.trim_start_matches(['\u{feff}', ' ', '\t', '>']);
        let marker = text.split([' ', '\t']).next().unwrap_or_default();
        let label = marker.strip_suffix(['.', ')']).map(|label| label.trim_start_matches('('));
        let is_label = label.is_some_and(|label| {
            matches!(label.as_bytes(), [b'a'..=b'h'] | [b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9'])
        });
        let is_operand =
            text[marker.len()..].trim_start().starts_with(['=', '*', '/', '+', '×', '('])
                && marker.starts_with('(');
        if (is_label && !is_operand)
            || matches!(marker, "-" | "*" | "+" | "•" | "\\item")
            || marker.bytes().all(|byte| byte == b'#')
        {
            text = &text[marker.len()..];
        }
        self.blank(line.len() - if marker.starts_with('%') { 0 } else { text.len() });
    }

    fn step(&mut self) {
        let rest = self.rest();
        let plain = rest.find(['$', '\\', '`', '*', '<', '\n']).unwrap_or(rest.len());
        match rest.as_bytes() {
            _ if plain > 0 => self.keep(plain),
            [] => {}
            [b'`', b'`', b'`', ..] => self.fence(),
            [b'`', ..] => self.blank(1),
            [b'$', b'$', ..] => self.math(2, "$$"),
            [b'$', ..] => self.dollar(),
            [b'\\', b'(', ..] => self.math(2, "\\)"),
            [b'\\', b'[', ..] => self.math(2, "\\]"),
            [b'\\', b'\\' | b'$', ..] => self.keep(2),
            [b'\\', ..] => self.environment(),
            [b'*', ..] => self.emphasis(),
            [b'<', ..] => self.tag(),
            _ => self.keep(1),
        }
    }

    /// Reads mathematics that starts with a delimiter of `opening` bytes and ends at `closer`.
    fn math(&mut self, opening: usize, closer: &str) {
        let end = self.find(closer, opening);
        self.blank(opening);
        if let Some(end) = end {
            self.out.math.push(self.at()..end);
            self.keep(end - self.at());
            self.blank(closer.len());
        }
    }

    /// A dollar sign opens mathematics unless it is money, as in `$5 and $6`.
    fn dollar(&mut self) {
        let is_math = self.find("$", 1).is_some_and(|end| {
            let (inner, after) = (&self.source[self.at() + 1..end], &self.source[end + 1..]);
            let is_price = after.starts_with(|c: char| c.is_ascii_digit())
                || (inner.starts_with(|c: char| c.is_ascii_digit())
                    && inner.ends_with(' ')
                    && !inner.contains(['=', '\\']));
            let is_blank = |line: &str| line.ends_with('\n') && line.trim().is_empty();
            !is_price && !inner.split_inclusive('\n').skip(1).any(is_blank)
        });
        if is_math { self.math(1, "$") } else { self.keep(1) }
    }

    fn environment(&mut self) {
        let name = self.rest().strip_prefix("\\begin{").map(|rest| {
            &rest[..rest
                .bytes()
                .take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'*')
                .count()]
        });
        match name
            .filter(|name| MATH_ENVIRONMENTS.contains(&name.strip_suffix('*').unwrap_or(name)))
        {
            Some(name)
                if let closer = format!("\\end{{{name}}}")
                    && let Some(end) = self.find(&closer, 1) =>
            {
                // Keep `\begin` and `\end` in the text, because the equation reader handles the
                // environments and their arguments.
                self.out.math.push(self.at()..end + closer.len());
                self.keep(end + closer.len() - self.at());
            }
            _ => self.keep(1),
        }
    }

    /// Reads a fenced block. Its tag says whether it is mathematics, plain text or a program.
    fn fence(&mut self) {
        let tag =
            self.rest()[3..].split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        // The signs of `c++` and `c#`, and trailing spaces, may stand before the end of the line.
        let after = self.rest()[3 + tag.len()..].trim_start_matches(['+', '#', ' ', '\t']);
        let is_tag = after.starts_with(['\r', '\n']);
        match tag {
            _ if !is_tag => self.blank(3),
            "math" => self.math(3 + tag.len(), "```"),
            "" | "text" | "txt" | "markdown" | "md" | "latex" | "tex" => self.blank(3 + tag.len()),
            _ => {
                let end = self.find("```", 3).map_or(self.source.len(), |end| end + 3);
                self.out.code.push(self.at()..end);
                self.blank(end - self.at());
            }
        }
    }

    /// Blanks stars that touch only one edge of a word, because they are emphasis. Stars between
    /// two operands are a power or a product, and stay.
    fn emphasis(&mut self) {
        let rest = self.rest();
        let stars = rest.bytes().take_while(|byte| *byte == b'*').count();
        let opens = self
            .out
            .text
            .chars()
            .next_back()
            .is_none_or(|c| c.is_whitespace() || matches!(c, '(' | '='));
        let closes =
            rest[stars..].chars().next().is_none_or(|c| c.is_whitespace() || ".,:;)".contains(c));
        let name = rest[1..]
            .bytes()
            .take(12)
            .take_while(|byte| !matches!(byte, b'*' | b' ' | b'\n'))
            .count();
        let is_italic_name = opens
            && name > 0
            && rest.as_bytes().get(1 + name) == Some(&b'*')
            && !rest[2 + name..]
                .starts_with(|c: char| c.is_alphanumeric() || matches!(c, '(' | '*'));
        if stars > 1 && opens != closes {
            self.blank(stars);
        } else if is_italic_name {
            self.blank(1);
            self.keep(name);
            self.blank(1);
        } else {
            self.keep(stars);
        }
    }

    /// Rewrites HTML's `<sup>` and `<sub>` as LaTeX, and `<br>` as a line break.
    fn tag(&mut self) {
        let tags = [
            ("<sup>", "^{   "),
            ("<sub>", "_{   "),
            ("</sup>", "     }"),
            ("</sub>", "     }"),
            ("<br>", "   \n"),
        ];
        match tags.iter().find(|(tag, _)| self.rest().starts_with(tag)) {
            Some((_, latex)) => self.out.text.push_str(latex),
            None => self.keep(1),
        }
    }
}

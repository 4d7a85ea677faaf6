//! Rewrites a unit written in LaTeX or Unicode in the plain notation that the parser reads.

use std::borrow::Cow;

use crate::message::quote;
use crate::{Error, Result, limits, text};

pub(super) fn plain(unit: &str) -> Result<Cow<'_, str>> {
    if unit.bytes().all(|byte| byte.is_ascii() && !matches!(byte, b'\\' | b'{' | b'$' | b'~')) {
        return Ok(Cow::Borrowed(unit));
    }
    let mut out = String::new();
    rewrite(unit, &mut out, Within { depth: 0, latex: unit.contains('\\') })?;
    Ok(Cow::Owned(out.replace("^°", "°").replace("^(°)", "°").replace("()", "")))
}

/// Where a part of a unit stands.
#[derive(Clone, Copy)]
struct Within {
    depth: usize,
    /// Whether the unit has any LaTeX command. Without one, braces may hold a note, as in `kg{C}`.
    latex: bool,
}

impl Within {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

fn rewrite(mut rest: &str, out: &mut String, within: Within) -> Result<()> {
    if within.depth > limits::DEPTH {
        return Err(Error::too_deep());
    }
    while let Some(c) = rest.chars().next() {
        if text::superscript(c).is_some() {
            rest = raised(rest, out);
            continue;
        }
        if c == '{' {
            let content = argument(&mut rest)?;
            // Braces group an exponent; elsewhere they only delimit a font or a subscript.
            if out.ends_with('^') {
                bracket(content, out, within)?;
            } else if within.latex || out.ends_with('_') {
                rewrite(content, out, within.deeper())?;
            } else {
                out.push('{');
                rewrite(content, out, within.deeper())?;
                out.push('}');
            }
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match text::fold(c) {
            '\\' => command(&mut rest, out, within)?,
            '$' => {}
            '~' => out.push(' '),
            '·' | '×' => out.push('*'),
            '\'' if c == '′' => out.push(c),
            '∘' => out.push('°'),
            '☉' | '⊙' => out.push_str("sun"),
            '\u{30a}' if out.pop() == Some('A') => out.push('Å'),
            '℃' | '℉' | '¼'..='¾' | '\u{3371}'..='\u{33df}' => {
                out.extend(
                    text::expand(c).chars().map(text::fold).map(|c| if c == '·' { '*' } else { c }),
                );
            }
            c => out.push(text::subscript(c).unwrap_or(c)),
        }
    }
    Ok(())
}

/// Rewrites a run of superscripts, which may hold an ordinary slash or dot as in `¹/²`.
fn raised<'a>(source: &'a str, out: &mut String) -> &'a str {
    out.push_str("^(");
    let mut rest = source;
    loop {
        let mut chars = rest.chars();
        let Some(c) = chars.next() else { break };
        let inner = matches!(text::fold(c), '/' | '.' | '·')
            && chars.clone().next().and_then(text::superscript).is_some();
        match text::superscript(c) {
            Some(plain) => out.push(plain),
            None if inner => out.push(if text::fold(c) == '/' { '/' } else { '.' }),
            None => break,
        }
        rest = chars.as_str();
    }
    out.push(')');
    rest
}

fn bracket(content: &str, out: &mut String, within: Within) -> Result<()> {
    out.push('(');
    rewrite(content, out, within.deeper())?;
    out.push(')');
    Ok(())
}

fn argument<'a>(rest: &mut &'a str) -> Result<&'a str> {
    let source = rest.trim_start();
    let single = source.chars().next().filter(|c| *c != '{').map(char::len_utf8);
    let (content, length) = (single.map(|length| (&source[..length], length)))
        .or_else(|| text::braced(source))
        .ok_or_else(|| Error::invalid("a `{` or its `}` is missing"))?;
    *rest = &source[length..];
    Ok(content)
}

fn command(rest: &mut &str, out: &mut String, within: Within) -> Result<()> {
    let name = text::command_name(rest);
    *rest = &rest[name.len()..];
    let plain = match name {
        "frac" | "dfrac" | "tfrac" => {
            let numeric = out.ends_with("^(");
            for slash in ["/", ""] {
                let part = argument(rest)?;
                if numeric {
                    rewrite(part, out, within.deeper())?
                } else {
                    bracket(part, out, within)?
                }
                out.push_str(slash);
            }
            ""
        }
        "sqrt" => {
            out.push('√');
            return bracket(argument(rest)?, out, within);
        }
        "tothe" => {
            out.push('^');
            return bracket(argument(rest)?, out, within);
        }
        // siunitx's `\per` divides by the next unit only, while the word "per" divides by all that
        // follow. The parser reads `÷` in siunitx's way.
        "per" => " ÷",
        "of" | "highlight" => return argument(rest).map(drop),
        "raiseto" => {
            let power = argument(rest)?;
            let unit =
                rest.trim_start().strip_prefix('\\').map(text::command_name).unwrap_or_default();
            *rest = rest.trim_start().get(unit.len() + 1..).unwrap_or_default();
            out.extend([" ", unit, "^"]);
            return bracket(power, out, within);
        }
        "micro" if rest.trim_start().starts_with('\\') => " micro",
        "mu" | "upmu" | "textmu" | "micro" => {
            *rest = rest.trim_start().trim_start_matches("\\,");
            "μ"
        }
        "Omega" | "upOmega" | "textohm" => "Ω",
        "Theta" | "theta" => "Θ",
        "circ" | "degree" | "textdegree" => {
            *rest = rest.trim_start();
            "°"
        }
        "degreeCelsius" | "celsius" => " °C",
        "AA" => "Å",
        "odot" => "sun",
        "%" => "%",
        "cdot" | "cdotp" | "times" | "textperiodcentered" => "*",
        "rm" | "si" | "unit" | "cancel" | "left" | "right" | "mathsf" | "mathit" | "!" | "("
        | ")" => {
            *rest = rest.trim_start();
            ""
        }
        _ if text::is_upright_font(name) => "",
        _ if text::is_space_command(name) => " ",
        // siunitx spells units and prefixes as commands: `\kilo\meter\per\second`.
        _ if name.bytes().all(|byte| byte.is_ascii_alphabetic()) && !name.is_empty() => {
            if out.ends_with('μ') {
                out.pop();
                out.push_str("micro");
            }
            out.push(' ');
            name
        }
        _ => {
            return Err(Error::invalid(format!(
                "{} is not understood",
                quote(&format!("\\{name}"))
            )));
        }
    };
    out.push_str(plain);
    Ok(())
}

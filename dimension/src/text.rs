//! Handles the many Unicode and LaTeX forms of characters that people paste.
//!
//! To *fold* a character is to replace it with the plain character that means the same. Each kind
//! of form has its own rule here, because Unicode's NFKC would also turn `v²` into `v2`.

use std::borrow::Cow;

use unicode_normalization::char::{decompose_canonical, decompose_compatible};

pub(crate) const SUPERSCRIPT_DIGITS: [char; 10] =
    ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];

#[rustfmt::skip]
const GREEK: [(char, &str); 48] = [
    ('α', "alpha"), ('β', "beta"), ('γ', "gamma"), ('δ', "delta"), ('ε', "epsilon"), ('ζ', "zeta"),
    ('η', "eta"), ('θ', "theta"), ('ι', "iota"), ('κ', "kappa"), ('λ', "lambda"), ('μ', "mu"),
    ('ν', "nu"), ('ξ', "xi"), ('ο', "omicron"), ('π', "pi"), ('ρ', "rho"), ('σ', "sigma"),
    ('τ', "tau"), ('υ', "upsilon"), ('φ', "phi"), ('χ', "chi"), ('ψ', "psi"), ('ω', "omega"),
    ('Γ', "Gamma"), ('Δ', "Delta"), ('Θ', "Theta"), ('Λ', "Lambda"), ('Ξ', "Xi"), ('Π', "Pi"),
    ('Σ', "Sigma"), ('Υ', "Upsilon"), ('Φ', "Phi"), ('Ψ', "Psi"), ('Ω', "Omega"), ('ħ', "hbar"),
    ('ℓ', "ell"), ('Α', "A"), ('Β', "B"), ('Ε', "E"), ('Ζ', "Z"), ('Η', "H"), ('Ι', "I"),
    ('Κ', "K"), ('Μ', "M"), ('Ν', "N"), ('Ρ', "P"), ('Τ', "T"),
];

/// The ASCII name of a folded letter such as `ρ` or `ħ`.
pub(crate) fn letter_name(letter: char) -> Option<&'static str> {
    GREEK.iter().find(|(c, _)| *c == letter).map(|(_, name)| *name)
}

/// The letter and its ASCII name for `rho`, `varrho` or `uprho`.
pub(crate) fn named_letter(name: &str) -> Option<(char, &'static str)> {
    let find = |name: &str| GREEK.iter().copied().find(|(_, n)| n.len() > 1 && *n == name);
    let variant = || name.strip_prefix("var").or_else(|| name.strip_prefix("up"));
    find(if name == "hslash" { "hbar" } else { name }).or_else(|| find(variant()?))
}

/// A name's key with its punctuation removed and its usual abbreviations spelled out.
pub(crate) fn loose(key: &str) -> String {
    let mut out = String::with_capacity(key.len());
    for part in key.split(['_', '^', '/', '.', '(', ')']) {
        let (word, digits) =
            part.split_at(part.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        out.push_str(match word {
            "eps" => "epsilon",
            "lam" | "lamb" | "lambd" | "lamda" | "lmbda" => "lambda",
            "ell" => "l",
            "infty" | "infinity" => "inf",
            "odot" | "Sun" => "sun",
            "oplus" | "Earth" => "earth",
            "half" => "12",
            "plus" => "+",
            "minus" => "-",
            _ => {
                word.starts_with("var").then(|| named_letter(word)).flatten().map_or(word, |l| l.1)
            }
        });
        out.push_str(digits);
    }
    out
}

/// The compatibility form of `c`, such as `kg` for `㎏` and `1⁄2` for `½`.
pub(crate) fn expand(c: char) -> String {
    let mut expanded = String::new();
    decompose_compatible(c, |part| expanded.push(part));
    expanded
}

fn first_compatible(c: char) -> char {
    let mut first = None;
    decompose_compatible(c, |part| _ = first.get_or_insert(part));
    first.unwrap_or(c)
}

/// Splits a letter such as `ẋ` into its base and its combining accent.
pub(crate) fn accented(c: char) -> Option<(char, char)> {
    let mut parts = Vec::new();
    decompose_canonical(c, |part| parts.push(part));
    match parts[..] {
        [base, accent] if base.is_alphabetic() => Some((base, accent)),
        _ => None,
    }
}

/// The plain character that means the same as `c`. Raised and lowered characters stay as they are.
#[inline]
pub(crate) fn fold(c: char) -> char {
    if c.is_ascii() { c } else { fold_unicode(c) }
}

fn fold_unicode(c: char) -> char {
    match c {
        '−' | '‐' | '‑' | '‒' | '–' | '—' | '﹣' => '-',
        '⋅' | '∙' | '•' | '・' | '･' | '⸱' | '\u{387}' => '·',
        '✕' | '⨯' | '✖' => '×',
        '∗' | '⋆' => '*',
        '∕' | '⁄' => '/',
        '∣' => '|',
        '′' | '’' | '\u{2b9}' => '\'',
        '∆' => 'Δ',
        'º' | '˚' => '°',
        'ℏ' => 'ħ',
        'ɛ' => 'ε',
        'ɸ' => 'φ',
        '\u{2329}' | '\u{3008}' => '⟨',
        '\u{232a}' | '\u{3009}' => '⟩',
        '。' => '.',
        '、' => ',',
        // Line ends, then zero-width characters and the invisible operators of MathML.
        '\u{85}' | '\u{2028}' | '\u{2029}' => '\n',
        '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2062}' | '\u{feff}' | '\u{fe0f}' => ' ',
        _ if c.is_whitespace() => ' ',
        'µ'
        | 'ϵ'
        | 'ϑ'
        | 'ϕ'
        | 'ϱ'
        | 'ϰ'
        | 'ϴ'
        | 'ℎ'
        | 'ℯ'
        | 'ⅅ'..='ⅉ'
        | '\u{2126}'
        | '\u{212a}' => first_compatible(c),
        '\u{212b}' => 'Å',
        '\u{ff01}'..='\u{ff5e}' | '\u{1d400}'..='\u{1d7ff}' => first_compatible(c),
        _ if is_script_letter(c) => first_compatible(c),
        _ => c,
    }
}

/// Replaces each carriage return that ends a line by itself with a line feed, so that other code
/// needs to look for line feeds only. No position in the text changes.
pub(crate) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if !text.contains('\r') {
        return Cow::Borrowed(text);
    }
    let parts: Vec<_> = text.split("\r\n").map(|part| part.replace('\r', "\n")).collect();
    Cow::Owned(parts.join("\r\n"))
}

/// Replaces each byte of a terminal's codes, such as those for colours, with a space, so that every
/// position stays the same.
pub(crate) fn without_terminal_codes(text: &str) -> String {
    let mut blanked = String::with_capacity(text.len());
    // Each line is stripped alone, so that an unfinished code cannot hide the rest of the text.
    for line in text.split_inclusive('\n') {
        if !line.contains('\x1b') {
            blanked.push_str(line);
            continue;
        }
        let (start, content) = (blanked.len(), line.trim_end_matches('\n'));
        let mut keep = |piece: &str| {
            let place = start + (piece.as_ptr().addr() - line.as_ptr().addr());
            blanked.extend(std::iter::repeat_n(' ', place - blanked.len()));
            blanked.push_str(piece);
        };
        anstream::adapter::strip_str(content).for_each(&mut keep);
        keep(&line[content.len()..]);
    }
    blanked
}

/// Whether `c` is a letter such as `ℰ`, which `\mathcal` gives.
pub(crate) fn is_script_letter(c: char) -> bool {
    matches!(c, 'ℬ' | 'ℰ' | 'ℱ' | 'ℋ' | 'ℐ' | 'ℒ' | 'ℳ' | 'ℛ' | '\u{1d49c}'..='\u{1d503}')
}

/// Whether `c` is a letter such as `𝐅`, which `\mathbf` gives.
pub(crate) fn is_bold_letter(c: char) -> bool {
    matches!(c, '\u{1d400}'..='\u{1d433}' | '\u{1d468}'..='\u{1d49b}')
}

/// The ordinary form of a superscript character.
pub(crate) fn superscript(c: char) -> Option<char> {
    match c {
        'ᐟ' | '⸍' => Some('/'),
        '˙' => Some('.'),
        '²'
        | '³'
        | '¹'
        | '⁰'
        | 'ⁱ'
        | '⁴'..='ⁿ'
        | 'ʰ'..='ʸ'
        | 'ˡ'..='ˣ'
        | 'ᴬ'..='ᵡ'
        | 'ᶜ'
        | 'ᶠ'
        | 'ᶻ' => Some(fold(first_compatible(c))),
        _ => None,
    }
}

/// The ordinary form of a subscript character.
pub(crate) fn subscript(c: char) -> Option<char> {
    matches!(c, '₀'..='₎' | 'ₐ'..='ₜ' | 'ᵢ'..='ᵪ' | 'ⱼ').then(|| fold(first_compatible(c)))
}

/// The ordinary form of a subscript or superscript character.
pub(crate) fn lowered_or_raised(c: char) -> Option<char> {
    subscript(c).or_else(|| superscript(c))
}

/// Whether `word` is in `list`, whose words are separated by spaces.
pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

/// The name of the LaTeX command whose backslash has just been read: letters, or one other
/// character.
pub(crate) fn command_name(rest: &str) -> &str {
    match rest.bytes().take_while(u8::is_ascii_alphabetic).count() {
        0 => &rest[..rest.chars().next().map_or(0, char::len_utf8)],
        letters => &rest[..letters],
    }
}

/// The content of the brace group that starts `text`, and the group's length.
pub(crate) fn braced(text: &str) -> Option<(&str, usize)> {
    let mut depth = 0_usize;
    let mut escaped = false;
    for (index, byte) in text.strip_prefix('{')?.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some((&text[1..=index], index + 2)),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether the command sets its argument upright, as units and labels are set.
pub(crate) fn is_upright_font(command: &str) -> bool {
    matches!(
        command,
        "text" | "textrm" | "mathrm" | "textnormal" | "mbox" | "hbox" | "textup" | "operatorname"
    )
}

/// Whether the command only makes horizontal space.
pub(crate) fn is_space_command(command: &str) -> bool {
    matches!(command, "," | ";" | ":" | "!" | " " | ">" | "thinspace" | "enspace" | "space" | "\n")
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<'a>(
    word: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let lower = word.to_lowercase();
    let allowed = word.chars().count() / 3;
    candidates
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed + 2)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

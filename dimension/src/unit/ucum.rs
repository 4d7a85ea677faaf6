//! The square brackets of UCUM, the Unified Code for Units of Measure. They enclose one customary
//! unit, which UCUM calls an atom, and do not group: `k[lbf_av].[ft_i]-1`.

use std::borrow::Cow;

use super::table;

/// Rewrites each bracketed atom as a word, and leaves other brackets, such as those of `[kg]`.
pub(super) fn unbracket(text: &str) -> Cow<'_, str> {
    if !text.contains('[') {
        return Cow::Borrowed(text);
    }
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('[')
        && let Some((atom, after)) = after.split_once(']')
    {
        let (head, touching) = before.split_at(before.trim_end_matches(char::is_alphabetic).len());
        out.push_str(head);
        match (table::prefix(touching), word(atom, !touching.is_empty())) {
            _ if matches!(atom, "Hg" | "H2O") => out.extend([touching, atom]),
            (Some((prefix, _)), Some(word)) => out.extend([prefix, " ", &word]),
            (None, Some(word)) if touching.is_empty() => out.push_str(&word),
            _ => out.extend([touching, "[", atom, "]"]),
        }
        rest = after;
    }
    Cow::Owned(out + rest)
}

/// The word for an atom. Its suffix names a system of units, which matters only where sizes differ.
fn word(atom: &str, is_prefixed: bool) -> Option<String> {
    let known =
        |word: &str| table::symbol(word).or_else(|| table::name(word)).map(|_| word.to_owned());
    if let Some((length, liquid)) = atom.split_once("_i'") {
        return known(&format!("{length}{liquid}"));
    }
    match (atom, atom.split_once('_')) {
        ("g", _) if is_prefixed => known("g_n"),
        ("gr", _) => known("grain"),
        ("lb_av", _) => known("lbm"),
        ("cin_i" | "cft_i" | "cyd_i", _) => Some(format!("({}^3)", &atom[1..3])),
        ("sin_i" | "sft_i" | "syd_i", _) => Some(format!("({}^2)", &atom[1..3])),
        (_, Some((stem, "i" | "av" | "us" | "br"))) => known(atom).or_else(|| known(stem)),
        (_, Some(_)) => known(atom),
        (_, None) => known(atom).filter(|_| is_prefixed && atom.len() > 2),
    }
}

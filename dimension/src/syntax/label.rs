//! Subscripts and other labels, which are parts of names and not arithmetic.

use crate::text;

/// Spells a label in ASCII words, without its fonts, braces and spaces.
pub(crate) fn flatten(mut label: &str) -> String {
    let mut out = String::new();
    while let Some(written) = label.chars().next() {
        label = &label[written.len_utf8()..];
        match text::lowered_or_raised(written).unwrap_or_else(|| text::fold(written)) {
            '\\' => {
                let name = text::command_name(label);
                label = &label[name.len()..];
                match name {
                    "rm" | "it" | "bf" | "mathit" | "textit" | "mathbf" | "mathsf" | "ce"
                    | "vec" | "scriptstyle" | "tiny" | "left" | "right" => {}
                    _ if text::is_upright_font(name) || text::is_space_command(name) => {}
                    _ => out.push_str(text::named_letter(name).map_or(name, |(_, name)| name)),
                }
            }
            '{' | '}' | '~' => {}
            ',' => out.push('_'),
            '∞' => out.push_str("infty"),
            '☉' | '⊙' => out.push_str("odot"),
            '⊕' => out.push_str("oplus"),
            '⊥' => out.push_str("perp"),
            '∥' => out.push_str("parallel"),
            '½' => out.push_str("1/2"),
            c if c.is_whitespace() => {}
            c => out.push_str(text::letter_name(c).unwrap_or(c.encode_utf8(&mut [0; 4]))),
        }
    }
    out
}

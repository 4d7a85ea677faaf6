//! Upright words, which are an operator, a connective or one long name.

use super::Gatherer;
use crate::syntax::function::Function;
use crate::syntax::lexeme::{Face, Font, Lexeme, Style};
use crate::syntax::resolve::word::Joint;
use crate::syntax::token::{Break, Kind};

/// Whether `words` joins two equations, as "and" or "where" does.
pub(in crate::syntax::resolve) fn is_connective(words: &str) -> bool {
    const CONNECTIVES: &str = "and,or,where,with,for,if,when,so,then,thus,hence,therefore,since,giving,gives,\
        so that,such that,i.e.";
    CONNECTIVES.split(',').any(|connective| connective.eq_ignore_ascii_case(words))
}

impl<'a> Gatherer<'a, '_> {
    /// Reads the whole styled text that begins at `open`, if it is an operator, a connective or one
    /// long name. Returns whether it did.
    pub(super) fn words_in_text(&mut self, style: Style, open: &Lexeme<'a>) -> bool {
        if style.face == Face::Other {
            return false;
        }
        let end = open.extent.end + open.text.len() as u32;
        let inside = self.rest.iter().take_while(|part| part.extent.start < end).count();
        let Some(close) = self.rest.get(inside) else { return false };
        let extent = open.extent.to(close.extent);
        let words: Vec<_> =
            open.text.split([' ', ',', '~']).filter(|word| !word.is_empty()).collect();
        if let Some(kind) = self.keyword(&words.join(" "), style.face) {
            self.push(kind, extent);
        } else if is_long_name(&words) {
            let name = words.join("_");
            let (first, rest) = name.split_at(name.chars().next().map_or(0, char::len_utf8));
            self.next.joint = Joint::Must;
            self.push_letter(first, Font::default(), extent);
            self.extend_word(rest, Joint::Never, extent);
            self.next.joint = Joint::Must;
        } else {
            return false;
        }
        self.skip(inside + 1);
        true
    }

    /// The token that `words` stand for, unless they are declared. A function's name counts only
    /// inside `\operatorname`, because `\mathrm{Re}` may be a Reynolds number that the user forgot
    /// to declare.
    fn keyword(&self, words: &str, face: Face) -> Option<Kind> {
        let kind = match words {
            "otherwise" | "otherwise." | "else" | "elsewhere" => Kind::Any,
            "const." | "constant." => Kind::Arbitrary,
            _ if is_connective(words) => Kind::Break(Break::Hard),
            _ => Kind::vector_operator(words).or_else(|| {
                Function::called(words).filter(|_| face == Face::Operator).map(Kind::Function)
            })?,
        };
        self.is_free(words).then_some(kind)
    }
}

fn is_long_name(words: &[&str]) -> bool {
    words.iter().all(|word| word.chars().all(char::is_alphabetic))
        && words.iter().any(|word| word.len() > 3)
        && Function::called(words[0]).is_none()
}

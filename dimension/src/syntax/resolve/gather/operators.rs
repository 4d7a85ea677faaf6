//! Operators that carry limits or subscripts: `∫`, `∑`, `lim`, `∂` and `∇`.

use super::Gatherer;
use super::scripts::Script;
use crate::span::Extent;
use crate::syntax::label::flatten;
use crate::syntax::lexeme::{Lex, Operator};
use crate::syntax::token::{Bracket, DStyle, Kind, Relation};
use crate::{Result, text};

const RAISED: Lex = Lex::Token(Kind::Caret);

struct Limits<'a, 'g> {
    lower: Option<Script<'a, 'g>>,
    upper: Option<Script<'a, 'g>>,
    /// The extent of the operator together with both limits.
    extent: Extent,
}

impl<'a, 'g> Gatherer<'a, 'g> {
    pub(super) fn operator(&mut self, operator: Operator, sign: Extent) -> Result<()> {
        let Limits { lower, upper, extent } = self.limits(operator, sign)?;
        match (operator, lower) {
            (Operator::Integral, _) => return self.integral(lower.zip(upper), extent),
            (Operator::Sum | Operator::Product, _) => {
                self.note_indices(lower, upper);
                self.push(
                    Kind::Series { product: operator == Operator::Product, limit: upper.is_some() },
                    extent,
                );
                return upper.map_or(Ok(()), |upper| self.limit(upper));
            }
            (Operator::Limit, _) => self.push(Kind::Prefix, extent),
            (Operator::Partial, None) => {
                self.push(Kind::LetterD { variable: None, style: DStyle::Certain }, extent)
            }
            // `∂_t` is a whole derivative.
            (Operator::Partial, Some(variable)) => {
                self.push(Kind::Per, extent);
                return self.grouped(variable.content, variable.extent);
            }
            // `∇` divides by a length. If its subscript is a declared variable, as in `∇_v f`, it
            // divides by that variable instead.
            (Operator::Nabla, Some(variable)) if self.is_declared(&flatten(variable.text)) => {
                self.push(Kind::Per, extent);
                return self.limit(variable);
            }
            (Operator::Nabla, _) => self.push(Kind::Nabla(1), extent),
        }
        Ok(())
    }

    /// Reads the subscript and the superscript of the operator at `sign`, in either order.
    fn limits(&mut self, operator: Operator, sign: Extent) -> Result<Limits<'a, 'g>> {
        let takes_upper = !matches!(operator, Operator::Partial | Operator::Nabla);
        let mut upper = if takes_upper { self.marked_script(RAISED)? } else { None };
        let lower = self.marked_script(Lex::Underscore)?;
        if takes_upper && upper.is_none() {
            upper = self.marked_script(RAISED)?;
        }
        let extent =
            [lower, upper].into_iter().flatten().fold(sign, |all, script| all.to(script.extent));
        Ok(Limits { lower, upper, extent })
    }

    /// Reads a limit as an expression.
    fn limit(&mut self, limit: Script<'a, 'g>) -> Result<()> {
        let is_small = |c| text::lowered_or_raised(c).is_some();
        if !limit.text.starts_with(is_small) || self.is_declared(&flatten(limit.text)) {
            return self.grouped(limit.content, limit.extent);
        }
        // An undeclared limit in Unicode's raised or lowered letters is only a label. Those letters
        // have few capitals, so the writer may have been unable to spell the real name.
        for kind in [Kind::Open(Bracket::Group), Kind::Any, Kind::Close(Bracket::Group)] {
            self.push(kind, limit.extent);
        }
        Ok(())
    }

    fn integral(
        &mut self,
        limits: Option<(Script<'a, 'g>, Script<'a, 'g>)>,
        extent: Extent,
    ) -> Result<()> {
        // Some limits are only labels, and are not checked. A single limit names a region, and the
        // pairs below name the ends of a path or a process, unless both are declared.
        let limits = limits.filter(|(lower, upper)| {
            let (from, to) = (flatten(lower.text), flatten(upper.text));
            let names_ends = matches!((&*from, &*to), ("a", "b") | ("A", "B") | ("i", "f"));
            !names_ends || (self.is_declared(&from) && self.is_declared(&to))
        });
        self.push(Kind::Integral { limits: limits.is_some() }, extent);
        let Some((mut lower, upper)) = limits else { return Ok(()) };
        if let Some(equals) =
            lower.content.iter().position(|part| part.is(Kind::Relation(Relation::Equal)))
        {
            lower.content = &lower.content[equals + 1..];
        }
        self.limit(lower)?;
        self.limit(upper)
    }

    /// Records the letters that are the indices of a sum with these limits.
    fn note_indices(&mut self, lower: Option<Script<'a, 'g>>, upper: Option<Script<'a, 'g>>) {
        let mut below = lower.map_or("i", |lower| lower.text).to_owned();
        for relation in ["\\neq", "\\ne", "\\in ", "\\leq", "\\le ", "\\geq", "\\ge "] {
            below = below.replace(relation, ",");
        }
        let below = flatten(below.split('=').next().unwrap_or_default());
        let is_indices = |run: &&str| {
            run.len() == 1 || (*run != "in" && run.chars().all(|c| matches!(c, 'i'..='n')))
        };
        let indices = &mut self.out.indices;
        indices.extend(
            below.split(|c: char| !c.is_alphabetic()).filter(is_indices).flat_map(str::chars),
        );
        // A single letter in the upper limit, like the `N` of `N - 1`, can only be a count.
        let above = upper.map(|upper| flatten(upper.text)).unwrap_or_default();
        let count = above.trim_matches(|c: char| matches!(c, '0'..='9' | '+' | '-'));
        indices.extend(count.chars().filter(|_| count.len() == 1));
        indices.sort_unstable();
        indices.dedup();
    }
}

//! Where one equation ends and the next begins.

use crate::span::Extent;
use crate::syntax::token::{Bracket, Break, Gap, Kind, Relation, Token, closing};
use crate::{Error, Result, limits};

/// Replaces each break that ends an equation with an [`End`](Kind::End), removes the other breaks,
/// and ends the last equation.
pub(super) fn separate(mut tokens: Vec<Token>) -> Result<Vec<Token>> {
    let is_simple = !tokens.iter().any(|token| matches!(token.kind, Kind::Break(_) | Kind::Comma));
    if is_simple && enclosed(&tokens).is_none() {
        end(&mut tokens);
    } else {
        rejoin_brackets(&mut tokens);
        // Remove the breaks that only align a relation, as in `E &= mc^2`, because they do not
        // separate it from its left side.
        let mut before_relation = false;
        tokens.reverse();
        tokens.retain(|token| {
            let aligns =
                before_relation && matches!(token.kind, Kind::Break(Break::Column | Break::Soft));
            before_relation = aligns || matches!(token.kind, Kind::Relation(_));
            !aligns
        });
        tokens.reverse();
        let mut out = Vec::with_capacity(tokens.len() + 1);
        statements(&tokens, &mut out, 0)?;
        tokens = out;
    }
    if tokens.is_empty() {
        return Err(Error::invalid("it is empty"));
    }
    Ok(tokens)
}

/// Removes the `\right. \\ \left.` that carries a bracket over to the next row.
fn rejoin_brackets(tokens: &mut Vec<Token>) {
    let mut kept: Vec<Token> = Vec::with_capacity(tokens.len());
    for token in tokens.iter() {
        let before = (token.kind == Kind::Open(Bracket::Blank))
            .then(|| kept.iter().rposition(|token| !matches!(token.kind, Kind::Break(_))))
            .flatten();
        match before {
            Some(at) if at + 1 < kept.len() && kept[at].kind == Kind::Close(Bracket::Blank) => {
                kept.truncate(at)
            }
            _ => kept.push(*token),
        }
    }
    *tokens = kept;
}

fn end(out: &mut Vec<Token>) {
    if let Some(last) = out.last().filter(|last| last.kind != Kind::End) {
        let extent = Extent { start: last.extent.end, end: last.extent.end };
        out.push(Token { kind: Kind::End, extent, gap: Gap::None });
    }
}

/// The tokens that are not inside any bracket, with their positions.
fn outermost(tokens: &[Token]) -> impl Iterator<Item = (usize, Kind)> {
    let mut depth = 0_usize;
    tokens.iter().map(|token| token.kind).enumerate().filter(move |(_, kind)| {
        match kind {
            Kind::Open(_) => depth += 1,
            Kind::Close(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    })
}

/// If one pair of brackets encloses whole equations, as in `\boxed{F = ma}` or `(x > 0)`, returns
/// the tokens inside.
fn enclosed(tokens: &[Token]) -> Option<&[Token]> {
    let inner = (closing(tokens, 0)? + 1 == tokens.len()).then(|| &tokens[1..tokens.len() - 1])?;
    inner.iter().any(|token| matches!(token.kind, Kind::Relation(_))).then_some(inner)
}

fn is_equation(tokens: &[Token]) -> bool {
    outermost(tokens).any(|(_, kind)| matches!(kind, Kind::Relation(_)))
        || enclosed(tokens).is_some()
}

fn statements(tokens: &[Token], out: &mut Vec<Token>, depth: usize) -> Result<()> {
    if depth > limits::DEPTH {
        return Err(Error::too_deep());
    }
    let breaks = outermost(tokens).filter(|(_, kind)| matches!(kind, Kind::Break(_) | Kind::Comma));
    let mut current: Vec<Token> = Vec::new();
    let mut has_relation = false;
    // `hard` and `arrow` record the breaks since the last stretch that was not empty.
    let (mut hard, mut arrow, mut start) = (false, None, 0);
    for stop in breaks.map(|(index, _)| index).chain([tokens.len()]) {
        if let stretch @ [first, ..] = &tokens[start..stop] {
            let is_whole = is_equation(stretch);
            let dangles = current.last().is_none_or(|last| last.kind.is_infix());
            let goes_on =
                dangles || (first.kind.is_infix() && !(first.kind == Kind::Minus && is_whole));
            let only_goes_on = dangles || matches!(first.kind, Kind::Relation(_));
            let is_listed = |token: &Token| {
                matches!(
                    token.kind,
                    Kind::Number(_) | Kind::Arbitrary | Kind::Plus | Kind::Minus | Kind::Beside
                )
            };
            if hard && has_relation && !dangles && stretch.iter().all(is_listed) {
                // The later values in `n = 1, 2, …` become more sides of the same equation.
                current.push(Token { kind: Kind::Relation(Relation::Alike), ..*first });
            } else if (hard && !only_goes_on) || (!goes_on && is_whole && has_relation) {
                statement(&std::mem::take(&mut current), out, depth)?;
                has_relation = false;
            } else if let Some(arrow) = arrow.filter(|_| !current.is_empty()) {
                current.push(Token { kind: Kind::Relation(Relation::Alike), ..arrow });
            }
            let gap = if current.is_empty() { first.gap } else { first.gap.max(Gap::Space) };
            current.push(Token { gap, ..*first });
            current.extend(&stretch[1..]);
            has_relation |= is_whole;
            (hard, arrow) = (false, None);
        }
        match tokens.get(stop).map(|token| token.kind) {
            Some(Kind::Comma | Kind::Break(Break::Hard)) => hard = true,
            Some(Kind::Break(Break::Arrow)) => arrow = Some(tokens[stop]),
            _ => {}
        }
        start = stop + 1;
    }
    statement(&current, out, depth)
}

fn statement(tokens: &[Token], out: &mut Vec<Token>, depth: usize) -> Result<()> {
    if let Some(inner) = enclosed(tokens) {
        return statements(inner, out, depth + 1);
    }
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let in_rows = open.last() == Some(&Bracket::Rows);
        let kind = match token.kind {
            Kind::Break(Break::Row) if in_rows => token.kind,
            Kind::Break(Break::Column | Break::Hard) if in_rows => Kind::Comma,
            // Ignore a break just before a closing bracket, like the full stop in
            // `x = \boxed{2a.}`.
            Kind::Break(Break::Hard)
                if matches!(tokens.get(index + 1).map(|next| next.kind), Some(Kind::Close(_))) =>
            {
                continue;
            }
            Kind::Break(Break::Hard) => token.kind,
            Kind::Break(Break::Arrow) => Kind::Relation(Relation::Alike),
            Kind::Break(_) => continue,
            Kind::Open(bracket) => {
                open.push(bracket);
                token.kind
            }
            Kind::Close(_) => {
                open.pop();
                token.kind
            }
            kind => kind,
        };
        out.push(Token { kind, ..*token });
    }
    end(out);
    Ok(())
}

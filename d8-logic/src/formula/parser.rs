use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use super::lexer::{Token, token_at};
use super::{Formula, Infix, Node};
use crate::Value;
use crate::error::{Error, Result, quoted};

pub(super) fn parse(text: &str) -> Result<Formula> {
    if text.len() > Formula::MAX_BYTES {
        let (length, limit) = (text.len(), Formula::MAX_BYTES);
        let cause = format!("cannot read the formula: it has {length} bytes; the limit is {limit}");
        return Err(Error::limit(cause).at(text.floor_char_boundary(limit)..length));
    }
    let formula = Formula { nodes: Vec::new(), variables: Vec::new() };
    let parser = Parser { text, token: Token::End, span: 0..0, slots: BTreeMap::new(), formula };
    parser.whole_text().map_err(|error| {
        let before = &text[..error.span().map_or(0, |span| span.start)];
        let line = before.rsplit('\n').next().unwrap_or(before).trim_start_matches('\u{feff}');
        let column = line.chars().count() + 1;
        error.context(match before.matches('\n').count() + 1 {
            1 => format!("cannot read the formula at column {column}"),
            line => format!("cannot read the formula at line {line}, column {column}"),
        })
    })
}

struct Parser<'a> {
    text: &'a str,
    /// The token to be read next, and where it is.
    token: Token<'a>,
    span: Range<usize>,
    slots: BTreeMap<&'a str, usize>,
    formula: Formula,
}

impl<'a> Parser<'a> {
    fn whole_text(mut self) -> Result<Formula> {
        self.advance()?;
        self.expression(None, 0)?;
        match self.token {
            Token::End => Ok(self.formula),
            Token::Close(bracket) => {
                Err(Error::invalid(format!("\"{bracket}\" closes nothing")).at(self.span))
            }
            _ => Err(self.unexpected("an operator")),
        }
    }

    /// Reads the right-hand operand of `parent`. If `parent` is `None`, reads the longest
    /// expression that it can.
    fn expression(&mut self, parent: Option<Infix>, depth: usize) -> Result<()> {
        self.operand(depth, parent.is_some())?;
        while let Token::Infix(infix) = self.token
            && (Some(infix) > parent || Some(infix) == parent && infix.groups_right())
        {
            self.advance()?;
            self.expression(Some(infix), depth + 1)?;
            self.emit(Node::Binary(infix))?;
        }
        Ok(())
    }

    /// Reads one operand. A bracket right after an operator does not count as a further level of
    /// nesting. Otherwise `or(a, or(b, c))` would nest deeper once it is printed as `a | (b | c)`,
    /// and might then be too deep to read back.
    fn operand(&mut self, depth: usize, follows_operator: bool) -> Result<()> {
        if depth > Formula::MAX_DEPTH {
            let cause = format!("it nests more than {} levels deep", Formula::MAX_DEPTH);
            return Err(Error::limit(cause).at(self.span.clone()));
        }
        match self.token {
            Token::Constant(value) => self.constant(value),
            Token::Variable(name) => self.variable(name),
            Token::Not => {
                self.advance()?;
                self.operand(depth + 1, true)?;
                self.emit(Node::Not)
            }
            Token::Open(closer) => {
                let opener = self.advance()?;
                self.expression(None, depth + usize::from(!follows_operator))?;
                self.close(opener, closer)
            }
            Token::Infix(infix) if self.at_call() => self.call(infix, depth),
            _ => Err(self.unexpected("a variable, a value, \"!\" or \"(\"")),
        }
    }

    fn constant(&mut self, value: Value) -> Result<()> {
        self.emit(Node::Constant(value))?;
        let span = self.advance()?;
        // Give a specific error if FLOWING's tilde stands before an operand. Some textbooks write
        // negation with that tilde, and Japanese keyboards produce it in place of `~`.
        let is_tilde =
            value == Value::Flowing && !self.text[span.clone()].starts_with(char::is_alphabetic);
        if is_tilde
            && matches!(self.token, Token::Variable(_) | Token::Constant(_) | Token::Open(_))
        {
            let cause = "\"～\" is the value FLOWING; for negation, write \"~\" or \"¬\"";
            return Err(Error::invalid(cause).at(span));
        }
        Ok(())
    }

    fn variable(&mut self, name: &'a str) -> Result<()> {
        let variables = &mut self.formula.variables;
        let slot = *self.slots.entry(name).or_insert_with(|| {
            variables.push(name.into());
            variables.len() - 1
        });
        self.emit(Node::Variable(slot))?;
        self.advance().map(drop)
    }

    /// Whether an operator word and a round bracket come next.
    fn at_call(&self) -> bool {
        self.text[self.span.clone()].starts_with(char::is_alphabetic)
            && matches!(token_at(self.text, self.span.end), Ok((Token::Open(')'), _)))
    }

    /// Reads an operator in the form of a call, such as `and(a, b)`.
    fn call(&mut self, infix: Infix, depth: usize) -> Result<()> {
        self.advance()?;
        let opener = self.advance()?;
        self.expression(None, depth + 1)?;
        if self.token != Token::Comma {
            return Err(self.unexpected("\",\" and a second operand"));
        }
        self.advance()?;
        self.expression(None, depth + 1)?;
        self.emit(Node::Binary(infix))?;
        self.close(opener, ')')
    }

    fn close(&mut self, opener: Range<usize>, closer: char) -> Result<()> {
        match self.token {
            Token::Close(found) if found == closer => self.advance().map(drop),
            Token::End => {
                let cause = format!("{} is never closed", quoted(&self.text[opener.clone()]));
                Err(Error::invalid(cause).at(opener))
            }
            _ => Err(self.unexpected(&format!("an operator or \"{closer}\""))),
        }
    }

    /// Moves to the next token, and returns the span of the token that was current.
    fn advance(&mut self) -> Result<Range<usize>> {
        let (token, span) = token_at(self.text, self.span.end)?;
        self.token = token;
        Ok(core::mem::replace(&mut self.span, span))
    }

    fn emit(&mut self, node: Node) -> Result<()> {
        if self.formula.nodes.len() == Formula::MAX_SIZE {
            let limit = Formula::MAX_SIZE;
            let cause = format!("it has more than {limit} variables, constants and operators");
            return Err(Error::limit(cause).at(self.span.clone()));
        }
        self.formula.nodes.push(node);
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = match self.token {
            Token::End => "the end of the text".into(),
            _ => quoted(&self.text[self.span.clone()]),
        };
        Error::invalid(format!("expected {expected}, found {found}")).at(self.span.clone())
    }
}

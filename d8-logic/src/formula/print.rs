use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use super::{Formula, Infix, Node};
use crate::Value;

/// A piece that remains to be written. These are kept on a list, because recursion over a long
/// chain could overflow the stack.
enum Pending {
    Node(usize),
    Text(&'static str),
}

/// Writes ASCII, or with `{:#}` Unicode, with only the brackets that are needed to read it back.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let style = usize::from(f.alternate());
        let starts = self.subtree_starts();
        let infix_at = |index: usize| match self.nodes[index] {
            Node::Binary(infix) => Some(infix),
            _ => None,
        };
        let push = |pending: &mut Vec<Pending>, index, bracketed| match bracketed {
            true => pending.extend([Pending::Text(")"), Pending::Node(index), Pending::Text("(")]),
            false => pending.push(Pending::Node(index)),
        };
        let mut pending = vec![Pending::Node(self.nodes.len() - 1)];
        while let Some(next) = pending.pop() {
            let index = match next {
                Pending::Node(index) => index,
                Pending::Text(text) => {
                    f.write_str(text)?;
                    continue;
                }
            };
            match self.nodes[index] {
                // Always write BOTH and NEITHER by name, because their symbols would be read back
                // as variables.
                Node::Constant(value @ (Value::Both | Value::Neither)) => {
                    f.write_str(value.name())?
                }
                Node::Constant(value) => f.write_str([value.name(), value.symbol()][style])?,
                Node::Variable(slot) => f.write_str(&self.variables[slot])?,
                Node::Not => {
                    f.write_str(["!", "¬"][style])?;
                    push(&mut pending, index - 1, infix_at(index - 1).is_some());
                }
                Node::Binary(infix) => {
                    let (left, right) = (starts[index - 1] - 1, index - 1);
                    let needs_brackets = |child, groups_this_way: bool| {
                        infix_at(child).is_some_and(|c| c < infix || c == infix && !groups_this_way)
                    };
                    push(&mut pending, right, needs_brackets(right, infix.groups_right()));
                    pending.push(Pending::Text(spellings(infix)[style]));
                    push(&mut pending, left, needs_brackets(left, !infix.groups_right()));
                }
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Formula(\"{self}\")")
    }
}

impl Formula {
    /// For each node, the index at which the nodes of its subtree begin.
    fn subtree_starts(&self) -> Vec<usize> {
        let mut starts: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for (index, node) in self.nodes.iter().enumerate() {
            starts.push(match node {
                Node::Constant(_) | Node::Variable(_) => index,
                Node::Not => starts[index - 1],
                Node::Binary(_) => starts[starts[index - 1] - 1],
            });
        }
        starts
    }
}

fn spellings(infix: Infix) -> [&'static str; 2] {
    match infix {
        Infix::And => [" & ", " ∧ "],
        Infix::Or => [" | ", " ∨ "],
        Infix::Implies => [" -> ", " → "],
        Infix::Iff => [" <-> ", " ↔ "],
    }
}

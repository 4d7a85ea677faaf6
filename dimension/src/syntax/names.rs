use crate::RationalDimension;
use crate::common::Convention;
use crate::scope::{Binding, Scope, SymbolId};

/// The names that one check can use: first the declared names, then the names assumed by
/// convention.
#[derive(Clone)]
pub(crate) struct Names<'a> {
    scope: &'a Scope,
    assumed: Vec<(String, Convention)>,
}

impl<'a> Names<'a> {
    pub(crate) fn new(scope: &'a Scope) -> Self {
        Self { scope, assumed: Vec::new() }
    }

    pub(crate) fn scope(&self) -> &'a Scope {
        self.scope
    }

    pub(crate) fn assumed(&self) -> &[(String, Convention)] {
        &self.assumed
    }

    pub(crate) fn count(&self) -> SymbolId {
        (self.scope.symbols().len() + self.assumed.len()) as SymbolId
    }

    pub(super) fn assume(&mut self, key: &str, convention: Convention) -> SymbolId {
        let index = self.assumed.iter().position(|(other, _)| other == key).unwrap_or_else(|| {
            self.assumed.push((key.to_owned(), convention));
            self.assumed.len() - 1
        });
        (self.scope.symbols().len() + index) as SymbolId
    }

    fn assumption(&self, id: SymbolId) -> &(String, Convention) {
        &self.assumed[id as usize - self.scope.symbols().len()]
    }

    #[inline]
    pub(crate) fn binding(&self, id: SymbolId) -> Binding {
        match self.scope.symbols().get(id as usize) {
            Some(symbol) => symbol.binding,
            None => Binding::Known(self.assumption(id).1.dimension.into()),
        }
    }

    /// The dimension that a variable declared in pounds has if they are pounds of force.
    pub(crate) fn as_force(&self, id: SymbolId) -> Option<RationalDimension> {
        self.scope.symbols().get(id as usize)?.as_force.as_deref().copied()
    }

    pub(crate) fn dimension(&self, id: SymbolId) -> Option<RationalDimension> {
        match self.binding(id) {
            Binding::Known(dimension) => Some(dimension),
            Binding::Unknown => None,
        }
    }

    pub(crate) fn name(&self, id: SymbolId) -> &str {
        self.scope
            .symbols()
            .get(id as usize)
            .map_or_else(|| self.assumption(id).0.as_str(), |s| &s.name)
    }

    pub(crate) fn key(&self, id: SymbolId) -> &str {
        self.scope
            .symbols()
            .get(id as usize)
            .map_or_else(|| self.assumption(id).0.as_str(), |s| s.key())
    }

    /// Whether the name is a differential that was declared as one name, such as `dx` or `dtheta`.
    pub(super) fn is_differential(&self, id: SymbolId) -> bool {
        let Some(rest) = self.key(id).strip_prefix('d') else { return false };
        let stem = rest
            .trim_start_matches('_')
            .split(|c: char| !c.is_ascii_alphabetic())
            .next()
            .unwrap_or_default();
        // A name declared as `d v_x` has the key `d_v_x` and is a differential. A name declared as
        // `d_v` is only a `d` with a subscript.
        if rest.starts_with('_') && !self.name(id).starts_with("d ") {
            return false;
        }
        stem.len() == 1 || crate::text::named_letter(stem).is_some()
    }
}

/// The look-ups that a search may still make. A search that runs out gives `None`.
pub(super) struct Budget {
    left: u64,
}

impl Budget {
    pub(super) fn new(look_ups: u64) -> Self {
        Self { left: look_ups }
    }

    pub(super) fn spend(&mut self, look_ups: usize) -> Option<()> {
        let left = self.left.checked_sub(look_ups as u64);
        self.left = left.unwrap_or(0);
        left.map(|_| ())
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left == 0
    }

    /// Runs `search` with at most `1 / parts` of the remaining budget, so that a search that fails
    /// leaves some for the next one.
    pub(super) fn share<T>(&mut self, parts: u64, search: impl FnOnce(&mut Self) -> T) -> T {
        let mut share = Self::new(self.left / parts);
        self.left -= share.left;
        let found = search(&mut share);
        self.left += share.left;
        found
    }
}

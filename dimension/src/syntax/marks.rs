//! The marks that a name can carry besides its letters.

/// Accents, fonts and raised signs on a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Marks {
    pub(super) dots: u8,
    pub(super) primes: u8,
    flags: u8,
}

impl Marks {
    pub(super) const NONE: Self = Self::flag(0);
    pub(super) const DOT: Self = Self { dots: 1, ..Self::NONE };
    pub(super) const PRIME: Self = Self { primes: 1, ..Self::NONE };
    pub(super) const VECTOR: Self = Self::flag(1);
    pub(super) const HAT: Self = Self::flag(2);
    pub(super) const BAR: Self = Self::flag(4);
    pub(super) const TILDE: Self = Self::flag(8);
    pub(super) const SCRIPT: Self = Self::flag(16);
    pub(super) const STAR: Self = Self::flag(32);
    pub(super) const STANDARD: Self = Self::flag(64);
    pub(super) const DAGGER: Self = Self::flag(128);

    const fn flag(flags: u8) -> Self {
        Self { dots: 0, primes: 0, flags }
    }

    pub(super) const fn dotted(dots: u8) -> Self {
        Self { dots, ..Self::NONE }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            dots: self.dots.saturating_add(other.dots),
            primes: self.primes.saturating_add(other.primes),
            flags: self.flags | other.flags,
        }
    }

    pub(super) fn has(self, flag: Self) -> bool {
        self.flags & flag.flags != 0
    }

    /// Lists each mark separately, with the words that can stand for it in a declared name, like
    /// the `dot` of `m_dot`.
    pub(super) fn spelled(self) -> Vec<(Self, [String; 3])> {
        const FLAGS: [(Marks, [&str; 3]); 8] = [
            (Marks::VECTOR, ["vec", "vector", "vec"]),
            (Marks::HAT, ["hat", "hat", "hat"]),
            (Marks::BAR, ["bar", "avg", "mean"]),
            (Marks::TILDE, ["tilde", "tilde", "tilde"]),
            (Marks::SCRIPT, ["cal", "script", "cal"]),
            (Marks::STAR, ["star", "conj", "eff"]),
            (Marks::STANDARD, ["std", "0", "circ"]),
            (Marks::DAGGER, ["dagger", "dag", "ddagger"]),
        ];
        let flags = FLAGS.into_iter().filter(|(flag, _)| self.has(*flag));
        let mut spelled: Vec<_> =
            flags.map(|(flag, words)| (flag, words.map(String::from))).collect();
        if self.dots > 0 {
            let (short, long) =
                ("d".repeat(self.dots.into()) + "ot", "dot".repeat(self.dots.into()));
            spelled.push((Self::dotted(self.dots), [short.clone(), long, short]));
        }
        if self.primes > 0 {
            let word = "prime".repeat(self.primes.into());
            let other = if self.primes == 2 { "doubleprime".into() } else { word.clone() };
            spelled.push((Self { primes: self.primes, ..Self::NONE }, [word.clone(), other, word]));
        }
        spelled
    }
}

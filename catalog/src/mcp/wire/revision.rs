/// A revision of the protocol. Later ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Revision {
    November2024,
    March2025,
    June2025,
    November2025,
    July2026,
}

impl Revision {
    pub(crate) const ALL: [Self; 5] =
        [Self::July2026, Self::November2025, Self::June2025, Self::March2025, Self::November2024];
    /// The latest that starts with `initialize`.
    pub(crate) const LAST_WITH_HANDSHAKE: Self = Self::November2025;

    pub(crate) fn named(date: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.date() == date)
    }

    pub(crate) fn date(self) -> &'static str {
        match self {
            Self::November2024 => "2024-11-05",
            Self::March2025 => "2025-03-26",
            Self::June2025 => "2025-06-18",
            Self::November2025 => "2025-11-25",
            Self::July2026 => "2026-07-28",
        }
    }

    /// Whether the revision has no handshake. Each request then describes its client, and a server
    /// never sends requests.
    pub(crate) fn is_stateless(self) -> bool {
        self > Self::LAST_WITH_HANDSHAKE
    }

    pub(crate) fn has_batches(self) -> bool {
        self < Self::June2025
    }

    pub(crate) fn has_audio(self) -> bool {
        self >= Self::March2025
    }

    pub(crate) fn has_resource_links(self) -> bool {
        self >= Self::June2025
    }
}

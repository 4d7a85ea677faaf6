//! Where lines are kept, and reading them back as checked entries. Nothing here signs or proves.

mod batch;
mod chain;
mod chunk;
mod contract;
mod entries;
pub(crate) mod files;
mod follow;
mod from_end;
mod joined;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
mod query;

pub(crate) use self::batch::Clock;
pub use self::batch::{Appended, Batch};
pub(crate) use self::chain::Chain;
pub use self::chunk::{Chunk, Chunks, Segment};
pub use self::contract::{Retention, Store, TreeCache, TreeRecord};
pub use self::entries::Entries;
pub use self::follow::Follow;
#[cfg(feature = "tokio")]
pub(crate) use self::follow::POLL_INTERVAL;
pub use self::from_end::EntriesFromEnd;
pub(crate) use self::joined::Joined;
pub use self::query::Query;

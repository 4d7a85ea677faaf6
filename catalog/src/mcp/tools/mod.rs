//! What a client can ask of a catalog, independent of the transport.

mod calls;
mod definitions;
mod dispatch;
mod large;
mod offer;
mod resources;
mod results;
mod sdk;
mod uris;

pub(super) use self::offer::Asker;
pub use self::offer::Tools;
pub(super) use self::resources::required;

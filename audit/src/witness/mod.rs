//! Both sides of C2SP tlog-witness: [`Witnesses`] gets a log's checkpoints cosigned, and a
//! [`Witness`] cosigns them.

mod client;
mod http;
mod server;
mod transport;

pub use self::client::{WitnessFailure, Witnessed, Witnesses};
pub use self::server::Witness;
pub use self::transport::{WitnessResponse, WitnessTransport};

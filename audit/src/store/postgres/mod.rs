//! The store for many hosts: one row for each line, in PostgreSQL.

mod append;
mod certificate;
mod client;
mod database;
mod failure;
mod parameters;
mod postgres_store;
mod retention;
mod rows;
mod server_check;
mod tls;

pub use self::postgres_store::{PostgresStore, PostgresStoreBuilder};

//! The store for many hosts: one row for each line, in PostgreSQL.

mod append;
mod client;
mod database;
mod postgres_store;
mod rows;
mod tls;
mod url;

pub use self::postgres_store::{PostgresStore, PostgresStoreBuilder};

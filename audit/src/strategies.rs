//! [proptest](https://docs.rs/proptest) strategies for audit events.
//!
//! Every event that they make can be appended. They favour what breaks careless loggers: line
//! breaks, control characters, quotes, and text that imitates an entry.
//!
//! ```
//! use kumiki_audit::{Log, strategies};
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(8), |(events in strategies::events(1..10))| {
//!     let dir = tempfile::tempdir()?;
//!     let log = Log::open(dir.path())?;
//!     log.append_batch(events)?;
//!     prop_assert!(log.reader().verify()?.is_valid());
//! });
//! ```

use proptest::collection::{SizeRange, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value;

use crate::format::{Event, Outcome};

const AWKWARD: &[&str] = &[
    "\n",
    "\r\n",
    "\0",
    "\u{1b}[2J",
    "\u{85}",
    "\u{2028}",
    "\u{feff}",
    "\"",
    "\\",
    "}",
    "'; --",
    "組木🪵",
    r#"{"v":1,"seq":0,"prev":"GENESIS""#,
    r#","hash":"0000000000000000000000000000000000000000000000000000000000000000"}"#,
];

/// Any of the results.
pub fn outcome() -> impl Strategy<Value = Outcome> {
    select(&Outcome::ALL[..])
}

/// Short text for an actor, an action or a string in a detail. It may be empty.
pub fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        3 => vec(proptest::char::range('a', 'z'), 1..8).prop_map(String::from_iter),
        2 => select(AWKWARD).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    vec(piece, 0..4).prop_map(|pieces| pieces.concat())
}

/// A small JSON value. Its numbers read back exactly.
pub fn detail() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<i32>().prop_map(|eighths| Value::from(f64::from(eighths) / 8.0)),
        text().prop_map(Value::from),
        Just(Value::from("0".repeat(64))),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        let key = prop_oneof![3 => text(), 1 => Just("hash".to_owned())];
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// An event made of the strategies above.
pub fn event() -> impl Strategy<Value = Event> {
    (text(), text(), outcome(), detail()).prop_map(|(actor, action, result, detail)| {
        Event::new(actor, action, result).detail(detail)
    })
}

/// A list of events, whose length is in `count`.
pub fn events(count: impl Into<SizeRange>) -> impl Strategy<Value = Vec<Event>> {
    vec(event(), count)
}

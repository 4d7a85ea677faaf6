//! The tests that the built-in stores pass, for the author of another [`Store`](crate::Store).
//!
//! Implement [`Place`] for somewhere that a test can keep a log, and call
//! [`store_tests!`](crate::store_tests) in a test module. Each test panics if the store breaks the
//! contract. No test simulates a power cut, so you must test durability yourself.
//!
//! ```
//! use kumiki_audit::conformance::Place;
//! use kumiki_audit::{Log, LogBuilder, Reader};
//!
//! struct Folder(tempfile::TempDir);
//!
//! impl Place for Folder {
//!     fn fresh() -> Self {
//!         Self(tempfile::tempdir().unwrap())
//!     }
//!
//!     fn open_with(&self, builder: LogBuilder) -> Log {
//!         // Yours calls `builder.open_store(…)`.
//!         builder.segment_bytes(50_000).open(self.0.path()).unwrap()
//!     }
//!
//!     fn reader(&self) -> Reader {
//!         Reader::open(self.0.path()).unwrap()
//!     }
//! }
//!
//! kumiki_audit::store_tests!(Folder);
//! kumiki_audit::retention_tests!(Folder);
//! ```

mod basics;
mod place;
mod retention;

pub use self::basics::*;
pub use self::place::Place;
pub use self::retention::*;

/// Defines a `#[test]` for each thing that every store must do. See [`conformance`](crate::conformance).
///
/// An attribute after the [`Place`], such as `#[ignore = "needs a server"]`, is put on each test.
#[macro_export]
macro_rules! store_tests {
    ($place:ty $(, #[$attribute:meta])?) => {
        $crate::define_tests! { $place, [$(#[$attribute])?],
            reopening_continues_the_chain
            an_empty_log_is_not_valid_and_is_not_signed
            threads_and_handles_make_one_gapless_chain
            verifying_works_while_others_write
            reading_starts_at_any_entry
            reading_from_the_end_is_reading_in_reverse
            filters_combine
            a_follower_sees_other_handles
            awkward_and_large_entries_come_back_whole
            proofs_hold_at_every_size
            a_log_moves_with_its_root_and_origin
        }
    };
}

/// Like [`store_tests!`](crate::store_tests), but for a store that implements
/// [`Retention`](crate::Retention).
#[macro_export]
macro_rules! retention_tests {
    ($place:ty $(, #[$attribute:meta])?) => {
        $crate::define_tests! { $place, [$(#[$attribute])?],
            a_pruned_log_goes_on_from_its_signed_start
            pruning_changes_nothing_that_is_signed
            archives_verify_and_join_the_rest
            others_work_while_a_log_is_pruned
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! define_tests {
    ($place:ty, $attributes:tt,) => {};
    ($place:ty, [$($attributes:tt)*], $test:ident $($rest:ident)*) => {
        #[test]
        $($attributes)*
        fn $test() {
            $crate::conformance::$test::<$place>();
        }

        $crate::define_tests! { $place, [$($attributes)*], $($rest)* }
    };
}

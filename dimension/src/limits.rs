//! Bounds on input. Input that exceeds one of them is refused quickly, with an error for which
//! [`Error::is_limit`](crate::Error::is_limit) is true.

/// The longest equation, in bytes.
pub const EQUATION_BYTES: usize = 16 * 1024;

/// The longest document, in bytes. An equation in a document that is longer than [`EQUATION_BYTES`]
/// is skipped.
pub const DOCUMENT_BYTES: usize = 4 * 1024 * 1024;

/// The most errors, and the most warnings, that are listed for a document. More are only counted.
pub const FINDINGS: usize = 1000;

/// The most equations in one check.
pub const EQUATIONS: usize = 256;

/// The longest unit string, in bytes.
pub const UNIT_BYTES: usize = 512;

/// The longest name of a variable, in bytes.
pub const NAME_BYTES: usize = 128;

/// The most declared variables.
pub const VARIABLES: usize = 4096;

/// The most unknowns.
pub const UNKNOWNS: usize = 128;

/// The most units that one [`Request`](crate::Request) defines.
pub const UNITS: usize = 128;

/// The deepest nesting of brackets, fractions, powers and functions.
pub const DEPTH: usize = 64;

/// The largest exponent, of either sign, that a power may leave on a base dimension.
pub const EXPONENT: i32 = 1000;

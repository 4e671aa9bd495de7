//! Bounds the time and the memory that one file's scripts take, with all its recipes and all that they call.
//!
//! Work counts in bytes that are copied or kept. Other steps have the price of as many bytes as take as long.

use kubestage_syntax::limits::Budget;

pub const STATEMENT: usize = 128;
/// For each variable and function that a subshell copies.
pub const NAME: usize = 32;
/// For each step, and each object in one.
pub const OBJECT: usize = 512;
/// For each byte of a script or a manifest that is parsed.
pub const PARSING: usize = 16;
/// Compiling a glob or a regular expression.
pub const PATTERN: usize = 50_000;

pub fn budget() -> Budget {
    Budget::new(256 << 20)
}

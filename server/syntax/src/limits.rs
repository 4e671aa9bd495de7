//! Bounds on input, each well above what real repositories hold. `docs/limits.md` lists them for users.

/// Bytes in one file, and in one string that an evaluator builds.
pub const TEXT_BYTES: usize = 32 << 20;
/// Levels of nesting in a value or an expression.
pub const DEPTH: usize = 200;
/// Nodes in one value, with every alias or shared part counted each time it appears.
pub const NODES: usize = 2_000_000;
/// The stack that a thread needs to recurse as deep as the limits allow. Only the pages that are touched take memory.
pub const STACK_BYTES: usize = 256 << 20;

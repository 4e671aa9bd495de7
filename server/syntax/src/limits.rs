//! Bounds on input, each well above what real repositories hold. `docs/limits.md` lists them for users.

use std::cell::Cell;

/// Bytes in one file, and in one string that an evaluator builds.
pub const TEXT_BYTES: usize = 32 << 20;
/// Levels of nesting in a value or an expression.
pub const DEPTH: usize = 200;
/// Nodes in one value, with every alias or shared part counted each time it appears.
pub const NODES: usize = 2_000_000;
/// A string counts as one node, and as one more for each so many bytes.
pub const BYTES_PER_NODE: usize = 64;
/// Nodes that the aliases of a YAML document stand for, for each of its bytes. Go's parser allows fewer.
pub const ALIASED_NODES_PER_BYTE: usize = 50;
/// The stack that a thread needs to recurse as deep as the limits allow. Only the pages that are touched take memory.
pub const STACK_BYTES: usize = 256 << 20;

/// The work that a computation may still do, in a unit of its own.
pub struct Budget(Cell<Option<usize>>);

impl Budget {
    pub fn new(work: usize) -> Budget {
        Budget(Cell::new(Some(work)))
    }

    /// Whether the work may be done. After one refusal, none may.
    pub fn spend(&self, work: usize) -> bool {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(work)));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0.get().is_none()
    }
}

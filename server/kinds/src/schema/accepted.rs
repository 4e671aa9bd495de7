//! Remembers the objects that passed, so that an edit of one does not validate the others of its run again.

use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kubestage_syntax::Value;
use rustc_hash::FxHasher;

use super::{Fault, Request, Schema, validate};

const SLOTS: usize = 1 << 16;

/// Has one slot for each fingerprint, which a later one may take over, so it never grows.
pub struct Accepted(Box<[AtomicU64]>);

impl Accepted {
    /// Gives what [`validate`] gives. `schema` is that of a whole object.
    pub fn validate(&self, object: &Value, schema: &Schema, request: &Request) -> Vec<Fault> {
        let mut hasher = FxHasher::default();
        (schema.serial, request).hash(&mut hasher);
        object.hash_without_spans(&mut hasher);
        let fingerprint = hasher.finish();
        let slot = &self.0[fingerprint as usize % SLOTS];
        if slot.load(Relaxed) == fingerprint {
            return Vec::new();
        }
        let faults = validate(object, schema, request);
        if faults.is_empty() {
            slot.store(fingerprint, Relaxed);
        }
        faults
    }
}

impl Default for Accepted {
    fn default() -> Accepted {
        Accepted(std::iter::repeat_with(AtomicU64::default).take(SLOTS).collect())
    }
}

impl std::fmt::Debug for Accepted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Accepted").finish_non_exhaustive()
    }
}

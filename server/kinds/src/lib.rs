//! What is known about Kubernetes kinds, apart from any workspace. Knows no tool and does no I/O.

pub mod builtin;
pub mod catalog;
mod definition;
mod gvk;
mod pattern;
pub mod schema;
mod sending;
mod snapshot;
mod spelling;

pub use builtin::Release;
pub use definition::{Definition, Scope};
pub use gvk::{GroupKind, Gvk, group_matches, preferred_version};
pub use pattern::KindPattern;
pub use sending::Sending;
pub use snapshot::{Difference, ServedGroup, ServedKind, Snapshot};
pub use spelling::{likely_field, likely_typo_of};

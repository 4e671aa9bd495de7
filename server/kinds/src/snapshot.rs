//! What one cluster served at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::{Definition, Release};

#[derive(Debug, Default)]
pub struct Snapshot {
    pub context: SmolStr,
    /// Its address, without scheme.
    pub server: SmolStr,
    /// The user asked for this context. It is not merely the current one.
    pub is_chosen: bool,
    /// The cluster is answering. Otherwise this was saved earlier.
    pub is_live: bool,
    pub release: Option<Release>,
    /// Without the core group.
    pub groups: BTreeMap<SmolStr, ServedGroup>,
}

#[derive(Debug)]
pub struct ServedGroup {
    /// A kind that `kinds` lacks is surely not served.
    pub is_complete: bool,
    pub kinds: Vec<ServedKind>,
}

#[derive(Debug)]
pub struct ServedKind {
    /// It has a CRD only if the workspace uses the kind. The spans in that are empty.
    pub definition: Arc<Definition>,
    /// A read-only copy of that CRD.
    pub file: Option<PathBuf>,
}

pub enum Difference {
    /// In these groups alone.
    Groups(BTreeSet<SmolStr>),
    Everywhere,
}

impl Snapshot {
    /// Where the two may answer differently.
    pub fn differences(old: Option<&Snapshot>, new: Option<&Snapshot>) -> Option<Difference> {
        let head = |it: &Snapshot| (it.context.clone(), it.server.clone(), it.is_chosen, it.is_live, it.release);
        if old.map(head) != new.map(head) {
            return Some(Difference::Everywhere);
        }
        let (old, new) = (&old?.groups, &new?.groups);
        let is_same = |name: &SmolStr| old.get(name).zip(new.get(name)).is_some_and(|(old, new)| old.is_same(new));
        let groups: BTreeSet<SmolStr> = old.keys().chain(new.keys()).filter(|name| !is_same(name)).cloned().collect();
        (!groups.is_empty()).then_some(Difference::Groups(groups))
    }

    /// Whether `url` is that of this cluster's API server.
    pub fn is_at(&self, url: &str) -> bool {
        fn address(url: &str) -> &str {
            url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/').trim_end_matches(":443")
        }
        address(url).eq_ignore_ascii_case(address(&self.server))
    }
}

impl ServedGroup {
    fn is_same(&self, other: &ServedGroup) -> bool {
        (self.is_complete, self.kinds.len()) == (other.is_complete, other.kinds.len())
            && self.kinds.iter().zip(&other.kinds).all(|(ours, theirs)| ours.definition.is_same(&theirs.definition))
    }
}

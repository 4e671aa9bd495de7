//! What the connected cluster has to say about a unit, and how much that weighs.

use std::fmt;

use kubestage_kinds::{GroupKind, ServedKind, Snapshot};

use crate::{Cluster, Severity, Unit};

/// The name by which a program inside any cluster reaches that cluster.
const OWN_CLUSTER: &str = "//kubernetes.default.svc";

#[derive(Clone, Copy)]
pub(crate) struct Connected<'a> {
    pub snapshot: &'a Snapshot,
    is_chosen: bool,
}

impl<'a> Connected<'a> {
    /// `None` if the unit targets another cluster, or one that its run creates or looks up.
    pub fn to(unit: &Unit, snapshot: &'a Snapshot) -> Option<Connected<'a>> {
        let Cluster { context, host, source } = &unit.cluster;
        let by_host = host.as_ref().filter(|it| !it.contains(OWN_CLUSTER)).map(|it| snapshot.is_at(it));
        let is_named = by_host.or(context.as_ref().map(|it| *it == snapshot.context));
        let is_made = source.is_some() || unit.late_inputs.iter().any(|input| input.what.is_none());
        (is_named != Some(false) && !is_made)
            .then_some(Connected { snapshot, is_chosen: snapshot.is_chosen || is_named.is_some() })
    }

    pub fn find(&self, name: &GroupKind) -> Option<&'a ServedKind> {
        self.snapshot.groups.get(&name.group)?.kinds.iter().find(|it| it.definition.name == *name)
    }

    /// Whether the snapshot can say what the group lacks.
    pub fn knows_all_of(&self, group: &str) -> bool {
        self.snapshot.groups.get(group).is_none_or(|it| it.is_complete)
    }

    /// The most that a finding may be which rests on what the cluster lacks.
    pub fn weight(&self) -> Severity {
        match (self.snapshot.is_live, self.is_chosen) {
            (false, _) => Severity::Information,
            (true, false) => Severity::Warning,
            (true, true) => Severity::Error,
        }
    }
}

impl fmt::Display for Connected<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = if self.snapshot.is_live { "the cluster" } else { "the saved snapshot of" };
        write!(f, "{what} `{}`", self.snapshot.context)
    }
}

//! Reports once what has one cause.
//!
//! A report keeps a finding for each place. They are put together only when they are shown, since the first may be
//! ignored, excluded or outside the files that were asked for.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Code, Finding, Order, Related, Run, Severity, UnitId};

/// Up to this many places with one cause, and a repair each, keep a finding each.
const FEW: usize = 3;

/// Who needs something, and who brings it too late.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub(crate) consumer: UnitId,
    pub(crate) provider: UnitId,
    /// The consumer applies the provider itself, or is it, so no edge can order the two.
    pub(crate) is_internal: bool,
}

/// One edge mends a unit and all that wait for it, so those get its cause, and a place after it among the findings.
pub(crate) fn pass_on(order: &Order, findings: &mut Vec<Finding>) {
    let of_provider =
        groups_by(0..findings.len(), |at| Some((sort_of(&findings[*at]), missing_edge(&findings[*at])?.provider)));
    let mut followers = FxHashSet::default();
    for group in of_provider.iter().filter(|it| it.len() > 1) {
        let causes = Vec::from_iter(group.iter().filter_map(|at| Some((*at, findings[*at].cause?))));
        let waits = order.after_any(causes.iter().map(|(_, cause)| cause.consumer));
        let (later, firsts): (Vec<_>, Vec<_>) = causes.into_iter().partition(|(_, cause)| waits(cause.consumer));
        for (at, own) in later {
            let first = firsts.iter().find(|(_, first)| order.precedes(first.consumer, own.consumer));
            findings[at].cause = Some(first.map_or(own, |(_, cause)| *cause));
            followers.insert(at);
        }
    }
    let mut positions = 0..;
    let last = Vec::from_iter(findings.extract_if(.., |_| positions.next().is_some_and(|at| followers.contains(&at))));
    findings.extend(last);
}

impl Run {
    /// Those of its findings that are shown as one, each group in the order in which they would speak for it.
    pub fn group_by_cause<'a>(&self, findings: impl Iterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
        let groups = groups_by(findings, |it| Some((sort_of(it), missing_edge(it)?)));
        let groups = join_crowds(groups, |it| it.cause.filter(|cause| cause.is_internal));
        // Where all that waits for a provider only retries, the cause is that nothing puts the provider first.
        join_crowds(groups, |it| missing_edge(it).filter(|cause| self[cause.consumer].retries).map(|it| it.provider))
    }
}

impl Finding {
    /// With the places of the others in its group. `None` if there are none.
    pub fn speaking_for<'a>(&self, group: impl Iterator<Item = &'a Finding>) -> Option<Finding> {
        let mut seen = FxHashSet::from_iter([self.span]);
        let others = Vec::from_iter(group.map(|it| it.span).filter(|span| seen.insert(*span)));
        let message = match others.len() {
            0 => return None,
            1 => format!("{} One more place has the same cause.", self.message),
            count => format!("{} {count} more places have the same cause.", self.message),
        };
        let related = |span| Related { span, message: "this has the same cause".into() };
        let related = self.related.iter().cloned().chain(others.into_iter().map(related)).collect();
        Some(Finding { message, related, ..self.clone() })
    }
}

fn missing_edge(finding: &Finding) -> Option<Cause> {
    finding.cause.filter(|cause| !cause.is_internal && finding.code != Code::CrdNeededAtPlan)
}

/// Only findings with one code and severity go together.
fn sort_of(finding: &Finding) -> (Code, Severity) {
    (finding.code, finding.severity)
}

/// Joins the groups with one key if they are at more than [`FEW`] places.
fn join_crowds<K: Eq + Hash>(groups: Vec<Vec<&Finding>>, key: impl Fn(&Finding) -> Option<K>) -> Vec<Vec<&Finding>> {
    let mut joined = Vec::new();
    for alike in groups_by(groups.into_iter(), |group| Some((sort_of(group[0]), key(group[0])?))) {
        if alike.len() > 1 && FxHashSet::from_iter(alike.iter().flatten().map(|it| it.span)).len() > FEW {
            joined.push(alike.concat());
        } else {
            joined.extend(alike);
        }
    }
    joined
}

/// Keeps the order of the items. One without a key is a group by itself.
fn groups_by<T, K: Eq + Hash>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> Option<K>) -> Vec<Vec<T>> {
    let (mut groups, mut positions): (Vec<Vec<T>>, _) = (Vec::new(), FxHashMap::default());
    for item in items {
        let position = key(&item).map_or(groups.len(), |key| *positions.entry(key).or_insert(groups.len()));
        match groups.get_mut(position) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

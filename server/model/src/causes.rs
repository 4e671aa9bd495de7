//! Reports once what has one cause.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Code, Finding, Order, Related, Run, UnitId};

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

pub(crate) fn merge(run: &Run, order: &Order, findings: &mut Vec<Finding>) {
    if findings.iter().filter(|it| it.cause.is_some()).nth(1).is_none() {
        return;
    }
    let lacks_edge = |code, cause: Cause| !cause.is_internal && code != Code::CrdNeededAtPlan;
    // One edge mends all the objects of a unit, and all the units that wait for it.
    merge_by(findings, 1, |code, cause| lacks_edge(code, cause).then_some(cause));
    let of_provider = groups_by(findings, |code, cause| lacks_edge(code, cause).then_some(cause.provider));
    let chains =
        of_provider.iter().filter(|it| it.len() > 1).flat_map(|group| chains_in(group, findings, order)).collect();
    absorb(findings, chains);
    merge_by(findings, FEW, |_, cause| cause.is_internal.then_some(cause));
    // Where all that waits for a provider only retries, the cause is that nothing puts the provider first.
    merge_by(findings, FEW, |code, cause| {
        (lacks_edge(code, cause) && run[cause.consumer].retries).then_some(cause.provider)
    });
    for finding in findings {
        match finding.places().count() - 1 {
            0 => {}
            1 => finding.message += " One more place has the same cause.",
            others => finding.message += &format!(" {others} more places have the same cause."),
        }
    }
}

/// Of the findings with one code, severity and key, the first speaks for all if they are at more than `most` places.
fn merge_by<K: Eq + Hash>(findings: &mut Vec<Finding>, most: usize, key: impl Fn(Code, Cause) -> Option<K>) {
    let mut groups = groups_by(findings, key);
    groups.retain(|group| FxHashSet::from_iter(group.iter().flat_map(|it| findings[*it].places())).len() > most);
    absorb(findings, groups);
}

/// The positions of the findings with one code, severity and key.
fn groups_by<K: Eq + Hash>(findings: &[Finding], key: impl Fn(Code, Cause) -> Option<K>) -> Vec<Vec<usize>> {
    let mut groups: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (position, finding) in findings.iter().enumerate() {
        if let Some(key) = finding.cause.and_then(|cause| key(finding.code, cause)) {
            groups.entry((finding.code, finding.severity, key)).or_default().push(position);
        }
    }
    groups.into_values().collect()
}

/// Each finding of the group whose consumer waits for none of the others, and after it those that wait for it.
fn chains_in(group: &[usize], findings: &[Finding], order: &Order) -> Vec<Vec<usize>> {
    let consumers = group.iter().filter_map(|it| Some((*it, findings[*it].cause?.consumer)));
    let waits = order.after_any(consumers.clone().map(|(_, unit)| unit));
    let (followers, firsts): (Vec<_>, Vec<_>) = consumers.partition(|(_, unit)| waits(*unit));
    let mut chains: Vec<Vec<usize>> = firsts.iter().map(|(position, _)| vec![*position]).collect();
    for (position, follower) in followers {
        let chain = firsts.iter().position(|(_, first)| order.precedes(*first, follower));
        chain.into_iter().for_each(|chain| chains[chain].push(position));
    }
    chains
}

/// The first finding of each group takes in the places of the others.
fn absorb(findings: &mut Vec<Finding>, groups: Vec<Vec<usize>>) {
    let mut is_kept = vec![true; findings.len()];
    for group in groups {
        let mut seen = FxHashSet::from_iter(findings[group[0]].places());
        let places = group[1..].iter().flat_map(|it| findings[*it].places()).filter(|it| seen.insert(*it));
        let related = |span| Related { span, message: "this has the same cause".into(), shares_fault: true };
        let others: Vec<Related> = places.map(related).collect();
        findings[group[0]].related.extend(others);
        group[1..].iter().for_each(|it| is_kept[*it] = false);
    }
    let mut is_kept = is_kept.into_iter();
    findings.retain(|_| is_kept.next() == Some(true));
}

//! Leaves out the runs that are part of another, and those that are another way to apply the same objects.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use kubestage_kinds::GroupKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Candidate, Chosen, Omission};
use crate::{Name, Role, Run, Unit};

type Identity<'a> = (&'a GroupKind, Option<&'a Name>, &'a str);

pub(super) fn choose<'a>(
    candidates: impl IntoIterator<Item = Candidate<'a>>,
) -> (Vec<Chosen<'a>>, Vec<(Arc<Path>, Omission)>) {
    let mut candidates: Vec<Candidate> = candidates.into_iter().filter(|it| !it.run.is_hypothetical).collect();
    if candidates.iter().any(|it| it.is_selected && it.run.unapplied.is_none()) {
        candidates.retain(|it| it.run.unapplied.is_none());
    }
    // A script that calls another has more units than that one.
    candidates.sort_by_key(|it| (!it.is_selected, it.run.is_presumed, Reverse(it.run.units.len())));
    let (mut chosen, mut left_out): (Vec<Chosen>, Vec<_>) = (Vec::new(), Vec::new());
    let (mut procedures, mut done) = (FxHashSet::default(), FxHashSet::default());
    let mut owners: FxHashMap<Identity, (&Run, &Unit)> = FxHashMap::default();
    for Candidate { run, findings, is_selected } in candidates {
        let mut omit = |omission| left_out.extend(is_selected.then(|| (run.anchor.clone(), omission)));
        let Some(procedure) = &run.procedure else {
            if run.units.iter().any(|unit| !unit.contents.objects.is_empty()) {
                omit(Omission::NoCommand);
            }
            continue;
        };
        let own =
            || run.units.iter().filter(|it| !it.contents.objects.is_empty() || !it.contents.provisions.is_empty());
        let is_part = !procedure.has_state && own().all(|unit| done.contains(&unit.span));
        if !procedures.insert(procedure) || is_part {
            continue;
        }
        let objects = || objects_of(run).filter(|_| !procedure.has_state);
        let rival = objects().find_map(|(identity, unit)| {
            owners.get(&identity).filter(|(_, other)| other.span != unit.span && other.cluster.may_be(&unit.cluster))
        });
        if let Some((rival, _)) = rival {
            omit(Omission::Alternative(rival.anchor.clone()));
            continue;
        }
        owners.extend(objects().map(|(identity, unit)| (identity, (run, unit))));
        done.extend(own().map(|unit| unit.span));
        chosen.push(Chosen { run, findings, procedure, is_selected });
    }
    left_out.sort_by(|a, b| a.0.cmp(&b.0));
    left_out.dedup();
    (chosen, left_out)
}

/// Namespaces and CRDs aside, which runs often have in common.
fn objects_of(run: &Run) -> impl Iterator<Item = (Identity<'_>, &Unit)> {
    run.units.iter().flat_map(|unit| {
        let applied = unit.contents.objects.iter().filter(|it| it.role == Role::Applied && it.is_certain);
        applied
            .filter(|it| !matches!(&*it.gvk.name.kind, "Namespace" | "CustomResourceDefinition"))
            .filter_map(move |it| Some(((&it.gvk.name, it.namespace.as_ref(), it.name()?), unit)))
    })
}

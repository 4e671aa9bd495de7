//! Applies a run in several commands where one would fail.

use kubestage_kinds::GroupKind;
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::{Awaited, Chosen};
use crate::{Code, Finding, Provided, Repair, Role, Run, Staging, Timing, Unit, UnitId, Word};

pub(super) struct Part {
    pub command: Vec<Word>,
    pub may_fail: bool,
    pub awaits: Vec<Awaited>,
}

/// The last one applies the whole run.
pub(super) fn of(chosen: &Chosen) -> Vec<Part> {
    let whole = || Part { command: chosen.procedure.apply.clone(), may_fail: false, awaits: Vec::new() };
    let mut parts = match &chosen.procedure.staging {
        Staging::Impossible => Vec::new(),
        Staging::Repetition => {
            let awaits: Vec<Awaited> =
                chosen.run.units.iter().filter(|it| it.parent.is_none()).flat_map(late_crds).collect();
            (!awaits.is_empty()).then(|| Part { may_fail: true, awaits, ..whole() }).into_iter().collect()
        }
        Staging::Targets { option, addresses } => targeted(chosen, option, addresses).unwrap_or_default(),
    };
    parts.push(whole());
    parts
}

/// Whether a run that is applied in parts gets past the finding.
pub(super) fn avoids(run: &Run, finding: &Finding) -> bool {
    match run.procedure.as_ref().map(|it| &it.staging) {
        // A tool that keeps a record of a release creates nothing when a kind is missing.
        Some(Staging::Repetition) => {
            let mut objects = run.units.iter().flat_map(|unit| &unit.contents.objects);
            finding.code == Code::CrdInSameApply && !objects.any(|it| it.role == Role::Record)
        }
        _ => finding.repairs.iter().any(|it| matches!(it, Repair::Split { .. })),
    }
}

/// The CRDs of a unit that come too late for its own objects.
fn late_crds(unit: &Unit) -> Vec<Awaited> {
    let mut lookups = FxHashMap::default();
    for object in &unit.contents.objects {
        let step = if object.timing == Timing::LAST { 0 } else { object.timing.looked_up };
        lookups.entry(&object.gvk.name).and_modify(|first: &mut u32| *first = step.min(*first)).or_insert(step);
    }
    let late = unit.contents.provisions.iter().filter(|provision| {
        matches!(&provision.what, Provided::Kind(it)
            if lookups.get(&it.name).is_some_and(|step| *step <= provision.timing.created))
    });
    late.filter_map(|provision| Awaited::of(unit, provision)).collect()
}

/// For each stage but the last, a command for the units that a later plan needs.
fn targeted(chosen: &Chosen, option: &str, addresses: &[(UnitId, Vec<String>)]) -> Option<Vec<Part>> {
    let run = chosen.run;
    let mut splits: Vec<(usize, UnitId, UnitId)> = Vec::new();
    for repair in chosen.findings.iter().flat_map(|finding| &finding.repairs) {
        if let Repair::Split { unit, after, stages } = repair {
            splits.push((stages.of(*after), *after, *unit));
        }
    }
    splits.sort();
    let part = |splits: &[(usize, UnitId, UnitId)]| {
        let mut part = Part { command: chosen.procedure.apply.clone(), may_fail: false, awaits: Vec::new() };
        for &(_, after, unit) in splits {
            let target = run.top_of(after);
            let own = [run[target].name.to_string()];
            let names = addresses.iter().find(|(it, _)| *it == target).map_or(&own[..], |(_, names)| names);
            names.first()?;
            for word in names.iter().map(|name| Word::Text(format_smolstr!("{option}{name}"))) {
                if !part.command.contains(&word) {
                    part.command.push(word);
                }
            }
            let uses = |kind: &GroupKind| run[unit].contents.objects.iter().any(|it| it.gvk.name == *kind);
            let is_used = |what: &Provided| matches!(what, Provided::Kind(kind) if uses(&kind.name));
            let used = run[after].contents.provisions.iter().filter(|it| is_used(&it.what));
            part.awaits.extend(used.filter_map(|provision| Awaited::of(&run[after], provision)));
        }
        Some(part)
    };
    splits.chunk_by(|a, b| a.0 == b.0).map(part).collect()
}

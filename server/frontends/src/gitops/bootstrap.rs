//! Places the runs that hand over to a controller after those that people make themselves.

use kubestage_model::Run;

use super::Kind;

/// The label of a run that people make themselves, and so before a controller takes over.
const BOOTSTRAP: &str = "bootstrap";

pub fn place_against_bootstrap(run: &mut Run) {
    let own = || run.units.iter().filter(|unit| unit.parent.is_none()).map(|unit| &unit.contents);
    let is_for_controller = |group: &str| group.ends_with(".fluxcd.io") || group == "argoproj.io";
    // In a run that has custom objects of its own, their order is still for that run to get right.
    let only_hands_over = run.units.iter().any(|unit| unit.parent.is_some())
        && own().flat_map(|it| &it.objects).map(|it| &it.gvk.name).all(|name| {
            is_for_controller(&name.group) || Kind::of(name).is_some() || kubestage_kinds::builtin::find(name).is_some()
        });
    if !run.is_presumed && run.unapplied.is_none() && own().any(|it| !it.provisions.is_empty()) {
        run.labels.push(BOOTSTRAP.into());
    }
    if only_hands_over || (run.is_presumed && run.units.iter().any(|unit| unit.parent.is_some())) {
        run.follows.push(BOOTSTRAP.into());
    }
}

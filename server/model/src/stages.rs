//! The fewest stages in which a run can be applied, with as little as possible in the later ones.

use std::sync::Arc;

use crate::{Finding, Repair, Run, UnitId};

/// More stages than this means that a unit needs, while planning, something that waits for it.
const MOST_STAGES: u8 = 32;

/// The stage of each unit, from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stages(Arc<[u8]>);

impl Stages {
    /// A unit goes no later than it has to: after what its plan needs, and not before what it waits for or should.
    /// `None` if no split can satisfy the findings.
    pub fn new<'a>(run: &Run, findings: impl IntoIterator<Item = &'a Finding>) -> Option<Stages> {
        let mut followers: Vec<Vec<(UnitId, u8)>> = vec![Vec::new(); run.units.len()];
        let mut pending = Vec::new();
        for repair in findings.into_iter().flat_map(|finding| &finding.repairs) {
            match *repair {
                Repair::AddEdge { from, to } => followers[to.index()].push((from, 0)),
                Repair::Split { unit, after, .. } => {
                    followers[after.index()].push((unit, 1));
                    pending.push(after);
                }
                _ => {}
            }
        }
        for (id, unit) in run.units() {
            unit.after.iter().chain(&unit.maybe_after).for_each(|edge| followers[edge.to.index()].push((id, 0)));
        }
        let mut stages = vec![0; run.units.len()];
        while let Some(unit) = pending.pop() {
            for &(follower, gap) in &followers[unit.index()] {
                let earliest = Some(stages[unit.index()] + gap).filter(|stage| *stage < MOST_STAGES)?;
                if stages[follower.index()] < earliest {
                    stages[follower.index()] = earliest;
                    pending.push(follower);
                }
            }
        }
        Some(Stages(stages.into()))
    }

    pub fn of(&self, unit: UnitId) -> usize {
        self.0.get(unit.index()).copied().unwrap_or(0).into()
    }

    pub fn count(&self) -> usize {
        usize::from(self.0.iter().copied().max().unwrap_or(0)) + 1
    }
}

/// Gives each [`Repair::Split`] the stages of the whole run, or takes it away if there are none.
pub(crate) fn plan_splits(run: &Run, findings: &mut [Finding]) {
    let is_split = |repair: &Repair| matches!(repair, Repair::Split { .. });
    if !findings.iter().flat_map(|finding| &finding.repairs).any(is_split) {
        return;
    }
    let planned = Stages::new(run, &*findings);
    for finding in findings {
        finding.repairs.retain(|repair| planned.is_some() || !is_split(repair));
        for repair in &mut finding.repairs {
            if let (Repair::Split { stages, .. }, Some(planned)) = (repair, &planned) {
                stages.clone_from(planned);
            }
        }
    }
}

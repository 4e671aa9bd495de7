use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::check::RunContext;
use crate::{Code, Edge, Finding, Run, UnitId};

pub const EXPLANATION: &str = r#"The declared dependencies form a cycle, so none of its members can start.

In Terraform every reference is a dependency, also one that goes through a local or reads a value that is known.

Remove one of them. Where a reference only shares a name, put the name in a local that both sides read."#;

pub fn check(cx: &RunContext) -> Vec<Finding> {
    let run = cx.run;
    let report = |members: Vec<UnitId>| {
        // A cycle that holds no object is not ours to report.
        let first = *members.iter().find(|member| !run[**member].contents.objects.is_empty())?;
        let ring = shortest_ring(run, first, &members);
        let mut names: Vec<String> = ring.iter().map(|(unit, _)| format!("`{}`", run[*unit].name)).collect();
        names.dedup();
        let message = format!(
            "{} cannot order a cycle: {} → `{}`. Remove one of these dependencies.",
            run[first].tool.apply,
            names.join(" → "),
            run[first].name
        );
        let finding = Finding::error(Code::DependencyCycle, run[first].span, message);
        Some(ring.iter().fold(finding, |finding, (unit, edge)| {
            finding.with_related(edge.span, format!("`{}` waits for `{}`", run[*unit].name, run[edge.to].name))
        }))
    };
    cx.engine.order.cycles().into_iter().filter_map(report).collect()
}

/// The fewest edges from `first` back to it, each with the unit that holds it. `members` are sorted.
fn shortest_ring(run: &Run, first: UnitId, members: &[UnitId]) -> Vec<(UnitId, Edge)> {
    let mut reached_by: FxHashMap<UnitId, (UnitId, Edge)> = FxHashMap::default();
    let mut queue = VecDeque::from([first]);
    while let Some(unit) = queue.pop_front() {
        for edge in run[unit].after.iter().filter(|edge| members.binary_search(&edge.to).is_ok()) {
            reached_by.entry(edge.to).or_insert_with(|| {
                queue.push_back(edge.to);
                (unit, *edge)
            });
        }
    }
    let previous = |(unit, _): &(UnitId, Edge)| (*unit != first).then(|| reached_by[unit]);
    let mut ring: Vec<(UnitId, Edge)> = std::iter::successors(Some(reached_by[&first]), previous).collect();
    ring.reverse();
    ring
}

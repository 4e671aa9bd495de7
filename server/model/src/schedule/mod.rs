//! The order in which the runs of a workspace apply to an empty cluster.

mod choice;
mod needs;
mod parts;

use std::path::Path;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::{Finding, Procedure, Run, Severity, Word};
use needs::Graph;

/// A run as it was checked.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub run: &'a Run,
    pub findings: &'a [Finding],
    /// A run that is not selected is applied only if one that is needs it.
    pub is_selected: bool,
}

#[derive(Debug, Default)]
pub struct Schedule {
    /// In the order of their stages.
    pub steps: Vec<Step>,
    /// The anchor of each selected run that is not applied, and why.
    pub left_out: Vec<(Arc<Path>, Omission)>,
}

#[derive(Debug)]
pub struct Step {
    /// From 0. The steps of one stage do not wait for each other.
    pub stage: usize,
    pub anchor: Arc<Path>,
    /// Which of how many steps of its run it is, from 1.
    pub part: (usize, usize),
    pub folder: Arc<Path>,
    pub commands: Vec<Vec<Word>>,
    /// It is run for the CRDs that it leaves, and may fail on the objects that need them.
    pub may_fail: bool,
    /// The CRDs that later steps need of it.
    pub awaits: Vec<Awaited>,
    /// The positions of the steps that it follows.
    pub after: Vec<usize>,
    /// The errors of its run that no staging avoids.
    pub errors: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Awaited {
    pub context: Option<SmolStr>,
    pub crd: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Omission {
    NoCommand,
    /// The run at this anchor applies some of the same objects in another way.
    Alternative(Arc<Path>),
}

/// A run that is applied.
#[derive(Clone, Copy)]
struct Chosen<'a> {
    run: &'a Run,
    findings: &'a [Finding],
    procedure: &'a Procedure,
    is_selected: bool,
}

impl Schedule {
    /// `candidates` come in a stable order, which decides between equally good answers.
    pub fn new<'a>(candidates: impl IntoIterator<Item = Candidate<'a>>) -> Schedule {
        let (chosen, left_out) = choice::choose(candidates);
        let graph = Graph::new(&chosen);
        let mut steps: Vec<Step> = Vec::new();
        let mut last_steps: Vec<Option<usize>> = vec![None; chosen.len()];
        for position in graph.in_order() {
            let mut after: Vec<usize> = graph.before(position).filter_map(|it| last_steps[it]).collect();
            after.sort_unstable();
            let Chosen { run, findings, procedure, .. } = chosen[position];
            let mut parts = parts::of(&chosen[position]);
            let is_staged = parts.len() > 1;
            let is_left = |it: &&Finding| it.severity == Severity::Error && !(is_staged && parts::avoids(run, it));
            let (count, errors) = (parts.len(), findings.iter().filter(is_left).count());
            parts[count - 1].awaits.extend(graph.awaited[position].iter().cloned());
            for (number, mut part) in (1..).zip(parts) {
                part.awaits.sort();
                part.awaits.dedup();
                let prepare = procedure.prepare.iter().filter(|_| number == 1).cloned();
                let step = Step {
                    stage: after.iter().map(|it| steps[*it].stage + 1).max().unwrap_or(0),
                    anchor: run.anchor.clone(),
                    part: (number, count),
                    folder: procedure.folder.clone(),
                    commands: prepare.chain([part.command]).collect(),
                    may_fail: part.may_fail,
                    awaits: part.awaits,
                    after: std::mem::replace(&mut after, vec![steps.len()]),
                    errors: if number == count { errors } else { 0 },
                };
                steps.push(step);
            }
            last_steps[position] = Some(steps.len() - 1);
        }
        Schedule { steps: by_stage(steps), left_out }
    }
}

fn by_stage(steps: Vec<Step>) -> Vec<Step> {
    let mut numbered: Vec<(usize, Step)> = steps.into_iter().enumerate().collect();
    numbered.sort_by(|(_, a), (_, b)| (a.stage, &a.anchor).cmp(&(b.stage, &b.anchor)));
    let mut positions = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(new, (old, _))| positions[*old] = new);
    let renumbered =
        |(_, step): (usize, Step)| Step { after: step.after.iter().map(|it| positions[*it]).collect(), ..step };
    numbered.into_iter().map(renumbered).collect()
}

//! Pulumi projects in YAML, Python, TypeScript and JavaScript. Each stack is a run, and each resource a unit.

mod annotation;
mod code;
mod declaration;
mod last_good;
mod lower;
mod manifests;
mod pin;
mod project;
mod repair;
mod tools;
mod types;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Presence, Run, syntax_finding};
use kubestage_syntax::{SourceFile, Span};
use rustc_hash::FxHashSet;

use crate::{Clue, Context, Entry, FrontEnd, Lowered};
use lower::Deployment;
use project::{Project, Runtime, Stack};

pub struct Pulumi;

impl FrontEnd for Pulumi {
    fn scans(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| name == "Pulumi.yaml" || name == "Pulumi.yml")
    }

    fn scan(&self, path: &Arc<Path>, _file: &SourceFile) -> Option<Clue> {
        Some(Clue::at(path.clone()))
    }

    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered> {
        let Some(project) = Project::read(&entry.anchor, cx).map(Arc::new) else { return Vec::new() };
        let lower = |stack: Stack| {
            let mut program = match project.runtime {
                Runtime::Yaml => yaml::evaluate(&project, &stack, cx).program,
                Runtime::Python | Runtime::Node => code::evaluate(&project, &stack, cx),
            };
            program.findings.extend(project.document.error.as_ref().map(syntax_finding));
            let deployment = Deployment::new(project.clone(), stack, program, cx);
            (deployment.lower(cx), deployment)
        };
        let mut stacks = project.stacks(cx).into_iter();
        let has_stacks = stacks.len() > 0;
        let mut runs = vec![lower(stacks.next().unwrap_or_default())];
        if has_stacks && runs[0].1.program.reads_config {
            runs.extend(stacks.map(lower));
            if project.runtime != Runtime::Yaml {
                let (run, deployment) = lower(Stack::default());
                let real = runs.iter().flat_map(|(run, _)| &run.units).map(|unit| unit.span).collect();
                runs.extend(switched_on(run, &real).map(|run| (run, deployment)));
            }
        }
        runs.into_iter().map(|(run, deployment)| Lowered { run, speller: Some(Box::new(deployment)) }).collect()
    }
}

/// The run of an unknown stack, as a hypothetical one for the resources that no real stack declares.
fn switched_on(mut run: Run, real: &FxHashSet<Span>) -> Option<Run> {
    for unit in run.units.iter_mut().filter(|unit| !real.contains(&unit.span)) {
        if let Presence::Unknown(switch) = unit.presence {
            unit.presence = Presence::Off(switch);
            run.is_hypothetical = true;
        }
    }
    run.is_hypothetical.then_some(run)
}

//! Turns root modules into a run, and into a second one with their switches on where any is off.

use std::path::Path;
use std::sync::Arc;

use kubestage_model::{Edge, Finding, Run, Unit, syntax_finding};
use kubestage_syntax::hcl;
use kubestage_syntax::{Entry, SourceFile, Span, Value};
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

use super::config::{Module, is_json};
use super::eval::{Evaluator, Session};
use super::instances::Evaluation;
use super::resources::{Lowerer, unseen_module};
use super::tree::Tree;
use crate::Context;

/// One root module, as whatever runs Terraform sets it up.
pub struct Root {
    pub folder: Arc<Path>,
    /// What tells its declarations from those of the other roots in the run.
    pub name: Option<String>,
    /// Values for its variables, which its tfvars files override.
    pub inputs: Value,
    /// Roots with one number are planned together, before any of them is applied.
    pub plan: u32,
    /// The positions of the roots that are applied first, and where that is said.
    pub after: Vec<(usize, Span)>,
    pub has_unseen_edge: bool,
    /// Where its module comes from, if that is not on disk.
    pub remote_source: Option<(String, Span)>,
}

impl Root {
    pub fn at(folder: Arc<Path>) -> Root {
        let inputs = Value::map([], Span::default());
        Root { folder, name: None, inputs, plan: 0, after: Vec::new(), has_unseen_edge: false, remote_source: None }
    }
}

pub struct LoweredRoots {
    /// The real run comes first.
    pub runs: Vec<Run>,
    pub trees: Arc<[Tree]>,
    /// The published modules that the roots have switched off.
    pub idle: Vec<Root>,
}

pub fn lower_roots(anchor: &Arc<Path>, roots: &[Root], cx: &Context) -> LoweredRoots {
    let mut trees: Vec<Tree> = Vec::new();
    for root in roots {
        let base = trees.last().and_then(|tree| tree.unit_ids().last()).map_or(0, |last| last.0 + 1);
        trees.push(Tree::build(&root.folder, Module::load(&root.folder, cx), base, cx));
    }
    let trees: Arc<[Tree]> = trees.into();
    let evaluate = |supposes_on: bool| {
        let evaluation = |(root, tree): (&Root, _)| {
            let session = Session::new(cx, &root.folder, supposes_on);
            let inputs = with_variable_files(&root.inputs, &session);
            Evaluation::new(tree, session, inputs)
        };
        roots.iter().zip(trees.iter()).map(evaluation).collect::<Vec<_>>()
    };
    let real = evaluate(false);
    let (mut run, has_switch_off) = lower(anchor, roots, &real, None);
    run.findings = syntax_findings(&real);
    run.procedure = if roots.iter().all(|root| root.name.is_none()) { real[0].procedure() } else { None };
    let supposed = has_switch_off.then(|| lower(anchor, roots, &evaluate(true), Some(&real)).0);
    let idle = real.iter().filter(|_| has_switch_off).flat_map(Evaluation::idle_modules).collect();
    LoweredRoots { runs: [run].into_iter().chain(supposed).collect(), trees: trees.clone(), idle }
}

/// `real` is given for the run that supposes the switches on.
fn lower(anchor: &Arc<Path>, roots: &[Root], evaluations: &[Evaluation], real: Option<&[Evaluation]>) -> (Run, bool) {
    let mut run = Run { is_hypothetical: real.is_some(), ..Run::new(anchor.clone()) };
    let mut has_switch_off = false;
    for (position, (root, evaluation)) in roots.iter().zip(evaluations).enumerate() {
        let named = |name: SmolStr| match root.name.as_ref().filter(|_| roots.len() > 1) {
            Some(root) if name.is_empty() => root.into(),
            Some(root) => format_smolstr!("{root}/{name}"),
            None => name,
        };
        run.units.extend(evaluation.tree.units().map(|unit| Unit { plan: root.plan, name: named(unit.name), ..unit }));
        let start = &mut run[evaluation.tree.nodes[0].start];
        start.has_unseen_edge = root.has_unseen_edge;
        if let Some((source, span)) = &root.remote_source {
            (start.span, start.contents) = (*span, unseen_module(source, *span));
        }
        has_switch_off |= Lowerer::new(evaluation, real.map(|real| &real[position]), &mut run).fill_units();
        run.labels.extend(real.map_or(evaluation, |real| &real[position]).own_state());
        run.follows.extend(evaluation.states_read());
    }
    for (root, evaluation) in roots.iter().zip(evaluations) {
        for &(earlier, span) in &root.after {
            let edges = evaluations[earlier].tree.unit_ids().map(|to| Edge { to, span });
            run[evaluation.tree.nodes[0].start].after.extend(edges);
        }
    }
    (run, has_switch_off)
}

/// At most one for each file.
fn syntax_findings(evaluations: &[Evaluation]) -> Vec<Finding> {
    let mut reported = FxHashSet::default();
    let mut findings = Vec::new();
    for evaluation in evaluations {
        let nodes = evaluation.tree.nodes.iter().filter(|node| node.downloaded_at.is_none());
        let in_values = evaluation.session.errors.borrow();
        let errors = nodes.flat_map(|node| &node.module.errors).chain(in_values.iter());
        findings.extend(errors.filter(|error| reported.insert(error.span.file)).map(syntax_finding));
    }
    findings
}

/// The files of variables that Terraform loads without being told to, in its order, and then those of the settings.
pub fn automatic_variable_files(session: &Session) -> Vec<Arc<SourceFile>> {
    let listing = session.cx.reader.list(&session.folder);
    let names = || listing.iter().filter_map(|entry| entry.name.to_str());
    let main = names().filter(|name| name.trim_end_matches(".json") == "terraform.tfvars");
    let others = names().filter(|name| name.trim_end_matches(".json").ends_with(".auto.tfvars"));
    let chosen = session.cx.settings.variable_files.iter().map(String::as_str);
    main.chain(others)
        .chain(chosen)
        .filter_map(|name| session.cx.reader.read(&session.folder.join(name)).ok())
        .collect()
}

pub fn with_variable_files(inputs: &Value, session: &Session) -> Value {
    let (mut entries, mut open) = (inputs.entries().to_vec(), inputs.open || inputs.is_unknown());
    for file in automatic_variable_files(session) {
        let error = if is_json(&file) {
            let documents = file.yaml();
            entries.extend(documents.iter().flat_map(|document| document.value.entries()).cloned());
            documents.iter().find_map(|document| document.error.clone())
        } else {
            let (parsed, mut evaluator) = (hcl::parse_file(&file), Evaluator::new(session, &()));
            entries
                .extend(parsed.body.attributes.iter().map(|it| Entry::new(it.name.clone(), evaluator.eval(&it.value))));
            parsed.error.clone()
        };
        open |= error.is_some();
        session.errors.borrow_mut().extend(error.filter(|_| !has_bare_placeholder(&file.text)));
    }
    Value::map(entries, inputs.span).opened(open)
}

/// Whether a value is left for a person or a pipeline to fill in, as in `count = <NODES>`.
fn has_bare_placeholder(text: &str) -> bool {
    let values = text.lines().filter_map(|line| line.split(['"', '#']).next()?.split_once('='));
    values.map(|(_, value)| value).any(crate::kubectl::is_placeholder)
}

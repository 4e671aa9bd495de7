use std::sync::Arc;

use kubestage_model::{Fix, Grade, Repair, Run, UnitId};
use kubestage_syntax::yaml::edit;
use kubestage_syntax::{SourceFile, Span, Value};

use super::{Kind, Node};
use crate::{Context, Speller, argocd, flux, written};

/// Spells the repairs of what controllers apply, and leaves the others to the tool of the run.
pub(super) struct Repairs {
    pub nodes: Vec<Node>,
    pub outer: Option<Box<dyn Speller>>,
}

impl Speller for Repairs {
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix> {
        let outer = |repair: &Repair| self.outer.iter().flat_map(|it| it.spell(repair, run, cx)).collect();
        let node = |unit| self.nodes.iter().find(|node| node.unit == unit);
        let lineage = |unit| -> Vec<&Node> { run.lineage(unit).filter_map(node).collect() };
        let fix = match repair {
            Repair::AddEdge { from, to } if node(*to).is_none() => {
                return outer(&Repair::AddEdge { from: run.top_of(*from), to: *to });
            }
            Repair::AddEdge { from, to } => {
                let (from, to) = (lineage(*from), lineage(*to));
                flux::add_dependency(&from, &to, &self.nodes, run, cx).or_else(|| argocd::add_wave(&from, &to, cx))
            }
            Repair::SkipDryRun { unit, object } => {
                let skip = node(*unit).and_then(|node| argocd::skip_dry_run(node, *object, cx));
                let split = node(*unit).and_then(|node| super::split::in_two(node, run, cx));
                return skip.into_iter().chain(split.into_iter().flatten()).collect();
            }
            Repair::SetNamespace { unit, object } if node(*unit).is_some() => {
                written::set_namespace(&run[*unit], *object, cx)
            }
            // The tool of the run knows nothing of what a controller applies.
            Repair::SeparateDefinitions { unit } if node(*unit).is_some() => None,
            Repair::EnableCrds { unit, switches } if node(*unit).is_some() => node(*unit).and_then(|it| {
                flux::enable_crds(it, switches, cx)
                    .or_else(|| argocd::enable_crds(it, switches, cx))
                    .or_else(|| set_chart_value(it, switches.first()?, cx))
            }),
            _ => return outer(repair),
        };
        fix.into_iter().collect()
    }

    fn announce(&self, repair: &Repair) -> Option<String> {
        self.outer.as_ref()?.announce(repair)
    }

    fn edge_targets(&self, key: &str, unit: UnitId) -> Vec<(UnitId, String)> {
        self.outer.iter().flat_map(|it| it.edge_targets(key, unit)).collect()
    }

    fn fields_key(&self) -> Option<&str> {
        self.outer.as_ref()?.fields_key()
    }
}

/// For a HelmChart of k3s, whose `set` wins over its other values.
fn set_chart_value(node: &Node, (path, state): &(String, bool), cx: &Context) -> Option<Fix> {
    let (file, manifest) = declaration(node.request.span, cx).filter(|_| node.request.kind == Kind::HelmChart)?;
    let edits = vec![edit::set(&file.text, &manifest, &["spec", "set", path], &state.to_string().into())?];
    Some(Fix { title: format!("Set `{path}` to {state}"), grade: Grade::Unsafe, edits })
}

/// The manifest whose `kind` is at `span`, as it is written in its file, before any patch.
pub(crate) fn declaration(span: Span, cx: &Context) -> Option<(Arc<SourceFile>, Value)> {
    let file = cx.reader.file(span.file).ok().filter(|it| crate::kubectl::has_manifest_extension(&it.path))?;
    let is_it = |value: &Value| value.entry("kind").is_some_and(|kind| kind.span() == span);
    let manifest = file.yaml().iter().filter(|it| it.error.is_none()).find_map(|it| it.value.find(&is_it).cloned())?;
    Some((file, manifest))
}

//! Finds the values that would switch on a CRD which a template leaves out, by trying them.

use std::collections::VecDeque;

use kubestage_kinds::GroupKind;
use kubestage_syntax::Value;
use kubestage_syntax::gotemplate::Template;
use memchr::memmem;
use smol_str::SmolStr;

use super::documents::Manifest;
use super::template::{Datum, Dict, Evaluator, NOWHERE};

/// Renders of one template, and switches that are flipped together.
const TRIALS: usize = 32;
const FLIPS: usize = 3;

const CRD_KIND: &str = "kind: CustomResourceDefinition";

pub struct SwitchedOff {
    pub manifest: Manifest,
    pub switches: Vec<(String, bool)>,
}

#[derive(Clone)]
struct Flip {
    dict: Dict,
    key: SmolStr,
    path: String,
    state: bool,
}

/// A template that prints CRDs from other files is known by its name.
pub fn may_hold_crds(name: &str, template: &Template) -> bool {
    let file = name.rsplit("/templates/").next().unwrap_or(name);
    written_crds(template) > 0 || (file.to_lowercase().contains("crd") && !template.text.as_str().contains("\nkind: "))
}

fn written_crds(template: &Template) -> usize {
    memmem::find_iter(template.text.as_str().as_bytes(), CRD_KIND).count()
}

/// `seen` is what the template prints as things are. The fewest flips are tried first.
pub fn search(
    template: &Template,
    seen: &[Manifest],
    evaluator: &mut Evaluator,
    render: impl Fn(&mut Evaluator) -> Vec<Manifest>,
) -> Vec<SwitchedOff> {
    let mut kinds: Vec<GroupKind> = seen.iter().filter_map(|it| Some(it.definition()?.name)).collect();
    let expected = written_crds(template).max(1);
    let mut found = Vec::new();
    let mut trials = VecDeque::from([Vec::<Flip>::new()]);
    for _ in 0..TRIALS {
        let Some(flips) = trials.pop_front().filter(|_| kinds.len() < expected) else { break };
        let mark = evaluator.state.mark();
        for Flip { dict, key, state, .. } in &flips {
            evaluator.state.change(dict, key, Some((NOWHERE, Datum::Scalar(Value::bool(*state, NOWHERE)))));
        }
        evaluator.switches = Some(Vec::new());
        let manifests = render(evaluator);
        let read = evaluator.switches.take().unwrap_or_default();
        evaluator.state.undo_changes(mark);

        for manifest in manifests {
            if let Some(definition) = manifest.definition().filter(|it| !kinds.contains(&it.name)) {
                kinds.push(definition.name);
                let switches = flips.iter().map(|it| (it.path.clone(), it.state)).collect();
                found.push(SwitchedOff { manifest, switches });
            }
        }
        let mut tried: Vec<String> = flips.iter().map(|it| it.path.clone()).collect();
        for (dict, key) in read.into_iter().filter(|_| flips.len() < FLIPS) {
            let path = format!("{}{key}", dict.members().prefix.as_deref().unwrap_or_default());
            if !tried.contains(&path) {
                tried.push(path.clone());
                let state = dict.get(&key).and_then(|it| it.truth()) != Some(true);
                trials.push_back(flips.iter().cloned().chain([Flip { dict, key, path, state }]).collect());
            }
        }
    }
    found
}

//! The order in which `helm install` sends what a chart renders to.

use kubestage_kinds::Gvk;
use kubestage_model::{Contents, Timing};

use super::{Manifest, Rendered, TEMPLATE_TIMING, step};

/// Leaves out the hooks of other events, such as tests.
pub(super) fn first_install(rendered: Rendered) -> Contents {
    let mut contents = Contents::default();
    let (mut hooks, others): (Vec<_>, Vec<_>) = rendered.manifests.iter().partition(|it| it.hooks().next().is_some());
    for manifest in others {
        let timing = match Gvk::of(&manifest.value) {
            _ if manifest.is_in_crds_folder => Timing::at(step::CRDS_FOLDER),
            Some(gvk) if gvk.name.is("", "Namespace") => Timing { created: step::NAMESPACES, ..TEMPLATE_TIMING },
            _ => TEMPLATE_TIMING,
        };
        let hook = manifest.value.dig(&["metadata", "annotations", "helm.sh/hook"]);
        let is_certain = manifest.is_certain && !hook.is_some_and(|it| it.is_unknown());
        Manifest { is_certain, ..manifest.clone() }.add_to(&mut contents, timing);
    }
    hooks.sort_by_key(|hook| {
        let weight = hook.value.str_at(&["metadata", "annotations", "helm.sh/hook-weight"]);
        (weight.and_then(|it| it.parse::<i64>().ok()).unwrap_or(0), hook.value.str_at(&["metadata", "name"]))
    });
    for (position, hook) in (1..).zip(hooks) {
        let events = [("pre-install", step::PRE_INSTALL_HOOKS), ("post-install", step::POST_INSTALL_HOOKS)];
        if let Some((_, first)) = events.iter().find(|(event, _)| hook.hooks().any(|it| it == *event)) {
            hook.add_to(&mut contents, Timing::at(first + position));
        } else if hook.definition().is_some_and(|crd| contents.objects.iter().any(|it| it.gvk.name == crd.name)) {
            // A CRD under Helm 2's `crd-install`, or an upgrade's event, comes too late for the chart's own object.
            hook.add_to(&mut contents, Timing::at(step::POST_INSTALL_HOOKS + position));
        }
    }
    contents.append(rendered.rest);
    contents
}

//! The order of one sync.

use kubestage_model::{Contents, Provided, Timing};
use kubestage_syntax::Value;

pub(crate) const WAVE: &str = "argocd.argoproj.io/sync-wave";
pub(super) const OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub(super) const SKIP_DRY_RUN: &str = "SkipDryRunOnMissingResource=true";

/// The steps of a sync. A wave takes two: its objects, and the retry of those that it left out of the dry run.
const DEFINITIONS: u32 = 1;
const DRY_RUN: u32 = 2;
const FIRST_WAVE: u32 = 3;

/// Whether the manifest is written for Argo CD.
pub(crate) fn is_annotated(manifest: &Value) -> bool {
    [WAVE, OPTIONS, "argocd.argoproj.io/hook"].iter().any(|key| annotation(manifest, key).is_some())
}

/// `rest` is what has no manifest. With `skips_dry_run`, every missing kind is left out of the dry run.
pub(crate) fn sync(manifests: &[Value], mut rest: Contents, skips_dry_run: bool) -> Contents {
    let mut ranks: Vec<_> = manifests.iter().map(rank).chain([(0, 0)]).collect();
    ranks.sort_unstable();
    ranks.dedup();
    let timing = |rank, skips: bool| {
        let created = FIRST_WAVE + 2 * ranks.partition_point(|it| *it < rank) as u32;
        // What fails within its installer's wave is retried, which is what the option is for.
        Timing { lane: 0, looked_up: if skips { created + 1 } else { DRY_RUN }, created }
    };
    rest.objects.iter_mut().for_each(|it| it.timing = timing((0, 0), skips_dry_run));
    rest.provisions.iter_mut().for_each(|it| it.timing = Timing::at(DEFINITIONS));
    for manifest in
        manifests.iter().filter(|it| annotation(it, "argocd.argoproj.io/hook").and_then(Value::as_str) != Some("Skip"))
    {
        let skips =
            annotation(manifest, OPTIONS).is_some_and(|it| it.as_str().is_none_or(|it| it.contains(SKIP_DRY_RUN)));
        let first = rest.provisions.len();
        rest.add_manifest(manifest, timing(rank(manifest), skips || skips_dry_run));
        // These are moved ahead of their first user, whatever their wave.
        if matches!(manifest.str_at(&["kind"]), Some("CustomResourceDefinition" | "Namespace")) {
            let moved = rest.provisions[first..].iter_mut().filter(|it| !matches!(it.what, Provided::Webhook { .. }));
            moved.for_each(|it| it.timing = Timing::at(DEFINITIONS));
        }
    }
    rest
}

/// The phase and the wave.
pub(crate) fn rank(manifest: &Value) -> (i8, i64) {
    let hook = annotation(manifest, "argocd.argoproj.io/hook").or(annotation(manifest, "helm.sh/hook"));
    let has =
        |names: [&str; 2]| hook.and_then(Value::as_str).is_some_and(|it| names.iter().any(|name| it.contains(name)));
    let phase = if has(["PreSync", "pre-install"]) { -1 } else { i8::from(has(["PostSync", "post-install"])) };
    let wave = annotation(manifest, WAVE).or(annotation(manifest, "helm.sh/hook-weight"));
    (phase, wave.and_then(|it| it.as_int().or_else(|| it.as_str()?.trim().parse().ok())).unwrap_or(0))
}

pub(super) fn annotation<'a>(manifest: &'a Value, key: &str) -> Option<&'a Value> {
    manifest.dig(&["metadata", "annotations", key])
}

//! Charts, kustomizations and files that no controller is seen to apply, among those that one does.

use std::path::Path;

use kubestage_model::{Run, Timing};
use kubestage_syntax::Value;
use rustc_hash::FxHashSet;

use super::Kind;
use crate::marks::NAMES_FOLDERS;
use crate::repository::{folders_below_top, is_for_bootstrap};
use crate::{Context, unapplied};

/// Such a one is switched off, or reached by a path that could not be worked out. Flux and Argo CD both apply its CRDs
/// first, and under Flux what it waits for may bring those of its releases, so no order inside it is known.
pub(crate) fn leave_to_controller(run: &mut Run, cx: &Context) {
    for contents in run.units.iter_mut().map(|unit| &mut unit.contents) {
        let own: FxHashSet<_> = contents.provisions.iter().filter_map(|it| Some(&it.what.definition()?.name)).collect();
        let is_telling = |kind| own.contains(kind) || Kind::of(kind) == Some(Kind::HelmRelease);
        let may_be_blamed = contents.objects.iter().any(|it| is_telling(&it.gvk.name));
        if may_be_blamed && !is_for_bootstrap(&run.anchor) && is_among_applied(&run.anchor, cx) {
            contents.objects.iter_mut().for_each(|it| it.timing = Timing::LAST);
        }
    }
}

/// Whether it is one of Flux's objects that is switched off, and gets its `interval` and more from a patch once it is
/// listed, or is such a patch itself.
pub(crate) fn awaits_patch(manifest: &Value, folder: &Path, cx: &Context) -> bool {
    manifest.str_at(&["apiVersion"]).is_some_and(|it| it.contains(".toolkit.fluxcd.io/"))
        && manifest.dig(&["spec", "interval"]).is_none()
        && is_among_applied(folder, cx)
}

/// Whether a controller is given a path that starts with the same folder, or that leads on from `folder`, as in an
/// artifact that is made of it.
fn is_among_applied(folder: &Path, cx: &Context) -> bool {
    let folders = folders_below_top(folder, cx);
    let Some(first) = folders.last().and_then(|it| it.file_name()?.to_str()) else { return false };
    let names_it = |line: &str| {
        let path = line.trim_start_matches([' ', '-']).strip_prefix("path:").unwrap_or_default();
        let path = path.trim_start_matches([' ', '"', '\'', '.', '/']).trim_end_matches([' ', '"', '\'']);
        path.split_once('/').is_some_and(|(it, _)| it == first || cx.reader.resolve(&folder.join(path)).is_some())
    };
    cx.reader.marked(NAMES_FOLDERS.name).iter().any(|path| {
        cx.reader.peek(path).is_ok_and(|it| it.text.lines().any(names_it)) && !unapplied::is_illustration(path, cx)
    })
}

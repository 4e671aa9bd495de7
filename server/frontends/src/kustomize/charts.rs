use kubestage_kinds::GroupKind;
use kubestage_model::{Fix, Grade, Unit};
use kubestage_syntax::yaml::edit;
use serde_json::json;

use super::{FILE_NAMES, fields_of, items};
use crate::Context;
use crate::written::own_file;

/// Turns on the CRDs that an entry of `helmCharts` leaves out, whichever tool builds it.
pub(crate) fn enable_crds(unit: &Unit, switches: &[(String, bool)], cx: &Context) -> Option<Fix> {
    let is_used = |kind: &GroupKind| unit.contents.objects.iter().any(|it| it.gvk.name == *kind);
    let withheld = unit.contents.withheld.iter().filter(|it| it.switches == switches);
    let span = withheld.min_by_key(|it| !is_used(&it.definition.name))?.span;
    let file = own_file(span.file, cx).filter(|it| FILE_NAMES.contains(&it.name()))?;
    let fields = fields_of(&file);
    let chart = items(&fields, "helmCharts").iter().find(|it| it.span.contains(span))?;
    let (keys, state) = match switches.first() {
        Some((path, state)) => (["valuesInline"].into_iter().chain(path.split('.')).collect(), *state),
        None => (vec!["includeCRDs"], true),
    };
    let edits = vec![edit::set(&file.text, chart, &keys, &json!(state))?];
    Some(Fix { title: format!("Set `{}` to {state}", keys.join(".")), grade: Grade::Unsafe, edits })
}

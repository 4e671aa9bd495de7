//! Turns on the CRDs of a `helm_release`.

use kubestage_model::{Fix, Grade, Unit};
use kubestage_syntax::hcl::{Block, Expr, ExprKind, edit};

use super::draft::Draft;
use super::editor::Editor;
use crate::terraform::config::{Kind, is_config_file, is_json};
use crate::terraform::tree::Place;

pub fn enable(editor: &Editor, place: Place, unit: &Unit, switches: &[(String, bool)]) -> Option<Fix> {
    let declaration = Some(editor.tree.declaration(place)).filter(|it| it.is(Kind::Resource, "helm_release"))?;
    let (file, body, mut draft) = (editor.file_of(place)?, &declaration.block.body, Draft::default());
    // One at a time: the finding stays until all are set.
    let Some((path, state)) = switches.first() else {
        let option = body.attribute("skip_crds")?;
        draft.remove(&file, option.name_span, option.span());
        let title = "Remove `skip_crds` (Helm installs `crds/` only with a new release)".into();
        return Some(Fix { title, grade: Grade::Unsafe, edits: draft.finish(editor.cx)? });
    };
    // A value that is written for this release alone is changed where it stands.
    let written = unit.contents.withheld.iter().find(|it| it.switches == switches).and_then(|withheld| {
        let holder = editor.cx.reader.file(withheld.span.file).ok()?;
        let is_own = declaration.block.span().contains(withheld.span)
            || !(is_config_file(holder.name()) || holder.name().contains(".tfvars"));
        let (text, opposite) = (holder.text.get(withheld.span.range())?, (!state).to_string());
        (is_own && text.trim_matches('"') == opposite)
            .then(|| (withheld.span, text.replace(&opposite, &state.to_string())))
    });
    let name = edit::quote(path);
    let item = format!("{{ name = {name}, value = \"{state}\" }}");
    match (written, body.expr("set")) {
        (Some((span, text)), _) => draft.replace(span, text),
        _ if is_json(&file) => return None,
        (None, Some(list @ Expr { kind: ExprKind::Tuple(_), .. })) => {
            draft.add(edit::append_to_list(&file, list, &item))
        }
        (None, Some(other)) => {
            draft.replace(other.span.at_start(), "concat(");
            draft.replace(other.span.at_end(), format!(", [{item}])"));
        }
        (None, None) if takes_blocks(editor, place) => {
            draft.add(editor.add_argument(place, &format!("set {{\n  name  = {name}\n  value = \"{state}\"\n}}"))?)
        }
        (None, None) => draft.add(editor.add_argument(place, &format!("set = [{item}]"))?),
    }
    Some(Fix { title: format!("Set `{path}` to {state}"), grade: Grade::Unsafe, edits: draft.finish(editor.cx)? })
}

/// Version 2 of the provider takes `set` as blocks, and version 3 refuses them.
fn takes_blocks(editor: &Editor, place: Place) -> bool {
    let tree = editor.tree;
    let has_blocks = |block: &Block| {
        block
            .body
            .blocks
            .iter()
            .any(|it| it.kind.starts_with("set") || it.kind == "kubernetes" || it.label(0).starts_with("set"))
    };
    let mut of_helm = tree
        .places()
        .map(|it| tree.declaration(it))
        .filter(|it| it.is(Kind::Resource, "helm_release") || it.is(Kind::Provider, "helm"));
    let is_below_3 = |constraint: &str| {
        constraint.split(',').map(str::trim).any(|part| {
            let version = part.trim_start_matches(['~', '>', '<', '=', ' ', 'v']);
            let is_old = version.starts_with("1.") || version.starts_with("2.");
            (is_old && !part.starts_with(['>', '!']))
                || (part.starts_with('<') && version.trim_end_matches(".0") == "3")
        })
    };
    let modules = tree.calls_above(place.node).chain([place]).map(|it| &tree.nodes[it.node].module);
    let mut constraints = modules.flat_map(|module| module.required_providers()).filter(|it| it.name == "helm");
    of_helm.any(|it| has_blocks(&it.block))
        || constraints
            .any(|it| it.value.member("version").unwrap_or(&it.value).as_literal_str().is_some_and(is_below_3))
}

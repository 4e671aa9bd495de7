//! Gives the CRDs and namespaces among the instances of one manifest resource a resource of their own.

use kubestage_kinds::Gvk;
use kubestage_model::{Fix, Grade};
use kubestage_syntax::hcl::{ExprKind, Step, align, edit};
use kubestage_syntax::{Span, TextEdit};

use super::draft::Draft;
use super::editor::{Editor, unused_name};
use super::{Refusal, removed_block};
use crate::terraform::config::{Kind, is_json};
use crate::terraform::tree::Place;

const FIRST_KINDS: [&str; 2] = ["CustomResourceDefinition", "Namespace"];

pub fn definitions(editor: &Editor, place: Place) -> Option<Fix> {
    let declaration = editor.tree.declaration(place);
    let is_manifest = ["kubectl_manifest", "kubernetes_manifest"].iter().any(|it| declaration.is(Kind::Resource, it));
    if !is_manifest || declaration.repetition()?.name != "for_each" || is_json(&*editor.file_of(place)?) {
        return None;
    }
    let title = format!(
        "Apply the CRDs and namespaces of `{}` from a resource of their own, keeping live objects",
        declaration.address
    );
    Some(match edits(editor, place) {
        Ok(edits) => Fix { title, grade: Grade::Unsafe, edits },
        Err(Refusal(reason)) => Fix::refusal(format!("Its CRDs cannot be given a resource of their own: {reason}")),
    })
}

fn edits(editor: &Editor, place: Place) -> Result<Vec<TextEdit>, Refusal> {
    let (tree, declaration, file) = (editor.tree, editor.tree.declaration(place), editor.editable(place)?);
    let (block, type_name) = (&declaration.block, declaration.type_name());
    let is_kubectl = type_name == "kubectl_manifest";
    let manifest = block
        .body
        .expr(if is_kubectl { "yaml_body" } else { "manifest" })
        .filter(|it| !file.text[it.span.range()].contains('\n'));
    let (Some(manifest), Some(for_each)) =
        (manifest, block.body.expr("for_each").filter(|it| !file.text[it.span.range()].contains("<<")))
    else {
        return Err(Refusal("its manifest is not a one-line expression".into()));
    };
    editor.ensure_unnamed_by_other_blocks(place)?;

    // The filter is the manifest's own expression, over the loop's variables.
    let mut over_loop = Draft::default();
    manifest.walk(&mut |expr| match &expr.kind {
        ExprKind::Variable(name, steps) if name == "each" && steps.first().and_then(Step::attribute).is_some() => {
            over_loop.replace(Span { end: expr.span.start + "each.".len() as u32, ..expr.span }, "");
        }
        _ => {}
    });
    let object = over_loop.text_of(&file, manifest.span.range());
    let kind = if is_kubectl {
        format!("yamldecode({object}).kind")
    } else if matches!(manifest.kind, ExprKind::Variable(..) | ExprKind::Call { .. }) {
        format!("{object}.kind")
    } else {
        format!("({object}).kind")
    };
    let filtered = |negation: &str| {
        let collection = file.text[for_each.span.range()].replace("\r\n", "\n").replace('\n', "\n  ");
        let condition = format!("{negation}contains({FIRST_KINDS:?}, {kind})");
        format!("{{\n    for key, value in {collection} : key => value\n    if {condition}\n  }}")
    };
    let name = |suffix: &str| {
        unused_name(&format!("{}_{suffix}", declaration.name()), |it| {
            tree.find(place.node, &format!("{type_name}.{it}")).is_some()
        })
    };
    let (first, mut copy, mut draft) = (name("definitions"), Draft::default(), Draft::default());
    copy.replace(block.header, format!("resource \"{type_name}\" \"{first}\""));
    copy.replace(for_each.span, filtered(""));
    draft.add(TextEdit::new(for_each.span, &filtered("!"), &file.text));
    draft.add(
        editor
            .depend(place, &format!("{type_name}.{first}"))
            .ok_or_else(|| Refusal("its `depends_on` is not a plain list".into()))?,
    );

    let handover = if is_kubectl {
        // Its provider makes up the keys, so nothing is moved by key. Both resources are new, and apply over what is
        // there.
        let second = name("objects");
        draft.replace(block.header, format!("resource \"{type_name}\" \"{second}\""));
        editor.rename_references(place, &format!("{type_name}.{second}"), |_| None, &mut draft)?;
        removed_block(&declaration.address)
    } else {
        editor.rename_references(place, &declaration.address, |_| None, &mut draft)?;
        moved_blocks(editor, place, &first)?
    };
    let copy = align(&copy.text_of(&file, block.span().range()).replace("\r\n", "\n"));
    draft.add(editor.after(place, &format!("{copy}\n\n{handover}"))?);
    draft.finish(editor.cx).ok_or_else(|| Refusal("a file could not be read".into()))
}

/// An instance that no block moves would be destroyed, so its key must depend on nothing that we may misread.
fn moved_blocks(editor: &Editor, place: Place, new_name: &str) -> Result<String, Refusal> {
    let (tree, evaluation, address) = (editor.tree, editor.evaluation(), &editor.tree.declaration(place).address);
    let inputs = tree
        .declaration(place)
        .references
        .iter()
        .filter(|it| it.argument == "for_each")
        .filter_map(|it| tree.target(place.node, it));
    let is_local = |it: Place| tree.declaration(it).kind == Kind::Local;
    let uncertain = || Refusal("the keys of its `for_each` depend on more than files and locals".into());
    let site = evaluation
        .sites(place)
        .into_iter()
        .next()
        .filter(|_| tree.search(inputs, is_local, |it| !is_local(it)).is_none())
        .ok_or_else(uncertain)?;
    let (repetition, mut blocks) =
        (Some(evaluation.repetition(site)).filter(|it| !it.is_open).ok_or_else(uncertain)?, Vec::new());
    for (instance, arguments) in repetition.instances.iter().zip(evaluation.arguments(site).iter()) {
        if FIRST_KINDS.contains(&arguments.get("manifest").and_then(Gvk::of).ok_or_else(uncertain)?.name.kind.as_str())
        {
            let key = edit::quote(&instance.key);
            blocks.push(format!(
                "moved {{\n  from = {address}[{key}]\n  to   = kubernetes_manifest.{new_name}[{key}]\n}}"
            ));
        }
    }
    Ok(blocks.join("\n\n"))
}

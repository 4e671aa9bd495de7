//! Turns a `kubernetes_manifest` into a `kubectl_manifest`, which resolves its kind only when it is applied.
//!
//! Terraform cannot move state between the two types. So the old resource is forgotten with a `removed` block, and the
//! new one applies over the live object, which keeps it.

use kubestage_model::{Fix, Grade, Order, Run};
use kubestage_syntax::hcl::{Expr, ExprKind, align, edit};
use kubestage_syntax::{Span, TextEdit};

use super::draft::Draft;
use super::editor::Editor;
use super::{Refusal, edge, removed_block};
use crate::terraform::config::{Kind, is_json};
use crate::terraform::tree::Place;

/// What the two providers spell alike.
const SHARED_SETTINGS: [&str; 15] = [
    "alias",
    "host",
    "username",
    "password",
    "insecure",
    "client_certificate",
    "client_key",
    "cluster_ca_certificate",
    "config_path",
    "config_paths",
    "config_context",
    "config_context_auth_info",
    "config_context_cluster",
    "token",
    "proxy_url",
];
/// Attributes of the old type, and those of the new one that mean the same.
const SAME_ATTRIBUTES: [(&str, &str); 5] = [
    ("metadata.name", "name"),
    ("metadata.namespace", "namespace"),
    ("metadata.uid", "uid"),
    ("kind", "kind"),
    ("apiVersion", "api_version"),
];

pub fn to_kubectl(editor: &Editor, run: &Run, place: Place, installer: Place) -> Option<Fix> {
    let (tree, declaration) = (editor.tree, editor.tree.declaration(place));
    // The kubectl provider cannot be configured from a cluster that does not exist yet either.
    let lacks_cluster = run[tree.unit(place)].late_inputs.iter().any(|input| input.what.is_none());
    if !declaration.is(Kind::Resource, "kubernetes_manifest")
        || lacks_cluster
        || editor.file_of(place).is_none_or(|it| is_json(&it))
    {
        return None;
    }
    let title = format!("Convert `{}` to `kubectl_manifest`, keeping the live object", declaration.address);
    Some(match edits(editor, run, place, installer) {
        Ok(edits) => Fix { title, grade: Grade::Unsafe, edits },
        Err(Refusal(reason)) => Fix::refusal(format!("It cannot be converted to `kubectl_manifest`: {reason}")),
    })
}

fn edits(editor: &Editor, run: &Run, place: Place, installer: Place) -> Result<Vec<TextEdit>, Refusal> {
    let (tree, declaration, mut draft) = (editor.tree, editor.tree.declaration(place), Draft::default());
    let (file, block) = (editor.editable(place)?, &declaration.block);
    let address = format!("kubectl_manifest.{}", declaration.name());
    if tree.find(place.node, &address).is_some() {
        return Err(Refusal(format!("`{address}` exists already")));
    }
    if let Some(nested) =
        block.body.blocks.iter().find(|it| !matches!(it.kind.as_str(), "field_manager" | "provisioner" | "connection"))
    {
        return Err(Refusal(format!("its `{}` block would have to be rewritten by hand", nested.kind)));
    }
    editor.ensure_unnamed_by_other_blocks(place)?;
    draft.replace(block.header, format!("resource \"kubectl_manifest\" \"{}\"", declaration.name()));
    block.body.blocks_of("field_manager").for_each(|it| draft.remove(&file, it.header, it.span()));
    block.body.attribute("computed_fields").into_iter().for_each(|it| draft.remove(&file, it.name_span, it.span()));
    let manifest = block.body.attribute("manifest").ok_or_else(|| Refusal("it has no `manifest`".into()))?;
    draft.replace(manifest.name_span, "yaml_body");
    let value = manifest.value.span;
    let is_one_line = |span: Span| !file.text[span.range()].contains('\n');
    match &manifest.value.kind {
        ExprKind::Call { name, arguments, .. }
            if name == "yamldecode"
                && arguments.len() == 1
                && is_one_line(Span { end: arguments[0].span.start, ..value }) =>
        {
            draft.replace(Span { end: arguments[0].span.start, ..value }, "");
            draft.replace(Span { start: arguments[0].span.end, ..value }, "");
        }
        _ => {
            draft.replace(value.at_start(), "yamlencode(");
            draft.replace(value.at_end(), ")");
        }
    }
    if let Some(provider) = block.body.expr("provider") {
        let ExprKind::Variable(_, steps) = &provider.kind else {
            return Err(Refusal("its `provider` is not a plain name".into()));
        };
        draft.replace(
            provider.span,
            steps
                .iter()
                .filter_map(|step| step.attribute())
                .fold("kubectl".to_owned(), |name, alias| format!("{name}.{alias}")),
        );
    }
    if !Order::new(run).precedes(tree.unit(installer), tree.unit(place)) {
        let edge = edge::add(editor, run, place, installer)
            .ok_or_else(|| Refusal("it cannot be made to wait for its installer".into()))?;
        edge.edits.into_iter().for_each(|edit| draft.add(edit));
    }
    editor.rename_references(place, &address, same_attribute, &mut draft)?;
    let mut trailer = vec![removed_block(&declaration.address)];
    add_provider(editor, place, &mut draft, &mut trailer)?;
    draft.add(editor.after(place, &trailer.join("\n\n"))?);
    draft.finish(editor.cx).ok_or_else(|| Refusal("a file could not be read".into()))
}

/// `selection` follows an address of the old type.
fn same_attribute(selection: &str) -> Option<String> {
    let pairs = ["manifest", "object"]
        .into_iter()
        .flat_map(|holder| SAME_ATTRIBUTES.map(|(old, new)| (format!(".{holder}.{old}"), new)));
    pairs.into_iter().find_map(|(old, new)| Some(format!("{}.{new}", selection.strip_suffix(&old)?)))
}

/// Configures the kubectl provider like the Kubernetes one, and names its source wherever it is used.
fn add_provider(editor: &Editor, place: Place, draft: &mut Draft, trailer: &mut Vec<String>) -> Result<(), Refusal> {
    let tree = editor.tree;
    let configuration = tree.provider_of(place);
    let calls = tree
        .calls_above(place.node)
        .take_while(|call| configuration.is_none_or(|it| tree.callee_node(*call) != Some(it.node)));
    if let Some(call) = calls.into_iter().find(|call| tree.declaration(*call).block.body.expr("providers").is_some()) {
        return Err(Refusal(format!(
            "`{}` is handed its providers, and would need one more",
            tree.declaration(call).address
        )));
    }
    let known = tree.nodes.iter().flat_map(|node| node.module.required_providers()).find(|it| it.name == "kubectl");
    let source = known.and_then(|it| it.value.member("source")).and_then(Expr::as_literal_str);
    let requirement = match source {
        Some(source) => format!("kubectl = {{\n  source = {}\n}}", edit::quote(source)),
        None => "kubectl = {\n  source  = \"alekc/kubectl\"\n  version = \"~> 2.1\"\n}".into(),
    };
    let mut require = |node: usize, blocks: &mut Vec<String>| {
        let module = &tree.nodes[node].module;
        if module.required_providers().any(|it| it.name == "kubectl") {
            return Ok(());
        }
        match module.settings.iter().find_map(|settings| settings.body.blocks_of("required_providers").next()) {
            Some(block) => {
                let file = editor.cx.reader.file(block.header.file).ok().filter(|file| !is_json(file));
                draft.add(edit::append_to_block(
                    &*file.ok_or_else(|| Refusal("its providers are declared in JSON".into()))?,
                    block,
                    &requirement,
                ));
            }
            None => blocks.push(format!(
                "terraform {{\n  required_providers {{\n    {}\n  }}\n}}",
                requirement.replace('\n', "\n    ")
            )),
        }
        Ok(())
    };
    require(place.node, trailer)?;
    let Some(configuration) = configuration else { return Ok(()) };
    let declaration = tree.declaration(configuration);
    let alias = declaration.address.splitn(3, '.').nth(2).map(|alias| format!(".{alias}")).unwrap_or_default();
    if tree.find(configuration.node, &format!("provider.kubectl{alias}")).is_some() {
        return Ok(());
    }
    let (file, body) = (editor.editable(configuration)?, &declaration.block.body);
    if is_json(&file) {
        return Err(Refusal("its provider is configured in JSON".into()));
    }
    let settings = body.attributes.iter().filter(|it| SHARED_SETTINGS.contains(&it.name.as_str())).map(|it| it.span());
    let mut lines: Vec<String> = settings.map(|span| format!("  {}\n", &file.text[span.range()])).collect();
    if body.attribute("host").is_some() && !body.attributes.iter().any(|it| it.name.starts_with("config_path")) {
        lines.push("  load_config_file = false\n".into());
    }
    lines.extend(body.blocks_of("exec").map(|exec| format!("\n  {}\n", &file.text[exec.span().range()])));
    let inside = if lines.is_empty() { String::new() } else { format!("\n{}", lines.concat()) };
    let mut blocks = vec![align(&format!("provider \"kubectl\" {{{inside}}}"))];
    if configuration.node != place.node {
        require(configuration.node, &mut blocks)?;
    }
    draft.add(editor.after(configuration, &blocks.join("\n\n"))?);
    Ok(())
}

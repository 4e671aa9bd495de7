//! Makes one declaration wait for another, across modules too.
//!
//! `depends_on` on a module call is the plainest way, but it postpones the module's data sources, which breaks
//! `for_each` over them, and Terraform refuses it on a module with providers of its own. The edge then goes in through
//! a variable. Where waiting for a whole module would close a cycle, it comes out through an output.

use kubestage_model::{Fix, Grade, Lookup, Order, Run, UnitId};
use kubestage_syntax::TextEdit;

use super::editor::Editor;
use crate::terraform::config::Kind;
use crate::terraform::providers::is_configured;
use crate::terraform::tree::{Callee, Place, Tree};

/// The installer as the module that holds both ends can name it.
struct Target {
    /// For `depends_on`.
    address: String,
    /// An expression that waits for it.
    value: String,
    unit: UnitId,
    edits: Vec<TextEdit>,
}

pub fn add(editor: &Editor, run: &Run, consumer: Place, installer: Place) -> Option<Fix> {
    let (tree, order) = (editor.tree, Order::new(run));
    if tree.declaration(consumer).kind == Kind::Data && is_needed_at_plan(tree, run, &order, consumer) {
        return None;
    }
    let (mut down, mut up) = (way_to(tree, consumer), way_to(tree, installer));
    let shared = down.iter().zip(&up).take_while(|(ours, theirs)| ours == theirs).count();
    let (down, up) = (down.split_off(shared), up.split_off(shared));
    let is_harmless = |from: UnitId, target: &Target| from != target.unit && !order.precedes(from, target.unit);
    let target = [Some(whole(tree, *up.first()?)), through_outputs(editor, &up)].into_iter().flatten();
    let mut target = target.into_iter().find(|target| is_harmless(tree.unit(consumer), target))?;
    let (first, address) = (*down.first()?, &target.address);
    // A linked file belongs to other modules too, which may lack the target.
    let folder_of =
        |place: Place| Some(editor.cx.reader.file(tree.declaration(place).header.file).ok()?.folder().to_owned());
    if folder_of(first) != folder_of(up[0])
        && folder_of(first).as_deref() != editor.cx.reader.resolve(&tree.nodes[first.node].folder).as_deref()
    {
        return None;
    }
    let can_wait_whole = match tree.callee(first) {
        Some(Callee::Loaded(node)) => takes_depends_on(tree, node) && is_harmless(tree.nodes[node].start, &target),
        _ => true,
    };
    let title = if can_wait_whole {
        target.edits.push(editor.depend(first, address)?);
        format!("Add `{address}` to the `depends_on` of `{}`", tree.declaration(first).address)
    } else {
        let edits = through_variables(editor, &down, &target, tree.declaration(installer).name())?;
        target.edits.extend(edits);
        format!("Make `{}` wait for `{address}`, through a new variable", run[tree.unit(consumer)].name)
    };
    Some(Fix { title, grade: Grade::Safe, edits: target.edits })
}

/// The module calls from the root down to a declaration, and the declaration itself.
fn way_to(tree: &Tree, place: Place) -> Vec<Place> {
    let mut way: Vec<Place> = [place].into_iter().chain(tree.calls_above(place.node)).collect();
    way.reverse();
    way
}

fn whole(tree: &Tree, place: Place) -> Target {
    let declaration = tree.declaration(place);
    let address = declaration.address.to_string();
    let value = match declaration.repetition().map(|argument| argument.name.as_str()) {
        _ if declaration.kind == Kind::Module => address.clone(),
        // This resource has no `id`.
        _ if declaration.type_name() == "kubernetes_manifest" => address.clone(),
        None => format!("{address}.id"),
        Some("count") => format!("{address}[*].id"),
        Some(_) => format!("[for instance in {address} : instance.id]"),
    };
    Target { address, value, unit: tree.unit(place), edits: Vec::new() }
}

fn through_outputs(editor: &Editor, way: &[Place]) -> Option<Target> {
    let (tree, (&installer, calls)) = (editor.tree, way.split_last()?);
    let nodes: Vec<usize> = way[1..].iter().map(|place| place.node).collect();
    let installer_name = tree.declaration(installer).name();
    let name = editor.unused_name(&nodes, "output.", &format!("{installer_name}_applied"));
    let mut target = whole(tree, installer);
    for (call, inner) in calls.iter().zip(&way[1..]).rev() {
        let declaration = tree.declaration(*call);
        if declaration.repetition().is_some() {
            return None;
        }
        let block = format!(
            "output \"{name}\" {{\n  description = \"Depend on this to wait for {installer_name}.\"\n  \
             value       = true\n  depends_on  = [{}]\n}}",
            target.address
        );
        target.edits.push(editor.add_declaration(*inner, Kind::Output, &block)?);
        target.address = format!("{}.{name}", declaration.address);
        target.value.clone_from(&target.address);
    }
    Some(target)
}

fn through_variables(editor: &Editor, way: &[Place], target: &Target, installer_name: &str) -> Option<Vec<TextEdit>> {
    let (tree, (&consumer, calls)) = (editor.tree, way.split_last()?);
    // A variable that an earlier repair passed down serves again.
    let passes = |call: &Place, name: &str, value: &str| {
        let given = tree.declaration(*call).block.body.expr(name).map(|expr| expr.span);
        given.and_then(|span| Some(editor.cx.reader.file(span.file).ok()?.text.get(span.range())? == value))
            == Some(true)
    };
    let wanted = format!("after_{installer_name}");
    let (mut value, mut edits) = (target.value.clone(), Vec::new());
    for (call, inner) in calls.iter().zip(&way[1..]) {
        let is_passed = passes(call, &wanted, &value);
        let name = if is_passed { wanted.clone() } else { editor.unused_name(&[inner.node], "var.", &wanted) };
        if !is_passed {
            let block = format!(
                "variable \"{name}\" {{\n  \
                 description = \"Anything that is ready only once {installer_name} is applied.\"\n  \
                 type        = any\n  default     = null\n}}"
            );
            edits.push(editor.add_argument(*call, &format!("{name} = {value}"))?);
            edits.push(editor.add_declaration(*inner, Kind::Variable, &block)?);
        }
        value = format!("var.{name}");
    }
    edits.push(editor.depend(consumer, &value)?);
    Some(edits)
}

/// Whether a module, with those below it, works the same under `depends_on`.
fn takes_depends_on(tree: &Tree, node: usize) -> bool {
    let is_plain = |callee: &Callee| matches!(callee, Callee::Loaded(child) if takes_depends_on(tree, *child));
    let mut declarations = tree.nodes[node].module.declarations.iter();
    declarations.all(|it| it.kind != Kind::Data && !(it.kind == Kind::Provider && is_configured(&it.block)))
        && tree.nodes[node].callees.values().all(is_plain)
}

/// Whether postponing a data source would leave a `count`, a `for_each` or a planned manifest unknown.
fn is_needed_at_plan(tree: &Tree, run: &Run, order: &Order, data: Place) -> bool {
    let reads_it = |unit: UnitId| unit == tree.unit(data) || order.precedes(tree.unit(data), unit);
    tree.places().any(|place| {
        let is_planned = run[tree.unit(place)].lookup == Lookup::Plan;
        let references = tree.declaration(place).references.iter();
        let mut early = references.filter(|it| it.argument != "depends_on" && (is_planned || it.is_meta()));
        early.any(|reference| tree.target(place.node, reference).is_some_and(reads_it))
    })
}

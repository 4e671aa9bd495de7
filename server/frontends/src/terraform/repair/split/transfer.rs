//! Carries a value from one stage to a later one, through outputs and remote state.

use kubestage_syntax::Span;
use kubestage_syntax::hcl::{Expr, ExprKind, Step};

use super::{Refusal, Split};
use crate::terraform::config::{Kind, Reference, is_json};
use crate::terraform::repair::editor::unused_name;
use crate::terraform::tree::Place;

/// In the original root and its modules, it holds all that the split adds.
pub const HANDOVER_FILE: &str = "handover.tf";
pub const INPUTS_FILE: &str = "earlier_stages.tf";

/// The last words of attributes that are no secret. Any other is kept sensitive.
const PUBLIC_WORDS: [&str; 21] = [
    "address",
    "arn",
    "chart",
    "dec",
    "domain",
    "email",
    "endpoint",
    "filename",
    "fqdn",
    "hex",
    "host",
    "id",
    "ids",
    "ip",
    "kind",
    "location",
    "name",
    "namespace",
    "region",
    "uid",
    "version",
];

impl Split<'_> {
    /// Rewrites a reference of `user` to something that stays in the stage `home`.
    pub(super) fn read_from_earlier_stage(
        &mut self,
        stage: usize,
        home: usize,
        user: Place,
        reference: &Reference,
    ) -> Result<(), Refusal> {
        let (tree, file) = (self.editor.tree, self.editor.editable(user)?);
        let (span, address) = (reference.span, reference.address.as_str());
        let unreadable =
            || Refusal(format!("the reference to `{address}` in `{}` is not plain", self.run[tree.unit(user)].name));
        let text = Some(&file.text[span.range()])
            .filter(|text| text.starts_with(address) && !(is_json(&file) && text.contains('\\')))
            .ok_or_else(unreadable)?;
        let repetition =
            tree.find(user.node, address).and_then(|it| tree.declaration(it).repetition()).map(|it| it.name.as_str());
        let (mut steps, mut is_null) = (&[][..], false);
        tree.declaration(user).block.body.walk(&mut |expr: &Expr| match &expr.kind {
            ExprKind::Variable(_, all) if expr.span == span => {
                let value = |site| self.evaluation.within(site, &Default::default(), |evaluator| evaluator.eval(expr));
                (steps, is_null) = (&all[1..], self.evaluation.sites(user).into_iter().any(|it| value(it).is_null()));
            }
            _ => {}
        });
        let head = Span { end: span.start + address.len() as u32, ..span };
        let (exported, replaced, dropped) = match steps {
            // With no instances there is nothing to select, and then nothing reads the output either.
            _ if is_static(steps) && repetition.is_some() && matches!(steps, [Step::Index(_), ..]) => {
                (format!("try({text}, null)"), span, None)
            }
            _ if is_static(steps) => (text.to_owned(), span, None),
            [Step::Index(key), rest @ ..] if is_static(rest) && repetition.is_some() => {
                let after_key = (key.span.end - span.start) as usize;
                let selection = text[after_key..].split_once(']').map_or("", |(_, selection)| selection);
                (
                    from_each(address, selection, repetition),
                    head,
                    Some(Span { start: span.end - selection.len() as u32, ..span }),
                )
            }
            _ => (address.to_owned(), head, None),
        };
        let words: Vec<&str> = attribute_names(steps)
            .into_iter()
            .filter(|name| !matches!(*name, "metadata" | "object" | "manifest"))
            .collect();
        let is_public = exported != address
            && words.last().and_then(|it| it.rsplit('_').next()).is_some_and(|word| PUBLIC_WORDS.contains(&word));
        let is_secret = !is_public || self.may_hold_secret(user.node, reference);
        let wanted = address.rsplit('.').take(1).chain(words).collect::<Vec<_>>().join("_").replace('-', "_");

        // The state leaves out an output that is null, so such a value travels in a list.
        let is_wrapped = is_null && replaced == span;
        let exported = if is_wrapped { format!("[{exported}]") } else { exported };
        let name = self.export(home, user.node, exported, &wanted, is_secret);
        // Remote state drops the mark, and `for_each` refuses a value that has it.
        let is_marked = is_secret && !self.decides_repetition(user, reference);
        let value = self.import(stage, home, user.node, &name, is_marked)? + if is_wrapped { "[0]" } else { "" };
        let draft = &mut self.stages[stage].draft;
        draft.replace(replaced, value);
        dropped.into_iter().for_each(|span| draft.replace(span, ""));
        Ok(())
    }

    /// Adds an output in `node` and in each module above it, and returns their name.
    fn export(&mut self, home: usize, node: usize, expression: String, wanted: &str, is_secret: bool) -> String {
        if let Some(name) = self.stages[home].exports.get(&(node, expression.clone())) {
            return name.clone();
        }
        let tree = self.editor.tree;
        let nodes: Vec<usize> = [node].into_iter().chain(tree.calls_above(node).map(|call| call.node)).collect();
        let is_taken = |name: &str| {
            self.stages.iter().any(|stage| stage.exports.values().any(|it| it == name))
                || nodes.iter().any(|node| {
                    ["output", "var"].iter().any(|kind| tree.find(*node, &format!("{kind}.{name}")).is_some())
                })
        };
        let name = unused_name(wanted, is_taken);
        let through_calls = tree.calls_above(node).map(|call| {
            let call = tree.declaration(call);
            from_each(&call.address, &format!(".{name}"), call.repetition().map(|it| it.name.as_str()))
        });
        for (node, value) in nodes.iter().zip([expression.clone()].into_iter().chain(through_calls)) {
            let mark = if is_secret { "\n  sensitive = true" } else { "" };
            self.stages[home].additions.push((
                *node,
                HANDOVER_FILE,
                format!("output \"{name}\" {{\n  value = {value}{mark}\n}}"),
            ));
        }
        self.stages[home].exports.insert((node, expression), name.clone());
        name
    }

    /// How `node` reads an output of an earlier stage, which each call above it hands down.
    fn import(
        &mut self,
        stage: usize,
        home: usize,
        node: usize,
        name: &str,
        is_marked: bool,
    ) -> Result<String, Refusal> {
        let Some(call) = self.editor.tree.nodes[node].call else {
            self.stages[stage].reads.insert(home);
            let value = format!("data.terraform_remote_state.{}.outputs.{name}", self.state_name(home));
            return Ok(if is_marked { format!("sensitive({value})") } else { value });
        };
        let key = match self.editor.tree.declaration(call).repetition().map(|it| it.name.as_str()) {
            Some("count") => "[count.index]",
            Some(_) => "[each.key]",
            None => "",
        };
        let argument = (call, format!("{name} = {}{key}", self.import(stage, home, call.node, name, is_marked)?));
        let stage = &mut self.stages[stage];
        if !stage.arguments.iter().any(|(other, text)| *other == call && text.starts_with(&format!("{name} = "))) {
            stage.arguments.push(argument);
            let variable =
                format!("variable \"{name}\" {{\n  description = \"From an earlier stage.\"\n  type = any\n}}");
            stage.additions.push((node, INPUTS_FILE, variable));
        }
        Ok(format!("var.{name}"))
    }

    /// The name of the data source that reads a stage's state.
    pub(super) fn state_name(&self, stage: usize) -> String {
        let is_taken = |name: &str| self.editor.tree.find(0, &format!("data.terraform_remote_state.{name}")).is_some();
        unused_name(&format!("stage_{}", stage + 1), is_taken)
    }

    /// Whether a module's output is declared sensitive, or a resource is named after something that is.
    fn may_hold_secret(&self, node: usize, reference: &Reference) -> bool {
        let tree = self.editor.tree;
        let is_marked = |place: Place| tree.declaration(place).block.body.attribute("sensitive").is_some();
        let is_declared =
            |place: Place| matches!(tree.declaration(place).kind, Kind::Output | Kind::Variable) && is_marked(place);
        let target = tree.target(node, reference).and_then(|unit| tree.place_of(unit));
        let of_name = target.into_iter().flat_map(|it| {
            tree.declaration(it)
                .references
                .iter()
                .filter(|it| matches!(it.argument.as_str(), "name" | "metadata"))
                .map(move |r| (it.node, r))
        });
        let starts = of_name.filter_map(|(node, reference)| tree.target(node, reference));
        target.is_some_and(is_declared)
            || tree.search(starts, |place| tree.declaration(place).kind == Kind::Local, is_declared).is_some()
    }

    fn decides_repetition(&self, user: Place, reference: &Reference) -> bool {
        let tree = self.editor.tree;
        let repetitions = tree.places().flat_map(|place| {
            let references = tree
                .declaration(place)
                .references
                .iter()
                .filter(|it| matches!(it.argument.as_str(), "count" | "for_each"));
            references.filter_map(move |reference| tree.target(place.node, reference))
        });
        let is_local = |place: Place| tree.declaration(place).kind == Kind::Local;
        reference.is_meta() || (is_local(user) && tree.search(repetitions, is_local, |place| place == user).is_some())
    }
}

/// `selection` from each instance, keyed as the instances are.
fn from_each(address: &str, selection: &str, repetition: Option<&str>) -> String {
    match repetition {
        None => format!("{address}{selection}"),
        Some("count") => format!("{address}[*]{selection}"),
        Some(_) => format!("{{ for key, instance in {address} : key => instance{selection} }}"),
    }
}

fn is_static(steps: &[Step]) -> bool {
    steps.iter().all(|step| match step {
        Step::Attribute(_) => true,
        Step::Index(index) => matches!(index.kind, ExprKind::Literal(_)),
        Step::Splat(each) => is_static(each),
    })
}

fn attribute_names(steps: &[Step]) -> Vec<&str> {
    let names = steps.iter().map(|step| match step {
        Step::Attribute(name) => vec![name.as_str()],
        Step::Index(_) => Vec::new(),
        Step::Splat(each) => attribute_names(each),
    });
    names.flatten().collect()
}

//! `local-exec` provisioners.

use kubestage_model::Contents;
use kubestage_syntax::hcl::{Block, ExprKind};
use kubestage_syntax::{Text, Value};

use super::Lowerer;
use crate::kubectl::run_script;
use crate::terraform::blocks::body_value;
use crate::terraform::config::{Declaration, Kind};
use crate::terraform::eval::convert;
use crate::terraform::instances::{Instance, Site};

pub fn has_any(declaration: &Declaration) -> bool {
    on_creation(declaration).next().is_some()
}

fn on_creation(declaration: &Declaration) -> impl Iterator<Item = &Block> {
    let is_for_destroy = |block: &Block| {
        block.body.expr("when").is_some_and(|it| matches!(&it.kind, ExprKind::Variable(name, _) if name == "destroy"))
    };
    let provisioners = declaration.block.body.blocks_of("provisioner").filter(|_| declaration.kind == Kind::Resource);
    provisioners.filter(move |block| block.label(0) == "local-exec" && !is_for_destroy(block))
}

impl Lowerer<'_, '_> {
    pub(super) fn commands(&self, site: Site, instance: &Instance) -> Contents {
        let (evaluation, span) = (self.evaluation, self.span(site.place));
        let mut contents = Contents::default();
        for provisioner in on_creation(evaluation.tree.declaration(site.place)) {
            let position =
                evaluation.repetition(site).instances.iter().position(|it| it.key == instance.key).unwrap_or_default();
            let own =
                evaluation.arguments(site).get(position).map(|it| ("self".into(), evaluation.attributes(site, it)));
            let arguments =
                evaluation.within(site, instance, |it| it.with(own, |evaluator| body_value(evaluator, provisioner)));
            let Some(command) = arguments.get("command").and_then(Text::of) else { continue };
            let folder = arguments.lookup(["working_dir"]).map_or(Some(".".into()), |it| convert::string(&it));
            // No file is found in a folder that we do not know.
            let folder = evaluation.session.path(folder.as_deref().unwrap_or("\0"));
            let mut script = assignments(arguments.get("environment"));
            script.push_text(&command);
            let mut done = run_script(&script, span, &folder, evaluation.session.cx);
            if arguments.get("on_failure").is_some() {
                done.objects.iter_mut().for_each(|object| object.is_certain = false);
            }
            contents.append_after(done);
        }
        contents
    }
}

/// The provisioner's environment, as lines of shell.
fn assignments(environment: Option<&Value>) -> Text {
    let mut script = Text::default();
    for entry in environment.map(Value::entries).unwrap_or_default() {
        let is_name = entry.key.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let value = convert::to_string(&entry.value).filter(|_| is_name);
        if let Some(text) = value.as_ref().and_then(Text::of).filter(|text| !text.as_str().contains('\'')) {
            script.push_computed(&format!("{}='", entry.key), entry.key_span);
            script.push_text(&text);
            script.push_computed("'\n", entry.key_span);
        }
    }
    script
}

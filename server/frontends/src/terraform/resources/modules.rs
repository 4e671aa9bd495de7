//! Modules that are not on disk: those that the catalog knows, and the rest.

use kubestage_kinds::catalog::{self, Truth};
use kubestage_model::{Contents, Timing, UnitId};
use kubestage_syntax::{Entry, Span, Value};

use super::{Lowerer, unseen};
use crate::terraform::blocks::{body_value, nested};
use crate::terraform::eval::convert;
use crate::terraform::instances::{Instance, Site};
use crate::terraform::tools::HELM_RELEASE;
use crate::terraform::tree::Callee;

/// Most modules never touch a cluster, so only a source with one of these words is taken to install things.
const CLUSTER_WORDS: [&str; 11] =
    ["addon", "argo", "blueprint", "chart", "crd", "flux", "helm", "k8s", "kubectl", "kubernetes", "operator"];

impl Lowerer<'_, '_> {
    /// The releases of a known module go to their own units. The result is for the call's unit.
    pub(super) fn absent_module(&mut self, call: Site, instance: &Instance, lane: &mut u32) -> Contents {
        let (evaluation, span) = (self.evaluation, self.span(call.place));
        let declaration = evaluation.tree.declaration(call.place);
        let Some(Callee::Absent { start, known: Some(known) }) = evaluation.tree.callee(call.place) else {
            return unseen_module(declaration.source().unwrap_or_default(), span);
        };
        if known.releases.is_empty() && !known.wraps_release {
            return Contents::default();
        }
        let arguments = evaluation.within(call, instance, |evaluator| body_value(evaluator, &declaration.block));
        let provider = evaluation.tree.passed_configuration(call.place, "helm");
        let cluster =
            provider.map(|it| evaluation.connection_of(evaluation.site_above(call, it)).cluster).unwrap_or_default();
        let is_on = known.when.as_ref().map_or(Truth::Yes, |when| when.test(&arguments));
        if known.wraps_release {
            let unit = self.unit(call.place);
            (unit.tool, unit.cluster) = (&HELM_RELEASE, cluster);
            return self.release_if(is_on, &wrapped_arguments(&arguments), span);
        }
        let presence = self.unit(call.place).presence;
        for (unit, release) in (start.0 + 1..).map(UnitId).zip(&known.releases) {
            let flag =
                arguments.lookup([release.flag.as_str()]).map_or(Truth::No, |flag| convert::boolean(&flag).into());
            let installed = self.release_if(flag.min(is_on), &release_arguments(release, &arguments, span), span);
            // The user cannot order the module's releases among themselves, so their needs are left out.
            let contents = Contents { objects: Vec::new(), ..installed };
            (self.run[unit].cluster, self.run[unit].presence) = (cluster.clone(), presence);
            self.run[unit].contents.append_beside(contents, lane);
        }
        Contents::default()
    }

    fn release_if(&self, enabled: Truth, arguments: &Value, span: Span) -> Contents {
        let mut contents = if enabled == Truth::No { Contents::default() } else { self.release(arguments, span) };
        if enabled == Truth::Maybe {
            contents.make_uncertain();
        }
        contents
    }
}

/// What a module that is neither on disk nor in the catalog may install.
pub fn unseen_module(source: &str, span: Span) -> Contents {
    let mut contents = Contents::default();
    if source.starts_with(['.', '/']) {
        contents.add_unevaluated(span, "its source could not be read", Timing::default());
    } else if CLUSTER_WORDS.iter().any(|word| source.contains(word)) {
        contents = unseen(source.split('?').next().unwrap_or_default(), span);
    }
    contents
}

/// The arguments of the `helm_release` in a module that only wraps one. Its own `version` is not the chart's.
fn wrapped_arguments(module: &Value) -> Value {
    let given = |name: &str| module.lookup([name]).filter(|it| it.as_str() != Some(""));
    let null = || Value::null(module.span);
    let changed = [
        ("name", given("name").or(given("chart")).unwrap_or_else(null)),
        ("version", given("chart_version").unwrap_or_else(null)),
        ("wait", given("wait").unwrap_or(Value::bool(false, module.span))),
        // Its default is an empty map.
        ("postrender", given("postrender").filter(|it| !it.entries().is_empty()).unwrap_or_else(null)),
    ];
    changed.into_iter().fold(module.clone(), |arguments, (key, value)| arguments.with_entry(Entry::new(key, value)))
}

/// The arguments of one of the `helm_release` resources that the module makes.
fn release_arguments(release: &catalog::ModuleRelease, module: &Value, span: Span) -> Value {
    let settings = module.lookup([release.settings.as_str()]).unwrap_or(Value::map([], span));
    let text = |text: &str| Value::str(text, span);
    let defaults = [
        ("name", "name", text(&release.chart)),
        ("chart", "chart", text(&release.chart)),
        ("repository", "repository", text(&release.repository)),
        ("version", "chart_version", text(&release.version)),
        ("namespace", "namespace", text(&release.namespace)),
        ("create_namespace", "create_namespace", Value::bool(release.create_namespace, span)),
        ("skip_crds", "skip_crds", Value::bool(false, span)),
        ("wait", "wait", Value::bool(false, span)),
        ("values", "values", Value::list([], span)),
    ];
    let chosen = defaults.into_iter().map(|(argument, setting, default)| {
        // Settings that we cannot see may well change the version, and hardly the chart.
        let given = settings
            .lookup([setting])
            .filter(|given| !given.is_unknown() || !matches!(setting, "chart" | "repository"));
        Entry::new(argument, given.unwrap_or(default))
    });
    let own = release.set.iter().map(|(name, value)| {
        Value::map([Entry::new("name", text(name)), Entry::new("value", Value::from_json(value, span))], span)
    });
    let set = Value::list(own.chain(nested(&settings, "set").iter().cloned()), span);
    Value::map(chosen.chain([Entry::new("set", set)]), span)
}

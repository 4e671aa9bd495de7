//! Lowers a tree of helmfiles to one run. A release is a unit, with one more for its hooks on each side.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use kubestage_kinds::builtin;
use kubestage_kinds::catalog::Truth;
use kubestage_model::{Contents, Edge, Lookup, Presence, Provided, Run, Timing, Unit, UnitId, syntax_finding};
use kubestage_syntax::{Entry, Span, Text, Value};
use smol_str::{SmolStr, format_smolstr};

use super::release::{self, helm_release};
use super::repair::{Declared, Releases};
use super::state::{Loader, State, items, matching};
use super::templates::Scope;
use super::{HELMFILE, Invocation, is_state_name};
use crate::helm::{self, step, values};
use crate::{Context, Lowered, kubectl};

/// Only `helm template` takes this option, so something picks the CRDs out of what the file prints, and applies them
/// before any other file is installed.
const INCLUDE_CRDS: &str = "--include-crds";

struct Lowering<'a> {
    invocation: &'a Invocation,
    run: Run,
    releases: Vec<Declared>,
    plans: u32,
}

/// What a helmfile is given by the command or the helmfile above it.
struct Call {
    span: Span,
    overrides: Value,
    selectors: Vec<String>,
}

/// The run, and the environments that its files declare.
pub(super) fn lower(
    path: &Arc<Path>,
    environment: &str,
    invocation: &Invocation,
    cx: &Context,
) -> (Lowered, BTreeSet<SmolStr>) {
    let mut loader = Loader::new(environment, cx);
    let mut lowering = Lowering { invocation, run: Run::new(path.clone()), releases: Vec::new(), plans: 0 };
    let first = state_files(path, cx).into_iter().find_map(|path| cx.reader.peek(&path).ok());
    if let Some(file) = first {
        let span = file.span().at_start();
        let given = Value::map([Entry::new("values", Value::list(invocation.state_values.clone(), span))], span);
        let scope = Scope { folder: file.folder(), environment, values: &values::empty(span), release: None };
        let overrides = loader.layers(&given, &scope);
        let call = Call { span, overrides, selectors: invocation.selectors.clone() };
        lowering.add_path(path, &call, None, &mut loader);
    }
    let Lowering { mut run, releases, .. } = lowering;
    run.labels.push(format_smolstr!("helmfile environment {environment}"));
    run.labels.extend(invocation.label.clone());
    if run.units.iter().all(|unit| unit.contents.objects.is_empty()) {
        run.labels.push(kubectl::PREPARES.into());
    }
    run.follows = invocation.follows.iter().cloned().chain([kubectl::PREPARES.into()]).collect();
    run.findings.extend(loader.errors.iter().map(syntax_finding));
    (Lowered { run, speller: Some(Box::new(Releases(releases))) }, loader.declared)
}

/// A file, or the helmfiles in a folder.
fn state_files(path: &Path, cx: &Context) -> Vec<std::path::PathBuf> {
    let files = cx.reader.walk(path, 0);
    if files.is_empty() { vec![path.into()] } else { files.into_iter().filter(|it| is_state_name(it)).collect() }
}

impl Lowering<'_> {
    /// Adds what starts once `start` is finished, and returns the unit that stands for its end.
    fn add_path(&mut self, path: &Path, call: &Call, mut start: Option<UnitId>, loader: &mut Loader) -> UnitId {
        let mut files = state_files(path, loader.cx);
        let lists_crds =
            |path: &Path, cx: &Context| cx.reader.peek(path).is_ok_and(|it| it.text.contains(INCLUDE_CRDS));
        files.sort_by_cached_key(|path| !lists_crds(path, loader.cx));
        let is_parallel = files.len() > 1 && !self.invocation.is_sequential;
        let mut ends: Vec<UnitId> = start.into_iter().collect();
        for path in files {
            let end = loader.enter(&path, |loader, file| {
                let state = loader.load(file, call.overrides.clone());
                self.add_state(&state, call, start, loader)
            });
            let end = end.unwrap_or_else(|| self.add_unseen("a helmfile could not be loaded", call.span, start));
            start = if is_parallel && !lists_crds(&path, loader.cx) { start } else { Some(end) };
            ends.push(end);
        }
        self.add_unit(Unit::new("helmfile", call.span, &HELMFILE), ends)
    }

    fn add_state(&mut self, state: &State, call: &Call, mut start: Option<UnitId>, loader: &mut Loader) -> UnitId {
        let environments = state.spec.get("environments").filter(|it| !it.open && !it.entries().is_empty());
        if loader.environment != "default" && environments.is_some_and(|it| it.get(loader.environment).is_none()) {
            return self.add_unit(Unit::new("helmfile", call.span, &HELMFILE), start);
        }
        for nested in items(&state.spec, "helmfiles") {
            let reference = nested.get("path").unwrap_or(&nested);
            let selectors = items(&nested, "selectors").filter_map(|it| it.as_str().map(str::to_owned)).collect();
            let call = Call {
                span: reference.span,
                overrides: values::merge(&call.overrides, &loader.layers(&nested, &state.scope(loader.environment))),
                selectors: if nested.get("selectors").is_some() { selectors } else { call.selectors.clone() },
            };
            match reference.as_str() {
                Some(pattern) => {
                    for path in matching(&state.folder, pattern, loader.cx) {
                        start = Some(self.add_path(&path, &call, start, loader));
                    }
                }
                None => start = Some(self.add_unseen("a helmfile's path could not be worked out", call.span, start)),
            }
        }
        let scope = state.scope(loader.environment);
        let entries: Vec<_> =
            items(&state.spec, "releases").map(|it| (release::resolve(&it, state, scope, loader.cx), it)).collect();
        // These hooks run before anything is diffed.
        for holder in [&state.spec].into_iter().chain(entries.iter().map(|(entry, _)| entry)) {
            if let Some(unit) = hooks(holder, &["prepare"], state, loader.cx) {
                start = Some(self.add_unit(unit, start));
            }
        }
        self.plans += 1;
        let first = self.releases.len();
        for (entry, written) in entries {
            self.add_release(entry, &written, state, call, start, loader);
        }
        self.add_needs(first);
        let ends: Vec<UnitId> = self.releases[first..].iter().map(|it| it.last).chain(start).collect();
        self.add_unit(Unit::new("helmfile", call.span, &HELMFILE), ends)
    }

    fn add_release(
        &mut self,
        entry: Value,
        written: &Value,
        state: &State,
        call: &Call,
        start: Option<UnitId>,
        loader: &mut Loader,
    ) {
        let span = written.entry("name").map_or(written.span, Entry::span);
        let (is_installed, switch) = release::is_installed(&entry, state);
        let is_on = is_installed.min(release::is_selected(&entry, state, &call.selectors));
        let mut unit = Unit::new(entry.str_at(&["name"]).unwrap_or("release"), span, &HELMFILE);
        // A release that is off is rendered too, so that its files are not taken for another tool's.
        let release = helm_release(&entry, span, state, loader);
        let contents = helm::install(&release, loader.cx);
        let mut around = [None, None];
        if is_on != Truth::No {
            unit.lookup =
                if self.invocation.diffs_first && is_validated(&entry, state) { Lookup::Plan } else { Lookup::Apply };
            unit.contents = as_sent(contents, &entry, unit.lookup, span, state);
            around =
                [&["preapply", "presync"][..], &["postsync"]].map(|events| hooks(&entry, events, state, loader.cx));
        }
        let context = state.spec.get("kubeContext").cloned().or_else(|| state.setting(&entry, "kubeContext"));
        let [before, after] = around;
        let first = UnitId(self.run.units.len() as u32);
        let own = UnitId(first.0 + u32::from(before.is_some()));
        let mut previous = start;
        for mut unit in before.into_iter().chain([unit]).chain(after) {
            unit.presence = if is_on == Truth::Maybe { Presence::Unknown(switch) } else { Presence::Certain };
            unit.cluster.context = context.as_ref().and_then(Value::as_str).map(SmolStr::new);
            unit.plan = self.plans;
            previous = Some(self.add_unit(unit, previous));
        }
        let last = previous.unwrap_or(own);
        self.releases.push(Declared { entry, values: release.values, span, file: self.plans, first, own, last });
    }

    /// `needs` reaches only the releases of one file, which start at `first`.
    fn add_needs(&mut self, first: usize) {
        let releases = &self.releases[first..];
        for release in releases {
            for need in items(&release.entry, "needs") {
                let needed = need.as_str().and_then(|id| release.find(id, releases));
                let unit = &mut self.run[release.first];
                unit.after.extend(needed.map(|it| Edge { to: it.last, span: need.span }));
                unit.has_unseen_edge |= needed.is_none();
            }
        }
    }

    fn add_unseen(&mut self, reason: &str, span: Span, start: Option<UnitId>) -> UnitId {
        let mut unit = Unit::new("helmfile", span, &HELMFILE);
        unit.contents.add_unevaluated(span, reason, Timing::default());
        self.add_unit(unit, start)
    }

    fn add_unit(&mut self, mut unit: Unit, after: impl IntoIterator<Item = UnitId>) -> UnitId {
        unit.after.extend(after.into_iter().map(|to| Edge { to, span: unit.span }));
        self.run.add(unit)
    }
}

/// Whether the diff of a first install surely asks the cluster for each kind.
fn is_validated(entry: &Value, state: &State) -> bool {
    let is_off = |key| state.setting(entry, key).is_none_or(|it| it.as_bool() == Some(false));
    let mut arguments = state.arguments("diffArgs").chain(state.arguments("args"));
    is_off("disableValidation")
        && is_off("disableValidationOnInstall")
        && arguments.all(|it| it.as_str().is_some_and(|it| !it.contains("--disable-validation")))
}

fn as_sent(mut contents: Contents, entry: &Value, lookup: Lookup, span: Span, state: &State) -> Contents {
    contents.anchor_at(span);
    if state.arguments("args").any(|it| it.as_str() == Some(INCLUDE_CRDS)) {
        contents.objects.clear();
    }
    if lookup == Lookup::Plan {
        // The diff does not resolve the kinds of Helm's hooks.
        contents
            .objects
            .retain(|it| it.timing.looked_up < step::PRE_INSTALL_HOOKS || builtin::find(&it.gvk.name).is_some());
    }
    let changes = ["jsonPatches", "strategicMergePatches", "transformers", "postRenderer"];
    if changes.iter().any(|key| state.setting(entry, key).is_some()) {
        contents.objects.iter_mut().for_each(|object| object.body = None);
    }
    for dependency in items(entry, "dependencies") {
        let hint = dependency.str_at(&["chart"]).unwrap_or_default().into();
        contents.provide(Provided::Unseen { hint }, dependency.span, Timing::at(step::CRDS_FOLDER));
    }
    contents
}

/// What the commands of these events do to the cluster, if there are any.
fn hooks(holder: &Value, events: &[&str], state: &State, cx: &Context) -> Option<Unit> {
    let fires = |hook: &&Value| items(hook, "events").any(|it| it.as_str().is_some_and(|it| events.contains(&it)));
    let hooks: Vec<&Value> = holder.get("hooks")?.items().iter().filter(fires).collect();
    let span = hooks.first()?.span;
    let mut script = Text::default();
    for hook in hooks {
        for word in hook.get("command").cloned().into_iter().chain(items(hook, "args")) {
            let text = helm::template::shown(&word);
            script.push_text(&text.derived(&format!("'{}' ", text.as_str().replace('\'', r"'\''")), word.span));
        }
        script.push_computed("\n", hook.span);
    }
    let name = format_smolstr!("{} hook", events.last()?);
    let contents = kubectl::run_script(&script, span, &state.folder, cx);
    Some(Unit { contents, ..Unit::new(name, span, &kubectl::KUBECTL) })
}

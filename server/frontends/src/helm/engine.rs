//! Renders every template of a chart and its subcharts, as Helm's engine does.

use std::rc::Rc;
use std::sync::Arc;

use kubestage_kinds::Definition;
use kubestage_kinds::catalog::Truth;
use kubestage_syntax::gotemplate::Template;
use kubestage_syntax::{Span, SyntaxError, Value};

use super::builtins::{self, ApiVersions};
use super::documents::{self, Manifest};
use super::family::{Family, Member};
use super::package::Package;
use super::switches::{self, SwitchedOff};
use super::template::{Datum, Evaluator, Failure, NOWHERE};
use super::{Chart, values};
use crate::Context;

/// All that a render depends on, beside the chart.
#[derive(Hash)]
pub struct Input {
    pub name: Value,
    pub namespace: Value,
    pub values: Value,
    pub skips_crds: bool,
}

#[derive(Default)]
pub struct Output {
    /// With those of `crds/`, even if they are to be skipped.
    pub manifests: Vec<Manifest>,
    pub switched_off: Vec<SwitchedOff>,
    pub absent: Vec<Absent>,
    /// What we could not render.
    pub failures: Vec<Failure>,
    pub errors: Vec<SyntaxError>,
}

/// A dependency that is not on disk.
pub struct Absent {
    pub chart: Chart,
    pub values: Value,
    pub prefix: String,
    pub span: Span,
    pub is_on: Truth,
    pub switches: Vec<String>,
}

/// A template file with the chart that it belongs to.
struct Job<'f> {
    /// What Helm calls it: `parent/charts/child/templates/a.yaml`.
    name: String,
    base_path: String,
    template: Arc<Template>,
    member: &'f Member<'f>,
    dot: Datum,
}

/// Renders a second time if the first shows what a required value or a capability has to be taken for.
pub fn render(package: &Package, input: &Input, cx: &Context) -> Output {
    let first = Pass::run(package, input, &input.values, Vec::new(), cx);
    let templated = first.output.manifests.iter().filter(|it| !it.is_in_crds_folder).flat_map(apis_of);
    let lacking: Vec<String> = templated.filter(|api| first.api_versions.unanswered.borrow().contains(api)).collect();
    if first.missed.is_empty() && lacking.is_empty() {
        return first.output;
    }
    // Whoever installs the chart has to give a required value, so it is something that we do not know.
    let unknown = || Value::unknown(package.span);
    let given = first.missed.iter().fold(input.values.clone(), |given, path| values::set(&given, path, unknown()));
    Pass::run(package, input, &given, lacking, cx).output
}

struct Pass {
    output: Output,
    missed: Vec<smol_str::SmolStr>,
    api_versions: Rc<ApiVersions>,
}

impl Pass {
    /// `lacking` holds APIs that the chart's own templates bring, and that a first install therefore does not find.
    fn run(package: &Package, input: &Input, given: &Value, lacking: Vec<String>, cx: &Context) -> Pass {
        let family = Family::new(package, given);
        let mut output = Output::default();
        for member in family.root.all() {
            output.add_member(member, &family, cx);
        }
        let installed = output.manifests.iter().filter(|it| it.is_certain && !input.skips_crds).flat_map(apis_of);
        let settled = installed.map(|api| (api, true)).chain(lacking.into_iter().map(|api| (api, false))).collect();
        let api_versions =
            Rc::new(ApiVersions { release: cx.settings.release, settled, unanswered: Default::default() });
        let shared = [
            ("Release", builtins::release(&input.name, &input.namespace)),
            ("Capabilities", builtins::capabilities(&api_versions)),
        ];
        let mut jobs = Vec::new();
        let values = Datum::decoded(&family.values, Some("".into()));
        let planner = Planner { family: &family, shared: &shared, cx };
        planner.add(&family.root, values, package.name().into(), &mut jobs);
        // Helm takes the deepest templates first, so that a parent's defines replace those of its subcharts.
        jobs.sort_by_cached_key(|job| {
            (job.member.is_on != Truth::No, std::cmp::Reverse((job.name.matches('/').count(), job.name.clone())))
        });

        let mut evaluator = Evaluator::new(cx.reader);
        jobs.iter().for_each(|job| evaluator.add(&job.name, &job.template));
        output.errors.extend(jobs.iter().filter_map(|job| job.template.error.clone()));
        evaluator.has_unseen_defines = !output.errors.is_empty() || !output.absent.is_empty();
        output.add_templates(&jobs, &mut evaluator);
        Pass { output, missed: std::mem::take(&mut evaluator.missed), api_versions }
    }
}

struct Planner<'f> {
    family: &'f Family<'f>,
    shared: &'f [(&'static str, Datum)],
    cx: &'f Context<'f>,
}

impl<'f> Planner<'f> {
    /// Adds the templates of `member` and its subcharts, and returns their dot.
    fn add(&self, member: &'f Member<'f>, values: Datum, path: String, jobs: &mut Vec<Job<'f>>) -> Datum {
        let Some(package) = member.package else {
            values.open_all();
            return Datum::unknown(NOWHERE);
        };
        let mut subcharts = Vec::new();
        for child in &member.children {
            let shared = values.as_dict().and_then(|it| it.get(child.name())).filter(|_| child.is_on != Truth::No);
            let own = || Some(Datum::decoded(self.family.values_of_all.dig(&child.keys)?, Some(child.prefix().into())));
            let values = shared.or_else(own).unwrap_or(Datum::unknown(NOWHERE));
            let dot = self.add(child, values, format!("{path}/charts/{}", child.name()), jobs);
            subcharts.extend((child.is_on != Truth::No).then_some((child.name(), dot)));
        }
        let own = [
            ("Values", values),
            ("Chart", builtins::chart(package, member.name(), member.keys.is_empty())),
            ("Files", builtins::files(package)),
            ("Subcharts", Datum::record(subcharts)),
        ];
        let dot = Datum::record(self.shared.iter().cloned().chain(own));
        for (name, file) in package.files_in("templates/") {
            let (name, base_path) = (format!("{path}/{name}"), format!("{path}/templates"));
            let template = file.template(self.cx.reader);
            jobs.extend(template.map(|template| Job { name, base_path, template, member, dot: dot.clone() }));
        }
        dot
    }
}

impl Job<'_> {
    fn is_partial(&self) -> bool {
        self.member.package.is_some_and(Package::is_library)
            || self.name.rsplit('/').next().is_some_and(|name| name.starts_with('_'))
    }

    fn render(&self, evaluator: &mut Evaluator) -> documents::Parsed {
        let names = Datum::record([("Name", Datum::given(&self.name)), ("BasePath", Datum::given(&self.base_path))]);
        if let Some(dot) = self.dot.as_dict() {
            evaluator.state.change(dot, "Template", Some((NOWHERE, names)));
        }
        let text = evaluator.render(&self.template, &self.dot);
        if self.name.ends_with("NOTES.txt") {
            Default::default()
        } else {
            documents::parse(&text, evaluator.state.reader)
        }
    }
}

impl Output {
    /// Adds what a chart has beside its templates.
    fn add_member(&mut self, member: &Member, family: &Family, cx: &Context) {
        let Some(package) = member.package else { return self.absent.extend(Absent::new(member, family)) };
        self.errors.extend(package.errors.iter().cloned());
        let is_manifest = |name: &str| [".yaml", ".yml", ".json"].iter().any(|it| name.to_lowercase().ends_with(it));
        for (_, file) in package.files_in("crds/").filter(|(name, _)| is_manifest(name)) {
            let (manifests, error) = documents::in_crds_folder(file, cx.reader);
            self.errors.extend(error);
            self.add_manifests(manifests, member);
        }
    }

    fn add_manifests(&mut self, manifests: Vec<Manifest>, member: &Member) {
        for manifest in manifests {
            if member.is_on == Truth::No {
                let switches = member.switches.iter().map(|path| (path.clone(), true)).collect();
                self.switched_off.extend(manifest.definition().is_some().then_some(SwitchedOff { manifest, switches }));
            } else {
                let is_certain = manifest.is_certain && member.is_on == Truth::Yes;
                self.manifests.push(Manifest { is_certain, ..manifest });
            }
        }
    }

    fn add_templates(&mut self, jobs: &[Job], evaluator: &mut Evaluator) {
        let jobs = || jobs.iter().filter(|job| !job.is_partial());
        let mut rendered: Vec<(&Job, documents::Parsed)> = Vec::new();
        for job in jobs().filter(|job| job.member.is_on != Truth::No) {
            if job.template.error.is_some() {
                let span = job.template.text.span_of(0..0);
                self.failures.push(Failure { span, reason: "a template does not parse".into() });
            } else {
                rendered.push((job, job.render(evaluator)));
            }
        }
        rendered.sort_by_key(|(job, _)| &job.name);
        // The user has to change the values before Helm installs this, and we cannot tell how.
        let failure = evaluator.failure.take();
        let missed = std::mem::take(&mut evaluator.missed);
        for (job, parsed) in &mut rendered {
            parsed.manifests.iter_mut().for_each(|manifest| manifest.is_certain &= failure.is_none());
            self.add_manifests(parsed.manifests.clone(), job.member);
            match parsed.error.take() {
                Some(error) if !job.template.text.as_str().contains("{{") => self.errors.push(error),
                Some(error) => self.failures.push(Failure { span: error.span, reason: "it prints broken YAML".into() }),
                None => {}
            }
        }
        self.failures.extend(failure);

        for job in jobs().filter(|job| switches::may_hold_crds(&job.name, &job.template)) {
            let seen = rendered.iter().find(|(it, _)| it.name == job.name).map(|(_, it)| it.manifests.as_slice());
            let found =
                switches::search(&job.template, seen.unwrap_or_default(), evaluator, |it| job.render(it).manifests);
            self.switched_off.extend(found.into_iter().map(|mut it| {
                it.switches.splice(0..0, job.member.switches.iter().map(|path| (path.clone(), true)));
                it
            }));
        }
        evaluator.missed = missed;
    }
}

impl Absent {
    fn new(member: &Member, family: &Family) -> Option<Absent> {
        let dependency = member.dependency?;
        let name = dependency.get("name")?;
        let version = dependency.lookup(["version"]).unwrap_or(Value::null(name.span));
        let chart = match dependency.str_at(&["repository"]).filter(|it| !it.is_empty() && !it.starts_with("file://")) {
            Some(repository) => Chart::remote(name.as_str()?, Some(repository), version),
            None => Chart::Unknown,
        };
        let values = family.values_of_all.dig(&member.keys)?.clone();
        let (prefix, switches) = (member.prefix(), member.switches.clone());
        Some(Absent { chart, values, prefix, span: name.span, is_on: member.is_on, switches })
    }
}

/// What `.Capabilities.APIVersions` gains from a CRD.
fn apis_of(manifest: &Manifest) -> Vec<String> {
    let Some(Definition { name, served, .. }) = manifest.definition() else { return Vec::new() };
    let versions = served.iter().map(|version| format!("{}/{version}", name.group));
    versions.flat_map(|api| [format!("{api}/{}", name.kind), api]).collect()
}

//! Runs every rule on one run.

use std::rc::Rc;
use std::sync::Arc;

use kubestage_kinds::schema::Accepted;
use kubestage_kinds::{Difference, GroupKind, KindPattern, Release, Snapshot};
use kubestage_syntax::{Span, Value};
use rustc_hash::FxHashMap;

use crate::ordering::{Engine, Need, Verdict};
use crate::resolve::{Resolution, Resolver, Source};
use crate::{Code, Finding, Index, Lookup, Object, Presence, Role, Run, Severity, Topic, Unit, UnitId, rules};

/// What is known of the target, beside the workspace.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub release: Release,
    pub cluster: Option<Arc<Snapshot>>,
    /// What the user says that every cluster has from the start.
    pub preinstalled: Vec<KindPattern>,
    /// Set once files are edited, which makes it worth remembering the objects that passed.
    pub accepted: Option<Arc<Accepted>>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// The objects whose kind nothing knows.
    pub unresolved: Vec<Span>,
    /// The report holds until the index changes on one of these.
    pub consulted: Vec<Topic>,
    /// The kinds of its objects that are not built in, whose schemas a cluster could give.
    pub custom_kinds: Vec<GroupKind>,
}

impl Report {
    /// Whether it still holds after this change to the cluster.
    pub fn survives(&self, difference: &Difference) -> bool {
        !self.consulted.iter().any(|topic| match (topic, difference) {
            (Topic::Group(group), Difference::Groups(groups)) => groups.contains(group),
            (Topic::Group(_), Difference::Everywhere) => true,
            _ => false,
        })
    }
}

pub(crate) struct RunContext<'a> {
    pub run: &'a Run,
    pub environment: &'a Environment,
    pub resolver: Resolver<'a>,
    pub engine: Engine<'a>,
}

/// One object, with what the rules share about it.
pub(crate) struct Subject<'s, 'a> {
    pub cx: &'s RunContext<'a>,
    pub id: UnitId,
    pub unit: &'a Unit,
    pub object: &'a Object,
    pub kind: &'s Resolution<'a>,
    /// Whether this run installs the kind, at the object's version, in time.
    pub verdict: Verdict<'a>,
}

pub fn check(run: &Run, index: &Index, environment: &Environment) -> Report {
    let cx =
        RunContext { run, environment, resolver: Resolver::new(run, index, environment), engine: Engine::new(run) };
    let mut report = Report { findings: run.findings.clone(), ..Report::default() };
    report.findings.extend(rules::check_run(&cx));
    for (id, unit) in run.units() {
        report.findings.extend(unit.contents.errors.iter().map(rules::syntax_finding));
        let mut findings = rules::check_unit(&cx, id);
        let mut resolutions: FxHashMap<&GroupKind, Rc<Resolution>> = FxHashMap::default();
        for object in &unit.contents.objects {
            let name = &object.gvk.name;
            let kind = resolutions.entry(name).or_insert_with(|| cx.resolver.resolve(unit, name).into());
            if !kind.is_resolved() {
                report.unresolved.push(object.span);
            }
            let subject = Subject::new(&cx, id, object, kind);
            // A Secret whose kind or version is misspelt holds secrets all the same.
            let holds_data = |body: &Value| body.get("data").is_some() || body.get("stringData").is_some();
            let is_sensitive =
                name.is("", "Secret") || (!kind.is_resolved() && object.body.as_ref().is_some_and(holds_data));
            findings.extend(rules::check_object(&subject).map(|it| Finding { is_sensitive, ..subject.hedged(it) }));
        }
        let custom = resolutions.into_iter().filter(|(_, kind)| kind.builtin.is_none());
        report.custom_kinds.extend(custom.map(|(name, _)| name.clone()));
        report.findings.extend(findings.into_iter().map(|finding| hedged_by_presence(finding, unit)));
    }
    if run.is_hypothetical {
        let switches: Vec<Span> = run
            .units
            .iter()
            .filter_map(|unit| if let Presence::Off(span) = unit.presence { Some(span) } else { None })
            .collect();
        let is_latent = |finding: &Finding| finding.related.iter().any(|related| switches.contains(&related.span));
        report.findings.retain(|finding| is_latent(finding) && finding.code != Code::CrdNotInstalled);
    }
    crate::stages::plan_splits(run, &mut report.findings);
    crate::causes::pass_on(&cx.engine.order, &mut report.findings);
    run.lower_unlikely(&mut report.findings);
    report.consulted = cx.resolver.consulted.into_inner().into_iter().collect();
    report
}

/// Lowers a finding that holds only if `unit` exists.
pub(crate) fn hedged_by_presence(mut finding: Finding, unit: &Unit) -> Finding {
    let (switch, state, condition) = match unit.presence {
        Presence::Off(span) => (span, "this switch is off", "once it is switched on"),
        // What is wrong with an object itself is wrong whenever the object exists.
        Presence::Unknown(span) if finding.code.is_about_order() => {
            (span, "this could not be worked out", "if it exists")
        }
        Presence::Certain | Presence::Unknown(_) => return finding,
    };
    if finding.severity != Severity::Information {
        finding.message += &format!(" This concerns `{}` only {condition}.", unit.name);
    }
    finding.at_most(Severity::Information).with_related(switch, state)
}

impl<'s, 'a> Subject<'s, 'a> {
    fn new(cx: &'s RunContext<'a>, id: UnitId, object: &'a Object, kind: &'s Resolution<'a>) -> Subject<'s, 'a> {
        let mut subject = Subject { cx, id, unit: &cx.run[id], object, kind, verdict: Verdict::Met };
        if kind.builtin.is_none() && !kind.is_installed_earlier && object.role != Role::Record {
            let serves = |it: &&Source| {
                crate::resolve::definition(it.provision).is_none_or(|it| it.may_serve(&object.gvk.version))
            };
            let installers: Vec<Source> = kind.installers.iter().filter(serves).copied().collect();
            subject.verdict = cx.engine.judge(&subject.need_for_kind(), &installers);
        }
        subject
    }

    pub fn need_for_kind(&self) -> Need {
        let timing = self.object.timing;
        Need { unit: self.id, lane: timing.lane, step: timing.looked_up, when: self.unit.lookup }
    }

    /// A need that arises when the object is created.
    pub fn need_at_creation(&self) -> Need {
        Need { step: self.object.timing.created, when: Lookup::Apply, ..self.need_for_kind() }
    }

    /// The command that first resolves the object's kind.
    pub fn resolving_command(&self) -> &'static str {
        if self.unit.lookup == Lookup::Apply { self.unit.tool.apply } else { self.unit.tool.plan }
    }

    pub fn kind_name(&self) -> &str {
        &self.object.gvk.name.kind
    }

    /// A finding at the object's anchor that points at the object too.
    pub fn finding(&self, code: Code, message: String) -> Finding {
        Finding::error(code, self.object.anchor, message)
            .with_related(self.object.span, format!("the {}", self.kind_name()))
    }

    /// A CRD that the cluster has already puts a fault of order off until the next cluster.
    pub fn lowered_by_cluster(&self, mut finding: Finding) -> Finding {
        let is_about_crd = matches!(
            finding.code,
            Code::CrdNeededAtPlan | Code::MissingDependency | Code::CrdInSameApply | Code::CrdsDisabled
        );
        let has_crd = self.kind.served.is_some_and(|it| it.definition.served.contains(&self.object.gvk.version));
        let Some(cluster) = self.kind.cluster.filter(|_| is_about_crd && has_crd) else { return finding };
        finding.message += &format!(" It works for now only because {cluster} has that CRD already.");
        finding.at_most(Severity::Warning)
    }

    fn hedged(&self, finding: Finding) -> Finding {
        if self.object.is_certain || finding.severity == Severity::Information {
            return finding;
        }
        finding.doubted("A condition that could not be worked out may leave the object out.")
    }
}

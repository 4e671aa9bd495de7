use kubestage_kinds::schema::{Fault, Request, Schema, validate};
use kubestage_kinds::{Gvk, catalog};
use kubestage_syntax::{Entry, Value};

use super::fault::may_come_unseen;
use crate::check::Subject;
use crate::resolve::definition;
use crate::{Code, Finding, Repair, Role, Severity};

pub const EXPLANATION: &str = r#"The API server would refuse the object, or drop one of its fields.

The object is judged as its tool sends it, against its CRD or the built-in kind: unknown fields, types, required
fields, enums, patterns, formats, bounds, repeated keys and CEL rules. A tool that lets the server drop an unknown
field gets a warning. Values that are not known, and placeholders such as `${VAR}`, pass.

The schema may be the connected cluster's. The finding is then a warning if that is a saved snapshot, or if the
workspace installs a release of the CRD that cannot be seen.

It is information where only a test has the CRD, or where another run's copy of a known operator's CRD lacks three or
more of the object's fields. So it is for a custom object that nothing applies, if that is a generated sample which was
never filled in, or only lacks fields and does so in three places or more.

A misspelt field has a fix that renames it. It is unsafe, since the object then has a setting that it did not have."#;

/// So many faults of one sort in an object are no slips.
const MANY: usize = 3;

pub fn check(subject: &Subject) -> Vec<Finding> {
    let object = subject.object;
    let Some(body) = object.body.as_ref().filter(|_| object.role == Role::Applied) else { return Vec::new() };
    let mut faults = faults(subject, &object.gvk, body).unwrap_or_default();
    faults.retain(|fault| !is_workload_patch(subject, body) && !follows_syntax_error(subject, body, fault));
    let doubt = doubt(subject, body, &faults);
    let findings = faults.into_iter().map(|fault| with_origin(subject, finding(subject, fault)));
    findings.map(|finding| doubt.into_iter().fold(finding, Finding::doubted)).collect()
}

/// Why the faults of a custom object may trouble nobody.
fn doubt(subject: &Subject, body: &Value, faults: &[Fault]) -> Option<&'static str> {
    if faults.is_empty() || subject.kind.builtin.is_some() {
        None
    } else if subject.kind.is_only_in_fixtures() && subject.kind.kept_by_cluster().is_none() {
        Some("The schema comes from a copy of the CRD that nothing here is known to apply.")
    } else if meets_foreign_copy(subject, faults) {
        Some("The schema comes from a copy of the CRD that may be cut down, or of another release.")
    } else if !subject.cx.run.is_presumed {
        None
    } else if is_scaffold(subject, body) {
        Some("It is a generated sample that was never filled in.")
    } else if faults.len() >= MANY && faults.iter().all(|it| it.missing.is_some()) {
        Some("It lacks so much that it may be a patch, and nothing here is known to apply it.")
    } else {
        None
    }
}

/// Whether a known operator's object has many fields that another run's copy of its CRD does not know, even nearly.
fn meets_foreign_copy(subject: &Subject, faults: &[Fault]) -> bool {
    faults.len() >= MANY
        && faults.iter().all(|it| it.is_unknown_field && it.misspelling.is_none())
        && subject.kind.installers.is_empty()
        && subject.kind.served.is_none()
        && !subject.kind.elsewhere.is_empty()
        && catalog::find_kind(&subject.object.gvk.name).is_some()
}

/// Whether it is a sample as an operator's scaffolding writes it: with an empty `spec`, or `foo: bar`.
fn is_scaffold(subject: &Subject, body: &Value) -> bool {
    let is_untouched =
        |spec: &Value| spec.is_null() || (spec.entries().len() == 1 && spec.str_at(&["foo"]) == Some("bar"));
    subject.object.name().is_some_and(|it| it.ends_with("-sample")) && body.get("spec").is_some_and(is_untouched)
}

/// Nobody forgets both the selector and every image: this is meant to be merged into a workload that exists.
fn is_workload_patch(subject: &Subject, body: &Value) -> bool {
    let Some(template) = body.dig(&["spec", "template"]).filter(|it| !it.entries().is_empty()) else { return false };
    let containers = template.dig(&["spec", "containers"]).map(Value::items).unwrap_or_default();
    subject.object.gvk.name.group == "apps"
        && body.dig(&["spec", "selector"]).is_none()
        && containers.iter().all(|it| it.get("image").is_none())
}

/// Below a syntax error, what an object's fields belong to is a guess.
fn follows_syntax_error(subject: &Subject, body: &Value, fault: &Fault) -> bool {
    let mut errors = subject.cx.run.findings.iter().filter(|it| it.code == Code::Syntax).map(|it| it.span);
    body.span.contains(fault.span) && errors.any(|it| body.span.contains(it) && it.start < fault.span.start)
}

/// The schema of a custom kind, and whether it is the cluster's. That also stands in where only names are known.
fn custom_schema<'a>(subject: &Subject<'_, 'a>, gvk: &Gvk) -> Option<(&'a Schema, bool)> {
    let served = subject.kind.served.and_then(|it| it.definition.schema(&gvk.version));
    let schema = subject.kind.definition(gvk)?.schema(&gvk.version).or(served)?;
    Some((schema, served.is_some_and(|it| std::ptr::eq(it, schema))))
}

fn with_origin(subject: &Subject, mut finding: Finding) -> Finding {
    let gvk = &subject.object.gvk;
    let (Some(cluster), Some((_, true))) = (subject.kind.cluster, custom_schema(subject, gvk)) else { return finding };
    finding.message += &format!(" The schema comes from {cluster}.");
    let may_change = subject.kind.deciding().any(|(_, it)| definition(it).is_none_or(|it| it.crd.is_none()))
        || may_come_unseen(subject);
    finding.at_most(if cluster.snapshot.is_live && !may_change { Severity::Error } else { Severity::Warning })
}

/// The change of `apiVersion` alone, if the object is valid with it and loses no field.
pub(super) fn version_change(subject: &Subject, api_version: &str) -> Option<Repair> {
    let (body, gvk) = (subject.object.body.as_ref()?, &subject.object.gvk);
    if crate::migration::changes_meaning(body, gvk) {
        return None;
    }
    let span = body.get("apiVersion")?.span;
    let is_valid = |body: &Value| {
        let changed = body.with_entry(Entry::new("apiVersion", Value::str(api_version, span)));
        faults(subject, &Gvk::new(api_version, &gvk.name.kind), &changed).is_some_and(|faults| faults.is_empty())
    };
    // A tool that drops unknown fields would take the old ones too, so they are rewritten wherever they differ.
    match crate::migrated(body, gvk).filter(|new| new.equals(body) == Some(false)) {
        Some(new) => {
            let object = subject.unit.contents.objects.element_offset(subject.object)?;
            is_valid(&new).then(|| Repair::Migrate { unit: subject.id, object, api_version: api_version.into() })
        }
        None => {
            is_valid(body).then(|| Repair::Respell { span, old: gvk.api_version().into(), new: api_version.into() })
        }
    }
}

/// The faults that every schema of the kind finds. `None` where we lack one of them.
fn faults(subject: &Subject, gvk: &Gvk, body: &Value) -> Option<Vec<Fault>> {
    let (sending, release) = (subject.unit.tool.sending, subject.cx.environment.release);
    let sending = if subject.kind.builtin.is_some() { sending.of_builtin(&gvk.name) } else { sending };
    let request = Request { gvk, scope: subject.kind.scope(gvk), sending, release };
    let validate = |schema| match &subject.cx.environment.accepted {
        Some(accepted) => accepted.validate(body, schema, &request),
        None => validate(body, schema, &request),
    };
    if subject.kind.builtin.is_some() {
        return Some(validate(Schema::builtin(gvk)?));
    }
    let (first, is_served) = custom_schema(subject, gvk)?;
    let mut faults = validate(first);
    let mut seen = Vec::new();
    for (_, provision) in subject.kind.deciding() {
        if faults.is_empty() {
            break;
        }
        let Some(other) = definition(provision).filter(|it| it.may_serve(&gvk.version)) else { continue };
        let other = other.schema(&gvk.version).or(is_served.then_some(first))?;
        if !std::ptr::eq(first, other) && !seen.contains(&std::ptr::from_ref(other)) {
            seen.push(other);
            let theirs = validate(other);
            faults.retain(|ours| theirs.iter().any(|their| their.span == ours.span));
        }
    }
    Some(faults)
}

fn finding(subject: &Subject, fault: Fault) -> Finding {
    let (tool, kind) = (subject.unit.tool, subject.kind_name());
    let is_crd = subject.object.gvk.name.is("apiextensions.k8s.io", "CustomResourceDefinition");
    let mut finding = if fault.is_dropped {
        let message = format!("{} silently drops a field of this {kind}: {}", tool.apply, fault.message);
        Finding::error(Code::Schema, fault.span, message).at_most(Severity::Warning)
    } else {
        let code = if is_crd { Code::InvalidCrd } else { Code::Schema };
        Finding::error(code, fault.span, format!("{} fails on this {kind}: {}", tool.apply, fault.message))
    };
    if fault.span.file != subject.object.anchor.file {
        finding = finding.with_related(subject.object.anchor, format!("the {kind} is sent from here"));
    }
    if let Some(declaration) = fault.declared_at {
        finding = finding.with_related(declaration, "the CRD declares it here");
    }
    let repair = fault.misspelling.map(|it| Repair::Respell { span: fault.span, old: it.written, new: it.meant });
    finding.repairs.extend(repair);
    finding
}

use kubestage_kinds::builtin::{Builtin, current_api_version};
use kubestage_kinds::{catalog, preferred_version};

use super::fault::may_come_unseen;
use super::schema::version_change;
use crate::check::Subject;
use crate::connected::Connected;
use crate::resolve::definition;
use crate::{Code, Finding};

pub const EXPLANATION: &str = r#"The kind exists, but not at that version.

A CRD serves only the versions that it lists with `served: true`. The tools report this with the same words as a
missing CRD. A version of a built-in kind may also be newer than the target release.

Use a version that is served, or install a release of the operator that serves yours. Fields often differ between
versions. Where only the connected cluster says so, the severity is that of `crd-not-installed`.

It is information where nothing ties the object to that copy of the CRD, and the copy is a test's, or is older and lies
in a distant folder, or a chart that cannot be seen into may bring another.

The fix changes `apiVersion`, and is offered only where the object is valid at the new version as it stands."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    if let Some(builtin) = subject.kind.builtin {
        let gvk = &subject.object.gvk;
        // A cluster serves the alpha and beta versions of its release only if it is told to.
        let is_optional = gvk.version.contains("alpha") || gvk.version.contains("beta");
        let cluster = is_optional.then(|| subject.cx.resolver.cluster(subject.unit, &gvk.name.group)).flatten();
        // With another target release, the cluster is about to be upgraded.
        let cluster = cluster.filter(|it| it.snapshot.release == Some(subject.cx.environment.release));
        return check_builtin(subject, builtin).or_else(|| check_cluster(subject, cluster?));
    }
    let gvk = &subject.object.gvk;
    if subject.kind.kept_by_cluster().is_some_and(|it| it.may_serve(&gvk.version)) {
        return None;
    }
    if subject.kind.deciding().next().is_none() {
        return check_cluster(subject, subject.kind.cluster?).filter(|_| !may_come_unseen(subject));
    }
    if subject
        .kind
        .deciding()
        .any(|(_, it)| definition(it).is_none_or(|it| it.may_serve(&gvk.version) || it.served.is_empty()))
    {
        return None;
    }
    let is_unrelated = subject.kind.is_unrelated();
    if is_unrelated && catalog::find_kind(&gvk.name).is_some_and(|it| it.definition.served.contains(&gvk.version)) {
        return None;
    }
    let (unit, provision) = subject.kind.deciding().next()?;
    let served = preferred_version(&definition(provision)?.served)?;
    let finding =
        finding(subject, &format!("the CRD in `{}` does not serve", unit.name), Some(gvk.api_version_at(served)));
    let finding = finding.with_related(provision.span, "the CRD comes from here");
    let is_doubtful = is_unrelated
        && (subject.kind.is_only_in_fixtures() || may_come_unseen(subject) || is_ahead_of_distant_copies(subject));
    Some(if is_doubtful {
        finding.doubted("Nothing says that the cluster gets this copy of the CRD.")
    } else {
        finding
    })
}

/// Whether the version is later than all of the workspace's, and no copy of the CRD lies in or below the folder above
/// the object's. Such a copy is likely left from an earlier release, or made for another cluster.
fn is_ahead_of_distant_copies(subject: &Subject) -> bool {
    let version = &subject.object.gvk.version;
    let surroundings = subject.cx.run.anchor.ancestors().nth(2);
    subject.kind.elsewhere.iter().all(|copy| {
        let served = definition(copy.provision()).into_iter().flat_map(|it| &it.served);
        let versions: Vec<_> = served.chain([version]).cloned().collect();
        preferred_version(&versions) == Some(version) && surroundings.is_some_and(|it| !copy.run.anchor.starts_with(it))
    })
}

fn check_cluster(subject: &Subject, cluster: Connected) -> Option<Finding> {
    let gvk = &subject.object.gvk;
    let definition = Some(&cluster.find(&gvk.name)?.definition).filter(|it| !it.may_serve(&gvk.version))?;
    let served = preferred_version(&definition.served).map(|version| gvk.api_version_at(version));
    Some(finding(subject, &format!("{cluster} does not serve"), served).at_most(cluster.weight()))
}

fn check_builtin(subject: &Subject, builtin: &Builtin) -> Option<Finding> {
    let (gvk, release) = (&subject.object.gvk, subject.cx.environment.release);
    let cause = match builtin.version(&gvk.version) {
        Some(version) => format!(
            "the target is Kubernetes {release}, and only {} introduced",
            version.introduced.filter(|it| *it > release)?
        ),
        // Alpha versions come and go too fast for our table to be sure of them.
        None if gvk.version.contains("alpha") => return None,
        None => "Kubernetes does not serve".into(),
    };
    Some(finding(subject, &cause, current_api_version(&gvk.name, release)))
}

fn finding(subject: &Subject, cause: &str, served: Option<String>) -> Finding {
    let (gvk, command) = (&subject.object.gvk, subject.resolving_command());
    let advice = served.as_ref().map(|it| format!(" Use `{it}`.")).unwrap_or_default();
    let message = format!("{command} fails: {cause} {} at `{}`.{advice}", gvk.name.kind, gvk.api_version());
    let repairs = served.and_then(|served| version_change(subject, &served)).into_iter().collect();
    Finding {
        span: subject.object.place_of(&["apiVersion"]),
        repairs,
        ..subject.finding(Code::VersionNotServed, message)
    }
}

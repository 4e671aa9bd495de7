use kubestage_kinds::catalog;

use super::fault::{may_come_unseen, unseen_namesakes};
use crate::check::Subject;
use crate::{Code, Finding, Severity};

pub const EXPLANATION: &str = r#"Nothing in the workspace installs the kind, and no connected cluster has it.

With no cluster to ask, it is information: the cluster may have the CRD from elsewhere. If the connected cluster lacks
the kind, it is an error where that context was chosen, by a flag, a setting or the run itself, and a warning where it
is merely the current one. It stays information for a run that targets or creates another cluster, and for a saved
snapshot.

Objects that wait for an installer that cannot be seen into are not reported. Nor are kinds that a managed platform
brings, unless the cluster lacks them."#;

pub fn check(subject: &Subject) -> Option<Finding> {
    if subject.kind.is_preinstalled {
        return None;
    }
    let (kind, name) = (subject.kind, &subject.object.gvk.name);
    let cluster = kind.cluster.filter(|it| it.knows_all_of(&name.group));
    let is_surely_lacking = cluster.is_some_and(|it| it.snapshot.is_live);
    let is_accounted_for = kind.builtin.is_some()
        || kind.served.is_some()
        || kind.deciding().next().is_some()
        || !is_surely_lacking && catalog::platforms().iter().any(|platform| platform.brings(&name.group))
        || subject.cx.engine.follows_unseen(&subject.need_for_kind())
        || unseen_namesakes(subject).next().is_some();
    if is_accounted_for {
        return None;
    }
    let origin = kind.catalog.map(|known| format!(" It comes with {}.", known.operator.name)).unwrap_or_default();
    let (message, severity) = match cluster {
        Some(cluster) if is_surely_lacking && !may_come_unseen(subject) => {
            let command = subject.resolving_command();
            (format!("{command} fails: {cluster} lacks {name}, and nothing here installs that CRD."), cluster.weight())
        }
        Some(cluster) => {
            (format!("Nothing here is known to install {name}, and {cluster} lacks it."), Severity::Information)
        }
        None => {
            (format!("Nothing here installs {name}, so the cluster must have that CRD already."), Severity::Information)
        }
    };
    Some(subject.finding(Code::CrdNotInstalled, message + &origin).at_most(severity))
}

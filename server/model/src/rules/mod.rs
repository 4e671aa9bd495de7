//! The rules, a file each. A file holds the rule's manual page, its check and its message.

mod cluster_needed_at_plan;
mod crd_in_same_apply;
mod crd_needed_at_plan;
mod crd_not_installed;
mod crds_disabled;
mod dependency_cycle;
mod deprecated_api;
mod fault;
mod forbidden_status;
mod ignored_documents;
mod invalid_crd;
mod missing_dependency;
mod namespace_order;
mod removed_api;
mod schema;
mod scope;
mod syntax;
mod unknown_at_plan;
mod unknown_kind;
mod unsupported_type;
mod version_not_served;
mod webhook_order;

use crate::check::{RunContext, Subject};
use crate::{Finding, UnitId};
pub use syntax::finding as syntax_finding;
pub use unsupported_type::finding as unsupported_type_finding;

macro_rules! rules {
    ($($module:ident: $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$variant => $name,)*
                }
            }

            /// Markdown whose first paragraph is a one-sentence summary.
            pub fn explanation(self) -> &'static str {
                match self {
                    $(Code::$variant => $module::EXPLANATION,)*
                }
            }
        }
    };
}

rules! {
    crd_needed_at_plan: CrdNeededAtPlan = "crd-needed-at-plan",
    missing_dependency: MissingDependency = "missing-dependency",
    crd_in_same_apply: CrdInSameApply = "crd-in-same-apply",
    crds_disabled: CrdsDisabled = "crds-disabled",
    cluster_needed_at_plan: ClusterNeededAtPlan = "cluster-needed-at-plan",
    unknown_at_plan: UnknownAtPlan = "unknown-at-plan",
    namespace_order: NamespaceOrder = "namespace-order",
    webhook_order: WebhookOrder = "webhook-order",
    dependency_cycle: DependencyCycle = "dependency-cycle",
    unknown_kind: UnknownKind = "unknown-kind",
    crd_not_installed: CrdNotInstalled = "crd-not-installed",
    version_not_served: VersionNotServed = "version-not-served",
    removed_api: RemovedApi = "removed-api",
    deprecated_api: DeprecatedApi = "deprecated-api",
    forbidden_status: ForbiddenStatus = "forbidden-status",
    scope: Scope = "scope",
    schema: Schema = "schema",
    invalid_crd: InvalidCrd = "invalid-crd",
    ignored_documents: IgnoredDocuments = "ignored-documents",
    unsupported_type: UnsupportedType = "unsupported-type",
    syntax: Syntax = "syntax",
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// One sentence.
    pub fn summary(self) -> &'static str {
        self.explanation().lines().next().unwrap_or_default()
    }

    /// Whether the fault lies in when things happen, rather than in an object itself.
    pub fn is_about_order(self) -> bool {
        self <= Code::DependencyCycle
    }

    /// Whether learning of one more installer can end the finding.
    pub fn depends_on_installers(self) -> bool {
        self <= Code::VersionNotServed
    }
}

pub(crate) fn check_run(cx: &RunContext) -> Vec<Finding> {
    dependency_cycle::check(cx)
}

pub(crate) fn check_unit(cx: &RunContext, unit: UnitId) -> Vec<Finding> {
    let findings = [
        cluster_needed_at_plan::check(cx, unit),
        unknown_at_plan::check(cx, unit),
        ignored_documents::check(&cx.run[unit]),
    ];
    findings.into_iter().flatten().collect()
}

pub(crate) fn check_object(subject: &Subject) -> impl Iterator<Item = Finding> + use<> {
    // A kind that cannot be had has one cause, so the first of these that finds one speaks.
    let kind_rules = [
        removed_api::check,
        version_not_served::check,
        deprecated_api::check,
        crd_needed_at_plan::check,
        missing_dependency::check,
        crd_in_same_apply::check,
        crds_disabled::check,
        unknown_kind::check,
        webhook_order::check,
        missing_dependency::check_strangers,
        crd_not_installed::check,
    ];
    let on_kind = kind_rules.iter().find_map(|rule| rule(subject)).map(|it| subject.lowered_by_cluster(it));
    [on_kind, namespace_order::check(subject), scope::check(subject), forbidden_status::check(subject)]
        .into_iter()
        .flatten()
        .chain(schema::check(subject))
}

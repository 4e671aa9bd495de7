use kubestage_kinds::GroupKind;

use crate::Sending;

/// How a tool treats the objects that it sends, and its own words for messages. Rules read this, never a name.
#[derive(Debug)]
pub struct Tool {
    /// What sends the objects: "`kubernetes_manifest`".
    pub sender: &'static str,
    /// The command that plans: "`terraform plan`".
    pub plan: &'static str,
    /// The command that applies: "`terraform apply`".
    pub apply: &'static str,
    /// How an edge is written: "`depends_on`".
    pub edge: &'static str,
    /// How an edge to a unit of another [plan](crate::Unit::plan) is written.
    pub edge_between_plans: &'static str,
    /// Sentences on what to do when a plan needs something that the same run makes.
    pub plan_advice: &'static str,
    /// Sentences on what to do when one unit holds both an object and its CRD.
    pub unit_advice: &'static str,
    /// It tries out all objects of a unit before it applies any, so one missing kind holds back the others for good.
    pub dry_runs: bool,
    pub namespaces: NamespaceRule,
    pub status: StatusRule,
    /// A unit that retries does so after a webhook's refusal too, and not only for a missing kind or namespace.
    pub retries_webhooks: bool,
    /// How an object reaches the API server, which decides what its schema accepts.
    pub sending: Sending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamespaceRule {
    /// A missing namespace is filled in, and a needless one ignored.
    Lenient,
    /// A namespaced object must have one, and a needless one is ignored.
    Required,
    /// A namespaced object must have one, and a cluster-scoped object must not.
    Exact,
}

/// What becomes of a manifest with a top-level `status`.
#[derive(Clone, Copy, Debug)]
pub enum StatusRule {
    Accepted,
    Refused,
    /// Only these kinds are refused, so the finding goes on the key rather than on what sends it.
    RefusedOn(fn(&GroupKind) -> bool),
}

impl Tool {
    /// A base for the tools of front ends, which override what differs.
    pub const LENIENT: Tool = Tool {
        sender: "the tool",
        plan: "the plan",
        apply: "the apply",
        edge: "a dependency",
        edge_between_plans: "a dependency",
        plan_advice: "Apply it in a later stage.",
        unit_advice: "Apply the CRD in an earlier step.",
        dry_runs: false,
        namespaces: NamespaceRule::Lenient,
        status: StatusRule::Accepted,
        retries_webhooks: true,
        sending: Sending::CREATE,
    };
}

//! How each kind of resource sends its objects.

use kubestage_model::{NamespaceRule, Sending, StatusRule, Tool};

pub static TERRAFORM: Tool = Tool {
    sender: "Terraform",
    plan: "`terraform plan`",
    apply: "`terraform apply`",
    edge: "`depends_on`",
    edge_between_plans: "a dependency to its `terragrunt.hcl`",
    plan_advice: "`depends_on` does not help. Apply it from a later root.",
    unit_advice: "Its instances start together, so give the CRDs a resource of their own, and depend on that.",
    ..Tool::LENIENT
};

pub static KUBERNETES_MANIFEST: Tool = Tool {
    sender: "`kubernetes_manifest`",
    plan_advice: "`depends_on` does not help. Use `kubectl_manifest`, or apply it from a later root.",
    namespaces: NamespaceRule::Exact,
    status: StatusRule::Refused,
    sending: Sending { converts_scalars: true, drops_nulls: true, ..Sending::SERVER_SIDE },
    ..TERRAFORM
};

pub static KUBECTL_MANIFEST: Tool = Tool {
    sender: "`kubectl_manifest`",
    sending: Sending { drops_unknown_fields: true, ..Sending::CLIENT_SIDE },
    ..TERRAFORM
};

pub static KUBECTL_MANIFEST_SERVER_SIDE: Tool = Tool { sending: Sending::SERVER_SIDE, ..KUBECTL_MANIFEST };

pub static HELM_RELEASE: Tool = Tool {
    sender: "Helm",
    plan_advice: "The provider's `manifest` experiment installs the chart as a dry run, and `depends_on` does not \
                  help. Turn the experiment off, or apply the release from a later root.",
    unit_advice: "Helm resolves every template before it creates any, so the CRD belongs in `crds/` or in a \
                  release of its own.",
    ..TERRAFORM
};

pub static LOCAL_EXEC: Tool = Tool {
    sender: "kubectl",
    unit_advice: "Apply the CRD in an earlier command.",
    sending: Sending::CLIENT_SIDE,
    ..TERRAFORM
};

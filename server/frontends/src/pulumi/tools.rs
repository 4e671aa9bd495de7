//! How each class of Pulumi's resources sends its objects.

use kubestage_kinds::{GroupKind, builtin};
use kubestage_model::{Sending, StatusRule, Tool};

pub static PROVIDER: Tool = Tool {
    sender: "Pulumi",
    plan: "`pulumi preview`",
    apply: "`pulumi up`",
    edge: "`dependsOn`",
    plan_advice: "`dependsOn` does not help: below 4.32.0, the Kubernetes provider foresees only the CRDs of its own \
                  ConfigFiles, ConfigGroups and Charts whose inputs are all known. Raise it to 4.32.0 or later.",
    unit_advice: "Install the CRD with a resource of its own, and depend on that.",
    retries_webhooks: false,
    sending: Sending { drops_nulls: true, prunes_builtins: true, ..Sending::SERVER_SIDE },
    ..Tool::LENIENT
};

/// Below 4.0.0 it checks each object against the cluster's schema, and so refuses an unknown field.
pub static OLD_PROVIDER: Tool = Tool { sending: Sending { prunes_builtins: false, ..PROVIDER.sending }, ..PROVIDER };

/// A component that the preview skips, and that then meets what the provider discovered at its start.
pub static STALE_DISCOVERY: Tool = Tool {
    plan: "`pulumi up`",
    plan_advice: "`dependsOn` does not help: below 4.32.0, the Kubernetes provider keeps the list of kinds that it saw \
                  at the start. Raise it to 4.32.0 or later.",
    ..PROVIDER
};

pub static RELEASE: Tool = Tool {
    sender: "Helm",
    unit_advice: "Helm resolves the kinds of all templates before it creates any, so move the CRD to `crds/`.",
    sending: Sending::CREATE,
    ..PROVIDER
};

pub static COMMAND: Tool = Tool { apply: PROVIDER.apply, edge: PROVIDER.edge, ..crate::kubectl::KUBECTL };

pub static SDK_BUNDLE: Tool = Tool {
    unit_advice: "It creates its objects in no order. `yaml/v2`, `kustomize/v2` and `helm.sh/v4` put CRDs first.",
    ..PROVIDER
};

/// Python passes the keys of a built-in object to its class as keywords.
pub static PYTHON_BUNDLE: Tool = Tool {
    sender: "the Python SDK",
    status: StatusRule::RefusedOn(|kind| is_builtin(kind) && !is_crd(kind)),
    ..SDK_BUNDLE
};

pub static OLD_PYTHON_BUNDLE: Tool =
    Tool { status: StatusRule::RefusedOn(is_builtin), sending: OLD_PROVIDER.sending, ..PYTHON_BUNDLE };

fn is_builtin(kind: &GroupKind) -> bool {
    builtin::find(kind).is_some()
}

pub fn is_crd(kind: &GroupKind) -> bool {
    kind.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

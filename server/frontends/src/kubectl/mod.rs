//! Manifests that kubectl applies.

mod loose;
mod script;
mod url;

use kubestage_model::{Contents, Sending, Timing, Tool};
use kubestage_syntax::Value;

pub use loose::LooseFiles;
pub use script::run_script;
pub use url::published_at;

pub static KUBECTL: Tool = Tool {
    sender: "kubectl",
    apply: "`kubectl apply`",
    unit_advice: "kubectl resolves every kind before it creates anything, so apply the CRD from a file of its own first.",
    sending: Sending::CLIENT_SIDE,
    ..Tool::LENIENT
};

/// One `kubectl apply`, which resolves every kind and then creates the objects in their order.
pub fn apply<'a>(manifests: impl IntoIterator<Item = &'a Value>) -> Contents {
    let mut contents = Contents::default();
    for (step, manifest) in (1..).zip(manifests.into_iter().flat_map(unwrap_list)) {
        contents.add_manifest(manifest, Timing { lane: 0, looked_up: 0, created: step });
    }
    contents
}

fn unwrap_list(manifest: &Value) -> &[Value] {
    let is_list = manifest.str_at(&["kind"]).is_some_and(|kind| kind.ends_with("List"));
    manifest.get("items").filter(|_| is_list).and_then(Value::as_list).unwrap_or(std::slice::from_ref(manifest))
}

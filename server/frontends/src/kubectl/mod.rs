//! Manifests that kubectl applies.

mod commands;
mod json;
mod loose;
mod placeholders;
mod procedure;
mod repair;
mod script;
mod scripts;
mod separate;
mod url;

use std::path::Path;

use kubestage_model::{Contents, Sending, Timing, Tool};
use kubestage_syntax::Value;

pub use loose::LooseFiles;
pub(crate) use loose::is_manifest;
use placeholders::is_disguised_template;
pub(crate) use placeholders::{has_token, is_placeholder, is_template, map_strings, masked, substitute};
pub(crate) use procedure::applying;
pub(crate) use repair::Repairs;
pub use script::run_script;
pub(crate) use scripts::PREPARES;
pub use scripts::{Scripts, commands_of};
pub use url::published_at;

pub static KUBECTL: Tool = Tool {
    sender: "kubectl",
    apply: "`kubectl apply`",
    unit_advice: "kubectl resolves every kind before it creates anything, so apply the CRD from a file of its \
                  own first.",
    sending: Sending::CLIENT_SIDE,
    ..Tool::LENIENT
};

pub(crate) static SERVER_SIDE: Tool = Tool { sending: Sending::SERVER_SIDE, ..KUBECTL };
/// With `--validate` off. A server-side apply refuses an unknown field all the same.
pub(crate) static UNVALIDATED: Tool =
    Tool { sending: Sending { drops_unknown_fields: true, ..KUBECTL.sending }, ..KUBECTL };

/// One `kubectl apply`, which resolves every kind and then creates the objects in their order.
pub fn apply<'a>(manifests: impl IntoIterator<Item = &'a Value>) -> Contents {
    let mut contents = Contents::default();
    add_in_order(manifests, &mut 0, &mut contents);
    contents
}

/// Adds more objects to one `kubectl apply`, whose latest was created in `step`.
pub(crate) fn add_in_order<'a>(
    manifests: impl IntoIterator<Item = &'a Value>,
    step: &mut u32,
    contents: &mut Contents,
) {
    for manifest in manifests.into_iter().flat_map(unwrap_list) {
        *step += 1;
        contents.add_manifest(manifest, Timing { lane: 0, looked_up: 0, created: *step });
    }
}

/// Whether kubectl takes the file when it is given its folder.
pub(crate) fn has_manifest_extension(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json")
}

pub(crate) fn is_crd(manifest: &Value) -> bool {
    manifest.str_at(&["kind"]) == Some("CustomResourceDefinition")
}

pub(crate) fn unwrap_list(manifest: &Value) -> &[Value] {
    let is_list = manifest.str_at(&["kind"]).is_some_and(|kind| kind.ends_with("List"));
    manifest.get("items").filter(|_| is_list).and_then(Value::as_list).unwrap_or(std::slice::from_ref(manifest))
}

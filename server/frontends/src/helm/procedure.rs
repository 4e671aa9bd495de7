use std::path::Path;

use kubestage_model::{Contents, Procedure, Provided, Role, Staging};

/// The command that installs the chart in `folder`. `None` for one that renders nothing, as a library does.
pub(super) fn installing(folder: &Path, name: &str, contents: &Contents) -> Option<Procedure> {
    let is_empty = contents.provisions.is_empty() && contents.objects.iter().all(|it| it.role == Role::Record);
    let serves_webhook = contents.provisions.iter().any(|it| matches!(it.what, Provided::Webhook { .. }));
    let words = ["helm", "upgrade", "--install", "--dependency-update"].into_iter();
    let words = words.chain(serves_webhook.then_some("--wait")).chain([name, "."]);
    let is_name = name.starts_with(|it: char| it.is_ascii_alphanumeric());
    (is_name && !is_empty).then(|| Procedure { staging: Staging::Repetition, ..Procedure::new(folder, words) })
}

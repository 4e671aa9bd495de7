use kubestage_kinds::catalog;
use kubestage_model::{Contents, Provided, Timing, Unevaluated};
use kubestage_syntax::{Span, Text};

/// What applying the manifests at a URL brings, all with one `timing`.
pub fn published_at(url: &Text, span: Span, timing: Timing) -> Contents {
    let mut contents = Contents::default();
    match catalog::find_url(url.as_str()) {
        Some(known) => contents.add_installation(&known.installation, span, timing, |_| Some(timing)),
        None => {
            contents
                .unevaluated
                .push(Unevaluated { span, reason: "it is downloaded from a URL that the catalog lacks".into() });
            let path = url.as_str().split(['?', '#']).next().unwrap_or_default().splitn(4, '/').nth(3);
            contents.provide(Provided::Unseen { hint: path.unwrap_or_default().into() }, span, timing);
        }
    }
    contents
}

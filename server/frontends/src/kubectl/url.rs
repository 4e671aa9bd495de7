//! Manifests at a URL: as `kubestage pull` brought them, else as the catalog knows them.

use kubestage_kinds::catalog;
use kubestage_model::{Contents, Download, Provided, Timing, Unevaluated};
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Cached, Span, Text, decode};

use crate::Context;

/// What applying the manifests at a URL brings, all with one `timing`.
pub fn published_at(url: &Text, span: Span, timing: Timing, cx: &Context) -> Contents {
    let download = (!url.has_holes()).then(|| Download::Manifests { url: url.as_str().into() });
    let pulled = download.as_ref().and_then(|it| pulled(&it.cached()?, span, timing, cx));
    let is_pulled = pulled.is_some();
    let mut contents = pulled.unwrap_or_default();
    contents.downloads.extend(download);
    match catalog::find_url(url.as_str()) {
        Some(mut known) if is_pulled => {
            known.installation.keep_what_manifests_hide();
            contents.add_installation(&known.installation, span, timing, |_| Some(timing));
        }
        Some(known) => contents.add_installation(&known.installation, span, timing, |_| Some(timing)),
        None if is_pulled => {}
        None => {
            contents
                .unevaluated
                .push(Unevaluated { span, reason: "it is downloaded from a URL that the catalog lacks".into() });
            let public = Download::public_url(url.as_str());
            let path = public.splitn(4, '/').nth(3);
            contents.provide(Provided::Unseen { hint: path.unwrap_or_default().into() }, span, timing);
        }
    }
    contents
}

fn pulled(file: &Cached, span: Span, timing: Timing, cx: &Context) -> Option<Contents> {
    let parsed = cx.memo(file, |cx| {
        let text = Text::computed(&decode(Option::clone(&cx.reader.read_cached(file))?), Span::default());
        let mut contents = Contents::default();
        for document in yaml::parse(&text, Dialect::Kubectl) {
            if document.error.is_some() {
                return None;
            }
            contents.add_manifest(&document.value, Timing::default());
        }
        // What is inside a published manifest is not the user's to mend.
        contents.objects.iter_mut().for_each(|object| object.body = None);
        Some(contents).filter(|it| !it.objects.is_empty())
    });
    let mut contents = Option::clone(&parsed)?;
    contents.objects.iter_mut().for_each(|object| (object.span, object.anchor) = (span, span));
    contents.provisions.iter_mut().for_each(|provision| provision.span = span);
    contents.unevaluated.iter_mut().for_each(|unevaluated| unevaluated.span = span);
    contents.timings().for_each(|it| *it = timing);
    Some(contents)
}

use std::path::Path;

use kubestage_model::Contents;

use super::{Release, TEMPLATE_TIMING};
use crate::Context;

pub(super) fn install(_path: &Path, release: &Release, _cx: &Context) -> Contents {
    let mut contents = Contents::default();
    contents.add_unevaluated(release.span, "local charts are not evaluated", TEMPLATE_TIMING);
    contents
}

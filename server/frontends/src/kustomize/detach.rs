//! Takes files and folders out of the kustomizations that list them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::{Entry, SourceFile, TextEdit, Value, normalize, relative_path, yaml};

use super::{INCLUSIONS, build, fields_of, file_in};
use crate::Context;
use crate::kubectl::is_crd;
use crate::written::{Extract, new_file, own_file, remove_items};

/// One list of resources.
struct Listing {
    file: Arc<SourceFile>,
    list: Entry,
}

/// The CRDs of a build, in kustomizations of their own.
#[derive(Default)]
pub(crate) struct Detached {
    pub edits: Vec<TextEdit>,
    pub folders: Vec<PathBuf>,
    /// As they are built there.
    pub crds: Vec<Value>,
}

/// A kustomization of CRDs alone is no longer included. Other CRDs go to a `crds/` beside the one that lists them.
pub(crate) fn detach_crds(root: &Path, cx: &Context) -> Option<Detached> {
    let only_crds = |folder: &Path| {
        let built = build(folder, Default::default(), cx);
        let is_pure = built.manifests().all(is_crd) && built.remote.objects.is_empty();
        (is_pure && built.manifests().next().is_some()).then(|| Vec::from_iter(built.manifests().cloned()))
    };
    let mut detached = Detached::default();
    for listing in listings(vec![root.to_owned()], |folder| only_crds(folder).is_none(), cx) {
        let (home, mut names, mut unlisted) = (listing.file.folder(), Vec::new(), Vec::new());
        let candidates = ["crds", "crds-2", "crds-3"].map(|name| home.join(name));
        let target = candidates.into_iter().find(|it| file_in(it, cx).is_none())?;
        for path in listing.paths() {
            if let Some(crds) = file_in(&path, cx).and_then(|_| only_crds(&path)) {
                detached.crds.extend(crds);
                detached.folders.push(path.clone());
                unlisted.push(path);
                continue;
            }
            let Some(file) = cx.reader.peek(&path).ok().and_then(|it| own_file(it.id, cx)) else { continue };
            let Some(extract) = Extract::new(&file, is_crd) else { continue };
            if extract.takes_all() && path.starts_with(&target) {
                names.push(relative_path(&path, &target));
            } else {
                names.push(new_file(&target, file.name(), &extract.text, &mut detached.edits, cx)?);
                detached.edits.push(extract.removal.clone());
            }
            unlisted.extend(extract.takes_all().then_some(path));
            detached.crds.extend(extract.manifests);
        }
        detached.edits.extend(listing.without(&unlisted)?);
        if !names.is_empty() {
            detached.edits.push(new_kustomization(&target, &names, None, &listing.file.text, cx)?);
            detached.folders.push(target);
        }
    }
    Some(detached)
}

/// Takes `files` out of the kustomizations in and below `folder`, and those that these include.
pub(crate) fn unlist(folder: &Path, files: &[PathBuf], cx: &Context) -> Option<Vec<TextEdit>> {
    let mut roots = vec![folder.to_owned()];
    roots.extend(files.iter().flat_map(|it| it.ancestors()).filter(|it| it.starts_with(folder)).map(Path::to_owned));
    let edits = listings(roots, |_| true, cx).into_iter().map(|listing| listing.without(files));
    Some(edits.collect::<Option<Vec<_>>>()?.concat())
}

/// It takes the line ends of `model`.
pub(crate) fn new_kustomization(
    folder: &Path,
    resources: &[String],
    namespace: Option<&str>,
    model: &str,
    cx: &Context,
) -> Option<TextEdit> {
    let mut text = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n".to_owned();
    text.extend(namespace.map(|it| format!("namespace: {}\n", yaml::edit::string(it))));
    text += "resources:\n";
    text.extend(resources.iter().map(|it| format!("  - {}\n", yaml::edit::string(it))));
    Some(TextEdit::new(cx.reader.create(&folder.join("kustomization.yaml"), String::new())?.span, &text, model))
}

fn listings(mut pending: Vec<PathBuf>, enters: impl Fn(&Path) -> bool, cx: &Context) -> Vec<Listing> {
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    while let Some(folder) = pending.pop().filter(|_| seen.len() < INCLUSIONS) {
        let file = file_in(&folder, cx).and_then(|path| cx.reader.peek(&path).ok());
        let Some(file) = file.filter(|it| !seen.contains(&it.id) && enters(&folder)) else { continue };
        seen.push(file.id);
        let fields = fields_of(&file);
        for list in ["resources", "bases", "components"].iter().filter_map(|key| fields.entry(key)) {
            let listing = Listing { file: file.clone(), list: list.clone() };
            pending.extend(listing.paths());
            found.extend((list.key != "components").then_some(listing));
        }
    }
    found
}

impl Listing {
    fn path_of(&self, item: &Value) -> Option<PathBuf> {
        Some(normalize(&self.file.folder().join(item.as_str()?)))
    }

    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.list.value.items().iter().filter_map(|item| self.path_of(item))
    }

    fn without(&self, paths: &[PathBuf]) -> Option<Vec<TextEdit>> {
        if !self.paths().any(|it| paths.contains(&it)) {
            return Some(Vec::new());
        }
        remove_items(&self.file.text, &self.list, |it| self.path_of(it).is_some_and(|it| paths.contains(&it)), true)
    }
}

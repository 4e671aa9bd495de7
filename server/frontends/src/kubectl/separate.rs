//! Applies the CRDs of one `kubectl apply` in a step before it. kubectl deletes nothing that it is no longer given.

use std::path::{Path, PathBuf};

use kubestage_model::{Fix, Grade, Provided, Unit};
use kubestage_syntax::{FileId, TextEdit, Value, relative_path};

use super::{is_crd, masked};
use crate::Context;
use crate::kustomize::detach_crds;
use crate::written::{Extract, new_file, own_file};

/// CRDs that can be applied by themselves.
#[derive(Default)]
pub(super) struct Separation {
    pub edits: Vec<TextEdit>,
    /// Files, or the folders of kustomizations.
    pub paths: Vec<PathBuf>,
    pub crds: Vec<Value>,
}

impl Separation {
    /// A file with nothing but CRDs stays as it is.
    pub fn of_files(unit: &Unit, cx: &Context) -> Option<Separation> {
        let mut files: Vec<FileId> = definitions(unit).map(|crd| crd.span.file).collect();
        files.dedup();
        let mut separation = Separation::default();
        for file in
            files.into_iter().filter_map(|id| own_file(id, cx)).filter(|it| super::has_manifest_extension(&it.path))
        {
            let extract = Extract::new(&file, is_crd)?;
            if extract.takes_all() {
                separation.paths.push(file.path.to_path_buf());
            } else {
                let (stem, extension) = file.name().rsplit_once('.')?;
                let name = format!("{stem}-crds.{extension}");
                separation.paths.push(file.folder().join(new_file(
                    file.folder(),
                    &name,
                    &extract.text,
                    &mut separation.edits,
                    cx,
                )?));
                separation.edits.push(extract.removal);
            }
            separation.crds.extend(extract.manifests);
        }
        Some(separation)
    }

    pub fn of_kustomization(folder: &Path, cx: &Context) -> Option<Separation> {
        detach_crds(folder, cx).map(|it| Separation { edits: it.edits, paths: it.folders, crds: it.crds })
    }

    /// `None` unless it holds every CRD that the objects of `unit` need. Paths are shown from `folder`.
    pub fn into_fix(self, unit: &Unit, folder: &Path) -> Option<Fix> {
        let twin = |crd: &Value| {
            self.crds
                .iter()
                .find(|it| it.entry("kind").map(|it| it.key_span) == crd.entry("kind").map(|it| it.key_span))
        };
        let is_left = |what: &Provided| {
            matches!(what, Provided::Kind(kind) if kind.crd.as_ref().and_then(twin).is_none()
                && unit.contents.objects.iter().any(|it| it.gvk.name == kind.name))
        };
        if self.edits.is_empty() || unit.contents.provisions.iter().any(|it| is_left(&it.what)) {
            return None;
        }
        let differs = |built: &Value, moved: &Value, path: &[&str]| match (built.dig(path), moved.dig(path)) {
            (Some(built), Some(moved)) => masked(moved).equals(built) == Some(false),
            (built, moved) => built.is_some() != moved.is_some(),
        };
        let is_patched = |crd: &&Value| {
            twin(crd).is_some_and(|it| differs(crd, it, &["spec"]) || differs(crd, it, &["metadata", "annotations"]))
        };
        if let Some(crd) = definitions(unit).find(is_patched) {
            let name = crd.str_at(&["metadata", "name"]).unwrap_or("one");
            return Some(Fix::refusal(format!("The CRDs cannot be applied by themselves: the build changes {name}")));
        }
        let names: Vec<String> = self.paths.iter().map(|path| format!("`{}`", relative_path(path, folder))).collect();
        let title = format!("Apply the CRDs first, from {}", names.join(" and "));
        Some(Fix { title, grade: Grade::Unsafe, edits: self.edits })
    }
}

fn definitions(unit: &Unit) -> impl Iterator<Item = &Value> {
    unit.contents.provisions.iter().filter_map(|it| it.what.definition()?.crd.as_ref())
}

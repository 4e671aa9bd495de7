//! From a kind to its CRD and its installer, from a field to its declaration, and back to the objects.

use std::path::PathBuf;

use kubestage_syntax::{FileId, SourceFile, Span, Value};

use crate::Workspace;
use crate::cursor::Cursor;
use crate::hover::Meaning;
use crate::installers::Installer;
use crate::site::{Site, Step};

impl Workspace {
    pub fn definitions(&self, file: FileId, offset: u32) -> Vec<Definition> {
        let find = || {
            let file = self.navigable(file)?;
            let cursor = Cursor::at(&file, offset as usize)?;
            let site = self.site(file.id, &cursor)?;
            match self.meaning(&cursor, &site)? {
                Meaning::Kind(gvk) => {
                    let known = self.look_up(site.holder, &gvk);
                    let heads = known.installers.iter().map(|(run, unit)| run[*unit].span).filter(|it| !it.is_empty());
                    let mut spans: Vec<Span> = Vec::new();
                    for span in known.crd.into_iter().chain(heads) {
                        spans.extend(Some(span).filter(|span| !spans.contains(span)));
                    }
                    let copy =
                        known.copy.map(|path| Definition::Copy { path: path.to_owned(), route: Route::default() });
                    Some(copy.into_iter().chain(spans.into_iter().map(Definition::At)).collect())
                }
                Meaning::Field { parent, name } => {
                    let span = parent.property(name)?.span;
                    Some(vec![span.map(Definition::At).or_else(|| self.field_in_copy(&site, name))?])
                }
            }
        };
        find().unwrap_or_default()
    }

    /// The objects that need what the installer or the CRD at `offset` brings, or else those of the kind there.
    pub fn references(&self, file: FileId, offset: u32) -> Vec<Span> {
        let Some(file) = self.navigable(file) else { return Vec::new() };
        let offset = file.text.floor_char_boundary(offset as usize);
        let of_installer = |it: Installer| self.uses(it.kinds.iter().copied()).of(&it);
        let of_kind = || {
            let cursor = Cursor::at(&file, offset)?;
            let Meaning::Kind(gvk) = self.meaning(&cursor, &self.site(file.id, &cursor)?)? else { return None };
            Some(self.uses([&gvk.name]).all())
        };
        let spans = self.installer_at(&file, offset).map(of_installer).or_else(of_kind);
        let spans = spans.or_else(|| self.installer_around(&file, offset).map(of_installer));
        let mut spans = Vec::from_iter(spans.unwrap_or_default());
        spans.sort_by_cached_key(|span| (self.files.path(span.file), span.start));
        spans
    }

    /// The installer in whose declaration or manifest `offset` lies.
    fn installer_around(&self, file: &SourceFile, offset: usize) -> Option<Installer<'_>> {
        let extent = crate::extent::around(file, offset);
        self.installers_in(file.id).into_iter().find(|it| extent.contains(&(it.span.start as usize)))
    }

    fn field_in_copy(&self, site: &Site, name: &str) -> Option<Definition> {
        let gvk = site.gvk.as_ref()?;
        let keys = site.path.iter().map(|step| if let Step::Key(key) = step { Some(key.to_string()) } else { None });
        let route = Route { version: gvk.version.to_string(), steps: keys.chain([Some(name.to_owned())]).collect() };
        Some(Definition::Copy { path: self.look_up(site.holder, gvk).copy?.to_owned(), route })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Definition {
    At(Span),
    /// In the copy of a cluster's CRD, which lies outside the workspace.
    Copy {
        path: PathBuf,
        route: Route,
    },
}

/// The way to a field in a CRD.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Route {
    version: String,
    /// `None` leads to the items of a list.
    steps: Vec<Option<String>>,
}

impl Route {
    /// The key of the field in `crd`, or else the name of the kind.
    pub fn follow(&self, crd: &Value) -> Option<Span> {
        let field = || {
            let versions = crd.dig(&["spec", "versions"])?.items();
            let version = versions.iter().find(|it| it.str_at(&["name"]) == Some(&self.version))?;
            let mut node = version.get("schema")?.entry("openAPIV3Schema")?;
            for step in &self.steps {
                let property = |key| node.value.get("properties").and_then(|it| it.entry(key));
                node = match step {
                    Some(key) => property(key).or(node.value.entry("additionalProperties"))?,
                    None => node.value.entry("items")?,
                };
            }
            Some(node.key_span)
        };
        field().or_else(|| Some(crd.dig(&["spec", "names", "kind"])?.span))
    }
}

//! What there is to say about a field, a kind or an installer.

use std::path::Path;

use kubestage_kinds::schema::Schema;
use kubestage_kinds::{Gvk, Release, Scope, catalog};
use kubestage_model::{KnownKind, Origin, Run, UnitId};
use kubestage_syntax::{FileId, SourceFile, Span};

use crate::Workspace;
use crate::cursor::{Cursor, Slot};
use crate::describe::{self, counted, list};
use crate::installers::Installer;
use crate::site::{HEAD, Holder, Site, written_gvk};

const MOST_INSTALLERS: usize = 5;

#[derive(Debug)]
pub struct Hover {
    pub span: Span,
    /// Plain text with `code` in backticks.
    pub text: String,
}

/// What a word stands for.
pub(crate) enum Meaning<'a> {
    Kind(Gvk),
    Field { parent: &'a Schema, name: &'a str },
}

impl Workspace {
    pub fn hover(&self, file: FileId, offset: u32) -> Option<Hover> {
        let file = self.navigable(file)?;
        let offset = file.text.floor_char_boundary(offset as usize);
        let on_installer = self.installer_at(&file, offset).map(|it| (it.span, self.describe_installer(&it)));
        let (span, paragraphs) = match (on_installer, self.hover_on_word(&file, offset)) {
            (Some((_, first)), Some((span, second))) => (span, [first, second].concat()),
            (on_installer, on_word) => on_installer.or(on_word)?,
        };
        Some(Hover { span, text: paragraphs.join("\n\n") })
    }

    pub(crate) fn meaning<'a>(&'a self, cursor: &Cursor<'a>, site: &Site<'a>) -> Option<Meaning<'a>> {
        let frame = cursor.frame();
        let name = (cursor.slot != Slot::Other && !cursor.word.range.is_empty()).then_some(frame.current().key)?;
        // A reference to another object names a kind too.
        let named = if site.path.is_empty() { site.gvk.clone() } else { written_gvk(frame) };
        match named.filter(|_| HEAD[..2].contains(&name) && (site.path.is_empty() || cursor.slot == Slot::Value)) {
            Some(gvk) => Some(Meaning::Kind(gvk)),
            None => Some(Meaning::Field { parent: self.schema_at(site)?, name }),
        }
    }

    fn hover_on_word(&self, file: &SourceFile, offset: usize) -> Option<(Span, Vec<String>)> {
        let cursor = Cursor::at(file, offset)?;
        let site = self.site(file.id, &cursor)?;
        let paragraphs = match self.meaning(&cursor, &site)? {
            Meaning::Kind(gvk) => self.describe_kind(site.holder, &gvk, file.folder())?,
            Meaning::Field { parent, name } => {
                let need = if parent.required.iter().any(|it| it == name) { ", required" } else { "" };
                let head = format!("`{name}`: {}{need}", describe::type_of(parent.member(name)?));
                [head].into_iter().chain(describe::field(parent, name)).collect()
            }
        };
        Some((Span::new(file.id, cursor.word.range), paragraphs))
    }

    fn describe_kind(&self, holder: Option<Holder>, gvk: &Gvk, here: &Path) -> Option<Vec<String>> {
        let known = self.look_up(holder, gvk);
        let scope = match known.scope {
            Some(Scope::Namespaced) => ", namespaced",
            Some(Scope::Cluster) => ", cluster-scoped",
            None => "",
        };
        let mut facts = vec![format!("- Schema: {}", self.describe_schema(&known, known.origin?, here))];
        if !known.versions.is_empty() {
            facts.insert(0, format!("- Versions: {}", list(known.versions.iter().map(|it| format!("`{it}`")))));
        }
        for &(run, id) in known.installers.iter().take(MOST_INSTALLERS) {
            let (unit, is_own) = (&run[id], holder.is_some_and(|it| std::ptr::eq(it.run(), run)));
            let path = self.path_from(here, unit.span.file);
            let name = if unit.span.is_empty() { format!("`{path}`") } else { format!("`{}` in `{path}`", unit.name) };
            let stage = if is_own { self.stage_of(run, id) } else { Some("which is applied separately".into()) };
            facts.push(format!("- Installed by {}", [name].into_iter().chain(stage).collect::<Vec<_>>().join(", ")));
        }
        let staged = holder.filter(|it| self.stages_of(it.run()).is_some_and(|it| it.count() > 1));
        let stage = staged.and_then(|it| self.stage_of(it.run(), it.id));
        facts.extend(stage.map(|stage| format!("- This object is applied {stage}")));
        if known.installers.is_empty() && known.origin != Some(Origin::Builtin) {
            let operator = catalog::find_kind(&gvk.name).map(|it| format!(". It comes with {}", it.operator.name));
            facts.push(format!("- Nothing in this workspace installs it{}", operator.unwrap_or_default()));
        }
        let description = known.schema.and_then(|it| it.description()).map(|it| it.trim().to_owned());
        let head = format!("`{}` in `{}`{scope}", gvk.name.kind, gvk.api_version());
        Some([head].into_iter().chain(description).chain([facts.join("\n")]).collect())
    }

    fn describe_schema(&self, known: &KnownKind, origin: Origin, here: &Path) -> String {
        match (origin, known.crd) {
            _ if known.schema.is_none() && (origin == Origin::Builtin || known.crd.is_some()) => {
                "none for this version".into()
            }
            _ if known.schema.is_none() => {
                "none, so its fields are not checked. Run `kubestage pull`, or connect a cluster that has it".into()
            }
            (Origin::Builtin, _) => format!("built in, from Kubernetes {}", Release::NEWEST),
            (Origin::Cluster, _) => format!("from the cluster `{}`", known.context.unwrap_or_default()),
            (_, Some(crd)) => format!("from the CRD in `{}`", self.path_from(here, crd.file)),
            (_, None) => "from the CRD that its installer brings".into(),
        }
    }

    fn describe_installer(&self, installer: &Installer) -> Vec<String> {
        let holder = installer.holders[0];
        let name = &holder.unit().name;
        let stage = self.stage_of(holder.run(), holder.id).map(|it| format!(" {it}")).unwrap_or_default();
        let needs = counted(self.uses(installer.kinds.iter().copied()).of(installer).len(), "object");
        let groups = installer.kinds.chunk_by(|ours, theirs| ours.group == theirs.group);
        let groups = groups.map(|it| format!("- `{}`: {}", it[0].group, list(it.iter().map(|it| it.kind.to_string()))));
        vec![
            format!("`{name}` installs {}{stage}, needed by {needs}:", counted(installer.kinds.len(), "kind")),
            groups.collect::<Vec<_>>().join("\n"),
        ]
    }

    fn stage_of(&self, run: &Run, unit: UnitId) -> Option<String> {
        self.stages_of(run).map(|it| format!("in stage {} of {}", it.of(unit) + 1, it.count()))
    }

    /// The path of a file below the folder that it shares with `here`.
    fn path_from(&self, here: &Path, file: FileId) -> String {
        let path = self.files.path(file);
        here.ancestors().find_map(|folder| path.strip_prefix(folder).ok()).unwrap_or(&path).display().to_string()
    }
}

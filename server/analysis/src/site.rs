//! Which object a cursor is in, and where in it: from the model if a run sends it, and else from the text around.

use std::sync::LazyLock;

use kubestage_frontends::FRONT_ENDS;
use kubestage_kinds::Gvk;
use kubestage_kinds::catalog::EXTRA_MANIFEST_KEYS;
use kubestage_kinds::schema::Schema;
use kubestage_model::{KnownKind, Run, Served, Unit, UnitId, served_kinds};
use kubestage_syntax::{Entry, FileId, Span, Value};
use rustc_hash::FxHashMap;

use crate::Workspace;
use crate::cursor::{Cursor, Frame, Slot};
use crate::lowering::CheckedRun;

/// What every object starts with, in the usual order.
pub(crate) const HEAD: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub(crate) struct Site<'a> {
    pub holder: Option<Holder<'a>>,
    /// `None` while the object lacks its `apiVersion` or its `kind`.
    pub gvk: Option<Gvk>,
    /// From the top of the object to the collection that the cursor is in.
    pub path: Vec<Step<'a>>,
}

/// A unit, with its run.
#[derive(Clone, Copy)]
pub(crate) struct Holder<'a> {
    pub checked: &'a CheckedRun,
    pub id: UnitId,
}

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Item,
}

/// The keys around the cursor by where they start, each with the position of its frame.
struct Search<'a> {
    file: FileId,
    keys: FxHashMap<u32, (usize, &'a str)>,
    path: Vec<Step<'a>>,
    /// The innermost frame that was found in a body so far, and the way to it.
    best: Option<(usize, Vec<Step<'a>>)>,
}

impl Workspace {
    pub(crate) fn site<'a>(&'a self, file: FileId, cursor: &Cursor<'a>) -> Option<Site<'a>> {
        let modelled = self.site_in_model(file, cursor).or_else(|| self.site_in_declaration(file, cursor));
        let frames = &cursor.frames;
        let root = (0..frames.len()).rfind(|it| is_object(frames, *it));
        let root = root.or_else(|| frames.iter().position(|it| modelled.is_none() && starts_like_object(it)));
        let Some(root) = root else { return modelled };
        let path = steps(cursor, root);
        match modelled {
            // Otherwise the model knows only the object around this one.
            Some(site) if site.path.len() <= path.len() => Some(site),
            _ => {
                let holder = modelled.map_or_else(|| self.unit_above(file, cursor.word.range.start), |it| it.holder);
                Some(Site { holder, gvk: written_gvk(&frames[root]).or_else(|| self.likely_gvk(&frames[root])), path })
            }
        }
    }

    /// Where the text names the object's kind, or is about to, and so no span of the model has to be current.
    pub(crate) fn site_in_text<'a>(&'a self, file: FileId, cursor: &Cursor<'a>) -> Option<Site<'a>> {
        let root = (0..cursor.frames.len()).rfind(|it| is_object(&cursor.frames, *it))?;
        let (gvk, path) = (written_gvk(&cursor.frames[root]), steps(cursor, root));
        let names_kind = path.is_empty() && cursor.slot == Slot::Value && HEAD.contains(&cursor.frame().current().key);
        (gvk.is_some() || names_kind).then(|| Site {
            holder: self.unit_above(file, cursor.word.range.start),
            gvk,
            path,
        })
    }

    pub(crate) fn look_up<'a>(&'a self, holder: Option<Holder<'a>>, gvk: &Gvk) -> KnownKind<'a> {
        let known = KnownKind::new(gvk, holder.map(|it| (it.run(), it.id)), &self.index, &self.environment);
        // What comes out of an archive or a download has the span of whatever names that.
        let is_written = |span: &Span| {
            let file = self.files.get_or_empty(span.file);
            file.text.get(span.range()).is_some_and(|it| it.trim_matches(['"', '\'']) == gvk.name.kind)
        };
        KnownKind { crd: known.crd.filter(is_written), ..known }
    }

    pub(crate) fn served_kinds(&self) -> Vec<Served> {
        served_kinds(&self.index, &self.environment)
    }

    /// The schema of the collection that the cursor is in.
    pub(crate) fn schema_at<'a>(&'a self, site: &Site<'a>) -> Option<&'a Schema> {
        static ANY_OBJECT: LazyLock<Schema> = LazyLock::new(|| {
            let mut schema = Schema::default();
            schema.is_resource = true;
            schema
        });
        let root = site.gvk.as_ref().and_then(|gvk| self.look_up(site.holder, gvk).schema);
        site.path.iter().try_fold(root.unwrap_or(&ANY_OBJECT), |schema, step| step.follow(schema))
    }

    pub(crate) fn runs_reading(&self, file: FileId) -> impl Iterator<Item = &CheckedRun> {
        let reads_it = move |claimed: &[FileId]| claimed.binary_search_by_key(&file.0, |it| it.0).is_ok();
        self.lowerings().filter(move |it| reads_it(it.reads.claimed())).flat_map(|it| &it.runs)
    }

    pub(crate) fn units_reading(&self, file: FileId) -> impl Iterator<Item = Holder<'_>> {
        self.runs_reading(file).flat_map(Holder::all_in)
    }

    /// The unit that is declared last before `offset`, or else any that may use the file.
    pub(crate) fn unit_above(&self, file: FileId, offset: usize) -> Option<Holder<'_>> {
        self.units_reading(file).min_by_key(|holder| {
            let span = holder.unit().span;
            let is_declared_here = span.file == file && !span.is_empty();
            offset.checked_sub(span.start as usize).filter(|_| is_declared_here).unwrap_or(usize::MAX)
        })
    }

    /// Charts often compute an `apiVersion`, and a template that is switched off is not rendered.
    fn likely_gvk(&self, frame: &Frame) -> Option<Gvk> {
        let kind = frame.get("kind").filter(|it| !it.is_empty())?;
        self.served_kinds().into_iter().map(|it| it.gvk).find(|it| it.name.kind == kind)
    }

    /// Where the declaration names the kind, and no field has been written that the model could know.
    fn site_in_declaration<'a>(&'a self, file: FileId, cursor: &Cursor<'a>) -> Option<Site<'a>> {
        let holder = self.unit_above(file, cursor.word.range.start)?;
        let key = holder.checked.speller.as_ref()?.fields_key()?;
        let object = holder.unit().contents.objects.iter().find(|it| it.span == holder.unit().span)?;
        let root = (0..cursor.frames.len()).find(|it| key_above(&cursor.frames, *it) == Some(key))?;
        Some(Site { holder: Some(holder), gvk: Some(object.gvk.clone()), path: steps(cursor, root) })
    }

    fn site_in_model<'a>(&'a self, file: FileId, cursor: &Cursor<'a>) -> Option<Site<'a>> {
        let mut search = Search { file, keys: FxHashMap::default(), path: Vec::new(), best: None };
        for (position, frame) in cursor.frames.iter().enumerate().filter(|(_, frame)| !frame.is_list) {
            for member in &frame.members {
                // The span of a key may start at its quote.
                let starts = [member.start, member.start.saturating_sub(1)];
                search.keys.extend(starts.map(|start| (start as u32, (position, member.key))));
            }
        }
        let objects = self.units_reading(file).flat_map(|it| it.unit().contents.objects.iter().map(move |o| (it, o)));
        let mut objects: Vec<_> = objects.collect();
        let offset = cursor.word.range.start as u32;
        objects.sort_by_key(|(_, it)| (it.span.file != file, it.span.start.abs_diff(offset)));
        let mut found = None;
        for (holder, object) in objects {
            let depth = search.depth();
            object.body.iter().for_each(|body| search.visit(body));
            if search.depth() > depth {
                found = Some((holder, object));
            }
            // What lies between that frame and the cursor has no keys that an object could hold.
            let has_keys = |frame: &Frame| !frame.is_list && frame.others().next().is_some();
            if search.depth().is_some_and(|depth| !cursor.frames[depth + 1..].iter().any(has_keys)) {
                break;
            }
        }
        let ((holder, object), (frame, mut path)) = found.zip(search.best)?;
        path.extend(steps(cursor, frame));
        Some(Site { holder: Some(holder), gvk: Some(object.gvk.clone()), path })
    }
}

impl<'a> Search<'a> {
    fn depth(&self) -> Option<usize> {
        self.best.as_ref().map(|(frame, _)| *frame)
    }

    fn visit(&mut self, value: &'a Value) {
        for entry in value.entries() {
            let written = (entry.key_span.file == self.file).then(|| self.keys.get(&entry.key_span.start)).flatten();
            if let Some(&(frame, _)) = written.filter(|(frame, key)| *key == entry.key && Some(*frame) > self.depth()) {
                self.best = Some((frame, self.path.clone()));
            }
            self.descend(Step::Key(&entry.key), &entry.value);
        }
        value.items().iter().for_each(|item| self.descend(Step::Item, item));
    }

    fn descend(&mut self, step: Step<'a>, value: &'a Value) {
        self.path.push(step);
        self.visit(value);
        self.path.pop();
    }
}

impl<'a> Holder<'a> {
    pub fn all_in(checked: &'a CheckedRun) -> impl Iterator<Item = Holder<'a>> {
        checked.run.units().map(move |(id, _)| Holder { checked, id })
    }

    pub fn run(self) -> &'a Run {
        &self.checked.run
    }

    pub fn unit(self) -> &'a Unit {
        &self.run()[self.id]
    }
}

impl<'a> Step<'a> {
    /// The step from a frame to its member that holds the cursor.
    pub fn within(frame: &Frame<'a>) -> Step<'a> {
        if frame.is_list { Step::Item } else { Step::Key(frame.current().key) }
    }

    pub fn follow(self, schema: &Schema) -> Option<&Schema> {
        match self {
            Step::Key(key) => schema.member(key),
            Step::Item => schema.items(),
        }
    }
}

pub(crate) fn written_gvk(frame: &Frame) -> Option<Gvk> {
    let entry = |key: &str| Some(Entry::new(key, Value::str(frame.get(key)?, Span::default())));
    Gvk::of(&Value::map([entry("apiVersion")?, entry("kind")?], Span::default()))
}

/// The key that the frame at `position` stands under, with or without a list between them.
pub(crate) fn key_above<'a>(frames: &[Frame<'a>], position: usize) -> Option<&'a str> {
    Some(frames[..position].iter().rfind(|frame| !frame.is_list)?.current().key)
}

fn steps<'a>(cursor: &Cursor<'a>, from: usize) -> Vec<Step<'a>> {
    cursor.frames[from..cursor.frames.len() - 1].iter().map(Step::within).collect()
}

/// A reference to an object has an `apiVersion` and a `kind` too, and so have the files of many tools.
fn is_object(frames: &[Frame], position: usize) -> bool {
    let frame = &frames[position];
    let has = |key| frame.get(key).is_some();
    let takes_manifests =
        |key: &str| EXTRA_MANIFEST_KEYS.contains(&key) || FRONT_ENDS.iter().any(|it| it.manifest_keys().contains(&key));
    let is_expected = position == 0 && frame.is_document || key_above(frames, position).is_some_and(takes_manifests);
    match [has("apiVersion"), has("kind")] {
        _ if frame.is_list => false,
        [true, true] => is_expected || frame.is_document || has("metadata") || has("spec"),
        [false, false] => is_expected && has_only_head(frame) && (position + 1 == frames.len() || has("metadata")),
        _ => (is_expected || frame.is_document) && (has("metadata") || has_only_head(frame)),
    }
}

fn starts_like_object(frame: &Frame) -> bool {
    frame.get("apiVersion").is_some() && has_only_head(frame)
}

fn has_only_head(frame: &Frame) -> bool {
    frame.others().all(|member| HEAD.contains(&member.key) || member.key == "spec")
}

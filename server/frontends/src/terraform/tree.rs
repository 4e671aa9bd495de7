//! The modules of one root, and Terraform's dependency graph over their declarations.
//!
//! As in Terraform, the graph joins declarations rather than instances, so it needs no values.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_kinds::catalog;
use kubestage_model::{Edge, Unit, UnitId};
use kubestage_syntax::{Span, normalize};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{SmolStr, format_smolstr};

use super::config::{Declaration, Kind, Module, Reference};
use super::tools::TERRAFORM;
use crate::Context;

const DEEPEST_MODULE: usize = 32;
/// Past this many declarations in a root, further modules are not read.
const MOST_DECLARATIONS: usize = 500_000;

pub struct Tree {
    /// The root comes first.
    pub nodes: Vec<Node>,
    vertices: Vec<Vertex>,
    /// The id of the first unit in its run.
    base: u32,
}

/// One module as one call reaches it.
pub struct Node {
    pub module: Arc<Module>,
    pub folder: PathBuf,
    /// The value of `path.module`.
    pub written_path: String,
    /// What its addresses start with, such as `module.a.`.
    prefix: String,
    pub call: Option<Place>,
    /// The call in the user's own files through which a downloaded module is reached.
    pub downloaded_at: Option<Span>,
    /// Everything in the module comes after this.
    pub start: UnitId,
    pub callees: FxHashMap<usize, Callee>,
}

/// A declaration of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub node: usize,
    pub position: usize,
}

/// The unit of a module call itself stands for the end of all that is in the module.
#[derive(Clone, Copy)]
pub enum Callee {
    Loaded(usize),
    /// It is not on disk. A unit for each of the catalog's releases follows `start`.
    Absent {
        start: UnitId,
        known: Option<&'static catalog::Module>,
    },
}

struct Vertex {
    name: SmolStr,
    span: Span,
    /// The declaration that it is, or the module call that it is a part of.
    place: Option<Place>,
    after: Vec<Edge>,
    maybe_after: Vec<Edge>,
}

impl Tree {
    pub fn build(folder: &Path, module: Arc<Module>, base: u32, cx: &Context) -> Tree {
        let mut tree = Tree { nodes: Vec::new(), vertices: Vec::new(), base };
        tree.add_node(module, folder.to_owned(), ".".into(), None, None);
        let mut downloads = None;
        let mut node = 0;
        while node < tree.nodes.len() {
            for position in 0..tree.nodes[node].module.declarations.len() {
                let call = Place { node, position };
                if tree.declaration(call).kind == Kind::Module {
                    let callee = tree.add_callee(call, &mut downloads, cx);
                    tree.nodes[node].callees.insert(position, callee);
                }
            }
            node += 1;
        }
        tree.places().collect::<Vec<_>>().into_iter().for_each(|place| tree.connect(place));
        tree
    }

    /// Units with their names and edges, and no contents yet.
    pub fn units(&self) -> impl Iterator<Item = Unit> {
        self.vertices.iter().map(|vertex| Unit {
            after: vertex.after.clone(),
            maybe_after: vertex.maybe_after.clone(),
            ..Unit::new(vertex.name.clone(), vertex.span, &TERRAFORM)
        })
    }

    pub fn unit_ids(&self) -> impl Iterator<Item = UnitId> + use<> {
        (self.base..self.base + self.vertices.len() as u32).map(UnitId)
    }

    pub fn places(&self) -> impl Iterator<Item = Place> {
        (0..self.nodes.len()).flat_map(|node| self.places_in(node))
    }

    pub fn places_in(&self, node: usize) -> impl Iterator<Item = Place> + use<> {
        (0..self.nodes[node].module.declarations.len()).map(move |position| Place { node, position })
    }

    /// The declarations of a module and of all that it calls.
    pub fn places_below(&self, top: usize) -> impl Iterator<Item = Place> {
        let is_below = move |node: &usize| *node == top || self.calls_above(*node).any(|call| call.node == top);
        (top..self.nodes.len()).filter(is_below).flat_map(|node| self.places_in(node))
    }

    pub fn declaration(&self, place: Place) -> &Arc<Declaration> {
        &self.nodes[place.node].module.declarations[place.position]
    }

    pub fn unit(&self, place: Place) -> UnitId {
        UnitId(self.nodes[place.node].start.0 + 1 + place.position as u32)
    }

    pub fn place_of(&self, unit: UnitId) -> Option<Place> {
        self.vertices.get(unit.0.checked_sub(self.base)? as usize)?.place
    }

    pub fn find(&self, node: usize, address: &str) -> Option<Place> {
        Some(Place { node, position: self.nodes[node].module.position(address)? })
    }

    pub fn callee(&self, call: Place) -> Option<Callee> {
        self.nodes[call.node].callees.get(&call.position).copied()
    }

    /// The module that a call leads to, if it is on disk.
    pub fn callee_node(&self, call: Place) -> Option<usize> {
        if let Callee::Loaded(node) = self.callee(call)? { Some(node) } else { None }
    }

    /// The module calls that lead to a node, innermost first.
    pub fn calls_above(&self, node: usize) -> impl Iterator<Item = Place> {
        std::iter::successors(self.nodes[node].call, |call| self.nodes[call.node].call)
    }

    /// The unit that a reference made in `node` waits for.
    pub fn target(&self, node: usize, reference: &Reference) -> Option<UnitId> {
        let place = self.find(node, &reference.address)?;
        let part = reference.output.as_ref().and_then(|output| match self.callee(place)? {
            Callee::Loaded(child) => Some(self.unit(self.find(child, &format!("output.{output}"))?)),
            Callee::Absent { start, known } => {
                let releases = &known.filter(|known| !known.releases.is_empty())?.releases;
                Some(UnitId(
                    start.0 + releases.iter().position(|it| it.settings == *output).map_or(0, |it| it as u32 + 1),
                ))
            }
        });
        Some(part.unwrap_or(self.unit(place)))
    }

    /// The first of `starts` and what they wait for that `is_wanted`. The search goes on only from those that `passes`.
    pub fn search(
        &self,
        starts: impl IntoIterator<Item = UnitId>,
        passes: impl Fn(Place) -> bool,
        mut is_wanted: impl FnMut(Place) -> bool,
    ) -> Option<Place> {
        let mut stack: Vec<UnitId> = starts.into_iter().collect();
        let mut seen = FxHashSet::default();
        while let Some(unit) = stack.pop() {
            let vertex = &self.vertices[(unit.0 - self.base) as usize];
            if !seen.insert(unit) {
                continue;
            }
            if let Some(place) = vertex.place.filter(|place| self.unit(*place) == unit && is_wanted(*place)) {
                return Some(place);
            }
            if vertex.place.is_none_or(&passes) {
                stack.extend(vertex.after.iter().chain(&vertex.maybe_after).map(|edge| edge.to));
            }
        }
        None
    }

    fn add_node(
        &mut self,
        module: Arc<Module>,
        folder: PathBuf,
        written_path: String,
        call: Option<Place>,
        downloaded_at: Option<Span>,
    ) -> usize {
        let node = self.nodes.len();
        let start = self.add_part_of(call);
        let prefix = call
            .map(|call| format!("{}{}.", self.nodes[call.node].prefix, self.declaration(call).address))
            .unwrap_or_default();
        for (position, declaration) in module.declarations.iter().enumerate() {
            let name = if prefix.is_empty() {
                declaration.address.clone()
            } else {
                format_smolstr!("{prefix}{}", declaration.address)
            };
            self.add_vertex(name, downloaded_at.unwrap_or(declaration.header), Some(Place { node, position }));
        }
        self.nodes.push(Node {
            module,
            folder,
            written_path,
            prefix,
            call,
            downloaded_at,
            start,
            callees: FxHashMap::default(),
        });
        node
    }

    fn add_callee(&mut self, call: Place, downloads: &mut Option<FxHashMap<String, String>>, cx: &Context) -> Callee {
        let (declaration, caller) = (self.declaration(call).clone(), &self.nodes[call.node]);
        let (written_path, downloaded_at) = match declaration.local_source() {
            Some(source) => (Some(join_written(&caller.written_path, source)), caller.downloaded_at),
            None => {
                let key = format!("{}{}", caller.prefix, declaration.address);
                let key = key.split('.').skip(1).step_by(2).collect::<Vec<_>>().join(".");
                let downloads = downloads.get_or_insert_with(|| downloaded_modules(&self.nodes[0].folder, cx));
                (downloads.get(&key).cloned(), caller.downloaded_at.or(Some(declaration.header)))
            }
        };
        let has_room = self.calls_above(call.node).count() < DEEPEST_MODULE && self.vertices.len() < MOST_DECLARATIONS;
        if let Some(written_path) = written_path.filter(|_| has_room) {
            let folder = normalize(&self.nodes[0].folder.join(&written_path));
            let calls_itself =
                self.calls_above(call.node).chain([call]).any(|above| self.nodes[above.node].folder == folder);
            let module = Module::load(&folder, cx);
            if !calls_itself && !module.files.is_empty() {
                return Callee::Loaded(self.add_node(module, folder, written_path, Some(call), downloaded_at));
            }
        }
        let known = declaration.source().and_then(catalog::find_module);
        let start = self.add_part_of(Some(call));
        for _ in known.iter().flat_map(|known| &known.releases) {
            let release = self.add_part_of(Some(call));
            self.add_edge(release, start, declaration.header);
            self.add_edge(self.unit(call), release, declaration.header);
        }
        self.add_edge(self.unit(call), start, declaration.header);
        Callee::Absent { start, known }
    }

    fn connect(&mut self, place: Place) {
        let (declaration, unit, module_start) =
            (self.declaration(place).clone(), self.unit(place), self.nodes[place.node].start);
        let callee = self.callee(place);
        let start = match callee {
            Some(Callee::Loaded(child)) => self.nodes[child].start,
            Some(Callee::Absent { start, .. }) => start,
            None => unit,
        };
        if declaration.kind != Kind::Provider {
            self.add_edge(start, module_start, declaration.header);
        }
        if let Some(call) = self.nodes[place.node]
            .call
            .filter(|_| !matches!(declaration.kind, Kind::Variable | Kind::Local | Kind::Provider))
        {
            self.add_edge(self.unit(call), unit, self.declaration(call).header);
        }
        if let Some(provider) = self.provider_of(place) {
            self.add_edge(unit, self.unit(provider), declaration.header);
        }
        for reference in &declaration.references {
            let Some(to) = self.target(place.node, reference) else { continue };
            match callee.filter(|_| !reference.is_meta()) {
                None => self.add_edge(start, to, reference.span),
                Some(Callee::Loaded(child)) => {
                    let variable = self.find(child, &format!("var.{}", reference.argument));
                    variable.into_iter().for_each(|variable| self.add_edge(self.unit(variable), to, reference.span));
                }
                // We do not know which outputs read which inputs, and modules often feed each other.
                Some(Callee::Absent { .. }) => self.vertex(start).maybe_after.push(Edge { to, span: reference.span }),
            }
        }
    }

    fn add_part_of(&mut self, call: Option<Place>) -> UnitId {
        let whole = call.map(|call| &self.vertices[(self.unit(call).0 - self.base) as usize]);
        let (name, span) = whole.map(|whole| (whole.name.clone(), whole.span)).unwrap_or_default();
        self.add_vertex(name, span, call)
    }

    fn add_vertex(&mut self, name: SmolStr, span: Span, place: Option<Place>) -> UnitId {
        self.vertices.push(Vertex { name, span, place, after: Vec::new(), maybe_after: Vec::new() });
        UnitId(self.base + self.vertices.len() as u32 - 1)
    }

    fn add_edge(&mut self, from: UnitId, to: UnitId, span: Span) {
        self.vertex(from).after.push(Edge { to, span });
    }

    fn vertex(&mut self, unit: UnitId) -> &mut Vertex {
        &mut self.vertices[(unit.0 - self.base) as usize]
    }
}

/// A relative path as Terraform cleans it, with leading `..` kept.
pub fn join_written(base: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(relative.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// The folder of each module that `terraform init` downloaded, by the names of its calls.
fn downloaded_modules(root: &Path, cx: &Context) -> FxHashMap<String, String> {
    let Ok(file) = cx.reader.peek(&root.join(".terraform/modules/modules.json")) else { return FxHashMap::default() };
    let documents = file.yaml();
    let records = documents.iter().filter_map(|document| document.value.get("Modules")).flat_map(|list| list.items());
    records.filter_map(|record| Some((record.str_at(&["Key"])?.into(), record.str_at(&["Dir"])?.into()))).collect()
}

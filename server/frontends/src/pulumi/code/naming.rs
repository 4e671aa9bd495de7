//! Finds where an edge can be written in a program, and what the installer is called there.

use std::sync::Arc;

use kubestage_model::UnitId;
use kubestage_syntax::Span;

use super::Interpreter;
use super::heap::{Kind, Role, TableId, Val};
use super::tree::{Call, Expr, Function, Stmt, Term};
use crate::pulumi::types::Type;

/// How many members deep a name is looked for, as in `self.platform.release`.
const MEMBER_DEPTH: usize = 2;

pub struct EdgeSite {
    /// The call whose options get the edge.
    pub call: Arc<Call>,
    pub options_position: Option<usize>,
    /// What the program calls the installer there, or a component that holds it.
    pub name: String,
    /// The installer's call, if it has to be given that name first.
    pub unnamed: Option<Span>,
    /// What the file calls Pulumi's package, and its `ResourceOptions`.
    pub sdk: Option<String>,
    pub options_class: Option<String>,
}

impl Interpreter<'_> {
    /// Is called as the consumer is declared. Tries its own call, and then those of the components around it.
    pub(super) fn find_edge_site(&self, is_direct: bool) -> Option<EdgeSite> {
        let (from, to) = self.wanted_edge.filter(|(from, to)| to < from)?;
        let own = &self.sites[from.index()];
        let direct = own.call.clone().filter(|_| is_direct).map(|call| (call, self.scope, own.options_position));
        let enclosing = self.frames.iter().rev().filter_map(|frame| {
            let (call, scope) = frame.caller.clone()?;
            let component = self.heap.resource_of(&Val::new(Kind::Table(frame.receiver?), call.span))?;
            let is_its_call = self.sites[component.index()].call.as_ref().is_some_and(|it| Arc::ptr_eq(it, &call));
            let is_above = self.program.lineage(from).any(|it| it == component) && to < component;
            let position = forwarded_options(&frame.function)? - usize::from(self.is_python());
            (is_its_call && is_above).then_some((call, scope, Some(position)))
        });
        direct.into_iter().chain(enclosing).find_map(|(call, scope, options_position)| {
            let (name, unnamed) = self.name_at(to, &call, scope)?;
            let package = |path: &'static str| move |it: &Val| matches!(&it.kind, Kind::External(it) if it == path);
            let find = |path| self.scopes(scope).find_map(|it| self.path_in(it, &package(path), 0));
            let (sdk, options_class) = (find("pulumi"), find("pulumi.ResourceOptions"));
            Some(EdgeSite { call, options_position, name, unnamed, sdk, options_class })
        })
    }

    fn name_at(&self, installer: UnitId, call: &Arc<Call>, scope: TableId) -> Option<(String, Option<Span>)> {
        let site = &self.sites[installer.index()];
        // With other settings the name may not be there.
        if site.branch.is_some_and(|branch| !self.branches.contains(&branch)) {
            return None;
        }
        // The edit holds for each time that the call runs.
        let runs_call = |it: &super::resources::Site| it.call.as_ref().is_some_and(|it| Arc::ptr_eq(it, call));
        let first_run = self.sites.iter().position(runs_call)?;
        let needs_objects = self.program.get(installer).of_type.is_sdk_bundle();
        let is_installer = |value: &Val| self.heap.resource_of(value) == Some(installer);
        let holds_installer = |value: &Val| {
            !needs_objects
                && self
                    .heap
                    .resource_of(value)
                    .is_some_and(|it| self.program.is_awaited_through(installer, it) && !self.encloses_latest(it))
        };
        if runs_call(site) || first_run < installer.index() {
            return None;
        }
        let is_visible = |holder: TableId, path: &String| {
            let root = path.split('.').next().unwrap_or_default();
            self.scopes(scope).find(|it| self.heap[*it].get(root).is_some()) == Some(holder)
        };
        let search = |test: &dyn Fn(&Val) -> bool| {
            (0..=MEMBER_DEPTH).find_map(|depth| {
                self.scopes(scope).find_map(|it| self.path_in(it, test, depth).filter(|path| is_visible(it, path)))
            })
        };
        if let Some(name) = search(&is_installer).or_else(|| search(&holds_installer)) {
            return Some((name, None));
        }
        let unnamed = site.call.as_ref().filter(|it| it.discarded_in.is_some_and(|block| block.contains(call.span)))?;
        let name = self.fresh_name(&self.program.get(installer).name, call.span)?;
        (unnamed.span.end <= call.span.start).then_some((name, Some(unnamed.span)))
    }

    fn encloses_latest(&self, component: UnitId) -> bool {
        let latest = UnitId(self.program.next_id().0 - 1);
        self.program.get(component).of_type == Type::Component && self.program.lineage(latest).any(|it| it == component)
    }

    /// A dotted path from `table`, of at most `depth` dots, to a value that `test` accepts.
    fn path_in(&self, table: TableId, test: &dyn Fn(&Val) -> bool, depth: usize) -> Option<String> {
        let is_name = |name: &str| {
            name.chars().all(|it| it.is_alphanumeric() || it == '_')
                && !matches!(name, "default" | "exports" | "module" | "switch")
        };
        self.heap[table].entries.iter().filter(|(name, ..)| is_name(name)).find_map(|(name, _, value)| {
            // A value that came through an output is not the resource itself.
            if !value.flow.after.is_empty() {
                return None;
            } else if test(value) {
                return Some(name.to_string());
            }
            // TypeScript lets only the class itself read a private member, and only an export leaves a module.
            let is_open = match self.heap.table_of(value)?.role {
                Role::Instance { .. } => self.is_python() || name == "this",
                Role::Module { .. } => self.is_python(),
                Role::Object => !self.is_python(),
                _ => false,
            };
            let rest = self.path_in(value.as_table().filter(|_| is_open)?, test, depth.checked_sub(1)?)?;
            Some(format!("{name}.{rest}"))
        })
    }

    /// A variable for the resource called `name`, which the file at `place` does not use.
    fn fresh_name(&self, name: &str, place: Span) -> Option<String> {
        let words = name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let stem = words.map(str::to_ascii_lowercase).collect::<Vec<_>>().join("_");
        let stem = if stem.starts_with(|it: char| it.is_ascii_alphabetic()) { stem } else { "crd".into() };
        let file = self.cx.reader.file(place.file).ok()?;
        let spelled =
            |snake: String| if self.is_python() { snake } else { crate::pulumi::types::schema_name(&snake).into() };
        let candidates = stem.contains('_').then(|| stem.clone()).into_iter().chain([format!("{stem}_installer")]);
        candidates.map(spelled).find(|it| !file.text.contains(it))
    }
}

/// The position of the parameter that a constructor hands to its base class as options.
fn forwarded_options(constructor: &Function) -> Option<usize> {
    let handed_on = |statement: &Stmt| {
        let Stmt::Expr(Expr { term: Term::Call(call), .. }) = statement else { return None };
        matches!(&call.callee.term, Term::Field(_, name) if name == super::tree::CONSTRUCTOR).then_some(())?;
        let options = call.arguments.named("opts").or(call.arguments.items.last())?.value.bound_name()?;
        let is_options = options == "opts" || (call.arguments.items.len() > 3 && options == "options");
        constructor.parameters.iter().position(|it| is_options && it.value.bound_name() == Some(options))
    };
    constructor.body.iter().find_map(handed_on)
}

//! Finds and runs the files of a program, from its entry point.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::{FileId, SourceFile, Span};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::calls::Arguments;
use super::heap::{Kind, Role, TableId, Val};
use super::library::BUILTINS;
use super::{Interpreter, parse};
use crate::pulumi::declaration::Flow;
use crate::pulumi::types::MISSING;
use crate::repository::folders_above;

/// Starts the path of something in an SDK that was generated into the workspace.
pub const GENERATED: &str = "generated";
/// How far into a file its generator's notice may lie, in bytes.
const LONGEST_HEADER: usize = 200;
/// Holds the packages whose names a Python module imports with `*`.
const STARRED: &str = "*";

#[derive(Default)]
pub struct Modules {
    by_file: FxHashMap<FileId, TableId>,
    by_specifier: FxHashMap<(Option<FileId>, SmolStr), Val>,
    pub half_typed: FxHashMap<FileId, Arc<parse::Module>>,
    /// The first file of each generated SDK. Such code is large, and says no more than its paths do.
    pub generated: Vec<Arc<Path>>,
}

impl Interpreter<'_> {
    pub(super) fn run(&mut self) {
        let main = &self.project.main;
        let entry = if self.is_python() {
            self.first_file([main.join("__main__.py"), main.clone(), main.with_extension("py")])
        } else {
            self.node_file(main)
        };
        let span = self.project.file.span().at_start();
        let Some(entry) = entry else { return self.program.give_up(span, "the program's first file was not found") };
        let exports = self.load(&entry, None, span);
        // Pulumi calls a function that is the whole export.
        let default = self.heap.table_of(&exports).and_then(|it| it.get("default")).cloned();
        if let Some(function) = [exports].into_iter().chain(default).find(|it| matches!(it.kind, Kind::Function(_))) {
            self.invoke(&function, Arguments::of(Vec::new(), span));
        }
    }

    /// A name that no scope has.
    pub(super) fn global(&mut self, name: &str, span: Span) -> Val {
        let module = self.scopes(self.scope).last().map(|it| &self.heap[it]);
        let starred = module.and_then(|it| it.get(STARRED)).filter(|_| name.starts_with(char::is_uppercase)).cloned();
        match starred {
            Some(package) => self.member(&package, name, span),
            None if module.is_some_and(|it| it.open.is_some()) => Val::lost(span),
            None => Val::new(Kind::External(format_smolstr!("{BUILTINS}.{name}")), span),
        }
    }

    pub(super) fn import_all(&mut self, module: &Val) {
        match &module.kind {
            Kind::External(_) => self.write(self.scope, STARRED, module.span, module.clone()),
            Kind::Table(id) => {
                let is_own = |name: &str| name.starts_with("__") || matches!(name, "module" | "exports" | "default");
                for (name, span, value) in self.heap[*id].entries.clone().into_iter().filter(|(name, ..)| !is_own(name))
                {
                    // We take every name as exported, so one that is there already may be the real one.
                    if self.is_python() || self.heap[self.scope].get(&name).is_none() {
                        self.write(self.scope, &name, span, value);
                    }
                }
            }
            _ => self.heap[self.scope].leave_open(&Flow::lost()),
        }
    }

    pub(super) fn import(&mut self, specifier: &str, span: Span) -> Val {
        let key = (specifier.starts_with('.').then_some(span.file), SmolStr::new(specifier));
        if let Some(known) = self.modules.by_specifier.get(&key) {
            return known.clone();
        }
        let Ok(importer) = self.cx.reader.file(span.file) else { return Val::lost(span) };
        let found = match self.is_python() {
            true => self.python_module(specifier, importer.folder(), span),
            false => self.node_module(specifier, importer.folder(), span),
        };
        let module = found.unwrap_or_else(|| match specifier.starts_with('.') {
            true if self.is_python() => Val::lost(span),
            true => {
                let path = package_path(specifier.trim_start_matches(['.', '/']));
                Val::new(Kind::External(format_smolstr!("{MISSING}.{path}")), span)
            }
            false => Val::new(Kind::External(package_path(specifier)), span),
        });
        self.modules.by_specifier.insert(key, module.clone());
        module
    }

    fn python_module(&mut self, specifier: &str, importer: &Path, span: Span) -> Option<Val> {
        let dotted = specifier.trim_start_matches('.');
        let mut names = dotted.split('.').filter(|it| !it.is_empty());
        let mut module = match specifier.len() - dotted.len() {
            0 => {
                let name = names.next()?;
                let is_sdk = name == "pulumi" || name == "pulumi_kubernetes";
                let roots = self.python_roots();
                roots.iter().filter(|_| !is_sdk).find_map(|root| self.python_file(&root.join(name), span))?
            }
            dots => self.python_package(importer.ancestors().nth(dots - 1)?, span)?,
        };
        for name in names {
            module = match self.heap.table_of(&module).map(|it| it.role.clone()) {
                Some(Role::Module { folder: Some(folder) }) => self.python_file(&folder.join(name), span)?,
                _ => self.member(&module, name, span),
            };
        }
        Some(module)
    }

    /// Where packages lie: beside the program, and in each distribution that it is a part of.
    fn python_roots(&self) -> Arc<Vec<PathBuf>> {
        let (main, project) = (&self.project.program_folder, &self.project.folder);
        self.cx.memo((main, project), |cx| {
            let is_distribution = |folder: &PathBuf| {
                ["pyproject.toml", "setup.py"].iter().any(|it| cx.reader.resolve(&folder.join(it)).is_some())
            };
            let distributions = folders_above(project, cx).into_iter().filter(is_distribution);
            let theirs = distributions.flat_map(|folder| [folder.join("src"), folder]);
            [main.clone(), main.join("src"), project.clone()].into_iter().chain(theirs).collect()
        })
    }

    fn python_file(&mut self, stem: &Path, span: Span) -> Option<Val> {
        match self.first_file([stem.with_extension("py")]) {
            Some(file) => Some(self.load(&file, None, span)),
            None => self.python_package(stem, span),
        }
    }

    fn python_package(&mut self, folder: &Path, span: Span) -> Option<Val> {
        if let Some(file) = self.first_file([folder.join("__init__.py")]) {
            return Some(self.load(&file, Some(folder.to_owned()), span));
        }
        // A folder of manifests called `yaml` does not hide the library.
        let is_code = |it: &PathBuf| it.extension().is_some_and(|it| it == "py");
        let holds_code = self.cx.reader.walk(folder, 2).iter().any(is_code);
        holds_code.then(|| self.object(Role::Module { folder: Some(folder.to_owned()) }, Vec::new(), span))
    }

    pub(super) fn module_member(&mut self, module: TableId, folder: Option<PathBuf>, name: &str, span: Span) -> Val {
        if name == "default" && !self.is_python() {
            return Val::new(Kind::Table(module), span);
        }
        let submodule = folder.and_then(|folder| self.python_file(&folder.join(name), span));
        submodule.unwrap_or_else(|| Val::lost(span))
    }

    fn node_module(&mut self, specifier: &str, importer: &Path, span: Span) -> Option<Val> {
        let file = match specifier.starts_with('.') {
            true => self.node_file(&importer.join(specifier)),
            false => self.aliases_of(specifier).iter().find_map(|path| self.node_file(path)),
        }?;
        if file.name().ends_with(".json") {
            return Some(self.heap.import(&file.yaml().first()?.value, &Role::Object));
        }
        Some(self.load(&file, None, span))
    }

    pub(super) fn first_file(&self, paths: impl IntoIterator<Item = PathBuf>) -> Option<Arc<SourceFile>> {
        paths.into_iter().find_map(|path| self.cx.reader.peek(&path).ok())
    }

    /// Runs a file once, and returns what importing it gives.
    fn load(&mut self, file: &Arc<SourceFile>, folder: Option<PathBuf>, span: Span) -> Val {
        let header = file.text.get(..file.text.floor_char_boundary(LONGEST_HEADER)).unwrap_or_default();
        if header.contains("*** WARNING: this file was generated by") {
            let known = self.modules.generated.iter().position(|it| *it == file.path);
            let position = known.unwrap_or_else(|| {
                self.modules.generated.push(file.path.clone());
                self.modules.generated.len() - 1
            });
            return Val::new(Kind::External(format_smolstr!("{GENERATED}.{position}")), span);
        }
        let id = self.modules.by_file.get(&file.id).copied().unwrap_or_else(|| self.run_file(file, folder));
        let module = Val::new(Kind::Table(id), span);
        let common = self.heap[id].get("module").filter(|_| !self.is_python());
        common.and_then(|it| self.heap.table_of(it)?.get("exports")).cloned().unwrap_or(module)
    }

    fn run_file(&mut self, file: &SourceFile, folder: Option<PathBuf>) -> TableId {
        let (id, span) = (self.heap.add(Role::Module { folder }), file.span().at_start());
        let name = if self.modules.by_file.is_empty() { "__main__" } else { file.name() };
        self.modules.by_file.insert(file.id, id);
        self.cx.reader.claim(file.id);
        let given = if self.is_python() {
            vec![("__name__", Val::str(name, span)), ("__file__", Self::path_value(&file.path, span))]
        } else {
            let exports = Val::new(Kind::Table(id), span);
            let module = self.object(Role::Object, vec![("exports".into(), span, exports.clone())], span);
            vec![("__dirname", Self::path_value(file.folder(), span)), ("exports", exports), ("module", module)]
        };
        given.into_iter().for_each(|(name, value)| drop(self.heap[id].set(name, span, value)));
        let module = parse::module(file);
        let Some(statements) = &module.statements.result else {
            self.program.give_up(span, "this file does not parse, or is too large");
            self.heap[id].leave_open(&Flow::lost());
            return id;
        };
        if module.statements.is_outdated() {
            self.modules.half_typed.insert(file.id, module.clone());
        }
        let outer = (std::mem::replace(&mut self.scope, id), self.collector.take(), self.condition);
        self.outside_branches(|it| it.spend(span, |it| it.execute(statements)));
        (self.scope, self.collector, self.condition) = outer;
        id
    }
}

/// `@pulumi/kubernetes/helm/v3` as `pulumi_kubernetes.helm.v3`.
fn package_path(specifier: &str) -> SmolStr {
    match specifier.trim_start_matches("node:") {
        "js-yaml" => "yaml".into(),
        "fs/promises" => "fs.promises".into(),
        other => match other.strip_prefix("@pulumi/pulumi") {
            Some(rest) => format_smolstr!("pulumi{}", rest.replace('/', ".")),
            None => {
                let unscoped = other.strip_prefix('@').map_or(other.to_owned(), |it| it.replacen('/', "_", 1));
                unscoped.replace('/', ".").replace('-', "_").into()
            }
        },
    }
}

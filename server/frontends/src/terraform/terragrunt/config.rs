//! Evaluates a unit's `terragrunt.hcl`, with the files that it includes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::hcl::{self, Block, Expr, Parsed, Step};
use kubestage_syntax::{Entry, SourceFile, Span, SyntaxError, Text, Value, normalize};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::Context;
use crate::helm::values::merge;
use crate::repository::folders_above;
use crate::terraform::eval::{Evaluator, Scope, Session};

pub const FILE_NAME: &str = "terragrunt.hcl";
/// How deep `read_terragrunt_config` and `include` may nest.
const DEEPEST_READ: usize = 8;
/// What reading a file counts as, so that files which read each other many times over come to an end.
const STEPS_PER_READ: usize = 100;

pub struct Config {
    pub folder: PathBuf,
    pub file: Arc<SourceFile>,
    /// The module that `terraform.source` names, where that is on disk.
    pub module: Option<PathBuf>,
    pub remote_source: Option<(String, Span)>,
    pub inputs: Value,
    /// The folders of the units that come first.
    pub dependencies: Vec<(PathBuf, Span)>,
    pub has_unseen_dependency: bool,
    pub errors: Vec<SyntaxError>,
}

/// One file, as it is read for the unit in the session's folder.
struct InFile<'a> {
    session: &'a Session<'a>,
    file: Arc<SourceFile>,
    parsed: Arc<Parsed>,
    includes: Vec<(SmolStr, bool, InFile<'a>)>,
    locals: RefCell<FxHashMap<SmolStr, Value>>,
    depth: usize,
}

impl Config {
    pub fn of_unit(folder: &Path, cx: &Context) -> Option<Arc<Config>> {
        Option::clone(&cx.memo(folder, |cx| Config::evaluate(folder, cx).map(Arc::new)))
    }

    fn evaluate(folder: &Path, cx: &Context) -> Option<Config> {
        let session = Session::new(cx, folder, false);
        let own = InFile::read(&folder.join(FILE_NAME), &session, 0)?;
        let layers: Vec<&InFile> = own.includes.iter().map(|(_, _, included)| included).chain([&own]).collect();
        let blocks = |kind| {
            layers.iter().flat_map(move |layer| layer.parsed.body.blocks_of(kind).map(move |block| (*layer, block)))
        };
        let argument = |(layer, block): (&InFile, &Block), name| Some(layer.eval(block.body.expr(name)?));

        let source = blocks("terraform").filter_map(|block| argument(block, "source")).last();
        let written = source.as_ref().and_then(Value::as_str).map(|source| session.path(&source.replace("//", "/")));
        let module = written.and_then(|path| Some(cx.reader.resolve(&path)?.to_path_buf()));
        let remote_source = source
            .filter(|_| module.is_none())
            .map(|it| (Text::of(&it).unwrap_or_default().as_str().to_owned(), it.span));

        let is_enabled =
            |block: &(&InFile, &Block)| argument(*block, "enabled").is_none_or(|it| it.as_bool() != Some(false));
        let lists: Vec<Value> = blocks("dependencies").filter_map(|block| argument(block, "paths")).collect();
        let single = blocks("dependency").filter(is_enabled).filter_map(|block| argument(block, "config_path"));
        let paths: Vec<Value> = single.chain(lists.iter().flat_map(Value::items).cloned()).collect();
        let unit_folder = |path: &Value| Some((session.path(path.as_str()?.trim_end_matches(FILE_NAME)), path.span));
        let errors: Vec<SyntaxError> = layers.iter().filter_map(|layer| layer.parsed.error.clone()).collect();
        let lacks_include = own.includes.len() < own.parsed.body.blocks_of("include").count();
        Some(Config {
            folder: folder.to_owned(),
            file: own.file.clone(),
            module,
            remote_source,
            inputs: own.inputs().opened(lacks_include || !errors.is_empty()),
            dependencies: paths.iter().filter_map(unit_folder).collect(),
            has_unseen_dependency: lacks_include
                || !errors.is_empty()
                || !paths.iter().chain(&lists).all(Value::is_fully_known),
            errors,
        })
    }
}

impl<'a> InFile<'a> {
    fn read(path: &Path, session: &'a Session<'a>, depth: usize) -> Option<InFile<'a>> {
        let file =
            session.cx.reader.read(path).ok().filter(|_| depth < DEEPEST_READ && session.spend(STEPS_PER_READ))?;
        let parsed = hcl::parse_file(&file);
        let mut this =
            InFile { session, file, parsed: parsed.clone(), includes: Vec::new(), locals: RefCell::default(), depth };
        let include = |block: &Block| {
            let path = session.path(this.eval(block.body.expr("path")?).as_str()?);
            let is_deep = block.body.expr("merge_strategy").and_then(Expr::as_literal_str) == Some("deep");
            Some((block.label(0).into(), is_deep, InFile::read(&path, session, depth + 1)?))
        };
        this.includes = parsed.body.blocks_of("include").filter_map(include).collect();
        // A local that an include's path needed was worked out without the includes.
        this.locals.get_mut().clear();
        Some(this)
    }

    fn eval(&self, expr: &Expr) -> Value {
        Evaluator::new(self.session, self).eval(expr)
    }

    fn inputs(&self) -> Value {
        let own = self.parsed.body.expr("inputs").map_or(Value::map([], self.file.span()), |inputs| self.eval(inputs));
        self.includes.iter().rev().fold(own, |over, (_, is_deep, included)| {
            let base = included.inputs();
            let is_open = [&base, &over].iter().any(|it| it.open || it.is_unknown());
            if *is_deep {
                merge(&base, &over)
            } else {
                Value::map(base.entries().iter().chain(over.entries()).cloned(), over.span).opened(is_open)
            }
        })
    }

    fn local(&self, name: &SmolStr) -> Option<Value> {
        if let Some(known) = self.locals.borrow().get(name) {
            return Some(known.clone());
        }
        let expr = self.parsed.body.blocks_of("locals").find_map(|block| block.body.expr(name))?;
        // A cycle meets this.
        self.locals.borrow_mut().insert(name.clone(), Value::unknown(expr.span));
        let value = self.eval(expr);
        self.locals.borrow_mut().insert(name.clone(), value.clone());
        Some(value)
    }

    /// The file as `read_terragrunt_config` and an exposed `include` give it.
    fn as_value(&self, span: Span) -> Value {
        let names = self.parsed.body.blocks_of("locals").flat_map(|block| &block.body.attributes).map(|it| &it.name);
        let locals = Value::map(names.filter_map(|name| Some(Entry::new(name.clone(), self.local(name)?))), span);
        Value::map([Entry::new("locals", locals), Entry::new("inputs", self.inputs())], span).opened(true)
    }
}

impl Scope for InFile<'_> {
    fn lookup(&self, name: &str, steps: &[Step], span: Span) -> Option<(Value, usize)> {
        let first = steps.first().and_then(Step::attribute);
        match name {
            "local" => Some((self.local(first?)?, 1)),
            "include" => self.includes.iter().find_map(|(label, _, included)| {
                (label.is_empty() || Some(label) == first)
                    .then(|| (included.as_value(span), usize::from(!label.is_empty())))
            }),
            // The outputs of a dependency are known by the time that its dependent is planned.
            _ => Some((Value::unknown(span), 0)),
        }
    }

    fn call(&self, name: &str, arguments: &[Value], span: Span) -> Option<Value> {
        let (unit, reader) = (&self.session.folder, self.session.cx.reader);
        let first = arguments.first().and_then(Value::as_str);
        let parent = if self.depth > 0 {
            self.file.folder()
        } else {
            self.includes.first().map_or(&**unit, |(.., it)| it.file.folder())
        };
        let repository = || folders_above(unit, self.session.cx).pop();
        let up = |from: &Path| Some(PathBuf::from("../".repeat(unit.strip_prefix(from).ok()?.iter().count()) + "."));
        let path = match name {
            "get_terragrunt_dir" | "get_original_terragrunt_dir" => unit.clone(),
            "get_parent_terragrunt_dir" => parent.to_owned(),
            "get_repo_root" => repository()?,
            "get_path_from_repo_root" => unit.strip_prefix(repository()?).ok()?.to_owned(),
            "get_path_to_repo_root" => up(&repository()?)?,
            "path_relative_to_include" => unit.strip_prefix(parent).ok()?.to_owned(),
            "path_relative_from_include" => up(parent)?,
            "find_in_parent_folders" => {
                let mut candidates =
                    unit.ancestors().skip(1).map(|folder| normalize(&folder.join(first.unwrap_or(FILE_NAME))));
                let Some(found) = candidates.find(|path| reader.resolve(path).is_some()) else {
                    return arguments.get(1).cloned();
                };
                found
            }
            "read_terragrunt_config" => {
                let read = InFile::read(&self.session.path(first?), self.session, self.depth + 1);
                return read.map(|file| file.as_value(span)).or(arguments.get(1).cloned());
            }
            _ => return None,
        };
        Some(Value::str(path.to_str()?.replace('\\', "/"), span))
    }
}

//! Objects by their names, as `Kind/name`.

use kubestage_model::{Object, Role};
use kubestage_syntax::{FileId, Span};
use rustc_hash::FxHashSet;

use crate::Workspace;

const MOST_SYMBOLS: usize = 500;

#[derive(Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: String,
    pub namespace: Option<String>,
    /// Its `kind`, or what stands for it.
    pub span: Span,
    /// The whole object. It holds `span`.
    pub extent: Span,
}

impl Workspace {
    /// The objects that are written in a file, or sent from it, in its order.
    pub fn symbols_in(&self, file: FileId) -> Vec<Symbol> {
        let units = self.navigable(file).into_iter().flat_map(|_| self.units_reading(file));
        let objects = units.flat_map(|it| &it.unit().contents.objects).filter(|it| is_written(it));
        let symbol = |it: &Object| Some(Symbol::new(it, [it.span, it.anchor].into_iter().find(|it| it.file == file)?));
        let mut symbols: Vec<Symbol> = objects.filter_map(symbol).collect();
        symbols.sort_by(|a, b| (a.span.start, &a.name).cmp(&(b.span.start, &b.name)));
        symbols.dedup_by(|a, b| (a.span, &a.name) == (b.span, &b.name));
        symbols
    }

    /// The objects whose names hold the letters of `query` in their order. Those that hold it whole come first.
    pub fn search_symbols(&self, query: &str) -> Vec<Symbol> {
        let units = self.runs().flat_map(|checked| &checked.run.units);
        let objects = units.flat_map(|unit| &unit.contents.objects).filter(|it| is_written(it));
        let symbols = objects.map(|it| Symbol::new(it, it.span)).filter(|it| is_abbreviation(query, &it.name));
        let mut seen = FxHashSet::default();
        let mut symbols: Vec<Symbol> = symbols.filter(|it| seen.insert((it.span, it.name.clone()))).collect();
        let query = query.to_lowercase();
        symbols.sort_by_cached_key(|it| (!it.name.to_lowercase().contains(&query), it.name.len()));
        symbols.truncate(MOST_SYMBOLS);
        symbols
    }
}

impl Symbol {
    fn new(object: &Object, span: Span) -> Symbol {
        let kind = &object.gvk.name.kind;
        Symbol {
            name: object.name().map_or_else(|| kind.to_string(), |name| format!("{kind}/{name}")),
            namespace: object.namespace.as_ref().map(ToString::to_string),
            span,
            extent: object.body.as_ref().map(|body| body.span).filter(|it| it.contains(span)).unwrap_or(span),
        }
    }
}

/// Whether `name` holds the letters of `short` in their order, in either case.
pub(crate) fn is_abbreviation(short: &str, name: &str) -> bool {
    let mut letters = name.chars();
    short.chars().filter(|it| *it != ' ').all(|wanted| letters.any(|it| it.eq_ignore_ascii_case(&wanted)))
}

fn is_written(object: &Object) -> bool {
    object.role == Role::Applied && !object.span.is_empty()
}

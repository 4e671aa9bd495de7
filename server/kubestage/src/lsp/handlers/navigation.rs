//! Hover, definitions, references and symbols.

use std::path::Path;

use kubestage_analysis::{Definition, Route, Symbol};
use kubestage_syntax::{FileId, SourceFile};
use tower_lsp_server::ls_types::*;

use crate::lines::Lines;
use crate::lsp::convert::Converter;
use crate::lsp::markup;
use crate::lsp::session::Session;

pub fn hover(session: &Session, params: &TextDocumentPositionParams) -> Option<Hover> {
    let place = session.place(params)?;
    let found = session.workspace.hover(place.file, place.start)?;
    let mark_up = if session.abilities.markdown_in_hovers { markup::markdown } else { markup::plain };
    Some(Hover {
        contents: HoverContents::Markup(mark_up(found.text)),
        range: Some(session.converter().range(found.span)),
    })
}

pub fn definitions(session: &Session, params: &TextDocumentPositionParams) -> Option<GotoDefinitionResponse> {
    let (place, converter) = (session.place(params)?, session.converter());
    let locate = |definition| match definition {
        Definition::At(span) => converter.location(span),
        Definition::Copy { path, route } => locate_in_copy(&converter, &path, &route),
    };
    let found = session.workspace.definitions(place.file, place.start);
    Some(found.into_iter().filter_map(locate).collect::<Vec<_>>().into())
}

pub fn references(session: &Session, params: &TextDocumentPositionParams) -> Option<Vec<Location>> {
    let (place, converter) = (session.place(params)?, session.converter());
    let spans = session.workspace.references(place.file, place.start);
    Some(spans.into_iter().filter_map(|span| converter.location(span)).collect())
}

pub fn document_symbols(session: &Session, uri: &Uri) -> Option<DocumentSymbolResponse> {
    let (symbols, converter) = (session.workspace.symbols_in(session.file(uri)?), session.converter());
    if !session.abilities.nested_symbols {
        return Some(DocumentSymbolResponse::Flat(flat(&converter, symbols)));
    }
    #[expect(deprecated, reason = "the type has no default")]
    let nested = |symbol: Symbol| DocumentSymbol {
        name: symbol.name,
        detail: symbol.namespace,
        kind: SymbolKind::OBJECT,
        range: converter.range(symbol.extent),
        selection_range: converter.range(symbol.span),
        tags: None,
        deprecated: None,
        children: None,
    };
    Some(DocumentSymbolResponse::Nested(symbols.into_iter().map(nested).collect()))
}

pub fn workspace_symbols(session: &Session, query: &str) -> Option<WorkspaceSymbolResponse> {
    Some(WorkspaceSymbolResponse::Flat(flat(&session.converter(), session.workspace.search_symbols(query))))
}

fn flat(converter: &Converter, symbols: Vec<Symbol>) -> Vec<SymbolInformation> {
    #[expect(deprecated, reason = "the type has no default")]
    let information = |symbol: Symbol| {
        Some(SymbolInformation {
            location: converter.location(symbol.span)?,
            name: symbol.name,
            container_name: symbol.namespace,
            kind: SymbolKind::OBJECT,
            tags: None,
            deprecated: None,
        })
    };
    symbols.into_iter().filter_map(information).collect()
}

fn locate_in_copy(converter: &Converter, path: &Path, route: &Route) -> Option<Location> {
    let file = SourceFile::new(FileId::default(), path.into(), std::fs::read_to_string(path).ok()?);
    let span = file.yaml().iter().find_map(|document| route.follow(&document.value)).unwrap_or_default();
    Some(Location { uri: Uri::from_file_path(path)?, range: converter.range_in(&Lines::new(file.into()), span) })
}

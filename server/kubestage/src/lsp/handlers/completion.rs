use kubestage_analysis::{Category, Completion};
use kubestage_syntax::edit::indentation;
use tower_lsp_server::ls_types::*;

use crate::lsp::markup;
use crate::lsp::session::Session;

/// Updates the analysis only if it has to, since the user is waiting in the middle of a word.
pub fn completion(session: &mut Session, params: &TextDocumentPositionParams) -> Option<CompletionResponse> {
    let typed = session.place(params).filter(|place| session.is_only_typed_in(place.file));
    let found = typed.and_then(|it| session.workspace.complete_before_update(it.file, it.start)).or_else(|| {
        session.update();
        session.place(params).and_then(|it| session.workspace.complete(it.file, it.start))
    })?;
    let (place, abilities, converter) = (found.replaced, session.abilities, session.converter());
    let (range, lines) = (converter.range(place), converter.lines.of(place.file));
    // An editor indents the lines of a snippet, and takes other text as it is.
    let line_break = format!("\n{}", indentation(&lines.file.text, place.start as usize));
    let line_break = kubestage_syntax::TextEdit::new(place, &line_break, &lines.file.text).text;
    let item = |(position, it): (usize, Completion)| {
        let is_snippet = abilities.snippets && !it.template.stops.is_empty();
        let new_text =
            if is_snippet { markup::snippet(&it.template) } else { it.template.text.replace('\n', &line_break) };
        let documentation = Some(it.documentation).filter(|it| !it.is_empty()).map(|text| {
            if abilities.markdown_in_completions {
                Documentation::MarkupContent(markup::markdown(text))
            } else {
                Documentation::String(text)
            }
        });
        let companion = it.companion.map(|it| vec![TextEdit { range: converter.range(it.span), new_text: it.text }]);
        CompletionItem {
            label: it.label,
            kind: Some(match it.category {
                Category::Field => CompletionItemKind::FIELD,
                Category::Value => CompletionItemKind::ENUM_MEMBER,
                Category::Kind => CompletionItemKind::CLASS,
                Category::Skeleton => CompletionItemKind::SNIPPET,
                Category::Address => CompletionItemKind::REFERENCE,
            }),
            detail: Some(it.detail).filter(|it| !it.is_empty()),
            documentation,
            sort_text: Some(format!("{position:04}")),
            insert_text_format: is_snippet.then_some(InsertTextFormat::SNIPPET),
            insert_text_mode: (!is_snippet && new_text.contains('\n')).then_some(InsertTextMode::AS_IS),
            text_edit: Some(TextEdit { range, new_text }.into()),
            additional_text_edits: companion,
            ..CompletionItem::default()
        }
    };
    let items = found.items.into_iter().enumerate().map(item).collect();
    Some(CompletionList { is_incomplete: found.is_partial, items }.into())
}

//! From spans, findings and fixes to the protocol's types.

use kubestage_model::{Finding, Fix, Severity};
use kubestage_syntax::Span;
use tower_lsp_server::ls_types::*;

use super::documents::Documents;
use crate::lines::{LineCache, Unit};

pub fn choose_encoding(client: &ClientCapabilities) -> PositionEncodingKind {
    let mut offered = client.general.iter().flat_map(|general| &general.position_encodings).flatten();
    if offered.any(|it| *it == PositionEncodingKind::UTF8) {
        PositionEncodingKind::UTF8
    } else {
        PositionEncodingKind::UTF16
    }
}

pub struct Converter<'a> {
    pub lines: LineCache<'a>,
    pub documents: &'a Documents,
    pub client: &'a ClientCapabilities,
    pub unit: Unit,
}

impl Converter<'_> {
    pub fn range(&self, span: Span) -> Range {
        let lines = self.lines.of(span.file);
        let position = |offset| {
            let (line, character) = lines.position(offset, self.unit);
            Position { line, character }
        };
        Range { start: position(span.start), end: position(span.end) }
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        Some(Location { uri: self.documents.uri(&self.lines.files.path(span.file))?, range: self.range(span) })
    }

    pub fn diagnostic(&self, finding: &Finding) -> Diagnostic {
        let related = finding.related.iter().filter_map(|related| {
            Some(DiagnosticRelatedInformation {
                location: self.location(related.span)?,
                message: related.message.clone(),
            })
        });
        Diagnostic {
            range: self.range(finding.span),
            severity: Some(match finding.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Information => DiagnosticSeverity::INFORMATION,
            }),
            code: Some(NumberOrString::String(finding.code.name().into())),
            source: Some("kubestage".into()),
            message: finding.message.clone(),
            related_information: Some(related.collect()).filter(|related: &Vec<_>| !related.is_empty()),
            ..Diagnostic::default()
        }
    }

    /// With the versions of open buffers where the client takes them, so that it refuses an edit that came too late.
    pub fn workspace_edit(&self, fix: &Fix) -> Option<WorkspaceEdit> {
        let mut by_file: Vec<(OptionalVersionedTextDocumentIdentifier, Vec<TextEdit>)> = Vec::new();
        for edit in &fix.edits {
            let path = self.lines.files.path(edit.span.file);
            let version = self.documents.open.get(&*path).map(|document| document.version);
            let document = OptionalVersionedTextDocumentIdentifier { uri: self.documents.uri(&path)?, version };
            let edit = TextEdit { range: self.range(edit.span), new_text: edit.text.clone() };
            match by_file.iter_mut().find(|(other, _)| *other == document) {
                Some((_, edits)) => edits.push(edit),
                None => by_file.push((document, vec![edit])),
            }
        }
        let support = self.client.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        if support.and_then(|support| support.document_changes) != Some(true) {
            return Some(WorkspaceEdit::new(
                by_file.into_iter().map(|(document, edits)| (document.uri, edits)).collect(),
            ));
        }
        let edits = by_file.into_iter().map(|(text_document, edits)| TextDocumentEdit {
            text_document,
            edits: edits.into_iter().map(OneOf::Left).collect(),
        });
        Some(WorkspaceEdit {
            document_changes: Some(DocumentChanges::Edits(edits.collect())),
            ..WorkspaceEdit::default()
        })
    }
}

//! From spans, findings and fixes to the protocol's types.

use kubestage_model::{Finding, Fix, Severity};
use kubestage_syntax::{FileId, Span};
use tower_lsp_server::ls_types::{DocumentChangeOperation as Operation, *};

use super::documents::Documents;
use crate::lines::{LineCache, Lines, Unit};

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
        self.range_in(&self.lines.of(span.file), span)
    }

    pub fn range_in(&self, lines: &Lines, span: Span) -> Range {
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
    /// `None` if the fix creates a file, and the client cannot.
    ///
    /// A file that the fix empties stays. An editor would delete it at once, while the text that moved out of it is
    /// still in an unsaved buffer, and an apply at that moment would destroy the live objects.
    pub fn workspace_edit(&self, fix: &Fix) -> Option<WorkspaceEdit> {
        let support = self.client.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        let mut files: Vec<FileId> = Vec::new();
        for edit in &fix.edits {
            files.extend(Some(edit.span.file).filter(|file| !files.contains(file)));
        }
        let mut operations = Vec::new();
        for id in files {
            let (file, edits) = (&self.lines.of(id).file, fix.edits.iter().filter(|edit| edit.span.file == id));
            let uri = self.documents.uri(&file.path)?;
            if self.lines.files.get(id).is_err() {
                support?.resource_operations.as_ref()?.contains(&ResourceOperationKind::Create).then_some(())?;
                operations.push(Operation::Op(ResourceOp::Create(CreateFile {
                    uri: uri.clone(),
                    options: None,
                    annotation_id: None,
                })));
            }
            let version = self.documents.open.get(&*file.path).map(|document| document.version);
            let edits =
                edits.map(|edit| OneOf::Left(TextEdit { range: self.range(edit.span), new_text: edit.text.clone() }));
            operations.push(Operation::Edit(TextDocumentEdit {
                text_document: OptionalVersionedTextDocumentIdentifier { uri, version },
                edits: edits.collect(),
            }));
        }
        let has_operations = operations.iter().any(|operation| matches!(operation, Operation::Op(_)));
        if has_operations || support.and_then(|support| support.document_changes) == Some(true) {
            return Some(WorkspaceEdit {
                document_changes: Some(DocumentChanges::Operations(operations)),
                ..WorkspaceEdit::default()
            });
        }
        let plain = |edit| if let OneOf::Left(edit) = edit { Some(edit) } else { None };
        let changes = operations.into_iter().filter_map(|operation| match operation {
            Operation::Edit(it) => Some((it.text_document.uri, it.edits.into_iter().filter_map(plain).collect())),
            Operation::Op(_) => None,
        });
        Some(WorkspaceEdit::new(changes.collect()))
    }
}

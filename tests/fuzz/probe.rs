//! What must be true of a workspace, whatever its files hold.

use std::path::Path;

use fastrand::Rng;
use kubestage_analysis::{Completions, Definition, Summary, Workspace};
use kubestage_model::Fix;
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{FileId, SourceFile, Span, edit, hcl};

/// No panic was turned into a finding, and each finding can be shown.
pub fn findings(workspace: &Workspace) {
    for finding in workspace.diagnostics(|_| true).iter().map(|it| it.finding) {
        assert!(!finding.message.contains("internal error"), "{finding:?}");
        assert_placed(workspace, finding.span, finding);
        finding.related.iter().for_each(|related| assert_placed(workspace, related.span, finding));
    }
    workspace.unevaluated(|_| true).iter().for_each(|it| assert_placed(workspace, it.span, &it.reason));
}

pub fn repairs(workspace: &Workspace) {
    for diagnostic in workspace.diagnostics(|_| true) {
        for fix in workspace.fixes(&diagnostic) {
            fix.edits.iter().for_each(|edit| assert_placed(workspace, edit.span, &fix));
            fix.edits.iter().for_each(|edit| assert_sound(workspace, &fix, edit.span.file));
        }
    }
}

/// A diff keeps its line numbers when Secrets are masked.
pub fn masks(workspace: &Workspace, file: FileId) {
    let file = workspace.files().get_or_empty(file);
    assert_eq!(workspace.secrets().masked(&file).lines().count(), file.text.lines().count());
}

pub fn before_update(workspace: &Workspace, file: FileId, offset: u32) {
    assert_insertable(workspace, workspace.complete_before_update(file, offset));
}

/// Asks what an editor asks, at the place of a change and elsewhere.
pub fn requests(workspace: &Workspace, file: FileId, changed: u32, random: &mut Rng) {
    let text = &workspace.files().get_or_empty(file).text;
    let elsewhere = std::iter::repeat_with(|| text.floor_char_boundary(random.usize(..=text.len())) as u32);
    let mut spans = Vec::new();
    for offset in elsewhere.take(3).chain([changed]) {
        assert_insertable(workspace, workspace.complete(file, offset));
        spans.extend(workspace.hover(file, offset).map(|it| it.span));
        spans.extend(workspace.references(file, offset));
        for definition in workspace.definitions(file, offset) {
            spans.extend(if let Definition::At(span) = definition { Some(span) } else { None });
        }
    }
    spans.extend(workspace.symbols_in(file).iter().flat_map(|it| [it.span, it.extent]));
    spans.extend(workspace.lenses(file).iter().chain(&workspace.stage_hints(file)).map(|it| it.span));
    spans.into_iter().for_each(|span| assert_placed(workspace, span, &"the answer to a request"));
}

pub fn results(workspace: &Workspace) -> (Vec<String>, Summary) {
    let place = |span: Span| format!("{} {:?}", workspace.files().path(span.file).display(), span.range());
    let findings = workspace.diagnostics(|_| true).into_iter().map(|it| it.finding).map(|it| {
        let related: Vec<String> = it.related.iter().map(|related| place(related.span)).collect();
        format!("{} {:?} {} {related:?}", place(it.span), it.severity, it.message)
    });
    (findings.collect(), workspace.summary(|_| true))
}

pub fn lines_with_findings(workspace: &Workspace) -> Vec<String> {
    let describe = |it: &kubestage_analysis::Diagnostic| {
        let text = &workspace.files().get_or_empty(it.finding.span.file).text;
        let line = text[..it.finding.span.start as usize].matches('\n').count() + 1;
        format!("{}:{line} {} ({} repairs)", it.path.display(), it.finding.message, workspace.fixes(it).len())
    };
    workspace.diagnostics(|_| true).iter().map(describe).collect()
}

pub fn is_broken_program(workspace: &Workspace, file: FileId) -> bool {
    let file = workspace.files().get_or_empty(file);
    if file.name().starts_with("Pulumi.") {
        return yaml::parse_file(file.id, &file.text, Dialect::Kustomize, None).iter().any(|it| it.error.is_some());
    }
    [".py", ".ts", ".js"].iter().any(|it| file.name().ends_with(it)) && !parses(&file)
}

fn assert_placed(workspace: &Workspace, span: Span, owner: &dyn std::fmt::Debug) {
    let file = workspace.files().get_or_empty(span.file);
    let is_placed = file.path.starts_with(Path::new(super::ROOT)) && file.text.get(span.range()).is_some();
    assert!(is_placed, "{span:?} is no part of {}: {owner:?}", file.path.display());
}

fn assert_insertable(workspace: &Workspace, completions: Option<Completions>) {
    let Some(completions) = completions.filter(|it| !it.items.is_empty()) else { return };
    let companions = completions.items.iter().filter_map(|it| Some(it.companion.as_ref()?.span));
    companions.chain([completions.replaced]).for_each(|span| assert_placed(workspace, span, &"a completion"));
}

/// What parsed before the repair parses after it, and has the same line ends.
fn assert_sound(workspace: &Workspace, fix: &Fix, file: FileId) {
    let before = workspace.files().get_or_empty(file);
    let text = edit::apply(&before.text, fix.edits.iter().filter(|edit| edit.span.file == file));
    let after = SourceFile::new(file, before.path.clone(), text);
    let is_crlf = |text: &str| text.matches('\n').count() == text.matches("\r\n").count();
    let context = || format!("{}: {}\n{}", fix.title, after.path.display(), after.text);
    assert!(!before.text.contains('\n') || !is_crlf(&before.text) || is_crlf(&after.text), "line ends: {}", context());
    assert!(parses(&after) || !parses(&before), "broken: {}", context());
}

fn parses(file: &SourceFile) -> bool {
    let grammar = match file.name().rsplit('.').next().unwrap_or_default() {
        "tf" | "tofu" | "hcl" | "tfvars" => return hcl::parse_file(file).error.is_none(),
        "yaml" | "yml" if !file.text.contains("{{") => return file.yaml().iter().all(|it| it.error.is_none()),
        "json" => return file.text.is_empty() || serde_json::from_str::<serde_json::Value>(&file.text).is_ok(),
        "py" => tree_sitter_python::LANGUAGE,
        "ts" | "js" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "sh" => tree_sitter_bash::LANGUAGE,
        _ => return true,
    };
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&grammar.into()).unwrap();
    !parser.parse(&file.text, None).unwrap().root_node().has_error()
}

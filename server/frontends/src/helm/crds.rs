//! Moves the CRDs of a chart from its templates to `crds/`, which Helm installs first and never deletes.

use std::path::Path;

use kubestage_kinds::Definition;
use kubestage_model::{Fix, Provided, Provision, Role, Unit};
use kubestage_syntax::edit::indentation;
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{FileId, SourceFile, Span, TextEdit};

use crate::Context;
use crate::written::{Handover, new_file, own_file};

const POLICY: &str = "helm.sh/resource-policy";

/// `None` unless `unit` is a release, and the CRDs that it needs are all written in templates of the workspace.
pub(crate) fn move_crds(unit: &Unit, cx: &Context) -> Option<Vec<Fix>> {
    unit.contents.objects.iter().find(|it| it.role == Role::Record)?;
    let mut files: Vec<FileId> = Vec::new();
    let mut deletes = false;
    for (provision, definition) in late_definitions(unit) {
        // A hook is no part of the release.
        deletes |= definition.crd.as_ref()?.dig(&["metadata", "annotations", "helm.sh/hook"]).is_none();
        files.extend(Some(provision.span.file).filter(|it| !files.contains(it)));
    }
    let (mut moving, mut marking) = (Vec::new(), Vec::new());
    for id in files {
        let file = own_file(id, cx).filter(|it| !it.name().starts_with('_'))?;
        let chart = chart_of(&file.path, cx)?;
        let (crds, others): (Vec<&str>, Vec<&str>) =
            yaml::split(&file.text).map(|it| &file.text[it]).partition(|it| is_crd(it));
        let is_mixed = others.iter().any(|it| it.contains("kind:"));
        let text = if is_mixed { crds.concat() } else { file.text.clone() };
        let plain = without_actions(&text).filter(|_| !is_mixed || !text.contains("{{"))?;
        let documents = yaml::parse_file(id, &plain, Dialect::Kubectl, None);
        documents.iter().all(|it| it.error.is_none()).then_some(())?;
        new_file(&chart.join("crds"), file.name(), &plain, &mut moving, cx)?;
        moving.push(TextEdit { span: file.span(), text: if is_mixed { others.concat() } else { String::new() } });
        marking.extend(keep_marks(&file));
    }
    let mark = format!("`{POLICY}: keep`");
    let handover = Handover { what: "the CRDs", whither: "to `crds/`", owner: "Helm", mark: &mark, marking, deletes };
    (!moving.is_empty()).then(|| handover.steps(moving))
}

/// The CRDs of a release that come too late for its own objects.
pub(super) fn late_definitions(unit: &Unit) -> impl Iterator<Item = (&Provision, &Definition)> {
    unit.contents.provisions.iter().filter_map(|provision| {
        let Provided::Kind(definition) = &provision.what else { return None };
        let mut users = unit.contents.objects.iter().filter(|it| it.gvk.name == definition.name);
        users.any(|it| it.timing.looked_up <= provision.timing.created).then_some((provision, &**definition))
    })
}

/// The chart that has `path` among its templates.
pub(super) fn chart_of<'a>(path: &'a Path, cx: &Context) -> Option<&'a Path> {
    let mut charts = path.ancestors().filter(|it| it.ends_with("templates")).filter_map(Path::parent);
    charts.find(|it| cx.reader.resolve(&it.join("Chart.yaml")).is_some())
}

fn is_crd(document: &str) -> bool {
    document.lines().any(|it| it.starts_with("kind:") && it.contains("CustomResourceDefinition"))
}

/// `crds/` is not rendered. Conditions around a CRD go, and so do computed labels and annotations, and hooks.
/// `None` if anything else is computed.
fn without_actions(text: &str) -> Option<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_action = |line: &str| line.trim().starts_with("{{") && line.trim().ends_with("}}");
    let (mut kept, mut section, mut field): (Vec<String>, _, _) = (Vec::new(), "", "");
    let mut is_in_comment = false;
    for (number, line) in lines.iter().enumerate() {
        let action = line.trim().trim_start_matches(['{', '-', ' ']).trim_end_matches(['}', '-', ' ']);
        if is_in_comment || (line.trim().starts_with("{{") && action.starts_with("/*")) {
            is_in_comment = !action.ends_with("*/");
            let comment = action.trim_start_matches("/*").trim_end_matches("*/").trim();
            kept.extend((!comment.is_empty()).then(|| format!("# {comment}{}", &line[line.trim_end().len()..])));
        } else if is_action(line) {
            let word = action.split(' ').next()?;
            let next = lines[number..].iter().find(|it| !is_action(it) && !it.trim().is_empty());
            let is_outside = section.is_empty() || next.is_none_or(|it| it.starts_with("---"));
            let is_control = matches!(word, "if" | "with" | "end") || action.contains(":=");
            let can_go =
                !matches!(word, "else" | "range" | "define") && (section == "metadata" || (is_outside && is_control));
            can_go.then_some(())?;
        } else if line.contains("{{") {
            (section == "metadata" && field == "labels" && indentation(line, 0).len() > 2).then_some(())?;
        } else {
            let key = line.split(':').next()?.trim().trim_matches('"');
            match indentation(line, 0).len() {
                _ if key.is_empty() || key.starts_with('#') => {}
                0 => (section, field) = (if line.starts_with("---") { "" } else { key }, ""),
                _ if matches!(key, "labels" | "annotations" | "name") => field = key,
                _ => {}
            }
            kept.extend((section != "metadata" || !key.starts_with("helm.sh/hook")).then(|| line.to_string()));
        }
    }
    let is_emptied = |number: usize, line: &str| {
        let is_below = |next: &String| indentation(next, 0).len() > indentation(line, 0).len();
        matches!(line.trim(), "labels:" | "annotations:") && !kept.get(number + 1).is_some_and(is_below)
    };
    Some(
        kept.iter()
            .enumerate()
            .filter(|(number, line)| !is_emptied(*number, line))
            .map(|(_, line)| line.as_str())
            .collect(),
    )
}

/// By lines, since a template does not parse. Annotations that a condition may leave out get no mark.
fn keep_marks(file: &SourceFile) -> Vec<TextEdit> {
    let mark = |range: std::ops::Range<usize>| {
        let document = Some(&file.text[range.clone()]).filter(|it| is_crd(it) && !it.contains(POLICY))?;
        let ends = document.split_inclusive('\n').scan(range.start, |end, line| {
            *end += line.len();
            Some((line, *end))
        });
        let mut lines = ends.skip_while(|(line, _)| line.trim_end() != "metadata:");
        let (_, start) = lines.next()?;
        let inside: Vec<_> = lines.take_while(|(line, _)| !line.starts_with(char::is_alphabetic)).collect();
        let step = indentation(inside.iter().find(|(line, _)| line.trim_start().starts_with("name:"))?.0, 0);
        let (end, text) = match inside.iter().position(|(line, _)| line.trim_start().starts_with("annotations:")) {
            None => (start, format!("{step}annotations:\n{step}{step}")),
            Some(at) => {
                let count = |words: [&str; 2]| {
                    let actions = inside[..at].iter().map(|(line, _)| line.trim_start_matches([' ', '{', '-']));
                    actions.filter(|it| words.iter().any(|word| it.starts_with(word))).count()
                };
                (inside[at].0.trim() == "annotations:" && count(["if ", "with "]) == count(["end ", "end}"]))
                    .then_some(())?;
                let first = inside.get(at + 1).map(|it| it.0).filter(|it| !it.trim_start().starts_with("{{"));
                let margin = first.map(|it| indentation(it, 0)).filter(|it| it.len() > step.len());
                (inside[at].1, margin.map_or(step.repeat(2), str::to_owned))
            }
        };
        Some(TextEdit::new(Span::new(file.id, end..end), &format!("{text}{POLICY}: keep\n"), &file.text))
    };
    yaml::split(&file.text).filter_map(mark).collect()
}

//! Repairs that change the commands of a script, a Makefile, a Taskfile or a CI job.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kubestage_model::{Fix, Grade, Unit};
use kubestage_syntax::edit::{indentation, line_start};
use kubestage_syntax::{SourceFile, Span, TextEdit, normalize, relative_path, shell_word};
use regex::Regex;

use super::separate::Separation;
use crate::Context;
use crate::shell::{Arguments, Command, KUBECTL_OPTIONS};
use crate::written::own_file;

/// One word of a shell or of make, as it is written.
const WORD: &str = r#"(?:"(?:\$\([^)]*\)|[^"])*"|'[^']*'|\$\([^)]*\)|\$?\{\{.*?\}\}|[^\s"'|;&\\])+"#;
static CONNECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"\s(?:--context|--kubeconfig|--cluster|--user|--server|-s|--token|--as)[= ]{WORD}")).unwrap()
});
static MANNER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"\s(?:--(?:server-side|force-conflicts)(?:=\w+)?|--(?:field-manager|validate)={WORD})"))
        .unwrap()
});
static INPUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"\s(?:-f|--filename|-k|--kustomize|build|kustomize)[= ]({WORD})")).unwrap());

/// What a `kubectl apply` is given.
struct Input {
    path: PathBuf,
    /// Where the command runs, if its path tells.
    start: Option<PathBuf>,
    is_built: bool,
}

/// Adds commands that apply the CRDs of `unit` and wait for them, before its own.
pub(super) fn apply_crds_first(unit: &Unit, commands: &[Command], cx: &Context) -> Option<Fix> {
    let position = commands.iter().position(|it| it.span == unit.span)?;
    let (file, input) = (own_file(unit.span.file, cx)?, input_of(&commands[..=position], cx)?);
    let mut separation = match input.is_built {
        true => Separation::of_kustomization(&input.path, cx)?,
        false => Separation::of_files(unit, cx)?,
    };
    let (source, end) = (&file.text, unit.span.end as usize);
    let mut line = line_start(source, end);
    while source[..line].trim_end_matches(['\r', '\n']).ends_with(['\\', '|']) && !is_scalar_head(source, line) {
        line = line_start(source, line - 1);
    }
    let first = source.len() - source[line..].trim_start_matches([' ', '\t', '@']).len();
    let own = first.max(unit.span.start as usize);
    let (head, tail) = source.get(own..end)?.split_once(" apply")?;
    if tail.contains("--prune") && !separation.edits.is_empty() {
        return Some(Fix::refusal("The CRDs cannot be applied by themselves: `--prune` may delete them".into()));
    }
    // The command that feeds a pipe is the first of the statement.
    let start = match source[first..own].rfind('|') {
        Some(pipe) => {
            first + source[first..first + pipe].find("kustomize build").or(source[first..own].find("kubectl "))?
        }
        None => own,
    };

    let options = |pattern: &Regex| String::from_iter(pattern.find_iter(tail).map(|it| it.as_str()));
    let written = INPUT.captures(&source[start..end]).map(|it| it[1].to_owned());
    let option = if input.is_built { "-k" } else { "-f" };
    let mut added = Vec::new();
    for path in &separation.paths {
        let word = input.word_for(path, written.as_deref())?;
        added.push(format!("{head} apply{}{} {option} {word}", options(&CONNECTION), options(&MANNER)));
    }
    let names = separation.crds.iter().map(|it| plain(format!("crd/{}", it.str_at(&["metadata", "name"])?)));
    let names = names.collect::<Option<Vec<_>>>()?.join(" ");
    added.push(format!("{head} wait{} --for=condition=Established {names}", options(&CONNECTION)));

    let separator = match start == first && is_own_statement(&file, line) {
        true => format!("\n{}", &source[line..first]),
        false => " && ".to_owned(),
    };
    let text = added.join(&separator) + &separator;
    separation.edits.push(TextEdit::new(Span::new(file.id, start..start), &text, source));
    separation.into_fix(unit, file.folder())
}

/// Changes the options of a `helm` command.
pub(super) fn enable_crds(unit: &Unit, switches: &[(String, bool)], cx: &Context) -> Option<Fix> {
    let file = own_file(unit.span.file, cx)?;
    let written = file.text.get(unit.span.range()).filter(|it| it.contains(" install") || it.contains(" upgrade"))?;
    let (edit, title) = match switches.first() {
        // The last `--set` wins over every other value.
        Some((path, state)) => {
            let setting = plain(format!("{path}={state}"))?;
            let at = written.rfind(&format!("{path}={}", !state)).map(|start| {
                let start = unit.span.start as usize + start;
                (Span::new(file.id, start..start + format!("{path}={}", !state).len()), setting.clone())
            });
            (at.unwrap_or((unit.span.at_end(), format!(" --set {setting}"))), format!("Set `{path}` to {state}"))
        }
        None => {
            let found = Regex::new(r"(\s*\\\r?\n)?\s+--skip-crds(=true)?").ok()?.find(written)?;
            (
                (Span::new(file.id, found.range()).shifted(unit.span.start.into()), String::new()),
                "Remove `--skip-crds`".into(),
            )
        }
    };
    Some(Fix { title, grade: Grade::Unsafe, edits: vec![TextEdit { span: edit.0, text: edit.1 }] })
}

/// The input of the last of `commands`, which may be the build that the one before it prints.
fn input_of(commands: &[Command], cx: &Context) -> Option<Input> {
    let (command, earlier) = commands.split_last()?;
    let arguments = Arguments::parse(&command.words[1..], KUBECTL_OPTIONS);
    let (word, is_built) = match (arguments.operand(0), arguments.value("-k --kustomize")) {
        ("build" | "kustomize", _) => (arguments.operands.get(1).map_or(".", |it| it.as_str()), true),
        ("apply", Some(folder)) => (folder.as_str(), true),
        ("apply", None) => (arguments.value("-f --filename")?.as_str().split(',').next()?, false),
        _ => return None,
    };
    if word == "-" {
        return input_of(earlier, cx).filter(|it| it.is_built);
    }
    let start = command.folders.iter().find(|it| cx.reader.resolve(&it.join(word)).is_some())?;
    let is_relative = Path::new(word).is_relative();
    Some(Input { path: normalize(&start.join(word)), start: is_relative.then(|| start.clone()), is_built })
}

impl Input {
    /// `path` as a word of the command, in which the input is `written`.
    fn word_for(&self, path: &Path, written: Option<&str>) -> Option<String> {
        if let Some(start) = &self.start {
            return plain(relative_path(path, start));
        }
        if !super::has_manifest_extension(&self.path) {
            return Some(format!("{}/{}", written?.trim_end_matches('/'), plain(relative_path(path, &self.path))?));
        }
        let (before, after) = written?.rsplit_once(self.path.file_name()?.to_str()?)?;
        Some(format!("{before}{}{after}", plain(relative_path(path, self.path.parent()?))?))
    }
}

/// A word that needs no quotes means the same to a shell, to make and in YAML.
fn plain(word: String) -> Option<String> {
    (shell_word(&word) == word && !word.contains(',')).then_some(word)
}

/// Whether the line before `line` opens a literal block of YAML.
fn is_scalar_head(source: &str, line: usize) -> bool {
    let before = source[..line].trim_end().trim_end_matches(['-', '+']);
    before.ends_with(": |") || before.ends_with("- |")
}

/// Whether lines that are put above `line` become commands of their own.
fn is_own_statement(file: &SourceFile, line: usize) -> bool {
    let source = &file.text;
    if source[..line].trim_end().ends_with("&&") {
        return false;
    }
    let depth = indentation(source, line).len();
    let mut above = source[..line].rmatch_indices('\n').map(|(newline, _)| newline + 1).chain([0]).skip(1);
    let is_outer =
        |start: &usize| indentation(source, *start).len() < depth && !source[*start..].starts_with(['\r', '\n']);
    let is_literal = |start: usize| is_scalar_head(source, kubestage_syntax::edit::next_line_start(source, start));
    !super::has_manifest_extension(&file.path) || above.find(is_outer).is_some_and(is_literal)
}

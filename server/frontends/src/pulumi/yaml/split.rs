//! Parts a Pulumi YAML project in two. The second lies in `stage-2/`, and reads the first through a stack reference.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use kubestage_model::{Fix, Stages, UnitId};
use kubestage_syntax::edit::{apply, indentation, line_start, next_line_start};
use kubestage_syntax::yaml::edit;
use kubestage_syntax::{Entry, SourceFile, Span, TextEdit, Value};
use regex::{Captures, Regex};
use serde_json::json;

use crate::Context;
use crate::pulumi::declaration::Program;
use crate::pulumi::project::{Project, Template};
use crate::terraform::own_lines;
use crate::written::{Handover, remove_items};

const FOLDER: &str = "stage-2";
const REFERENCE: &str = "stage-1";
/// The keys whose strings may be paths.
const PATH_KEYS: [&str; 9] =
    ["chart", "dir", "directory", "file", "files", "fn::fileArchive", "fn::fileAsset", "fn::readFile", "path"];
/// `$${` is a literal.
static INTERPOLATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\$|\$\{([^}.\[]+)([^}]*)\}").unwrap());

struct Split<'a> {
    project: &'a Project,
    cx: &'a Context<'a>,
    moved: Vec<&'a Entry>,
    /// The providers and variables that both projects have.
    copied: BTreeSet<String>,
    /// Each new output of the first project, with its expression.
    exports: Vec<(String, String)>,
}

pub fn in_two(project: &Project, program: &Program, stages: &Stages, cx: &Context) -> Option<Vec<Fix>> {
    let (root, source) = (&project.document.value, &project.file.text);
    let later: Vec<UnitId> = program.iter().map(|(id, _)| id).filter(|id| stages.of(*id) > 0).collect();
    let is_later = |entry: &&Entry| later.iter().any(|id| program.get(*id).span == entry.key_span);
    let moved: Vec<&Entry> = root.get("resources")?.entries().iter().filter(is_later).collect();
    let is_simple = stages.count() == 2 && moved.len() == later.len() && project.main == project.folder;
    let mut split = Split { project, cx, moved, copied: BTreeSet::new(), exports: Vec::new() };
    let moving = match is_simple.then(|| split.edits()) {
        Some(Ok(edits)) => edits,
        Some(Err(reason)) => return Some(vec![Fix::refusal(format!("It cannot be split in two projects: {reason}"))]),
        None => return None,
    };
    let path = ["options", "retainOnDelete"];
    let unmarked = split.moved.iter().filter(|it| it.value.dig(&path).and_then(Value::as_bool) != Some(true));
    let marking = unmarked.map(|it| edit::set(source, &it.value, &path, &json!(true))).collect::<Option<_>>()?;
    let what = match &split.moved[..] {
        [only] => format!("`{}`", only.key),
        all => format!("{} resources", all.len()),
    };
    let (whither, mark) = (&format!("to a second project in {FOLDER}/"), "`retainOnDelete: true`");
    Some(Handover { what: &what, whither, owner: "Pulumi", mark, marking, deletes: true }.steps(moving))
}

impl<'a> Split<'a> {
    fn section(&self, name: &str) -> &'a [Entry] {
        self.project.document.value.get(name).map(Value::entries).unwrap_or_default()
    }

    fn edits(&mut self) -> Result<Vec<TextEdit>, String> {
        let Project { file, name, folder, .. } = self.project;
        if self.section("resources").iter().any(|it| it.key == REFERENCE) {
            return Err(format!("it has a resource `{REFERENCE}`"));
        }
        let mut leaving = self.moved.clone();
        let outputs: Vec<&Entry> = self.section("outputs").iter().filter(|it| self.reads_moved(it, 0)).collect();
        let variables: Vec<&Entry> = self.section("variables").iter().filter(|it| self.reads_moved(it, 0)).collect();
        self.copied.extend(variables.iter().map(|it| it.key.to_string()));
        let defaults = self.section("resources").iter().filter(|it| it.value.get("defaultProvider").is_some());
        self.copied.extend(defaults.map(|it| it.key.to_string()));
        // What is copied may need more.
        let mut sections = loop {
            let count = self.copied.len();
            let wanted = |section| -> Vec<&Entry> {
                let is_wanted = |it: &&Entry| {
                    self.copied.contains(&*it.key) || self.moved.iter().any(|moved| moved.key_span == it.key_span)
                };
                self.section(section).iter().filter(is_wanted).collect()
            };
            let entries = [wanted("variables"), wanted("resources"), outputs.clone()];
            let texts =
                entries.map(|entries| entries.into_iter().map(|it| self.text_of(it)).collect::<Result<String, _>>());
            if self.copied.len() == count {
                break texts.into_iter().collect::<Result<Vec<String>, _>>()?;
            }
        };
        let step = indentation(&file.text, self.moved[0].key_span.start as usize);
        let stack = format!("${{pulumi.organization}}/{name}/${{pulumi.stack}}");
        let reference = [
            REFERENCE.to_owned() + ":",
            format!("{step}type: pulumi:pulumi:StackReference"),
            format!("{step}properties:"),
            format!("{step}{step}name: {stack}"),
        ];
        sections[1].insert_str(0, &String::from_iter(reference.map(|line| format!("{step}{line}\n"))));
        let mut text = format!("name: {}\n", edit::string(&format!("{name}-{FOLDER}")));
        for entry in self.project.document.value.entries() {
            match entry.key.as_str() {
                "runtime" | "config" | "configuration" | "backend" => {
                    text += &self.renamed(&file.text[self.lines(entry)?])
                }
                "components" | "packages" | "plugins" | "stackConfigDir" => {
                    return Err(format!("it has `{}`", entry.key));
                }
                _ => {}
            }
        }
        let named = ["variables", "resources", "outputs"].iter().zip(&sections).filter(|(_, it)| !it.is_empty());
        text.extend(named.map(|(name, members)| format!("{name}:\n{members}")));

        leaving.extend(outputs.iter().chain(&variables));
        let mut edits =
            vec![self.create(&folder.join(FOLDER).join("Pulumi.yaml"), &text)?, self.first_project(&leaving, step)?];
        for entry in self.cx.reader.list(folder).iter() {
            let is_stack =
                |name: &&str| name.starts_with("Pulumi.") && name.matches('.').count() > 1 && name.ends_with("ml");
            let Some(name) = entry.name.to_str().filter(is_stack) else { continue };
            let stack = self.cx.reader.peek(&folder.join(name)).map_err(|error| error.to_string())?;
            edits.push(self.create(&folder.join(FOLDER).join(name), &self.settings(&stack)?)?);
        }
        Ok(edits)
    }

    fn first_project(&self, leaving: &[&Entry], step: &str) -> Result<TextEdit, String> {
        let file = &self.project.file;
        let cut = |range| TextEdit { span: Span::new(file.id, range), text: String::new() };
        let exports = String::from_iter(self.exports.iter().map(|(name, it)| format!("{step}{name}: {it}\n")));
        let (mut edits, mut has_outputs) = (Vec::new(), false);
        for section in self.project.document.value.entries() {
            let (gone, kept): (Vec<&Entry>, Vec<&Entry>) =
                section.value.entries().iter().partition(|it| leaving.iter().any(|gone| gone.key_span == it.key_span));
            if kept.is_empty() && !gone.is_empty() {
                edits.push(cut(self.lines(section)?));
                continue;
            }
            edits.extend(gone.into_iter().map(|it| self.lines(it).map(cut)).collect::<Result<Vec<_>, _>>()?);
            if let Some(first) = kept.first().filter(|_| section.key == "outputs") {
                let start = self.lines(first)?.start;
                edits.push(TextEdit::new(Span::new(file.id, start..start), &exports, &file.text));
                has_outputs = true;
            }
        }
        let mut text = apply(&file.text, &edits).trim_end().to_owned() + "\n";
        text.extend((!has_outputs && !exports.is_empty()).then(|| format!("outputs:\n{exports}")));
        Ok(TextEdit::new(file.span(), &text, &file.text))
    }

    /// The lines of an entry, with the comments above it.
    fn lines(&self, entry: &Entry) -> Result<Range<usize>, String> {
        let source = &self.project.file.text;
        let end = source[..entry.value.span.end as usize].trim_end().len().max(entry.key_span.end as usize);
        let span = Span { end: end as u32, ..entry.key_span };
        let is_block = source[line_start(source, span.start as usize)..span.start as usize].trim().is_empty()
            && !source[end..next_line_start(source, end)].contains(',');
        own_lines(source, span)
            .filter(|_| is_block)
            .ok_or_else(|| format!("`{}` is not on lines of its own", entry.key))
    }

    fn reads_moved(&self, entry: &Entry, depth: usize) -> bool {
        let text = &self.project.file.text[entry.key_span.to(entry.value.span).range()];
        INTERPOLATION.captures_iter(text).filter_map(|it| it.get(1)).any(|name| {
            let variable = self.section("variables").iter().find(|it| it.key == name.as_str());
            self.moved.iter().any(|it| it.key == name.as_str())
                || (depth < super::COMPONENT_DEPTH && variable.is_some_and(|it| self.reads_moved(it, depth + 1)))
        })
    }

    /// A resource that only the first project has.
    fn stays(&self, name: &str) -> bool {
        let is_provider = |it: &Entry| it.value.str_at(&["type"]).is_some_and(|it| it.starts_with("pulumi:providers:"));
        self.moved.iter().all(|it| it.key != name)
            && self.section("resources").iter().any(|it| it.key == name && !is_provider(it))
    }

    /// An entry as the second project has it.
    fn text_of(&mut self, entry: &Entry) -> Result<String, String> {
        let (source, lines) = (&self.project.file.text, self.lines(entry)?);
        let mut edits = Vec::new();
        // The first project is applied before the second starts.
        let is_met = |it: &Value| {
            it.as_str().and_then(|it| INTERPOLATION.captures(it)?.get(1)).is_some_and(|it| self.stays(it.as_str()))
        };
        if let Some(edges) = entry
            .value
            .get("options")
            .and_then(|it| it.entry("dependsOn"))
            .filter(|it| it.value.items().iter().any(is_met))
        {
            edits.extend(remove_items(source, edges, is_met, true).ok_or("a `dependsOn` is not a plain list")?);
        }
        self.rebase(&entry.value, false, &mut edits)?;
        edits.iter_mut().for_each(|edit| edit.span = edit.span.shifted(-(lines.start as i64)));
        let text = apply(&source[lines], &edits).replace("\r\n", "\n");
        let mut whole = None;
        let text = INTERPOLATION.replace_all(&text, |found: &Captures| {
            let Some((name, path)) = found.get(1).zip(found.get(2)).map(|(a, b)| (a.as_str(), b.as_str())) else {
                return "$$".into();
            };
            if name == "pulumi" && path == ".project" {
                return self.project.name.to_string();
            } else if !self.stays(name) {
                self.copied.insert(name.to_owned());
                return found[0].to_owned();
            }
            whole = whole.take().or(path.is_empty().then(|| name.to_owned()));
            let words =
                name.split('-').chain(path.split(|it: char| !it.is_ascii_alphanumeric())).filter(|it| !it.is_empty());
            let export = (format!("stage2_{}", Vec::from_iter(words).join("_")), found[0].to_owned());
            let read = format!("${{{REFERENCE}.outputs.{}}}", export.0);
            self.exports.extend(Some(export).filter(|it| !self.exports.contains(it)));
            read
        });
        match whole {
            Some(name) => Err(format!("`{}` needs all of `{name}`, which stays", entry.key)),
            None => Ok(text.trim_end().to_owned() + "\n"),
        }
    }

    fn rebase(&self, value: &Value, is_path: bool, edits: &mut Vec<TextEdit>) -> Result<(), String> {
        value.items().iter().try_for_each(|it| self.rebase(it, is_path, edits))?;
        // What is inside a manifest or a chart's values is not for Pulumi to read.
        let entries = value.entries().iter().filter(|it| {
            !matches!(&*it.key, "objs" | "spec" | "values")
                || it.value.find(&|it| it.entries().iter().any(|it| it.key.starts_with("fn::"))).is_some()
        });
        entries.into_iter().try_for_each(|it| self.rebase(&it.value, PATH_KEYS.contains(&&*it.key), edits))?;
        let Some(path) = value.as_str().filter(|it| is_path && !it.contains("://") && !it.starts_with('/')) else {
            return Ok(());
        };
        if path.starts_with("${") {
            return Err(format!("the path `{path}` is computed"));
        }
        let fixed = path.split(['*', '$']).next().unwrap_or(path);
        let fixed = if fixed.len() < path.len() { fixed.rsplit_once('/').map_or(".", |it| it.0) } else { fixed };
        if self.cx.reader.resolve(&self.project.folder.join(fixed)).is_some() {
            edits.push(TextEdit {
                span: value.span,
                text: json!(format!("../{}", path.trim_start_matches("./"))).to_string(),
            });
        }
        Ok(())
    }

    /// The settings of a stack. Each stack encrypts with a key of its own.
    fn settings(&self, stack: &SourceFile) -> Result<String, String> {
        if Template::of(stack).value.find(&|it| it.get("secure").is_some()).is_some() {
            return Err(format!("{} holds secrets, which have to be set again by hand", stack.name()));
        }
        let is_key = |line: &&str| ["encryptionsalt:", "encryptedkey:"].iter().any(|it| line.starts_with(it));
        Ok(self.renamed(&String::from_iter(stack.text.split_inclusive('\n').filter(|it| !is_key(it)))))
    }

    fn renamed(&self, settings: &str) -> String {
        let (old, new) = (format!("{}:", self.project.name), format!("{}-{FOLDER}:", self.project.name));
        let is_ours =
            |line: &str| line.trim_start().strip_prefix(&old).is_some_and(|it| it.starts_with(char::is_alphanumeric));
        settings
            .lines()
            .map(|line| if is_ours(line) { line.replacen(&old, &new, 1) } else { line.into() } + "\n")
            .collect()
    }

    fn create(&self, path: &Path, text: &str) -> Result<TextEdit, String> {
        let edit = self.cx.reader.create(path, String::new()).ok_or(format!("{FOLDER}/ is taken"))?;
        Ok(TextEdit::new(edit.span, if text.is_empty() { "config: {}\n" } else { text }, &self.project.file.text))
    }
}

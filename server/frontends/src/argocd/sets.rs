//! The Applications that an ApplicationSet generates.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use kubestage_syntax::{Entry, Value};

use crate::gitops::{Request, Site, Tree};
use crate::kubectl::map_strings;

/// Applications that are followed for one set.
const APPLICATIONS: usize = 1_000;

/// Names such as `path.basename`, with their values.
type Parameters = Vec<(String, Value)>;

pub(crate) fn add_set(tree: &mut Tree, request: Request) {
    let template = request.spec(&["template"]).unwrap_or(Value::unknown(request.span));
    let generators = request.spec(&["generators"]);
    let all = generators.iter().flat_map(Value::items).flat_map(|it| generate(it, tree, &request));
    let mut all: Vec<Parameters> = all.take(APPLICATIONS + 1).collect();
    if all.len() > APPLICATIONS || all.is_empty() {
        all = vec![Vec::new()];
    }
    for parameters in all {
        let body =
            map_strings(&template, &|value, string| string.contains("{{").then(|| render(value, string, &parameters)));
        super::add_application(tree, request.with_body(body.unwrap_or_else(|| template.clone())));
    }
}

/// One set of unknown parameters for a generator that asks a cluster or a service.
fn generate(generator: &Value, tree: &Tree, request: &Request) -> Vec<Parameters> {
    let items = |path: &[&str]| generator.dig(path).map(Value::items).unwrap_or_default();
    if let [first, second] = items(&["matrix", "generators"]) {
        let (firsts, seconds) = (generate(first, tree, request), generate(second, tree, request));
        let pairs = firsts.iter().flat_map(|a| seconds.iter().map(move |b| [a.as_slice(), b].concat()));
        return pairs.take(APPLICATIONS + 1).collect();
    }
    let mut all: Vec<Parameters> = items(&["list", "elements"]).iter().map(|it| flattened("", it)).collect();
    let url = generator.str_at(&["git", "repoURL"]);
    for (key, are_folders) in [("directories", true), ("files", false)] {
        let is_exclusion = |it: &&Value| it.get("exclude").and_then(Value::as_bool) == Some(true);
        let (excluded, included): (Vec<_>, Vec<_>) = items(&["git", key]).iter().partition(is_exclusion);
        let matching = |patterns: Vec<&Value>| -> Vec<(Site, PathBuf)> {
            let patterns = patterns.iter().filter_map(|it| it.str_at(&["path"]));
            patterns.filter_map(|it| find(it, are_folders, url, tree, request)).flatten().collect()
        };
        let excluded = matching(excluded);
        for (site, path) in matching(included).into_iter().filter(|(_, path)| excluded.iter().all(|it| it.1 != *path)) {
            let folder = if are_folders { &path } else { path.parent().unwrap_or(&path) };
            let own = path_parameters(folder, generator);
            match tree.cx.reader.read(&site.root.join(&path)) {
                Ok(file) => {
                    let documents = file.yaml();
                    let objects =
                        documents.iter().flat_map(|it| it.value.as_list().unwrap_or(std::slice::from_ref(&it.value)));
                    all.extend(objects.filter(|it| !it.is_null()).map(|it| [flattened("", it), own.clone()].concat()));
                }
                Err(_) => all.push(own),
            }
        }
    }
    if all.is_empty() { vec![Vec::new()] } else { all }
}

/// The folders or files that match `pattern`, relative to the top of their repository.
fn find(
    pattern: &str,
    are_folders: bool,
    url: Option<&str>,
    tree: &Tree,
    request: &Request,
) -> Option<Vec<(Site, PathBuf)>> {
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    let fixed: Vec<&str> = pattern.split('/').take_while(|it| !it.contains(['*', '?', '[', '{'])).collect();
    let site = Site::find(tree, request, url, &fixed.join("/"), true)?;
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher();
    let start = site.join(&fixed.join("/"));
    let files = tree.cx.reader.walk(&start, usize::MAX).into_iter().chain([start.clone()]).collect::<Vec<_>>();
    let relative = files.iter().filter_map(|it| it.strip_prefix(&site.root).ok());
    let candidates = relative.flat_map(|it| it.ancestors().take(if are_folders { usize::MAX } else { 1 }));
    let is_wanted = |it: &&Path| {
        glob.is_match(it)
            && !it.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
            && it.file_name().is_some()
            && are_folders != tree.cx.reader.list(&site.root.join(it)).is_empty()
    };
    let found: std::collections::BTreeSet<&Path> = candidates.filter(is_wanted).collect();
    Some(found.into_iter().map(|path| (site.clone(), path.to_owned())).collect())
}

fn path_parameters(folder: &Path, generator: &Value) -> Parameters {
    let segments: Vec<String> = folder.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let (path, name) = (segments.join("/"), segments.last().cloned().unwrap_or_default());
    let normalized = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
    let named =
        [("path", path.clone()), ("path.path", path), ("path.basename", name), ("path.basenameNormalized", normalized)];
    let numbered = segments.iter().enumerate().flat_map(|(position, it)| {
        [(format!("path[{position}]"), it.clone()), (format!("index .path.segments {position}"), it.clone())]
    });
    let all = named.into_iter().map(|(key, it)| (key.to_owned(), it)).chain(numbered);
    all.map(|(key, it)| (key, Value::str(it, generator.span))).collect()
}

fn flattened(prefix: &str, value: &Value) -> Parameters {
    let of_entry = |Entry { key, value, .. }: &Entry| match value.as_map() {
        Some(_) => flattened(&format!("{prefix}{key}."), value),
        None => vec![(format!("{prefix}{key}"), value.clone())],
    };
    value.entries().iter().flat_map(of_entry).collect()
}

/// Unknown unless every action in `string` is the name of a parameter.
fn render(value: &Value, string: &str, parameters: &Parameters) -> Value {
    let mut parts = string.split("{{");
    let head = parts.next().unwrap_or_default().to_owned();
    let rendered = parts.try_fold(head, |text, part| {
        let (action, rest) = part.split_once("}}")?;
        let (_, value) = parameters.iter().find(|(name, _)| name == action.trim().trim_start_matches('.'))?;
        Some(text + value.as_str().filter(|it| !it.contains("{{"))? + rest)
    });
    rendered.map_or(Value::unknown(value.span), |it| Value::str(it, value.span))
}

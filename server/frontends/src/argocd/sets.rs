//! The Applications that an ApplicationSet generates.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use kubestage_syntax::{Entry, Value};

use super::parameters::Renderer;
use crate::gitops::{Request, Site, Tree};
use crate::helm::values;
use crate::unapplied;

/// Applications that are followed for one set.
const APPLICATIONS: usize = 1_000;

struct Set<'a> {
    tree: &'a Tree<'a>,
    request: &'a Request,
    renderer: Renderer<'a>,
}

pub(crate) fn add_set(tree: &mut Tree, request: Request) {
    let renderer = Renderer { is_go: request.may_be_on(&["goTemplate"]), cx: tree.cx };
    let set = Set { tree, request: &request, renderer };
    let generators = request.spec(&["generators"]);
    let generators = generators.as_ref().map(Value::items).unwrap_or_default();
    let mut all: Vec<Value> = generators.iter().flat_map(|it| set.generate(it)).take(APPLICATIONS + 1).collect();
    if all.len() > APPLICATIONS || generators.is_empty() {
        all = vec![set.unknown()];
    }
    let (template, patch) = (request.spec(&["template"]), request.spec(&["templatePatch"]));
    let template = template.unwrap_or(Value::unknown(request.span));
    for parameters in all {
        let body = renderer.fill(&template, &parameters);
        let body = patch.iter().fold(body, |body, patch| renderer.patch(&body, patch, &parameters));
        super::add_application(tree, request.with_body(body));
    }
}

impl Set<'_> {
    /// A map of parameters for each Application. A generator that asks a cluster or a service gives one open map.
    fn generate(&self, generator: &Value) -> Vec<Value> {
        let items = |path: &[&str]| generator.dig(path).map(Value::items).unwrap_or_default();
        let mut all: Vec<Value> = match (items(&["matrix", "generators"]), items(&["merge", "generators"])) {
            ([first, second], _) => {
                let with_seconds = |first: Value| {
                    let seconds = self.generate(&self.renderer.fill_known(second, &first));
                    seconds.into_iter().map(move |second| values::merge(&second, &first))
                };
                self.generate(first).into_iter().flat_map(with_seconds).take(APPLICATIONS + 1).collect()
            }
            (_, [base, ..]) => self.generate(base).into_iter().map(|it| it.opened(true)).collect(),
            _ => items(&["list", "elements"])
                .iter()
                .cloned()
                .chain(generator.get("git").into_iter().flat_map(|it| self.in_git(it)))
                .collect(),
        };
        if all.is_empty() {
            all.push(self.unknown());
        }
        if let Some(extra) = ["git", "clusters"].iter().find_map(|key| generator.dig(&[key, "values"])) {
            all.iter_mut().for_each(|it| *it = it.with_entry(Entry::new("values", self.renderer.fill(extra, it))));
        }
        all.retain(|parameters| generator.get("selector").is_none_or(|it| may_select(it, parameters)));
        all
    }

    fn unknown(&self) -> Value {
        values::empty(self.request.span).opened(true)
    }

    fn in_git(&self, git: &Value) -> Vec<Value> {
        let (url, mut all) = (git.str_at(&["repoURL"]), Vec::new());
        for (key, are_folders) in [("directories", true), ("files", false)] {
            let is_exclusion = |it: &&Value| it.get("exclude").and_then(Value::as_bool) == Some(true);
            let (excluded, included): (Vec<_>, Vec<_>) =
                git.get(key).map(Value::items).unwrap_or_default().iter().partition(is_exclusion);
            let matching = |patterns: Vec<&Value>| -> Vec<(Site, PathBuf)> {
                let patterns = patterns.iter().filter_map(|it| it.str_at(&["path"]));
                patterns.filter_map(|it| find(it, are_folders, url, self.tree, self.request)).flatten().collect()
            };
            let excluded = matching(excluded);
            for (site, path) in
                matching(included).into_iter().filter(|(_, path)| excluded.iter().all(|it| it.1 != *path))
            {
                let own = path_parameters(&path, are_folders, git);
                match self.tree.cx.reader.read(&site.root.join(&path)) {
                    Ok(file) => {
                        let documents = file.yaml();
                        let objects = documents
                            .iter()
                            .flat_map(|it| it.value.as_list().unwrap_or(std::slice::from_ref(&it.value)));
                        all.extend(objects.filter(|it| !it.is_null()).map(|it| values::merge(it, &own)));
                    }
                    Err(_) => all.push(own),
                }
            }
        }
        all
    }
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
    // Any repository matches a pattern such as `*`.
    let is_presumed = !unapplied::is_illustration(&tree.cx.reader.file(request.span.file).ok()?.path, tree.cx);
    let site = Site::find(tree, request, url, &fixed.join("/"), is_presumed)?;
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

fn path_parameters(path: &Path, is_folder: bool, git: &Value) -> Value {
    let mut segments: Vec<String> = path.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let file = if is_folder { None } else { segments.pop() };
    let (span, folder) = (git.span, segments.last().cloned().unwrap_or_default());
    let normalized = |name: &str| name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
    let mut named =
        vec![("path", segments.join("/")), ("basenameNormalized", normalized(&folder)), ("basename", folder)];
    named.extend(file.into_iter().flat_map(|it| [("filenameNormalized", normalized(&it)), ("filename", it)]));
    let segments = Entry::new("segments", Value::list(segments.into_iter().map(|it| Value::str(it, span)), span));
    let entries = named.into_iter().map(|(key, it)| Entry::new(key, Value::str(it, span))).chain([segments]);
    let keys = ["path"].into_iter().chain(git.str_at(&["pathParamPrefix"]).filter(|it| !it.is_empty()));
    keys.fold(Value::map(entries, span), |inner, key| Value::map([Entry::new(key, inner)], span))
}

/// False if the label selector surely leaves these parameters out.
fn may_select(selector: &Value, parameters: &Value) -> bool {
    let text = |value: &Value| value.as_str().map(str::to_owned).or_else(|| Some(value.as_bool()?.to_string()));
    let is_in = |key: &str, set: &[Value]| match parameters.lookup(key.split('.')) {
        Some(value) => text(&value).map(|value| set.iter().any(|it| text(it).is_none_or(|it| it == value))),
        None => Some(false),
    };
    let meets = |it: &Value| {
        let found = it.str_at(&["key"]).and_then(|key| is_in(key, it.get("values")?.items()));
        !matches!((it.str_at(&["operator"]), found), (Some("In"), Some(false)) | (Some("NotIn"), Some(true)))
    };
    let labels = selector.get("matchLabels").map(Value::entries).unwrap_or_default();
    labels.iter().all(|it| is_in(&it.key, std::slice::from_ref(&it.value)) != Some(false))
        && selector.get("matchExpressions").map(Value::items).unwrap_or_default().iter().all(meets)
}

//! Turns the sources of an Application into manifests.

use std::path::Path;

use globset::Glob;
use kubestage_model::{Contents, Finding, Timing, syntax_finding};
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Text, Value};

use crate::gitops::{Request, Site, Tree, unseen_source};
use crate::helm::{self, Chart, Release, values};
use crate::kubectl::{has_manifest_extension, is_manifest, is_template, masked, unwrap_list};
use crate::{Context, kustomize};

#[derive(Default)]
pub(super) struct Loaded {
    pub manifests: Vec<Value>,
    /// What has no manifest.
    pub rest: Contents,
    pub findings: Vec<Finding>,
}

pub(super) fn load(tree: &Tree, request: &Request) -> (Loaded, Option<Site>) {
    let (mut loaded, mut first_site) = (Loaded::default(), None);
    let list = request.body.dig(&["spec", "sources"]).and_then(Value::as_list).filter(|it| !it.is_empty());
    let sources =
        list.map_or_else(|| vec![request.spec(&["source"]).unwrap_or(Value::unknown(request.span))], <[_]>::to_vec);
    for source in &sources {
        let (url, path) = (source.str_at(&["repoURL"]), source.str_at(&["path"]));
        if let Some(name) = source.get("chart").filter(|it| !it.is_null() && it.as_str() != Some("")) {
            // A registry is written without a scheme.
            let repository = url.map(|it| if it.contains("://") { it.to_owned() } else { format!("oci://{it}") });
            let version = source.lookup(["targetRevision"]).unwrap_or(Value::null(source.span));
            let chart = name.as_str().map_or(Chart::Unknown, |it| Chart::remote(it, repository.as_deref(), version));
            loaded.add_chart(chart, source, tree, request);
            continue;
        }
        if source.get("ref").is_some() && source.get("path").is_none() {
            continue;
        }
        let recurses = source.lookup(["directory", "recurse"]).is_some_and(|it| it.as_bool() != Some(false));
        let is_presumed = tree.site_above(request).is_none() && !recurses;
        let site = path.and_then(|it| Site::find(tree, request, url, it, is_presumed));
        let Some(folder) = site.as_ref().zip(path).map(|(site, path)| site.join(path)) else {
            match url.filter(|it| it.starts_with("oci://")) {
                Some(url) => {
                    let version = source.lookup(["targetRevision"]).unwrap_or(Value::null(source.span));
                    loaded.add_chart(Chart::remote(url, None, version), source, tree, request);
                }
                None => loaded.rest.append(unseen_source(
                    url,
                    path.unwrap_or_default(),
                    source.str_at(&["targetRevision"]),
                    request.span,
                    tree.cx,
                )),
            }
            continue;
        };
        let first = loaded.manifests.len();
        let is_detected = source.get("directory").is_none();
        if is_detected && kustomize::file_in(&folder, tree.cx).is_some() {
            let options = source.get("kustomize").map(Value::entries).unwrap_or_default().iter();
            let fields = Value::map(options.filter(|it| it.key != "images").cloned(), request.span);
            let build = kustomize::overlay(std::slice::from_ref(&folder), &fields, &folder, tree.cx);
            loaded.manifests.extend(build.manifests().map(masked));
            loaded.rest.append(build.remote);
            loaded.findings.extend(build.findings);
        } else if is_detected && tree.cx.reader.resolve(&folder.join("Chart.yaml")).is_some() {
            loaded.add_chart(Chart::Local(folder), source, tree, request);
        } else {
            loaded.add_directory(&folder, source, recurses, tree.cx);
        }
        if let Some(plugin) = source.get("plugin") {
            // Most plugins wrap the tool that the folder is written for.
            loaded.manifests[first..].iter_mut().for_each(|it| *it = kustomize::blurred(it));
            loaded.rest.add_unevaluated(plugin.span, "a plugin may add to it", Timing::default());
        }
        first_site = first_site.or(site);
    }
    (loaded, first_site)
}

impl Loaded {
    fn add_directory(&mut self, folder: &Path, source: &Value, recurses: bool, cx: &Context) {
        let glob = |key| {
            Some(Glob::new(source.str_at(&["directory", key]).filter(|it| !it.is_empty())?).ok()?.compile_matcher())
        };
        let (include, exclude) = (glob("include"), glob("exclude"));
        for path in cx.reader.walk(folder, if recurses { usize::MAX } else { 0 }) {
            let relative = path.strip_prefix(folder).unwrap_or(&path);
            if include.as_ref().is_some_and(|it| !it.is_match(relative))
                || exclude.as_ref().is_some_and(|it| it.is_match(relative))
            {
                continue;
            }
            if path.extension().is_some_and(|it| it == "jsonnet") {
                self.rest.add_unevaluated(source.span, "Jsonnet is not evaluated", Timing::default());
            }
            let file = has_manifest_extension(&path).then(|| cx.reader.peek(&path).ok()).flatten();
            let Some(file) =
                file.filter(|it| it.text.contains("apiVersion") && !it.text.contains("+argocd:skip-file-rendering"))
            else {
                continue;
            };
            let documents = file.yaml();
            let error = yaml::first_error(file.id, &file.text, &documents, Dialect::Kubectl);
            if error.is_some() && is_template(&file.text) {
                continue;
            }
            self.findings.extend(error.as_ref().map(syntax_finding));
            let before = self.manifests.len();
            self.manifests.extend(
                documents.iter().map(|it| &it.value).filter(|it| is_manifest(it)).flat_map(unwrap_list).map(masked),
            );
            if error.is_some() || self.manifests.len() > before {
                cx.reader.claim(file.id);
            }
        }
    }

    fn add_chart(&mut self, chart: Chart, source: &Value, tree: &Tree, request: &Request) {
        let span = request.span;
        let option = |key| source.lookup(["helm", key]);
        let mut merged = values::empty(span).opened(option("fileParameters").is_some());
        for path in option("valueFiles").iter().flat_map(Value::items) {
            let file = path.as_str().and_then(|path| match (path.strip_prefix('$'), &chart) {
                (Some(reference), _) => {
                    let (_, path) = reference.split_once('/')?;
                    Some(Site::find(tree, request, None, path, false)?.join(path))
                }
                (None, Chart::Local(_)) if path.starts_with('/') => {
                    Some(Site::find(tree, request, None, path, false)?.join(path))
                }
                (None, Chart::Local(folder)) => Some(folder.join(path)),
                (None, _) => None,
            });
            merged = match file.and_then(|it| tree.cx.reader.read(&it).ok()) {
                Some(file) => values::merge_text(&merged, &file.to_text()),
                None => merged.opened(true),
            };
        }
        merged = match (option("valuesObject"), option("values").as_ref().and_then(Text::of)) {
            (Some(object), _) => values::merge(&merged, &object),
            (None, Some(text)) => values::merge_text(&merged, &text),
            (None, None) => merged,
        };
        for parameter in option("parameters").iter().flat_map(Value::items) {
            let value = parameter.lookup(["value"]).unwrap_or(Value::str("", parameter.span));
            let is_string = parameter.get("forceString").and_then(Value::as_bool) == Some(true);
            merged = match parameter.str_at(&["name"]) {
                Some(path) => values::set(&merged, path, if is_string { value } else { values::typed(value) }),
                None => merged.opened(true),
            };
        }
        let name = option("releaseName").or(request.body.lookup(["metadata", "name"]));
        let release = Release {
            chart,
            name: name.unwrap_or(Value::unknown(span)),
            namespace: option("namespace").or(request.spec(&["destination", "namespace"])).unwrap_or(Value::null(span)),
            values: merged,
            skip_crds: option("skipCrds")
                .filter(|it| it.as_bool() == Some(true))
                .map(|it| (it.span, "`helm.skipCrds`")),
            create_namespace: false,
            span,
        };
        let mut rendered = helm::render(&release, tree.cx);
        rendered.manifests.retain(|it| !it.hooks().any(|hook| hook.starts_with("test")));
        self.manifests.extend(rendered.manifests.extract_if(.., |it| it.is_certain).map(|it| it.value));
        self.rest.append(rendered.into_contents(Timing::default(), |_| Timing::default()));
    }
}

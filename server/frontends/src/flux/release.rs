use kubestage_model::{Name, Role, Tool};
use kubestage_syntax::{Text, Value};

use crate::gitops::{Request, Site, Tree};
use crate::helm::{self, Chart, Release, values};
use crate::kustomize::blurred;

static HELM_CONTROLLER: Tool = Tool { apply: "The HelmRelease's install", edge: "`dependsOn`", ..helm::HELM };

pub(crate) fn add_release(tree: &mut Tree, request: Request) {
    let span = request.span;
    let own = |key| request.body.lookup(["metadata", key]).unwrap_or(Value::unknown(span));
    let (chart, site) = chart_of(tree, &request).unwrap_or((Chart::Unknown, None));
    let policy = request
        .spec(&["install", "crds"])
        .filter(|it| it.as_str() == Some("Skip"))
        .map(|it| (it.span, "`install.crds: Skip`"));
    let old_switch = request
        .spec(&["install", "skipCRDs"])
        .filter(|it| it.as_bool() == Some(true))
        .map(|it| (it.span, "`install.skipCRDs`"));
    let target = request.spec(&["targetNamespace"]);
    let name = match (&target, request.name()) {
        (None, _) => own("name"),
        (Some(target), name) => {
            target.as_str().zip(name).map_or(Value::unknown(span), |(a, b)| Value::str(format!("{a}-{b}"), span))
        }
    };
    // The HelmRelease's own namespace is there before it is.
    let is_elsewhere = target.as_ref().is_some_and(|it| it.as_str() != request.namespace.as_deref());
    let release = Release {
        chart,
        name: request.spec(&["releaseName"]).unwrap_or(name),
        namespace: target.unwrap_or_else(|| own("namespace")),
        values: values_of(tree, &request),
        skip_crds: policy.or(old_switch),
        create_namespace: is_elsewhere && request.may_be_on(&["install", "createNamespace"]),
        span,
    };
    let mut contents = helm::install(&release, tree.cx);
    contents.anchor_at(span);
    let is_patched = request.spec(&["postRenderers"]).is_some();
    for object in &mut contents.objects {
        if object.role == Role::Record {
            object.namespace = request.spec(&["storageNamespace"]).as_ref().and_then(Name::of);
        } else if is_patched {
            object.body = object.body.as_ref().map(blurred);
        }
    }
    let retries = request.spec(&["install", "remediation", "retries"]).is_some_and(|it| it.as_int() != Some(0))
        || request.spec_str(&["install", "strategy", "name"]) == Some("RetryOnFailure");
    let (destination, is_suspended) = (super::destination(&request), super::is_suspended(tree, &request));
    let unit = tree.add(request, &HELM_CONTROLLER, contents, site, destination.as_deref());
    (unit.retries, unit.is_on_demand) = (retries, is_suspended);
}

fn chart_of(tree: &Tree, request: &Request) -> Option<(Chart, Option<Site>)> {
    let null = Value::null(request.span);
    let template = match request.body.dig(&["spec", "chartRef"]) {
        Some(reference) => {
            let Some(source) = tree.referred(reference, request).and_then(|it| it.get("spec")) else {
                // Sources are commonly named after their chart.
                return Some((Chart::remote(reference.str_at(&["name"])?, None, Value::unknown(request.span)), None));
            };
            if let Some(url) = source.get("url") {
                let version = ["semver", "tag"].iter().find_map(|key| source.lookup(["ref", key]));
                let version = version.or(source.lookup(["ref", "digest"]).map(|it| Value::unknown(it.span)));
                return Some((Chart::remote(url.as_str()?, None, version.unwrap_or(null)), None));
            }
            source
        }
        None => request.body.dig(&["spec", "chart", "spec"])?,
    };
    let (name, reference) = (template.str_at(&["chart"])?, template.get("sourceRef")?);
    let url = tree.referred(reference, request).and_then(|it| it.str_at(&["spec", "url"]));
    if reference.str_at(&["kind"]) == Some("HelmRepository") {
        return Some((Chart::remote(name, url, template.lookup(["version"]).unwrap_or(null)), None));
    }
    Some(match Site::find(tree, request, url, name, reference.str_at(&["name"]) == Some("flux-system")) {
        Some(site) => (Chart::Local(site.join(name)), Some(site)),
        None => (Chart::remote(name, None, Value::unknown(request.span)), None),
    })
}

fn values_of(tree: &Tree, request: &Request) -> Value {
    let mut merged = values::empty(request.span).opened(request.spec(&["chart", "spec", "valuesFiles"]).is_some());
    let references = request.spec(&["valuesFrom"]);
    let (at_paths, whole): (Vec<_>, Vec<_>) =
        references.iter().flat_map(Value::items).partition(|it| it.get("targetPath").is_some());
    for reference in whole {
        let key = reference.str_at(&["valuesKey"]).unwrap_or("values.yaml");
        let text = tree.referred(reference, request).and_then(|it| Text::of(it.dig(&["data", key])?));
        merged = match text.filter(|it| !it.as_str().contains("${")) {
            Some(text) => values::merge_text(&merged, &text),
            None => merged.opened(true),
        };
    }
    merged = request.spec(&["values"]).iter().fold(merged, |merged, inline| values::merge(&merged, inline));
    at_paths.iter().fold(merged, |merged, reference| match reference.str_at(&["targetPath"]) {
        Some(path) => values::set(&merged, path, Value::unknown(reference.span)),
        None => merged.opened(true),
    })
}

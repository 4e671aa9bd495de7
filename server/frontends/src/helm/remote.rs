//! Charts that are not in the workspace: from a cache, else through the catalog.

use kubestage_kinds::catalog::{self, InstalledCrd, Selection, Truth, Via};
use kubestage_kinds::{Definition, KindPattern};
use kubestage_model::{Download, Provided, Timing, Withheld};
use kubestage_syntax::{Cached, Value};

use super::package::Origin;
use super::{Manifest, Release, Rendered, TEMPLATE_TIMING, extras, local, step};
use crate::Context;

pub(super) fn render(
    repository: Option<&str>,
    name: &str,
    version: &Value,
    release: &Release,
    prefix: &str,
    cx: &Context,
) -> Rendered {
    let written = version.as_str().filter(|it| !it.is_empty());
    let download = match repository.filter(|_| version.is_null() || version.as_str().is_some()) {
        Some(url) => Download::Chart { repository: url.into(), name: name.into(), version: written.map(Into::into) },
        None => Download::Unlocated { name: name.into() },
    };
    let files = download.cached().into_iter().chain(written.and_then(|it| Cached::archive(name, it)));
    let cached = files
        .filter(|file| cx.reader.read_cached(file).is_some())
        .find_map(|file| local::render(Origin::Cache(&file), release, prefix, cx).ok());
    let known = identify(repository, name);
    // The catalog knows more than half a render does.
    let mut rendered = match cached.filter(|it| known.is_none() || it.rest.unevaluated.is_empty()) {
        Some(mut rendered) => {
            if let Some(known) = known {
                let mut installation = installation(known, version, release);
                installation.keep_what_manifests_hide();
                rendered
                    .rest
                    .add_installation(&installation, release.span, TEMPLATE_TIMING, |via| timing(via, release));
            }
            rendered
        }
        None => from_catalog(known, repository, name, version, release, prefix, cx),
    };
    rendered.rest.downloads.push(download);
    rendered
}

/// A chart of the catalog, and whether the repository confirms it.
type Known = (&'static catalog::Installer, bool);

fn installation((chart, is_identified): Known, version: &Value, release: &Release) -> catalog::Installation {
    let selection = match version.as_str() {
        _ if !is_identified || version.is_unknown() => Selection::Unknown,
        None | Some("" | "*") => Selection::Latest,
        Some(written) => Selection::Written(written),
    };
    chart.installation(selection, &release.values)
}

/// `None` for a way of installing a CRD that the release skips.
fn timing(via: Via, release: &Release) -> Option<Timing> {
    match via {
        Via::CrdsDir => release.skip_crds.is_none().then_some(Timing::at(step::CRDS_FOLDER)),
        Via::HookJob => Some(Timing::at(step::PRE_INSTALL_HOOKS)),
        Via::Templates | Via::Inline | Via::Runtime => Some(TEMPLATE_TIMING),
    }
}

fn from_catalog(
    known: Option<Known>,
    repository: Option<&str>,
    name: &str,
    version: &Value,
    release: &Release,
    prefix: &str,
    cx: &Context,
) -> Rendered {
    if let Some(raw) = catalog::raw_charts_named(name).next() {
        let keys = raw.object_keys.iter().chain(&raw.template_string_keys).map(String::as_str);
        let mut rendered = extras::render(keys, release, cx);
        if release.values.open || release.values.is_unknown() {
            rendered.rest.add_unevaluated(release.span, "the chart's values could not be worked out", TEMPLATE_TIMING);
        }
        return rendered;
    }
    if let Some(chart) = cx.settings.charts.iter().find(|chart| chart.name == name) {
        let mut rendered = extras::render(catalog::EXTRA_MANIFEST_KEYS, release, cx);
        for pattern in &chart.installs {
            let provided = match pattern {
                KindPattern::Groups(groups) => Provided::Groups(groups.clone()),
                KindPattern::Kind(kind) => Provided::Kind(Definition::named(kind.clone())),
            };
            rendered.rest.provide(provided, release.span, Timing::at(step::CRDS_FOLDER));
        }
        return rendered;
    }
    let Some(known @ (chart, _)) = known else {
        let mut rendered = extras::render(catalog::EXTRA_MANIFEST_KEYS, release, cx);
        if !repository.is_some_and(|it| catalog::is_plain_chart(it, name)) {
            rendered.rest.provide(Provided::Unseen { hint: name.into() }, release.span, TEMPLATE_TIMING);
        }
        return rendered;
    };
    let mut rendered = extras::render(chart.extra_manifest_keys.iter().map(String::as_str), release, cx);
    if name == "argocd-apps" {
        let manifest = |value| Manifest { value, is_in_crds_folder: false, is_certain: true };
        rendered.manifests.extend(crate::argocd::in_chart_values(&release.values).into_iter().map(manifest));
    }
    let contents = &mut rendered.rest;

    let installation = installation(known, version, release);
    let installed_by = |via| match via {
        // Many charts had their CRDs in `crds/` before they made templates of them.
        Via::Templates if installation.predates_checks => Some(Timing::at(step::CRDS_FOLDER)),
        _ => timing(via, release),
    };
    contents.add_installation(&installation, release.span, TEMPLATE_TIMING, installed_by);
    // The catalog does not say which of a chart's own objects are hooks, and a published chart installs as it is.
    for object in &mut contents.objects {
        if installation.crds.iter().any(|crd| crd.definition.name == object.gvk.name && crd.via != Via::CrdsDir) {
            object.timing = Timing::at(step::POST_INSTALL_HOOKS);
        }
    }
    let is_left_out = |crd: &&InstalledCrd| crd.enabled == Truth::No || installed_by(crd.via).is_none();
    let is_certain = installation.knows_switches && !release.values.open;
    contents.withheld.extend(installation.crds.iter().filter(is_left_out).map(|crd| {
        let switches = crd.when.and_then(|when| when.switches(&release.values, true)).unwrap_or_default();
        let switches = switches.into_iter().map(|(path, state)| (path.to_owned(), state)).collect();
        Withheld {
            is_certain,
            ..release.withholds(crd.definition.clone(), switches, prefix, installed_by(crd.via).is_none())
        }
    }));
    rendered
}

/// A mirror or an alias leaves only the name to go by.
fn identify(repository: Option<&str>, name: &str) -> Option<Known> {
    const GENERIC_NAMES: [&str; 7] =
        ["base", "cluster", "connect", "ingress", "operator", "postgres-operator", "tenant"];
    let confirmed = catalog::charts_named(name).find(|chart| repository.is_some_and(|it| chart.is_in(it)));
    let namesake = || catalog::charts_named(name).next().filter(|_| !GENERIC_NAMES.contains(&name));
    confirmed.map(|chart| (chart, true)).or_else(|| Some((namesake()?, false)))
}

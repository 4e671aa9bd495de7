//! Charts that are not on disk, through the catalog.

use kubestage_kinds::catalog::{self, InstalledCrd, Selection, Truth, Via};
use kubestage_model::{Provided, Timing, Withheld};
use kubestage_syntax::Value;

use super::{Release, Rendered, TEMPLATE_TIMING, extras, step};
use crate::Context;

pub(super) fn render(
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
    let Some((chart, is_identified)) = identify(repository, name) else {
        let mut rendered = extras::render(catalog::EXTRA_MANIFEST_KEYS, release, cx);
        rendered.rest.provide(Provided::Unseen { hint: name.into() }, release.span, TEMPLATE_TIMING);
        return rendered;
    };
    let mut rendered = extras::render(chart.extra_manifest_keys.iter().map(String::as_str), release, cx);
    let contents = &mut rendered.rest;

    let selection = match version.as_str() {
        _ if !is_identified || version.is_unknown() => Selection::Unknown,
        None | Some("" | "*") => Selection::Latest,
        Some(written) => Selection::Written(written),
    };
    let installation = chart.installation(selection, &release.values);
    let installed_by = |via| match via {
        Via::CrdsDir => release.skip_crds.is_none().then_some(Timing::at(step::CRDS_FOLDER)),
        Via::HookJob => Some(Timing::at(step::PRE_INSTALL_HOOKS)),
        Via::Templates | Via::Inline | Via::Runtime => Some(TEMPLATE_TIMING),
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

/// The catalog's chart, and whether the repository confirms it. A mirror or an alias leaves only the name to go by.
fn identify(repository: Option<&str>, name: &str) -> Option<(&'static catalog::Installer, bool)> {
    const GENERIC_NAMES: [&str; 7] =
        ["base", "cluster", "connect", "ingress", "operator", "postgres-operator", "tenant"];
    let confirmed = catalog::charts_named(name).find(|chart| repository.is_some_and(|it| chart.is_in(it)));
    let namesake = || catalog::charts_named(name).next().filter(|_| !GENERIC_NAMES.contains(&name));
    confirmed.map(|chart| (chart, true)).or_else(|| Some((namesake()?, false)))
}

//! Charts that are not on disk, through the catalog.

use kubestage_kinds::Gvk;
use kubestage_kinds::catalog::{self, InstalledCrd, Selection, Truth, Via};
use kubestage_model::{Contents, Provided, Timing, Withheld};
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Text, Value};

use super::{Release, TEMPLATE_TIMING, step};
use crate::Context;

pub(super) fn install(
    repository: Option<&str>,
    name: &str,
    version: &Value,
    release: &Release,
    _cx: &Context,
) -> Contents {
    let mut contents = Contents::default();
    let mut add_values =
        |keys: &mut dyn Iterator<Item = &str>| add_manifests_in_values(keys, &release.values, &mut contents);
    if let Some(raw) = catalog::raw_charts_named(name).next() {
        add_values(&mut raw.object_keys.iter().chain(&raw.template_string_keys).map(String::as_str));
        return contents;
    }
    let Some((chart, is_identified)) = identify(repository, name) else {
        add_values(&mut catalog::EXTRA_MANIFEST_KEYS.into_iter());
        contents.provide(Provided::Unseen { hint: name.into() }, release.span, TEMPLATE_TIMING);
        return contents;
    };
    add_values(&mut chart.extra_manifest_keys.iter().map(String::as_str));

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
    let first_consumed = contents.objects.len();
    contents.add_installation(&installation, release.span, TEMPLATE_TIMING, installed_by);
    // The catalog does not say which of a chart's own objects are hooks, and a published chart installs as it is.
    for object in &mut contents.objects[first_consumed..] {
        if installation.crds.iter().any(|crd| crd.definition.name == object.gvk.name) {
            object.timing = Timing::at(step::POST_INSTALL_HOOKS);
        }
    }
    let is_left_out = |crd: &&InstalledCrd| crd.enabled == Truth::No || installed_by(crd.via).is_none();
    let is_certain = installation.knows_switches && !release.values.open;
    contents.withheld.extend(installation.crds.iter().filter(is_left_out).map(|crd| {
        let switches = crd.when.and_then(|when| when.switches(&release.values, true)).unwrap_or_default();
        let switches = switches.into_iter().map(|(path, state)| (path.to_owned(), state)).collect();
        Withheld { is_certain, ..release.withholds(crd.definition.clone(), switches, installed_by(crd.via).is_none()) }
    }));
    contents
}

/// The catalog's chart, and whether the repository confirms it. A mirror or an alias leaves only the name to go by.
fn identify(repository: Option<&str>, name: &str) -> Option<(&'static catalog::Installer, bool)> {
    const GENERIC_NAMES: [&str; 7] =
        ["base", "cluster", "connect", "ingress", "operator", "postgres-operator", "tenant"];
    let confirmed = catalog::charts_named(name).find(|chart| repository.is_some_and(|it| chart.is_in(it)));
    let namesake = || catalog::charts_named(name).next().filter(|_| !GENERIC_NAMES.contains(&name));
    confirmed.map(|chart| (chart, true)).or_else(|| Some((namesake()?, false)))
}

/// Values that a chart prints as manifests: lists or maps of objects, or of strings that hold them.
fn add_manifests_in_values(keys: &mut dyn Iterator<Item = &str>, values: &Value, contents: &mut Contents) {
    for holder in keys.filter_map(|key| values.dig(&key.split('.').collect::<Vec<_>>())) {
        for item in holder.items().iter().chain(holder.entries().iter().map(|entry| &entry.value)) {
            let documents = Text::of(item).map(|text| yaml::parse(&text, Dialect::Kubectl));
            let manifests =
                documents.map_or(vec![item.clone()], |it| it.into_iter().map(|document| document.value).collect());
            for manifest in manifests {
                let is_namespace = Gvk::of(&manifest).is_some_and(|gvk| gvk.name.is("", "Namespace"));
                let created = if is_namespace { step::NAMESPACES } else { step::TEMPLATES };
                contents.add_manifest(&manifest, Timing { created, ..TEMPLATE_TIMING });
            }
        }
    }
}

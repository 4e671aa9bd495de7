//! What well-known charts, URLs and registry modules install. `catalog/README.md` describes the data.

mod condition;
mod data;
mod installation;
#[cfg(test)]
mod tests;
mod url;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use serde::de::Deserialize;

use crate::{Definition, GroupKind, group_matches};
pub use condition::{Condition, Truth, truthiness};
pub use data::{Absent, Indirect, Installer, Module, ModuleRelease, Operator, Platform, RawChart, Via};
pub use installation::{Consumed, Installation, InstalledCrd, Selection};
pub use url::{KnownUrl, find_url};

const OPERATORS_JSON: &str = include_str!(concat!(env!("OUT_DIR"), "/operators.json"));

static OPERATORS: LazyLock<Vec<Operator>> = LazyLock::new(|| load(OPERATORS_JSON));
static RAW_CHARTS: LazyLock<Vec<RawChart>> = LazyLock::new(|| load(include_str!("../../catalog/raw_charts.json")));
static PLAIN_CHARTS: LazyLock<Vec<data::PlainCharts>> =
    LazyLock::new(|| load(include_str!("../../catalog/plain_charts.json")));
static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| load(include_str!("../../catalog/modules.json")));
static PLATFORMS: LazyLock<Vec<Platform>> = LazyLock::new(|| load(include_str!("../../catalog/platforms.json")));

static KINDS: LazyLock<FxHashMap<GroupKind, KnownKind>> = LazyLock::new(|| {
    let kinds = OPERATORS.iter().flat_map(|operator| operator.kinds.iter().map(move |kind| (operator, kind)));
    kinds
        .map(|(operator, kind)| {
            let name = GroupKind::new(&kind.group, &kind.kind);
            let served = kind.versions.iter().chain(&kind.other_versions).cloned().collect();
            let (plural, scope) = (kind.plural.clone(), Some(kind.scope));
            let definition = Definition { plural, scope, served, ..Definition::bare(name.clone()) };
            (name, KnownKind { operator, definition: definition.into() })
        })
        .collect()
});

/// Values under which many charts take arbitrary manifests.
pub const EXTRA_MANIFEST_KEYS: [&str; 3] = ["extraDeploy", "extraManifests", "extraObjects"];

pub struct KnownKind {
    pub operator: &'static Operator,
    /// With every version that some release serves.
    pub definition: Arc<Definition>,
}

fn load<T: Deserialize<'static>>(json: &'static str) -> T {
    serde_json::from_str(json).expect("a test loads the embedded catalog")
}

pub fn find_kind(name: &GroupKind) -> Option<&'static KnownKind> {
    KINDS.get(name)
}

pub fn kinds() -> impl Iterator<Item = &'static KnownKind> {
    KINDS.values()
}

pub fn find_operator(name: &str) -> Option<&'static Operator> {
    OPERATORS.iter().find(|operator| operator.name == name)
}

/// Every chart of that name. Publishers reuse names, so only [`Installer::is_in`] identifies one.
pub fn charts_named(name: &str) -> impl Iterator<Item = &'static Installer> {
    OPERATORS.iter().flat_map(|operator| &operator.charts).filter(move |chart| chart.chart == name)
}

pub fn raw_charts_named(name: &str) -> impl Iterator<Item = &'static RawChart> {
    RAW_CHARTS.iter().filter(move |chart| chart.chart == name)
}

/// Whether the chart is known to install no CRD.
pub fn is_plain_chart(repository: &str, name: &str) -> bool {
    let is_published_there = |ours: &String| ours.eq_ignore_ascii_case(repository.trim_end_matches('/'));
    PLAIN_CHARTS
        .iter()
        .any(|it| it.charts.iter().any(|it| it == name) && it.repositories.iter().any(is_published_there))
}

/// `source` names the module in a registry, or its repository on GitHub.
pub fn find_module(source: &str) -> Option<&'static Module> {
    let source = source.split('?').next().unwrap_or_default();
    let source = source.split_once("://").map_or(source, |(_, rest)| rest);
    let (package, folder) = source.split_once("//").unwrap_or((source, ""));
    let address = match package.split_once("github.com") {
        // The registry requires the name `terraform-PROVIDER-NAME` of a module's repository.
        Some((_, path)) => {
            let (owner, repository) = path.trim_start_matches(['/', ':']).trim_end_matches(".git").split_once('/')?;
            let (provider, name) = repository.strip_prefix("terraform-")?.split_once('-')?;
            format!("{owner}/{name}/{provider}")
        }
        None => {
            package.trim_start_matches("registry.terraform.io/").trim_start_matches("registry.opentofu.org/").into()
        }
    };
    let module = MODULES.iter().find(|module| module.source.eq_ignore_ascii_case(&address))?;
    (folder.is_empty() || module.variants.iter().any(|it| it == folder.trim_end_matches('/'))).then_some(module)
}

pub fn platforms() -> &'static [Platform] {
    &PLATFORMS
}

/// What else appears once an object of this kind exists.
pub fn triggered_by(kind: &GroupKind) -> impl Iterator<Item = &'static Indirect> {
    // Every object is asked about, and loading the catalog takes longer than checking a small workspace.
    static TRIGGERS: LazyLock<Vec<GroupKind>> = LazyLock::new(|| {
        OPERATORS_JSON.split("\"trigger\"").skip(1).filter_map(|rest| rest.split('"').nth(1)?.try_into().ok()).collect()
    });
    let known = TRIGGERS.contains(kind).then(|| find_kind(kind)).flatten();
    let indirect = known.map(|known| known.operator.indirect.as_slice()).unwrap_or_default();
    indirect.iter().filter(move |indirect| indirect.trigger == *kind)
}

impl Platform {
    /// Whether every cluster of this platform has the group.
    pub fn brings(&self, group: &str) -> bool {
        self.default.iter().any(|pattern| group_matches(pattern, group))
    }
}

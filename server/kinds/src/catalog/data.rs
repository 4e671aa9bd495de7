//! The shape of the catalog's files. Fields that only people read are left out.

use serde::Deserialize;
use smol_str::SmolStr;

use super::Condition;
use super::installation::Version;
use crate::{GroupKind, Gvk, Scope};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operator {
    pub name: SmolStr,
    pub(super) kinds: Vec<Kind>,
    #[serde(default)]
    pub(super) charts: Vec<Installer>,
    #[serde(default)]
    pub(super) manifests: Vec<Installer>,
    #[serde(default)]
    pub(super) indirect: Vec<Indirect>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Kind {
    pub group: SmolStr,
    pub kind: SmolStr,
    pub plural: SmolStr,
    pub scope: Scope,
    pub versions: Vec<SmolStr>,
    #[serde(default)]
    pub other_versions: Vec<SmolStr>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Indirect {
    pub trigger: GroupKind,
    /// Patterns for [`crate::group_matches`].
    #[serde(default)]
    pub groups: Vec<SmolStr>,
    pub operator: Option<SmolStr>,
}

/// A chart, or a family of URLs.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Installer {
    pub chart: SmolStr,
    pub(super) repositories: Vec<String>,
    pub(super) urls: Vec<String>,
    pub(super) one_crd_per_file: bool,
    pub(super) crds: Vec<CrdRule>,
    pub(super) consumes: Vec<ConsumeRule>,
    pub(super) exclude_crds_value: Option<String>,
    pub extra_manifest_keys: Vec<String>,
    pub(super) fail_closed_webhook: Option<Vec<GroupKind>>,
    pub(super) fail_closed_webhook_since: Option<Version>,
    pub(super) unverified: Vec<String>,
    pub(super) provenance: Provenance,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CrdRule {
    pub via: Via,
    pub kinds: Vec<Gvk>,
    pub when: Option<Condition>,
    pub since: Option<Version>,
    pub until: Option<Version>,
}

/// How an installer gets its CRDs into the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    CrdsDir,
    Templates,
    HookJob,
    Runtime,
    Inline,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ConsumeRule {
    pub kinds: Vec<Gvk>,
    pub by_default: bool,
    pub when: Option<Condition>,
    pub since: Option<Version>,
    pub if_api_absent: Option<Absent>,
}

/// What a chart that tests the cluster's APIs does about a missing one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Absent {
    Skip,
    Fail,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct Provenance {
    #[serde(alias = "tag")]
    pub chart_version: Option<Version>,
    pub oldest_checked: Option<Version>,
}

#[derive(Debug, Deserialize)]
pub struct RawChart {
    pub(super) chart: SmolStr,
    pub object_keys: Vec<String>,
    pub template_string_keys: Vec<String>,
}

/// Charts of one publisher that install no CRD.
#[derive(Debug, Deserialize)]
pub(super) struct PlainCharts {
    pub charts: Vec<SmolStr>,
    pub repositories: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Module {
    /// `NAMESPACE/NAME/PROVIDER`.
    pub(super) source: String,
    /// The folders of the submodules of which the same holds.
    #[serde(default)]
    pub(super) variants: Vec<String>,
    /// It hands its own arguments to one `helm_release`.
    #[serde(default)]
    pub wraps_release: bool,
    pub when: Option<Condition>,
    #[serde(default)]
    pub releases: Vec<ModuleRelease>,
    /// Not empty for a module that creates a cluster.
    #[serde(default)]
    pub unknown_outputs: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModuleRelease {
    pub flag: String,
    pub settings: String,
    pub chart: String,
    pub repository: String,
    pub version: String,
    pub namespace: String,
    pub create_namespace: bool,
    #[serde(default)]
    pub set: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Deserialize)]
pub struct Platform {
    pub name: String,
    /// Patterns of the groups that each of its clusters has.
    pub default: Vec<String>,
}

impl Operator {
    pub fn kinds(&self) -> impl Iterator<Item = GroupKind> {
        self.kinds.iter().map(|kind| GroupKind::new(&kind.group, &kind.kind))
    }
}

impl Installer {
    pub fn is_in(&self, repository: &str) -> bool {
        self.repositories.iter().any(|ours| ours.eq_ignore_ascii_case(repository.trim_end_matches('/')))
    }
}

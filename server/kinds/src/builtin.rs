//! The kinds that the API server serves by itself, and the releases that deprecate and remove their versions.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{GroupKind, Scope};

/// A minor release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub u16);

impl Release {
    pub const NEWEST: Release = Release(37);
}

impl Default for Release {
    fn default() -> Release {
        Release::NEWEST
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Release, String> {
        let minor =
            text.trim_start_matches('v').strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.map(Release).ok_or_else(|| format!("`{text}` is not a Kubernetes version such as {}", Release::NEWEST))
    }
}

#[derive(Debug)]
pub struct Builtin {
    pub name: GroupKind,
    pub scope: Scope,
    /// Newest first.
    pub versions: Vec<Version>,
}

#[derive(Debug)]
pub struct Version {
    pub name: &'static str,
    /// `None` for a version that is older than every release we know.
    pub introduced: Option<Release>,
    pub deprecated: Option<Release>,
    pub removed: Option<Release>,
}

static GROUPS: LazyLock<FxHashMap<&'static str, Vec<Builtin>>> = LazyLock::new(|| {
    let mut groups: FxHashMap<&str, Vec<Builtin>> = FxHashMap::default();
    for line in include_str!("builtin.txt").lines().filter(|line| !line.starts_with('#') && !line.is_empty()) {
        let [group, scope, kinds, versions] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("builtin.txt: `{line}` does not have four columns");
        };
        let scope = if scope == "cluster" { Scope::Cluster } else { Scope::Namespaced };
        groups.entry(group).or_default().extend(kinds.split(' ').map(|kind| Builtin {
            name: GroupKind::new(group, kind),
            scope,
            versions: versions.split(' ').map(Version::from_column).collect(),
        }));
    }
    groups
});

impl Version {
    fn from_column(column: &'static str) -> Version {
        let mut parts = column.split(':');
        let name = parts.next().unwrap_or_default();
        let mut release = || parts.next().and_then(|minor| minor.parse().ok()).map(Release);
        Version { name, introduced: release(), deprecated: release(), removed: release() }
    }

    pub fn is_served_in(&self, release: Release) -> bool {
        self.introduced <= Some(release) && !self.is_removed_in(release)
    }

    pub fn is_removed_in(&self, release: Release) -> bool {
        self.removed.is_some_and(|removed| removed <= release)
    }

    pub fn is_deprecated_in(&self, release: Release) -> bool {
        self.deprecated.is_some_and(|deprecated| deprecated <= release)
    }
}

impl Builtin {
    pub fn version(&self, name: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.name == name)
    }
}

/// Empty for a group that is not built in.
pub fn in_group(group: &str) -> &'static [Builtin] {
    GROUPS.get(group).map(Vec::as_slice).unwrap_or_default()
}

pub fn find(name: &GroupKind) -> Option<&'static Builtin> {
    in_group(&name.group).iter().find(|builtin| builtin.name.kind == name.kind)
}

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    GROUPS.values().flatten()
}

/// The `apiVersion` to use for a kind in `release`, which for `extensions` lies in another group.
pub fn current_api_version(kind: &GroupKind, release: Release) -> Option<String> {
    let current = |builtin: &Builtin| {
        let version = builtin.versions.iter().find(|it| it.is_served_in(release) && !it.is_deprecated_in(release))?;
        Some(format!("{}/{}", builtin.name.group, version.name).trim_start_matches('/').to_owned())
    };
    let namesakes = all().filter(|builtin| builtin.name.kind == kind.kind && kind.group == "extensions");
    find(kind).and_then(current).or_else(|| namesakes.filter_map(current).min())
}

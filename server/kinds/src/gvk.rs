use std::fmt;

use kubestage_syntax::Value;
use serde::Deserialize;
use smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "&str")]
pub struct GroupKind {
    /// Empty for the core group.
    pub group: SmolStr,
    pub kind: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "&str")]
pub struct Gvk {
    pub name: GroupKind,
    pub version: SmolStr,
}

impl GroupKind {
    pub fn new(group: &str, kind: &str) -> GroupKind {
        GroupKind { group: group.into(), kind: kind.into() }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }
}

impl Gvk {
    pub fn new(api_version: &str, kind: &str) -> Gvk {
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        Gvk { name: GroupKind::new(group, kind), version: version.into() }
    }

    /// `None` unless both `apiVersion` and `kind` are known, and are names rather than placeholders.
    pub fn of(object: &Value) -> Option<Gvk> {
        let is_name =
            |it: &&str| !it.is_empty() && it.bytes().all(|it| it.is_ascii_alphanumeric() || b"./-".contains(&it));
        Some(Gvk::new(object.str_at(&["apiVersion"]).filter(is_name)?, object.str_at(&["kind"]).filter(is_name)?))
    }

    pub fn api_version(&self) -> String {
        self.api_version_at(&self.version)
    }

    /// The `apiVersion` of the same group at another version.
    pub fn api_version_at(&self, version: &str) -> String {
        if self.name.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.name.group) }
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.group.is_empty() { write!(f, "{}", self.kind) } else { write!(f, "{} ({})", self.kind, self.group) }
    }
}

impl TryFrom<&str> for GroupKind {
    type Error = String;

    fn try_from(text: &str) -> Result<GroupKind, String> {
        let (group, kind) = text.split_once('/').ok_or_else(|| format!("`{text}` is not GROUP/Kind"))?;
        Ok(GroupKind::new(group, kind))
    }
}

impl TryFrom<&str> for Gvk {
    type Error = String;

    fn try_from(text: &str) -> Result<Gvk, String> {
        let (api_version, kind) = text.rsplit_once('/').ok_or_else(|| format!("`{text}` is not GROUP/VERSION/Kind"))?;
        Ok(Gvk::new(api_version, kind))
    }
}

/// `pattern` is a group, `*`, or `*.` and the end of a group.
pub fn group_matches(pattern: &str, group: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == group, |suffix| group.ends_with(suffix))
}

/// The version that Kubernetes ranks first: stable before beta before alpha, then the highest numbers.
pub fn preferred_version(versions: &[SmolStr]) -> Option<&SmolStr> {
    fn rank(version: &str) -> Option<(u8, u32, u32)> {
        let version = version.strip_prefix('v')?;
        let unstable =
            [(0, "alpha"), (1, "beta")].into_iter().find_map(|(rank, it)| Some((rank, version.split_once(it)?)));
        let (stability, (major, minor)) = unstable.unwrap_or((2, (version, "0")));
        Some((stability, major.parse().ok()?, minor.parse().ok()?))
    }
    versions.iter().max_by_key(|version| rank(version))
}

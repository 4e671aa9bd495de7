//! Which kinds a cluster serves, at which versions.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use kubestage_kinds::Release;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::Fault;
use crate::api::{Api, JSON, REQUESTS_AT_ONCE, within};

/// Everything in one answer where the server can, and else the list of groups.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
/// A broken aggregated API may never answer.
const GROUP_DEADLINE: Duration = Duration::from_secs(2);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Discovery {
    /// The minor version.
    pub release: Option<u16>,
    pub groups: BTreeMap<SmolStr, Group>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// One of its versions did not answer.
    pub is_broken: bool,
    pub kinds: BTreeMap<SmolStr, Kind>,
}

#[derive(Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Kind {
    pub plural: SmolStr,
    pub is_namespaced: bool,
    /// For each version, whether `status` is a subresource.
    pub versions: BTreeMap<SmolStr, bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServerVersion {
    git_version: String,
    /// The older release that the server is told to behave like.
    emulation_minor: Option<String>,
}

/// Either form of the answer, each of which has `items` or `groups`.
#[derive(Deserialize)]
struct GroupList {
    #[serde(alias = "groups")]
    items: Vec<ListedGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedGroup {
    name: SmolStr,
    metadata: Metadata,
    versions: Vec<ListedVersion>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: SmolStr,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListedVersion {
    version: SmolStr,
    /// Only in the form that leaves the resources out.
    group_version: Option<String>,
    freshness: SmolStr,
    resources: Vec<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    #[serde(alias = "name")]
    resource: SmolStr,
    kind: SmolStr,
    response_kind: Option<Box<Resource>>,
    namespaced: bool,
    scope: SmolStr,
    subresources: Vec<Subresource>,
}

#[derive(Deserialize)]
struct Subresource {
    subresource: SmolStr,
}

pub async fn read(api: &Api) -> Result<Discovery, Fault> {
    let (server, list) =
        join(api.get::<ServerVersion>("/version", JSON), api.get::<GroupList>("/apis", AGGREGATED)).await;
    let listed = list?.items.into_iter().flat_map(|group| {
        let name = if group.name.is_empty() { group.metadata.name } else { group.name };
        group.versions.into_iter().map(move |version| (name.clone(), version))
    });
    let listed = listed.filter(|(group, it)| is_name(group) && is_name(&it.version));
    let mut versions = stream::iter(listed)
        .map(async |(group, version)| (resources(api, &group, &version).await, group, version))
        .buffer_unordered(REQUESTS_AT_ONCE);
    let mut discovery = Discovery { release: server.ok().and_then(|it| it.release()), ..Discovery::default() };
    while let Some((fetched, name, version)) = versions.next().await {
        let group = discovery.groups.entry(name).or_default();
        group.is_broken |= version.freshness == "Stale" || fetched.is_err();
        group.add(&version.version, &fetched.ok().flatten().unwrap_or(version.resources));
    }
    Ok(discovery)
}

/// The resources of a version, if the list of groups leaves them out.
async fn resources(api: &Api, group: &str, listed: &ListedVersion) -> Result<Option<Vec<Resource>>, Fault> {
    if listed.group_version.is_none() {
        return Ok(None);
    }
    let path = format!("/apis/{group}/{}", listed.version);
    Ok(Some(within(GROUP_DEADLINE, api.get::<ListedVersion>(&path, JSON)).await?.resources))
}

impl ServerVersion {
    fn release(&self) -> Option<u16> {
        let emulated = self.emulation_minor.as_ref().and_then(|minor| minor.trim_end_matches('+').parse().ok());
        emulated.or_else(|| Some(self.git_version.parse::<Release>().ok()?.0))
    }
}

impl Group {
    fn add(&mut self, version: &SmolStr, resources: &[Resource]) {
        for resource in resources {
            let name = resource.response_kind.as_ref().map_or(&resource.kind, |it| &it.kind);
            if !is_name(name) || !is_name(&resource.resource) {
                continue;
            }
            let has_status = resource.subresources.iter().any(|it| it.subresource == "status")
                || resources.iter().any(|it| it.resource.strip_suffix("/status") == Some(&resource.resource));
            let kind = self.kinds.entry(name.clone()).or_default();
            kind.plural = resource.resource.clone();
            kind.is_namespaced = resource.namespaced || resource.scope == "Namespaced";
            kind.versions.insert(version.clone(), has_status);
        }
    }
}

/// Names go into URLs, file names and messages.
fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || b".-".contains(&it))
}

//! Rebuilds CRDs from `/openapi/v3`, which every user may read.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use kubestage_kinds::GroupKind;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::Xxh3Default;

use crate::Fault;
use crate::api::{Api, JSON};
use crate::discovery::Kind;

const KINDS: &str = "x-kubernetes-group-version-kind";
const FINGERPRINT: &str = "kubestage/fingerprint";

#[derive(Deserialize)]
pub struct Index {
    paths: HashMap<String, Location>,
}

#[derive(Deserialize)]
struct Location {
    /// It holds a hash of the document.
    #[serde(rename = "serverRelativeURL")]
    url: String,
}

#[derive(Deserialize)]
struct Document {
    components: Components,
}

#[derive(Deserialize)]
struct Components {
    schemas: Map<String, Value>,
}

impl Index {
    pub async fn read(api: &Api) -> Result<Index, Fault> {
        api.get("/openapi/v3", JSON).await
    }

    /// Changes whenever the kind's CRD may have.
    pub fn fingerprint(&self, name: &GroupKind, kind: &Kind) -> String {
        let mut hasher = Xxh3Default::new();
        let urls: Vec<_> = kind.versions.keys().map(|version| self.url(&name.group, version)).collect();
        (kind, urls).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    /// The CRDs of `kinds`, which share a group. A document is asked for once, and dropped before the next.
    pub async fn crds(&self, api: &Api, kinds: &[(&GroupKind, &Kind)]) -> Result<Vec<Value>, Fault> {
        let mut crds: Vec<Value> = kinds.iter().map(|(name, kind)| self.outline(name, kind)).collect();
        let mut versions: Vec<_> =
            kinds.iter().flat_map(|(name, it)| it.versions.keys().map(|it| (&name.group, it))).collect();
        versions.sort();
        versions.dedup();
        for (group, version) in versions {
            let Some(url) = self.url(group, version) else { continue };
            for mut schema in api.get::<Document>(url, JSON).await?.components.schemas.into_values() {
                let is_for =
                    |it: &Value, kind: &str| it["group"] == **group && it["version"] == **version && it["kind"] == kind;
                let Some(Value::Array(named)) = schema.as_object_mut().and_then(|it| it.shift_remove(KINDS)) else {
                    continue;
                };
                let position = kinds.iter().position(|(name, _)| named.iter().any(|it| is_for(it, &name.kind)));
                let entries = position.and_then(|it| crds[it]["spec"]["versions"].as_array_mut());
                if let Some(entry) = entries.and_then(|all| all.iter_mut().find(|it| it["name"] == **version))
                    && schema.get("properties").is_some()
                    && inline_metadata(&mut schema)
                {
                    entry["schema"] = json!({"openAPIV3Schema": schema});
                }
            }
        }
        Ok(crds)
    }

    fn url(&self, group: &str, version: &str) -> Option<&str> {
        let url = &self.paths.get(&format!("apis/{group}/{version}"))?.url;
        url.starts_with("/openapi/v3/").then_some(url)
    }

    fn outline(&self, name: &GroupKind, kind: &Kind) -> Value {
        let version = |(version, has_status): (_, &bool)| {
            let subresources = if *has_status { json!({"status": {}}) } else { json!({}) };
            json!({"name": version, "served": true, "subresources": subresources})
        };
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {
                "name": format!("{}.{}", kind.plural, name.group),
                "annotations": {FINGERPRINT: self.fingerprint(name, kind)},
            },
            "spec": {
                "group": name.group,
                "names": {"kind": name.kind, "plural": kind.plural},
                "scope": if kind.is_namespaced { "Namespaced" } else { "Cluster" },
                "versions": kind.versions.iter().map(version).collect::<Vec<_>>(),
            },
        })
    }
}

pub fn fingerprint_of(crd: &kubestage_syntax::Value) -> Option<&str> {
    crd.str_at(&["metadata", "annotations", FINGERPRINT])
}

/// Spells each `metadata` as a CRD does. False if another reference remains: the kind then belongs to an aggregated
/// API, whose server does not judge objects by the schema that it publishes.
fn inline_metadata(schema: &mut Value) -> bool {
    let target = schema.pointer("/allOf/0/$ref").or(schema.get("$ref")).and_then(Value::as_str);
    match target.map(|it| it.contains("meta.v1.ObjectMeta")) {
        Some(true) => *schema = json!({"type": "object"}),
        Some(false) => return false,
        None => {}
    }
    match schema {
        Value::Object(members) => members.values_mut().all(inline_metadata),
        _ => true,
    }
}

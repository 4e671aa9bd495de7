//! Where schemas come from: a CRD or the built-in definitions.

use std::sync::{Arc, LazyLock, OnceLock, Weak};

use dashmap::DashMap;
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Data, FileId, Span, Value};
use smol_str::SmolStr;

use super::{Child, Schema, Type, is_true, items_at};
use crate::Gvk;

include!(concat!(env!("OUT_DIR"), "/builtin_schemas.rs"));

/// What a `$ref` is looked up in.
#[derive(Clone)]
pub(super) enum Library {
    /// A CRD, which has no references and whose spans are real.
    None,
    Builtin,
}

/// The schemas of the versions of one CRD.
#[derive(Debug, Default)]
pub struct Schemas(OnceLock<Vec<(SmolStr, Arc<Schema>)>>);

impl Library {
    pub fn find(&self, name: &str) -> Option<&Value> {
        static PARSED: [OnceLock<Option<Value>>; DEFINITIONS.len()] = [const { OnceLock::new() }; DEFINITIONS.len()];
        match self {
            Library::None => None,
            Library::Builtin => {
                let position = DEFINITIONS.binary_search_by_key(&name, |(name, _)| name).ok()?;
                let parse = || serde_json::from_str(DEFINITIONS[position].1).ok();
                PARSED[position].get_or_init(|| Some(Value::from_json(&parse()?, Span::default()))).as_ref()
            }
        }
    }
}

impl Schema {
    /// The schema of a built-in kind in the newest release.
    pub fn builtin(gvk: &Gvk) -> Option<&'static Schema> {
        static ROOTS: LazyLock<Vec<OnceLock<Option<Arc<Schema>>>>> =
            LazyLock::new(|| vec![OnceLock::new(); KINDS.len()]);
        let wanted = [&*gvk.name.kind, &gvk.name.group, &gvk.version];
        let position = KINDS.binary_search_by_key(&wanted, |(key, _)| *key).ok()?;
        let root = || Some(Schema::root(&reference(KINDS[position].1), Library::Builtin, true, true));
        ROOTS[position].get_or_init(root).as_deref()
    }
}

impl Schemas {
    pub(crate) fn get(&self, crd: &Value, version: &str) -> Option<&Schema> {
        let versions = self.0.get_or_init(|| {
            // Before v1, a CRD kept unknown fields and its schema need not be complete.
            let spec = crd.get("spec").filter(|spec| {
                crd.str_at(&["apiVersion"]) != Some("apiextensions.k8s.io/v1beta1")
                    && !is_true(spec, "preserveUnknownFields")
            });
            spec.into_iter().flat_map(|spec| items_at(spec, "versions")).filter_map(shared_schema).collect()
        });
        versions.iter().find(|(name, _)| name == version).map(|(_, schema)| &**schema)
    }
}

/// Each lowering makes a new definition of the same parsed CRD, so its schemas are shared by their address.
fn shared_schema(version: &Value) -> Option<(SmolStr, Arc<Schema>)> {
    static SHARED: LazyLock<DashMap<(usize, bool), Weak<Schema>>> = LazyLock::new(DashMap::new);
    const SWEEP_EVERY: usize = 1024;
    let name = version.str_at(&["name"])?;
    let source = version.dig(&["schema", "openAPIV3Schema"]).filter(|it| !it.open)?;
    let Data::Map(entries) = &source.data else { return None };
    let ignores_status = version.lookup(["subresources", "status"]).is_some();
    if SHARED.len() % SWEEP_EVERY == SWEEP_EVERY - 1 {
        SHARED.retain(|_, schema| schema.strong_count() > 0);
    }
    // A live schema holds its source, so no other source can have that address.
    let mut shared = SHARED.entry((entries.as_ptr() as usize, ignores_status)).or_default();
    let schema = shared.upgrade().unwrap_or_else(|| Schema::root(source, Library::None, false, ignores_status));
    *shared = Arc::downgrade(&schema);
    Some((name.into(), schema))
}

/// The fields that the server reads in the same way in every resource, whatever its schema says.
pub(super) fn resource_field(key: &str) -> Option<&'static Schema> {
    static METADATA: LazyLock<Child> = LazyLock::new(|| {
        Child::new(&reference("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"), Library::Builtin, true)
    });
    static NAME: LazyLock<Schema> = LazyLock::new(|| Schema { kind: Type::String, ..Schema::default() });
    match key {
        "metadata" => Some(METADATA.get()),
        "apiVersion" | "kind" => Some(&NAME),
        _ => None,
    }
}

/// `io.k8s.api.core.v1.Pod` is `core.Pod`. Empty for a definition that is not Kubernetes' own.
pub(super) fn short_name(name: &str) -> String {
    let is_own = ["api", "apimachinery", "apiextensions-apiserver", "kube-aggregator"]
        .iter()
        .any(|home| name.strip_prefix("io.k8s.").and_then(|it| it.split('.').next()) == Some(home));
    match name.rsplit('.').collect::<Vec<_>>()[..] {
        [kind, _, package, ..] if is_own => format!("{package}.{kind}"),
        _ => String::new(),
    }
}

pub(super) fn corrections() -> &'static Value {
    static CORRECTIONS: LazyLock<Value> = LazyLock::new(|| {
        yaml::parse_file(FileId::default(), include_str!("corrections.yaml"), Dialect::Kustomize, None).remove(0).value
    });
    &CORRECTIONS
}

fn reference(name: &str) -> Value {
    Value::from_json(&serde_json::json!({"$ref": name}), Span::default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Release;

    #[test]
    fn each_correction_names_a_field_that_exists() {
        assert!(corrections().is_fully_known());
        for notes in corrections().entries() {
            let namesakes = DEFINITIONS.iter().filter(|(name, _)| short_name(name) == notes.key);
            let definitions: Vec<&Value> = namesakes.filter_map(|(name, _)| Library::Builtin.find(name)).collect();
            assert!(!definitions.is_empty(), "{}", notes.key);
            let exists = |field: &str| definitions.iter().any(|it| it.dig(&["properties", field]).is_some());
            for entry in notes.value.entries() {
                let is_right = match entry.key.as_str() {
                    "Required" | "ExactlyOne" | "AtMostOne" => {
                        entry.value.items().iter().all(|it| exists(it.as_str().unwrap()))
                    }
                    "Former" => entry.value.entries().iter().all(|it| !exists(&it.key)),
                    field => exists(field),
                };
                assert!(is_right, "{} {}", notes.key, entry.key);
            }
        }
    }

    #[test]
    fn the_table_of_kinds_agrees_with_the_newest_definitions() {
        let mut listed = Vec::new();
        for builtin in crate::builtin::all() {
            let served = builtin.versions.iter().filter(|it| !it.is_removed_in(Release::NEWEST));
            listed.extend(served.map(|it| [&*builtin.name.kind, &builtin.name.group, it.name]));
        }
        listed.sort();
        assert_eq!(listed, KINDS.iter().map(|(key, _)| *key).collect::<Vec<_>>());
    }
}

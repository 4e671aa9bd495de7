use std::sync::Arc;

use kubestage_syntax::{Data, Value};
use serde::Deserialize;
use smol_str::SmolStr;

use crate::GroupKind;
use crate::schema::{Schema, Schemas};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// What a CRD, or the catalog in its place, says about one kind.
#[derive(Debug)]
pub struct Definition {
    pub name: GroupKind,
    pub plural: SmolStr,
    pub scope: Option<Scope>,
    pub served: Vec<SmolStr>,
    /// A version that `served` lacks is surely not served.
    pub lists_every_version: bool,
    /// The CRD itself, where we have it.
    pub crd: Option<Value>,
    /// Starts empty, and is filled from `crd` on first use.
    pub schemas: Schemas,
}

impl Definition {
    /// A kind of which only the name is known.
    pub fn named(name: GroupKind) -> Arc<Definition> {
        Arc::new(Definition::bare(name))
    }

    pub(crate) fn bare(name: GroupKind) -> Definition {
        let (plural, served, schemas) = Default::default();
        Definition { name, plural, scope: None, served, lists_every_version: false, crd: None, schemas }
    }

    /// `None` unless the CRD's group and kind are known.
    pub fn from_crd(crd: &Value) -> Option<Definition> {
        let spec = crd.get("spec")?;
        let name = GroupKind::new(spec.str_at(&["group"])?, spec.str_at(&["names", "kind"])?);
        let scope = match spec.str_at(&["scope"]) {
            Some("Namespaced") => Some(Scope::Namespaced),
            Some("Cluster") => Some(Scope::Cluster),
            _ => None,
        };
        let versions = spec.get("versions").map(Value::items).unwrap_or_default();
        let is_off = |version: &Value| version.get("served").is_some_and(|it| it.as_bool() == Some(false));
        let names = versions.iter().filter(|version| !is_off(version)).filter_map(|version| version.str_at(&["name"]));
        let served = names.chain(spec.str_at(&["version"])).map(SmolStr::new).collect();
        let lists_every_version = spec.get("versions").is_some_and(|list| !list.open && !list.items().is_empty())
            && versions.iter().all(|version| version.str_at(&["name"]).is_some());
        let plural = spec.str_at(&["names", "plural"]).unwrap_or_default().into();
        Some(Definition {
            name,
            plural,
            scope,
            served,
            lists_every_version,
            crd: Some(crd.clone()),
            schemas: Schemas::default(),
        })
    }

    pub fn schema(&self, version: &str) -> Option<&Schema> {
        self.schemas.get(self.crd.as_ref()?, version)
    }

    pub fn may_serve(&self, version: &str) -> bool {
        !self.lists_every_version || self.served.iter().any(|served| served == version)
    }

    /// Cheap, and may answer no for two CRDs that were parsed from equal text.
    pub fn is_same(&self, other: &Definition) -> bool {
        let same_crd = match (self.crd.as_ref().map(|it| &it.data), other.crd.as_ref().map(|it| &it.data)) {
            (Some(Data::Map(ours)), Some(Data::Map(theirs))) => Arc::ptr_eq(ours, theirs),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        same_crd
            && (&self.name, self.scope, &self.served, self.lists_every_version)
                == (&other.name, other.scope, &other.served, other.lists_every_version)
    }
}

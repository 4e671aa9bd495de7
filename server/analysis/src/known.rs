//! What is known of kinds, for showing rather than for judging.

use std::path::Path;

use kubestage_kinds::schema::Schema;
use kubestage_kinds::{Definition, Gvk, Scope, ServedKind, builtin, catalog, preferred_version};
use kubestage_syntax::Span;
use rustc_hash::FxHashSet;

use kubestage_model::{Provided, Run, UnitId};

use crate::Workspace;

/// Nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Workspace,
    Builtin,
    Cluster,
    Catalog,
}

#[derive(Default)]
pub struct KnownKind<'a> {
    /// Where its schema comes from, or else its name. `None` if nothing knows it.
    pub origin: Option<Origin>,
    pub scope: Option<Scope>,
    pub versions: Vec<&'a str>,
    pub schema: Option<&'a Schema>,
    /// The name of the kind in its CRD, if that is in a file of the workspace.
    pub crd: Option<Span>,
    /// The cluster's context, if the schema is the cluster's.
    pub context: Option<&'a str>,
    /// The file that shows the cluster's CRD.
    pub copy: Option<&'a Path>,
    /// The units of the asking run that install it, or else those of other runs.
    pub installers: Vec<(&'a Run, UnitId)>,
}

pub struct Served {
    pub gvk: Gvk,
    pub origin: Origin,
}

impl<'a> KnownKind<'a> {
    /// As the unit `asker` sees it, or else as a file that no run applies would.
    pub fn new(gvk: &Gvk, asker: Option<(&'a Run, UnitId)>, workspace: &'a Workspace) -> KnownKind<'a> {
        if let Some(builtin) = builtin::find(&gvk.name) {
            let served = builtin.versions.iter().filter(|it| it.is_served_in(workspace.settings.release));
            return KnownKind {
                origin: Some(Origin::Builtin),
                scope: Some(builtin.scope),
                versions: served.map(|it| it.name).collect(),
                schema: Schema::builtin(gvk),
                ..KnownKind::default()
            };
        }
        let is_own = |run: &Run| asker.is_some_and(|(own, _)| std::ptr::eq(own, run));
        let mut found: Vec<_> = definitions(workspace).filter(|(_, _, it)| it.name == gvk.name).collect();
        found.sort_by_key(|(run, ..)| !is_own(run));
        let candidates = found.iter().map(|(_, _, it)| (Origin::Workspace, *it));
        let served = on_cluster(workspace).find(|it| it.definition.name == gvk.name);
        let candidates = candidates.chain(served.map(|it| (Origin::Cluster, &*it.definition)));
        let candidates = candidates.chain(catalog::find_kind(&gvk.name).map(|it| (Origin::Catalog, &*it.definition)));
        let best = candidates.min_by_key(|(_, it)| (it.schema(&gvk.version).is_none(), it.crd.is_none()));
        let Some((origin, definition)) = best else { return KnownKind::default() };
        let (has_own, mut seen) = (found.first().is_some_and(|(run, ..)| is_own(run)), FxHashSet::default());
        found.retain(|(run, unit, _)| is_own(run) == has_own && seen.insert(run[*unit].span));
        let installers = found.into_iter().map(|(run, unit, _)| (run, unit)).collect();
        let name = definition.crd.as_ref().and_then(|crd| crd.dig(&["spec", "names", "kind"]));
        KnownKind {
            origin: Some(origin),
            scope: definition.scope,
            versions: definition.served.iter().map(|it| it.as_str()).collect(),
            schema: definition.schema(&gvk.version),
            crd: name.map(|it| it.span).filter(|span| !span.is_empty()),
            context: workspace
                .environment
                .cluster
                .as_ref()
                .filter(|_| origin == Origin::Cluster)
                .map(|it| &*it.context),
            copy: served.filter(|_| origin == Origin::Cluster).and_then(|it| it.file.as_deref()),
            installers,
        }
    }
}

/// Every kind at each version that can be used. Those of the nearest origin come first, and a kind's best version.
pub fn served_kinds(workspace: &Workspace) -> Vec<Served> {
    let mut defined: Vec<(Origin, &Definition)> =
        definitions(workspace).map(|(_, _, it)| (Origin::Workspace, it)).collect();
    defined.extend(on_cluster(workspace).map(|it| (Origin::Cluster, &*it.definition)));
    defined.extend(catalog::kinds().map(|it| (Origin::Catalog, &*it.definition)));
    let mut seen = FxHashSet::default();
    defined.retain(|(_, it)| builtin::find(&it.name).is_none() && seen.insert(&it.name));
    let mut served = Vec::new();
    let mut add = |origin, name: &kubestage_kinds::GroupKind, versions: &[_]| {
        let best = preferred_version(versions);
        let versions = best.into_iter().chain(versions.iter().filter(|it| Some(*it) != best));
        served.extend(versions.map(|it| Served { gvk: Gvk { name: name.clone(), version: it.clone() }, origin }));
    };
    defined.iter().for_each(|(origin, it)| add(*origin, &it.name, &it.served));
    for kind in builtin::all() {
        let versions = kind.versions.iter().filter(|it| it.is_served_in(workspace.settings.release));
        add(Origin::Builtin, &kind.name, &versions.map(|it| it.name.into()).collect::<Vec<_>>());
    }
    served.sort_by(|a, b| (a.origin, &a.gvk.name).cmp(&(b.origin, &b.gvk.name)));
    served
}

fn on_cluster(workspace: &Workspace) -> impl Iterator<Item = &ServedKind> {
    workspace.environment.cluster.iter().flat_map(|it| it.groups.values()).flat_map(|group| &group.kinds)
}

fn definitions(workspace: &Workspace) -> impl Iterator<Item = (&Run, UnitId, &Definition)> {
    let units = workspace.runs().flat_map(crate::site::Holder::all_in);
    units.flat_map(|holder| {
        holder.unit().contents.provisions.iter().filter_map(move |provision| match &provision.what {
            Provided::Kind(definition) => Some((holder.run(), holder.id, &**definition)),
            _ => None,
        })
    })
}

//! What is known of kinds, for showing rather than for judging.

use std::path::Path;
use std::sync::LazyLock;

use kubestage_kinds::schema::Schema;
use kubestage_kinds::{Definition, GroupKind, Gvk, Scope, builtin, catalog, preferred_version};
use kubestage_syntax::Span;
use rustc_hash::FxHashSet;
use smol_str::SmolStr;

use crate::resolve::{Resolution, Resolver, definition};
use crate::{Environment, Index, Run, Tool, Unit, UnitId};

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
    /// The context of the connected cluster.
    pub context: Option<&'a str>,
    /// The file that shows the cluster's CRD, if the schema is that CRD's.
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
    pub fn new(
        gvk: &Gvk,
        asker: Option<(&'a Run, UnitId)>,
        index: &'a Index,
        environment: &'a Environment,
    ) -> KnownKind<'a> {
        static NO_RUN: LazyLock<Run> = LazyLock::new(|| {
            let mut run = Run::new(Path::new("").into());
            run.add(Unit::new("", Span::default(), &Tool::LENIENT));
            run
        });
        let (run, unit) = asker.unwrap_or((&NO_RUN, UnitId(0)));
        let resolver = Resolver::new(run, index, environment);
        let found = Resolution { elsewhere: resolver.elsewhere(&gvk.name), ..resolver.resolve(&run[unit], &gvk.name) };
        if let Some(builtin) = found.builtin {
            let served = builtin.versions.iter().filter(|it| it.is_served_in(environment.release));
            return KnownKind {
                origin: Some(Origin::Builtin),
                scope: Some(builtin.scope),
                versions: served.map(|it| it.name).collect(),
                schema: Schema::builtin(gvk),
                ..KnownKind::default()
            };
        }
        let provisions =
            found.installers.iter().map(|it| it.provision).chain(found.elsewhere.iter().map(|it| it.provision()));
        let in_workspace = provisions.filter_map(definition).chain(found.withheld.iter().map(|(_, it)| &it.definition));
        let kept = found.kept_by_cluster().map(|it| (Origin::Cluster, &**it));
        let candidates = kept.into_iter().chain(in_workspace.map(|it| (Origin::Workspace, &**it)));
        let candidates = candidates.chain(found.served.map(|it| (Origin::Cluster, &*it.definition)));
        let candidates = candidates.chain(found.catalog.map(|it| (Origin::Catalog, &*it.definition)));
        let best = candidates.min_by_key(|(_, it)| (it.schema(&gvk.version).is_none(), it.crd.is_none()));
        let mut installers: Vec<_> = found.installers.iter().map(|it| (run, it.id)).collect();
        if installers.is_empty() {
            installers.extend(found.elsewhere.iter().map(|it| (&*it.run, it.unit)));
        }
        let mut seen = FxHashSet::default();
        installers.retain(|(run, unit)| seen.insert(run[*unit].span));
        let Some((origin, definition)) = best else {
            return KnownKind {
                origin: found.is_resolved().then_some(Origin::Workspace),
                installers,
                ..KnownKind::default()
            };
        };
        let name = definition.crd.as_ref().and_then(|crd| crd.dig(&["spec", "names", "kind"]));
        KnownKind {
            origin: Some(origin),
            scope: definition.scope,
            versions: definition.served.iter().map(|it| it.as_str()).collect(),
            schema: definition.schema(&gvk.version),
            crd: name.map(|it| it.span).filter(|span| !span.is_empty()),
            context: found.cluster.map(|it| it.snapshot.context.as_str()),
            copy: found.served.filter(|_| origin == Origin::Cluster).and_then(|it| it.file.as_deref()),
            installers,
        }
    }
}

/// Every kind at each version that can be used. Those of the nearest origin come first, and a kind's best version.
pub fn served_kinds(index: &Index, environment: &Environment) -> Vec<Served> {
    let mut defined: Vec<(Origin, &Definition)> = index.definitions().map(|it| (Origin::Workspace, it)).collect();
    let groups = environment.cluster.iter().flat_map(|snapshot| snapshot.groups.values());
    defined.extend(groups.flat_map(|group| &group.kinds).map(|it| (Origin::Cluster, &*it.definition)));
    defined.extend(catalog::kinds().map(|it| (Origin::Catalog, &*it.definition)));
    let mut seen = FxHashSet::default();
    defined.retain(|(_, it)| builtin::find(&it.name).is_none() && seen.insert(&it.name));
    let mut served = Vec::new();
    let mut add = |origin, name: &GroupKind, versions: &[SmolStr]| {
        let best = preferred_version(versions);
        let versions = best.into_iter().chain(versions.iter().filter(|it| Some(*it) != best));
        served.extend(versions.map(|it| Served { gvk: Gvk { name: name.clone(), version: it.clone() }, origin }));
    };
    defined.iter().for_each(|(origin, it)| add(*origin, &it.name, &it.served));
    for kind in builtin::all() {
        let versions = kind.versions.iter().filter(|it| it.is_served_in(environment.release));
        add(Origin::Builtin, &kind.name, &versions.map(|it| it.name.into()).collect::<Vec<_>>());
    }
    served.sort_by(|a, b| (a.origin, &a.gvk.name).cmp(&(b.origin, &b.gvk.name)));
    served
}

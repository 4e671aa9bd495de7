//! Finds out where a kind comes from: this run, another run, the cluster, the API server itself, or the catalog.

use std::cell::RefCell;
use std::sync::Arc;

use kubestage_kinds::builtin::{self, Builtin};
use kubestage_kinds::{Definition, GroupKind, Gvk, Scope, ServedKind, catalog, group_matches};
use kubestage_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::connected::Connected;
use crate::index::Export;
use crate::{Environment, Index, Name, Provided, Provision, Run, Topic, Unit, UnitId, Withheld};

pub(crate) struct Resolver<'a> {
    run: &'a Run,
    index: &'a Index,
    environment: &'a Environment,
    own: FxHashMap<Topic, Vec<Source<'a>>>,
    /// These have no topic that is valid outside the run.
    namespaces: FxHashMap<&'a Name, Vec<Source<'a>>>,
    webhooks: Vec<Source<'a>>,
    /// The places of the units that controllers apply.
    requested: FxHashSet<Span>,
    pub consulted: RefCell<FxHashSet<Topic>>,
}

/// A provision of the run that is being checked.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub id: UnitId,
    pub unit: &'a Unit,
    pub provision: &'a Provision,
    /// The unit that holds the provision. `id` may be one that only asks a controller for that unit.
    pub owner: UnitId,
}

/// Everything that is known of one kind, as seen from one unit.
#[derive(Default)]
pub(crate) struct Resolution<'a> {
    pub builtin: Option<&'static Builtin>,
    /// What installs it in this run, on a cluster that may be the unit's.
    pub installers: Vec<Source<'a>>,
    /// What installs it, or holds its CRD, elsewhere in the workspace. Empty where only this run's installers count.
    pub elsewhere: Vec<&'a Export>,
    /// A run that is surely finished before this one installs it.
    pub is_installed_earlier: bool,
    /// The settings say that the cluster has it from the start, which counts as earlier too.
    pub is_preinstalled: bool,
    /// The connected cluster, if it may be the unit's, and the kind as it serves it.
    pub cluster: Option<Connected<'a>>,
    pub served: Option<&'a ServedKind>,
    /// Units of this run that have its CRD and leave it out.
    pub withheld: Vec<(UnitId, &'a Withheld)>,
    pub catalog: Option<&'static catalog::KnownKind>,
}

impl<'a> Resolver<'a> {
    pub fn new(run: &'a Run, index: &'a Index, environment: &'a Environment) -> Resolver<'a> {
        let mut resolver = Resolver {
            run,
            index,
            environment,
            own: FxHashMap::default(),
            namespaces: FxHashMap::default(),
            webhooks: Vec::new(),
            requested: run.units.iter().filter(|unit| unit.parent.is_some()).map(|unit| unit.span).collect(),
            consulted: RefCell::default(),
        };
        for (id, unit) in run.units() {
            for provision in &unit.contents.provisions {
                let source = Source { id, unit, provision, owner: id };
                match (&provision.what, Topic::of(&provision.what)) {
                    (Provided::Namespace { name, .. }, _) => resolver.namespaces.entry(name).or_default().push(source),
                    (Provided::Webhook { .. }, _) => resolver.webhooks.push(source),
                    (_, Some(topic)) => resolver.own.entry(topic).or_default().push(source),
                    (_, None) => {}
                }
            }
        }
        resolver
    }

    pub fn resolve(&self, unit: &Unit, kind: &GroupKind) -> Resolution<'a> {
        if let Some(builtin) = builtin::find(kind) {
            return Resolution { builtin: Some(builtin), ..Resolution::default() };
        }
        let group = Topic::Group(kind.group.clone());
        let installers: Vec<Source> =
            self.sources(&group, unit).filter(|source| gives(source.provision, kind)).collect();
        // Thousands of runs may each install the kind for themselves, and none needs to hear of the others.
        let stands_alone = !installers.is_empty() && self.run.follows.is_empty();
        let elsewhere = if stands_alone { Vec::new() } else { self.elsewhere(kind) };
        let mut withheld = Vec::new();
        for (id, holder) in
            self.run.units().filter(|(_, holder)| installers.is_empty() && holder.cluster.may_be(&unit.cluster))
        {
            withheld
                .extend(holder.contents.withheld.iter().filter(|it| it.definition.name == *kind).map(|it| (id, it)));
        }
        // Loading the catalog takes a moment, which a workspace that has its own CRDs need not spend.
        let needs_catalog = installers.is_empty() && elsewhere.is_empty();
        let cluster = self.cluster(unit, &kind.group);
        let is_preinstalled = self.environment.preinstalled.iter().any(|pattern| pattern.matches(kind));
        Resolution {
            builtin: None,
            served: cluster.and_then(|it| it.find(kind)),
            cluster,
            is_preinstalled,
            is_installed_earlier: is_preinstalled
                || elsewhere.iter().any(|export| self.comes_earlier(export, unit))
                || (!installers.is_empty() && self.follows_namesake(unit, kind)),
            catalog: needs_catalog.then(|| catalog::find_kind(kind)).flatten(),
            installers,
            elsewhere,
            withheld,
        }
    }

    /// Whether a controller's unit follows something that we cannot see into, and whose name recalls the kind.
    fn follows_namesake(&self, unit: &Unit, kind: &GroupKind) -> bool {
        let recalls_operator =
            |it: &Provided| catalog::find_kind(kind).is_some_and(|known| it.recalls(&known.operator.name));
        let is_namesake = |it: &Provided| it.is_some_crds() || it.is_namesake_of(kind) || recalls_operator(it);
        let is_it = |it: &Export| self.comes_earlier(it, unit) && is_namesake(&it.provision().what);
        unit.parent.is_some() && !self.run.follows.is_empty() && self.exports(Topic::AnyGroup).any(is_it)
    }

    /// The provisions of other runs that give the kind.
    pub fn elsewhere(&self, kind: &GroupKind) -> Vec<&'a Export> {
        self.exports(Topic::Group(kind.group.clone())).filter(|export| gives(export.provision(), kind)).collect()
    }

    /// The connected cluster, if it may be that of `unit`, for a question about `group`.
    pub fn cluster(&self, unit: &Unit, group: &str) -> Option<Connected<'a>> {
        self.consulted.borrow_mut().insert(Topic::Group(group.into()));
        Connected::to(unit, self.environment.cluster.as_deref()?)
    }

    /// This run's provisions on a group topic that may land on the cluster of `unit`.
    pub fn sources(&self, topic: &Topic, unit: &Unit) -> impl Iterator<Item = Source<'a>> {
        self.own.get(topic).into_iter().flatten().copied().filter(|source| source.unit.cluster.may_be(&unit.cluster))
    }

    /// What creates a namespace in this run, on a cluster that may be that of `unit`.
    pub fn creators(&self, namespace: &Name, unit: &Unit) -> Vec<Source<'a>> {
        let sources = self.namespaces.get(namespace).into_iter().flatten().copied();
        sources.filter(|source| source.unit.cluster.may_be(&unit.cluster)).collect()
    }

    /// This run's webhooks that may land on the cluster of `unit`.
    pub fn webhooks(&self, unit: &Unit) -> impl Iterator<Item = Source<'a>> {
        self.webhooks.iter().copied().filter(|source| source.unit.cluster.may_be(&unit.cluster))
    }

    /// The provisions of other runs on a topic.
    pub fn exports(&self, topic: Topic) -> impl Iterator<Item = &'a Export> + use<'a> {
        let (run, exports) = (self.run, self.index.exports(&topic));
        self.consulted.borrow_mut().insert(topic);
        // A hypothetical run is not in the index, but its real twin is.
        let is_own = move |other: &Run| (&other.anchor, &other.labels) == (&run.anchor, &run.labels);
        exports.iter().filter(move |export| !is_own(&export.run))
    }

    pub fn comes_earlier(&self, export: &Export, unit: &Unit) -> bool {
        export.run.labels.iter().any(|label| self.run.follows.contains(label))
            && export.unit().cluster.may_be(&unit.cluster)
            // A run that asks a controller for the same thing is another way to start it, and no earlier step.
            && !self.requested.contains(&export.unit().span)
    }

    /// The kinds of a group that anything knows of.
    pub fn kinds_in_group(&self, unit: &Unit, group: &str) -> Vec<&'a str> {
        let topic = Topic::Group(group.into());
        let provisions =
            self.sources(&topic, unit).map(|it| it.provision).chain(self.exports(topic.clone()).map(Export::provision));
        let defined = provisions.filter_map(definition).chain(catalog::kinds().map(|known| &known.definition));
        let names =
            defined.map(|definition| &definition.name).chain(builtin::in_group(group).iter().map(|it| &it.name));
        names.filter(|name| name.group == group).map(|name| name.kind.as_str()).collect()
    }
}

fn gives(provision: &Provision, kind: &GroupKind) -> bool {
    match &provision.what {
        Provided::Kind(definition) => definition.name == *kind,
        Provided::Groups(pattern) => pattern != "*" && group_matches(pattern, &kind.group),
        _ => false,
    }
}

pub(crate) fn definition(provision: &Provision) -> Option<&Arc<Definition>> {
    provision.what.definition()
}

impl<'a> Resolution<'a> {
    pub fn is_resolved(&self) -> bool {
        self.builtin.is_some()
            || !self.installers.is_empty()
            || !self.elsewhere.is_empty()
            || !self.withheld.is_empty()
            || self.served.is_some()
            || self.is_preinstalled
            || self.catalog.is_some()
    }

    /// The cluster's definition, unless this run or an earlier one is about to replace it.
    pub fn kept_by_cluster(&self) -> Option<&'a Arc<Definition>> {
        self.served.filter(|_| self.is_unrelated()).map(|it| &it.definition)
    }

    /// The provisions that decide what the kind looks like: this run's, else those of the rest of the workspace.
    pub fn deciding(&self) -> impl Iterator<Item = (&'a Unit, &'a Provision)> {
        let others = self.elsewhere.iter().filter(|_| self.installers.is_empty() || self.is_installed_earlier);
        self.installers.iter().map(|it| (it.unit, it.provision)).chain(others.map(|it| (it.unit(), it.provision())))
    }

    /// Whether nothing says that a copy of the CRD elsewhere in the workspace is the one that the object meets.
    pub fn is_unrelated(&self) -> bool {
        self.installers.is_empty() && !self.is_installed_earlier
    }

    /// Whether only runs that nothing applies have the CRD. A test may cut it down to what it needs.
    pub fn is_only_in_fixtures(&self) -> bool {
        self.is_unrelated() && !self.elsewhere.is_empty() && self.elsewhere.iter().all(|it| it.run.unapplied.is_some())
    }

    /// The best definition of the kind that may serve the version of `gvk`.
    pub fn definition(&self, gvk: &Gvk) -> Option<&'a Arc<Definition>> {
        let installed = self.deciding().filter_map(|(_, provision)| definition(provision));
        let uninstalled =
            self.withheld.iter().map(|(_, it)| &it.definition).chain(self.catalog.map(|it| &it.definition));
        let described = self.kept_by_cluster().filter(|it| it.crd.is_some());
        let served = self.served.map(|it| &it.definition);
        described
            .into_iter()
            .chain(installed)
            .chain(served)
            .chain(uninstalled)
            .find(|definition| definition.may_serve(&gvk.version))
    }

    pub fn scope(&self, gvk: &Gvk) -> Option<Scope> {
        self.builtin.map(|builtin| builtin.scope).or_else(|| self.definition(gvk)?.scope)
    }
}

//! All that is known of one context, from the cluster or from the cache.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use kubestage_kinds::{Definition, GroupKind, Release, Scope, ServedGroup, ServedKind, Snapshot};
use kubestage_syntax::{Span, Value};

use crate::api::{Api, REQUEST_DEADLINE, REQUESTS_AT_ONCE, within};
use crate::cache::Cache;
use crate::discovery::{self, Discovery, Kind};
use crate::openapi::{Index, fingerprint_of};
use crate::{Fault, Kubeconfig, State, Status, Target, Update, Wanted, plugin};

/// How far the time on a saved snapshot may lag while nothing else changes.
const SAVE_EVERY: Duration = Duration::from_secs(60);
/// How many groups a message names.
const NAMED_GROUPS: usize = 3;

pub struct Session {
    pub kubeconfig: Kubeconfig,
    is_chosen: bool,
    cache: Cache,
    is_cache_damaged: bool,
    /// With the time at which it was saved.
    discovery: Option<(Discovery, SystemTime)>,
    /// Whether the credentials have been obtained, so that a plugin is not what we wait for.
    has_asked: bool,
    crds: HashMap<GroupKind, Crd>,
    /// The wanted groups whose schemas could not be read.
    without_schemas: Vec<String>,
}

struct Crd {
    value: Value,
    file: Option<PathBuf>,
}

impl Session {
    pub fn new(kubeconfig: Kubeconfig, target: &Target) -> Session {
        let cache = Cache::new(target.cache.as_deref(), &kubeconfig);
        let saved = cache.discovery();
        Session {
            kubeconfig,
            is_chosen: target.context.is_some(),
            cache,
            is_cache_damaged: saved.is_err(),
            discovery: saved.ok().flatten(),
            has_asked: false,
            crds: HashMap::new(),
            without_schemas: Vec::new(),
        }
    }

    pub async fn read(&mut self, api: &Api, wanted: &Wanted) -> Result<(), Fault> {
        self.has_asked = true;
        let discovery = discovery::read(api).await?;
        let saved = self.discovery.as_ref().filter(|(saved, _)| *saved == discovery);
        // A server that is starting lists only some of its CRDs.
        if saved.is_none()
            && matches!(within(REQUEST_DEADLINE, api.open("/readyz", "*/*")).await, Err(Fault::Refused(500..)))
        {
            return Err(Fault::NotReady);
        }
        if saved.is_none_or(|(_, time)| time.elapsed().is_ok_and(|age| age > SAVE_EVERY)) {
            let now = SystemTime::now();
            self.cache.save_discovery(&discovery, now);
            self.discovery = Some((discovery, now));
        }
        self.recall(wanted);
        self.read_schemas(api, wanted).await;
        Ok(())
    }

    /// `outcome` is that of the last attempt to read, if there was one.
    pub fn update(&mut self, wanted: &Wanted, outcome: Option<Result<(), Fault>>) -> Update {
        let is_live = outcome == Some(Ok(()));
        if !is_live {
            self.recall(wanted);
        }
        let (state, summary) = self.describe(outcome);
        let Kubeconfig { context, contexts, .. } = &self.kubeconfig;
        let saved_at = self.discovery.as_ref().filter(|_| !is_live).map(|(_, time)| *time);
        let status = Status { state, context: Some(context.clone()), contexts: contexts.clone(), saved_at, summary };
        Update { status, snapshot: self.discovery.as_ref().map(|(it, _)| self.snapshot(it, is_live).into()) }
    }

    /// Holds the saved CRD of each wanted kind, and no other.
    fn recall(&mut self, wanted: &Wanted) {
        self.crds.retain(|name, _| wanted.contains(name));
        for (name, _) in served(&self.discovery, wanted) {
            if !self.crds.contains_key(name)
                && let Some((json, file)) = self.cache.crd(name)
            {
                self.crds.insert(name.clone(), Crd::new(&json, Some(file)));
            }
        }
    }

    async fn read_schemas(&mut self, api: &Api, wanted: &Wanted) {
        let kinds: Vec<_> = served(&self.discovery, wanted).collect();
        let index = if kinds.is_empty() { None } else { Index::read(api).await.ok() };
        let mut outdated: BTreeMap<&str, Vec<(&GroupKind, &Kind)>> = BTreeMap::new();
        for (name, kind) in kinds {
            let held = self.crds.get(name).and_then(|crd| fingerprint_of(&crd.value));
            if index.as_ref().is_none_or(|index| held != Some(&index.fingerprint(name, kind))) {
                self.crds.remove(name);
                outdated.entry(&name.group).or_default().push((name, kind));
            }
        }
        self.without_schemas = outdated.keys().map(|group| (*group).to_owned()).collect();
        let Some(index) = &index else { return };
        let fetch = async |(group, kinds): (&&str, &Vec<_>)| (group.to_string(), index.crds(api, kinds).await);
        let mut answers = stream::iter(&outdated).map(fetch).buffer_unordered(REQUESTS_AT_ONCE / 2);
        while let Some((group, answer)) = answers.next().await {
            let crds = match answer {
                Ok(crds) => crds,
                // The document of a CRD that was just applied has moved, or is not there yet. The next read has it.
                Err(Fault::Refused(301 | 404)) => Vec::new(),
                Err(_) => continue,
            };
            for ((name, _), json) in outdated[&*group].iter().zip(crds) {
                self.crds.insert((*name).clone(), Crd::new(&json, self.cache.save_crd(name, &json)));
            }
            self.without_schemas.retain(|it| *it != group);
        }
    }

    fn snapshot(&self, discovery: &Discovery, is_live: bool) -> Snapshot {
        let groups = discovery.groups.iter().map(|(group, found)| {
            let kinds = found.kinds.iter().map(|(name, kind)| {
                let name = GroupKind::new(group, name);
                let crd = self.crds.get(&name);
                let definition = Definition {
                    name,
                    plural: kind.plural.clone(),
                    scope: Some(if kind.is_namespaced { Scope::Namespaced } else { Scope::Cluster }),
                    served: kind.versions.keys().cloned().collect(),
                    lists_every_version: !found.is_broken,
                    crd: crd.map(|crd| crd.value.clone()),
                    schemas: Default::default(),
                };
                ServedKind { definition: definition.into(), file: crd.and_then(|crd| crd.file.clone()) }
            });
            (group.clone(), ServedGroup { is_complete: !found.is_broken, kinds: kinds.collect() })
        });
        Snapshot {
            context: self.kubeconfig.context.as_str().into(),
            server: self.kubeconfig.server().into(),
            is_chosen: self.is_chosen,
            is_live,
            release: discovery.release.map(Release),
            groups: groups.collect(),
        }
    }

    fn describe(&self, outcome: Option<Result<(), Fault>>) -> (State, String) {
        let context = &self.kubeconfig.context;
        let discovery = match (outcome, &self.discovery) {
            (Some(Ok(())), Some((discovery, _))) => discovery,
            (Some(Err(fault)), saved) => {
                let fault = match (fault, plugin::of(&self.kubeconfig.config.auth_info)) {
                    (Fault::Silent(_), Some(plugin)) if !self.has_asked => Fault::PluginHangs(plugin::name(plugin)),
                    (fault, _) => fault,
                };
                let instead = match saved {
                    Some(_) => "",
                    None if self.is_cache_damaged => " The saved snapshot is damaged, so no cluster is used.",
                    None => " No cluster is used.",
                };
                return (State::Offline, format!("Cannot read context `{context}`: {fault}.{instead}"));
            }
            _ => return (State::Connecting, format!("Connecting to context `{context}`.")),
        };
        let release = discovery.release.map(|it| format!(" (Kubernetes {})", Release(it))).unwrap_or_default();
        let broken: Vec<_> =
            discovery.groups.iter().filter(|(_, it)| it.is_broken).map(|(name, _)| name.to_string()).collect();
        let gaps = [("It gives no answer for", &broken), ("It gives no schemas for", &self.without_schemas)];
        let gaps: String = gaps
            .iter()
            .filter(|(_, groups)| !groups.is_empty())
            .map(|(gap, it)| format!(" {gap} {}.", list(it)))
            .collect();
        let state = if gaps.is_empty() { State::Connected } else { State::Partial };
        (state, format!("Connected to context `{context}`{release}.{gaps}"))
    }
}

impl Crd {
    fn new(json: &serde_json::Value, file: Option<PathBuf>) -> Crd {
        Crd { value: Value::from_json(json, Span::default()), file }
    }
}

fn served<'a>(
    discovery: &'a Option<(Discovery, SystemTime)>,
    wanted: &'a Wanted,
) -> impl Iterator<Item = (&'a GroupKind, &'a Kind)> {
    wanted.iter().filter_map(|name| Some((name, discovery.as_ref()?.0.groups.get(&name.group)?.kinds.get(&name.kind)?)))
}

fn list(groups: &[String]) -> String {
    match groups.split_at_checked(NAMED_GROUPS) {
        Some((named, more)) if !more.is_empty() => format!("{} and {} more", named.join(", "), more.len()),
        _ => groups.join(", "),
    }
}

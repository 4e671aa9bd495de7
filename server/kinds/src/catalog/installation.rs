//! What one installer does at one version, under given values.

use std::sync::Arc;

use kubestage_syntax::Value;
use serde::Deserialize;

use super::data::{Absent, CrdRule, Installer, Via};
use super::{Condition, Truth, find_kind};
use crate::{Definition, GroupKind, Gvk};

/// Major, minor and patch. Prefixes such as `v` or `knative-v` and pre-release suffixes are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "&str")]
pub(super) struct Version([u64; 3]);

/// Which release of an installer is asked for.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    Latest,
    /// A version, a range or a git ref, as the user wrote it.
    Written(&'a str),
    Unknown,
}

pub struct Installation {
    /// One for each kind and way of installing it, whether or not the values turn it on.
    pub crds: Vec<InstalledCrd>,
    pub consumes: Vec<Consumed>,
    pub webhooks: &'static [GroupKind],
    /// The catalog has seen how this release switches its CRDs, so it can say that they are off.
    pub knows_switches: bool,
    /// The release is older than any that was checked, so its CRDs may come in another way.
    pub predates_checks: bool,
}

pub struct InstalledCrd {
    pub definition: Arc<Definition>,
    pub via: Via,
    pub enabled: Truth,
    pub when: Option<&'static Condition>,
}

pub struct Consumed {
    pub gvk: &'static Gvk,
    pub enabled: Truth,
    pub if_api_absent: Option<Absent>,
}

impl Installation {
    /// For an installer whose manifests are at hand: they do not show the CRDs that its programs register.
    pub fn keep_what_manifests_hide(&mut self) {
        self.crds.retain(|crd| matches!(crd.via, Via::HookJob | Via::Runtime));
        self.consumes.clear();
        self.webhooks = &[];
    }
}

impl TryFrom<&str> for Version {
    type Error = String;

    fn try_from(text: &str) -> Result<Version, String> {
        let numbers = text.rsplit(['/', '-', '+']).find_map(Version::exact);
        numbers.ok_or_else(|| format!("`{text}` holds no version such as 1.2.3"))
    }
}

impl Version {
    fn exact(text: &str) -> Option<Version> {
        let numbers: Vec<u64> =
            text.trim_start_matches(['=', 'v', ' ']).split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        numbers.try_into().ok().map(Version)
    }

    /// The highest version that a range such as `~1.2`, `1.x` or `>=1.0.0 <2.0.0` can come to.
    fn top_of_range(range: &str) -> Option<Version> {
        const ANY: u64 = u64::MAX;
        let start = range.rfind('<').map_or(0, |bound| bound + 1);
        let bound = range[start..].trim_start_matches(|it: char| !it.is_ascii_digit());
        let mut numbers = bound.split(['.', ' ', ',']).map_while(|number| number.parse::<u64>().ok());
        let (major, minor, patch) = (numbers.next()?, numbers.next(), numbers.next());
        Some(Version(match range.trim_start().chars().next()? {
            _ if start > 0 => match [major, minor.unwrap_or(0), patch.unwrap_or(0)] {
                inclusive if range.contains("<=") => inclusive,
                [major, 0, 0] => [major.saturating_sub(1), ANY, ANY],
                [major, minor, 0] => [major, minor - 1, ANY],
                [major, minor, patch] => [major, minor, patch - 1],
            },
            '>' => return None,
            '^' if major > 0 => [major, ANY, ANY],
            _ => [major, minor.unwrap_or(ANY), ANY],
        }))
    }
}

impl Installer {
    /// `values` holds only what the user gave.
    pub fn installation(&'static self, selection: Selection, values: &Value) -> Installation {
        let newest = self.provenance.chart_version.unwrap_or(Version([u64::MAX; 3]));
        let oldest = self.provenance.oldest_checked.unwrap_or(newest);
        let (version, is_checked) = match selection {
            Selection::Written(text) => {
                match Version::try_from(text).ok().filter(|_| !text.contains(['^', '~', '<', '>'])) {
                    Some(exact) => (exact, (oldest..=newest).contains(&exact)),
                    None => (Version::top_of_range(text).unwrap_or(newest), false),
                }
            }
            Selection::Latest | Selection::Unknown => (newest, false),
        };
        let is_verified = !self.unverified.iter().any(|part| part.starts_with("crds"));
        let has_begun = |since: Option<Version>| since.is_none_or(|since| since <= version);
        let applies = |rule: &&CrdRule| has_begun(rule.since) && rule.until.is_none_or(|until| version < until);
        let rules: Vec<&CrdRule> = self.crds.iter().filter(applies).collect();

        let consumes = self.consumes.iter().filter(|rule| has_begun(rule.since)).flat_map(|rule| {
            let enabled = rule.when.as_ref().map_or(Some(rule.by_default).into(), |when| when.test(values));
            rule.kinds.iter().map(move |gvk| Consumed { gvk, enabled, if_api_absent: rule.if_api_absent })
        });
        let webhooks = self.fail_closed_webhook.as_deref().filter(|_| has_begun(self.fail_closed_webhook_since));
        Installation {
            crds: self.installed_crds(&rules, values, is_checked && is_verified),
            consumes: consumes.filter(|consumed| consumed.enabled != Truth::No).collect(),
            webhooks: webhooks.unwrap_or_default(),
            knows_switches: is_verified && (is_checked || matches!(selection, Selection::Latest)),
            predates_checks: version < oldest,
        }
    }

    fn installed_crds(&self, rules: &[&'static CrdRule], values: &Value, is_checked: bool) -> Vec<InstalledCrd> {
        let truth = |rule: &CrdRule| rule.when.as_ref().map_or(Truth::Yes, |when| when.test(values));
        let mut rules: Vec<(Truth, &CrdRule)> = rules.iter().map(|rule| (truth(rule), *rule)).collect();
        rules.sort_by_key(|(enabled, _)| std::cmp::Reverse(*enabled));
        let excluded = self.exclude_crds_value.as_ref().and_then(|path| values.lookup(path.split('.')));
        let mut installed: Vec<InstalledCrd> = Vec::new();
        for &(enabled, rule) in &rules {
            for Gvk { name, .. } in &rule.kinds {
                let Some(known) = find_kind(name).map(|known| &known.definition) else { continue };
                let crd_name = format!("{}.{}", known.plural, name.group);
                let is_excluded = excluded.iter().flat_map(Value::items).any(|it| it.as_str() == Some(&crd_name));
                if is_excluded || installed.iter().any(|crd| crd.via == rule.via && crd.definition.name == *name) {
                    continue;
                }
                let live_rules = rules.iter().filter(|(other, _)| *other != Truth::No || enabled == Truth::No);
                let versions = live_rules.flat_map(|(_, rule)| &rule.kinds).filter(|gvk| gvk.name == *name);
                let mut served: Vec<_> = versions.map(|gvk| gvk.version.clone()).collect();
                served.sort();
                served.dedup();
                let (name, plural, scope) = (name.clone(), known.plural.clone(), known.scope);
                let definition =
                    Definition { plural, scope, served, lists_every_version: is_checked, ..Definition::bare(name) };
                installed.push(InstalledCrd {
                    definition: definition.into(),
                    via: rule.via,
                    enabled,
                    when: rule.when.as_ref(),
                });
            }
        }
        installed
    }
}

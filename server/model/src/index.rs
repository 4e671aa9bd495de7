//! What the runs of a workspace provide to each other.

use std::sync::Arc;

use kubestage_kinds::Definition;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::{Provided, Provision, Run, Unit, UnitId};

/// The grain at which one run's findings depend on what other runs provide.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Group(SmolStr),
    Namespace(SmolStr),
    /// Whatever may hold any group.
    AnyGroup,
}

#[derive(Default)]
pub struct Index {
    by_topic: FxHashMap<Topic, Vec<Export>>,
}

/// One provision of one run.
pub(crate) struct Export {
    pub run: Arc<Run>,
    pub unit: UnitId,
    position: usize,
}

impl Topic {
    pub(crate) fn of(provided: &Provided) -> Option<Topic> {
        match provided {
            Provided::Kind(definition) => Some(Topic::Group(definition.name.group.clone())),
            Provided::Groups(pattern) if !pattern.contains('*') => Some(Topic::Group(pattern.clone())),
            Provided::Groups(_) | Provided::Unseen { .. } => Some(Topic::AnyGroup),
            Provided::Namespace { name, .. } => Some(Topic::Namespace(name.known()?.into())),
            Provided::Webhook { .. } => None,
        }
    }
}

impl Index {
    /// `runs` come in a stable order, which decides between equally good answers.
    pub fn new<'a>(runs: impl IntoIterator<Item = &'a Arc<Run>>) -> Index {
        let mut index = Index::default();
        for run in runs.into_iter().filter(|run| !run.is_hypothetical) {
            for (unit, Unit { contents, .. }) in run.units() {
                for (position, provision) in contents.provisions.iter().enumerate() {
                    let Some(topic) = Topic::of(&provision.what) else { continue };
                    index.by_topic.entry(topic).or_default().push(Export { run: run.clone(), unit, position });
                }
            }
        }
        index
    }

    /// Whether a run would add anything to an index.
    pub fn takes_from(run: &Run) -> bool {
        run.units
            .iter()
            .flat_map(|unit| &unit.contents.provisions)
            .any(|provision| Topic::of(&provision.what).is_some())
    }

    /// The topics on which the two indexes may answer differently.
    pub fn differences(&self, other: &Index) -> FxHashSet<Topic> {
        let differs = |topic: &&Topic| {
            let (ours, theirs) = (self.exports(topic), other.exports(topic));
            ours.len() != theirs.len() || ours.iter().zip(theirs).any(|(our, their)| !our.is_same(their))
        };
        self.by_topic.keys().chain(other.by_topic.keys()).filter(differs).cloned().collect()
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = &Definition> {
        let of_groups = self.by_topic.iter().filter(|(topic, _)| matches!(topic, Topic::Group(_)));
        of_groups.flat_map(|(_, exports)| exports).filter_map(|it| Some(&**crate::resolve::definition(it.provision())?))
    }

    pub(crate) fn exports(&self, topic: &Topic) -> &[Export] {
        self.by_topic.get(topic).map(Vec::as_slice).unwrap_or_default()
    }
}

impl Export {
    pub fn unit(&self) -> &Unit {
        &self.run[self.unit]
    }

    pub fn provision(&self) -> &Provision {
        &self.unit().contents.provisions[self.position]
    }

    fn is_same(&self, other: &Export) -> bool {
        if Arc::ptr_eq(&self.run, &other.run) {
            return (self.unit, self.position) == (other.unit, other.position);
        }
        let (ours, theirs) = (self.provision(), other.provision());
        let same_thing = match (&ours.what, &theirs.what) {
            (Provided::Kind(ours), Provided::Kind(theirs)) => ours.is_same(theirs),
            (Provided::Groups(ours), Provided::Groups(theirs)) => ours == theirs,
            (Provided::Unseen { hint: ours }, Provided::Unseen { hint: theirs }) => ours == theirs,
            (Provided::Namespace { is_exclusive: ours, .. }, Provided::Namespace { is_exclusive: theirs, .. }) => {
                ours == theirs
            }
            _ => false,
        };
        let (our_unit, their_unit) = (self.unit(), other.unit());
        same_thing
            && (ours.span, ours.is_certain) == (theirs.span, theirs.is_certain)
            && (&our_unit.name, our_unit.span, &our_unit.cluster)
                == (&their_unit.name, their_unit.span, &their_unit.cluster)
            && (&self.run.anchor, &self.run.labels, self.run.unapplied)
                == (&other.run.anchor, &other.run.labels, other.run.unapplied)
    }
}

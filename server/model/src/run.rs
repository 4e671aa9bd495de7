//! Runs, their units, and the edges between units.

use std::ops::{Index, IndexMut};
use std::path::Path;
use std::sync::Arc;

use kubestage_kinds::Gvk;
use kubestage_syntax::Span;
use smol_str::SmolStr;

use crate::{Code, Contents, Finding, Procedure, Severity, Timing, Tool};

/// One invocation of a tool, such as a Terraform root.
#[derive(Debug)]
pub struct Run {
    /// The file or folder that the tool is pointed at.
    pub anchor: Arc<Path>,
    pub units: Vec<Unit>,
    /// What other runs call this one in `follows`.
    pub labels: Vec<SmolStr>,
    /// Labels of the runs that are surely finished before this one starts.
    pub follows: Vec<SmolStr>,
    /// The run as it would be with its switches on. It adds findings on [`Presence::Off`] units, and nothing else.
    pub is_hypothetical: bool,
    /// Nothing says that anyone makes this run, so it does not count as the bootstrap of a cluster.
    pub is_presumed: bool,
    /// Why nobody is likely to apply it as it is written, as a sentence. Its findings are information.
    pub unapplied: Option<&'static str>,
    /// It is made only on a cluster that was set up before. Its findings on order are information.
    pub is_for_used_cluster: bool,
    /// What a person runs to make it, if that is known and makes sense.
    pub procedure: Option<Procedure>,
    /// What the front end found while reading, such as syntax errors.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

/// The smallest thing that can be ordered. One with no contents only passes order on, as a Terraform local does.
#[derive(Debug)]
pub struct Unit {
    /// What the user calls it, such as `helm_release.cert_manager`.
    pub name: SmolStr,
    /// The head of its declaration.
    pub span: Span,
    pub tool: &'static Tool,
    pub cluster: Cluster,
    pub presence: Presence,
    pub lookup: Lookup,
    /// The tool tries again by itself, for long enough that a missing edge only costs time.
    pub retries: bool,
    /// The units whose CRDs the tool notes as it plans them, and shows to this unit's plan if they come first.
    pub foresees: Option<Arc<[UnitId]>>,
    pub after: Vec<Edge>,
    /// Edges through something that we cannot see into. They count as order, and never as part of a cycle.
    pub maybe_after: Vec<Edge>,
    /// A run may hold several plans, each made when its turn comes. A plan sees what the plans before it applied.
    pub plan: u32,
    /// It has an edge that could not be followed, so it may wait for anything.
    pub has_unseen_edge: bool,
    /// For a unit that a controller in the cluster applies: the unit that applies the object which asks for it.
    /// Whatever people apply themselves comes before such a unit.
    pub parent: Option<UnitId>,
    /// When `parent` applies that object.
    pub requested_at: Timing,
    /// Someone starts it by hand, so its order against other units is theirs to choose.
    pub is_on_demand: bool,
    pub contents: Contents,
    pub late_inputs: Vec<LateInput>,
}

/// The unit that holds the edge starts once `to` is finished.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: UnitId,
    pub span: Span,
}

/// When a unit resolves the kinds of its objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// When its turn comes.
    Apply,
    /// In a plan of the whole run, whatever its edges, [`Unit::foresees`] aside.
    Plan,
    /// In that plan, although the right edge would postpone it.
    PlanUntilOrdered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Certain,
    /// We cannot work out the switch at this place.
    Unknown(Span),
    /// The switch at this place is off, and a hypothetical run supposes it on.
    Off(Span),
}

/// As much as is known of which cluster a unit talks to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cluster {
    pub context: Option<SmolStr>,
    pub host: Option<SmolStr>,
    /// The type and the name of the declaration that makes or describes the cluster.
    pub source: Option<(SmolStr, SmolStr)>,
}

/// Something that a unit needs while planning, and that is known only after apply.
#[derive(Clone, Debug)]
pub struct LateInput {
    /// What is needed, such as "`manifest`". `None` for the connection to the cluster.
    pub what: Option<SmolStr>,
    /// Why it is late, as a clause: "`random_id.bucket.hex` is known only after apply".
    pub cause: String,
    pub cause_span: Span,
    /// The unit that has to be applied first.
    pub source: UnitId,
    /// It is needed only if this kind has this property.
    pub only_if: Option<(Gvk, KindProperty)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KindProperty {
    Namespaced,
    /// Its CRD describes no field.
    Schemaless,
}

impl Run {
    pub fn new(anchor: Arc<Path>) -> Run {
        Run {
            anchor,
            units: Vec::new(),
            labels: Vec::new(),
            follows: Vec::new(),
            is_hypothetical: false,
            is_presumed: false,
            unapplied: None,
            is_for_used_cluster: false,
            procedure: None,
            findings: Vec::new(),
        }
    }

    pub fn add(&mut self, unit: Unit) -> UnitId {
        self.units.push(unit);
        UnitId(self.units.len() as u32 - 1)
    }

    /// Lowers the findings that nobody is likely to meet.
    pub(crate) fn lower_unlikely(&self, findings: &mut Vec<Finding>) {
        const USED: &str = "Its name says that this is run on a cluster that is set up already.";
        let Some(reason) = self.unapplied.or(self.is_for_used_cluster.then_some(USED)) else { return };
        findings.retain(|finding| finding.code != Code::CrdNotInstalled);
        for finding in findings.iter_mut().filter(|it| self.unapplied.is_some() || it.code.is_about_order()) {
            finding.severity = Severity::Information;
            finding.message += &format!(" {reason}");
        }
    }

    /// `unit`, its parent, that one's parent, and so on.
    pub fn lineage(&self, unit: UnitId) -> impl Iterator<Item = UnitId> {
        std::iter::successors(Some(unit), |unit| self[*unit].parent)
    }

    /// The unit that people apply, and that `unit` follows from.
    pub fn top_of(&self, unit: UnitId) -> UnitId {
        self.lineage(unit).last().unwrap_or(unit)
    }

    pub fn units(&self) -> impl Iterator<Item = (UnitId, &Unit)> {
        self.units.iter().enumerate().map(|(index, unit)| (UnitId(index as u32), unit))
    }
}

impl Index<UnitId> for Run {
    type Output = Unit;

    fn index(&self, id: UnitId) -> &Unit {
        &self.units[id.index()]
    }
}

impl IndexMut<UnitId> for Run {
    fn index_mut(&mut self, id: UnitId) -> &mut Unit {
        &mut self.units[id.index()]
    }
}

impl UnitId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Unit {
    pub fn new(name: impl Into<SmolStr>, span: Span, tool: &'static Tool) -> Unit {
        Unit {
            name: name.into(),
            span,
            tool,
            cluster: Cluster::default(),
            presence: Presence::Certain,
            lookup: Lookup::Apply,
            retries: false,
            foresees: None,
            after: Vec::new(),
            maybe_after: Vec::new(),
            plan: 0,
            has_unseen_edge: false,
            parent: None,
            requested_at: Timing::default(),
            is_on_demand: false,
            contents: Contents::default(),
            late_inputs: Vec::new(),
        }
    }
}

impl Cluster {
    /// Two clusters count as one unless they are named differently in the same way.
    pub fn may_be(&self, other: &Cluster) -> bool {
        let agree =
            |ours: &Option<SmolStr>, theirs: &Option<SmolStr>| ours.is_none() || theirs.is_none() || ours == theirs;
        let are_siblings = self
            .source
            .as_ref()
            .zip(other.source.as_ref())
            .is_some_and(|(ours, theirs)| ours.0 == theirs.0 && ours.1 != theirs.1);
        agree(&self.context, &other.context) && agree(&self.host, &other.host) && !are_siblings
    }
}

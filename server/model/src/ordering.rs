//! The one ordering engine: is what an object needs there by the time it needs it?

use std::cell::OnceCell;

use crate::resolve::Source;
use crate::{Lookup, Order, Provided, Run, Timing, UnitId};

/// Something that one object of `unit` needs.
pub(crate) struct Need {
    pub unit: UnitId,
    pub lane: u32,
    /// The step of its lane in which it is needed.
    pub step: u32,
    pub when: Lookup,
}

/// How the providers of a need in the same run stand to it. Each fault names the provider to blame.
#[derive(Clone, Copy)]
pub(crate) enum Verdict<'a> {
    /// Nothing in the run provides it.
    Unprovided,
    Met,
    /// A plan needs it, and nothing is applied before a plan.
    NeededAtPlan(Source<'a>),
    /// Nothing orders the provider first, and an edge would.
    Unordered(Source<'a>),
    /// The provider waits for the unit that needs it.
    Reversed(Source<'a>),
    /// The unit provides it itself, but not in time.
    SameUnit(Source<'a>),
}

pub(crate) struct Engine<'a> {
    run: &'a Run,
    pub order: Order<'a>,
    after_unseen: OnceCell<Box<dyn Fn(UnitId) -> bool>>,
    after_unseen_child: OnceCell<Box<dyn Fn(UnitId) -> bool>>,
    after_unseen_edge: OnceCell<Box<dyn Fn(UnitId) -> bool>>,
}

impl<'a> Engine<'a> {
    pub fn new(run: &'a Run) -> Engine<'a> {
        Engine {
            run,
            order: Order::new(run),
            after_unseen: OnceCell::new(),
            after_unseen_child: OnceCell::new(),
            after_unseen_edge: OnceCell::new(),
        }
    }

    pub fn judge(&self, need: &Need, providers: &[Source<'a>]) -> Verdict<'a> {
        let shares_plan = |provider: &Source| provider.unit.plan == self.run[need.unit].plan;
        if !providers.iter().all(shares_plan) {
            let own: Vec<Source> = providers.iter().copied().filter(shares_plan).collect();
            if providers.iter().any(|it| !shares_plan(it) && self.is_in_time(it, need)) {
                return Verdict::Met;
            } else if !own.is_empty() {
                return self.judge(need, &own);
            } else if need.when != Lookup::Apply {
                return self.judge(&Need { when: Lookup::Apply, ..*need }, providers);
            }
        }
        if need.when == Lookup::Plan {
            // What a controller registers later is in no plan.
            let is_foreseen =
                |it: &&Source| self.foresees(need, it.id) && !matches!(it.provision.what, Provided::Groups(_));
            let foreseen: Vec<Source> = providers.iter().filter(is_foreseen).copied().collect();
            if !foreseen.is_empty() {
                return self.judge(&Need { when: Lookup::Apply, ..*need }, &foreseen);
            }
        }
        if need.when == Lookup::Apply && providers.iter().any(|provider| self.is_in_time(provider, need)) {
            return Verdict::Met;
        }
        let waits_for_need = |provider: &Source| self.order.precedes(need.unit, provider.id);
        let blame = providers.iter().map(|provider| self.seen_from(need, provider).0).min_by_key(|provider| {
            let is_awaited = self.order.precedes(provider.id, need.unit);
            (!provider.is_certain(), waits_for_need(provider), provider.id == need.unit, !is_awaited)
        });
        match blame {
            None => Verdict::Unprovided,
            Some(provider) if need.when == Lookup::Plan => Verdict::NeededAtPlan(provider),
            Some(provider) if provider.id == need.unit => Verdict::SameUnit(provider),
            Some(provider) if waits_for_need(&provider) => Verdict::Reversed(provider),
            Some(_) if self.may_wait_for_anything(need.unit) => Verdict::Met,
            Some(provider) if provider.unit.is_on_demand || self.run[need.unit].is_on_demand => Verdict::Met,
            Some(provider) => Verdict::Unordered(provider),
        }
    }

    /// Whether the plan is shown the CRDs of something that comes first, and that we cannot see into.
    pub fn foresees_unseen(&self, need: &Need) -> bool {
        self.run[need.unit].foresees.iter().flat_map(|units| units.iter()).any(|&unit| {
            self.run[unit].contents.provisions.iter().any(|it| matches!(it.what, Provided::Unseen { .. }))
                && (unit == need.unit || self.order.precedes(unit, need.unit))
        })
    }

    fn foresees(&self, need: &Need, provider: UnitId) -> bool {
        self.run[need.unit].foresees.as_ref().is_some_and(|units| units.contains(&provider))
    }

    /// Whether it follows an edge that could not be followed.
    pub fn may_wait_for_anything(&self, unit: UnitId) -> bool {
        let after_unseen_edge = self.after_unseen_edge.get_or_init(|| {
            Box::new(self.order.after_any(self.run.units().filter(|(_, it)| it.has_unseen_edge).map(|(id, _)| id)))
        });
        self.run[unit].has_unseen_edge || after_unseen_edge(unit)
    }

    /// Whether something that we cannot see into is finished before the need, and so may have met it.
    pub fn follows_unseen(&self, need: &Need) -> bool {
        let is_unseen = |what: &Provided| {
            matches!(what, Provided::Unseen { .. }) || matches!(what, Provided::Groups(it) if it == "*")
        };
        let unseen = |unit: UnitId| self.run[unit].contents.provisions.iter().filter(|it| is_unseen(&it.what));
        let after_unseen = self.after_unseen.get_or_init(|| {
            Box::new(self.order.after_any(self.run.units().map(|(id, _)| id).filter(|id| unseen(*id).next().is_some())))
        });
        let after_unseen_child = self.after_unseen_child.get_or_init(|| {
            let children = self.run.units().filter(|(id, it)| it.parent.is_some() && unseen(*id).next().is_some());
            Box::new(self.order.after_any(children.map(|(id, _)| self.run.top_of(id))))
        });
        after_unseen(need.unit)
            || after_unseen_child(self.run.top_of(need.unit))
            || unseen(need.unit).any(|provision| is_earlier_step(provision.timing, need))
    }

    fn is_in_time(&self, provider: &Source, need: &Need) -> bool {
        let (seen, timing) = self.seen_from(need, provider);
        if seen.id == need.unit {
            return is_earlier_step(timing, need);
        }
        let is_bootstrap = self.run[need.unit].parent.is_some() && provider.unit.parent.is_none();
        is_bootstrap || [seen.id, provider.id].iter().any(|it| self.order.precedes(*it, need.unit))
    }

    /// What a controller provides counts as provided by the unit that asks for it, in the step in which it does: for
    /// that unit itself, and for all that is not asked for in the same step.
    fn seen_from(&self, need: &Need, provider: &Source<'a>) -> (Source<'a>, Timing) {
        let run = self.run;
        let requests = |unit| run.lineage(unit).filter_map(|it| Some((run[it].parent?, run[it].requested_at)));
        let step = |(unit, timing): (UnitId, Timing)| (unit, timing.lane, timing.looked_up);
        let own = requests(provider.id).find(|(parent, _)| *parent == need.unit);
        let foreign =
            || requests(provider.id).last().filter(|it| requests(need.unit).last().map(step) != Some(step(*it)));
        let (id, timing) = own.or_else(foreign).unwrap_or((provider.id, provider.provision.timing));
        (Source { id, unit: &run[id], ..*provider }, timing)
    }
}

fn is_earlier_step(timing: Timing, need: &Need) -> bool {
    timing.lane == need.lane && (timing.created < need.step || need.step == Timing::LAST.looked_up)
}

impl<'a> Verdict<'a> {
    /// The provider to blame, if there is a fault.
    pub fn blamed(self) -> Option<Source<'a>> {
        match self {
            Verdict::Unprovided | Verdict::Met => None,
            Verdict::NeededAtPlan(it) | Verdict::Unordered(it) | Verdict::Reversed(it) | Verdict::SameUnit(it) => {
                Some(it)
            }
        }
    }
}

impl Source<'_> {
    pub fn is_certain(&self) -> bool {
        self.provision.is_certain && self.unit.presence == crate::Presence::Certain
    }
}

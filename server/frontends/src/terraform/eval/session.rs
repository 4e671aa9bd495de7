//! What all the expressions of one run share.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use kubestage_model::UnitId;
use kubestage_syntax::{Data, Late, Span, Symbol, SyntaxError, Value, normalize};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::Context;

/// How many expressions one run may evaluate. Past that, the rest is Unknown.
const MOST_STEPS: usize = 5_000_000;
/// How deep expressions may nest, counting those that references and template files lead to.
const DEEPEST: usize = 2_000;

pub struct Session<'a> {
    pub cx: &'a Context<'a>,
    /// What relative paths start from.
    pub folder: PathBuf,
    /// Where a known condition chooses between nothing and something, take the something.
    pub supposes_on: bool,
    /// Templates and YAML that Terraform could not parse.
    pub errors: RefCell<Vec<SyntaxError>>,
    causes: RefCell<Vec<Cause>>,
    symbols: RefCell<FxHashMap<(Symbol, SmolStr), Symbol>>,
    steps: Cell<usize>,
    depth: Cell<usize>,
}

/// Why a value is known only after apply.
#[derive(Clone, Copy)]
pub struct Cause {
    /// The resource or data source that it comes from. `None` for a function such as `timestamp`.
    pub source: Option<UnitId>,
    /// The first expression that read it.
    pub read_at: Option<Span>,
}

impl<'a> Session<'a> {
    pub fn new(cx: &'a Context<'a>, folder: &Path, supposes_on: bool) -> Session<'a> {
        Session {
            cx,
            folder: folder.to_owned(),
            supposes_on,
            errors: RefCell::default(),
            causes: RefCell::default(),
            symbols: RefCell::default(),
            steps: Cell::new(0),
            depth: Cell::new(0),
        }
    }

    /// Runs `work` unless the run is past its limits.
    pub fn step<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        if !self.spend(1) || self.depth.get() >= DEEPEST {
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        Some(result)
    }

    /// Counts work that is worth `steps` expressions, and tells whether it may be done.
    pub fn spend(&self, steps: usize) -> bool {
        self.steps.set(self.steps.get().saturating_add(steps));
        self.steps.get() <= MOST_STEPS
    }

    pub fn path(&self, written: &str) -> PathBuf {
        normalize(&self.folder.join(written))
    }

    pub fn late(&self, cause: Cause) -> Late {
        let mut causes = self.causes.borrow_mut();
        causes.push(cause);
        Late(NonZeroU32::new(causes.len() as u32).expect("one was just pushed"))
    }

    pub fn cause(&self, late: Late) -> Cause {
        self.causes.borrow()[late.0.get() as usize - 1]
    }

    pub(super) fn seen_at(&self, late: Late, span: Span) -> Late {
        match self.cause(late) {
            cause @ Cause { read_at: None, .. } => self.late(Cause { read_at: Some(span), ..cause }),
            _ => late,
        }
    }

    /// An unknown that equals every other of this name.
    pub fn named_unknown(&self, name: &str, span: Span) -> Value {
        Value::new(Data::Unknown(self.symbol(Symbol::ANONYMOUS, name)), span)
    }

    pub(super) fn member_of(&self, whole: Symbol, key: &str, span: Span) -> Value {
        Value::new(Data::Unknown(if whole == Symbol::ANONYMOUS { whole } else { self.symbol(whole, key) }), span)
    }

    fn symbol(&self, parent: Symbol, name: &str) -> Symbol {
        let mut symbols = self.symbols.borrow_mut();
        let next = u16::try_from(symbols.len() + 1).map_or(Symbol::ANONYMOUS, Symbol);
        *symbols.entry((parent, name.into())).or_insert(next)
    }
}

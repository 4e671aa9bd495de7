//! The one model that every tool is lowered to, and the one engine that judges it. Knows no tool by name.

mod check;
mod connected;
mod contents;
mod download;
mod finding;
mod graph;
mod index;
mod known;
mod migration;
mod name;
mod ordering;
mod procedure;
mod repair;
mod resolve;
mod rules;
mod run;
mod schedule;
mod stages;
mod tool;

pub use check::{Environment, Report, check};
pub use contents::{Contents, Object, Provided, Provision, Role, Timing, Unevaluated, Withheld};
pub use download::Download;
pub use finding::{Finding, Related, Severity};
pub use graph::Order;
pub use index::{Index, Topic};
pub use known::{KnownKind, Origin, Served, served_kinds};
pub use kubestage_kinds::Sending;
pub use migration::migrated;
pub use name::Name;
pub use procedure::{Procedure, Staging, Word};
pub use repair::{Fix, Grade, Repair};
pub use rules::{Code, syntax_finding, unsupported_type_finding};
pub use run::{Cluster, Edge, KindProperty, LateInput, Lookup, Presence, Run, Unit, UnitId};
pub use schedule::{Awaited, Candidate, Omission, Schedule, Step};
pub use stages::Stages;
pub use tool::{NamespaceRule, StatusRule, Tool};

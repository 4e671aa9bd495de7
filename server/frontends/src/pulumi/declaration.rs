//! What a program declares, in the same terms for every language.

use kubestage_model::{Finding, Unevaluated, UnitId};
use kubestage_syntax::{Data, Entry, Span, Symbol, Value};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::types::Type;

/// Resources in one program.
pub const MOST_RESOURCES: usize = 20_000;

#[derive(Default)]
pub struct Program {
    /// Each becomes the unit with its position as id.
    pub declarations: Vec<Declaration>,
    pub findings: Vec<Finding>,
    /// A part that could not be read, and may declare anything.
    pub gap: Option<Unevaluated>,
    /// The provider of the Kubernetes resources that name none.
    pub default_provider: Option<UnitId>,
    /// Another stack may give another program.
    pub reads_config: bool,
}

pub struct Declaration {
    pub name: SmolStr,
    pub span: Span,
    pub of_type: Type,
    /// With the names that the provider's schema gives them.
    pub properties: Value,
    pub inputs: Flow,
    pub options: Options,
    /// A condition that decides whether it is declared, and could not be worked out.
    pub condition: Option<Span>,
    /// It reads or patches an object that something else owns.
    pub is_read: bool,
}

#[derive(Default)]
pub struct Options {
    pub depends_on: Flow,
    pub parent: Option<UnitId>,
    /// The Kubernetes provider, or the resource that has it as an output.
    pub provider: Option<UnitId>,
    pub version: Option<Value>,
    /// A function of the program may change or drop the objects.
    pub is_transformed: bool,
}

/// What a value carries beside its data.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flow {
    pub after: Vec<Target>,
    /// It may carry edges that we could not follow.
    pub is_lost: bool,
    pub preview: Preview,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Resource(UnitId),
    /// The objects inside a component, as `chart.ready` lists them.
    Objects(UnitId),
}

/// Whether Pulumi has a value during the first preview.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preview {
    #[default]
    Known,
    Doubtful,
    Unknown,
}

/// Gives the same unknown to each use of one setting or generated name.
#[derive(Default)]
pub struct Symbols(FxHashMap<String, Symbol>);

impl Symbols {
    pub fn unknown(&mut self, name: String, span: Span) -> Value {
        let next = u16::try_from(self.0.len() + 1).map_or(Symbol::ANONYMOUS, Symbol);
        Value::new(Data::Unknown(*self.0.entry(name).or_insert(next)), span)
    }
}

impl Target {
    pub fn id(self) -> UnitId {
        let (Target::Resource(id) | Target::Objects(id)) = self;
        id
    }
}

impl Flow {
    pub fn to(target: Target) -> Flow {
        Flow { after: vec![target], ..Flow::default() }
    }

    pub fn lost() -> Flow {
        Flow { is_lost: true, ..Flow::default() }
    }

    pub fn add(&mut self, other: &Flow) {
        for target in &other.after {
            if let Err(position) = self.after.binary_search(target) {
                self.after.insert(position, *target);
            }
        }
        self.is_lost |= other.is_lost;
        self.preview = self.preview.max(other.preview);
    }
}

impl Declaration {
    /// The output called `name`, as far as the inputs tell it. Reading it does not imply the edge.
    pub fn output(&self, id: UnitId, name: &str, span: Span, symbols: &mut Symbols) -> (Value, Preview) {
        let given = self.properties.get(name).filter(|_| name != "id");
        let is_object = matches!(self.of_type, Type::Typed(_) | Type::CustomResource);
        match given {
            _ if is_object && name == "metadata" => {
                let metadata = given.cloned().unwrap_or_else(|| Value::map([], span));
                let generated = Entry::new("name", symbols.unknown(format!("the name of {}", id.0), span));
                let is_named = metadata.get("name").is_some() || metadata.is_unknown();
                let named = if is_named { metadata } else { metadata.with_entry(generated) };
                (named, self.inputs.preview.min(Preview::Doubtful))
            }
            Some(value) => (value.clone(), self.inputs.preview.min(Preview::Doubtful)),
            None if self.of_type == Type::Release && name == "status" => {
                let echoed = ["name", "namespace"].into_iter().filter_map(|key| self.properties.entry(key).cloned());
                (Value::map(echoed, span), Preview::Doubtful)
            }
            None => {
                let preview = match self.of_type {
                    _ if self.is_read || name == "urn" => Preview::Known,
                    Type::StackReference => Preview::Known,
                    _ if name == "id" => Preview::Unknown,
                    // A provider makes up a name before it creates anything.
                    Type::Foreign | Type::Command if name != "name" => Preview::Unknown,
                    _ => Preview::Doubtful,
                };
                (Value::unknown(span), preview)
            }
        }
    }

    pub fn is_set(&self, property: &str) -> Option<Span> {
        self.properties.entry(property).filter(|it| it.value.as_bool() == Some(true)).map(|it| it.key_span)
    }
}

impl Program {
    pub fn get(&self, id: UnitId) -> &Declaration {
        &self.declarations[id.index()]
    }

    pub fn next_id(&self) -> UnitId {
        UnitId(self.declarations.len() as u32)
    }

    pub fn iter(&self) -> impl Iterator<Item = (UnitId, &Declaration)> {
        (0..).map(UnitId).zip(&self.declarations)
    }

    /// `id`, its parent, and so on. Parents that form a ring end it too.
    pub fn lineage(&self, id: UnitId) -> impl Iterator<Item = UnitId> {
        std::iter::successors(Some(id), |it| self.get(*it).options.parent).take(kubestage_syntax::limits::DEPTH)
    }

    /// Whether `dependsOn: [outer]` waits for `inner`: it passes only through components that the program defines.
    pub fn is_awaited_through(&self, inner: UnitId, outer: UnitId) -> bool {
        let mut components = self.lineage(inner).skip(1).take_while(|it| self.get(*it).of_type == Type::Component);
        inner == outer || components.any(|it| it == outer)
    }

    pub fn give_up(&mut self, span: Span, reason: &str) {
        self.gap.get_or_insert_with(|| Unevaluated { span, reason: reason.into() });
    }
}

/// To leave out a `spec` and ignore its changes is to take over an object that something else has made.
pub fn with_ignored_spec(properties: Value, ignored: &Value) -> Value {
    let spec = ignored.items().iter().find(|it| it.as_str() == Some("spec"));
    match spec.filter(|_| properties.as_map().is_some() && properties.get("spec").is_none()) {
        Some(spec) => properties.with_entry(Entry::new("spec", Value::unknown(spec.span))),
        None => properties,
    }
}

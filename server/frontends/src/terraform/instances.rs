//! The values in one root: module instances, `count` and `for_each`, variables, locals and outputs. All on demand.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use kubestage_model::Presence;
use kubestage_syntax::hcl::{Expr, ExprKind, Step, edit};
use kubestage_syntax::{Entry, Late, Span, Value};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

use super::blocks::body_value;
use super::config::{Kind, address_of};
use super::eval::{Evaluator, Scope, Session, UNKNOWN_KEY, convert, deep_late, members};
use super::tree::{Place, Tree};

/// How many instances of resources and modules one root may have. Past that, a repetition counts as unknown.
const MOST_INSTANCES: usize = 100_000;

pub struct Evaluation<'a> {
    pub tree: &'a Tree,
    pub session: Session<'a>,
    /// What the root's variables are given.
    pub inputs: Value,
    modules: RefCell<Vec<Rc<ModuleInstance>>>,
    repetitions: Memo<Repetition>,
    arguments: Memo<Vec<Value>>,
    values: Memo<Value>,
    instance_count: Cell<usize>,
}

/// A declaration in one instance of its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub module: usize,
    pub place: Place,
}

struct ModuleInstance {
    node: usize,
    caller: Option<(Site, Instance)>,
}

#[derive(Clone, Default)]
pub struct Instance {
    pub key: SmolStr,
    /// `count` or `each`.
    pub name: Option<(SmolStr, Value)>,
    /// For a module call, the instance of the module.
    module: usize,
}

#[derive(Default)]
pub struct Repetition {
    /// Where the number is unknown, one stands for them all.
    pub instances: Vec<Instance>,
    pub is_open: bool,
    /// A switch that we cannot work out decides whether there are any.
    is_doubtful: bool,
    pub late: Option<Late>,
}

/// `None` while it is being computed, which a cycle of references meets.
struct Memo<T>(RefCell<FxHashMap<Site, Option<Rc<T>>>>);

impl<T> Memo<T> {
    fn new() -> Memo<T> {
        Memo(RefCell::default())
    }

    fn get(&self, site: Site, compute: impl FnOnce() -> T) -> Option<Rc<T>> {
        if let Some(known) = self.0.borrow().get(&site) {
            return known.clone();
        }
        self.0.borrow_mut().insert(site, None);
        let result = Some(Rc::new(compute()));
        self.0.borrow_mut().insert(site, result.clone());
        result
    }
}

struct InModule<'e, 'a>(&'e Evaluation<'a>, usize);

impl<'a> Evaluation<'a> {
    pub fn new(tree: &'a Tree, session: Session<'a>, inputs: Value) -> Evaluation<'a> {
        let modules = vec![Rc::new(ModuleInstance { node: 0, caller: None })].into();
        let (repetitions, arguments, values) = (Memo::new(), Memo::new(), Memo::new());
        Evaluation { tree, session, inputs, modules, repetitions, arguments, values, instance_count: Cell::new(0) }
    }

    /// The declaration in each instance of its module.
    pub fn sites(&self, place: Place) -> Vec<Site> {
        let Some(call) = self.tree.nodes[place.node].call else { return vec![Site { module: 0, place }] };
        let repetitions = self.sites(call).into_iter().map(|call| self.repetition(call));
        repetitions
            .flat_map(|it| it.instances.iter().map(|it| Site { module: it.module, place }).collect::<Vec<_>>())
            .collect()
    }

    /// `place`, which lies in the module of `site` or in one above it, in the instance that holds `site`.
    pub fn site_above(&self, site: Site, place: Place) -> Site {
        match &self.module(site.module).caller {
            Some((call, _)) if site.place.node != place.node => self.site_above(*call, place),
            _ => Site { place, ..site },
        }
    }

    /// The address of one instance from the root, if every key on the way is known.
    pub fn address(&self, site: Site, instance: &Instance) -> Option<String> {
        let declaration = self.tree.declaration(site.place);
        let key = match declaration.repetition() {
            None => String::new(),
            Some(_) if instance.key.starts_with(UNKNOWN_KEY) => return None,
            Some(argument) if argument.name == "count" => format!("[{}]", instance.key),
            Some(_) => format!("[{}]", edit::quote(&instance.key)),
        };
        let above = match &self.module(site.module).caller {
            Some((call, instance)) => self.address(*call, instance)? + ".",
            None => String::new(),
        };
        Some(format!("{above}{}{key}", declaration.address))
    }

    /// Whether the declaration has instances. The error is the switch that leaves it with none.
    pub fn presence(&self, place: Place) -> Result<Presence, Span> {
        let above = self.tree.nodes[place.node].call.map_or(Ok(Presence::Certain), |call| self.presence(call))?;
        let Some(switch) = self.tree.declaration(place).repetition().map(|it| it.span()) else { return Ok(above) };
        let filled =
            self.sites(place).into_iter().map(|site| self.repetition(site)).filter(|it| !it.instances.is_empty());
        Ok(if filled.map(|it| it.is_doubtful).min().ok_or(switch)? { Presence::Unknown(switch) } else { above })
    }

    /// Runs `work` with the names of one instance of a declaration.
    pub fn within<T>(&self, site: Site, instance: &Instance, work: impl FnOnce(&mut Evaluator) -> T) -> T {
        Evaluator::new(&self.session, &InModule(self, site.module)).with(instance.name.clone(), work)
    }

    pub fn repetition(&self, site: Site) -> Rc<Repetition> {
        let compute = || {
            let mut repetition = self.repeat(site);
            if let Some(node) = self.tree.callee_node(site.place) {
                let mut modules = self.modules.borrow_mut();
                for instance in &mut repetition.instances {
                    instance.module = modules.len();
                    modules.push(ModuleInstance { node, caller: Some((site, instance.clone())) }.into());
                }
            }
            repetition
        };
        self.repetitions
            .get(site, compute)
            .unwrap_or_else(|| Repetition { is_open: true, ..Repetition::default() }.into())
    }

    /// For each instance, a map of the arguments and blocks that the configuration gives it.
    pub fn arguments(&self, site: Site) -> Rc<Vec<Value>> {
        let block = &self.tree.declaration(site.place).block;
        let of_instance = |it: &Instance| self.within(site, it, |evaluator| body_value(evaluator, block));
        self.arguments
            .get(site, || self.repetition(site).instances.iter().map(of_instance).collect())
            .unwrap_or_default()
    }

    /// What a reference to the declaration gives.
    pub fn value(&self, site: Site) -> Value {
        let declaration = self.tree.declaration(site.place);
        let (body, span) = (&declaration.block.body, declaration.header);
        let eval = |expr: Option<&Expr>| {
            expr.map_or(Value::unknown(span), |it| self.within(site, &Instance::default(), |e| e.eval(it)))
        };
        let compute = || match declaration.kind {
            Kind::Variable => self.variable(site),
            Kind::Local => eval(declaration.local.as_ref().map(|local| &local.value)),
            Kind::Output => eval(body.expr("value")),
            Kind::Provider => Value::unknown(span),
            Kind::Module => {
                self.gather(site, self.repetition(site).instances.iter().map(|it| self.outputs(site, it)).collect())
            }
            Kind::Resource | Kind::Data | Kind::Ephemeral => self
                .gather(site, self.arguments(site).iter().map(|arguments| self.attributes(site, arguments)).collect()),
        };
        self.values.get(site, compute).map_or(Value::unknown(span), Rc::unwrap_or_clone)
    }

    fn module(&self, index: usize) -> Rc<ModuleInstance> {
        self.modules.borrow()[index].clone()
    }

    fn repeat(&self, site: Site) -> Repetition {
        let Some(argument) = self.tree.declaration(site.place).repetition() else {
            return Repetition { instances: vec![Instance::default()], ..Repetition::default() };
        };
        let (is_count, span) = (argument.name == "count", argument.value.span);
        let value = self.within(site, &Instance::default(), |evaluator| evaluator.eval(&argument.value));
        let late = if value.set { deep_late(&value) } else { value.late };
        let instance = |key: Value, item: Value| {
            let name =
                convert::string(&key).unwrap_or_else(|| format_smolstr!("{UNKNOWN_KEY}{}", self.instance_count.get()));
            self.instance_count.set(self.instance_count.get() + 1);
            let (variable, entries) = if is_count {
                ("count", vec![Entry::new("index", key)])
            } else {
                ("each", vec![Entry::new("key", key), Entry::new("value", item)])
            };
            Instance { key: name, name: Some((variable.into(), Value::map(entries, span))), module: 0 }
        };
        let room = MOST_INSTANCES.saturating_sub(self.instance_count.get());
        let pairs = if is_count {
            let count = convert::number(&value).map(|count| count as usize).filter(|count| *count <= room);
            count.map(|count| (0..count as i64).map(|index| (Value::int(index, span), Value::null(span))).collect())
        } else {
            Some(members(&value))
                .filter(|pairs| pairs.len() <= room && !value.is_unknown() && (!value.open || !pairs.is_empty()))
        };
        let is_switch = matches!(argument.value.kind, ExprKind::Conditional(_));
        let unknown = || Value::unknown(span).delayed(late);
        let (pairs, is_open, is_doubtful) = match pairs {
            Some(pairs) if !pairs.is_empty() || !self.session.supposes_on => (pairs, value.open, false),
            _ if room == 0 => (Vec::new(), true, true),
            _ if is_count && is_switch => (vec![(Value::int(0, span), unknown())], true, true),
            _ => (vec![(unknown(), unknown())], true, is_count || is_switch),
        };
        Repetition {
            instances: pairs.into_iter().map(|(key, item)| instance(key, item)).collect(),
            is_open,
            is_doubtful,
            late,
        }
    }

    /// The values of the instances as one: a list under `count`, and a map under `for_each`.
    fn gather(&self, site: Site, mut values: Vec<Value>) -> Value {
        let (declaration, repetition) = (self.tree.declaration(site.place), self.repetition(site));
        let span = declaration.header;
        let whole = match declaration.repetition() {
            _ if values.len() != repetition.instances.len() => Value::unknown(span),
            None => values.pop().unwrap_or(Value::unknown(span)),
            Some(argument) if argument.name == "count" => Value::list(values, span),
            Some(_) => Value::map(
                repetition.instances.iter().zip(values).map(|(it, value)| Entry::new(it.key.clone(), value)),
                span,
            ),
        };
        if whole.is_unknown() { whole } else { whole.opened(repetition.is_open) }
    }

    fn variable(&self, site: Site) -> Value {
        let declaration = self.tree.declaration(site.place);
        let (name, body, span) = (declaration.name(), &declaration.block.body, declaration.header);
        let unknown = || self.session.named_unknown(&format!("{}.{name}", site.module), span);
        let given = match &self.module(site.module).caller {
            Some((call, instance)) => {
                let block = &self.tree.declaration(call.place).block;
                let given =
                    block.body.expr(name).map(|expr| self.within(*call, instance, |evaluator| evaluator.eval(expr)));
                given.or_else(|| block.is_broken.then(unknown))
            }
            None => {
                self.inputs.get(name).cloned().or_else(|| (self.inputs.open || self.inputs.is_unknown()).then(unknown))
            }
        };
        let evaluator = &mut Evaluator::new(&self.session, &());
        let mut flag = |name| body.expr(name).and_then(|expr| convert::boolean(&evaluator.eval(expr)));
        let (is_nullable, is_sensitive) = (flag("nullable") != Some(false), flag("sensitive") == Some(true));
        let value = given
            .filter(|given| is_nullable || !given.is_null())
            .or_else(|| Some(evaluator.eval(body.expr("default")?)));
        match (value, body.expr("type")) {
            // What is never known is never printed.
            (Some(value), _) if is_sensitive && value.as_str().is_some_and(|it| !it.is_empty()) => {
                unknown().delayed(value.late)
            }
            (Some(value), Some(wanted)) => evaluator.constrain(&value, wanted),
            (value, _) => value.unwrap_or_else(unknown),
        }
    }

    fn outputs(&self, call: Site, instance: &Instance) -> Value {
        let Some(node) = self.tree.callee_node(call.place) else {
            return self.absent_outputs(call, instance);
        };
        let declarations = self.tree.nodes[node].module.declarations.iter().enumerate();
        let outputs =
            declarations.filter(|(_, declaration)| declaration.kind == Kind::Output).map(|(position, output)| {
                Entry::new(output.name(), self.value(Site { module: instance.module, place: Place { node, position } }))
            });
        Value::map(outputs, self.tree.declaration(call.place).header)
            .opened(!self.tree.nodes[node].module.errors.is_empty())
    }

    /// One output, without working out the others, which may depend on the reader.
    fn output(&self, call: Site, steps: &[Step]) -> Option<Value> {
        let node = self.tree.callee_node(call.place)?;
        let place = self.tree.find(node, &format!("output.{}", steps.first()?.attribute()?))?;
        Some(self.value(Site { module: self.repetition(call).instances.first()?.module, place }))
    }
}

impl Scope for InModule<'_, '_> {
    fn lookup(&self, name: &str, steps: &[Step], span: Span) -> Option<(Value, usize)> {
        let InModule(evaluation, module) = *self;
        let node = evaluation.module(module).node;
        let value = match (name, steps.first().and_then(Step::attribute).map(SmolStr::as_str)) {
            ("path", Some("module")) => Value::str(&evaluation.tree.nodes[node].written_path, span),
            ("path", Some("root")) => Value::str(".", span),
            ("path", Some("cwd")) => Value::str(evaluation.session.folder.to_str()?, span),
            ("terraform" | "tofu", Some(attribute)) => evaluation.session.named_unknown(attribute, span),
            _ => {
                let (address, taken) = address_of(name, steps)?;
                // What is not declared may be half typed, or lie in a block that does not parse.
                let Some(place) = evaluation.tree.find(node, &address) else {
                    return Some((Value::unknown(span), taken));
                };
                let site = Site { module, place };
                let output = evaluation.output(site, &steps[taken..]);
                return Some(output.map_or_else(|| (evaluation.value(site), taken), |output| (output, taken + 1)));
            }
        };
        Some((value, 1))
    }
}

//! Runs Go templates as far as their inputs are known. The output remembers where each part came from.

mod control;
mod datum;
mod doubt;
mod expression;
mod functions;
mod print;
mod state;
#[cfg(test)]
mod tests;
mod to_yaml;

use std::cell::RefCell;
use std::sync::Arc;

use kubestage_syntax::gotemplate::{self, Node, Template};
use kubestage_syntax::{Reader, SourceFile, Span, Text, Value, limits};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

pub use datum::{Datum, Dict, NOWHERE, Object};
pub use doubt::is_doubted;
pub use functions::{Call, Outcome, Stop, version};
pub use print::shown;
pub use state::COMPILING;
use state::{State, WORK};

/// Levels of blocks, parentheses and template calls around one action.
const DEPTH: usize = 250;
/// What Go prints for nil, and Helm then removes.
const NO_VALUE: &str = "<no value>";

/// The functions that a tool has beside those of Helm, or in their place.
pub type Functions<'a> = &'a dyn Fn(&Call) -> Option<Outcome>;

pub struct Evaluator<'a> {
    pub state: State<'a>,
    pub functions: Option<Functions<'a>>,
    /// A key that a dict lacks is unknown, not nil: the tool refuses it, so it comes from somewhere we cannot see.
    pub expects_keys: bool,
    /// Some of the chart's files are missing or broken, so a template that is not defined is no error.
    pub has_unseen_defines: bool,
    /// The first error that surely stops the real tool. We go on with an unknown in its place.
    pub failure: Option<Failure>,
    /// The paths of the values that `required` missed.
    pub missed: Vec<SmolStr>,
    /// While this is `Some`, it collects the entries of the values that are read and could be switches.
    pub switches: Option<Vec<(Dict, SmolStr)>>,
    /// Each name with its template, and the position among its defines. `None` is the template's own body.
    named: FxHashMap<SmolStr, (Arc<Template>, Option<usize>)>,
    /// The variables of the running template.
    variables: Vec<(SmolStr, Datum)>,
    /// The running templates, each with the `doubts` at its start.
    calls: Vec<(SmolStr, usize)>,
    /// How many unknown conditions lie around the current action.
    doubts: usize,
    /// A `break` or `continue` under an unknown condition was met in the current loop.
    may_have_left: bool,
    last_empty_value: Option<(Dict, SmolStr)>,
    depth: usize,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub span: Span,
    /// Never holds a value, which may be a secret.
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

/// The file as a template, kept for as long as its text is.
pub fn parsed(file: &SourceFile) -> Arc<Template> {
    file.parsed(|_| gotemplate::parse(file.to_text()))
}

/// Passes each known string in a value that holds an action through `render`.
pub fn expand_strings(value: &Value, render: impl FnMut(Text) -> Text) -> Value {
    let render = RefCell::new(render);
    let expand = |leaf: &Value, string: &str| {
        let text = string.contains("{{").then(|| Text::of(leaf)).flatten()?;
        Some(Value::text(render.borrow_mut()(text.into_owned()), leaf.span))
    };
    crate::kubectl::map_strings(value, &expand).unwrap_or_else(|| value.clone())
}

impl<'a> Evaluator<'a> {
    pub fn new(reader: &'a Reader<'a>) -> Evaluator<'a> {
        Evaluator {
            state: State::new(reader),
            functions: None,
            expects_keys: false,
            has_unseen_defines: false,
            failure: None,
            missed: Vec::new(),
            switches: None,
            named: FxHashMap::default(),
            variables: Vec::new(),
            calls: Vec::new(),
            doubts: 0,
            may_have_left: false,
            last_empty_value: None,
            depth: 0,
        }
    }

    /// Makes a file and its defines callable. A later define replaces an earlier one, unless it is empty.
    pub fn add(&mut self, name: &str, template: &Arc<Template>) {
        self.named.insert(name.into(), (template.clone(), None));
        self.add_defines(template);
    }

    fn add_defines(&mut self, template: &Arc<Template>) {
        let is_blank =
            |node: &Node| matches!(node, Node::Text(it) if template.text.as_str()[it.clone()].trim().is_empty());
        for (position, (name, body)) in template.defines.iter().enumerate() {
            if !body.iter().all(is_blank) || !self.named.contains_key(name) {
                self.named.insert(name.clone(), (template.clone(), Some(position)));
            }
        }
    }

    pub fn render(&mut self, template: &Arc<Template>, dot: &Datum) -> Text {
        let span = template.text.span_of(0..0);
        let mut out = Text::default();
        self.with_own_defines(template, |it| it.run_body(template, &template.body, dot, &mut out));
        if let Some(error) = &template.error {
            if !template.text.has_holes() {
                self.fail(error.span, "a template does not parse");
            }
            out.push_hole(Default::default(), span);
        }
        if !self.state.spend(0) || out.is_full() {
            let reason =
                format!("it takes more than {WORK} steps, or prints more than {} MiB", limits::TEXT_BYTES >> 20);
            self.failure.get_or_insert(Failure { span, reason });
            return Text::default();
        }
        doubt::without_orphans(print::replace(out, NO_VALUE, "", span))
    }

    /// The defines of a string that `tpl` runs last only as long as that call.
    fn with_own_defines(&mut self, template: &Arc<Template>, run: impl FnOnce(&mut Self)) {
        let is_string = self.depth > 0 && !template.defines.is_empty();
        let outer = is_string.then(|| self.named.clone());
        if is_string {
            self.state.spend(self.named.len());
            self.add_defines(template);
        }
        run(self);
        self.named = outer.unwrap_or_else(|| std::mem::take(&mut self.named));
    }

    fn call_template(&mut self, name: &str, dot: &Datum, span: Span, out: &mut Text) {
        // Recursion that an unknown condition ends would go on to the limit.
        let is_unbounded = self.calls.iter().filter(|(it, doubts)| it == name && *doubts < self.doubts).count() > 1;
        match self.named.get(name).cloned() {
            Some((template, position)) if !is_unbounded => {
                self.calls.push((name.into(), self.doubts));
                let body = position.map_or(&template.body, |position| &template.defines[position].1);
                self.run_body(&template, body, dot, out);
                self.calls.pop();
            }
            found => {
                if found.is_none() && !self.has_unseen_defines {
                    self.fail(span, "it calls a template that is not defined");
                }
                out.push_hole(Default::default(), span);
            }
        }
    }

    fn run_body(&mut self, template: &Template, body: &[Node], dot: &Datum, out: &mut Text) {
        let outer = std::mem::replace(&mut self.variables, vec![("$".into(), dot.clone())]);
        self.run(template, body, dot, out);
        self.variables = outer;
    }

    fn run(&mut self, template: &Template, nodes: &[Node], dot: &Datum, out: &mut Text) -> Flow {
        if !self.descend(|| template.text.span_of(0..0)) {
            return Flow::Break;
        }
        let mut flow = Flow::Next;
        for node in nodes {
            let printed = out.len();
            match node {
                Node::Text(range) => out.push_slice(&template.text, range.clone()),
                Node::Action(pipeline) => {
                    let result = self.pipeline(pipeline, dot);
                    if result.is_nil() && pipeline.variables.is_empty() {
                        out.push_computed(NO_VALUE, pipeline.span);
                    } else if pipeline.variables.is_empty() {
                        print::push(out, &self.state.snapshot(&result, pipeline.span));
                    }
                }
                Node::Control(control) => flow = self.control(template, control, dot, out),
                Node::Call { name, argument, span } => {
                    let argument = argument.as_ref().map_or(Datum::nil(*span), |it| self.pipeline(it, dot));
                    self.call_template(name, &argument, *span, out);
                }
                Node::Break => flow = Flow::Break,
                Node::Continue => flow = Flow::Continue,
            }
            let copied = if matches!(node, Node::Text(_)) { out.len() - printed } else { 0 };
            if !self.state.spend(1 + copied / datum::BYTES_PER_STEP) {
                flow = Flow::Break;
            }
            if flow != Flow::Next {
                break;
            }
        }
        self.depth -= 1;
        flow
    }

    /// Past the limit it uses up the budget, since a template that recurses without end may do so many times over.
    fn descend(&mut self, span: impl FnOnce() -> Span) -> bool {
        if self.depth >= DEPTH {
            self.failure
                .get_or_insert(Failure { span: span(), reason: format!("it is nested more than {DEPTH} deep") });
            self.state.spend(WORK);
            return false;
        }
        self.depth += 1;
        true
    }

    fn fail(&mut self, span: Span, reason: impl Into<String>) -> Datum {
        if self.doubts == 0 && self.failure.is_none() {
            self.failure = Some(Failure { span, reason: reason.into() });
        }
        Datum::unknown(span)
    }
}

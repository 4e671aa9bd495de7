//! String templates, in quotes, heredocs and files.

use std::sync::Arc;

use kubestage_syntax::hcl::{self, Part};
use kubestage_syntax::{Late, Span, Symbol, SyntaxError, Text, Value, limits};

use super::{Evaluator, Scope, convert};

type ParsedTemplate = Result<Vec<Part>, Option<SyntaxError>>;

/// The names of a template whose variables we cannot all see.
struct AnyName;

impl Scope for AnyName {
    fn lookup(&self, _name: &str, _steps: &[hcl::Step], span: Span) -> Option<(Value, usize)> {
        Some((Value::unknown(span), 0))
    }
}

#[derive(Default)]
struct Output {
    text: Text,
    late: Option<Late>,
}

impl Evaluator<'_> {
    pub(super) fn template(&mut self, parts: &[Part], span: Span) -> Value {
        if let [Part::Interpolation(only)] = parts {
            return self.eval(only);
        }
        let mut output = Output::default();
        self.render(parts, &mut output);
        // Building long strings is the one thing that takes much more time than the expressions that do it.
        self.session.spend(output.text.size() / limits::BYTES_PER_NODE);
        Value::text(output.text, span).delayed(output.late)
    }

    /// Renders text as a template, in which only `variables` and functions can be named.
    pub fn render_text(&mut self, template: &Text, variables: &Value, span: Span) -> Value {
        let parsed: Arc<ParsedTemplate> = self.session.cx.memo(template, |_| hcl::parse_template(template));
        let parts = match &*parsed {
            Ok(parts) => parts,
            Err(error) => {
                self.session.errors.borrow_mut().extend(error.clone().filter(|_| !template.has_holes()));
                return if error.is_some() { self.fail(span) } else { Value::unknown(span) };
            }
        };
        let scope: &dyn Scope = if variables.open || variables.is_unknown() { &AnyName } else { &() };
        let mut inner = Evaluator::new(self.session, scope);
        inner.bindings.extend(variables.entries().iter().map(|entry| (entry.key.clone(), entry.value.clone())));
        let rendered = inner.template(parts, span);
        self.failures += inner.failures;
        let rendered = match Text::of(&rendered).filter(|_| template.has_holes()) {
            Some(text) => Value::text(template.derived(text.as_str(), span), span).delayed(rendered.late),
            None => rendered,
        };
        rendered.delayed(variables.late)
    }

    fn render(&mut self, parts: &[Part], output: &mut Output) {
        for part in parts {
            match part {
                Part::Literal(text) => output.text.push_text(text),
                Part::Interpolation(expr) => {
                    let value = self.eval(expr);
                    output.late = output.late.or(value.late);
                    let value = convert::to_string(&value).unwrap_or_else(|| self.fail(expr.span));
                    // A short value is easier to find where it is used than where it was made.
                    let value = if value.as_str().is_some_and(|it| it.contains('\n')) {
                        value
                    } else {
                        value.respanned(&|_| expr.span)
                    };
                    output.text.push_text(&Text::of(&value).unwrap_or_default());
                }
                Part::If(condition, then, otherwise) => {
                    let value = self.eval(condition);
                    output.late = output.late.or(value.late);
                    match convert::boolean(&value) {
                        Some(holds) => self.render(if holds { then } else { otherwise }, output),
                        None => push_unknown(&mut output.text, [then, otherwise].into_iter().flatten(), condition.span),
                    }
                }
                Part::For(over, body) => {
                    let mut repeated = Output::default();
                    let collection = self.repeat(over, |this| this.render(body, &mut repeated));
                    output.late =
                        output.late.or(collection.late).or(repeated.late.filter(|_| !collection.is_unknown()));
                    if !collection.is_unknown() {
                        output.text.push_text(&repeated.text);
                    }
                    if collection.open || collection.is_unknown() {
                        push_unknown(&mut output.text, body.iter(), over.collection.span);
                    }
                }
            }
        }
    }
}

/// Stands in for parts that may or may not be rendered: whole lines if they hold any, and a piece of a line otherwise.
fn push_unknown<'a>(text: &mut Text, mut parts: impl Iterator<Item = &'a Part>, span: Span) {
    let is_inline = |part: &Part| {
        matches!(part, Part::Interpolation(_)) || matches!(part, Part::Literal(it) if !it.as_str().contains('\n'))
    };
    if parts.all(is_inline) { text.push_hole(Symbol::ANONYMOUS, span) } else { text.push_hole_line(span) }
}

//! Pipelines, fields, and the functions that need the evaluator itself.

use std::sync::Arc;

use kubestage_syntax::gotemplate::{self, Command, Operand, Pipeline, Term};
use kubestage_syntax::{Data, Span, Text};
use smol_str::{SmolStr, format_smolstr};

use super::datum::PARSED_BYTES_PER_STEP;
use super::{Call, Datum, Dict, Evaluator, Outcome, Stop, functions};

const LOOKUPS_PER_STEP: usize = 8;

impl Evaluator<'_> {
    pub(super) fn pipeline(&mut self, pipeline: &Pipeline, dot: &Datum) -> Datum {
        let result = self.commands(pipeline, dot);
        for name in &pipeline.variables {
            if pipeline.is_assignment {
                self.assign(name, result.clone());
            } else {
                self.variables.push((name.clone(), result.clone()));
            }
        }
        result
    }

    pub(super) fn assign(&mut self, name: &SmolStr, value: Datum) {
        if let Some((_, variable)) = self.variables.iter_mut().rfind(|(it, _)| it == name) {
            *variable = value;
        }
    }

    pub(super) fn commands(&mut self, pipeline: &Pipeline, dot: &Datum) -> Datum {
        if !self.descend(|| pipeline.span) {
            return Datum::unknown(pipeline.span);
        }
        let result = pipeline.commands.iter().fold(None, |piped, command| Some(self.command(command, piped, dot)));
        self.depth -= 1;
        result.unwrap_or_else(|| Datum::nil(pipeline.span))
    }

    fn command(&mut self, command: &Command, piped: Option<Datum>, dot: &Datum) -> Datum {
        // Each operand may search all variables.
        let lookups = (1 + command.arguments.len()) * (1 + self.variables.len() / LOOKUPS_PER_STEP);
        let fields = command.arguments.iter().chain([&command.head]).map(|it| it.fields.len()).sum::<usize>();
        if !self.state.spend((lookups + fields) / LOOKUPS_PER_STEP) {
            return Datum::unknown(command.span);
        }
        if let Term::Function(name) = &command.head.term
            && matches!(name.as_str(), "and" | "or")
        {
            return self.short_circuit(name == "or", command, piped, dot);
        }
        let mut arguments = Vec::with_capacity(command.arguments.len() + usize::from(piped.is_some()));
        for operand in &command.arguments {
            arguments.push(self.operand(operand, &[], operand.span, dot));
        }
        arguments.extend(piped);
        self.operand(&command.head, &arguments, command.span, dot)
    }

    /// `and` and `or`, which stop at the first argument whose truth is `decisive`.
    fn short_circuit(&mut self, decisive: bool, command: &Command, mut piped: Option<Datum>, dot: &Datum) -> Datum {
        let (doubts, mark) = (self.doubts, self.state.mark());
        let mut operands = command.arguments.iter();
        let mut last = Datum::nil(command.span);
        let mut is_doubted = false;
        while let Some(next) = operands.next().map(|it| self.operand(it, &[], it.span, dot)).or_else(|| piped.take()) {
            last = next;
            match last.truth() {
                Some(truth) if truth == decisive => break,
                Some(_) => {}
                None => (is_doubted, self.doubts) = (true, doubts + 1),
            }
        }
        self.doubts = doubts;
        if !is_doubted {
            return last;
        }
        self.state.doubt_changes(mark);
        // Whichever argument decides has the same truth. Only that of a boolean is also its value.
        let is_boolean = last.scalar().is_some_and(|it| it.as_bool().is_some());
        if last.truth() == Some(decisive) && (is_boolean || !decisive) { last } else { Datum::unknown(command.span) }
    }

    fn operand(&mut self, operand: &Operand, arguments: &[Datum], span: Span, dot: &Datum) -> Datum {
        let mut value = match &operand.term {
            Term::Dot => dot.clone(),
            Term::Variable(name) => match self.variables.iter().rfind(|(it, _)| it == name) {
                Some((_, value)) => value.clone(),
                None => self.fail(span, "a variable is not defined"),
            },
            Term::Literal(value) => Datum::Scalar(value.clone()),
            Term::Group(pipeline) => self.pipeline(pipeline, dot),
            Term::Function(name) => self.function(name, if operand.fields.is_empty() { arguments } else { &[] }, span),
        };
        // Go takes any field of a nil that is handed to it, and refuses only one that it finds on its way.
        if value.is_nil() {
            return value.placed(span);
        }
        for (position, name) in operand.fields.iter().enumerate() {
            let arguments = if position + 1 == operand.fields.len() { arguments } else { &[] };
            value = self.field(&value, name, arguments, span);
        }
        value.placed(span)
    }

    fn field(&mut self, receiver: &Datum, name: &SmolStr, arguments: &[Datum], span: Span) -> Datum {
        match receiver {
            Datum::Dict(dict) => match dict.get(name) {
                None if name == "AsMap" => receiver.clone(),
                None if self.expects_keys || !arguments.is_empty() => Datum::unknown(span),
                found => {
                    let value = found.unwrap_or_else(|| Datum::nil(span));
                    self.note_read(dict, name, &value);
                    value
                }
            },
            Datum::Object(object) => {
                let outcome = object.method(&Call { name, arguments, span, state: &self.state });
                self.settle(outcome, name, span)
            }
            _ if receiver.is_unknown() => Datum::unknown(span),
            _ => self.fail(span, format!("it reads `{name}` of something that is not a map")),
        }
    }

    fn note_read(&mut self, dict: &Dict, key: &SmolStr, value: &Datum) {
        if dict.members().prefix.is_none() {
            return;
        }
        self.last_empty_value = is_missing(value).then(|| (dict.clone(), key.clone()));
        if let Some(switches) = &mut self.switches
            && value.scalar().is_some_and(|it| matches!(it.data, Data::Bool(_) | Data::Null))
        {
            switches.push((dict.clone(), key.clone()));
        }
    }

    fn function(&mut self, name: &str, arguments: &[Datum], span: Span) -> Datum {
        if !self.state.spend(1 + arguments.iter().map(Datum::weight).sum::<usize>()) {
            return Datum::unknown(span);
        }
        match (name, arguments) {
            ("include", [name, dot]) => {
                let Some(name) = name.as_str() else { return Datum::unknown(span) };
                let mut text = Text::default();
                self.call_template(name, dot, span, &mut text);
                Datum::text(text, span)
            }
            ("tpl", [source, dot]) => self.tpl(source, dot, span),
            ("required", [_, value]) if is_missing(value) => {
                let path = self.last_empty_value.take();
                let path =
                    path.and_then(|(dict, key)| Some(format_smolstr!("{}{key}", dict.members().prefix.as_ref()?)));
                self.missed.extend(path.filter(|_| self.doubts == 0));
                self.fail(span, "a required value is not set")
            }
            ("required", [_, value]) => value.clone(),
            ("fail", _) => {
                self.fail(span, "it calls `fail`");
                Datum::given("")
            }
            _ => self.library_function(name, arguments, span),
        }
    }

    fn library_function(&mut self, name: &str, arguments: &[Datum], span: Span) -> Datum {
        let call = Call { name, arguments, span, state: &self.state };
        let outcome = self.functions.and_then(|own| own(&call)).unwrap_or_else(|| functions::call(&call));
        self.settle(outcome, name, span)
    }

    fn tpl(&mut self, source: &Datum, dot: &Datum, span: Span) -> Datum {
        match source.scalar().and_then(Text::of) {
            Some(text) if !text.as_str().contains("{{") => source.clone(),
            Some(text) => {
                self.state.spend(text.len() / PARSED_BYTES_PER_STEP);
                Datum::text(self.render(&Arc::new(gotemplate::parse(text.into_owned())), dot), span)
            }
            None => self.fail(span, "`tpl` is not given a string"),
        }
    }

    fn settle(&mut self, outcome: Outcome, name: &str, span: Span) -> Datum {
        match outcome {
            Ok(result) if self.state.spend(result.weight()) => result,
            Ok(_) | Err(Stop::Unknown) => Datum::unknown(span),
            Err(Stop::Refused) => self.fail(span, format!("`{name}` refuses its arguments")),
        }
    }
}

fn is_missing(value: &Datum) -> bool {
    value.is_nil() || value.as_str() == Some("")
}

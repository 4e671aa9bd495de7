//! The inside of an action.

use smol_str::SmolStr;

use super::parser::{Parsed, Parser};
use super::{Command, Operand, Pipeline, Term};
use crate::Value;

/// Names that are in scope at once. Each use of one searches them all.
const VARIABLES: usize = 2_000;

impl Parser<'_> {
    /// Stops before the `}}` or `)`.
    pub fn pipeline(&mut self, most_variables: usize) -> Parsed<Pipeline> {
        self.skip_blanks();
        let start = self.offset;
        let (variables, is_assignment) = self.declaration().unwrap_or_else(|| {
            self.offset = start;
            (Vec::new(), false)
        });
        if variables.len() > most_variables {
            return Err(self.error("this action declares too many variables"));
        }
        for variable in &variables {
            if !self.variables.contains(variable) {
                self.variables.push(variable.clone());
            }
        }
        if self.variables.len() > VARIABLES {
            return Err(self.error(format!("the template has more than {VARIABLES} variables at once")));
        }
        let mut commands = Vec::with_capacity(1);
        loop {
            self.skip_blanks();
            if self.is_at_closing() || self.rest().starts_with(')') {
                break;
            }
            let command = self.command()?;
            let is_constant =
                matches!(command.head.term, Term::Literal(_) | Term::Dot) && command.head.fields.is_empty();
            if is_constant && !commands.is_empty() {
                return Err(self.error("only a function can follow `|`"));
            }
            commands.push(command);
            self.eat("|");
        }
        let Some(last) = commands.last() else { return Err(self.error("a value is missing in this action")) };
        let span = self.text.span_of(start..start + 1).to(last.span);
        Ok(Pipeline { variables, is_assignment, commands, span })
    }

    fn declaration(&mut self) -> Option<(Vec<SmolStr>, bool)> {
        let mut variables = Vec::new();
        loop {
            variables.push(self.variable()?);
            self.skip_blanks();
            if !self.eat(",") {
                let is_assignment = self.eat("=");
                return (is_assignment || self.eat(":=")).then_some((variables, is_assignment));
            }
            self.skip_blanks();
        }
    }

    fn variable(&mut self) -> Option<SmolStr> {
        let start = self.offset;
        self.eat("$").then(|| self.word())?;
        Some(self.text.as_str()[start..self.offset].into())
    }

    fn command(&mut self) -> Parsed<Command> {
        let head = self.operand()?;
        let mut arguments: Vec<Operand> = Vec::new();
        loop {
            let is_separated = self.skip_blanks();
            if self.is_at_closing() || self.rest().starts_with(['|', ')']) {
                let span = head.span.to(arguments.last().unwrap_or(&head).span);
                return Ok(Command { head, arguments, span });
            }
            if !is_separated {
                return Err(self.unexpected());
            }
            arguments.push(self.operand()?);
        }
    }

    fn operand(&mut self) -> Parsed<Operand> {
        let start = self.offset;
        let term = self.term()?;
        let mut fields = Vec::new();
        while !matches!(term, Term::Literal(_)) && self.is_at_field() {
            self.offset += 1;
            fields.push(self.word().into());
        }
        Ok(Operand { term, fields, span: self.text.span_of(start..self.offset) })
    }

    fn is_at_field(&self) -> bool {
        self.rest().strip_prefix('.').is_some_and(|rest| rest.starts_with(|it: char| it == '_' || it.is_alphabetic()))
    }

    fn term(&mut self) -> Parsed<Term> {
        if let Some(name) = self.variable() {
            if !self.variables.contains(&name) {
                return Err(self.error(format!("the variable `{name}` is not defined")));
            }
            return Ok(Term::Variable(name));
        }
        match self.rest().as_bytes() {
            [b'"' | b'`', ..] => self.string().map(Term::Literal),
            [b'\'', ..] => self.character().map(Term::Literal),
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => self.number().map(Term::Literal),
            [b'.', ..] => {
                self.offset += usize::from(!self.is_at_field());
                Ok(Term::Dot)
            }
            [b'(', ..] => {
                self.offset += 1;
                let pipeline = self.nested(|it| it.pipeline(1))?;
                if self.eat(")") { Ok(Term::Group(pipeline.into())) } else { Err(self.error("a `(` has no `)`")) }
            }
            _ => self.named_term(),
        }
    }

    fn named_term(&mut self) -> Parsed<Term> {
        let start = self.offset;
        let word = self.word();
        let span = self.text.span_of(start..self.offset);
        match word {
            "" => Err(self.unexpected()),
            "true" | "false" => Ok(Term::Literal(Value::bool(word == "true", span))),
            "nil" => Ok(Term::Literal(Value::null(span))),
            "block" | "define" | "else" | "end" | "if" | "range" | "template" | "with" => {
                Err(self.error(format!("`{word}` must come first in an action")))
            }
            name => Ok(Term::Function(name.into())),
        }
    }
}

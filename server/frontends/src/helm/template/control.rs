//! `if`, `with` and `range`, on known and unknown values.

use kubestage_syntax::gotemplate::{Control, Keyword, Template};
use kubestage_syntax::{Data, Span, Text, Value};
use smol_str::SmolStr;

use super::datum::BYTES_PER_STEP;
use super::doubt::push_either;
use super::{Datum, Evaluator, Flow};

/// What one side of an unknown condition prints, and the variables after it.
struct Side {
    text: Text,
    variables: Vec<(SmolStr, Datum)>,
}

impl Evaluator<'_> {
    pub(super) fn control(&mut self, template: &Template, control: &Control, dot: &Datum, out: &mut Text) -> Flow {
        let scope = self.variables.len();
        let flow = match control.keyword {
            Keyword::If | Keyword::With => self.branch(template, control, dot, out),
            Keyword::Range => self.range(template, control, dot, out),
        };
        self.variables.truncate(scope);
        flow
    }

    fn branch(&mut self, template: &Template, control: &Control, dot: &Datum, out: &mut Text) -> Flow {
        let condition = self.pipeline(&control.pipeline, dot);
        let inner = if control.keyword == Keyword::With { &condition } else { dot };
        match condition.truth() {
            Some(true) => self.run(template, &control.body, inner, out),
            Some(false) => self.run(template, &control.otherwise, dot, out),
            None => {
                let first = self.side(|it, out| it.run(template, &control.body, inner, out));
                let second = self.side(|it, out| it.run(template, &control.otherwise, dot, out));
                self.join(first, second, control.pipeline.span, out);
                Flow::Next
            }
        }
    }

    fn range(&mut self, template: &Template, control: &Control, dot: &Datum, out: &mut Text) -> Flow {
        let span = control.pipeline.span;
        let collection = self.commands(&control.pipeline, dot);
        let (members, is_open) = self.members(&collection, span);
        if !control.pipeline.is_assignment {
            self.variables.extend(control.pipeline.variables.iter().map(|name| (name.clone(), collection.clone())));
        }
        if members.is_empty() && !is_open {
            return self.run(template, &control.otherwise, dot, out);
        }
        if control.has_exit {
            self.repeat_with_exits(template, control, &members, out);
        } else {
            self.repeat(template, control, &members, out);
        }
        if is_open {
            let outer = self.may_have_left;
            let unseen = [(Datum::unknown(span), Datum::unknown(span))];
            let first = self.side(|it, out| it.repeat(template, control, &unseen, out));
            self.may_have_left = outer;
            let otherwise = if members.is_empty() { control.otherwise.as_slice() } else { &[] };
            let second = self.side(|it, out| it.run(template, otherwise, dot, out));
            self.join(first, second, span, out);
        }
        Flow::Next
    }

    /// The keys and values that we see, and whether there may be more.
    fn members(&mut self, collection: &Datum, span: Span) -> (Vec<(Datum, Datum)>, bool) {
        let number = |it: i64| Datum::Scalar(Value::int(it, span));
        let members: (Vec<_>, bool) = match collection {
            Datum::List(list) => ((0..).map(number).zip(list.items.iter().cloned()).collect(), list.open),
            Datum::Dict(dict) => {
                let members = dict.members();
                let entries = members.entries.iter();
                (
                    entries.map(|(key, (at, it))| (Value::str(key.clone(), *at).into(), it.clone())).collect(),
                    members.open,
                )
            }
            Datum::Object(object) => self.members(&object.plain(self.state.reader), span),
            Datum::Scalar(value) => match value.data {
                Data::Null => (Vec::new(), false),
                Data::Int(count) if count <= super::functions::SEQUENCE_LENGTH => {
                    ((0..count).map(|it| (number(it), number(it))).collect(), false)
                }
                _ => {
                    if !value.is_unknown() {
                        self.fail(span, "`range` cannot go through its value");
                    }
                    (Vec::new(), true)
                }
            },
        };
        self.state.spend(members.0.len());
        members
    }

    fn repeat(&mut self, template: &Template, control: &Control, members: &[(Datum, Datum)], out: &mut Text) -> Flow {
        let scope = self.variables.len();
        for (key, value) in members {
            for (name, datum) in control.pipeline.variables.iter().rev().zip([value, key]) {
                self.assign(name, datum.clone());
            }
            let flow = self.run(template, &control.body, value, out);
            self.variables.truncate(scope);
            if flow == Flow::Break {
                break;
            }
        }
        Flow::Next
    }

    /// All that the loop does is in doubt if an unknown condition decides on a `break` or `continue`.
    fn repeat_with_exits(
        &mut self,
        template: &Template,
        control: &Control,
        members: &[(Datum, Datum)],
        out: &mut Text,
    ) {
        let outer = std::mem::take(&mut self.may_have_left);
        let (before, mark, mut text) = (self.variables.clone(), self.state.mark(), Text::default());
        self.repeat(template, control, members, &mut text);
        if std::mem::replace(&mut self.may_have_left, outer) {
            self.state.doubt_changes(mark);
            let whole = Side { text, variables: self.variables.clone() };
            self.join(whole, Side { text: Text::default(), variables: before }, control.pipeline.span, out);
        } else {
            out.push_text(&text);
        }
    }

    fn side(&mut self, run: impl FnOnce(&mut Self, &mut Text) -> Flow) -> Side {
        let (before, mark, mut text) = (self.variables.clone(), self.state.mark(), Text::default());
        self.doubts += 1;
        self.may_have_left |= run(self, &mut text) != Flow::Next;
        self.doubts -= 1;
        self.state.doubt_changes(mark);
        self.state.spend(before.len() + text.size() / BYTES_PER_STEP);
        Side { text, variables: std::mem::replace(&mut self.variables, before) }
    }

    fn join(&mut self, first: Side, second: Side, span: Span, out: &mut Text) {
        let sides = first.variables.into_iter().zip(second.variables);
        for ((_, variable), ((_, first), (_, second))) in self.variables.iter_mut().zip(sides) {
            *variable = if first.is_same(&second) { first } else { Datum::unknown(span) };
        }
        push_either(out, [&first.text, &second.text], span);
    }
}

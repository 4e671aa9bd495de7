//! Text, comments and the actions that give a template its structure.

use std::ops::Range;

use smol_str::SmolStr;

use super::{Control, Keyword, Node};
use crate::{SyntaxError, Text, limits};

pub(super) type Parsed<T> = Result<T, SyntaxError>;

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

pub(super) struct Parser<'a> {
    pub text: &'a Text,
    pub offset: usize,
    /// Where the `{{` of the current action is.
    action_start: usize,
    pub variables: Vec<SmolStr>,
    /// For each `range` around the current place, whether it has a `break` or `continue`.
    loops: Vec<bool>,
    depth: usize,
    pub defines: Vec<(SmolStr, Vec<Node>)>,
}

/// What ended a list of nodes. After `Else` the rest of that action is still to be read.
#[derive(PartialEq)]
enum Ending {
    End,
    Else,
    File,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Text) -> Parser<'a> {
        let variables = vec!["$".into()];
        Parser { text, offset: 0, action_start: 0, variables, loops: Vec::new(), depth: 0, defines: Vec::new() }
    }

    pub fn file(&mut self) -> Parsed<Vec<Node>> {
        match self.nodes()? {
            (nodes, Ending::File) => Ok(nodes),
            (_, Ending::End) => Err(self.error("this `end` closes nothing")),
            (_, Ending::Else) => Err(self.error("this `else` has no `if`, `with` or `range`")),
        }
    }

    fn nodes(&mut self) -> Parsed<(Vec<Node>, Ending)> {
        let mut nodes = Vec::new();
        while self.open_action(&mut nodes) {
            if self.eat("/*") {
                self.comment()?;
                continue;
            }
            self.skip_blanks();
            let start = self.offset;
            match self.word() {
                "end" => return self.close_action().map(|()| (nodes, Ending::End)),
                "else" => return Ok((nodes, Ending::Else)),
                "if" => nodes.push(self.nested(|it| it.control(Keyword::If))?),
                "with" => nodes.push(self.nested(|it| it.control(Keyword::With))?),
                "range" => nodes.push(self.nested(|it| it.control(Keyword::Range))?),
                "define" if self.depth > 0 => return Err(self.error("a `define` cannot be inside another block")),
                "define" => {
                    let name = self.template_name()?;
                    self.close_action()?;
                    self.nested(|it| it.define(name))?;
                }
                word @ ("template" | "block") => nodes.push(self.call(word == "block")?),
                word @ ("break" | "continue") => {
                    let Some(has_exit) = self.loops.last_mut() else {
                        return Err(self.error(format!("this `{word}` is outside a `range`")));
                    };
                    *has_exit = true;
                    self.close_action()?;
                    nodes.push(if word == "break" { Node::Break } else { Node::Continue });
                }
                _ => {
                    self.offset = start;
                    nodes.push(Node::Action(self.pipeline(1)?));
                    self.close_action()?;
                }
            }
        }
        Ok((nodes, Ending::File))
    }

    /// Takes the text up to the next action, and its `{{`. False at the end of the file.
    fn open_action(&mut self, nodes: &mut Vec<Node>) -> bool {
        let (start, rest) = (self.offset, self.rest());
        let (mut text, is_action) = rest.split_once("{{").map_or((rest, false), |(text, _)| (text, true));
        self.offset += text.len();
        if is_action {
            self.action_start = self.offset;
            self.offset += 2;
            if self.rest().strip_prefix('-').is_some_and(|it| it.starts_with(BLANKS)) {
                self.offset += 2;
                text = text.trim_end_matches(BLANKS);
            }
        }
        if !text.is_empty() {
            nodes.push(Node::Text(start..start + text.len()));
        }
        is_action
    }

    fn close_action(&mut self) -> Parsed<()> {
        self.skip_blanks();
        if !self.is_at_closing() {
            return Err(self.unexpected());
        }
        let trims = self.eat("-");
        self.offset += 2;
        if trims {
            self.skip_blanks();
        }
        Ok(())
    }

    pub fn is_at_closing(&self) -> bool {
        let rest = self.rest();
        rest.starts_with("}}") || (rest.starts_with("-}}") && self.text.as_str()[..self.offset].ends_with(BLANKS))
    }

    fn comment(&mut self) -> Parsed<()> {
        let Some(length) = self.rest().find("*/") else { return Err(self.error("this comment has no `*/`")) };
        self.offset += length + 2;
        let rest = self.rest();
        if !rest.starts_with("}}") && !rest.strip_prefix(BLANKS).is_some_and(|it| it.starts_with("-}}")) {
            return Err(self.error("a comment must end with `*/}}` or `*/ -}}`"));
        }
        self.close_action()
    }

    fn control(&mut self, keyword: Keyword) -> Parsed<Node> {
        let (scope, is_loop) = (self.variables.len(), keyword == Keyword::Range);
        let pipeline = self.pipeline(if is_loop { 2 } else { 1 })?;
        let opening = self.action_start..self.offset;
        self.close_action()?;
        self.loops.extend(is_loop.then_some(false));
        let (body, ending) = self.nodes()?;
        let has_exit = is_loop && self.loops.pop() == Some(true);
        let otherwise = if ending == Ending::Else {
            self.skip_blanks();
            match (self.word(), keyword) {
                ("if", Keyword::If) | ("with", Keyword::With) => vec![self.nested(|it| it.control(keyword))?],
                ("", _) => {
                    self.close_action()?;
                    self.nodes_to_end(opening)?
                }
                (word, _) => return Err(self.error(format!("`{word}` cannot follow this `else`"))),
            }
        } else {
            self.expect_end(ending, opening)?;
            Vec::new()
        };
        self.variables.truncate(scope);
        Ok(Node::Control(Box::new(Control { keyword, pipeline, body, otherwise, has_exit })))
    }

    fn call(&mut self, is_block: bool) -> Parsed<Node> {
        let name = self.template_name()?;
        self.skip_blanks();
        let argument = if self.is_at_closing() { None } else { Some(self.pipeline(1)?) };
        let span = self.text.span_of(self.action_start..self.offset);
        self.close_action()?;
        if is_block {
            self.nested(|it| it.define(name.clone()))?;
        }
        Ok(Node::Call { name, argument, span })
    }

    fn template_name(&mut self) -> Parsed<SmolStr> {
        self.skip_blanks();
        if !self.rest().starts_with(['"', '`']) {
            return Err(self.error("the name of a template must be a quoted string"));
        }
        Ok(self.string()?.as_str().unwrap_or_default().into())
    }

    fn define(&mut self, name: SmolStr) -> Parsed<()> {
        let outer = (std::mem::replace(&mut self.variables, vec!["$".into()]), std::mem::take(&mut self.loops));
        let body = self.nodes_to_end(self.action_start..self.offset)?;
        (self.variables, self.loops) = outer;
        self.defines.push((name, body));
        Ok(())
    }

    fn nodes_to_end(&mut self, opening: Range<usize>) -> Parsed<Vec<Node>> {
        let (nodes, ending) = self.nodes()?;
        self.expect_end(ending, opening).map(|()| nodes)
    }

    fn expect_end(&self, ending: Ending, opening: Range<usize>) -> Parsed<()> {
        match ending {
            Ending::End => Ok(()),
            Ending::Else => Err(self.error("an `end` must come before this `else`")),
            Ending::File => Err(self.error_at(opening, "this block has no `end`".into())),
        }
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::DEPTH {
            return Err(self.error(format!("the template is nested more than {} deep", limits::DEPTH)));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    pub fn rest(&self) -> &'a str {
        &self.text.as_str()[self.offset..]
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_there = self.rest().starts_with(token);
        self.offset += if is_there { token.len() } else { 0 };
        is_there
    }

    pub fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.len() - rest.trim_start_matches(accepts).len()];
        self.offset += taken.len();
        taken
    }

    /// Whether there were any.
    pub fn skip_blanks(&mut self) -> bool {
        !self.take_while(|it| BLANKS.contains(&it)).is_empty()
    }

    pub fn word(&mut self) -> &'a str {
        self.take_while(|it| it == '_' || it.is_alphanumeric())
    }

    pub fn unexpected(&self) -> SyntaxError {
        match self.rest().chars().next() {
            Some(character) => self.error(format!("`{character}` is not expected in this action")),
            None => self.error("this action has no `}}`"),
        }
    }

    /// An error in the current action.
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        self.error_at(self.action_start..self.offset, message.into())
    }

    fn error_at(&self, range: Range<usize>, message: String) -> SyntaxError {
        let first_line = self.text.as_str()[range.clone()].lines().next().unwrap_or_default().trim_end();
        SyntaxError { span: self.text.span_of(range.start..range.start + first_line.len()), message }
    }
}

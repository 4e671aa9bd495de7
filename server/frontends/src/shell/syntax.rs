//! Shell scripts as statements. The only module that knows the parser.

use std::sync::Arc;

use kubestage_syntax::{Span, Text, limits};
use smol_str::SmolStr;
use tree_sitter::{Node, Parser};

const SCRIPT_BYTES: usize = 2 << 20;
const PIPES: usize = 10_000;
const REREAD_BYTES: usize = 100 << 20;

pub enum Statement {
    Command {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
        span: Span,
    },
    Block(Vec<Statement>),
    Subshell(Box<Statement>),
    Pipeline(Vec<Statement>),
    And(Box<[Statement; 2]>),
    Or(Box<[Statement; 2]>),
    /// Conditions, loop bodies and branches that may or may not run.
    Maybe(Vec<Statement>),
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Statement)>,
    },
    For {
        variable: SmolStr,
        words: Vec<Word>,
        body: Box<Statement>,
    },
    Function {
        name: SmolStr,
        body: Arc<Statement>,
    },
    Redirected {
        body: Box<Statement>,
        redirect: Redirect,
    },
    Unparsed(Text),
}

pub enum Redirect {
    FromFile(Word),
    FromText(Word),
    ToFile { path: Word, appends: bool },
}

pub struct Assignment {
    pub name: SmolStr,
    /// Several for an array.
    pub words: Vec<Word>,
    pub is_array: bool,
    pub appends: bool,
}

pub struct Word {
    /// Each with whether it is quoted.
    pub parts: Vec<(Part, bool)>,
    pub span: Span,
}

pub enum Part {
    Literal(Text),
    /// `operator` is empty for a plain `$name`.
    Variable {
        name: SmolStr,
        is_all: bool,
        operator: SmolStr,
        operand: Word,
    },
    Output(Statement),
    /// `<(...)`
    Process(Statement),
    Unknown,
}

pub fn parse(script: &Text) -> Statement {
    if !is_affordable(script.as_str()) {
        return Statement::Unparsed(script.clone());
    }
    let script = &without_carriage_returns(script);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar matches the library");
    let tree = parser.parse(script.as_str(), None).expect("parsing is never cancelled");
    Converter { script, depth: 0 }.statement(tree.root_node())
}

/// The grammar takes memory by the square of a pipeline's length, and goes back to the start of a heredoc's line for
/// each expansion in it.
fn is_affordable(script: &str) -> bool {
    let rereading = || script.lines().map(|line| line.len() * line.matches('$').count()).sum::<usize>();
    script.len() <= SCRIPT_BYTES && script.matches('|').count() <= PIPES && rereading() <= REREAD_BYTES
}

fn without_carriage_returns(script: &Text) -> Text {
    let mut clean = Text::default();
    script.as_str().split('\r').for_each(|part| clean.push_text(&script.part(part)));
    clean
}

#[derive(Clone, Copy)]
struct Converter<'a> {
    script: &'a Text,
    depth: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl<'a> Converter<'a> {
    fn statement(mut self, node: Node) -> Statement {
        self.depth += 1;
        let all = |nodes: Vec<Node>| nodes.into_iter().map(|it| self.statement(it)).collect::<Vec<_>>();
        let field = |name| Statement::Block(all(fields(node, name)));
        match node.kind() {
            _ if self.depth > limits::DEPTH => Statement::Unparsed(self.script.slice(node.byte_range())),
            "ERROR" => Statement::Unparsed(self.script.slice(node.byte_range())),
            "program" | "compound_statement" | "do_group" | "variable_assignments" | "negated_command" => {
                Statement::Block(all(children(node)))
            }
            "subshell" | "command_substitution" | "process_substitution" => {
                let body = Statement::Block(all(children(node)));
                Statement::Subshell(Box::new(body))
            }
            "pipeline" => Statement::Pipeline(all(children(node))),
            "list" => match <[Statement; 2]>::try_from(all(children(node))) {
                Ok(pair) => joined(node.child(1).map(|it| it.kind()), pair),
                Err(others) => Statement::Maybe(others),
            },
            "if_statement" | "elif_clause" | "else_clause" | "while_statement" | "c_style_for_statement" => {
                Statement::Maybe(all(children(node)))
            }
            "case_statement" => {
                let arm = |item: Node| {
                    let patterns = fields(item, "value");
                    let body = children(item).into_iter().filter(|it| !patterns.contains(it)).collect();
                    (self.words(patterns), Statement::Block(all(body)))
                };
                let arms = children(node).into_iter().filter(|it| it.kind() == "case_item").map(arm).collect();
                Statement::Case { subject: self.word(&fields(node, "value"), node), arms }
            }
            "for_statement" => Statement::For {
                variable: self.field_text(node, "variable").into(),
                words: self.words(fields(node, "value")),
                body: field("body").into(),
            },
            "function_definition" => {
                Statement::Function { name: self.field_text(node, "name").into(), body: field("body").into() }
            }
            "redirected_statement" => {
                let redirects = children(node).into_iter().filter(|it| it.kind().ends_with("_redirect"));
                let body = all(fields(node, "body")).pop().unwrap_or(Statement::Block(Vec::new()));
                redirects.fold(body, |body, it| self.redirected(body, it))
            }
            "command" | "declaration_command" | "variable_assignment" => {
                let members = if node.kind() == "variable_assignment" { vec![node] } else { children(node) };
                let assignments = members.into_iter().filter(|it| it.kind() == "variable_assignment");
                let words = fields(node, "name").into_iter().chain(fields(node, "argument"));
                let mut words = self.words(words.filter(|_| node.kind() == "command").collect());
                words.extend(self.dash_after(node).filter(|_| !words.is_empty()));
                let command = Statement::Command {
                    assignments: assignments.map(|it| self.assignment(it)).collect(),
                    words,
                    span: self.span(node),
                };
                fields(node, "redirect").into_iter().fold(command, |body, it| self.redirected(body, it))
            }
            "test_command" => Statement::Maybe(Vec::new()),
            _ => Statement::Block(Vec::new()),
        }
    }

    /// The grammar drops the `-` of `-f - <<EOF`.
    fn dash_after(self, command: Node) -> Option<Word> {
        let rest = self.script.as_str().get(command.end_byte()..)?.trim_start_matches([' ', '\t']);
        let dash = self.script.part(rest.get(..1).filter(|it| *it == "-")?);
        Some(Word { span: dash.span_of(0..1), parts: vec![(Part::Literal(dash), false)] })
    }

    /// The grammar hangs what follows a heredoc's start on the heredoc, and a redirect on a whole list.
    fn redirected(self, body: Statement, node: Node) -> Statement {
        let child = |kind| children(node).into_iter().find(|it| it.kind() == kind);
        let operator = node.children(&mut node.walk()).find(|it| !it.is_named()).map_or("", |it| it.kind());
        let target = || self.word(fields(node, "destination").get(..1).unwrap_or_default(), node);
        let redirect = match (node.kind(), operator) {
            ("heredoc_redirect", _) => {
                let is_quoted = child("heredoc_start").is_some_and(|it| self.text(it).contains(['\'', '"', '\\']));
                let mut word = self.word(&[], node);
                if let Some(text) = child("heredoc_body") {
                    self.heredoc(text, is_quoted, operator == "<<-", &mut word);
                }
                Redirect::FromText(word)
            }
            ("herestring_redirect", _) => Redirect::FromText(self.word(&children(node), node)),
            (_, "<") => Redirect::FromFile(target()),
            (_, ">" | ">>" | "&>") if matches!(self.field_text(node, "descriptor"), "" | "1") => {
                Redirect::ToFile { path: target(), appends: operator == ">>" }
            }
            _ => return body,
        };
        let body = attach(body, redirect, self.words(fields(node, "argument")));
        let mut body = fields(node, "redirect").into_iter().fold(body, |body, it| self.redirected(body, it));
        if let Some(rest) = child("pipeline") {
            body = Statement::Pipeline(vec![body, self.statement(rest)]);
        }
        match node.child_by_field_name("right") {
            Some(right) => joined(Some(self.field_text(node, "operator")), [body, self.statement(right)]),
            None => body,
        }
    }

    fn heredoc(self, body: Node, is_quoted: bool, strips_tabs: bool, word: &mut Word) {
        let source = self.script.as_str();
        // The body's node starts after the indentation of its first line.
        let mut start = source[..body.start_byte()].trim_end_matches([' ', '\t']).len();
        let literal = |range: std::ops::Range<usize>, word: &mut Word| {
            let mut starts_line = source[..range.start].ends_with('\n');
            for line in source[range].split_inclusive('\n') {
                let line = if strips_tabs && starts_line { line.trim_start_matches('\t') } else { line };
                if is_quoted {
                    word.parts.push((Part::Literal(self.script.part(line)), true));
                } else {
                    self.line_with_parameters(line, word);
                }
                starts_line = true;
            }
        };
        for expansion in children(body).into_iter().filter(|it| it.kind() != "heredoc_content") {
            literal(start..expansion.start_byte(), word);
            self.parts(expansion, true, word);
            start = expansion.end_byte();
        }
        literal(start..body.end_byte().max(start), word);
    }

    /// The grammar takes `$1`, `$@` and the like for text in a heredoc.
    fn line_with_parameters(self, line: &str, word: &mut Word) {
        let literal = |text| (Part::Literal(self.unescaped(text, "$`\\\n")), true);
        let mut copied = 0;
        for (dollar, _) in line.match_indices('$') {
            let is_special = |it: char| it.is_ascii_digit() || "$@*#?!".contains(it);
            if dollar < copied || line[..dollar].ends_with('\\') || !line[dollar + 1..].starts_with(is_special) {
                continue;
            }
            let (name, operand) = (&line[dollar + 1..dollar + 2], Word { parts: Vec::new(), span: word.span });
            let is_all = matches!(name, "@" | "*");
            let parameter = Part::Variable { name: name.into(), is_all, operator: SmolStr::default(), operand };
            word.parts.extend([literal(&line[copied..dollar]), (parameter, true)]);
            copied = dollar + 2;
        }
        word.parts.push(literal(&line[copied..]));
    }

    fn assignment(self, node: Node) -> Assignment {
        let value = fields(node, "value");
        let array = value.first().filter(|it| it.kind() == "array");
        Assignment {
            name: self.field_text(node, "name").into(),
            words: array.map_or_else(|| vec![self.word(&value, node)], |array| self.words(children(*array))),
            is_array: array.is_some(),
            appends: node.child(1).is_some_and(|it| it.kind() == "+="),
        }
    }

    fn words(self, nodes: Vec<Node>) -> Vec<Word> {
        nodes.into_iter().map(|node| self.word(&[node], node)).collect()
    }

    fn word(self, nodes: &[Node], whole: Node) -> Word {
        let mut word = Word { parts: Vec::new(), span: self.span(whole) };
        nodes.iter().for_each(|node| self.parts(*node, false, &mut word));
        word
    }

    fn parts(mut self, node: Node, is_quoted: bool, word: &mut Word) {
        self.depth += 1;
        let text = self.text(node);
        let part = match node.kind() {
            _ if self.depth > limits::DEPTH => Part::Unknown,
            // The grammar takes the number of the process for text where it ends a word.
            _ if text.trim_end_matches('"').ends_with("$$") => Part::Unknown,
            "concatenation" | "command_name" => {
                return node.children(&mut node.walk()).for_each(|it| self.parts(it, is_quoted, word));
            }
            "string" => {
                let source = self.script.as_str();
                let literal = |range| {
                    let text = source.get(range).map(|it| self.unescaped(it, "$`\\\"\n"));
                    (Part::Literal(text.unwrap_or_default()), true)
                };
                let mut start = node.start_byte() + text.find('"').map_or(0, |quote| quote + 1);
                for expansion in children(node).into_iter().filter(|it| it.kind() != "string_content") {
                    // An expansion's node takes in the blanks before it.
                    let own = expansion.end_byte() - self.text(expansion).trim_start().len();
                    word.parts.extend((start < own).then(|| literal(start..own)));
                    self.parts(expansion, true, word);
                    start = expansion.end_byte();
                }
                let has_rest = start + 1 < node.end_byte() || text == "\"\"";
                return word.parts.extend(has_rest.then(|| literal(start..node.end_byte() - 1)));
            }
            "raw_string" => {
                return word.parts.push((Part::Literal(self.script.part(text.trim_matches('\''))), true));
            }
            "simple_expansion" | "expansion" => self.variable(node),
            "command_substitution" => Part::Output(self.statement(node)),
            "process_substitution" => Part::Process(self.statement(node)),
            "arithmetic_expansion" | "ansi_c_string" | "brace_expression" | "translated_string" | "ERROR" => {
                Part::Unknown
            }
            _ => Part::Literal(self.unescaped(text, "\n \\\"'$`;&|<>(){}#!")),
        };
        word.parts.push((part, is_quoted));
    }

    fn variable(self, node: Node) -> Part {
        let members = children(node);
        let operator = node.child_by_field_name("operator");
        let Some((variable, operand)) = members.split_first() else { return Part::Unknown };
        if operator.is_some_and(|it| it.start_byte() < variable.start_byte()) {
            return Part::Unknown;
        }
        let (name, index) = self.text(*variable).split_once('[').unwrap_or((self.text(*variable), "0]"));
        if !matches!(index, "0]" | "@]" | "*]") {
            return Part::Unknown;
        }
        Part::Variable {
            name: name.into(),
            is_all: index != "0]" || matches!(name, "@" | "*"),
            operator: operator.map_or("", |it| it.kind()).into(),
            operand: self.word(operand, node),
        }
    }

    /// `part` of the script without the backslashes before one of `escapable`.
    fn unescaped(self, part: &str, escapable: &str) -> Text {
        let mut text = Text::default();
        let (mut copied, mut searched) = (0, 0);
        while let Some(backslash) = part[searched..].find('\\').map(|found| searched + found) {
            searched = backslash + 1;
            if part[searched..].starts_with(|it| escapable.contains(it)) {
                text.push_text(&self.script.part(&part[copied..backslash]));
                copied = searched + usize::from(part[searched..].starts_with('\n'));
                searched += 1;
            }
        }
        text.push_text(&self.script.part(&part[copied..]));
        text
    }

    fn text(self, node: Node) -> &'a str {
        let script = self.script.as_str();
        script.get(node.byte_range()).unwrap_or(&script[..0])
    }

    fn field_text(self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |it| self.text(it))
    }

    fn span(self, node: Node) -> Span {
        self.script.span_of(node.byte_range())
    }
}

fn joined(operator: Option<&str>, pair: [Statement; 2]) -> Statement {
    if operator == Some("||") { Statement::Or(pair.into()) } else { Statement::And(pair.into()) }
}

/// Gives `redirect`, and the arguments that follow it, to the last command of `body`.
fn attach(mut body: Statement, redirect: Redirect, arguments: Vec<Word>) -> Statement {
    let last = match &mut body {
        Statement::And(pair) | Statement::Or(pair) => pair.last_mut(),
        Statement::Pipeline(stages) => stages.last_mut(),
        _ => None,
    };
    if let Some(last) = last {
        *last = attach(std::mem::replace(last, Statement::Block(Vec::new())), redirect, arguments);
        return body;
    }
    if let Statement::Command { words, .. } = &mut body {
        words.extend(arguments);
    }
    Statement::Redirected { body: body.into(), redirect }
}

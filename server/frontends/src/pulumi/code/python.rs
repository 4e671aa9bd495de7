//! Lowers Python to the common tree.

use std::cell::RefCell;

use kubestage_syntax::{Span, Text, Value};
use smol_str::SmolStr;
use tree_sitter::Node;

use super::parse::{Language, Source, children, first_child, template};
use super::tree::{Block, CONSTRUCTOR, Class, Expr, Function, Item, Key, Listing, Receiver, Stmt, Term, UNLESS_TEXT};

pub fn module(source: &Source, root: Node) -> Vec<Stmt> {
    Python { source, outer_names: RefCell::default() }.block(Some(root)).statements
}

struct Python<'a> {
    source: &'a Source<'a>,
    /// What the current function declares `global` or `nonlocal`.
    outer_names: RefCell<Vec<SmolStr>>,
}

fn as_field(member: Node<'_>) -> Option<Node<'_>> {
    first_child(member).filter(|it| it.kind() == "assignment")
}

impl Python<'_> {
    fn block(&self, node: Option<Node>) -> Block {
        let Some(node) = node else { return Block::default() };
        let mut block = Block { span: self.source.span(node), statements: Vec::new() };
        for child in children(node) {
            self.source.nested(|| self.statement(child, &mut block));
        }
        block
    }

    fn statement(&self, node: Node, block: &mut Block) {
        let (span, field) = (self.source.span(node), |name| node.child_by_field_name(name));
        let body = || self.block(field("body"));
        let statement = match node.kind() {
            "expression_statement" => match first_child(node) {
                Some(it) if it.kind().ends_with("assignment") => return self.assignment(it, block),
                expression => self.optional(expression, span).discarded(block.span),
            },
            "import_statement" | "import_from_statement" => return self.import(node, &mut block.statements),
            "function_definition" | "class_definition" | "decorated_definition" => {
                let (name, value) = self.definition(node, false);
                Stmt::Declare(Expr::name(&name, span), value)
            }
            "if_statement" => {
                let clauses: Vec<Node> = node.children_by_field_name("alternative", &mut node.walk()).collect();
                self.conditional(node, &clauses)
            }
            "for_statement" => Stmt::For(self.part(node, "left"), self.part(node, "right"), body()),
            "while_statement" => Stmt::For(Expr::null(span), Expr::unknown(span), body()),
            "try_statement" => {
                let is_success = |it: &Node| matches!(it.kind(), "else_clause" | "finally_clause");
                let clauses = children(node).into_iter().filter(is_success).map(|it| self.block(children(it).pop()));
                return block.statements.extend([body()].into_iter().chain(clauses).map(Stmt::Block));
            }
            "with_statement" => {
                let items = first_child(node).map(children).unwrap_or_default();
                for item in items.iter().filter_map(|it| it.child_by_field_name("value")) {
                    let target = item.child_by_field_name("alias").and_then(first_child);
                    let value = if target.is_some() { first_child(item) } else { Some(item) };
                    block.statements.push(Stmt::Declare(self.optional(target, span), self.optional(value, span)));
                }
                Stmt::Block(body())
            }
            "match_statement" => {
                let cases = field("body").map(children).unwrap_or_default().into_iter();
                let taken = |case: Node| self.block(case.child_by_field_name("consequence"));
                let branch = |case| Stmt::If(Expr::unknown(self.source.span(case)), taken(case), Block::default());
                return block.statements.extend(cases.map(branch));
            }
            "delete_statement" => self.optional(first_child(node), span).assigned(Expr::unknown(span)),
            "global_statement" | "nonlocal_statement" => {
                let names = children(node).into_iter().map(|it| self.source.text(it).into());
                return self.outer_names.borrow_mut().extend(names);
            }
            "return_statement" => Stmt::Return(self.optional(first_child(node), span)),
            "raise_statement" => Stmt::Throw,
            "break_statement" => Stmt::Break,
            "continue_statement" => Stmt::Continue,
            _ => return,
        };
        block.statements.push(statement);
    }

    fn conditional(&self, node: Node, clauses: &[Node]) -> Stmt {
        let otherwise = match clauses.split_first() {
            Some((next, rest)) if next.kind() == "elif_clause" => {
                let chain = self.source.nested(|| Block::of(self.conditional(*next, rest), self.source.span(*next)));
                chain.unwrap_or_default()
            }
            last => self.block(last.and_then(|(it, _)| it.child_by_field_name("body"))),
        };
        Stmt::If(self.part(node, "condition"), self.block(node.child_by_field_name("consequence")), otherwise)
    }

    fn assignment(&self, node: Node, block: &mut Block) {
        let Some(right) = node.child_by_field_name("right") else { return };
        let (target, span) = (self.part(node, "left"), self.source.span(node));
        let value = match self.source.text_of(node, "operator").strip_suffix('=') {
            // On a list this changes the list itself, which other names may share.
            Some("+") => {
                let operand = Listing { span, items: vec![Item::plain(self.expression(right))] };
                self.part(node, "left").field("__iadd__", span).call(operand, span)
            }
            Some(operator) => Expr::binary(operator, self.part(node, "left"), self.expression(right), span),
            None if right.kind() == "assignment" => {
                self.source.nested(|| self.assignment(right, block));
                self.part(right, "left")
            }
            None => self.expression(right),
        };
        let is_outer = target.bound_name().is_some_and(|name| self.outer_names.borrow().contains(name));
        block.statements.push(if is_outer { target.assigned(value) } else { Stmt::Declare(target, value) });
    }

    fn import(&self, node: Node, statements: &mut Vec<Stmt>) {
        let span = self.source.span(node);
        let import = |module: &str| Expr::new(Term::Import(module.into()), span);
        let from = self.source.text_of(node, "module_name");
        if children(node).iter().any(|it| it.kind() == "wildcard_import") {
            statements.push(Stmt::ImportAll(import(from)));
        }
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let name = self.source.text(item.child_by_field_name("name").unwrap_or(item));
            let alias = item.child_by_field_name("alias").map(|it| self.source.text(it));
            let (name, value) = match (from, alias) {
                ("", None) => {
                    statements.push(Stmt::Expr(import(name)));
                    let package = name.split('.').next().unwrap_or(name);
                    (package, import(package))
                }
                ("", Some(alias)) => (alias, import(name)),
                _ => (alias.unwrap_or(name), import(from).field(name, span)),
            };
            statements.push(Stmt::Declare(Expr::name(name, span), value));
        }
    }

    fn definition(&self, outer: Node, is_member: bool) -> (SmolStr, Expr) {
        let node = outer.child_by_field_name("definition").unwrap_or(outer);
        let decorators = &self.source.text(outer)[..node.start_byte() - outer.start_byte()];
        let (name, span) = (self.source.text_of(node, "name"), self.source.span(node));
        if node.kind() == "class_definition" {
            return (name.into(), Expr::new(Term::Class(self.class(node, decorators).into()), span));
        }
        let enclosing = self.outer_names.take();
        let body = self.block(node.child_by_field_name("body")).statements;
        self.outer_names.replace(enclosing);
        let takes_receiver = is_member && !decorators.contains("@staticmethod");
        let receiver = if takes_receiver { Receiver::FirstParameter } else { Receiver::None };
        let is_getter = decorators.contains("property");
        let function = Function { span, parameters: self.parameters(node), body, receiver, is_getter };
        let name = match name {
            "__init__" => CONSTRUCTOR,
            _ if decorators.contains(".setter") => "",
            name => name,
        };
        (name.into(), Expr::new(Term::Function(function.into()), span))
    }

    fn class(&self, node: Node, decorators: &str) -> Class {
        let span = self.source.span(node);
        let base = node.child_by_field_name("superclasses").and_then(first_child);
        let mut class = Class { base: base.map(|it| self.expression(it)), members: Vec::new() };
        let members = node.child_by_field_name("body").map(children).unwrap_or_default();
        for member in &members {
            if member.kind().ends_with("_definition") {
                class.members.extend(self.source.nested(|| self.definition(*member, true)));
            } else if let Some(field) = as_field(*member) {
                let default = field.child_by_field_name("right").map(|it| self.expression(it));
                class.members.extend(default.map(|value| (self.source.text_of(field, "left").into(), value)));
            }
        }
        let extends = |name: &str| base.is_some_and(|base| self.source.text(base).ends_with(name));
        if decorators.contains("dataclass") || extends("BaseModel") || extends("NamedTuple") {
            let mut constructor = self.record_constructor(&members, extends("BaseModel"), span);
            if class.members.iter().any(|(name, _)| name == "__post_init__") {
                let finish = Expr::name("self", span).field("__post_init__", span);
                constructor.body.push(Stmt::Expr(finish.call(Listing::default(), span)));
            }
            class.members.insert(0, (CONSTRUCTOR.into(), Expr::new(Term::Function(constructor.into()), span)));
        }
        class
    }

    /// It takes each field as a parameter. Pydantic converts a field to its type, and its validators may replace it.
    fn record_constructor(&self, members: &[Node], is_pydantic: bool, span: Span) -> Function {
        let decorators = members.iter().flat_map(|it| children(*it)).filter(|it| it.kind() == "decorator");
        let validators: Vec<&str> =
            decorators.map(|it| self.source.text(it)).filter(|it| it.contains("validator")).collect();
        let mut parameters = vec![Item::plain(Expr::name("self", span))];
        let mut body = Vec::new();
        for field in members.iter().filter_map(|it| as_field(*it)) {
            let name = self.source.text_of(field, "left");
            let default = field.child_by_field_name("right").map_or(Expr::unknown(span), |it| self.expression(it));
            parameters.push(Item::plain(Expr::name(name, span).with_default(Some(default))));
            let replaces = |validator: &&str| {
                validator.split(['"', '\'']).any(|it| it == name || it == "*") || validator.contains("root_")
            };
            let is_scalar =
                ["int", "float", "bool"].iter().any(|it| self.source.text_of(field, "type").starts_with(it));
            let given = Expr::name(name, span);
            let value = if validators.iter().any(replaces) {
                Expr::new(Term::Opaque(vec![given]), span)
            } else if is_pydantic && is_scalar {
                Expr::name(UNLESS_TEXT, span).call(Listing { span, items: vec![Item::plain(given)] }, span)
            } else {
                given
            };
            body.push(Expr::name("self", span).field(name, span).assigned(value));
        }
        Function { span, parameters, body, receiver: Receiver::FirstParameter, is_getter: false }
    }

    fn parameters(&self, function: Node) -> Vec<Item> {
        let parameter = |node: Node| match node.kind() {
            "default_parameter" | "typed_default_parameter" => {
                Some(Item::plain(self.part(node, "name").with_default(Some(self.part(node, "value")))))
            }
            "typed_parameter" => first_child(node).map(|it| self.item(it)),
            "keyword_separator" | "positional_separator" => None,
            _ => Some(self.item(node)),
        };
        let nodes = function.child_by_field_name("parameters").map(children).unwrap_or_default();
        nodes.into_iter().filter_map(parameter).collect()
    }

    fn item(&self, node: Node) -> Item {
        let span = self.source.span(node);
        let inner = || self.optional(first_child(node), span);
        let (key, value) = match node.kind() {
            "list_splat" | "list_splat_pattern" => (Key::SpreadList, inner()),
            "dictionary_splat" | "dictionary_splat_pattern" => (Key::SpreadObject, inner()),
            "pair" => (Key::Named(self.part(node, "key")), self.part(node, "value")),
            "keyword_argument" => {
                let name = node.child_by_field_name("name").unwrap_or(node);
                (Key::Named(self.source.word(name)), self.part(node, "value"))
            }
            _ => (Key::None, self.expression(node)),
        };
        Item { span, key, value }
    }

    fn listing(&self, node: Node) -> Listing {
        let nodes = if node.kind() == "generator_expression" { vec![node] } else { children(node) };
        Listing { span: self.source.span(node), items: nodes.into_iter().map(|it| self.item(it)).collect() }
    }

    fn comprehension(&self, node: Node) -> Term {
        let (span, parts) = (self.source.span(node), children(node));
        let Some((body, clauses)) = parts.split_first().filter(|_| parts.len() < kubestage_syntax::limits::DEPTH)
        else {
            return Term::Opaque(Vec::new());
        };
        let statement = clauses.iter().rfold(Stmt::Collect(self.item(*body)), |inner, clause| match clause.kind() {
            "for_in_clause" => {
                Stmt::For(self.part(*clause, "left"), self.part(*clause, "right"), Block::of(inner, span))
            }
            _ => Stmt::If(self.optional(first_child(*clause), span), Block::of(inner, span), Block::default()),
        });
        let empty =
            if body.kind() == "pair" { Term::Object(Default::default()) } else { Term::List(Default::default()) };
        Term::Comprehension(Expr::new(empty, span).into(), statement.into())
    }

    fn string(&self, node: Node) -> Expr {
        let (span, mut parts, mut text) = (self.source.span(node), Vec::new(), Text::default());
        let prefix = self.source.text(node).split(['"', '\'']).next().unwrap_or_default();
        let doubled: &[char] = if prefix.contains(['f', 'F']) { &['{', '}'] } else { &[] };
        for child in children(node) {
            match child.kind() {
                "string_content" => {
                    self.source.push_characters(&mut text, child.byte_range(), prefix.contains(['r', 'R']), doubled)
                }
                "interpolation" => {
                    parts.push(Expr::literal(Value::text(std::mem::take(&mut text), span)));
                    let value = self.part(child, "expression");
                    let is_formatted = child.named_child_count() > 1;
                    parts.push(if is_formatted { Expr::new(Term::Opaque(vec![value]), span) } else { value });
                }
                _ => {}
            }
        }
        template(parts, text, span)
    }
}

impl Language for Python<'_> {
    fn source(&self) -> &Source<'_> {
        self.source
    }

    fn unnested(&self, node: Node) -> Expr {
        let (span, part) = (self.source.span(node), |field| self.part(node, field));
        let all = || children(node).into_iter().map(|it| self.expression(it)).collect::<Vec<_>>();
        let term = match node.kind() {
            "identifier" => Term::Name(self.source.text(node).into()),
            "string" => return self.string(node),
            "concatenated_string" => Term::Template(all()),
            "integer" | "float" => return self.source.number(node),
            kind @ ("true" | "false") => Term::Literal(Value::bool(kind == "true", span)),
            "none" => return Expr::null(span),
            "attribute" => {
                let name = self.source.text_of(node, "attribute");
                return part("object").field(if name == "__init__" { CONSTRUCTOR } else { name }, span);
            }
            "subscript" if children(node).iter().any(|it| it.kind() == "slice") => Term::Opaque(all()),
            "subscript" => Term::Index(part("value").into(), part("subscript").into()),
            "call" if self.source.text_of(node, "function") == "super" => Term::Name("super".into()),
            "call" => {
                let arguments = node.child_by_field_name("arguments").map(|it| self.listing(it));
                return part("function").call(arguments.unwrap_or_default(), span);
            }
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
                Term::List(self.listing(node).into())
            }
            "dictionary" => Term::Object(self.listing(node).into()),
            "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
                self.comprehension(node)
            }
            "parenthesized_expression" | "await" => return self.optional(first_child(node), span),
            "lambda" => {
                let (parameters, body) = (self.parameters(node), vec![Stmt::Return(part("body"))]);
                Term::Function(Function { span, parameters, body, receiver: Receiver::None, is_getter: false }.into())
            }
            "binary_operator" | "boolean_operator" => {
                return Expr::binary(self.source.text_of(node, "operator"), part("left"), part("right"), span);
            }
            "comparison_operator" => match <[Expr; 2]>::try_from(all()) {
                Ok([left, right]) => return Expr::binary(self.source.text_of(node, "operators"), left, right, span),
                Err(operands) => Term::Opaque(operands),
            },
            "not_operator" => Term::Not(part("argument").into()),
            "conditional_expression" => match <[Expr; 3]>::try_from(all()) {
                Ok([yes, condition, no]) => Term::Choice([condition, yes, no].into()),
                Err(operands) => Term::Opaque(operands),
            },
            "named_expression" => Term::Assign(part("name").into(), part("value").into()),
            _ => Term::Opaque(all()),
        };
        Expr::new(term, span)
    }
}

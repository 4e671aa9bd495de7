//! Lowers TypeScript and JavaScript to the common tree. Every name at the top of a file counts as exported.

use kubestage_syntax::{Span, Text, Value};
use tree_sitter::Node;

use super::parse::{Language, Source, children, first_child, template};
use super::tree::{Block, CONSTRUCTOR, Class, Expr, Function, Item, Key, Listing, Receiver, Stmt, Term};

pub fn module(source: &Source, root: Node) -> Vec<Stmt> {
    TypeScript { source }.block(Some(root)).statements
}

struct TypeScript<'a> {
    source: &'a Source<'a>,
}

fn has_keyword(node: Node, keyword: &str) -> bool {
    node.children(&mut node.walk()).any(|child| child.kind() == keyword)
}

fn calls_super(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Expr(Expr { term: Term::Call(call), .. })
        if matches!(&call.callee.term, Term::Field(_, name) if name == CONSTRUCTOR))
}

impl TypeScript<'_> {
    fn block(&self, node: Option<Node>) -> Block {
        let Some(node) = node else { return Block::default() };
        let is_braced = matches!(node.kind(), "program" | "statement_block" | "else_clause");
        self.statements(if is_braced { children(node) } else { vec![node] }, self.source.span(node))
    }

    fn statements(&self, mut nodes: Vec<Node>, span: Span) -> Block {
        // Functions are hoisted.
        nodes.sort_by_cached_key(|it| {
            it.child_by_field_name("declaration").unwrap_or(*it).kind() != "function_declaration"
        });
        let mut block = Block { span, statements: Vec::new() };
        for node in nodes {
            self.source.nested(|| self.statement(node, &mut block));
        }
        block
    }

    fn statement(&self, node: Node, block: &mut Block) {
        let (span, field) = (self.source.span(node), |name| node.child_by_field_name(name));
        let body = || self.block(field("body"));
        let statement = match node.kind() {
            "expression_statement" => self.optional(first_child(node), span).discarded(block.span),
            "lexical_declaration" | "variable_declaration" => {
                let declare = |it: Node| Stmt::Declare(self.part(it, "name"), self.part(it, "value"));
                return block.statements.extend(children(node).into_iter().map(declare));
            }
            "function_declaration" | "class_declaration" | "abstract_class_declaration" => {
                Stmt::Declare(self.part(node, "name"), self.expression(node))
            }
            "enum_declaration" => {
                let member = |it: Node| {
                    let key = Key::Named(self.key(it.child_by_field_name("name").unwrap_or(it)));
                    let value = it.child_by_field_name("value").map_or(Expr::unknown(span), |it| self.expression(it));
                    Item { span, key, value }
                };
                let items = field("body").map(children).unwrap_or_default().into_iter().map(member).collect();
                Stmt::Declare(self.part(node, "name"), Expr::new(Term::Object(Listing { span, items }.into()), span))
            }
            "import_statement" => return self.import(node, &mut block.statements),
            "export_statement" => return self.export(node, block),
            "if_statement" => Stmt::If(
                self.part(node, "condition"),
                self.block(field("consequence")),
                self.block(field("alternative")),
            ),
            "for_in_statement" => {
                let mut items = self.part(node, "right");
                if self.source.text_of(node, "operator") == "in" {
                    let arguments = Listing { span, items: vec![Item::plain(items)] };
                    items = Expr::name("Object", span).field("keys", span).call(arguments, span);
                }
                Stmt::For(self.part(node, "left"), items, body())
            }
            "for_statement" | "while_statement" | "do_statement" => {
                let counter = field("initializer").and_then(first_child).and_then(|it| it.child_by_field_name("name"));
                Stmt::For(self.optional(counter, span), Expr::unknown(span), body())
            }
            "switch_statement" => self.switch(node),
            "try_statement" => Stmt::Block(body()),
            "statement_block" => Stmt::Block(self.block(Some(node))),
            "return_statement" => Stmt::Return(self.optional(first_child(node), span)),
            "throw_statement" => Stmt::Throw,
            "break_statement" => Stmt::Break,
            "continue_statement" => Stmt::Continue,
            _ => return,
        };
        block.statements.push(statement);
    }

    /// A loop of one round, which `break` leaves, around an `if` for each case.
    fn switch(&self, node: Node) -> Stmt {
        let span = self.source.span(node);
        let mut chain = Block::default();
        let mut cases = node.child_by_field_name("body").map(children).unwrap_or_default();
        cases.truncate(kubestage_syntax::limits::DEPTH);
        let mut falls_into_next = Vec::new();
        let mut branches = Vec::new();
        for case in cases {
            let place = self.source.span(case);
            let test = match case.child_by_field_name("value") {
                Some(label) => Expr::binary("==", Expr::name("switch", span), self.expression(label), place),
                None => Expr::literal(Value::bool(true, place)),
            };
            let body: Vec<Node> = case.children_by_field_name("body", &mut case.walk()).collect();
            if body.is_empty() && falls_into_next.len() < kubestage_syntax::limits::DEPTH {
                falls_into_next.push(test);
            } else {
                let test = falls_into_next.drain(..).fold(test, |rest, it| Expr::binary("||", it, rest, place));
                branches.push((test, self.statements(body, place)));
            }
        }
        for (test, body) in branches.into_iter().rev() {
            chain = Block::of(Stmt::If(test, body, chain), span);
        }
        let once = Listing { span, items: vec![Item::plain(self.part(node, "value"))] };
        Stmt::For(Expr::name("switch", span), Expr::new(Term::List(once.into()), span), chain)
    }

    fn imported(&self, node: Node) -> Option<Expr> {
        let specifier = self.source.text(node.child_by_field_name("source")?).trim_matches(['"', '\'']);
        Some(Expr::new(Term::Import(specifier.into()), self.source.span(node)))
    }

    fn import(&self, node: Node, statements: &mut Vec<Stmt>) {
        if has_keyword(node, "type") {
            return;
        }
        let (span, clause) = (self.source.span(node), first_child(node).unwrap_or(node));
        let module = || self.imported(node).or_else(|| self.imported(clause)).unwrap_or(Expr::unknown(span));
        match clause.kind() {
            "import_require_clause" => {
                statements.push(Stmt::Declare(self.optional(first_child(clause), span), module()))
            }
            "import_clause" => {
                for part in children(clause) {
                    match part.kind() {
                        "named_imports" => self.rename(part, |name| module().field(name, span), statements),
                        "identifier" => {
                            statements.push(Stmt::Declare(self.expression(part), module().field("default", span)))
                        }
                        _ => statements.push(Stmt::Declare(self.optional(first_child(part), span), module())),
                    }
                }
            }
            _ => statements.push(Stmt::Expr(module())),
        }
    }

    /// Declares each name of `{ a, b as c }`.
    fn rename(&self, specifiers: Node, value_of: impl Fn(&str) -> Expr, statements: &mut Vec<Stmt>) {
        for specifier in children(specifiers) {
            let name = self.source.text_of(specifier, "name");
            let alias = specifier.child_by_field_name("alias").map_or(name, |it| self.source.text(it));
            statements.push(Stmt::Declare(Expr::name(alias, self.source.span(specifier)), value_of(name)));
        }
    }

    fn export(&self, node: Node, block: &mut Block) {
        let span = self.source.span(node);
        let default = Expr::name("default", span);
        if let Some(declaration) = node.child_by_field_name("declaration") {
            self.statement(declaration, block);
            if has_keyword(node, "default") {
                block.statements.push(Stmt::Declare(default, self.part(declaration, "name")));
            }
            return;
        }
        let Some(first) = first_child(node).filter(|_| !has_keyword(node, "type")) else { return };
        let statement = match (first.kind(), self.imported(node)) {
            ("export_clause", _) => {
                let value_of =
                    |name: &str| self.imported(node).map_or(Expr::name(name, span), |it| it.field(name, span));
                return self.rename(first, value_of, &mut block.statements);
            }
            ("namespace_export", Some(module)) => Stmt::Declare(self.optional(first_child(first), span), module),
            (_, Some(module)) => Stmt::ImportAll(module),
            _ if has_keyword(node, "default") => Stmt::Declare(default, self.expression(first)),
            _ => Expr::name("module", span).field("exports", span).assigned(self.expression(first)),
        };
        block.statements.push(statement);
    }

    fn function(&self, node: Node) -> Function {
        let parameter = |it: Node| match it.child_by_field_name("pattern") {
            Some(pattern) => {
                let item = self.item(pattern);
                let default = it.child_by_field_name("value").map(|it| self.expression(it));
                Item { value: item.value.with_default(default), ..item }
            }
            None => self.item(it),
        };
        let list = node.child_by_field_name("parameters").map(children).unwrap_or_default();
        let parameters = list.into_iter().chain(node.child_by_field_name("parameter")).map(parameter).collect();
        let body = match node.child_by_field_name("body") {
            Some(value) if value.kind() != "statement_block" => vec![Stmt::Return(self.expression(value))],
            block => self.block(block).statements,
        };
        let receiver = if node.kind() == "arrow_function" { Receiver::None } else { Receiver::This };
        Function { span: self.source.span(node), parameters, body, receiver, is_getter: has_keyword(node, "get") }
    }

    fn class(&self, node: Node) -> Class {
        let span = self.source.span(node);
        let heritage = children(node).into_iter().find(|it| it.kind() == "class_heritage");
        let base = heritage.and_then(first_child).and_then(|it| it.child_by_field_name("value"));
        let mut class = Class { base: base.map(|it| self.expression(it)), members: Vec::new() };
        let own = |name: &str| Expr::name("this", span).field(name, span);
        let (mut constructor, mut shorthands, mut initializers) = (None, Vec::new(), Vec::new());
        for member in node.child_by_field_name("body").map(children).unwrap_or_default() {
            let name = self.source.text_of(member, "name");
            match (member.kind(), member.child_by_field_name("value")) {
                ("method_definition", _) if name == CONSTRUCTOR => {
                    let parameters = member.child_by_field_name("parameters").map(children).unwrap_or_default();
                    let is_field =
                        |it: &Node| has_keyword(*it, "accessibility_modifier") || has_keyword(*it, "readonly");
                    let names = parameters.into_iter().filter(is_field).map(|it| self.source.text_of(it, "pattern"));
                    shorthands.extend(names.map(|name| own(name).assigned(Expr::name(name, span))));
                    constructor = Some(self.function(member));
                }
                ("method_definition", _) if !has_keyword(member, "set") => {
                    class.members.push((name.into(), self.expression(member)))
                }
                (_, Some(value)) if has_keyword(member, "static") => {
                    class.members.push((name.into(), self.expression(value)))
                }
                (_, Some(value)) => initializers.push(own(name).assigned(self.expression(value))),
                _ => {}
            }
        }
        let mut constructor = constructor.unwrap_or_else(|| {
            let rest = || vec![Item { span, key: Key::SpreadList, value: Expr::name("arguments", span) }];
            let inherit =
                Expr::name("super", span).field(CONSTRUCTOR, span).call(Listing { span, items: rest() }, span);
            let body = base.map(|_| Stmt::Expr(inherit)).into_iter().collect();
            Function { span, parameters: rest(), body, receiver: Receiver::This, is_getter: false }
        });
        let start = constructor.body.iter().position(calls_super).map_or(0, |it| it + 1);
        constructor.body.splice(start..start, shorthands.into_iter().chain(initializers));
        class.members.push((CONSTRUCTOR.into(), Expr::new(Term::Function(constructor.into()), span)));
        class
    }

    fn key(&self, node: Node) -> Expr {
        match node.kind() {
            "string" => self.expression(node),
            "computed_property_name" => self.optional(first_child(node), self.source.span(node)),
            _ => self.source.word(node),
        }
    }

    fn item(&self, node: Node) -> Item {
        let span = self.source.span(node);
        let named = |field| Key::Named(self.key(node.child_by_field_name(field).unwrap_or(node)));
        let (key, value) = match node.kind() {
            "spread_element" | "rest_pattern" => (Key::SpreadList, self.optional(first_child(node), span)),
            "pair" | "pair_pattern" => (named("key"), self.part(node, "value")),
            "method_definition" => (named("name"), self.expression(node)),
            "object_assignment_pattern" => (named("left"), self.expression(node)),
            kind if kind.starts_with("shorthand") => (Key::Named(self.source.word(node)), self.expression(node)),
            _ => (Key::None, self.expression(node)),
        };
        Item { span, key, value }
    }

    fn listing(&self, node: Node) -> Listing {
        Listing { span: self.source.span(node), items: children(node).into_iter().map(|it| self.item(it)).collect() }
    }

    fn call(&self, node: Node) -> Expr {
        let (span, is_new) = (self.source.span(node), node.kind() == "new_expression");
        let arguments = node.child_by_field_name("arguments");
        if let Some(text) = arguments.filter(|it| it.kind() == "template_string") {
            let is_plain = self.source.text_of(node, "function").ends_with("interpolate");
            return if is_plain { self.string(text) } else { Expr::new(Term::Opaque(vec![self.string(text)]), span) };
        }
        let mut callee = self.part(node, if is_new { "constructor" } else { "function" });
        if callee.bound_name().is_some_and(|name| name == "super") {
            let place = callee.span;
            callee = callee.field(CONSTRUCTOR, place);
        }
        callee.call(arguments.map(|it| self.listing(it)).unwrap_or_default(), span)
    }

    fn string(&self, node: Node) -> Expr {
        let (span, mut parts, mut text) = (self.source.span(node), Vec::new(), Text::default());
        let mut start = node.start_byte() + 1;
        let is_template = node.kind() == "template_string";
        let inner = if is_template { children(node) } else { Vec::new() };
        for hole in inner.into_iter().filter(|it| it.kind() == "template_substitution") {
            self.source.push_characters(&mut text, start..hole.start_byte(), false, &[]);
            parts.push(Expr::literal(Value::text(std::mem::take(&mut text), span)));
            parts.push(self.optional(first_child(hole), span));
            start = hole.end_byte();
        }
        self.source.push_characters(&mut text, start..node.end_byte() - 1, false, &[]);
        template(parts, text, span)
    }
}

impl Language for TypeScript<'_> {
    fn source(&self) -> &Source<'_> {
        self.source
    }

    fn unnested(&self, node: Node) -> Expr {
        let (span, part) = (self.source.span(node), |field| self.part(node, field));
        let operator = || self.source.text_of(node, "operator");
        let term = match node.kind() {
            "null" | "undefined" => return Expr::null(span),
            "identifier" | "type_identifier" | "this" | "super" | "import" => Term::Name(self.source.text(node).into()),
            "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
                Term::Name(self.source.text(node).into())
            }
            "string" | "template_string" => return self.string(node),
            "number" => return self.source.number(node),
            kind @ ("true" | "false") => Term::Literal(Value::bool(kind == "true", span)),
            "member_expression" => return part("object").field(self.source.text_of(node, "property"), span),
            "subscript_expression" => Term::Index(part("object").into(), part("index").into()),
            "call_expression" | "new_expression" => return self.call(node),
            "array" | "array_pattern" => Term::List(self.listing(node).into()),
            "object" | "object_pattern" => Term::Object(self.listing(node).into()),
            "parenthesized_expression"
            | "await_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression" => return self.optional(first_child(node), span),
            "type_assertion" => return self.optional(children(node).pop(), span),
            "arrow_function" | "function_expression" | "function_declaration" | "method_definition" => {
                Term::Function(self.function(node).into())
            }
            "class" | "class_declaration" | "abstract_class_declaration" => Term::Class(self.class(node).into()),
            "binary_expression" => return Expr::binary(operator(), part("left"), part("right"), span),
            "unary_expression" if operator() == "!" => Term::Not(part("argument").into()),
            "unary_expression" if operator() == "delete" => {
                Term::Assign(part("argument").into(), Expr::null(span).into())
            }
            "update_expression" => Term::Assign(part("argument").into(), Expr::unknown(span).into()),
            "ternary_expression" => Term::Choice([part("condition"), part("consequence"), part("alternative")].into()),
            "assignment_expression" => Term::Assign(part("left").into(), part("right").into()),
            "augmented_assignment_expression" => {
                let value = Expr::binary(operator().trim_end_matches('='), part("left"), part("right"), span);
                Term::Assign(part("left").into(), value.into())
            }
            "assignment_pattern" | "object_assignment_pattern" => {
                return part("left").with_default(Some(part("right")));
            }
            _ => Term::Opaque(children(node).into_iter().map(|it| self.expression(it)).collect()),
        };
        Expr::new(term, span)
    }
}

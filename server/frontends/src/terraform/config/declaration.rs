//! The named things of a module, and what each refers to.

use std::sync::Arc;

use kubestage_syntax::Span;
use kubestage_syntax::hcl::{Attribute, Block, Body, Expr, ExprKind, Step};
use smol_str::{SmolStr, format_smolstr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Resource,
    Data,
    Ephemeral,
    Module,
    Variable,
    Local,
    Output,
    Provider,
}

#[derive(Debug)]
pub struct Declaration {
    pub kind: Kind,
    /// As a reference spells it. Outputs and providers, which have no such form, start with `output.` and `provider.`.
    pub address: SmolStr,
    pub header: Span,
    /// For a local, the `locals` block that holds it.
    pub block: Arc<Block>,
    pub local: Option<Arc<Attribute>>,
    pub references: Vec<Reference>,
}

#[derive(Debug)]
pub struct Reference {
    pub address: SmolStr,
    /// The output, where the reference is to one output of a module.
    pub output: Option<SmolStr>,
    pub span: Span,
    /// The declaration's own argument or block in which it stands.
    pub argument: SmolStr,
}

/// The address that a traversal starts with, and how many of its steps belong to that.
pub fn address_of(name: &str, steps: &[Step]) -> Option<(SmolStr, usize)> {
    let first = steps.first()?.attribute()?;
    match name {
        "count" | "each" | "path" | "self" | "terraform" | "output" | "provider" => None,
        "data" | "ephemeral" => Some((format_smolstr!("{name}.{first}.{}", steps.get(1)?.attribute()?), 2)),
        "resource" => Some((format_smolstr!("{first}.{}", steps.get(1)?.attribute()?), 2)),
        _ => Some((format_smolstr!("{name}.{first}"), 1)),
    }
}

impl Declaration {
    pub fn all_in(block: &Arc<Block>) -> Vec<Declaration> {
        let (first, second) = (block.label(0), block.label(1));
        let (kind, address) = match block.kind.as_str() {
            "resource" => (Kind::Resource, format_smolstr!("{first}.{second}")),
            "data" => (Kind::Data, format_smolstr!("data.{first}.{second}")),
            "ephemeral" => (Kind::Ephemeral, format_smolstr!("ephemeral.{first}.{second}")),
            "module" => (Kind::Module, format_smolstr!("module.{first}")),
            "variable" => (Kind::Variable, format_smolstr!("var.{first}")),
            "output" => (Kind::Output, format_smolstr!("output.{first}")),
            "provider" => match block.body.expr("alias").and_then(Expr::as_literal_str) {
                Some(alias) => (Kind::Provider, format_smolstr!("provider.{first}.{alias}")),
                None => (Kind::Provider, format_smolstr!("provider.{first}")),
            },
            "locals" => return block.body.attributes.iter().map(|local| Declaration::of_local(block, local)).collect(),
            _ => return Vec::new(),
        };
        vec![Declaration::of_block(kind, address, block.clone())]
    }

    /// The type of a resource or a data source.
    pub fn type_name(&self) -> &str {
        self.block.label(0)
    }

    /// The last part of the address.
    pub fn name(&self) -> &str {
        self.address.rsplit('.').next().unwrap_or_default()
    }

    /// Terraform refuses any other, and no reference to it would parse.
    pub fn has_valid_name(&self) -> bool {
        self.address.split('.').all(|part| {
            part.starts_with(|it: char| it.is_alphabetic() || it == '_')
                && part.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '-')
        })
    }

    pub fn is(&self, kind: Kind, type_name: &str) -> bool {
        self.kind == kind && self.type_name() == type_name
    }

    /// Whether it refers to `address` anywhere.
    pub fn names(&self, address: &str) -> bool {
        let of_validation = if self.kind == Kind::Variable { references_in(&self.block.body) } else { Vec::new() };
        self.references.iter().chain(&of_validation).any(|reference| reference.address == address)
    }

    /// The `count` or `for_each` argument.
    pub fn repetition(&self) -> Option<&Attribute> {
        let can_repeat = matches!(self.kind, Kind::Resource | Kind::Data | Kind::Ephemeral | Kind::Module);
        self.block.body.attribute("count").or_else(|| self.block.body.attribute("for_each")).filter(|_| can_repeat)
    }

    /// The `source` of a module call.
    pub fn source(&self) -> Option<&str> {
        self.block.body.expr("source")?.as_literal_str()
    }

    pub fn local_source(&self) -> Option<&str> {
        self.source().filter(|source| ["./", "../"].iter().any(|start| format!("{source}/").starts_with(start)))
    }

    /// With the arguments and the types of block that an override file gives.
    pub fn overridden_by(&self, over: &Arc<Declaration>) -> Arc<Declaration> {
        if self.kind == Kind::Local {
            return over.clone();
        }
        let (mut block, over) = (Block::clone(&self.block), &over.block.body);
        block.body.attributes.retain(|attribute| over.attribute(&attribute.name).is_none());
        block.body.blocks.retain(|nested| over.blocks_of(&nested.kind).next().is_none());
        block.body.attributes.extend(over.attributes.iter().cloned());
        block.body.blocks.extend(over.blocks.iter().cloned());
        Declaration::of_block(self.kind, self.address.clone(), block.into()).into()
    }

    fn of_block(kind: Kind, address: SmolStr, block: Arc<Block>) -> Declaration {
        // What the validation of a variable names orders nothing.
        let mut references = if kind == Kind::Variable { Vec::new() } else { references_in(&block.body) };
        // A provisioner or a postcondition may name its own resource.
        references.retain(|it| {
            it.address != address || !matches!(it.argument.as_str(), "provisioner" | "connection" | "lifecycle")
        });
        Declaration { kind, address, header: block.header, block, local: None, references }
    }

    fn of_local(block: &Arc<Block>, local: &Arc<Attribute>) -> Declaration {
        let mut references = Vec::new();
        collect(&local.value, &local.name, &mut references);
        let address = format_smolstr!("local.{}", local.name);
        Declaration {
            kind: Kind::Local,
            address,
            header: local.name_span,
            block: block.clone(),
            local: Some(local.clone()),
            references,
        }
    }
}

impl Reference {
    /// Whether it decides if or when a module call starts, rather than being an input.
    pub fn is_meta(&self) -> bool {
        matches!(self.argument.as_str(), "count" | "for_each" | "depends_on")
    }
}

pub fn references_in(body: &Body) -> Vec<Reference> {
    let mut references = Vec::new();
    collect_in_body(body, None, &mut references);
    references
}

fn collect_in_body(body: &Body, outer: Option<&SmolStr>, references: &mut Vec<Reference>) {
    for attribute in &body.attributes {
        let names_provider = outer.is_none() && matches!(attribute.name.as_str(), "provider" | "providers");
        if !names_provider && attribute.name != "ignore_changes" {
            collect(&attribute.value, outer.unwrap_or(&attribute.name), references);
        }
    }
    for block in &body.blocks {
        collect_in_body(&block.body, outer.or(Some(&block.kind)), references);
    }
}

fn collect(expr: &Expr, argument: &SmolStr, references: &mut Vec<Reference>) {
    expr.walk(&mut |part| {
        let ExprKind::Variable(name, steps) = &part.kind else { return };
        let Some((address, taken)) = address_of(name, steps) else { return };
        // Terraform follows a literal key to the output behind it, but not a computed one.
        let output = match &steps[taken..] {
            [Step::Attribute(output), ..]
            | [Step::Index(Expr { kind: ExprKind::Literal(_), .. }), Step::Attribute(output), ..] => Some(output),
            _ => None,
        };
        let output = output.filter(|_| name == "module").cloned();
        references.push(Reference { address, output, span: part.span, argument: argument.clone() });
    });
}

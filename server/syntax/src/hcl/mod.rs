//! HCL through tree-sitter, lowered to a small tree of our own.

mod align;
mod ast;
pub mod edit;
mod expression;
mod lower;
mod quirks;
mod recovery;
mod template;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tree_sitter::{Parser, Tree};

use crate::{SourceFile, Span, SyntaxError, Text};
pub use align::align;
pub use ast::{Attribute, Block, Body, Expr, ExprKind, For, Operator, Part, Step};
use lower::Lowerer;

/// A tree-sitter tree is some 80 times the size of its text, so larger texts are refused.
pub const LARGEST_TEXT: usize = 8 << 20;

pub struct Parsed {
    /// After an error, the blocks that could be saved.
    pub body: Body,
    pub error: Option<SyntaxError>,
    /// Kept only for a file that is being edited.
    tree: Mutex<Option<Tree>>,
}

/// Parses a file, starting from the tree of its previous text where there is one.
pub fn parse_file(file: &SourceFile) -> Arc<Parsed> {
    file.parsed(|earlier: Option<(&str, &Parsed)>| {
        let locate = |range| Span::new(file.id, range);
        let old_tree = earlier.and_then(|(old_text, parsed)| {
            let mut tree = parsed.tree.lock().unwrap().take()?;
            tree.edit(&crate::edit::difference(old_text, &file.text));
            Some(tree)
        });
        match parse_body(&file.text, old_tree.as_ref(), &locate) {
            Ok((body, tree)) => Parsed { body, error: None, tree: file.is_unsaved.then_some(tree).into() },
            Err(failure) => {
                let (body, failure) = if file.text.len() > LARGEST_TEXT {
                    (Body::default(), Some(failure))
                } else {
                    recovery::recover(&file.text, &locate)
                };
                Parsed { body, error: failure.map(|it| it.at(&locate)), tree: Mutex::default() }
            }
        }
    })
}

/// Parses text that is a template from start to end, as `templatefile` reads one.
/// The error is `None` for a valid template that the grammar cannot read.
pub fn parse_template(text: &Text) -> Result<Vec<Part>, Option<SyntaxError>> {
    const OPENING: &str = "template = <<KUBESTAGE_END_OF_TEMPLATE\n";
    if !["${", "%{"].iter().any(|marker| text.as_str().contains(marker)) {
        return Ok(vec![Part::Literal(text.clone())]);
    }
    // The grammar has no rule for a bare template, so it is given a heredoc.
    let wrapped = format!("{OPENING}{}\nKUBESTAGE_END_OF_TEMPLATE\n", text.as_str());
    let inside = |offset: usize| offset.saturating_sub(OPENING.len()).min(text.len());
    let locate = |range: Range<usize>| text.span_of(inside(range.start)..inside(range.end));
    let parts = parse_tree(&wrapped, None).and_then(|tree| {
        let mut lowerer = Lowerer::new(&wrapped, &locate);
        let parts = lowerer.bare_template(tree.root_node(), OPENING.len()..OPENING.len() + text.len());
        lowerer.finish(parts)
    });
    parts.map_err(|failure| recovery::confirm(&wrapped, failure).map(|it| it.at(&locate)))
}

struct Failure {
    range: Range<usize>,
    message: String,
    /// The grammar refuses a few valid texts, so such a failure has to be confirmed.
    is_from_grammar: bool,
}

impl Failure {
    fn new(range: Range<usize>, message: &str) -> Failure {
        Failure { range, message: message.into(), is_from_grammar: false }
    }

    fn at(self, locate: &dyn Fn(Range<usize>) -> Span) -> SyntaxError {
        SyntaxError { span: locate(self.range), message: self.message }
    }
}

fn parse_body(
    source: &str,
    old_tree: Option<&Tree>,
    locate: &dyn Fn(Range<usize>) -> Span,
) -> Result<(Body, Tree), Failure> {
    let tree = parse_tree(source, old_tree)?;
    if let Some(failure) = quirks::lone_carriage_return(tree.root_node(), source) {
        return Err(failure);
    }
    let mut lowerer = Lowerer::new(source, locate);
    let body = lowerer.file(tree.root_node());
    Ok((lowerer.finish(body)?, tree))
}

fn parse_tree(source: &str, old_tree: Option<&Tree>) -> Result<Tree, Failure> {
    thread_local! {
        static PARSER: RefCell<Parser> = {
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_hcl::LANGUAGE.into()).expect("the grammar matches its runtime");
            parser.into()
        };
    }
    if source.len() > LARGEST_TEXT {
        return Err(Failure::new(0..0, &format!("it is larger than {} MiB", LARGEST_TEXT >> 20)));
    }
    let parse = |text: &[u8], old_tree| {
        PARSER.with_borrow_mut(|parser| parser.parse(text, old_tree)).expect("parsing is never cancelled")
    };
    let tree = parse(source.as_bytes(), old_tree);
    if !tree.root_node().has_error() {
        return Ok(tree);
    }
    let second = quirks::respelt(source).map(|text| parse(&text, None));
    second.filter(|it| !it.root_node().has_error()).ok_or_else(|| recovery::first_error(tree.root_node(), source))
}

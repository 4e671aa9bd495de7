//! Blocks as values.

use kubestage_syntax::hcl::{Block, Body, ExprKind};
use kubestage_syntax::{Entry, Value};

use super::eval::{Evaluator, members};

const META_ARGUMENTS: [&str; 5] = ["count", "for_each", "depends_on", "provider", "providers"];
const META_BLOCKS: [&str; 3] = ["lifecycle", "provisioner", "connection"];

/// The arguments of a block as a map, with each type of nested block as a list.
pub fn body_value(evaluator: &mut Evaluator, block: &Block) -> Value {
    let is_top_level = !block.labels.is_empty();
    let attributes =
        block.body.attributes.iter().filter(|it| !is_top_level || !META_ARGUMENTS.contains(&it.name.as_str()));
    let mut entries: Vec<Entry> = attributes
        .map(|it| Entry { key: it.name.clone(), key_span: it.name_span, value: evaluator.eval(&it.value) })
        .collect();
    for nested in
        block.body.blocks.iter().filter(|nested| !is_top_level || !META_BLOCKS.contains(&nested.kind.as_str()))
    {
        let key = block_type(nested);
        if entries.iter().all(|entry| entry.key != key) {
            entries.push(Entry {
                key: key.into(),
                key_span: nested.header,
                value: blocks_value(evaluator, &block.body, key),
            });
        }
    }
    Value::map(entries, block.braces)
}

/// The nested blocks of one type, `dynamic` ones expanded.
pub fn blocks_value(evaluator: &mut Evaluator, body: &Body, wanted: &str) -> Value {
    let (mut items, mut open, mut span) = (Vec::new(), false, None);
    for block in body.blocks.iter().filter(|block| block_type(block) == wanted) {
        span.get_or_insert(block.header);
        if block.kind != "dynamic" {
            items.push(body_value(evaluator, block));
            continue;
        }
        let collection = block.body.expr("for_each").map_or(Value::unknown(block.header), |expr| evaluator.eval(expr));
        open |= collection.open || collection.is_unknown();
        let iterator = match block.body.expr("iterator").map(|expr| &expr.kind) {
            Some(ExprKind::Variable(name, _)) => name,
            _ => wanted,
        };
        for (key, value) in members(&collection) {
            let name =
                (iterator.into(), Value::map([Entry::new("key", key), Entry::new("value", value)], block.header));
            items.extend(
                block
                    .body
                    .blocks_of("content")
                    .next()
                    .map(|it| evaluator.with([name], |evaluator| body_value(evaluator, it))),
            );
        }
    }
    Value::list(items, span.unwrap_or_default()).opened(open)
}

fn block_type(block: &Block) -> &str {
    if block.kind == "dynamic" { block.label(0) } else { &block.kind }
}

/// Nested blocks, however they are written: as blocks, as a list of objects, or as one object.
pub fn nested<'v>(arguments: &'v Value, key: &str) -> &'v [Value] {
    arguments
        .get(key)
        .filter(|it| !it.is_null())
        .map_or(&[], |value| value.as_list().unwrap_or(std::slice::from_ref(value)))
}

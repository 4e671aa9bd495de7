use std::path::Path;

use hcl_edit::expr::Expression;
use proptest::prelude::*;

use super::*;
use crate::{FileId, Files, MemoryFileSystem};

fn file(source: &str) -> SourceFile {
    SourceFile::new(FileId(0), Path::new("/main.tf").into(), source.into())
}

fn expression(source: &str) -> Expr {
    let parsed = parse_file(&file(&format!("x = {source}\n")));
    assert_eq!(parsed.error, None, "{source}");
    parsed.body.expr("x").unwrap().clone()
}

/// The expression with its nesting spelt out.
fn shape(expr: &Expr) -> String {
    let steps =
        |steps: &[Step]| steps.iter().filter_map(Step::attribute).map(|it| format!(".{it}")).collect::<String>();
    match &expr.kind {
        ExprKind::Variable(name, selected) => format!("{name}{}", steps(selected)),
        ExprKind::Select(base, selected) => format!("{}{}", shape(base), steps(selected)),
        ExprKind::Not(operand) => format!("(!{})", shape(operand)),
        ExprKind::Negate(operand) => format!("(-{})", shape(operand)),
        ExprKind::Binary(_, operands) => format!("({} # {})", shape(&operands[0]), shape(&operands[1])),
        ExprKind::Conditional(parts) => format!("({} ? {} : {})", shape(&parts[0]), shape(&parts[1]), shape(&parts[2])),
        other => panic!("{other:?}"),
    }
}

fn oracle_shape(expr: &Expression) -> String {
    match expr {
        Expression::Parenthesis(it) => oracle_shape(it.inner()),
        Expression::UnaryOp(it) => format!("({}{})", it.operator.value().as_str(), oracle_shape(&it.expr)),
        Expression::BinaryOp(it) => format!("({} # {})", oracle_shape(&it.lhs_expr), oracle_shape(&it.rhs_expr)),
        Expression::Conditional(it) => {
            format!(
                "({} ? {} : {})",
                oracle_shape(&it.cond_expr),
                oracle_shape(&it.true_expr),
                oracle_shape(&it.false_expr)
            )
        }
        other => other.to_string().trim().to_owned(),
    }
}

fn literals(source: &str) -> Vec<String> {
    fn collect(parts: &[Part]) -> Vec<String> {
        let of_part = |part: &Part| match part {
            Part::Literal(text) => vec![text.as_str().to_owned()],
            Part::Interpolation(_) => Vec::new(),
            Part::If(_, then, otherwise) => [collect(then), collect(otherwise)].concat(),
            Part::For(_, body) => collect(body),
        };
        parts.iter().flat_map(of_part).collect()
    }
    match expression(source).kind {
        ExprKind::Template(parts) => collect(&parts),
        ExprKind::Literal(value) => vec![value.as_str().unwrap().into()],
        other => panic!("{other:?}"),
    }
}

#[test]
fn traversals_bind_tighter_than_operators() {
    assert_eq!(shape(&expression("!var.x")), "(!var.x)");
    assert_eq!(shape(&expression("a + -b.c")), "(a # (-b.c))");
    assert_eq!(shape(&expression("a ? b : c ? d.e : f.g")), "(a ? b : (c ? d.e : f.g))");
}

#[test]
fn literal_text_keeps_its_blanks_and_loses_its_escapes() {
    assert_eq!(literals(r#"" ${a} # ${b} ""#), [" ", " # ", " "]);
    assert_eq!(literals(r#""a\n\"é\u00e9\\ $${x} %%{y} $5 100%""#), ["a\n\"éé\\ ${x} %{y} $5 100%"]);
    assert_eq!(literals("<<-E\n    a: \\n\n\n      # ${x}\n    E"), ["a: \\n\n\n  # ", "\n"]);
    assert_eq!(
        literals("<<E\r\n a\r\n%{ for x in y ~}\r\n  - ${x}\r\n%{ endfor ~}\r\nE"),
        [" a\r\n", "  - ", "\r\n", ""]
    );
}

#[test]
fn valid_corners_of_the_language_are_no_error() {
    for source in [
        "1e3",
        "2E-2",
        "{\n  a = b\n  (c) = d\n}",
        "{\n  a = var.b\n  \"k\" : -1\n}",
        "{ in = 1, if = 2, for = 3 }.if",
        "[for k, v in x : v if k != \"\"]",
        "a.0.b.1",
        "a.0.1",
        "a[*].b[0].*.c",
        "a[ * ].b",
        "provider::kubernetes::manifest_decode(x...)",
        "({ a = 1 })[\"a\"] /* c */",
        "<<E\nE",
        "<<E\nEnd\n E E\nE",
        "f(<<E\n${\"}\"}\nE\n)",
        "\"$\"",
        "\"$$${a}\"",
        "\"${{ a = 1 }.a}\"",
        "[null_resource.a, true_x, format]",
    ] {
        let parsed = parse_file(&file(&format!("x = {source}\n")));
        assert_eq!(parsed.error, None, "{source}");
    }
}

#[test]
fn a_template_file_maps_to_its_own_offsets() {
    let source = "é: ${name}";
    let parts = parse_template(&Text::verbatim(source, Span::new(FileId(0), 0..source.len()))).unwrap();
    let [Part::Literal(text), Part::Interpolation(name)] = &parts[..] else { panic!("{parts:?}") };
    assert_eq!((text.as_str(), &source[name.span.range()]), ("é: ", "name"));
    assert!(parse_template(&Text::computed("a ${ b", Span::default())).is_err());
}

#[test]
fn a_half_typed_block_does_not_swallow_its_neighbours() {
    for broken in ["a = [", "a = \"open", "a =", "dep", "a = {", "a = <<E", "a = var.", "a = f(1,"] {
        let source = format!(
            "locals {{\n}}\nresource \"t\" \"n\" {{\n  b = 1\n  {broken}\n  c = 2\n}}\n\nmodule \"m\" {{\n  d = \"x\"\n}}\n"
        );
        let parsed = parse_file(&file(&source));
        let blocks: Vec<_> = parsed.body.blocks.iter().map(|block| (block.kind.as_str(), block.is_broken)).collect();
        assert_eq!(blocks, [("locals", false), ("resource", true), ("module", false)], "{broken}");
        let line = source[..parsed.error.as_ref().unwrap().span.start as usize].matches('\n').count() + 1;
        assert!((3..=7).contains(&line), "{broken}: line {line}");
    }
}

#[test]
fn edits_follow_the_layout_that_is_there() {
    let edited = |source: &str| {
        let file = file(source);
        let block = &parse_file(&file).body.blocks[0];
        let edit = match block.body.expr("l") {
            Some(list) => edit::append_to_list(&file, list, "z"),
            None => edit::append_to_block(&file, block, "l = [z]"),
        };
        crate::edit::apply(source, [&edit])
    };
    for (before, after) in [
        ("b {}", "b {\n  l = [z]\n}"),
        ("b { a = 1 }", "b {\n  a = 1\n\n  l = [z]\n}"),
        ("b {\r\n\ta = 1 # c\r\n\r\n}", "b {\r\n\ta = 1 # c\r\n\r\n\tl = [z]\r\n}"),
        ("b {\n  l = []\n}", "b {\n  l = [z]\n}"),
        ("b {\n  l = [a] # c\n}", "b {\n  l = [a, z] # c\n}"),
        ("b {\n  l = [\n    # c\n  ]\n}", "b {\n  l = [\n    # c\n    z\n  ]\n}"),
        ("b {\n  l = [\n    a, # c\n  ]\n}", "b {\n  l = [\n    a, # c\n    z,\n  ]\n}"),
        ("b {\n  l = [\n    a\n  ]\n}", "b {\n  l = [\n    a,\n    z\n  ]\n}"),
        ("b {\n  l = [\n    a # c\n  ]\n}", "b {\n  l = [\n    z,\n    a # c\n  ]\n}"),
    ] {
        assert_eq!(edited(before), after);
    }
}

fn operator_chains() -> impl Strategy<Value = String> {
    let operator = prop::sample::select(["||", "&&", "==", "!=", "<", ">=", "+", "-", "*", "/", "%"].to_vec());
    "[!-]?[abc](\\.[xy]){0,2}".prop_recursive(4, 16, 3, move |inner| {
        prop_oneof![
            4 => (inner.clone(), operator.clone(), inner.clone()).prop_map(|(a, operator, b)| format!("{a} {operator} {b}")),
            1 => (inner.clone(), inner.clone(), inner.clone()).prop_map(|(a, b, c)| format!("{a} ? {b} : {c}")),
            1 => inner.prop_map(|a| format!("({a})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn operators_nest_as_in_hcl_edit(source in operator_chains()) {
        prop_assert_eq!(shape(&expression(&source)), oracle_shape(&source.parse().unwrap()));
    }

    #[test]
    fn a_quoted_string_reads_back_as_itself(text in "[a$%{}\"\\\\\n\té ]{0,10}") {
        prop_assert_eq!(literals(&edit::quote(&text)), [text]);
    }

    #[test]
    fn parsing_from_the_previous_tree_equals_a_fresh_parse(
        edits in prop::collection::vec((0usize..120, 0usize..4, "[a-c1 \n\"{}\\[\\]$=<E,.é]{0,3}"), 1..6),
    ) {
        let mut source = String::from("resource \"a\" \"b\" {\n  c = [1, \"x${y}\"]\n  d = <<E\n é ${z}\nE\n}\nlocals {\n  e = { f = !g.h }\n}\n");
        let mut files = Files::new(Arc::new(MemoryFileSystem::default()));
        for (start, length, inserted) in [(0, 0, String::new())].into_iter().chain(edits) {
            source.replace_range(source.floor_char_boundary(start)..source.floor_char_boundary(start + length), &inserted);
            let id = files.set_unsaved(Path::new("/main.tf"), source.clone());
            let (edited, fresh) = (parse_file(&files.get(id).unwrap()), parse_file(&SourceFile::new(id, files.path(id), source.clone())));
            prop_assert_eq!(format!("{:?}", (&edited.body, &edited.error)), format!("{:?}", (&fresh.body, &fresh.error)));
        }
    }
}

#[test]
fn exponents_and_spaced_splats_are_read() {
    for (source, value) in [("1e3", 1000.0), ("2E-2", 0.02), ("15e+1", 150.0)] {
        assert!(matches!(expression(source).kind, ExprKind::Literal(it) if it.as_float() == Some(value)), "{source}");
    }
    let ExprKind::Tuple(items) = expression("[a1e3[ * ].b, \"1e3 [ * ]\"]").kind else { panic!("not a tuple") };
    assert!(matches!(&items[0].kind, ExprKind::Variable(name, steps)
        if name == "a1e3" && matches!(steps[..], [Step::Splat(_)])));
    assert_eq!(items[1].as_literal_str(), Some("1e3 [ * ]"));
}

#[test]
fn a_lone_carriage_return_is_an_error_outside_comments() {
    let error = |source: &str| parse_file(&file(source)).error.clone().map(|it| it.message);
    for source in ["locals {\r  a = 1\r}\r", "a = 1\r\r\nb = 2\n", "a = <<E\nx\ry\nE\n"] {
        assert_eq!(
            error(source).as_deref(),
            Some("a line must end in LF or CRLF, and this is a lone CR"),
            "{source:?}"
        );
    }
    assert_eq!(error("# a\rb\r\n/* \r */\r\na = 1\r\n"), None);
}

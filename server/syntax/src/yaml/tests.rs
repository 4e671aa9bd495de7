use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{Data, Symbol};

fn documents(source: &str) -> Vec<Document> {
    parse_file(FileId(0), source, Dialect::Kubectl, None)
}

fn json_of(source: &str, dialect: Dialect) -> serde_json::Value {
    parse_file(FileId(0), source, dialect, None)[0].value.to_json().unwrap()
}

/// Parses `source` with a hole in place of each `§`.
fn with_holes(source: &str) -> Value {
    let mut text = Text::default();
    for (index, part) in source.split('§').enumerate() {
        if index > 0 {
            text.push_hole(Symbol(3), Span::default());
        }
        text.push_computed(part, Span::default());
    }
    let document = parse(&text, Dialect::Kubectl).remove(0);
    assert_eq!(document.error, None);
    document.value
}

#[test]
fn an_alias_as_a_key_needs_no_space_before_its_colon() {
    let source = "name: &app shop\npods:\n  *app:\n    port: 1\nports:\n  *app: 2\n";
    let expected = json!({"name": "shop", "pods": {"shop": {"port": 1}}, "ports": {"shop": 2}});
    assert_eq!(json_of(source, Dialect::Kustomize), expected);
    assert!(documents("pods:\n  *app: 1\n")[0].error.is_some());
}

#[test]
fn scalars_are_typed_as_kubectl_types_them() {
    let source = "[yes, yEs, Off, 0644, 0o644, 0x1f, 0b11, 1_000, 089, 1e3, .5, 22:22, 1.2.3, 2024-05-01, '1', !!str 2, ~, -inf]";
    let expected = json!([
        true,
        "yEs",
        false,
        420,
        420,
        31,
        3,
        1000,
        89.0,
        1e3,
        0.5,
        "22:22",
        "1.2.3",
        "2024-05-01",
        "1",
        "2",
        null,
        "-inf"
    ]);
    assert_eq!(json_of(source, Dialect::Kubectl), expected);
    assert_eq!(json_of("[yes, n, true]", Dialect::Kustomize), json!(["yes", "n", true]));
}

#[test]
fn merges_and_repeated_keys_follow_the_dialect() {
    let source = "- &base {a: 1, b: 1}\n- {a: 2, <<: *base, b: 2}\n";
    assert_eq!(json_of(source, Dialect::Kubectl)[1], json!({"a": 1, "b": 2}));
    assert_eq!(json_of(source, Dialect::Kustomize)[1], json!({"a": 2, "b": 2}));
    assert_eq!(json_of("a: 1\na: 2", Dialect::Kubectl), json!({"a": 2}));
    assert_eq!(json_of("on: 1\n9000: 2", Dialect::Kubectl), json!({"true": 1, "9000": 2}));
    assert!(parse_file(FileId(0), "a: 1\na: 2", Dialect::Kustomize, None)[0].error.is_some());
}

#[test]
fn takes_what_only_gos_parser_takes() {
    let source = "a: \"b\"#c\nd: [e]#f\ng: |-#h\n  i\nj: \"k\\'l\\'\"\nm:\tp\t# o\n...\nrest: [";
    assert_eq!(json_of(source, Dialect::Kubectl), json!({"a": "b", "d": ["e"], "g": "i", "j": "k'l'", "m": "p"}));
    assert!(documents(source)[0].error.is_none());
}

#[test]
fn only_the_tags_of_other_scalars_give_no_string() {
    let source = "[!x 12, ! 12, !!binary 1234, !!int '12', !!bool 'true']";
    assert_eq!(json_of(source, Dialect::Kubectl), json!(["12", "12", "1234", 12, true]));
}

#[test]
fn json_objects_in_a_row_are_documents() {
    let parsed = documents("{\n\t\"a\": \"\\ud83d\\ude00 \\/\"}{\"b\": 1}\n{\"c\": 2}\n");
    let values: Vec<_> = parsed.iter().map(|it| it.value.to_json().unwrap()).collect();
    assert_eq!(values, [json!({"a": "😀 /"}), json!({"b": 1}), json!({"c": 2})]);
}

#[test]
fn a_file_of_manifests_is_refused_where_kubectl_refuses_it() {
    let is_refused = |source, dialect| first_error(FileId(0), source, &documents(source), dialect).is_some();
    for source in ["a: 1\n--- {b: 1}", "a: 1\n----\n", "%YAML 1.1\n---\na: 1", "a: .inf", "a:\n\tb: 1", "a\0:\0"] {
        assert!(is_refused(source, Dialect::Kubectl) && is_refused(source, Dialect::Kustomize), "{source}");
    }
    assert!(is_refused("--- !!map\na: 1", Dialect::Kubectl) && !is_refused("--- !!map\na: 1", Dialect::Kustomize));
    assert!(is_refused("a: [{9000: b}]", Dialect::Kustomize) && !is_refused("{'9000': b, on: c}", Dialect::Kustomize));
    assert!(!is_refused("--- # a\r\na: 1\r\n---\t\r\n---", Dialect::Kubectl));
}

#[test]
fn spans_cover_exactly_their_text() {
    let source = "é: 1\r\n---\r\nspec:\r\n  ports: [80, 443]  # web\r\n  note: |\r\n    two\r\n\r\nempty:\r\nlast: 'x'";
    let root = &documents(source)[1].value;
    let text = |path: &[&str]| &source[root.dig(path).unwrap().span.range()];
    assert_eq!(text(&["spec", "ports"]), "[80, 443]");
    assert!(text(&["spec"]).starts_with("ports") && text(&["spec"]).ends_with("two"));
    assert_eq!(text(&["empty"]), "empty");
    assert_eq!(text(&["last"]), "'x'");
}

#[test]
fn a_half_typed_line_costs_only_itself() {
    for broken in ["  repl", "  a: [1,", "     deep: 1", "  {{- if .Values.x }}"] {
        let source = format!("kind: A\nspec:\n  size: 1\n{broken}\n  name: b\n---\nkind: B\n");
        let parsed = documents(&source);
        assert!(parsed[0].error.is_some(), "{broken}");
        assert_eq!(parsed[0].value.str_at(&["kind"]), Some("A"), "{broken}");
        assert!(parsed[0].value.get("spec").unwrap().open, "{broken}");
        assert_eq!(parsed[1].value.str_at(&["kind"]), Some("B"));
    }
}

#[test]
fn holes_hide_only_what_they_stand_for() {
    let value =
        with_holes("kind: A\nmetadata:\n  name: a-§\n  namespace: §\nspec:\n  a: 1\n  §\nlabels:\n  §\nz: {§: 1}\n");
    assert_eq!(value.str_at(&["kind"]), Some("A"));
    assert!(value.dig(&["metadata", "name"]).unwrap().is_unknown());
    assert!(matches!(value.dig(&["metadata", "namespace"]).unwrap().data, Data::Unknown(Symbol(3))));
    assert!(!value.get("metadata").unwrap().open && value.get("spec").unwrap().open && value.get("z").unwrap().open);
    assert!(value.get("labels").unwrap().is_unknown());
    assert!(with_holes("a: |\n  text\n  §\nb: 1").get("a").unwrap().is_unknown());
    assert!(with_holes("§\n").is_unknown());
}

#[test]
fn encoding_as_json_and_decoding_keeps_unknowns() {
    let mut text = Text::default();
    text.push_json(&with_holes("a: §\nb:\n  c: x§\n  §\nd: [1]"));
    let value = parse(&text, Dialect::Kubectl).remove(0).value;
    assert!(value.get("a").unwrap().is_unknown() && value.dig(&["b", "c"]).unwrap().is_unknown());
    assert!(value.get("b").unwrap().open && value.get("d").unwrap().is_fully_known());
}

#[test]
fn nesting_and_alias_expansion_are_limited() {
    let mut bomb = String::from("a0: &a0 [x, x, x, x, x, x, x, x, x]\n");
    for level in 1..12 {
        bomb += &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", "));
    }
    for source in [bomb, "[".repeat(220) + &"]".repeat(220), "a: &a [*a]".into()] {
        let document = documents(&source).remove(0);
        assert!(document.error.unwrap().message.contains("more than"));
        assert!(document.value.is_unknown());
    }
}

fn json_values() -> impl Strategy<Value = serde_json::Value> {
    let leaf = prop_oneof![Just(json!(null)), any::<bool>().prop_map(Into::into), any::<i32>().prop_map(Into::into)];
    prop_oneof![leaf, "s[ -~é\n]{0,12}".prop_map(Into::into)].prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Into::into),
            prop::collection::btree_map("k[a-z]{1,3}", inner, 0..4).prop_map(|it| it.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn reads_what_libyaml_writes(value in json_values()) {
        prop_assert_eq!(json_of(&serde_yaml::to_string(&value).unwrap(), Dialect::Kubectl), value);
    }

    #[test]
    fn reusing_documents_equals_a_fresh_parse(
        old in prop::collection::vec("[ab]: [\\[é1'|&*]\n?( - é\n)?", 0..5),
        inserted in "(---\n|[ab:\\- \n\t\"{]){0,8}",
        position in 0usize..5,
    ) {
        let mut new = old.clone();
        new.insert(position.min(old.len()), inserted);
        let (old, new) = (old.join("\n---\n"), new.join("\n---\n"));
        let reused = parse_file(FileId(0), &new, Dialect::Kubectl, Some((&old, &documents(&old))));
        prop_assert_eq!(format!("{reused:?}"), format!("{:?}", documents(&new)));
    }
}

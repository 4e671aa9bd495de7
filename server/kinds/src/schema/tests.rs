use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{FileId, Symbol, Text};

use super::*;
use crate::{Definition, Gvk, Release, Scope, Sending};

/// Parses `source` with a hole in place of each `§`.
fn parse(source: &str) -> Value {
    let mut text = Text::default();
    for (index, part) in source.split('§').enumerate() {
        if index > 0 {
            text.push_hole(Symbol::ANONYMOUS, Span::default());
        }
        text.push_verbatim(part, Span::new(FileId(0), text.len()..text.len() + part.len()));
    }
    let document = yaml::parse(&text, Dialect::Kubectl).remove(0);
    assert_eq!(document.error, None);
    document.value
}

fn crd(spec: &str) -> String {
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: as.example.org}},
          spec: {{group: example.org, scope: Namespaced, names: {{kind: A, plural: as}},
            versions: [{{name: v1, served: true, storage: true,
              schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec} }} }} }} }}] }} }}"
    )
}

fn judge(object: &Value, schema: &Schema, sending: Sending, release: Release) -> Vec<String> {
    let request = Request { gvk: &Gvk::of(object).unwrap(), scope: Some(Scope::Namespaced), sending, release };
    validate(object, schema, &request).into_iter().map(|fault| fault.message).collect()
}

pub(super) fn custom(schema: &str, spec: &str, sending: Sending) -> Vec<String> {
    let definition = Definition::from_crd(&parse(&crd(schema))).unwrap();
    let object = parse(&format!("apiVersion: example.org/v1\nkind: A\nmetadata: {{name: a}}\nspec: {spec}"));
    judge(&object, definition.schema("v1").unwrap(), sending, Release::NEWEST)
}

fn builtin_in(release: Release, source: &str) -> Vec<String> {
    let object = parse(source);
    judge(&object, Schema::builtin(&Gvk::of(&object).unwrap()).unwrap(), Sending::CLIENT_SIDE, release)
}

fn builtin(source: &str) -> Vec<String> {
    builtin_in(Release::NEWEST, source)
}

const NONE: [&str; 0] = [];
const POOL: &str = "{type: object, required: [size], properties: {size: {type: integer}, tag: {type: string}}}";

#[test]
fn an_unknown_value_passes_and_hides_no_sibling() {
    assert_eq!(
        custom(POOL, "{size: §, tag: 1}", Sending::CREATE),
        ["`spec.tag` must be a string, not a number. Put it in quotes."]
    );
    assert_eq!(custom(POOL, "\n  §\n  tag: a", Sending::CREATE), NONE);
    let exclusive =
        "{type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}";
    assert_eq!(custom(exclusive, "{a: x, b: §}", Sending::CREATE), NONE);
    assert_eq!(custom(exclusive, "{a: x, b: z}", Sending::CREATE), ["`spec` may have only one of `a` or `b`."]);
    assert_eq!(custom("{type: object, properties: §}", "{anything: 1}", Sending::CREATE), NONE);
}

#[test]
fn placeholders_patches_and_encrypted_objects_pass() {
    for size in ["'${SIZE}'", "$(SIZE)", "$SIZE", "'{{ size }}'", "<size>", "__SIZE__", "'{SIZE}'", "SIZE"] {
        assert_eq!(custom(POOL, &format!("{{size: {size}}}"), Sending::CREATE), NONE, "{size}");
    }
    assert_eq!(custom(POOL, "{$patch: replace, tag: 1}", Sending::CREATE), NONE);
    assert_eq!(builtin("{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: '!'}, sops: {mac: x}}"), NONE);
}

#[test]
fn the_verdict_follows_the_way_of_sending() {
    let converting = Sending { converts_scalars: true, drops_nulls: true, ..Sending::SERVER_SIDE };
    assert_eq!(custom(POOL, "{size: '3', tag: 12}", converting), NONE);
    assert_eq!(custom(POOL, "{size: three}", converting), ["`spec.size` must be an integer, not a string."]);
    assert_eq!(custom(POOL, "{size: 3, other: null}", converting), ["`spec.other` is not a known field."]);
    assert_eq!(custom(POOL, "{size: 3, other: null, tag: null}", Sending::CLIENT_SIDE), NONE);
    assert_eq!(custom(POOL, "{size: 3, tag: null}", Sending::SERVER_SIDE), ["`spec.tag` must be a string, not null."]);
}

#[test]
fn a_misspelt_required_field_is_one_fault() {
    assert_eq!(custom(POOL, "{szie: 3}", Sending::CREATE), ["`spec.szie` is not a known field. Did you mean `size`?"]);
}

#[test]
fn long_lists_are_checked_for_repeats_too() {
    let items: Vec<String> = (0..500).chain([7]).map(|id| format!("{{id: {id}}}")).collect();
    let schema = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id],
        items: {type: object, required: [id], properties: {id: {type: integer}}}}";
    let faults = custom(schema, &format!("[{}]", items.join(",")), Sending::CREATE);
    assert_eq!(faults, ["`spec[500]` has the same `id` as item 7."]);
}

#[test]
fn defaults_that_multiply_are_cut_short() {
    let nest = |inner: String, _| {
        format!(
            "{{type: array, default: [{{}}, {{}}, {{}}, {{}}], items: {{type: object, properties: {{a: {inner} }} }} }}"
        )
    };
    let schema = (0..30).fold("{type: string}".to_owned(), nest);
    assert_eq!(custom(&schema, "[{}, 1]", Sending::CREATE), ["`spec[1]` must be a map, not a number."]);
}

#[test]
fn a_removed_field_depends_on_the_release() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a},
        spec: {containers: [{name: a, image: a}], resourceClaims: [{name: a, source: {resourceClaimName: a}}]}}";
    assert_eq!(builtin_in(Release(30), pod), NONE);
    assert_eq!(builtin(pod), ["`spec.resourceClaims[0].source` is not a known field after Kubernetes 1.30."]);
}

#[test]
fn a_crd_is_held_to_the_servers_demands() {
    let refused = [
        ("{type: array}", "items` is required"),
        ("{type: string, anyOf: [{type: string}]}", "inside `allOf`"),
        ("{type: array, items: {type: string}, uniqueItems: true}", "not supported"),
        ("{type: object, properties: {a: {type: string}}, default: {b: 1}}", "not a known field"),
        ("{type: integer, default: 1, x-kubernetes-validations: [{rule: self > 1}]}", "breaks a rule"),
        ("{type: integer, x-kubernetes-validations: [{rule: self >}]}", "not valid CEL"),
        ("{type: object, x-kubernetes-validations: [{rule: has(self.size)}]}", "does not declare"),
    ];
    for (schema, problem) in refused {
        let faults = builtin(&crd(schema));
        assert!(faults.len() == 1 && faults[0].contains(problem), "{schema}: {faults:?}");
    }
    assert_eq!(builtin(&crd("{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}")), NONE);
    assert_eq!(builtin(&crd("{type: §, default: 1}")), NONE);
}

#[test]
fn definitions_of_one_parsed_crd_share_their_schema() {
    let source = crd(POOL);
    let crd = parse(&source);
    let [first, second] = [(); 2].map(|()| Definition::from_crd(&crd).unwrap());
    assert!(std::ptr::eq(first.schema("v1").unwrap(), second.schema("v1").unwrap()));
    let size = first.schema("v1").unwrap().member("spec").unwrap().property("size").unwrap();
    assert_eq!(&source[size.span.unwrap().range()], "size");
}

#[test]
fn an_object_is_remembered_only_for_its_own_content_schema_and_request() {
    let accepted = Accepted::default();
    let is_accepted = |schema: &Definition, spec: &str, sending| {
        let object = parse(&format!("apiVersion: example.org/v1\nkind: A\nmetadata: {{name: a}}\nspec: {spec}"));
        let request = Request { gvk: &Gvk::of(&object).unwrap(), scope: None, sending, release: Release::NEWEST };
        accepted.validate(&object, schema.schema("v1").unwrap(), &request).is_empty()
    };
    let of_type = |kind| Definition::from_crd(&parse(&crd(&format!("{{type: {kind}}}")))).unwrap();
    let (integers, converting) = (of_type("integer"), Sending { converts_scalars: true, ..Sending::CREATE });
    for _ in 0..2 {
        assert!(is_accepted(&integers, "1", Sending::CREATE) && is_accepted(&integers, "'1'", converting));
        assert!(!is_accepted(&integers, "'1'", Sending::CREATE) && !is_accepted(&integers, "true", Sending::CREATE));
        assert!(is_accepted(&of_type("string"), "a", Sending::CREATE));
        assert!(!is_accepted(&of_type("boolean"), "a", Sending::CREATE));
    }
}

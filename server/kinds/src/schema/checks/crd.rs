//! What the API server demands of a CRD, and of the schema in it.

use kubestage_syntax::Value;

use super::{check_format, forbid, is_set, is_unset, require};
use crate::Sending;
use crate::schema::decode::Decoder;
use crate::schema::fault::{Fault, Place, alternatives};
use crate::schema::library::Library;
use crate::schema::validate::{Request, Validator};
use crate::schema::{Child, Format, cel, is_true, items_at, pattern};

const TYPES: [&str; 6] = ["object", "array", "string", "integer", "number", "boolean"];
const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const RULES: &str = "x-kubernetes-validations";

pub fn definition(validator: &mut Validator, crd: &Place) {
    let Some(spec) = crd.get("spec") else { return };
    names(validator, crd, &spec);
    if is_true(spec.value, "preserveUnknownFields") {
        forbid(validator, &spec, "preserveUnknownFields", &format!("to be true: set `{PRESERVE}` in the schema"));
    }
    spec.each(&["conversion"], &mut |conversion| match conversion.value.str_at(&["strategy"]) {
        Some("Webhook") => require(validator, conversion, "webhook"),
        Some("None") if conversion.value.dig(&["webhook", "clientConfig"]).is_some() => {
            forbid(validator, conversion, "webhook", "with the strategy `None`");
        }
        _ => {}
    });
    let Some(versions) = spec.get("versions").filter(|it| !it.value.items().is_empty()) else { return };
    let stored = versions.value.items().iter().filter(|it| is_true(it, "storage")).count();
    let is_hidden = |version: &Value| version.lookup(["storage"]).is_some_and(|it| it.as_bool().is_none());
    if stored > 1 || stored == 0 && !versions.value.open && !versions.value.items().iter().any(is_hidden) {
        validator.report(versions.fault("must have exactly one version with `storage: true`."));
    }
    versions.each(&["*", "schema", "openAPIV3Schema"], &mut |root| {
        root_node(validator, root);
        node(validator, root);
    });
}

fn names(validator: &mut Validator, crd: &Place, spec: &Place) {
    spec.each(&["names", "kind"], &mut |kind| {
        if kind
            .value
            .as_str()
            .is_some_and(|it| !it.is_empty() && !Format::DnsLabelFromLetter.accepts(&it.to_lowercase()))
        {
            validator.report(kind.fault("must be letters and digits, with a letter first."));
        }
    });
    let Some(field) = spec.get("group") else { return };
    let Some(group) = field.value.as_str().filter(|it| !it.is_empty()) else { return };
    if !group.contains('.') {
        validator.report(field.fault("must be a domain with at least one dot."));
    }
    const APPROVAL: &str = "api-approved.kubernetes.io";
    let is_protected = ["k8s.io", "kubernetes.io"]
        .iter()
        .filter_map(|it| group.strip_suffix(it))
        .any(|it| it.is_empty() || it.ends_with('.'));
    if is_protected && crd.value.lookup(["metadata", "annotations", APPROVAL]).is_none() {
        validator.report(field.fault(format!("belongs to Kubernetes, so the CRD needs the annotation `{APPROVAL}`.")));
    }
    let Some(plural) = spec.value.str_at(&["names", "plural"]) else { return };
    crd.each(&["metadata", "name"], &mut |name| {
        if name.value.as_str().is_some_and(|it| it.split_once('.') != Some((plural, group))) {
            validator.report(name.fault(format!("must be the plural and the group: `{plural}.{group}`.")));
        } else {
            check_format(validator, name, Format::DnsSubdomain);
        }
    });
}

fn root_node(validator: &mut Validator, root: &Place) {
    if let Some(kind) = root.get("type").filter(|it| it.value.as_str().is_some_and(|it| it != "object")) {
        validator.report(kind.fault("must be `object` at the root."));
    }
    forbid(validator, root, "additionalProperties", "at the root");
    root.each(&["properties", "metadata", "properties"], &mut |fields| {
        for (_, field) in fields.entries().filter(|(key, _)| !matches!(*key, "name" | "generateName")) {
            validator.report(
                field.key_fault("is not allowed: of `metadata`, a schema may narrow only `name` and `generateName`."),
            );
        }
    });
}

/// A node that gives structure, unlike the branches of a combinator.
fn node(validator: &mut Validator, place: &Place) {
    let schema = place.value;
    if schema.as_map().is_none() {
        return;
    }
    let reported = validator.faults.len();
    let may_be_true = |key| schema.get(key).is_some_and(|it| it.as_bool() != Some(false));
    match schema.str_at(&["type"]) {
        Some("array") => require(validator, place, "items"),
        _ if may_be_true(INT_OR_STRING) || may_be_true(PRESERVE) => {}
        _ => require(validator, place, "type"),
    }
    if let Some(flag) = place.get(PRESERVE).filter(|it| it.value.as_bool() == Some(false)) {
        validator.report(flag.fault("must be true, or left out."));
    }
    let has_properties = schema.get("properties").is_some_and(|it| !it.entries().is_empty());
    if has_properties && !is_true(schema, "additionalProperties") {
        forbid(validator, place, "additionalProperties", "beside `properties`");
    }
    keywords(validator, place);
    list_type(validator, place);
    place.each(&["properties"], &mut |fields| fields.entries().for_each(|(_, field)| node(validator, &field)));
    for key in ["items", "additionalProperties"] {
        place.each(&[key], &mut |child| node(validator, child));
    }
    if validator.faults.len() == reported && (is_set(schema, "default") || is_set(schema, RULES)) {
        default_and_rules(validator, place);
    }
}

/// What holds in every node.
fn keywords(validator: &mut Validator, place: &Place) {
    for (key, keyword) in place.entries().filter(|(_, it)| !it.value.is_unknown() && !it.value.is_null()) {
        let text = keyword.value.as_str();
        match key {
            "type" if !text.is_some_and(|it| it.is_empty() || TYPES.contains(&it)) => {
                validator.report(keyword.fault(format!("must be {}.", alternatives(TYPES))));
            }
            "pattern" => {
                if let Some(cause) = text.and_then(|it| pattern::translate(it).err()) {
                    validator.report(keyword.fault(format!("is not a regular expression of Go: {cause}.")));
                }
            }
            "uniqueItems" if keyword.value.as_bool() == Some(true) => {
                validator.report(keyword.key_fault(format!("is not supported. Use `{LIST_TYPE}: set`.")));
            }
            "items" if !keyword.value.items().is_empty() => validator.report(keyword.fault("must be one schema.")),
            "$ref" | "definitions" | "dependencies" | "patternProperties" | "additionalItems" | "id"
                if text.is_some() || !keyword.value.entries().is_empty() =>
            {
                validator.report(keyword.key_fault("is not supported in a CRD."));
            }
            "not" => branch(validator, &keyword),
            _ if COMBINATORS.contains(&key) && !names_int_and_string(keyword.value) => {
                keyword.items().for_each(|item| branch(validator, &item));
            }
            _ => {}
        }
    }
}

/// The one use of `type` that a combinator may make.
fn names_int_and_string(branches: &Value) -> bool {
    matches!(branches.items(), [first, second]
        if first.str_at(&["type"]) == Some("integer") && second.str_at(&["type"]) == Some("string"))
}

fn branch(validator: &mut Validator, place: &Place) {
    for key in ["type", "description", "default"] {
        forbid(validator, place, key, "inside `allOf`, `anyOf`, `oneOf` or `not`");
    }
    keywords(validator, place);
    place.each(&["properties"], &mut |fields| fields.entries().for_each(|(_, field)| branch(validator, &field)));
    place.each(&["items"], &mut |items| branch(validator, items));
}

fn list_type(validator: &mut Validator, place: &Place) {
    let Some(kind) = place.get(LIST_TYPE) else {
        if is_unset(place.value, LIST_TYPE) {
            forbid(validator, place, LIST_KEYS, &format!("without `{LIST_TYPE}: map`"));
        }
        return;
    };
    match kind.value.as_str() {
        _ if place.value.str_at(&["type"]).is_some_and(|it| it != "array") => {
            forbid(validator, place, LIST_TYPE, "unless the type is `array`");
        }
        Some("map") => require(validator, place, LIST_KEYS),
        Some("set" | "atomic") | None => {}
        Some(_) => validator.report(kind.fault("must be `atomic`, `set` or `map`.")),
    }
    let Some(item) = place.value.get("items") else { return };
    place.each(&[LIST_KEYS, "*"], &mut |key| {
        let Some(name) = key.value.as_str() else { return };
        let may_be_required = item.lookup(["required"]).is_some_and(|it| !it.is_fully_known())
            || items_at(item, "required").iter().any(|it| it.as_str() == Some(name));
        if item.lookup(["properties", name]).is_none() {
            validator.report(key.fault("is not a property of the items."));
        } else if !may_be_required && item.lookup(["properties", name, "default"]).is_none() {
            validator.report(key.fault("names a property that is neither required nor has a default."));
        }
    });
}

fn default_and_rules(validator: &mut Validator, place: &Place) {
    let is_root = place.parent().is_some_and(|it| it.value.get("openAPIV3Schema").is_some());
    let child = Child::new(place.value, Library::None, false);
    let mut schema = crate::schema::compile::node(&child);
    if let Some(default) = place.get("default").filter(|it| !it.value.is_null() && !schema.is_resource) {
        let request = Request { sending: Sending::CREATE, ..*validator.request };
        let mut decoder = Decoder::new(&request);
        decoder.decode(&default, &schema);
        // The server does not fill in the defaults inside a default.
        let mut trial = Validator::new(&request);
        trial.value(&default, &schema);
        decoder
            .faults
            .into_iter()
            .chain(trial.faults)
            .for_each(|it| validator.report(Fault { declared_at: None, ..it }));
    }
    schema.is_resource |= is_root;
    place.each(&[RULES, "*", "rule"], &mut |rule| {
        if let Some(problem) = rule.value.as_str().and_then(|it| cel::compile_problem(it, &schema)) {
            validator.report(rule.fault(problem));
        }
    });
}

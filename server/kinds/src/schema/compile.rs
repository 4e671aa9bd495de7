//! Compiles one node of an OpenAPI schema.

use kubestage_syntax::{Data, Value};
use smol_str::SmolStr;

use super::library::{self, Library};
use super::{Bound, Child, Format, Identity, Length, Pattern, Property, Rule, Schema, Type, checks, is_true, items_at};

pub(super) fn node(child: &Child) -> Schema {
    let name = referred_name(&child.source).filter(|_| !matches!(child.library, Library::None));
    let source = name.map_or(Some(&child.source), |name| child.library.find(name));
    let Some(source) = source.filter(|source| is_readable(source)) else {
        // `additionalProperties: true` admits any scalar, and no field below it.
        return Schema { preserves_unknown_fields: child.source.as_bool().is_none(), ..unconstrained() };
    };
    let short_name = name.map(library::short_name).unwrap_or_default();
    let is_native = child.is_native || !short_name.is_empty();
    let node = Node { source, child, is_native };
    let kind = node.kind(&short_name);
    if is_native && kind == Type::Any {
        let (source, referrer) = (Some(source.clone()), Some(child.source.clone()));
        return Schema { source, referrer, preserves_unknown_fields: true, ..unconstrained() };
    }
    let definition_notes = if short_name.is_empty() { None } else { library::corrections().get(&short_name) };
    let properties = node.properties(definition_notes);
    let fields = source.get("properties");
    let has_members = fields.is_some() || node.get("additionalProperties").is_some();
    let is_shapeless = kind == Type::Any || is_native && kind == Type::Object && !has_members;
    // A built-in's `required` is not the server's rule.
    let required = if is_native { definition_notes.and_then(|it| it.get("Required")) } else { source.get("required") };
    let branches = |key| items_at(source, key).iter().filter(|_| !is_native).map(|it| node.child(it, None)).collect();
    let alternatives = |key| if source.get(key).is_some_and(|it| it.open) { Vec::new() } else { branches(key) };
    Schema {
        source: Some(source.clone()),
        referrer: Some(child.source.clone()),
        kind,
        is_native,
        is_in_workspace: matches!(child.library, Library::None) && !child.source.span.is_empty(),
        is_nullable: is_native || is_true(source, "nullable"),
        preserves_unknown_fields: is_true(source, "x-kubernetes-preserve-unknown-fields")
            || is_shapeless
            || fields.is_some_and(|it| it.open),
        is_resource: is_true(source, "x-kubernetes-embedded-resource"),
        ignores_status: false,
        serial: 0,
        positions: properties.iter().enumerate().map(|(position, it)| (it.name.clone(), position)).collect(),
        defaulted: (0..properties.len()).filter(|it| !is_native && properties[*it].default.is_some()).collect(),
        properties,
        required: strings(required),
        values: node.nested("additionalProperties").filter(|it| it.source.as_bool() != Some(false)),
        items: node.nested("items"),
        allowed: node.get("enum").filter(|it| it.is_fully_known() && !it.items().is_empty()).cloned(),
        rules: items_at(source, "x-kubernetes-validations").iter().filter_map(Rule::new).collect(),
        format: node.format(),
        pattern: source.str_at(&["pattern"]).map(Pattern::new),
        minimum: node.bound("minimum", "exclusiveMinimum"),
        maximum: node.bound("maximum", "exclusiveMaximum"),
        multiple_of: source.get("multipleOf").and_then(Value::as_float),
        lengths: [("minLength", "maxLength"), ("minItems", "maxItems"), ("minProperties", "maxProperties")]
            .map(|(least, most)| Length { least: node.count(least).unwrap_or(0), most: node.count(most) }),
        identity: node.identity(),
        all_of: branches("allOf"),
        any_of: if only_restates_types(source, kind) { Vec::new() } else { alternatives("anyOf") },
        one_of: alternatives("oneOf"),
        not: source.get("not").filter(|it| !it.is_null()).map(|it| node.child(it, None)),
        definition_notes,
        field_notes: child.notes,
        check: checks::for_definition(&short_name),
    }
}

/// OpenAPI 3.0 wraps a reference in `allOf` to give it a description.
pub(super) fn referred_name(node: &Value) -> Option<&str> {
    let target = if let [only] = items_at(node, "allOf") { only } else { node };
    target.str_at(&["$ref"])?.rsplit('/').next()
}

fn unconstrained() -> Schema {
    Schema { is_nullable: true, ..Schema::default() }
}

/// An unknown keyword could allow what the others refuse.
fn is_readable(node: &Value) -> bool {
    matches!(&node.data, Data::Map(entries)
        if !node.open && entries.iter().all(|it| !it.value.is_unknown() || it.key == "description"))
}

fn only_restates_types(source: &Value, kind: Type) -> bool {
    kind == Type::IntOrString
        && items_at(source, "anyOf").iter().all(|it| it.entries().len() == 1 && it.get("type").is_some())
}

fn strings(list: Option<&Value>) -> Vec<SmolStr> {
    list.map(Value::items).unwrap_or_default().iter().filter_map(Value::as_str).map(SmolStr::new).collect()
}

struct Node<'a> {
    source: &'a Value,
    child: &'a Child,
    is_native: bool,
}

impl Node<'_> {
    /// A keyword of the schema, or else of its correction.
    fn get(&self, key: &str) -> Option<&Value> {
        self.source.get(key).filter(|it| !it.is_null()).or_else(|| self.child.notes?.get(key))
    }

    fn child(&self, source: &Value, notes: Option<&'static Value>) -> Child {
        Child { notes, ..Child::new(source, self.child.library.clone(), self.is_native) }
    }

    fn nested(&self, key: &str) -> Option<Child> {
        let source = self.source.get(key).filter(|it| !it.is_null())?;
        Some(self.child(source, self.child.notes.and_then(|notes| notes.get("each"))))
    }

    fn kind(&self, short_name: &str) -> Type {
        match (short_name.rsplit('.').next().unwrap_or_default(), self.source.str_at(&["type"])) {
            ("Quantity", _) => Type::Quantity,
            ("IntOrString", _) => Type::IntOrString,
            ("JSON" | "RawExtension" | "FieldsV1", _) => Type::Any,
            _ if is_true(self.source, "x-kubernetes-int-or-string") => Type::IntOrString,
            (_, Some("object")) => Type::Object,
            (_, Some("array")) => Type::Array,
            (_, Some("string")) => Type::String,
            (_, Some("integer")) => Type::Integer,
            (_, Some("number")) => Type::Number,
            (_, Some("boolean")) => Type::Boolean,
            _ => Type::Any,
        }
    }

    fn properties(&self, notes: Option<&'static Value>) -> Vec<Property> {
        let entries = self.source.get("properties").map(Value::entries).unwrap_or_default().iter();
        entries
            .map(|entry| {
                let notes = notes.and_then(|notes| notes.get(&entry.key));
                Property {
                    name: entry.key.clone(),
                    span: Some(entry.key_span)
                        .filter(|it| matches!(self.child.library, Library::None) && !it.is_empty()),
                    default: if self.is_native { notes } else { Some(&entry.value) }
                        .and_then(|node| node.lookup(["default"])),
                    schema: self.child(&entry.value, notes),
                }
            })
            .collect()
    }

    fn format(&self) -> Option<Format> {
        let noted = self.child.notes.and_then(|notes| Format::of_builtin(notes.str_at(&["format"])?));
        let name = || self.source.str_at(&["format"]);
        noted.or_else(|| if self.is_native { Format::of_go_type(name()?) } else { Format::of_crd(name()?) })
    }

    fn bound(&self, key: &str, exclusive: &str) -> Option<Bound> {
        Some(Bound { limit: self.get(key)?.as_float()?, is_exclusive: is_true(self.source, exclusive) })
    }

    fn count(&self, key: &str) -> Option<usize> {
        self.get(key)?.as_float().map(|count| count as usize)
    }

    fn identity(&self) -> Option<Identity> {
        let noted = |key, is_only_server_side| {
            Some(Identity { keys: strings(Some(self.child.notes?.get(key)?)), is_only_server_side })
        };
        let declared = || {
            let keys = match self.source.str_at(&["x-kubernetes-list-type"])? {
                "set" => None,
                "map" => Some(self.source.get("x-kubernetes-list-map-keys").filter(|it| it.is_fully_known())?),
                _ => return None,
            };
            Some(Identity { keys: strings(keys), is_only_server_side: self.is_native })
        };
        noted("unique", false).or_else(|| noted("keys", true)).or_else(declared)
    }
}

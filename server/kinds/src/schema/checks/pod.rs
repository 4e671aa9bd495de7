//! Pods and their containers.

use kubestage_syntax::Value;

use super::{LONGEST_COMPARED, check_unique_names, forbid, is_unset, require};
use crate::schema::fault::Place;
use crate::schema::placeholder::is_fill_in;
use crate::schema::validate::Validator;
use crate::schema::{items_at, quantity};

pub fn spec(validator: &mut Validator, spec: &Place) {
    // A StatefulSet adds a volume for each of its claim templates.
    let owner = spec.parent().and_then(Place::parent).map(|owner| owner.value);
    let may_have_volume = |name: &str| {
        may_list(spec.value, "volumes", &["name"], name)
            || owner.is_some_and(|owner| may_list(owner, "volumeClaimTemplates", &["metadata", "name"], name))
    };
    for containers in ["containers", "initContainers"] {
        spec.each(&[containers, "*", "volumeMounts", "*", "name"], &mut |name| {
            if name.value.as_str().is_some_and(|it| !it.is_empty() && !may_have_volume(it)) {
                validator.report(name.fault("names no volume of the pod."));
            }
        });
    }
    spec.each(&["initContainers", "*", "name"], &mut |name| {
        let mut containers = items_at(spec.value, "containers").iter().take(LONGEST_COMPARED);
        if name.value.as_str().is_some_and(|name| containers.any(|it| it.str_at(&["name"]) == Some(name))) {
            validator.report(name.fault("is also the name of a container."));
        }
    });
    if spec.value.str_at(&["dnsPolicy"]) == Some("None") {
        require(validator, spec, "dnsConfig");
    }
}

/// Whether the list under `key` may have an item with `name` at `path`.
fn may_list(holder: &Value, key: &str, path: &[&str], name: &str) -> bool {
    let Some(list) = holder.get(key) else { return holder.open };
    let may_be = |item: &Value| item.str_at(path).map_or(!item.is_fully_known(), |it| it == name || is_fill_in(it));
    list.is_unknown() || list.open || list.items().len() > LONGEST_COMPARED || list.items().iter().any(may_be)
}

pub fn container(validator: &mut Validator, container: &Place) {
    check_unique_names(validator, container, "ports");
    for probe in ["livenessProbe", "startupProbe"] {
        container.each(&[probe, "successThreshold"], &mut |threshold| {
            if threshold.value.as_float() > Some(1.0) {
                validator.report(threshold.fault("must be 1."));
            }
        });
    }
    let Some(resources) = container.get("resources") else { return };
    for side in ["requests", "limits"].into_iter().filter_map(|side| resources.get(side)) {
        for (name, amount) in side.entries() {
            let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-");
            if !is_standard && !name.contains('/') {
                let problem =
                    "is not `cpu`, `memory`, `ephemeral-storage`, or a resource with a prefix such as `example.com/`.";
                validator.report(amount.key_fault(problem));
            } else if quantity::of(amount.value).is_some_and(i128::is_negative) {
                validator.report(amount.fault("must not be negative."));
            }
        }
    }
    let Some(requests) = resources.get("requests") else { return };
    for (name, request) in requests.entries().take(LONGEST_COMPARED) {
        let limit = resources.value.dig(&["limits", name]).and_then(quantity::of);
        if limit.is_some() && quantity::of(request.value) > limit {
            validator.report(request.fault(format!("must not be above `limits.{name}`.")));
        }
    }
}

pub fn volume(validator: &mut Validator, volume: &Place) {
    if let Some((_, second)) = volume.entries().filter(|(key, it)| *key != "name" && !it.value.is_unknown()).nth(1) {
        validator.report(second.key_fault("is one too many: a volume has one source."));
    }
}

pub fn field_selector(validator: &mut Validator, selector: &Place) {
    let is_exposed = |path: &str| ["metadata.", "spec.", "status."].iter().any(|part| path.starts_with(part));
    if let Some(path) =
        selector.get("fieldPath").filter(|it| it.value.as_str().is_some_and(|it| !it.is_empty() && !is_exposed(it)))
    {
        validator.report(path.fault("must be a field of the pod, such as `metadata.name`."));
    }
}

pub fn toleration(validator: &mut Validator, toleration: &Place) {
    let operator = toleration.value.str_at(&["operator"]);
    if operator == Some("Exists") {
        forbid(validator, toleration, "value", "with the operator `Exists`");
    } else if operator == Some("Equal") || is_unset(toleration.value, "operator") {
        require(validator, toleration, "key");
    }
}

pub fn requirement(validator: &mut Validator, requirement: &Place) {
    match requirement.value.str_at(&["operator"]) {
        Some("In" | "NotIn" | "Gt" | "Lt") => require(validator, requirement, "values"),
        Some("Exists" | "DoesNotExist") if !items_at(requirement.value, "values").is_empty() => {
            forbid(validator, requirement, "values", "with this operator");
        }
        _ => {}
    }
}

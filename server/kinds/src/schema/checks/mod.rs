//! The checks that the API server has in Go code, and that `corrections.yaml` cannot express.

mod crd;
mod objects;
mod pod;
mod workload;

use kubestage_syntax::Value;

use super::fault::{Place, alternatives};
use super::placeholder::is_fill_in;
use super::validate::Validator;
use super::{Format, Schema, items_at};
use crate::{Scope, builtin};

/// The most bytes that the annotations of one object may have together.
const ANNOTATION_BYTES: usize = 256 << 10;
/// How many items of a list are compared with each other or with another list.
const LONGEST_COMPARED: usize = 1000;

pub(super) type Check = fn(&mut Validator, &Place);

pub(super) fn for_definition(short_name: &str) -> Option<Check> {
    Some(match short_name {
        "meta.LabelSelectorRequirement" | "core.NodeSelectorRequirement" => pod::requirement,
        "core.PodSpec" => pod::spec,
        "core.Container" => pod::container,
        "core.Volume" => pod::volume,
        "core.ObjectFieldSelector" => pod::field_selector,
        "core.Toleration" => pod::toleration,
        "core.PodTemplateSpec" => workload::template,
        "apps.DeploymentSpec" | "apps.DaemonSetSpec" | "apps.ReplicaSetSpec" | "apps.StatefulSetSpec" => workload::spec,
        "apps.DeploymentStrategy" | "apps.StatefulSetUpdateStrategy" => workload::strategy,
        "batch.JobSpec" => workload::job,
        "autoscaling.HorizontalPodAutoscalerSpec" => workload::autoscaler,
        "autoscaling.ResourceMetricSource" => workload::resource_metric,
        "core.Secret" => objects::secret,
        "core.ServiceSpec" => objects::service,
        "core.PersistentVolumeClaimSpec" => objects::claim,
        "networking.IngressSpec" => objects::ingress,
        "networking.NetworkPolicyPeer" => objects::peer,
        "rbac.PolicyRule" => objects::policy_rule,
        "rbac.Subject" => objects::subject,
        "rbac.ClusterRoleBinding" => objects::cluster_role_binding,
        "apiextensions.CustomResourceDefinition" => crd::definition,
        _ => return None,
    })
}

/// What Go cannot tell from an absent value.
pub(super) fn is_empty(value: &Value) -> bool {
    value.as_str() == Some("") || value.as_list().is_some_and(<[_]>::is_empty) && !value.open
}

fn is_set(holder: &Value, key: &str) -> bool {
    holder.get(key).is_some_and(|it| !it.is_unknown() && !is_empty(it))
}

fn is_unset(holder: &Value, key: &str) -> bool {
    holder.get(key).map_or(holder.as_map().is_some() && !holder.open, is_empty)
}

fn require(validator: &mut Validator, place: &Place, key: &str) {
    if is_unset(place.value, key) {
        validator.report(place.lacks(key));
    }
}

fn forbid(validator: &mut Validator, place: &Place, key: &str, circumstance: &str) {
    if let Some(field) = place.get(key).filter(|_| is_set(place.value, key)) {
        validator.report(field.key_fault(format!("is not allowed {circumstance}.")));
    }
}

fn check_format(validator: &mut Validator, place: &Place, format: Format) {
    if place.value.as_str().is_some_and(|text| !text.is_empty() && !format.accepts(text) && !is_fill_in(text)) {
        validator.report(place.fault(format!("must be {}.", format.description())));
    }
}

fn check_keys(validator: &mut Validator, map: &Place, format: Format) {
    for (_, entry) in map.entries().filter(|(key, _)| !format.accepts(key)) {
        validator.report(entry.key_fault(format!("is not a valid key: it must be {}.", format.description())));
    }
}

/// Reports each item under `path` whose `name` an earlier one has.
fn check_unique_names(validator: &mut Validator, place: &Place, key: &str) {
    let Some(list) = place.get(key) else { return };
    let items = list.value.items();
    for (index, item) in list.items().enumerate().take(LONGEST_COMPARED) {
        let Some(name) = item.get("name").filter(|_| is_set(item.value, "name")) else { continue };
        if let Some(earlier) = items[..index].iter().position(|it| it.str_at(&["name"]) == name.value.as_str()) {
            validator.report(name.fault(format!("is also the name of item {earlier}.")));
        }
    }
}

/// The keywords of `corrections.yaml` that concern a whole map.
pub(super) fn noted(validator: &mut Validator, place: &Place, schema: &Schema) {
    if let Some(format) = schema.field_notes.and_then(|notes| Format::of_builtin(notes.str_at(&["names"])?)) {
        check_keys(validator, place, format);
    }
    let Some(notes) = schema.definition_notes else { return };
    for (keyword, needs_one) in [("ExactlyOne", true), ("AtMostOne", false)] {
        let fields = || items_at(notes, keyword).iter().filter_map(Value::as_str);
        if let Some(second) = fields().filter(|it| is_set(place.value, it)).nth(1).and_then(|it| place.get(it)) {
            validator.report(second.key_fault(format!("is one too many: set only one of {}.", alternatives(fields()))));
        } else if needs_one && fields().next().is_some() && fields().all(|it| is_unset(place.value, it)) {
            validator.report(place.fault(format!("must have {}.", alternatives(fields()))));
        }
    }
}

/// The metadata of the object itself, or of one that is embedded in it.
pub(super) fn resource(validator: &mut Validator, place: &Place) {
    place.each(&["metadata"], &mut |metadata| labels_and_annotations(validator, metadata));
    if !place.is_root() {
        require(validator, place, "apiVersion");
        return require(validator, place, "kind");
    }
    let request = validator.request;
    let kind = &request.gvk.name;
    let needs_name = !matches!(&*kind.group, "authentication.k8s.io" | "authorization.k8s.io");
    let Some(metadata) = place.get("metadata") else {
        return if needs_name {
            require(validator, place, "metadata")
        };
    };
    if needs_name && is_unset(metadata.value, "generateName") {
        require(validator, &metadata, "name");
    }
    if let Some(name) = metadata.get("name") {
        let (format, longest) = name_rule(&kind.group, &kind.kind, builtin::find(kind).is_some());
        check_format(validator, &name, format);
        if let Some(longest) = longest.filter(|longest| name.value.as_str().is_some_and(|it| it.len() > *longest)) {
            validator.report(name.fault(format!("is too long: its greatest length is {longest}.")));
        }
    }
    if request.scope == Some(Scope::Namespaced) {
        metadata.each(&["namespace"], &mut |namespace| check_format(validator, namespace, Format::DnsLabel));
    }
}

fn name_rule(group: &str, kind: &str, is_builtin: bool) -> (Format, Option<usize>) {
    match (group, kind) {
        ("", "Service") => (Format::DnsLabelFromLetter, None),
        ("", "Namespace") | ("apps", "StatefulSet") => (Format::DnsLabel, None),
        ("batch", "CronJob") => (Format::DnsSubdomain, Some(52)),
        ("", "Event" | "Binding") | ("networking.k8s.io", "IPAddress") => (Format::PathSegment, None),
        ("" | "apps" | "batch" | "autoscaling" | "networking.k8s.io" | "admissionregistration.k8s.io", _)
        | (_, "StorageClass" | "PriorityClass" | "EndpointSlice" | "RuntimeClass" | "Lease") => {
            (Format::DnsSubdomain, None)
        }
        _ if is_builtin => (Format::PathSegment, None),
        _ => (Format::DnsSubdomain, None),
    }
}

fn labels_and_annotations(validator: &mut Validator, metadata: &Place) {
    if let Some(labels) = metadata.get("labels") {
        check_keys(validator, &labels, Format::QualifiedName);
        labels.entries().for_each(|(_, label)| check_format(validator, &label, Format::LabelValue));
    }
    if let Some(annotations) = metadata.get("annotations") {
        check_keys(validator, &annotations, Format::AnyCaseQualifiedName);
        let sizes = annotations.entries().map(|(key, it)| key.len() + it.value.as_str().map_or(0, str::len));
        if sizes.sum::<usize>() > ANNOTATION_BYTES {
            validator.report(annotations.fault(format!("may hold at most {ANNOTATION_BYTES} bytes.")));
        }
    }
}

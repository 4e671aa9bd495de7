//! The kinds that run pods from a template.

use kubestage_syntax::Value;

use super::{LONGEST_COMPARED, forbid, is_unset, labels_and_annotations, require};
use crate::schema::fault::{Place, alternatives};
use crate::schema::validate::Validator;

pub fn template(validator: &mut Validator, template: &Place) {
    require(validator, template, "spec");
    template.each(&["metadata"], &mut |metadata| labels_and_annotations(validator, metadata));
}

pub fn spec(validator: &mut Validator, spec: &Place) {
    check_restart_policy(validator, spec, &["Always"]);
    let (Some(selector), Some(template)) = (spec.get("selector"), spec.value.get("template")) else { return };
    let has_no_labels =
        selector.value.get("matchLabels").is_some_and(|it| it.as_map().is_some_and(<[_]>::is_empty) && !it.open);
    if (has_no_labels || is_unset(selector.value, "matchLabels")) && is_unset(selector.value, "matchExpressions") {
        validator.report(selector.fault("must not be empty."));
    }
    let Some(wanted) = selector.get("matchLabels") else { return };
    for (key, wanted) in wanted.entries().take(LONGEST_COMPARED).filter(|(_, it)| it.value.as_str().is_some()) {
        let label = template.lookup(["metadata", "labels", key]);
        // A null label is an empty one, where the tool sends it.
        let differs = label.map_or(wanted.value.as_str() != Some(""), |it| {
            it.as_str().is_some_and(|it| Some(it) != wanted.value.as_str())
        });
        if differs {
            validator.report(wanted.fault("does not match the labels in `template.metadata`."));
        }
    }
}

pub fn job(validator: &mut Validator, spec: &Place) {
    check_restart_policy(validator, spec, &["OnFailure", "Never"]);
    spec.each(&["template", "spec"], &mut |pod| require(validator, pod, "restartPolicy"));
}

fn check_restart_policy(validator: &mut Validator, spec: &Place, allowed: &[&str]) {
    spec.each(&["template", "spec", "restartPolicy"], &mut |policy| {
        if policy
            .value
            .as_str()
            .is_some_and(|it| matches!(it, "Always" | "OnFailure" | "Never") && !allowed.contains(&it))
        {
            validator.report(policy.fault(format!("must be {} in this kind.", alternatives(allowed))));
        }
    });
}

pub fn strategy(validator: &mut Validator, strategy: &Place) {
    if let Some(kind @ ("Recreate" | "OnDelete")) = strategy.value.str_at(&["type"]) {
        forbid(validator, strategy, "rollingUpdate", &format!("with the type `{kind}`"));
    }
    let is_zero = |it: &Value| it.as_int() == Some(0) || it.as_str() == Some("0%");
    let Some(rolling) = strategy.get("rollingUpdate") else { return };
    if ["maxSurge", "maxUnavailable"].iter().all(|key| rolling.value.get(key).is_some_and(is_zero)) {
        validator.report(rolling.fault("must have a `maxSurge` or a `maxUnavailable` above 0."));
    }
}

pub fn autoscaler(validator: &mut Validator, spec: &Place) {
    let least = spec.value.get("minReplicas").and_then(Value::as_int);
    if let Some(most) = spec.get("maxReplicas").filter(|it| it.value.as_int().is_some_and(|most| Some(most) < least)) {
        validator.report(most.fault("must not be below `minReplicas`."));
    }
    spec.each(&["metrics", "*"], &mut |metric| {
        let sources = ["resource", "containerResource", "pods", "object", "external"];
        let kind = metric.value.str_at(&["type"]).unwrap_or_default();
        sources.into_iter().filter(|it| it.eq_ignore_ascii_case(kind)).for_each(|it| require(validator, metric, it));
    });
}

pub fn resource_metric(validator: &mut Validator, metric: &Place) {
    let lacks_amount = |it: &Place| is_unset(it.value, "averageUtilization") && is_unset(it.value, "averageValue");
    if let Some(target) = metric.get("target").filter(lacks_amount) {
        validator.report(target.fault("must have `averageUtilization` or `averageValue`."));
    }
}

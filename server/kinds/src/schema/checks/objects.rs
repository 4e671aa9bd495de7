//! Secrets, services, claims, ingresses and roles.

use super::{check_format, check_unique_names, forbid, is_set, is_unset, require};
use crate::schema::fault::Place;
use crate::schema::validate::Validator;
use crate::schema::{Format, items_at};

pub fn secret(validator: &mut Validator, secret: &Place) {
    let Some(kind) = secret.get("type") else { return };
    let keys: &[&str] = match kind.value.as_str() {
        Some("kubernetes.io/tls") => &["tls.crt", "tls.key"],
        Some("kubernetes.io/dockerconfigjson") => &[".dockerconfigjson"],
        Some("kubernetes.io/dockercfg") => &[".dockercfg"],
        Some("kubernetes.io/ssh-auth") => &["ssh-privatekey"],
        _ => return,
    };
    for &key in keys {
        let may_hold = |map| secret.value.lookup([map, key]).is_some() || secret.value.dig(&[map, key]).is_some();
        if !may_hold("data") && !may_hold("stringData") {
            validator.report(kind.fault(format!("needs the key `{key}` in `data` or `stringData`.")));
        }
    }
}

pub fn service(validator: &mut Validator, spec: &Place) {
    let kind = if is_unset(spec.value, "type") { Some("ClusterIP") } else { spec.value.str_at(&["type"]) };
    let is_not_headless = is_unset(spec.value, "clusterIP") && is_unset(spec.value, "clusterIPs");
    match kind {
        Some("ExternalName") => require(validator, spec, "externalName"),
        Some(_) if is_not_headless => require(validator, spec, "ports"),
        _ => {}
    }
    if matches!(kind, Some("NodePort" | "LoadBalancer")) && spec.value.str_at(&["clusterIP"]) == Some("None") {
        spec.each(&["clusterIP"], &mut |address| validator.report(address.fault("must not be `None` for this type.")));
    }
    check_unique_names(validator, spec, "ports");
    spec.each(&["ports", "*"], &mut |port| {
        if items_at(spec.value, "ports").len() > 1 {
            require(validator, port, "name");
        }
        if kind == Some("ClusterIP") && port.value.get("nodePort").is_some_and(|it| it.as_int() != Some(0)) {
            forbid(validator, port, "nodePort", "with the type `ClusterIP`");
        }
    });
}

pub fn claim(validator: &mut Validator, spec: &Place) {
    spec.each(&["resources", "requests"], &mut |requests| require(validator, requests, "storage"));
}

pub fn ingress(validator: &mut Validator, spec: &Place) {
    if is_unset(spec.value, "rules") && is_unset(spec.value, "defaultBackend") {
        validator.report(spec.fault("must have `rules` or `defaultBackend`."));
    }
    spec.each(&["rules", "*", "http", "paths", "*"], &mut |route| {
        if matches!(route.value.str_at(&["pathType"]), Some("Exact" | "Prefix")) {
            require(validator, route, "path");
        }
        let is_relative = |it: &Place| it.value.as_str().is_some_and(|it| !it.is_empty() && !it.starts_with('/'));
        if let Some(path) = route.get("path").filter(is_relative) {
            validator.report(path.fault("must start with `/`."));
        }
    });
}

pub fn peer(validator: &mut Validator, peer: &Place) {
    if ["podSelector", "namespaceSelector", "ipBlock"].iter().all(|key| is_unset(peer.value, key)) {
        validator.report(peer.fault("must have `podSelector`, `namespaceSelector` or `ipBlock`."));
    } else if is_set(peer.value, "podSelector") || is_set(peer.value, "namespaceSelector") {
        forbid(validator, peer, "ipBlock", "beside a selector");
    }
}

pub fn policy_rule(validator: &mut Validator, rule: &Place) {
    if is_unset(rule.value, "nonResourceURLs") {
        require(validator, rule, "apiGroups");
        require(validator, rule, "resources");
    } else if validator.request.gvk.name.kind == "Role" {
        forbid(validator, rule, "nonResourceURLs", "in a Role");
    } else if is_set(rule.value, "nonResourceURLs") {
        forbid(validator, rule, "resources", "beside `nonResourceURLs`");
    }
}

pub fn subject(validator: &mut Validator, subject: &Place) {
    if subject.value.str_at(&["kind"]) == Some("ServiceAccount") {
        forbid(validator, subject, "apiGroup", "for a ServiceAccount");
        subject.each(&["name"], &mut |name| check_format(validator, name, Format::DnsSubdomain));
    }
}

pub fn cluster_role_binding(validator: &mut Validator, binding: &Place) {
    binding.each(&["roleRef", "kind"], &mut |kind| {
        if kind.value.as_str() == Some("Role") {
            validator.report(kind.fault("must be `ClusterRole` in a ClusterRoleBinding."));
        }
    });
}

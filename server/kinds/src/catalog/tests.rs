use kubestage_syntax::{Span, Value};
use serde_json::json;

use super::*;

fn install(chart: &str, selection: Selection, values: serde_json::Value) -> Installation {
    charts_named(chart).next().unwrap().installation(selection, &Value::from_json(&values, Span::default()))
}

fn crd<'a>(installation: &'a Installation, kind: &str) -> &'a InstalledCrd {
    installation.crds.iter().find(|crd| crd.definition.name.kind == kind).unwrap()
}

#[test]
fn every_file_loads_and_names_only_listed_kinds() {
    assert!(!RAW_CHARTS.is_empty() && !MODULES.is_empty() && !PLATFORMS.is_empty());
    assert_eq!(KINDS.len(), OPERATORS.iter().map(|it| it.kinds.len()).sum::<usize>(), "a kind is listed twice");
    for operator in OPERATORS.iter() {
        assert!(
            operator.charts.iter().all(|it| !it.chart.is_empty() && !it.repositories.is_empty()),
            "{}",
            operator.name
        );
        assert!(operator.manifests.iter().all(|it| !it.urls.is_empty()), "{}", operator.name);
        let rules = operator.charts.iter().chain(&operator.manifests).flat_map(|installer| &installer.crds);
        for gvk in rules.flat_map(|rule| &rule.kinds) {
            assert!(find_kind(&gvk.name).is_some(), "{} installs {}, which no operator lists", operator.name, gvk.name);
        }
    }
}

#[test]
fn a_switch_counts_only_from_the_version_that_has_it() {
    let values = json!({"crds": {"enabled": true}});
    let enabled =
        |version| crd(&install("cert-manager", Selection::Written(version), values.clone()), "Issuer").enabled;
    assert_eq!(enabled("v1.14.7"), Truth::No);
    assert_eq!(enabled("v1.15.0"), Truth::Yes);
    assert_eq!(enabled("~1.14"), Truth::No);
    assert_eq!(enabled(">=1.0.0 <1.15.0"), Truth::No);
    assert_eq!(enabled("1.x"), Truth::Yes);
}

#[test]
fn an_unchecked_version_supports_no_refusal() {
    for (version, checked) in [("1.21.1", true), ("1.99.0", false), ("1.2.0", false), ("^1.16.0", false)] {
        let installation = install("cert-manager", Selection::Written(version), json!({"installCRDs": true}));
        assert_eq!(installation.knows_switches, checked, "{version}");
        assert_eq!(crd(&installation, "Issuer").definition.may_serve("v7"), !checked, "{version}");
    }
}

#[test]
fn the_switch_to_flip_is_the_one_already_written() {
    let values = json!({"installCRDs": false});
    let installation = install("cert-manager", Selection::Latest, values.clone());
    let switches =
        crd(&installation, "Issuer").when.unwrap().switches(&Value::from_json(&values, Span::default()), true);
    assert_eq!(switches, Some(vec![("installCRDs", true)]));
}

#[test]
fn a_url_of_one_crd_installs_only_that_kind() {
    let folder = "https://raw.githubusercontent.com/prometheus-operator/prometheus-operator/refs/tags/v0.80.0/example";
    let known = find_url(&format!("{folder}/prometheus-operator-crd/monitoring.coreos.com_podmonitors.yaml")).unwrap();
    let kinds: Vec<_> = known.installation.crds.iter().map(|crd| crd.definition.name.kind.as_str()).collect();
    assert_eq!(kinds, ["PodMonitor"]);
    assert!(find_url(&format!("{folder}/other.yaml")).is_none());
}

#[test]
fn a_module_is_found_in_a_registry_or_on_github() {
    let found = |source| find_module(source).map(|it| it.source.as_str());
    for source in [
        "registry.opentofu.org/terraform-aws-modules/eks/aws",
        "git::https://github.com/terraform-aws-modules/terraform-aws-eks.git?ref=v21.0.0",
        "git@github.com:terraform-aws-modules/terraform-aws-eks.git",
    ] {
        assert_eq!(found(source), Some("terraform-aws-modules/eks/aws"), "{source}");
    }
    assert!(found("terraform-google-modules/kubernetes-engine/google//modules/private-cluster").is_some());
    assert_eq!(found("terraform-aws-modules/eks/aws//modules/karpenter"), None);
    assert_eq!(found("github.com/acme/terraform-aws-eks"), None);
}

#[test]
fn a_plain_chart_is_known_by_its_publisher_and_is_no_operator() {
    assert!(is_plain_chart("https://kubernetes.github.io/ingress-nginx/", "ingress-nginx"));
    assert!(!is_plain_chart("https://charts.acme.test", "ingress-nginx"));
    assert!(PLAIN_CHARTS.iter().flat_map(|it| &it.charts).all(|name| charts_named(name).next().is_none()));
}

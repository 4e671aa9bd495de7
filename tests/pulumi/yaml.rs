//! Pulumi YAML, and through it the semantics that all languages share.

use super::{fixed, project};
use crate::support::Project;

fn program(sections: &str) -> Project {
    project(&format!("//- /Pulumi.yaml\nname: shop\nruntime: yaml\n{sections}"))
}

fn codes(sections: &str) -> Vec<String> {
    program(sections).faults().iter().map(|it| it.split_once(' ').unwrap().1.to_owned()).collect()
}

#[test]
fn an_old_provider_foresees_only_the_known_crds_of_its_own_process() {
    let verdict = |installer: &str, consumer: &str| {
        codes(&format!(
            "resources:
  id: {{type: 'random:RandomId'}}
  one: {{type: 'pulumi:providers:kubernetes', defaultProvider: true, options: {{version: 4.20.0}}}}
  two: {{type: 'pulumi:providers:kubernetes', options: {{version: 4.20.0}}}}
  crd: {{type: 'kubernetes:yaml/v2:ConfigFile', properties: {{file: crd.yaml, {installer}}}}}
  use: {{type: 'kubernetes:yaml/v2:ConfigFile', properties: {{file: widget.yaml, {consumer}}}}}"
        ))
    };
    let (edge, late) = ("}, options: {dependsOn: ['${crd}']", "resourcePrefix: '${id.hex}'");
    assert_eq!(verdict("", ""), ["error missing-dependency"]);
    assert_eq!(verdict("", edge), [""; 0]);
    assert_eq!(verdict("}, options: {provider: '${two}'", edge), ["error crd-needed-at-plan"]);
    assert_eq!(verdict(late, edge), ["error crd-needed-at-plan"]);
    assert_eq!(verdict(late, &format!("{late}{edge}")), [""; 0]);
}

#[test]
fn manifests_keep_their_places_through_interpolation_and_functions() {
    let project = program(
        "config:
  size: {type: string, default: large}
variables:
  text: {'fn::readFile': crd.yaml}
  kind: {'fn::select': [1, {'fn::split': [',', 'a,Widget']}]}
resources:
  all:
    type: kubernetes:yaml/v2:ConfigGroup
    properties:
      yaml: |
        ${text}
        ---
        apiVersion: example.com/v1
        kind: ${kind}
        metadata: {name: a, annotations: {price: $$5}}
        spec:
          size: ${size}",
    );
    assert_eq!(project.faults(), ["Pulumi.yaml:19 error schema"]);
    project.write("Pulumi.dev.yaml", "config: {'shop:size': 3}");
    assert_eq!(project.faults(), [""; 0]);
    project.write("Pulumi.dev.yaml", "config: {'shop:size': {secure: AAAA}}");
    assert_eq!(project.faults(), [""; 0]);
}

#[test]
fn an_edge_between_components_goes_on_their_instances() {
    let project = project(
        "//- /Pulumi.yaml
name: shop
runtime: yaml
packages: {parts: ./parts}
//- /parts/PulumiPlugin.yaml
name: parts
components:
  Files:
    inputs: {path: {type: string}}
    resources:
      file: {type: 'kubernetes:yaml/v2:ConfigGroup', properties: {files: ['${path}']}}
//- /Main.yaml
resources:
  crds: {type: 'parts:index:Files', properties: {path: 'cr*.yaml'}}
  widgets:
    type: parts:Files
    properties: {path: widget.yaml}",
    );
    assert_eq!(project.faults(), ["parts/PulumiPlugin.yaml:6 warning missing-dependency"]);
    assert!(fixed(&project, "Main.yaml").contains("    options:\n      dependsOn:\n        - ${crds}"));
}

#[test]
fn refused_types_are_converted_and_unknown_ones_ignored() {
    let project = program(
        "resources:
  crd:
    type: kubernetes:yaml:ConfigFile
    properties: {file: crd.yaml}
  widget:
    type: kubernetes:example.com/v1:Widget
    properties:
      metadata:
        name: one # stays
      spec: {size: 1}
    options: {dependsOn: ['${crd}']}
  odd: {type: 'kubernetes:apps/v1:Nonsense'}
  odder: {type: 7}",
    );
    assert_eq!(project.faults(), ["Pulumi.yaml:4 error unsupported-type", "Pulumi.yaml:7 error unsupported-type"]);
    let expected = "
      objs:
        - apiVersion: example.com/v1
          kind: Widget
          metadata:
            name: one # stays
          spec: {size: 1}
    options:";
    assert!(fixed(&project, "Pulumi.yaml").contains(expected));
}

#[test]
fn a_package_declaration_pins_the_provider() {
    let resources = "resources:
  crd: {type: 'kubernetes:yaml/v2:ConfigFile', properties: {file: crd.yaml}}
  use: {type: 'kubernetes:yaml/v2:ConfigFile', properties: {file: widget.yaml}}\n";
    assert_eq!(codes(resources), ["warning missing-dependency"]);
    assert_eq!(codes(&format!("{resources}packages: {{kubernetes: kubernetes@4.20.0}}")), ["error missing-dependency"]);
    let declaration = "//- /sdks/kubernetes/k.yaml\n{packageDeclarationVersion: 1, name: kubernetes, version: 4.20.0}";
    assert_eq!(codes(&format!("{resources}{declaration}")), ["error missing-dependency"]);
}

#[test]
fn the_depends_on_annotation_must_name_an_object_of_the_same_group_and_form_no_ring() {
    let with = |first: &str, second: &str| {
        let object = |name, after| {
            format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, annotations: {{config.kubernetes.io/depends-on: '{after}'}}}}}}"
            )
        };
        let objects = [object("a", first), object("b", second)].join(", ");
        codes(&format!(
            "resources:\n  all: {{type: 'kubernetes:yaml/v2:ConfigGroup', properties: {{objs: [{objects}]}}}}"
        ))
    };
    let (a, b) = ("/namespaces/default/ConfigMap/a", "/namespaces/default/ConfigMap/b");
    assert_eq!(with(b, ""), [""; 0]);
    assert_eq!(with(b, a), ["error dependency-cycle"]);
    assert_eq!(with("apps/namespaces/default/Deployment/c", ""), ["error missing-dependency"]);
}

#[test]
fn a_directory_is_built_with_kustomize() {
    let resources = "resources:
  crd: {type: 'kubernetes:kustomize/v2:Directory', properties: {directory: .}}
  use: {type: 'kubernetes:yaml/v2:ConfigFile', properties: {file: widget.yaml}}
//- /kustomization.yaml
resources: [crd.yaml]";
    assert_eq!(codes(resources), ["warning missing-dependency"]);
}

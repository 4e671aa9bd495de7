//! Compares our builds with `kustomize build`. `KUBESTAGE_KUSTOMIZATIONS` names another folder to search for them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use kubestage_frontends::{Context, Settings, kustomize};
use kubestage_syntax::yaml::{Dialect, parse_file};
use kubestage_syntax::{FileId, Files, MemoryFileSystem, Reader, Span, Value};
use rayon::prelude::*;

use crate::support::Project;

const EVERY_FEATURE: &str = r#"
//- /base/kustomization.yaml
resources: [web.yaml]
configMapGenerator:
  - {name: settings, literals: [a=b]}
commonLabels: {app: web}
//- /base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {gone: "1"}}
spec:
  template:
    spec:
      containers:
        - {name: side, image: "side:1"}
        - name: main
          image: web:1
          args: [a, b]
          env: [{name: A, value: "1"}, {name: B, value: off}]
          envFrom: [{configMapRef: {name: settings}}]
          ports: [{containerPort: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {ports: [{port: 80, name: http}]}
---
apiVersion: example.org/v1
kind: Oven
metadata: {name: deck, labels: {tier: hot}}
spec: {volumes: [{name: a}], host: old}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: web}
subjects: [{kind: ServiceAccount, name: default}]
//- /extra/kustomization.yaml
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [job.yaml]
patches:
  - target: {labelSelector: "tier in (hot, warm)"}
    patch: |
      - {op: add, path: /spec/volumes/0, value: {name: z}}
      - {op: copy, from: /spec/host, path: /spec/alias}
//- /extra/job.yaml
apiVersion: batch/v1
kind: CronJob
metadata: {name: tick}
spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: c, image: web}]}}}}}
//- /prod/kustomization.yaml
resources: [../base]
components: [../extra]
namespace: prod
namePrefix: p-
commonAnnotations: {team: a}
labels: [{pairs: {env: prod}, includeTemplates: true}]
replicas: [{name: web, count: 3}]
images: [{name: web, newName: example.org/web, newTag: v2}]
patches:
  - path: web.yaml
  - patch: |
      {$patch: delete, apiVersion: v1, kind: Service, metadata: {name: web}}
replacements:
  - source: {kind: Deployment}
    targets: [{select: {kind: Oven}, fieldPaths: [spec.host]}]
//- /prod/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {gone: null}}
spec:
  template:
    spec:
      containers:
        - name: main
          args: [c]
          env: [{name: B, value: "2"}, {name: A, $patch: delete}, {name: C, value: "3"}]
"#;

#[test]
#[ignore = "needs kustomize"]
fn every_known_value_is_that_of_kustomize_build() {
    let (project, chosen) =
        (Project::new(EVERY_FEATURE), std::env::var_os("KUBESTAGE_KUSTOMIZATIONS").map(PathBuf::from));
    let walk = ignore::WalkBuilder::new(chosen.as_ref().unwrap_or(&project.root)).build().flatten();
    let paths = walk.map(|it| it.into_path()).filter(|it| it.is_file());
    let system = MemoryFileSystem { files: paths.map(|it| (it.clone(), std::fs::read(it).unwrap())).collect() };
    let folders: Vec<PathBuf> = system
        .files
        .keys()
        .filter(|it| it.ends_with("kustomization.yaml"))
        .map(|it| it.parent().unwrap().into())
        .collect();
    let files = Files::new(Arc::new(system));
    let results: Vec<_> = folders.par_iter().filter_map(|folder| compare(folder, &files)).collect();
    let (found, all) = results.iter().fold((0, 0), |(found, all), it| (found + it.0, all + it.1));
    println!("{} builds, {found} of {all} objects found", results.len());
    let differences: Vec<String> = results.into_iter().flat_map(|it| it.2).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(chosen.is_some() || (found == all && all >= 10));
}

/// The objects that we find, those that there are, and the differences. `None` where kustomize fails or would download.
fn compare(folder: &Path, files: &Files) -> Option<(usize, usize, Vec<String>)> {
    let cx = Context { reader: &Reader::new(files), settings: &Settings::default() };
    let build = kustomize::build(folder, Span::default(), &cx);
    if !build.remote.downloads.is_empty() {
        return None;
    }
    let output = Command::new("kustomize")
        .args(["build", "--load-restrictor=LoadRestrictionsNone"])
        .arg(folder)
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    let mut theirs: Vec<Value> = parse_file(FileId(0), &text, Dialect::Kubectl, None)
        .into_iter()
        .map(|it| it.value)
        .filter(|it| !it.is_null())
        .collect();
    let (all, mut differences) = (theirs.len(), Vec::new());
    for ours in build.manifests() {
        let is_namesake = |it: &&Value| {
            it.str_at(&["kind"]) == ours.str_at(&["kind"])
                && it.str_at(&["metadata", "name"]) == ours.str_at(&["metadata", "name"])
        };
        match theirs.iter().position(|it| difference(ours, it).is_none()) {
            Some(position) => drop(theirs.remove(position)),
            None => {
                let at = theirs.iter().find(is_namesake).and_then(|it| difference(ours, it));
                let name = (ours.str_at(&["kind"]), ours.str_at(&["metadata", "name"]));
                differences.push(format!("{}: {name:?} differs at {at:?}", folder.display()));
            }
        }
    }
    Some((all - theirs.len(), all, differences))
}

/// The path to a value that we claim to know, and that is not kustomize's.
fn difference(ours: &Value, theirs: &Value) -> Option<String> {
    let is_empty = |it: &Value| it.is_null() || it.as_map().is_some_and(<[_]>::is_empty);
    if ours.is_unknown() || (is_empty(ours) && is_empty(theirs)) {
        return None;
    }
    if let (Some(entries), Some(others)) = (ours.as_map(), theirs.as_map()) {
        let absent = Value::null(Span::default());
        let lacking = others.iter().find(|it| !ours.open && ours.get(&it.key).is_none() && !is_empty(&it.value));
        let differing = entries.iter().find_map(|it| {
            Some(format!(".{}{}", it.key, difference(&it.value, theirs.get(&it.key).unwrap_or(&absent))?))
        });
        return differing.or(lacking.map(|it| format!(".{}", it.key)));
    }
    if let (Some(ours), Some(theirs)) = (ours.as_str(), theirs.as_str()) {
        // kustomize's printer adds empty lines to folded scalars.
        let [ours, theirs] = [ours, theirs].map(|text| text.lines().filter(|line| !line.is_empty()));
        return ours.ne(theirs).then(String::new);
    }
    match (ours.as_list(), theirs.as_list()) {
        (Some(items), Some(others)) if items.len() == others.len() || ours.open => {
            items.iter().zip(others).find_map(|(our, their)| Some(format!("[]{}", difference(our, their)?)))
        }
        _ => (ours.equals(theirs) != Some(true)).then(String::new),
    }
}

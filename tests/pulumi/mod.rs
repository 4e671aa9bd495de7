//! Pulumi's semantics, its three languages, and their repairs.

mod code;
mod editing;
mod imports;
mod mocks;
mod schema;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use kubestage_frontends::{Context, Entry, FRONT_ENDS, Settings};
use kubestage_model::Run;
use kubestage_syntax::{Files, MemoryFileSystem, Reader};

use crate::support::Project;

const MANIFESTS: &str = "
//- /crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}
//- /widget.yaml
{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}
";

/// Adds a CRD and an object of its kind, and a project file that fits the program.
fn project(fixture: &str) -> Project {
    let runtime = if fixture.contains("/__main__.py") { "python" } else { "nodejs" };
    let header = format!("//- /Pulumi.yaml\nname: shop\nruntime: {runtime}\n");
    Project::new(&format!("{}{fixture}\n{MANIFESTS}", if fixture.contains("/Pulumi.yaml") { "" } else { &header }))
}

/// The file after `kubestage fix`, which must leave no fault.
fn fixed(project: &Project, path: &str) -> String {
    project.kubestage(&["fix", "--no-cluster", "--unsafe"]);
    assert_eq!(project.faults(), [""; 0], "{}", project.read(path));
    project.read(path)
}

/// The run of the project's first stack.
fn lower(project: &Project) -> Run {
    let paths = ignore::Walk::new(&project.root).map(|entry| entry.unwrap().into_path()).filter(|it| it.is_file());
    let files = paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect();
    let files = Files::new(Arc::new(MemoryFileSystem { files }));
    let anchor: Arc<Path> = project.root.join("Pulumi.yaml").into();
    let cx = Context { reader: &Reader::new(&files), settings: &Settings::default() };
    let entry = Entry { anchor: anchor.clone(), files: vec![anchor.clone()] };
    let mut runs = FRONT_ENDS.iter().filter(|it| it.scans(&anchor)).flat_map(|it| it.lower(&entry, &cx));
    runs.find(|it| it.run.labels.iter().any(|label| label.starts_with("pulumi:"))).unwrap().run
}

//! The editor's features on whole workspaces, in which `‸` marks the cursor.

mod completion;
mod ignores;
mod navigation;
mod updates;

use std::path::Path;
use std::sync::Arc;

use kubestage_syntax::{FileId, MemoryFileSystem, Span};

use crate::{Options, Workspace};

const CRD: &str = r#"//- /crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: A pool of workers.
          properties:
            spec:
              type: object
              required: [tier, zones]
              properties:
                paused: {type: boolean}
                size:
                  type: integer
                  description: How many.
                  default: 3
                  minimum: 1
                  x-kubernetes-validations: [{rule: self != 13, message: unlucky}]
                tier: {type: string, enum: [Gold, "Off"]}
                zones:
                  type: array
                  items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer}}}
                modes: {type: array, items: {type: string, enum: [Read, Write]}}
"#;
const KEDA: &str = r#"resource "helm_release" "keda" {
  repository = "https://kedacore.github.io/charts"
  chart      = "keda"
}
"#;
const CHART: &str = "//- /chart/Chart.yaml\napiVersion: v2\nname: app\nversion: 1.0.0\n";

struct Fixture {
    workspace: Workspace,
    file: FileId,
    offset: u32,
}

impl Fixture {
    fn new(fixture: &str) -> Fixture {
        let files = MemoryFileSystem::from_fixture(&fixture.replace('‸', ""));
        let mut workspace = Workspace::new(Arc::new(files.clone()), &Options::default());
        files.files.keys().for_each(|path| workspace.add(path));
        workspace.update();
        let marked = MemoryFileSystem::from_fixture(fixture).files;
        let mut marks = marked.iter().filter_map(|(path, text)| Some((&**path, str::from_utf8(text).ok()?.find('‸')?)));
        let (path, offset) = marks.next().unwrap_or((Path::new("/"), 0));
        Fixture { file: workspace.files().id(path), offset: offset as u32, workspace }
    }

    fn text(&self) -> String {
        self.workspace.files().get_or_empty(self.file).text.clone()
    }

    /// As `PATH:LINE`.
    fn place(&self, span: Span) -> String {
        let file = self.workspace.files().get_or_empty(span.file);
        format!("{}:{}", file.path.display(), file.text[..span.start as usize].matches('\n').count() + 1)
    }

    fn findings(&self) -> Vec<String> {
        let found = self.workspace.diagnostics(|_| true);
        found.iter().map(|it| format!("{} {}", self.place(it.finding.span), it.finding.code.name())).collect()
    }
}

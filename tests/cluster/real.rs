//! Against kube-apiserver and etcd.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use super::{WIDGET, check, crd, editor, wait_for_state};
use crate::support::{Project, repository};

const APPLY_CRD: &str = "kubectl apply -f ../crd.yaml";
const ADD_BROKEN_API: &str = r#"kubectl apply -f - <<API
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.broken.example.com}
spec: {group: broken.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: none}}
API"#;

/// Lives until its input closes. The project's kubeconfig leads to it.
struct Lab(Child);

impl Lab {
    fn start(project: &Project) -> Lab {
        let mut command = project.command(repository().join("tests/lab/cluster"));
        command.args([
            "sh",
            "-c",
            r#"cp "$KUBECONFIG" ../kubeconfig; echo "$RESTART_APISERVER" >../restart; echo ready; cat"#,
        ]);
        let mut lab = Lab(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        assert_eq!(BufReader::new(lab.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
        lab
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

fn run(project: &Project, script: &str) {
    let output = project.command("sh").env("KUBECACHEDIR", "../kubectl").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs kube-apiserver"]
fn an_open_editor_follows_a_real_cluster() {
    let project = Project::new(&format!("//- /w.yaml\n{WIDGET}"));
    project.write(
        "../crd.yaml",
        crd("properties: {size: {type: integer}}, x-kubernetes-validations: [{rule: self.size < 9}]"),
    );
    let _lab = Lab::start(&project);
    let mut client = editor(&project);
    client.open("w.yaml", WIDGET);
    client.expect(&["w.yaml:2 crd-not-installed"]);
    run(&project, APPLY_CRD);
    client.expect(&[]);
    client.open("big.yaml", &WIDGET.replace("size: 1", "size: 10"));
    client.expect(&["big.yaml:4 schema"]);

    run(&project, "sh ../restart; for _ in $(seq 60); do sleep 1; kubectl get --raw /readyz && break; done");
    run(&project, "kubectl delete crd widgets.example.com");
    client.expect(&["big.yaml:2 crd-not-installed", "w.yaml:2 crd-not-installed"]);

    project.write("../kubeconfig", project.read("../kubeconfig").replace("user: {token", "user: {as: nobody, token"));
    run(&project, "if kubectl get crd; then exit 1; fi");
    let admin =
        |script: &str| run(&project, &script.replace("kubectl", "kubectl --as admin --as-group system:masters"));
    admin(APPLY_CRD);
    client.expect(&["big.yaml:4 schema"]);
    assert_eq!(check(&project, &["--context", "lab"]).0, [""; 0]);

    admin(ADD_BROKEN_API);
    wait_for_state(&mut client, "partial");
    project.write("broken.yaml", WIDGET.replace("example", "broken.example"));
    assert_eq!(check(&project, &["--context", "lab"]).0, ["broken.yaml information crd-not-installed"]);
}

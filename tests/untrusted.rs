//! What a workspace cannot make kubestage show or write: other files, and the values of Secrets.

use crate::delivery::{CRD, OVEN};
use crate::support::Project;

const HUSH: &str = "hush48151623";
const CHART: &str = "apiVersion: v2\nname: a\nversion: 1.0.0\n";
const PROGRAM: &str = "//- /Pulumi.yaml\nname: a\nruntime: nodejs\n//- /index.ts\n\
                       import * as fs from 'fs';\nimport * as k8s from '@pulumi/kubernetes';\n";

/// Returns all that was printed.
#[track_caller]
fn assert_discreet(project: &Project) -> String {
    let reports =
        ["text", "json", "sarif", "github", "junit"].map(|it| format!("check --show-unevaluated --format {it}"));
    let commands =
        reports.iter().map(String::as_str).chain(["stages --format json", "fix --diff --unsafe --allow-move"]);
    let outputs = commands.map(|it| project.kubestage(&Vec::from_iter(it.split(' ').chain(["--no-cluster"]))));
    let printed = String::from_utf8(outputs.flat_map(|it| [it.stdout, it.stderr].concat()).collect()).unwrap();
    assert!(!printed.contains(HUSH), "{}", Vec::from_iter(printed.lines().filter(|it| it.contains(HUSH))).join("\n"));
    printed
}

#[test]
fn a_secrets_value_is_never_printed() {
    let secret = |rest: &str| format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a, namespace: b}}\n{rest}\n");
    let manifest = |rest: &str| format!("//- /a.yaml\n{}", secret(rest));
    let chart = |values: &str| {
        let template = secret("data:\n  pin: {{ .Values.pin }}");
        format!("//- /Chart.yaml\n{CHART}//- /templates/a.yaml\n{template}//- /values.yaml\n{values}\n")
    };
    let terraform = |body: &str| {
        format!(
            "//- /main.tf\nvariable \"pin\" {{}}\nresource \"kubectl_manifest\" \"a\" {{\n  yaml_body = {body}\n}}\n"
        )
    };
    let namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: b}\n";
    for fixture in [
        manifest("data:\n  pin: HUSH!"),
        manifest("stringData:\n  pin: \"HUSH"),
        manifest("stringDat:\n  pin: HUSH"),
        manifest("stringData:\n  pin: |\n    HUSH\n    HUSH") + namespace,
        "//- /a.yaml\n{apiVersion: v1, kind: Secrte, metadata: {name: a}, stringData: {pin: HUSH}}".into(),
        chart("pin: HUSH!"),
        chart("pin: \"HUSH"),
        "//- /kustomization.yaml\nsecretGenerator:\n- name: a\n  literals: [pin=\"HUSH, b\n".into(),
        terraform(&format!("{:?}", secret("stringData: {pin: HUSH}") + namespace)),
        terraform("var.pin") + "//- /terraform.tfvars\npin = \"HUSH\n",
        "//- /helmfile.yaml\nreleases:\n- {name: a, chart: b/c, needs: [a], set: [{name: password, value: HUSH}]}\n"
            .into(),
        format!(
            "{PROGRAM}new k8s.core.v1.Namespace('b', {{metadata: {{name: 'b'}}}});\n\
             new k8s.core.v1.Secret('a', {{metadata: {{namespace: 'b'}}, stringData: {{pin: 'HUSH'}}}});\n"
        ),
    ] {
        let project = Project::new(&fixture.replace("HUSH", HUSH));
        assert!(!project.faults().is_empty(), "{fixture}");
        assert_discreet(&project);
    }
}

/// Each stands on the line next to a repair.
#[test]
fn a_value_that_evaluation_loses_is_masked_in_a_diff() {
    let bakery = format!("//- /all.yaml\n{CRD}---\n{OVEN}");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n";
    let chart = |data: &str| {
        format!(
            "//- /Chart.yaml\n{CHART}//- /templates/crd.yaml\n{{{{- if .Values.installCRDs }}}}\n{CRD}{{{{- end }}}}\n\
             //- /templates/oven.yaml\n{OVEN}//- /templates/a.yaml\n{secret}{data}\n\
             //- /values.yaml\ndb:\n  pin: HUSH\ninstallCRDs: false\npin: HUSH\n"
        )
    };
    let split = |rest: &str| {
        format!(
            "//- /all.yaml\n{CRD}//- /main.tf\n\
             resource \"kubectl_manifest\" \"crd\" {{\n  yaml_body = file(\"all.yaml\")\n}}\n\
             resource \"kubernetes_manifest\" \"oven\" {{\n  manifest = yamldecode({OVEN:?})\n}}\n\
             resource \"kubernetes_secret\" \"a\" {{\n  metadata {{ name = \"a\" }}\n  \
             depends_on = [kubernetes_manifest.oven]\n  data = {rest}\n"
        )
    };
    for fixture in [
        format!(
            "//- /crd.yaml\n{CRD}//- /b.yaml\n{OVEN}//- /kustomization.yaml\n\
             secretGenerator:\n- name: a\n  literals:\n  - pin=HUSH\nresources: [crd.yaml, b.yaml]\n"
        ),
        format!(
            "{bakery}//- /a.sh\nkubectl create secret generic a --from-literal=pin=HUSH\n\
             kubectl apply -f all.yaml\n"
        ),
        format!("{bakery}//- /a.sh\ndocker login --password=HUSH\nkubectl apply -f all.yaml\n"),
        chart("data:\n  a: {{ .Values.pin | b64enc }}\n  b: {{ printf \"x%s\" .Values.db.pin | b64enc }}"),
        split("{ a = \"HUSH\" }\n}"),
        split("{\n    a = \"x${local.a}\"\n  }\n}\nlocals {\n  a = \"HUSH\"\n}"),
        split("{ a = var.a }\n}\nvariable \"a\" {\n  default = \"HUSH\"\n}\n//- /terraform.tfvars\na = \"HUSH\""),
        format!(
            "//- /a.yaml\n{secret}  annotations:\n    \
             kubectl.kubernetes.io/last-applied-configuration: |\n      HUSH\ntyp: Opaque\n"
        ),
        format!("//- /a.yaml\n{secret}stringData:\n  a: b\n  # a: HUSH\ntyp: Opaque\n"),
        format!(
            "//- /kustomization.yaml\nresources: [a.yaml]\npatches: [{{path: b.yaml}}]\n\
             //- /a.yaml\n{secret}typ: Opaque\nstringData: {{a: HUSH}}\n//- /b.yaml\n{secret}stringData: {{a: b}}\n"
        ),
    ] {
        let printed = assert_discreet(&Project::new(&fixture.replace("HUSH", HUSH)));
        assert!(printed.contains("***"), "{fixture}\n{printed}");
    }
}

#[test]
fn a_diff_that_can_do_without_the_value_is_whole() {
    for data in ["  a: \"\"\n", &format!("  a: {HUSH}\n")] {
        let secret = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ntyp: Opaque\nstringData:\n{data}");
        let printed = assert_discreet(&Project::new(&format!("//- /a.yaml\n{secret}")));
        assert!(printed.contains("-typ: Opaque\n+type: Opaque\n") && !printed.contains("***"), "{printed}");
    }
}

#[test]
fn a_diff_says_that_it_masks_a_value_which_the_repair_keeps() {
    let secret = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\nstringDat:\n  pin: {HUSH}\n");
    let project = Project::new(&format!("//- /a.yaml\n{secret}"));
    let printed = assert_discreet(&project);
    assert!(printed.contains("+stringData:\n   pin: ***\n") && printed.contains("do not apply this diff"), "{printed}");
    project.kubestage(&["fix", "--unsafe", "--no-cluster"]);
    assert_eq!(project.read("a.yaml"), secret.replace("stringDat", "stringData"));
}

#[test]
#[cfg(unix)]
fn nothing_outside_the_workspace_is_read() {
    for form in [
        "//- /main.tf\nresource \"kubectl_manifest\" \"a\" {\n  yaml_body = file(\"PATH\")\n}\n".into(),
        "//- /main.tf\nresource \"kubectl_manifest\" \"a\" {\n  yaml_body = templatefile(\"PATH\", {})\n}\n".into(),
        "//- /kustomization.yaml\nresources: [PATH]\n".into(),
        "//- /a.sh\nkubectl apply -f PATH\n".into(),
        "//- /helmfile.yaml.gotmpl\nreleases:\n\
         - {name: a, chart: ./c, values: [{text: {{ readFile \"PATH\" | quote }} }]}\n\
         //- /c/templates/a.yaml\n{{ .Values.text }}\n//- /c/Chart.yaml\n"
            .to_owned()
            + CHART,
        format!("//- /Chart.yaml\n{CHART}//- /templates/a.yaml\n{{{{ .Files.Get \"PATH\" }}}}\n"),
        format!("{PROGRAM}new k8s.yaml.ConfigFile('a', {{file: 'PATH'}});\n"),
        format!("{PROGRAM}new k8s.yaml.ConfigGroup('a', {{yaml: fs.readFileSync('PATH')}});\n"),
    ] {
        let faulty = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\n{HUSH}: 1\n");
        let inside = Project::new(&format!("{}//- /inside.txt\n{faulty}", form.replace("PATH", "inside.txt")));
        assert!(inside.report().to_string().contains(HUSH), "the file is read where it may be: {form}");
        for path in ["../outside.txt", "ABSOLUTE", "link.txt", "folder/outside.txt"] {
            let project = Project::new("");
            let outside = project.root.with_file_name("outside.txt");
            std::fs::write(&outside, &faulty).unwrap();
            project.add(&form.replace("PATH", &path.replace("ABSOLUTE", outside.to_str().unwrap())));
            for name in ["link.txt", "link.yaml", "link.tf", "a.auto.tfvars", "values.yaml", "kubestage.toml"] {
                std::os::unix::fs::symlink(&outside, project.root.join(name)).unwrap();
            }
            std::os::unix::fs::symlink(project.scratch.path(), project.root.join("folder")).unwrap();
            assert!(!project.report().to_string().contains(HUSH), "{path}: {form}");
        }
    }
}

/// A link stands wherever the repair of a case would make a file or a folder.
#[test]
#[cfg(unix)]
fn no_repair_writes_through_a_link_that_leads_out() {
    use crate::support::files_in;
    let fix = |project: &Project| project.kubestage(&["fix", "--no-cluster", "--unsafe", "--allow-move"]);
    crate::cases::assert_none(crate::cases::all().into_iter().filter(|it| it.fix.is_some()).collect(), |case| {
        let (repaired, project) = (Project::copy_of(&case.folder), Project::copy_of(&case.folder));
        let outside = project.root.with_file_name("outside");
        std::fs::create_dir(&outside).unwrap();
        fix(&repaired);
        for (path, _) in files_in(&repaired.root) {
            let Some(new) = path.ancestors().take_while(|it| !case.folder.join(it).exists()).last() else { continue };
            let (link, target) =
                (project.root.join(new), if new == path { outside.join("file") } else { outside.clone() });
            if !link.is_symlink() {
                std::os::unix::fs::symlink(target, link).unwrap();
            }
        }
        fix(&project);
        files_in(&outside).map(|(path, _)| format!("wrote {}", path.display())).collect()
    });
}

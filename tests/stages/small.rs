use super::repaired;

pub const OLD_VERSIONS: &str = "//- /old.yaml
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: shop}
spec:
  backend: {serviceName: fallback, servicePort: 80}
  rules:
    - http:
        paths:
          - path: /
            backend:
              serviceName: shop # the front
              servicePort: http
---
apiVersion: apps/v1beta1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
    spec:
      containers: [{name: shop, image: shop}]
---
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  maxReplicas: 3
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  metrics:
    - type: Resource
      resource:
        name: cpu
        targetAverageUtilization: 80
    - type: Object
      object:
        target: {kind: Service, name: shop}
        metricName: hits
        targetValue: 10k
";

#[test]
fn fields_follow_the_version_in_yaml() {
    let new = repaired(OLD_VERSIONS, &[]).read("old.yaml");
    for part in [
        "  defaultBackend:\n    service:\n      name: fallback\n      port:\n        number: 80\n",
        "- pathType: ImplementationSpecific\n            path: /\n",
        "service:\n                name: shop # the front\n                port:\n                  name: http\n---",
        "spec:\n  selector:\n    matchLabels:\n      app.kubernetes.io/name: shop\n  template:",
        "target:\n          type: Utilization\n          averageUtilization: 80\n",
        "metric:\n          name: hits\n        target:\n          type: Value\n          value: 10k\n",
    ] {
        assert!(new.contains(part), "{part}\n{new}");
    }
}

#[test]
fn fields_keep_their_expressions_in_hcl_and_in_templates() {
    let project = repaired(
        r#"//- /main.tf
locals {
  port = 80
}
resource "kubernetes_manifest" "shop" {
  manifest = {
    apiVersion = "networking.k8s.io/v1beta1"
    kind       = "Ingress"
    metadata   = { name = "shop", namespace = "default" }
    spec = {
      backend = {
        serviceName = "shop"
        servicePort = local.port
      }
    }
  }
}
//- /chart/Chart.yaml
name: shop
//- /chart/values.yaml
paths: [/a, /b]
//- /chart/templates/ingress.yaml
apiVersion: extensions/v1beta1
kind: Ingress
metadata: {name: shop}
spec:
  rules:
    - http:
        paths:
          {{- range .Values.paths }}
          - path: {{ . }}
            backend:
              serviceName: {{ $.Release.Name }}-web
              servicePort: 80
          {{- end }}
"#,
        &[],
    );
    let hcl = "defaultBackend = {\n        service = {\n          name = \"shop\"\n          port = {\n            number = local.port\n";
    assert!(project.read("main.tf").contains(hcl), "{}", project.read("main.tf"));
    let template =
        "name: {{ $.Release.Name }}-web\n                port:\n                  number: 80\n          {{- end }}\n";
    assert!(project.read("chart/templates/ingress.yaml").ends_with(template));
}

#[test]
fn crds_are_turned_on_in_commands_values_and_kustomizations() {
    let chart = "//- /charts/ovens/Chart.yaml\nname: ovens\nversion: 1.0.0\n";
    let (folder, oven) = ("//- /charts/ovens/crds/crd.yaml\n$CRD\n", "//- /oven.yaml\n$OVEN\n");
    let switched = "//- /charts/ovens/templates/crd.yaml\n{{- if .Values.crds }}\n$CRD\n{{- end }}\n";
    let script = |options| format!("helm install ovens ./charts/ovens{options}\nkubectl apply -f oven.yaml\n");
    let project = repaired(&format!("{chart}{folder}{oven}//- /up.sh\n{}", script(" --skip-crds")), &[]);
    assert_eq!(project.read("up.sh"), script(""));
    let project = repaired(&format!("{chart}{switched}{oven}//- /up.sh\n{}", script("")), &[]);
    assert_eq!(project.read("up.sh"), script(" --set crds=true"));

    let build = "//- /base/kustomization.yaml\nhelmGlobals: {chartHome: ../charts}\nhelmCharts:\n- name: ovens\n";
    let script = "//- /up.sh\nkustomize build --enable-helm base | kubectl apply -f -\nkubectl apply -f oven.yaml\n";
    let project = repaired(&format!("{chart}{folder}{oven}{build}{script}"), &[]);
    assert!(project.read("base/kustomization.yaml").ends_with("- name: ovens\n  includeCRDs: true\n"));

    let parent = "//- /Chart.yaml\nname: shop\ndependencies: [{name: ovens, condition: ovens.enabled}]\n//- /templates/oven.yaml\n$OVEN\n";
    let project = repaired(&format!("{chart}{folder}{parent}//- /values.yaml\novens:\n  enabled: false\n"), &[]);
    assert_eq!(project.read("values.yaml"), "ovens:\n  enabled: true\n");
}

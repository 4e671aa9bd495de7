//! What reaches the API server, which is not always what the program spells.

use super::project;

const SDK: &str = "import * as k from '@pulumi/kubernetes';";

#[test]
fn an_object_that_ignores_the_spec_that_it_lacks_is_taken_over() {
    let with = |options: &str| project(&format!("//- /index.ts\n{SDK}\nnew k.core.v1.Service('s', {{}}, {options});"));
    assert_eq!(with("{}").faults(), ["index.ts:2 error schema"]);
    assert_eq!(with("{ ignoreChanges: ['spec'] }").faults(), [""; 0]);
}

#[test]
fn what_a_model_converts_or_a_spread_shifts_is_not_validated() {
    let with = |lines: &str| {
        let program = "//- /__main__.py\nimport pulumi_kubernetes as k, pydantic, outside
def send(data, immutable=True):\n    k.core.v1.ConfigMap('c', data=data, immutable=immutable)\n";
        project(&format!("{program}{lines}")).faults()
    };
    let model = |validator: &str| {
        let class = "class Settings(pydantic.BaseModel):\n    data: dict\n    frozen: bool\n";
        with(&format!("{class}{validator}it = Settings(data={{'a': 1}}, frozen='yes')\nsend(it.data, it.frozen)"))
    };
    assert_eq!(model(""), ["__main__.py:7 error schema"]);
    assert_eq!(model("    @pydantic.field_validator('data')\n    def strings(cls, it): ...\n"), [""; 0]);
    assert_eq!(with("send({}, 'yes')"), ["__main__.py:4 error schema"]);
    assert_eq!(with("send(*outside.pair, 'yes')"), [""; 0]);
}

#[test]
fn metadata_that_the_server_sets_is_not_sent() {
    let lines = "new k.core.v1.ConfigMap('c', { metadata: { creationTimestamp: 'soon' } });";
    assert_eq!(project(&format!("//- /index.ts\n{SDK}\n{lines}")).faults(), [""; 0]);
}

#[test]
fn an_unknown_field_of_a_built_in_kind_is_dropped_from_version_4() {
    let with = |version: &str, kind: &str| {
        let package = format!("//- /package.json\n{{\"dependencies\": {{\"@pulumi/kubernetes\": \"{version}\"}}}}");
        project(&format!(
            "{package}\n//- /index.ts\n{SDK}\nnew k.core.v1.{kind}('c', {{ metadata: {{ colour: 'red' }} }});"
        ))
        .faults()
    };
    assert_eq!(with("4.20.0", "ConfigMap"), ["index.ts:2 warning schema"]);
    assert_eq!(with("4.20.0", "Secret"), ["index.ts:2 error schema"]);
    assert_eq!(with("3.29.0", "ConfigMap"), ["index.ts:2 error schema"]);
}

#[test]
fn a_slice_is_not_taken_for_an_item() {
    let program = "//- /__main__.py\nimport pulumi_kubernetes as k
for container in [{'name': 'a', 'image': 'a'}][0:]:
    k.core.v1.Pod('p', spec={'containers': [container]})";
    assert_eq!(project(program).findings(), [""; 0]);
}

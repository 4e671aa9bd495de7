//! Programs that lean on code elsewhere in the repository, in other packages, or not on disk.

use super::project;

const SDK: &str = "import * as k from '@pulumi/kubernetes';";
const CRD: &str = "const crd = new k.yaml.v2.ConfigFile('crd', { file: 'crd.yaml' });";

#[test]
fn a_generated_class_that_is_not_on_disk_takes_its_group_from_the_programs_crd() {
    let with =
        |lines: &str| project(&format!("//- /index.ts\n{SDK}\nimport * as crds from './crds';\n{lines}")).findings();
    let widget = |options: &str| with(&format!("{CRD}\nnew crds.example.v1.Widget('w', {{}}, {{ {options} }});"));
    assert_eq!(widget(""), ["index.ts:4 warning missing-dependency"]);
    assert_eq!(widget("dependsOn: crd"), [""; 0]);
    assert_eq!(widget("dependsOn: crds.everything()"), [""; 0]);
    assert_eq!(with(&format!("{CRD}\nnew crds.other.v1.Widget('w', {{}});")), [""; 0]);

    let rocket = "const crd = new crds.acme.RocketDefinition('crd');\nnew crds.acme.v1.Rocket('r', {}";
    assert_eq!(with(&format!("{rocket});")), ["index.ts:4 information missing-dependency"]);
    assert_eq!(with(&format!("{rocket}, {{ dependsOn: crd }});")), [""; 0]);
}

#[test]
fn a_package_of_the_same_workspace_is_followed() {
    for top in ["package.json\n{\"workspaces\": [\"packages/*\"]}", "pnpm-workspace.yaml\npackages: ['packages/**']"] {
        let fixture = format!(
            "//- /{top}\n//- /packages/parts/package.json\n{{\"name\": \"@shop/parts\", \"main\": \"dist/index.js\"}}
//- /packages/parts/src/index.ts\n{SDK}
export const widget = () => new k.yaml.v2.ConfigFile('w', {{ file: '../widget.yaml' }});
//- /live/Pulumi.yaml\nname: live\nruntime: nodejs
//- /live/index.ts\n{SDK}\nimport {{ widget }} from '@shop/parts';
new k.yaml.v2.ConfigFile('crd', {{ file: '../crd.yaml' }});\nwidget();"
        );
        assert_eq!(project(&fixture).faults(), ["packages/parts/src/index.ts:2 warning missing-dependency"], "{top}");
    }
}

#[test]
fn a_package_of_the_same_distribution_is_followed() {
    let fixture = "//- /pyproject.toml\n[project]\n//- /src/shop/parts.py\nimport pulumi_kubernetes as k
def widget():\n    k.yaml.v2.ConfigFile('w', file='../widget.yaml')
//- /live/Pulumi.yaml\nname: live\nruntime: python
//- /live/__main__.py\nimport pulumi_kubernetes as k\nfrom shop.parts import widget
k.yaml.v2.ConfigFile('crd', file='../crd.yaml')\nwidget()";
    assert_eq!(project(fixture).faults(), ["src/shop/parts.py:3 warning missing-dependency"]);
}

#[test]
fn a_value_from_a_library_that_holds_no_resources_hides_no_edge() {
    let with = |library: &str| {
        let widget = "{ apiVersion: 'example.com/v1', kind: 'Widget', spec: { size: it.number().parse(1) } }";
        let lines = format!("import it from '{library}';\n{CRD}\nnew k.apiextensions.CustomResource('w', {widget});");
        project(&format!("//- /index.ts\n{SDK}\n{lines}")).faults()
    };
    assert_eq!(with("zod"), ["index.ts:4 warning missing-dependency"]);
    assert_eq!(with("our-platform"), [""; 0]);
}

#[test]
fn a_setting_has_the_default_that_a_branch_gives_it() {
    for test in ["not path", "path is None"] {
        let program = format!(
            "//- /__main__.py\nimport pulumi\nimport pulumi_kubernetes as k\npath = pulumi.Config().get('path')
if {test}:\n    path = 'crd.yaml'\nk.yaml.v2.ConfigFile('crd', file=path)
k.yaml.v2.ConfigFile('w', file='widget.yaml')"
        );
        assert_eq!(project(&program).faults(), ["__main__.py:7 warning missing-dependency"], "{test}");
    }
}

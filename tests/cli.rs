//! The command line's contract: exit status, paths and formats.

use crate::support::Project;

const REMOVED: &str = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: nightly}\n";

#[test]
fn a_broken_file_gets_one_finding_and_leaves_its_neighbours_alone() {
    let project = Project::new("//- /broken.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: [\n---\na: 'b\n");
    project.write("old.yaml", REMOVED);
    assert_eq!(project.faults(), ["broken.yaml:3 error syntax", "old.yaml:1 error removed-api"]);
    assert_eq!(project.read("old.yaml"), REMOVED);
}

//! Helm's templates and archives.

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;

const CHART: &str = "apiVersion: v2\nname: a\nversion: 1.0.0\n";
const SPENT: &str = "more than 5000000 steps";

#[track_caller]
fn assert_template_stopped(template: &str, expected: &str) {
    assert_stopped(&format!("//- /chart/Chart.yaml\n{CHART}//- /chart/templates/a.yaml\n{template}"), expected);
}

#[test]
fn nesting_and_recursion() {
    for deep in [nested("{{ if 1 }}", "", "{{ end }}"), format!("{{{{ {} }}}}", nested("(", "1", ")"))] {
        assert_template_stopped(&deep, "nested more than 200 deep");
    }
    let twice = r#"{{ define "a" }}{{ include "a" . }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#;
    assert_template_stopped(twice, "nested more than 250 deep");
    assert_template_stopped(r#"{{ $d := dict "t" "{{ tpl .t . }}" }}{{ tpl $d.t $d }}"#, "nested more than 250 deep");
    assert_template_stopped(&numbered(2001, "{{ $a§ := 1 }}"), "more than 2000 variables");
}

#[test]
fn sequences_and_steps() {
    assert_template_stopped("{{ until 100001 }}{{ repeat 99999999999 \"a\" }}", UNKNOWN);
    for template in [
        "{{ $a := until 99999 }}{{ range $a }}{{ range $a }}{{ break }}{{ end }}{{ end }}".into(),
        "{{ range until 9999 }}{{ $a := repeat 30000000 \"a\" }}{{ end }}".into(),
        "{{ $a := print 1 \"a\" }}{{ range until 9999 }}{{ $a = print $a $a }}{{ end }}".into(),
        "{{ regexFindAll \"A\" (repeat 3000000 \"A\") -1 }}".into(),
        format!("{{{{ range until 99999 }}}}{{{{ and 0{} }}}}{{{{ end }}}}", " $.a.b.c".repeat(DEEP)),
    ] {
        assert_template_stopped(&template, SPENT);
    }
}

#[test]
fn subcharts() {
    let wide = numbered(1001, &format!("//- /a/charts/a§/Chart.yaml\n{CHART}"));
    assert_stopped(&format!("//- /a/Chart.yaml\n{CHART}{wide}"), "more than 1000 subcharts");
    let deep = (0..20).fold(Vec::new(), |inner, _| archive_with("a/charts/a.tgz", &inner));
    assert_archive_stopped(deep, "16 levels");
}

#[test]
fn an_archive_that_unpacks_to_too_much() {
    assert_archive_stopped(archive_with("a/zeros", &vec![0; 101 << 20]), "unpacks to more than 100 MiB");
}

fn archive_with(path: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, content) in [("a/Chart.yaml", CHART.as_bytes()), (path, content)] {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, path, content).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[track_caller]
fn assert_archive_stopped(archive: Vec<u8>, expected: &str) {
    let project = Project::new(&format!("//- /chart/Chart.yaml\n{CHART}"));
    project.write("chart/charts/a.tgz", archive);
    let said = check(&project);
    assert!(said.contains(expected), "{said}");
}

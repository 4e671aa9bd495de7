//! Compares what we render with `helm template`: wherever we claim to know a value, it is Helm's.
//!
//! `KUBESTAGE_CHARTS` names another folder of charts to compare. A chart's `ci/*.yaml` are tried as values too.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use kubestage_frontends::helm::{self, Chart, Manifest, Release, values};
use kubestage_frontends::{Context, Settings};
use kubestage_kinds::{Gvk, builtin};
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Files, MemoryFileSystem, Reader, Span, Text, Value};

use crate::support::repository;

#[derive(Default)]
struct Tally {
    renders: usize,
    objects: usize,
    found: usize,
    exact: usize,
    differences: Vec<String>,
}

#[test]
#[ignore = "needs helm"]
fn known_values_equal_those_of_helm_template() {
    let other = std::env::var_os("KUBESTAGE_CHARTS").map(PathBuf::from);
    let folder = other.clone().unwrap_or_else(|| repository().join("tests/charts"));
    let paths = ignore::WalkBuilder::new(folder).standard_filters(false).build().map(|it| it.unwrap().into_path());
    let files = paths.filter(|path| path.is_file()).map(|path| (path.clone(), std::fs::read(path).unwrap()));
    let system = Arc::new(MemoryFileSystem { files: files.collect() });
    let files = Files::new(system.clone());
    let mut tally = Tally::default();
    let charts = system.files.keys().filter(|path| path.ends_with("Chart.yaml")).filter_map(|path| path.parent());
    for chart in charts.filter(|it| !system.files.contains_key(&it.ancestors().nth(2).unwrap().join("Chart.yaml"))) {
        let variants = system.files.keys().filter(|path| path.parent() == Some(&chart.join("ci")));
        for variant in [None].into_iter().chain(variants.map(|it| Some(it.as_path()))) {
            match helm_template(chart, variant) {
                Ok(theirs) => tally.compare(variant.unwrap_or(chart), &render(chart, variant, &files), &theirs),
                Err(error) => assert!(other.is_some(), "{error}"),
            }
        }
    }
    let Tally { renders, objects, found, exact, differences } = tally;
    println!("{renders} renders: of {objects} objects we find {found}, and know all of {exact}");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(objects > 0 && if other.is_some() { found * 100 >= objects * 95 } else { exact == objects });
}

fn helm_template(chart: &Path, values: Option<&Path>) -> Result<Vec<Value>, String> {
    let mut command = Command::new("helm");
    let version = format!("{}.0", Settings::default().release);
    command.args(["template", "demo", "--namespace", "apps", "--include-crds", "--kube-version", &version]).arg(chart);
    // Without a cluster, Helm knows only some of the API versions that every cluster has, and none of their kinds.
    for kind in builtin::all().filter(|kind| kind.version("v1").is_some()) {
        let api_version = format!("{}/v1", kind.name.group);
        command.arg(format!("--api-versions={0},{0}/{1}", api_version.trim_start_matches('/'), kind.name.kind));
    }
    let output = command.args(values.iter().flat_map(|path| [Path::new("--values"), path])).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let text = Text::computed(&String::from_utf8_lossy(&output.stdout), Span::default());
    Ok(yaml::parse(&text, Dialect::Kubectl).into_iter().map(|it| it.value).filter(|it| Gvk::of(it).is_some()).collect())
}

fn render(chart: &Path, values: Option<&Path>, files: &Files) -> Vec<Manifest> {
    let (reader, span) = (Reader::new(files), Span::default());
    let given = values.map(|path| reader.read(path).unwrap().to_text()).unwrap_or_default();
    let release = Release {
        chart: Chart::Local(chart.into()),
        name: Value::str("demo", span),
        namespace: Value::str("apps", span),
        values: values::merge_text(&values::empty(span), &given),
        skip_crds: None,
        create_namespace: false,
        span,
    };
    let rendered = helm::render(&release, &Context { reader: &reader, settings: &Settings::default() });
    for it in &rendered.rest.unevaluated {
        println!("{}, byte {}: {}", files.path(it.span.file).display(), it.span.start, it.reason);
    }
    let errors: Vec<_> = rendered.rest.errors.iter().map(|it| (files.path(it.span.file), &it.message)).collect();
    assert!(errors.is_empty(), "Helm takes what we refuse: {errors:?}");
    rendered.manifests
}

impl Tally {
    fn compare(&mut self, place: &Path, ours: &[Manifest], theirs: &[Value]) {
        let identity = |it: &Value| format!("{:?} {:?}", it.str_at(&["kind"]), it.str_at(&["metadata", "name"]));
        let ours: Vec<&Manifest> = ours.iter().filter(|it| Gvk::of(&it.value).is_some()).collect();
        self.renders += 1;
        self.objects += theirs.len();
        for their in theirs {
            let agreeing: Vec<_> = ours.iter().filter(|it| difference(&it.value, their).is_none()).collect();
            self.found += usize::from(!agreeing.is_empty());
            self.exact += usize::from(agreeing.iter().any(|it| it.is_certain && it.value.is_fully_known()));
            if agreeing.is_empty() {
                println!("{}: we miss {}", place.display(), identity(their));
            }
        }
        for our in ours.iter().filter(|it| it.is_certain).map(|it| &it.value) {
            if theirs.iter().all(|their| difference(our, their).is_some()) {
                let namesake = theirs.iter().find(|their| identity(their) == identity(our));
                let difference = namesake.and_then(|their| difference(our, their)).unwrap_or(" is not there".into());
                self.differences.push(format!("{}: {}{difference}", place.display(), identity(our)));
            }
        }
    }
}

/// The path to the first thing that we claim and Helm contradicts, with both values.
fn difference(ours: &Value, theirs: &Value) -> Option<String> {
    let both = || {
        let (ours, theirs) = (json(ours), json(theirs));
        let start = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).count().saturating_sub(40);
        let excerpt = |text: &str| text.chars().skip(start).take(120).collect::<String>();
        Some(format!(": {} against {}", excerpt(&ours), excerpt(&theirs)))
    };
    if let (Some(entries), Some(others)) = (ours.as_map(), theirs.as_map()) {
        let extra = others.iter().find(|it| !ours.open && ours.get(&it.key).is_none());
        let differing = entries.iter().find_map(|it| match theirs.get(&it.key) {
            Some(their) => Some(format!(".{}{}", it.key, difference(&it.value, their)?)),
            None => Some(format!(".{} is only ours", it.key)),
        });
        return differing.or(extra.map(|it| format!(".{} is only Helm's", it.key)));
    }
    match (ours.as_list(), theirs.as_list()) {
        (Some(items), Some(others)) if ours.open => {
            items.iter().any(|item| others.iter().all(|other| difference(item, other).is_some())).then(both)?
        }
        (Some(items), Some(others)) if items.len() == others.len() => {
            (0..items.len()).find_map(|index| Some(format!("[{index}]{}", difference(&items[index], &others[index])?)))
        }
        _ => (ours.equals(theirs) == Some(false)).then(both)?,
    }
}

fn json(value: &Value) -> String {
    value.to_json().map_or("something partly unknown".into(), |it| it.to_string())
}

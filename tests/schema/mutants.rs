//! Changes valid objects at random, and compares our verdicts with those of a real API server.
//!
//! `KUBESTAGE_CRDS` and `KUBESTAGE_EXAMPLES` name other folders of CRDs and of objects of their kinds.
//! `KUBESTAGE_MUTANTS` and `KUBESTAGE_SEED` change the sample. With `--nocapture`, each disagreement is printed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{FileId, decode};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::files_with_errors;
use crate::support::{Project, repository};

/// Each batch is a run of kubectl, whose rate limit allows this many objects at once.
const BATCH: usize = 100;
const DRY_RUN: &str = r#"
    kubectl create --filename crds >/dev/null
    kubectl wait --for condition=Established crd --all >/dev/null
    kubectl api-resources >/dev/null
    for batch in mutants/*; do kubectl apply --dry-run=server --validate=strict --output name --filename "$batch" || true; done"#;

#[test]
#[ignore = "needs kube-apiserver"]
fn custom_objects_get_the_servers_verdict() {
    let examples = read_objects(&folder("KUBESTAGE_EXAMPLES", "tests/cases/schema-oracle/objects"));
    let is_custom =
        |it: &Value| it["apiVersion"].as_str().is_some_and(|it| it.contains('.') && !it.starts_with("rbac"));
    assert!(agreement(&examples.into_iter().filter(is_custom).collect::<Vec<_>>()) >= 0.99);
}

#[test]
#[ignore = "needs kube-apiserver"]
fn builtin_objects_get_the_servers_verdict() {
    assert!(agreement(&read_objects(&repository().join("tests/schema/builtin.yaml"))) >= 0.95);
}

#[test]
#[ignore = "needs kube-apiserver"]
fn crds_get_the_servers_verdict() {
    assert!(agreement(&read_objects(&repository().join("tests/cases/schema-oracle/crds"))) >= 0.85);
}

/// The share of mutants on which we agree with the server. Fails on any that only we refuse.
fn agreement(examples: &[Value]) -> f64 {
    let setting = |name, default| env::var(name).map_or(default, |it| it.parse().unwrap());
    let (count, seed): (usize, usize) = (setting("KUBESTAGE_MUTANTS", 400), setting("KUBESTAGE_SEED", 1));
    let mut mutator = Mutator::new(examples, seed as u8);
    let project = Project::new("");
    for (index, crd) in read_objects(&folder("KUBESTAGE_CRDS", "tests/cases/schema-oracle/crds")).iter().enumerate() {
        project.write(format!("crds/{index}.json"), crd.to_string());
    }
    let path = |id: usize| format!("mutants/{}/{id}.json", id / BATCH);
    let changes: Vec<String> = (0..count)
        .map(|id| {
            let (mutant, change) = mutator.mutant(id);
            project.write(path(id), mutant.to_string());
            change
        })
        .collect();

    let output =
        project.command(repository().join("tests/lab/cluster")).args(["bash", "-ec", DRY_RUN]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let id_in = |line: &str| line.rsplit_once("mutant")?.1.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let accepted: BTreeSet<usize> = String::from_utf8_lossy(&output.stdout).lines().filter_map(id_in).collect();
    let refused = files_with_errors(&project);
    let disagreements = |is_accepted: bool| -> Vec<String> {
        let ids =
            (0..count).filter(|id| accepted.contains(id) == is_accepted && refused.contains(&path(*id)) == is_accepted);
        ids.map(|id| format!("{id}: {}", changes[id])).collect()
    };
    let (false_alarms, misses) = (disagreements(true), disagreements(false));
    misses.iter().for_each(|miss| println!("missed {miss}"));
    println!(
        "{count} mutants, {} refused, {} missed, {} false alarms",
        count - accepted.len(),
        misses.len(),
        false_alarms.len()
    );
    assert!(false_alarms.is_empty(), "{}", false_alarms.join("\n"));
    assert!((count / 10..count * 9 / 10).contains(&accepted.len()), "the sample should hold both verdicts");
    1.0 - misses.len() as f64 / count as f64
}

fn folder(variable: &str, default: &str) -> PathBuf {
    env::var_os(variable).map_or_else(|| repository().join(default), PathBuf::from)
}

fn read_objects(path: &Path) -> Vec<Value> {
    let files = ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_path(Path::cmp).build();
    let texts = files.filter_map(|entry| fs::read(entry.unwrap().path()).ok()).map(decode);
    let documents = texts.flat_map(|text| yaml::parse_file(FileId(0), &text, Dialect::Kubectl, None));
    documents.filter_map(|it| it.value.to_json()).filter(|it| it["metadata"].is_object()).collect()
}

struct Mutator<'a> {
    examples: &'a [Value],
    /// Every value of every example, under its key.
    donors: Vec<(String, &'a Value)>,
    rng: TestRng,
}

impl<'a> Mutator<'a> {
    fn new(examples: &'a [Value], seed: u8) -> Mutator<'a> {
        let donors = examples.iter().flat_map(|example| {
            pointers(example).into_iter().map(|it| (split(&it).1.to_owned(), example.pointer(&it).unwrap()))
        });
        Mutator { examples, donors: donors.collect(), rng: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]) }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.next_u32() as usize % choices.len()].clone()
    }

    /// An example with one change, and a description of it. Its name holds `id`.
    fn mutant(&mut self, id: usize) -> (Value, String) {
        let mut object = self.pick(self.examples);
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| key == "labels" || key == "annotations");
        metadata.insert("name".into(), format!("mutant{id}").into());
        if object["kind"] == "CustomResourceDefinition" {
            let group = format!("mutant{id}.example.org");
            object["metadata"]["name"] =
                format!("{}.{group}", object["spec"]["names"]["plural"].as_str().unwrap()).into();
            object["spec"]["group"] = group.into();
        }
        let fixed = ["/apiVersion", "/kind", "/metadata"];
        let pointers: Vec<String> = pointers(&object).into_iter().filter(|it| !fixed.contains(&it.as_str())).collect();
        let pointer = self.pick(&pointers);
        let change = if pointer == "/metadata/name" {
            let name = self.pick(&["A{}", "1{}", "{}_a", "{}.a", "{}-", "{}:a"]).replace("{}", &format!("mutant{id}"));
            object["metadata"]["name"] = name.as_str().into();
            name
        } else {
            self.change(&mut object, &pointer)
        };
        let description = format!("{} {pointer}: {change:.160}", object["kind"]);
        (object, description)
    }

    fn change(&mut self, object: &mut Value, pointer: &str) -> String {
        let (parent, key) = split(pointer);
        let old = object.pointer(pointer).unwrap().clone();
        let name = key.replace("~1", "/").replace("~0", "~");
        let new = match (self.pick(&[0, 1, 2, 3, 4, 5, 6, 7]), object.pointer_mut(parent).unwrap()) {
            (0, Value::Object(members)) => return members.remove(&name).map(|_| "removed".into()).unwrap(),
            (1, Value::Object(members)) => {
                members.remove(&name);
                members.insert(format!("{name}x"), old);
                return "misspelt".into();
            }
            (0, Value::Array(items)) => {
                items.remove(key.parse().unwrap());
                return "removed".into();
            }
            (1, Value::Array(items)) => {
                items.push(old);
                return "repeated".into();
            }
            (2, _) => self
                .pick(json!([null, null, true, 7, 0.5, "", "word", [], ["word"], {}, {"a": "b"}]).as_array().unwrap()),
            (3..=5, _) => self.tweak(&old),
            _ => self.borrow(key, old),
        };
        *object.pointer_mut(pointer).unwrap() = new.clone();
        new.to_string()
    }

    /// A value near `old`.
    fn tweak(&mut self, old: &Value) -> Value {
        let choices = match old {
            Value::String(text) => {
                let capital = text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1));
                let half: String = text.chars().take(text.len() / 2).collect();
                json!([capital.collect::<String>(), half, format!("{text} !"), format!("-{text}"), text.repeat(40), ""])
            }
            Value::Number(number) => {
                let number = number.as_f64().unwrap();
                json!([0, -1, number + 1.0, number + 0.5, number * 1000.0, 5_000_000_000u64, number.to_string()])
            }
            Value::Bool(truth) => json!([!truth, truth.to_string()]),
            Value::Array(items) => json!([[], items.iter().cycle().take(70).collect::<Vec<_>>(), items.first()]),
            _ => json!([{}, [old], null]),
        };
        self.pick(choices.as_array().unwrap())
    }

    /// What another example has under the same key. Maps are merged, which brings together fields that may clash.
    fn borrow(&mut self, key: &str, old: Value) -> Value {
        let donors: Vec<&Value> = self.donors.iter().filter(|(it, _)| it == key).map(|(_, value)| *value).collect();
        match (self.pick(&donors).clone(), old) {
            (Value::Object(mut theirs), Value::Object(ours)) => {
                theirs.extend(ours);
                theirs.into()
            }
            (theirs, _) => theirs,
        }
    }
}

fn split(pointer: &str) -> (&str, &str) {
    pointer.rsplit_once('/').unwrap()
}

/// The JSON pointer of everything below `value`.
fn pointers(value: &Value) -> Vec<String> {
    let members: Vec<(String, &Value)> = match value {
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect(),
        _ => Vec::new(),
    };
    let below = |(key, member): (String, &Value)| {
        [String::new()].into_iter().chain(pointers(member)).map(move |rest| format!("/{key}{rest}"))
    };
    members.into_iter().flat_map(below).collect()
}

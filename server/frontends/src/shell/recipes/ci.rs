//! Reads the jobs of GitHub Actions and GitLab CI.

use std::path::{Path, PathBuf};

use kubestage_syntax::limits::Budget;
use kubestage_syntax::{SourceFile, Text, Value};
use smol_str::SmolStr;

use super::{Action, Recipe, Recipes, interpolate, text_of};

const GITLAB: &str = ".gitlab-ci.yml";
/// How far a GitLab job is followed through `extends`.
const EXTENDS_DEPTH: usize = 11;

/// Takes the job, the whole file's value, the folder of the checkout, the file and its budget.
type ReadJob = fn(&Value, &Value, &Text, &SourceFile, &Budget) -> Vec<Action>;

pub fn is_file(path: &Path) -> bool {
    let is_yaml = path.extension().is_some_and(|it| it == "yml" || it == "yaml");
    is_yaml && (path.ends_with(GITLAB) || path.parent().is_some_and(|it| it.ends_with(".github/workflows")))
}

pub fn read(file: &SourceFile, budget: &Budget) -> (Recipes, PathBuf) {
    let folder = file.path.ancestors().nth(if file.name() == GITLAB { 1 } else { 3 }).unwrap_or(file.folder());
    let checkout = Text::computed(&folder.to_string_lossy(), file.span().at_start());
    let mut recipes = Vec::new();
    for root in file.yaml().iter().map(|it| &it.value) {
        let (jobs, actions): (_, ReadJob) = match file.name() {
            GITLAB => (root.entries(), gitlab_job),
            _ => (root.get("jobs").map(Value::entries).unwrap_or_default(), github_job),
        };
        let jobs = jobs.iter().filter(|job| !job.key.starts_with('.'));
        recipes.extend(
            jobs.map(|job| Recipe {
                name: job.key.clone(),
                actions: actions(&job.value, root, &checkout, file, budget),
            }),
        );
    }
    (Recipes::new(recipes), folder.to_owned())
}

fn github_job(job: &Value, workflow: &Value, checkout: &Text, file: &SourceFile, budget: &Budget) -> Vec<Action> {
    let action = |step: &Value| {
        let scopes = [step, job, workflow];
        let render = |value: &Value| {
            Some(interpolate(&text_of(value, file, budget)?, "${{", budget, |expression| {
                match expression.strip_prefix("env.") {
                    Some(name) => text_of(scopes.iter().find_map(|it| it.dig(&["env", name]))?, file, budget)
                        .filter(|it| !it.as_str().contains("${{")),
                    None => (expression == "github.workspace").then(|| checkout.clone()),
                }
            }))
        };
        let Some(script) = step.get("run").and_then(render) else {
            let deploys = |name: &&str| name.starts_with("./") || name.contains("deploy");
            return step.str_at(&["uses"]).filter(deploys).map(|_| Action::Opaque(step.span));
        };
        let default = scopes.iter().find_map(|it| it.dig(&["defaults", "run", "working-directory"]));
        let variables = scopes.iter().rev().filter_map(|it| it.get("env")).flat_map(Value::entries);
        let variables = variables.filter_map(|it| Some((it.key.clone(), render(&it.value)?)));
        Some(Action::Script {
            script,
            folder: step.get("working-directory").or(default).and_then(render),
            environment: variables.chain([("GITHUB_WORKSPACE".into(), checkout.clone())]).collect(),
            is_certain: step.get("continue-on-error").is_none(),
        })
    };
    job.get("steps").map(Value::items).unwrap_or_default().iter().filter_map(action).collect()
}

fn gitlab_job(job: &Value, pipeline: &Value, checkout: &Text, file: &SourceFile, budget: &Budget) -> Vec<Action> {
    let parent = |job: &&Value| {
        let extends = job.get("extends")?;
        pipeline.get(extends.items().last().unwrap_or(extends).as_str()?)
    };
    let ancestry = std::iter::successors(Some(job), parent).take(EXTENDS_DEPTH);
    let scopes: Vec<&Value> = ancestry.chain(pipeline.get("default")).chain([pipeline]).collect();
    let setting = |key| scopes.iter().find_map(|it| it.get(key));
    let Some(main) = setting("script") else { return Vec::new() };
    // All lines run in one shell.
    let mut script = Text::default();
    for line in setting("before_script").into_iter().chain([main]).flat_map(flattened) {
        script.push_text(&text_of(line, file, budget).unwrap_or_default());
        script.push_computed("\n", line.span.at_end());
    }
    let variables = scopes.iter().rev().filter_map(|it| it.get("variables")).flat_map(Value::entries);
    let variables = variables.filter_map(|it| Some((it.key.clone(), text_of(&it.value, file, budget)?)));
    let known = variables.filter(|(_, it): &(SmolStr, Text)| !it.as_str().contains('$'));
    let environment = known.chain([("CI_PROJECT_DIR".into(), checkout.clone())]).collect();
    vec![Action::Script { script, folder: None, environment, is_certain: true }]
}

fn flattened(value: &Value) -> Vec<&Value> {
    value.as_list().map_or(vec![value], |items| items.iter().flat_map(flattened).collect())
}

//! Reads the tasks of a Taskfile.

use std::sync::Arc;

use kubestage_syntax::limits::Budget;
use kubestage_syntax::{SourceFile, Text, Value};

use super::{Action, Recipe, Recipes, interpolate, text_of};

pub const NAMES: [&str; 4] = ["Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml"];
/// How deep variables may refer to each other.
const VARIABLE_DEPTH: usize = 4;

pub fn read(file: &SourceFile, budget: &Budget) -> Recipes {
    let documents = file.yaml();
    let Some(root) = documents.iter().map(|it| &it.value).find(|it| !it.is_null()) else { return Recipes::default() };
    let tasks = root.get("tasks").map(Value::entries).unwrap_or_default();
    let recipe = |name: &str, task: &Value| {
        let render = |value: &Value| render(value, [task, root], file, budget, VARIABLE_DEPTH);
        let call = |value: &Value| match value.as_str().or(value.str_at(&["task"])) {
            Some(name) if tasks.iter().any(|it| it.key == name) => Action::Recipe(name.into()),
            _ => Action::Opaque(value.span),
        };
        let environment = [root, task].into_iter().filter_map(|it| it.get("env")).flat_map(Value::entries);
        let environment: Arc<[_]> = environment.filter_map(|it| Some((it.key.clone(), render(&it.value)?))).collect();
        let action = |command: &Value| match render(command.get("cmd").unwrap_or(command)) {
            Some(script) => Some(Action::Script {
                script,
                folder: task.get("dir").and_then(render),
                environment: environment.clone(),
                is_certain: [task, command].iter().all(|it| it.get("ignore_error").or(it.get("if")).is_none()),
            }),
            None => command.get("task").map(|_| call(command)),
        };
        let commands = task.get("cmds").or(task.get("cmd")).unwrap_or(task);
        let commands = commands.as_list().unwrap_or(std::slice::from_ref(commands)).iter().filter_map(action);
        let dependencies = task.get("deps").map(Value::items).unwrap_or_default().iter().map(call);
        Recipe { name: name.into(), actions: dependencies.chain(commands).collect() }
    };
    Recipes::new(tasks.iter().map(|it| recipe(&it.key, &it.value)).collect())
}

fn render(value: &Value, scopes: [&Value; 2], file: &SourceFile, budget: &Budget, depth: usize) -> Option<Text> {
    Some(interpolate(&text_of(value, file, budget)?, "{{", budget, |expression| {
        match expression.strip_prefix('.')? {
            "TASKFILE_DIR" | "ROOT_DIR" => Some(Text::computed(&file.folder().to_string_lossy(), value.span)),
            name => render(
                scopes.iter().find_map(|it| it.dig(&["vars", name]))?,
                scopes,
                file,
                budget,
                depth.checked_sub(1)?,
            ),
        }
    }))
}

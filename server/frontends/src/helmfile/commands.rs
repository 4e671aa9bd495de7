//! How the workspace's scripts, Makefiles and CI jobs run a helmfile.

use std::path::{Path, PathBuf};

use kubestage_syntax::{Text, Value, normalize};
use smol_str::{SmolStr, format_smolstr};

use crate::helm::values;
use crate::kubectl::commands_of;
use crate::shell::Arguments;
use crate::{Command, Context, RUNS_HELMFILE};

const VALUED_OPTIONS: &str = "-f --file -e --environment -l --selector -n --namespace -c --chart -b --helm-binary -k \
    --kustomize-binary --kube-context --kubeconfig --log-level --state-values-set --state-values-set-string \
    --state-values-file --args --diff-args --sync-args --concurrency --context --output --set --values --suppress";

/// The default is a `helmfile sync` with no options, in each environment.
#[derive(Clone, Default)]
pub struct Invocation {
    pub environment: Option<String>,
    /// `apply` diffs against the cluster first, and `sync` does not.
    pub diffs_first: bool,
    pub is_sequential: bool,
    /// A release is taken if it matches one of these, or if there are none.
    pub selectors: Vec<String>,
    /// Paths and maps, as under `values`.
    pub state_values: Vec<Value>,
    /// Names the command, for those that come after it in its file.
    pub label: Option<SmolStr>,
    pub follows: Vec<SmolStr>,
}

/// Each command that installs the helmfile or the folder at `anchor`.
pub fn invocations(anchor: &Path, cx: &Context) -> Vec<Invocation> {
    let mut all: Vec<(Command, PathBuf, Invocation)> = Vec::new();
    for command in commands_of(&RUNS_HELMFILE, cx) {
        let Some((target, mut invocation)) = read(&command, cx) else { continue };
        // A command that takes the same releases is another way to install them, and no earlier stage.
        let is_earlier_stage = |(other, path, earlier): &&(Command, PathBuf, Invocation)| {
            other.span.file == command.span.file && (*path != target || earlier.selectors != invocation.selectors)
        };
        invocation.follows = all.iter().filter(is_earlier_stage).filter_map(|(.., it)| it.label.clone()).collect();
        if all.iter().all(|(.., it)| it.label != invocation.label) {
            all.push((command, target, invocation));
        }
    }
    let is_ours = |target: &Path| target == anchor || Some(target) == anchor.parent();
    all.into_iter()
        .filter(|(_, target, _)| is_ours(target))
        .map(|(.., invocation)| invocation)
        .take(super::RUNS)
        .collect()
}

/// `None` for a command that installs nothing, or of which we cannot tell what it installs.
fn read(command: &Command, cx: &Context) -> Option<(PathBuf, Invocation)> {
    let arguments = Arguments::parse(command.words.get(1..)?, VALUED_OPTIONS);
    let is_apply = arguments.operands.iter().find(|it| matches!(it.as_str(), "apply" | "sync"))?.as_str() == "apply";
    let known = |text: &Text| (!text.has_holes()).then(|| text.as_str().to_owned());
    let names = match arguments.value("-f --file") {
        Some(path) => vec![known(path)?],
        None => ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"].map(String::from).into(),
    };
    let mut paths = command.folders.iter().flat_map(|folder| names.iter().map(|name| normalize(&folder.join(name))));
    let target = paths.find(|path| cx.reader.resolve(path).is_some())?;

    let span = command.span;
    let files = arguments.all("--state-values-file").map(|path| Value::text(path.clone(), span));
    let pairs = arguments.all("--state-values-set --state-values-set-string");
    let pairs = pairs.flat_map(|text| text.as_str().split(',').map(move |pair| (text, pair.split_once('='))));
    let set = pairs.map(|(text, pair)| match pair {
        Some((path, value)) => {
            values::set(&values::empty(span), path, values::typed(Value::text(text.part(value), span)))
        }
        None => Value::unknown(span),
    });
    let skips_validation = arguments.has("--skip-diff-on-install --skip-diff-validation-on-install")
        || arguments.all("--args --diff-args").any(|it| it.has_holes() || it.as_str().contains("--disable-validation"));
    let words: Vec<&str> = command.words.iter().map(Text::as_str).collect();
    let invocation = Invocation {
        environment: arguments.value("-e --environment").and_then(known),
        diffs_first: is_apply && !skips_validation,
        is_sequential: arguments.has("--sequential-helmfiles"),
        selectors: arguments.all("-l --selector").map(known).collect::<Option<_>>()?,
        state_values: files.chain(set).collect(),
        label: Some(format_smolstr!("{} in {}", words.join(" "), target.display())),
        follows: Vec::new(),
    };
    Some((target, invocation))
}

//! The `helm` command.

use kubestage_model::{Timing, Unit};
use kubestage_syntax::{Text, Value};

use super::arguments::{Arguments, known};
use super::{Chunk, Shell, work};
use crate::helm::{self, Chart, Release, values};

const VALUED: &str = "-n --namespace -f --values --set --set-string --set-json --set-file --set-literal --version \
    --repo --kube-context --kubeconfig --timeout --username --password -o --output --description \
    --post-renderer --post-renderer-args --history-max -a --api-versions --kube-version -s \
    --show-only --output-dir --name-template --ca-file --cert-file --key-file -l --labels";

impl Shell<'_> {
    pub(super) fn helm(&mut self, words: &[Text]) {
        let arguments = Arguments::parse(words, VALUED);
        match (arguments.operand(0), arguments.operand(1)) {
            ("repo", "add") => {
                let url = known(arguments.operands.get(3));
                self.repositories.extend(url.map(|url| (arguments.operand(2).to_owned(), url.to_owned())));
            }
            ("install" | "upgrade", _) if !arguments.has("--dry-run") => {
                let release = self.release(&arguments);
                let name = format!("helm {} {}", arguments.operand(0), release.name.as_str().unwrap_or("…"));
                let mut step = Unit::new(name, self.span, &helm::HELM);
                step.contents = helm::install(&release, self.cx);
                self.budget.spend(step.contents.objects.len() * work::OBJECT);
                // Without `--install`, the release is there already.
                if arguments.operand(0) == "upgrade" && !arguments.has("-i --install") {
                    step.contents.make_uncertain();
                }
                step.cluster.context = known(arguments.value("--kube-context")).map(Into::into);
                self.add_step(step);
            }
            ("template", _) if !arguments.has("-s --show-only --output-dir") => {
                let mut release = self.release(&arguments);
                if !arguments.has("--include-crds") {
                    release.skip_crds = Some((self.span, "the default `--include-crds=false`"));
                }
                let contents = helm::render(&release, self.cx).into_contents(Timing::default(), |_| Timing::default());
                self.output.extend(Chunk::built(Vec::new(), contents).into());
            }
            _ => self.output.extend(Chunk::Unknown.into()),
        }
    }

    fn release(&self, arguments: &Arguments) -> Release {
        let span = self.span;
        let value = |text: Option<&Text>| text.map_or(Value::null(span), |it| Value::text(it.clone(), span));
        let (name, reference, extra) = match &arguments.operands[1..] {
            [name, chart, extra @ ..] => (value(Some(name)), Some(chart), extra),
            rest => (Value::str("release-name", span), rest.first(), &[][..]),
        };
        let local = reference.and_then(|it| self.locate(it)).filter(|path| {
            path.extension().is_some_and(|it| it == "tgz") || self.cx.reader.resolve(&path.join("Chart.yaml")).is_some()
        });
        let chart = match (local, known(reference)) {
            (Some(path), _) => Chart::Local(path),
            (None, Some(reference)) if !reference.starts_with(['.', '/']) => {
                let alias = reference.split_once('/').and_then(|(alias, _)| self.repositories.get(alias));
                let repository = known(arguments.value("--repo")).or(alias.map(String::as_str));
                Chart::remote(reference, repository, value(arguments.value("--version")))
            }
            _ => Chart::Unknown,
        };
        Release {
            chart,
            name,
            namespace: value(arguments.value("-n --namespace")),
            // An unknown operand may stand for more options.
            values: self.values_of(arguments).opened(!extra.is_empty() || arguments.has("--reuse-values")),
            skip_crds: arguments.has("--skip-crds").then_some((span, "`--skip-crds`")),
            create_namespace: arguments.has("--create-namespace"),
            span,
        }
    }

    fn values_of(&self, arguments: &Arguments) -> Value {
        let mut merged = values::empty(self.span);
        for path in arguments.all("-f --values") {
            let stream = if path.as_str() == "-" { self.copy(&self.input) } else { self.open(path) };
            stream.sources.iter().for_each(|file| self.cx.reader.claim(*file));
            merged = values::merge_text(&merged, &self.text_of(&stream));
        }
        for (option, list) in arguments.options.iter().filter(|(option, _)| option.starts_with("--set")) {
            let is_whole = option != "--set" && option != "--set-string" || list.as_str().contains(['{', '\\']);
            for pair in list.as_str().split(|it| it == ',' && !is_whole) {
                let Some((path, text)) = pair.split_once('=').filter(|(path, _)| !list.part(path).has_holes()) else {
                    merged = merged.opened(true);
                    continue;
                };
                let span = list.part(pair).span_of(0..pair.len());
                let value = match option.as_str() {
                    _ if text.contains('\\') || (is_whole && text.contains('=')) => Value::unknown(span),
                    "--set" => values::typed(Value::text(list.part(text), span)),
                    "--set-string" | "--set-literal" => Value::text(list.part(text), span),
                    _ => Value::unknown(span),
                };
                merged = values::set(&merged, path, value).opened(is_whole && text.contains('='));
            }
        }
        merged
    }
}

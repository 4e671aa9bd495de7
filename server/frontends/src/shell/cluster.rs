//! The `kubectl` and `kustomize` commands.

use kubestage_model::{Code, Contents, Finding, Name, Provided, Provision, Timing, Tool, Unit, syntax_finding};
use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Entry, Text, Value};

use super::arguments::{Arguments, known};
use super::{Chunk, Shell, Stream, work};
use crate::kubectl::{KUBECTL, SERVER_SIDE, UNVALIDATED, add_in_order, has_manifest_extension, masked, published_at};
use crate::kustomize;

pub const VALUED: &str = "-f --filename -k --kustomize -n --namespace --context --kubeconfig -o --output -l \
    --selector -s --server --cluster --user --token --as --field-manager --request-timeout --timeout -v \
    --load-restrictor --helm-command";

impl Shell<'_> {
    pub(super) fn kubectl(&mut self, words: &[Text]) {
        let mut arguments = Arguments::parse(words, VALUED);
        // An unknown word before the verb stands for options.
        arguments.operands = arguments.operands.into_iter().skip_while(Text::has_holes).collect();
        let is_offline = arguments.value("--dry-run").is_some_and(|it| match it.as_str() {
            // A script that looks at the answer may expect a refusal.
            "server" => self.doubt.is_some(),
            mode => mode != "none",
        });
        let has_files = arguments.has("-f --filename -k --kustomize");
        let input = match (arguments.operand(0), arguments.operand(1)) {
            ("apply" | "create" | "replace" | "diff", _) if has_files => self.inputs(&arguments),
            ("create", "namespace" | "ns") => self.namespace(arguments.operands.get(2)),
            ("new-project", _) => self.namespace(arguments.operands.get(1)),
            ("create", _) if is_offline => Stream::default(),
            ("kustomize", _) => {
                let built = self.build(arguments.operands.get(1));
                return self.output.extend(built);
            }
            ("config", "use-context") => return self.context = known(arguments.operands.get(2)).map(Into::into),
            ("apply" | "create" | "", _)
                if words.iter().any(Text::has_holes) && arguments.operands.iter().skip(1).all(Text::has_holes) =>
            {
                Chunk::Unknown.into()
            }
            _ => return self.output.extend(Chunk::Unknown.into()),
        };
        if is_offline {
            return self.output.extend(input);
        }
        let mut step = Unit::new(self.step_name("kubectl", words), self.span, tool_for(&arguments));
        step.contents = self.contents_of(input);
        if arguments.operand(0) != "apply" && arguments.operand(0) != "diff" {
            // These resolve each kind as they reach it.
            step.contents.timings().for_each(|timing| timing.looked_up = timing.created);
        }
        if arguments.has("-l --selector") {
            step.contents.make_uncertain();
        }
        step.contents.default_namespace(known(arguments.value("-n --namespace")).map(Name::new).as_ref());
        step.cluster.context = known(arguments.value("--context")).map(Into::into);
        self.add_step(step);
    }

    pub(super) fn kustomize(&mut self, words: &[Text]) {
        let arguments = Arguments::parse(words, VALUED);
        if arguments.operand(0) == "build" {
            let built = self.build(arguments.operands.get(1));
            match arguments.value("-o --output") {
                Some(path) => self.write(path, built),
                None => self.output.extend(built),
            }
        }
    }

    /// The command with its verb and files alone, since any other word may be a secret.
    fn step_name(&self, program: &str, words: &[Text]) -> String {
        let arguments = Arguments::parse(words, VALUED);
        let mut name = format!("{program} {}", known(arguments.operands.first()).unwrap_or("…"));
        for (option, names) in [("-f", "-f --filename"), ("-k", "-k --kustomize")] {
            let path = known(arguments.value(names)).filter(|it| !it.contains("://"));
            let shown = path.map(|it| {
                if it.starts_with('/') { it.trim_end_matches('/').rsplit('/').next().unwrap_or(it) } else { it }
            });
            name.extend(shown.map(|path| format!(" {option} {path}")));
        }
        name
    }

    fn inputs(&mut self, arguments: &Arguments) -> Stream {
        let mut stream = Stream::default();
        if let Some(folder) = arguments.value("-k --kustomize") {
            return self.build(Some(folder));
        }
        let depth = if arguments.has("-R --recursive") { usize::MAX } else { 0 };
        for list in arguments.all("-f --filename") {
            for path in list.as_str().split(',').map(|it| list.part(it)) {
                let files = self.locate(&path).map(|it| self.cx.reader.walk(&it, depth)).unwrap_or_default();
                match path.as_str() {
                    "-" | "/dev/stdin" => stream.extend(self.copy(&self.input)),
                    url if url.contains("://") => stream.extend(Chunk::Url(path.clone().into()).into()),
                    _ if files.is_empty() => stream.extend(self.open(&path)),
                    _ => {
                        for file in files.iter().filter(|it| has_manifest_extension(it)) {
                            stream.extend(self.open(&Text::computed(&file.to_string_lossy(), self.span)));
                            stream.chunks.push(self.separator());
                        }
                    }
                }
                stream.chunks.push(self.separator());
            }
        }
        stream
    }

    fn separator(&self) -> Chunk {
        Chunk::built(Vec::new(), Contents::default())
    }

    fn namespace(&self, name: Option<&Text>) -> Stream {
        let span = self.span;
        let name = Value::text(name.cloned().unwrap_or_else(|| self.hole()), span);
        let mut contents = Contents::default();
        if let Some(name) = Name::of(&name) {
            contents.provide(Provided::Namespace { name, is_exclusive: false }, span, Timing::default());
        }
        Chunk::built(Vec::new(), contents).into()
    }

    fn build(&mut self, folder: Option<&Text>) -> Stream {
        let folder = folder.cloned().unwrap_or_else(|| Text::computed(".", self.span));
        match self.locate(&folder) {
            Some(path) => {
                let build = kustomize::build(&path, self.span, self.cx);
                self.trace.findings.extend(build.findings.iter().cloned());
                Chunk::built(build.manifests().cloned().collect(), build.remote.clone()).into()
            }
            None if kustomize::is_remote(folder.as_str()) => Chunk::Url(folder.into()).into(),
            None => Chunk::Unknown.into(),
        }
    }

    /// One `kubectl apply` of all that is in `stream`.
    fn contents_of(&mut self, stream: Stream) -> Contents {
        stream.sources.iter().for_each(|file| self.cx.reader.claim(*file));
        let (mut contents, mut step) = (Contents::default(), 0);
        let is_text = |chunk: &Chunk| matches!(chunk, Chunk::Text(_) | Chunk::File(_));
        for chunks in stream.chunks.chunk_by(|first, second| is_text(first) && is_text(second)) {
            let timing = Timing { lane: 0, looked_up: 0, created: step + 1 };
            if self.budget.is_spent() {
                break;
            }
            let manifests = match chunks {
                [Chunk::File(file)] => self.manifests_in(&file.yaml()),
                [Chunk::Url(url)] => {
                    contents.append(published_at(url, self.span, timing, self.cx));
                    Vec::new()
                }
                [Chunk::Unknown] => {
                    contents.add_unevaluated(self.span, "what the command applies could not be worked out", timing);
                    Vec::new()
                }
                [Chunk::Built(manifests, rest)] => {
                    let mut rest = Contents::clone(rest);
                    self.budget.spend(rest.objects.len() * work::OBJECT);
                    rest.timings().for_each(|it| *it = Timing { created: timing.created + 1, ..timing });
                    // Whatever made these lists namespaces first.
                    let is_namespace = |it: &&mut Provision| matches!(it.what, Provided::Namespace { .. });
                    rest.provisions.iter_mut().filter(is_namespace).for_each(|it| it.timing = timing);
                    contents.append(rest);
                    manifests.to_vec()
                }
                texts => {
                    let text = self.text_of(&Stream { chunks: texts.to_vec(), sources: Vec::new() });
                    let is_affordable = self.budget.spend(text.len() * work::PARSING);
                    self.manifests_in(&if is_affordable { yaml::parse(&text, Dialect::Kubectl) } else { Vec::new() })
                }
            };
            self.budget.spend(manifests.iter().map(|it| work::OBJECT + it.weight()).sum());
            step += 2;
            add_in_order(&manifests, &mut step, &mut contents);
        }
        contents
    }

    fn manifests_in(&mut self, documents: &[Document]) -> Vec<Value> {
        let is_sure = self.doubt.is_none();
        let error = documents.iter().find_map(|it| it.error.as_ref()).filter(|_| is_sure);
        self.trace.findings.extend(error.map(syntax_finding));
        let (kustomizations, manifests): (Vec<&Value>, Vec<&Value>) =
            documents.iter().map(|it| &it.value).partition(|it| kustomize::is_kustomization(it));
        for Entry { key_span, .. } in kustomizations.iter().filter_map(|it| it.entries().first()).filter(|_| is_sure) {
            let message =
                "`kubectl apply -f` fails: it sends this file too, and a kustomization is no object. Use `-k`.";
            self.trace
                .findings
                .push(Finding::error(Code::UnknownKind, *key_span, message).with_related(self.span, "the command"));
        }
        // A step that we do not follow may fill in placeholders first.
        manifests.into_iter().map(masked).collect()
    }
}

fn tool_for(arguments: &Arguments) -> &'static Tool {
    match arguments.value("--validate").map(Text::as_str) {
        _ if arguments.has("--server-side") => &SERVER_SIDE,
        Some("false" | "ignore" | "warn") => &UNVALIDATED,
        _ => &KUBECTL,
    }
}

//! Decides what a command is: part of the shell, another script, a filter, or a tool that changes the cluster.

use std::path::Path;

use kubestage_model::{Provided, Timing, Unit};
use kubestage_syntax::{Text, hole_symbol};

use super::arguments::{Arguments, known};
use super::expand::joined;
use super::{Chunk, Command, Shell, Stream};
use crate::kubectl::KUBECTL;

/// Programs that install things which we cannot see, each with the subcommands that do.
const INSTALLERS: [(&str, &[&str]); 24] = [
    ("ansible-playbook", &[]),
    ("argocd", &["create", "sync"]),
    ("arkade", &["install"]),
    ("cilium", &["install", "upgrade"]),
    ("clusterctl", &["init"]),
    ("cmctl", &["install"]),
    ("eksctl", &["create", "enable"]),
    ("flux", &["bootstrap", "install", "create"]),
    ("helmfile", &["apply", "sync"]),
    ("istioctl", &["install", "apply", "upgrade"]),
    ("just", &[]),
    ("kapp", &["deploy"]),
    ("ko", &["apply", "create"]),
    ("kpt", &["apply"]),
    ("microk8s", &["enable"]),
    ("minikube", &["addons"]),
    ("operator-sdk", &["install", "run"]),
    ("pulumi", &["up"]),
    ("skaffold", &["run", "deploy", "apply"]),
    ("terraform", &["apply"]),
    ("terragrunt", &["apply"]),
    ("tk", &["apply"]),
    ("tofu", &["apply"]),
    ("velero", &["install"]),
];

pub(crate) fn mentions_cluster(text: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_ascii_alphanumeric());
    words.any(|word| ["kubectl", "oc", "helm", "helmfile"].iter().any(|it| word.eq_ignore_ascii_case(it)))
}

impl Shell<'_> {
    pub(super) fn execute(&mut self, words: &[Text]) {
        let words = unwrapped(words);
        let Some((first, rest)) = words.split_first() else { return };
        if let Some(body) = self.scope.functions.get(first.as_str()).cloned() {
            // A function named after the program that it wraps calls that program.
            self.scope.functions.remove(first.as_str());
            let outer = self.scope.variables.insert("@".into(), rest.into());
            self.run(&body);
            self.is_leaving = false;
            self.scope.variables.insert("@".into(), outer.unwrap_or_else(|| [self.hole()].into()));
            self.scope.functions.insert(first.as_str().into(), body);
            return;
        }
        let command = Command { words: words.to_vec(), folders: self.scope.folders.clone(), span: self.span };
        match command.program() {
            "cd" | "pushd" => self.change_folder(rest),
            "popd" => {
                let previous = self.variable("OLDPWD");
                self.change_folder(&previous);
            }
            "exit" | "return" => self.is_leaving = self.doubt.is_none(),
            "shift" => {
                let arguments = self.variable("@");
                let is_known = rest.is_empty() && !arguments.iter().any(Text::has_holes);
                let left = if is_known { arguments.iter().skip(1).cloned().collect() } else { [self.hole()].into() };
                self.scope.variables.insert("@".into(), left);
            }
            "read" | "getopts" | "mapfile" => {
                let hole = self.hole();
                self.scope.variables.extend(rest.iter().map(|name| (name.as_str().into(), [hole.clone()].into())));
            }
            ":" | "true" | "false" | "set" | "sleep" | "test" | "trap" | "mkdir" | "rm" => {}
            "eval" => self.run_text(&joined(rest, self.span)),
            "source" | "." => self.source(rest.first()),
            "sh" | "bash" | "zsh" | "dash" => self.run_shell(rest),
            program => {
                if !self.use_tool(program, &command) {
                    let output = self.filter(program, rest);
                    self.output.extend(output);
                }
                self.trace.commands.push(command);
            }
        }
    }

    /// False for a program that leaves the cluster alone.
    fn use_tool(&mut self, program: &str, command: &Command) -> bool {
        let rest = &command.words[1..];
        let has_word = |words: &[&str]| rest.iter().any(|it| words.contains(&it.as_str()));
        let is_unknown = program.chars().any(|it| hole_symbol(it).is_some());
        match program {
            "kubectl" | "oc" | "kubectl.exe" => self.kubectl(rest),
            "helm" | "helm3" => self.helm(rest),
            "kustomize" => self.kustomize(rest),
            "kubectx" => self.context = known(rest.first()).map(Into::into),
            "make" | "gmake" => self.make(rest),
            "task" => self.task(rest),
            _ if is_unknown && has_word(&["apply", "install", "upgrade", "create"]) => {
                self.lose_track("the program could not be worked out");
            }
            _ if INSTALLERS.iter().any(|(it, verbs)| *it == program && (verbs.is_empty() || has_word(verbs))) => {
                let mut step = Unit::new(program, self.span, &KUBECTL);
                step.contents.provide(Provided::Unseen { hint: program.into() }, self.span, Timing::default());
                self.add_step(step);
            }
            // `xargs`, `find -exec`, `ssh` and the like.
            _ if has_word(&["kubectl", "oc", "helm"]) && has_word(&["apply", "create", "install", "upgrade"]) => {
                if matches!(program, "echo" | "printf" | "brew" | "apt" | "apt-get" | "snap" | "asdf" | "mise") {
                    return false;
                }
                self.lose_track("another program runs the command");
            }
            _ if program.ends_with(".sh") || self.is_shell_script(&command.words[0]) => self.call(&command.words),
            _ => return false,
        }
        true
    }

    fn change_folder(&mut self, words: &[Text]) {
        let arguments = Arguments::parse(words, "");
        let previous = [self.working_folder()].into();
        let target = if arguments.operand(0) == "-" { self.variable("OLDPWD").to_vec() } else { arguments.operands };
        if known(target.first()) != Some(".") {
            self.scope.folders = target.first().and_then(|path| self.locate(path)).into_iter().collect();
        }
        self.scope.variables.insert("OLDPWD".into(), previous);
    }

    fn is_shell_script(&self, path: &Text) -> bool {
        let file =
            self.locate(path).filter(|_| path.as_str().contains('/')).and_then(|it| self.cx.reader.peek(&it).ok());
        file.is_some_and(|it| it.text.lines().next().is_some_and(|line| line.starts_with("#!") && line.ends_with("sh")))
    }

    fn run_shell(&mut self, words: &[Text]) {
        let options = words.iter().take_while(|it| it.as_str().starts_with('-') || it.as_str() == "pipefail").count();
        let has_option =
            |letter| words[..options].iter().any(|it| it.as_str().starts_with('-') && it.as_str().ends_with(letter));
        match words.get(options) {
            Some(script) if has_option('c') => self.in_subshell(|shell| shell.run_text(script)),
            Some(_) if !has_option('s') => self.call(&words[options..]),
            _ => match self.text_of(&self.input) {
                script if script.has_holes() && !mentions_cluster(script.as_str()) => {
                    self.lose_track("it runs a script that is not in the workspace");
                }
                script => self.in_subshell(|shell| shell.run_text(&script)),
            },
        }
    }

    fn call(&mut self, words: &[Text]) {
        let Some(file) = self.locate(&words[0]).and_then(|path| self.cx.reader.read(&path).ok()) else {
            return self.lose_track("it runs a script that could not be found");
        };
        self.trace.calls.push(file.path.clone());
        self.in_subshell(|shell| {
            shell.scope.variables.remove("0");
            shell.scope.variables.insert("@".into(), words[1..].into());
            shell.run_file(&file);
        });
    }

    /// A file that is not there most often holds settings, which are unknown anyway.
    fn source(&mut self, path: Option<&Text>) {
        if let Some(file) = path.and_then(|path| self.cx.reader.read(&self.locate(path)?).ok()) {
            self.trace.calls.push(file.path.clone());
            self.run_file(&file);
        }
    }

    /// What a program prints about paths.
    pub(super) fn print_path(&self, program: &str, arguments: &Arguments) -> Option<Stream> {
        let path = arguments.operands.first();
        let printed = match program {
            "pwd" => return Some(Chunk::text(self.working_folder()).into()),
            "dirname" => Path::new(known(path)?).parent().map(|it| Path::new(".").join(it))?,
            "basename" => Path::new(known(path)?.trim_end_matches(arguments.operand(1))).file_name()?.into(),
            "realpath" | "readlink" => self.locate(path?)?,
            "mktemp" => format!("/tmp/mktemp.{}", self.statements).into(),
            "git" if arguments.has("--show-toplevel") => {
                crate::repository::folders_above(self.scope.folders.first()?, self.cx).pop()?
            }
            _ => return None,
        };
        Some(Chunk::text(Text::computed(&printed.to_string_lossy(), self.span)).into())
    }
}

/// The command without the programs that only start it.
fn unwrapped(mut words: &[Text]) -> &[Text] {
    loop {
        let is_option = |it: &&Text| {
            let word = it.as_str();
            word.starts_with(|it: char| it == '-' || it.is_ascii_digit()) || word.contains('=')
        };
        words = match words.iter().take(2).map(Text::as_str).collect::<Vec<_>>()[..] {
            ["command", "-v" | "-V"] => return words,
            ["sudo" | "env" | "exec" | "command" | "time" | "timeout" | "nohup" | "retry", ..] => {
                &words[1 + words[1..].iter().take_while(is_option).count()..]
            }
            ["microk8s" | "k3s" | "k0s" | "minikube", "kubectl" | "helm" | "helm3"] => &words[1..],
            _ => return words,
        };
    }
}

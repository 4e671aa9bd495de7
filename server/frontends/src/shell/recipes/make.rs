//! Reads the variables and rules of a Makefile.

use std::sync::Arc;

use kubestage_syntax::limits::Budget;
use kubestage_syntax::{SourceFile, Symbol, Text};
use rustc_hash::FxHashMap;

use super::{Action, Recipe, Recipes};
use crate::Context;
use crate::shell::expand::joined;
use crate::shell::work;

pub const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// Variables that one line may expand, nested ones included.
const EXPANSIONS: usize = 200;
/// Files that one Makefile may include.
const INCLUDES: usize = 50;

struct Makefile<'a> {
    budget: &'a Budget,
    /// `None` for a value that a condition or a program decides.
    variables: FxHashMap<String, Option<Text>>,
    rules: Vec<Rule>,
    is_one_shell: bool,
    includes: usize,
}

struct Rule {
    targets: Text,
    prerequisites: Text,
    /// Each with whether it is outside every conditional.
    lines: Vec<(Text, bool)>,
}

/// `settings` are the `NAME=VALUE` words of the command line.
pub fn read(file: &SourceFile, settings: &[Text], budget: &Budget, cx: &Context) -> Recipes {
    let builtin = [
        ("MAKE", "make".into()),
        ("CURDIR", file.folder().to_string_lossy()),
        ("PWD", file.folder().to_string_lossy()),
    ];
    let variables = builtin.map(|(name, it)| (name.into(), Some(Text::computed(&it, file.span().at_start()))));
    let variables = FxHashMap::from_iter(variables);
    let mut makefile = Makefile { budget, variables, rules: Vec::new(), is_one_shell: false, includes: 0 };
    makefile.add(file, cx);
    for setting in settings {
        makefile
            .variables
            .extend(setting.as_str().split_once('=').map(|(name, it)| (name.into(), Some(setting.part(it)))));
    }
    Recipes::new(makefile.rules.iter().flat_map(|rule| makefile.recipes_of(rule)).collect())
}

impl Makefile<'_> {
    fn add(&mut self, file: &SourceFile, cx: &Context) {
        let (text, mut conditionals, mut in_define, mut in_rule) = (file.to_text(), 0_usize, false, false);
        let mut previous = ['\0'; 2];
        let lines = text.as_str().split(|it| {
            let ends = it == '\n' && previous[1] != '\\' && previous != ['\\', '\r'];
            previous = [previous[1], it];
            ends
        });
        for line in lines.take_while(|line| self.budget.spend(work::STATEMENT + line.len())) {
            if let (Some(command), Some(rule), true) =
                (line.strip_prefix('\t'), self.rules.last_mut(), in_rule && !in_define)
            {
                rule.lines.push((text.part(command), conditionals == 0));
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            let line = line.strip_prefix("export ").or(line.strip_prefix("override ")).unwrap_or(line);
            match line.split([' ', '(']).next().unwrap_or_default() {
                "endef" => in_define = false,
                _ if in_define || line.is_empty() => {}
                "define" => in_define = true,
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => conditionals += 1,
                "endif" => conditionals = conditionals.saturating_sub(1),
                "else" => {}
                ".ONESHELL:" => self.is_one_shell = true,
                "include" | "-include" => {
                    for name in self.expand(&text.part(line), "").as_str().split_whitespace().skip(1) {
                        self.includes += 1;
                        if let (Ok(included), true) =
                            (cx.reader.peek(&file.folder().join(name)), self.includes <= INCLUDES)
                        {
                            self.add(&included, cx);
                        }
                    }
                }
                _ => in_rule = self.add_line(&text.part(line), conditionals == 0),
            }
        }
    }

    /// Adds an assignment or the head of a rule, and tells whether it is the latter.
    fn add_line(&mut self, text: &Text, is_certain: bool) -> bool {
        let line = text.as_str();
        let assignment = line.split_once('=').filter(|(head, _)| !head.trim_end_matches(':').contains(':'));
        if let Some((head, value)) = assignment {
            let name = head.trim_end_matches([':', '?', '+', '!']).trim();
            let old = self.variables.get(name).cloned();
            let value = is_certain.then(|| text.part(value.trim()));
            let value = match (head.chars().last(), old) {
                (Some('?'), Some(old)) => old,
                (Some('!'), _) => None,
                (Some('+'), Some(old)) => old.zip(value).map(|it| joined(&[it.0, it.1], text.span_of(0..0))),
                _ => value,
            };
            self.budget.spend(value.as_ref().map_or(0, Text::size));
            self.variables.insert(name.into(), value);
            return false;
        }
        let Some((targets, rest)) = line.split_once(':') else { return false };
        let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, &rest[..0]));
        let lines = vec![(text.part(command), is_certain)];
        self.rules.push(Rule { targets: text.part(targets), prerequisites: text.part(prerequisites), lines });
        true
    }

    fn recipes_of(&self, rule: &Rule) -> Vec<Recipe> {
        let prerequisites = self.expand(&rule.prerequisites, "");
        let recipe = |name: &str| {
            if !self.budget.spend(work::STATEMENT + prerequisites.len() * work::PARSING) {
                return Recipe { name: name.into(), actions: Vec::new() };
            }
            let mut actions: Vec<Action> =
                prerequisites.as_str().split_whitespace().map(|it| Action::Recipe(it.into())).collect();
            for (line, is_certain) in rule.lines.iter().filter(|(line, _)| !line.is_empty()) {
                let command = line.as_str().trim_start_matches(['@', '-', '+', ' ', '\t']);
                let is_certain = *is_certain && !line.as_str()[..line.len() - command.len()].contains('-');
                let script = self.expand(&line.part(command), name);
                match actions.last_mut() {
                    Some(Action::Script { script: earlier, .. }) if self.is_one_shell => {
                        earlier.push_computed("\n", script.span_of(0..0));
                        earlier.push_text(&script);
                    }
                    _ => actions.push(Action::Script { script, folder: None, environment: Arc::default(), is_certain }),
                }
            }
            Recipe { name: name.into(), actions }
        };
        let targets = self.expand(&rule.targets, "");
        targets.as_str().split_whitespace().filter(|it| !it.starts_with('.') && !it.contains('%')).map(recipe).collect()
    }

    fn expand(&self, text: &Text, target: &str) -> Text {
        let mut result = Text::default();
        self.expand_into(text, target, &Budget::new(EXPANSIONS), &mut result);
        result
    }

    fn expand_into(&self, text: &Text, target: &str, expansions: &Budget, result: &mut Text) {
        if !self.budget.spend(work::STATEMENT + text.size()) {
            return result.push_hole(Symbol::ANONYMOUS, text.span_of(0..0));
        }
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            result.push_text(&text.part(before));
            let (reference, next) = after.split_at(reference_length(after));
            let span = text.part(reference).span_of(0..reference.len());
            let name = reference.trim_matches(['(', ')', '{', '}']);
            match (name, self.variables.get(name)) {
                ("$", _) => result.push_text(&text.part(reference)),
                ("@", _) => result.push_computed(target, span),
                ("shell pwd", _) => result.push_computed(".", span),
                (_, Some(Some(value))) if expansions.spend(1) => self.expand_into(value, target, expansions, result),
                _ => result.push_hole(Symbol::ANONYMOUS, span),
            }
            rest = next;
        }
        result.push_text(&text.part(rest));
    }
}

/// The length of what follows a `$`: one character, or all up to the matching bracket.
fn reference_length(text: &str) -> usize {
    let mut depth = 0;
    let last = text.char_indices().find(|(_, it)| {
        depth += i32::from(matches!(it, '(' | '{')) - i32::from(matches!(it, ')' | '}'));
        depth <= 0
    });
    last.map_or(text.len(), |(position, it)| position + it.len_utf8())
}

//! The order of a workspace's runs, for people, programs and shells.

mod mermaid;
mod script;

use std::path::Path;

use kubestage_analysis::counted;
use kubestage_model::{Omission, Schedule, Step, Word};
use kubestage_syntax::{relative_path, shell_word};
use serde_json::{Value, json};

use crate::report::on_one_line;

pub struct Plan<'a> {
    pub schedule: Schedule,
    /// What paths are relative to.
    pub folder: &'a Path,
}

impl Plan<'_> {
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for stage in self.stages() {
            lines.push(format!("Stage {}", stage[0].stage + 1));
            for step in stage {
                lines.push(format!("  {}", self.title(step)));
                let folder = self.path(&step.folder);
                lines.extend((folder != ".").then(|| format!("    cd {}", shell_word(&folder))));
                for command in &step.commands {
                    let words: Vec<_> = arguments(command).map(shell_word).collect();
                    lines.push(format!("    {}", words.join(" ")));
                }
                lines.extend(step.awaits.iter().map(|it| format!("    then wait for the CRD {}", it.crd)));
                lines.extend(warning(step).map(|it| format!("    {it}")));
            }
        }
        if lines.is_empty() {
            lines.push("Nothing here is applied to a cluster.".into());
        }
        lines.extend(self.left_out().map(|(path, reason)| format!("Left out {path}: {reason}.")));
        lines.iter().map(|line| on_one_line(line) + "\n").collect()
    }

    pub fn json(&self) -> Value {
        let step = |(position, step): (usize, &Step)| {
            json!({
                "id": position + 1,
                "stage": step.stage + 1,
                "title": self.title(step),
                "path": self.path(&step.anchor),
                "after": Vec::from_iter(step.after.iter().map(|it| it + 1)),
                "folder": self.path(&step.folder),
                "commands": Vec::from_iter(step.commands.iter().map(|it| Vec::from_iter(arguments(it)))),
                "mayFail": step.may_fail,
                "awaits": Vec::from_iter(step.awaits.iter().map(|it| json!({"crd": it.crd, "context": it.context}))),
                "errors": step.errors,
            })
        };
        json!({
            "version": 1,
            "steps": Vec::from_iter(self.schedule.steps.iter().enumerate().map(step)),
            "leftOut": Vec::from_iter(self.left_out().map(|(path, reason)| json!({"path": path, "reason": reason}))),
        })
    }

    fn stages(&self) -> impl Iterator<Item = &[Step]> {
        self.schedule.steps.chunk_by(|a, b| a.stage == b.stage)
    }

    fn path(&self, path: &Path) -> String {
        relative_path(path, self.folder)
    }

    fn title(&self, step: &Step) -> String {
        let program = step.commands.last().and_then(|it| arguments(it).next()).unwrap_or_default();
        let part = match step.part {
            (_, 1) => String::new(),
            (number, count) => format!(", part {number} of {count}"),
        };
        let place = if *step.anchor == *self.folder { "this folder".into() } else { self.path(&step.anchor) };
        format!("{place} ({}{part})", program.trim_start_matches("./"))
    }

    fn left_out(&self) -> impl Iterator<Item = (String, String)> {
        self.schedule.left_out.iter().map(|(anchor, omission)| {
            let reason = match omission {
                Omission::NoCommand => "no command is known that applies it by itself".into(),
                Omission::Alternative(other) => format!("{} applies some of the same objects", self.path(other)),
            };
            (self.path(anchor), reason)
        })
    }
}

/// A command as a person would type it.
fn arguments(command: &[Word]) -> impl Iterator<Item = &str> {
    command.iter().filter_map(|word| match word {
        Word::Text(text) => Some(text.as_str()),
        Word::Setting { default, .. } => Some(default.as_str()),
        Word::Consent(_) => None,
    })
}

fn warning(step: &Step) -> Option<String> {
    if step.may_fail {
        return Some("This attempt is for the CRDs, and may fail on the objects that need them.".into());
    }
    (step.errors > 0)
        .then(|| format!("It has {} that no order avoids: run `kubestage check`.", counted(step.errors, "error")))
}

use super::{Plan, on_one_line};

impl Plan<'_> {
    pub fn mermaid(&self) -> String {
        let mut lines = vec!["flowchart LR".to_owned()];
        let mut ids = 1..;
        for stage in self.stages() {
            lines.push(format!("  subgraph stage{0}[\"Stage {0}\"]", stage[0].stage + 1));
            lines.extend(
                stage.iter().zip(&mut ids).map(|(it, id)| format!("    step{id}[\"{}\"]", label(&self.title(it)))),
            );
            lines.push("  end".into());
        }
        for (id, step) in (1..).zip(&self.schedule.steps) {
            lines.extend(step.after.iter().map(|earlier| format!("  step{} --> step{id}", earlier + 1)));
        }
        lines.join("\n") + "\n"
    }
}

/// Between quotes, Mermaid still reads entities, HTML, Markdown and directives.
fn label(text: &str) -> String {
    let is_plain = |it: char| !it.is_ascii_punctuation() || "./-,()".contains(it);
    on_one_line(text).chars().map(|it| if is_plain(it) { it.into() } else { format!("#{};", u32::from(it)) }).collect()
}

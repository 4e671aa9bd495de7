use kubestage_model::Word;
use kubestage_syntax::shell_word;

use super::{Plan, on_one_line, warning};

impl Plan<'_> {
    pub fn script(&self) -> String {
        let mut script = include_str!("prelude.sh").to_owned();
        for step in &self.schedule.steps {
            let title = format!("Stage {}: {}", step.stage + 1, on_one_line(&self.title(step)));
            let title = warning(step).map_or(title.clone(), |warning| format!("{title}. {warning}"));
            // With `./`, no folder is taken for an option or looked up in CDPATH.
            let folder = format!("./{}", self.path(&step.folder));
            let folder =
                if step.folder.starts_with(self.folder) || folder.starts_with("./..") { &folder } else { &folder[2..] };
            script += &format!("\nif confirm {}; then\n", shell_word(&title));
            for command in &step.commands {
                let words: Vec<String> = command.iter().map(word).collect();
                let change = if folder == "./." { String::new() } else { format!("cd {} && ", shell_word(folder)) };
                script += &format!("  ({change}{}){}\n", words.join(" "), if step.may_fail { " || true" } else { "" });
            }
            for awaited in step.awaits.chunk_by(|a, b| a.context == b.context) {
                let context = awaited[0].context.iter().map(|it| format!("--context={it}"));
                let words = context.chain(awaited.iter().map(|it| format!("crd/{}", it.crd)));
                script += &format!("  established {}\n", Vec::from_iter(words.map(|it| shell_word(&it))).join(" "));
            }
            script += "fi\n";
        }
        for (path, reason) in self.left_out() {
            script += &format!("\n# {}", on_one_line(&format!("Left out {path}: {reason}.")));
        }
        script.trim_end().to_owned() + "\n"
    }
}

fn word(word: &Word) -> String {
    match word {
        Word::Text(text) => shell_word(text),
        Word::Setting { variable, default } => match shell_word(default) {
            plain if plain == **default => format!("\"${{{variable}:-{plain}}}\""),
            quoted => format!("\"${{{variable}:-$(printf %s {quoted})}}\""),
        },
        Word::Consent(option) => format!("${{yes:+{option}}}"),
    }
}

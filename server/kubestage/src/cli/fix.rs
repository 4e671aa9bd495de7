use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use kubestage_analysis::{Options, Policy, counted};
use kubestage_model::Grade;
use kubestage_syntax::relative_path;
use similar::TextDiff;

use super::Paths;
use super::selection::Selection;
use crate::disk::write::{self, Change};
use crate::report::{Format, Report, on_one_line};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    paths: Paths,
    /// Print the changes as a unified diff, and write nothing
    #[arg(long)]
    diff: bool,
    /// Also make repairs that restructure files or change what is deployed
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    /// Also take objects from an owner that would delete them
    #[arg(long, requires = "allow_unsafe")]
    allow_move: bool,
    /// The repair to try first where a plan needs a CRD too early
    #[arg(long, value_enum, default_value = "split", value_name = "REPAIR")]
    prefer: Preference,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Preference {
    /// Move the object to a later stage
    Split,
    /// Keep one stage, and change how the object is sent, as from kubernetes_manifest to kubectl_manifest
    Convert,
}

pub fn run(arguments: &Arguments, options: &Options) -> Result<ExitCode> {
    let allowed = match (arguments.allow_unsafe, arguments.allow_move) {
        (_, true) => Grade::Move,
        (true, false) => Grade::Unsafe,
        (false, false) => Grade::Safe,
    };
    let selection = Selection::new(&arguments.paths.paths)?;
    let mut workspace = selection.load(options)?;
    let policy = Policy { allowed, prefers_conversion: arguments.prefer == Preference::Convert };
    let earlier_secrets = arguments.diff.then(|| workspace.secrets());
    let repaired = workspace.fix_all(|path| selection.contains(path), policy);
    let versions: Vec<_> = repaired
        .originals
        .values()
        .filter_map(|before| Some((before, workspace.files().get(before.id).ok()?)))
        .collect();
    let changes: Vec<Change> = versions
        .iter()
        .map(|(before, after)| Change { path: &before.path, before: &before.text, after: &after.text })
        .collect();
    let tally = format!("{} in {}", counted(repaired.titles.len(), "repair"), counted(changes.len(), "file"));
    let report = Report::new(&workspace, &selection.current_folder, |path| selection.contains(path));

    let mut stdout = std::io::stdout();
    if let Some(earlier_secrets) = earlier_secrets {
        let (secrets, mut is_masked) = (workspace.secrets(), false);
        for (before, after) in &versions {
            let name = relative_path(&before.path, &selection.current_folder);
            let masked = diffs(&name, &earlier_secrets.masked(before), &secrets.masked(after));
            // With less context it may hold no Secret, and then it can be applied.
            let whole = diffs(&name, &before.text, &after.text).into_iter().find(|it| masked.contains(it));
            is_masked |= whole.is_none();
            write!(stdout, "{}", whole.as_ref().unwrap_or(&masked[0]))?;
        }
        if is_masked {
            eprintln!(
                "The values of Secrets are shown as `***`, so do not apply this diff. `kubestage fix` keeps them."
            );
        }
        eprintln!("Would make {tally}.");
        return Ok(if changes.is_empty() { report.exit_code() } else { ExitCode::FAILURE });
    }
    write::replace_all(&changes)?;
    for title in &repaired.titles {
        writeln!(stdout, "fixed: {}", on_one_line(title))?;
    }
    writeln!(stdout, "Made {tally}.\n")?;
    report.print(Format::Text)?;
    Ok(report.exit_code())
}

/// With three lines of context, two and one. With none, `git apply` puts new lines at the end of the file.
fn diffs(name: &str, before: &str, after: &str) -> [String; 3] {
    let side = |letter, text: &str| if text.is_empty() { "/dev/null".into() } else { format!("{letter}/{name}") };
    let (diff, old, new) = (TextDiff::from_lines(before, after), side('a', before), side('b', after));
    [3, 2, 1].map(|lines| diff.unified_diff().context_radius(lines).header(&old, &new).to_string())
}

//! What the user has said about a workspace, on the command line, in the editor or in `kubestage.toml`.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use kubestage_frontends::PrivateChart;
use kubestage_kinds::{KindPattern, Release};
use kubestage_model::{Code, Finding, Severity};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The target release. If none is given, the cluster's, and else the newest.
    pub release: Option<Release>,
    /// These three say which cluster the caller should give to [`crate::Workspace::set_cluster`].
    pub no_cluster: bool,
    pub context: Option<String>,
    /// It can run programs, so only the command line may set it.
    pub kubeconfig: Option<PathBuf>,
    /// The settings file that the command line names.
    pub config: Option<PathBuf>,
    pub excludes: Excludes,
    /// Files and folders that are read for their CRDs even if they are ignored or excluded.
    pub crd_paths: Vec<PathBuf>,
    pub preinstalled: Vec<KindPattern>,
    pub charts: Vec<PrivateChart>,
    /// Relative to each Terraform root.
    pub variable_files: Vec<String>,
    /// Nothing will be asked for but the findings, their fixes and the summary, so clean manifests can be forgotten.
    pub only_reports: bool,
    /// `None` turns a code off.
    pub severities: Vec<(Code, Option<Severity>)>,
}

/// Files that start no run and get no findings.
#[derive(Clone, Debug, Default)]
pub struct Excludes {
    patterns: Vec<String>,
    matcher: Option<Gitignore>,
}

impl Options {
    /// What would be wrong only once a switch is on keeps its severity.
    pub(crate) fn apply_severities(&self, findings: &mut Vec<Finding>, is_hypothetical: bool) {
        findings.retain_mut(|finding| match self.severities.iter().find(|(code, _)| *code == finding.code) {
            Some((_, None)) => false,
            Some((_, Some(severity))) if !is_hypothetical => {
                finding.severity = *severity;
                true
            }
            _ => true,
        });
    }
}

impl Excludes {
    /// The patterns are those of a `.gitignore` in `folder`.
    pub fn new(folder: &Path, patterns: Vec<String>) -> Result<Excludes, ignore::Error> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in &patterns {
            builder.add_line(None, pattern)?;
        }
        Ok(Excludes { matcher: (!patterns.is_empty()).then_some(builder.build()?), patterns })
    }

    pub fn contains(&self, path: &Path) -> bool {
        let excludes =
            |it: &Gitignore| path.starts_with(it.path()) && it.matched_path_or_any_parents(path, false).is_ignore();
        self.matcher.as_ref().is_some_and(excludes)
    }
}

impl PartialEq for Excludes {
    fn eq(&self, other: &Excludes) -> bool {
        let folder = |it: &Excludes| it.matcher.as_ref().map(|matcher| matcher.path().to_owned());
        self.patterns == other.patterns && folder(self) == folder(other)
    }
}

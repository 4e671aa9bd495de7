//! Traits of single files that decide a verdict elsewhere in the workspace.

use std::path::Path;

use crate::FrontEnd;
use crate::kubectl::Scripts;
use crate::search::holds;

/// Whoever asks for the files with a mark is lowered again only when a file gains or loses it.
pub struct Mark {
    pub name: &'static str,
    /// Runs on every scanned file, and again on each keystroke in it.
    pub is_on: fn(&Path, &str) -> bool,
}

pub static MARKS: [&Mark; 4] = [&RUNS_HELMFILE, &RUNS_TERRAGRUNT, &CHECKS_APPLICATIONS, &NAMES_FOLDERS];

pub static RUNS_HELMFILE: Mark =
    Mark { name: "helmfile", is_on: |path, text| holds!(text, "helmfile") && Scripts.scans(path) };
pub static RUNS_TERRAGRUNT: Mark =
    Mark { name: "terragrunt", is_on: |path, text| holds!(text, "terragrunt") && Scripts.scans(path) };

/// Gives Argo CD a health check for Applications, in `argocd-cm`, in the chart's values or in an `ArgoCD` object.
pub static CHECKS_APPLICATIONS: Mark = Mark {
    name: "Application health check",
    is_on: |_, text| {
        holds!(text, "argoproj")
            && (holds!(text, "io_Application:", "io_Application\"", "argoproj.io/Application:")
                || (holds!(text, "resourceHealthChecks") && holds!(text, "kind: Application")))
    },
};

/// May hold a Flux Kustomization, or an Application of Argo CD or the values of a chart that makes one.
pub static NAMES_FOLDERS: Mark =
    Mark { name: "controller path", is_on: |_, text| holds!(text, "sourceRef:", "repoURL:", "destination:") };

//! Finds the kubeconfig and the context as kubectl does.

use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, fs};

use kube::config::KubeconfigError;

use crate::{State, Status, Target};

pub struct Kubeconfig {
    pub context: String,
    pub contexts: Vec<String>,
    pub config: kube::Config,
}

impl Kubeconfig {
    pub fn load(target: &Target) -> Result<Kubeconfig, Status> {
        let mut merged = kube::config::Kubeconfig::default();
        for file in files(target).iter().filter(|file| target.kubeconfig.is_some() || file.exists()) {
            merged =
                kube::config::Kubeconfig::read_from(file).and_then(|next| merged.merge(next)).map_err(|error| {
                    // A parser's message quotes the line, which may hold a token.
                    let cause = match error {
                        KubeconfigError::ReadConfig(error, _) => error.to_string(),
                        _ => "it is not a valid kubeconfig".into(),
                    };
                    Status::new(State::Misconfigured, format!("Cannot read {}: {cause}.", file.display()))
                })?;
        }
        let contexts: Vec<String> = merged.contexts.iter().map(|it| it.name.clone()).collect();
        let status = |state, summary: String| Status { contexts: contexts.clone(), ..Status::new(state, summary) };
        let Some(context) = target.context.clone().or(merged.current_context.take()).filter(|it| !it.is_empty()) else {
            return Err(status(State::Absent, "No cluster is read, since no kubeconfig has a current context.".into()));
        };
        merged.current_context = Some(context.clone());
        let config = kube::Config::try_from(merged).map_err(|error| {
            let cause = match error {
                KubeconfigError::LoadContext(_) => "the kubeconfig has no such context",
                KubeconfigError::LoadCertificateAuthority(_) | KubeconfigError::ParseCertificates(_) => {
                    "its certificate authority cannot be loaded"
                }
                KubeconfigError::ParseProxyUrl(_) | KubeconfigError::ParseNoProxy(_) => "its proxy is not valid",
                _ => "it names no cluster with a valid `server`",
            };
            status(State::Misconfigured, format!("Cannot use context `{context}`: {cause}."))
        })?;
        Ok(Kubeconfig { context, contexts, config })
    }

    /// The server's address without scheme or login.
    pub fn server(&self) -> String {
        let url = &self.config.cluster_url;
        let port = url.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}{}", url.host().unwrap_or_default(), url.path())
    }
}

/// Differs once one of the files has been written.
pub fn stamp(target: &Target) -> Vec<Option<SystemTime>> {
    files(target).iter().map(|file| fs::metadata(file).and_then(|it| it.modified()).ok()).collect()
}

fn files(target: &Target) -> Vec<PathBuf> {
    match (&target.kubeconfig, env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
        (Some(file), _) => vec![file.clone()],
        (None, Some(list)) => env::split_paths(&list).collect(),
        (None, None) => env::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
    }
}

//! Downloads what the workspace names. No message holds a URL's login or query.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use kubestage_analysis::Options;
use kubestage_kinds::Gvk;
use kubestage_model::Download;
use kubestage_syntax::yaml::{self, Dialect};
use kubestage_syntax::{Span, Text, decode, limits};
use ureq::tls::{RootCerts, TlsConfig};

use super::Paths;
use super::selection::Selection;
use crate::cache;

/// A chart can name further charts.
const ROUNDS: usize = 4;
const URL_DEADLINE: Duration = Duration::from_secs(60);
const GZIP: &[u8] = &[0x1f, 0x8b];

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    paths: Paths,
}

pub fn run(arguments: &Arguments, options: &Options) -> Result<ExitCode> {
    let selection = Selection::new(&arguments.paths.paths)?;
    let mut workspace = selection.load(&Options { no_cluster: true, ..options.clone() })?;
    let (mut seen, mut stdout) = (BTreeSet::new(), std::io::stdout());
    let (mut cached, mut failed) = (0, 0);
    for _ in 0..ROUNDS {
        let named = workspace.downloads(|file| selection.contains(&workspace.files().path(file)));
        let (done, total) = (seen.len(), named.union(&seen).count());
        for (position, download) in named.into_iter().filter(|it| seen.insert(it.clone())).enumerate() {
            write!(stdout, "[{}/{total}] {}: ", done + position + 1, download.to_string().escape_debug())?;
            stdout.flush()?;
            let outcome = pull(&download);
            cached += usize::from(outcome.is_ok() && download.cached().is_some());
            failed += usize::from(outcome.is_err());
            writeln!(stdout, "{}", outcome.map_or_else(|error| format!("failed: {error:#}"), Into::into))?;
        }
        workspace.refresh_caches();
        workspace.update();
    }
    writeln!(stdout, "{cached} in the cache, {failed} failed, {} skipped.", seen.len() - cached - failed)?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn pull(download: &Download) -> Result<&'static str> {
    let Some(file) = download.cached() else { return Ok("skipped, since its repository or version is not known") };
    let (folder, path) = cache::downloads().zip(cache::path(&file)).context("there is no cache folder")?;
    let bytes = match download {
        Download::Chart { version: Some(version), .. } if is_exact(version) && is_archive(fs::read(&path).ok()) => {
            return Ok("cached already");
        }
        Download::Chart { repository, name, version } => chart(repository, name, version.as_deref())?,
        Download::Manifests { url } | Download::Unlocated { name: url } => manifests(url)?,
    };
    let write = || {
        kubestage_cluster::private_folder(&folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(&folder)?;
        staged.write_all(&bytes)?;
        anyhow::Ok(staged.persist(&path)?)
    };
    write().with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok("pulled")
}

fn manifests(url: &str) -> Result<Vec<u8>> {
    let bytes = get(url)?;
    let documents = yaml::parse(&Text::computed(&decode(bytes.clone()), Span::default()), Dialect::Kubectl);
    let is_valid = documents.iter().all(|it| it.error.is_none());
    ensure!(is_valid && documents.iter().any(|it| Gvk::of(&it.value).is_some()), "it holds no Kubernetes manifests");
    Ok(bytes)
}

fn chart(repository: &str, name: &str, version: Option<&str>) -> Result<Vec<u8>> {
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"._-".contains(&it));
    ensure!(is_plain, "that is not the name of a chart");
    helm_pull(repository, name, version).or_else(|error| {
        // A chart that is given by the URL of its archive has no index.
        let archive =
            version.filter(|it| is_exact(it)).and_then(|it| get(&format!("{repository}/{name}-{it}.tgz")).ok());
        archive.filter(|it| it.starts_with(GZIP)).ok_or(error)
    })
}

/// Helm knows the user's registries and logins.
fn helm_pull(repository: &str, name: &str, version: Option<&str>) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let mut helm = Command::new("helm");
    helm.current_dir(&folder).stdin(Stdio::null()).arg("pull").args(version.map(|it| format!("--version={it}")));
    match repository.split_once("://") {
        Some(("oci", _)) => helm.arg("--").arg(format!("{repository}/{name}")),
        Some(("http" | "https", _)) => helm.arg(format!("--repo={repository}")).args(["--", name]),
        _ => bail!("its repository is not http, https or oci"),
    };
    let output = helm.output().context("cannot run `helm`")?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let has_credentials = Download::public_url(repository) != repository;
        let line = said.lines().rfind(|line| line.starts_with("Error")).filter(|_| !has_credentials);
        // A redirect can lead to a signed URL.
        let public = |word| if str::contains(word, "://") { Download::public_url(word) } else { word.into() };
        let words: Vec<String> = line.into_iter().flat_map(|line| line.split(' ').skip(1)).map(public).collect();
        bail!("`helm pull`: {}", if words.is_empty() { output.status.to_string() } else { words.join(" ") });
    }
    let mut files = fs::read_dir(&folder)?.flatten().filter_map(|entry| fs::read(entry.path()).ok());
    files.find(|it| it.starts_with(GZIP)).context("the repository did not answer with a chart")
}

fn get(url: &str) -> Result<Vec<u8>> {
    ensure!(url.starts_with("https://") || url.starts_with("http://"), "it is not an http or https URL");
    #[expect(deprecated, reason = "kube uses ring, and a second TLS library would add minutes to the build")]
    let provider = rustls::crypto::ring::default_provider().into();
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
    let request = ureq::get(url).config().tls_config(tls.build()).timeout_global(Some(URL_DEADLINE)).build();
    let read = || request.call()?.body_mut().with_config().limit(limits::TEXT_BYTES as u64).read_to_vec();
    read().map_err(|error| match error {
        // These quote the URL.
        ureq::Error::BadUri(_) | ureq::Error::Http(_) | ureq::Error::Protocol(_) => {
            anyhow!("the URL or the answer is not valid")
        }
        error => error.into(),
    })
}

fn is_archive(bytes: Option<Vec<u8>>) -> bool {
    bytes.is_some_and(|it| it.starts_with(GZIP))
}

/// Any other version is a range, whose meaning changes.
fn is_exact(version: &str) -> bool {
    let (numbers, rest) = version.split_once(['-', '+']).unwrap_or((version, ""));
    let numbers: Vec<&str> = numbers.trim_start_matches('v').split('.').collect();
    numbers.len() == 3
        && numbers.iter().all(|it| it.parse::<u64>().is_ok())
        && rest.bytes().all(|it| it.is_ascii_alphanumeric() || b".+-".contains(&it))
}

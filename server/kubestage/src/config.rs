//! `kubestage.toml`, which `docs/settings.md` and `kubestage.schema.json` describe.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use kubestage_analysis::{Excludes, Options, PrivateChart};
use kubestage_kinds::{KindPattern, catalog};
use kubestage_model::{Code, Severity};
use serde::Deserialize;

use crate::disk::{self, Root};

pub const FILE_NAME: &str = "kubestage.toml";
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Config {
    version: Option<u32>,
    exclude: Vec<String>,
    kubernetes_version: Option<String>,
    context: Option<String>,
    crds: Vec<String>,
    preinstalled: Preinstalled,
    charts: Vec<Chart>,
    terraform: Terraform,
    rules: BTreeMap<String, Level>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Preinstalled {
    platform: Option<String>,
    groups: Vec<String>,
    kinds: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Chart {
    name: String,
    installs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Terraform {
    var_files: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Level {
    Off,
    Information,
    Warning,
    Error,
}

/// `options` with what the settings file adds: the one that they name, else the nearest from `start` up to its root.
/// What the options say already wins.
pub fn apply(options: &Options, start: &Path, roots: &[Root]) -> Result<Options> {
    let is_inside = |path: &Path| roots.iter().any(|root| path.starts_with(&root.path));
    let mut nearby = start.ancestors().take_while(|folder| is_inside(folder)).map(|folder| folder.join(FILE_NAME));
    // A link could make an error quote a file from outside the workspace.
    let nearest = || nearby.find(|path| path.is_file() && is_inside(&disk::resolve_existing_part(path)));
    let Some(path) = options.config.clone().or_else(nearest) else { return Ok(options.clone()) };
    let read = || {
        let text = kubestage_syntax::decode(std::fs::read(&path)?);
        let folder = dunce::canonicalize(&path)?.parent().unwrap_or(start).to_owned();
        parse(&text)?.added_to(options.clone(), &folder, is_inside)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

fn parse(text: &str) -> Result<Config> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    if let Ok(Versioned { version: Some(newer) }) = toml::from_str(text)
        && newer > FORMAT_VERSION
    {
        bail!("it has format version {newer}, and this kubestage reads version {FORMAT_VERSION}");
    }
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        // Serde puts the unknown name and then each known one in backticks.
        let mut names = error.message().split('`').skip(1).step_by(2);
        match names.next().filter(|_| error.message().starts_with("unknown")) {
            Some(name) => anyhow!("line {line}: {}", unknown(name, names)),
            None => anyhow!("line {line}: {}", error.message()),
        }
    })
}

fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let nearest = known.into_iter().min_by_key(|known| strsim::osa_distance(&name.to_lowercase(), known));
    format!("`{name}` is not known. Did you mean `{}`?", nearest.unwrap_or_default())
}

impl Config {
    fn added_to(self, mut options: Options, folder: &Path, is_inside: impl Fn(&Path) -> bool) -> Result<Options> {
        if self.version.is_some_and(|version| version != FORMAT_VERSION) {
            bail!("`version` must be {FORMAT_VERSION}");
        }
        let release =
            self.kubernetes_version.map(|it| it.parse()).transpose().map_err(|error: String| anyhow!(error))?;
        options.release = options.release.or(release);
        options.context = options.context.or(self.context);
        options.excludes = Excludes::new(folder, self.exclude)?;
        options.variable_files = self.terraform.var_files;
        for written in &self.crds {
            let path = dunce::canonicalize(folder.join(written)).ok().filter(|path| is_inside(path));
            options.crd_paths.push(path.with_context(|| format!("`{written}` in `crds` is not in the workspace"))?);
        }
        options.preinstalled = patterns(self.preinstalled.groups.iter().chain(&self.preinstalled.kinds))?;
        if let Some(name) = &self.preinstalled.platform {
            let names = catalog::platforms().iter().map(|platform| platform.name.as_str());
            let platform = catalog::platforms().iter().find(|platform| platform.name == *name);
            options.preinstalled.extend(patterns(&platform.with_context(|| unknown(name, names))?.default)?);
        }
        for Chart { name, installs } in self.charts {
            options.charts.push(PrivateChart { name, installs: patterns(&installs)? });
        }
        for (name, level) in self.rules {
            let code =
                Code::from_name(&name).with_context(|| unknown(&name, Code::ALL.iter().map(|code| code.name())))?;
            let severity = match level {
                Level::Off => None,
                Level::Information => Some(Severity::Information),
                Level::Warning => Some(Severity::Warning),
                Level::Error => Some(Severity::Error),
            };
            options.severities.push((code, severity));
        }
        Ok(options)
    }
}

fn patterns<'a>(texts: impl IntoIterator<Item = &'a String>) -> Result<Vec<KindPattern>> {
    texts.into_iter().map(|text| text.parse().map_err(|error: String| anyhow!(error))).collect()
}

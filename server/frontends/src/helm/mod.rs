//! What a Helm release installs and consumes, whichever tool asks for it.

mod local;
mod remote;
pub mod values;

use std::path::PathBuf;
use std::sync::Arc;

use kubestage_kinds::{Definition, Gvk};
use kubestage_model::{Contents, Name, Object, Provided, Role, Timing, Withheld};
use kubestage_syntax::{Span, Value};

use crate::Context;

#[derive(Clone, Debug, Hash)]
pub struct Release {
    pub chart: Chart,
    /// Like `namespace`, a string that may be unknown.
    pub name: Value,
    pub namespace: Value,
    /// What the user gave, merged, without the chart's defaults.
    pub values: Value,
    /// The place and the name of the tool's option that leaves `crds/` out, if it is on.
    pub skip_crds: Option<(Span, &'static str)>,
    pub create_namespace: bool,
    /// The head of the release's declaration.
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub enum Chart {
    /// A folder or an archive.
    Local(PathBuf),
    Remote {
        /// A URL, without the chart's name. `None` where it is an alias, or could not be worked out.
        repository: Option<String>,
        name: String,
        /// Null for the latest. May be unknown.
        version: Value,
    },
    Unknown,
}

/// The steps of `helm install`, far enough apart for hooks to be ordered by weight in between.
pub mod step {
    pub const CRDS_FOLDER: u32 = 1;
    /// Helm resolves the kinds of all templates, hooks aside.
    pub const BUILD: u32 = 2;
    pub const RELEASE_NAMESPACE: u32 = 3;
    pub const RELEASE_RECORD: u32 = 4;
    pub const PRE_INSTALL_HOOKS: u32 = 1_000;
    pub const NAMESPACES: u32 = 10_000;
    pub const TEMPLATES: u32 = 10_001;
    pub const POST_INSTALL_HOOKS: u32 = 20_000;
}

const TEMPLATE_TIMING: Timing = Timing { lane: 0, looked_up: step::BUILD, created: step::TEMPLATES };

impl Chart {
    /// A chart that is not on disk, from its reference: a name, `ALIAS/NAME`, or the URL of an OCI chart or an archive.
    pub fn remote(reference: &str, repository: Option<&str>, version: Value) -> Chart {
        let (prefix, name) = reference.trim_end_matches('/').rsplit_once('/').unwrap_or(("", reference));
        let repository = match repository.filter(|it| it.contains("://")).map(|it| it.trim_end_matches('/')) {
            _ if prefix.contains("://") => Some(prefix.to_owned()),
            Some(url) if url.starts_with("oci://") && !prefix.is_empty() => Some(format!("{url}/{prefix}")),
            url => url.map(str::to_owned),
        };
        let archive = name.strip_suffix(".tgz").and_then(|stem| {
            let is_version = |rest: &str| semver::Version::parse(rest.trim_start_matches('v')).is_ok();
            stem.match_indices('-')
                .map(|(dash, _)| (&stem[..dash], &stem[dash + 1..]))
                .find(|(_, rest)| is_version(rest))
        });
        match archive.or_else(|| name.split_once(':')) {
            Some((name, exact)) => {
                Chart::Remote { repository, name: name.into(), version: Value::str(exact, version.span) }
            }
            None => Chart::Remote { repository, name: name.into(), version },
        }
    }
}

/// A first `helm install`, in the steps of [`step`]. The objects of a local chart are anchored in its templates.
pub fn install(release: &Release, cx: &Context) -> Contents {
    let mut contents = match &release.chart {
        Chart::Local(path) => local::install(path, release, cx),
        Chart::Remote { repository, name, version } => {
            remote::install(repository.as_deref(), name, version, release, cx)
        }
        Chart::Unknown => {
            let mut contents = Contents::default();
            contents.add_unevaluated(release.span, "the chart's name could not be worked out", TEMPLATE_TIMING);
            contents
        }
    };
    let namespace = Name::of(&release.namespace);
    contents.default_namespace(namespace.as_ref());
    if let Some(name) = namespace.clone().filter(|_| release.create_namespace) {
        contents.provide(
            Provided::Namespace { name, is_exclusive: false },
            release.span,
            Timing::at(step::RELEASE_NAMESPACE),
        );
    }
    let record = Object::of_kind(Gvk::new("v1", "Secret"), release.span, Timing::at(step::RELEASE_RECORD));
    contents.objects.insert(0, Object { namespace, role: Role::Record, ..record });
    contents
}

impl Release {
    /// A CRD that is left out until `switches` are set and, if `is_skipped`, the option to skip CRDs is removed.
    fn withholds(&self, definition: Arc<Definition>, switches: Vec<(String, bool)>, is_skipped: bool) -> Withheld {
        let skip = self.skip_crds.filter(|_| is_skipped);
        let mut advice: Vec<String> =
            switches.iter().map(|(path, state)| format!("Set `{path}` to {state}.")).collect();
        advice.extend(skip.map(|(_, option)| format!("Remove {option}.")));
        let advice = if advice.is_empty() { "Turn it on in the chart's values.".into() } else { advice.join(" ") };
        let written = switches.iter().find_map(|(path, _)| self.values.lookup(path.split('.'))).map(|value| value.span);
        let span = written.or(skip.map(|(span, _)| span)).unwrap_or(self.span);
        Withheld { definition, span, switches, advice, is_certain: true }
    }
}

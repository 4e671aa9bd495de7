//! What a Helm release installs and consumes, whichever tool asks for it.

mod builtins;
mod charts;
mod crds;
mod documents;
mod engine;
mod extras;
mod family;
mod local;
mod order;
mod package;
mod procedure;
mod remote;
mod repair;
mod switches;
pub(crate) mod template;
pub mod values;

use std::path::PathBuf;
use std::sync::Arc;

use kubestage_kinds::{Definition, Gvk};
use kubestage_model::{Contents, Name, Object, Provided, Role, Timing, Withheld};
use kubestage_syntax::{Span, Value};

use crate::Context;
pub use charts::{Charts, HELM};
pub(crate) use crds::move_crds;
pub use documents::Manifest;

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

/// What `helm template` prints, with `crds/` unless the release skips it, for a tool that applies it by its own rules.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// Hooks included. The release's namespace is not filled in.
    pub manifests: Vec<Manifest>,
    /// What has no manifest: all that the catalog says of a remote chart, CRDs that are left out, and what could not
    /// be rendered. [`render`] gives everything in it the default timing.
    pub rest: Contents,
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
    let mut contents = order::first_install(render_in_steps(release, "", cx));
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

/// The chart's objects, with no order, release record or namespace of Helm's.
pub fn render(release: &Release, cx: &Context) -> Rendered {
    let mut rendered = render_in_steps(release, "", cx);
    rendered.rest.timings().for_each(|timing| *timing = Timing::default());
    rendered
}

/// `prefix` leads from the values that the user writes to those of `release`, if that is a subchart.
fn render_in_steps(release: &Release, prefix: &str, cx: &Context) -> Rendered {
    match &release.chart {
        Chart::Local(path) => {
            local::render(package::Origin::Workspace(path), release, prefix, cx).unwrap_or_else(|reason| {
                Rendered::unevaluated(release.span, format!("the chart could not be loaded: {reason}"))
            })
        }
        Chart::Remote { repository, name, version } => {
            remote::render(repository.as_deref(), name, version, release, prefix, cx)
        }
        Chart::Unknown => Rendered::unevaluated(release.span, "the chart could not be found or worked out".into()),
    }
}

impl Rendered {
    fn unevaluated(span: Span, reason: String) -> Rendered {
        let mut rendered = Rendered::default();
        rendered.rest.add_unevaluated(span, reason, TEMPLATE_TIMING);
        rendered
    }

    /// Gives each manifest the timing that `timing_of` chooses, and `rest` to what has no manifest.
    pub fn into_contents(mut self, rest: Timing, timing_of: impl Fn(&Manifest) -> Timing) -> Contents {
        self.rest.timings().for_each(|timing| *timing = rest);
        self.manifests.iter().for_each(|manifest| manifest.add_to(&mut self.rest, timing_of(manifest)));
        self.rest
    }
}

impl Manifest {
    /// [`Contents::add_manifest`], with the manifest's certainty.
    pub fn add_to(&self, contents: &mut Contents, timing: Timing) {
        let mut own = Contents::default();
        own.add_manifest(&self.value, timing);
        if !self.is_certain {
            own.make_uncertain();
        }
        contents.append(own);
    }
}

impl Release {
    /// A CRD that is left out until `switches` are set and, if `is_skipped`, the option to skip CRDs is removed.
    fn withholds(
        &self,
        definition: Arc<Definition>,
        switches: Vec<(String, bool)>,
        prefix: &str,
        is_skipped: bool,
    ) -> Withheld {
        let written = switches.iter().find_map(|(path, _)| self.values.lookup(path.split('.'))).map(|value| value.span);
        let switches: Vec<_> = switches.into_iter().map(|(path, state)| (format!("{prefix}{path}"), state)).collect();
        let skip = self.skip_crds.filter(|_| is_skipped);
        let mut advice: Vec<String> =
            switches.iter().map(|(path, state)| format!("Set `{path}` to {state}.")).collect();
        advice.extend(skip.map(|(_, option)| format!("Remove {option}.")));
        let advice = if advice.is_empty() { "Turn it on in the chart's values.".into() } else { advice.join(" ") };
        let span = written.or(skip.map(|(span, _)| span)).unwrap_or(self.span);
        Withheld { definition, span, switches, advice, is_certain: true }
    }
}

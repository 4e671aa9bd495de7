//! The types of resources, from a type token or from a class of an SDK.

use kubestage_kinds::{GroupKind, Gvk, builtin, catalog};
use smol_str::SmolStr;

/// Starts the path of something in a module of the program that is not on disk, as generated code often is not.
pub const MISSING: &str = "missing";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Provider,
    /// One object, whose kind the type fixes.
    Typed(Gvk),
    /// One object, of a class that was generated from a CRD. Its name has only the first label of the group.
    Generated(Gvk),
    /// The class that early versions of crd2pulumi made for the CRD itself, under that same label.
    GeneratedDefinition(GroupKind),
    /// One object, whose kind the properties name.
    CustomResource,
    /// A component that registers each object of its manifests as a child.
    Bundle(Source, Expansion),
    Release,
    Command,
    StackReference,
    /// A component that the program defines.
    Component,
    /// A component of this package, which may install anything.
    Unseen(SmolStr),
    /// Something outside the cluster, which only passes order on.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    ConfigFile,
    ConfigGroup,
    Directory,
    Chart,
}

/// Who turns a bundle into objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expansion {
    /// The provider, which resolves every kind first and orders the objects.
    Provider,
    /// The SDK, which does neither.
    Sdk,
}

impl Type {
    /// `token` reads `PACKAGE:MODULE:NAME`, or `PACKAGE:NAME`.
    pub fn of_token(token: &str) -> Type {
        let (package, rest) = token.split_once(':').unwrap_or((token, ""));
        let (module, name) = rest.rsplit_once(':').unwrap_or(("index", rest));
        let (group, version) = module.split_once('/').unwrap_or((module, ""));
        match (package, module, name) {
            ("pulumi", "providers", "kubernetes") => Type::Provider,
            ("pulumi", _, "StackReference") => Type::StackReference,
            ("command", "local", "Command") => Type::Command,
            ("kubernetes", ..) => {
                Type::of_provider(group.trim_end_matches(".sh"), version, name).unwrap_or_else(|| {
                    if is_api_version(version) { Type::typed(group, version, name) } else { Type::Foreign }
                })
            }
            // An extension of the provider, made from CRDs.
            _ if group.contains('.') && is_api_version(version) => Type::typed(group, version, name),
            _ => Type::of_package(package, module),
        }
    }

    /// `path` leads from a package, spelled as in Python, to one of its classes.
    pub fn of_class(path: &str) -> Type {
        let segments: Vec<&str> = path.split('.').collect();
        let (package, name) = (segments[0], segments[segments.len() - 1]);
        let module = segments.get(1).copied().unwrap_or_default();
        let api = segments.windows(2).find(|it| is_api_version(it[1])).map(|it| (it[0], it[1]));
        let (group, version) = api.unwrap_or((module, ""));
        let kind = name.trim_end_matches("Patch");
        match (package, name) {
            ("pulumi", "StackReference") => Type::StackReference,
            ("pulumi", "ComponentResource") => Type::Component,
            ("pulumi_kubernetes", "Provider") => Type::Provider,
            ("pulumi_command", "Command") if module == "local" => Type::Command,
            ("pulumi_kubernetes", _) => Type::of_provider(group, version, name).unwrap_or_else(|| {
                let known = builtin::all().map(|it| &it.name).find(|it| it.kind == kind && has_label(&it.group, group));
                known.map_or(Type::Foreign, |it| Type::typed(&it.group, version, name))
            }),
            _ => Type::of_generated(&segments, api).unwrap_or_else(|| Type::of_package(package, module)),
        }
    }

    /// crd2pulumi names its classes `LABEL.VERSION.Kind`, and once named one `LABEL.KindDefinition`.
    fn of_generated(segments: &[&str], api: Option<(&str, &str)>) -> Option<Type> {
        let [.., holder, name] = *segments else { return None };
        let Some((label, version)) = api else {
            let kind = name.strip_suffix("Definition").filter(|it| !it.is_empty() && segments[0] == MISSING)?;
            return Some(Type::GeneratedDefinition(GroupKind::new(holder, kind)));
        };
        let kind = name.trim_end_matches("Patch");
        let mut known = catalog::kinds().map(|it| &it.definition.name);
        if let Some(known) = known.find(|it| it.kind == kind && has_label(&it.group, label)) {
            return Some(Type::typed(&known.group, version, name));
        }
        // The SDKs of clouds have versions in their paths too. `crds` is crd2pulumi's default name for a package.
        let is_of_cloud = segments[0].starts_with("pulumi") && !segments[0].ends_with("crds");
        (!is_of_cloud).then(|| Type::Generated(Gvk::new(&format!("{label}/{version}"), kind)))
    }

    fn of_provider(module: &str, version: &str, name: &str) -> Option<Type> {
        let expansion = |new: &str| if version == new { Expansion::Provider } else { Expansion::Sdk };
        Some(match (module, name) {
            ("yaml", "ConfigFile") => Type::Bundle(Source::ConfigFile, expansion("v2")),
            ("yaml", "ConfigGroup") => Type::Bundle(Source::ConfigGroup, expansion("v2")),
            ("kustomize", "Directory") => Type::Bundle(Source::Directory, expansion("v2")),
            ("helm", "Chart") => Type::Bundle(Source::Chart, expansion("v4")),
            ("helm", "Release") => Type::Release,
            ("apiextensions" | "apiextensions.k8s.io", "CustomResource" | "CustomResourcePatch") => {
                Type::CustomResource
            }
            _ => return None,
        })
    }

    fn of_package(package: &str, module: &str) -> Type {
        let name = package.trim_start_matches("pulumi").trim_start_matches("verse").trim_start_matches('_');
        // kubernetesx only builds workloads.
        let installs = name != "kubernetesx"
            && ["kubernetes", "k8s", "helm", "flux", "argocd"].iter().any(|word| name.contains(word));
        let runs_scripts = name == "command" && module == "remote";
        if installs || runs_scripts { Type::Unseen(name.replace('_', "-").into()) } else { Type::Foreign }
    }

    fn typed(group: &str, version: &str, name: &str) -> Type {
        let api_version = if matches!(group, "" | "core") { version.to_owned() } else { format!("{group}/{version}") };
        Type::Typed(Gvk::new(&api_version, name.strip_suffix("Patch").unwrap_or(name)))
    }

    pub fn is_kubernetes(&self) -> bool {
        matches!(self, Type::Typed(_) | Type::Generated(_) | Type::CustomResource | Type::Bundle(..) | Type::Release)
    }

    pub fn is_sdk_bundle(&self) -> bool {
        matches!(self, Type::Bundle(_, Expansion::Sdk))
    }
}

/// Whether an SDK would call the module of `group` by this label.
pub fn has_label(group: &str, label: &str) -> bool {
    let first = if group.is_empty() { "core" } else { group.split('.').next().unwrap_or_default() };
    let letters = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    letters(first) == letters(label)
}

pub fn is_api_version(text: &str) -> bool {
    let rest = text.strip_prefix('v').filter(|it| it.starts_with(|it: char| it.is_ascii_digit()));
    rest.is_some_and(|it| matches!(it.trim_matches(|it: char| it.is_ascii_digit()), "" | "alpha" | "beta"))
}

/// The name that the provider's schema has for a name in Python, such as `clusterIP` for `cluster_ip`.
pub fn schema_name(snake: &str) -> SmolStr {
    const ACRONYMS: [&str; 20] = [
        "API", "APIV3", "CIDR", "CIDRs", "CPU", "CRD", "CSI", "FQDN", "ID", "IO", "IP", "IPC", "IPs", "PID", "TLS",
        "URI", "URLs", "UUID", "V1", "WWNs",
    ];
    if !snake.contains('_') || !snake.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'_') {
        return snake.into();
    }
    if snake.starts_with("x_kubernetes_") {
        return snake.replace('_', "-").into();
    }
    let mut words = snake.split('_').filter(|word| !word.is_empty());
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        match ACRONYMS.iter().find(|acronym| acronym.eq_ignore_ascii_case(word)) {
            Some(acronym) => name.push_str(acronym),
            None => name.extend([&word[..1].to_ascii_uppercase(), &word[1..]]),
        }
    }
    name.into()
}

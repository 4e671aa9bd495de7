//! Which provider configuration a resource uses, and which cluster that means.

use kubestage_model::Cluster;
use kubestage_syntax::hcl::{Block, Expr, ExprKind};
use kubestage_syntax::{Late, Value};
use smol_str::{SmolStr, format_smolstr};

use super::blocks::nested;
use super::config::{Declaration, Kind, Module};
use super::eval::{convert, deep_late};
use super::instances::{Evaluation, Site};
use super::tree::{Place, Tree};

/// With this many tries, which grow from 3 seconds to 30, the kubectl provider outlasts most installers.
const PATIENT_RETRY_COUNT: f64 = 5.0;

const CONNECTION_ARGUMENTS: [&str; 8] = [
    "host",
    "config_path",
    "config_paths",
    "config_context",
    "cluster_ca_certificate",
    "client_certificate",
    "client_key",
    "token",
];

/// Resources that create a cluster, beside those whose type ends in `_kubernetes_cluster` or `_k8s_cluster`.
const CLUSTER_TYPES: [&str; 14] = [
    "alicloud_cs_managed_kubernetes",
    "aws_eks_cluster",
    "exoscale_sks_cluster",
    "google_container_cluster",
    "ibm_container_vpc_cluster",
    "k3d_cluster",
    "kind_cluster",
    "linode_lke_cluster",
    "minikube_cluster",
    "oci_containerengine_cluster",
    "ovh_cloud_project_kube",
    "rke_cluster",
    "talos_machine_bootstrap",
    "vultr_kubernetes",
];

#[derive(Clone, Default)]
pub struct Connection {
    pub cluster: Cluster,
    /// Why the cluster cannot be reached while planning.
    pub late: Option<Late>,
    pub retries: bool,
    /// Helm's `manifest` experiment.
    pub plans_releases: bool,
}

/// `kubernetes` or `kubernetes.alias`.
fn configuration_name(expr: &Expr) -> Option<SmolStr> {
    match &expr.kind {
        ExprKind::Variable(name, steps) => match steps.first().and_then(|step| step.attribute()) {
            Some(alias) => Some(format_smolstr!("{name}.{alias}")),
            None => Some(name.clone()),
        },
        _ => expr.as_literal_str().map(SmolStr::new),
    }
}

/// The name of the configuration that a resource or data source asks for in its own module.
pub fn requested_by(declaration: &Declaration) -> Option<SmolStr> {
    if !matches!(declaration.kind, Kind::Resource | Kind::Data | Kind::Ephemeral) {
        return None;
    }
    let implied = || declaration.type_name().split('_').next().map(SmolStr::new);
    declaration.block.body.expr("provider").map_or_else(implied, configuration_name)
}

/// A block with no more than an alias only announces a configuration that the caller passes.
pub fn is_configured(provider: &Block) -> bool {
    !provider.body.blocks.is_empty()
        || provider.body.attributes.iter().any(|it| !matches!(it.name.as_str(), "alias" | "version"))
}

/// The last part of a provider's source.
fn provider_type<'a>(module: &'a Module, local_name: &'a str) -> &'a str {
    let source = module
        .required_providers()
        .find(|it| it.name == local_name)
        .and_then(|it| it.value.member("source")?.as_literal_str());
    source.and_then(|source| source.rsplit('/').next()).unwrap_or(local_name)
}

impl Tree {
    pub fn provider_of(&self, place: Place) -> Option<Place> {
        self.configuration(place.node, &requested_by(self.declaration(place))?)
    }

    pub fn configuration(&self, node: usize, name: &str) -> Option<Place> {
        let own = self.find(node, &format_smolstr!("provider.{name}"));
        let Some(call) =
            self.nodes[node].call.filter(|_| !own.is_some_and(|own| is_configured(&self.declaration(own).block)))
        else {
            return own;
        };
        self.passed_configuration(call, name)
    }

    /// The configurations that the `providers` argument of a module call names.
    pub fn handed_configurations(&self, call: Place) -> impl Iterator<Item = Place> {
        let handed = self.declaration(call).block.body.expr("providers").map(Expr::members).unwrap_or_default();
        handed.iter().filter_map(move |(_, outer)| self.configuration(call.node, &configuration_name(outer)?))
    }

    /// The configuration that a module call hands to its module under `name`.
    pub fn passed_configuration(&self, call: Place, name: &str) -> Option<Place> {
        let passed = self.declaration(call).block.body.expr("providers").map(Expr::members).unwrap_or_default();
        if let Some((_, outer)) =
            passed.iter().find(|(inner, _)| configuration_name(inner).is_some_and(|inner| inner == name))
        {
            return self.configuration(call.node, &configuration_name(outer)?);
        }
        // A default configuration is inherited, under whatever local name the caller has for that provider.
        let caller = &self.nodes[call.node].module;
        let wanted = self.callee_node(call).map_or(name, |node| provider_type(&self.nodes[node].module, name));
        let renamed = caller.required_providers().find(|it| provider_type(caller, &it.name) == wanted);
        self.configuration(call.node, renamed.map_or(wanted, |it| &it.name)).filter(|_| !name.contains('.'))
    }
}

impl Evaluation<'_> {
    pub fn connection(&self, site: Site) -> Connection {
        self.tree
            .provider_of(site.place)
            .map(|provider| self.connection_of(self.site_above(site, provider)))
            .unwrap_or_default()
    }

    pub fn connection_of(&self, provider: Site) -> Connection {
        let arguments = self.arguments(provider);
        let Some(arguments) = arguments.first() else { return Connection::default() };
        let settings = nested(arguments, "kubernetes").first().unwrap_or(arguments);
        let known =
            |key| settings.str_at(&[key]).filter(|it| !it.is_empty()).map(|it| SmolStr::new(it.trim_end_matches('/')));
        let late = CONNECTION_ARGUMENTS.iter().find_map(|key| deep_late(settings.get(key)?));
        let is_on = |value: Option<&Value>| value.and_then(convert::boolean) == Some(true);
        Connection {
            cluster: Cluster {
                context: known("config_context"),
                host: known("host"),
                source: self.host_source(provider.place),
            },
            late: late.or_else(|| self.kubeconfig_maker(provider.place).map(|it| self.late_from(it))),
            retries: arguments
                .get("apply_retry_count")
                .and_then(convert::number)
                .is_some_and(|it| it >= PATIENT_RETRY_COUNT),
            plans_releases: nested(arguments, "experiments")
                .iter()
                .any(|experiments| is_on(experiments.get("manifest"))),
        }
    }

    /// The type and the name of the resource, data source or module from which `host` is read.
    fn host_source(&self, provider: Place) -> Option<(SmolStr, SmolStr)> {
        let declaration = self.tree.declaration(provider);
        let (body, references) = (&declaration.block.body, &declaration.references);
        let in_block = || body.blocks_of("kubernetes").next()?.body.expr("host");
        let host = body.expr("host").or_else(|| body.expr("kubernetes")?.member("host")).or_else(in_block)?;
        let [reference] = references.iter().filter(|it| host.span.contains(it.span)).collect::<Vec<_>>()[..] else {
            return None;
        };
        let source = self.tree.declaration(self.tree.find(provider.node, &reference.address)?);
        match source.kind {
            Kind::Resource | Kind::Data => Some((source.address.rsplit_once('.')?.0.into(), source.name().into())),
            Kind::Module => Some((source.source()?.into(), source.name().into())),
            _ => None,
        }
    }

    /// The new cluster that a kubeconfig comes from. Its path may be known while planning, but the file is not there.
    fn kubeconfig_maker(&self, provider: Place) -> Option<Place> {
        let tree = self.tree;
        let paths = tree.declaration(provider).references.iter().filter(|it| it.argument.starts_with("config_path"));
        let creates_cluster = |place: Place| {
            let type_name = tree.declaration(place).type_name();
            let is_cluster = CLUSTER_TYPES.contains(&type_name)
                || ["_kubernetes_cluster", "_k8s_cluster"].iter().any(|it| type_name.ends_with(it));
            tree.declaration(place).kind == Kind::Resource && is_cluster && self.presence(place).is_ok()
        };
        tree.search(paths.filter_map(|reference| tree.target(provider.node, reference)), |_| true, creates_cluster)
    }
}

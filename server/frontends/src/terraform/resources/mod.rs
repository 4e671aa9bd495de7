//! Fills in what each resource, data source and registry module sends to a cluster and installs there.

mod commands;
mod manifests;
mod modules;
mod releases;
mod typed;

use kubestage_kinds::Gvk;
use kubestage_model::{Contents, KindProperty, LateInput, Lookup, Presence, Provided, Run, Timing, Unit};
use kubestage_syntax::{Late, Span, Value};

use super::config::{Declaration, Kind};
use super::instances::{Evaluation, Site};
use super::tools;
use super::tree::{Callee, Place};
pub use modules::unseen_module;
pub use typed::kind_of_typed;

pub struct Lowerer<'l, 'a> {
    evaluation: &'l Evaluation<'a>,
    /// The evaluation with the switches as they are, if `evaluation` supposes them on.
    real: Option<&'l Evaluation<'a>>,
    run: &'l mut Run,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    KubernetesManifest,
    KubectlManifest,
    /// `data "kubernetes_resource"` and its plural.
    Reader,
    HelmRelease,
    RancherApp,
    Typed,
    /// Installs what we cannot see into, and is named after this.
    Opaque(&'static str),
    AbsentModule,
}

impl Role {
    fn of(declaration: &Declaration) -> Option<Role> {
        Some(match (declaration.kind, declaration.type_name()) {
            (Kind::Resource, "kubernetes_manifest") => Role::KubernetesManifest,
            (Kind::Resource, "kubectl_manifest") => Role::KubectlManifest,
            (Kind::Data, "kubernetes_resource" | "kubernetes_resources") => Role::Reader,
            (Kind::Resource, "helm_release") => Role::HelmRelease,
            (Kind::Resource, "rancher2_app_v2") => Role::RancherApp,
            (Kind::Resource, "flux_bootstrap_git") => Role::Opaque("fluxcd"),
            (
                Kind::Resource,
                "argocd_application" | "argocd_application_set" | "kustomization_resource" | "k8s_manifest",
            ) => Role::Opaque(""),
            (Kind::Resource, type_name) if kind_of_typed(type_name).is_some() => Role::Typed,
            _ => return None,
        })
    }
}

impl<'l, 'a> Lowerer<'l, 'a> {
    pub fn new(evaluation: &'l Evaluation<'a>, real: Option<&'l Evaluation<'a>>, run: &'l mut Run) -> Self {
        Lowerer { evaluation, real, run }
    }

    /// Returns whether a switch that is off leaves something out.
    pub fn fill_units(mut self) -> bool {
        let tree = self.evaluation.tree;
        let mut has_switch_off = false;
        let mut calls_in_use = Vec::new();
        for place in tree.places() {
            let declaration = tree.declaration(place);
            self.unit(place).has_unseen_edge = declaration.block.is_broken;
            let is_absent_module = matches!(tree.callee(place), Some(Callee::Absent { .. }));
            let role = if is_absent_module { Some(Role::AbsentModule) } else { Role::of(declaration) };
            if role.is_none() && !commands::has_any(declaration) {
                continue;
            }
            let Some(presence) = self.presence(place) else {
                has_switch_off |= !is_absent_module;
                continue;
            };
            self.unit(place).presence = presence;
            self.fill(place, role);
            if !self.unit(place).contents.objects.is_empty() {
                calls_in_use.extend(tree.calls_above(place.node).chain([place]));
            }
        }
        calls_in_use.sort_by_key(|place| tree.unit(*place));
        calls_in_use.dedup();
        calls_in_use.into_iter().for_each(|place| self.check_repetition(place));
        has_switch_off
    }

    fn fill(&mut self, place: Place, role: Option<Role>) {
        let (evaluation, mut lane) = (self.evaluation, 0);
        let declaration = evaluation.tree.declaration(place);
        for site in evaluation.sites(place) {
            self.configure(site, role);
            for (index, instance) in evaluation.repetition(site).instances.iter().enumerate() {
                let arguments =
                    || evaluation.arguments(site).get(index).cloned().unwrap_or(Value::unknown(declaration.header));
                let mut contents = match role {
                    Some(Role::KubernetesManifest) => self.kubernetes_manifest(place, &arguments()),
                    Some(Role::KubectlManifest) => self.kubectl_manifest(place, &arguments()),
                    Some(Role::Reader) => self.reader(place, &arguments()),
                    Some(Role::HelmRelease) => self.helm_release(site, &arguments()),
                    Some(Role::RancherApp) => self.rancher_app(place, &arguments()),
                    Some(Role::Typed) => self.typed(site, instance),
                    Some(Role::AbsentModule) => self.absent_module(site, instance, &mut lane),
                    Some(Role::Opaque(name)) => unseen(name, self.span(place)),
                    None => Contents::default(),
                };
                contents.append_after(self.commands(site, instance));
                if declaration.block.is_broken {
                    // Any argument may be the one that is half typed, so only what others rely on is kept.
                    contents = Contents { provisions: contents.provisions, ..Contents::default() };
                    contents.add_unevaluated(self.span(place), "its block could not be parsed", Timing::default());
                    self.unit(place).late_inputs.clear();
                }
                contents.anchor_at(self.span(place));
                self.unit(place).contents.append_beside(contents, &mut lane);
            }
        }
    }

    /// Sets what holds for all instances: the tool, the cluster, and when kinds are looked up.
    fn configure(&mut self, site: Site, role: Option<Role>) {
        let Some(role) = role.filter(|role| !matches!(role, Role::AbsentModule | Role::Opaque(_))) else {
            self.unit(site.place).tool = &tools::LOCAL_EXEC;
            return;
        };
        let connection = self.evaluation.connection(site);
        let is_postponed = || self.evaluation.postponed_by(site.place).is_some();
        let (tool, lookup) = match role {
            Role::KubernetesManifest => (&tools::KUBERNETES_MANIFEST, Lookup::Plan),
            Role::KubectlManifest => (&tools::KUBECTL_MANIFEST, Lookup::Apply),
            Role::HelmRelease if connection.plans_releases => (&tools::HELM_RELEASE, Lookup::Plan),
            Role::HelmRelease | Role::RancherApp => (&tools::HELM_RELEASE, Lookup::Apply),
            Role::Reader if !is_postponed() => (&tools::TERRAFORM, Lookup::PlanUntilOrdered),
            _ => (&tools::TERRAFORM, Lookup::Apply),
        };
        let unit = self.unit(site.place);
        (unit.tool, unit.lookup, unit.cluster, unit.retries) = (tool, lookup, connection.cluster, connection.retries);
        if role == Role::KubernetesManifest {
            self.needs_early(site.place, None, connection.late, None);
        }
    }

    fn check_repetition(&mut self, place: Place) {
        let declaration = self.evaluation.tree.declaration(place);
        let (Some(argument), Some(presence)) = (declaration.repetition(), self.presence(place)) else { return };
        let late = self.evaluation.sites(place).into_iter().find_map(|site| self.evaluation.repetition(site).late);
        if late.is_some() && presence == Presence::Unknown(argument.span()) {
            // That the number is unknown is the very fault, and no reason to doubt it.
            let above = self.evaluation.tree.nodes[place.node].call.and_then(|call| self.presence(call));
            self.unit(place).presence = above.unwrap_or(Presence::Certain);
        } else {
            self.unit(place).presence = presence;
        }
        self.needs_early(place, Some(&format!("`{}`", argument.name)), late, None);
    }

    /// Notes that `what`, or with `None` the cluster, is needed while planning, if it is `late`.
    fn needs_early(
        &mut self,
        place: Place,
        what: Option<&str>,
        late: Option<Late>,
        only_if: Option<(Gvk, KindProperty)>,
    ) {
        let (tree, Some(late)) = (self.evaluation.tree, late) else { return };
        let cause = self.evaluation.session.cause(late);
        let source = cause.source.unwrap_or(tree.unit(place));
        if let Some(presence) = tree.place_of(source).filter(|it| *it != place).and_then(|it| self.presence(it)) {
            self.run[source].presence = presence;
        }
        let name = &self.run[source].name;
        let cause_span = cause.read_at.unwrap_or(self.run[source].span);
        let cause = match cause.read_at.and_then(|span| self.short_text(span)) {
            Some(text) if cause.source.is_none() || text.contains(name.as_str()) => {
                format!("`{text}` is known only after apply")
            }
            Some(text) => format!("`{text}` is known only once `{name}` is applied"),
            None => format!("it depends on `{name}`, which does not exist yet"),
        };
        self.unit(place).late_inputs.push(LateInput { what: what.map(Into::into), cause, cause_span, source, only_if });
    }

    fn short_text(&self, span: Span) -> Option<String> {
        const LONGEST: usize = 100;
        let file = self.evaluation.session.cx.reader.file(span.file).ok()?;
        file.text.get(span.range()).filter(|text| text.len() <= LONGEST && !text.contains('\n')).map(str::to_owned)
    }

    /// `None` if it has no instances.
    fn presence(&self, place: Place) -> Option<Presence> {
        let presence = self.evaluation.presence(place).ok()?;
        Some(self.real.and_then(|real| real.presence(place).err()).map_or(presence, Presence::Off))
    }

    fn unit(&mut self, place: Place) -> &mut Unit {
        &mut self.run[self.evaluation.tree.unit(place)]
    }

    /// Where the findings on a declaration go.
    fn span(&self, place: Place) -> Span {
        self.run[self.evaluation.tree.unit(place)].span
    }
}

fn unseen(hint: &str, span: Span) -> Contents {
    let mut contents = Contents::default();
    contents.provide(Provided::Unseen { hint: hint.into() }, span, Timing::default());
    contents
}

//! What a unit sends to the cluster, and what exists afterwards.

use std::sync::Arc;

use kubestage_kinds::catalog::{self, Truth};
use kubestage_kinds::{Definition, GroupKind, Gvk};
use kubestage_syntax::{Entry, Span, SyntaxError, Value};
use smol_str::SmolStr;

use crate::{Download, Name};

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub objects: Vec<Object>,
    pub provisions: Vec<Provision>,
    pub withheld: Vec<Withheld>,
    pub unevaluated: Vec<Unevaluated>,
    /// Documents that the tool is given and silently leaves out.
    pub ignored: Vec<Span>,
    /// In the files that it is made from, such as a chart's templates.
    pub errors: Vec<SyntaxError>,
    /// What it takes from the network, whether or not that is cached.
    pub downloads: Vec<Download>,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub gvk: Gvk,
    pub namespace: Option<Name>,
    /// What is left of the body after [`Contents::shed_bodies`].
    pub kept_name: Option<SmolStr>,
    /// The manifest as the tool is given it. `None` where only the kind is known.
    pub body: Option<Value>,
    /// Where the object is written: its `kind`, or what stands for it.
    pub span: Span,
    /// Where findings on it go: the place that the user would change.
    pub anchor: Span,
    pub timing: Timing,
    pub role: Role,
    /// False where a condition that we cannot work out decides whether it is sent.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Applied,
    /// Only read, so it needs its kind and nothing else.
    Read,
    /// A record that the tool keeps for itself, so it needs its namespace and nothing else.
    Record,
}

/// The order inside a unit. Steps of one lane follow each other; equal steps and different lanes have no order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Timing {
    pub lane: u32,
    /// The step in which the object's kind is resolved.
    pub looked_up: u32,
    pub created: u32,
}

#[derive(Clone, Debug)]
pub struct Provision {
    pub what: Provided,
    pub span: Span,
    /// It exists after step `created`.
    pub timing: Timing,
    pub is_certain: bool,
}

#[derive(Clone, Debug)]
pub enum Provided {
    Kind(Arc<Definition>),
    /// Kinds that a controller registers later, in the groups that match this pattern.
    Groups(SmolStr),
    /// `is_exclusive`: creating it fails if it is there already, so nothing else can have made it.
    Namespace {
        name: Name,
        is_exclusive: bool,
    },
    /// An admission webhook that refuses these objects until its server is up. Either part may be `*`.
    Webhook {
        group: SmolStr,
        plural: SmolStr,
    },
    /// Whatever a chart, URL or module that we cannot see into installs. `hint` is its name.
    Unseen {
        hint: SmolStr,
    },
}

/// A CRD that the unit has, and is configured to leave out.
#[derive(Clone, Debug)]
pub struct Withheld {
    pub definition: Arc<Definition>,
    /// The setting that leaves it out, or the unit where a default does.
    pub span: Span,
    /// The values to set to get it. Empty where the tool's own option to skip CRDs is the cause.
    pub switches: Vec<(String, bool)>,
    /// What to do, as a sentence: "Set `crds.enabled` to true."
    pub advice: String,
    pub is_certain: bool,
}

/// A manifest whose kind could not be worked out.
#[derive(Clone, Debug)]
pub struct Unevaluated {
    pub span: Span,
    pub reason: String,
}

impl Timing {
    /// For an object whose order is not known: it is not blamed for coming too early.
    pub const LAST: Timing = Timing { lane: 0, looked_up: u32::MAX, created: u32::MAX };

    /// For an object whose kind is resolved just before it is created.
    pub fn at(step: u32) -> Timing {
        Timing { lane: 0, looked_up: step, created: step }
    }
}

impl Provided {
    pub fn definition(&self) -> Option<&Arc<Definition>> {
        if let Provided::Kind(definition) = self { Some(definition) } else { None }
    }
}

impl Object {
    /// An object of which only the kind is known.
    pub fn of_kind(gvk: Gvk, span: Span, timing: Timing) -> Object {
        Object {
            gvk,
            namespace: None,
            kept_name: None,
            body: None,
            span,
            anchor: span,
            timing,
            role: Role::Applied,
            is_certain: true,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.kept_name.as_deref().or_else(|| self.body.as_ref()?.str_at(&["metadata", "name"]))
    }

    /// The value at `path` where findings sit on the object's own text, and the anchor otherwise.
    pub(crate) fn place_of(&self, path: &[&str]) -> Span {
        let value = self.body.as_ref().and_then(|body| body.dig(path)).map(|value| value.span);
        value.filter(|_| self.anchor == self.span).unwrap_or(self.anchor)
    }
}

impl Contents {
    /// Adds a manifest, or each item of a `List`, with what it provides. An empty document adds nothing.
    pub fn add_manifest(&mut self, manifest: &Value, timing: Timing) {
        let Some(gvk) = Gvk::of(manifest) else {
            if !manifest.is_null() {
                self.add_unevaluated(manifest.span, "its `apiVersion` or `kind` could not be worked out", timing);
            }
            return;
        };
        if let Some(items) = manifest.get("items").filter(|_| gvk.name.kind.ends_with("List")) {
            return items.items().iter().for_each(|item| self.add_manifest(item, timing));
        }
        let span = manifest.entry("kind").map_or(manifest.span, Entry::span);
        let provided = provided_by(&gvk.name, manifest);
        self.provisions.extend(provided.into_iter().map(|what| Provision { what, span, timing, is_certain: true }));
        let namespace = manifest.dig(&["metadata", "namespace"]).and_then(Name::of);
        self.objects.push(Object { namespace, body: Some(manifest.clone()), ..Object::of_kind(gvk, span, timing) });
    }

    /// Counts something that we cannot see into, and that may therefore install anything.
    pub fn add_unevaluated(&mut self, span: Span, reason: impl Into<String>, timing: Timing) {
        self.unevaluated.push(Unevaluated { span, reason: reason.into() });
        self.provide(Provided::Unseen { hint: SmolStr::default() }, span, timing);
    }

    pub fn provide(&mut self, what: Provided, span: Span, timing: Timing) {
        self.provisions.push(Provision { what, span, timing, is_certain: true });
    }

    /// Adds what the catalog says of a chart or URL at `span`. `timing_of` places each way of installing a CRD.
    pub fn add_installation(
        &mut self,
        installation: &catalog::Installation,
        span: Span,
        objects: Timing,
        timing_of: impl Fn(catalog::Via) -> Option<Timing>,
    ) {
        for crd in installation.crds.iter().filter(|crd| crd.enabled != Truth::No) {
            let (what, is_certain) = (Provided::Kind(crd.definition.clone()), crd.enabled == Truth::Yes);
            self.provisions.extend(timing_of(crd.via).map(|timing| Provision { what, span, timing, is_certain }));
        }
        for known in installation.webhooks.iter().filter_map(catalog::find_kind) {
            let Definition { name, plural, .. } = &*known.definition;
            self.provide(Provided::Webhook { group: name.group.clone(), plural: plural.clone() }, span, objects);
        }
        let is_needed =
            |it: &&catalog::Consumed| it.enabled == Truth::Yes && it.if_api_absent != Some(catalog::Absent::Skip);
        let consumed = installation.consumes.iter().filter(is_needed);
        self.objects.extend(consumed.map(|it| Object::of_kind(it.gvk.clone(), span, objects)));
    }

    /// Adds `other` after all that is here, in the same lane.
    pub fn append_after(&mut self, mut other: Contents) {
        let next = self.timings().map(|timing| timing.created.max(timing.looked_up) + 1).max().unwrap_or(0);
        for timing in other.timings() {
            timing.looked_up += next;
            timing.created += next;
        }
        self.append(other);
    }

    /// Adds `other` in lanes of its own, starting from `lane`, with no order against what is here.
    pub fn append_beside(&mut self, mut other: Contents, lane: &mut u32) {
        let first = *lane;
        for timing in other.timings() {
            timing.lane += first;
            *lane = (*lane).max(timing.lane + 1);
        }
        self.append(other);
    }

    /// Adds `other` with its timings as they are.
    pub fn append(&mut self, other: Contents) {
        self.objects.extend(other.objects);
        self.provisions.extend(other.provisions);
        self.withheld.extend(other.withheld);
        self.unevaluated.extend(other.unevaluated);
        self.ignored.extend(other.ignored);
        self.errors.extend(other.errors);
        self.downloads.extend(other.downloads);
    }

    /// Sends the findings on every object to `anchor`, for a tool whose users repair them there.
    pub fn anchor_at(&mut self, anchor: Span) {
        self.objects.iter_mut().for_each(|object| object.anchor = anchor);
    }

    /// For contents that a condition we cannot work out may leave away.
    pub fn make_uncertain(&mut self) {
        self.objects.iter_mut().for_each(|object| object.is_certain = false);
        self.provisions.iter_mut().for_each(|provision| provision.is_certain = false);
        self.withheld.iter_mut().for_each(|withheld| withheld.is_certain = false);
    }

    /// Gives `namespace` to the objects that surely name none.
    pub fn default_namespace(&mut self, namespace: Option<&Name>) {
        let names_none = |body: &Value| body.lookup(["metadata", "namespace"]).is_none_or(|it| it.as_str() == Some(""));
        for object in self.objects.iter_mut().filter(|object| object.body.as_ref().is_some_and(names_none)) {
            object.namespace = namespace.cloned();
        }
    }

    /// Frees the manifests, which are most of a workspace's memory. The contents cannot be checked again afterwards.
    pub fn shed_bodies(&mut self) {
        self.objects.shrink_to_fit();
        for object in &mut self.objects {
            (object.kept_name, object.body) = (object.name().map(SmolStr::new), None);
        }
    }

    pub fn timings(&mut self) -> impl Iterator<Item = &mut Timing> {
        self.objects.iter_mut().map(|it| &mut it.timing).chain(self.provisions.iter_mut().map(|it| &mut it.timing))
    }
}

fn provided_by(kind: &GroupKind, manifest: &Value) -> Vec<Provided> {
    match (kind.group.as_str(), kind.kind.as_str()) {
        ("apiextensions.k8s.io", "CustomResourceDefinition") => vec![match Definition::from_crd(manifest) {
            Some(definition) => Provided::Kind(definition.into()),
            None => Provided::Unseen { hint: SmolStr::default() },
        }],
        ("", "Namespace") => {
            let name = manifest.dig(&["metadata", "name"]).and_then(Name::of);
            name.map(|name| Provided::Namespace { name, is_exclusive: false }).into_iter().collect()
        }
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
            manifest.get("webhooks").map(Value::items).unwrap_or_default().iter().flat_map(guarded_by).collect()
        }
        _ => catalog::triggered_by(kind)
            .flat_map(|indirect| {
                let operator = indirect.operator.as_deref().and_then(catalog::find_operator);
                let kinds =
                    operator.into_iter().flat_map(catalog::Operator::kinds).filter_map(|it| catalog::find_kind(&it));
                let kinds = kinds.map(|known| Provided::Kind(known.definition.clone()));
                indirect.groups.iter().cloned().map(Provided::Groups).chain(kinds)
            })
            .collect(),
    }
}

/// What a webhook surely refuses while the service behind it is not up.
fn guarded_by(webhook: &Value) -> Vec<Provided> {
    let is_narrowed = |key| webhook.lookup([key]).is_some_and(|it| catalog::truthiness(&it) != Truth::No);
    let fails_closed = webhook.lookup(["failurePolicy"]).is_none_or(|policy| policy.as_str() == Some("Fail"));
    if !fails_closed
        || webhook.dig(&["clientConfig", "service"]).is_none()
        || ["namespaceSelector", "objectSelector", "matchConditions"].into_iter().any(is_narrowed)
    {
        return Vec::new();
    }
    fn strings<'a>(rule: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
        rule.get(key).map(Value::items).unwrap_or_default().iter().filter_map(Value::as_str)
    }
    let rules = webhook.get("rules").map(Value::items).unwrap_or_default().iter();
    let mut guarded = Vec::new();
    for rule in rules.filter(|rule| strings(rule, "operations").any(|it| matches!(it, "CREATE" | "*"))) {
        for group in strings(rule, "apiGroups").filter(|group| *group != "*") {
            let plurals = strings(rule, "resources").map(|plural| plural.trim_end_matches("/*"));
            guarded.extend(plurals.map(|plural| Provided::Webhook { group: group.into(), plural: plural.into() }));
        }
    }
    guarded
}

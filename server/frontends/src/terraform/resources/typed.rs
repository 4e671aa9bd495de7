//! The Kubernetes provider's resources for built-in kinds, which matter for their namespaces.

use std::sync::LazyLock;

use kubestage_kinds::builtin::{self, Builtin};
use kubestage_kinds::{Gvk, Scope};
use kubestage_model::{Contents, Name, Object, Provided, Timing};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::terraform::blocks::blocks_value;
use crate::terraform::instances::{Instance, Site};

/// The kind of a type such as `kubernetes_config_map_v1`, at its newest version.
pub fn kind_of_typed(type_name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<FxHashMap<String, &Builtin>> = LazyLock::new(|| {
        let mut current: Vec<&Builtin> = builtin::all().filter(|it| it.versions[0].removed.is_none()).collect();
        current.sort_by_key(|it| std::cmp::Reverse(&it.name));
        current.into_iter().map(|it| (it.name.kind.to_lowercase(), it)).collect()
    });
    let name = type_name.strip_prefix("kubernetes_")?;
    let is_version =
        |word: &&str| word.strip_prefix('v').is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()));
    BY_NAME.get(&name.split('_').filter(|word| !is_version(word)).collect::<String>()).copied()
}

impl Lowerer<'_, '_> {
    pub(super) fn typed(&self, site: Site, instance: &Instance) -> Contents {
        let (declaration, span, mut contents) =
            (self.evaluation.tree.declaration(site.place), self.span(site.place), Contents::default());
        let Some(kind) = kind_of_typed(declaration.type_name()) else { return contents };
        let body = &declaration.block.body;
        let metadata = self.evaluation.within(site, instance, |evaluator| match body.expr("metadata") {
            Some(in_json) => evaluator.eval(in_json),
            None => blocks_value(evaluator, body, "metadata"),
        });
        let name_at = |key: &str| Name::of(metadata.items().first().unwrap_or(&metadata).get(key)?);
        if let Some(name) = name_at("name").filter(|_| kind.name.is("", "Namespace")) {
            contents.provide(Provided::Namespace { name, is_exclusive: true }, span, Timing::default());
        }
        let gvk = Gvk { name: kind.name.clone(), version: kind.versions[0].name.into() };
        let namespace = name_at("namespace").filter(|_| kind.scope == Scope::Namespaced);
        contents.objects.push(Object { namespace, ..Object::of_kind(gvk, span, Timing::default()) });
        contents
    }
}

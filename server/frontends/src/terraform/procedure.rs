//! The commands that apply a root.

use std::sync::Arc;

use kubestage_model::{Procedure, Staging, UnitId, Word};
use kubestage_syntax::{SourceFile, Value, relative_path};

use super::config::Kind;
use super::eval::Session;
use super::instances::Evaluation;
use super::lower::{automatic_variable_files, with_variable_files};
use super::tree::Place;

impl Evaluation<'_> {
    /// `None` for a module that is written to be called.
    pub fn procedure(&self) -> Option<Procedure> {
        let (root, cx) = (&self.tree.nodes[0], self.session.cx);
        let declarations = || root.module.declarations.iter();
        let variables = || declarations().filter(|it| it.kind == Kind::Variable);
        let has_value = |inputs: &Value, name: &str| inputs.get(name).is_some();
        let is_configured = root.module.backend().is_some() || declarations().any(|it| it.kind == Kind::Provider);
        let takes_inputs =
            variables().any(|it| it.block.body.attribute("default").is_none() && !has_value(&self.inputs, it.name()));
        let is_among_modules = root.folder.parent().is_some_and(|it| it.ends_with("modules"));
        if !declarations().any(|it| matches!(it.kind, Kind::Resource | Kind::Module))
            || (!is_configured && (takes_inputs || is_among_modules))
        {
            return None;
        }

        let is_tofu = root.module.files.iter().any(|file| file.name().trim_end_matches(".json").ends_with(".tofu"));
        let default = if is_tofu { "tofu" } else { "terraform" }.into();
        let program = Word::Setting { variable: "KUBESTAGE_TERRAFORM", default };
        let mut apply = vec![program.clone(), "apply".into(), Word::Consent("-auto-approve")];

        // A split copies no sensitive value, so a later stage takes those from the root that it came from.
        let is_stage = root.folder.file_name().and_then(|it| it.to_str()?.strip_prefix("stage-")?.parse::<u8>().ok());
        if let Some(parent) = is_stage.and(root.folder.parent()) {
            let parent = Arc::from(parent);
            let session = Session::new(cx, &parent, false);
            let none = Value::map([], Default::default());
            let ((theirs, files), _) =
                cx.reader.take_claims(|| (with_variable_files(&none, &session), automatic_variable_files(&session)));
            if variables().any(|it| has_value(&theirs, it.name()) && !has_value(&self.inputs, it.name())) {
                let option = |file: Arc<SourceFile>| {
                    Word::Text(format!("-var-file={}", relative_path(&file.path, &root.folder)).into())
                };
                // The last file wins, so its own come again.
                apply.extend(files.into_iter().chain(automatic_variable_files(&self.session)).map(option));
            }
        }
        Some(Procedure {
            folder: root.folder.as_path().into(),
            prepare: Some(vec![program, "init".into()]),
            apply,
            staging: Staging::Targets { option: "-target=", addresses: self.keyed_addresses() },
            has_state: true,
        })
    }

    /// A target in a module with `count` or `for_each` matches nothing without the module's key.
    fn keyed_addresses(&self) -> Vec<(UnitId, Vec<String>)> {
        let tree = self.tree;
        let is_repeated = |node: &usize| tree.calls_above(*node).any(|it| tree.declaration(it).repetition().is_some());
        let addresses = |place: Place| {
            let call = tree.nodes[place.node].call?;
            let mut addresses = Vec::new();
            for site in self.sites(call) {
                for instance in &self.repetition(site).instances {
                    addresses.push(format!("{}.{}", self.address(site, instance)?, tree.declaration(place).address));
                }
            }
            Some(addresses)
        };
        let places = (0..tree.nodes.len()).filter(is_repeated).flat_map(|node| tree.places_in(node));
        let targets =
            places.filter(|it| matches!(tree.declaration(*it).kind, Kind::Resource | Kind::Data | Kind::Module));
        targets.map(|place| (tree.unit(place), addresses(place).unwrap_or_default())).collect()
    }
}

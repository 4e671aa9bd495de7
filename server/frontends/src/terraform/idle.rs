//! Modules that are published for use, and that a root has switched off.
//!
//! A fault that lies wholly inside one meets every caller that turns it on. So it is also judged by itself, as it would
//! be if nothing called it.

use kubestage_syntax::hcl::ExprKind;
use kubestage_syntax::{Entry, Value};

use super::blocks::body_value;
use super::eval::deep_late;
use super::instances::{Evaluation, Instance};
use super::lower::Root;
use super::tree::Node;

impl Evaluation<'_> {
    pub fn idle_modules(&self) -> Vec<Root> {
        self.tree.nodes.iter().filter_map(|node| self.as_idle_root(node)).collect()
    }

    fn as_idle_root(&self, node: &Node) -> Option<Root> {
        let call = node.call.filter(|_| node.downloaded_at.is_none())?;
        let declaration = self.tree.declaration(call);
        // `count = 0` is no switch: it takes the module out of use.
        declaration.repetition().filter(|it| !matches!(it.value.kind, ExprKind::Literal(_)))?;
        let mut calls = self.tree.nodes.iter().filter(|it| it.folder == node.folder).filter_map(|it| it.call);
        if calls.any(|it| self.presence(it).is_ok()) || !self.is_published(node) {
            return None;
        }
        let site = *self.sites(call).first()?;
        let given = self.within(site, &Instance::default(), |it| body_value(it, &declaration.block));
        // An unknown has its name and its cause in this evaluation alone.
        let portable = |entry: &Entry| match entry.value.is_fully_known() && deep_late(&entry.value).is_none() {
            true => entry.clone(),
            false => Entry::new(entry.key.clone(), Value::unknown(entry.value.span)),
        };
        let inputs = Value::map(given.entries().iter().map(portable), given.span).opened(declaration.block.is_broken);
        Some(Root { inputs, ..Root::at(node.folder.as_path().into()) })
    }

    /// In Terraform's standard module structure, a README tells a module for others from an internal one.
    fn is_published(&self, node: &Node) -> bool {
        ["README.md", "README"].iter().any(|name| self.session.cx.reader.resolve(&node.folder.join(name)).is_some())
    }
}

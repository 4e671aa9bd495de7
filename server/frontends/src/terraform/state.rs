//! Names a root by where it keeps its state, since a root that reads that state comes after it.

use kubestage_syntax::Value;
use smol_str::{SmolStr, format_smolstr};

use super::blocks::{body_value, nested};
use super::config::Kind;
use super::eval::{Evaluator, Session};
use super::instances::Evaluation;

impl Evaluation<'_> {
    pub fn own_state(&self) -> Option<SmolStr> {
        let Some(backend) = self.tree.nodes[0].module.backend() else {
            return state_name("local", &Value::null(Default::default()), &self.session);
        };
        state_name(backend.label(0), &body_value(&mut Evaluator::new(&self.session, &()), backend), &self.session)
    }

    pub fn states_read(&self) -> Vec<SmolStr> {
        let readers =
            self.tree.places().filter(|place| self.tree.declaration(*place).is(Kind::Data, "terraform_remote_state"));
        let arguments = readers.flat_map(|place| self.sites(place)).flat_map(|site| self.arguments(site).to_vec());
        arguments.filter_map(|it| state_name(it.str_at(&["backend"])?, it.get("config")?, &self.session)).collect()
    }
}

/// The bucket is left out, since it is often given only on the command line.
fn state_name(backend: &str, config: &Value, session: &Session) -> Option<SmolStr> {
    if backend == "local" {
        let path = config.lookup(["path"]).unwrap_or(Value::str("terraform.tfstate", config.span));
        return Some(format_smolstr!("state {}", session.path(path.as_str()?).display()));
    }
    let workspace = nested(config, "workspaces").first().and_then(|it| it.str_at(&["name"]));
    let key = ["key", "prefix", "path", "secret_suffix", "schema_name", "address"]
        .iter()
        .find_map(|key| config.str_at(&[key]));
    Some(format_smolstr!("state {}", workspace.or(key)?))
}

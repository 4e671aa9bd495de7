//! Gives each new root a state of its own, and lets it read those of the stages before it.
//! With the same key as the original root, its first plan would destroy all that is there.

use kubestage_syntax::hcl::{Attribute, Block, edit};

use super::transfer::INPUTS_FILE;
use super::{Refusal, Split};
use crate::terraform::config::is_json;

/// For each backend, the argument that names the state, and the one without which it cannot be found.
const BACKENDS: [(&str, &str, &str); 10] = [
    ("azurerm", "key", "storage_account_name"),
    ("cloud", "name", "organization"),
    ("consul", "path", "path"),
    ("cos", "key", "bucket"),
    ("gcs", "prefix", "bucket"),
    ("kubernetes", "secret_suffix", "secret_suffix"),
    ("oss", "key", "bucket"),
    ("pg", "schema_name", "schema_name"),
    ("remote", "name", "organization"),
    ("s3", "key", "bucket"),
];
/// These stay out of the new data source, which takes them from the environment as well.
const CREDENTIALS: [&str; 8] =
    ["access_key", "access_token", "client_secret", "conn_str", "credentials", "sas_token", "secret_key", "token"];

impl Split<'_> {
    pub(super) fn add_backend(&mut self, stage: usize) -> Result<(), Refusal> {
        let backend = self.editor.tree.nodes[0].module.backend();
        if let Some(name) = backend.map(state_argument).transpose()?.flatten() {
            let renamed = edit::quote(&self.state_key(name, stage)?);
            self.stages[stage].draft.replace(name.value.span, renamed);
        }
        // Reading the state before it also keeps a stage from being applied too early.
        let needed = std::mem::take(&mut self.stages[stage].reads);
        for earlier in (0..stage).filter(|earlier| needed.contains(earlier) || earlier + 1 == stage) {
            match self.state_location(backend, earlier)? {
                Some(location) => {
                    let (name, number) = (self.state_name(earlier), earlier + 1);
                    let block = format!(
                        "# Apply stage {number} first.\ndata \"terraform_remote_state\" \"{name}\" {{\n{location}\n}}"
                    );
                    self.stages[stage].additions.push((0, INPUTS_FILE, block));
                }
                None if needed.contains(&earlier) => {
                    return Err(Refusal(
                        "its backend is partly configured on the command line, so a new root cannot read its state"
                            .into(),
                    ));
                }
                None => {}
            }
        }
        Ok(())
    }

    fn state_key(&self, name: &Attribute, stage: usize) -> Result<String, Refusal> {
        let key = name
            .value
            .as_literal_str()
            .ok_or_else(|| Refusal(format!("its backend's `{}` is not a plain string", name.name)))?;
        let (stem, extension) =
            key.strip_suffix(".tfstate").map_or((key.trim_end_matches('/'), ""), |stem| (stem, ".tfstate"));
        let suffixed = match name.name.as_str() {
            _ if stage == 0 => return Ok(key.into()),
            "schema_name" => format!("{stem}_{}", self.stages[stage].folder.replace('-', "_")),
            // The Kubernetes backend refuses a suffix that ends in a dash and a number.
            "secret_suffix" => format!("{stem}-{}", self.stages[stage].folder.replace('-', "")),
            _ => format!("{stem}-{}", self.stages[stage].folder),
        };
        Ok(suffixed + extension)
    }

    /// The arguments of the data source that reads a stage's state, if the files say where that is.
    fn state_location(&self, backend: Option<&Block>, stage: usize) -> Result<Option<String>, Refusal> {
        let kind = backend.map_or("local", backend_kind);
        let name = backend.map(state_argument).transpose()?.flatten();
        let key = name.map(|name| self.state_key(name, stage)).transpose()?;
        let mut lines = Vec::new();
        if let Some(block) = backend.filter(|_| kind != "local") {
            let file = self.editor.cx.reader.file(block.header.file).ok().filter(|file| !is_json(file));
            let is_complete =
                BACKENDS.iter().any(|(it, _, needed)| *it == kind && block.body.attribute(needed).is_some());
            let (Some(file), Some(name), Some(key), true) = (file, name, key, is_complete) else { return Ok(None) };
            let others = block
                .body
                .attributes
                .iter()
                .filter(|it| it.name != name.name && !CREDENTIALS.contains(&it.name.as_str()));
            lines.extend(others.map(|it| file.text[it.span().range()].to_owned()));
            let key = edit::quote(&key);
            lines.push(if name.name == "name" {
                format!("workspaces = {{ name = {key} }}")
            } else {
                format!("{} = {key}", name.name)
            });
        } else {
            let directory =
                backend.and_then(|it| it.body.expr("workspace_dir")?.as_literal_str()).unwrap_or("terraform.tfstate.d");
            if directory.starts_with(['/', '.']) {
                return Err(Refusal("its `workspace_dir` may be shared with a new root".into()));
            }
            let from_here = |path: &str| match edit::quote(
                &format!("../{}/{path}", self.stages[stage].folder).replace("//", "/"),
            ) {
                _ if path.starts_with('/') => edit::quote(path),
                quoted => quoted.replacen('"', "\"${path.module}/", 1),
            };
            lines.push(format!("path = {}", from_here(key.as_deref().unwrap_or("terraform.tfstate"))));
            lines.push(format!("workspace_dir = {}", from_here(directory)));
        }
        let (kind, workspace) = if matches!(kind, "cloud" | "remote") {
            ("remote", "")
        } else {
            (kind, "\n  workspace = terraform.workspace")
        };
        Ok(Some(format!("  backend = \"{kind}\"{workspace}\n\n  config = {{\n    {}\n  }}", lines.join("\n    "))))
    }
}

fn backend_kind(block: &Block) -> &str {
    if block.kind == "cloud" { "cloud" } else { block.label(0) }
}

/// `None` for a local state at its default path, which each folder has for itself.
fn state_argument(backend: &Block) -> Result<Option<&Attribute>, Refusal> {
    let kind = backend_kind(backend);
    if kind == "local" {
        return Ok(backend.body.attribute("path"));
    }
    let Some((_, name, _)) = BACKENDS.iter().find(|(known, ..)| *known == kind) else {
        return Err(Refusal(format!("we do not know how to give a new root a `{kind}` state of its own")));
    };
    let holder = backend.body.blocks_of("workspaces").next().unwrap_or(backend);
    let reason = || {
        Refusal(format!("its backend's `{name}` is not in the files, so a new root could end up with the same state"))
    };
    holder.body.attribute(name).map(Some).ok_or_else(reason)
}

//! What the files of one module declare.

mod declaration;
mod json;

use std::path::Path;
use std::sync::Arc;

use kubestage_syntax::hcl::{self, Block, Body};
use kubestage_syntax::{SourceFile, SyntaxError};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::Context;
pub use declaration::{Declaration, Kind, Reference, address_of, references_in};

const EXTENSIONS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

pub struct ConfigFile {
    pub body: Body,
    pub declarations: Vec<Arc<Declaration>>,
    error: Option<SyntaxError>,
}

#[derive(Default)]
pub struct Module {
    pub files: Vec<Arc<SourceFile>>,
    pub declarations: Vec<Arc<Declaration>>,
    positions: FxHashMap<SmolStr, usize>,
    /// The `terraform` blocks.
    pub settings: Vec<Arc<Block>>,
    pub errors: Vec<SyntaxError>,
}

pub fn is_config_file(name: &str) -> bool {
    !name.starts_with('.') && EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

pub fn is_json(file: &SourceFile) -> bool {
    file.name().ends_with(".json")
}

impl ConfigFile {
    pub fn of(file: &SourceFile) -> Arc<ConfigFile> {
        file.parsed(|_| {
            let (body, error) = if is_json(file) {
                json::parse(file)
            } else {
                let parsed = hcl::parse_file(file);
                (parsed.body.clone(), parsed.error.clone())
            };
            ConfigFile {
                declarations: body.blocks.iter().flat_map(Declaration::all_in).map(Arc::new).collect(),
                body,
                error,
            }
        })
    }
}

impl Module {
    pub fn load(folder: &Path, cx: &Context) -> Arc<Module> {
        cx.memo(folder, |cx| {
            let listing = cx.reader.list(folder);
            let names: Vec<&str> =
                listing.iter().filter_map(|it| it.name.to_str()).filter(|it| is_config_file(it)).collect();
            // OpenTofu reads `x.tofu` in the place of `x.tf`.
            let is_replaced =
                |name: &str| name.contains(".tf") && names.contains(&name.replace(".tf", ".tofu").as_str());
            let mut names: Vec<&str> = names.iter().copied().filter(|name| !is_replaced(name)).collect();
            names.sort_by_key(|name| is_override(name));
            let mut module = Module::default();
            for name in names {
                cx.reader.read(&folder.join(name)).into_iter().for_each(|file| module.add(file, is_override(name)));
            }
            module
        })
    }

    pub fn position(&self, address: &str) -> Option<usize> {
        self.positions.get(address).copied()
    }

    /// The `backend` or `cloud` block.
    pub fn backend(&self) -> Option<&Block> {
        let mut blocks = self.settings.iter().flat_map(|settings| &settings.body.blocks);
        blocks.find(|block| matches!(block.kind.as_str(), "backend" | "cloud")).map(Arc::as_ref)
    }

    /// The entry of `required_providers` for each local name.
    pub fn required_providers(&self) -> impl Iterator<Item = &hcl::Attribute> {
        let blocks = self.settings.iter().flat_map(|settings| settings.body.blocks_of("required_providers"));
        blocks.flat_map(|block| &block.body.attributes).map(Arc::as_ref)
    }

    fn add(&mut self, file: Arc<SourceFile>, overrides: bool) {
        let config = ConfigFile::of(&file);
        self.files.push(file);
        self.errors.extend(config.error.clone());
        self.settings.extend(config.body.blocks.iter().filter(|block| block.kind == "terraform").cloned());
        for declaration in &config.declarations {
            match self.position(&declaration.address) {
                Some(position) if overrides => {
                    self.declarations[position] = self.declarations[position].overridden_by(declaration)
                }
                Some(_) => {}
                None => {
                    self.positions.insert(declaration.address.clone(), self.declarations.len());
                    self.declarations.push(declaration.clone());
                }
            }
        }
    }
}

fn is_override(name: &str) -> bool {
    let stem = EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension));
    stem.is_some_and(|stem| stem == "override" || stem.ends_with("_override"))
}

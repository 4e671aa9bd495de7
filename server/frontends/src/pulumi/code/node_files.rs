//! Finds the file that an import of TypeScript or JavaScript names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::{SourceFile, normalize};

use super::Interpreter;

impl Interpreter<'_> {
    /// The places that `paths` in `tsconfig.json`, or a `file:` dependency, give to a specifier.
    pub(super) fn aliases_of(&self, specifier: &str) -> Vec<PathBuf> {
        let folder = &self.project.program_folder;
        let json = |name: &str| Some(self.first_file([folder.join(name)])?.yaml().first()?.value.clone());
        let mut places = Vec::new();
        if let Some(options) = json("tsconfig.json").as_ref().and_then(|it| it.get("compilerOptions")) {
            let base = folder.join(options.str_at(&["baseUrl"]).unwrap_or("."));
            for alias in options.get("paths").map(|it| it.entries()).unwrap_or_default() {
                let rest = match alias.key.strip_suffix('*') {
                    Some(prefix) => specifier.strip_prefix(prefix),
                    None => (alias.key == specifier).then_some(""),
                };
                let targets = alias.value.items().iter().filter_map(|it| Some(it.as_str()?.replace('*', rest?)));
                places.extend(targets.map(|target| base.join(target)));
            }
            places.extend(options.get("baseUrl").map(|_| base.join(specifier)));
        }
        let package = json("package.json");
        let local = package.as_ref().and_then(|it| it.str_at(&["dependencies", specifier])?.strip_prefix("file:"));
        places.extend(local.map(|path| folder.join(path)));
        places
    }

    pub(super) fn node_file(&self, path: &Path) -> Option<Arc<SourceFile>> {
        let sources = |path: &Path| {
            let path = normalize(path).to_string_lossy().into_owned();
            let stem = [".js", ".mjs", ".cjs"].iter().find_map(|it| path.strip_suffix(it)).unwrap_or(&path);
            let is_code = [".ts", ".mts", ".js", ".mjs", ".cjs", ".json"].iter().any(|it| path.ends_with(it));
            let endings = [".ts", ".mts", ".js", ".mjs", ".cjs", "/index.ts", "/index.js", "/index.mjs"];
            let candidates = endings.iter().map(|ending| PathBuf::from(format!("{stem}{ending}")));
            self.first_file(is_code.then(|| path.clone().into()).into_iter().filter(|_| stem == path).chain(candidates))
        };
        let declared = || {
            let package = self.first_file([path.join("package.json")])?.yaml();
            let main = Path::new(package.first()?.value.str_at(&["main"])?);
            // It may name what the compiler makes of the source.
            let uncompiled = ["bin", "dist", "build", "lib"]
                .iter()
                .find_map(|it| normalize(main).strip_prefix(it).ok().map(Path::to_owned));
            let sources_of_output = uncompiled.iter().flat_map(|it| [path.join(it), path.join("src").join(it)]);
            sources_of_output.chain([path.join(main)]).find_map(|it| sources(&it))
        };
        declared().or_else(|| sources(path))
    }
}

//! Finds the file that an import of TypeScript or JavaScript names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kubestage_syntax::{SourceFile, normalize};

use super::Interpreter;
use crate::Context;
use crate::repository::folders_above;

impl Interpreter<'_> {
    /// The places that `paths` in `tsconfig.json`, a `file:` dependency or a workspace give to a specifier.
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
        let in_package = |(name, folder): &(String, PathBuf)| match specifier.strip_prefix(name.as_str())? {
            "" => Some(vec![folder.clone()]),
            rest => rest.strip_prefix('/').map(|rest| vec![folder.join(rest), folder.join("src").join(rest)]),
        };
        places.extend(workspace_packages(folder, self.cx).iter().filter_map(in_package).flatten());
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

/// The name and the folder of each package in the npm, Yarn or pnpm workspace around `folder`.
fn workspace_packages(folder: &Path, cx: &Context) -> Arc<Vec<(String, PathBuf)>> {
    let read = |path: PathBuf, cx: &Context| Some(cx.reader.peek(&path).ok()?.yaml().first()?.value.clone());
    let with_patterns = |top: PathBuf| {
        let listed = read(top.join("pnpm-workspace.yaml"), cx)
            .or_else(|| read(top.join("package.json"), cx)?.get("workspaces").cloned())?;
        Some((listed.get("packages").unwrap_or(&listed).clone(), top))
    };
    let Some((patterns, top)) = folders_above(folder, cx).into_iter().find_map(with_patterns) else {
        return Arc::default();
    };
    cx.memo((&top, &patterns), |cx| {
        let patterns = patterns.items().iter().filter_map(|it| it.as_str());
        let files = patterns.flat_map(|it| cx.glob(&top, &format!("{}/package.json", it.trim_end_matches('/'))));
        let package = |file: String| {
            let path = normalize(&top.join(file));
            Some((read(path.clone(), cx)?.str_at(&["name"])?.to_owned(), path.parent()?.to_owned()))
        };
        files.filter(|it| !it.contains("node_modules/")).filter_map(package).collect()
    })
}

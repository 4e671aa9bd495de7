//! The version of the Kubernetes provider that a project asks for.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use kubestage_syntax::{Span, Value};
use regex::Regex;

use super::project::{Project, Runtime, Template};
use crate::Context;

pub type Version = [u64; 3];

/// With no pin, Pulumi takes the newest.
pub const LATEST: Version = [u64::MAX; 3];
/// From here on, a kind that cannot be resolved in a preview is only a warning.
pub const LENIENT_LOOKUP: Version = [4, 32, 0];
/// How far below the program's folder a package declaration is looked for.
const DECLARATION_DEPTH: usize = 2;

#[derive(Clone)]
pub struct Pin {
    /// The version in use, or the highest that a range admits.
    pub version: Version,
    /// The version or range that a person would edit.
    pub written: Option<Span>,
    /// What brings lock files and installed packages up to date after such an edit.
    pub refresh: &'static str,
}

/// The pin of the project's SDK, which asks for the provider of its own version.
pub fn of_project(project: &Project, cx: &Context) -> Option<Pin> {
    let virtualenv = project.document.value.str_at(&["runtime", "options", "virtualenv"]).unwrap_or(".venv");
    let (folder, runtime) = (&project.program_folder, project.runtime);
    let pin = match runtime {
        Runtime::Yaml => return declared_package(project, cx),
        Runtime::Python => {
            cx.memo((folder, runtime, virtualenv), |cx| python(folder, &project.folder.join(virtualenv), cx))
        }
        Runtime::Node => cx.memo((folder, runtime), |cx| node(folder, cx)),
    };
    Option::clone(&pin)
}

/// The pin of a `version` option.
pub fn of_option(version: &Value) -> Pin {
    Pin { version: version.as_str().map_or(LATEST, |it| bounds(it).1), written: Some(version.span), refresh: "" }
}

fn python(folder: &Path, virtualenv: &Path, cx: &Context) -> Option<Pin> {
    static REQUIRED: LazyLock<Regex> = LazyLock::new(|| {
        let comparison = r"(?:[<>=~!^]+ *)?[0-9][0-9a-z.*]*";
        let lead = r#"(?:= *(?:\{[^}\n]*?version *= *)?["']|\()?"#;
        pattern(&format!(r"(?m)^[^#\n]*?(?i:pulumi)[-_]kubernetes *{lead} *({comparison}(?: *, *{comparison})*)"))
    });
    static LOCKED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)"pulumi-kubernetes"(?:\r?\nversion = "|: \{.*?"version": "==)([0-9.]+)"#));
    let libraries = cx.reader.list(&virtualenv.join("lib"));
    let libraries = libraries.iter().map(|it| virtualenv.join("lib").join(&it.name)).chain([virtualenv.join("Lib")]);
    let installed = libraries.filter_map(|library| {
        let version = |name: &str| Some(bounds(name.strip_prefix("pulumi_kubernetes-")?.strip_suffix(".dist-info")?).1);
        cx.reader.list(&library.join("site-packages")).iter().find_map(|it| version(it.name.to_str()?))
    });
    let locks =
        [("uv.lock", "uv sync"), ("poetry.lock", "poetry update pulumi-kubernetes"), ("Pipfile.lock", "pipenv update")];
    let required = nearest(folder, &["requirements.txt", "pyproject.toml", "Pipfile"], &REQUIRED, cx);
    settle(required, installed.collect(), folder, &locks, &LOCKED, cx)
}

fn node(folder: &Path, cx: &Context) -> Option<Pin> {
    static REQUIRED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""@pulumi/kubernetes"[ \t]*:[ \t]*"([^"]*)""#));
    static INSTALLED: LazyLock<Regex> = LazyLock::new(|| pattern(r#""version": *"([0-9.]+)"#));
    static LOCKED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"@pulumi/kubernetes(?:": \{[ \t\r\n]*"version": "|@[^\n]*\n +version:? "?|[@/])([0-9]+\.[0-9]+\.[0-9]+)"#,
        )
    });
    let installed = nearest(folder, &["node_modules/@pulumi/kubernetes/package.json"], &INSTALLED, cx);
    let installed = installed.iter().map(|(version, _)| bounds(version).1).collect();
    let locks = [
        ("package-lock.json", "npm install"),
        ("yarn.lock", "yarn install"),
        ("pnpm-lock.yaml", "pnpm install"),
        ("bun.lock", "bun install"),
    ];
    settle(nearest(folder, &["package.json"], &REQUIRED, cx), installed, folder, &locks, &LOCKED, cx)
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The first capture of `pattern` in the nearest of these files, at or above `folder`.
fn nearest(folder: &Path, names: &[&str], pattern: &LazyLock<Regex>, cx: &Context) -> Option<(String, Span)> {
    upwards(folder, names).find_map(|path| {
        let file = cx.reader.peek(&path).ok()?;
        let found = pattern.captures(&file.text)?.get(1)?;
        Some((found.as_str().to_owned(), Span::new(file.id, found.range())))
    })
}

fn upwards(folder: &Path, names: &[&str]) -> impl Iterator<Item = PathBuf> {
    folder.ancestors().flat_map(move |folder| names.iter().map(|name| folder.join(name)))
}

/// What is installed comes before what is locked. Either is passed over once the requirement has been raised above it.
fn settle(
    required: Option<(String, Span)>,
    installed: Vec<Version>,
    folder: &Path,
    locks: &[(&str, &'static str)],
    locked: &LazyLock<Regex>,
    cx: &Context,
) -> Option<Pin> {
    let (floor, ceiling) = required.as_ref().map_or(([0; 3], LATEST), |(range, _)| bounds(range));
    let names: Vec<&str> = locks.iter().map(|(name, _)| *name).collect();
    let lock = upwards(folder, &names).find_map(|path| cx.reader.peek(&path).ok());
    let in_lock = lock.iter().flat_map(|file| locked.captures_iter(&file.text)).map(|it| bounds(&it[1]).1);
    let in_lock = in_lock.filter(|it| (floor..=ceiling).contains(it)).max();
    let version = installed.into_iter().find(|it| *it >= floor).or(in_lock).or(required.as_ref().map(|_| ceiling))?;
    let refresh = locks
        .iter()
        .find(|(name, _)| lock.as_ref().is_some_and(|it| it.name() == *name))
        .map_or("pulumi install", |it| it.1);
    Some(Pin { version, written: required.map(|(_, span)| span), refresh })
}

/// `packages:` in `Pulumi.yaml`, or else the declaration that `pulumi install` writes from it.
fn declared_package(project: &Project, cx: &Context) -> Option<Pin> {
    if let Some(package) = project.document.value.dig(&["packages", "kubernetes"]) {
        let written = package.get("version").or(package.get("source")).unwrap_or(package);
        let version = bounds(written.as_str()?.rsplit('@').next()?).1;
        return Some(Pin { version, written: Some(written.span), refresh: "pulumi install" });
    }
    let declaration: Arc<Option<Pin>> = cx.memo(&project.program_folder, |cx| {
        let paths = cx.reader.walk(&project.program_folder, DECLARATION_DEPTH).into_iter();
        let files =
            paths.filter(|it| it.extension().is_some_and(|it| it == "yaml")).filter_map(|it| cx.reader.peek(&it).ok());
        let declarations =
            files.filter(|it| it.text.contains("packageDeclarationVersion")).map(|it| Template::of(&it).value);
        declarations
            .filter(|it| it.str_at(&["name"]) == Some("kubernetes"))
            .find_map(|it| Some(of_option(it.get("version")?)))
    });
    Option::clone(&declaration)
}

/// The lowest and the highest version that a range of npm, pip or Poetry admits.
fn bounds(range: &str) -> (Version, Version) {
    let of_alternative = |alternative: &str| {
        let (mut floor, mut ceiling, mut operator) = ([0; 3], LATEST, "");
        for word in alternative.split([' ', ',']).filter(|it| !it.is_empty()) {
            let (own, number) = word.split_at(word.find(|it| !"<>=~!^-".contains(it)).unwrap_or(word.len()));
            operator = if own.is_empty() { operator } else { own };
            let parts: Vec<u64> =
                number.trim_start_matches('v').split(['.', '-']).map_while(|it| it.parse().ok()).take(3).collect();
            if parts.is_empty() {
                continue;
            }
            let filled = |kept: usize, rest| {
                std::array::from_fn(|it| parts.get(it).filter(|_| it < kept).copied().unwrap_or(rest))
            };
            let (lowest, highest): (Version, Version) = (filled(3, 0), filled(3, u64::MAX));
            match std::mem::take(&mut operator) {
                "<" => ceiling = ceiling.min(just_below(lowest)),
                "<=" => ceiling = ceiling.min(highest),
                "-" => ceiling = highest,
                ">" | ">=" => floor = floor.max(lowest),
                "!=" => {}
                "^" => (floor, ceiling) = (lowest, filled(1, u64::MAX)),
                "~" => (floor, ceiling) = (lowest, filled(2, u64::MAX)),
                "~=" => (floor, ceiling) = (lowest, filled(parts.len() - 1, u64::MAX)),
                _ => (floor, ceiling) = (lowest, highest),
            }
        }
        (floor, ceiling)
    };
    range.split("||").map(of_alternative).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or(([0; 3], LATEST))
}

fn just_below(version: Version) -> Version {
    match version {
        [major, 0, 0] => [major.saturating_sub(1), u64::MAX, u64::MAX],
        [major, minor, 0] => [major, minor - 1, u64::MAX],
        [major, minor, patch] => [major, minor, patch - 1],
    }
}

/// `written` with its version raised to `version`, in the same notation where it has only one.
pub fn raised(written: &str, version: &str, runtime: Runtime) -> String {
    let start = written.find(|it: char| it.is_ascii_digit()).unwrap_or(written.len());
    let rest = written[start..].trim_start_matches(|it: char| it.is_ascii_alphanumeric() || ".*".contains(it));
    match runtime {
        Runtime::Python if !rest.is_empty() || written.contains('<') => format!(">={version},<5.0.0"),
        Runtime::Node if !rest.is_empty() || written.contains('<') => format!("^{version}"),
        _ => format!("{}{version}{rest}", &written[..start]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_admit_the_lenient_provider_or_not() {
        let admitting = [
            "^4.18.0",
            ">=4.0.0,<5.0.0",
            "~=4.18",
            "4.x",
            "latest",
            "*",
            "4.32.0",
            ">= 4.1 < 4.33",
            "^3 || ^4",
            "4.1.0 - 4.40.0",
        ];
        let refusing =
            ["4.31.1", "==4.31.*", "~4.18.0", "~=4.18.0", "^3.30.0", ">=3.0.0,<4.0.0", "<4.32", "v4.17.1", "<= 4.31"];
        admitting.iter().for_each(|range| assert!(bounds(range).1 >= LENIENT_LOOKUP, "{range}"));
        refusing.iter().for_each(|range| assert!(bounds(range).1 < LENIENT_LOOKUP, "{range}"));
        for (range, runtime) in refusing.iter().flat_map(|it| [(it, Runtime::Node), (it, Runtime::Python)]) {
            assert_eq!(bounds(&raised(range, "4.32.0", runtime)).0, LENIENT_LOOKUP, "{range}");
        }
    }
}

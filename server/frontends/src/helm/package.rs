//! Loads a chart and its subcharts from a folder or an archive.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use globset::{GlobBuilder, GlobMatcher};
use kubestage_syntax::gotemplate::{self, Template};
use kubestage_syntax::yaml::{self, Dialect, Document};
use kubestage_syntax::{Cached, Reader, Span, SyntaxError, Text, Value, decode};

use super::{template, values};
use crate::kubectl::has_token;

/// Bytes that the archives of one chart unpack to, which is Helm's own limit.
const UNPACKED_BYTES: u64 = 100 << 20;
/// Charts in one release, and levels of subcharts.
pub const CHARTS: usize = 1_000;
const SUBCHART_DEPTH: usize = 16;

pub struct Package {
    pub metadata: Value,
    /// The `name` in Chart.yaml, or for an archive the place that names the archive.
    pub span: Span,
    pub defaults: Value,
    pub dependencies: Vec<Value>,
    /// By their path in the chart, without those of subcharts and those that `.helmignore` names.
    pub files: BTreeMap<String, File>,
    pub subcharts: Vec<Package>,
    /// In Chart.yaml and the values.
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone)]
pub enum File {
    Disk(PathBuf),
    Packed(Arc<Packed>),
}

/// A file of an archive. It has no place of its own, so all of it points at `span`.
pub struct Packed {
    bytes: Vec<u8>,
    span: Span,
    template: OnceLock<Arc<Template>>,
    documents: OnceLock<Arc<Vec<Document>>>,
}

#[derive(Clone, Copy, Hash)]
pub enum Origin<'a> {
    /// A folder or an archive.
    Workspace(&'a Path),
    Cache(&'a Cached),
}

struct Loader<'a> {
    reader: &'a Reader<'a>,
    /// The folders that are being loaded, outermost first.
    folders: Vec<Arc<Path>>,
    charts: usize,
    unpacked: u64,
    is_past_limit: bool,
}

/// `span` is the place that names the chart. The error says what is wrong, as a clause.
pub fn load(origin: Origin, span: Span, reader: &Reader) -> Arc<Result<Package, String>> {
    let is_folder = matches!(origin, Origin::Workspace(path) if !reader.list(path).is_empty());
    reader.memo((origin, (!is_folder).then_some(span)), |reader| {
        let mut loader = Loader { reader, folders: Vec::new(), charts: 0, unpacked: 0, is_past_limit: false };
        match origin {
            Origin::Workspace(path) if is_folder => loader.folder(path, 0),
            Origin::Workspace(path) => loader.archive(&File::Disk(path.into()), span, 0),
            Origin::Cache(file) => loader.unpacked(reader.read_cached(file).as_deref().unwrap_or_default(), span, 0),
        }
    })
}

impl Loader<'_> {
    fn folder(&mut self, folder: &Path, depth: usize) -> Result<Package, String> {
        let resolved = self.reader.resolve(folder).filter(|it| !self.folders.contains(it));
        let folder = resolved.ok_or("it is missing, or depends on itself")?;
        self.reader.peek(&folder.join("Chart.yaml")).map_err(|_| "it has no Chart.yaml")?;
        let rules = self.reader.peek(&folder.join(".helmignore")).map(|it| ignore_rules(&it.text)).unwrap_or_default();
        let mut files = BTreeMap::new();
        for path in self.reader.walk(&folder, usize::MAX) {
            let names = path.strip_prefix(&folder).unwrap_or(&path).iter().map(|it| it.to_string_lossy());
            let name = names.collect::<Vec<_>>().join("/");
            // Whatever could pass for a manifest is claimed. Other files are read when a template asks for them.
            if path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json") {
                drop(self.reader.read(&path));
            }
            if !is_ignored(&name, &rules) {
                files.insert(name, File::Disk(path));
            }
        }
        self.folders.push(folder);
        let package = self.package(files, depth);
        self.folders.pop();
        package
    }

    fn archive(&mut self, file: &File, span: Span, depth: usize) -> Result<Package, String> {
        let bytes = match file {
            File::Disk(path) => &self.reader.read_bytes(path).map_err(|error| format!("it cannot be read: {error}"))?.1,
            File::Packed(packed) => &packed.bytes,
        };
        self.unpacked(bytes, span, depth)
    }

    fn unpacked(&mut self, bytes: &[u8], span: Span, depth: usize) -> Result<Package, String> {
        let mut stream = flate2::read::GzDecoder::new(bytes).take(UNPACKED_BYTES - self.unpacked);
        let files = unpack(&mut stream, span);
        self.unpacked = UNPACKED_BYTES - stream.limit();
        if stream.limit() == 0 {
            self.is_past_limit = true;
            return Err(format!("it unpacks to more than {} MiB", UNPACKED_BYTES >> 20));
        }
        self.package(files.map_err(|_| "it is not a gzipped tar archive")?, depth)
    }

    fn package(&mut self, mut files: BTreeMap<String, File>, depth: usize) -> Result<Package, String> {
        self.charts += 1;
        if self.charts > CHARTS || depth > SUBCHART_DEPTH {
            self.is_past_limit = true;
            return Err(format!("it has more than {CHARTS} subcharts, or {SUBCHART_DEPTH} levels of them"));
        }
        let mut errors = Vec::new();
        let mut read = |name: &str| {
            let documents = files.get(name)?.documents(self.reader)?;
            let is_filled_in_later = || files[name].text(self.reader).is_some_and(|it| has_token(it.as_str()));
            errors.extend(documents.iter().find_map(|it| it.error.clone()).filter(|_| !is_filled_in_later()));
            let layers = documents.iter().map(|it| it.value.clone()).filter(|it| !it.is_null());
            layers.reduce(|base, over| values::merge(&base, &over))
        };
        let metadata = read("Chart.yaml").ok_or("it has no Chart.yaml")?;
        let span = metadata.entry("name").map_or(metadata.span.at_start(), |it| it.key_span.to(it.value.span));
        let defaults = read("values.yaml").unwrap_or_else(|| values::empty(span));
        let declaration = read("requirements.yaml").unwrap_or_else(|| metadata.clone());
        let dependencies = declaration.get("dependencies").map(Value::items).unwrap_or_default().to_vec();

        let folder = if let Some(File::Disk(path)) = files.get("Chart.yaml") { path.parent() } else { None };
        let linked = dependencies.iter().filter_map(|it| Some(folder?.join(linked_folder(it)?)));
        let mut subcharts: Vec<Package> = linked.filter_map(|path| self.folder(&path, depth + 1).ok()).collect();
        let linked = subcharts.len();
        let mut vendored: BTreeMap<String, BTreeMap<String, File>> = BTreeMap::new();
        for (name, file) in files.extract_if(.., |name, _| name.starts_with("charts/")) {
            let name = &name["charts/".len()..];
            let (subchart, inner) = name.split_once('/').unwrap_or((name, ""));
            vendored.entry(subchart.into()).or_default().insert(inner.into(), file);
        }
        for (name, files) in vendored.into_iter().filter(|(name, _)| !name.starts_with(['_', '.'])) {
            let subchart = match files.get("") {
                Some(archive) if name.ends_with(".tgz") => {
                    let names = dependencies.iter().filter_map(|it| it.get("name"));
                    let named = names.filter(|it| it.as_str().is_some_and(|it| name.starts_with(it)));
                    let named = named.max_by_key(|it| it.as_str().map(str::len));
                    self.archive(archive, named.map_or(span, |it| it.span), depth + 1)
                }
                _ => self.package(files, depth + 1),
            };
            // An archive of a linked folder is an older copy of what the user is editing.
            let is_copy = |it: &Package| subcharts[..linked].iter().any(|source| source.name() == it.name());
            match subchart {
                Ok(subchart) if !is_copy(&subchart) => subcharts.push(subchart),
                // What is left out for a limit of ours may hold CRDs, unlike a file that is no chart.
                Err(reason) if self.is_past_limit => return Err(reason),
                _ => {}
            }
        }
        Ok(Package { metadata, span, defaults, dependencies, files, subcharts, errors })
    }
}

/// Where a dependency that is neither downloaded nor vendored lies, from the folder of its chart.
pub fn linked_folder(dependency: &Value) -> Option<&str> {
    let path = dependency.str_at(&["repository"])?.strip_prefix("file://")?;
    Some(path).filter(|it| !it.trim_start_matches("./").starts_with("charts/"))
}

fn unpack(stream: impl Read, span: Span) -> std::io::Result<BTreeMap<String, File>> {
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        if let Some((_, name)) = path.split_once('/').filter(|_| entry.header().entry_type().is_file()) {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            let packed = Packed { bytes, span, template: OnceLock::new(), documents: OnceLock::new() };
            files.insert(name.into(), File::Packed(packed.into()));
        }
    }
    Ok(files)
}

struct IgnoreRule {
    glob: GlobMatcher,
    only_folders: bool,
    /// It is matched against the whole path, and not against each name in it.
    is_anchored: bool,
}

fn ignore_rules(text: &str) -> Vec<IgnoreRule> {
    let rule = |line: &str| {
        let pattern = line.trim_end_matches('/');
        let glob = GlobBuilder::new(pattern.trim_start_matches('/')).literal_separator(true).build().ok()?;
        Some(IgnoreRule {
            glob: glob.compile_matcher(),
            only_folders: line != pattern,
            is_anchored: pattern.contains('/'),
        })
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with(['#', '!']))
        .filter_map(rule)
        .collect()
}

fn is_ignored(name: &str, rules: &[IgnoreRule]) -> bool {
    let steps = name.match_indices('/').map(|(slash, _)| (&name[..slash], true)).chain([(name, false)]);
    name.starts_with("templates/.")
        || steps.into_iter().any(|(path, is_folder)| {
            let last = path.rsplit('/').next().unwrap_or(path);
            let mut rules = rules.iter().filter(|rule| is_folder || !rule.only_folders);
            rules.any(|rule| rule.glob.is_match(if rule.is_anchored { path } else { last }))
        })
}

impl Package {
    pub fn name(&self) -> &str {
        self.metadata.str_at(&["name"]).unwrap_or_default()
    }

    pub fn is_library(&self) -> bool {
        self.metadata.str_at(&["type"]) == Some("library")
    }

    pub fn files_in<'p>(&'p self, folder: &'p str) -> impl Iterator<Item = (&'p String, &'p File)> {
        self.files.range(folder.to_owned()..).take_while(move |(name, _)| name.starts_with(folder))
    }
}

impl File {
    pub fn text(&self, reader: &Reader) -> Option<Text> {
        match self {
            File::Disk(path) => Some(reader.read(path).ok()?.to_text()),
            File::Packed(packed) => Some(packed.text()),
        }
    }

    pub fn template(&self, reader: &Reader) -> Option<Arc<Template>> {
        Some(match self {
            File::Disk(path) => template::parsed(&*reader.read(path).ok()?),
            File::Packed(packed) => packed.template.get_or_init(|| gotemplate::parse(packed.text()).into()).clone(),
        })
    }

    pub fn documents(&self, reader: &Reader) -> Option<Arc<Vec<Document>>> {
        Some(match self {
            File::Disk(path) => reader.read(path).ok()?.yaml(),
            File::Packed(it) => it.documents.get_or_init(|| yaml::parse(&it.text(), Dialect::Kubectl).into()).clone(),
        })
    }
}

impl Packed {
    fn text(&self) -> Text {
        Text::computed(&decode(self.bytes.clone()), self.span)
    }
}

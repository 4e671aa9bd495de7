//! What a tool has to provide to be checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;
use kubestage_kinds::{KindPattern, Release};
use kubestage_model::{Fix, Repair, Run, UnitId};
use kubestage_syntax::{Reader, SourceFile, normalize};
use rustc_hash::FxHashSet;

pub trait FrontEnd: Sync {
    /// Whether a file of this name can give a [`Clue`]. Other files are read only when a run asks for them.
    fn scans(&self, path: &Path) -> bool;

    /// Whether the tool's files have no names of their own, so that it scans every YAML file.
    fn goes_by_content(&self) -> bool {
        false
    }

    /// Runs on every file that [`FrontEnd::scans`], and again on each keystroke in it, so it must be cheap.
    /// `path` is where the file was found, which for a symbolic link differs from `file.path`.
    fn scan(&self, path: &Arc<Path>, file: &SourceFile) -> Option<Clue>;

    /// Decides where runs start. It is called again only when a clue changes.
    /// By default there is an entry for each anchor that no clue of another anchor includes.
    fn entries(&self, clues: &[(&Arc<Path>, &Clue)]) -> Vec<Entry> {
        let included: FxHashSet<&Path> = clues
            .iter()
            .flat_map(|(_, clue)| clue.includes.iter().map(PathBuf::as_path).filter(|path| **path != *clue.anchor))
            .collect();
        let mut entries: BTreeMap<&std::ffi::OsStr, Entry> = BTreeMap::new();
        for (file, Clue { anchor, .. }) in clues.iter().filter(|(_, clue)| !included.contains(&*clue.anchor)) {
            let entry = entries
                .entry(anchor.as_os_str())
                .or_insert_with(|| Entry { anchor: anchor.clone(), files: Vec::with_capacity(1) });
            entry.files.push(Arc::clone(file));
        }
        entries.into_values().collect()
    }

    /// Whether the runs that start from this file are likely to define no kind, and so can be checked as they are
    /// lowered. A wrong answer only costs time.
    fn only_consumes(&self, _file: &SourceFile) -> bool {
        false
    }

    /// Whether its files only describe objects, so that a test may keep one with no mind to apply it.
    fn reads_fixtures(&self) -> bool {
        false
    }

    /// Is called again when a file that it read through `cx` changes.
    fn lower(&self, entry: &Entry, cx: &Context) -> Vec<Lowered>;

    /// The keys under which the tool's files hold a whole manifest, so that one can be completed from nothing.
    fn manifest_keys(&self) -> &[&str] {
        &[]
    }
}

/// What one file says about where runs start. Most edits leave it as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clue {
    /// The file or folder that the tool would be pointed at.
    pub anchor: Arc<Path>,
    /// Other anchors that this one takes in, such as the modules that it calls.
    pub includes: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub anchor: Arc<Path>,
    /// The files whose clues led here. Once earlier front ends have claimed them all, the entry is dropped.
    pub files: Vec<Arc<Path>>,
}

pub struct Lowered {
    pub run: Run,
    pub speller: Option<Box<dyn Speller>>,
}

pub trait Speller: Send + Sync {
    /// The ways to make a repair in the run's files, best first. There is none where it would not work.
    fn spell(&self, repair: &Repair, run: &Run, cx: &Context) -> Vec<Fix>;

    /// The title of a repair that is costly to spell, and gives one fix or one refusal. It is spelt once it is chosen.
    fn announce(&self, _: &Repair) -> Option<String> {
        None
    }

    /// If `key` holds the edges of a unit: what that unit can wait for, each as it is written there.
    fn edge_targets(&self, _key: &str, _: UnitId) -> Vec<(UnitId, String)> {
        Vec::new()
    }

    /// The key that holds the fields of an object whose kind is named by the type of its declaration.
    fn fields_key(&self) -> Option<&str> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub reader: &'a Reader<'a>,
    pub settings: &'a Settings,
}

/// What lowering depends on, beside files.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Settings {
    pub release: Release,
    pub charts: Vec<PrivateChart>,
    /// Relative to each Terraform root.
    pub variable_files: Vec<String>,
}

/// What the user says that a chart installs.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct PrivateChart {
    pub name: String,
    pub installs: Vec<KindPattern>,
}

impl Context<'_> {
    /// The files that `pattern` matches from `folder`, sorted, and spelt with the pattern's own leading folders.
    pub fn glob(&self, folder: &Path, pattern: &str) -> Vec<String> {
        let mut pattern = pattern.to_owned();
        while pattern.contains("/./") {
            pattern = pattern.replace("/./", "/");
        }
        let pattern = pattern.trim_start_matches("./");
        let literal = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
        let (prefix, rest) = pattern.split_at(literal.rfind('/').map_or(0, |slash| slash + 1));
        let Ok(glob) = GlobBuilder::new(rest).literal_separator(true).build() else { return Vec::new() };
        let (matcher, base) = (glob.compile_matcher(), normalize(&folder.join(prefix)));
        let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
        let found = self.reader.walk(&base, depth);
        let relative =
            found.iter().filter_map(|path| path.strip_prefix(&base).ok()).filter(|path| matcher.is_match(path));
        let mut names: Vec<String> =
            relative.filter_map(|path| Some(format!("{prefix}{}", path.to_str()?.replace('\\', "/")))).collect();
        names.sort();
        names
    }

    /// See [`Reader::memo`].
    pub fn memo<T: Send + Sync + 'static>(
        &self,
        key: impl std::hash::Hash,
        compute: impl FnOnce(&Context) -> T,
    ) -> Arc<T> {
        self.reader.memo((key, self.settings), |reader| compute(&Context { reader, settings: self.settings }))
    }
}

impl Clue {
    pub fn at(anchor: impl Into<Arc<Path>>) -> Clue {
        Clue { anchor: anchor.into(), includes: Vec::new() }
    }
}

impl From<Run> for Lowered {
    fn from(run: Run) -> Lowered {
        Lowered { run, speller: None }
    }
}

//! Tells from its folders that a file is not applied as it is written, unless something says that it is.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use crate::Context;
use crate::repository::{folders_below_top, is_among};

/// The names of folders of fixtures end in one of these, as `cel-tests` does.
const FIXTURES: &str = "tests testdata test-data test_data testfiles test-cases testcases e2e golden fixtures \
    __fixtures__ __snapshots__ __tests__ invalid invalid-examples .chainsaw-test .kyverno-test";
const VENDORED: &str = "vendor node_modules _vendir _ytt_lib";
/// Fixtures, unless they are an environment.
const TESTS: &str = "test testing";
const ENVIRONMENTS: &str = "dev development int prd prod production qa stage staging stg uat";
const HOLDS_ENVIRONMENTS: &str = "clusters env environments envs namespaces overlays stages";
const EXAMPLES: &str = "doc docs example examples sample samples";

/// See [`kubestage_model::Run::unapplied`].
pub(crate) fn reason(path: &Path, cx: &Context) -> Option<&'static str> {
    static TELLING: LazyLock<Vec<&str>> =
        LazyLock::new(|| [FIXTURES, VENDORED, TESTS, "samples snippets"].iter().flat_map(|it| it.split(' ')).collect());
    const TEST: &str = "It lies among tests, and nothing here is known to apply it.";
    let ends_with = |name: &OsStr, end: &str| name.as_encoded_bytes().ends_with(end.as_bytes());
    if path.file_name()?.as_encoded_bytes().starts_with(b"invalid") && is_among_examples(path, cx) {
        return Some("It is an example of what is invalid.");
    }
    // Most paths are settled without a look at the disk.
    path.iter().find(|name| TELLING.iter().any(|it| ends_with(name, it)))?;
    folders_below_top(path, cx).iter().find_map(|folder| match folder.file_name()? {
        name if is_among(name, VENDORED) => Some("It is vendored, and nothing here is known to apply it."),
        name if name == "snippets" => Some("It is a snippet, and nothing here is known to apply it."),
        // Gatekeeper's tests.
        name if name == "samples" => cx.reader.resolve(&folder.with_file_name("suite.yaml")).and(Some(TEST)),
        name if is_among(name, TESTS) => (!is_environment(folder, cx)).then_some(TEST),
        name => FIXTURES.split(' ').any(|it| ends_with(name, it)).then_some(TEST),
    })
}

/// Whether the file only shows how something could be written, so that its paths need not be this repository's.
pub(crate) fn is_illustration(path: &Path, cx: &Context) -> bool {
    reason(path, cx).is_some() || is_among_examples(path, cx)
}

pub(crate) fn is_among_examples(path: &Path, cx: &Context) -> bool {
    folders_below_top(path, cx).iter().filter_map(|it| it.file_name()).any(|name| is_among(name, EXAMPLES))
}

fn is_environment(folder: &Path, cx: &Context) -> bool {
    folder.parent().is_some_and(|parent| {
        parent.file_name().is_some_and(|name| is_among(name, HOLDS_ENVIRONMENTS))
            || cx.reader.list(parent).iter().any(|it| it.is_folder && is_among(&it.name, ENVIRONMENTS))
    })
}

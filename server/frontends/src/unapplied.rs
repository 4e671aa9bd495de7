//! Tells from its folders that a file is not applied as it is written, unless something says that it is.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use kubestage_syntax::FileId;

use crate::Context;
use crate::repository::{folders_below_top, is_among};

/// The names of folders of fixtures end in one of these, as `cel-tests` does.
const FIXTURES: &str = "tests unittests testdata test-data test_data testfiles test-cases testcases e2e golden \
    fixtures __fixtures__ __snapshots__ __tests__ invalid invalid-examples .chainsaw-test .kyverno-test";
const VENDORED: &str = "vendor node_modules _vendir _ytt_lib";
/// Fixtures, unless they are an environment.
const TESTS: &str = "test testing";
const ENVIRONMENTS: &str = "acc acceptance dev development int live preprod qa stage stg uat";
/// These name an environment as a word of a longer name too, as in `prod-eu`.
const CLEAR_ENVIRONMENTS: &str = "prd prod production staging";
const HOLDS_ENVIRONMENTS: &str =
    "clusters env environment environments envs namespaces overlay overlays stages tenants";
const EXAMPLES: &str = "doc docs example examples sample samples";

pub(crate) const FUNCTION_INPUT: &str = "It is the input of a function, and nothing here is known to apply it.";

/// See [`kubestage_model::Run::unapplied`].
pub(crate) fn reason(path: &Path, cx: &Context) -> Option<&'static str> {
    static TELLING: LazyLock<Vec<&str>> = LazyLock::new(|| {
        [FIXTURES, VENDORED, TESTS, "functions samples snippets"].iter().flat_map(|it| it.split(' ')).collect()
    });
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
        _ if folder.ends_with("functions/examples") => Some(FUNCTION_INPUT),
        name if is_among(name, TESTS) && shows_environment(folder, cx) => None,
        _ => is_named_for_tests(folder).then_some(TEST),
    })
}

/// Whether `user` lies among tests and `used` does not. What a test takes in is still judged as if there were no test.
pub(crate) fn reaches_out_of_tests(user: &Path, used: &Path) -> bool {
    user.ancestors().take_while(|folder| !used.starts_with(folder)).any(is_named_for_tests)
}

/// Of the files that the unapplied run at `anchor` took in, those that are fixtures like itself.
pub(crate) fn own_claims(mut claims: Vec<FileId>, anchor: &Path, cx: &Context) -> Vec<FileId> {
    let is_fixture = |path: &Path| path.starts_with(anchor) || reason(path, cx).is_some();
    claims.retain(|id| cx.reader.file(*id).is_ok_and(|file| is_fixture(&file.path)));
    claims
}

/// Whether the file only shows how something could be written, so that its paths need not be this repository's.
pub(crate) fn is_illustration(path: &Path, cx: &Context) -> bool {
    reason(path, cx).is_some() || is_among_examples(path, cx)
}

pub(crate) fn is_among_examples(path: &Path, cx: &Context) -> bool {
    folders_below_top(path, cx).iter().filter_map(|it| it.file_name()).any(|name| is_among(name, EXAMPLES))
}

fn is_named_for_tests(folder: &Path) -> bool {
    let Some(name) = folder.file_name().and_then(OsStr::to_str) else { return false };
    let is_last_word = |word| name.strip_suffix(word).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
    let is_environment = folder.parent().and_then(Path::file_name).is_some_and(|it| is_among(it, HOLDS_ENVIRONMENTS));
    !is_environment && (is_among(name.as_ref(), TESTS) || FIXTURES.split(' ').any(is_last_word))
}

/// Whether it lies beside an environment, or Flux was bootstrapped into it.
fn shows_environment(folder: &Path, cx: &Context) -> bool {
    let is_environment = |name: &OsStr| {
        is_among(name, ENVIRONMENTS)
            || name.to_string_lossy().split(['-', '_']).any(|word| is_among(word.as_ref(), CLEAR_ENVIRONMENTS))
    };
    let neighbours = cx.reader.list(folder.parent().unwrap_or(folder));
    neighbours.iter().any(|it| it.is_folder && is_environment(&it.name))
        || cx.reader.resolve(&folder.join("flux-system/gotk-sync.yaml")).is_some()
}

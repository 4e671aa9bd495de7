//! `.Release`, `.Chart`, `.Capabilities` and `.Files`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use globset::GlobBuilder;
use kubestage_kinds::builtin;
use kubestage_syntax::{Reader, Span, Text, Value};
use smol_str::SmolStr;

use super::package::{File, Package};
use super::template::{COMPILING, Call, Datum, NOWHERE, Object, Outcome, Stop};

/// `.Capabilities.APIVersions` on a cluster that has the built-in kinds, and whatever else came before the release.
pub struct ApiVersions {
    pub release: kubestage_kinds::Release,
    /// What the chart itself settles, as `GROUP/VERSION` and `GROUP/VERSION/KIND`.
    pub settled: Vec<(String, bool)>,
    /// What was asked for and could not be answered.
    pub unanswered: RefCell<BTreeSet<String>>,
}

struct KubeVersion(kubestage_kinds::Release);

struct Files(Vec<(String, File)>);

pub fn release(name: &Value, namespace: &Value) -> Datum {
    let flag = |state| Datum::Scalar(Value::bool(state, NOWHERE));
    let namespace = if namespace.is_null() { Datum::given("default") } else { namespace.clone().at(NOWHERE).into() };
    Datum::record([
        ("Name", name.clone().at(NOWHERE).into()),
        ("Namespace", namespace),
        ("Service", Datum::given("Helm")),
        ("IsInstall", flag(true)),
        ("IsUpgrade", flag(false)),
        ("Revision", Value::int(1, NOWHERE).into()),
    ])
}

pub fn capabilities(api_versions: &Rc<ApiVersions>) -> Datum {
    Datum::record([
        ("KubeVersion", Datum::Object(Rc::new(KubeVersion(api_versions.release)))),
        ("APIVersions", Datum::Object(api_versions.clone())),
        ("HelmVersion", Datum::unknown(NOWHERE)),
    ])
}

/// Chart.yaml as the Go struct that Helm reads it into.
pub fn chart(package: &Package, name: &str, is_root: bool) -> Datum {
    let field = |key: &str| package.metadata.lookup([key]);
    let string = |key| match field(key) {
        Some(value) if value.as_str().is_some() => value.into(),
        // A version such as 1.10 is a number to YAML, and how it is printed again depends on Helm's version.
        Some(value) => Datum::unknown(value.span),
        None => Datum::given(""),
    };
    let strings = [
        ("Version", "version"),
        ("AppVersion", "appVersion"),
        ("APIVersion", "apiVersion"),
        ("Description", "description"),
        ("Home", "home"),
        ("Icon", "icon"),
        ("KubeVersion", "kubeVersion"),
        ("Type", "type"),
    ];
    let collections = [("Annotations", "annotations"), ("Keywords", "keywords"), ("Sources", "sources")];
    let collection = |key| field(key).map_or_else(|| Datum::record([]), Datum::from);
    let others = [
        ("Name", Datum::given(name)),
        ("IsRoot", Value::bool(is_root, NOWHERE).into()),
        ("Dependencies", Datum::unknown(NOWHERE)),
        ("Maintainers", Datum::unknown(NOWHERE)),
    ];
    let strings = strings.map(|(name, key)| (name, string(key)));
    Datum::record(strings.into_iter().chain(collections.map(|(name, key)| (name, collection(key)))).chain(others))
}

pub fn files(package: &Package) -> Datum {
    const OWN: [&str; 4] = ["Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json"];
    let files =
        package.files.iter().filter(|(name, _)| !name.starts_with("templates/") && !OWN.contains(&name.as_str()));
    Datum::Object(Rc::new(Files(files.map(|(name, file)| (name.clone(), file.clone())).collect())))
}

impl ApiVersions {
    fn has(&self, api: &str) -> Option<bool> {
        let (api_version, kind) = match api.rsplit_once('/') {
            Some((api_version, kind)) if kind.starts_with(char::is_uppercase) => (api_version, Some(kind)),
            _ => (api, None),
        };
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let builtins = builtin::in_group(group);
        if builtins.is_empty() {
            let settled = self.settled.iter().filter(|(it, _)| it == api).map(|(_, has)| *has).max();
            self.unanswered.borrow_mut().extend(settled.is_none().then(|| api.to_owned()));
            return settled;
        }
        let candidates = builtins.iter().filter(|it| kind.is_none_or(|kind| it.name.kind == kind));
        let is_served = candidates.filter_map(|it| it.version(version)).any(|it| it.is_served_in(self.release));
        // A version that is not stable yet is off unless the cluster's owner switches it on.
        (!is_served || !(version.contains("alpha") || version.contains("beta"))).then_some(is_served)
    }
}

impl Object for ApiVersions {
    fn method(&self, call: &Call) -> Outcome {
        let answer = self.has(call.str(0)?).filter(|_| call.name == "Has");
        answer.map(|it| call.give_bool(it)).ok_or(Stop::Unknown)
    }

    fn plain(&self, _: &Reader) -> Datum {
        Datum::unknown(NOWHERE)
    }
}

impl Object for KubeVersion {
    fn method(&self, call: &Call) -> Outcome {
        match call.name {
            "Version" | "GitVersion" | "String" => Ok(self.plain(call.state.reader)),
            "Major" => Ok(Datum::given("1")),
            "Minor" => Ok(Datum::given(&self.0.0.to_string())),
            _ => Err(Stop::Unknown),
        }
    }

    fn plain(&self, _: &Reader) -> Datum {
        Datum::given(&format!("v{}.0", self.0))
    }
}

impl Files {
    /// Unknown for a file that is not text.
    fn content(file: &File, span: Span, reader: &Reader) -> Datum {
        let text = file.text(reader).filter(|text| !text.as_str().contains(char::REPLACEMENT_CHARACTER));
        text.map_or(Datum::unknown(span), |text| Datum::text(text, span))
    }

    fn by_name(&self, name_of: impl Fn(&str) -> &str, reader: &Reader) -> Datum {
        let entry = |(name, file): &(String, File)| {
            (SmolStr::new(name_of(name)), (NOWHERE, Files::content(file, NOWHERE, reader)))
        };
        Datum::dict(self.0.iter().map(entry), false)
    }
}

impl Object for Files {
    fn method(&self, call: &Call) -> Outcome {
        let reader = call.state.reader;
        call.state.spend(self.0.len());
        let get = || {
            let name = call.str(0)?;
            let file = self.0.iter().find(|(it, _)| it == name);
            Ok(file.map_or(Datum::text(Text::default(), call.span), |(_, it)| Files::content(it, call.span, reader)))
        };
        match call.name {
            "Get" | "GetBytes" => get(),
            "Lines" => Ok(call.give_strings(get()?.as_str().ok_or(Stop::Unknown)?.split_terminator('\n'))),
            "Glob" => {
                // Helm's `**` crosses folders also inside a name.
                call.state.spend(COMPILING);
                let pattern = call.str(0)?.replace("**/", "\0").replace("**", "**/*").replace('\0', "*/**/");
                let glob = GlobBuilder::new(&pattern).literal_separator(true).build().or(Err(Stop::Unknown))?;
                let glob = glob.compile_matcher();
                Ok(Datum::Object(Rc::new(Files(
                    self.0.iter().filter(|(name, _)| glob.is_match(name)).cloned().collect(),
                ))))
            }
            "AsConfig" => call.then("toYaml", self.by_name(|name| name.rsplit('/').next().unwrap_or(name), reader)),
            _ => Err(Stop::Unknown),
        }
    }

    fn plain(&self, reader: &Reader) -> Datum {
        self.by_name(|name| name, reader)
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

//! `helm_release` and `rancher2_app_v2`.

use kubestage_model::{Contents, Lookup, Provided};
use kubestage_syntax::{Entry, Span, Text, Value};

use super::Lowerer;
use crate::helm::{self, Chart, Release, values};
use crate::terraform::blocks::nested;
use crate::terraform::config::Kind;
use crate::terraform::eval::{convert, deep_late, without_stand_ins};
use crate::terraform::instances::Site;
use crate::terraform::tree::Place;

/// In the order in which the provider applies them.
const SETTERS: [&str; 4] = ["set", "set_list", "set_sensitive", "set_wo"];

impl Lowerer<'_, '_> {
    pub(super) fn helm_release(&mut self, site: Site, arguments: &Value) -> Contents {
        // The provider skips its dry run when it does not know all the values.
        if SETTERS.iter().chain(&["values"]).filter_map(|key| arguments.get(key)).any(|it| deep_late(it).is_some()) {
            self.unit(site.place).lookup = Lookup::Apply;
        }
        self.release(arguments, self.span(site.place))
    }

    pub(super) fn rancher_app(&self, place: Place, arguments: &Value) -> Contents {
        let (evaluation, span) = (self.evaluation, self.span(place));
        let catalogs = evaluation
            .tree
            .places()
            .filter(|it| evaluation.tree.declaration(*it).is(Kind::Resource, "rancher2_catalog_v2"));
        let mut catalogs =
            catalogs.flat_map(|it| evaluation.sites(it)).flat_map(|site| evaluation.arguments(site).to_vec());
        let repository = arguments.str_at(&["repo_name"]);
        let catalog = catalogs.find(|catalog| repository.is_some() && catalog.str_at(&["name"]) == repository);
        let renamed = [
            ("name", "name"),
            ("namespace", "namespace"),
            ("chart_name", "chart"),
            ("chart_version", "version"),
            ("values", "values"),
            ("wait", "wait"),
        ];
        let entries = renamed.into_iter().filter_map(|(theirs, helms)| Some((helms, arguments.get(theirs)?.clone())));
        let repository = catalog.and_then(|catalog| catalog.get("url").cloned()).unwrap_or(Value::unknown(span));
        let entries = entries.chain([("repository", repository), ("create_namespace", Value::bool(true, span))]);
        self.release(&Value::map(entries.map(|(key, value)| Entry::new(key, value)), span), span)
    }

    /// What a `helm_release` with these arguments does.
    pub(super) fn release(&self, arguments: &Value, span: Span) -> Contents {
        let flag = |key: &str, default: bool| arguments.lookup([key]).map_or(Some(default), |it| convert::boolean(&it));
        let skip_crds = arguments.entry("skip_crds").filter(|_| flag("skip_crds", false) == Some(true));
        let release = Release {
            chart: self.chart(arguments),
            name: arguments.lookup(["name"]).unwrap_or(Value::unknown(span)),
            namespace: arguments.lookup(["namespace"]).unwrap_or(Value::str("default", span)),
            values: values_of(arguments, span),
            skip_crds: skip_crds.map(|entry| (entry.span(), "`skip_crds`")),
            create_namespace: flag("create_namespace", false) != Some(false),
            span,
        };
        let mut contents = helm::install(&release, self.evaluation.session.cx);
        // Without `wait`, an edge to the release does not wait for its webhook either.
        let waits = flag("wait", true) == Some(true) || flag("atomic", false) == Some(true);
        contents.provisions.retain(|provision| waits || !matches!(provision.what, Provided::Webhook { .. }));
        for provision in
            contents.provisions.iter_mut().filter(|provision| matches!(provision.what, Provided::Namespace { .. }))
        {
            provision.is_certain &= flag("create_namespace", false).is_some();
        }
        if !nested(arguments, "postrender").is_empty() {
            contents.objects.iter_mut().for_each(|object| object.body = None);
        }
        contents
    }

    fn chart(&self, arguments: &Value) -> Chart {
        let (session, Some(chart)) = (&self.evaluation.session, arguments.str_at(&["chart"])) else {
            return Chart::Unknown;
        };
        let repository = arguments.lookup(["repository"]).filter(|it| it.as_str() != Some(""));
        let written = repository.as_ref().and_then(Value::as_str);
        let path = match written.map(|it| it.trim_start_matches("file://")) {
            Some(folder) if !folder.contains("://") => Some(format!("{folder}/{chart}")),
            None if repository.is_none() && !chart.contains("://") => Some(chart.to_owned()),
            _ => None,
        };
        let is_on_disk = |path: &String| {
            let is_spelt_as_path = path.starts_with(['.', '/']) || path.ends_with(".tgz");
            is_spelt_as_path || session.cx.reader.resolve(&session.path(path).join("Chart.yaml")).is_some()
        };
        match path.filter(is_on_disk) {
            Some(path) => Chart::Local(session.path(&path)),
            None => {
                let version = arguments.lookup(["version"]).and_then(|it| convert::to_string(&it));
                Chart::remote(chart, written, version.unwrap_or(Value::null(arguments.span)))
            }
        }
    }
}

fn values_of(arguments: &Value, span: Span) -> Value {
    let may_have_more = |key: &&str| arguments.get(key).map_or(arguments.open, |it| it.open || it.is_unknown());
    let mut merged = values::empty(span).opened(SETTERS.iter().chain(&["values"]).any(may_have_more));
    for text in nested(arguments, "values").iter().filter_map(Text::of) {
        merged = values::merge_text(&merged, &text);
    }
    for (key, setter) in SETTERS.iter().flat_map(|key| nested(arguments, key).iter().map(move |setter| (*key, setter)))
    {
        let value = setter.get("value").map_or(Value::unknown(setter.span), without_stand_ins);
        let value = match convert::to_string(&value) {
            // A secret switches nothing on, and what is never known is never printed.
            Some(string) if key != "set" && convert::boolean(&string).is_none() => Value::unknown(value.span),
            Some(string) if matches!(setter.str_at(&["type"]), Some("string" | "literal")) => string,
            Some(string) => values::typed(string),
            None => value,
        };
        merged = setter
            .str_at(&["name"])
            .map_or_else(|| merged.clone().opened(true), |path| values::set(&merged, path, value));
    }
    merged
}

//! A chart with its subcharts: which of them are switched on, and the values that each gets.

use kubestage_kinds::catalog::Truth;
use kubestage_syntax::{Entry, Span, Value};

use super::package::{CHARTS, Package};
use super::template::version;
use super::values;

/// One use of a chart in a release. Aliases give a chart several.
pub struct Member<'p> {
    /// `None` for a dependency that is not on disk.
    pub package: Option<&'p Package>,
    /// Its entry in the `dependencies` of its parent.
    pub dependency: Option<&'p Value>,
    /// The keys that lead from the release's values to its own. The last is its name or alias.
    pub keys: Vec<&'p str>,
    /// Whether it and all its parents are switched on.
    pub is_on: Truth,
    /// The values to set to true to switch it on.
    pub switches: Vec<String>,
    pub children: Vec<Member<'p>>,
    defaults: Value,
}

pub struct Family<'p> {
    pub root: Member<'p>,
    /// What the root's templates see.
    pub values: Value,
    /// The same if every subchart were switched on.
    pub values_of_all: Value,
}

impl<'p> Family<'p> {
    pub fn new(package: &'p Package, given: &Value) -> Family<'p> {
        let mut root = Member::new(Some(package), None, Vec::new(), &mut { CHARTS });
        let values_of_all = root.values(given);
        root.switch_children(&values_of_all, &values_of_all);
        root.import_values();
        Family { values: root.values(given), root, values_of_all }
    }
}

impl<'p> Member<'p> {
    fn new(package: Option<&'p Package>, dependency: Option<&'p Value>, keys: Vec<&'p str>, room: &mut usize) -> Self {
        let (dependencies, subcharts) = package.map_or((&[][..], &[][..]), |it| (&it.dependencies, &it.subcharts));
        let declared = dependencies.iter().filter_map(|dependency| {
            let name = dependency.str_at(&["name"])?;
            let fits = |subchart: &&Package| {
                let version = subchart.metadata.str_at(&["version"]).and_then(version::parse);
                version.zip(dependency.str_at(&["version"])).and_then(|(it, wanted)| version::satisfies(&it, wanted))
            };
            let subchart = subcharts.iter().filter(|it| it.name() == name).max_by_key(fits);
            Some((subchart, Some(dependency), dependency.str_at(&["alias"]).unwrap_or(name)))
        });
        let is_declared = |name: &str| dependencies.iter().any(|it| it.str_at(&["name"]) == Some(name));
        let undeclared = subcharts.iter().filter(|it| !is_declared(it.name())).map(|it| (Some(it), None, it.name()));
        let mut children: Vec<Member> = Vec::new();
        for (subchart, dependency, name) in declared.chain(undeclared) {
            *room = room.saturating_sub(1);
            children.push(Member::new(subchart.filter(|_| *room > 0), dependency, [&keys[..], &[name]].concat(), room));
        }
        let unseen = || values::empty(dependency.map(|it| it.span).unwrap_or_default());
        let below = Value::map(children.iter().map(|it| Entry::new(it.name(), it.defaults.clone())), Span::default());
        let defaults = package.map_or_else(unseen, |it| without_nulls(&it.defaults, Some(&below)));
        Member { package, dependency, keys, is_on: Truth::Yes, switches: Vec::new(), children, defaults }
    }

    pub fn name(&self) -> &'p str {
        self.keys.last().copied().or(self.package.map(Package::name)).unwrap_or_default()
    }

    /// What goes before a key of its own values to make a `--set` path of the release.
    pub fn prefix(&self) -> String {
        self.keys.iter().flat_map(|key| [key, "."]).collect()
    }

    /// Itself and all below it, parents first.
    pub fn all(&self) -> Vec<&Member<'p>> {
        [self].into_iter().chain(self.children.iter().flat_map(Member::all)).collect()
    }

    fn values(&self, given: &Value) -> Value {
        let is_child = |key: &str| self.children.iter().any(|child| child.name() == key);
        let mut own = coalesce(given, &self.defaults, &|key| is_child(key) || self.package.is_none());
        for child in self.children.iter().filter(|child| child.is_on != Truth::No) {
            let part = |key| own.lookup([key]).unwrap_or_else(|| values::empty(own.span));
            let given = as_map(&part(child.name()));
            let below = given.lookup(["global"]).unwrap_or_else(|| values::empty(own.span));
            let given = given.with_entry(Entry::new("global", coalesce(&part("global"), &below, &|_| true)));
            let key_span = own.entry(child.name()).map_or(own.span, |it| it.key_span);
            own = own.with_entry(Entry { key: child.name().into(), key_span, value: child.values(&given) });
        }
        own
    }

    /// The first condition that is a boolean decides. Without one, a subchart is off if its tags are only false.
    fn switch_children(&mut self, own: &Value, top: &Value) {
        let prefix = self.prefix();
        for child in &mut self.children {
            let field = |key| child.dependency.and_then(|it| it.get(key));
            let conditions = field("condition").and_then(Value::as_str).unwrap_or_default().trim().split(',');
            let conditions = conditions.map(|path| (format!("{prefix}{path}"), own.lookup(path.split('.'))));
            let tags = field("tags").map(Value::items).unwrap_or_default().iter().filter_map(Value::as_str);
            let tags = tags.map(|tag| (format!("tags.{tag}"), top.lookup(["tags", tag])));
            let state = |(path, value): (String, Option<Value>)| {
                value.filter(|it| it.is_unknown() || it.as_bool().is_some()).map(|it| (Truth::from(it.as_bool()), path))
            };
            let decided = conditions.filter_map(state).next().or_else(|| tags.filter_map(state).max());
            let (is_on, switch) = decided.unwrap_or((Truth::Yes, String::new()));
            child.is_on = is_on.min(self.is_on);
            child.switches = self.switches.iter().cloned().chain((is_on == Truth::No).then_some(switch)).collect();
            child.switch_children(own.get(child.name()).unwrap_or(own), top);
        }
    }

    /// Helm imports from the defaults alone, and below the parent's own.
    fn import_values(&mut self) {
        self.children.iter_mut().for_each(Member::import_values);
        for child in self.children.iter().filter(|child| child.is_on != Truth::No) {
            for import in child.dependency.and_then(|it| it.get("import-values")).map(Value::items).unwrap_or_default()
            {
                let from = import.as_str().map(|it| format!("exports.{it}"));
                let Some(from) = from.as_deref().or(import.str_at(&["child"])) else { continue };
                let given = self.defaults.get(child.name()).cloned().unwrap_or_else(|| values::empty(import.span));
                let found = child.values(&given).lookup(from.split('.'));
                let Some(found) = found.or_else(|| child.package.is_none().then(|| Value::unknown(import.span))) else {
                    continue;
                };
                let to = import.str_at(&["parent"]).unwrap_or(".");
                self.defaults = values::merge(&values::set(&values::empty(import.span), to, found), &self.defaults);
            }
        }
    }
}

/// Helm 4 drops the nulls in a chart's defaults. One that stands over a default of a subchart, which `below` holds,
/// is unknown, since Helm 3 lets it remove that default.
fn without_nulls(defaults: &Value, below: Option<&Value>) -> Value {
    let Some(entries) = defaults.as_map() else { return defaults.clone() };
    let kept = entries.iter().filter_map(|entry| {
        let below = below.and_then(|it| it.get(&entry.key));
        let value = if entry.value.is_null() {
            Value::unknown(below.and(Some(entry.value.span))?)
        } else {
            without_nulls(&entry.value, below)
        };
        Some(Entry { value, ..entry.clone() })
    });
    Value::map(kept, defaults.span).opened(defaults.open)
}

fn as_map(value: &Value) -> Value {
    if value.as_map().is_some() { value.clone() } else { values::empty(value.span).opened(value.is_unknown()) }
}

/// Fills in defaults. A null removes one, except below a key that `keeps_nulls`, where it is meant for a subchart.
/// A default that `given` may override without our seeing it becomes unknown.
fn coalesce(given: &Value, defaults: &Value, keeps_nulls: &dyn Fn(&str) -> bool) -> Value {
    let (given, defaults) = (as_map(given), as_map(defaults));
    let filled = defaults.entries().iter().filter_map(|default| {
        let unseen = || given.open.then(|| Entry { value: Value::unknown(default.value.span), ..default.clone() });
        let Some(over) = given.entry(&default.key).cloned().or_else(unseen) else { return Some(default.clone()) };
        let keeps = keeps_nulls(&default.key);
        if default.value.as_map().is_some() && (over.value.as_map().is_some() || over.value.is_unknown()) {
            return Some(Entry { value: coalesce(&over.value, &default.value, &|_| keeps), ..over });
        }
        (keeps || !over.value.is_null()).then_some(over)
    });
    let added = given.entries().iter().filter(|it| defaults.entry(&it.key).is_none()).cloned();
    Value::map(filled.chain(added), defaults.span).opened(given.open || defaults.open)
}

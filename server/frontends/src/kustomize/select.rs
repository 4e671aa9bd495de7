//! The `target` of a patch.

use kubestage_kinds::Gvk;
use kubestage_syntax::Value;
use regex::Regex;

use super::Resource;

/// Tells which resources `target` selects.
pub(super) fn selector(target: &Value) -> impl Fn(&Resource) -> bool + use<'_> {
    let [group, version, kind, name, namespace] =
        ["group", "version", "kind", "name", "namespace"].map(|key| pattern(target.str_at(&[key]).unwrap_or_default()));
    move |resource| {
        let selects = |key, field| {
            let pairs = resource.value.dig(&["metadata", field]);
            target.str_at(&[key]).is_none_or(|selector| requirements(selector).all(|it| is_met(it.trim(), pairs)))
        };
        kind(resource.kind())
            && Gvk::of(&resource.value).is_some_and(|gvk| group(&gvk.name.group) && version(&gvk.version))
            && resource.identities().any(|it| name(it.0))
            && resource.identities().any(|it| namespace(it.1))
            && selects("labelSelector", "labels")
            && selects("annotationSelector", "annotations")
    }
}

/// An anchored regular expression, of which most are plain names.
fn pattern(pattern: &str) -> impl Fn(&str) -> bool + use<'_> {
    let is_plain = pattern.chars().all(|it| it.is_ascii_alphanumeric() || "-.:".contains(it));
    let regex = (!is_plain).then(|| Regex::new(&format!("^(?:{pattern})$")).ok()).flatten();
    move |text| pattern.is_empty() || pattern == text || regex.as_ref().is_some_and(|it| it.is_match(text))
}

fn requirements(selector: &str) -> impl Iterator<Item = &str> {
    let mut in_set = false;
    let parts = selector.split(move |it| {
        in_set = it == '(' || (in_set && it != ')');
        it == ',' && !in_set
    });
    parts.filter(|it| !it.trim().is_empty())
}

fn is_met(requirement: &str, pairs: Option<&Value>) -> bool {
    let value = |key: &str| pairs.and_then(|it| it.str_at(&[key.trim()]));
    for (operator, is_wanted) in [(" notin ", false), (" in ", true), ("!=", false), ("==", true), ("=", true)] {
        if let Some((key, set)) = requirement.split_once(operator) {
            let mut members = set.trim().trim_matches(['(', ')']).split(',');
            return members.any(|member| value(key) == Some(member.trim())) == is_wanted;
        }
    }
    requirement.strip_prefix('!').map_or(value(requirement).is_some(), |key| value(key).is_none())
}

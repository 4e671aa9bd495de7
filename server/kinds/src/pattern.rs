use std::str::FromStr;

use smol_str::SmolStr;

use crate::{GroupKind, group_matches};

/// One kind, or every kind of the groups that match.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KindPattern {
    Kind(GroupKind),
    Groups(SmolStr),
}

impl KindPattern {
    pub fn matches(&self, kind: &GroupKind) -> bool {
        match self {
            KindPattern::Kind(wanted) => wanted == kind,
            KindPattern::Groups(pattern) => group_matches(pattern, &kind.group),
        }
    }
}

/// `GROUP/Kind`, `GROUP`, or `*.` and the end of a group.
impl FromStr for KindPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<KindPattern, String> {
        let (group, kind) = text.split_once('/').unwrap_or((text, ""));
        let is_name = |it: &str| it.chars().all(|it| it.is_ascii_alphanumeric() || "-.".contains(it));
        let is_group = group.contains('.') && group == group.to_lowercase();
        match kind {
            "" if is_group && is_name(group.trim_start_matches("*.")) => Ok(KindPattern::Groups(group.into())),
            _ if is_group && is_name(group) && is_name(kind) && kind.starts_with(char::is_uppercase) => {
                Ok(KindPattern::Kind(GroupKind::new(group, kind)))
            }
            _ => Err(format!(
                "`{text}` is neither a group like `cert-manager.io` nor a kind like `cert-manager.io/Issuer`"
            )),
        }
    }
}

//! Guesses from its name what a chart, URL or module installs, where we cannot see into it.

use kubestage_kinds::GroupKind;
use smol_str::SmolStr;

use crate::Provided;

/// Words that too many groups and charts share to mean anything.
const TOO_COMMON: &str =
    "app apps aws chart cloud cluster com config core dev k8s kubernetes net operator org services";
const ONLY_CRDS: &str = "crds";

impl Provided {
    /// CRDs of which we know neither the groups nor the origin, so that they may be any.
    pub const SOME_CRDS: Provided = Provided::Unseen { hint: SmolStr::new_static(ONLY_CRDS) };

    pub(crate) fn is_some_crds(&self) -> bool {
        matches!(self, Provided::Unseen { hint } if hint == ONLY_CRDS)
    }

    /// Whether we cannot see into it, and its name recalls the group of `kind`.
    pub fn is_namesake_of(&self, kind: &GroupKind) -> bool {
        kind.group.rsplit('.').skip(1).any(|label| self.recalls(label))
    }

    /// Whether we cannot see into it, and neighbouring words of its name spell `name`.
    pub(crate) fn recalls(&self, name: &str) -> bool {
        let Provided::Unseen { hint } = self else { return false };
        let name = name.to_ascii_lowercase().replace(['-', '_'], "");
        let hint = hint.to_ascii_lowercase();
        let words: Vec<&str> = hint.split(|it: char| !it.is_ascii_alphanumeric()).collect();
        let starts_at = |start| (start + 1..=words.len()).any(|end| words[start..end].concat() == name);
        name.len() > 2 && !TOO_COMMON.split(' ').any(|word| word == name) && (0..words.len()).any(starts_at)
    }
}

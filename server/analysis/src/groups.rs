//! The findings of a run that share a cause, of which one is shown.

use std::sync::OnceLock;

use kubestage_model::{Finding, Run};

/// Holds for as long as the report does, since an ignore comment lies in a file that the run has read.
pub(crate) struct Group(Box<[Member]>);

struct Member {
    /// Among the findings of the report.
    position: usize,
    /// The finding with the places of the others, once it has been shown.
    as_speaker: OnceLock<Option<Box<Finding>>>,
}

impl Group {
    /// Leaves out the findings that have no cause.
    pub fn all_in(run: &Run, findings: &[Finding], is_shown: impl Fn(&Finding) -> bool) -> Box<[Group]> {
        let member = |it| Some(Member { position: findings.element_offset(it)?, as_speaker: OnceLock::new() });
        let groups = run.group_by_cause(findings.iter().filter(|it| it.cause.is_some() && is_shown(it)));
        groups.into_iter().map(|group| Group(group.into_iter().filter_map(member).collect())).collect()
    }

    pub fn members<'a>(&'a self, findings: &'a [Finding]) -> impl Iterator<Item = &'a Finding> {
        self.0.iter().map(|it| &findings[it.position])
    }

    /// The member of this rank, speaking for all.
    pub fn speaker<'a>(&'a self, rank: usize, findings: &'a [Finding]) -> &'a Finding {
        let (own, as_speaker) = (&findings[self.0[rank].position], &self.0[rank].as_speaker);
        as_speaker.get_or_init(|| own.speaking_for(self.members(findings)).map(Box::new)).as_deref().unwrap_or(own)
    }
}

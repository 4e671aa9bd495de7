//! The fixes of a finding as an editor lists them: a costly one by its title alone, until it is chosen.

use kubestage_model::{Fix, Repair};

use crate::{Diagnostic, Workspace};

#[derive(Debug, PartialEq, Eq)]
pub enum Offer {
    Ready(Fix),
    /// [`Workspace::take_offer`] builds it.
    Deferred {
        title: String,
    },
}

impl Offer {
    pub fn fix(&self) -> Option<&Fix> {
        if let Offer::Ready(fix) = self { Some(fix) } else { None }
    }
}

impl Workspace {
    /// Best first.
    pub fn offers(&self, diagnostic: &Diagnostic) -> Vec<Offer> {
        let offers = |repair| match announce(diagnostic, repair) {
            Some(title) => vec![Offer::Deferred { title }],
            None => self.spell(diagnostic, repair).into_iter().map(Offer::Ready).collect(),
        };
        diagnostic.finding.repairs.iter().flat_map(offers).collect()
    }

    /// It may turn out to be a refusal.
    pub fn take_offer(&self, diagnostic: &Diagnostic, title: &str) -> Option<Fix> {
        let repair = diagnostic.finding.repairs.iter().find(|it| announce(diagnostic, it).as_deref() == Some(title))?;
        self.spell(diagnostic, repair).into_iter().next()
    }
}

fn announce(diagnostic: &Diagnostic, repair: &Repair) -> Option<String> {
    diagnostic.run?.speller.as_ref()?.announce(repair)
}

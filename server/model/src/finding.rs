use kubestage_syntax::Span;

use crate::{Cause, Code, Repair};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    pub span: Span,
    /// What fails, why, and what to do.
    pub message: String,
    pub related: Vec<Related>,
    /// Best first.
    pub repairs: Vec<Repair>,
    /// Its lines may hold the values of a Secret, so they are never quoted.
    pub is_sensitive: bool,
    /// For a fault of order. Findings that share one are reported together.
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// It cannot be known, or it would fail once a switch is turned on.
    Information,
    /// The tool recovers by retrying, or silently drops something.
    Warning,
    /// The tool fails, or fails by chance, and does not recover by itself.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Information => "information",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

impl Finding {
    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Finding {
        Finding {
            code,
            severity: Severity::Error,
            span,
            message: message.into(),
            related: Vec::new(),
            repairs: Vec::new(),
            is_sensitive: false,
            cause: None,
        }
    }

    /// What tells it from another finding of its code at its place, whichever tools meet the two.
    pub fn fault(&self) -> &str {
        match self.message.split_once(": ") {
            _ if self.code.is_about_order() || self.code == Code::CrdNotInstalled => "",
            Some((_, fault)) => fault,
            None => &self.message,
        }
    }

    /// Makes it information, and gives the sentence `reason` for that.
    pub(crate) fn doubted(mut self, reason: &str) -> Finding {
        self.message += &format!(" {reason}");
        self.at_most(Severity::Information)
    }

    pub fn at_most(mut self, severity: Severity) -> Finding {
        self.severity = self.severity.min(severity);
        self
    }

    /// Points at another place too, unless the finding already does.
    pub fn with_related(mut self, span: Span, message: impl Into<String>) -> Finding {
        if span != self.span && self.related.iter().all(|related| related.span != span) {
            self.related.push(Related { span, message: message.into() });
        }
        self
    }

    pub fn with_repair(mut self, repair: Repair) -> Finding {
        self.repairs.push(repair);
        self
    }
}

//! Lints and advice. A finding is returned as data and never raised.

use std::fmt;

use crate::{code::Code, error::Error};

/// How much a [`Finding`] matters.
///
/// ```
/// use keywise::Severity;
/// assert!(Severity::Warning < Severity::Error);
/// assert_eq!(Severity::Warning.to_string(), "warning");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing.
    Info,
    /// Works, at a cost or a risk.
    Warning,
    /// Will fail or give wrong results.
    Error,
}

impl Severity {
    /// `"info"`, `"warning"` or `"error"`.
    ///
    /// ```
    /// assert_eq!(keywise::Severity::Info.as_str(), "info");
    /// ```
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Something that keywise noticed, with its reason and its remedy.
///
/// ```
/// use keywise::{Code, Index, bson::doc};
/// let indexes = [Index::try_from(doc! { "a": 1 })?, Index::try_from(doc! { "a": 1, "b": 1 })?];
/// let finding = &keywise::redundant(&indexes)[0];
/// assert_eq!(finding.code, Code::RedundantIndex);
/// assert!(finding.to_string().starts_with("warning [redundant_index] a_1_b_1 does all"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The stable name of this kind of finding.
    pub code: Code,
    /// How much it matters.
    pub severity: Severity,
    /// What was found, and why it matters.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The collection concerned.
    pub namespace: Option<String>,
    /// The name of the index concerned.
    pub index: Option<String>,
}

impl Finding {
    pub(crate) fn new(severity: Severity, code: Code, message: String) -> Finding {
        Finding { code, severity, message, hint: None, namespace: None, index: None }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Finding {
        Finding { hint: Some(hint.into()), ..self }
    }

    /// The same cause, for a call that cannot go on because of it.
    pub(crate) fn into_error(self) -> Error {
        let place = self.namespace.map(|name| format!("{name}: ")).unwrap_or_default();
        let error = Error::new(self.code, place + &self.message);
        match self.hint {
            Some(hint) => error.with_hint(hint),
            None => error,
        }
    }

    pub(crate) fn on_index(self, name: &str) -> Finding {
        Finding { index: Some(name.to_owned()), ..self }
    }

    pub(crate) fn in_namespace(self, namespace: impl ToString) -> Finding {
        Finding { namespace: Some(namespace.to_string()), ..self }
    }
}

/// Its severity, code, collection and message, and any hint on a second line.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}] ", self.severity, self.code)?;
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(f, "\n    {hint}")?;
        }
        Ok(())
    }
}

/// `finding!(Severity, Code, "format", arguments…)` builds a [`Finding`].
macro_rules! finding {
    ($severity:ident, $code:ident, $($message:tt)*) => {
        $crate::finding::Finding::new($crate::finding::Severity::$severity, $crate::code::Code::$code, format!($($message)*))
    };
}
pub(crate) use finding;

/// `1234567` as `1,234,567`.
pub(crate) fn thousands(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `1 index`, `2,000 indexes`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    let plural = match noun.strip_suffix('y') {
        _ if count == 1 => noun.to_owned(),
        Some(stem) if !stem.ends_with('e') => format!("{stem}ies"),
        _ => format!("{noun}{}", if noun.ends_with('x') { "es" } else { "s" }),
    };
    format!("{} {plural}", thousands(count))
}

/// `10500000` as `10.5 MB`.
pub(crate) fn bytes(count: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(size, _)| count as f64 >= *size);
    unit.map_or(format!("{count} bytes"), |(size, unit)| {
        format!("{:.1} {unit}", count as f64 / size)
    })
}

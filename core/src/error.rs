//! The one error type: a stable code, a message, the place in the input, and a hint.

use std::fmt;

use crate::code::Code;

/// The result of anything in keywise that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Match on [`Error::code`]; the wording may change.
///
/// ```
/// let error = keywise::part_of(&"a".into(), 0).unwrap_err();
/// assert_eq!(error.code(), keywise::Code::BadPartCount);
/// ```
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: Code,
    message: String,
    hint: Option<String>,
    place: Option<(usize, usize)>,
    path: Vec<String>,
    server_code: Option<i32>,
    finished: Vec<String>,
}

impl Error {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Error {
        let (message, path, finished) = (message.into(), Vec::new(), Vec::new());
        Error(Box::new(Details {
            code,
            message,
            hint: None,
            place: None,
            path,
            server_code: None,
            finished,
        }))
    }

    pub(crate) fn refused(server_code: i32, message: impl Into<String>) -> Error {
        let mut error = Error::new(Code::ServerRefused, message);
        error.0.server_code = Some(server_code);
        error
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(hint.into());
        self
    }

    /// Hints at the known name that `word` is closest to, or else lists them all.
    pub(crate) fn suggesting(self, word: &str, known: &[impl AsRef<str>]) -> Error {
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let closeness =
            |name: &str| strsim::jaro_winkler(&word.to_lowercase(), &name.to_lowercase());
        match known.iter().max_by(|a, b| closeness(a).total_cmp(&closeness(b))) {
            Some(name) if closeness(name) > 0.8 => {
                self.with_hint(format!("did you mean `{name}`?"))
            }
            Some(_) => self.with_hint(format!("expected one of: {}", known.join(", "))),
            None => self,
        }
    }

    /// Places the error at a byte offset of `text`.
    pub(crate) fn at(mut self, text: &str, offset: usize) -> Error {
        let before = &text[..text.floor_char_boundary(offset)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        self.0.place = Some((before.matches('\n').count() + 1, last_line.chars().count() + 1));
        self
    }

    /// Records that the error arose under this key or array position, innermost first.
    pub(crate) fn within(mut self, key: impl ToString) -> Error {
        self.0.path.insert(0, key.to_string());
        self
    }

    pub(crate) fn path(&self) -> &[String] {
        &self.0.path
    }

    /// Files the same cause under the code that the caller's users will look for.
    pub(crate) fn recoded(mut self, code: Code, context: impl fmt::Display) -> Error {
        self.0.code = code;
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub(crate) fn after(mut self, finished: Vec<String>) -> Error {
        self.0.finished = finished;
        self
    }

    /// The steps that an [`apply`](crate::apply) had finished when it failed.
    pub fn finished(&self) -> &[String] {
        &self.0.finished
    }

    /// The stable name of this kind of failure.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do next.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The line of the input, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.place.map(|(line, _)| line)
    }

    /// The column of the input, counted in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.0.place.map(|(_, column)| column)
    }

    /// The server's own error code, when it refused a command.
    pub fn server_code(&self) -> Option<i32> {
        self.0.server_code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, column)) = self.0.place {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(self.message())?;
        self.hint().map_or(Ok(()), |hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

/// `error!(Code, "format", arguments…)` builds an [`Error`].
macro_rules! error {
    ($code:ident, $($message:tt)*) => {
        $crate::error::Error::new($crate::code::Code::$code, format!($($message)*))
    };
}
pub(crate) use error;

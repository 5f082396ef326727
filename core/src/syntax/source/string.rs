//! Strings in a program: raw ones, templates, and those whose quotes an editor has curled.

use crate::{
    error::Result,
    syntax::{lex::escape, parse::Reader},
};

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
/// The escapes that Python reads as JavaScript does. Before any other character it keeps the backslash.
const PYTHON_ESCAPES: &str = "\\'\"nrtbfv0ux";

/// The letters that Python puts before a quote, or "". `None` if no string starts here.
pub(super) fn string_prefix(text: &str) -> Option<&'static str> {
    let fits =
        |prefix: &&str| text.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(QUOTES));
    ["", "r", "R", "u", "f", "rf", "fr"].into_iter().find(fits)
}

fn closes(opening: char, found: char) -> bool {
    match opening {
        '“' | '”' => matches!(found, '“' | '”' | '"'),
        '‘' | '’' => matches!(found, '‘' | '’' | '\''),
        _ => found == opening,
    }
}

impl Reader<'_> {
    /// A string, or several that are joined by `+`.
    pub(in crate::syntax) fn source_string(&mut self) -> Result<Option<String>> {
        let Some(mut string) = self.quoted()? else { return Ok(None) };
        while self.eat("+") {
            self.skip_blank();
            let start = self.offset();
            match self.quoted()? {
                Some(more) => string += &more,
                None => return Err(self.no_value(self.excerpt(), start)),
            }
        }
        Ok(Some(string))
    }

    pub(super) fn quoted(&mut self) -> Result<Option<String>> {
        let Some(prefix) = string_prefix(self.rest) else { return Ok(None) };
        self.lex(prefix);
        self.state().looks_like_python |= !prefix.is_empty();
        let Some(quote) = self.next_char() else { return Ok(None) };
        let mut string = String::new();
        loop {
            let is_placeholder = (quote == '`' && self.rest.starts_with("${"))
                || (prefix.contains('f') && self.rest.starts_with('{'));
            if is_placeholder {
                let placeholder = self.rest.split_inclusive(['}', '\n']).next().unwrap_or_default();
                return Err(self.no_value(placeholder.trim_end(), self.offset()));
            }
            match self.rest.chars().next() {
                None => return Err(self.unfinished(quote)),
                Some('\n') if quote != '`' => return Err(self.unfinished(quote)),
                Some('\\') => string += &self.escaped(prefix.contains(['r', 'R']), quote)?,
                Some(found) => {
                    self.next_char();
                    if closes(quote, found) {
                        return Ok(Some(string));
                    }
                    string.push(found);
                }
            }
        }
    }

    fn escaped(&mut self, is_raw: bool, quote: char) -> Result<String> {
        let is_known = self.rest.chars().nth(1).is_some_and(|c| PYTHON_ESCAPES.contains(c));
        if is_raw || (self.state().is_python && !is_known) {
            return Ok([self.next_char(), self.next_char()].into_iter().flatten().collect());
        }
        self.lex(escape).ok_or_else(|| self.unfinished(quote))
    }

    pub(super) fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }
}

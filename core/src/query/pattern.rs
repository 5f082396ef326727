//! Regular expressions: whether an index can bound one, and whether one matches.

use bson::Bson;

use super::matcher::needs_server;
use crate::error::Result;

/// The operand of a `$regex`, or a list that holds patterns among its values.
#[derive(Clone, Copy)]
pub(crate) struct Patterns<'a> {
    values: &'a [Bson],
    /// Whether a string is a pattern, as after `$regex`, and not a value to be equal to.
    reads_strings: bool,
    /// Those of an `$options`, which replace a pattern's own.
    flags: Option<&'a str>,
}

/// One regular expression.
#[derive(Clone, Copy)]
pub(super) struct Pattern<'a> {
    text: &'a str,
    flags: &'a str,
}

impl<'a> Patterns<'a> {
    pub(super) fn listed(values: &'a [Bson]) -> Patterns<'a> {
        Patterns { values, reads_strings: false, flags: None }
    }

    pub(super) fn stated(operand: &'a Bson, flags: Option<&'a str>) -> Patterns<'a> {
        Patterns { values: std::slice::from_ref(operand), reads_strings: true, flags }
    }

    fn pattern_in(self, value: &'a Bson) -> Option<Pattern<'a>> {
        let (text, own_flags) = match value {
            Bson::String(text) if self.reads_strings => (text.as_str(), ""),
            Bson::RegularExpression(regex) => (regex.pattern.as_str(), regex.options.as_str()),
            _ => return None,
        };
        Some(Pattern { text, flags: self.flags.unwrap_or(own_flags) })
    }

    pub(super) fn patterns(self) -> impl Iterator<Item = Pattern<'a>> {
        self.values.iter().filter_map(move |value| self.pattern_in(value))
    }

    /// The values beside the patterns.
    pub(super) fn plain_values(self) -> impl Iterator<Item = &'a Bson> {
        self.values.iter().filter(move |value| self.pattern_in(value).is_none())
    }

    /// The first and the last value that each of its anchored patterns, or its values, can match.
    pub(crate) fn stretches(self) -> Vec<[Bson; 2]> {
        let of_prefix =
            |prefix: String| [prefix.as_str().into(), format!("{prefix}{}", char::MAX).into()];
        let patterns = self.patterns().map(Pattern::prefix).map(of_prefix);
        patterns.chain(self.plain_values().map(|value| [value.clone(), value.clone()])).collect()
    }

    pub(super) fn are_anchored(self) -> bool {
        self.patterns().all(|pattern| is_anchored(pattern.text, pattern.flags))
    }
}

impl Pattern<'_> {
    /// The text that every match starts with, and that bounds an index scan. It may be empty.
    pub(super) fn prefix(self) -> String {
        if !is_anchored(self.text, self.flags) {
            return String::new();
        }
        let rest =
            self.text.strip_prefix('^').or(self.text.strip_prefix("\\A")).unwrap_or_default();
        if let Some(quoted) = rest.strip_prefix("\\Q") {
            return quoted.split("\\E").next().unwrap_or_default().to_owned();
        }
        let mut prefix = String::new();
        let mut chars = rest.chars();
        while let Some(next) = chars.next() {
            match next {
                '\\' => match chars.next() {
                    Some(escaped) if !escaped.is_ascii_alphanumeric() => prefix.push(escaped),
                    _ => break,
                },
                // The character before it may be absent.
                '*' | '?' | '{' => {
                    prefix.pop();
                    break;
                }
                '^' | '$' | '.' | '[' | '(' | ')' | '+' => break,
                literal => prefix.push(literal),
            }
        }
        prefix
    }

    pub(super) fn compiled(self) -> Option<regex_lite::Regex> {
        let flags = self.flags.replace('u', "");
        // `-U` is the default. It keeps the group valid when there are no flags.
        regex_lite::Regex::new(&format!("(?{flags}-U){}", self.text)).ok()
    }
}

/// Whether a pattern starts with text that every match must start with.
pub(crate) fn is_anchored(pattern: &str, flags: &str) -> bool {
    // With `m`, a `^` also matches after each line break.
    let after_caret = pattern.strip_prefix('^').filter(|_| !flags.contains('m'));
    let Some(rest) = pattern.strip_prefix("\\A").or(after_caret) else { return false };
    starts_literally(rest) && !flags.contains('i') && !has_alternatives(pattern)
}

fn starts_literally(pattern: &str) -> bool {
    let mut chars = pattern.chars();
    let is_literal = match chars.next() {
        // An escaped letter is a class such as `\d`, but `\Q` starts quoted text.
        Some('\\') => chars.next().is_some_and(|c| !c.is_ascii_alphanumeric() || c == 'Q'),
        Some(first) => !"^$.[()+*?{".contains(first),
        None => false,
    };
    let is_optional = matches!(chars.next(), Some('*' | '?'));
    is_literal && !is_optional
}

fn has_alternatives(pattern: &str) -> bool {
    pattern.replace("\\\\", "").replace("\\|", "").contains('|')
}

/// Whether a pattern matches any of the values that are text.
///
/// The server uses PCRE. Where our smaller engine could disagree with it, we do not answer.
pub(super) fn search<'a>(
    pattern: &str,
    flags: &str,
    values: impl Iterator<Item = &'a Bson>,
) -> Result<bool> {
    let unsure = || needs_server(&format!("the regular expression /{pattern}/{flags} here"));
    let regex = Pattern { text: pattern, flags }.compiled().ok_or_else(unsure)?;
    let may_fold_case = flags.contains('i') || pattern.contains("(?");
    // We fold only ASCII, and PCRE's `$` also matches before a final line break.
    let folds_differently = may_fold_case && !pattern.is_ascii();
    for text in values.filter_map(|value| value.as_str().or(value.as_symbol())) {
        if folds_differently || (text.ends_with('\n') && pattern.contains('$')) {
            return Err(unsure());
        }
        if regex.is_match(text) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_anchored_when_all_its_matches_share_a_start() {
        for pattern in ["^a", "^ab*", "^a+", r"\Aa", r"^\.", r"^\Qa\E", r"^a\|b"] {
            assert!(is_anchored(pattern, ""), "{pattern}");
        }
        for pattern in ["a", "^", "^.", "^[ab]", "^a*", "^a?", r"^\d", "^a|b", r"^a\\|b"] {
            assert!(!is_anchored(pattern, ""), "{pattern}");
        }
        assert!(!is_anchored("^a", "i"));
        assert!(!is_anchored("^a", "m"));
        assert!(is_anchored(r"\Aa", "m"));
    }
}

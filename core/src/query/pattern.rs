//! Regular expressions: whether an index can bound one, and whether one matches.

use bson::Bson;

use super::matcher::needs_server;
use crate::error::Result;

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
    let flags = flags.replace('u', "");
    // `-U` is the default. It keeps the group valid when there are no flags.
    let regex = regex_lite::Regex::new(&format!("(?{flags}-U){pattern}")).map_err(|_| unsure())?;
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

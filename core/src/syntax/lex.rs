//! The smallest pieces of a shell literal: blanks, words, numerals, patterns and escapes.

use winnow::{
    ascii::{digit0, digit1, multispace1, till_line_ending},
    combinator::{alt, delimited, opt, preceded, repeat},
    error::EmptyError,
    prelude::*,
    token::{any, one_of, take, take_till, take_until, take_while},
};

type Lexed<T> = Result<T, EmptyError>;

pub(super) fn blank(input: &mut &str) -> Lexed<()> {
    let line_comment = preceded("//", till_line_ending);
    let block_comment = delimited("/*", take_until(0.., "*/"), "*/");
    repeat(0.., alt((multispace1, "\u{a0}", line_comment, block_comment))).parse_next(input)
}

/// A Python comment, or the backslash that continues a line.
pub(super) fn python_blank(input: &mut &str) -> Lexed<()> {
    alt((preceded('#', till_line_ending), "\\\n")).void().parse_next(input)
}

/// A name in a program, with no dot.
pub(super) fn identifier<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    take_while(1.., |c: char| c.is_alphanumeric() || "_$".contains(c)).parse_next(input)
}

pub(super) fn word<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    take_while(1.., |c: char| c.is_alphanumeric() || "_$.".contains(c)).parse_next(input)
}

pub(super) fn numeral<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let sign = || opt(one_of(['+', '-']));
    let mantissa = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let finite = (mantissa, opt((one_of(['e', 'E']), sign(), digit1)));
    (sign(), alt((finite.void(), "Infinity".void(), "NaN".void()))).take().parse_next(input)
}

pub(super) struct RegexLiteral<'a> {
    pub pattern: &'a str,
    pub flags: &'a str,
}

/// `/pattern/flags`. A slash inside a class needs no escape.
pub(super) fn regex<'a>(input: &mut &'a str) -> Lexed<RegexLiteral<'a>> {
    let escape = || ('\\', any).void();
    let in_class =
        repeat::<_, _, (), _, _>(0.., alt((escape(), take_till(1.., ['\\', ']', '\n']).void())));
    let piece =
        alt((escape(), ('[', in_class, ']').void(), take_till(1.., ['\\', '[', '/', '\n']).void()));
    let pattern = delimited('/', repeat::<_, _, (), _, _>(1.., piece).take(), '/');
    let (pattern, flags) = (pattern, take_while(0.., 'a'..='z')).parse_next(input)?;
    Ok(RegexLiteral { pattern, flags })
}

/// A string in any quotes, whatever it holds.
pub(super) fn any_string(input: &mut &str) -> Lexed<()> {
    let quote = one_of(['"', '\'', '`']).parse_next(input)?;
    let piece = alt((('\\', any).void(), take_till(1.., [quote, '\\']).void()));
    (repeat::<_, _, (), _, _>(0.., piece), quote).void().parse_next(input)
}

fn hex<'a>(digits: usize) -> impl Parser<&'a str, u16, EmptyError> {
    take(digits).verify_map(|digits| u16::from_str_radix(digits, 16).ok())
}

/// What one backslash escape stands for. `\u` escapes are read in runs, for surrogate pairs.
pub(super) fn escape(input: &mut &str) -> Lexed<String> {
    let units = repeat(1.., alt((preceded("\\u", hex(4)), preceded("\\x", hex(2)))));
    let single = preceded('\\', any).verify_map(|c| match c {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'b' => Some('\u{8}'),
        'f' => Some('\u{c}'),
        'v' => Some('\u{b}'),
        '0' => Some('\0'),
        'u' | 'x' => None,
        other => Some(other),
    });
    let decoded = units.verify_map(|units: Vec<u16>| String::from_utf16(&units).ok());
    alt((decoded, single.map(String::from))).parse_next(input)
}

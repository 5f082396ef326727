//! The grammar of shell literals, a superset of JSON.

use bson::{Bson, Document};
use winnow::{
    ascii::{digit0, digit1, multispace1, till_line_ending},
    combinator::{alt, delimited, opt, preceded, repeat},
    error::EmptyError,
    prelude::*,
    token::{any, one_of, take, take_till, take_until, take_while},
};

use super::{json, literal, without_bom};
use crate::{
    error::{Error, Result, error},
    value::{MAX_DEPTH, too_deep},
};

/// Reads one value written as Extended JSON or as a shell literal.
///
/// Fails with [`Code::Syntax`](crate::Code::Syntax), giving the line and column.
///
/// ```
/// let filter = keywise::parse("{ at: { $gt: new Date(2013, 5, 20) }, /* June */ }")?;
/// assert_eq!(keywise::print(&filter), r#"{ at: { $gt: ISODate("2013-06-20T00:00:00Z") } }"#);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn parse(text: &str) -> Result<Bson> {
    let mut reader = Reader::new(text);
    let value = reader.value(1)?;
    reader.eat(";");
    if reader.at_end() { Ok(value) } else { Err(reader.expected("the end of the text")) }
}

/// Reads values that follow one another, as `mongoexport` and a shell's cursor print them.
pub(crate) fn parse_all(text: &str) -> Result<Vec<Bson>> {
    let mut reader = Reader::new(text);
    let mut values = Vec::new();
    while !reader.at_end() {
        values.push(reader.value(1)?);
        let _ = reader.eat(",") || reader.eat(";");
    }
    Ok(values)
}

type Lexed<T> = Result<T, EmptyError>;

fn blank(input: &mut &str) -> Lexed<()> {
    let line_comment = preceded("//", till_line_ending);
    let block_comment = delimited("/*", take_until(0.., "*/"), "*/");
    repeat(0.., alt((multispace1, "\u{a0}", line_comment, block_comment))).parse_next(input)
}

fn word<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    take_while(1.., |c: char| c.is_alphanumeric() || "_$.".contains(c)).parse_next(input)
}

fn numeral<'a>(input: &mut &'a str) -> Lexed<&'a str> {
    let sign = || opt(one_of(['+', '-']));
    let mantissa = alt(((digit1, opt(('.', digit0))).void(), ('.', digit1).void()));
    let finite = (mantissa, opt((one_of(['e', 'E']), sign(), digit1)));
    (sign(), alt((finite.void(), "Infinity".void(), "NaN".void()))).take().parse_next(input)
}

/// The pattern and flags of `/pattern/flags`. A slash inside a class needs no escape.
fn regex<'a>(input: &mut &'a str) -> Lexed<(&'a str, &'a str)> {
    let escape = || ('\\', any).void();
    let in_class =
        repeat::<_, _, (), _, _>(0.., alt((escape(), take_till(1.., ['\\', ']', '\n']).void())));
    let piece =
        alt((escape(), ('[', in_class, ']').void(), take_till(1.., ['\\', '[', '/', '\n']).void()));
    let pattern = delimited('/', repeat::<_, _, (), _, _>(1.., piece).take(), '/');
    (pattern, take_while(0.., 'a'..='z')).parse_next(input)
}

fn hex<'a>(digits: usize) -> impl Parser<&'a str, u16, EmptyError> {
    take(digits).verify_map(|digits| u16::from_str_radix(digits, 16).ok())
}

/// What one backslash escape stands for. `\u` escapes are read in runs, for surrogate pairs.
fn escape(input: &mut &str) -> Lexed<String> {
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

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Reader<'a> {
        let text = without_bom(text);
        Reader { text, rest: text }
    }

    fn lex<T>(&mut self, token: impl Parser<&'a str, T, EmptyError>) -> Option<T> {
        opt(token).parse_next(&mut self.rest).ok().flatten()
    }

    fn at_end(&mut self) -> bool {
        self.lex(blank);
        self.rest.is_empty()
    }

    fn eat(&mut self, punctuation: &'static str) -> bool {
        !self.at_end() && self.lex(punctuation).is_some()
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn expected(&self, what: &str) -> Error {
        let error = match self.rest.chars().next() {
            Some(found) => error!(Syntax, "expected {what}, found {found:?}"),
            None => error!(Syntax, "expected {what}, but the text ends"),
        };
        match self.rest.chars().next() {
            Some('“' | '”' | '‘' | '’') => error.with_hint("use straight quotes"),
            _ => error,
        }
        .at(self.text, self.offset())
    }

    fn value(&mut self, depth: usize) -> Result<Bson> {
        self.at_end();
        let (text, start) = (self.text, self.offset());
        let placed = |error: Error| error.at(text, start);
        if self.rest.starts_with(['{', '[', '(']) && depth > MAX_DEPTH {
            Err(placed(too_deep()))
        } else if self.eat("{") {
            json::unwrap(self.document(depth)?).map_err(placed)
        } else if self.eat("[") {
            self.list("]", depth).map(Bson::Array)
        } else if let Some(string) = self.string()? {
            Ok(Bson::String(string))
        } else if let Some(numeral) = self.lex(numeral) {
            literal::number(numeral).map_err(placed)
        } else if let Some((pattern, flags)) = self.lex(regex) {
            literal::regex_literal(pattern, flags).map_err(placed)
        } else {
            self.named(depth)
        }
    }

    /// A constant or a constructor call, such as `null` or `new Date(0)`.
    fn named(&mut self, depth: usize) -> Result<Bson> {
        let start = self.offset();
        self.lex(("new", multispace1));
        let name = self.lex(word).ok_or_else(|| self.expected("a value"))?;
        let arguments = match self.eat("(") {
            true if depth > MAX_DEPTH + 1 => return Err(too_deep().at(self.text, start)),
            true => Some(self.list(")", depth)?),
            false => None,
        };
        literal::named(name, arguments.as_deref()).map_err(|error| error.at(self.text, start))
    }

    /// Whether another item follows, after `count` of them. Allows a trailing comma.
    fn more(&mut self, close: &'static str, count: usize) -> Result<bool> {
        let separated = count == 0 || self.eat(",");
        match self.eat(close) {
            true => Ok(false),
            false if separated => Ok(true),
            false => Err(self.expected(&format!("`,` or `{close}`"))),
        }
    }

    fn list(&mut self, close: &'static str, depth: usize) -> Result<Vec<Bson>> {
        let mut items = Vec::new();
        while self.more(close, items.len())? {
            items.push(self.value(depth + 1)?);
        }
        Ok(items)
    }

    fn document(&mut self, depth: usize) -> Result<Document> {
        let mut document = Document::new();
        while self.more("}", document.len())? {
            let name = self.field_name(&document)?;
            document.insert(name, self.value(depth + 1)?);
        }
        Ok(document)
    }

    fn field_name(&mut self, document: &Document) -> Result<String> {
        let start = self.offset();
        let name = self.string()?.or_else(|| self.lex(word).map(str::to_owned));
        let name = name.ok_or_else(|| self.expected("a field name"))?;
        if name.contains('\0') {
            return Err(error!(Syntax, "a field name cannot hold a NUL").at(self.text, start));
        }
        // A shell would keep the last and so drop a condition without a word.
        if document.contains_key(&name) {
            return Err(error!(Syntax, "the field `{name}` appears twice")
                .with_hint("put both conditions under one name, or use $and")
                .at(self.text, start));
        }
        if self.eat(":") || self.eat("=>") { Ok(name) } else { Err(self.expected("`:`")) }
    }

    /// A string, or several joined by `+`, which is how mongosh prints one with line breaks.
    fn string(&mut self) -> Result<Option<String>> {
        let mut string: Option<String> = None;
        while let Some(quote) = self.lex(one_of(['"', '\'', '`'])) {
            let string = string.get_or_insert_default();
            while self.lex(quote).is_none() {
                match self.lex(take_till(1.., [quote, '\\', '\n'])) {
                    Some(plain) => string.push_str(plain),
                    None => *string += &self.lex(escape).ok_or_else(|| self.unfinished(quote))?,
                }
            }
            if self.lex((blank, '+', blank)).is_none() {
                break;
            }
            if !self.rest.starts_with(['"', '\'', '`']) {
                return Err(self.expected("a string after `+`"));
            }
        }
        Ok(string)
    }

    fn unfinished(&self, quote: char) -> Error {
        match self.rest.starts_with('\\') {
            true => error!(Syntax, "this escape is not a character").at(self.text, self.offset()),
            false => self.expected(&format!("the closing {quote}")),
        }
    }
}

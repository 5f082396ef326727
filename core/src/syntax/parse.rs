//! The grammar of shell literals, a superset of JSON.

use bson::{Bson, Document};
use winnow::{
    ascii::multispace1,
    combinator::opt,
    error::EmptyError,
    prelude::*,
    token::{any, one_of, take_till},
};

use super::{
    json,
    lex::{any_string, blank, escape, numeral, python_blank, regex, word},
    literal,
    source::Source,
    without_bom,
};
use crate::{
    error::{Error, Result, error},
    value::{MAX_DEPTH, too_deep},
};

/// Reads one value written as Extended JSON or as a shell literal.
///
/// Fails with [`Code::Syntax`](crate::Code::Syntax), giving the line and column, and with
/// [`Code::TooDeep`](crate::Code::TooDeep) past 256 levels of nesting.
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

pub(super) struct Reader<'a> {
    pub text: &'a str,
    pub rest: &'a str,
    /// Present where the text is a program's source, which has more forms than data has.
    pub source: Option<Source>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str) -> Reader<'a> {
        let text = without_bom(text);
        Reader { text, rest: text, source: None }
    }

    pub(super) fn lex<T>(&mut self, token: impl Parser<&'a str, T, EmptyError>) -> Option<T> {
        opt(token).parse_next(&mut self.rest).ok().flatten()
    }

    pub(super) fn at_end(&mut self) -> bool {
        self.skip_blank();
        self.rest.is_empty()
    }

    pub(super) fn skip_blank(&mut self) {
        self.lex(blank);
        while self.source.is_some() && self.lex(python_blank).is_some() {
            self.lex(blank);
        }
    }

    pub(super) fn eat(&mut self, punctuation: &'static str) -> bool {
        !self.at_end() && self.lex(punctuation).is_some()
    }

    pub(super) fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let error = match self.rest.chars().next() {
            Some(found) => error!(Syntax, "expected {what}, found {found:?}"),
            None => error!(Syntax, "expected {what}, but the text ends"),
        };
        match self.rest.chars().next() {
            Some('“' | '”' | '‘' | '’') => error.with_hint("use straight quotes"),
            Some('+' | '-' | '*' | '/' | '%' | '?' | '|' | '.') if self.source.is_some() => {
                error.with_hint("keywise runs no code, so write the value that this comes to")
            }
            _ => error,
        }
        .at(self.text, self.offset())
    }

    pub(super) fn value(&mut self, depth: usize) -> Result<Bson> {
        self.skip_blank();
        let (text, start) = (self.text, self.offset());
        let placed = |error: Error| error.at(text, start);
        if self.rest.starts_with(['{', '[', '(']) && depth > MAX_DEPTH {
            Err(placed(too_deep()))
        } else if self.source.is_some() && self.is_at_source_value() {
            self.source_value(depth)
        } else if self.eat("{") {
            json::unwrap(self.document(depth)?).map_err(placed)
        } else if self.eat("[") {
            self.list("]", depth).map(Bson::Array)
        } else if let Some(string) = self.string()? {
            Ok(Bson::String(string))
        } else if let Some(numeral) = self.lex(numeral) {
            literal::number(numeral).map_err(placed)
        } else if let Some(regex) = self.lex(regex) {
            literal::regex_literal(regex.pattern, regex.flags).map_err(placed)
        } else {
            self.named(depth)
        }
    }

    /// A constant or a constructor call, such as `null` or `new Date(0)`.
    fn named(&mut self, depth: usize) -> Result<Bson> {
        let start = self.offset();
        self.lex(("new", multispace1));
        let name = self.lex(word).ok_or_else(|| self.expected("a value"))?;
        if name == "function" && self.skip_function() {
            return Ok(Bson::JavaScriptCode(self.text[start..self.offset()].to_owned()));
        }
        let arguments = match self.eat("(") {
            // A constructor in the deepest document is no level of its own.
            true if depth > MAX_DEPTH + 1 => return Err(too_deep().at(self.text, start)),
            true => Some(self.list(")", depth)?),
            false => None,
        };
        literal::named(name, arguments.as_deref()).map_err(|error| error.at(self.text, start))
    }

    /// Passes over what follows `function`, which is how the old shell prints a `$where`.
    pub(super) fn skip_function(&mut self) -> bool {
        self.skip_blank();
        self.lex(word);
        self.eat("(")
            && self.skip_to_closing('(', ')')
            && self.eat("{")
            && self.skip_to_closing('{', '}')
    }

    /// Passes over code, up to the bracket that closes one just read. False if the text ends first.
    pub(super) fn skip_to_closing(&mut self, opening: char, closing: char) -> bool {
        let mut open = 1_usize;
        let mut previous = opening;
        while open > 0 && !self.at_end() {
            // After a value, a slash divides.
            let awaits_value = "(,=:!&|".contains(previous)
                || self.text[..self.offset()].trim_end().ends_with("return");
            let is_regex = awaits_value && self.lex(regex).is_some();
            if is_regex || self.lex(any_string).is_some() {
                previous = '"';
                continue;
            }
            previous = self.lex(any).unwrap_or(closing);
            open = open + usize::from(previous == opening) - usize::from(previous == closing);
        }
        open == 0
    }

    /// Whether another item follows, after `count` of them. Allows a trailing comma.
    pub(super) fn more(&mut self, close: &'static str, count: usize) -> Result<bool> {
        let separated = count == 0 || self.eat(",");
        match self.eat(close) {
            true => Ok(false),
            false if separated => Ok(true),
            false => Err(self.expected(&format!("`,` or `{close}`"))),
        }
    }

    pub(super) fn list(&mut self, close: &'static str, depth: usize) -> Result<Vec<Bson>> {
        let mut items = Vec::new();
        while self.more(close, items.len())? {
            items.push(self.value(depth + 1)?);
        }
        Ok(items)
    }

    fn document(&mut self, depth: usize) -> Result<Document> {
        let mut document = Document::new();
        while self.more("}", document.len())? {
            if self.source.is_some() {
                self.check_field_is_written_out()?;
            }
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
        if self.source.is_some() {
            return self.source_string();
        }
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

    pub(super) fn unfinished(&self, quote: char) -> Error {
        match self.rest.starts_with('\\') {
            true => error!(Syntax, "this escape is not a character").at(self.text, self.offset()),
            false => self.expected(&format!("the closing {quote}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use bson::{Binary, DateTime, Timestamp, bson, doc, spec::BinarySubtype};

    use super::*;
    use crate::{code::Code, syntax::without_prompts};

    /// Compares as BSON, so that types and the order of fields count.
    fn check(text: &str, wanted: impl Into<Bson>) {
        let bytes = |value: Bson| doc! { "v": value }.to_vec().unwrap();
        assert_eq!(bytes(parse(text).unwrap()), bytes(wanted.into()), "{text}");
    }

    #[test]
    fn a_number_takes_the_narrowest_type_that_holds_it() {
        check("2147483647", i32::MAX);
        check("2147483648", 1_i64 << 31);
        check("9223372036854775808", 2_f64.powi(63));
        check("1.0", 1.0);
        check("-.5e1", -5.0);
        check("-Infinity", f64::NEG_INFINITY);
        check("Long('9007199254740993')", (1_i64 << 53) + 1);
        check("Long(-1, 1)", (1_i64 << 33) - 1);
    }

    #[test]
    fn strings_take_any_quotes_and_escapes() {
        check(r#"'a"b\'c'"#, r#"a"b'c"#);
        check(r#""\n\x41\u00e9\ud83d\ude00""#, "\nAé😀");
        check("'a' +\n `b`", "ab");
        check("'// no comment'", "// no comment");
    }

    #[test]
    fn documents_keep_their_order_among_comments_and_trailing_commas() {
        check(
            "{ b: 1, /* c */ 2: [3,], 'a.b' => None, // d\n };",
            bson!({ "b": 1, "2": [3], "a.b": null }),
        );
        check("new Map([['b', 1], ['0', 2]])", bson!({ "b": 1, "0": 2 }));
    }

    #[test]
    fn constructors_mean_what_they_do_in_a_shell() {
        const DAY: i64 = 86_400_000;
        check("new Date(1970, 1, 1)", DateTime::from_millis(31 * DAY));
        check("new Date(70, 0, 32)", DateTime::from_millis(31 * DAY));
        check("ISODate('1970-01-02T01:00+01:00')", DateTime::from_millis(DAY));
        check("Timestamp({ t: 1, i: 2 })", Timestamp { time: 1, increment: 2 });
        check("MD5('ff')", Binary { subtype: BinarySubtype::Md5, bytes: vec![255] });
        check(
            "Binary.createFromBase64('/w==')",
            Binary { subtype: BinarySubtype::Generic, bytes: vec![255] },
        );
        check("/[/]a/mi", parse("BSONRegExp('[/]a', 'im')").unwrap());
    }

    #[test]
    fn an_error_points_at_its_cause() {
        for (text, line, column) in [
            ("{ a: 1,\n  a: 2 }", 2, 3),
            ("{ é: 1 b: 2 }", 1, 8),
            ("[1,, 2]", 1, 4),
            ("'open", 1, 6),
            (r"'\ud83d'", 1, 2),
            ("[new Date()]", 1, 2),
            ("[/a/g]", 1, 2),
            ("1 2", 1, 3),
        ] {
            let error = parse(text).unwrap_err();
            assert_eq!(error.code(), Code::Syntax, "{text}");
            assert_eq!((error.line(), error.column()), (Some(line), Some(column)), "{text}");
        }
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| parse(&format!("{}Long(1){}", "[".repeat(depth), "]".repeat(depth)));
        assert!(nested(MAX_DEPTH).is_ok());
        assert_eq!(nested(MAX_DEPTH + 1).unwrap_err().code(), Code::TooDeep);
    }

    #[test]
    fn pasted_output_is_read_without_its_prompts() {
        let text =
            without_prompts("[direct: mongos] test> db.c.find()\n{ a: '>' }\n{ a: 2 },\ntest>");
        assert_eq!(parse_all(&text).unwrap(), [bson!({ "a": ">" }), bson!({ "a": 2 })]);
    }
}

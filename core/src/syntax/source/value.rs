//! The values that a program has and data has not: names, tuples and a library's constructors.

use bson::{Bson, doc};
use winnow::{ascii::multispace1, token::take_while};

use super::{Arguments, MAX_BYTES, python, string::string_prefix, too_large};
use crate::{
    error::{Result, error},
    syntax::{
        lex::{identifier, word},
        literal::{self, CONSTRUCTORS},
        parse::Reader,
    },
    value::{MAX_DEPTH, too_deep},
};

/// How much of an expression an error quotes.
const MAX_EXCERPT_CHARS: usize = 60;

/// The shell's name for a constructor, whichever module a program takes it from.
fn shell_constructor(name: &str) -> Option<&'static str> {
    let ends_in = |known: &str| {
        name.strip_suffix(known).is_some_and(|module| module.is_empty() || module.ends_with('.'))
    };
    let aliases = [
        ("ObjectId.createFromHexString", "ObjectId"),
        ("PydanticObjectId", "ObjectId"),
        ("Long.fromString", "Long"),
        ("Long.fromNumber", "Long"),
        ("Int64", "Long"),
        ("Decimal128.fromString", "Decimal128"),
        ("Regex", "BSONRegExp"),
        ("fromisoformat", "ISODate"),
    ];
    let alias = aliases.into_iter().find(|(alias, _)| ends_in(alias));
    alias.map(|(_, shell)| shell).or_else(|| CONSTRUCTORS.into_iter().find(|known| ends_in(known)))
}

/// Whether a name starts a value, and not a chain of calls.
pub(super) fn names_a_value(name: &str) -> bool {
    shell_constructor(name).is_some()
        || python::is_constructor(name)
        || python::constant(name).is_some()
        || literal::named(name, None).is_ok()
}

impl<'a> Reader<'a> {
    /// Whether the grammar of data would misread what comes next.
    pub(in crate::syntax) fn is_at_source_value(&self) -> bool {
        let is_name = self.rest.starts_with(|c: char| c.is_alphabetic() || "_$".contains(c));
        let is_number = self.rest.starts_with("Infinity") || self.rest.starts_with("NaN");
        let is_grouped_number =
            self.rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('_');
        (is_name && !is_number)
            || is_grouped_number
            || self.rest.starts_with('(')
            || self.is_at_spread()
    }

    fn is_at_spread(&self) -> bool {
        self.rest.starts_with("...") || self.rest.starts_with(['*', '…'])
    }

    pub(in crate::syntax) fn source_value(&mut self, depth: usize) -> Result<Bson> {
        if self.is_at_spread() {
            Err(self.no_value(self.excerpt(), self.offset()))
        } else if self.eat("(") {
            self.tuple(depth)
        } else if let Some(string) = self.source_string()? {
            Ok(string.into())
        } else if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            let digits = self.lex(take_while(1.., ('0'..='9', '_', '.'))).unwrap_or_default();
            literal::number(&digits.replace('_', ""))
                .map_err(|error| error.at(self.text, self.offset()))
        } else {
            self.name_or_constructor(depth)
        }
    }

    /// A tuple is a list, but one value with no comma is only in brackets.
    fn tuple(&mut self, depth: usize) -> Result<Bson> {
        if self.eat(")") {
            return Ok(Bson::Array(Vec::new()));
        }
        let first = self.value(depth + 1)?;
        if self.eat(")") {
            return Ok(first);
        }
        if !self.eat(",") {
            return Err(self.expected("`,` or `)`"));
        }
        self.state().looks_like_python = true;
        let mut items = self.list(")", depth)?;
        items.insert(0, first);
        Ok(items.into())
    }

    fn name_or_constructor(&mut self, depth: usize) -> Result<Bson> {
        let start = self.offset();
        self.lex(("new", multispace1));
        let name = self.lex(word).ok_or_else(|| self.expected("a value"))?;
        let written = &self.text[start..self.offset()];
        if name == "function" && self.skip_function() {
            return Ok(Bson::JavaScriptCode(self.text[start..self.offset()].to_owned()));
        }
        if !self.eat("(") {
            return self.named_value(name, start);
        }
        if depth > MAX_DEPTH {
            return Err(too_deep().at(self.text, start));
        }
        if python::is_constructor(name) {
            self.state().looks_like_python = true;
            let arguments = self.arguments(depth)?;
            return python::construct(name, arguments).map_err(|error| error.at(self.text, start));
        }
        let Some(constructor) = shell_constructor(name) else {
            return Err(self.no_value(&format!("{written}()"), start));
        };
        let arguments = self.list(")", depth)?;
        if arguments.is_empty() && !matches!(constructor, "MinKey" | "MaxKey") {
            return Err(self.no_value(&format!("{written}()"), start));
        }
        literal::named(constructor, Some(&arguments)).map_err(|error| error.at(self.text, start))
    }

    fn named_value(&mut self, name: &str, start: usize) -> Result<Bson> {
        let state = self.state();
        if let Some(variable) = state.variables.get(name) {
            state.substituted_bytes += variable.bytes;
            let fits = state.substituted_bytes <= MAX_BYTES;
            return if fits { Ok(variable.value.clone()) } else { Err(too_large()) };
        }
        if let Some(flag) = python::regex_flag(name) {
            return self.regex_flags(flag);
        }
        if let Some(constant) = python::constant(name) {
            state.looks_like_python = true;
            return Ok(constant);
        }
        literal::named(name, None).map_err(|_| self.no_value(name, start))
    }

    /// The letters of flags such as `re.I | re.M`.
    fn regex_flags(&mut self, first: char) -> Result<Bson> {
        let mut flags = String::from(first);
        while self.eat("|") {
            self.skip_blank();
            let flag = self.attempt(|reader| python::regex_flag(reader.lex(word)?));
            flags.push(flag.ok_or_else(|| self.expected("a flag such as re.I"))?);
        }
        Ok(flags.into())
    }

    /// What stands between a call's brackets, the first of which has been read.
    pub(super) fn arguments(&mut self, depth: usize) -> Result<Arguments> {
        let mut arguments = Arguments { positional: Vec::new(), keywords: doc! {} };
        let mut count = 0;
        while self.more(")", count)? {
            count += 1;
            let start = self.offset();
            let Some(keyword) = self.attempt(Self::assigned_name) else {
                arguments.positional.push(self.value(depth + 1)?);
                continue;
            };
            self.state().looks_like_python = true;
            // A session is no part of the query, and never has a value that can be written.
            if keyword == "session" && !self.at_end() && self.lex(word).is_some() {
                continue;
            }
            if arguments.keywords.insert(keyword, self.value(depth + 1)?).is_some() {
                return Err(error!(Syntax, "`{keyword}` is given twice").at(self.text, start));
            }
        }
        Ok(arguments)
    }

    /// The name in `name =`.
    fn assigned_name(&mut self) -> Option<&'a str> {
        let name = self.lex(identifier)?;
        self.eat_equals().then_some(name)
    }

    pub(super) fn eat_equals(&mut self) -> bool {
        self.eat("=") && !self.rest.starts_with(['=', '>'])
    }

    /// Refuses `{...rest}`, `{[name]: 1}` and `{name}`, and in Python `{name: 1}`.
    pub(in crate::syntax) fn check_field_is_written_out(&mut self) -> Result<()> {
        let (start, before) = (self.offset(), self.rest);
        if self.is_at_spread() || self.rest.starts_with('[') {
            return Err(self.no_value(self.excerpt(), start));
        }
        if string_prefix(self.rest).is_some() {
            return Ok(());
        }
        let Some(name) = self.lex(word) else { return Ok(()) };
        let is_shorthand = self.eat(",") || self.eat("}");
        self.rest = before;
        if is_shorthand {
            return Err(self
                .no_value(name, start)
                .with_hint(format!("write a value, as in `{name}: 1`")));
        }
        if self.state().is_python {
            return Err(self.no_value(name, start).with_hint("write the field's name in quotes"));
        }
        Ok(())
    }

    /// The start of the expression that comes next, for a message.
    pub(super) fn excerpt(&self) -> &'a str {
        let expression = self.rest.split([',', ':', '}', ')', '\n']).next().unwrap_or_default();
        expression[..expression.floor_char_boundary(MAX_EXCERPT_CHARS)].trim_end()
    }
}

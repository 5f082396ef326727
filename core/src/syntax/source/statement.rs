//! Statements: `use`, assignments, and the chain of calls that they lead up to.

use bson::{Bson, doc};
use winnow::{ascii::till_line_ending, token::take_till};

use super::{Arguments, Expression, Link, LinkKind, Variable, value::names_a_value};
use crate::{
    error::{Error, Result, error},
    syntax::{
        lex::{identifier, word},
        parse::Reader,
        print,
    },
    value::{MAX_DEPTH, check_depth, too_deep},
};

/// Functions that only show or collect what a call returns.
const WRAPPERS: [&str; 12] = [
    "list",
    "tuple",
    "len",
    "next",
    "print",
    "pprint",
    "pprint.pprint",
    "printjson",
    "console.log",
    "JSON.stringify",
    "EJSON.stringify",
    "Array.from",
];
/// Calls whose arguments are a callback or a connection's settings, and so no part of the query.
const OPAQUE: [&str; 10] = [
    "forEach",
    "map",
    "then",
    "catch",
    "finally",
    "session",
    "MongoClient",
    "AsyncMongoClient",
    "AsyncIOMotorClient",
    "with_options",
];

pub(super) struct Program {
    pub database: Option<String>,
    pub expression: Expression,
}

/// An expression, and the name that it was assigned to.
struct Statement<'a> {
    name: Option<&'a str>,
    expression: Expression,
}

impl<'a> Reader<'a> {
    pub(super) fn program(&mut self) -> Result<Program> {
        let mut database = None;
        let mut main: Option<Statement> = None;
        while !self.at_end() {
            let start = self.offset();
            if self.eat(";") {
                continue;
            }
            if self.eat_keyword("import") || self.eat_keyword("from") {
                self.lex(till_line_ending);
            } else if let Some(name) = self.attempt(Self::used_database) {
                if main.as_ref().is_some_and(|statement| statement.name.is_none()) {
                    return Err(second_query().at(self.text, start));
                }
                database = Some(name.to_owned());
            } else {
                let next = self.statement()?;
                main = Some(match main {
                    Some(before) => {
                        before.then(next).map_err(|error| error.at(self.text, start))?
                    }
                    None => next,
                });
            }
        }
        let main = main.ok_or_else(|| self.expected("a call such as db.orders.find({})"))?;
        Ok(Program { database, expression: main.expression })
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blank();
        self.attempt(|reader| reader.lex(word).filter(|found| *found == keyword)).is_some()
    }

    /// The name in `use shop` or `use("shop")`.
    fn used_database(&mut self) -> Option<&'a str> {
        if !self.eat_keyword("use") {
            return None;
        }
        let rest = self.lex(take_till(1.., [';', '\n', '/']))?;
        let name = rest.trim_matches([' ', '\t', '(', ')', '"', '\'']);
        (!name.is_empty() && !name.contains(' ')).then_some(name)
    }

    fn statement(&mut self) -> Result<Statement<'a>> {
        let is_loop = self.attempt(Self::loop_header).is_some();
        self.eat_keyword("return");
        let name = self.attempt(Self::assignment);
        let start = self.offset() + self.state().substituted_bytes;
        let expression = self.expression(1)?;
        if is_loop {
            self.eat(":");
        }
        if let (Some(name), Expression::Value(value)) = (name, &expression) {
            check_depth(&doc! { name: value })?;
            let bytes = self.offset() + self.state().substituted_bytes - start;
            self.state()
                .variables
                .insert(name.to_owned(), Variable { value: value.clone(), bytes });
        }
        Ok(Statement { name, expression })
    }

    /// Python's `for row in`.
    fn loop_header(&mut self) -> Option<()> {
        self.eat_keyword("async");
        let has_name = self.eat_keyword("for") && !self.at_end() && self.lex(identifier).is_some();
        (has_name && self.eat_keyword("in")).then_some(())
    }

    /// The name in `const rows: Order[] =`.
    fn assignment(&mut self) -> Option<&'a str> {
        let _ = self.eat_keyword("const") || self.eat_keyword("let") || self.eat_keyword("var");
        self.skip_blank();
        let name = self.lex(word)?;
        if self.eat(":") {
            self.lex(take_till(1.., ['=', '\n', ';']));
        }
        self.eat_equals().then_some(name)
    }

    fn expression(&mut self, depth: usize) -> Result<Expression> {
        if depth > MAX_DEPTH {
            return Err(too_deep().at(self.text, self.offset()));
        }
        if self.eat_keyword("await") {
            self.state().is_awaited = true;
        }
        if self.attempt(Self::opening_wrapper).is_some() {
            let mut inner = self.expression(depth + 1)?;
            if !self.eat(")") {
                return Err(self.expected("`)`"));
            }
            if let Expression::Chain(links) = &mut inner {
                self.more_links(links)?;
            }
            return Ok(inner);
        }
        if self.is_at_value() {
            return self.value(depth).map(Expression::Value);
        }
        self.eat_keyword("new");
        let mut links = vec![self.link()?];
        self.more_links(&mut links)?;
        Ok(Expression::Chain(links))
    }

    fn opening_wrapper(&mut self) -> Option<()> {
        self.skip_blank();
        let is_wrapper = self.lex(word).is_none_or(|name| WRAPPERS.contains(&name));
        (is_wrapper && self.eat("(")).then_some(())
    }

    fn is_at_value(&mut self) -> bool {
        let before = self.rest;
        self.eat_keyword("new");
        self.skip_blank();
        let is_name = self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let is_value = !is_name || self.lex(word).is_some_and(names_a_value);
        self.rest = before;
        is_value
    }

    fn more_links(&mut self, links: &mut Vec<Link>) -> Result<()> {
        loop {
            // On a line of its own, a bracket starts something else.
            if self.lex('[').is_some() {
                links.push(self.subscript()?);
            } else if self.eat(".") || self.eat("?.") {
                links.push(self.link()?);
            } else {
                return Ok(());
            }
        }
    }

    fn subscript(&mut self) -> Result<Link> {
        let offset = self.offset();
        let name = match self.value(1)? {
            Bson::String(name) => name,
            other => print(&other),
        };
        if !self.eat("]") {
            return Err(self.expected("`]`"));
        }
        Ok(Link { name, kind: LinkKind::Subscript, offset })
    }

    fn link(&mut self) -> Result<Link> {
        self.skip_blank();
        let offset = self.offset();
        let name = self.lex(identifier).ok_or_else(|| self.expected("a name"))?;
        // TypeScript's `collection<Order>("orders")`.
        self.lex(('<', take_till(1.., ['(', '\n'])));
        let is_method = self.lex((take_till(0.., |c| c != ' '), '(')).is_some();
        self.state().looks_like_python |= is_method && name.contains('_');
        let kind = if !is_method {
            LinkKind::Property
        } else if OPAQUE.contains(&name) {
            self.skip_arguments()?;
            LinkKind::Method(Arguments::default())
        } else {
            LinkKind::Method(self.arguments(0)?)
        };
        Ok(Link { name: name.to_owned(), kind, offset })
    }

    /// Passes over any code, up to the bracket that closes the one just read.
    fn skip_arguments(&mut self) -> Result<()> {
        if self.skip_to_closing('(', ')') { Ok(()) } else { Err(self.expected("`)`")) }
    }
}

impl<'a> Statement<'a> {
    /// What two statements in a row come to. The second must go on from the first, or define a value.
    fn then(self, next: Statement<'a>) -> Result<Statement<'a>> {
        let Some(name) = self.name else { return Err(second_query()) };
        match (self.expression, next.expression) {
            (Expression::Value(_), expression) => Ok(Statement { name: next.name, expression }),
            (expression, Expression::Value(_)) if next.name.is_some() => {
                Ok(Statement { name: self.name, expression })
            }
            (Expression::Chain(mut links), Expression::Chain(more))
                if more.first().is_some_and(|root| root.name == name) =>
            {
                links.extend(more.into_iter().skip(1));
                Ok(Statement { name: next.name, expression: Expression::Chain(links) })
            }
            (Expression::Chain(links), _) => {
                let called: Vec<&str> = links.iter().map(|link| link.name.as_str()).collect();
                Err(error!(
                    Syntax,
                    "`{name}` comes from `{}`, which keywise does not run",
                    called.join(".")
                )
                .with_hint("paste one call, and write a value in the place of each variable"))
            }
        }
    }
}

fn second_query() -> Error {
    error!(Syntax, "more text follows the query").with_hint("paste one call, without its output")
}

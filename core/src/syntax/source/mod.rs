//! A few lines of a program, in JavaScript or Python, that end in one chain of calls or one value.
//!
//! This knows the two grammars, and nothing of what a method means. Nothing is run, so whatever has
//! a value only in the running program is an error that names it.

mod python;
mod statement;
mod string;
mod value;

use std::collections::HashMap;

use bson::{Bson, Document};

use super::{parse::Reader, prompt::typed_text};
use crate::error::{Error, Result, error};

/// The most text that is read, with each variable counted as often as it is used. A server takes
/// no longer command.
const MAX_BYTES: usize = 16 << 20;

/// What was pasted.
pub(crate) struct Snippet {
    /// The name after `use`.
    pub database: Option<String>,
    pub expression: Expression,
    pub is_python: bool,
    pub is_awaited: bool,
    text: String,
}

pub(crate) enum Expression {
    Value(Bson),
    Chain(Vec<Link>),
}

/// One step of a chain such as `db["orders"].find({})`.
pub(crate) struct Link {
    pub name: String,
    pub kind: LinkKind,
    offset: usize,
}

pub(crate) enum LinkKind {
    Property,
    Subscript,
    Method(Arguments),
}

#[derive(Clone, Default)]
pub(crate) struct Arguments {
    pub positional: Vec<Bson>,
    pub keywords: Document,
}

/// What a [`Reader`] has learnt of a program so far.
#[derive(Default)]
pub(super) struct Source {
    is_python: bool,
    /// Whether it has met something that only Python has.
    looks_like_python: bool,
    is_awaited: bool,
    variables: HashMap<String, Variable>,
    /// The bytes that the uses of variables have stood for.
    substituted_bytes: usize,
}

struct Variable {
    value: Bson,
    bytes: usize,
}

impl Snippet {
    pub(crate) fn read(pasted: &str) -> Result<Snippet> {
        if pasted.len() > MAX_BYTES {
            return Err(too_large());
        }
        let text = typed_text(pasted);
        // The languages differ on `"\d"` and on `{name: 1}`, and the sign of Python may come last.
        let mut reader = Reader::of_source(&text, false);
        let mut program = reader.program();
        let is_python = reader.state().looks_like_python;
        if is_python {
            reader = Reader::of_source(&text, true);
            program = reader.program();
        }
        let is_awaited = reader.state().is_awaited;
        let statement::Program { database, expression } = program?;
        Ok(Snippet { database, expression, is_python, is_awaited, text })
    }

    /// Gives an error the line and column of a link.
    pub(crate) fn place(&self, error: Error, link: &Link) -> Error {
        error.at(&self.text, link.offset)
    }
}

impl<'a> Reader<'a> {
    fn of_source(text: &'a str, is_python: bool) -> Reader<'a> {
        Reader { source: Some(Source { is_python, ..Source::default() }), ..Reader::new(text) }
    }

    fn state(&mut self) -> &mut Source {
        self.source.get_or_insert_default()
    }

    /// What `read` finds here. Where it finds nothing, the reader stays where it was.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.rest;
        let found = read(self);
        if found.is_none() {
            self.rest = before;
        }
        found
    }

    fn no_value(&self, what: &str, offset: usize) -> Error {
        error!(Syntax, "`{what}` has a value only when the program runs")
            .with_hint("write a value in its place")
            .at(self.text, offset)
    }
}

fn too_large() -> Error {
    error!(TooLarge, "this call is over 16 MB, which is more than a server takes")
        .with_hint("shorten its longest list")
}

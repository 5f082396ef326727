//! Values as text: Extended JSON, and what people paste from a shell.
//!
//! Text is parsed, never evaluated. What [`print`] writes pastes back into mongosh.

mod json;
mod lex;
mod literal;
mod parse;
mod print;
mod saved;
mod token;

pub(crate) use json::{from_json, parse_logged, to_json};
pub(crate) use literal::iso_date;
pub use parse::parse;
pub(crate) use parse::parse_all;
pub use print::print;
pub(crate) use print::{
    field_name, fits_an_object, iso, on_collection, print_document, print_wrapped,
};
pub(crate) use saved::{open_saved, save};
pub(crate) use token::Tokens;

/// Drops the byte-order mark that Windows editors put at the start of a file.
pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Blanks the prompt lines that come along when output is copied from a shell, such as
/// `test> db.logs.find().explain()`. Line numbers stay as they were.
pub(crate) fn without_prompts(text: &str) -> String {
    let line = |line| match str::strip_prefix(line, "=>") {
        Some(result) => result,
        None if is_prompt(line) || line.starts_with("... ") || line.starts_with("```") => "",
        None => line,
    };
    without_bom(text).lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Whether a line has a `>` with nothing before it that could be part of a value. A prompt may
/// start with a bracket, as `[direct: mongos] test>` does.
fn is_prompt(line: &str) -> bool {
    let Some((prompt, _)) = line.split_once('>') else { return false };
    let is_list = prompt.starts_with('[') && !prompt.contains("] ");
    !prompt.contains(['{', '"', '\'', '/']) && !is_list && !prompt.starts_with([' ', '\t'])
}

/// A test's document, written as a shell takes it.
#[cfg(test)]
pub(crate) fn document(text: &str) -> bson::Document {
    parse(text).unwrap().as_document().unwrap().clone()
}

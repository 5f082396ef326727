//! A command's form: its text without the values that no shape, flag or written path depends on.
//!
//! A form may tell apart more than a shape does, and never less.

use super::json::Json;
use crate::query::is_anchored;

/// How the form of one statement of a write starts: with its filter, `q`.
const STATEMENT_START: &[u8] = b"{q\0";

/// How much of a value belongs to the form.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    /// The fields of a command that bear on its plan, or on what it writes.
    Command,
    /// Its structure, its booleans, and the kind of each other value.
    Kinds,
    /// Whether it is an anchored pattern.
    Pattern,
    /// An update's operators, or else the arrays of the document that replaces another.
    Update,
    /// The paths that an operator writes, and the arrays in their values.
    Paths,
    /// Only the fields that lead to an array. Stored documents vary too much to keep more.
    Arrays,
    All,
    Nothing,
}

impl Keep {
    /// How much to keep of a field of such a value.
    fn of_field(self, name: &[u8]) -> Keep {
        match self {
            Keep::All | Keep::Nothing => self,
            Keep::Command => Keep::of_option(name),
            Keep::Update if name == b"$rename" => Keep::All,
            Keep::Update if name.starts_with(b"$") => Keep::Paths,
            Keep::Update | Keep::Paths | Keep::Arrays => Keep::Arrays,
            Keep::Kinds | Keep::Pattern => match name {
                b"$regex" | b"pattern" => Keep::Pattern,
                b"$sort" | b"as" | b"$exists" | b"$options" | b"options" | b"from" | b"coll"
                | b"foreignField" | b"connectToField" | b"timeField" | b"metaField"
                | b"sortKey" | b"$unset" => Keep::All,
                _ => Keep::Kinds,
            },
        }
    }

    fn of_option(name: &[u8]) -> Keep {
        match name {
            b"sort" | b"hint" | b"collation" | b"aggregate" | b"key" => Keep::All,
            b"filter" | b"query" | b"q" | b"pipeline" | b"delete" => Keep::Kinds,
            b"updates" | b"deletes" => Keep::Command,
            b"u" | b"update" | b"updateMods" => Keep::Update,
            b"documents" | b"document" => Keep::Arrays,
            _ => Keep::Nothing,
        }
    }
}

/// Reads one value, and appends its form.
#[inline(always)]
pub(super) fn append(json: &mut Json, keep: Keep, form: &mut Vec<u8>) -> Option<()> {
    match (keep, json.peek()?) {
        (Keep::Nothing, _) => json.skip()?,
        (Keep::All, _) => {
            form.extend_from_slice(json.value()?);
            form.push(0);
        }
        (_, b'{') => append_object(json, keep, form)?,
        (_, b'[') => append_list(json, keep, form)?,
        (Keep::Arrays, _) => json.skip()?,
        (Keep::Pattern, b'"') => {
            let pattern: String = serde_json::from_slice(json.value()?).ok()?;
            // The flags may come later, and `m` decides whether a `^` anchors.
            form.extend(["", "m"].map(|flags| b'0' + u8::from(is_anchored(&pattern, flags))));
            append_string(pattern.as_bytes(), form);
        }
        (_, b'"') => append_string(json.string()?, form),
        (_, first) => {
            json.skip()?;
            form.push(if first.is_ascii_alphabetic() { first } else { b'#' });
        }
    }
    Some(())
}

fn append_string(text: &[u8], form: &mut Vec<u8>) {
    form.push(b'"');
    // In an expression, such text names a field.
    if text.starts_with(b"$") || text.starts_with(br"\u0024") {
        form.extend_from_slice(text);
        form.push(0);
    }
}

fn append_object(json: &mut Json, keep: Keep, form: &mut Vec<u8>) -> Option<()> {
    let start = form.len();
    form.push(b'{');
    let mut has_more = json.open(b'{', b'}')?;
    while has_more {
        let (name, field_start) = (json.name()?, form.len());
        form.extend_from_slice(name);
        form.push(0);
        let (kept, value_start) = (keep.of_field(name), form.len());
        append(json, kept, form)?;
        if kept == Keep::Arrays && keep != Keep::Paths && form.len() == value_start {
            form.truncate(field_start);
        }
        has_more = json.has_more(b'}')?;
    }
    if keep == Keep::Arrays && form.len() == start + 1 {
        form.truncate(start);
    } else {
        form.push(b'}');
    }
    Some(())
}

fn append_list(json: &mut Json, keep: Keep, form: &mut Vec<u8>) -> Option<()> {
    form.push(b'[');
    let mut last = form.len()..form.len();
    let mut has_more = json.open(b'[', b']')?;
    while has_more {
        append(json, keep, form)?;
        // A list of like values has the form of one. Statements count, and so do joins.
        let item = &form[last.end..];
        if form[last.clone()] == *item && !is_a_query(item) {
            form.truncate(last.end);
        } else {
            last = last.end..form.len();
        }
        has_more = json.has_more(b']')?;
    }
    form.push(b']');
    Some(())
}

fn is_a_query(item: &[u8]) -> bool {
    let joins: [&[u8]; 3] = [b"{$lookup\0", b"{$graphLookup\0", b"{$unionWith\0"];
    item.starts_with(STATEMENT_START) || joins.iter().any(|join| item.starts_with(join))
}

//! A shell's session, cut into the output of each `getIndexes()` and the collection that it is for.

use std::{collections::HashMap, ops::Range};

use bson::Bson;

use super::{CollectionIndexes, Index, list::pasted_value};
use crate::{
    error::{Result, error},
    syntax::{Expression, Link, LinkKind, Snippet, after_prompt},
};

const LISTING_METHODS: [&str; 5] =
    ["getIndexes", "getIndices", "getIndexSpecs", "getIndexKeys", "index_information"];

/// What one call printed.
pub(super) struct Output {
    pub database: Option<String>,
    collection: String,
    /// The last word of its prompt, where mongosh shows the database.
    prompted_database: Option<String>,
    /// Its bytes in the session, up to the next such call.
    span: Range<usize>,
}

impl Output {
    pub(super) fn name(&self) -> String {
        match &self.database {
            Some(database) => format!("{database}.{}", self.collection),
            None => self.collection.clone(),
        }
    }

    pub(super) fn read(&self, session: &str) -> Result<CollectionIndexes> {
        // Blank lines in the place of those before keep an error's line number right.
        let lines_before = session[..self.span.start].matches('\n').count();
        let text = "\n".repeat(lines_before) + &session[self.span.clone()];
        let Some(list) = pasted_value(&text)? else {
            let error = error!(Syntax, "no list of indexes follows the call for {}", self.name());
            return Err(error
                .with_hint("paste each call with its output")
                .at(session, self.span.start));
        };
        Ok(CollectionIndexes {
            collection: self.name(),
            is_bare: self.database.is_none(),
            indexes: Index::list(list)?,
        })
    }
}

pub(super) fn outputs(session: &str) -> Vec<Output> {
    let mut outputs: Vec<Output> = Vec::new();
    let mut used_database = None;
    let mut end = 0;
    for whole in session.split_inclusive('\n') {
        let start = end;
        end += whole.len();
        let line = whole.trim_start_matches('\u{feff}').trim_end();
        let typed = after_prompt(line).unwrap_or(line).trim();
        if let Some(name) = typed.strip_prefix("use ") {
            used_database = Some(name.trim_matches([' ', ';']).to_owned());
        }
        let Some(called) = called_collection(typed) else { continue };
        let prompt = line.strip_suffix(typed).unwrap_or_default().trim_end_matches([' ', '>']);
        // The first output also takes what stands before it, so that no text goes unread.
        let start = outputs.last_mut().map_or(0, |before| {
            before.span.end = start;
            start
        });
        outputs.push(Output {
            database: called.database.or(used_database.clone()),
            collection: called.collection.join("."),
            prompted_database: prompt.split_whitespace().next_back().map(str::to_owned),
            span: start..session.len(),
        });
    }
    tell_twins_apart(&mut outputs);
    outputs
}

/// A prompt may show a copy's database and not the log's, so it counts only where two names clash.
fn tell_twins_apart(outputs: &mut [Output]) {
    let mut prompts: HashMap<String, Vec<Option<String>>> = HashMap::new();
    for output in outputs.iter().filter(|output| output.database.is_none()) {
        prompts
            .entry(output.collection.clone())
            .or_default()
            .push(output.prompted_database.clone());
    }
    for output in outputs.iter_mut().filter(|output| output.database.is_none()) {
        let mut twins = prompts.get(&output.collection).into_iter().flatten();
        if twins.any(|prompt| *prompt != output.prompted_database) {
            output.database = output.prompted_database.clone();
        }
    }
}

#[derive(Default)]
struct Called {
    database: Option<String>,
    /// The parts of its name, which has a dot between each two.
    collection: Vec<String>,
}

/// What a call such as `db.getSiblingDB("shop").orders.getIndexes()` is made on.
fn called_collection(typed: &str) -> Option<Called> {
    if !LISTING_METHODS.iter().any(|method| typed.contains(method)) {
        return None;
    }
    let Expression::Chain(links) = Snippet::read(typed).ok()?.expression else { return None };
    let listing = links.iter().position(|link| LISTING_METHODS.contains(&link.name.as_str()))?;
    let mut called = Called::default();
    for Link { name, kind, .. } in links.get(1..listing)? {
        let LinkKind::Method(arguments) = kind else {
            called.collection.push(name.clone());
            continue;
        };
        let given = arguments.positional.first().and_then(Bson::as_str).map(str::to_owned);
        match name.as_str() {
            "getSiblingDB" | "getDB" => called.database = given,
            _ => called.collection.extend(given),
        }
    }
    (!called.collection.is_empty()).then_some(called)
}

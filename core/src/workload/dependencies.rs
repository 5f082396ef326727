//! Which fields of its documents a pipeline needs. An index that holds them all spares the fetch.

use bson::{Bson, Document};

use super::Wanted;
use crate::value::{self, documents_at};

/// What the `pipeline` in `holder` needs of each document, beyond its leading filter and sort.
pub(super) fn wanted_by(holder: &Document) -> Wanted {
    let stages: Vec<(&String, &Bson)> =
        documents_at(holder, "pipeline").filter_map(|stage| stage.iter().next()).collect();
    let is_leading = |name: &str| matches!(name, "$match" | "$sort");
    let leading = stages.iter().take_while(|(name, _)| is_leading(name)).count();
    let rest = &stages[leading..];
    if let Some((name, Bson::Document(group))) = rest.first()
        && *name == "$group"
        && let Some(distinct) = first_of_each(group)
    {
        return distinct;
    }
    paths_needed(rest).map_or(Wanted::Documents, Wanted::Fields)
}

/// The paths that the stages read, if one of them keeps nothing else.
fn paths_needed(stages: &[(&String, &Bson)]) -> Option<Vec<String>> {
    let (name, body) =
        stages.iter().find(|(name, _)| !matches!(name.as_str(), "$limit" | "$skip"))?;
    match name.as_str() {
        "$count" => Some(Vec::new()),
        "$group" | "$sortByCount" => {
            let mut paths = Vec::new();
            add_references(body, &mut paths)?;
            Some(paths)
        }
        "$project" => match Wanted::of_projection(body.as_document()?) {
            Wanted::Fields(paths) => Some(paths),
            _ => None,
        },
        _ => None,
    }
}

/// A `$group` by one field that takes only from the first document of each group. The server can
/// then hop from one key of an index to the next.
fn first_of_each(group: &Document) -> Option<Wanted> {
    let path =
        group.get_str("_id").ok()?.strip_prefix('$').filter(|path| !path.starts_with('$'))?;
    let mut beside = Vec::new();
    for (_, accumulator) in group.iter().filter(|(name, _)| *name != "_id") {
        let taken = accumulator.as_document()?.get("$first")?;
        if add_references(taken, &mut beside).is_none() {
            beside.push("$$ROOT".to_owned());
        }
    }
    Some(Wanted::Distinct { path: path.to_owned(), beside })
}

/// Adds each `"$path"` of an expression. `None` if it reads the whole document.
fn add_references(expression: &Bson, paths: &mut Vec<String>) -> Option<()> {
    match expression {
        Bson::String(text) if text.starts_with("$$ROOT") || text.starts_with("$$CURRENT") => {
            return None;
        }
        Bson::String(text) if !text.starts_with("$$") => {
            paths.extend(text.strip_prefix('$').map(str::to_owned));
        }
        Bson::Document(call) if !call.contains_key("$literal") => {
            if let Some(order) = value::at(call, "sortBy").and_then(Bson::as_document) {
                paths.extend(order.keys().cloned());
            }
            for argument in call.values() {
                add_references(argument, paths)?;
            }
        }
        Bson::Array(items) => {
            for item in items {
                add_references(item, paths)?;
            }
        }
        _ => {}
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::document;

    fn wanted(stages: &str) -> Wanted {
        wanted_by(&document(&format!("{{ pipeline: [{{ $match: {{ z: 1 }} }}, {stages}] }}")))
    }

    fn fields(paths: &[&str]) -> Wanted {
        Wanted::Fields(paths.iter().map(|path| path.to_string()).collect())
    }

    #[test]
    fn a_stage_that_keeps_nothing_else_names_what_is_needed() {
        assert_eq!(wanted("{ $count: 'n' }"), fields(&[]));
        assert_eq!(wanted("{ $limit: 9 }, { $group: { _id: 1, n: { $sum: 1 } } }"), fields(&[]));
        assert_eq!(wanted("{ $group: { _id: '$a', n: { $sum: '$b.c' } } }"), fields(&["a", "b.c"]));
        assert_eq!(wanted("{ $project: { a: 1 } }"), fields(&["a", "_id"]));
    }

    #[test]
    fn any_other_pipeline_needs_whole_documents() {
        for stages in [
            "{ $limit: 1 }",
            "{ $project: { a: 0 } }",
            "{ $unwind: '$a' }, { $count: 'n' }",
            "{ $group: { _id: '$a', all: { $push: '$$ROOT' } } }",
        ] {
            assert_eq!(wanted(stages), Wanted::Documents, "{stages}");
        }
    }

    #[test]
    fn a_group_of_firsts_asks_for_distinct_values() {
        let distinct = Wanted::Distinct { path: "a".into(), beside: vec!["b".into()] };
        assert_eq!(wanted("{ $group: { _id: '$a', b: { $first: '$b' } } }"), distinct);
    }
}

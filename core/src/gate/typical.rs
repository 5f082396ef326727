//! A test's query, with the values that production would give it.
//!
//! A test asks for customer "c1", whom production does not have. With that value every index would
//! seem to find nothing at once. So a value that the sample lacks is replaced by one that it holds,
//! while a constant of the application, such as a status, stays.

use bson::{Bson, Document};

use crate::{
    query::{self, Logic, operators},
    stats::{Sample, paths_of},
    value,
    workload::Query,
};

/// The sampled rows that lend their values.
const LENDERS: usize = 5;
/// A range of the test's that holds no sampled value is taken to hold this share of them.
const SHARE_IN_A_RANGE: f64 = 0.01;
const INEQUALITIES: [&str; 4] = ["$gt", "$gte", "$lt", "$lte"];

/// `None` if the sample lacks a field of the query, as it does one that the change under test adds.
pub(super) fn as_in_production(query: &Query, sample: &Sample) -> Option<Vec<Query>> {
    let mut paths = paths_of(query);
    paths.retain(|path| !path.starts_with('$'));
    let is_held = |path: &String| sample.rows.iter().any(|row| first_at(row, path).is_some());
    if !paths.iter().all(|path| sample.knows(path) && is_held(path)) {
        return None;
    }
    let mut likely: Vec<Query> = Vec::new();
    for lender in 0..LENDERS {
        let start = sample.rows.len() * (2 * lender + 1) / (2 * LENDERS);
        let filter = Lending { sample, start, is_join: query.is_joined }.filter(&query.filter);
        let is_unchanged = value::compare_documents(&filter, &query.filter).is_eq();
        likely.push(Query { filter, ..query.clone() });
        if is_unchanged {
            break;
        }
    }
    Some(likely)
}

struct Lending<'a> {
    sample: &'a Sample,
    /// The row that lends, if it has the field. Otherwise the next one that has it does.
    start: usize,
    /// The value in a join's filter only stands for that of each row.
    is_join: bool,
}

impl Lending<'_> {
    fn filter(&self, filter: &Document) -> Document {
        let field = |(name, condition): (&String, &Bson)| {
            let condition = match Logic::named(name) {
                Some(_) => {
                    value::documents_at(filter, name).map(|clause| self.filter(clause)).collect()
                }
                None if name.starts_with('$') => condition.clone(),
                None => self.condition(name, condition).unwrap_or_else(|| condition.clone()),
            };
            (name.clone(), condition)
        };
        filter.iter().map(field).collect()
    }

    /// `None` if the condition is to stay.
    fn condition(&self, path: &str, condition: &Bson) -> Option<Bson> {
        let alone = Document::from_iter([(path.to_owned(), condition.clone())]);
        let is_met = |row: &Document| query::matches(&alone, row, false).unwrap_or(true);
        if !self.is_join && self.sample.rows.iter().any(is_met) {
            return None;
        }
        let (before, from_start) = self.sample.rows.split_at(self.start);
        let mut lent = from_start.iter().chain(before).filter_map(|row| first_at(row, path));
        let Some(tests) = operators(condition) else {
            let is_pattern = matches!(condition, Bson::RegularExpression(_));
            return lent.next().filter(|_| !is_pattern).map(|value| bson::bson!({ "$eq": value }));
        };
        let mut tests = tests.clone();
        for (operator, operand) in tests.iter_mut() {
            match (operator.as_str(), &*operand) {
                ("$eq", _) => *operand = lent.next()?.clone(),
                ("$in", Bson::Array(items)) => {
                    *operand = lent.by_ref().take(items.len()).cloned().collect()
                }
                _ => {}
            }
        }
        self.narrow_range(path, &mut tests);
        Some(tests.into())
    }

    /// Moves a range to the greatest values, which are the latest of dates, or to the least.
    fn narrow_range(&self, path: &str, tests: &mut Document) {
        if !INEQUALITIES.iter().any(|name| tests.contains_key(name)) {
            return;
        }
        let mut values: Vec<&Bson> =
            self.sample.rows.iter().filter_map(|row| first_at(row, path)).collect();
        values.sort_by(|a, b| value::compare(a, b));
        let within = (values.len() as f64 * SHARE_IN_A_RANGE) as usize;
        let has_lower_end = tests.contains_key("$gt") || tests.contains_key("$gte");
        let Some(end) = values.get(if has_lower_end {
            values.len().saturating_sub(within + 1)
        } else {
            within
        }) else {
            return;
        };
        for name in INEQUALITIES {
            tests.remove(name);
        }
        tests.insert(if has_lower_end { "$gte" } else { "$lte" }, (*end).clone());
    }
}

/// The first value at a path that is not null, inside any arrays on the way.
fn first_at<'a>(row: &'a Document, path: &str) -> Option<&'a Bson> {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    let mut items = value::one_or_many(row.get(name)?).iter();
    match rest {
        Some(rest) => items.find_map(|item| first_at(item.as_document()?, rest)),
        None => items.find(|item| item.as_null().is_none()),
    }
}

//! The verdict on one query, which is the planner's.

use super::{Gate, Unserved, typical::as_in_production, weak};
use crate::{
    code::Code,
    error::Result,
    finding::{Finding, Severity, counted},
    index::Index,
    plan::{CollectionFacts, Confidence, Plan, Question, cure_for, foresee},
    query::{self, Conjunction},
    shard::reaches_every_shard,
    syntax::print_document,
    workload::{CollectionState, Query},
};

/// To read fewer documents than this costs less than the round trip does.
const SMALL_COLLECTION: u64 = 100;

pub(super) enum Verdict {
    Served,
    Unserved(Box<Unserved>),
    /// keywise does not model how the server plans this.
    Unknown(String),
}

/// What is wrong with a query, and the values with which that showed.
struct Fault {
    code: Code,
    words: String,
    query: Query,
}

/// A verdict by what a query would read in production.
enum Priced {
    Cheap,
    Dear(Box<Fault>),
    /// There is no sample, or it cannot tell.
    Unknown,
}

impl Gate {
    /// `array_paths` are the paths at which an index is known to have met an array.
    pub(super) fn judge(
        &self,
        query: &Query,
        current: &CollectionState,
        array_paths: &[String],
    ) -> Result<Verdict> {
        // The server refuses a malformed filter, and the test hears of that by itself.
        let Ok(filter) = Conjunction::of(&query.filter) else { return Ok(Verdict::Served) };
        if let Some(unserved) = self.filtered_too_late(query) {
            return Ok(Verdict::Unserved(unserved.into()));
        }
        // To read a whole collection, in any order, is deliberate.
        let is_sorted_under_limit = !query.sort.0.is_empty() && query.limit.is_some();
        if filter.is_impossible || (filter.is_empty() && !is_sorted_under_limit && query.skip == 0)
        {
            return Ok(Verdict::Served);
        }
        if current.is_time_series {
            return Ok(Verdict::Unknown("a time series".into()));
        }
        let sample = self.sample_of(&query.namespace);
        let has_own_indexes = current.indexes.iter().any(|index| !index.is_id());
        let collection = CollectionFacts {
            indexes: sample
                .filter(|_| !has_own_indexes)
                .map_or(&current.indexes, |sample| &sample.indexes),
            array_paths: sample.map_or(array_paths, |sample| &sample.array_paths),
            version: self.version.or(sample.map(|sample| sample.version)).unwrap_or_default(),
            sample: sample.map(|sample| &**sample),
        };
        let (collection, fault) = match priced_fault(query, &collection)? {
            Priced::Cheap => (collection, None),
            Priced::Dear(fault) => (collection, Some(*fault)),
            Priced::Unknown if let Some(operator) = filter.unmodelled => {
                return Ok(Verdict::Unknown(operator.into()));
            }
            Priced::Unknown => {
                let unpriced = CollectionFacts { sample: None, ..collection };
                (unpriced, shape_fault(query, &filter, &unpriced)?)
            }
        };
        if let Some(Fault { code, words, query: tried }) = fault {
            let fix = cure_for(&Question::of(&tried), &collection, code)?;
            return Ok(Verdict::Unserved(
                Unserved::of(query, code, &words, fix.words, fix.indexes).into(),
            ));
        }
        let in_production = sample.and_then(|sample| sample.shard_key.as_ref());
        let shard_key =
            self.shard_key_of(&query.namespace).or(current.shard_key.as_ref()).or(in_production);
        Ok(match shard_key {
            Some(key)
                if !filter.is_empty() && reaches_every_shard(query, &filter, key, &collection) =>
            {
                let hint = format!(
                    "add `{}` to the filter, as the shard key is {}",
                    key.fields[0].0,
                    print_document(&key.key())
                );
                Verdict::Unserved(
                    Unserved::of(
                        query,
                        Code::AllShards,
                        "goes to every shard",
                        Some(hint),
                        Vec::new(),
                    )
                    .into(),
                )
            }
            _ => Verdict::Served,
        })
    }

    /// A pipeline that reads everything to pick out a few rows is no deliberate read of it all.
    fn filtered_too_late(&self, query: &Query) -> Option<Unserved> {
        let late = query.filtered_late()?;
        let sample = self.sample_of(&query.namespace);
        let is_small = sample.is_some_and(|sample| sample.count < SMALL_COLLECTION);
        if is_small || !weak::names_few(&Conjunction::of(&late.filter).ok()?) {
            return None;
        }
        let hint = "start the pipeline with a $match on a stored and indexed field, or from the collection that has one";
        let words = "reads the whole collection before it filters";
        Some(Unserved::of(&late, Code::CollectionScan, words, Some(hint.into()), Vec::new()))
    }
}

/// It has a fault if most of its likely values do.
fn priced_fault(query: &Query, collection: &CollectionFacts) -> Result<Priced> {
    let Some(likely) = collection.sample.and_then(|sample| as_in_production(query, sample)) else {
        return Ok(Priced::Unknown);
    };
    let (tried, mut faults) = (likely.len(), Vec::new());
    for query in likely {
        let prediction = foresee(&Question::of(&query), collection)?;
        let winner = prediction.winner.as_ref();
        let reads = winner.and_then(|winner| winner.keys_examined.max(winner.docs_examined));
        // A sample cannot tell what such a filter finds, and so what is wasted.
        let is_guess = winner.is_some_and(|winner| winner.confidence == Some(Confidence::Low));
        if is_guess && collection.sample.is_some_and(|sample| sample.count >= SMALL_COLLECTION) {
            return Ok(Priced::Unknown);
        }
        if let Some((code, words)) = first_fault(&query, &prediction.findings) {
            let reads =
                reads.map(|reads| format!(", about {} in production", counted(reads, "read")));
            faults.push(Fault {
                code,
                words: format!("{words}{}", reads.unwrap_or_default()),
                query,
            });
        }
    }
    let is_usual = 2 * faults.len() > tried;
    Ok(if is_usual { Priced::Dear(faults.remove(0).into()) } else { Priced::Cheap })
}

/// By the shapes of its plans alone.
fn shape_fault(
    query: &Query,
    filter: &Conjunction,
    collection: &CollectionFacts,
) -> Result<Option<Fault>> {
    let prediction = foresee(&Question::of(query), collection)?;
    let fault = |code, words: String| Some(Fault { code, words, query: query.clone() });
    let mut findings = prediction.findings.clone();
    let is_cheap_to_sort = !is_sort_avoidable(query, filter, collection.indexes)
        && prediction.plans.iter().any(Plan::is_narrow);
    if is_cheap_to_sort || ends_early(query, filter, &prediction.plans) {
        findings.retain(|finding| !matches!(finding.code, Code::BlockingSort | Code::IndexWalk));
    }
    if let Some((code, words)) = first_fault(query, &findings) {
        return Ok(fault(code, words.into()));
    }
    Ok(weak::only_bound(filter, &prediction, collection.indexes).and_then(|weak| {
        fault(
            Code::Unselective,
            format!("is narrowed only by {}, which many documents share", weak.join(" and ")),
        )
    }))
}

/// Whether an index gives the order, and so many rows pass the filter that the limit soon ends the walk.
fn ends_early(query: &Query, filter: &Conjunction, plans: &[Plan]) -> bool {
    let is_in_order = |plan: &Plan| !plan.blocking_sort && !plan.indexes.is_empty();
    let is_first_rows = query.limit.is_some() && !query.sort.0.is_empty();
    is_first_rows && weak::is_only_flags(filter) && plans.iter().any(is_in_order)
}

/// A sort in memory wastes reads only if a limit then drops rows, and some index could give the order.
fn is_sort_avoidable(query: &Query, filter: &Conjunction, indexes: &[Index]) -> bool {
    let is_listed = |path: &str| {
        filter
            .leaves
            .iter()
            .any(|leaf| leaf.is_equality() && leaf.path == path && !leaf.names_null())
    };
    let names_its_rows = is_listed("_id")
        || indexes.iter().any(|index| index.options.unique && index.paths().all(is_listed));
    query.limit.is_some() && !names_its_rows && filter.special_operator().is_none()
}

/// The first of a plan's findings that fails a test, in terms of the query's shape.
pub(super) fn first_fault(query: &Query, findings: &[Finding]) -> Option<(Code, &'static str)> {
    let has_filter = !query::paths(&query.filter).is_empty();
    findings.iter().filter(|finding| finding.severity != Severity::Info).find_map(|finding| {
        let words = match finding.code {
            Code::CollectionScan if has_filter => "reads the whole collection",
            Code::IndexWalk if has_filter => "walks a whole index",
            Code::Unselective => "examines far more than it finds",
            Code::BlockingSort if query.limit.is_some() => "sorts in memory",
            Code::DeepSkip => "reads many rows only to skip them",
            Code::MissingIndex => "cannot run without its index",
            _ => return None,
        };
        Some((finding.code, words))
    })
}

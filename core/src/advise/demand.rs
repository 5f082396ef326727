//! What one shape asks for: an index, or nothing, and then why.

use bson::{Bson, Document, doc};

use super::Facts;
use crate::{
    finding::{Finding, finding},
    index::{Collation, Index},
    plan::{Need, obstacle, predict, whole_subdocument},
    query::{Conjunction, Test},
    value,
    workload::Shape,
};

/// A range goes before the sort only if that reads this many times less, because the sort must
/// then be done in memory, and a range's width varies from run to run.
const WORTH_A_SORT: f64 = 20.0;
/// The operators with which workers commonly pick their share of a collection.
const SHARING_OPERATORS: [&str; 3] = ["$where", "$mod", "$toHashedIndexKey"];
/// The operators whose operand is data, whatever its fields are called.
const QUOTING_OPERATORS: [&str; 3] = ["$comment", "$literal", "$const"];

/// An index that a shape lacks.
pub(super) struct Demand<'a> {
    pub shape: &'a Shape,
    pub need: Need,
    /// The collation that the index must state, if the collection's own will not do.
    pub collation: Option<Document>,
    /// The shape's share of the keys or documents that it examines for nothing. `None` if the log
    /// does not say.
    pub wasted: Option<f64>,
}

impl Shape {
    /// Whether the log says what the query examined.
    fn is_measured(&self) -> bool {
        self.examined() > 0 || !self.plan.is_empty()
    }

    /// The indexes that its logged plan used.
    pub(super) fn used_indexes(&self) -> impl Iterator<Item = Index> {
        let patterns = self
            .plan
            .split_inclusive('}')
            .filter(|_| !self.example.is_joined)
            .filter_map(|it| it.split_once('{'));
        patterns.filter_map(|(_, pattern)| {
            let field = |it: &str| {
                it.rsplit_once(':').and_then(|(path, kind)| {
                    Some((path.trim().to_owned(), crate::syntax::parse(kind).ok()?))
                })
            };
            let pattern: Option<Document> =
                pattern.trim_end_matches('}').split(',').map(field).collect();
            Index::of_pattern(pattern?.into()).ok()
        })
    }

    /// Whether the log shows that an index would save it little.
    fn is_cheap(&self) -> bool {
        let (examined, returned) = (self.examined() as f64, self.returned.max(self.count) as f64);
        // Through an index a match costs a key and a document, and in a scan only the document.
        let slack = if self.keys_examined == 0 { 2.0 } else { 1.15 };
        match self.example.is_joined {
            true => self.is_measured() && self.docs_examined <= self.keys_examined,
            false => {
                self.is_measured()
                    && !self.sorts_in_memory
                    && examined <= slack * returned + self.count as f64
            }
        }
    }

    /// The indexes among `indexes` that the server could use for it.
    pub(super) fn usable<'a>(
        &self,
        indexes: &'a [Index],
        array_paths: &[String],
    ) -> Vec<&'a Index> {
        let (query, none) = (&self.example, Document::new());
        let planned = predict(indexes, &query.filter)
            .sort(&query.sort)
            .collation(query.collation.as_ref().unwrap_or(&none));
        let names =
            planned.array_paths(array_paths).plan().map(|it| it.indexes).unwrap_or_default();
        indexes.iter().filter(|index| names.contains(&index.name)).collect()
    }

    /// Whether its filter has one of these operators, at any depth.
    pub(super) fn uses_any(&self, operators: &[&str]) -> bool {
        holds_operator(&self.example.filter, operators)
    }

    /// The paths that it treats as arrays.
    pub(super) fn array_paths(&self) -> Vec<String> {
        let is_array_test = |it: &Bson| {
            it.as_document().is_some_and(|it| {
                ["$elemMatch", "$all", "$size"].iter().any(|name| it.contains_key(*name))
            })
        };
        self.example
            .filter
            .iter()
            .filter(|(_, it)| is_array_test(it))
            .map(|(path, _)| path.clone())
            .collect()
    }

    /// The date fields that it asks for a range of.
    pub(super) fn time_paths(&self) -> Vec<String> {
        let filter = Conjunction::of(&self.example.filter).unwrap_or_default();
        let is_range =
            |test: &Test| matches!(test, Test::Compare { operand: Bson::DateTime(_), .. });
        filter.leaves.iter().filter(|it| is_range(&it.test)).map(|it| it.path.to_string()).collect()
    }

    /// What it needs. If that is nothing, the finding that says why, unless all is well.
    pub(super) fn demands(&self, facts: &Facts) -> Result<Vec<Demand<'_>>, Finding> {
        let (query, shown) = (&self.example, &self.description);
        let no_advice = |reason: &str| finding!(Info, NoAdvice, "{shown}: {reason}");
        let filter = Conjunction::of(&query.filter)
            .map_err(|_| no_advice("the server refuses this filter"))?;
        match filter.unmodelled.or(filter.special_operator()) {
            _ if facts.is_view => {
                return Err(no_advice("this is a view, so index the collection behind it"));
            }
            Some(operator) => {
                return Err(finding!(
                    Info,
                    NotModelled,
                    "{shown}: keywise does not model {operator}"
                ));
            }
            None if filter.is_empty() && query.sort.0.is_empty() => {
                return Err(no_advice("it asks for everything"));
            }
            None => {}
        }
        if let Some((path, index)) =
            whole_subdocument(&filter, &facts.indexes).filter(|_| !self.is_cheap())
        {
            return Err(finding!(
                Warning,
                WholeSubdocument,
                "{shown} compares `{path}` as a whole, and so misses {}",
                index.name
            )
            .with_hint("filter on the dotted paths, or let a model's `rewrite` do it")
            .on_index(&index.name));
        }
        let mut needs = Need::of(&filter, &query.sort, &facts.array_paths);
        // No index narrows it, but one in the order of its sort lets it stop early.
        if needs.is_empty() && !query.sort.0.is_empty() && self.fills_limit() {
            needs.push(Need { sort: query.sort.0.clone(), ..Need::default() });
        }
        let (usable, branches) = (self.usable(&facts.indexes, &facts.array_paths), needs.len());
        if needs.is_empty() && !(self.is_cheap() && self.keys_examined > 0) {
            let (reason, remedy) = match obstacle(&filter) {
                Some(obstacle) => (obstacle.reason, obstacle.remedy),
                None => ("no index could help", "filter on a field".into()),
            };
            return Err(match self.uses_any(&SHARING_OPERATORS) {
                true => finding!(Warning, ShouldPartition, "{shown} computes on every document, so workers that share a collection this way each read all of it")
                    .with_hint("give each worker a part from `hash_parts` or `split`"),
                false => finding!(Warning, Unindexable, "{shown}: {reason}").with_hint(remedy),
            });
        }
        let lacking: Vec<Need> = needs
            .into_iter()
            .filter(|need| !usable.iter().any(|it| need.is_met_by(it)))
            .map(|it| self.tuned(it, facts))
            .collect();
        let lacking: Vec<Need> = lacking
            .into_iter()
            .filter(|need| !usable.iter().any(|it| need.is_met_by(it)))
            .collect();
        match () {
            () if lacking.is_empty() && !facts.is_complete && self.plan == "COLLSCAN" && !query.is_joined && !self.is_cheap() => {
                Err(no_advice("it scanned, although other queries used an index that should serve it")
                    .with_hint("that index may be newer, sparse or partial; give the existing indexes to find out"))
            }
            () if lacking.is_empty()
                || (self.is_cheap() && (self.keys_examined > 0 || self.examined() == 0)) =>
            {
                Ok(Vec::new())
            }
            () if self.is_cheap() => Err(no_advice("it returns most of what it reads")),
            () if query.reduces && query.sort.0.is_empty() && !query.is_joined && self.matches_most(&filter, facts) => {
                Err(no_advice("its filter leaves out too little for an index to help"))
            }
            () if query.hint.is_some() => {
                Err(no_advice("its hint would keep it from a better index"))
            }
            () => {
                let sorted = if self.sorts_in_memory { self.returned } else { 0 };
                let wasted = self
                    .is_measured()
                    .then(|| self.wasted().saturating_add(sorted) as f64 / branches as f64);
                let collation = self.collation(&filter, facts);
                Ok(lacking.into_iter().map(|need| Demand { shape: self, need, wasted, collation: collation.clone() }).collect())
            }
        }
    }

    /// Whether it has a limit, and mostly finds that many.
    pub(super) fn fills_limit(&self) -> bool {
        self.example
            .limit
            .is_some_and(|limit| self.returned as f64 >= 0.9 * limit as f64 * self.count as f64)
    }

    fn matches_most(&self, filter: &Conjunction, facts: &Facts) -> bool {
        let only_excludes = filter.ors.is_empty()
            && filter.leaves.iter().all(|it| it.negated && matches!(it.test, Test::In(_)));
        facts.share_passing(&self.example.filter).map_or(only_excludes, |share| share > 0.5)
    }

    fn collation(&self, filter: &Conjunction, facts: &Facts) -> Option<Document> {
        // A collated index cannot match a pattern.
        let only_patterns = filter.leaves.iter().all(|it| matches!(it.test, Test::Regex { .. }))
            && !filter.leaves.is_empty();
        let stated = self.example.collation.clone().filter(|_| !only_patterns);
        match stated {
            Some(stated) if Collation::unless_simple(&stated).is_some() => Some(stated),
            _ => (facts.collation().is_some() && (only_patterns || stated.is_some()))
                .then(|| Collation::simple().into_document()),
        }
    }

    /// The need with what the data shows: the narrowest range first, and before the sort where
    /// reading in the sort's order would pass over far too much.
    fn tuned(&self, mut need: Need, facts: &Facts) -> Need {
        let query = &self.example;
        let share = |path: &str| facts.share_passing(&doc! { path: query.filter.get(path)? });
        let mut ranges: Vec<(Option<f64>, String)> =
            need.range.drain(..).map(|it| (share(&it), it)).collect();
        ranges.sort_by(|a, b| a.0.unwrap_or(1.0).total_cmp(&b.0.unwrap_or(1.0)));
        let is_tested = |it: &(String, i32)| {
            crate::query::paths(&query.filter).iter().any(|path| value::within(&it.0, path))
        };
        let competes = !ranges.is_empty()
            && need.sort.first().is_some_and(|it| !is_tested(it))
            && self.is_measured();
        let equal = facts
            .share_equal(&Vec::from_iter(need.equal.iter().map(String::as_str)))
            .zip(facts.count)
            .filter(|_| competes);
        let range_wins = match equal.zip(ranges.first().and_then(|it| it.0)) {
            Some(((equal, count), share)) => {
                let rows = equal * count as f64;
                let in_order = query.limit.map_or(rows, |limit| rows.min(limit as f64 / share));
                in_order
                    > (rows * share).max(1.0)
                        * if need.equal.is_empty() { 1.0 } else { 2.0 * WORTH_A_SORT }
            }
            None => need.equal.is_empty() && !self.fills_limit(),
        };
        if competes && range_wins {
            need.sort.clear();
        }
        need.range = ranges.into_iter().map(|it| it.1).collect();
        need
    }
}

fn holds_operator(document: &Document, operators: &[&str]) -> bool {
    fn is_inside(operand: &Bson, operators: &[&str]) -> bool {
        match operand {
            Bson::Document(inner) => holds_operator(inner, operators),
            Bson::Array(items) => items.iter().any(|item| is_inside(item, operators)),
            _ => false,
        }
    }
    document.iter().any(|(name, operand)| {
        let name = name.as_str();
        operators.contains(&name)
            || (!QUOTING_OPERATORS.contains(&name) && is_inside(operand, operators))
    })
}

//! Adds bounds on `_id` to a filter on the time field.

use bson::{Bson, Document, doc};

use super::{
    Segment, TimeKey, segment,
    times::{self, Span, Times},
};
use crate::{
    error::Result,
    id, query,
    value::{self, Class},
};

/// The most `_id` ranges that one list of dates becomes. The server merges no more scans than this.
const MAX_RANGES: usize = 200;

impl TimeKey {
    /// The filter with `_id` bounds added wherever it bounds the field by dates.
    ///
    /// Fails if the filter is nested too deeply, or an `$and` or `$or` is no list of filters.
    ///
    /// ```
    /// let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// use keywise::bson::{DateTime, doc};
    /// let recent = doc! { "at": { "$gte": DateTime::from_millis(1_700_000_000_000) } };
    /// assert!(key.rewrite(&recent)?.contains_key("_id"));
    /// assert_eq!(key.rewrite(&doc! { "level": "warn" })?, doc! { "level": "warn" });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn rewrite(&self, filter: &Document) -> Result<Document> {
        value::check_depth(filter)?;
        if self.follows() { self.narrowed(filter) } else { Ok(filter.clone()) }
    }

    /// The pipeline with its leading `$match` stages rewritten.
    ///
    /// Fails as [`TimeKey::rewrite`] does.
    ///
    /// ```
    /// # let key = keywise::TimeKey::new("at", std::time::Duration::from_secs(5))?;
    /// use keywise::bson::{DateTime, doc};
    /// let recent = doc! { "at": { "$gte": DateTime::from_millis(1_700_000_000_000) } };
    /// let pipeline = key.rewrite_pipeline(&[doc! { "$match": &recent }, doc! { "$count": "n" }])?;
    /// assert_eq!(pipeline, [doc! { "$match": key.rewrite(&recent)? }, doc! { "$count": "n" }]);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn rewrite_pipeline(&self, pipeline: &[Document]) -> Result<Vec<Document>> {
        let mut pipeline = pipeline.to_vec();
        let leading = pipeline.iter_mut().map_while(|stage| stage.get_document_mut("$match").ok());
        for filter in leading {
            *filter = self.rewrite(filter)?;
        }
        Ok(pipeline)
    }

    fn narrowed(&self, filter: &Document) -> Result<Document> {
        let times = Times::of(filter, &self.field)?;
        if let Some(spans) = times.spans() {
            return Ok(with_ids(filter.clone(), self.ids(&spans, &times)));
        }
        // Some branch has no dates, but another index may serve that one.
        let mut filter = filter.clone();
        for name in [query::Logic::And.name(), query::Logic::Or.name()] {
            let Some(operand) = filter.get_mut(name) else { continue };
            let clauses =
                query::clauses(name, operand)?.into_iter().map(|clause| self.narrowed(clause));
            *operand = clauses.collect::<Result<Vec<_>>>()?.into();
        }
        Ok(filter)
    }

    /// Filters on `_id`, one of which holds for every document that has a date in `dates`.
    fn ids(&self, dates: &[Span], times: &Times) -> Vec<Document> {
        let ticks = dates.iter().map(|dates| self.ticks_for(*dates)).collect();
        let ticks = times::at_most(MAX_RANGES, times::united(ticks));
        let tick_millis = self.kind.tick_millis();
        let is_covered = |segment: &Segment| {
            let Some(made) = segment.id_times(self.kind) else { return false };
            let covers = |ticks: &Span| {
                ticks.first * tick_millis <= made.first && made.last <= ticks.last * tick_millis
            };
            ticks.iter().any(covers)
        };
        let is_needed = |segment: &&Segment| {
            times.allows(segment.earliest, segment.latest) && !is_covered(segment)
        };

        let mut branches: Vec<Document> = ticks.iter().map(|ticks| self.ids_of(*ticks)).collect();
        branches.extend(segment::branches(self.exceptions.iter().filter(is_needed), self.kind));
        if !branches.is_empty() && self.may_be_reordered() {
            branches.push(doc! { "_id": id::all_ids_if_collated() });
        }
        branches
    }

    /// The ticks of the usual ids for these dates. One past either end of the ids stands for all
    /// beyond it.
    fn ticks_for(&self, dates: Span) -> Span {
        let tick = |millis: i64| self.kind.tick(millis).clamp(-1, self.kind.last_tick() + 1);
        Span {
            first: tick(dates.first.saturating_sub(self.offset + self.ahead)),
            last: tick(dates.last.saturating_add(self.behind - self.offset)),
        }
    }

    fn ids_of(&self, ticks: Span) -> Document {
        let tick_millis = self.kind.tick_millis();
        let start = (ticks.first >= 0).then(|| ticks.first * tick_millis);
        let end = (ticks.last <= self.kind.last_tick()).then(|| (ticks.last + 1) * tick_millis);
        doc! { "_id": id::ids_between(start, end, self.kind) }
    }

    /// Whether a collation could take ids out of their ranges. Not even the range of one tick is
    /// safe: Estonian puts Z before Y, and Czech puts CH after D.
    fn may_be_reordered(&self) -> bool {
        let is_audited_safe = self.audit.as_ref().is_some_and(|audit| audit.collation_keeps_order);
        self.kind.is_text() && !is_audited_safe
    }
}

/// Adds the branches to a filter. A lone range joins the bounds that `_id` already has.
fn with_ids(mut filter: Document, branches: Vec<Document>) -> Document {
    if let [only] = branches.as_slice()
        && let Ok(ours) = only.get_document("_id")
        && let Some(theirs) = filter.get("_id").and_then(query::operators)
        && let Some(joined) = joined(theirs, ours)
    {
        filter.insert("_id", joined);
        return filter;
    }
    query::and(filter, query::or(branches))
}

/// The tests of both, with the tighter of two like bounds, or `None` if we cannot tell which that is.
fn joined(theirs: &Document, ours: &Document) -> Option<Document> {
    let mut joined = theirs.clone();
    for (operator, bound) in ours {
        let is_tighter = match theirs.get(operator) {
            None => true,
            Some(known) => is_tighter(operator, bound, known)?,
        };
        if is_tighter {
            joined.insert(operator, bound);
        }
    }
    Some(joined)
}

fn is_tighter(operator: &str, bound: &Bson, known: &Bson) -> Option<bool> {
    if Class::of(known) != Class::of(bound) || value::holds_text(known) {
        return None;
    }
    match operator {
        "$gte" => Some(value::compare(bound, known).is_gt()),
        "$lt" | "$lte" => Some(value::compare(bound, known).is_lt()),
        _ => None,
    }
}

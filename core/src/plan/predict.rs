//! The options of a prediction, and how they become a question for the planner.

use std::borrow::Cow;

use bson::{Bson, Document};

use super::{CollectionFacts, Prediction, Question, foresee, pipeline};
use crate::{
    error::{Result, error},
    index::Index,
    query::Sort,
    stats::{Sample, Stats},
    target::Version,
    value,
    workload::{Call, OtherOrder, Wanted},
};

/// The options of [`predict`] and [`Call::predict`].
///
/// ```
/// let filter = keywise::bson::doc! { "_id": 1 };
/// let options: keywise::Predict = keywise::predict(&[], &filter);
/// assert!(options.plan()?.bounded);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Predict<'a> {
    subject: Subject<'a>,
    /// `None` means those of the statistics.
    pub(super) indexes: Option<&'a [Index]>,
    pub(super) sort: Option<&'a Sort>,
    pub(super) other_order: Option<OtherOrder>,
    pub(super) projection: Option<&'a Document>,
    pub(super) collation: Option<&'a Document>,
    pub(super) hint: Option<&'a Bson>,
    pub(super) limit: Option<u64>,
    pub(super) skip: u64,
    pub(super) stats: Option<&'a Stats>,
    pub(super) version: Option<Version>,
    array_paths: &'a [String],
    added: &'a [Index],
    removed: &'a [String],
}

#[derive(Clone, Copy, Debug)]
enum Subject<'a> {
    Filter(&'a Document),
    Call(&'a Call),
}

/// Predicts the plans for a filter on a collection with these indexes, and the one on `_id`.
///
/// ```
/// use keywise::{Index, Sort, bson::doc};
/// let indexes = [Index::try_from(doc! { "status": 1, "placed": -1 })?];
/// let (filter, sort) = (doc! { "status": "open" }, Sort::ascending("placed")?);
/// assert!(!keywise::predict(&indexes, &filter).sort(&sort).plan()?.blocking_sort);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn predict<'a>(indexes: &'a [Index], filter: &'a Document) -> Predict<'a> {
    Predict::of(Subject::Filter(filter), indexes)
}

impl Call {
    /// Predicts the plans of this call's own read: a find, count, distinct or write, or the leading
    /// stages of a pipeline.
    ///
    /// ```
    /// let indexes = [keywise::Index::try_from(keywise::bson::doc! { "a": 1 })?];
    /// let call = keywise::parse_query("db.c.countDocuments({ a: 1 })")?;
    /// assert!(call.predict(&indexes).plan()?.covered);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn predict<'a>(&'a self, indexes: &'a [Index]) -> Predict<'a> {
        Predict::of(Subject::Call(self), indexes)
    }
}

impl<'a> Predict<'a> {
    fn of(subject: Subject<'a>, indexes: &'a [Index]) -> Predict<'a> {
        Predict {
            subject,
            indexes: Some(indexes),
            sort: None,
            other_order: None,
            projection: None,
            collation: None,
            hint: None,
            limit: None,
            skip: 0,
            stats: None,
            version: None,
            array_paths: &[],
            added: &[],
            removed: &[],
        }
    }

    /// The query's sort.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let sort = keywise::Sort::ascending("b")?;
    /// assert!(keywise::predict(&indexes, &doc! { "a": 1 }).sort(&sort).plan()?.blocking_sort);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn sort(self, sort: &'a Sort) -> Predict<'a> {
        Predict { sort: Some(sort), ..self }
    }

    /// The query's projection.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let only_a = doc! { "a": 1, "_id": 0 };
    /// assert!(keywise::predict(&indexes, &doc! { "a": 1 }).projection(&only_a).plan()?.covered);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn projection(self, projection: &'a Document) -> Predict<'a> {
        Predict { projection: Some(projection), ..self }
    }

    /// The query's collation. The default is that of the index on `_id`.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let (filter, french) = (doc! { "a": "é" }, doc! { "locale": "fr" });
    /// assert!(keywise::predict(&indexes, &filter).collation(&french).plan()?.indexes.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collation(self, collation: &'a Document) -> Predict<'a> {
        Predict { collation: Some(collation), ..self }
    }

    /// The query's hint: an index's name or key pattern.
    ///
    /// ```
    /// let (filter, hint) = (keywise::bson::doc! { "a": 1 }, "_id_".into());
    /// assert_eq!(keywise::predict(&[], &filter).hint(&hint).plan()?.indexes, ["_id_"]);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn hint(self, hint: &'a Bson) -> Predict<'a> {
        Predict { hint: Some(hint), ..self }
    }

    /// The most rows that the query returns. As on the server, 0 means no limit.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?, Index::try_from(doc! { "a": 1, "b": 1 })?];
    /// assert_eq!(keywise::predict(&indexes, &doc! { "a": 1 }).limit(1).plan()?.indexes, ["a_1"]);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn limit(self, limit: u64) -> Predict<'a> {
        Predict { limit: Some(limit), ..self }
    }

    /// The rows that the query passes over.
    ///
    /// ```
    /// let filter = keywise::bson::doc! { "_id": { "$gt": 0 } };
    /// let prediction = keywise::predict(&[], &filter).skip(30_000).limit(20).plan()?;
    /// assert_eq!(prediction.findings[0].code, keywise::Code::DeepSkip);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn skip(self, skip: u64) -> Predict<'a> {
        Predict { skip, ..self }
    }

    /// The paths that hold arrays, which make an index multikey. Statistics add those that they met.
    ///
    /// ```
    /// use keywise::{Index, bson::doc};
    /// let indexes = [Index::try_from(doc! { "a": 1 })?];
    /// let (filter, only_a) = (doc! { "a": 1 }, doc! { "a": 1, "_id": 0 });
    /// let query = keywise::predict(&indexes, &filter).projection(&only_a);
    /// assert!(!query.array_paths(&["a".into()]).plan()?.covered);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn array_paths(self, array_paths: &'a [String]) -> Predict<'a> {
        Predict { array_paths, ..self }
    }

    /// Statistics of the collection, with which each plan gets its counts, and one wins.
    ///
    /// ```
    /// # let saved = r#"{"format": "keywise.stats", "version": 1, "database": "shop", "collections": [
    /// #     {"name": "orders", "count": 900, "server_version": "8.0", "rows": [{"_id": 1}],
    /// #     "indexes": [{"key": {"_id": 1}, "name": "_id_"}]}]}"#;
    /// let stats = keywise::Stats::from_json(saved)?;
    /// let filter = keywise::bson::doc! { "status": "open" };
    /// let prediction = keywise::predict(&[], &filter).stats(&stats).plan()?;
    /// assert_eq!(prediction.winner.unwrap().docs_examined, Some(900));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn stats(self, stats: &'a Stats) -> Predict<'a> {
        Predict { stats: Some(stats), ..self }
    }

    /// The server's version. The default is that of the statistics, or else 8.0.
    ///
    /// ```
    /// use keywise::{Scan, Version, bson::doc};
    /// let filter = doc! { "$expr": { "$in": ["$_id", [1, 2]] } };
    /// assert_eq!(keywise::predict(&[], &filter).plan()?.scan, Scan::Collection);
    /// assert_eq!(keywise::predict(&[], &filter).version(Version(8, 3)).plan()?.scan, Scan::Index);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn version(self, version: Version) -> Predict<'a> {
        Predict { version: Some(version), ..self }
    }

    /// Predicts as if these indexes were built too. [`Prediction::before`] is then without them.
    ///
    /// ```
    /// use keywise::{Index, Scan, bson::doc};
    /// let (filter, new) = (doc! { "a": 1 }, [Index::try_from(doc! { "a": 1 })?]);
    /// let after = keywise::predict(&[], &filter).with_indexes(&new).plan()?;
    /// assert_eq!((after.before.unwrap().scan, after.scan), (Scan::Collection, Scan::Index));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn with_indexes(self, indexes: &'a [Index]) -> Predict<'a> {
        Predict { added: indexes, ..self }
    }

    /// Predicts as if the indexes of these names were dropped.
    ///
    /// ```
    /// use keywise::{Index, Scan, bson::doc};
    /// let (filter, indexes) = (doc! { "a": 1 }, [Index::try_from(doc! { "a": 1 })?]);
    /// let after = keywise::predict(&indexes, &filter).without(&["a_1".into()]).plan()?;
    /// assert_eq!(after.scan, Scan::Collection);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn without(self, names: &'a [String]) -> Predict<'a> {
        Predict { removed: names, ..self }
    }

    /// The prediction.
    ///
    /// Fails with [`Code::BadFilter`](crate::Code::BadFilter) on a malformed filter, and with
    /// [`Code::MissingIndex`](crate::Code::MissingIndex) if there is no such index to do without.
    ///
    /// ```
    /// let filter = keywise::bson::doc! { "$or": [] };
    /// let error = keywise::predict(&[], &filter).plan().unwrap_err();
    /// assert_eq!(error.code(), keywise::Code::BadFilter);
    /// ```
    pub fn plan(self) -> Result<Prediction> {
        let sample = self.sample()?;
        let mut array_paths = Cow::Borrowed(self.array_paths);
        if let Some(sample) = sample {
            array_paths.to_mut().extend_from_slice(&sample.array_paths);
        }
        let known = sample.map(CollectionFacts::of_sample).unwrap_or_default();
        let collection = CollectionFacts {
            indexes: self.indexes.unwrap_or(known.indexes),
            array_paths: &array_paths,
            version: self.version.unwrap_or(known.version),
            sample,
        };
        let before = self.on(&collection)?;
        if self.added.is_empty() && self.removed.is_empty() {
            return Ok(before);
        }
        let indexes = self.changed(collection.indexes)?;
        let after = self.on(&CollectionFacts { indexes: &indexes, ..collection })?;
        Ok(Prediction { before: Some(Box::new(before)), ..after })
    }

    fn sample(&self) -> Result<Option<&'a Sample>> {
        let collection = match self.subject {
            Subject::Filter(_) => None,
            Subject::Call(call) => call.collection.as_deref(),
        };
        self.stats.map(|stats| stats.sample_for(collection)).transpose()
    }

    fn on(&self, collection: &CollectionFacts) -> Result<Prediction> {
        let filter = match self.subject {
            Subject::Filter(filter) => filter,
            Subject::Call(call) if self.has_parts_of_a_query() => {
                let name = call.collection.as_deref().unwrap_or("its collection");
                return Err(error!(
                    BadArgument,
                    "a whole call on {name} has its own sort, projection, limit and so on"
                )
                .with_hint("write them in the call, or give only a filter"));
            }
            Subject::Call(call) => return pipeline::foresee_call(call, collection, self.stats),
        };
        self.projection.map_or(Ok(()), value::check_depth)?;
        let unsorted = Sort::default();
        let question = Question {
            filter,
            sort: self.sort.unwrap_or(&unsorted),
            other_order: self.other_order,
            wanted: &self.projection.map(Wanted::of_projection).unwrap_or_default(),
            limit: self.limit.filter(|limit| *limit > 0),
            skip: self.skip,
            hint: self.hint,
            collation: self.collation,
            is_count_command: false,
        };
        foresee(&question, collection)
    }

    fn has_parts_of_a_query(&self) -> bool {
        let documents = [self.projection, self.collation];
        self.sort.is_some()
            || self.other_order.is_some()
            || documents.iter().any(Option::is_some)
            || self.hint.is_some()
            || self.limit.is_some()
            || self.skip > 0
    }

    fn changed(&self, indexes: &[Index]) -> Result<Vec<Index>> {
        let names: Vec<&str> =
            indexes.iter().filter(|index| !index.is_id()).map(Index::name).collect();
        if let Some(unknown) = self.removed.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(error!(
                MissingIndex,
                "there is no index `{unknown}` that could be dropped"
            )
            .suggesting(unknown, &names));
        }
        let mut changed = indexes.to_vec();
        changed.retain(|index| !self.removed.contains(&index.name));
        for index in self.added {
            let mut index = index.clone().named_apart(changed.iter());
            // A new index takes its collection's collation, unless it states one.
            if let (None, Some(inherited)) =
                (&index.options.collation, Index::default_collation(indexes))
            {
                index = index.with_collation(crate::index::Collation::of(inherited.clone()));
            }
            changed.push(index);
        }
        Ok(changed)
    }
}

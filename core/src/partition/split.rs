//! Plans even ranges of an index: which index that is, and how many ranges.

use bson::Document;

use super::{Fitted, MAX_PARTS, Part, RangeSpan, Span, check_count, cutter::Cutter, narrow};
use crate::{
    code::Code,
    error::{Result, error},
    finding::{Finding, finding},
    index::Index,
    job::{Conn, IndexList, Job, Storage, optional},
    query::Sort,
    target::Namespace,
};

/// A `where` is narrow if it matches at most one in this many documents.
const NARROW: u64 = 4;

/// The parts that [`split`] planned. They print as a table.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let planned = keywise::split(&"shop.orders".parse()?, 8).job().run(&client).await?;
/// for (part, size) in planned.parts.iter().zip(&planned.sizes) {
///     println!("{part} holds about {size} documents");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parts {
    /// The parts, in the order of the index. There are fewer than asked for if there are too few keys.
    pub parts: Vec<Part>,
    /// About how many documents each held.
    pub sizes: Vec<u64>,
    /// Why the parts are uneven or few.
    pub findings: Vec<Finding>,
}

/// Cuts a collection into `count` even ranges of an index that it already has.
///
/// The job fails with [`Code::BadPartCount`](crate::Code::BadPartCount) unless `count` is from 1 to
/// 100,000, with [`Code::MissingIndex`](crate::Code::MissingIndex) if no index holds the key, and
/// with [`Code::ArrayKey`](crate::Code::ArrayKey) if the key holds arrays.
///
/// ```
/// let mut job = keywise::split(&"shop.orders".parse()?, 0).job();
/// assert_eq!(job.step(None).unwrap_err().code(), keywise::Code::BadPartCount);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn split(namespace: &Namespace, count: u64) -> Split {
    let amount = Amount::Parts(count);
    Split {
        namespace: namespace.clone(),
        amount,
        key: None,
        filter: Document::new(),
        sample: false,
    }
}

/// [`split`] into as many parts as it takes for each to hold at most about this many documents.
///
/// The job also fails with [`Code::BadArgument`](crate::Code::BadArgument) for a size of 0.
///
/// ```
/// let mut job = keywise::split_by_size(&"shop.orders".parse()?, 0).job();
/// assert_eq!(job.step(None).unwrap_err().code(), keywise::Code::BadArgument);
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn split_by_size(namespace: &Namespace, documents: u64) -> Split {
    Split { amount: Amount::DocumentsEach(documents), ..split(namespace, 1) }
}

#[derive(Clone, Copy, Debug)]
enum Amount {
    Parts(u64),
    DocumentsEach(u64),
}

/// The options of [`split`].
///
/// ```
/// let split = keywise::split(&"shop.orders".parse()?, 8);
/// let job = split.key(keywise::Sort::ascending("customer")?).sample(true).job();
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Split {
    namespace: Namespace,
    amount: Amount,
    key: Option<Sort>,
    filter: Document,
    sample: bool,
}

impl Split {
    /// The fields to split by. The index decides their directions.
    ///
    /// The default is `_id`, or with a narrow filter the fields of the index that serves it.
    ///
    /// ```
    /// # let split = keywise::split(&"shop.orders".parse()?, 8);
    /// let by_customer = split.key(keywise::Sort::ascending("customer")?.then_ascending("_id")?);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn key(self, key: Sort) -> Split {
        Split { key: Some(key), ..self }
    }

    /// Only the documents that match.
    ///
    /// ```
    /// # let split = keywise::split(&"shop.orders".parse()?, 8);
    /// let open_orders = split.filter(keywise::bson::doc! { "status": "open" });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn filter(self, filter: Document) -> Split {
        Split { filter, ..self }
    }

    /// Cuts at a random sample's keys, which is quick on any size and can be 20% off.
    ///
    /// ```
    /// # let split = keywise::split(&"shop.orders".parse()?, 8);
    /// let quick = split.sample(true);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn sample(self, sample: bool) -> Split {
        Split { sample, ..self }
    }

    /// The job that plans the parts. [`split`] says how it can fail.
    ///
    /// ```
    /// # let split = keywise::split(&"shop.orders".parse()?, 8);
    /// assert!(matches!(split.job().step(None)?, keywise::Step::Request(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn job(self) -> Job<Parts> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Parts> {
        match self.amount {
            Amount::Parts(count) => _ = check_count(count.into(), MAX_PARTS)?,
            Amount::DocumentsEach(0) => {
                return Err(error!(BadArgument, "a part needs a size of at least 1"));
            }
            Amount::DocumentsEach(_) => {}
        }
        let key = self.key.clone().unwrap_or(Sort::ascending("_id")?);
        let whole = self.whole(key)?;
        let listed = conn.list_indexes(&self.namespace).await?;
        let mut cutter = self.cutter(conn, whole, &listed).await?;
        let is_planned = listed.storage == Storage::Collection && !self.filter.is_empty();
        let serving =
            if is_planned { narrow::serving(&self.filter, &listed.indexes)? } else { Vec::new() };
        let part = &mut cutter.whole.part;
        let rival = serving.iter().find(|index| index.name != part.index.name);
        if let Some(rival) = rival.filter(|_| part.leading_paths().next().is_none()) {
            part.is_unhinted = true;
            if let Some(parts) = self.along(rival, &cutter, &listed).await? {
                return Ok(parts);
            }
        }
        let mut parts = self.cut(&cutter, self.sample && serving.is_empty()).await?;
        if listed.storage == Storage::Missing {
            parts.findings.insert(0, self.missing(conn).await?);
        }
        Ok(parts)
    }

    fn whole(&self, key: Sort) -> Result<Part> {
        let index = Index::of_sort(&key);
        Part::new(Span::Range(RangeSpan::all(key)), self.filter.clone(), index)
    }

    async fn cutter<'a>(
        &'a self,
        conn: &'a Conn,
        whole: Part,
        listed: &IndexList,
    ) -> Result<Cutter<'a>> {
        let mut range = RangeSpan::all(whole.key());
        let mut whole = Fitted::to_listed(conn, &self.namespace, whole, listed.clone()).await?;
        for (path, direction) in &mut range.key.0 {
            let stored = whole.part.index.fields.iter().find(|(held, _)| held == path);
            *direction = stored.and_then(|(_, kind)| kind.direction()).unwrap_or(1);
        }
        whole.part.span = Span::Range(range.clone());
        Ok(Cutter { conn, namespace: &self.namespace, whole, range })
    }

    async fn cut(&self, cutter: &Cutter<'_>, may_sample: bool) -> Result<Parts> {
        cutter.refuse_arrays().await?;
        let mut total = None;
        let count = match self.amount {
            Amount::Parts(count) => count,
            Amount::DocumentsEach(size) => {
                let documents = *total.insert(cutter.total().await?);
                check_count(documents.div_ceil(size).max(1).into(), MAX_PARTS)?
            }
        };
        if may_sample && let Some(cuts) = cutter.sample(count).await? {
            return Ok(cuts.into_parts(&cutter.whole.part));
        }
        let total = match total {
            Some(total) => total,
            None => cutter.total().await?,
        };
        Ok(cutter.walk(count, total).await?.into_parts(&cutter.whole.part))
    }

    /// Parts along the index that serves a narrow filter, if the user named no key and they are even.
    /// Between them they read what the filter alone would.
    async fn along(
        &self,
        index: &Index,
        by_id: &Cutter<'_>,
        listed: &IndexList,
    ) -> Result<Option<Parts>> {
        let conn = by_id.conn;
        let Some(key) = narrow::key_along(index, &self.filter).filter(|_| self.key.is_none())
        else {
            return Ok(None);
        };
        if by_id.total().await?.saturating_mul(NARROW)
            > conn.estimated_count(&self.namespace).await?
        {
            return Ok(None);
        }
        let fields = Vec::from_iter(key.paths()).join(", ");
        let planned =
            async { self.cut(&self.cutter(conn, self.whole(key)?, listed).await?, false).await };
        let mut parts = match planned.await {
            Err(error) if matches!(error.code(), Code::ArrayKey | Code::MissingIndex) => {
                return Ok(None);
            }
            outcome => outcome?,
        };
        if !parts.findings.is_empty() {
            return Ok(None);
        }
        let chosen = finding!(
            Info,
            KeyChosen,
            "the parts are ranges of {fields}, as {} serves the filter",
            index.name
        );
        let caution = "if that field can change while the parts are read, name _id as the key";
        parts.findings.push(chosen.with_hint(caution).on_index(&index.name));
        Ok(Some(parts))
    }

    async fn missing(&self, conn: &Conn) -> Result<Finding> {
        let listed =
            optional(conn.collections(self.namespace.database()).await)?.unwrap_or_default();
        let names: Vec<String> = listed.into_iter().map(|listed| listed.name).collect();
        let nearest = error!(UnknownCollection, "").suggesting(self.namespace.collection(), &names);
        let missing = finding!(
            Warning,
            UnknownCollection,
            "there is no collection `{}`, so its one part is empty",
            self.namespace
        );
        Ok(missing.with_hint(nearest.hint().unwrap_or("check the database's name")))
    }
}

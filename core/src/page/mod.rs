//! Pages of any sort. The pages joined are the server's own sort, whatever the types of its keys.

mod indexes;
mod keyset;
mod reader;
#[cfg(feature = "wire")]
pub(crate) mod wire;

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    index::{Collation, Index, same_collation},
    job::{Conn, Find, IndexList, Job, Probe, Projection, Row, Storage, optional},
    query::Sort,
    syntax::Tokens,
    target::Namespace,
    value,
};

use indexes::Candidates;
use keyset::{Gap, with_tie};
use reader::Reader;

/// Some documents in the order of a sort, and the tokens that lead on from them.
///
/// ```no_run
/// # #[cfg(feature = "driver")]
/// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
/// let paging = keywise::page(&"shop.orders".parse()?, keywise::Sort::descending("placed")?);
/// let page = paging.job().run(&client).await?;
/// println!("{} orders; more follow: {}", page.items.len(), page.next.is_some());
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The documents, in the sort's order whichever way the page was reached.
    pub items: Vec<Document>,
    /// Pass it to [`Paging::after`]. The last page has none.
    pub next: Option<String>,
    /// Pass it to [`Paging::before`]. The first page has none.
    pub previous: Option<String>,
}

/// A [`Page`] whose documents are left for the host's driver to decode.
pub(crate) struct RawPage {
    pub rows: Vec<Row>,
    pub next: Option<String>,
    pub previous: Option<String>,
}

/// The options of [`page`].
///
/// ```
/// use keywise::{Sort, bson::doc};
/// let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
/// let job = paging.filter(doc! { "status": "open" }).limit(50).job();
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Paging {
    namespace: Namespace,
    sort: Sort,
    filter: Document,
    projection: Document,
    collation: Option<Document>,
    limit: u64,
    after: Option<String>,
    before: Option<String>,
    last: bool,
}

/// A page of `sort`, which costs the same however deep it lies. Ties are broken by `_id`.
///
/// The job fails with [`Code::BadToken`](crate::Code::BadToken) for a token of another sort or
/// filter, and with [`Code::ArrayKey`](crate::Code::ArrayKey) if a sort field holds an array.
///
/// ```
/// let by_name = keywise::Sort::ascending("last")?.then_ascending("first")?;
/// let mut job = keywise::page(&"shop.people".parse()?, by_name).job();
/// assert!(matches!(job.step(None)?, keywise::Step::Request(_)));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn page(namespace: &Namespace, sort: Sort) -> Paging {
    Paging {
        namespace: namespace.clone(),
        sort,
        filter: Document::new(),
        projection: Document::new(),
        collation: None,
        limit: 20,
        after: None,
        before: None,
        last: false,
    }
}

impl Paging {
    /// Only the documents that match.
    ///
    /// ```
    /// # use keywise::{Sort, bson::doc};
    /// # let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
    /// let open_orders = paging.filter(doc! { "status": "open" });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn filter(self, filter: Document) -> Paging {
        Paging { filter, ..self }
    }

    /// Only these fields, or all but these. The sort's fields and `_id` always come back.
    ///
    /// ```
    /// # use keywise::{Sort, bson::doc};
    /// # let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
    /// let without_lines = paging.projection(doc! { "lines": 0 });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn projection(self, projection: Document) -> Paging {
        Paging { projection, ..self }
    }

    /// How strings compare, in the sort and the filter. By default, as in the collection.
    ///
    /// ```
    /// # use keywise::{Sort, bson::doc};
    /// # let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
    /// let caseless = paging.collation(doc! { "locale": "en", "strength": 2 });
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collation(self, collation: Document) -> Paging {
        Paging { collation: Some(collation), ..self }
    }

    /// The most documents on the page. The default is 20. A page also ends at 16 MB.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) for 0.
    ///
    /// ```
    /// # use keywise::{Code, Sort};
    /// # let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
    /// assert_eq!(paging.limit(0).job().step(None).unwrap_err().code(), Code::BadArgument);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn limit(self, limit: u64) -> Paging {
        Paging { limit, ..self }
    }

    /// The page that follows this token.
    ///
    /// The job fails with [`Code::BadToken`](crate::Code::BadToken) if the token is damaged, or
    /// comes from another sort, filter or collation.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// # let paging = keywise::page(&"shop.orders".parse()?, keywise::Sort::descending("placed")?);
    /// let first = paging.clone().job().run(&client).await?;
    /// if let Some(token) = &first.next {
    ///     let second = paging.after(token).job().run(&client).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn after(self, token: &str) -> Paging {
        Paging { after: Some(token.to_owned()), ..self }
    }

    /// The page that leads up to this token.
    ///
    /// The job fails as it does for [`Paging::after`].
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client) -> Result<(), Box<dyn std::error::Error>> {
    /// # let paging = keywise::page(&"shop.orders".parse()?, keywise::Sort::descending("placed")?);
    /// let last = paging.clone().last(true).job().run(&client).await?;
    /// if let Some(token) = &last.previous {
    ///     let last_but_one = paging.before(token).job().run(&client).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn before(self, token: &str) -> Paging {
        Paging { before: Some(token.to_owned()), ..self }
    }

    /// The page at the end of the sort.
    ///
    /// The job fails with [`Code::BadArgument`](crate::Code::BadArgument) if it is given a token
    /// too.
    ///
    /// ```
    /// # use keywise::Sort;
    /// # let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
    /// let oldest_orders = paging.last(true);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn last(self, last: bool) -> Paging {
        Paging { last, ..self }
    }

    /// The job that reads the page. [`page`] says how it can fail.
    ///
    /// ```
    /// # use keywise::Sort;
    /// # let paging = keywise::page(&"shop.orders".parse()?, Sort::descending("placed")?);
    /// assert!(matches!(paging.job().step(None)?, keywise::Step::Request(_)));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn job(self) -> Job<Page> {
        self.raw_job().then(|RawPage { rows, next, previous }| {
            Ok(Page { items: Row::decode_all(&rows)?, next, previous })
        })
    }

    pub(crate) fn raw_job(self) -> Job<RawPage> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    fn check(&self) -> Result<()> {
        if self.limit == 0 {
            return Err(error!(BadArgument, "a page cannot hold 0 documents")
                .with_hint("ask for at least 1"));
        }
        let starts = [self.after.is_some(), self.before.is_some(), self.last];
        if starts.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(error!(BadArgument, "give only one of `after`, `before` and `last`"));
        }
        value::check_depth(&self.projection)
    }

    fn tokens(&self) -> Result<Tokens> {
        let mut query = doc! { "sort": self.sort.to_document(), "filter": &self.filter };
        if let Some(collation) = &self.collation {
            // Each driver writes a collation's fields in an order of its own.
            let mut fields: Vec<(String, Bson)> = collation.clone().into_iter().collect();
            fields.sort_by(|a, b| a.0.cmp(&b.0));
            query.insert("collation", Document::from_iter(fields));
        }
        Tokens::of(query, "sort or filter")
    }

    pub(crate) async fn run(self, conn: &Conn) -> Result<RawPage> {
        self.check()?;
        let tokens = self.tokens()?;
        let read_gap = |token: &String| {
            tokens.read(token, &Gap::FIELDS, |fields| Gap::read(fields, &self.sort))
        };
        let start = self.after.as_ref().or(self.before.as_ref()).map(read_gap).transpose()?;

        let list = optional(conn.list_indexes(&self.namespace).await)?;
        let source = Source::new(list, self.collation.as_ref());
        let candidates = Candidates::new(&source.indexes, &self.filter, source.collation.as_ref());
        let tie = match &start {
            Some(gap) => gap.tie,
            None => self.tie_break(conn, &candidates).await?,
        };
        let order = with_tie(&self.sort, tie)?;
        let projection = Projection::new(&self.projection, &order);
        let forwards = self.before.is_none() && !self.last;
        let reader = Reader {
            conn,
            namespace: &self.namespace,
            base: Find {
                filter: self.filter.clone(),
                projection: projection.sent.clone(),
                collation: self.collation.clone(),
                hint: self.hint(conn, &candidates, &order).await?,
                ..Find::default()
            },
            travel: if forwards { order.clone() } else { order.reversed() },
            tie,
            forwards,
            strings_may_tie: source.strings_may_tie,
            may_be_clustered: source.may_be_clustered,
        };
        let stretch = reader.read(start.as_ref(), self.limit).await?;

        let mut back = None;
        if let Some(start) = start {
            if stretch.onward.is_none() || may_pass_arrays(&order, &start.key) {
                let suspects = self.paths_that_may_hold_arrays(conn, &candidates, &order).await?;
                if !suspects.is_empty() {
                    reader.refuse_arrays(&suspects).await?;
                }
            }
            back = Some(match stretch.rows.first().filter(|_| start.offset.is_none()) {
                Some(first) => Gap { key: first.key(&order)?, after: !forwards, ..start },
                None => start,
            });
        }
        let token = |gap: Option<Gap>| gap.map(|gap| tokens.write(&gap.to_document())).transpose();
        let mut rows = projection.trim(stretch.rows, &order)?;
        if forwards {
            return Ok(RawPage { rows, next: token(stretch.onward)?, previous: token(back)? });
        }
        rows.reverse();
        Ok(RawPage { rows, next: token(back)?, previous: token(stretch.onward)? })
    }

    /// The direction in which `_id` breaks ties, or 0 if the sort leaves none.
    async fn tie_break(&self, conn: &Conn, candidates: &Candidates<'_>) -> Result<i32> {
        if self.sort.has("_id") {
            return Ok(0);
        }
        if let Some(unique) = candidates.unique_for(&self.sort)
            && let Probe::Usable { .. } = conn.probe(&self.namespace, unique).await?
        {
            return Ok(0);
        }
        Ok(candidates.id_direction(&self.sort))
    }

    async fn hint(
        &self,
        conn: &Conn,
        candidates: &Candidates<'_>,
        order: &Sort,
    ) -> Result<Option<Bson>> {
        let Some(index) = candidates.hint(order) else { return Ok(None) };
        // Elsewhere a refused hint costs one more query. A transaction would end with it.
        if conn.settings().in_transaction
            && !index.is_id()
            && !matches!(conn.probe(&self.namespace, index).await?, Probe::Usable { .. })
        {
            return Ok(None);
        }
        Ok(Some(index.name().into()))
    }

    /// The sort's paths and their parents, but for those that an index knows to hold no array.
    async fn paths_that_may_hold_arrays<'a>(
        &self,
        conn: &Conn,
        candidates: &Candidates<'_>,
        order: &'a Sort,
    ) -> Result<Vec<&'a str>> {
        let mut suspects = Vec::new();
        for path in order.paths() {
            let mut steps: Vec<&str> = value::steps(path).collect();
            if let Some(index) = candidates.holding(path) {
                if index.is_id() {
                    continue;
                }
                if let Probe::Usable { array_paths } = conn.probe(&self.namespace, index).await? {
                    steps.retain(|step| array_paths.iter().any(|held| held == step));
                }
            }
            suspects.extend(steps);
        }
        Ok(suspects)
    }
}

/// Whether going on from this key could pass a document that holds an array without meeting it.
///
/// `{a: [5]}` sorts as null by `a.b`, and yet `{"a.b": null}` does not match it. Nor does any range
/// match an empty or a nested array, which is why the last page checks too.
fn may_pass_arrays(order: &Sort, key: &[Bson]) -> bool {
    order.paths().zip(key).any(|(path, value)| path.contains('.') && *value == Bson::Null)
}

/// What the list of indexes tells of the collection. With no list, a page assumes the worst.
struct Source {
    /// The indexes that a hint can name.
    indexes: Vec<Index>,
    /// The page's collation, unless it is the simple one.
    collation: Option<Document>,
    strings_may_tie: bool,
    may_be_clustered: bool,
}

impl Source {
    fn new(list: Option<IndexList>, stated: Option<&Document>) -> Source {
        let Some(IndexList { indexes, storage: Storage::Collection }) = list else {
            return Source {
                indexes: Vec::new(),
                collation: None,
                strings_may_tie: true,
                may_be_clustered: true,
            };
        };
        let default = Index::default_collation(&indexes);
        let collation = stated.map_or(default, Collation::unless_simple);
        Source {
            // `_id` is unique only under the collection's own collation.
            strings_may_tie: collation.is_some() && !same_collation(collation, default),
            may_be_clustered: indexes.iter().any(|index| index.options.clustered),
            collation: collation.cloned(),
            indexes,
        }
    }
}

//! Reads one page of a sort.

mod keyset;

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    job::{Conn, Job, refusal, unless},
    query::{self, Sort},
    syntax::Tokens,
    target::Namespace,
    value,
};

use keyset::{Gap, beyond, hint, loose_bound, tie_break, with_tie};

/// Some documents in the order of a sort, and the tokens that lead on from them.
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

/// The options of [`page`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Paging {
    namespace: Namespace,
    sort: Sort,
    filter: Document,
    projection: Document,
    limit: u64,
    after: Option<String>,
    before: Option<String>,
    last: bool,
}

/// A page of `sort`, which costs the same however deep it lies. Ties are broken by `_id`.
///
/// The job fails with [`Code::BadToken`](crate::Code::BadToken) for a token of another sort or
/// filter, and with [`Code::ArrayKey`](crate::Code::ArrayKey) if a sort field holds an array.
pub fn page(namespace: &Namespace, sort: Sort) -> Paging {
    let (namespace, filter, projection) = (namespace.clone(), Document::new(), Document::new());
    Paging {
        namespace,
        sort,
        filter,
        projection,
        limit: 20,
        after: None,
        before: None,
        last: false,
    }
}

impl Paging {
    /// Only the documents that match.
    pub fn filter(self, filter: Document) -> Paging {
        Paging { filter, ..self }
    }

    /// Only these fields, or all but these. The sort's fields and `_id` always come back.
    pub fn projection(self, projection: Document) -> Paging {
        Paging { projection, ..self }
    }

    /// The most documents on the page. The default is 20. A page also ends at 16 MB.
    pub fn limit(self, limit: u64) -> Paging {
        Paging { limit, ..self }
    }

    /// The page that follows this token.
    pub fn after(self, token: &str) -> Paging {
        Paging { after: Some(token.to_owned()), ..self }
    }

    /// The page that leads up to this token.
    pub fn before(self, token: &str) -> Paging {
        Paging { before: Some(token.to_owned()), ..self }
    }

    /// The page at the end of the sort.
    pub fn last(self, last: bool) -> Paging {
        Paging { last, ..self }
    }

    /// The job that reads the page.
    pub fn job(self) -> Job<Page> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Page> {
        let Paging { namespace, sort, filter, limit, .. } = &self;
        if *limit == 0 {
            return Err(error!(BadArgument, "a page cannot hold 0 documents")
                .with_hint("ask for at least 1"));
        }
        if [self.after.is_some(), self.before.is_some(), self.last].iter().filter(|it| **it).count()
            > 1
        {
            return Err(error!(BadArgument, "give only one of `after`, `before` and `last`"));
        }
        value::check_depth(filter).and(value::check_depth(&self.projection))?;
        let tokens =
            Tokens::of(doc! { "sort": sort.to_document(), "filter": filter }, "sort or filter")?;
        let token = self.after.as_ref().or(self.before.as_ref());
        let start = token
            .map(|it| tokens.read(it, &Gap::FIELDS, |fields| Gap::read(fields, sort)))
            .transpose()?;
        let indexes =
            unless(&[refusal::UNAUTHORIZED], conn.indexes(namespace).await)?.unwrap_or_default();
        let tie = start.as_ref().map_or_else(|| tie_break(sort, filter, &indexes), |gap| gap.tie);
        let (order, forwards) = (with_tie(sort, tie)?, self.before.is_none() && !self.last);
        let travel = if forwards { order.clone() } else { order.reversed() };
        let queries = match &start {
            Some(gap) => beyond(&travel, &gap.key, gap.after != forwards),
            None => vec![(Document::new(), travel.clone())],
        };
        let hint = hint(&order, filter, &indexes);
        let loose = start
            .iter()
            .filter(|_| hint.is_none() && !filter.is_empty())
            .flat_map(|gap| loose_bound(&travel, &gap.key));
        let (filter, mut items, mut is_cut) =
            (query::and(filter.clone(), loose.collect()), Vec::new(), false);
        for (range, sort) in queries {
            let Some(room) = limit.checked_sub(items.len() as u64).filter(|_| !is_cut) else {
                break;
            };
            let wanted = room.min(i32::MAX as u64 - 1) as i32 + 1;
            let mut find = doc! {
                "find": namespace.collection(),
                "filter": query::and(filter.clone(), range),
                "sort": sort.to_document(),
                "projection": self.projected(&order),
                "limit": wanted,
                "batchSize": wanted,
            };
            find.extend(hint.map(|index| ("hint".to_owned(), index.name().into())));
            let found = conn.first_batch(namespace.database(), find).await?;
            is_cut = found.cut_short && found.documents.len() < wanted as usize;
            items.extend(found.documents);
        }
        let mut keys = items.iter().map(|item| order.key_of(item)).collect::<Result<Vec<_>>>()?;
        let has_more = is_cut || items.len() as u64 > *limit;
        items.truncate(usize::try_from(*limit).unwrap_or(usize::MAX));
        keys.truncate(items.len());
        let gap = |key: &Vec<_>, after| Gap { tie, key: key.clone(), after };
        let onward = keys.last().filter(|_| has_more).map(|key| gap(key, forwards));
        let back = start.map(|start| keys.first().map_or(start, |key| gap(key, !forwards)));
        let [onward, back] =
            [onward, back].map(|gap| gap.map(|gap| tokens.write(&gap.to_document())).transpose());
        if forwards {
            return Ok(Page { items, next: onward?, previous: back? });
        }
        items.reverse();
        Ok(Page { items, next: back?, previous: onward? })
    }

    /// The projection, widened to keep the fields that the tokens are made from.
    fn projected(&self, order: &Sort) -> Document {
        let only_trims = |it: &Bson| {
            it.as_document().is_some_and(|it| it.contains_key("$slice") || it.contains_key("$meta"))
        };
        let includes = self.projection.values().any(|it| value::truthy(it) && !only_trims(it));
        // Including a parent brings a sort field along. Anything else that touches one must go.
        let is_harmless = |(path, it): &(&String, &Bson)| {
            *path != "_id"
                && order.paths().all(|key| {
                    !value::within(path, key)
                        && (!value::within(key, path) || (includes && value::is_flag(it)))
                })
        };
        let mut projection: Document = self
            .projection
            .iter()
            .filter(is_harmless)
            .map(|(path, it)| (path.clone(), it.clone()))
            .collect();
        for (path, _) in
            order.projection().into_iter().filter(|(_, it)| includes && value::truthy(it))
        {
            if !projection.keys().any(|it| value::within(&path, it)) {
                projection.insert(path, 1);
            }
        }
        projection
    }
}

//! Reads one page of a sort.

use bson::{Document, doc};

use super::{
    Conn, Job,
    conn::{refusal, unless},
    read::first,
};
use crate::{
    Namespace, Sort,
    error::{Result, error},
    page::{Gap, beyond, hint, tie_break, with_tie},
    query,
    syntax::Tokens,
    value,
};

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

    /// The most documents on the page. The default is 20.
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
            None => vec![(Document::new(), travel)],
        };
        let options =
            hint(&order, filter, &indexes).map(|it| doc! { "hint": it.name() }).unwrap_or_default();
        let mut items: Vec<Document> = Vec::new();
        for (range, sort) in queries {
            let Some(room) = limit.checked_sub(items.len() as u64) else { break };
            let mut pipeline = first(
                query::and(filter.clone(), range),
                sort.to_document(),
                room.saturating_add(1),
            );
            pipeline.extend(self.projected(&order));
            items.extend(conn.aggregate(namespace, pipeline, options.clone()).await?);
        }
        let mut keys = items.iter().map(|item| order.key_of(item)).collect::<Result<Vec<_>>>()?;
        let has_more = items.len() as u64 > *limit;
        items.truncate(items.len() - usize::from(has_more));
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
    fn projected(&self, order: &Sort) -> Option<Document> {
        let overlaps = |a: &str, b: &str| value::within(a, b) || value::within(b, a);
        let includes = self.projection.values().any(value::truthy);
        let stated = crate::index::projected(&self.projection, "");
        let mut projection = Document::new();
        if includes {
            let wanted = stated.iter().filter(|(_, is_in)| *is_in).map(|(path, _)| path.as_str());
            let paths: Vec<&str> = wanted.chain(order.paths()).collect();
            let outermost = paths
                .iter()
                .filter(|path| !paths.iter().any(|it| value::below(path, it).is_some()));
            projection.extend(outermost.map(|path| ((*path).to_owned(), 1.into())));
        } else {
            let free = stated
                .into_iter()
                .filter(|(path, _)| path != "_id" && !order.paths().any(|it| overlaps(it, path)));
            projection.extend(free.map(|(path, _)| (path, 0.into())));
        }
        (!projection.is_empty()).then(|| doc! { "$project": projection })
    }
}

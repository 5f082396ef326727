//! Pages, for Python and JavaScript.

use bson::Document;

use super::RawPage;
use crate::{
    error::Result,
    job::Job,
    operation::{Rows, operations, reply, request},
    query::Sort,
    target::Namespace,
};

operations! {
    "page.read" => read,
}

request! {
    struct Read {
        namespace: Namespace,
        sort: Option<Sort>,
        r#where: Option<Document>,
        projection: Option<Document>,
        collation: Option<Document>,
        limit: Option<u64>,
        after: Option<String>,
        before: Option<String>,
        last: Option<bool>,
    }
}

reply! {
    struct PageReply {
        items: Rows,
        /// Pass it as `after`. The last page has none.
        next: Option<String>,
        /// Pass it as `before`. The first page has none.
        previous: Option<String>,
    }
}

fn read(request: Read) -> Result<Job<PageReply>> {
    let mut page = super::page(&request.namespace, request.sort.unwrap_or_default())
        .filter(request.r#where.unwrap_or_default())
        .projection(request.projection.unwrap_or_default())
        .last(request.last.unwrap_or_default());
    page.collation = request.collation;
    page.limit = request.limit.unwrap_or(page.limit);
    // A web form sends an absent token as an empty one.
    page.after = request.after.filter(|token| !token.is_empty());
    page.before = request.before.filter(|token| !token.is_empty());
    let reply = |RawPage { rows, next, previous }| PageReply { items: Rows(rows), next, previous };
    Ok(page.raw_job().replying(reply))
}

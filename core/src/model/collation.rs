//! A collation's defaults. They vary by locale, so the server is asked for them.

use bson::{Bson, Document, doc};

use crate::{
    error::Result,
    job::{Conn, optional},
    target::Namespace,
    value::{self, documents_at},
};

/// The collation with every default filled in, or as it is if `explain` is withheld.
pub(super) async fn in_full(
    conn: &Conn,
    namespace: &Namespace,
    collation: &Document,
) -> Result<Document> {
    let explain = optional(conn.explain(namespace, doc! { "collation": collation }).await)?;
    let explain = explain.unwrap_or_default();
    let mut shards = documents_at(&explain, "queryPlanner.winningPlan.shards");
    let echoed = shards.find_map(|shard| shard.get("collation"));
    let echoed = echoed.or(value::at(&explain, "queryPlanner.collation"));
    let mut full = echoed.and_then(Bson::as_document).unwrap_or(collation).clone();
    full.remove("version");
    Ok(full)
}

/// The collation without what its locale implies.
pub(super) async fn in_brief(
    conn: &Conn,
    namespace: &Namespace,
    collation: &Document,
) -> Result<Document> {
    let defaults = in_full(conn, namespace, &doc! { "locale": collation.get("locale") }).await?;
    let is_stated =
        |(name, value): &(String, Bson)| name == "locale" || defaults.get(name) != Some(value);
    Ok(collation.clone().into_iter().filter(is_stated).collect())
}

//! A part inside an application's own query, which may have a search or a collation.

use bson::Document;

use super::{Fitted, Part, Span};
use crate::{
    error::{Result, error},
    index::{Collation, same_collation},
    job::{Conn, Job},
    query::{Conjunction, Leaf, Relation, Test},
    syntax::print_document,
    target::Namespace,
    value,
};

/// A query whose filter holds a part's.
pub(super) struct Scoped {
    pub filter: Document,
    pub collation: Option<Document>,
    /// Only a `find` takes `min` and `max`, and only one that has no hint of its own.
    pub wants_hint: bool,
}

impl Scoped {
    /// The options that make the query fast. It fails if the query would not read exactly the part.
    pub(super) fn options(self, part: &Part, namespace: &Namespace) -> Job<Document> {
        let (part, namespace) = (part.clone(), namespace.clone());
        Job::new(|conn| async move {
            let mut can_hint = self.wants_hint && !self.brings_its_own_index();
            if let Some(stated) = self.foreign_collation(&conn, &namespace).await? {
                if has_text_ends(&part) {
                    let stated = print_document(stated);
                    return Err(error!(
                        BadArgument,
                        "the query's collation {stated} is not that of {namespace}, and would move the ends of a part"
                    )
                    .with_hint("drop the collation, or split by a key that holds no text"));
                }
                // Text that the `where` fixes may be in `min` and `max`, which match by the index's.
                can_hint &= !part.condition.values().any(value::holds_text);
            }
            if !can_hint {
                return Ok(Document::new());
            }
            let fitted = Fitted::new(&conn, &namespace, part).await?;
            Ok(fitted.through(&fitted.part).index_options())
        })
    }

    /// The server refuses a hint beside a search by text or by distance.
    fn brings_its_own_index(&self) -> bool {
        let is_search = |leaf: &&Leaf| match &leaf.test {
            Test::Text(_) => true,
            Test::Geo(geo) => geo.relation == Relation::Near,
            _ => false,
        };
        Conjunction::of(&self.filter).is_ok_and(|filter| filter.all_leaves().iter().any(is_search))
    }

    /// The query's collation, unless it is the collection's own.
    async fn foreign_collation(
        &self,
        conn: &Conn,
        namespace: &Namespace,
    ) -> Result<Option<&Document>> {
        let Some(stated) = &self.collation else { return Ok(None) };
        let list = conn.list_indexes(namespace).await?;
        let own = conn.default_collation(namespace, list.storage, &list.indexes).await?;
        Ok((!same_collation(Collation::unless_simple(stated), own.as_ref())).then_some(stated))
    }
}

/// Ends that were cut in one order of text would overlap, or leave gaps, in another.
fn has_text_ends(part: &Part) -> bool {
    let Span::Range(range) = &part.span else { return false };
    !range.by_bytes && range.start.iter().chain(&range.end).flatten().any(value::holds_text)
}

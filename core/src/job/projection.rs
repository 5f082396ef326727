//! The projection of a page or a batch: what `find` would give, and the fields that its tokens are made from.

use bson::{Bson, Document};

use super::Row;
use crate::{
    error::Result,
    query::{self, Sort},
    value,
};

pub(crate) struct Projection {
    /// What the server is asked for.
    pub sent: Document,
    /// Excluded paths with a sort field under them. The server cannot leave out all but that
    /// field, so it sends them whole and they are trimmed here.
    hidden: Vec<String>,
}

impl Projection {
    pub(crate) fn new(asked: &Document, order: &Sort) -> Projection {
        let asked = flattened(asked, "");
        let includes = is_inclusion(&asked);
        let mut projection = Projection { sent: Document::new(), hidden: Vec::new() };
        for (path, rule) in asked {
            let is_in_key = path == "_id" || order.paths().any(|key| value::within(&path, key));
            let is_above_key = order.paths().any(|key| value::below(key, &path).is_some());
            if is_in_key {
                continue;
            }
            if !is_above_key || (includes && value::is_flag(&rule)) {
                projection.sent.insert(path, rule);
            } else if !includes && value::is_flag(&rule) {
                projection.hidden.push(path);
            }
        }
        if includes {
            projection.include_key(order);
        }
        projection
    }

    fn include_key(&mut self, order: &Sort) {
        for (path, rule) in order.projection() {
            let is_included = self.sent.keys().any(|sent| value::within(&path, sent));
            if value::truthy(&rule) && !is_included {
                self.sent.insert(path, 1);
            }
        }
        // With nothing to include, the projection would mean everything.
        if self.sent.is_empty() {
            self.sent.insert("_id", 1);
        }
    }

    pub(crate) fn trim(&self, rows: Vec<Row>, order: &Sort) -> Result<Vec<Row>> {
        if self.hidden.is_empty() {
            return Ok(rows);
        }
        let kept: Vec<&str> = order.paths().collect();
        rows.iter().map(|row| row.without(&self.hidden, &kept)).collect()
    }
}

/// `{u: {pw: 0}}` as `{"u.pw": 0}`.
fn flattened(projection: &Document, prefix: &str) -> Document {
    let mut flat = Document::new();
    for (name, rule) in projection {
        let path = format!("{prefix}{name}");
        match rule {
            Bson::Document(inner) if !inner.is_empty() && query::operators(rule).is_none() => {
                flat.extend(flattened(inner, &format!("{path}.")));
            }
            _ => _ = flat.insert(path, rule),
        }
    }
    flat
}

/// Whether it lists the fields to keep. `_id` decides that only when nothing else does.
fn is_inclusion(projection: &Document) -> bool {
    let only_trims = |rule: &Bson| {
        rule.as_document()
            .is_some_and(|rule| rule.contains_key("$slice") || rule.contains_key("$meta"))
    };
    let deciding = projection.iter().find(|(path, rule)| *path != "_id" && !only_trims(rule));
    let rule = deciding.map(|(_, rule)| rule).or(projection.get("_id"));
    rule.is_some_and(value::truthy)
}

#[cfg(test)]
mod tests {
    use bson::doc;

    use super::*;

    fn sent(asked: Document) -> Document {
        Projection::new(&asked, &Sort::try_from(doc! { "u.name": 1, "_id": 1 }).unwrap()).sent
    }

    #[test]
    fn an_inclusion_gains_the_key() {
        assert_eq!(sent(doc! { "a": 1, "_id": 0 }), doc! { "a": 1, "u.name": 1, "_id": 1 });
        assert_eq!(sent(doc! { "u": { "pw": 1 } }), doc! { "u.pw": 1, "u.name": 1, "_id": 1 });
        assert_eq!(sent(doc! { "u": 1 }), doc! { "u": 1, "_id": 1 });
    }

    #[test]
    fn an_exclusion_spares_the_key() {
        assert_eq!(sent(doc! { "u": { "pw": 0, "name": 0 } }), doc! { "u.pw": 0 });
        assert_eq!(sent(doc! { "_id": 1, "a": 0 }), doc! { "a": 0 });
        assert_eq!(sent(doc! { "u": 0 }), doc! {});
    }
}

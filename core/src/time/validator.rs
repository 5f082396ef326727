//! A time key's assumption as a collection validator, beside whatever validator is there.

use bson::{Bson, Document, doc};

use super::{Segment, TimeKey, date};
use crate::{query, value::documents_at};

impl TimeKey {
    /// Marks our clause, so that it can be replaced and removed.
    fn marker(&self) -> String {
        format!("keywise: {} follows _id", self.field)
    }

    /// The clause that refuses every document that a rewrite would lose.
    fn clause(&self, required: bool) -> Document {
        let (least, most) = self.band().into_inner();
        let in_band = doc! { "$let": {
            "vars": { "distance": self.distance() },
            "in": { "$and": [{ "$gte": ["$$distance", least] }, { "$lte": ["$$distance", most] }] },
        } };
        let mut allowed = vec![doc! { "$expr": in_band }];
        if !required {
            allowed.push(doc! { &self.field: { "$not": { "$type": "date" } } });
        }
        // Validation is strict, so the known exceptions must stay open to updates.
        allowed.extend(self.known_exceptions());
        doc! { "$comment": self.marker(), "$or": allowed }
    }

    /// For each exception, the filter for the documents that keep to its ids and its dates.
    pub(super) fn known_exceptions(&self) -> Vec<Document> {
        let field = self.field.as_str();
        let keeps_to = |segment: &Segment| {
            let early = doc! { field: { "$lt": date(segment.earliest) } };
            let late = doc! { field: { "$gt": date(segment.latest) } };
            query::and(query::or(segment.branches(self.kind)), doc! { "$nor": [early, late] })
        };
        self.exceptions.iter().map(keeps_to).collect()
    }

    /// The expression for the field minus the id's time, or null if either has none.
    pub(crate) fn distance(&self) -> Document {
        let field = format!("${}", self.field);
        let millis = doc! { "$subtract": [&field, bson::DateTime::from_millis(0)] };
        let distance = doc! { "$subtract": [millis, self.kind.time_expression()] };
        doc! { "$cond": [{ "$eq": [{ "$type": &field }, "date"] }, distance, null] }
    }

    /// The validator as it was before our clause joined it.
    pub(crate) fn removed_from(&self, validator: &Document) -> Document {
        let is_ours = |clause: &Document| {
            clause.get_str("$comment").is_ok_and(|comment| comment == self.marker())
        };
        if is_ours(validator) {
            return Document::new();
        }
        let clauses = documents_at(validator, "$and");
        let others =
            clauses.map(|clause| self.removed_from(clause)).filter(|rest| !rest.is_empty());
        let others: Vec<Document> = others.collect();
        let held_ours = documents_at(validator, "$and").any(is_ours);
        let mut validator = validator.clone();
        match others.as_slice() {
            [only] if held_ours && validator.len() == 1 => return only.clone(),
            [] => validator.remove("$and"),
            _ => validator.insert("$and", Bson::from(others)),
        };
        validator
    }

    pub(crate) fn added_to(&self, validator: &Document, required: bool) -> Document {
        match self.removed_from(validator) {
            others if others.is_empty() => self.clause(required),
            others => doc! { "$and": [others, self.clause(required)] },
        }
    }
}

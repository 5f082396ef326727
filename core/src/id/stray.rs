//! Ids that sort among those of a kind without being of it.

use bson::{Document, doc};

use super::{IdKind, expression::UUID7, kind::CROCKFORD};

impl IdKind {
    /// Among the values between this kind's least and greatest id, the filter for those that are
    /// not valid. It is `None` where all of them are.
    pub(crate) fn stray_filter(self) -> Option<Document> {
        let unlike = |pattern: &str| doc! { "_id": { "$not": { "$regex": pattern } } };
        match self {
            IdKind::ObjectId | IdKind::UlidBinary => None,
            IdKind::Uuid7Text => Some(unlike(UUID7)),
            IdKind::Ulid => Some(unlike(&format!(r"^[0-7][{CROCKFORD}]{{25}}\z"))),
            // Byte 6 starts with the version, 0111, and byte 8 with the variant, 10. The server
            // counts a byte's bits from its lowest.
            IdKind::Uuid7 => {
                let marks = doc! { "$bitsAllSet": [52, 53, 54, 71], "$bitsAllClear": [55, 70] };
                Some(doc! { "_id": { "$not": marks } })
            }
        }
    }
}

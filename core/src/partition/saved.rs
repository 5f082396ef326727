//! A part as JSON.

use bson::{Bson, Document, doc};

use super::{HashSpan, Part, RangeSpan, Span, part::Source};
use crate::{error::Result, index::Index, syntax, value::Fields};

const FORMAT: &str = "keywise.part";
const FIELDS: [&str; 9] = [
    "hash",
    "range",
    "where",
    "index",
    "collated",
    "clustered",
    "computed",
    "by_bytes",
    "unhinted",
];

impl Part {
    /// What decides which documents are in the part.
    pub(super) fn identity(&self) -> Document {
        let mut identity = match &self.span {
            Span::Hash(HashSpan { key, start, end }) => {
                doc! { "hash": { "key": key, "start": start, "end": end } }
            }
            Span::Range(RangeSpan { key, start, end, .. }) => {
                doc! { "range": { "key": key.to_document(), "start": start, "end": end } }
            }
        };
        identity.insert("where", &self.condition);
        identity
    }

    /// The part as JSON, for a queue or a file. Every later release opens it.
    ///
    /// ```
    /// let part = keywise::hash_parts("customer", 4).plan()?.remove(1);
    /// assert!(part.to_json().starts_with(r#"{"format":"keywise.part""#));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_json(&self) -> String {
        let mut fields = self.identity();
        fields.extend(doc! { "index": self.index.key(), "collated": self.source.collated });
        let flags = [
            ("clustered", self.source.clustered),
            ("computed", self.source.computed),
            ("unhinted", self.is_unhinted),
            ("by_bytes", matches!(&self.span, Span::Range(range) if range.by_bytes)),
        ];
        let mut newer = Document::new();
        for (name, is_set) in flags {
            if is_set {
                newer.insert(name, true);
            }
        }
        syntax::save(FORMAT, fields, newer)
    }

    /// Opens what [`Part::to_json`] wrote.
    ///
    /// Fails with [`Code::BadFormat`](crate::Code::BadFormat) for any other text, or for a part
    /// from a later release.
    ///
    /// ```
    /// let part = keywise::hash_parts("customer", 4).plan()?.remove(1);
    /// assert_eq!(keywise::Part::from_json(&part.to_json())?.filter(), part.filter());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn from_json(text: &str) -> Result<Part> {
        syntax::open_saved(text, FORMAT, &FIELDS, |mut saved| {
            let span = read_span(&mut saved)?;
            let index = Index::of_pattern(saved.required("index")?)?;
            let source = Source {
                collated: saved.required("collated")?,
                clustered: saved.or_default("clustered")?,
                computed: saved.or_default("computed")?,
            };
            let is_unhinted = saved.or_default("unhinted")?;
            Ok(Part { source, is_unhinted, ..Part::new(span, saved.required("where")?, index)? })
        })
    }
}

fn read_span(saved: &mut Fields) -> Result<Span> {
    let open = |span: Bson| Fields::new(span, &["key", "start", "end"]);
    if let Some(hashes) = saved.optional("hash")? {
        let mut hashes = open(hashes)?;
        return Ok(Span::Hash(HashSpan {
            key: hashes.required("key")?,
            start: hashes.required("start")?,
            end: hashes.optional("end")?,
        }));
    }
    let mut range = open(saved.required("range")?)?;
    Ok(Span::Range(RangeSpan {
        key: range.required("key")?,
        start: range.optional("start")?,
        end: range.optional("end")?,
        by_bytes: saved.or_default("by_bytes")?,
    }))
}

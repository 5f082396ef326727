//! Cuts an index into even ranges, by walking it or by sampling.
//!
//! The cuts only decide how even the parts are. Whatever they are, the parts cover every key once.

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    finding::{Finding, finding, thousands},
    index::Index,
    job::{Conn, Job},
    partition::{MAX_PARTS, Part, RangeSpan, Span, check_count},
    query::{KeyBound, Sort},
    syntax::print,
    target::{Namespace, Topology},
    value::{self, count_at},
};

const SAMPLES_PER_PART: u64 = 2000;
const MAX_SAMPLE: u64 = 200_000;

/// The parts that [`split`] planned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parts {
    /// The parts, in the order of the index. There are fewer than asked for if there are too few keys.
    pub parts: Vec<Part>,
    /// About how many documents each held.
    pub sizes: Vec<u64>,
    /// Why the parts are uneven or few.
    pub findings: Vec<Finding>,
}

/// Cuts a collection into `count` even ranges of an index that it already has.
///
/// The job fails with [`Code::MissingIndex`](crate::Code::MissingIndex) if no index holds the
/// key, and with [`Code::ArrayKey`](crate::Code::ArrayKey) if the key holds arrays.
pub fn split(namespace: &Namespace, count: u64) -> Split {
    let key = Sort(vec![("_id".into(), 1)]);
    Split { namespace: namespace.clone(), count, key, filter: Document::new(), sample: false }
}

/// The options of [`split`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Split {
    namespace: Namespace,
    count: u64,
    key: Sort,
    filter: Document,
    sample: bool,
}

impl Split {
    /// The fields to split by: `_id` by default. The index decides their directions.
    pub fn key(self, key: Sort) -> Split {
        Split { key, ..self }
    }

    /// Only the documents that match.
    pub fn filter(self, filter: Document) -> Split {
        Split { filter, ..self }
    }

    /// Cuts at a random sample's keys, which is quick on any size and can be 20% off.
    pub fn sample(self, sample: bool) -> Split {
        Split { sample, ..self }
    }

    /// The job that plans the parts.
    pub fn job(self) -> Job<Parts> {
        Job::new(|conn| async move { self.run(&conn).await })
    }

    async fn run(self, conn: &Conn) -> Result<Parts> {
        let (namespace, count) = (&self.namespace, check_count(self.count.into(), MAX_PARTS)?);
        let mut range = RangeSpan { key: self.key.clone(), start: None, end: None };
        let mut whole =
            Part::new(Span::Range(range.clone()), self.filter, Index::of_sort(&self.key), false)?
                .fitted(namespace, &conn.indexes(namespace).await?)?;
        for (path, direction) in &mut range.key.0 {
            let stored = whole.index.fields.iter().find(|(known, _)| known == path);
            *direction = stored.and_then(|(_, kind)| kind.direction()).unwrap_or(1);
        }
        whole.span = Span::Range(range.clone());
        let mut cutter = Cutter {
            conn,
            namespace,
            whole,
            range,
            cuts: Vec::new(),
            sizes: Vec::new(),
            findings: Vec::new(),
        };
        cutter.refuse_arrays().await?;
        let total =
            if self.sample { cutter.sample(count).await? } else { cutter.walk(count).await? };
        cutter.finish(count, total)
    }
}

struct Cutter<'a> {
    conn: &'a Conn,
    namespace: &'a Namespace,
    whole: Part,
    range: RangeSpan,
    cuts: Vec<Vec<Bson>>,
    /// The size of the part before each cut.
    sizes: Vec<u64>,
    findings: Vec<Finding>,
}

impl Cutter<'_> {
    async fn refuse_arrays(&self) -> Result<()> {
        if self.whole.index.is_id() {
            return Ok(());
        }
        let suspects = self.conn.array_paths(self.namespace, &self.whole.index).await?;
        for path in
            suspects.iter().filter(|it| self.range.key.paths().any(|key| value::within(key, it)))
        {
            let filter = crate::query::and(
                self.whole.condition.clone(),
                doc! { path: { "$type": "array" } },
            );
            if let Some(id) = self.conn.nth_id(self.namespace, filter, 1, 0).await? {
                return Err(error!(
                    ArrayKey,
                    "`{path}` is an array in the document {}, which would fall in several parts",
                    print(&id)
                )
                .with_hint("split by a field with one value in each document, such as _id"));
            }
        }
        Ok(())
    }

    async fn count(&self, start: KeyBound<'_>, end: KeyBound<'_>) -> Result<u64> {
        let filter = self.whole.filter_between(&self.range, start, end);
        let mut count = doc! { "count": self.namespace.collection(), "query": filter };
        count.extend(start.or(end).map(|_| ("hint".to_owned(), self.whole.index.name().into())));
        Ok(count_at(&self.conn.command(self.namespace.database(), count).await?, "n").unwrap_or(0))
    }

    /// The keys that follow `skip` others, counting from the first document of the last cut.
    async fn keys(&self, skip: u64, limit: i32) -> Result<Vec<Vec<Bson>>> {
        let (whole, from) = (&self.whole, self.cuts.last());
        let mut find = doc! {
            "find": self.namespace.collection(),
            "hint": whole.index.name(),
            "sort": self.range.key.to_document(),
            "projection": self.range.key.projection(),
            "skip": skip as i64,
            "limit": limit,
        };
        // With no filter at all, the walk never leaves the index.
        match from {
            Some(key) if whole.condition.is_empty() && !whole.index.options.clustered => {
                find.insert("min", whole.index_key(key))
            }
            _ => find.insert(
                "filter",
                whole.filter_between(&self.range, from.map(|key| (&key[..], true)), None),
            ),
        };
        let found = self.conn.first_batch(self.namespace.database(), find).await?;
        found.documents.iter().map(|document| self.range.key.key_of(document)).collect()
    }

    async fn walk(&mut self, count: u64) -> Result<u64> {
        // Through mongos a plain count includes what a moved chunk left behind.
        let total = match self.conn.hello().await?.topology {
            Topology::Sharded => {
                let pipeline =
                    vec![doc! { "$match": &self.whole.condition }, doc! { "$count": "n" }];
                self.conn
                    .read(self.namespace, pipeline)
                    .await?
                    .first()
                    .and_then(|it| count_at(it, "n"))
                    .unwrap_or(0)
            }
            _ => self.count(None, None).await?,
        };
        let mut left = total;
        for parts_left in (2..=count).rev() {
            let mut size = ((left + parts_left / 2) / parts_left).max(1);
            let Ok([before, mut cut]) = <[Vec<Bson>; 2]>::try_from(self.keys(size - 1, 2).await?)
            else {
                break;
            };
            let differs = |(a, b)| {
                crate::query::compare_collated(a, b, self.whole.collated).is_ok_and(|it| it.is_ne())
            };
            // Equal keys share a part, so a cut among them moves to the nearer end of their run.
            if !before.iter().zip(&cut).any(differs) {
                let run = self.count(Some((&cut, true)), Some((&cut, true))).await?;
                let before = self
                    .count(self.cuts.last().map(|key| (&key[..], true)), Some((&cut, false)))
                    .await?;
                self.note_run(&cut, run, total, count);
                let is_end_nearer =
                    before == 0 || (before + run).abs_diff(size) < before.abs_diff(size);
                let next =
                    if is_end_nearer { self.keys(before + run, 1).await?.pop() } else { None };
                (cut, size) = match next {
                    Some(next) => (next, before + run),
                    None if before > 0 => (cut, before),
                    None => break,
                };
            }
            left = left.saturating_sub(size);
            self.cuts.push(cut);
            self.sizes.push(size);
            self.conn.report(total - left, total);
        }
        Ok(total)
    }

    async fn sample(&mut self, count: u64) -> Result<u64> {
        let documents = self.conn.estimated_count(self.namespace).await?;
        let asked = (count * SAMPLES_PER_PART).min(MAX_SAMPLE).min(documents).max(1);
        let pipeline = vec![
            doc! { "$sample": { "size": asked as i64 } },
            doc! { "$match": &self.whole.condition },
            doc! { "$project": self.range.key.projection() },
            doc! { "$sort": self.range.key.to_document() },
        ];
        let rows =
            self.conn.aggregate(self.namespace, pipeline, doc! { "allowDiskUse": true }).await?;
        let keys = rows.iter().map(|row| self.range.key.key_of(row)).collect::<Result<Vec<_>>>()?;
        let scaled = |rows: u64| (rows as f64 * documents as f64 / asked as f64).round() as u64;
        let (mut left, mut size) = (keys.len() as u64, 0);
        let total = scaled(left);
        for run in keys.chunk_by(|a, b| a.iter().zip(b).all(|(a, b)| value::equal(a, b))) {
            let (parts_left, length) = (count - self.cuts.len() as u64, run.len() as u64);
            if size > 0 && parts_left > 1 && (size + length / 2) * parts_left >= left {
                self.cuts.push(run[0].clone());
                self.sizes.push(scaled(size));
                (left, size) = (left - size, 0);
            }
            size += length;
            if length > 1 {
                self.note_run(&run[0], scaled(length), total, count);
            }
        }
        self.findings.push(finding!(
            Info,
            Estimate,
            "the cuts come from a sample, so sizes can be 20% off; no row is lost"
        ));
        Ok(total)
    }

    fn note_run(&mut self, key: &[Bson], run: u64, total: u64, count: u64) {
        let key: Document =
            self.range.key.paths().map(str::to_owned).zip(key.iter().cloned()).collect();
        let finding = finding!(
            Warning,
            DominantKey,
            "{} of {} documents have the key {}, and equal keys share a part",
            thousands(run),
            thousands(total),
            print(&key.into())
        )
        .with_hint("add _id to the key and to its index, or split by _id");
        if run as f64 * count as f64 > 1.25 * total as f64 && !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    fn finish(mut self, count: u64, total: u64) -> Result<Parts> {
        self.sizes.push(total.saturating_sub(self.sizes.iter().sum()));
        let made = self.sizes.len();
        if (made as u64) < count {
            self.findings.push(finding!(Info, FewerParts, "there are only enough distinct keys for {made} of the {count} parts; together they still cover every key"));
        }
        let part = |number: usize| {
            let start = number.checked_sub(1).map(|at| self.cuts[at].clone());
            let range = RangeSpan {
                key: self.range.key.clone(),
                start,
                end: self.cuts.get(number).cloned(),
            };
            Part { span: Span::Range(range), ..self.whole.clone() }
        };
        Ok(Parts {
            parts: (0..made).map(part).collect(),
            sizes: self.sizes,
            findings: self.findings,
        })
    }
}

/// Counts the documents in each of a full set of hash parts, in one pass.
pub(crate) fn count_hash_parts(namespace: &Namespace, parts: Vec<Part>) -> Job<Parts> {
    let namespace = namespace.clone();
    Job::new(|conn| async move {
        let indexes = conn.indexes(&namespace).await?;
        let parts = parts
            .into_iter()
            .map(|part| part.fitted(&namespace, &indexes))
            .collect::<Result<Vec<_>>>()?;
        let mut sizes = vec![0; parts.len()];
        if let Some(Part { span: Span::Hash(hashes), condition, .. }) = parts.first() {
            let hash = doc! { "$toHashedIndexKey": format!("${}", hashes.key) };
            let share = doc! { "$add": [{ "$divide": [hash, 2f64.powi(64)] }, 0.5] };
            let number = doc! { "$floor": { "$multiply": [share, parts.len() as i32] } };
            let pipeline = vec![
                doc! { "$match": condition },
                doc! { "$group": { "_id": number, "n": { "$sum": 1 } } },
            ];
            for group in conn.read(&namespace, pipeline).await? {
                let number = (count_at(&group, "_id").unwrap_or(0) as usize).min(parts.len() - 1);
                sizes[number] += count_at(&group, "n").unwrap_or(0);
            }
        }
        Ok(Parts { parts, sizes, findings: Vec::new() })
    })
}

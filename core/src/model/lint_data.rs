//! Checks a model against the data that is stored under it.

use bson::{Bson, Document, doc};

use crate::{
    code::Code,
    error::Result,
    finding::{Finding, finding, thousands},
    index::{Index, Kind},
    job::{Conn, Job},
    model::{Collection, Model},
    syntax::print_document,
    target::Namespace,
    value::{self, count_at, documents_at},
};

const SAMPLE: i32 = 1000;
/// With fewer values than this, a shard key cannot be spread evenly over even a few shards.
const FEW_VALUES: u64 = 50;

/// [`Model::lint`] for the server's version, and what is wrong with the stored keys: duplicates,
/// arrays, mixed types, and a shard key that cannot spread. It reads each collection in full.
pub fn lint(database: &str, model: &Model) -> Job<Vec<Finding>> {
    let (database, model) = (database.to_owned(), model.clone());
    Job::new(|conn| async move {
        let (version, mut all) = (conn.version().await?, Vec::new());
        for (at, collection) in model.collections().iter().enumerate() {
            conn.report(at as u64, model.collections().len() as u64);
            let namespace = Namespace::new(&database, collection.name());
            let mut findings = collection.lint(version);
            conn.lint_data(&namespace, collection, &mut findings).await?;
            all.extend(findings.into_iter().map(|it| it.in_namespace(collection.name())));
        }
        Ok(all)
    })
}

/// `{k0: "$a", k1: "$b"}`, with a missing field as null, as an index has it.
fn grouping(index: &Index) -> Document {
    let field =
        |(at, path)| (format!("k{at}"), doc! { "$ifNull": [format!("${path}"), null] }.into());
    index.paths().enumerate().map(field).collect()
}

/// A group's key under the index's own paths.
fn shown(index: &Index, group: &Document) -> String {
    let values = group.get_document("_id").into_iter().flat_map(Document::values).cloned();
    crate::report::clipped(
        print_document(&index.paths().map(str::to_owned).zip(values).collect()),
        120,
    )
}

impl Conn {
    async fn scan(
        &self,
        namespace: &Namespace,
        pipeline: Vec<Document>,
        collation: Option<&Bson>,
    ) -> Result<Vec<Document>> {
        let mut options = doc! { "allowDiskUse": true };
        options.extend(collation.map(|it| ("collation".to_owned(), it.clone())));
        self.aggregate(namespace, pipeline, options).await
    }

    /// The finding for the keys that several documents would share in this index.
    pub(crate) async fn duplicates(
        &self,
        namespace: &Namespace,
        index: &Index,
    ) -> Result<Option<Finding>> {
        if index.paths().any(|path| value::check_path(path).is_err()) {
            return Ok(None);
        }
        let mut pipeline = Vec::from_iter(index.partial().map(|filter| doc! { "$match": filter }));
        if index.options.sparse {
            let present: Vec<Document> =
                index.paths().map(|path| doc! { path: { "$exists": true } }).collect();
            pipeline.push(doc! { "$match": { "$or": present } });
        }
        let mut steps: Vec<&str> = index.paths().flat_map(value::steps).collect();
        steps.sort();
        steps.dedup();
        pipeline.extend(steps.iter().map(|path| doc! { "$unwind": { "path": format!("${path}"), "preserveNullAndEmptyArrays": true } }));
        pipeline.extend([
            // A value may repeat within one document's array.
            doc! { "$group": { "_id": grouping(index), "first": { "$min": "$_id" }, "last": { "$max": "$_id" } } },
            doc! { "$match": { "$expr": { "$ne": ["$first", "$last"] } } },
            doc! { "$facet": { "all": [{ "$count": "n" }], "some": [{ "$sort": { "_id": 1 } }, { "$limit": 3 }] } },
        ]);
        let collation = index.options.collation.as_ref().map(|stated| stated.as_document().into());
        let found =
            self.scan(namespace, pipeline, collation.as_ref()).await?.pop().unwrap_or_default();
        let examples: Vec<String> =
            documents_at(&found, "some").map(|group| shown(index, group)).collect();
        Ok(documents_at(&found, "all").find_map(|all| count_at(all, "n")).map(|count| {
            finding!(
                Error,
                DuplicateKeys,
                "{} cannot be unique: {} of its keys have duplicates, such as {}",
                index.name,
                thousands(count),
                examples.join(", ")
            )
            .with_hint("merge or remove those documents; a missing field counts as null")
            .on_index(&index.name)
        }))
    }

    async fn lint_data(
        &self,
        namespace: &Namespace,
        collection: &Collection,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let identity = collection.primary_key.as_ref().map(|primary| {
            Index::on(
                primary.components.iter().map(|path| (path.clone(), Kind::Ascending)).collect(),
            )
        });
        let mut keys: Vec<Index> = collection
            .keys
            .iter()
            .map(|key| collection.index_of_key(key))
            .chain(identity)
            .collect();
        keys.extend(collection.declared.iter().filter(|index| index.options.unique).cloned());
        let built = self.indexes(namespace).await?;
        for key in keys.iter().filter(|key| {
            !key.is_id() && !built.iter().any(|it| it.options.unique && it.holds_same(key))
        }) {
            findings.extend(self.duplicates(namespace, key).await?);
        }
        let mut paths: Vec<&str> =
            keys.iter().chain(&collection.sharded_by).flat_map(Index::paths).collect();
        paths.retain(|path| value::check_path(path).is_ok());
        paths.sort();
        paths.dedup();
        for path in paths {
            let is_sharded =
                collection.sharded_by.iter().flat_map(Index::paths).any(|it| it == path);
            findings.extend(self.types(namespace, path, is_sharded).await?);
        }
        let Some(key) = &collection.sharded_by else { return Ok(()) };
        findings.extend(self.spread(namespace, key).await?);
        let sample = self.in_insertion_order(namespace, collection).await?;
        if let Some(is_monotonic) = is_monotonic(&sample, key) {
            findings.retain(|finding| finding.code != Code::MonotonicShardKey);
            findings.extend(is_monotonic.then(|| {
                finding!(Warning, MonotonicShardKey, "the shard key {} follows the order of insertion, so one shard takes every insert", print_document(&key.key()))
                    .with_hint("hash the key, or start it with a field that spreads inserts")
            }));
        }
        let is_as_declared = |document: &&Document| {
            let mut ordered = (*document).clone();
            collection.primary_key.iter().all(|it| it.tree.put_in_order(&mut ordered).is_ok())
                && value::compare_documents(&ordered, document).is_eq()
        };
        findings.extend(sample.iter().find(|it| !is_as_declared(it)).map(|document| {
            finding!(Warning, BadKeyValue, "a stored key has other fields, or another order, than the model: {}", crate::report::clipped(print_document(document), 120))
                .with_hint("a rewritten query treats such keys differently, so write them back through `stamp`")
        }));
        Ok(())
    }

    async fn types(
        &self,
        namespace: &Namespace,
        path: &str,
        is_sharded: bool,
    ) -> Result<Vec<Finding>> {
        let field = format!("${path}");
        let name = doc! { "$cond": [{ "$isNumber": &field }, "number", { "$type": &field }] };
        let counts = self.scan(namespace, vec![doc! { "$sortByCount": name }], None).await?;
        let counts = counts
            .iter()
            .filter_map(|it| Some((it.get_str("_id").ok()?, thousands(count_at(it, "count")?))));
        let (arrays, others): (Vec<_>, Vec<_>) = counts
            .filter(|(name, _)| !["missing", "null"].contains(name))
            .partition(|(name, _)| *name == "array");
        let arrays = arrays.first().map(|(_, count)| {
            match is_sharded {
                true => finding!(
                    Error,
                    ArrayKey,
                    "`{path}` holds an array in {count} documents, which a shard key cannot"
                ),
                false => finding!(
                    Warning,
                    ArrayKey,
                    "`{path}` holds an array in {count} documents, and each element is a key"
                ),
            }
            .with_hint("store one value there, or choose another key")
        });
        let listed: Vec<String> =
            others.iter().map(|(name, count)| format!("{name} in {count}")).collect();
        let mixed = (others.len() > 1).then(|| {
            finding!(
                Warning,
                MixedTypes,
                "`{path}` has mixed types ({} documents), and a range matches only one",
                listed.join(", ")
            )
            .with_hint("convert them to one type; 1 and \"1\" are different keys")
        });
        Ok(arrays.into_iter().chain(mixed).collect())
    }

    /// One value of a shard key cannot be split between shards.
    async fn spread(&self, namespace: &Namespace, key: &Index) -> Result<Option<Finding>> {
        let pipeline = vec![
            doc! { "$group": { "_id": grouping(key), "n": { "$sum": 1 } } },
            doc! { "$group": { "_id": null, "values": { "$sum": 1 }, "total": { "$sum": "$n" }, "top": { "$max": { "n": "$n", "_id": "$_id" } } } },
        ];
        let found = self.scan(namespace, pipeline, None).await?.pop().unwrap_or_default();
        let [values, total, most] =
            ["values", "total", "top.n"].map(|path| count_at(&found, path).unwrap_or(0));
        let finding = match found.get_document("top") {
            _ if total < 2 * FEW_VALUES => return Ok(None),
            _ if values < FEW_VALUES => {
                finding!(
                    Warning,
                    LowCardinality,
                    "the shard key has only {values} values in {} documents, and one value cannot be split between shards",
                    thousands(total)
                )
            }
            Ok(top) if most * 4 > total => {
                finding!(
                    Warning,
                    DominantKey,
                    "{}% of the documents have the shard key {}, and must stay on one shard",
                    most * 100 / total,
                    shown(key, top)
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(finding.with_hint("add a field with many values to the partition")))
    }

    /// The keys of some documents, oldest first: a sample by its ObjectIds, or else the first stored.
    async fn in_insertion_order(
        &self,
        namespace: &Namespace,
        collection: &Collection,
    ) -> Result<Vec<Document>> {
        let keys: Document =
            collection.key_roots().into_iter().map(|path| (path.to_owned(), 1.into())).collect();
        let pipeline = vec![
            doc! { "$sample": { "size": SAMPLE } },
            doc! { "$project": &keys },
            doc! { "$sort": { "_id": 1 } },
        ];
        let sample = self.read(namespace, pipeline).await?;
        if sample.iter().all(|document| document.get_object_id("_id").is_ok()) {
            return Ok(sample);
        }
        self.read(namespace, vec![doc! { "$limit": SAMPLE }, doc! { "$project": keys }]).await
    }
}

/// Whether nine in ten values set a new high, or a new low. `None` if too few can tell.
fn is_monotonic(sample: &[Document], key: &Index) -> Option<bool> {
    let (path, _) = key.fields.first().filter(|(_, kind)| *kind != Kind::Hashed)?;
    let mut values: Vec<&Bson> =
        sample.iter().filter_map(|document| value::at(document, path)).collect();
    values.dedup_by(|a, b| value::equal(a, b));
    let records = |way: std::cmp::Ordering| {
        let mut record = values[0];
        values
            .iter()
            .filter(|value| {
                value::compare(value, record) == way && {
                    record = value;
                    true
                }
            })
            .count()
    };
    let ways = [std::cmp::Ordering::Greater, std::cmp::Ordering::Less];
    (values.len() >= 20).then(|| ways.into_iter().any(|way| records(way) * 10 >= values.len() * 9))
}

//! From the indexes that a collection has to those that its model calls for, such that a query
//! has an index at every moment in between.

use bson::{Document, doc};

use super::{Change, Collection, Edit, lint::unshardable};
use crate::{
    finding::{Finding, finding},
    index::{Collation, Index, Kind},
    syntax::print_document,
    target::Version,
    value,
};

/// The field that sets a stand-in index apart. No document has it.
const STAND_IN: &str = "_keywise_stand_in";

/// A collection as a server has it.
#[derive(Default)]
pub(crate) struct Deployed {
    pub indexes: Vec<Index>,
    /// The options that it was created with.
    pub options: Document,
    pub shard_key: Option<Index>,
    /// The paths at which an index that starts with the model's shard key holds arrays.
    pub array_paths: Vec<String>,
    /// Whether it is on a cluster, and known not to be sharded yet.
    pub can_shard: bool,
}

impl Deployed {
    pub(crate) fn collation(&self) -> Option<&Document> {
        self.options.get_document("collation").ok()
    }

    /// Whether the server makes this index by itself.
    fn is_automatic(&self, index: &Index) -> bool {
        let series = self.options.get_document("timeseries").ok();
        let fields =
            ["metaField", "timeField"].map(|name| series.and_then(|it| it.get_str(name).ok()));
        index.is_id() || (index.has_default_name() && index.paths().map(Some).eq(fields))
    }
}

impl Collection {
    /// The model's indexes, each with the collation that it would have on this collection.
    pub(crate) fn indexes_on(&self, deployed: &Deployed) -> Vec<Index> {
        let is_sharded = deployed.can_shard || deployed.shard_key.is_some();
        let collated = |index: Index| {
            let must_be_simple = index.is_text()
                || index.count_of(&Kind::Other("2d".into())) > 0
                || (is_sharded
                    && self.sharded_by.as_ref().is_some_and(|key| {
                        index.supports(key)
                            || self
                                .primary_key
                                .iter()
                                .flat_map(|it| it.indexes())
                                .any(|it| it.is_same(&index))
                    }));
            match deployed.collation().filter(|_| index.options.collation.is_none()) {
                Some(_) if must_be_simple => index.with_collation(Collation::simple()),
                Some(inherited) => index.with_collation(Collation::of(inherited.clone())),
                None => index,
            }
        };
        let mut indexes = self.indexes();
        // A multikey index cannot hold a shard key up.
        let is_multikey = |index: &Index| {
            index.paths().any(|path| value::within_any(path, &deployed.array_paths))
        };
        if let Some(key) =
            self.sharded_by.as_ref().filter(|key| is_sharded && !key.is_id() && !is_multikey(key))
            && !indexes.iter().any(|index| index.supports(key) && !is_multikey(index))
        {
            indexes.push(key.clone());
        }
        indexes.into_iter().map(collated).collect()
    }

    pub(crate) fn changes(
        &self,
        wanted: Vec<Index>,
        deployed: &Deployed,
        version: Version,
    ) -> (Vec<Change>, Vec<Finding>) {
        let mut plan = Plan {
            collection: &self.name,
            present: deployed.indexes.clone(),
            spare: deployed.indexes.iter().filter(|index| !index.is_id()).cloned().collect(),
            steps: Vec::new(),
            findings: Vec::new(),
        };
        let key =
            deployed.shard_key.as_ref().or(self.sharded_by.as_ref().filter(|_| deployed.can_shard));
        let refusals: Vec<Finding> =
            wanted.iter().filter_map(|index| unshardable(index, key?, version)).collect();
        // Exact matches first, so that a near one never takes another's index.
        let differing: Vec<Index> =
            wanted.iter().filter(|index| !plan.keep(index)).cloned().collect();
        let missing: Vec<Index> =
            differing.into_iter().filter(|index| !plan.modify(index)).collect();
        missing.into_iter().for_each(|index| plan.create(index));
        plan.findings.extend(refusals);
        plan.shard(self, deployed, version);
        for index in
            std::mem::take(&mut plan.spare).into_iter().filter(|it| !deployed.is_automatic(it))
        {
            match key.filter(|key| {
                index.supports(key) && !key.is_id() && !wanted.iter().any(|it| it.supports(key))
            }) {
                Some(_) => plan.findings.push(
                    finding!(
                        Info,
                        IndexKept,
                        "{} is not in the model, but the shard key needs it",
                        index.name
                    )
                    .on_index(&index.name),
                ),
                None => plan.push(index, Edit::Drop, true),
            }
        }
        (plan.steps, plan.findings)
    }
}

struct Plan<'a> {
    collection: &'a str,
    /// The indexes that exist, or that the steps so far create.
    present: Vec<Index>,
    /// The existing indexes that nothing in the model has claimed.
    spare: Vec<Index>,
    steps: Vec<Change>,
    findings: Vec<Finding>,
}

impl Plan<'_> {
    fn push(&mut self, index: Index, edit: Edit, needs_drop: bool) {
        if matches!(edit, Edit::Create) {
            self.present.push(index.clone());
        }
        self.steps.push(Change { collection: self.collection.to_owned(), index, edit, needs_drop });
    }

    fn claim(&mut self, fits: impl Fn(&Index) -> bool) -> Option<Index> {
        self.spare.iter().position(fits).map(|at| self.spare.remove(at))
    }

    fn keep(&mut self, wanted: &Index) -> bool {
        let Some(live) = self.claim(|live| live.is_same(wanted)) else { return false };
        if live.name != wanted.name && !wanted.has_default_name() {
            self.findings.push(
                finding!(
                    Info,
                    IndexKept,
                    "{} exists under the name {}, and the server cannot rename an index",
                    wanted.name,
                    live.name
                )
                .with_hint("use that name in the model and in hints")
                .on_index(&live.name),
            );
        }
        true
    }

    /// `collMod` sets a TTL, hides, and makes unique. It takes neither a TTL nor `unique` away.
    fn modify(&mut self, wanted: &Index) -> bool {
        let reaches = |live: &Index| {
            live.holds_same(wanted)
                && live.options.unique <= wanted.options.unique
                && live.ttl().is_some() <= wanted.ttl().is_some()
        };
        let alike =
            self.claim(|live| reaches(live) && live.options.unique == wanted.options.unique);
        let Some(live) = alike.or_else(|| self.claim(reaches)) else { return false };
        let mut settings = Document::new();
        if live.ttl() != wanted.ttl() {
            settings.insert("expireAfterSeconds", wanted.ttl());
        }
        if live.options.hidden != wanted.options.hidden {
            settings.insert("hidden", wanted.options.hidden);
        }
        if !settings.is_empty() {
            self.push(live.clone(), Edit::Set(settings), false);
        }
        if live.options.unique != wanted.options.unique {
            self.push(live, Edit::MakeUnique, false);
        }
        true
    }

    fn create(&mut self, wanted: Index) {
        let cannot_coexist = |live: &Index| {
            (live.is_text() && wanted.is_text())
                || (live.holds_same(&wanted) && live.options.unique == wanted.options.unique)
        };
        let has_its_name = |live: &Index| {
            live.name == wanted.name && !wanted.has_default_name() && wanted.is_plain()
        };
        let Some(old) = self.claim(cannot_coexist).or_else(|| self.claim(has_its_name)) else {
            return self.push(wanted.named_apart(self.present.iter()), Edit::Create, false);
        };
        // The old one must go first. Meanwhile a stand-in serves queries, and keeps uniqueness.
        let stand_in = (wanted.is_plain() && wanted.fields.len() < Index::MAX_FIELDS).then(|| {
            let fields = [&wanted.fields[..], &[(STAND_IN.to_owned(), Kind::Ascending)]].concat();
            let mut stand_in = Index { options: wanted.options.clone(), ..Index::on(fields) };
            stand_in.options.ttl = None;
            stand_in
        });
        match stand_in {
            Some(stand_in) if self.present.iter().any(|it| it.is_same(&stand_in)) => {}
            Some(stand_in) => {
                self.spare.push(stand_in.clone());
                self.push(stand_in, Edit::Create, true);
            }
            None => self.findings.push(
                finding!(Warning, IndexGap, "the server cannot hold {} beside its replacement, so its queries have no index until that is built", old.name)
                    .with_hint("allow drops at a quiet time")
                    .on_index(&old.name),
            ),
        }
        self.present.retain(|index| index.name != old.name);
        self.push(old, Edit::Drop, true);
        self.push(wanted.named_apart(self.present.iter()), Edit::Create, true);
    }

    fn shard(&mut self, model: &Collection, deployed: &Deployed, version: Version) {
        match (&model.sharded_by, &deployed.shard_key) {
            (Some(wanted), Some(live)) if wanted.fields != live.fields => {
                let [wanted_key, live_key] = [wanted, live].map(|key| print_document(&key.key()));
                let command = if wanted.fields.starts_with(&live.fields) {
                    "refineCollectionShardKey"
                } else {
                    "reshardCollection"
                };
                self.findings.push(
                    finding!(
                        Error,
                        ShardKeyDiffers,
                        "it is sharded by {live_key}, and the model says {wanted_key}"
                    )
                    .with_hint(format!("change the model, or run {command} yourself")),
                );
            }
            (Some(key), None) if deployed.can_shard => {
                let mut options = doc! { "unique": model.primary_key.as_ref().is_some_and(|it| it.shards_unique()) };
                if deployed.collation().is_some() {
                    options.insert("collation", Collation::simple().into_document());
                }
                // A unique index that is not in the model may stand in the way.
                while let Some(index) =
                    self.claim(|index| unshardable(index, key, version).is_some())
                {
                    self.push(index, Edit::Drop, true);
                }
                let waits = self.steps.iter().any(|step| {
                    step.needs_drop
                        && (step.index.supports(key)
                            || unshardable(&step.index, key, version).is_some())
                });
                self.push(key.clone(), Edit::Shard(options), waits);
            }
            _ => {}
        }
    }
}

//! What is wrong with a model, as far as that shows without its data.

use super::{Collection, Model};
use crate::{
    finding::{Finding, finding},
    index::{Index, Kind, Needs, redundant_among},
    syntax::print_document,
    target::Version,
};

impl Model {
    /// What this version of the server would refuse, or would do badly.
    /// [`lint`](crate::lint) checks the stored data too.
    pub fn lint(&self, version: Version) -> Vec<Finding> {
        self.collections.iter().flat_map(|collection| collection.lint(version)).collect()
    }
}

impl Collection {
    pub(crate) fn lint(&self, version: Version) -> Vec<Finding> {
        let indexes = self.indexes();
        let on_id: Vec<Index> = self.stated().filter(Index::is_id).collect();
        let mut findings: Vec<Finding> =
            indexes.iter().chain(&on_id).flat_map(|index| index.refusals(version)).collect();
        findings.extend(conflicts(&indexes));
        if let Some(key) = &self.sharded_by {
            findings.extend(indexes.iter().filter_map(|index| unshardable(index, key, version)));
            findings.extend(self.sharding_costs(key, version));
        }
        let needs = Needs { shard_key: self.sharded_by.as_ref(), ..Needs::default() };
        findings.extend(redundant_among(&indexes, &needs).into_iter().map(|(short, long)| {
            finding!(Warning, RedundantIndex, "{} does all that {} does", long.name, short.name)
                .on_index(&short.name)
                .with_hint("remove it, unless a query hints it or the longer index holds arrays")
        }));
        findings.into_iter().map(|finding| finding.in_namespace(&self.name)).collect()
    }

    fn sharding_costs(&self, key: &Index, version: Version) -> Vec<Finding> {
        let (shown, mut findings) = (print_document(&key.key()), Vec::new());
        if version < Version(4, 4) {
            findings.push(
                finding!(
                    Warning,
                    KeySizeLimit,
                    "MongoDB {version} limits a value of the shard key {shown} to 512 bytes"
                )
                .with_hint("keep the key's values short, or upgrade to 4.4"),
            );
        }
        match key.fields.first() {
            Some((path, Kind::Hashed)) => findings.push(
                finding!(
                    Info,
                    HashedRanges,
                    "`{path}` is hashed, so a range or a sort on it reaches every shard"
                )
                .with_hint("use a ranged key if such queries are common"),
            ),
            Some((path, _)) if self.looks_monotonic(path) => findings.push(
                finding!(
                    Warning,
                    MonotonicShardKey,
                    "`{path}` looks like a time or a counter, and then one shard takes every insert"
                )
                .with_hint("hash the key, or start it with a field that spreads inserts"),
            ),
            _ => {}
        }
        if self
            .primary_key
            .as_ref()
            .is_some_and(|it| it.hashed && !it.unique && it.components != ["_id"])
        {
            findings.push(
                finding!(
                    Warning,
                    HashedNotUnique,
                    "a hashed index cannot be unique, so two documents can share the primary key"
                )
                .with_hint("set `unique = true`, which adds a ranged unique index"),
            );
        }
        let weakened =
            self.keys.iter().map(|it| self.index_of_key(it)).filter(|it| !it.options.unique);
        findings.extend(weakened.map(|index| {
            finding!(Warning, KeyNotUnique, "the key {} is indexed but not unique: a cluster sharded by {shown} cannot enforce it", braced(index.paths()))
                .with_hint(remedy(&index, key))
                .on_index(&index.name)
        }));
        findings
    }

    fn looks_monotonic(&self, path: &str) -> bool {
        let name = path.rsplit('.').next().unwrap_or(path);
        let names =
            ["_id", "ts", "time", "date", "timestamp", "created", "seq", "sequence", "counter"];
        self.time.as_ref().is_some_and(|time| time.field() == path)
            || self.declared.iter().any(|index| index.ttl().is_some() && index.paths().eq([path]))
            || names.contains(&name.to_lowercase().as_str())
            || ["_at", "At", "_time", "_date"].iter().any(|ending| name.ends_with(ending))
    }
}

/// What the server refuses of several indexes together.
fn conflicts(indexes: &[Index]) -> Vec<Finding> {
    let mut findings = Vec::new();
    if indexes.len() >= Index::MAX_COUNT {
        findings.push(
            finding!(
                Error,
                IndexRefused,
                "there are {} indexes with `_id_`, and the server allows {}",
                indexes.len() + 1,
                Index::MAX_COUNT
            )
            .with_hint("let queries share compound indexes; `keywise advise` finds the fewest"),
        );
    }
    for (at, index) in indexes.iter().enumerate() {
        let clash = |earlier: &Index| match () {
            () if earlier.name == index.name => Some(("has the same name", "rename one")),
            () if earlier.is_text() && index.is_text() => {
                Some(("is a text index too", "merge their fields into one"))
            }
            () if earlier.holds_same(index) && earlier.options.unique == index.options.unique => {
                Some(("differs only in its TTL or in being hidden", "keep one"))
            }
            () => None,
        };
        findings.extend(indexes[..at].iter().find_map(|earlier| {
            let (reason, remedy) = clash(earlier)?;
            Some(
                finding!(
                    Error,
                    IndexRefused,
                    "the server refuses {} beside {}, which {reason}",
                    index.name,
                    earlier.name
                )
                .with_hint(remedy)
                .on_index(&index.name),
            )
        }));
    }
    findings
}

/// Why a collection that is sharded by `key` cannot have this index.
pub(super) fn unshardable(index: &Index, key: &Index, version: Version) -> Option<Finding> {
    let (name, shown) = (&index.name, print_document(&key.key()));
    let finding = match () {
        () if !index.options.unique || index.is_id() => return None,
        () if !index.is_enforceable_under(key) => {
            finding!(Error, UniqueNotShardable, "{name} is unique but does not start with the shard key {shown}, so a cluster refuses it")
                .with_hint(remedy(index, key))
        }
        () if index.collation().is_some() && version >= Version(7, 0) => {
            finding!(Error, UniqueNotShardable, "{name} is unique and has a collation, which a sharded collection refuses")
                .with_hint("give it the simple collation; to ignore case, index a derived `lower` field")
        }
        () => return None,
    };
    Some(finding.on_index(name))
}

fn remedy(index: &Index, key: &Index) -> String {
    let rest = index.paths().filter(|path| !key.paths().any(|it| it == *path));
    let per = Vec::from_iter(key.paths()).join(" and ");
    format!("declare {} instead, which is unique per {per} only", braced(key.paths().chain(rest)))
}

fn braced<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    format!("{{{}}}", Vec::from_iter(paths).join(", "))
}

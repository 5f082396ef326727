//! What is wrong with a model, as far as that shows without its data.

use super::{Collection, Model, PrimaryKey};
use crate::{
    finding::{Finding, finding},
    index::{Index, Kind, Needs, redundant_among},
    syntax::print_document,
    target::Version,
};

/// Before this version, a value of a shard key could take at most 512 bytes.
const SHARD_KEYS_OF_ANY_SIZE: Version = Version(4, 4);
/// From this version, a sharded collection refuses a unique index that has a collation.
const NO_COLLATED_UNIQUE: Version = Version(7, 0);

/// What people call a field that only grows.
const GROWING_NAMES: [&str; 9] =
    ["_id", "ts", "time", "date", "timestamp", "created", "seq", "sequence", "counter"];
const GROWING_ENDINGS: [&str; 4] = ["_at", "At", "_time", "_date"];

impl Model {
    /// What this version of the server would refuse, or would do badly.
    ///
    /// [`lint`](crate::lint) checks the stored data too.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\ncollections.logs.shard_key = ['ts']")?;
    /// let findings = model.lint(keywise::Version::default());
    /// assert_eq!(findings[0].code, keywise::Code::MonotonicShardKey);
    /// # Ok::<(), keywise::Error>(())
    /// ```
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
        for (short, long) in redundant_among(&indexes, &needs) {
            findings.push(
                finding!(
                    Warning,
                    RedundantIndex,
                    "{} does all that {} does",
                    long.name,
                    short.name
                )
                .on_index(&short.name)
                .with_hint("remove it, unless a query hints it or the longer index holds arrays"),
            );
        }
        findings.into_iter().map(|finding| finding.in_namespace(&self.name)).collect()
    }

    fn sharding_costs(&self, key: &Index, version: Version) -> Vec<Finding> {
        let shown = print_document(&key.key());
        let mut findings = Vec::new();
        if version < SHARD_KEYS_OF_ANY_SIZE {
            findings.push(
                finding!(
                    Warning,
                    KeySizeLimit,
                    "MongoDB {version} limits a value of the shard key {shown} to 512 bytes"
                )
                .with_hint("keep the key's values short, or upgrade to 4.4"),
            );
        }
        if let Some(finding) = self.cost_of_first_field(key) {
            findings.push(finding);
        }
        if self.primary_key.as_ref().is_some_and(PrimaryKey::allows_duplicates) {
            findings.push(
                finding!(
                    Warning,
                    HashedNotUnique,
                    "a hashed index cannot be unique, so two documents can share the primary key"
                )
                .with_hint("set `unique = true`, which adds a ranged unique index"),
            );
        }
        for index in self.keys.iter().map(|paths| self.index_of_key(paths)) {
            if !index.options.unique {
                findings.push(not_unique(&index, key));
            }
        }
        findings
    }

    /// The first field of a shard key decides where inserts and ranges go.
    fn cost_of_first_field(&self, key: &Index) -> Option<Finding> {
        let (path, kind) = key.fields.first()?;
        if *kind == Kind::Hashed {
            let finding = finding!(
                Info,
                HashedRanges,
                "`{path}` is hashed, so a range or a sort on it reaches every shard"
            );
            return Some(finding.with_hint("use a ranged key if such queries are common"));
        }
        if !self.looks_monotonic(path) {
            return None;
        }
        let finding = finding!(
            Warning,
            MonotonicShardKey,
            "`{path}` looks like a time or a counter, and then one shard takes every insert"
        );
        Some(finding.with_hint("hash the key, or start it with a field that spreads inserts"))
    }

    fn looks_monotonic(&self, path: &str) -> bool {
        self.time.as_ref().is_some_and(|time| time.field() == path)
            || self.declared.iter().any(|index| index.ttl().is_some() && index.paths().eq([path]))
            || looks_like_a_time_or_counter(path)
    }
}

pub(crate) fn looks_like_a_time_or_counter(path: &str) -> bool {
    let name = path.rsplit('.').next().unwrap_or(path);
    GROWING_NAMES.contains(&name.to_lowercase().as_str())
        || GROWING_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn not_unique(index: &Index, shard_key: &Index) -> Finding {
    let paths = braced(index.paths());
    let shown = print_document(&shard_key.key());
    finding!(
        Warning,
        KeyNotUnique,
        "the key {paths} is indexed but not unique: a cluster sharded by {shown} cannot enforce it"
    )
    .with_hint(remedy(index, shard_key))
    .on_index(&index.name)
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
    for (position, index) in indexes.iter().enumerate() {
        if let Some(finding) = indexes[..position].iter().find_map(|earlier| clash(earlier, index))
        {
            findings.push(finding);
        }
    }
    findings
}

/// Why the server refuses `index` once it has `earlier`.
fn clash(earlier: &Index, index: &Index) -> Option<Finding> {
    let refusal = |reason: &str| {
        let (name, other) = (&index.name, &earlier.name);
        finding!(Error, IndexRefused, "the server refuses {name} beside {other}, which {reason}")
            .on_index(name)
    };
    if earlier.name == index.name {
        Some(refusal("has the same name").with_hint("rename one"))
    } else if earlier.is_text() && index.is_text() {
        Some(refusal("is a text index too").with_hint("merge their fields into one"))
    } else if earlier.holds_same(index) && earlier.options.unique == index.options.unique {
        Some(refusal("differs only in its TTL or in being hidden").with_hint("keep one"))
    } else {
        None
    }
}

/// Why a collection that is sharded by `key` cannot have this index.
pub(crate) fn unshardable(index: &Index, key: &Index, version: Version) -> Option<Finding> {
    if !index.options.unique || index.is_id() {
        return None;
    }
    let name = &index.name;
    let refusal = |reason: &str| {
        finding!(Error, UniqueNotShardable, "{name} is unique {reason}").on_index(name)
    };
    // A cluster takes any index that starts with `_id`, and keeps it unique on each shard.
    if !index.is_enforceable_under(key) && index.paths().next() != Some("_id") {
        let shown = print_document(&key.key());
        let reason =
            format!("but does not start with the shard key {shown}, so a cluster refuses it");
        Some(refusal(&reason).with_hint(remedy(index, key)))
    } else if index.collation().is_some() && version >= NO_COLLATED_UNIQUE {
        let hint = "give it the simple collation; to ignore case, index a derived `lower` field";
        Some(refusal("and has a collation, which a sharded collection refuses").with_hint(hint))
    } else {
        None
    }
}

fn remedy(index: &Index, key: &Index) -> String {
    let of_key: Vec<&str> = key.paths().collect();
    let rest = index.paths().filter(|path| !of_key.contains(path));
    let widened = braced(key.paths().chain(rest));
    format!("declare {widened} instead, which is unique per {} only", of_key.join(" and "))
}

fn braced<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    format!("{{{}}}", Vec::from_iter(paths).join(", "))
}

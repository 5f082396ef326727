//! Indexes that another makes unnecessary. A prefix is not enough: any doubt keeps the index.

use super::{Index, Kind, same_collation};
use crate::{
    finding::{Finding, finding},
    value,
};

/// What is known of a collection beyond its index list.
#[derive(Default)]
pub(crate) struct Needs<'a> {
    pub shard_key: Option<&'a Index>,
    /// The paths that hold arrays.
    pub array_paths: &'a [String],
    /// The names of the indexes that queries hint.
    pub hinted: &'a [String],
}

/// A finding for each index whose work another of the list does. All of them can go together.
///
/// A list does not show hints, arrays or the shard key, so hide an index before dropping it.
///
/// ```
/// use keywise::{Index, bson::doc};
/// let indexes = [Index::try_from(doc! { "a": 1 })?, Index::try_from(doc! { "a": 1, "b": 1 })?];
/// assert_eq!(keywise::redundant(&indexes)[0].index.as_deref(), Some("a_1"));
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn redundant(indexes: &[Index]) -> Vec<Finding> {
    let describe = |(short, long): (&Index, &Index)| {
        finding!(Warning, RedundantIndex, "{} does all that {} does", long.name, short.name)
            .on_index(&short.name)
            .with_hint("hide it first, and drop it if nothing slows down or hints it")
    };
    redundant_among(indexes, &Needs::default()).into_iter().map(describe).collect()
}

/// Each redundant index, with an index that stays and does its work.
pub(crate) fn redundant_among<'a>(
    indexes: &'a [Index],
    needs: &Needs,
) -> Vec<(&'a Index, &'a Index)> {
    let replaces =
        |long: usize, short: usize| long != short && indexes[long].replaces(&indexes[short], needs);
    // Of two that replace each other, the first stays.
    let beats = |long, short| replaces(long, short) && (long < short || !replaces(short, long));
    let all = 0..indexes.len();
    let is_unbeaten = |short: &usize| !all.clone().any(|long| beats(long, *short));
    let staying: Vec<usize> = all.clone().filter(is_unbeaten).collect();
    let mut redundant = Vec::new();
    for short in all {
        if let Some(long) = staying.iter().find(|long| beats(**long, short)) {
            redundant.push((&indexes[short], &indexes[*long]));
        }
    }
    redundant
}

impl Index {
    pub(crate) fn replaces(&self, short: &Index, needs: &Needs) -> bool {
        let Some(further) = self.fields.get(short.fields.len()..) else { return false };
        // A multikey index reads a key for each element, where the short one reads one.
        let multiplies = further.iter().any(|(path, _)| value::within_any(path, needs.array_paths));
        let keeps_unique = self.options.unique && further.is_empty();
        let has_own_duty = short.is_id()
            || short.ttl().is_some()
            || short.options.prepare_unique
            || (short.options.unique && !keeps_unique)
            || needs.hinted.contains(&short.name)
            || needs.shard_key.is_some_and(|key| short.supports(key) && !self.supports(key));
        (self.starts_like(short, Kind::clone) || self.starts_like(short, Kind::reversed))
            && self.is_plain()
            && self.is_usable()
            && self.options.sparse == short.options.sparse
            && self.same_partial(short)
            && same_collation(self.collation(), short.collation())
            && !multiplies
            && !has_own_duty
    }

    /// Whether its first fields are those of `short`, once each of those is turned by `turn`.
    fn starts_like(&self, short: &Index, turn: fn(&Kind) -> Kind) -> bool {
        let mut pairs = self.fields.iter().zip(&short.fields);
        pairs.all(|((path, kind), (short_path, short_kind))| {
            path == short_path && *kind == turn(short_kind)
        })
    }
}

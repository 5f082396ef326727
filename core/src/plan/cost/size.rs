//! How large an index would be.
//!
//! WiredTiger stores only what differs from the key before. So a field takes room only in the keys
//! where it, or a field before it, changes, and a leading field with few values costs next to nothing.

use std::rc::Rc;

use bson::Bson;

use super::{Estimator, Table, price::GUESSED_ELEMENTS, selection::Selection};
use crate::{index::Index, value};

/// Each key ends with its document's record id, and has a header in its page.
const BYTES_PER_KEY: f64 = 5.5;
/// The blocks that even an empty index takes.
const LEAST_BYTES: f64 = 20_480.0;
/// With no sample, a value is taken to be as long as an ObjectId.
const GUESSED_VALUE_BYTES: f64 = 13.0;
/// Of the first field that differs from the key before, this share is the same all the same, as the
/// high bytes of two close dates are.
const SHARED_START: f64 = 0.4;

/// The values that a document has under a wildcard's root, each of which is a key.
struct Leaves {
    count: f64,
    bytes: f64,
}

fn wildcard_root(index: &Index) -> Option<&str> {
    index.paths().find_map(|path| path.strip_suffix(".$**"))
}

impl<'a> Table<'a> {
    /// The keys that an index has for each document of the collection. A partial one has under 1.
    pub(crate) fn keys_per_document(&'a self, index: &Index, array_paths: &[String]) -> f64 {
        match wildcard_root(index) {
            Some(root) => self.leaves_under(root).count,
            None => self.keys_in(index, &self.held_by(index), array_paths) / self.total.max(1.0),
        }
    }

    /// The bytes of a key for `path`, in a document that has one.
    pub(crate) fn key_bytes_at(&self, path: &str) -> f64 {
        if self.rows_with(path) == 0 {
            GUESSED_VALUE_BYTES
        } else {
            self.column(path).mean_key_bytes(key_bytes)
        }
    }

    fn held_by(&'a self, index: &Index) -> Selection {
        let estimator = Estimator::of_table(self);
        let mut parts = self.parts_of_partial(index);
        if index.options.sparse {
            parts.push(Rc::new(estimator.having_any(&Vec::from_iter(index.paths()))));
        }
        estimator.all(&parts)
    }

    fn keys_in(&self, index: &Index, held: &Selection, array_paths: &[String]) -> f64 {
        let arrays = index.paths().filter(|path| value::within_any(path, array_paths));
        held.count * arrays.map(|path| self.keys_each(path, held)).fold(1.0, f64::max)
    }

    pub(crate) fn bytes_of(&'a self, index: &Index, array_paths: &[String]) -> f64 {
        if let Some(root) = wildcard_root(index) {
            let Leaves { count, bytes } = self.leaves_under(root);
            return LEAST_BYTES
                + self.total * (count * BYTES_PER_KEY + bytes * (1.0 - SHARED_START));
        }
        let (paths, held) = (Vec::from_iter(index.paths()), self.held_by(index));
        let keys = self.keys_in(index, &held, array_paths);
        let (mut bytes, mut changes_before) = (keys * BYTES_PER_KEY, 0.0);
        for length in 1..=paths.len() {
            let changes = self
                .distinct(&paths[..length], &held)
                .clamp(changes_before, keys.max(changes_before));
            let whole_values = changes_before + (changes - changes_before) * (1.0 - SHARED_START);
            bytes += whole_values * self.value_bytes(paths[length - 1], &held);
            changes_before = changes;
        }
        LEAST_BYTES + bytes
    }

    fn leaves_under(&self, root: &str) -> Leaves {
        if !self.knows(root) || self.rows().is_empty() {
            return Leaves {
                count: GUESSED_ELEMENTS,
                bytes: GUESSED_ELEMENTS * GUESSED_VALUE_BYTES,
            };
        }
        let mut leaves = Vec::new();
        for stored in self.rows().iter().filter_map(|row| value::at(row, root)) {
            add_leaves(stored, &mut leaves);
        }
        let rows = self.rows().len() as f64;
        Leaves {
            count: leaves.len() as f64 / rows,
            bytes: leaves.into_iter().map(key_bytes).sum::<f64>() / rows,
        }
    }

    fn keys_each(&self, path: &str, held: &Selection) -> f64 {
        if !self.knows(path) || held.rows.len() == 0 {
            return GUESSED_ELEMENTS;
        }
        let column = self.column(path);
        held.rows.iter().map(|row| column.ranks(row).len()).sum::<usize>() as f64
            / held.rows.len() as f64
    }

    fn distinct(&'a self, paths: &[&str], held: &Selection) -> f64 {
        match self.guesses() {
            Some(guesses) => paths.iter().map(|path| 1.0 / guesses.share_of_value(path)).product(),
            None if paths.iter().all(|path| self.knows(path)) => {
                Estimator::of_table(self).distinct(paths, held)
            }
            None => held.count,
        }
    }

    /// The mean size of a path's key among the held documents. A missing value takes one byte.
    fn value_bytes(&self, path: &str, held: &Selection) -> f64 {
        if !self.knows(path) || held.rows.len() == 0 {
            return GUESSED_VALUE_BYTES;
        }
        let column = self.column(path);
        let present = column.present.and(&held.rows).len() as f64 / held.rows.len() as f64;
        present * column.mean_key_bytes(key_bytes) + (1.0 - present)
    }
}

fn add_leaves<'v>(stored: &'v Bson, leaves: &mut Vec<&'v Bson>) {
    match stored {
        Bson::Document(fields) => fields.values().for_each(|field| add_leaves(field, leaves)),
        Bson::Array(items) => items.iter().for_each(|item| add_leaves(item, leaves)),
        leaf => leaves.push(leaf),
    }
}

/// About what the server's key format takes for a value, with its type.
fn key_bytes(stored: &Bson) -> f64 {
    let payload = match stored {
        Bson::Null | Bson::Undefined | Bson::Boolean(_) | Bson::MinKey | Bson::MaxKey => 0.0,
        Bson::String(text) | Bson::Symbol(text) => text.len() as f64 + 1.0,
        Bson::Binary(binary) => binary.bytes.len() as f64 + 2.0,
        Bson::ObjectId(_) => 12.0,
        Bson::Document(fields) => {
            fields.iter().map(|(name, field)| name.len() as f64 + 2.0 + key_bytes(field)).sum()
        }
        Bson::Array(items) => items.iter().map(key_bytes).sum(),
        // A whole number takes only the bytes that it needs.
        other => value::integer(other).map_or(8.0, |whole| {
            (f64::from(u64::BITS - whole.unsigned_abs().leading_zeros() + 1) / 8.0).ceil()
        }),
    };
    1.0 + payload
}

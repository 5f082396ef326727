//! Where the planners of MongoDB 6.0, 7.0, 8.0 and 8.3 differ.

use crate::target::Version;

#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// A sparse index serves `{$gte: null}`, and loses the documents that lack the field.
    pub sparse_serves_null_ranges: bool,
    /// A test that is the partial filter itself needs no look at the document.
    pub trusts_partial_filter: bool,
    pub collated_serves_patterns: bool,
    /// An equality with null also reads the keys of `undefined`, which makes it two scans.
    pub null_is_two_values: bool,
    /// An `$in` with no values is seen to match nothing, even with no index on its field.
    pub skips_empty_lists: bool,
    /// An equality that wants one document takes a short cut past the planner.
    pub has_express: bool,
    /// An index serves `{$ne: null}` on an array's field inside `$elemMatch`.
    pub excludes_null_elements: bool,
    pub indexes_expr_lists: bool,
}

impl Rules {
    pub(super) fn of(version: Version) -> Rules {
        let since = |major, minor| version >= Version(major, minor);
        Rules {
            sparse_serves_null_ranges: !since(7, 0),
            trusts_partial_filter: since(7, 0),
            collated_serves_patterns: !since(8, 0),
            null_is_two_values: !since(8, 0),
            skips_empty_lists: since(8, 0),
            has_express: since(8, 0),
            excludes_null_elements: !since(8, 0) || since(8, 3),
            indexes_expr_lists: since(8, 3),
        }
    }
}

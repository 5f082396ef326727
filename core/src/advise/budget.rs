//! The bounds on the new indexes, over all collections.

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Budget {
    pub indexes: Option<u64>,
    pub bytes: Option<u64>,
}

impl Budget {
    pub(super) fn is_set(&self) -> bool {
        self.indexes.is_some() || self.bytes.is_some()
    }
}

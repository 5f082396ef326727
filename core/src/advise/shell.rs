//! The mongosh commands of a piece of advice. Each names its database, since a log may span many.

use crate::{
    index::Index,
    syntax::{on_namespace, print},
    target::Namespace,
};

/// A call of a method that takes an index's name, such as `hideIndex`.
pub(crate) fn by_name(namespace: &Namespace, method: &str, index: &Index) -> String {
    format!("{}.{method}({})", on_namespace(namespace), print(&index.name().into()))
}

pub(crate) fn create(namespace: &Namespace, index: &Index) -> String {
    index.create_command_on(&on_namespace(namespace))
}

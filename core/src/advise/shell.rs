//! The mongosh commands of a piece of advice. Each names its database, since a log may span many.

use crate::{
    index::Index,
    syntax::{fits_an_object, print, print_document},
    target::Namespace,
};

fn on(namespace: &Namespace) -> String {
    let database = print(&namespace.database().into());
    let collection = print(&namespace.collection().into());
    format!("db.getSiblingDB({database}).getCollection({collection})")
}

/// A call of a method that takes an index's name, such as `hideIndex`.
pub(super) fn by_name(namespace: &Namespace, method: &str, index: &Index) -> String {
    format!("{}.{method}({})", on(namespace), print(&index.name().into()))
}

pub(super) fn create(namespace: &Namespace, index: &Index) -> String {
    let on = on(namespace);
    // mongosh's `createIndex` takes no Map, and an object would reorder this key.
    if !fits_an_object(&index.key()) {
        let spec = print_document(&index.to_document());
        return format!("{on}.runCommand(\"createIndexes\", {{ indexes: [{spec}] }})");
    }
    let mut options = index.options.to_document();
    if !index.has_default_name() {
        options.insert("name", index.name());
    }
    let mut arguments = vec![print_document(&index.key())];
    if !options.is_empty() {
        arguments.push(print_document(&options));
    }
    format!("{on}.createIndex({})", arguments.join(", "))
}

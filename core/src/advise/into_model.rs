//! Writes advice into a model file, so that `diff` and `apply` finish the job.

use std::collections::BTreeSet;

use super::{Advice, Proposal};
use crate::{
    error::{Result, error},
    index::Index,
    model::{Amendment, Model},
    target::Namespace,
};

/// A collection as it was when the advice was given.
#[derive(Clone, Debug)]
pub(crate) struct Existing {
    pub namespace: Namespace,
    pub indexes: Vec<Index>,
    pub shard_key: Option<Index>,
}

impl Advice {
    /// The model with this advice in it, and all its comments. With `None` it is a new model.
    ///
    /// The indexes to build are added, and those to drop are marked as hidden. So that `apply` drops
    /// nothing, each collection that changes also gets the existing indexes that the model lacks.
    /// Where those are not known, a comment says so.
    ///
    /// Fails with [`Code::BadArgument`](crate::Code::BadArgument) if the advice is for several
    /// databases, since a model is of one.
    ///
    /// ```
    /// let mut workload = keywise::Workload::new();
    /// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
    /// workload.end_file()?;
    /// let mut catalog = keywise::Catalog::default();
    /// catalog.insert("shop.orders", Vec::new());
    /// let model = keywise::advise(&workload, &catalog)?.to_model(None)?;
    /// assert!(model.to_toml().contains(r#"{ fields = ["to"] }"#));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_model(&self, model: Option<&Model>) -> Result<Model> {
        into_model(&self.into(), &self.existing, model)
    }
}

/// A log alone does not show the existing indexes, and `apply --drop` removes what a model lacks.
fn with_caution(model: &Model) -> Result<Model> {
    const CAUTION: &str = "# A log alone gave some of these indexes, so the server may have others \
        that `apply --drop` would remove.";
    let text = model.to_toml();
    if text.contains(CAUTION) {
        return Ok(model.clone());
    }
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Model::parse(&format!("{text}{end}{CAUTION}{end}"))
}

pub(super) fn into_model(
    proposal: &Proposal,
    existing: &[Existing],
    model: Option<&Model>,
) -> Result<Model> {
    let namespaces: BTreeSet<&Namespace> = proposal.namespaces().collect();
    let databases: BTreeSet<&str> =
        namespaces.iter().map(|namespace| namespace.database()).collect();
    if databases.len() > 1 {
        let names = Vec::from_iter(databases).join(", ");
        return Err(error!(
            BadArgument,
            "a model is of one database, and this advice is for {names}"
        )
        .with_hint("advise on one database at a time"));
    }
    let mut model = model.cloned().map_or_else(|| Model::parse("version = 1\n"), Ok)?;
    for namespace in namespaces {
        let named = |list: &[(Namespace, String)]| -> Vec<String> {
            list.iter().filter(|(own, _)| own == namespace).map(|(_, name)| name.clone()).collect()
        };
        let known = existing.iter().find(|known| known.namespace == *namespace);
        let is_unknown = known.is_none() && model.collection(namespace.collection()).is_err();
        let new = proposal.create.iter().filter(|(own, _)| own == namespace);
        model = model.amended(&Amendment {
            collection: namespace.collection(),
            existing: known.map_or(&[], |known| &known.indexes),
            shard_key: known.and_then(|known| known.shard_key.as_ref()),
            add: new.map(|(_, index)| index.clone()).collect(),
            hide: named(&proposal.drop),
            unhide: named(&proposal.unhide),
        })?;
        if is_unknown {
            model = with_caution(&model)?;
        }
    }
    Ok(model)
}

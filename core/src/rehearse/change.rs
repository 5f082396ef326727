//! Fits a proposal to the source as it is, before anything is copied.

use super::build::{Original, Originals};
use crate::{
    advise::Proposal,
    error::{Result, error},
    index::{Collation, Index},
    job::Storage,
    model::Deployed,
    target::Namespace,
};

/// The proposal with its model turned into single steps, and less the indexes that exist already.
///
/// It fails if the proposal names a collection or an index that the source lacks.
pub(super) fn settled(
    mut proposal: Proposal,
    database: Option<&str>,
    originals: &Originals,
) -> Result<Proposal> {
    for namespace in proposal.namespaces() {
        if originals.get(namespace).is_none_or(|original| original.listed.storage == Storage::View)
        {
            return Err(error!(
                UnknownCollection,
                "the change names `{namespace}`, which is no collection of the source"
            ));
        }
    }
    for (namespace, name) in proposal.drop.iter().chain(&proposal.unhide) {
        let droppable = originals[namespace].indexes.iter().filter(|index| !index.is_id());
        let names: Vec<&str> = droppable.map(Index::name).collect();
        if !names.contains(&name.as_str()) {
            return Err(error!(
                BadArgument,
                "the change drops or unhides `{name}`, and `{namespace}` has no such index"
            )
            .suggesting(name, &names));
        }
    }
    let model = proposal.model.take();
    for collection in model.iter().flat_map(|model| model.collections()) {
        let namespace = Namespace::new(database.unwrap_or_default(), collection.name());
        if let Some(original) =
            originals.get(&namespace).filter(|original| original.listed.storage != Storage::View)
        {
            let deployed = Deployed {
                indexes: original.indexes.clone(),
                options: original.listed.options.clone(),
                ..Deployed::default()
            };
            add_steps_to(&collection.indexes_on(&deployed), &deployed, &namespace, &mut proposal);
        }
    }
    proposal.drop.sort();
    proposal.drop.dedup();
    let dropped = proposal.drop.clone();
    for (namespace, index) in std::mem::take(&mut proposal.create) {
        let is_repeated = proposal.create.iter().any(|(own, earlier)| {
            *own == namespace && earlier.name == index.name && earlier.is_same(&index)
        });
        if !is_repeated && !is_there(&index, &namespace, &originals[&namespace], &dropped) {
            proposal.create.push((namespace, index));
        }
    }
    Ok(proposal)
}

fn add_steps_to(
    wanted: &[Index],
    deployed: &Deployed,
    namespace: &Namespace,
    proposal: &mut Proposal,
) {
    for old in deployed.indexes.iter().filter(|old| !deployed.is_automatic(old)) {
        if !wanted.iter().any(|index| index.is_same(old)) {
            proposal.drop.push((namespace.clone(), old.name.clone()));
        }
    }
    // To its queries, an index that the model hides is one that it lacks.
    let visible = wanted.iter().filter(|index| !index.options.hidden);
    proposal.create.extend(visible.map(|index| (namespace.clone(), index.clone())));
}

fn is_there(
    index: &Index,
    namespace: &Namespace,
    original: &Original,
    dropped: &[(Namespace, String)],
) -> bool {
    let mut as_built = index.clone();
    if as_built.options.collation.is_none() {
        as_built.options.collation =
            original.listed.options.get_document("collation").ok().cloned().map(Collation::of);
    }
    let stays = |old: &&Index| !dropped.contains(&(namespace.clone(), old.name.clone()));
    original.indexes.iter().filter(stays).any(|old| old.is_same(&as_built))
}

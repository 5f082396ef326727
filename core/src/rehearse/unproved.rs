//! Names what a rehearsal has not proved, so that a report with no regression is no false all-clear.
//!
//! A gap is an error where it may hide what the change does, and otherwise a warning.

use std::collections::BTreeSet;

use super::{CopiedCollection, build::Originals, script::Script, tally::Replayed};
use crate::{
    advise::Proposal,
    finding::{Finding, Severity, counted, finding},
    index::Index,
    job::Storage,
    target::Namespace,
};

/// In a smaller part of a collection, no plan can read enough to count as a regression.
const FEWEST_COPIED: u64 = 50;

pub(super) struct Gaps<'a> {
    pub replays: &'a [Replayed<'a>],
    pub proposal: &'a Proposal,
    pub originals: &'a Originals,
    pub copied: &'a [CopiedCollection],
}

impl Gaps<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let shapes = self.replays.iter().filter_map(|replayed| self.of_shape(replayed));
        let copies = self.copied.iter().filter_map(|copy| self.of_copy(copy));
        let mut findings: Vec<Finding> = shapes.chain(copies).collect();
        for (namespace, name) in &self.proposal.drop {
            let old = self.originals[namespace].indexes.iter().find(|old| old.name == *name);
            let gap = old.and_then(|old| self.of_drop(namespace, old));
            findings.extend(gap.map(|gap| gap.on_index(name).in_namespace(namespace)));
        }
        findings.extend(self.proposal.create.iter().filter_map(|(namespace, index)| {
            Some(self.of_new(namespace, index)?.on_index(&index.name).in_namespace(namespace))
        }));
        findings
    }

    fn measured(&self) -> impl Iterator<Item = &Replayed<'_>> {
        self.replays.iter().filter(|replayed| replayed.before.mean().is_some())
    }

    /// A pipeline that is cut short, or a view, may join any collection of its database.
    fn may_read(&self, script: &Script, namespace: &Namespace) -> bool {
        let own = &script.shape.namespace;
        let may_join = script.shape.example.operation == "aggregate"
            || self.originals[own].listed.storage == Storage::View;
        own == namespace || may_join && own.database() == namespace.database()
    }

    fn of_shape(&self, replayed: &Replayed) -> Option<Finding> {
        let Replayed { script, before, .. } = replayed;
        let why = match before.first_refusal() {
            Some(code) => {
                format!("the scratch server refuses to explain it, with its error {code}")
            }
            None if script.has_cut_runs() => "the log has cut it short".to_owned(),
            None => return None,
        };
        let shape = &script.shape.description;
        let finding = if before.mean().is_some() {
            finding!(
                Warning,
                NotReplayed,
                "some runs of {shape} are taken to read as the rest do: {why}"
            )
        } else {
            let matters = self.measured().next().is_none()
                || self.proposal.namespaces().any(|changed| self.may_read(script, changed));
            let unknown = finding!(
                Warning,
                NotReplayed,
                "{shape} is in no figure, and what the change does to it is unknown: {why}"
            );
            an_error_if(matters, unknown)
        };
        Some(finding.in_namespace(&script.shape.namespace))
    }

    fn of_copy(&self, copy: &CopiedCollection) -> Option<Finding> {
        let finding = if copy.documents == 0 {
            finding!(Warning, NotReplayed, "it is empty, so its queries prove nothing")
                .with_hint("check that the source is the server that wrote the log")
        } else if copy.copied < copy.documents.min(FEWEST_COPIED) {
            let copied = counted(copy.copied, "document");
            finding!(Warning, NotReplayed, "a copy of {copied} is too small to prove anything")
                .with_hint("allow a larger copy")
        } else {
            return None;
        };
        let matters = self.proposal.namespaces().any(|changed| *changed == copy.namespace);
        Some(an_error_if(matters, finding).in_namespace(&copy.namespace))
    }

    fn of_drop(&self, namespace: &Namespace, old: &Index) -> Option<Finding> {
        let name = &old.name;
        if let Some(duty) = self.lost_duty(namespace, old) {
            return Some(finding!(Warning, IndexNeeded, "{name} {duty}, and its drop ends that"));
        }
        let used = (namespace.collection().to_owned(), name.clone());
        let mut in_database = self
            .measured()
            .filter(|replayed| replayed.script.shape.namespace.database() == namespace.database());
        if in_database.any(|replayed| replayed.before.indexes.contains(&used)) {
            return None;
        }
        let is_read = self.measured().any(|replayed| self.reads(replayed.script, namespace));
        let finding = if is_read {
            finding!(
                Warning,
                NotReplayed,
                "no replayed query used {name}, so its drop is not proved"
            )
        } else {
            finding!(
                Error,
                NotReplayed,
                "no replayed query reads this collection, so the drop of {name} is not proved"
            )
        };
        Some(finding.with_hint("a log of slow queries lacks those that an index makes quick"))
    }

    fn reads(&self, script: &Script, namespace: &Namespace) -> bool {
        let database = script.shape.namespace.database();
        database == namespace.database()
            && script.collections().iter().any(|name| {
                let read = self.originals.get(&Namespace::new(database, name));
                let viewed = read.and_then(|read| read.listed.options.get_str("viewOn").ok());
                [Some(name.as_str()), viewed].contains(&Some(namespace.collection()))
            })
    }

    /// What `old` enforces, unless a new index on its key does too.
    fn lost_duty(&self, namespace: &Namespace, old: &Index) -> Option<&'static str> {
        let heirs = || {
            let created = self.proposal.create.iter();
            created
                .filter(|(own, new)| own == namespace && new.key() == old.key())
                .map(|(_, new)| new)
        };
        if old.options.unique && !heirs().any(|new| new.options.unique) {
            Some("keeps its key unique")
        } else if old.ttl().is_some() && !heirs().any(|new| new.ttl().is_some()) {
            Some("expires documents")
        } else {
            None
        }
    }

    fn of_new(&self, namespace: &Namespace, index: &Index) -> Option<Finding> {
        let copy = self.copied.iter().find(|copy| copy.namespace == *namespace)?;
        (index.options.unique && copy.copied < copy.documents).then(|| {
            finding!(
                Error,
                NotReplayed,
                "{} is unique, and a part of the data cannot prove that it can be built",
                index.name
            )
            .with_hint("allow a copy of the whole collection")
        })
    }
}

fn an_error_if(matters: bool, finding: Finding) -> Finding {
    if matters { Finding { severity: Severity::Error, ..finding } } else { finding }
}

/// The collections of a change that are not rehearsed. They are errors if no other is.
pub(super) fn left_out(skipped: &BTreeSet<Namespace>, is_all: bool, why: &str) -> Vec<Finding> {
    let finding = |namespace| {
        let skipped = finding!(Warning, NotReplayed, "the change to it is not rehearsed: {why}");
        an_error_if(is_all, skipped).in_namespace(namespace)
    };
    skipped.iter().map(finding).collect()
}

//! The indexes that a collection could do without.
//!
//! An index is spare if another does all that it does, or if no member has used it. It is listed only
//! if the workload has been planned without it, and no shape then fails or reads clearly more.

use bson::DateTime;

use super::{DropIndex, Facts, ledger::Ledger, shell, trial::Trial};
use crate::{
    code::Code,
    finding::{Finding, counted, finding, thousands},
    index::{Index, Needs, redundant_among},
    syntax::iso,
    target::Namespace,
    workload::ShapeReads,
};

const DAY_MILLIS: i64 = 86_400_000;
/// A weekly job would not have run in less.
const LONG_ENOUGH_MILLIS: i64 = 7 * DAY_MILLIS;

pub(super) struct Drops<'d, 'a> {
    namespace: &'d Namespace,
    ledger: &'d Ledger<'a>,
    facts: &'a Facts,
    now: Option<DateTime>,
    /// What the collection has once the new indexes are built, less what is listed so far.
    staying: Vec<Index>,
    pub listed: Vec<DropIndex>,
    pub findings: Vec<Finding>,
}

impl<'d, 'a> Drops<'d, 'a> {
    /// `coming` are the indexes to build, and the hidden ones to bring back.
    pub(super) fn of(
        namespace: &'d Namespace,
        ledger: &'d Ledger<'a>,
        coming: &[Index],
        now: Option<DateTime>,
    ) -> Drops<'d, 'a> {
        let facts = ledger.pool.facts;
        let is_coming = |index: &Index| coming.iter().any(|new| new.name == index.name);
        let staying =
            facts.indexes.iter().filter(|index| !is_coming(index)).chain(coming).cloned().collect();
        let mut drops = Drops {
            namespace,
            ledger,
            facts,
            now,
            staying,
            listed: Vec::new(),
            findings: Vec::new(),
        };
        let unused: Vec<&Index> = facts
            .indexes
            .iter()
            .filter(|index| !is_coming(index) && drops.is_unused(index))
            .collect();
        let mut held_back = Vec::new();
        // An index that is to go cannot stand in for another, so those that nothing uses go first.
        for index in unused {
            if !facts.uses.unreached.is_empty() {
                held_back.push(index.name());
            } else if !drops.is_replaced(index, coming) {
                drops.consider(index, Code::UnusedIndex, drops.unused_since(index));
            }
        }
        for (short, long) in drops.redundant() {
            if !is_coming(&short) && !facts.unsure.contains(&long.name) {
                let once = if is_coming(&long) { ", once built," } else { "" };
                let reason = format!(
                    "{}{once} does all that it does{}",
                    long.name,
                    drops.caution_of_hints(&short)
                );
                drops.consider(&short, Code::RedundantIndex, reason);
            }
        }
        drops.listed.sort_by_key(|drop| drop.code != Code::RedundantIndex);
        drops.findings.extend(unreached(facts, &held_back));
        drops
    }

    /// Whether no member that answered has used it, and it has no duty but to serve queries.
    fn is_unused(&self, index: &Index) -> bool {
        let has_a_duty = index.is_id()
            || index.options.unique
            || index.options.prepare_unique
            || index.ttl().is_some()
            || self.facts.shard_key.as_ref().is_some_and(|key| index.supports(key));
        let has_no_use =
            self.facts.uses.counts.get(&index.name).is_some_and(|count| count.uses == 0);
        has_no_use && !has_a_duty && !index.is_building
    }

    fn needs(&self) -> Needs<'a> {
        let facts = self.facts;
        Needs {
            shard_key: facts.shard_key.as_ref(),
            array_paths: &facts.array_paths,
            hinted: &facts.hinted,
        }
    }

    fn is_replaced(&self, index: &Index, coming: &[Index]) -> bool {
        coming.iter().any(|new| new.replaces(index, &self.needs()))
    }

    fn redundant(&self) -> Vec<(Index, Index)> {
        let pairs = redundant_among(&self.staying, &self.needs());
        pairs.into_iter().map(|(short, long)| (short.clone(), long.clone())).collect()
    }

    /// Lists the index, or says what needs it.
    fn consider(&mut self, index: &Index, code: Code, reason: String) {
        let takeovers = match self.takeovers(index) {
            Ok(takeovers) => takeovers,
            Err(need) => {
                let kept = finding!(
                    Info,
                    IndexNeeded,
                    "{} is kept, although {}: {need}",
                    index.name,
                    looks_spare(code, &reason)
                );
                let undo = index
                    .options
                    .hidden
                    .then(|| shell::by_name(self.namespace, "unhideIndex", index));
                return self.findings.push(Finding { hint: undo, ..kept.on_index(&index.name) });
            }
        };
        self.staying.retain(|other| other.name != index.name);
        let count = self.facts.uses.counts.get(&index.name);
        self.listed.push(DropIndex {
            namespace: self.namespace.clone(),
            name: index.name.clone(),
            code,
            reason,
            bytes: self.facts.sizes.get(&index.name).copied(),
            uses: count.map(|count| count.uses),
            since: count.map(|count| count.since),
            takeovers,
            hide: shell::by_name(self.namespace, "hideIndex", index),
            unhide: shell::by_name(self.namespace, "unhideIndex", index),
            command: shell::by_name(self.namespace, "dropIndex", index),
            undo: shell::create(self.namespace, index),
        });
    }

    /// What each shape that would use the index reads without it, or else why it must stay.
    fn takeovers(&self, index: &Index) -> Result<Vec<ShapeReads>, String> {
        if !index.is_plain() && !index.is_wildcard() {
            let operators = if index.is_text() { "$text" } else { "$near and $geoNear" };
            return Err(format!(
                "a query with {operators} fails without it, so drop it only if no code has one"
            ));
        }
        if self.facts.hinted.contains(&index.name) {
            return Err("a query hints it, and would fail without it".into());
        }
        let mut shown = index.clone();
        shown.options.hidden = false;
        let without: Vec<&Index> =
            self.staying.iter().filter(|other| other.name != index.name).collect();
        let with = [&without[..], &[&shown]].concat();
        let mut takeovers = Vec::new();
        for line in self.ledger.lines.iter().filter(|line| line.could_use(index)) {
            let Some(before) =
                Trial::of(line, &with).filter(|trial| trial.indexes.contains(&index.name))
            else {
                continue;
            };
            let shape = line.demand().shape;
            let Some(after) = Trial::of(line, &without) else {
                return Err(format!("{} fails without it", shape.description));
            };
            let reads = before.followed_by(after, shape);
            if reads.is_worse() {
                let (before, after) = (thousands(reads.before), thousands(reads.after));
                return Err(format!("{} reads {before} with it and {after} without", reads.shape));
            }
            takeovers.push(reads);
        }
        Ok(takeovers)
    }

    /// A log of slow queries does not show the quick ones that hint an index.
    fn caution_of_hints(&self, index: &Index) -> String {
        match self.facts.uses.counts.get(&index.name) {
            Some(count) if count.uses == 0 && self.facts.uses.unreached.is_empty() => {
                format!(", and it is {}", self.unused_since(index))
            }
            Some(count) => {
                let (uses, period) = (counted(count.uses, "use"), self.period(count.since));
                format!(
                    ". It has had {uses} in {period}; any query that hints it fails once it is hidden"
                )
            }
            None => ". Any query that hints it fails once it is hidden".into(),
        }
    }

    fn unused_since(&self, index: &Index) -> String {
        let Some(count) = self.facts.uses.counts.get(&index.name) else { return "unused".into() };
        let place = match self.facts.uses.servers {
            1 => "the server".into(),
            several => format!("all {several} members"),
        };
        let caution = if self.millis_since(count.since) < LONG_ENOUGH_MILLIS {
            ", which is too short a time to be sure"
        } else {
            ""
        };
        let state = if index.options.hidden { "hidden, and unused" } else { "unused" };
        format!(
            "{state} on {place} for {}, since {}{caution}",
            self.period(count.since),
            iso(count.since).unwrap_or_default()
        )
    }

    fn millis_since(&self, since: DateTime) -> i64 {
        self.now
            .map_or(0, |now| now.timestamp_millis().saturating_sub(since.timestamp_millis()).max(0))
    }

    fn period(&self, since: DateTime) -> String {
        let millis = self.millis_since(since);
        let units = [(DAY_MILLIS, "day"), (3_600_000, "hour"), (60_000, "minute")];
        let (size, unit) =
            units.into_iter().find(|(size, _)| millis >= *size).unwrap_or((1000, "second"));
        counted((millis / size) as u64, unit)
    }
}

fn looks_spare(code: Code, reason: &str) -> String {
    if code == Code::UnusedIndex {
        format!("it is {reason}")
    } else {
        "another index starts with its keys".into()
    }
}

/// `held_back` are the indexes that no other member has used.
fn unreached(facts: &Facts, held_back: &[&str]) -> Option<Finding> {
    let members = facts.uses.unreached.join(", ");
    let consequence = match held_back {
        [] => "its uses of indexes are not counted".to_owned(),
        names => format!("it may use {}, which no other member does", names.join(", ")),
    };
    let finding =
        finding!(Warning, MemberUnreached, "{members} could not be asked, and {consequence}");
    let hint = "connect to that member directly, and run $indexStats there";
    (!members.is_empty()).then(|| finding.with_hint(hint))
}

//! Turns the indexes that were chosen for one collection into advice.

use std::collections::HashSet;

use bson::{DateTime, doc};

use super::{
    Advice, Budget, CreateIndex,
    case::Case,
    demand::Demand,
    drops::Drops,
    into_model::Existing,
    ledger::Ledger,
    order::Step,
    pool::IndexId,
    shell,
    time_index::time_index,
    unserved::{Unserved, unpriced},
};
use crate::{
    finding::{Finding, counted, finding, thousands},
    index::Index,
    job::still_building,
    syntax::print_document,
    value,
    workload::{Shape, ShapeReads},
};

pub(super) struct Outcome<'o, 'a> {
    case: &'a Case,
    ledger: &'o mut Ledger<'a>,
    /// In the order to build them in.
    chosen: Vec<Chosen<'a>>,
    findings: Vec<Finding>,
}

struct Chosen<'a> {
    id: IndexId,
    /// Under its own name, or that of the hidden index that it is.
    index: Index,
    is_hidden: bool,
    /// The shapes that use it, each with what it gains.
    users: Vec<(f64, &'a Shape)>,
    is_guess: bool,
}

impl<'o, 'a> Outcome<'o, 'a> {
    pub(super) fn of(
        case: &'a Case,
        ledger: &'o mut Ledger<'a>,
        ids: impl Iterator<Item = IndexId>,
    ) -> Outcome<'o, 'a> {
        let existing = &case.facts.indexes;
        let mut chosen: Vec<Chosen> = Vec::new();
        for id in ids {
            let hidden = existing.iter().find(|index| index.holds_same(&ledger.pool[id].index));
            let taken = existing.iter().chain(chosen.iter().map(|earlier| &earlier.index));
            let index =
                hidden.cloned().unwrap_or_else(|| ledger.pool.to_create(id).named_apart(taken));
            chosen.push(Chosen {
                id,
                index,
                is_hidden: hidden.is_some(),
                users: Vec::new(),
                is_guess: false,
            });
        }
        let findings =
            existing.iter().filter(|index| index.is_building).map(still_building).collect();
        Outcome { case, ledger, chosen, findings }
    }

    /// Adds each shape's reads, and why those that stay high do.
    pub(super) fn add_shapes(&mut self, demands: &[Demand], budget: Budget, advice: &mut Advice) {
        let ids: Vec<IndexId> = self.chosen.iter().map(|chosen| chosen.id).collect();
        let first = advice.shapes.len();
        for position in 0..self.ledger.lines.len() {
            let reads = self.reads_of(position, &ids, budget);
            if reads.is_worse() {
                let (before, after) = (thousands(reads.before), thousands(reads.after));
                let worse = finding!(
                    Warning,
                    Regression,
                    "{} would read {after} in place of {before}, as {} would win it",
                    reads.shape,
                    reads.indexes.join(" and ")
                );
                self.findings.push(worse.with_hint(
                    "the other shapes gain more; hint this one, or allow one more index",
                ));
            }
            advice.shapes.push(reads);
        }
        let priced: HashSet<&str> =
            self.ledger.lines.iter().map(|line| line.demand().shape.description.as_str()).collect();
        for demand in
            demands.iter().filter(|demand| !priced.contains(demand.shape.description.as_str()))
        {
            self.findings.push(unpriced(demand, self.case.facts.is_view));
            // A join's reads are in the counts of its pipeline.
            let logged = if demand.is_joined() {
                0
            } else {
                demand.shape.keys_examined.saturating_add(demand.shape.docs_examined)
            };
            advice.shapes.push(ShapeReads::of(demand.shape, logged as f64, logged as f64));
        }
        let left: Vec<u64> = advice.shapes[first..]
            .iter()
            .filter_map(|shape| Some(shape.after.saturating_sub(shape.possible?)))
            .collect();
        if !left.is_empty() {
            let (shapes, reads) =
                (counted(left.len() as u64, "shape"), counted(left.iter().sum(), "read"));
            self.findings.push(finding!(
                Info,
                OverBudget,
                "with a larger budget, {shapes} could be spared {reads}"
            ));
        }
    }

    fn reads_of(&mut self, position: usize, ids: &[IndexId], budget: Budget) -> ShapeReads {
        let (line, pool) = (&mut self.ledger.lines[position], &self.ledger.pool);
        let after = line.account.bill(ids, pool).unwrap_or_else(|| line.before.clone());
        let used = line.account.new_indexes_used(ids, pool);
        let shape = line.demand().shape;
        let mut reads = ShapeReads::of(shape, line.before.reads, after.reads);
        let existing = after.indexes.iter().filter(|id| pool[**id].design.is_none());
        reads.indexes.extend(existing.map(|id| pool[*id].index.name.clone()));
        for chosen in self.chosen.iter_mut().filter(|chosen| used.contains(&chosen.id)) {
            reads.indexes.push(chosen.index.name.clone());
            chosen.users.push((line.before.reads - after.reads, shape));
            chosen.is_guess |= after.is_guess;
        }
        let has_rival_plans = !used.is_empty() && after.indexes.len() > 1 && !reads.is_worse();
        if has_rival_plans && let Some(cached) = line.account.reads_with_cached_plans(ids, pool) {
            self.findings.extend(cached_plan_risk(&reads, cached.round() as u64));
        }
        match self.ledger.unserved(&self.ledger.lines[position], &after, ids, budget) {
            Some(Unserved::OverBudget { possible }) => {
                reads.possible = Some(possible.round() as u64)
            }
            Some(Unserved::Because(finding)) => self.findings.push(finding),
            None => {}
        }
        reads
    }

    /// The advice to build a step's index. `None` if it only needs to be unhidden.
    pub(super) fn creation_at(&mut self, step: &Step) -> Option<CreateIndex> {
        let (namespace, pool) = (&self.case.namespace, &self.ledger.pool);
        let chosen = self.chosen.iter_mut().find(|chosen| chosen.id == step.id)?;
        chosen.users.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let shapes: Vec<Shape> = chosen.users.iter().map(|(_, shape)| shape.summary()).collect();
        let (index, saves) = (&chosen.index, step.saves.max(0.0).round() as u64);
        if chosen.is_hidden {
            let shown = shapes.first().map_or("a query", |shape| &shape.description);
            let hidden = finding!(
                Warning,
                MissingIndex,
                "{shown} would use {}, which is hidden, and save {}",
                index.name,
                counted(saves, "read")
            );
            self.findings.push(
                hidden
                    .with_hint(shell::by_name(namespace, "unhideIndex", index))
                    .on_index(&index.name),
            );
            return None;
        }
        let keys_per_document = pool.burden(step.id).map_or(1.0, |burden| burden.keys_per_document);
        Some(CreateIndex {
            namespace: namespace.clone(),
            command: shell::create(namespace, index),
            undo: shell::by_name(namespace, "dropIndex", index),
            index: index.clone(),
            saves,
            bytes: pool.bytes(step.id).round() as u64,
            writes: pool.upkeep.slowed(index, keys_per_document).round() as u64,
            is_guess: chosen.is_guess,
            wasted: saves,
            millis: shapes.iter().fold(0, |sum, shape| shape.millis.saturating_add(sum)),
            shapes,
        })
    }

    /// Adds what can be dropped, and all the collection's findings.
    pub(super) fn finish(mut self, demands: &[Demand], now: Option<DateTime>, advice: &mut Advice) {
        let Case { namespace, facts, .. } = self.case;
        let created = self.chosen.iter().filter(|chosen| !chosen.is_hidden);
        let created: Vec<Index> = created.map(|chosen| chosen.index.clone()).collect();
        let time_paths: Vec<String> = demands.iter().flat_map(Demand::time_paths).collect();
        let all = facts.indexes.iter().chain(&created);
        self.findings
            .extend(all.filter_map(|index| time_index(index, &time_paths, facts, namespace)));
        if !created.is_empty() {
            self.findings.extend(caveats(self.case, self.ledger, &self.chosen));
        }
        if facts.is_complete {
            let as_planned = |chosen: &Chosen| Index {
                name: chosen.index.name.clone(),
                ..self.ledger.pool[chosen.id].index.clone()
            };
            let coming: Vec<Index> = self.chosen.iter().map(as_planned).collect();
            let drops = Drops::of(namespace, self.ledger, &coming, now);
            advice.drop.extend(drops.listed);
            self.findings.extend(drops.findings);
            let (indexes, shard_key) = (facts.indexes.clone(), facts.shard_key.clone());
            advice.existing.push(Existing { namespace: namespace.clone(), indexes, shard_key });
        }
        advice
            .findings
            .extend(self.findings.into_iter().map(|finding| finding.in_namespace(namespace)));
    }
}

/// A warning for a shape that gains only while the server plans each run for its own values.
fn cached_plan_risk(reads: &ShapeReads, cached: u64) -> Option<Finding> {
    if !(ShapeReads { after: cached, ..reads.clone() }).is_worse() {
        return None;
    }
    let finding = finding!(
        Warning,
        Regression,
        "{} could read {} in place of {}, as {} each suit some of its values, and the server caches one plan for all",
        reads.shape,
        thousands(cached),
        thousands(reads.before),
        reads.indexes.join(" and ")
    );
    Some(finding.with_hint("watch this shape after the build, and hint it if it slows"))
}

/// An index on an array makes a write fail if another of its fields is one too, and only a part of
/// the collection has shown that none is.
fn second_array(case: &Case, chosen: &Chosen) -> Option<Finding> {
    let (facts, index) = (&case.facts, &chosen.index);
    let is_part =
        facts.sample.as_ref().is_some_and(|sample| (sample.rows.len() as u64) < sample.count);
    let (arrays, others): (Vec<&str>, Vec<&str>) =
        index.paths().partition(|path| value::within_any(path, &facts.array_paths));
    let is_unchecked = |path: &&str| {
        *path != "_id" && !facts.paths_without_arrays.iter().any(|checked| checked == path)
    };
    let (array, other) = (arrays.first()?, others.into_iter().find(is_unchecked)?);
    if !is_part {
        return None;
    }
    let finding = finding!(
        Info,
        Estimate,
        "{} refuses a document with arrays at both `{array}` and `{other}`, and only a sample shows that there is none",
        index.name
    );
    let hint =
        format!("look for one with {}", print_document(&doc! { other: { "$type": "array" } }));
    Some(finding.with_hint(hint).on_index(&index.name))
}

/// What the advice to build rests on that is not known.
fn caveats(case: &Case, ledger: &Ledger, chosen: &[Chosen]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let guessed: Vec<&str> =
        chosen.iter().filter(|chosen| chosen.is_guess).map(|chosen| chosen.index.name()).collect();
    if !ledger.pool.table.has_rows() {
        let why = match &case.facts {
            facts if facts.time_series.is_some() => {
                "a sample cannot show the buckets of a time series"
            }
            facts if facts.sample.as_ref().is_some_and(|sample| sample.rows.is_empty()) => {
                "the collection was empty when it was sampled"
            }
            facts if facts.sample.is_some() => {
                "the statistics are of far less data than the log scanned"
            }
            _ => "there are no statistics",
        };
        let guess = finding!(
            Info,
            Estimate,
            "{why}, so what its indexes save is a guess from the log's counts, and so is which fields hold arrays"
        );
        findings.push(guess.with_hint(
            "give the server that wrote the log, or its statistics from `keywise analyze`",
        ));
    } else if !guessed.is_empty() {
        let names = guessed.join(", ");
        findings.push(finding!(Info, Estimate, "what {names} would save is a guess, since some conditions cannot be tried on the sample as the server tries them"));
    }
    findings.extend(chosen.iter().filter_map(|chosen| second_array(case, chosen)));
    if case.upkeep.is_unknown {
        let unknown = finding!(
            Info,
            WritesUnknown,
            "the log holds only slow operations, so the quick writes that a new index slows are not counted"
        );
        findings.push(
            unknown.with_hint(
                "give the server, which counts them, or log every operation for a while",
            ),
        );
    }
    findings
}

//! The search against every set that it could have chosen, and its short cuts against the planner.

use std::sync::Arc;

use bson::{Document, doc};

use super::{
    Budget, Catalog, Facts,
    advisor::with_ledgers,
    design::{Design, Key},
    ledger::Ledger,
    pool::IndexId,
    search::search,
};
use crate::{
    index::Index,
    plan::{CollectionFacts, Question, foresee},
    stats::Sample,
    syntax::print_document,
    workload::Workload,
};

const FIELDS: [&str; 4] = ["a", "b", "c", "d"];
const ROWS: u64 = 600;

/// Seeded draws, the same on every machine.
struct Dice(u64);

impl Dice {
    fn below(&mut self, count: u64) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % count
    }

    /// Low values come far more often.
    fn skewed(&mut self, count: u64) -> i32 {
        let most = self.below(count) + 1;
        self.below(most) as i32
    }

    /// `b` follows `a`, and `d` is mostly missing.
    fn row(&mut self) -> Document {
        let a = self.skewed(12);
        let mut row = doc! { "a": a, "b": a * 3 + self.skewed(5), "c": self.below(ROWS) as i32 };
        if self.below(4) == 0 {
            row.insert("d", self.skewed(30));
        }
        row
    }
}

/// A log of five random shapes, each run a few times with other values.
fn workload(dice: &mut Dice) -> Workload {
    let mut workload = Workload::new();
    for _ in 0..5 {
        let roles = FIELDS.map(|_| dice.below(6));
        let (sorted, limit, is_or) =
            (dice.below(8) as usize, dice.below(2) * 10, dice.below(6) == 0);
        for _ in 0..=dice.below(3) {
            let (row, mut filter) = (dice.row(), Document::new());
            for (field, role) in FIELDS.into_iter().zip(roles) {
                let stored = row.get_i32(field).unwrap_or(1);
                match role {
                    0 | 1 => filter.insert(field, stored),
                    2 => filter.insert(field, doc! { "$gt": stored }),
                    _ => None,
                };
            }
            if is_or && filter.len() > 1 {
                let branches: Vec<Document> =
                    filter.into_iter().map(|(path, test)| doc! { path: test }).collect();
                filter = doc! { "$or": branches };
            }
            let sort: Document =
                FIELDS.get(sorted).map(|field| doc! { *field: 1 }).unwrap_or_default();
            let command =
                doc! { "find": "c", "filter": filter, "sort": sort, "limit": limit as i32 };
            let entry = doc! { "op": "query", "ns": "d.c", "command": command };
            workload.feed(format!("{}\n", print_document(&entry)).as_bytes()).unwrap();
        }
    }
    workload.end_file().unwrap();
    workload
}

fn catalog(dice: &mut Dice) -> (Catalog, Arc<Sample>) {
    let with_id = |id| {
        let mut row = dice.row();
        row.insert("_id", id as i32);
        row
    };
    let rows = (0..ROWS).map(with_id).collect();
    let sample =
        Arc::new(Sample { count: ROWS, rows, indexes: vec![Index::id()], ..Sample::default() });
    let (mut catalog, mut facts) = (Catalog::default(), Facts::default());
    facts.add_sample(sample.clone());
    catalog.facts.insert("d.c".into(), facts);
    (catalog, sample)
}

/// Every index on up to three of the fields, in every order.
fn every_index(ledger: &mut Ledger) -> Vec<IndexId> {
    let mut designs = vec![Design::on([], None)];
    for length in 0..3 {
        for design in designs.clone().into_iter().filter(|design| design.keys.len() == length) {
            let unused = FIELDS.into_iter().filter(|field| !design.has(field));
            designs.extend(unused.map(|field| design.clone().followed_by([Key::ascending(field)])));
        }
    }
    designs.into_iter().filter_map(|design| ledger.pool.admit(design)).collect()
}

fn reads(ledger: &mut Ledger, indexes: &[IndexId]) -> f64 {
    ledger
        .lines
        .iter_mut()
        .map(|line| line.account.bill(indexes, &ledger.pool).unwrap().reads)
        .sum()
}

fn least_reads(
    ledger: &mut Ledger,
    chosen: &mut Vec<IndexId>,
    others: &[IndexId],
    room: u64,
) -> f64 {
    let mut least = reads(ledger, chosen);
    for (position, id) in others.iter().enumerate().filter(|_| room > 0) {
        chosen.push(*id);
        least = least.min(least_reads(ledger, chosen, &others[position + 1..], room - 1));
        chosen.pop();
    }
    least
}

#[test]
fn the_search_comes_close_to_the_best_of_all_sets() {
    let mut ratios = Vec::new();
    for (seed, most) in (0..30).zip([1, 2, 2, 2, 3].into_iter().cycle()) {
        let mut dice = Dice(seed);
        let (workload, (catalog, _)) = (workload(&mut dice), catalog(&mut dice));
        let ratio = with_ledgers(&workload, &catalog, |_, _, ledgers| {
            let found = search(ledgers, Budget { indexes: Some(most), bytes: None }).remove(0);
            assert!(found.len() as u64 <= most);
            let ledger = &mut ledgers[0];
            let all = every_index(ledger);
            reads(ledger, &found) / least_reads(ledger, &mut Vec::new(), &all, most)
        });
        ratios.push(ratio.unwrap());
    }
    let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
    assert!(mean <= 1.02 && ratios.iter().all(|ratio| *ratio <= 1.15), "{ratios:.2?}");
}

#[test]
fn picking_among_offers_reads_what_the_planner_predicts() {
    for seed in 0..40 {
        let mut dice = Dice(seed);
        let (workload, (catalog, sample)) = (workload(&mut dice), catalog(&mut dice));
        let check = with_ledgers(&workload, &catalog, |_, _, ledgers| {
            let ledger = &mut ledgers[0];
            let all = every_index(ledger);
            let mut ids: Vec<IndexId> =
                (0..4).map(|_| all[dice.below(all.len() as u64) as usize]).collect();
            ids.sort_unstable();
            ids.dedup();
            let indexes: Vec<Index> = ids.iter().map(|id| ledger.pool[*id].index.clone()).collect();
            let collection =
                CollectionFacts { indexes: &indexes, ..CollectionFacts::of_sample(&sample) };
            let mut predicted = 0;
            let mut runs = 0.0;
            for run in ledger.lines.iter().flat_map(|line| &line.demand().runs) {
                let winner =
                    foresee(&Question::of(&run.query), &collection).unwrap().winner.unwrap();
                predicted += winner.keys_examined.unwrap() + winner.docs_examined.unwrap();
                runs += 1.0;
            }
            // A prediction rounds its counts, and may settle a dead heat otherwise.
            let (ours, predicted) = (reads(ledger, &ids), predicted as f64);
            assert!(
                (ours - predicted).abs() <= runs + 0.03 * predicted,
                "seed {seed}: {ours} and {predicted}"
            );
        });
        check.unwrap();
    }
}

//! The indexes that the search starts from: those that one shape would choose for itself.

use std::collections::BTreeMap;

use super::{
    demand::Demand,
    design::{Condition, Design, Holds, Key},
    pool::{IndexId, Pool},
    terms::{Terms, Tests, ascending},
};

/// An index for only some documents is worth having if it leaves out at least half.
const MOST_HELD: f64 = 0.5;
/// How many of a shape's equalities are tried in the first place, and of its ranges after them.
const MAX_LEADS: usize = 4;

/// Indexes that serve a shape together: one, or one for each branch of its `$or`.
pub(super) type Seed = Vec<IndexId>;

/// How many of a collection's shapes could start a scan at each key.
pub(super) type Popularity<'a> = BTreeMap<&'a str, usize>;

pub(super) struct Sower<'s, 'a> {
    pub demand: &'a Demand<'a>,
    pub collation: Option<usize>,
    pub popularity: &'s Popularity<'a>,
}

/// The conditions among some tests that few documents meet.
pub(super) fn rare_conditions<'a>(tests: &'a Tests, pool: &Pool<'a>) -> Vec<Condition<'a>> {
    let is_rare = |condition: &Condition<'a>| {
        // With no sample, only asking for nothing else suggests that a field is often missing.
        let is_plausible = pool.table.has_rows()
            || condition
                .flag
                .unwrap_or_else(|| tests.present.contains(&(condition.path.to_owned(), true)));
        let held =
            Design::on([Key::ascending("_id")], None).holding(Holds::all_of(vec![*condition]));
        is_plausible && pool.table.keys_per_document(&held.index(&[]), &[]) <= MOST_HELD
    };
    tests.conditions().filter(|condition| is_rare(condition)).collect()
}

impl<'a> Sower<'_, 'a> {
    fn terms(&self) -> &'a Terms {
        &self.demand.terms
    }

    pub(super) fn seeds(&self, pool: &mut Pool<'a>) -> Vec<Seed> {
        let (terms, own) = (self.terms(), &self.terms().own);
        let rare = rare_conditions(own, pool);
        let mut seeds: Vec<Seed> = Vec::new();
        for design in self.designs(&[own]) {
            let narrowed =
                rare.iter().map(|condition| design.holding(Holds::all_of(vec![*condition])));
            let variants: Vec<Design> = [design.clone()].into_iter().chain(narrowed).collect();
            seeds.extend(
                variants
                    .into_iter()
                    .filter_map(|design| self.admitted(design, pool))
                    .map(|id| vec![id]),
            );
        }
        // A longer form of an index that exists can take its place, and a hidden one be unhidden.
        let facts = pool.facts;
        let existing = facts.indexes.iter().filter(|index| !index.is_id());
        for design in existing.filter_map(|index| Design::of_index(index, facts.collation())) {
            if self.collation.is_none() && terms.leads.contains(design.keys[0].path) {
                let longer = design.clone().followed_by(terms.keys());
                for design in [design, longer] {
                    seeds.extend(self.admitted(design, pool).map(|id| vec![id]));
                }
            }
        }
        for or in &terms.ors {
            seeds.extend(self.unions(or, pool));
        }
        let mut distinct: Vec<Seed> = Vec::new();
        for seed in seeds {
            if !distinct.contains(&seed) {
                distinct.push(seed);
            }
        }
        distinct
    }

    /// The design, less any key that the keys before it cannot safely stand beside.
    fn admitted(&self, design: Design<'a>, pool: &mut Pool<'a>) -> Option<IndexId> {
        let mut safe = Design { keys: Vec::new(), ..design.clone() };
        for key in design.keys {
            safe.keys.push(key);
            if !pool.is_safe(&safe) {
                safe.keys.pop();
            }
        }
        pool.admit(safe)
    }

    /// The designs for tests that all hold, the plainest first.
    fn designs(&self, tests: &[&'a Tests]) -> Vec<Design<'a>> {
        let terms = self.terms();
        let gathered = |fields: fn(&'a Tests) -> &'a Vec<String>| -> Vec<Key<'a>> {
            tests.iter().flat_map(|tests| ascending(fields(tests))).collect()
        };
        let (mut equal, ranges, sifters) = (
            gathered(|tests| &tests.equal),
            gathered(|tests| &tests.ranges),
            gathered(|tests| &tests.sifters),
        );
        equal.sort_by_key(|key| std::cmp::Reverse(self.popularity.get(key.path)));
        let on = |keys: &[&[Key<'a>]]| Design::on(keys.concat(), self.collation);
        let sort: Vec<Key> = terms.sort_keys().collect();
        let wanted: Vec<Key> = ascending(&terms.wanted).collect();

        let mut designs = Vec::new();
        let mut leads: Vec<&[Key]> = equal.chunks(1).take(MAX_LEADS).collect();
        designs.extend(leads.iter().map(|lead| on(&[lead])));
        if leads.is_empty() {
            leads.push(&[]);
        }
        for lead in leads {
            designs.push(on(&[lead, &equal, &sort, &ranges]));
            designs.push(on(&[lead, &equal, &sort, &ranges, &sifters, &wanted]));
        }
        // A narrow range is worth a sort in memory.
        for range in ranges.chunks(1).take(MAX_LEADS) {
            designs.push(on(&[&equal, range]));
            designs.push(on(&[&equal, range, &ranges, &sifters, &sort, &wanted]));
        }
        // A long list of values is merged at more cost than the sort's order is walked.
        designs.push(on(&[&sort, &equal, &ranges]));
        designs.push(on(&[&equal, &wanted]));
        designs.extend(sifters.chunks(1).take(MAX_LEADS).map(|sifter| on(&[sifter])));
        designs.retain(|design| !design.keys.is_empty());
        designs
    }

    /// For an `$or`: a plain index for each branch, and one with all that the branch could use.
    fn unions(&self, branches: &'a [Tests], pool: &mut Pool<'a>) -> Vec<Seed> {
        let (terms, mut seeds) = (self.terms(), vec![Seed::new(); 3]);
        for branch in branches {
            let rare = rare_conditions(branch, pool);
            let holds = Holds::all_of(rare.into_iter().take(1).collect());
            let own = || branch.paths().map(Key::ascending);
            let equal = ascending(&terms.own.equal).chain(ascending(&branch.equal));
            let designs = [
                Design::on(own().take(1), self.collation),
                Design::on(own(), self.collation),
                Design::on(
                    equal.chain(terms.sort_keys()).chain(own()).chain(terms.keys()),
                    self.collation,
                ),
            ];
            for (seed, design) in seeds.iter_mut().zip(designs) {
                // An existing index may serve this branch already.
                seed.extend(self.admitted(design.holding(holds.clone()), pool));
            }
        }
        for seed in &mut seeds {
            seed.sort_unstable();
            seed.dedup();
        }
        let singles: Vec<Seed> = seeds.iter().flatten().map(|id| vec![*id]).collect();
        seeds.extend(singles);
        seeds.retain(|seed| !seed.is_empty());
        seeds
    }
}

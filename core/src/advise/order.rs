//! The order to build in: next comes whatever saves most beyond what is built already.

use super::{ledger::Ledger, pool::IndexId};

/// One chosen index, in its place.
pub(super) struct Step {
    /// The position of its collection's ledger.
    pub collection: usize,
    pub id: IndexId,
    pub saves: f64,
}

/// An index, or those that some shape uses only together.
struct Group {
    indexes: Vec<IndexId>,
    /// What each of them saves, if `is_current`. An index seldom saves more once others are built,
    /// so an older figure bounds the true one, and only the greatest need be worked out again.
    saves_each: f64,
    is_current: bool,
}

struct Building {
    built: Vec<IndexId>,
    /// What each line reads with those.
    reads: Vec<f64>,
    /// Those still to build. The first is the next.
    groups: Vec<Group>,
}

pub(super) fn in_order(ledgers: &mut [Ledger], chosen: &[Vec<IndexId>]) -> Vec<Step> {
    let mut buildings: Vec<Building> = ledgers
        .iter_mut()
        .zip(chosen)
        .map(|(ledger, chosen)| Building::of(ledger, chosen))
        .collect();
    let mut steps = Vec::new();
    loop {
        let saves_of_next =
            |collection: usize| buildings[collection].groups.first().map(|next| next.saves_each);
        let unfinished =
            (0..buildings.len()).filter(|collection| saves_of_next(*collection).is_some());
        let best = unfinished.reduce(|best, other| {
            if saves_of_next(other) > saves_of_next(best) { other } else { best }
        });
        let Some(collection) = best else { return steps };
        let next = buildings[collection].groups.remove(0);
        steps.extend(next.indexes.iter().map(|id| Step {
            collection,
            id: *id,
            saves: next.saves_each,
        }));
        buildings[collection].build(&next.indexes, &mut ledgers[collection]);
    }
}

impl Building {
    fn of(ledger: &mut Ledger, chosen: &[IndexId]) -> Building {
        let mut groups: Vec<Vec<IndexId>> = chosen.iter().map(|id| vec![*id]).collect();
        for line in &mut ledger.lines {
            let used = line.account.new_indexes_used(chosen, &ledger.pool);
            if used.len() > 1 && !line.demand().terms.ors.is_empty() && !groups.contains(&used) {
                groups.push(used);
            }
        }
        let reads = ledger.lines.iter().map(|line| line.before.reads).collect();
        let unpriced = |indexes| Group { indexes, saves_each: f64::INFINITY, is_current: false };
        let mut building = Building {
            built: Vec::new(),
            reads,
            groups: groups.into_iter().map(unpriced).collect(),
        };
        building.build(&[], ledger);
        building
    }

    /// What the lines that can use `group` would read once it is built, by their positions.
    fn reads_with(&self, group: &[IndexId], ledger: &mut Ledger) -> Vec<(usize, f64)> {
        let mut users: Vec<usize> = group.iter().flat_map(|id| ledger.users(*id)).collect();
        users.sort_unstable();
        users.dedup();
        let all = [&self.built, group].concat();
        let reads_of =
            |line: usize| Some((line, ledger.lines[line].account.bill(&all, &ledger.pool)?.reads));
        users.into_iter().filter_map(reads_of).collect()
    }

    fn build(&mut self, group: &[IndexId], ledger: &mut Ledger) {
        for (line, reads) in self.reads_with(group, ledger) {
            self.reads[line] = reads;
        }
        self.built.extend(group);
        for other in &mut self.groups {
            other.is_current = false;
            if other.indexes.iter().any(|id| group.contains(id)) {
                other.indexes.retain(|id| !group.contains(id));
                other.saves_each = f64::INFINITY;
            }
        }
        self.groups.retain(|other| !other.indexes.is_empty());
        loop {
            self.groups.sort_by(|a, b| b.saves_each.total_cmp(&a.saves_each));
            let Some(next) = self.groups.first().filter(|next| !next.is_current) else { return };
            let after = self.reads_with(&next.indexes, ledger);
            let saved: f64 = after.iter().map(|(line, reads)| self.reads[*line] - reads).sum();
            self.groups[0].saves_each = saved / next.indexes.len() as f64;
            self.groups[0].is_current = true;
        }
    }
}

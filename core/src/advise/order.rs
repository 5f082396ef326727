//! The order to build in: next comes whatever saves most beyond what is built already.

use super::{ledger::Ledger, pool::IndexId};

/// One chosen index, in its place.
pub(super) struct Step {
    /// The position of its collection's ledger.
    pub collection: usize,
    pub id: IndexId,
    pub saves: f64,
}

/// Indexes that are built together, and what each of them then saves.
struct Next {
    group: Vec<IndexId>,
    saves_each: f64,
}

struct Building {
    built: Vec<IndexId>,
    /// What each line reads with those.
    reads: Vec<f64>,
    /// Each index, and each set that some shape uses together.
    groups: Vec<Vec<IndexId>>,
    next: Option<Next>,
}

pub(super) fn in_order(ledgers: &mut [Ledger], chosen: &[Vec<IndexId>]) -> Vec<Step> {
    let mut buildings: Vec<Building> = ledgers.iter_mut().zip(chosen).map(|(ledger, chosen)| Building::of(ledger, chosen)).collect();
    let mut steps = Vec::new();
    loop {
        let offered = buildings.iter().enumerate().filter_map(|(at, building)| Some((at, building.next.as_ref()?.saves_each)));
        let Some((collection, _)) = offered.reduce(|best, other| if other.1 > best.1 { other } else { best }) else {
            return steps;
        };
        if let Some(Next { group, saves_each }) = buildings[collection].next.take() {
            steps.extend(group.iter().map(|id| Step { collection, id: *id, saves: saves_each }));
            buildings[collection].build(&group, &mut ledgers[collection]);
        }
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
        let mut building = Building { built: Vec::new(), reads, groups, next: None };
        building.build(&[], ledger);
        building
    }

    /// What the lines that can use `group` would read once it is built, by their positions.
    fn reads_with(&self, group: &[IndexId], ledger: &mut Ledger) -> Vec<(usize, f64)> {
        let mut users: Vec<usize> = group.iter().flat_map(|id| ledger.users(*id)).collect();
        users.sort_unstable();
        users.dedup();
        let all = [&self.built, group].concat();
        let reads_of = |line: usize| Some((line, ledger.lines[line].account.bill(&all, &ledger.pool)?.reads));
        users.into_iter().filter_map(reads_of).collect()
    }

    fn build(&mut self, group: &[IndexId], ledger: &mut Ledger) {
        for (line, reads) in self.reads_with(group, ledger) {
            self.reads[line] = reads;
        }
        self.built.extend(group);
        self.groups.iter_mut().for_each(|other| other.retain(|id| !group.contains(id)));
        self.groups.retain(|other| !other.is_empty());
        for group in &self.groups {
            let saved: f64 = self.reads_with(group, ledger).iter().map(|(line, reads)| self.reads[*line] - reads).sum();
            let saves_each = saved / group.len() as f64;
            if self.next.as_ref().is_none_or(|best| saves_each > best.saves_each) {
                self.next = Some(Next { group: group.clone(), saves_each });
            }
        }
    }
}

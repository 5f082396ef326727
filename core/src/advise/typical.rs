//! A few runs that stand for all of a shape's.
//!
//! The search prices each run thousands of times, so it can afford only a few. A random few would
//! miss the busy tenant whose runs read most. So the runs are put in the order of their matches and
//! cut into groups, smaller where the matches are many, and each group sends its most usual run.

use std::cell::OnceCell;

use super::{demand::Demand, pool::Pool};
use crate::plan::{CollectionFacts, Price, Pricer};

const MAX_TYPICAL_RUNS: usize = 8;
/// The log and the sample must differ by this factor, and by this many matches, to be believed to.
const CLEAR_FACTOR: f64 = 1.5;
const CLEAR_MATCHES: f64 = 100.0;

pub(super) struct Typical<'a> {
    pub pricer: Pricer<'a>,
    /// How many askings it stands for.
    pub weight: f64,
    scan: OnceCell<Option<Price>>,
}

impl Typical<'_> {
    /// What it reads with no index. `None` if it fails without one.
    pub(super) fn scan(&self) -> Option<Price> {
        *self.scan.get_or_init(|| self.pricer.pick(&[]).map(|pick| pick.price))
    }
}

pub(super) fn typical_runs<'a>(
    demand: &'a Demand,
    number: usize,
    collection: CollectionFacts<'a>,
    pool: &Pool<'a>,
) -> Vec<Typical<'a>> {
    let (mut pricers, mut logged, mut estimated) = (Vec::new(), 0.0, 0.0);
    for run in demand.priced_runs() {
        let Ok(pricer) = Pricer::new(&run.query, number, collection, pool.table) else { continue };
        if run.is_measured
            && !run.query.reduces
            && !run.query.is_joined
            && run.query.limit.is_none()
            && !run.left_cursor_open
        {
            logged += run.returned as f64;
            estimated += pricer.matches();
        }
        pricers.push(pricer);
    }
    let weight = demand.asked / pricers.len() as f64;
    let mut typical = in_groups(pricers, weight);
    // A sample is of one moment. Where the workload changes a field that it also tests, as an update
    // that uses up its own matches does, the log shows better what that test lets through.
    let factor = logged.max(1.0) / estimated.max(1.0);
    let is_clear =
        factor.max(1.0 / factor) > CLEAR_FACTOR && (logged - estimated).abs() > CLEAR_MATCHES;
    if is_clear
        && pool.table.has_rows()
        && let Some(path) = demand.terms.own.paths().find(|path| pool.upkeep.changes(path))
    {
        typical.iter_mut().for_each(|run| run.pricer.correct(path, factor));
    }
    typical
}

fn in_groups(mut pricers: Vec<Pricer>, weight: f64) -> Vec<Typical> {
    pricers.sort_by(|a, b| a.matches().total_cmp(&b.matches()));
    let matches: Vec<f64> = pricers.iter().map(Pricer::matches).collect();
    let mut weights = vec![0.0; pricers.len()];
    for group in groups_of(&matches) {
        let mean = matches[group.clone()].iter().sum::<f64>() / group.len() as f64;
        let distance = |run: &usize| (matches[*run] - mean).abs();
        if let Some(usual) = group.clone().min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            weights[usual] = weight * group.len() as f64;
        }
    }
    let weighted = pricers.into_iter().zip(weights).filter(|(_, weight)| *weight > 0.0);
    weighted.map(|(pricer, weight)| Typical { pricer, weight, scan: OnceCell::new() }).collect()
}

/// Cuts sorted counts into groups whose square roots have about the same sum.
fn groups_of(matches: &[f64]) -> Vec<std::ops::Range<usize>> {
    if matches.len() <= MAX_TYPICAL_RUNS {
        return (0..matches.len()).map(|run| run..run + 1).collect();
    }
    let mass = |count: &f64| (count + 1.0).sqrt();
    let per_group = matches.iter().map(mass).sum::<f64>() / MAX_TYPICAL_RUNS as f64;
    let (mut groups, mut end, mut in_group) = (Vec::new(), matches.len(), 0.0);
    // From the busiest down, so that it is not lost among the quiet ones before it.
    for (run, count) in matches.iter().enumerate().rev() {
        in_group += mass(count);
        if in_group >= per_group || run == 0 {
            groups.insert(0, run..end);
            (end, in_group) = (run, 0.0);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_run_is_in_one_group_and_a_far_busier_one_is_nearly_alone() {
        let mut matches = vec![1.0; 39];
        matches.push(1e6);
        let groups = groups_of(&matches);
        assert!(groups.iter().flat_map(Clone::clone).eq(0..40));
        assert!(groups.len() <= MAX_TYPICAL_RUNS + 1);
        assert_eq!(groups.last(), Some(&(39..40)));
    }
}

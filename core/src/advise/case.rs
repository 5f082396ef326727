//! One collection, made ready to be priced: its facts, its shapes, its writes and its data.

use std::sync::Arc;

use super::{Facts, calibrate, demand::Demand, join::Join, upkeep::Upkeep};
use crate::{
    plan::{Guesses, Table},
    stats::Sample,
    target::Namespace,
    workload::{Run, Workload},
};

/// Statistics of a collection this many times smaller than a logged scan are of other data.
const UNFIT_FACTOR: f64 = 10.0;

pub(super) struct Case {
    pub namespace: Namespace,
    pub facts: Facts,
    pub upkeep: Upkeep,
    data: Data,
}

enum Data {
    Sample(Arc<Sample>),
    Guesses(Guesses),
}

impl Case {
    pub(super) fn open(
        namespace: Namespace,
        mut facts: Facts,
        demands: &mut [Demand],
        workload: &Workload,
    ) -> Case {
        let name = namespace.to_string();
        facts.learn_from(demands, workload.writes.get(&name));
        let longest_scan = calibrate::longest_scan(demands).unwrap_or(0.0);
        let is_fit = |sample: &Arc<Sample>| {
            !sample.rows.is_empty()
                && facts.time_series.is_none()
                && sample.count as f64 * UNFIT_FACTOR > longest_scan
        };
        let data = match facts.sample.clone().filter(is_fit) {
            Some(sample) => Data::Sample(sample),
            None => {
                demands.iter_mut().for_each(Demand::ignore_values);
                Data::Guesses(calibrate::guesses(demands, &facts))
            }
        };
        Case { upkeep: Upkeep::of(workload, &name, &facts), namespace, facts, data }
    }

    pub(super) fn table(&self) -> Table<'_> {
        match &self.data {
            Data::Sample(sample) => Table::of_sample(sample),
            Data::Guesses(guesses) => Table::of_guesses(guesses),
        }
    }
}

/// How many rows reach a join in one run: by the sample of their collection, or else by the log.
pub(super) fn rows_before<'a>(
    join: &Join,
    run: &Run,
    cases: &[Case],
    tables: &'a [Table<'a>],
) -> f64 {
    let estimated = join.source.as_ref().and_then(|source| {
        let position = cases.iter().position(|case| case.namespace == source.namespace)?;
        let table = Some(&tables[position]).filter(|table| table.has_rows())?;
        table.count_matching(&source.filter)
    });
    estimated.unwrap_or(run.returned as f64)
}

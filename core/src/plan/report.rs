//! Predictions as text.

use std::fmt;

use super::{Plan, Prediction, Scan};
use crate::{
    finding::thousands,
    report::{MAX_LISTED, findings, more, one_line, sections, table},
};

/// How it would scan, each plan where there is more to tell, and the findings. After a change of
/// indexes, it is that before and after.
impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let now = [self.headline(), self.plans_in_detail(), findings(&self.findings)];
        let Some(before) = &self.before else { return f.write_str(&sections(now)) };
        let [headline, plans, findings] = now;
        f.write_str(&sections([
            format!("Before: {}", before.headline()),
            before.plans_in_detail(),
            format!("After: {headline}"),
            plans,
            change_in_reads(before, self).unwrap_or_default(),
            findings,
        ]))
    }
}

impl Prediction {
    fn headline(&self) -> String {
        let Some(winner) = self.winner.as_ref().filter(|_| self.scan != Scan::Unknown) else {
            return self.headline_of_several();
        };
        let indexes = one_line(&winner.indexes.join(" and "));
        let route = match self.scan {
            Scan::None => "Nothing to scan".into(),
            Scan::Collection => "Collection scan".into(),
            _ if winner.bounded => format!("Bounded scan of {indexes}"),
            _ => format!("Walk of {indexes}"),
        };
        let sort = if winner.blocking_sort { ", with a sort in memory" } else { "" };
        let cover = if winner.covered { ", covered" } else { "" };
        let (Some(keys), Some(documents), Some(returned)) =
            (winner.keys_examined, winner.docs_examined, winner.returned)
        else {
            return format!("{route}{sort}{cover}.");
        };
        let [keys, documents, returned] = [keys, documents, returned].map(thousands);
        format!(
            "{route}{sort}{cover}: about {keys} keys and {documents} documents, for {returned} rows."
        )
    }

    /// It speaks for all the plans only where they agree.
    fn headline_of_several(&self) -> String {
        let agrees = |plan: &Plan| {
            plan.bounded && plan.blocking_sort == self.blocking_sort && plan.indexes.len() == 1
        };
        if self.scan == Scan::Unknown {
            "Unknown.".into()
        } else if self.plans.iter().all(agrees) {
            let sort = if self.blocking_sort { ", with a sort in memory" } else { "" };
            format!("Bounded scan of {}{sort}.", one_line(&self.indexes.join(" or ")))
        } else {
            format!("One of {} plans. Statistics would tell which wins.", self.plans.len())
        }
    }

    fn plans_in_detail(&self) -> String {
        let shown = self.plans.iter().take(MAX_LISTED);
        let rest = more(self.plans.len(), MAX_LISTED, "plan");
        match self.plans.as_slice() {
            [] => String::new(),
            _ if self.scan == Scan::None => String::new(),
            [first, ..] if first.cost.is_some() => {
                let header = ["", "plan", ">keys", ">documents", ">sorted", "confidence"];
                let winner = self.winner.as_ref().map(Plan::to_string);
                let position = self.plans.iter().position(|plan| Some(plan.to_string()) == winner);
                let rows = shown.enumerate().map(|(at, plan)| plan.row(Some(at) == position));
                sections([table(&header, rows), rest])
            }
            [only] if only.scans_collection() || !only.tests_documents() => String::new(),
            [only] => format!(
                "It tests {} on each document. Statistics would tell how many fail.",
                only.tested()
            ),
            _ => sections([
                shown.map(|plan| format!("  {plan}")).collect::<Vec<_>>().join("\n"),
                rest,
            ]),
        }
    }
}

fn change_in_reads(before: &Prediction, after: &Prediction) -> Option<String> {
    let reads = |prediction: &Prediction| Some(prediction.winner.as_ref()?.reads()?.round() as u64);
    let (before, after) = (reads(before)?, reads(after)?);
    Some(if before == after {
        format!("Reads stay at about {}.", thousands(before))
    } else {
        let way = if after < before { "fall" } else { "rise" };
        format!("Reads {way} from about {} to {}.", thousands(before), thousands(after))
    })
}

/// Its steps in one line, with no counts.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indexes = one_line(&self.indexes.join(" and "));
        match (self.indexes.is_empty(), self.bounded) {
            (true, true) => f.write_str("no read")?,
            (true, false) => f.write_str("the collection")?,
            (false, _) if self.bounds.is_empty() => write!(f, "all of {indexes}")?,
            (false, _) => write!(f, "{indexes} on {}", listed(&self.bounds))?,
        }
        if self.tests_documents() {
            write!(f, ", then tests {}", self.tested())?;
        }
        if self.blocking_sort {
            f.write_str(", then sorts in memory")?;
        }
        f.write_str(if self.covered { ", covered" } else { "" })
    }
}

impl Plan {
    fn tested(&self) -> String {
        match (self.filter.is_empty(), self.tests_more) {
            (true, _) => "the rest of the filter".into(),
            (false, true) => format!("{} and more", listed(&self.filter)),
            (false, false) => listed(&self.filter),
        }
    }

    fn row(&self, wins: bool) -> Vec<String> {
        let count = |count: Option<u64>| count.map(thousands).unwrap_or_default();
        vec![
            if wins { "wins" } else { "" }.into(),
            self.to_string(),
            count(self.keys_examined),
            count(self.docs_examined),
            count(self.rows_sorted),
            self.confidence.map_or("", |confidence| confidence.as_str()).into(),
        ]
    }
}

fn listed(paths: &[String]) -> String {
    const WIDTH: usize = 60;
    one_line(&crate::report::clipped(paths.join(", "), WIDTH))
}

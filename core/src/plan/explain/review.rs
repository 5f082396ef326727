//! What is wrong with a plan that a server chose, stage by stage.

use super::{Read, Role, Stage};
use crate::{
    code::Code,
    finding::{Finding, Severity, finding, thousands},
    plan::{
        remedy::LATE_SORT,
        waste::{NOTICEABLE, Waste, deep_skip, skips_much},
    },
    value,
};

/// A scan that keeps this share of what it reads costs no more than an index's keys and documents.
const SHARE_THAT_SUITS_A_SCAN: f64 = 2.0 / 3.0;

/// What a query does, as far as it excuses a read.
#[derive(Clone, Copy)]
pub(super) struct Intent {
    pub asks_for_everything: bool,
    pub has_limit: bool,
}

/// One thing that is wrong with a stage.
pub(super) struct Fault {
    pub finding: Finding,
    /// Whether an index on the query's own collection could mend it.
    pub wants_index: bool,
}

/// The faults of a plan, those of its own reads first.
pub(super) fn faults(tree: &Stage, intent: Intent) -> Vec<Fault> {
    let mut stages = tree.own();
    stages.reverse();
    let mut faults: Vec<Fault> = Vec::new();
    for stage in &stages {
        // Each shard has the same fault, and the worst speaks for them.
        let Some(fault) = stage.fault(intent) else { continue };
        let is_alike = |known: &&mut Fault| {
            let is_of_read =
                |fault: &Fault| fault.wants_index || fault.finding.code == Code::DeepSkip;
            is_of_read(known) && is_of_read(&fault) && known.finding.code == fault.finding.code
        };
        match faults.iter_mut().find(is_alike) {
            Some(known) if known.finding.severity == Severity::Info => *known = fault,
            Some(_) => {}
            None => faults.push(fault),
        }
    }
    for stage in &stages {
        for nested in &stage.nested {
            faults.extend(nested_faults(stage, nested));
        }
    }
    faults
}

fn nested_faults(holder: &Stage, nested: &Stage) -> Vec<Fault> {
    let stages = nested.own();
    let intent = Intent {
        asks_for_everything: stages.iter().all(|stage| stage.filter.is_none()),
        has_limit: stages.iter().any(|stage| stage.limit.is_some()),
    };
    let mut faults = faults(nested, intent);
    for fault in &mut faults {
        let name = nested.subject.as_deref().unwrap_or_default();
        fault.finding.message = format!("in the {} {name}, {}", holder.name, fault.finding.message);
        if std::mem::take(&mut fault.wants_index) && fault.finding.severity == Severity::Warning {
            fault.finding.hint = Some(match holder.role() {
                Role::Joins => format!("index the fields that it tests and sorts by in {name}"),
                _ => "no index serves the stages inside a $facet, so move this one ahead of it"
                    .into(),
            });
        }
    }
    faults
}

/// What the explain does not show, so that nothing can be said of it.
pub(super) fn unknowns(tree: &Stage) -> Vec<String> {
    let mut unknowns = Vec::new();
    for stage in tree.all().into_iter().filter(|stage| stage.role() == Role::Joins && !stage.scans)
    {
        let (name, from) =
            (stage.join_name(), stage.subject.as_deref().unwrap_or("another collection"));
        let each = stage
            .docs_examined
            .max(stage.keys_examined)
            .zip(stage.taken_in())
            .map(|(all, rows)| all / rows.max(1));
        match each {
            None if stage.nested.is_empty() && stage.index.is_none() => {
                unknowns.push(format!("This explain does not show how the {name} reads {from}."));
            }
            Some(each) if each >= NOTICEABLE => unknowns.push(format!(
                "The {name} examines {} of {from} for each row, and explain does not show how many it keeps.",
                thousands(each)
            )),
            _ => {}
        }
    }
    unknowns
}

impl Stage {
    pub(super) fn fault(&self, intent: Intent) -> Option<Fault> {
        let own = |finding| Fault { finding, wants_index: true };
        let other = |finding| Fault { finding, wants_index: false };
        match self.role() {
            Role::Finds => read_fault(self.read.as_ref()?, intent).map(own),
            Role::Sorts => Some(self.sort_fault()),
            Role::Skips => {
                skips_much(self.skipped(), self.returned).then(|| other(deep_skip(self.skipped())))
            }
            Role::Matches => self.late_filter_fault().map(other),
            Role::Joins if self.scans => Some(other(self.join_fault())),
            // The server moves a later `$match` into the `$lookup` that it tests.
            Role::Joins => self.late_filter_fault().map(other),
            Role::Groups | Role::Other => None,
        }
    }

    fn follows_groups(&self) -> bool {
        self.own().iter().any(|stage| stage.role() == Role::Groups)
    }

    fn sort_fault(&self) -> Fault {
        let below = self.own();
        let is_computed = |(path, rule): (&String, &bson::Bson)| {
            let writes_it =
                |stage: &&Stage| stage.writes.iter().any(|written| value::within(path, written));
            rule.as_document().is_some() || below.iter().any(writes_it)
        };
        let beyond_help = if self.follows_groups() {
            Some("its groups")
        } else {
            self.sort.iter().flatten().any(is_computed).then_some("by a value that it computes")
        };
        if let Some(what) = beyond_help {
            let finding = finding!(
                Info,
                BlockingSort,
                "the query sorts {what} in memory, so no index can help"
            );
            return Fault { finding, wants_index: false };
        }
        let finding =
            finding!(Warning, BlockingSort, "the query sorts in memory before it returns anything");
        if self.name == "$sort" {
            return Fault { finding: finding.with_hint(LATE_SORT), wants_index: false };
        }
        Fault { finding, wants_index: true }
    }

    fn late_filter_fault(&self) -> Option<Finding> {
        let (taken, kept) = self.taken_in().zip(self.returned)?;
        let waste = Waste::of(taken, kept);
        if waste == Waste::Little {
            return None;
        }
        let (taken, kept) = (thousands(taken), thousands(kept));
        let finding = finding!(
            Info,
            Unselective,
            "a $match that no index can serve keeps {kept} of {taken} rows"
        );
        if self.follows_groups() {
            return Some(finding);
        }
        let hint = "move its tests of stored fields to the first $match; for a computed or joined value, store it, or start from the collection that holds it";
        Some(Finding { severity: waste.severity(), ..finding }.with_hint(hint))
    }

    fn join_name(&self) -> &str {
        if self.name.starts_with('$') { &self.name } else { "$lookup" }
    }

    fn join_fault(&self) -> Finding {
        let from = self.subject.as_deref().unwrap_or("another collection");
        let hint = match &self.foreign_field {
            Some(field) => format!(
                "an index on {} in {from} would serve it",
                crate::syntax::print_document(&bson::doc! { field: 1 })
            ),
            None => "index the fields that it looks for there".into(),
        };
        finding!(Warning, CollectionScan, "a {} reads the whole of {from}", self.join_name())
            .with_hint(hint)
    }
}

fn read_fault(read: &Read, intent: Intent) -> Option<Finding> {
    let measured = read.examined().zip(read.kept);
    let counts = measured.map_or(String::new(), |(examined, kept)| {
        format!(": it examines {} to find {}", thousands(examined), thousands(kept))
    });
    let keeps_most = measured.is_some_and(|(examined, kept)| {
        kept > 0 && kept as f64 >= examined as f64 * SHARE_THAT_SUITS_A_SCAN
    });
    if read.scans {
        let finding =
            finding!(Warning, CollectionScan, "the query reads the whole collection{counts}");
        // A few documents say nothing of what the scan will keep once there are many.
        let is_cheapest = keeps_most && read.examined() >= Some(NOTICEABLE);
        let severity = if intent.asks_for_everything || is_cheapest {
            Severity::Info
        } else {
            Severity::Warning
        };
        return Some(Finding { severity, ..finding });
    }
    if let Some(index) = &read.walked {
        let stops_soon =
            intent.has_limit && read.waste() == Some(Waste::Little) && read.kept > Some(0);
        if keeps_most || stops_soon {
            return None;
        }
        let finding = finding!(
            Warning,
            IndexWalk,
            "the query walks the index {index} with no bounds{counts}"
        );
        let severity = if intent.asks_for_everything { Severity::Info } else { Severity::Warning };
        return Some(Finding { severity, ..finding.on_index(index) });
    }
    let waste = read.waste().filter(|waste| *waste > Waste::Little)?;
    let finding = finding!(Warning, Unselective, "the index narrows the query too little{counts}");
    Some(Finding { severity: waste.severity(), ..finding })
}

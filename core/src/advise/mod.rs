//! A workload and its indexes in, the fewest changes that serve it out.

mod catalog;
mod choose;
mod demand;
mod drops;
pub(crate) mod report;
mod share;
mod shell;
mod survey;
#[cfg(feature = "wire")]
pub(crate) mod wire;

use std::collections::BTreeMap;

use crate::{
    code::Code,
    error::Result,
    finding::{Finding, Severity, counted, finding, thousands},
    index::Index,
    job::still_building,
    target::Namespace,
    workload::{ReadCounts, Shape, Workload, Writes},
};

pub use catalog::Catalog;
pub(crate) use catalog::Facts;
use choose::Chooser;

/// What one more index adds to a write, and to each of its documents, in documents read.
const WRITE_COST: (f64, f64) = (10.0, 0.5);

/// An index to build.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "#)?;
/// workload.feed(br#""command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// workload.end_file()?;
/// let advice = keywise::advise(&workload, &keywise::Catalog::default())?;
/// let command = r#"db.getSiblingDB("shop").getCollection("orders").createIndex({ to: 1 })"#;
/// assert_eq!(advice.create[0].command, command);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CreateIndex {
    /// The collection.
    pub namespace: Namespace,
    /// The index.
    pub index: Index,
    /// The shapes that it serves, costliest first.
    pub shapes: Vec<Shape>,
    /// The keys or documents that those examine for nothing now.
    pub wasted: u64,
    /// The time that they take now.
    pub millis: u64,
    /// The mongosh command that builds it.
    pub command: String,
}

/// An index to hide, and later to drop.
///
/// ```
/// let mut catalog = keywise::Catalog::default();
/// catalog.read(Some("shop.orders"), "[{ a: 1 }, { a: 1, b: 1 }]")?;
/// let advice = keywise::advise(&keywise::Workload::new(), &catalog)?;
/// assert!(advice.drop[0].hide.ends_with(r#".hideIndex("a_1")"#));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DropIndex {
    /// The collection.
    pub namespace: Namespace,
    /// The index's name.
    pub name: String,
    /// [`Code::RedundantIndex`] or [`Code::UnusedIndex`].
    pub code: Code,
    /// Why it can go.
    pub reason: String,
    /// Its size, if a server told it.
    pub bytes: Option<u64>,
    /// The mongosh command that hides it, which can be undone at once.
    pub hide: String,
    /// The mongosh command that drops it.
    pub command: String,
}

/// What to change, and why other slow queries get no index.
///
/// ```
/// let mut catalog = keywise::Catalog::default();
/// catalog.read(Some("shop.orders"), "[{ a: 1 }, { a: 1, b: 1 }]")?;
/// let advice = keywise::advise(&keywise::Workload::new(), &catalog)?;
/// assert!(advice.to_string().contains("shop.orders a_1: a_1_b_1 does all that it does"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Advice {
    /// The indexes to build, the most useful first.
    pub create: Vec<CreateIndex>,
    /// The indexes that can go once those are built.
    pub drop: Vec<DropIndex>,
    /// Everything else, the most severe first.
    pub findings: Vec<Finding>,
    /// How much of a log this rests on.
    pub read: ReadCounts,
}

/// Chooses one small set of indexes for a whole workload, with no server.
///
/// [`Workload::advise_on`] also uses what a server knows.
///
/// For a collection that `existing` lacks, the indexes are those that the log shows in use.
///
/// Fails with [`Code::BadArgument`] if `existing` holds a list that names no collection, and the
/// workload reads several.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// workload.end_file()?;
/// let advice = keywise::advise(&workload, &keywise::Catalog::default())?;
/// assert_eq!(advice.create[0].index.name(), "to_1");
/// # Ok::<(), keywise::Error>(())
/// ```
pub fn advise(workload: &Workload, existing: &Catalog) -> Result<Advice> {
    let mut advice = Advice {
        create: Vec::new(),
        drop: Vec::new(),
        findings: notes(workload, existing),
        read: workload.read(),
    };
    let by_namespace = workload.by_namespace();
    for (namespace, mut facts) in existing.resolve(&Vec::from_iter(by_namespace.keys().copied()))? {
        let name = namespace.to_string();
        if workload.wants(&name) {
            let shapes = by_namespace.get(&namespace).map_or(&[][..], Vec::as_slice);
            facts.learn_from(shapes);
            let findings = advice.add(
                &namespace,
                &facts,
                shapes,
                workload.writes.get(&name).cloned().unwrap_or_default(),
                existing,
            );
            advice.findings.extend(findings.into_iter().map(|it| it.in_namespace(&name)));
        }
    }
    advice.create.sort_by_key(|it| std::cmp::Reverse((it.wasted, it.millis)));
    advice.findings.sort_by_key(|it| std::cmp::Reverse(it.severity));
    Ok(advice)
}

impl Workload {
    /// Each collection's shapes, costliest first.
    pub(crate) fn by_namespace(&self) -> BTreeMap<&Namespace, Vec<&Shape>> {
        let mut all: BTreeMap<&Namespace, Vec<&Shape>> = BTreeMap::new();
        self.shapes().iter().for_each(|shape| all.entry(&shape.namespace).or_default().push(shape));
        all.values_mut().for_each(|it| {
            it.sort_by_key(|it| std::cmp::Reverse((it.wasted(), it.millis, it.count)))
        });
        all
    }
}

impl Facts {
    fn learn_from(&mut self, shapes: &[&Shape]) {
        self.array_paths.extend(shapes.iter().flat_map(|it| it.array_paths()));
        self.array_paths.sort();
        self.array_paths.dedup();
        let used = shapes.iter().flat_map(|it| it.used_indexes()).filter(|_| !self.is_complete);
        for index in used.chain([Index::id()]) {
            if !self.indexes.iter().any(|it| it.fields == index.fields)
                && (index.is_id() || self.indexes.len() < Index::MAX_COUNT)
            {
                self.indexes.push(index);
            }
        }
    }
}

impl Advice {
    /// Adds the changes for one collection, and gives its findings.
    fn add(
        &mut self,
        namespace: &Namespace,
        facts: &Facts,
        shapes: &[&Shape],
        writes: Writes,
        catalog: &Catalog,
    ) -> Vec<Finding> {
        let (mut demands, mut findings, mut created) =
            (Vec::new(), Vec::new(), Vec::<Index>::new());
        for shape in shapes {
            match shape.demands(facts) {
                Ok(more) => demands.extend(more),
                Err(finding) => findings.push(finding),
            }
        }
        findings.extend(facts.indexes.iter().filter(|it| it.is_building).map(still_building));
        let write_cost = WRITE_COST.0 * writes.operations as f64
            + WRITE_COST.1
                * (writes.inserted + writes.deleted + writes.changed.values().sum::<u64>()) as f64;
        let mut is_answered = vec![false; demands.len()];
        let choices = Chooser::new(facts, shapes, &demands).choose();
        let is_full = choices.len() + facts.indexes.len() > Index::MAX_COUNT;
        for mut choice in
            choices.into_iter().take(Index::MAX_COUNT.saturating_sub(facts.indexes.len()))
        {
            choice.demands.sort_unstable();
            choice.demands.iter().for_each(|at| is_answered[*at] = true);
            let wasted: Option<f64> = choice.demands.iter().map(|at| demands[*at].wasted).sum();
            let mut served: Vec<&Shape> =
                choice.demands.iter().map(|at| demands[*at].shape).collect();
            served.dedup_by(|a, b| std::ptr::eq(*a, *b));
            let key = crate::syntax::print_document(&choice.index.key());
            if facts.indexes.iter().any(|it| it.is_building && it.holds_same(&choice.index)) {
                continue;
            }
            if let Some(hidden) =
                facts.indexes.iter().find(|it| it.options.hidden && it.holds_same(&choice.index))
            {
                findings.push(
                    finding!(
                        Warning,
                        MissingIndex,
                        "{} would use {}, which is hidden",
                        served[0].description,
                        hidden.name
                    )
                    .with_hint(shell::by_name(namespace, "unhideIndex", hidden))
                    .on_index(&hidden.name),
                );
            } else if let Some(wasted) = wasted.filter(|wasted| *wasted < write_cost) {
                findings.push(finding!(
                    Info,
                    WriteHeavy,
                    "{}: an index on {key} would save {}, and slow {}",
                    served[0].description,
                    counted(wasted as u64, "read"),
                    counted(writes.operations, "write")
                ));
            } else {
                let index = choice.index.named_apart(facts.indexes.iter().chain(&created));
                self.create.push(CreateIndex {
                    namespace: namespace.clone(),
                    command: shell::create(namespace, &index),
                    wasted: wasted.unwrap_or(0.0) as u64,
                    millis: served.iter().fold(0, |sum, it| it.millis.saturating_add(sum)),
                    shapes: served.into_iter().cloned().collect(),
                    index: index.clone(),
                });
                created.push(index);
            }
        }
        let unanswered = is_answered.iter().filter(|it| !**it).count();
        if unanswered > 0 {
            let reason = if is_full {
                "a collection holds at most 64"
            } else {
                "the existing ones nearly serve them, or they cost least"
            };
            findings.push(finding!(
                Info,
                NoAdvice,
                "no index is advised for {}: {reason}",
                counted(unanswered as u64, "more shape")
            ));
        }
        let time_paths: Vec<String> = shapes.iter().flat_map(|it| it.time_paths()).collect();
        findings.extend(
            facts
                .indexes
                .iter()
                .chain(&created)
                .filter_map(|it| drops::time_index(it, &time_paths, facts, namespace)),
        );
        if facts.is_complete {
            self.drop.extend(drops::drops(namespace, facts, shapes, &created, catalog.now));
        }
        findings
    }
}

/// What the reader should know about the input.
fn notes(workload: &Workload, catalog: &Catalog) -> Vec<Finding> {
    let read = workload.read();
    let notes = [
        (
            read.truncated,
            Severity::Info,
            Code::TruncatedQueries,
            "queries were cut short in the log, and count only as far as they go",
            Some("raise the server's maxLogSizeKB"),
        ),
        (
            workload.blind_writes,
            Severity::Info,
            Code::LeftOut,
            "writes were logged by a mongos without their filters",
            Some("read the shards' logs instead"),
        ),
    ];
    let note = |(count, severity, code, what, hint): (u64, _, _, &str, Option<&str>)| Finding {
        hint: hint.map(str::to_owned),
        ..Finding::new(severity, code, format!("{} of the {what}", thousands(count)))
    };
    let mut findings: Vec<Finding> = notes.into_iter().filter(|it| it.0 > 0).map(note).collect();
    findings.extend(workload.input_findings());
    findings.extend(catalog.unmatched(workload));
    findings.extend(catalog.left_out.iter().map(|it| {
        finding!(
            Info,
            LeftOut,
            "the server withholds {it} from this client, so the advice leaves that out"
        )
    }));
    if workload.shapes().is_empty() && workload.empty_files().is_none() {
        findings.push(finding!(Info, NoAdvice, "there is no query on a collection of yours here").with_hint(match workload.is_narrowed() {
            true => "widen the namespaces or the period",
            false => "a server logs only what takes over 100 ms; lower that with db.setProfilingLevel(0, { slowms: 10 })",
        }));
    }
    findings
}

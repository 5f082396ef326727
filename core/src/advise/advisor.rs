//! The entrance: options in, and the steps from a workload to advice.

use std::cmp::Reverse;

use super::{
    Advice, Budget, Catalog,
    arrays::Arrays,
    case::{Case, rows_before},
    demand::Demand,
    ledger::Ledger,
    notes::notes,
    order::in_order,
    outcome::Outcome,
    pool::Pool,
    search::search,
};
use crate::{
    error::Result,
    job::Job,
    plan::Table,
    stats::Stats,
    workload::{Reads, Workload},
};

/// Chooses the indexes that save a whole workload most, with no server and no budget.
///
/// [`Advisor`] takes a budget, and can use what a server knows.
///
/// For a collection that `existing` lacks, the indexes are those that the log shows in use.
///
/// Fails with [`Code::BadArgument`](crate::Code::BadArgument) if `existing` holds a list that names
/// no collection, and the workload reads several.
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
    advise_within(workload, existing, Budget::default())
}

/// The options of advice.
///
/// ```
/// let mut workload = keywise::Workload::new();
/// workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
/// workload.end_file()?;
/// let advice = keywise::Advisor::new(&workload).max_indexes(3).advise()?;
/// assert!(advice.reads.after < advice.reads.before);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `advise` or `on_server`"]
pub struct Advisor<'a> {
    workload: &'a Workload,
    existing: Catalog,
    budget: Budget,
}

impl<'a> Advisor<'a> {
    /// Advice with no budget, and no knowledge but the log's.
    ///
    /// ```
    /// assert!(keywise::Advisor::new(&keywise::Workload::new()).advise()?.create.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn new(workload: &'a Workload) -> Advisor<'a> {
        Advisor { workload, existing: Catalog::default(), budget: Budget::default() }
    }

    /// The indexes that exist. They stand in place of a server's own, or those in statistics.
    ///
    /// ```
    /// let mut catalog = keywise::Catalog::default();
    /// catalog.read(Some("shop.orders"), "[{ a: 1 }, { a: 1, b: 1 }]")?;
    /// let workload = keywise::Workload::new();
    /// assert_eq!(keywise::Advisor::new(&workload).existing(catalog).advise()?.drop.len(), 1);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn existing(mut self, mut existing: Catalog) -> Advisor<'a> {
        existing.stats.append(&mut self.existing.stats);
        Advisor { existing, ..self }
    }

    /// Samples of the data, as [`Catalog::add_stats`] takes them.
    ///
    /// ```
    /// # let saved = r#"{"format": "keywise.stats", "version": 1, "database": "shop", "collections": [
    /// #     {"name": "orders", "count": 900, "server_version": "8.0", "rows": [{"_id": 1}]}]}"#;
    /// # let mut workload = keywise::Workload::new();
    /// # workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders"}}"#)?;
    /// # workload.end_file()?;
    /// let stats = keywise::Stats::from_json(saved)?;
    /// assert_eq!(keywise::Advisor::new(&workload).stats(&stats).advise()?.reads.before, 900);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn stats(mut self, stats: &Stats) -> Advisor<'a> {
        self.existing.add_stats(stats);
        self
    }

    /// The most new indexes, over all collections.
    ///
    /// ```
    /// # let mut workload = keywise::Workload::new();
    /// # workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
    /// # workload.end_file()?;
    /// assert!(keywise::Advisor::new(&workload).max_indexes(0).advise()?.create.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn max_indexes(mut self, indexes: u64) -> Advisor<'a> {
        self.budget.indexes = Some(indexes);
        self
    }

    /// The most bytes that the new indexes may take together, by their estimated sizes.
    ///
    /// ```
    /// # let mut workload = keywise::Workload::new();
    /// # workload.feed(br#"{"op": "query", "ns": "shop.orders", "command": {"find": "orders", "filter": {"to": "Ann"}}}"#)?;
    /// # workload.end_file()?;
    /// assert!(keywise::Advisor::new(&workload).max_bytes(1000).advise()?.create.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn max_bytes(mut self, bytes: u64) -> Advisor<'a> {
        self.budget.bytes = Some(bytes);
        self
    }

    /// The advice, with no server. It fails as [`advise`] does.
    ///
    /// ```
    /// let advice = keywise::Advisor::new(&keywise::Workload::new()).advise()?;
    /// assert!(advice.to_string().contains("No new index"));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn advise(self) -> Result<Advice> {
        advise_within(self.workload, &self.existing, self.budget)
    }

    /// The advice, with what a server knows: indexes, views, samples, and counts of uses and writes.
    ///
    /// It covers one database, or each that the workload names, and never writes. A read that the
    /// server withholds is left out, with a finding. The job fails with
    /// [`Code::ServerRefused`](crate::Code::ServerRefused) on any other refusal.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client, workload: keywise::Workload) -> Result<(), Box<dyn std::error::Error>> {
    /// let advice = keywise::Advisor::new(&workload).max_indexes(3).on_server(Some("shop")).run(&client).await?;
    /// println!("{advice}");
    /// # Ok(()) }
    /// ```
    pub fn on_server(self, database: Option<&str>) -> Job<Advice> {
        super::survey::advise_on(self.workload, database, self.existing, self.budget)
    }
}

impl Workload {
    /// [`Advisor::on_server`] with no budget.
    ///
    /// ```no_run
    /// # #[cfg(feature = "driver")]
    /// # async fn example(client: mongodb::Client, workload: keywise::Workload) -> Result<(), Box<dyn std::error::Error>> {
    /// let advice = workload.advise_on(Some("shop"), keywise::Catalog::default()).run(&client).await?;
    /// println!("{} indexes to build", advice.create.len());
    /// # Ok(()) }
    /// ```
    pub fn advise_on(&self, database: Option<&str>, existing: Catalog) -> Job<Advice> {
        Advisor::new(self).existing(existing).on_server(database)
    }
}

pub(super) fn advise_within(
    workload: &Workload,
    catalog: &Catalog,
    budget: Budget,
) -> Result<Advice> {
    let workload = workload.with_data_keys_folded();
    with_ledgers(&workload, catalog, |cases, demands, ledgers| {
        let chosen = search(ledgers, budget);
        let steps = in_order(ledgers, &chosen);
        let mut advice = Advice {
            create: Vec::new(),
            drop: Vec::new(),
            findings: notes(&workload, catalog),
            read: workload.read(),
            reads: Reads::default(),
            shapes: Vec::new(),
            existing: Vec::new(),
        };
        let mut create = Vec::new();
        for (collection, ledger) in ledgers.iter_mut().enumerate() {
            let own_steps =
                || steps.iter().enumerate().filter(|(_, step)| step.collection == collection);
            let mut outcome =
                Outcome::of(&cases[collection], ledger, own_steps().map(|(_, step)| step.id));
            outcome.add_shapes(&demands[collection], budget, &mut advice);
            create.extend(
                own_steps().filter_map(|(place, step)| Some((place, outcome.creation_at(step)?))),
            );
            outcome.finish(&demands[collection], catalog.now, &mut advice);
        }
        create.sort_by_key(|(place, _)| *place);
        advice.create = create.into_iter().map(|(_, index)| index).collect();
        advice.shapes.sort_by_key(|shape| Reverse(shape.before));
        advice.reads = Reads::of_all(advice.shapes.iter());
        advice.findings.sort_by_key(|finding| Reverse(finding.severity));
        advice
    })
}

/// Opens a ledger for each collection. They borrow from one another's parts, so they are lent.
pub(super) fn with_ledgers<T>(
    workload: &Workload,
    catalog: &Catalog,
    work: impl for<'a> FnOnce(&'a [Case], &'a [Vec<Demand<'a>>], &mut [Ledger<'a>]) -> T,
) -> Result<T> {
    let by_namespace = workload.by_namespace();
    let (mut cases, mut demands) = (Vec::new(), Vec::new());
    for (namespace, facts) in catalog.resolve(&Vec::from_iter(by_namespace.keys().copied()))? {
        if by_namespace.contains_key(&namespace) || workload.wants(&namespace.to_string()) {
            let shapes = by_namespace.get(&namespace).into_iter().flatten();
            let mut own: Vec<Demand> =
                shapes.map(|shape| Demand::of(shape, facts.sample.is_some())).collect();
            cases.push(Case::open(namespace, facts, &mut own, workload));
            demands.push(own);
        }
    }
    let tables: Vec<Table> = cases.iter().map(Case::table).collect();
    for (own, table) in demands.iter_mut().zip(&tables) {
        for demand in own.iter_mut().filter(|demand| demand.is_joined()) {
            demand.settle_join(table, |join, run| rows_before(join, run, &cases, &tables));
        }
    }
    let mut ledgers = Vec::new();
    for ((case, own), table) in cases.iter().zip(&demands).zip(&tables) {
        let pool = Pool::new(&case.facts, table, &case.upkeep, Arrays::of(&case.facts, own, table));
        ledgers.push(Ledger::open(if case.facts.is_view { &[] } else { own }, pool));
    }
    Ok(work(&cases, &demands, &mut ledgers))
}

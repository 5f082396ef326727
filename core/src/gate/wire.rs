//! The gate, for Python and JavaScript.

use std::collections::{BTreeMap, BTreeSet};

use bson::Document;

use super::{
    Baseline, BaselineEntry, Checked, Gate, TestLog, Unserved,
    watch::{Heard, Watch},
};
use crate::{
    advise::wire::{Existing, catalog_of},
    error::Result,
    index::{Index, Needs, redundant_among},
    job::Job,
    operation::{FindingReply, Handle, findings, operations, reply, request},
    shard::wire::pattern,
    stats::Stats,
    target::Version,
    workload::wire::{ReadCountsReply, Shared},
};

operations! {
    "gate.check_baseline" => check_baseline,
    "gate.check" => check,
    "gate.check_on_server" => check_on_server,
    "gate.watch" => watch,
    "watch.learn" => learn,
    "watch.is_served" => is_served,
    "watch.judge" => judge,
    "gate.settle" => settle,
}

request! {
    struct CheckBaseline {
        baseline: String,
    }
}

/// Reads a baseline by itself, so that a host can name the file that is at fault.
fn check_baseline(request: CheckBaseline) -> Result<()> {
    Baseline::parse(&request.baseline).map(drop)
}

request! {
    struct GateOptions {
        /// Its text.
        baseline: Option<String>,
        existing: Option<Vec<Existing>>,
        /// A key for each collection.
        shard_keys: Option<Document>,
        version: Option<Version>,
    }
}

fn gate(stats: &[Stats], options: GateOptions) -> Result<Gate> {
    let mut gate = stats.iter().fold(Gate::new(), Gate::stats);
    gate = gate.indexes(catalog_of(options.existing.unwrap_or_default())?);
    if let Some(text) = options.baseline {
        gate = gate.baseline(Baseline::parse(&text)?);
    }
    if let Some(version) = options.version {
        gate = gate.version(version);
    }
    for (collection, key) in options.shard_keys.unwrap_or_default() {
        gate = gate.shard_key(&collection, pattern(key)?)?;
    }
    Ok(gate)
}

fn check(log: &Shared, options: GateOptions) -> Result<CheckedReply> {
    checked(gate(&log.stats, options)?.check(&TestLog(log.lock().workload.clone()))?)
}

request! {
    struct CheckOnServer {
        database: String,
        options: GateOptions,
        /// Whether each collection is looked for in its own database, and not in this one.
        everywhere: Option<bool>,
    }
}

fn check_on_server(log: &Shared, request: CheckOnServer) -> Result<Job<CheckedReply>> {
    let only = Some(request.database.as_str()).filter(|_| request.everywhere != Some(true));
    let gate = gate(&log.stats, request.options)?;
    Ok(gate.check_on_server(TestLog(log.lock().workload.clone()), only).then(checked))
}

/// The workload only carries the statistics.
fn watch(carrier: &Shared, options: GateOptions) -> Result<Handle<Watch>> {
    Ok(Handle(Watch::new(gate(&carrier.stats, options)?)))
}

request! {
    struct Sent {
        database: String,
        command: Document,
    }
}

fn learn(watch: &Watch, sent: Sent) -> Result<()> {
    watch.learn(&sent.database, &sent.command);
    Ok(())
}

fn is_served(watch: &Watch, sent: Sent) -> Result<bool> {
    watch.is_served(&sent.database, &sent.command)
}

reply! {
    /// A query that no index serves, as a driver sent it.
    struct HeardReply {
        unserved: UnservedReply,
        is_accepted: bool,
        /// Its collection, shape, fault and code, fit to print.
        title: String,
    }
}

fn judge(watch: &Watch, sent: Sent) -> Result<Job<Vec<HeardReply>>> {
    let reply = |heard: Heard| HeardReply {
        title: heard.unserved.title(),
        unserved: heard.unserved.into(),
        is_accepted: heard.is_accepted,
    };
    Ok(watch
        .judge(&sent.database, sent.command)
        .replying(move |found| found.into_iter().map(reply).collect()))
}

request! {
    struct Entry {
        collection: String,
        shape: String,
        /// Those that would serve it, unless it is accepted.
        indexes: Option<Vec<Document>>,
    }
}

request! {
    struct Settle {
        baseline: Option<String>,
        /// Every shape that was not served, accepted or not.
        heard: Vec<Entry>,
        /// Whether all of the project's tests ran, so that an entry which none met is stale.
        is_complete: bool,
    }
}

reply! {
    struct SettledReply {
        stale: Vec<BaselineEntryReply>,
        /// With what was heard, and without what is stale.
        baseline: String,
        /// For mongosh: the indexes of all that was heard, less those that another stands in for.
        commands: Vec<String>,
    }
}

fn settle(request: Settle) -> Result<SettledReply> {
    let baseline = Baseline::parse(&request.baseline.unwrap_or_default())?;
    let commands = fewest_commands(&request.heard)?;
    let entry = |Entry { collection, shape, .. }| BaselineEntry { collection, shape };
    let heard: BTreeSet<BaselineEntry> = request.heard.into_iter().map(entry).collect();
    let stale = Vec::from_iter(
        baseline.entries().filter(|entry| request.is_complete && !heard.contains(entry)),
    );
    let baseline = baseline.changed(&heard, &stale)?.to_toml().to_owned();
    Ok(SettledReply { stale: stale.into_iter().map(stale_entry).collect(), baseline, commands })
}

fn fewest_commands(heard: &[Entry]) -> Result<Vec<String>> {
    let mut wanted: BTreeMap<&str, Vec<Index>> = BTreeMap::new();
    for entry in heard {
        for specification in entry.indexes.iter().flatten() {
            let (index, own) = (
                Index::try_from(specification.clone())?,
                wanted.entry(&entry.collection).or_default(),
            );
            if !own.iter().any(|known| known.is_same(&index)) {
                own.push(index);
            }
        }
    }
    let mut commands = Vec::new();
    for (collection, indexes) in &wanted {
        let spare = redundant_among(indexes, &Needs::default());
        let needed =
            indexes.iter().filter(|index| !spare.iter().any(|(short, _)| short.is_same(index)));
        commands.extend(needed.map(|index| index.create_command(collection)));
    }
    commands.sort();
    Ok(commands)
}

reply! {
    /// A shape that no index serves.
    struct UnservedReply {
        namespace: String,
        collection: String,
        shape: String,
        code: String,
        message: String,
        hint: Option<String>,
        /// The indexes that would serve it, as `createIndexes` takes them, and as mongosh does.
        indexes: Vec<Document>,
        commands: Vec<String>,
        runs: u64,
        line: Option<u64>,
        reason: Option<String>,
    }
}

impl From<Unserved> for UnservedReply {
    fn from(unserved: Unserved) -> UnservedReply {
        UnservedReply {
            commands: unserved.commands(),
            indexes: unserved.indexes.iter().map(Index::to_document).collect(),
            namespace: unserved.namespace.to_string(),
            collection: unserved.namespace.collection().to_owned(),
            shape: unserved.shape,
            code: unserved.code.to_string(),
            message: unserved.message,
            hint: unserved.hint,
            runs: unserved.runs,
            line: unserved.line,
            reason: unserved.reason,
        }
    }
}

reply! {
    /// One line of a baseline.
    struct BaselineEntryReply {
        collection: String,
        shape: String,
    }
}

fn stale_entry(BaselineEntry { collection, shape }: BaselineEntry) -> BaselineEntryReply {
    BaselineEntryReply { collection, shape }
}

reply! {
    /// The verdict on a log.
    struct CheckedReply {
        unserved: Vec<UnservedReply>,
        accepted: Vec<UnservedReply>,
        stale: Vec<BaselineEntryReply>,
        shapes: u64,
        read: ReadCountsReply,
        findings: Vec<FindingReply>,
        text: String,
        /// A host keeps these three out of the report's data.
        junit: String,
        github: String,
        baseline: String,
    }
}

fn checked(checked: Checked) -> Result<CheckedReply> {
    Ok(CheckedReply {
        text: checked.to_string(),
        junit: checked.to_junit(),
        github: checked.to_github(),
        baseline: checked.to_baseline()?.to_toml().to_owned(),
        unserved: checked.unserved.into_iter().map(UnservedReply::from).collect(),
        accepted: checked.accepted.into_iter().map(UnservedReply::from).collect(),
        stale: checked.stale.into_iter().map(stale_entry).collect(),
        shapes: checked.shapes,
        read: checked.read.into(),
        findings: findings(checked.findings),
    })
}

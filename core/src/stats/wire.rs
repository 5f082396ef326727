//! Statistics, for Python and JavaScript. A job ends in a value, so `analyze` gives the saved
//! form, and the host opens that.

use super::{Analyze, Stats};
use crate::{
    error::{Result, error},
    job::Job,
    operation::{FindingReply, Handle, NoArguments, findings, operations, reply, request},
    target::Namespace,
    workload::wire::Shared,
};

operations! {
    "stats.analyze" => analyze,
    "stats.analyze_workload" => analyze_workload,
    "stats.open" => open,
    "stats.get" => get,
    "stats.describe" => describe,
    "stats.to_json" => to_json,
}

request! {
    /// It names a collection or a database.
    struct AnalyzeOptions {
        namespace: Option<Namespace>,
        database: Option<String>,
        sample: Option<u64>,
        paths: Option<Vec<String>>,
    }
}

fn analysis(request: AnalyzeOptions) -> Result<Analyze> {
    let mut analysis = match (&request.namespace, &request.database) {
        (Some(namespace), None) => super::analyze(namespace),
        (None, Some(database)) => super::analyze_database(database),
        _ => return Err(error!(BadArgument, "name either a collection or a database")),
    };
    if let Some(documents) = request.sample {
        analysis = analysis.sample(documents);
    }
    if let Some(paths) = request.paths {
        analysis = analysis.paths(paths);
    }
    Ok(analysis)
}

fn analyze(request: AnalyzeOptions) -> Result<Job<String>> {
    Ok(analysis(request)?.job().replying(|stats| stats.to_json()))
}

fn analyze_workload(shared: &Shared, request: AnalyzeOptions) -> Result<Job<String>> {
    let analysis = analysis(request)?.workload(&shared.lock().workload);
    Ok(analysis.job().replying(|stats| stats.to_json()))
}

request! {
    struct OpenStats {
        json: String,
    }
}

fn open(request: OpenStats) -> Result<Handle<Stats>> {
    Stats::from_json(&request.json).map(Handle)
}

request! {
    struct GetStats {
        collection: String,
    }
}

fn get(stats: &Stats, request: GetStats) -> Result<Handle<Stats>> {
    stats.get(&request.collection).map(Handle)
}

reply! {
    /// All that statistics tell without showing a value.
    struct StatsFactsReply {
        database: String,
        collections: Vec<String>,
        count: u64,
        sample_size: u64,
        findings: Vec<FindingReply>,
        text: String,
    }
}

fn describe(stats: &Stats, _: NoArguments) -> Result<StatsFactsReply> {
    Ok(StatsFactsReply {
        database: stats.database().to_owned(),
        collections: stats.collections().into_iter().map(str::to_owned).collect(),
        count: stats.count(),
        sample_size: stats.sample_size(),
        findings: findings(stats.findings()),
        text: stats.to_string(),
    })
}

fn to_json(stats: &Stats, _: NoArguments) -> Result<String> {
    Ok(stats.to_json())
}

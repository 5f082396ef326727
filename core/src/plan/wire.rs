//! Plans, for Python and JavaScript.

use bson::{Bson, Document};

use super::{Explain, Plan, Prediction, explain::Stage};
use crate::{
    error::{Error, Result, error},
    index::{self, Index},
    operation::{
        FindingReply, FindingsReply, Pattern, choice, findings, operations, reply, request,
    },
    query::Sort,
    stats::Stats,
    target::Version,
    value::FromValue,
    workload::{Call, OtherOrder},
};

operations! {
    "plan.predict" => predict,
    "plan.predict_with_stats" => predict_with_stats,
    "plan.read_explain" => read_explain,
    "plan.read_explain_with_stats" => read_explain_with_stats,
    "plan.explain_tree" => explain_tree,
    "plan.redundant" => redundant,
}

choice!(ConfidenceName: "low" | "medium" | "high");
choice!(ScanName: "collection" | "index" | "none" | "unknown");

request! {
    struct Predict {
        indexes: Option<Bson>,
        filter: Option<Document>,
        /// A whole call in place of the filter: its text, or its command.
        call: Option<Bson>,
        sort: Option<Bson>,
        projection: Option<Document>,
        collation: Option<Document>,
        array_paths: Option<Vec<String>>,
        limit: Option<i64>,
        skip: Option<u64>,
        /// An index's name, or its keys.
        hint: Option<Bson>,
        version: Option<Version>,
        with_indexes: Option<Vec<Pattern>>,
        without: Option<Vec<String>>,
    }
}

reply! {
    /// One whole way to run a query. Its counts are estimates, and it has none without statistics.
    struct PlanReply {
        /// Several for an `$or`, and none if it reads the collection.
        indexes: Vec<String>,
        /// The paths whose conditions bound its scans.
        bounds: Vec<String>,
        /// The paths whose conditions it must test on documents.
        filter: Vec<String>,
        bounded: bool,
        blocking_sort: bool,
        covered: bool,
        keys_examined: Option<u64>,
        docs_examined: Option<u64>,
        rows_sorted: Option<u64>,
        returned: Option<u64>,
        confidence: Option<ConfidenceName>,
    }
}

impl From<Plan> for PlanReply {
    fn from(plan: Plan) -> PlanReply {
        PlanReply {
            indexes: plan.indexes,
            bounds: plan.bounds,
            filter: plan.filter,
            bounded: plan.bounded,
            blocking_sort: plan.blocking_sort,
            covered: plan.covered,
            keys_examined: plan.keys_examined,
            docs_examined: plan.docs_examined,
            rows_sorted: plan.rows_sorted,
            returned: plan.returned,
            confidence: plan.confidence.map(|confidence| ConfidenceName(confidence.as_str())),
        }
    }
}

reply! {
    /// The plans that a server would choose among.
    struct PredictionReply {
        scan: ScanName,
        /// The names of the indexes that the query can use.
        indexes: Vec<String>,
        /// Whether some plan reads only a part of its index, and does not walk all of it.
        bounded: bool,
        /// Whether every plan sorts in memory.
        blocking_sort: bool,
        /// Whether some plan answers from an index alone.
        covered: bool,
        findings: Vec<FindingReply>,
        plans: Vec<PlanReply>,
        /// Without statistics it is known only if there is one plan.
        winner: Option<PlanReply>,
        /// The prediction as things stand, if this one is for other indexes.
        before: Option<EarlierReply>,
        text: String,
    }
}

reply! {
    /// The plans before a change of indexes.
    struct EarlierReply {
        plans: Vec<PlanReply>,
        winner: Option<PlanReply>,
        findings: Vec<FindingReply>,
    }
}

fn predict(request: Predict) -> Result<PredictionReply> {
    request.prediction(None).map(PredictionReply::from)
}

fn predict_with_stats(stats: &Stats, request: Predict) -> Result<PredictionReply> {
    request.prediction(Some(stats)).map(PredictionReply::from)
}

impl From<Prediction> for PredictionReply {
    fn from(prediction: Prediction) -> PredictionReply {
        let plans = |plans: Vec<Plan>| plans.into_iter().map(PlanReply::from).collect();
        PredictionReply {
            text: prediction.to_string(),
            scan: ScanName(prediction.scan.as_str()),
            indexes: prediction.indexes,
            bounded: prediction.bounded,
            blocking_sort: prediction.blocking_sort,
            covered: prediction.covered,
            findings: findings(prediction.findings),
            plans: plans(prediction.plans),
            winner: prediction.winner.map(PlanReply::from),
            before: prediction.before.map(|before| EarlierReply {
                plans: plans(before.plans),
                winner: before.winner.map(PlanReply::from),
                findings: findings(before.findings),
            }),
        }
    }
}

impl Predict {
    fn prediction(self, stats: Option<&Stats>) -> Result<Prediction> {
        let indexes = self.indexes.map(Index::list).transpose()?;
        let pairs = self.sort.map(Sort::pairs).transpose()?.unwrap_or_default();
        let other_order = OtherOrder::of(pairs.iter().map(|(path, rule)| (path, rule)));
        let sort = if other_order.is_some() { Sort::default() } else { Sort::of_pairs(pairs)? };
        let hint = self.hint.map(hint_of).transpose()?;
        let added: Vec<Index> =
            self.with_indexes.into_iter().flatten().map(|pattern| pattern.0).collect();
        let (filter, call) =
            (self.filter.unwrap_or_default(), self.call.map(Call::from_value).transpose()?);
        let (array_paths, removed) =
            (self.array_paths.unwrap_or_default(), self.without.unwrap_or_default());

        let mut options = match &call {
            Some(call) => call.predict(&[]),
            None => super::predict(&[], &filter),
        };
        options.indexes = indexes.as_deref();
        options.sort = Some(&sort).filter(|sort| !sort.0.is_empty());
        options.other_order = other_order;
        options.projection = self.projection.as_ref();
        options.collation = self.collation.as_ref();
        options.hint = hint.as_ref();
        // Drivers take a negative limit for one batch of that size.
        options.limit = self.limit.map(i64::unsigned_abs);
        options.skip = self.skip.unwrap_or(0);
        options.stats = stats;
        options.version = self.version;
        options.array_paths(&array_paths).with_indexes(&added).without(&removed).plan()
    }
}

fn hint_of(given: Bson) -> Result<Bson> {
    match given {
        Bson::String(_) | Bson::Document(_) => Ok(given),
        Bson::Array(_) => Ok(Document::from_iter(Sort::pairs(given)?).into()),
        _ => Err(error!(BadArgument, "a hint is an index's name or its keys")),
    }
}

request! {
    struct ReadExplain {
        /// A document, or its text.
        explain: Option<Bson>,
    }
}

impl ReadExplain {
    fn read(self) -> Result<Explain> {
        match self.explain.unwrap_or_default() {
            Bson::String(text) => super::read_explain_text(&text),
            Bson::Document(explain) => super::read_explain(&explain),
            other => Err(Error::expected("the output of explain, or its text", &other)),
        }
    }
}

reply! {
    /// A plan that a server chose. It has no counts if the query did not run.
    struct ExplainReply {
        scan: ScanName,
        indexes: Vec<String>,
        blocking_sort: bool,
        keys_examined: Option<u64>,
        docs_examined: Option<u64>,
        returned: Option<u64>,
        findings: Vec<FindingReply>,
        text: String,
    }
}

fn read_explain(request: ReadExplain) -> Result<ExplainReply> {
    request.read().map(explain_reply)
}

fn read_explain_with_stats(stats: &Stats, request: ReadExplain) -> Result<ExplainReply> {
    request.read()?.with_stats(stats).map(explain_reply)
}

fn explain_reply(explain: Explain) -> ExplainReply {
    ExplainReply {
        text: explain.to_string(),
        scan: ScanName(explain.scan.as_str()),
        indexes: explain.indexes,
        blocking_sort: explain.blocking_sort,
        keys_examined: explain.keys_examined,
        docs_examined: explain.docs_examined,
        returned: explain.returned,
        findings: findings(explain.findings),
    }
}

reply! {
    /// One stage of a plan, for the playground to draw.
    struct StageReply {
        name: String,
        detail: String,
        is_costly: bool,
        inputs: Vec<StageReply>,
    }
}

reply! {
    struct DrawingReply {
        tree: StageReply,
        /// What is not known or, if all is known and well, that it is.
        conclusion: String,
    }
}

fn explain_tree(request: ReadExplain) -> Result<DrawingReply> {
    let explain = request.read()?;
    Ok(DrawingReply { tree: tree(&explain, &explain.tree), conclusion: explain.conclusion() })
}

fn tree(explain: &Explain, stage: &Stage) -> StageReply {
    StageReply {
        name: stage.name.clone(),
        detail: stage.detail().trim().to_owned(),
        is_costly: explain.is_costly(stage),
        inputs: stage
            .nested
            .iter()
            .chain(&stage.inputs)
            .map(|input| tree(explain, input))
            .collect(),
    }
}

request! {
    struct Redundant {
        indexes: Option<Bson>,
    }
}

fn redundant(request: Redundant) -> Result<FindingsReply> {
    let indexes = Index::list(request.indexes.unwrap_or_default())?;
    Ok(FindingsReply::new(index::redundant(&indexes), "No index is redundant."))
}

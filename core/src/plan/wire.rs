//! Plans, for Python and JavaScript.

use bson::{Bson, Document};

use super::{Explain, Prediction, Stage, report};
use crate::{
    error::{Error, Result},
    index::{self, Index},
    operation::{FindingReply, FindingsReply, choice, findings, operations, reply, request},
    query::Sort,
};

operations! {
    "plan.predict" => predict,
    "plan.read_explain" => read_explain,
    "plan.explain_tree" => explain_tree,
    "plan.redundant" => redundant,
}

choice!(ScanName: "collection" | "index" | "none" | "unknown");

request! {
    struct Predict {
        indexes: Option<Bson>,
        filter: Option<Document>,
        sort: Option<Bson>,
        projection: Option<Document>,
        collation: Option<Document>,
        array_paths: Option<Vec<String>>,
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
        text: String,
    }
}

fn predict(request: Predict) -> Result<PredictionReply> {
    let prediction = prediction(request)?;
    Ok(PredictionReply {
        text: report::prediction(&prediction),
        scan: ScanName(prediction.scan.as_str()),
        indexes: prediction.indexes,
        bounded: prediction.bounded,
        blocking_sort: prediction.blocking_sort,
        covered: prediction.covered,
        findings: findings(prediction.findings),
    })
}

fn prediction(request: Predict) -> Result<Prediction> {
    let indexes = Index::list(request.indexes.unwrap_or_default())?;
    let sort = request.sort.map(Sort::pairs).transpose()?.unwrap_or_default();
    let is_no_field = |(path, direction): &(String, Bson)| {
        path == "$natural" || direction.as_document().is_some_and(|rule| rule.contains_key("$meta"))
    };
    if sort.iter().any(is_no_field) {
        return Ok(Prediction::unknown("a sort by $natural or $meta"));
    }
    super::predict(&indexes, &request.filter.unwrap_or_default())
        .sort(&Sort::of_pairs(sort)?)
        .projection(&request.projection.unwrap_or_default())
        .collation(&request.collation.unwrap_or_default())
        .array_paths(&request.array_paths.unwrap_or_default())
        .plan()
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
    let explain = request.read()?;
    Ok(ExplainReply {
        text: report::explain(&explain),
        scan: ScanName(explain.scan.as_str()),
        indexes: explain.indexes,
        blocking_sort: explain.blocking_sort,
        keys_examined: explain.keys_examined,
        docs_examined: explain.docs_examined,
        returned: explain.returned,
        findings: findings(explain.findings),
    })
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

fn explain_tree(request: ReadExplain) -> Result<StageReply> {
    Ok(tree(&request.read()?.tree))
}

fn tree(stage: &Stage) -> StageReply {
    StageReply {
        name: stage.name.clone(),
        detail: report::describe(stage)[stage.name.len()..].trim().to_owned(),
        is_costly: stage.scans || stage.walks() || stage.name == "SORT",
        inputs: stage.inputs.iter().map(tree).collect(),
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

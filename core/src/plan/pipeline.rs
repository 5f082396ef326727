//! Predicts a whole call: its own read, and what can be told of the collections that it joins.

use bson::{Bson, Document, doc};

use super::{CollectionFacts, Prediction, Question, foresee};
use crate::{
    code::Code,
    error::{Result, error},
    finding::{Finding, Severity, counted, finding},
    index::{Index, Kind},
    query,
    stats::Stats,
    value::{self, documents_at},
    workload::{Call, Query},
};

pub(super) fn foresee_call(
    call: &Call,
    collection: &CollectionFacts,
    stats: Option<&Stats>,
) -> Result<Prediction> {
    value::check_depth(&call.command)?;
    let call = with_near_as_filter(call, collection.indexes);
    let (joined, own): (Vec<Query>, Vec<Query>) =
        call.queries().into_iter().partition(|query| query.is_joined);
    let mut prediction = match own.as_slice() {
        [query] => foresee(&Question::of(query), collection)?,
        [] => match documents_at(&call.command, "pipeline")
            .next()
            .and_then(|stage| stage.keys().next())
        {
            Some(source) => Prediction::unknown(source),
            None => return Err(error!(BadArgument, "this command has no query to plan")),
        },
        several => {
            let statements = counted(several.len() as u64, "statement");
            return Err(error!(BadArgument, "this command has {statements}")
                .with_hint("predict one at a time"));
        }
    };
    prediction.findings.extend(unjudged_stage(&call.command));
    for query in &joined {
        prediction.findings.extend(join_findings(query, stats));
    }
    Ok(prediction)
}

/// Names the first stage that can throw rows away after the read, where the planner does not look.
fn unjudged_stage(command: &Document) -> Option<Finding> {
    let names = documents_at(command, "pipeline")
        .filter_map(|stage| stage.keys().next())
        .map(String::as_str);
    let mut later =
        names.skip_while(|name| matches!(*name, "$match" | "$sort" | "$skip" | "$limit"));
    let name = later.find(|name| matches!(*name, "$match" | "$skip" | "$facet"))?;
    let finding =
        finding!(Info, NotModelled, "only the leading stages are judged, and not the later {name}");
    Some(finding.with_hint("to judge every stage, read the pipeline's explain"))
}

/// A join looks for values that are not known until it runs, so only its plan's shape is judged.
fn join_findings(query: &Query, stats: Option<&Stats>) -> Vec<Finding> {
    let (stage, name) = (query.operation, query.namespace.collection());
    let foreign = stats.and_then(|stats| stats.sample_for(Some(name)).ok());
    let planned = foreign.and_then(|sample| {
        foresee(
            &Question::of(query),
            &CollectionFacts { sample: None, ..CollectionFacts::of_sample(sample) },
        )
        .ok()
    });
    let Some(planned) = planned else {
        let unknown = finding!(
            Info,
            NotModelled,
            "what the {stage} reads of {name} is not known, and is not in the counts"
        );
        return vec![unknown.with_hint("give statistics of the whole database")];
    };
    let mut findings: Vec<Finding> =
        planned.findings.into_iter().filter(|finding| finding.severity != Severity::Info).collect();
    for finding in &mut findings {
        finding.message = format!("in the {stage} on {name}, {}", finding.message);
    }
    if findings.is_empty() {
        findings.push(Finding::new(
            Severity::Info,
            Code::Estimate,
            format!("what the {stage} reads of {name} is not in the counts"),
        ));
    }
    findings
}

/// The server plans a leading `$geoNear` as it does a filter with `$near`.
fn with_near_as_filter(call: &Call, indexes: &[Index]) -> Call {
    let mut call = call.clone();
    let first = call.command.get_array_mut("pipeline").ok().and_then(|stages| stages.first_mut());
    if let Some(Bson::Document(stage)) = first
        && let Some(filter) =
            stage.get_document("$geoNear").ok().and_then(|near| near_filter(near, indexes))
    {
        *stage = doc! { "$match": filter };
    }
    call
}

fn near_filter(stage: &Document, indexes: &[Index]) -> Option<Document> {
    let mut fields = indexes.iter().flat_map(|index| &index.fields);
    let indexed =
        fields.find(|(_, kind)| matches!(kind, Kind::Other(_))).map(|(path, _)| path.as_str());
    let path = stage.get_str("key").ok().or(indexed)?;
    let mut condition = match stage.get("near")? {
        Bson::Document(point) => doc! { "$nearSphere": { "$geometry": point } },
        pair if stage.get("spherical").is_some_and(value::truthy) => doc! { "$nearSphere": pair },
        pair => doc! { "$near": pair },
    };
    if let Some(distance) = stage.get("maxDistance") {
        condition.insert("$maxDistance", distance);
    }
    Some(query::and(
        stage.get_document("query").cloned().unwrap_or_default(),
        doc! { path: condition },
    ))
}

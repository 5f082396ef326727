//! Reads one stage: of a plan, of a pipeline, or of a server from before 3.0.

use bson::{Bson, Document};

use super::Stage;
use crate::{
    index::{Collation, Index},
    value::{self, count_at, documents_at},
};

pub(super) fn document_at<'a>(document: &'a Document, path: &str) -> Option<&'a Document> {
    value::at(document, path)?.as_document()
}

fn text_at(document: &Document, path: &str) -> Option<String> {
    value::at(document, path)?.as_str().map(str::to_owned)
}

fn is_set(document: &Document, flag: &str) -> bool {
    document.get(flag).is_some_and(value::truthy)
}

/// What one planned stage did when it ran.
#[derive(Default)]
struct Counts {
    keys: Option<u64>,
    documents: Option<u64>,
    returned: Option<u64>,
}

impl Counts {
    fn of_classic(run: &Document) -> Counts {
        Counts {
            keys: count_at(run, "keysExamined"),
            documents: count_at(run, "docsExamined"),
            returned: count_at(run, "nReturned"),
        }
    }

    /// The slot-based engine runs several stages of its own for each planned one, all with its id.
    /// The topmost of them gives its output.
    fn of_slots(run: &Document, id: u64) -> Counts {
        let mut counts = Counts::default();
        let mut waiting = vec![run];
        while let Some(stage) = waiting.pop() {
            waiting.extend(inputs(stage).into_iter().rev());
            if count_at(stage, "planNodeId") != Some(id) {
                continue;
            }
            counts.returned = counts.returned.or(count_at(stage, "nReturned"));
            let (total, more) = match count_at(stage, "keysExamined") {
                Some(keys) => (&mut counts.keys, Some(keys)),
                None => (&mut counts.documents, count_at(stage, "numReads")),
            };
            if let Some(more) = more {
                *total = Some(total.unwrap_or(0).saturating_add(more));
            }
        }
        counts
    }
}

impl Stage {
    pub(super) fn named(name: &str, subject: String, plan: Stage) -> Stage {
        Stage { name: name.into(), subject: Some(subject), inputs: vec![plan], ..Stage::default() }
    }

    /// A planned stage, with the counts of what ran in its place.
    pub(super) fn planned(plan: &Document, run: Option<&Document>) -> Stage {
        let plan = document_at(plan, "queryPlan").unwrap_or(plan);
        let name = text_at(plan, "stage").unwrap_or_default();
        let same = run.filter(|run| run.get_str("stage").is_ok_and(|ran| ran == name));
        let slots = run.filter(|run| same.is_none() && run.contains_key("planNodeId"));
        let counts = match (same, slots.zip(count_at(plan, "planNodeId"))) {
            (Some(run), _) => Counts::of_classic(run),
            (None, Some((run, id))) => Counts::of_slots(run, id),
            (None, None) => Counts::default(),
        };
        let ran_inputs = same.map(inputs).unwrap_or_default();
        let input = |(at, input): (usize, &Document)| {
            Stage::planned(input, ran_inputs.get(at).copied().or(slots))
        };
        let shards = documents_at(plan, "shards").filter_map(|shard| Stage::on_shard(shard, same));
        let is_by_id = name == "IDHACK" || name.contains("CLUSTERED_IXSCAN");
        let joins_by_scan = plan
            .get_str("strategy")
            .is_ok_and(|strategy| matches!(strategy, "NestedLoopJoin" | "HashJoin"));
        // A slot-based stage that is shown without its plan.
        let is_slot_scan = name == "scan";
        Stage {
            subject: text_at(plan, "foreignCollection"),
            foreign_field: text_at(plan, "foreignField"),
            index: text_at(plan, "indexName").or(is_by_id.then(|| "_id_".into())),
            definition: definition_in(plan),
            array_paths: array_paths_in(plan),
            bounds: document_at(plan, "indexBounds").cloned(),
            is_selective: is_set(plan, "isSparse") || is_set(plan, "isPartial"),
            filter: document_at(plan, "filter").filter(|filter| !filter.is_empty()).cloned(),
            sort: document_at(plan, "sortPattern").cloned(),
            limit: count_at(plan, "limitAmount"),
            skip: count_at(plan, "skipAmount"),
            writes: computed_paths(document_at(plan, "transformBy"))
                .chain(text_at(plan, "asField"))
                .collect(),
            scans: name == "COLLSCAN" || joins_by_scan || is_slot_scan,
            keys_examined: counts.keys,
            docs_examined: counts.documents,
            returned: counts.returned,
            inputs: inputs(plan).into_iter().enumerate().map(input).chain(shards).collect(),
            name,
            ..Stage::default()
        }
    }

    fn on_shard(shard: &Document, merge: Option<&Document>) -> Option<Stage> {
        let name = text_at(shard, "shardName").unwrap_or_default();
        let mut runs = merge.into_iter().flat_map(|merge| documents_at(merge, "shards"));
        let ran = runs.find(|ran| ran.get_str("shardName").is_ok_and(|other| other == name));
        let run = ran.and_then(|ran| document_at(ran, "executionStages"));
        let plan = document_at(shard, "winningPlan").or(run)?;
        Some(Stage::named("SHARD", name, Stage::planned(plan, run)))
    }

    /// A stage of a pipeline, without its input.
    pub(super) fn of_step(step: &Document) -> Stage {
        let name = step.keys().find(|name| name.starts_with('$')).cloned().unwrap_or_default();
        let body = step.get_document(&name).ok();
        let field = |path: &str| text_at(body?, path);
        let writes = match name.as_str() {
            "$addFields" | "$set" | "$project" => computed_paths(body).collect(),
            _ => field("as").into_iter().collect(),
        };
        let joins = matches!(name.as_str(), "$lookup" | "$graphLookup" | "$unionWith");
        let first_index =
            step.get_array("indexesUsed").ok().and_then(|used| used.first()?.as_str());
        Stage {
            subject: field("from").or(field("coll")).filter(|_| joins),
            foreign_field: field("foreignField").or(field("connectToField")).filter(|_| joins),
            index: first_index.map(str::to_owned),
            scans: count_at(step, "collectionScans").is_some_and(|scans| scans > 0),
            sort: document_at(step, "$sort.sortKey").cloned(),
            limit: count_at(step, "$limit").or(count_at(step, "$sort.limit")),
            skip: count_at(step, "$skip"),
            filter: document_at(step, "$match").cloned(),
            writes,
            keys_examined: count_at(step, "totalKeysExamined"),
            docs_examined: count_at(step, "totalDocsExamined"),
            returned: count_at(step, "nReturned"),
            name,
            ..Stage::default()
        }
    }

    /// A plan from before 3.0: `BasicCursor`, `BtreeCursor name`, or clauses of those.
    pub(super) fn legacy(plan: &Document) -> Option<Stage> {
        let inputs: Vec<Stage> = documents_at(plan, "clauses").filter_map(Stage::legacy).collect();
        let cursor = plan.get_str("cursor").ok().or((!inputs.is_empty()).then_some("clauses"))?;
        let (name, rest) = cursor.split_once(' ').unwrap_or((cursor, ""));
        let index = rest.trim_end_matches(" multi").trim_end_matches(" reverse");
        let stage = Stage {
            name: name.to_owned(),
            index: match name {
                "IDCursor" => Some("_id_".into()),
                _ => (name == "BtreeCursor").then(|| index.to_owned()),
            },
            bounds: document_at(plan, "indexBounds").filter(|bounds| !bounds.is_empty()).cloned(),
            scans: matches!(
                name,
                "BasicCursor" | "ReverseCursor" | "ForwardCappedCursor" | "ReverseCappedCursor"
            ),
            docs_examined: count_at(plan, "nscannedObjects"),
            returned: count_at(plan, "n"),
            inputs,
            ..Stage::default()
        };
        if is_set(plan, "scanAndOrder") {
            return Some(Stage { name: "SORT".into(), inputs: vec![stage], ..Stage::default() });
        }
        Some(stage)
    }
}

fn inputs(stage: &Document) -> Vec<&Document> {
    const SINGLE: [&str; 5] = ["inputStage", "outerStage", "innerStage", "thenStage", "elseStage"];
    let single = SINGLE.iter().filter_map(|name| stage.get_document(name).ok());
    single.chain(documents_at(stage, "inputStages")).collect()
}

fn computed_paths(fields: Option<&Document>) -> impl Iterator<Item = String> {
    let computed = fields.into_iter().flatten().filter(|(_, rule)| !value::is_flag(rule));
    computed.map(|(path, _)| path.clone())
}

fn definition_in(scan: &Document) -> Option<Index> {
    let mut index = Index::of_pattern(document_at(scan, "keyPattern")?.into()).ok()?;
    index.name = text_at(scan, "indexName")?;
    index.options.unique = is_set(scan, "isUnique");
    index.options.sparse = is_set(scan, "isSparse");
    index.options.collation = document_at(scan, "collation").cloned().map(Collation::of);
    Some(index)
}

fn array_paths_in(scan: &Document) -> Vec<String> {
    let lists = document_at(scan, "multiKeyPaths").into_iter().flat_map(Document::values);
    lists.filter_map(Bson::as_array).flatten().filter_map(Bson::as_str).map(str::to_owned).collect()
}

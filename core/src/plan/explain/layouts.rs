//! The many layouts of `explain`, and the pieces of one that people paste, as one tree of stages.

use bson::{Bson, Document};

use super::{Stage, planned::document_at};
use crate::value::{self, count_at, documents_at};

/// A whole explain: its tree, and the totals over it.
pub(super) struct Reading {
    pub tree: Stage,
    pub keys_examined: Option<u64>,
    pub docs_examined: Option<u64>,
    pub returned: Option<u64>,
}

impl Reading {
    pub(super) fn of(explain: &Document) -> Option<Reading> {
        if let Some(reading) = Reading::of_query(explain) {
            Some(reading)
        } else if explain.contains_key("stages") {
            Reading::of_pipeline(documents_at(explain, "stages"))
        } else if let Ok(shards) = explain.get_document("shards") {
            Reading::of_shards(explain, shards)
        } else if let Ok(cursor) = explain.get_document("$cursor") {
            Reading::of(cursor)
        } else {
            Stage::legacy(explain).map(|tree| Reading {
                keys_examined: count_at(explain, "nscanned"),
                docs_examined: count_at(explain, "nscannedObjects"),
                returned: count_at(explain, "n"),
                tree,
            })
        }
    }

    /// The explain of one query, or only its `queryPlanner`, `winningPlan` or `executionStats`,
    /// with or without that name.
    fn of_query(explain: &Document) -> Option<Reading> {
        let planner = document_at(explain, "queryPlanner").unwrap_or(explain);
        let statistics = document_at(explain, "executionStats").unwrap_or(explain);
        let is_stage = explain.contains_key("stage") || explain.contains_key("queryPlan");
        let alone = is_stage.then_some(explain);
        let run = document_at(statistics, "executionStages").or(alone);
        let tree = Stage::planned(document_at(planner, "winningPlan").or(run)?, run);
        let stages = tree.own();
        Some(Reading {
            keys_examined: count_at(statistics, "totalKeysExamined")
                .or(total(&stages, |stage| stage.keys_examined)),
            docs_examined: count_at(statistics, "totalDocsExamined")
                .or(total(&stages, |stage| stage.docs_examined)),
            returned: count_at(statistics, "nReturned"),
            tree,
        })
    }

    fn of_pipeline<'a>(mut steps: impl Iterator<Item = &'a Document>) -> Option<Reading> {
        let first = steps.next()?;
        let (name, source) = first.iter().next()?;
        // A source that is no query, such as `$documents` or the start of a facet, has no plan.
        let start = source.as_document().and_then(Reading::of).unwrap_or_else(|| {
            let returned = count_at(first, "nReturned");
            let tree = Stage { name: name.clone(), returned, ..Stage::default() };
            Reading { tree, keys_examined: None, docs_examined: None, returned }
        });
        Some(steps.fold(start, Reading::then))
    }

    /// Adds a pipeline stage above what has been read so far.
    fn then(self, step: &Document) -> Reading {
        let mut stage = Stage::of_step(step);
        let (mut keys, mut documents) = (stage.keys_examined, stage.docs_examined);
        for (name, nested) in Reading::nested_in(step) {
            keys = sum(keys, nested.keys_examined);
            documents = sum(documents, nested.docs_examined);
            stage.nested.push(Stage::named("PIPELINE", name, nested.tree));
        }
        stage.inputs = vec![self.tree];
        Reading {
            keys_examined: sum(self.keys_examined, keys),
            docs_examined: sum(self.docs_examined, documents),
            returned: stage.returned.or(self.returned),
            tree: stage,
        }
    }

    /// Each pipeline of a `$facet` by its name, or that of a `$unionWith` by its collection's.
    fn nested_in(step: &Document) -> Vec<(String, Reading)> {
        if let Ok(facets) = step.get_document("$facet") {
            let read = |(name, steps): (&String, &Bson)| {
                let steps = steps.as_array()?.iter().filter_map(Bson::as_document);
                Some((name.clone(), Reading::of_pipeline(steps)?))
            };
            return facets.iter().filter_map(read).collect();
        }
        let name = value::at(step, "$unionWith.coll").and_then(Bson::as_str).unwrap_or_default();
        let united = Reading::of_pipeline(documents_at(step, "$unionWith.pipeline"));
        united.map(|reading| (name.to_owned(), reading)).into_iter().collect()
    }

    /// A sharded pipeline has an explain for each shard; a legacy one has a list of them.
    fn of_shards(explain: &Document, shards: &Document) -> Option<Reading> {
        let shard = |(name, explain): (&String, &Bson)| {
            let explain = explain.as_array().map_or(Some(explain), |list| list.first())?;
            let Reading { tree, keys_examined, docs_examined, returned } =
                Reading::of(explain.as_document()?)?;
            Some(Stage {
                keys_examined,
                docs_examined,
                returned,
                ..Stage::named("SHARD", name.clone(), tree)
            })
        };
        let inputs: Vec<Stage> = shards.iter().map(shard).collect::<Option<_>>()?;
        let each: Vec<&Stage> = inputs.iter().collect();
        let merged = Reading {
            keys_examined: total(&each, |stage| stage.keys_examined),
            docs_examined: total(&each, |stage| stage.docs_examined),
            returned: count_at(explain, "n").or(total(&each, |stage| stage.returned)),
            tree: Stage { name: "SHARD_MERGE".into(), inputs, ..Stage::default() },
        };
        // The stages that run after the merge have no counts, and a join or a skip is still work.
        let is_work = |step: &&Document| {
            ["$lookup", "$graphLookup", "$facet", "$unionWith", "$skip"]
                .iter()
                .any(|name| step.contains_key(*name))
        };
        Some(
            documents_at(explain, "splitPipeline.mergerPart")
                .filter(is_work)
                .fold(merged, Reading::then),
        )
    }
}

fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a.saturating_add(b)).or(a).or(b)
}

fn total(stages: &[&Stage], count: fn(&Stage) -> Option<u64>) -> Option<u64> {
    stages.iter().filter_map(|stage| count(stage)).reduce(u64::saturating_add)
}

//! The many layouts of `explain`, as one tree of stages.

use bson::{Bson, Document};

use crate::value::{self, count_at, documents_at};

/// One step of a plan, above the steps that feed it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    pub name: String,
    /// A shard's name, or the collection that a `$lookup` reads.
    pub subject: Option<String>,
    pub index: Option<String>,
    pub bounds: Option<Document>,
    /// Whether the index leaves documents out, so that reading all of it is no waste.
    pub is_selective: bool,
    pub filter: Option<Document>,
    pub sort: Option<Document>,
    /// Whether the stage reads a whole collection.
    pub scans: bool,
    pub keys_examined: Option<u64>,
    pub docs_examined: Option<u64>,
    pub returned: Option<u64>,
    pub inputs: Vec<Stage>,
}

fn document_at<'a>(document: &'a Document, path: &str) -> Option<&'a Document> {
    value::at(document, path)?.as_document()
}

fn text_at(document: &Document, path: &str) -> Option<String> {
    value::at(document, path)?.as_str().map(str::to_owned)
}

fn total(stages: &[Stage], count: fn(&Stage) -> Option<u64>) -> Option<u64> {
    stages.iter().filter_map(count).reduce(u64::saturating_add)
}

/// A whole explain: its tree, and the totals over it.
pub(super) struct Reading {
    pub tree: Stage,
    pub keys_examined: Option<u64>,
    pub docs_examined: Option<u64>,
    pub returned: Option<u64>,
}

impl Reading {
    pub(super) fn of(explain: &Document) -> Option<Reading> {
        if explain.contains_key("queryPlanner") {
            Reading::of_query(explain)
        } else if explain.contains_key("stages") {
            Reading::of_pipeline(explain)
        } else if let Ok(shards) = explain.get_document("shards") {
            Reading::of_shards(explain, shards)
        } else {
            Stage::legacy(explain).map(|tree| Reading {
                keys_examined: count_at(explain, "nscanned"),
                docs_examined: count_at(explain, "nscannedObjects"),
                returned: count_at(explain, "n"),
                tree,
            })
        }
    }

    fn of_query(explain: &Document) -> Option<Reading> {
        let run = document_at(explain, "executionStats.executionStages");
        Some(Reading {
            tree: Stage::planned(document_at(explain, "queryPlanner.winningPlan")?, run),
            keys_examined: count_at(explain, "executionStats.totalKeysExamined"),
            docs_examined: count_at(explain, "executionStats.totalDocsExamined"),
            returned: count_at(explain, "executionStats.nReturned"),
        })
    }

    fn of_pipeline(explain: &Document) -> Option<Reading> {
        let mut steps = documents_at(explain, "stages");
        let source = steps.next()?.values().next()?.as_document()?;
        let first = Reading::of(source).unwrap_or_else(|| Reading::bare(Stage::default()));
        Some(steps.fold(first, Reading::then))
    }

    fn bare(tree: Stage) -> Reading {
        Reading { tree, keys_examined: None, docs_examined: None, returned: None }
    }

    /// Adds a pipeline stage above what has been read so far.
    fn then(self, step: &Document) -> Reading {
        let name = step.keys().find(|name| name.starts_with('$')).cloned().unwrap_or_default();
        let united = documents_at(step, "$unionWith.pipeline")
            .find_map(|it| Reading::of(document_at(it, "$cursor")?));
        let of_union = |count: fn(&Reading) -> Option<u64>| united.as_ref().and_then(count);
        let stage = Stage {
            subject: text_at(step, "$lookup.from").or(text_at(step, "$unionWith.coll")),
            index: step
                .get_array("indexesUsed")
                .ok()
                .and_then(|used| used.first()?.as_str().map(str::to_owned)),
            scans: count_at(step, "collectionScans").is_some_and(|scans| scans > 0)
                || united
                    .iter()
                    .flat_map(|it| it.tree.all())
                    .any(|it| it.scans && it.filter.is_some()),
            sort: document_at(step, "$sort.sortKey").cloned(),
            filter: document_at(step, "$match").cloned(),
            keys_examined: count_at(step, "totalKeysExamined").or(of_union(|it| it.keys_examined)),
            docs_examined: count_at(step, "totalDocsExamined").or(of_union(|it| it.docs_examined)),
            returned: count_at(step, "nReturned"),
            inputs: vec![self.tree],
            name,
            ..Stage::default()
        };
        let plus = |below: Option<u64>, here: Option<u64>| {
            below.map(|n| n.saturating_add(here.unwrap_or(0)))
        };
        Reading {
            keys_examined: plus(self.keys_examined, stage.keys_examined),
            docs_examined: plus(self.docs_examined, stage.docs_examined),
            returned: stage.returned.or(self.returned),
            tree: stage,
        }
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
                ..Stage::shard(name.clone(), tree)
            })
        };
        let inputs: Vec<Stage> = shards.iter().map(shard).collect::<Option<_>>()?;
        Some(Reading {
            keys_examined: total(&inputs, |stage| stage.keys_examined),
            docs_examined: total(&inputs, |stage| stage.docs_examined),
            returned: count_at(explain, "n").or(total(&inputs, |stage| stage.returned)),
            tree: Stage { name: "SHARD_MERGE".into(), inputs, ..Stage::default() },
        })
    }
}

impl Stage {
    fn shard(name: String, plan: Stage) -> Stage {
        Stage { name: "SHARD".into(), subject: Some(name), inputs: vec![plan], ..Stage::default() }
    }

    /// A planned stage, with the counts of the stage that ran in its place. The slot-based
    /// engine runs other stages than it plans, so its plans get no counts of their own.
    fn planned(plan: &Document, run: Option<&Document>) -> Stage {
        let plan = document_at(plan, "queryPlan").unwrap_or(plan);
        let name = text_at(plan, "stage").unwrap_or_default();
        let run = run.filter(|run| run.get_str("stage").is_ok_and(|ran| ran == name));
        let (ran_inputs, ran_shards) = match run {
            Some(run) => (inputs(run), documents_at(run, "shards").collect()),
            None => (Vec::new(), Vec::new()),
        };
        let planned = |(at, input)| Stage::planned(input, ran_inputs.get(at).copied());
        let shard = |shard: &Document| {
            let name = text_at(shard, "shardName").unwrap_or_default();
            let ran =
                ran_shards.iter().find(|ran| ran.get_str("shardName").is_ok_and(|it| it == name));
            let run = ran.and_then(|ran| document_at(ran, "executionStages"));
            Some(Stage::shard(name, Stage::planned(document_at(shard, "winningPlan")?, run)))
        };
        let is_by_id = name == "IDHACK" || name.contains("CLUSTERED_IXSCAN");
        let joins_by_scan =
            plan.get_str("strategy").is_ok_and(|it| matches!(it, "NestedLoopJoin" | "HashJoin"));
        Stage {
            subject: text_at(plan, "foreignCollection"),
            index: text_at(plan, "indexName").or(is_by_id.then(|| "_id_".into())),
            bounds: document_at(plan, "indexBounds").cloned(),
            is_selective: ["isSparse", "isPartial"]
                .iter()
                .any(|flag| plan.get(*flag).is_some_and(value::truthy)),
            filter: document_at(plan, "filter").filter(|filter| !filter.is_empty()).cloned(),
            sort: document_at(plan, "sortPattern").cloned(),
            scans: name == "COLLSCAN" || joins_by_scan,
            keys_examined: run.and_then(|run| count_at(run, "keysExamined")),
            docs_examined: run.and_then(|run| count_at(run, "docsExamined")),
            returned: run.and_then(|run| count_at(run, "nReturned")),
            inputs: (inputs(plan).into_iter().enumerate().map(planned))
                .chain(documents_at(plan, "shards").filter_map(shard))
                .collect(),
            name,
        }
    }

    /// A plan from before 3.0: `BasicCursor`, `BtreeCursor name`, or clauses of those.
    fn legacy(plan: &Document) -> Option<Stage> {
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
        Some(match plan.get("scanAndOrder").is_some_and(value::truthy) {
            true => Stage { name: "SORT".into(), inputs: vec![stage], ..Stage::default() },
            false => stage,
        })
    }

    /// Every plan that an explain of a single query lists: the winner's, and the rejected ones.
    pub(crate) fn candidates(explain: &Document) -> Vec<Stage> {
        let mut shards = documents_at(explain, "queryPlanner.winningPlan.shards");
        let planner = shards.next().or(document_at(explain, "queryPlanner"));
        let plans = planner.into_iter().flat_map(|it| {
            document_at(it, "winningPlan").into_iter().chain(documents_at(it, "rejectedPlans"))
        });
        plans.map(|plan| Stage::planned(plan, None)).collect()
    }

    /// This stage and all below it, from the top.
    pub(crate) fn all(&self) -> Vec<&Stage> {
        std::iter::once(self).chain(self.inputs.iter().flat_map(Stage::all)).collect()
    }

    /// Whether the bounds on its first field reach from end to end, as those of `$ne` do.
    pub(crate) fn spans_index(&self) -> bool {
        let first = self.bounds.as_ref().and_then(|bounds| bounds.values().next()?.as_array());
        let reaches = |end| {
            first.is_some_and(|it| it.iter().filter_map(Bson::as_str).any(|it| it.contains(end)))
        };
        !self.is_selective && reaches("MinKey") && reaches("MaxKey")
    }

    /// Whether this is an index scan whose first field has no bounds.
    pub(crate) fn walks(&self) -> bool {
        let first = self.bounds.as_ref().and_then(|bounds| bounds.values().next()?.as_array());
        let is_open = |interval: &Bson| {
            let open = ["[MinKey, MaxKey]", "[MaxKey, MinKey]", "[\"\", {})", "({}, \"\"]"];
            interval.as_str().is_some_and(|interval| open.contains(&interval))
        };
        self.name == "IXSCAN"
            && !self.is_selective
            && first.is_some_and(|intervals| intervals.iter().any(is_open))
    }
}

fn inputs(stage: &Document) -> Vec<&Document> {
    document_at(stage, "inputStage").into_iter().chain(documents_at(stage, "inputStages")).collect()
}

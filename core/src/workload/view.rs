//! A query on a view, as the read of the collection behind it, which is where an index can go.

use std::{borrow::Cow, collections::VecDeque, sync::Arc};

use bson::{Bson, Document, doc};

use super::{
    Query, Wanted, Workload,
    time_series::{TimeSeries, Unpacked},
};
use crate::{target::Namespace, value::documents_at};

/// The most views that are opened for one query. A server allows 20 on top of each other, and no
/// cycle, but a log may say anything.
const MAX_OPENED: usize = 100;

#[derive(Clone, Debug)]
pub(super) struct View {
    pub name: Namespace,
    pub on: Namespace,
    pipeline: Vec<Document>,
    /// What `on` is, if it is a time series. The server logs one as a view of its buckets.
    pub series: Option<TimeSeries>,
}

impl View {
    pub(super) fn new(name: Namespace, on: Namespace, pipeline: Vec<Document>) -> View {
        match Unpacked::of(on.collection(), &pipeline) {
            Some(Unpacked { collection, series, pipeline }) => {
                let on = Namespace::new(on.database(), collection);
                View { name, on, pipeline, series: Some(series) }
            }
            None => View { name, on, pipeline, series: None },
        }
    }

    /// Reads an item of a line's `resolvedViews`, which has any views below it resolved too.
    pub(super) fn of_logged(logged: &Document) -> Option<View> {
        let name: Namespace = logged.get_str("viewNamespace").ok()?.parse().ok()?;
        let collection = logged.get_array("dependencyChain").ok()?.last()?.as_str()?;
        let on = Namespace::new(name.database(), collection);
        Some(View::new(name, on, documents_at(logged, "resolvedPipeline").cloned().collect()))
    }

    /// The queries that the server runs for one on this view. Its own read comes first.
    fn queries_for(&self, query: Query) -> Vec<Query> {
        let pipeline = [self.pipeline.clone(), stages_of(&query)].concat();
        let collation = query.collation.clone();
        let command = doc! { "aggregate": 1, "pipeline": pipeline, "collation": collation };
        let mut queries = Query::all_in(&self.on, &command);
        if let Some(own) = queries.first_mut().filter(|first| !first.is_joined) {
            // A `getMore` shows the aggregation that a `find` became, and the two must be one shape.
            if query.is_joined {
                own.operation = query.operation;
            }
            own.is_joined = query.is_joined;
            own.reduces |= query.reduces;
            own.other_order = own.other_order.or(query.other_order);
            own.hint = query.hint;
        }
        queries
    }
}

/// The stages that ask for what a query does.
fn stages_of(query: &Query) -> Vec<Document> {
    let amount = |amount: u64| i64::try_from(amount).unwrap_or(i64::MAX);
    let mut stages = vec![doc! { "$match": &query.filter }];
    if !query.sort.0.is_empty() {
        stages.push(doc! { "$sort": query.sort.to_document() });
    }
    if query.skip > 0 {
        stages.push(doc! { "$skip": amount(query.skip) });
    }
    if let Some(limit) = query.limit {
        stages.push(doc! { "$limit": amount(limit) });
    }
    match &query.wanted {
        Wanted::Documents => {}
        Wanted::Fields(paths) if paths.is_empty() => stages.push(doc! { "$count": "count" }),
        Wanted::Fields(paths) => {
            let mut projection = doc! { "_id": 0 };
            projection.extend(paths.iter().map(|path| (path.clone(), Bson::from(1))));
            stages.push(doc! { "$project": projection });
        }
        Wanted::Distinct { path, beside } => {
            let mut group = doc! { "_id": format!("${path}") };
            for (at, other) in beside.iter().enumerate() {
                let taken =
                    if other.starts_with('$') { other.clone() } else { format!("${other}") };
                group.insert(at.to_string(), doc! { "$first": taken });
            }
            stages.push(doc! { "$group": group });
        }
    }
    stages
}

fn view_named<'a>(views: &'a [View], name: &Namespace) -> Option<&'a View> {
    views.iter().find(|view| view.name == *name && view.name != view.on)
}

/// The reads of collections that a query comes to. Its own is the first, and then any joins.
pub(super) fn resolved(query: Query, views: &[View]) -> Vec<Query> {
    let (mut pending, mut done, mut opened) = (VecDeque::from([query]), Vec::new(), 0);
    while let Some(query) = pending.pop_front() {
        match view_named(views, &query.namespace).filter(|_| opened < MAX_OPENED) {
            Some(view) => {
                opened += 1;
                view.queries_for(query).into_iter().rev().for_each(|next| pending.push_front(next));
            }
            None => done.push(query),
        }
    }
    done
}

/// One of the reads that a query comes to, through views that its line does not tell of.
#[derive(Clone, Debug)]
pub(super) struct Resolution {
    views: Arc<[View]>,
    ordinal: usize,
}

impl Resolution {
    pub(super) fn of(&self, query: Query) -> Option<Query> {
        resolved(query, &self.views).into_iter().nth(self.ordinal)
    }
}

impl Workload {
    /// This workload with the shapes on these views moved to the collections behind them.
    ///
    /// Each view is its name, what it is on, which may be another of them, and its pipeline.
    pub(crate) fn with_views_resolved(
        &self,
        views: &[(Namespace, Namespace, Vec<Document>)],
    ) -> Cow<'_, Workload> {
        let views: Arc<[View]> = views
            .iter()
            .map(|(name, on, pipeline)| View::new(name.clone(), on.clone(), pipeline.clone()))
            .collect();
        if self.shapes.iter().all(|shape| view_named(&views, &shape.namespace).is_none()) {
            return Cow::Borrowed(self);
        }
        let mut shapes = Vec::new();
        for shape in &self.shapes {
            if view_named(&views, &shape.namespace).is_none() {
                shapes.push(shape.clone());
                continue;
            }
            let reads = 0..resolved(shape.example.clone(), &views).len();
            let resolutions = reads.map(|ordinal| Resolution { views: views.clone(), ordinal });
            shapes.extend(resolutions.filter_map(|resolution| shape.through(&resolution)));
        }
        Cow::Owned(self.with_shapes(shapes))
    }
}

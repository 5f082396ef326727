//! Reads a part in batches that can be resumed, with no cursor held between them.
//!
//! A batch is *everything* in a range of keys, and the next starts where that range ends. The
//! server's order only helps to pick a range of the right size, so no row is lost where that order
//! is off: through mongos on a hashed index, and among null and missing keys.

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    index::Index,
    job::{Batch, Conn, Job},
    partition::{HashSpan, Part, RangeSpan, Span},
    query::{self, KeyBound, Sort},
    syntax::Tokens,
    target::Namespace,
    value::{self, Fields},
};

type Key = Vec<Bson>;

/// Where the next batch starts.
#[derive(Clone, Default)]
pub(crate) struct Position {
    /// The next key, or `None` at the part's start.
    key: Option<Key>,
    /// Whether the documents of `key` itself have all been read.
    past: bool,
    /// Set while `key` has more documents than a batch, which are then read in the order of `_id`.
    run: Option<Run>,
    done: bool,
}

#[derive(Clone)]
struct Run {
    id: Option<Key>,
    /// Whether walking `_id` finds the run's documents sooner than sorting them does.
    walks: bool,
}

impl Position {
    pub(crate) fn to_document(&self) -> Document {
        let run = self.run.as_ref().map(|run| doc! { "id": &run.id, "walks": run.walks });
        doc! { "key": &self.key, "past": self.past, "run": run, "done": self.done }
    }

    pub(crate) const FIELDS: [&str; 4] = ["key", "past", "run", "done"];

    pub(crate) fn read(mut fields: Fields) -> Result<Position> {
        let run = |run: Bson| {
            let mut run = Fields::new(run, &["id", "walks"])?;
            Ok(Run { id: run.optional("id")?, walks: run.required("walks")? })
        };
        Ok(Position {
            key: fields.optional("key")?,
            past: fields.required("past")?,
            run: fields.optional("run")?.map(run).transpose()?,
            done: fields.required("done")?,
        })
    }
}

impl Part {
    /// The batch of at most `size` documents that follows `resume`, or `None` after the last.
    ///
    /// Fails with [`Code::BadToken`](crate::Code::BadToken) if the token is another part's.
    pub fn next_batch(
        &self,
        namespace: &Namespace,
        size: u64,
        resume: Option<&str>,
    ) -> Job<Option<Batch>> {
        let (part, namespace, resume) =
            (self.clone(), namespace.clone(), resume.map(str::to_owned));
        Job::new(|conn| async move {
            let tokens = Tokens::of(part.identity(), "part")?;
            let position =
                resume.map(|token| tokens.read(&token, &Position::FIELDS, Position::read));
            let mut position = position.transpose()?.unwrap_or_default();
            if position.done {
                return Ok(None);
            }
            let part = part.fitted(&namespace, &conn.indexes(&namespace).await?)?;
            let documents =
                Reader::new(&conn, &namespace, &part, size, None)?.next(&mut position).await?;
            let token = tokens.write(&position.to_document())?;
            Ok((!documents.is_empty()).then_some(Batch { documents, token }))
        })
    }

    /// The whole collection as one part.
    pub(crate) fn everything() -> Result<Part> {
        let key = Sort::ascending("_id")?;
        let range = RangeSpan { key: key.clone(), start: None, end: None };
        Part::new(Span::Range(range), Document::new(), Index::of_sort(&key), false)
    }

    /// The `find` fields for a stretch of this part, or `None` if it can hold nothing. An absent
    /// bound is the part's own.
    fn stretch(&self, start: KeyBound, end: KeyBound) -> Option<Document> {
        match &self.span {
            Span::Range(range) => {
                let start = start.or(range.start.as_deref().map(|key| (key, true)));
                let end = end.or(range.end.as_deref().map(|key| (key, false)));
                let filter = self.filter_between(range, start, end);
                Some(
                    doc! { "filter": filter, "hint": self.index.name(), "sort": range.key.to_document() },
                )
            }
            Span::Hash(hashes) => {
                let hash = |key: &[Bson]| key.first().and_then(value::integer);
                let start = match start {
                    Some((key, inclusive)) => hash(key)?.checked_add((!inclusive).into())?,
                    None => hashes.start,
                };
                let end = match end {
                    Some((key, inclusive)) => hash(key)?.checked_add(inclusive.into()),
                    None => hashes.end,
                };
                let span = Span::Hash(HashSpan { key: hashes.key.clone(), start, end });
                let stretch = Part { span, ..self.clone() };
                let mut find = stretch.hinted_options();
                find.insert("filter", stretch.filter());
                end.is_none_or(|end| start < end).then_some(find)
            }
        }
    }
}

/// What is being cut into batches: a part by its key, or one key's documents by `_id`.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Part(&'a Part),
    Run(&'a Document),
}

impl Scope<'_> {
    fn stretch(self, start: KeyBound, end: KeyBound) -> Option<Document> {
        let mut find = match self {
            Scope::Part(part) => return part.stretch(start, end),
            Scope::Run(find) => find.clone(),
        };
        let ids = query::or(query::between(&Sort(vec![("_id".into(), 1)]), start, end, true));
        let filter = query::and(find.get_document("filter").ok()?.clone(), ids);
        find.extend(doc! { "filter": filter, "sort": { "_id": 1 } });
        Some(find)
    }

    fn key(self) -> Sort {
        match self {
            Scope::Part(Part { span: Span::Range(range), .. }) => range.key.clone(),
            Scope::Part(Part { span: Span::Hash(hashes), .. }) => {
                Sort(vec![(hashes.key.clone(), 1)])
            }
            Scope::Run(_) => Sort(vec![("_id".into(), 1)]),
        }
    }

    /// The key in the middle of these documents.
    fn middle(self, documents: &[Document]) -> Result<Option<Key>> {
        if let Scope::Part(Part { span: Span::Hash(hashes), .. }) = self {
            let mut hashes =
                documents.iter().map(|it| hashes.hash_of(it)).collect::<Result<Vec<_>>>()?;
            hashes.sort_unstable();
            return Ok(hashes.get(hashes.len() / 2).map(|hash| vec![Bson::Int64(*hash)]));
        }
        documents.get(documents.len() / 2).map(|it| self.key().key_of(it)).transpose()
    }
}

pub(crate) struct Reader<'a> {
    conn: &'a Conn,
    namespace: &'a Namespace,
    part: &'a Part,
    size: i64,
    projection: Option<Document>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        conn: &'a Conn,
        namespace: &'a Namespace,
        part: &'a Part,
        size: u64,
        projection: Option<Document>,
    ) -> Result<Reader<'a>> {
        if size == 0 {
            return Err(error!(BadArgument, "a batch needs a size of at least 1"));
        }
        Ok(Reader { conn, namespace, part, size: size.min(1 << 30) as i64, projection })
    }

    /// The next documents, which are none only at the end.
    pub(crate) async fn next(&self, at: &mut Position) -> Result<Vec<Document>> {
        while !at.done {
            let documents = match (at.key.clone(), at.run.take()) {
                (Some(key), Some(run)) => self.next_in_run(&key, run, at).await?,
                (key, _) => {
                    let start = key.as_deref().map(|key| (key, !at.past));
                    let (documents, next) = self.cut(Scope::Part(self.part), start).await?;
                    let run = match &next {
                        Some(key) if documents.is_empty() => {
                            Some(Run { id: None, walks: self.is_long(key).await? })
                        }
                        _ => None,
                    };
                    *at = Position { done: next.is_none(), key: next, past: false, run };
                    documents
                }
            };
            if !documents.is_empty() {
                return Ok(documents);
            }
        }
        Ok(Vec::new())
    }

    async fn next_in_run(
        &self,
        key: &[Bson],
        run: Run,
        at: &mut Position,
    ) -> Result<Vec<Document>> {
        let mut find = self.run_of(key);
        if run.walks {
            find = doc! { "filter": find.remove("filter"), "hint": { "_id": 1 } };
        }
        // In a run, `past` speaks of the id.
        let start = run.id.as_deref().map(|id| (id, !at.past));
        let (mut documents, next) = self.cut(Scope::Run(&find), start).await?;
        at.past = next.is_none() || documents.is_empty();
        // Shards can each hold the same `_id`. Nothing tells those apart, so they stay together.
        if let Some(id) = next.as_deref().filter(|_| documents.is_empty()) {
            let twins =
                Scope::Run(&find).stretch(Some((id, true)), Some((id, true))).unwrap_or_default();
            let pipeline = vec![doc! { "$match": twins.get("filter") }];
            documents = self.conn.read(self.namespace, pipeline).await?;
        }
        at.run = next.map(|id| Run { id: Some(id), ..run });
        Ok(documents)
    }

    fn run_of(&self, key: &[Bson]) -> Document {
        let nothing = || doc! { "filter": query::or(Vec::new()) };
        self.part.stretch(Some((key, true)), Some((key, true))).unwrap_or_else(nothing)
    }

    /// Each batch of a run sorts all of it, unless the index goes on with `_id`. Walking `_id`
    /// passes `total / run` documents for each that it finds.
    async fn is_long(&self, key: &[Bson]) -> Result<bool> {
        if matches!(self.part.span, Span::Range(_))
            && self.part.index.paths().any(|path| path == "_id")
        {
            return Ok(false);
        }
        let total = self.conn.estimated_count(self.namespace).await?;
        let mut find = self.run_of(key);
        find.extend(doc! { "skip": (total as f64 * self.size as f64).sqrt() as i64, "limit": 1, "projection": { "_id": 1 } });
        Ok(!self.find(find).await?.documents.is_empty())
    }

    async fn find(&self, fields: Document) -> Result<crate::job::Found> {
        let mut find = doc! { "find": self.namespace.collection(), "batchSize": self.size + 2 };
        find.extend(fields);
        self.conn.first_batch(self.namespace.database(), find).await
    }

    /// All the documents from `start` up to a key, and that key, or `None` if they reach the end.
    /// No documents before a key means that this key is the next, and may have very many.
    async fn cut(
        &self,
        scope: Scope<'_>,
        start: KeyBound<'_>,
    ) -> Result<(Vec<Document>, Option<Key>)> {
        let Some(mut probe) = scope.stretch(start, None) else { return Ok((Vec::new(), None)) };
        probe
            .extend(doc! { "skip": self.size, "limit": 1, "projection": scope.key().projection() });
        let mut end = scope.middle(&self.find(probe).await?.documents)?;
        loop {
            let Some(mut find) = scope.stretch(start, end.as_deref().map(|key| (key, false)))
            else {
                return Ok((Vec::new(), end));
            };
            find.insert("limit", self.size + 1);
            find.extend(
                self.projection.clone().map(|fields| ("projection".to_owned(), fields.into())),
            );
            let found = self.find(find).await?;
            if !found.cut_short && found.documents.len() as i64 <= self.size {
                return Ok((found.documents, end));
            }
            end = scope.middle(&found.documents)?;
        }
    }
}

//! Queries on a subdocument key, restated on the parts that its index holds.
//!
//! An index on `name.last, name.first` does not serve a filter on `name`. The rewrite returns the
//! same rows provided that each stored key has the declared fields, in the declared order, and no
//! array among them.

use std::ops::Range;

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    query::{self, KeyBound, Logic, Sort},
    syntax::print,
    value,
};

/// The most branches that rewriting one filter may add. Many more would not fit in the 16 MB of a
/// command.
const MAX_BRANCHES: usize = 100_000;

/// A key's fields as a tree. A node is `broken` when the index holds its children, not itself.
#[derive(Clone, Debug)]
pub(crate) struct KeyTree {
    /// The full path, which is empty for a key whose fields stand at the top level.
    path: String,
    children: Vec<KeyTree>,
    leaves: Range<usize>,
    broken: bool,
}

impl KeyTree {
    /// The tree of `leaves` under `path`, broken up just enough to cut after `cut` of them.
    pub(crate) fn new(path: &str, leaves: &[String], cut: usize) -> Result<KeyTree> {
        let leaves: Vec<Vec<&str>> = leaves.iter().map(|leaf| leaf.split('.').collect()).collect();
        KeyTree::grow(path.to_owned(), &leaves, 0, 0, cut)
    }

    /// The node at `path`, whose `leaves` agree in their first `depth` steps and are numbered from
    /// `first`.
    fn grow(
        path: String,
        leaves: &[Vec<&str>],
        depth: usize,
        first: usize,
        cut: usize,
    ) -> Result<KeyTree> {
        let mut children: Vec<KeyTree> = Vec::new();
        for group in leaves.chunk_by(|a, b| a.get(depth) == b.get(depth)) {
            let Some(name) = group[0].get(depth) else {
                if leaves.len() == 1 {
                    break;
                }
                return Err(error!(BadModel, "`{path}` appears twice among the key's fields"));
            };
            let child = if path.is_empty() { (*name).to_owned() } else { format!("{path}.{name}") };
            if children.iter().any(|sibling| sibling.path == child) {
                return Err(error!(BadModel, "the fields of `{child}` are not next to each other")
                    .with_hint("list the leaves in the order in which they are stored"));
            }
            let first = children.last().map_or(first, |sibling| sibling.leaves.end);
            children.push(KeyTree::grow(child, group, depth + 1, first, cut)?);
        }
        let leaves = first..first + leaves.len();
        let broken = path.is_empty() || (leaves.start < cut && cut < leaves.end);
        Ok(KeyTree { path, children, leaves, broken })
    }

    /// The paths that the index holds for the first `leaves` leaves.
    pub(crate) fn components(&self, leaves: usize) -> Vec<String> {
        let inside = self.whole_nodes().into_iter().filter(|node| node.leaves.end <= leaves);
        inside.map(|node| node.path.clone()).collect()
    }

    /// The outermost fields of a document that the key occupies.
    pub(crate) fn roots(&self) -> Vec<&str> {
        match self.path.as_str() {
            "" => self.children.iter().map(|child| child.path.as_str()).collect(),
            path => vec![path],
        }
    }

    fn whole_nodes(&self) -> Vec<&KeyTree> {
        if self.broken {
            self.children.iter().flat_map(KeyTree::whole_nodes).collect()
        } else {
            vec![self]
        }
    }

    /// The subdocument of the key at `path`.
    fn find(&self, path: &str) -> Option<&KeyTree> {
        if self.path == path && !self.children.is_empty() {
            return Some(self);
        }
        self.children.iter().find_map(|child| child.find(path))
    }

    fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    /// The value for the key's field at `path`, with its fields in the declared order.
    pub(crate) fn in_order(&self, path: &str, value: &Bson) -> Result<Bson> {
        let Some(node) = self.find(path) else { return Ok(value.clone()) };
        let names: Vec<&str> = node.children.iter().map(KeyTree::name).collect();
        let Bson::Document(given) = value else {
            return Err(error!(
                BadKeyValue,
                "`{path}` is {}, not a document of {}",
                print(value),
                names.join(", ")
            ));
        };
        if let Some(name) = given.keys().find(|name| !names.contains(&name.as_str())) {
            return Err(error!(BadKeyValue, "the key `{path}` has no field `{name}`")
                .suggesting(name, &names));
        }
        let mut ordered = Document::new();
        for child in &node.children {
            let name = child.name();
            let Some(field) = given.get(name) else {
                return Err(error!(BadKeyValue, "this value of `{path}` lacks `{name}`")
                    .with_hint("give every field, or filter on the dotted paths that you have"));
            };
            ordered.insert(name, child.in_order(&child.path, field)?);
        }
        Ok(ordered.into())
    }

    /// Puts the fields of each of the key's subdocuments that is present in the declared order.
    pub(crate) fn put_in_order(&self, document: &mut Document) -> Result<()> {
        for root in self.roots().into_iter().filter(|root| self.find(root).is_some()) {
            if let Some(given) = value::at(document, root) {
                value::set_at(document, root, self.in_order(root, given)?)?;
            }
        }
        Ok(())
    }

    /// The equalities on the indexed parts that select the key which `document` holds.
    pub(crate) fn filter_for(&self, document: &Document) -> Result<Document> {
        let roots = if self.path.is_empty() { &self.children } else { std::slice::from_ref(self) };
        let mut filter = Document::new();
        for root in roots {
            filter = query::and(filter, root.equality(&required(document, &root.path)?)?);
        }
        Ok(filter)
    }

    /// The equalities on the indexed parts that hold when this node has `value`.
    fn equality(&self, value: &Bson) -> Result<Document> {
        let mut filter = Document::new();
        for (node, part) in self.whole_nodes().into_iter().zip(self.parts(value)?) {
            filter.extend(query::equals(&node.path, &part));
        }
        Ok(present(filter))
    }

    /// This node's value as one value for each indexed part.
    fn parts(&self, value: &Bson) -> Result<Vec<Bson>> {
        let ordered = self.in_order(&self.path, value)?;
        let part =
            |node: &KeyTree| match (value::below(&node.path, &self.path), ordered.as_document()) {
                (Some(path), Some(document)) => value::key_at(document, path),
                _ => Ok(ordered.clone()),
            };
        self.whole_nodes().into_iter().map(part).collect()
    }

    fn key(&self) -> Sort {
        Sort(self.whole_nodes().into_iter().map(|node| (node.path.clone(), 1)).collect())
    }

    pub(crate) fn rewrite_sort(&self, sort: &Sort) -> Result<Sort> {
        let mut expanded = Sort::default();
        for (path, direction) in &sort.0 {
            let parts = match self.find(path) {
                Some(node) => node.whole_nodes().into_iter().map(|part| &part.path).collect(),
                None => vec![path],
            };
            for part in parts {
                // A part that already sorted has no ties left to break.
                if !expanded.has(part) {
                    expanded = expanded.then(part, *direction)?;
                }
            }
        }
        Ok(expanded)
    }

    pub(crate) fn rewrite(&self, filter: &Document) -> Result<Document> {
        value::check_depth(filter)?;
        Rewriter { tree: self, branches: 0 }.filter(filter)
    }
}

/// The value of a key's field, which must be there.
pub(crate) fn required(document: &Document, path: &str) -> Result<Bson> {
    match value::at(document, path) {
        Some(_) => value::key_at(document, path),
        None => Err(error!(BadKeyValue, "the document lacks `{path}`, which is part of its key")),
    }
}

struct Rewriter<'a> {
    tree: &'a KeyTree,
    branches: usize,
}

/// The tests on one subdocument of the key, gathered from a filter and its `$and`s.
struct Tested<'a> {
    node: &'a KeyTree,
    tests: Vec<Test>,
}

struct Test {
    operator: String,
    operand: Bson,
}

impl Test {
    fn all_in(operators: &Document) -> Vec<Test> {
        let tests = operators.clone().into_iter();
        tests.map(|(operator, operand)| Test { operator, operand }).collect()
    }
}

/// One end of a range of keys.
struct End {
    parts: Vec<Bson>,
    inclusive: bool,
}

impl End {
    fn bound(&self) -> KeyBound<'_> {
        Some((&self.parts, self.inclusive))
    }
}

impl<'a> Rewriter<'a> {
    fn filter(&mut self, filter: &Document) -> Result<Document> {
        let mut gathered = Vec::new();
        let mut rewritten = self.gather(filter, &mut gathered)?;
        for Tested { node, tests } in gathered {
            rewritten = query::and(rewritten, self.on_node(node, tests)?);
        }
        Ok(rewritten)
    }

    /// Moves the tests on the key into `gathered`, so that both sides of a range meet, and returns
    /// the rest.
    fn gather(&mut self, filter: &Document, gathered: &mut Vec<Tested<'a>>) -> Result<Document> {
        let mut rest = Document::new();
        for (name, condition) in filter {
            if let Some(logic) = Logic::named(name) {
                let clauses = self.clauses(logic, condition, gathered)?;
                if !clauses.is_empty() {
                    rest.insert(name, clauses);
                }
            } else if let Some(node) = self.tree.find(name)
                && !name.is_empty()
                && condition.as_document().is_some()
            {
                let equality = doc! { "$eq": condition };
                let tests = Test::all_in(query::operators(condition).unwrap_or(&equality));
                match gathered.iter_mut().find(|known| known.node.path == node.path) {
                    Some(known) => known.tests.extend(tests),
                    None => gathered.push(Tested { node, tests }),
                }
            } else {
                rest.insert(name, condition);
            }
        }
        Ok(rest)
    }

    /// An `$and` gives up its tests on the key. Any other clause is rewritten by itself.
    fn clauses(
        &mut self,
        logic: Logic,
        operand: &Bson,
        gathered: &mut Vec<Tested<'a>>,
    ) -> Result<Vec<Document>> {
        let mut clauses = Vec::new();
        for clause in query::clauses(logic.name(), operand)? {
            if logic != Logic::And {
                clauses.push(self.filter(clause)?);
                continue;
            }
            let rest = self.gather(clause, gathered)?;
            if !rest.is_empty() {
                clauses.push(rest);
            }
        }
        Ok(clauses)
    }

    /// The filter that stands for all the tests on one node.
    fn on_node(&mut self, node: &KeyTree, tests: Vec<Test>) -> Result<Document> {
        let path = node.path.as_str();
        let mut filter = Document::new();
        let mut untouched = Document::new();
        let mut starts = Vec::new();
        let mut ends = Vec::new();
        for Test { operator, operand } in tests {
            let is_key = operand.as_document().is_some();
            let end = |inclusive| node.parts(&operand).map(|parts| End { parts, inclusive });
            match operator.as_str() {
                "$gt" if is_key => starts.push(end(false)?),
                "$gte" if is_key => starts.push(end(true)?),
                "$lt" if is_key => ends.push(end(false)?),
                "$lte" if is_key => ends.push(end(true)?),
                _ if let Some(restated) = self.restated(node, &operator, &operand)? => {
                    filter = query::and(filter, restated);
                }
                _ if untouched.contains_key(&operator) => {
                    filter = query::and(filter, doc! { path: { operator: operand } });
                }
                _ => _ = untouched.insert(operator, operand),
            }
        }
        // One `$or` for both sides: of two separate ones, only one would bound the scan.
        for position in 0..starts.len().max(ends.len()) {
            let branches = range(node, starts.get(position), ends.get(position));
            self.count(branches.len())?;
            filter = query::and(filter, query::or(branches));
        }
        if !untouched.is_empty() {
            filter = query::and(filter, doc! { path: untouched });
        }
        Ok(filter)
    }

    /// A test that is no range, as a filter on the node's parts. `None` if it stays as it is.
    fn restated(
        &mut self,
        node: &KeyTree,
        operator: &str,
        operand: &Bson,
    ) -> Result<Option<Document>> {
        let is_key = operand.as_document().is_some();
        Ok(Some(match operator {
            "$eq" if is_key => node.equality(operand)?,
            "$ne" if is_key => none_of(vec![node.equality(operand)?]),
            "$in" => query::or(self.listed(node, query::list(operator, operand)?)?),
            "$nin" => none_of(self.listed(node, query::list(operator, operand)?)?),
            "$not" if let Some(inner) = query::operators(operand) => {
                none_of(vec![self.on_node(node, Test::all_in(inner))?])
            }
            _ => return Ok(None),
        }))
    }

    /// A branch for each key in a list, and one for all its other values.
    fn listed(&mut self, node: &KeyTree, values: &[Bson]) -> Result<Vec<Document>> {
        let mut branches = Vec::new();
        let mut others = Vec::new();
        for value in values {
            match value {
                Bson::Document(_) => branches.push(node.equality(value)?),
                other => others.push(other),
            }
        }
        if !others.is_empty() || branches.is_empty() {
            branches.push(doc! { &node.path: { "$in": others } });
        }
        self.count(branches.len())?;
        Ok(branches)
    }

    fn count(&mut self, branches: usize) -> Result<()> {
        self.branches += branches;
        if self.branches > MAX_BRANCHES {
            return Err(error!(
                TooLarge,
                "the rewritten filter would have over {MAX_BRANCHES} branches"
            )
            .with_hint("query the keys in several smaller lists"));
        }
        Ok(())
    }
}

fn none_of(branches: Vec<Document>) -> Document {
    doc! { Logic::Nor.name(): branches }
}

/// The branches that select the node's values between two ends.
fn range(node: &KeyTree, start: Option<&End>, end: Option<&End>) -> Vec<Document> {
    if node.broken {
        let may_be_collated = true;
        let [start, end] = [start, end].map(|side| side.and_then(End::bound));
        let branches = query::between(&node.key(), start, end, may_be_collated);
        return branches.into_iter().map(present).collect();
    }
    // The index holds this node whole, so it is its own only part.
    let mut tests = Document::new();
    if let Some(End { parts, inclusive }) = start {
        tests.insert(if *inclusive { "$gte" } else { "$gt" }, &parts[0]);
    }
    if let Some(End { parts, inclusive }) = end {
        tests.insert(if *inclusive { "$lte" } else { "$lt" }, &parts[0]);
    }
    vec![doc! { &node.path: tests }]
}

/// A part that is null must be there: a bare null would also match a document with no key.
fn present(mut filter: Document) -> Document {
    for (_, condition) in filter.iter_mut() {
        if matches!(condition, Bson::Null) {
            *condition = doc! { "$eq": null, "$exists": true }.into();
        }
    }
    filter
}

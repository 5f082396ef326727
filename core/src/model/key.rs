//! Queries on a subdocument key, restated on the parts that its index holds.
//!
//! An index on `name.last, name.first` does not serve a filter on `name`. The rewrite returns the
//! same rows provided that each stored key has the declared fields, in the declared order, and no
//! array among them.

use std::ops::Range;

use bson::{Bson, Document, doc};

use crate::{
    error::{Result, error},
    query::{self, Sort},
    syntax::print,
    value,
};

/// The most branches that rewriting one filter may add.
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
        let here = (self.path == path && !self.children.is_empty()).then_some(self);
        here.or_else(|| self.children.iter().find_map(|child| child.find(path)))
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
        let field = |child: &KeyTree| match given.get(child.name()) {
            Some(value) => Ok((child.name().to_owned(), child.in_order(&child.path, value)?)),
            None => Err(error!(BadKeyValue, "this value of `{path}` lacks `{}`", child.name())
                .with_hint("give every field, or filter on the dotted paths that you have")),
        };
        node.children.iter().map(field).collect::<Result<_>>().map(Bson::Document)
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
        roots.iter().try_fold(Document::new(), |filter, root| {
            Ok(query::and(filter, equality(root, &required(document, &root.path)?)?))
        })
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
        sort.0.iter().try_fold(Sort::default(), |expanded, (path, direction)| {
            let parts = self.find(path).map_or_else(|| Sort(vec![(path.clone(), 1)]), KeyTree::key);
            // A part that already sorted has no ties left to break.
            let fresh: Vec<&str> = parts.paths().filter(|part| !expanded.has(part)).collect();
            fresh.into_iter().try_fold(expanded, |expanded, part| expanded.then(part, *direction))
        })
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

/// The tests on one subdocument, gathered from a filter and its `$and`s.
type Tests<'a> = Vec<(&'a KeyTree, Vec<(String, Bson)>)>;

impl<'a> Rewriter<'a> {
    fn filter(&mut self, filter: &Document) -> Result<Document> {
        let mut tests = Tests::new();
        let mut rewritten = self.gather(filter, &mut tests)?;
        for (node, tests) in tests {
            rewritten = query::and(rewritten, self.on_node(node, tests)?);
        }
        Ok(rewritten)
    }

    /// Moves the tests on the key into `tests`, so that both sides of a range meet, and returns
    /// the rest.
    fn gather(&mut self, filter: &Document, tests: &mut Tests<'a>) -> Result<Document> {
        let mut rest = Document::new();
        for (name, condition) in filter {
            match (name.as_str(), self.tree.find(name)) {
                ("$and", _) => {
                    let clauses = query::clauses(name, condition)?.into_iter();
                    let mut clauses = clauses
                        .map(|clause| self.gather(clause, tests))
                        .collect::<Result<Vec<_>>>()?;
                    clauses.retain(|clause| !clause.is_empty());
                    rest.extend((!clauses.is_empty()).then(|| (name.clone(), clauses.into())));
                }
                ("$or" | "$nor", _) => {
                    let clauses = query::clauses(name, condition)?
                        .into_iter()
                        .map(|clause| self.filter(clause));
                    rest.insert(name, clauses.collect::<Result<Vec<_>>>()?);
                }
                (_, Some(node)) if !name.is_empty() && condition.as_document().is_some() => {
                    let here = query::operators(condition)
                        .cloned()
                        .unwrap_or_else(|| doc! { "$eq": condition });
                    match tests.iter_mut().find(|(known, _)| known.path == node.path) {
                        Some((_, known)) => known.extend(here),
                        None => tests.push((node, here.into_iter().collect())),
                    }
                }
                _ => _ = rest.insert(name, condition),
            }
        }
        Ok(rest)
    }

    fn on_node(&mut self, node: &KeyTree, tests: Vec<(String, Bson)>) -> Result<Document> {
        let path = node.path.as_str();
        let (mut filter, mut untouched) = (Document::new(), Document::new());
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        for (operator, operand) in tests {
            let is_key = operand.as_document().is_some();
            let piece = match operator.as_str() {
                "$gt" | "$gte" | "$lt" | "$lte" if is_key => {
                    let side = if operator.starts_with("$g") { &mut starts } else { &mut ends };
                    side.push((node.parts(&operand)?, operator.ends_with('e')));
                    continue;
                }
                "$eq" if is_key => equality(node, &operand)?,
                "$ne" if is_key => doc! { "$nor": [equality(node, &operand)?] },
                "$in" | "$nin" => {
                    let (keys, others): (Vec<_>, Vec<_>) = query::list(&operator, &operand)?
                        .iter()
                        .partition(|value| value.as_document().is_some());
                    let mut branches =
                        keys.iter().map(|key| equality(node, key)).collect::<Result<Vec<_>>>()?;
                    if !others.is_empty() || keys.is_empty() {
                        branches.push(doc! { path: { "$in": others } });
                    }
                    self.count(branches.len())?;
                    if operator == "$in" {
                        query::or(branches)
                    } else {
                        doc! { "$nor": branches }
                    }
                }
                "$not" if let Some(inner) = query::operators(&operand) => {
                    doc! { "$nor": [self.on_node(node, inner.clone().into_iter().collect())?] }
                }
                _ if untouched.contains_key(&operator) => doc! { path: { operator: operand } },
                _ => {
                    untouched.insert(operator, operand);
                    continue;
                }
            };
            filter = query::and(filter, piece);
        }
        // One `$or` for both sides: of two separate ones, only one would bound the scan.
        for at in 0..starts.len().max(ends.len()) {
            let [start, end] =
                [&starts, &ends].map(|side| side.get(at).map(|(key, holds)| (&key[..], *holds)));
            let branches = match node.broken {
                true => {
                    query::between(&node.key(), start, end, true).into_iter().map(present).collect()
                }
                false => vec![doc! { path: comparisons(start, end) }],
            };
            self.count(branches.len())?;
            filter = query::and(filter, query::or(branches));
        }
        Ok(if untouched.is_empty() { filter } else { query::and(filter, doc! { path: untouched }) })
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

fn comparisons(start: query::KeyBound, end: query::KeyBound) -> Document {
    let bound = |(key, inclusive): (&'_ [Bson], bool), strict: &str| {
        (format!("{strict}{}", if inclusive { "e" } else { "" }), key[0].clone())
    };
    start
        .map(|start| bound(start, "$gt"))
        .into_iter()
        .chain(end.map(|end| bound(end, "$lt")))
        .collect()
}

fn equality(node: &KeyTree, value: &Bson) -> Result<Document> {
    let (key, parts) = (node.key(), node.parts(value)?);
    Ok(present(
        key.paths().zip(&parts).flat_map(|(path, part)| query::equals(path, part)).collect(),
    ))
}

/// A part that is null must be there: a bare null would also match a document with no key.
fn present(mut filter: Document) -> Document {
    for (_, condition) in filter.iter_mut().filter(|(_, condition)| matches!(condition, Bson::Null))
    {
        *condition = doc! { "$eq": null, "$exists": true }.into();
    }
    filter
}

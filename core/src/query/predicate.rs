//! A filter as the planner sees it: tests on single paths, and the `$or`s between them.

use std::borrow::Cow;

use bson::{Bson, Document};

use super::{Intervals, clauses, list, operators};
use crate::{
    error::{Result, error},
    value::{self, Class},
};

/// What is asked of the value at one path.
#[derive(Clone)]
pub(crate) enum Test<'a> {
    /// Equality with any of these.
    In(Cow<'a, [Bson]>),
    Compare {
        above: bool,
        inclusive: bool,
        operand: &'a Bson,
    },
    /// `anchored` says that a literal prefix bounds it.
    Regex {
        anchored: bool,
    },
    Exists,
    Type(&'a Bson),
    Mod,
    /// An operator that no index can answer.
    Never,
}

#[derive(Clone)]
pub(crate) struct Leaf<'a> {
    pub path: Cow<'a, str>,
    pub test: Test<'a>,
    pub negated: bool,
    /// The `$elemMatch` that holds it. Leaves of the same one test the same element.
    pub element: Option<&'a Document>,
    pub in_expr: bool,
}

/// Conditions that must all hold.
#[derive(Clone, Default)]
pub(crate) struct Conjunction<'a> {
    pub leaves: Vec<Leaf<'a>>,
    pub ors: Vec<Vec<Conjunction<'a>>>,
    /// The operators that are tested on whole documents, such as `$where`.
    pub opaque: Vec<&'a str>,
    /// An operator whose planning keywise does not model.
    pub unmodelled: Option<&'a str>,
    pub is_impossible: bool,
}

impl<'a> Leaf<'a> {
    /// The values that it is compared with.
    pub(crate) fn operands(&self) -> &[Bson] {
        match &self.test {
            Test::In(values) => values,
            Test::Compare { operand, .. } => std::slice::from_ref(operand),
            _ => &[],
        }
    }

    pub(crate) fn names_null(&self) -> bool {
        self.operands().iter().any(|value| matches!(value, Bson::Null))
    }

    /// Whether a document that lacks the field passes.
    pub(crate) fn matches_missing(&self) -> bool {
        let plain = match self.test {
            Test::In(_) | Test::Compare { inclusive: true, .. } => self.names_null(),
            _ => false,
        };
        plain != self.negated && self.element.is_none()
    }

    /// Whether an index scan for it would have to read every key of its kind.
    pub(crate) fn is_open(&self) -> bool {
        !self.negated
            && matches!(self.test, Test::Exists | Test::Regex { anchored: false } | Test::Mod)
    }

    /// The values that an index scan reads for it, which may be more than pass.
    pub(crate) fn bounds(&self) -> Intervals<'_> {
        let plain = match &self.test {
            Test::Exists if self.negated => return Intervals::points([&Bson::Null]),
            Test::In(values) => Intervals::points(values.iter()),
            Test::Compare { above, inclusive, operand } => {
                Intervals::compared(*above, *inclusive, operand)
            }
            Test::Regex { .. } => Intervals::class(Class::String),
            Test::Mod => Intervals::class(Class::Number),
            Test::Type(name)
                if !self.negated
                    && let Some(class) = class_named(name) =>
            {
                Intervals::class(class)
            }
            _ => return Intervals::all(),
        };
        if self.negated { plain.complement() } else { plain }
    }

    pub(crate) fn is_like(&self, other: &Leaf) -> bool {
        self.implies(other, true) && other.implies(self, true)
    }

    /// Whether the server can see that `self` implies `other`, as it must to use a partial index.
    fn implies(&self, other: &Leaf, same_collation: bool) -> bool {
        let is_comparable =
            !self.negated && !self.in_expr && self.element.is_none() && !other.negated;
        match (&self.test, &other.test) {
            (_, Test::Exists) if value::within(&self.path, &other.path) => match &self.test {
                Test::In(_) if self.negated => self.names_null(),
                _ => {
                    !self.negated && !self.in_expr && (self.element.is_some() || !self.names_null())
                }
            },
            _ if self.path != other.path || !is_comparable => false,
            (Test::Type(ours), Test::Type(theirs)) => value::equal(ours, theirs),
            // Of a longer list, the server recognises one value or the very same list.
            (Test::In(ours), Test::In(_))
                if ours.len() > 1 && !other.bounds().is_within(&self.bounds()) =>
            {
                false
            }
            (Test::In(_) | Test::Compare { .. }, Test::In(_) | Test::Compare { .. }) => {
                (same_collation || !self.operands().iter().any(value::holds_text))
                    && self.bounds().is_within(&other.bounds())
            }
            _ => false,
        }
    }
}

fn class_named(name: &Bson) -> Option<Class> {
    match name.as_str()? {
        "int" | "long" | "double" | "decimal" => Some(Class::Number),
        name => Class::ALL.iter().find(|(_, names)| names.contains(&name)).map(|it| it.0),
    }
}

/// Whether a pattern starts with text that every match must start with.
pub(crate) fn is_anchored(pattern: &str, flags: &str) -> bool {
    let rest =
        pattern.strip_prefix("\\A").or(pattern.strip_prefix('^').filter(|_| !flags.contains('m')));
    let starts_literally = |rest: &str| {
        let mut chars = rest.chars();
        let is_literal = match chars.next() {
            Some('\\') => chars.next().is_some_and(|c| !c.is_ascii_alphanumeric() || c == 'Q'),
            first => first.is_some_and(|c| !"^$.[()+*?{".contains(c)),
        };
        is_literal && !matches!(chars.next(), Some('*' | '?'))
    };
    let has_choice = pattern.replace("\\\\", "").replace("\\|", "").contains('|');
    rest.is_some_and(starts_literally) && !flags.contains('i') && !has_choice
}

impl<'a> Conjunction<'a> {
    /// Reads a filter whose depth has been checked.
    pub(crate) fn of(filter: &'a Document) -> Result<Conjunction<'a>> {
        let mut all = Conjunction::default();
        all.add_filter(filter, "", None)?;
        Ok(all)
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_impossible
            && self.leaves.is_empty()
            && self.ors.is_empty()
            && self.opaque.is_empty()
            && self.unmodelled.is_none()
    }

    /// Every leaf, at any depth.
    pub(crate) fn all_leaves(&self) -> Vec<&Leaf<'a>> {
        self.leaves
            .iter()
            .chain(self.ors.iter().flatten().flat_map(Conjunction::all_leaves))
            .collect()
    }

    /// Whether these conditions, beside `outer`, plainly imply `other`.
    pub(crate) fn implies(
        &self,
        outer: &[&Leaf],
        other: &Conjunction,
        same_collation: bool,
    ) -> bool {
        let holds = |wanted| {
            self.leaves
                .iter()
                .chain(outer.iter().copied())
                .any(|it| it.implies(wanted, same_collation))
        };
        let directly = other.leaves.iter().all(holds)
            && other
                .ors
                .iter()
                .all(|or| or.iter().any(|it| self.implies(outer, it, same_collation)));
        let beside: Vec<&Leaf> = self.leaves.iter().chain(outer.iter().copied()).collect();
        (directly && other.unmodelled.is_none())
            || self
                .ors
                .iter()
                .any(|or| or.iter().all(|branch| branch.implies(&beside, other, same_collation)))
    }

    fn add_filter(
        &mut self,
        filter: &'a Document,
        prefix: &str,
        element: Option<&'a Document>,
    ) -> Result<()> {
        for (name, condition) in filter {
            let branch = |clause| {
                let mut branch = Conjunction::default();
                branch.add_filter(clause, prefix, element).map(|()| branch)
            };
            match name.as_str() {
                // Old servers show an empty filter this way.
                "$and" if condition.as_array().is_some_and(Vec::is_empty) => {}
                "$and" => clauses(name, condition)?
                    .into_iter()
                    .try_for_each(|it| self.add_filter(it, prefix, element))?,
                "$or" => self.add_or(
                    clauses(name, condition)?.into_iter().map(branch).collect::<Result<_>>()?,
                ),
                "$nor" => match clauses(name, condition)?[..] {
                    [only] => self.add_negation(branch(only)?, name),
                    _ => self.opaque.push(name),
                },
                "$expr" => self.add_expression(condition),
                "$where" | "$sampleRate" => self.opaque.push(name),
                "$alwaysFalse" => self.is_impossible = true,
                "$comment" | "$alwaysTrue" => {}
                _ if name.starts_with('$') && element.is_none() => self.unmodelled = Some(name),
                _ if prefix.is_empty() => self.add_condition(name.into(), condition, element)?,
                _ => self.add_condition(format!("{prefix}.{name}").into(), condition, element)?,
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Conjunction<'a>) {
        self.leaves.extend(other.leaves);
        self.ors.extend(other.ors);
        self.opaque.extend(other.opaque);
        self.unmodelled = self.unmodelled.or(other.unmodelled);
        self.is_impossible |= other.is_impossible;
    }

    fn only_leaf(&self) -> Option<&Leaf<'a>> {
        self.leaves
            .first()
            .filter(|_| self.leaves.len() == 1 && self.ors.is_empty() && self.opaque.is_empty())
    }

    /// As the server does, this flattens nested `$or`s and gathers equalities into an `$in`.
    fn add_or(&mut self, branches: Vec<Conjunction<'a>>) {
        self.unmodelled = self.unmodelled.or(branches.iter().find_map(|it| it.unmodelled));
        let is_equality =
            |leaf: &&Leaf| matches!(leaf.test, Test::In(_)) && !leaf.negated && !leaf.in_expr;
        let mut kept: Vec<Conjunction> = Vec::new();
        for mut branch in branches.into_iter().filter(|it| !it.is_impossible) {
            let ours = branch.only_leaf().filter(is_equality);
            let twin = |it: &&mut Conjunction| {
                it.only_leaf().filter(is_equality).map(|it| &it.path) == ours.map(|it| &it.path)
            };
            match ours
                .and_then(|_| kept.iter_mut().take(64).find(twin))
                .map(|it| &mut it.leaves[0].test)
            {
                Some(Test::In(values)) => {
                    values.to_mut().extend_from_slice(branch.leaves[0].operands())
                }
                _ if branch.is_empty() => return,
                _ if branch.leaves.is_empty()
                    && branch.opaque.is_empty()
                    && branch.ors.len() == 1 =>
                {
                    kept.append(&mut branch.ors[0])
                }
                _ => kept.push(branch),
            }
        }
        match kept.len() {
            0 => self.is_impossible = true,
            1 => self.merge(kept.remove(0)),
            _ => self.ors.push(kept),
        }
    }

    fn add_negation(&mut self, inner: Conjunction<'a>, operator: &'a str) {
        self.unmodelled = self.unmodelled.or(inner.unmodelled);
        match inner.only_leaf().filter(|leaf| leaf.element.is_none() && !leaf.in_expr) {
            Some(leaf) => self.leaves.push(Leaf { negated: !leaf.negated, ..leaf.clone() }),
            None => self.opaque.push(operator),
        }
    }

    fn add_condition(
        &mut self,
        path: Cow<'a, str>,
        condition: &'a Bson,
        element: Option<&'a Document>,
    ) -> Result<()> {
        let leaf =
            |test, negated| Leaf { path: path.clone(), test, negated, element, in_expr: false };
        let one = |value| Test::In(std::slice::from_ref(value).into());
        let like = |value: &'a Bson| match value {
            Bson::RegularExpression(it) => {
                Test::Regex { anchored: is_anchored(it.pattern.as_str(), it.options.as_str()) }
            }
            value => one(value),
        };
        let Some(tests) = operators(condition) else {
            self.leaves.push(leaf(like(condition), false));
            return Ok(());
        };
        for (operator, operand) in tests {
            let (test, negated) = match operator.as_str() {
                "$eq" | "$ne" => (one(operand), operator == "$ne"),
                "$gt" | "$gte" | "$lt" | "$lte" => (comparison(operator, operand), false),
                "$in" | "$nin" => {
                    let (values, negated) = (list(operator, operand)?, operator == "$nin");
                    let patterns =
                        || values.iter().map(like).filter(|it| matches!(it, Test::Regex { .. }));
                    self.is_impossible |= values.is_empty() && !negated;
                    match patterns().next() {
                        None if values.is_empty() => continue,
                        None => (Test::In(values.into()), negated),
                        Some(_) => (
                            Test::Regex {
                                anchored: patterns()
                                    .all(|it| matches!(it, Test::Regex { anchored: true })),
                            },
                            negated,
                        ),
                    }
                }
                "$regex" => match operand.as_str() {
                    Some(pattern) => (
                        Test::Regex {
                            anchored: is_anchored(pattern, tests.get_str("$options").unwrap_or("")),
                        },
                        false,
                    ),
                    None => (like(operand), false),
                },
                "$options" => continue,
                "$exists" => (Test::Exists, !value::truthy(operand)),
                "$type" => (Test::Type(operand), false),
                "$mod" => (Test::Mod, false),
                "$size" | "$bitsAllSet" | "$bitsAnySet" | "$bitsAllClear" | "$bitsAnyClear" => {
                    (Test::Never, false)
                }
                "$all" => {
                    let values = list(operator, operand)?;
                    self.is_impossible |= values.is_empty();
                    values
                        .iter()
                        .try_for_each(|it| self.add_condition(path.clone(), it, element))?;
                    continue;
                }
                "$not" => {
                    let mut inner = Conjunction::default();
                    inner.add_condition(path.clone(), operand, None)?;
                    let known = self.leaves.len();
                    self.add_negation(inner, operator);
                    self.leaves[known..].iter_mut().for_each(|it| it.element = element);
                    continue;
                }
                "$elemMatch" => {
                    let inner = operand
                        .as_document()
                        .ok_or_else(|| error!(BadFilter, "$elemMatch needs a document"))?;
                    let is_logic = |name: &String| matches!(name.as_str(), "$and" | "$or" | "$nor");
                    match operators(operand).is_some() && !inner.keys().any(is_logic) {
                        true => self.add_condition(path.clone(), operand, Some(inner))?,
                        false => self.add_filter(inner, &path, Some(inner))?,
                    }
                    continue;
                }
                _ => {
                    self.unmodelled = Some(operator);
                    continue;
                }
            };
            self.leaves.push(leaf(test, negated));
        }
        Ok(())
    }

    /// An index serves the comparison of a field with a constant, and an `$and` or `$or` of those.
    fn add_expression(&mut self, expression: &'a Bson) {
        let field =
            |it: &'a Bson| it.as_str()?.strip_prefix('$').filter(|path| !path.starts_with('$'));
        let constant = |it: &'a Bson| match it {
            Bson::Document(literal) => literal.get("$literal"),
            Bson::Array(_) => None,
            _ => field(it).is_none().then_some(it),
        };
        let call = expression.as_document().and_then(|it| it.iter().next());
        let Some((operator, Bson::Array(arguments))) = call else {
            return self.opaque.push("$expr");
        };
        let (path, operand, is_flipped) = match (operator.as_str(), arguments.as_slice()) {
            ("$and", _) => return arguments.iter().for_each(|it| self.add_expression(it)),
            ("$or", _) => {
                let branch = |it| {
                    let mut branch = Conjunction::default();
                    branch.add_expression(it);
                    branch
                };
                return self.add_or(arguments.iter().map(branch).collect());
            }
            ("$eq" | "$gt" | "$gte" | "$lt" | "$lte", [a, b]) => {
                match (field(a).zip(constant(b)), field(b).zip(constant(a))) {
                    (Some((path, operand)), _) => (path, operand, false),
                    (_, Some((path, operand))) => (path, operand, true),
                    // The server works out an expression that reads no field, and keywise does not.
                    _ if field(a).or(field(b)).is_some() && (is_constant(a) || is_constant(b)) => {
                        self.unmodelled = Some("an $expr with a computed constant");
                        return;
                    }
                    _ => return self.opaque.push("$expr"),
                }
            }
            _ => return self.opaque.push("$expr"),
        };
        let test = match comparison(operator, operand) {
            _ if operator == "$eq" => Test::In(std::slice::from_ref(operand).into()),
            Test::Compare { above, inclusive, operand } => {
                Test::Compare { above: above != is_flipped, inclusive, operand }
            }
            other => other,
        };
        self.leaves.push(Leaf {
            path: path.into(),
            test,
            negated: false,
            element: None,
            in_expr: true,
        });
    }
}

fn is_constant(expression: &Bson) -> bool {
    match expression {
        Bson::String(text) => !text.starts_with('$'),
        Bson::Document(call) => !call.contains_key("$rand") && call.values().all(is_constant),
        Bson::Array(items) => items.iter().all(is_constant),
        _ => true,
    }
}

fn comparison<'a>(operator: &str, operand: &'a Bson) -> Test<'a> {
    Test::Compare { above: operator.starts_with("$g"), inclusive: operator.ends_with('e'), operand }
}

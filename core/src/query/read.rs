//! Takes a filter apart into a [`Conjunction`].

use std::borrow::Cow;

use bson::{Bson, Document};

use super::{
    Conjunction, Geo, Leaf, Logic, Patterns, TEXT, Test, clauses, list,
    operator::{ElementMatch, Inequality},
    operators,
};
use crate::{
    error::{Error, Result, error},
    value,
};

const FILTER_OPERATORS: [&str; 9] =
    ["$and", "$or", "$nor", "$expr", "$where", "$text", "$jsonSchema", "$sampleRate", "$comment"];
const FIELD_OPERATORS: [&str; 25] = [
    "$eq",
    "$ne",
    "$gt",
    "$gte",
    "$lt",
    "$lte",
    "$in",
    "$nin",
    "$all",
    "$not",
    "$exists",
    "$type",
    "$regex",
    "$options",
    "$mod",
    "$size",
    "$elemMatch",
    "$bitsAllSet",
    "$bitsAnySet",
    "$bitsAllClear",
    "$bitsAnyClear",
    "$geoWithin",
    "$geoIntersects",
    "$near",
    "$nearSphere",
];

/// Where in a document a condition applies.
#[derive(Clone, Default)]
struct Place<'a> {
    /// Empty at the top of the document.
    path: Cow<'a, str>,
    /// The `$elemMatch` that it is inside.
    element: Option<&'a Document>,
    /// How many bytes of `path` name the array of the outermost one.
    array_bytes: Option<usize>,
}

impl<'a> Place<'a> {
    fn field(&self, name: &'a str) -> Place<'a> {
        let path =
            if self.path.is_empty() { name.into() } else { format!("{}.{name}", self.path).into() };
        Place { path, element: self.element, array_bytes: self.array_bytes }
    }

    fn inside(&self, element: Option<&'a Document>) -> Place<'a> {
        let array_bytes = self.array_bytes.or(element.map(|_| self.path.len()));
        Place { path: self.path.clone(), element, array_bytes }
    }

    fn leaf(&self, test: Test<'a>, negated: bool) -> Leaf<'a> {
        let Place { element, array_bytes, .. } = *self;
        Leaf {
            path: self.path.clone(),
            test,
            negated,
            element,
            array_bytes,
            in_expr: false,
            is_expr_list: false,
        }
    }
}

impl<'a> Conjunction<'a> {
    /// Reads a filter whose depth has been checked.
    pub(crate) fn of(filter: &'a Document) -> Result<Conjunction<'a>> {
        Conjunction::at(&Place::default(), filter)
    }

    fn at(place: &Place<'a>, filter: &'a Document) -> Result<Conjunction<'a>> {
        let mut all = Conjunction::default();
        all.add_filter(place, filter)?;
        Ok(all)
    }

    fn add_filter(&mut self, place: &Place<'a>, filter: &'a Document) -> Result<()> {
        for (name, condition) in filter {
            match name.as_str() {
                _ if let Some(logic) = Logic::named(name) => {
                    self.add_logic(place, logic, condition)?
                }
                "$expr" => self.add_expression(condition),
                "$where" | "$sampleRate" => self.opaque.push(name),
                "$alwaysFalse" => self.is_impossible = true,
                "$comment" | "$alwaysTrue" => {}
                TEXT => self.leaves.push(place.field(name).leaf(Test::Text(condition), false)),
                "$jsonSchema" | "$geoNear" => self.unmodelled = Some(name),
                // The fields of a DBRef.
                "$ref" | "$id" | "$db" => self.add_condition(&place.field(name), condition)?,
                _ if is_internal(name) => self.unmodelled = Some(name),
                _ if name.starts_with('$') => return Err(unknown(name, &FILTER_OPERATORS)),
                _ => self.add_condition(&place.field(name), condition)?,
            }
        }
        Ok(())
    }

    fn add_logic(&mut self, place: &Place<'a>, logic: Logic, operand: &'a Bson) -> Result<()> {
        // Old servers show an empty filter this way.
        if logic == Logic::And && operand.as_array().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let clauses = clauses(logic.name(), operand)?;
        match logic {
            Logic::And => {
                for clause in clauses {
                    self.add_filter(place, clause)?;
                }
            }
            Logic::Or => {
                let branches = clauses.into_iter().map(|clause| Conjunction::at(place, clause));
                self.add_or(branches.collect::<Result<_>>()?);
            }
            Logic::Nor => match clauses[..] {
                [only] => self.add_negation(Conjunction::at(place, only)?, logic.name()),
                _ => self.opaque.push(logic.name()),
            },
        }
        Ok(())
    }

    fn add_condition(&mut self, place: &Place<'a>, condition: &'a Bson) -> Result<()> {
        let Some(tests) = operators(condition) else {
            self.leaves.push(place.leaf(Test::like(condition), false));
            return Ok(());
        };
        for (operator, operand) in tests {
            match operator.as_str() {
                "$in" => self.add_list(place, list(operator, operand)?, false),
                "$nin" => self.add_list(place, list(operator, operand)?, true),
                "$all" => self.add_all(place, list(operator, operand)?)?,
                "$not" => self.add_not(place, operand)?,
                "$elemMatch" => self.add_element_match(place, operand)?,
                "$ne" => self.leaves.push(place.leaf(Test::equal_to(operand), true)),
                "$exists" => self.leaves.push(place.leaf(Test::Exists, !value::truthy(operand))),
                // These qualify the operator beside them.
                "$options" | "$maxDistance" | "$minDistance" | "$uniqueDocs" => {}
                // The server adds this to an `$expr` in what `explain` shows.
                _ if operator.starts_with("$_internalExpr") => {}
                _ if is_internal(operator) => self.unmodelled = Some(operator),
                _ => match plain_test(operator, operand, tests) {
                    Some(test) => self.leaves.push(place.leaf(test, false)),
                    None => return Err(unknown(operator, &FIELD_OPERATORS)),
                },
            }
        }
        Ok(())
    }

    /// Adds an `$in` or a `$nin`. A list with a pattern in it is scanned as its patterns are.
    fn add_list(&mut self, place: &Place<'a>, values: &'a [Bson], negated: bool) {
        if values.is_empty() {
            if !negated {
                self.is_impossible = true;
                self.empty_list = Some(place.path.clone());
            }
            return;
        }
        let is_pattern = |value: &Bson| matches!(value, Bson::RegularExpression(_));
        let test = if values.iter().any(is_pattern) {
            Test::matching(Patterns::listed(values))
        } else {
            Test::In(values.into())
        };
        self.leaves.push(place.leaf(test, negated));
    }

    fn add_all(&mut self, place: &Place<'a>, conditions: &'a [Bson]) -> Result<()> {
        self.is_impossible |= conditions.is_empty();
        conditions.iter().try_for_each(|condition| self.add_condition(place, condition))
    }

    fn add_not(&mut self, place: &Place<'a>, condition: &'a Bson) -> Result<()> {
        // Read outside our own `$elemMatch`, so that only one inside the `$not` makes it opaque.
        let mut inner = Conjunction::default();
        inner.add_condition(&place.inside(None), condition)?;
        let first_added = self.leaves.len();
        self.add_negation(inner, "$not");
        for leaf in &mut self.leaves[first_added..] {
            leaf.element = place.element;
        }
        Ok(())
    }

    fn add_element_match(&mut self, place: &Place<'a>, operand: &'a Bson) -> Result<()> {
        match ElementMatch::of(operand)? {
            ElementMatch::Value(tests) => self.add_condition(&place.inside(Some(tests)), operand),
            ElementMatch::Fields(filter) => self.add_filter(&place.inside(Some(filter)), filter),
        }
    }
}

/// The test of an operator that is never negated. `siblings` may hold what qualifies it.
fn plain_test<'a>(
    operator: &'a str,
    operand: &'a Bson,
    siblings: &'a Document,
) -> Option<Test<'a>> {
    Some(match operator {
        "$eq" => Test::equal_to(operand),
        "$regex" => Test::matching(Patterns::stated(operand, siblings.get_str("$options").ok())),
        "$type" => Test::Type(operand),
        "$mod" => Test::Mod(operand),
        "$size" | "$bitsAllSet" | "$bitsAnySet" | "$bitsAllClear" | "$bitsAnyClear" => {
            Test::Never { operator, operand }
        }
        _ if let Some(geo) = Geo::named(operator, operand, siblings) => Test::Geo(geo),
        _ => Test::compare(Inequality::named(operator)?, operand),
    })
}

/// Whether the server writes this operator itself, as it does for time series and encryption.
fn is_internal(operator: &str) -> bool {
    operator.starts_with("$_internal") || operator.starts_with("$enc")
}

fn unknown(operator: &str, known: &[&str]) -> Error {
    error!(BadFilter, "{operator} is an unknown operator here").suggesting(operator, known)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        code::Code,
        syntax::{document, print},
    };

    fn shown_leaf(leaf: &Leaf) -> String {
        let test = match &leaf.test {
            Test::In(values) => format!("in {}", print(&values.to_vec().into())),
            Test::Compare { above, inclusive, operand } => {
                let sign = if *above { ">" } else { "<" };
                format!("{sign}{} {}", if *inclusive { "=" } else { "" }, print(operand))
            }
            Test::Regex { anchored: true, .. } => "prefix".into(),
            Test::Regex { anchored: false, .. } => "pattern".into(),
            Test::Exists => "exists".into(),
            Test::Type(_) => "type".into(),
            Test::Mod(_) => "mod".into(),
            Test::Never { .. } => "never".into(),
            Test::Text(_) => "text".into(),
            Test::Geo(_) => "geo".into(),
        };
        let not = if leaf.negated { "not " } else { "" };
        let element = if leaf.element.is_some() { "[]" } else { "" };
        let expr = if leaf.in_expr { "$" } else { "" };
        format!("{expr}{}{element} {not}{test}", leaf.path)
    }

    fn shown(all: &Conjunction) -> String {
        if let Some(operator) = all.unmodelled {
            return format!("unknown {operator}");
        }
        if all.is_impossible {
            return "impossible".into();
        }
        let mut parts: Vec<String> = all.leaves.iter().map(shown_leaf).collect();
        for or in &all.ors {
            parts.push(format!("({})", or.iter().map(shown).collect::<Vec<_>>().join(" | ")));
        }
        parts.extend(all.opaque.iter().map(|operator| operator.to_string()));
        parts.join(", ")
    }

    fn check(cases: &[(&str, &str)]) {
        for (filter, wanted) in cases {
            assert_eq!(shown(&Conjunction::of(&document(filter)).unwrap()), *wanted, "{filter}");
        }
    }

    #[test]
    fn each_operator_becomes_its_test() {
        check(&[
            ("{ a: 1, b: { $ne: 2 }, $comment: 'x' }", "a in [1], b not in [2]"),
            ("{ a: { $gt: 1, $gte: 2, $lt: 3, $lte: 4 } }", "a > 1, a >= 2, a < 3, a <= 4"),
            ("{ a: { $in: [1, 2], $nin: [3] } }", "a in [1, 2], a not in [3]"),
            ("{ a: { $in: [] } }", "impossible"),
            ("{ a: { $nin: [] } }", ""),
            ("{ a: { $in: [1, /^x/] }, b: { $in: [/^x/, /y/] } }", "a prefix, b pattern"),
            ("{ a: { $regex: '^x' }, b: { $regex: '^x', $options: 'i' } }", "a prefix, b pattern"),
            ("{ a: { $regex: /^x/ } }", "a prefix"),
            ("{ a: { $ref: 'c' } }", r#"a in [{ $ref: "c" }]"#),
            ("{ a: { $eq: /x/ } }", "a in [/x/]"),
            ("{ a: { $all: [1, 2] } }", "a in [1], a in [2]"),
            ("{ a: { $all: [] } }", "impossible"),
            ("{ a: { $exists: 0, $size: 1 } }", "a not exists, a never"),
            ("{ a: { $id: 1 } }", "a in [{ $id: 1 }]"),
            ("{ a: { $near: [0, 0] } }", "a geo"),
            ("{ $text: {} }", "$text text"),
            ("{ $where: 'f' }", "$where"),
        ]);
    }

    #[test]
    fn an_or_is_simplified_as_the_server_does() {
        check(&[
            ("{ $or: [{ a: 1 }, { a: { $in: [2, 3] } }] }", "a in [1, 2, 3]"),
            ("{ $or: [{ a: 1 }, { b: 2 }, { a: 3 }] }", "(a in [1, 3] | b in [2])"),
            ("{ $or: [{ a: 1 }, { a: { $ne: 2 } }] }", "(a in [1] | a not in [2])"),
            ("{ $or: [{ a: 1 }, { a: 2, $where: 'f' }] }", "(a in [1] | a in [2], $where)"),
            (
                "{ $or: [{ a: 1 }, { $or: [{ b: 1 }, { c: 1 }] }] }",
                "(a in [1] | b in [1] | c in [1])",
            ),
            (
                "{ $or: [{ a: 1 }, { d: 1, $or: [{ b: 1 }, { c: 1 }] }] }",
                "(a in [1] | d in [1], (b in [1] | c in [1]))",
            ),
            ("{ $or: [{ b: 1 }, { a: 2 }, { a: 3 }] }", "(b in [1] | a in [2, 3])"),
            ("{ $or: [{ a: 1 }, {}] }", ""),
            ("{ $or: [{ a: 1 }, { b: { $in: [] } }] }", "a in [1]"),
            ("{ $or: [{ $alwaysFalse: 1 }] }", "impossible"),
            ("{ $or: [{ a: 1 }, { $jsonSchema: {} }] }", "unknown $jsonSchema"),
            ("{ $and: [] }", ""),
        ]);
    }

    #[test]
    fn only_the_negation_of_one_plain_test_is_a_leaf() {
        check(&[
            ("{ $nor: [{ a: 1 }] }", "a not in [1]"),
            ("{ $nor: [{ $expr: { $eq: ['$a', 1] } }] }", "$nor"),
            ("{ $nor: [{ a: 1, $or: [{ b: 1 }, { c: 1 }] }] }", "$nor"),
            ("{ a: { $not: { $geoWithin: {} } } }", "$not"),
            ("{ $nor: [{ a: 1 }, { b: 1 }] }", "$nor"),
            ("{ a: { $not: { $ne: 1 } } }", "a in [1]"),
            ("{ a: { $not: { $gt: 1, $lt: 5 } } }", "$not"),
            ("{ a: { $not: { $elemMatch: { $gt: 1 } } } }", "$not"),
            ("{ a: { $elemMatch: { $not: { $gt: 1 } } } }", "a[] not > 1"),
        ]);
    }

    #[test]
    fn an_element_match_tests_the_element_or_its_fields() {
        check(&[
            ("{ a: { $elemMatch: { $gt: 1 } } }", "a[] > 1"),
            ("{ a: { $elemMatch: { $id: 1 } } }", "a.$id[] in [1]"),
            ("{ a: { $elemMatch: { $gt: 1 } }, b: { $not: { $gt: 2 } } }", "a[] > 1, b not > 2"),
            ("{ a: { $elemMatch: { b: 1 } } }", "a.b[] in [1]"),
            (
                "{ a: { $elemMatch: { $or: [{ b: 1 }, { c: 1 }] } } }",
                "(a.b[] in [1] | a.c[] in [1])",
            ),
        ]);
    }

    #[test]
    fn an_expression_is_a_leaf_where_it_compares_a_field_with_a_constant() {
        check(&[
            ("{ $expr: { $eq: ['$a', { $literal: 1 }] } }", "$a in [1]"),
            ("{ $expr: { $and: [{ $gt: ['$a', 1] }, { $gte: [5, '$b'] }] } }", "$a > 1, $b <= 5"),
            (
                "{ $expr: { $or: [{ $eq: ['$a', 1] }, { $eq: ['$a', 2] }] } }",
                "($a in [1] | $a in [2])",
            ),
            ("{ $expr: { $eq: ['$a', '$b'] } }", "$expr"),
            ("{ $expr: { $eq: ['$$a', 1] } }", "$expr"),
            ("{ $expr: { $eq: ['$a', ['$b']] } }", "$expr"),
            (
                "{ $expr: { $lt: [{ $add: [1, 2] }, '$a'] } }",
                "unknown an $expr with a computed constant",
            ),
            ("{ $expr: { $ne: ['$a', 1] } }", "$expr"),
            ("{ $expr: { $lt: ['$a', { $rand: {} }] } }", "$expr"),
            ("{ $expr: { $lt: ['$a', { $add: ['$b', 1] }] } }", "$expr"),
            (
                "{ $expr: { $lt: ['$a', { $add: [1, 2] }] } }",
                "unknown an $expr with a computed constant",
            ),
        ]);
    }

    #[test]
    fn a_malformed_filter_is_refused() {
        for filter in
            ["{ $or: [] }", "{ $and: [1] }", "{ a: { $in: 1 } }", "{ a: { $elemMatch: 1 } }"]
        {
            let code = Conjunction::of(&document(filter)).err().map(|error| error.code());
            assert_eq!(code, Some(Code::BadFilter), "{filter}");
        }
    }

    #[test]
    fn simplifying_an_or_loses_no_condition() {
        const B_OR_C: &str = "$or: [{ b: 1 }, { c: 1 }]";
        check(&[
            (&format!("{{ $or: [{{ $where: 'f', {B_OR_C} }}] }}"), "(b in [1] | c in [1]), $where"),
            (
                &format!("{{ $or: [{{ $and: [{{ {B_OR_C} }}, {{ {B_OR_C} }}] }}] }}"),
                "(b in [1] | c in [1]), (b in [1] | c in [1])",
            ),
        ]);
    }
}

//! Tests a document against a filter as the server would, or says that only a server can.

use std::cmp::Ordering;

use bson::{Bson, Document};

use super::{
    Logic, clauses, list,
    operator::{ElementMatch, Inequality},
    operators,
    pattern::search,
};
use crate::{
    error::{Error, Result, error},
    value::{self, Class},
};

/// Whether `document` matches `filter`. `collated` says that a collation is in force.
pub(crate) fn matches(filter: &Document, document: &Document, collated: bool) -> Result<bool> {
    Matcher { collated }.filter(filter, document)
}

/// Whether one value meets a condition such as `{$type: "date"}`.
pub(super) fn value_meets(condition: &Bson, value: &Bson) -> Result<bool> {
    Matcher { collated: false }
        .condition(condition, Subject { reached: &[Some(value)], spreads: false })
}

/// Each value that a dotted path leads to, through any arrays on the way. `None` is a missing one.
pub(crate) fn reach_in<'a>(document: &'a Document, names: &[&str], reached: &mut Reached<'a>) {
    if let [first, rest @ ..] = names {
        reach(document.get(first), rest, reached);
    }
}

/// [`value::compare`], unless a collation could change the answer.
pub(crate) fn compare_collated(a: &Bson, b: &Bson, collated: bool) -> Result<Ordering> {
    let order = value::compare(a, b);
    let both_text = Class::of(a) == Class::of(b) && value::holds_text(a) && value::holds_text(b);
    if collated && both_text && order.is_ne() {
        return Err(needs_server("strings under the collection's collation"));
    }
    Ok(order)
}

pub(super) fn needs_server(what: &str) -> Error {
    error!(NeedsServer, "only the server can evaluate {what}")
        .with_hint("count the document with the filter on the server instead")
}

/// [`Iterator::any`] for a test that can fail.
fn any<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}

/// [`Iterator::all`] for a test that can fail.
fn all<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|result| !matches!(result, Ok(true))).unwrap_or(Ok(true))
}

/// What a path reaches in a document: `None` where it is missing, and a value for each way
/// through the arrays on the path.
type Reached<'a> = Vec<Option<&'a Bson>>;

fn reach<'a>(value: Option<&'a Bson>, path: &[&str], reached: &mut Reached<'a>) {
    match (value, path) {
        (_, []) => reached.push(value),
        (Some(Bson::Document(inner)), [name, rest @ ..]) => reach(inner.get(name), rest, reached),
        (Some(Bson::Array(items)), [name, rest @ ..]) => {
            if let Some(item) = name.parse().ok().and_then(|at: usize| items.get(at)) {
                reach(Some(item), rest, reached);
            }
            for item in items.iter().filter(|item| item.as_document().is_some()) {
                reach(Some(item), path, reached);
            }
        }
        _ => reached.push(None),
    }
}

/// What a condition is tested on.
#[derive(Clone, Copy)]
struct Subject<'a> {
    reached: &'a [Option<&'a Bson>],
    /// Whether an array also stands for each of its elements. Inside `$elemMatch` it does not.
    spreads: bool,
}

impl<'a> Subject<'a> {
    fn arrays(self) -> impl Iterator<Item = &'a Vec<Bson>> {
        self.reached.iter().filter_map(|value| (*value)?.as_array())
    }

    /// Each value that may satisfy a test, with `None` for one that is missing.
    fn candidates(self) -> impl Iterator<Item = Option<&'a Bson>> {
        let elements = self.arrays().filter(move |_| self.spreads).flatten();
        self.reached.iter().copied().chain(elements.map(Some))
    }

    fn present(self) -> impl Iterator<Item = &'a Bson> {
        self.candidates().flatten()
    }
}

struct Matcher {
    collated: bool,
}

impl Matcher {
    fn filter(&self, filter: &Document, document: &Document) -> Result<bool> {
        let holds = |clause| self.filter(clause, document);
        all(filter, |(name, condition)| match Logic::named(name) {
            Some(Logic::And) => all(clauses(name, condition)?, holds),
            Some(Logic::Or) => any(clauses(name, condition)?, holds),
            Some(Logic::Nor) => Ok(!any(clauses(name, condition)?, holds)?),
            None if name == "$comment" => Ok(true),
            None if name.starts_with('$') => Err(needs_server(name)),
            None => self.field(name, condition, document),
        })
    }

    fn field(&self, path: &str, condition: &Bson, document: &Document) -> Result<bool> {
        let names = Vec::from_iter(path.split('.'));
        let mut reached = Vec::new();
        reach_in(document, &names, &mut reached);
        self.condition(condition, Subject { reached: &reached, spreads: true })
    }

    fn condition(&self, condition: &Bson, subject: Subject) -> Result<bool> {
        let Some(tests) = operators(condition) else { return self.is_like(condition, subject) };
        let is_like = |value| self.is_like(value, subject);
        all(tests, |(operator, operand)| match operator.as_str() {
            "$eq" => self.equals(operand, subject),
            "$ne" => Ok(!self.equals(operand, subject)?),
            "$in" => any(list(operator, operand)?, is_like),
            "$nin" => Ok(!any(list(operator, operand)?, is_like)?),
            "$all" => {
                let wanted = list(operator, operand)?;
                Ok(!wanted.is_empty() && all(wanted, |item| self.condition(item, subject))?)
            }
            "$not" => Ok(!self.condition(operand, subject)?),
            "$exists" => Ok(subject.present().next().is_some() == value::truthy(operand)),
            "$type" => {
                let types = value::one_or_many(operand);
                Ok(subject
                    .present()
                    .any(|value| types.iter().any(|wanted| has_type(value, wanted))))
            }
            "$size" => Ok(subject
                .arrays()
                .any(|items| value::integer(operand) == Some(items.len() as i64))),
            "$mod" => remainder(operand, subject.present()),
            "$regex" => regex(operand, tests.get_str("$options").ok(), subject),
            "$options" => Ok(true),
            "$elemMatch" => {
                any(subject.arrays().flatten(), |element| self.element(operand, element))
            }
            _ => match Inequality::named(operator) {
                Some(inequality) => {
                    self.compares(operand, subject, |order| inequality.accepts(order))
                }
                None => Err(needs_server(operator)),
            },
        })
    }

    fn element(&self, condition: &Bson, element: &Bson) -> Result<bool> {
        match (ElementMatch::of(condition)?, element) {
            (ElementMatch::Value(_), _) => {
                self.condition(condition, Subject { reached: &[Some(element)], spreads: false })
            }
            (ElementMatch::Fields(filter), Bson::Document(fields)) => self.filter(filter, fields),
            (ElementMatch::Fields(_), _) => Ok(false),
        }
    }

    /// A bare value asks for equality. A bare pattern also matches text.
    fn is_like(&self, operand: &Bson, subject: Subject) -> Result<bool> {
        let is_pattern = matches!(operand, Bson::RegularExpression(_));
        Ok(self.equals(operand, subject)? || (is_pattern && regex(operand, None, subject)?))
    }

    fn equals(&self, operand: &Bson, subject: Subject) -> Result<bool> {
        self.compares(operand, subject, Ordering::is_eq)
    }

    /// Whether some value compares with the operand in a way that `accepts` takes. A missing
    /// value compares as null.
    fn compares(
        &self,
        operand: &Bson,
        subject: Subject,
        accepts: impl Fn(Ordering) -> bool,
    ) -> Result<bool> {
        any(subject.candidates(), |value| {
            let value = value.unwrap_or(&Bson::Null);
            Ok(is_comparable(value, operand)
                && accepts(compare_collated(value, operand, self.collated)?))
        })
    }
}

/// A query compares only values of one class, and NaN only with NaN. MinKey and MaxKey compare
/// with everything.
pub(super) fn is_comparable(value: &Bson, operand: &Bson) -> bool {
    matches!(operand, Bson::MinKey | Bson::MaxKey)
        || (Class::of(value) == Class::of(operand)
            && value::is_nan(value) == value::is_nan(operand))
}

/// `flags` are those of an `$options` beside the pattern, which replace its own.
fn regex(pattern: &Bson, flags: Option<&str>, subject: Subject) -> Result<bool> {
    let (pattern, own_flags) = match pattern {
        Bson::String(pattern) => (pattern.as_str(), ""),
        Bson::RegularExpression(regex) => (regex.pattern.as_str(), regex.options.as_str()),
        _ => return Err(error!(BadFilter, "$regex needs a string")),
    };
    search(pattern, flags.unwrap_or(own_flags), subject.present())
}

fn has_type(value: &Bson, wanted: &Bson) -> bool {
    let name = match value {
        Bson::Int32(_) => "int",
        Bson::Int64(_) => "long",
        Bson::Double(_) => "double",
        Bson::Decimal128(_) => "decimal",
        Bson::Symbol(_) => "symbol",
        _ => Class::of(value).type_names()[0],
    };
    match wanted.as_str() {
        Some("number") => Class::of(value) == Class::Number,
        Some(wanted) => wanted == name,
        // MinKey's type byte is 255, and its number is -1.
        None => value::integer(wanted) == Some((value.element_type() as u8 as i8).into()),
    }
}

fn remainder<'a>(operand: &Bson, values: impl Iterator<Item = &'a Bson>) -> Result<bool> {
    let whole = |value: &Bson| {
        value.as_i64().or(value::number(value).filter(|n| n.is_finite()).map(|n| n as i64))
    };
    match list("$mod", operand)?.iter().map(whole).collect::<Vec<_>>()[..] {
        [Some(divisor), Some(wanted)] if divisor != 0 => {
            Ok(values.filter_map(whole).any(|n| n.wrapping_rem(divisor) == wanted))
        }
        _ => Err(error!(BadFilter, "$mod needs a divisor other than 0, and a remainder")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{code::Code, syntax::document};

    fn answer(filter: &str, row: &str, collated: bool) -> Result<bool, Code> {
        matches(&document(filter), &document(row), collated).map_err(|error| error.code())
    }

    /// Tests a condition on the values that must pass and that must fail, each list split by `;`.
    fn check(condition: &str, passing: &str, failing: &str) {
        let filter = format!("{{ a: {condition} }}");
        for (values, wanted) in [(passing, true), (failing, false)] {
            for value in values.split_terminator("; ") {
                let row =
                    if value == "missing" { "{}".into() } else { format!("{{ a: {value} }}") };
                assert_eq!(answer(&filter, &row, false), Ok(wanted), "{filter} on {row}");
            }
        }
    }

    #[test]
    fn equality_looks_into_arrays_and_across_number_types() {
        check("1", "1; 1.0; Long(1); [2, 1]", "2; '1'; [[1]]; missing");
        check("[1, 2]", "[1, 2]; [[1, 2], 3]", "[2, 1]; 1");
        check("{ x: 1, y: 2 }", "{ x: 1, y: 2 }", "{ y: 2, x: 1 }");
        check("null", "null; missing; [null]", "0; []");
        check("{ $ne: 1 }", "2; missing; []", "1; [1, 2]");
        check("{ $in: [1, /^x/] }", "1; 'xy'", "2; 'yx'");
        check("{ $nin: [1, null] }", "2", "1; missing");
    }

    #[test]
    fn an_inequality_compares_within_one_type() {
        check("{ $gt: 1 }", "2; [0, 2]", "1; 0; 'x'; NaN; missing");
        check("{ $gte: 1 }", "1; 2", "0");
        check("{ $lt: 1 }", "0", "1; 2; NaN; null");
        check("{ $lte: 1 }", "0; 1", "2");
        check("{ $gte: NaN }", "NaN", "1");
        check("{ $gt: MinKey }", "1; 'x'; null", "MinKey");
        check("{ $lt: MaxKey }", "1; 'x'", "MaxKey");
        check("{ $gt: 1, $lt: 3 }", "2; [0, 4]", "4");
        check("{ $not: { $gt: 1 } }", "1; 'x'; missing", "2");
    }

    #[test]
    fn array_operators_look_at_whole_arrays_or_single_elements() {
        check("{ $all: [1, 2] }", "[2, 3, 1]", "[1]; 1");
        check("{ $all: [] }", "", "[]; 1");
        check("{ $size: 2 }", "[1, 2]", "[1]; [1, 2, 3]; [[1, 2]]; 2");
        check("{ $elemMatch: { $gt: 1, $lt: 3 } }", "[0, 2]", "[0, 4]; 2; [[2]]");
        check("{ $elemMatch: { x: 1, y: 1 } }", "[{ x: 1, y: 1 }]", "[{ x: 1 }, { y: 1 }]; [1]");
        check("{ $elemMatch: { $or: [{ x: 1 }, { y: 1 }] } }", "[{ y: 1 }]", "[{ y: 2 }]");
    }

    #[test]
    fn other_operators_test_presence_type_remainder_and_text() {
        check("{ $exists: true }", "null; []", "missing");
        check("{ $exists: 0 }", "missing", "null");
        check("{ $type: 'number' }", "1; 1.5; [1]", "'1'");
        check("{ $type: ['long', 'string'] }", "Long(1); 'x'", "1; BSONSymbol('x')");
        check("{ $type: 16 }", "1", "1.5");
        check("{ $type: -1 }", "MinKey", "MaxKey");
        check("{ $type: 'null' }", "null", "missing");
        check("{ $mod: [3, 1] }", "4; 4.9", "3; -2; NaN; '4'");
        check("/^x/i", "'Xy'; ['a', 'x']; /^x/i", "'ax'; 1");
        check("{ $regex: '^x', $options: 'i' }", "'X'; BSONSymbol('x')", "'y'");
        check("/x$/u", "'ax'", "'xa'");
        check("{ $eq: /x/ }", "/x/", "'x'");
    }

    #[test]
    fn paths_and_logic_reach_what_the_server_reaches() {
        for (filter, row, wanted) in [
            ("{ 'a.b': 1 }", "{ a: [{ b: 2 }, { b: 1 }] }", true),
            ("{ 'a.b': 1 }", "{ a: [[{ b: 1 }]] }", false),
            ("{ 'a.1': 5 }", "{ a: [4, 5] }", true),
            ("{ 'a.0': 5 }", "{ a: [4, 5] }", false),
            ("{ 'a.b': null }", "{ a: 1 }", true),
            ("{ 'a.b': null }", "{ a: [{ b: 1 }, {}] }", true),
            ("{ $and: [{ a: 1 }, { b: 1 }] }", "{ a: 1 }", false),
            ("{ $or: [{ a: 1 }, { b: 1 }], $comment: 'x' }", "{ b: 1 }", true),
            ("{ $nor: [{ a: 1 }, { b: 1 }] }", "{ b: 1 }", false),
            ("{ $nor: [{ a: 1 }, { b: 1 }] }", "{}", true),
        ] {
            assert_eq!(answer(filter, row, false), Ok(wanted), "{filter} on {row}");
        }
    }

    #[test]
    fn it_does_not_guess_what_only_a_server_knows() {
        for (filter, row) in [
            ("{ $where: 'f' }", "{}"),
            ("{ a: { $bitsAllSet: 1 } }", "{ a: 1 }"),
            ("{ a: /x(?=y)/ }", "{ a: 'xy' }"),
            ("{ a: /(?i)é/ }", "{ a: 'É' }"),
            ("{ a: /é/i }", "{ a: 'É' }"),
            ("{ a: /x$/ }", r"{ a: 'x\n' }"),
        ] {
            assert_eq!(answer(filter, row, false), Err(Code::NeedsServer), "{filter}");
        }
        assert_eq!(answer("{ a: { $mod: [0, 0] } }", "{ a: 1 }", false), Err(Code::BadFilter));
    }

    #[test]
    fn a_collation_leaves_only_different_strings_in_doubt() {
        assert_eq!(answer("{ a: 'x' }", "{ a: 'X' }", true), Err(Code::NeedsServer));
        assert_eq!(answer("{ a: { b: 'x' } }", "{ a: { b: 'X' } }", true), Err(Code::NeedsServer));
        assert_eq!(answer("{ a: 'x' }", "{ a: 'x' }", true), Ok(true));
        let order = compare_collated(&"x".into(), &vec!["a"].into(), true);
        assert_eq!(order.unwrap(), Ordering::Less);
        assert_eq!(answer("{ a: 1 }", "{ a: 2 }", true), Ok(false));
    }
}

//! Tests a document against a filter as the server would, or says that only a server can.

use std::cmp::Ordering;

use bson::{Bson, Document};

use super::{clauses, list, operators};
use crate::{
    error::{Error, Result, error},
    value::{self, Class},
};

/// Whether `document` matches `filter`. `collated` says that a collation is in force.
pub(crate) fn matches(filter: &Document, document: &Document, collated: bool) -> Result<bool> {
    Matcher { collated }.filter(filter, document)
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

fn needs_server(what: &str) -> Error {
    error!(NeedsServer, "only the server can evaluate {what}")
        .with_hint("count the document with the filter on the server instead")
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}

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

struct Matcher {
    collated: bool,
}

impl Matcher {
    fn filter(&self, filter: &Document, document: &Document) -> Result<bool> {
        all(filter, |(name, condition)| match name.as_str() {
            "$and" => all(clauses(name, condition)?, |clause| self.filter(clause, document)),
            "$or" => any(clauses(name, condition)?, |clause| self.filter(clause, document)),
            "$nor" => Ok(!any(clauses(name, condition)?, |clause| self.filter(clause, document))?),
            "$comment" => Ok(true),
            _ if name.starts_with('$') => Err(needs_server(name)),
            _ => {
                let (path, mut reached) = (Vec::from_iter(name.split('.')), Vec::new());
                reach(document.get(path[0]), &path[1..], &mut reached);
                self.condition(condition, &reached, true)
            }
        })
    }

    /// With `spread`, an array also stands for each of its elements.
    fn condition(&self, condition: &Bson, reached: &[Option<&Bson>], spread: bool) -> Result<bool> {
        let elements = reached.iter().flatten().filter_map(|value| value.as_array()).flatten();
        let spread_out: Reached =
            reached.iter().copied().chain(elements.clone().map(Some).filter(|_| spread)).collect();
        let values = || spread_out.iter().flatten().copied();
        let compares = |operator: &str, operand: &Bson| {
            any(&spread_out, |value| self.compare(value.unwrap_or(&Bson::Null), operator, operand))
        };
        let is = |operand: &Bson| match operand {
            Bson::RegularExpression(regex) => Ok(compares("$eq", operand)?
                || search(regex.pattern.as_str(), regex.options.as_str(), values())?),
            _ => compares("$eq", operand),
        };
        let Some(operators) = operators(condition) else { return is(condition) };
        all(operators, |(operator, operand)| match operator.as_str() {
            "$eq" | "$gt" | "$gte" | "$lt" | "$lte" => compares(operator, operand),
            "$ne" => Ok(!compares("$eq", operand)?),
            "$in" => any(list(operator, operand)?, is),
            "$nin" => Ok(!any(list(operator, operand)?, is)?),
            "$all" => {
                let wanted = list(operator, operand)?;
                Ok(!wanted.is_empty() && all(wanted, |item| self.condition(item, reached, spread))?)
            }
            "$not" => Ok(!self.condition(operand, reached, spread)?),
            "$exists" => Ok(values().next().is_some() == value::truthy(operand)),
            "$type" => {
                let types = operand.as_array().map_or(std::slice::from_ref(operand), Vec::as_slice);
                Ok(values().any(|value| types.iter().any(|wanted| has_type(value, wanted))))
            }
            "$size" => Ok(reached
                .iter()
                .flatten()
                .filter_map(|value| value.as_array())
                .any(|items| value::integer(operand) == Some(items.len() as i64))),
            "$mod" => remainder(operand, values()),
            "$regex" => match (operand, operators.get_str("$options").ok()) {
                (Bson::String(pattern), flags) => search(pattern, flags.unwrap_or(""), values()),
                (Bson::RegularExpression(regex), flags) => search(
                    regex.pattern.as_str(),
                    flags.unwrap_or(regex.options.as_str()),
                    values(),
                ),
                _ => Err(error!(BadFilter, "$regex needs a string")),
            },
            "$options" => Ok(true),
            "$elemMatch" => any(elements.clone(), |element| self.element(operand, element)),
            _ => Err(needs_server(operator)),
        })
    }

    fn element(&self, condition: &Bson, element: &Bson) -> Result<bool> {
        let filter = condition
            .as_document()
            .ok_or_else(|| error!(BadFilter, "$elemMatch needs a document"))?;
        let is_logic = |name: &String| matches!(name.as_str(), "$and" | "$or" | "$nor");
        if operators(condition).is_some() && !filter.keys().any(is_logic) {
            return self.condition(condition, &[Some(element)], false);
        }
        element.as_document().map_or(Ok(false), |element| self.filter(filter, element))
    }

    fn compare(&self, value: &Bson, operator: &str, operand: &Bson) -> Result<bool> {
        let spans_types = matches!(operand, Bson::MinKey | Bson::MaxKey);
        let comparable = Class::of(value) == Class::of(operand)
            && value::is_nan(value) == value::is_nan(operand);
        if !comparable && !spans_types {
            return Ok(false);
        }
        let order = compare_collated(value, operand, self.collated)?;
        Ok(match operator {
            "$gt" => order.is_gt(),
            "$gte" => order.is_ge(),
            "$lt" => order.is_lt(),
            "$lte" => order.is_le(),
            _ => order.is_eq(),
        })
    }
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

/// The server uses PCRE. Where our smaller engine could disagree with it, we do not answer.
fn search<'a>(pattern: &str, flags: &str, values: impl Iterator<Item = &'a Bson>) -> Result<bool> {
    let unsure = || needs_server(&format!("the regular expression /{pattern}/{flags} here"));
    let flags = flags.replace('u', "");
    let regex = regex_lite::Regex::new(&format!("(?{flags}-U){pattern}")).map_err(|_| unsure())?;
    let folds_case = flags.contains('i') || pattern.contains("(?");
    any(values.filter_map(|value| value.as_str().or(value.as_symbol())), |text| {
        let differs =
            (folds_case && !pattern.is_ascii()) || (text.ends_with('\n') && pattern.contains('$'));
        if differs { Err(unsure()) } else { Ok(regex.is_match(text)) }
    })
}

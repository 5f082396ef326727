//! What Python's constants and constructors stand for, as PyMongo encodes them.

use bson::{Bson, Document};
use jiff::{civil, tz::Offset};

use super::Arguments;
use crate::{
    error::{Result, error},
    syntax::literal,
    value::integer,
};

/// The value that every spelling of the UTC zone is read as.
const UTC: &str = "UTC";

fn without_module(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

pub(super) fn constant(name: &str) -> Option<Bson> {
    match without_module(name) {
        "None" => Some(Bson::Null),
        "True" => Some(true.into()),
        "False" => Some(false.into()),
        "ASCENDING" => Some(1.into()),
        "DESCENDING" => Some((-1).into()),
        "utc" | "UTC" => Some(UTC.into()),
        "BEFORE" if name.contains("ReturnDocument.") => Some(false.into()),
        "AFTER" if name.contains("ReturnDocument.") => Some(true.into()),
        level if name.contains("CollationStrength.") => {
            let levels = ["PRIMARY", "SECONDARY", "TERTIARY", "QUATERNARY", "IDENTICAL"];
            (1..)
                .zip(levels)
                .find(|(_, known)| *known == level)
                .map(|(strength, _)| Bson::Int32(strength))
        }
        _ => None,
    }
}

pub(super) fn regex_flag(name: &str) -> Option<char> {
    match name.strip_prefix("re.")? {
        "I" | "IGNORECASE" => Some('i'),
        "M" | "MULTILINE" => Some('m'),
        "S" | "DOTALL" => Some('s'),
        "U" | "UNICODE" => Some('u'),
        "X" | "VERBOSE" => Some('x'),
        _ => None,
    }
}

pub(super) fn is_constructor(name: &str) -> bool {
    name == "re.compile"
        || matches!(without_module(name), "datetime" | "dict" | "SON" | "OrderedDict" | "Collation")
}

pub(super) fn construct(name: &str, arguments: Arguments) -> Result<Bson> {
    let (value, example) = match without_module(name) {
        "datetime" => (datetime(arguments), "datetime(2024, 1, 31, 9, 30, tzinfo=timezone.utc)"),
        "compile" => (regex(arguments), r#"re.compile("^a", re.I)"#),
        "Collation" => (collation(arguments), r#"Collation("en", strength=2)"#),
        _ => (dictionary(arguments), r#"{"a": 1}"#),
    };
    value.ok_or_else(|| {
        error!(Syntax, "these are not the arguments of a valid {name}")
            .with_hint(format!("write it as in {example}"))
    })
}

/// The arguments by name, if each is one of the parameters and is given once.
fn bound(arguments: Arguments, parameters: &[&str]) -> Option<Document> {
    let Arguments { positional, mut keywords } = arguments;
    for (at, value) in positional.into_iter().enumerate() {
        if keywords.insert(*parameters.get(at)?, value).is_some() {
            return None;
        }
    }
    keywords.keys().all(|name| parameters.contains(&name.as_str())).then_some(keywords)
}

/// PyMongo sends a time that has no zone as UTC.
fn datetime(arguments: Arguments) -> Option<Bson> {
    let parameters = ["year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"];
    let given = bound(arguments, &parameters)?;
    if given
        .get("tzinfo")
        .is_some_and(|zone| zone.as_null().is_none() && zone.as_str() != Some(UTC))
    {
        return None;
    }
    let part = |name| given.get(name).map_or(Some(0), integer);
    let small = |name| i8::try_from(part(name)?).ok();
    let date =
        civil::Date::new(part("year")?.try_into().ok()?, small("month")?, small("day")?).ok()?;
    let nanoseconds = part("microsecond")?.checked_mul(1000)?.try_into().ok()?;
    let time =
        civil::Time::new(small("hour")?, small("minute")?, small("second")?, nanoseconds).ok()?;
    Some(literal::instant(date.to_datetime(time), Offset::UTC).into())
}

/// Python gives every compiled text pattern the flag `u`, and PyMongo sends it.
fn regex(arguments: Arguments) -> Option<Bson> {
    let given = bound(arguments, &["pattern", "flags"])?;
    let flags = given.get("flags").map_or(Some(""), Bson::as_str)?;
    let flags: String =
        "imsux".chars().filter(|flag| *flag == 'u' || flags.contains(*flag)).collect();
    literal::regex(given.get_str("pattern").ok()?, &flags)
}

fn collation(arguments: Arguments) -> Option<Bson> {
    let parameters = [
        "locale",
        "caseLevel",
        "caseFirst",
        "strength",
        "numericOrdering",
        "alternate",
        "maxVariable",
        "normalization",
        "backwards",
    ];
    let mut given = bound(arguments, &parameters)?;
    let in_order =
        parameters.into_iter().filter_map(|name| Some((name.to_owned(), given.remove(name)?)));
    Some(Bson::Document(in_order.collect()))
}

fn dictionary(arguments: Arguments) -> Option<Bson> {
    let mut fields = match arguments.positional.as_slice() {
        [] => Document::new(),
        [Bson::Document(fields)] => fields.clone(),
        pairs => literal::named("Map", Some(pairs)).ok()?.as_document()?.clone(),
    };
    fields.extend(arguments.keywords);
    Some(fields.into())
}

//! Writes values as mongosh reads them, so that the same BSON comes back.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use bson::{Bson, DateTime, Document, Regex};
use jiff::{SignedDuration, civil};

const LINE_WIDTH: usize = 96;

/// A value on one line, as text that pastes into mongosh and that [`parse`](super::parse) reads.
///
/// ```
/// use keywise::bson::bson;
/// assert_eq!(keywise::print(&bson!({ "a.b": 5_i64 })), r#"{ "a.b": Long("5") }"#);
/// ```
pub fn print(value: &Bson) -> String {
    match value {
        Bson::Document(document) => print_document(document),
        Bson::Array(items) => {
            format!("[{}]", items.iter().map(print).collect::<Vec<_>>().join(", "))
        }
        Bson::String(text) => quote(text),
        Bson::Null => "null".into(),
        Bson::Undefined => "undefined".into(),
        Bson::Boolean(flag) => flag.to_string(),
        Bson::Int32(n) => n.to_string(),
        Bson::Int64(n) => format!("Long(\"{n}\")"),
        Bson::Double(n) if n.is_infinite() => n.to_string().replace("inf", "Infinity"),
        // A shell would send a bare 1.0 as an int32.
        Bson::Double(n) if n.fract() == 0.0 && n.abs() <= 2147483648.0 => format!("Double({n:?})"),
        Bson::Double(n) => format!("{n:?}"),
        Bson::Decimal128(n) => format!("Decimal128(\"{n}\")"),
        Bson::ObjectId(id) => format!("ObjectId(\"{id}\")"),
        Bson::DateTime(date) => match iso(*date) {
            Some(text) => format!("ISODate(\"{text}\")"),
            None => format!("new Date({})", date.timestamp_millis()),
        },
        Bson::Binary(binary) => match binary.to_uuid() {
            Ok(uuid) => format!("UUID(\"{uuid}\")"),
            Err(_) => {
                format!(
                    "BinData({}, \"{}\")",
                    u8::from(binary.subtype),
                    BASE64.encode(&binary.bytes)
                )
            }
        },
        Bson::Timestamp(at) => format!("Timestamp({{ t: {}, i: {} }})", at.time, at.increment),
        Bson::RegularExpression(regex) => print_regex(regex),
        Bson::Symbol(text) => format!("BSONSymbol({})", quote(text)),
        Bson::JavaScriptCode(code) => format!("Code({})", quote(code)),
        Bson::JavaScriptCodeWithScope(code) => {
            format!("Code({}, {})", quote(&code.code), print_document(&code.scope))
        }
        Bson::MinKey => "MinKey()".into(),
        Bson::MaxKey => "MaxKey()".into(),
        Bson::DbPointer(_) => value.clone().into_canonical_extjson().to_string(),
    }
}

pub(crate) fn print_document(document: &Document) -> String {
    let fields = document.iter().map(|(name, value)| (name.as_str(), print(value)));
    match entries(fields.collect()) {
        (_, entries, _) if entries.is_empty() => "{}".into(),
        ("{", entries, _) => format!("{{ {} }}", entries.join(", ")),
        (open, entries, close) => format!("{open}{}{close}", entries.join(", ")),
    }
}

/// Like [`print`], but breaks what does not fit on a line.
pub(crate) fn print_wrapped(value: &Bson) -> String {
    fn wrap(value: &Bson, indent: usize, taken: usize) -> String {
        let line = print(value);
        let (open, entries, close) = match value {
            _ if indent + taken + line.len() <= LINE_WIDTH => return line,
            Bson::Array(items) => {
                ("[", items.iter().map(|item| wrap(item, indent + 2, 0)).collect(), "]")
            }
            Bson::Document(document) => entries(
                document
                    .iter()
                    .map(|(name, value)| (name.as_str(), wrap(value, indent + 2, name.len() + 2)))
                    .collect(),
            ),
            _ => return line,
        };
        let margin = " ".repeat(indent);
        format!("{open}\n{margin}  {}\n{margin}{close}", entries.join(&format!(",\n{margin}  ")))
    }
    wrap(value, 0, 0)
}

/// Whether a JavaScript object can stand for the document. It moves integer-like keys to the
/// front, and gives `__proto__` a meaning.
pub(crate) fn fits_an_object(document: &Document) -> bool {
    names_fit_an_object(document.keys().map(String::as_str).collect())
}

fn names_fit_an_object(names: Vec<&str>) -> bool {
    let position = |name: &str| name.parse::<u32>().ok().filter(|n| n.to_string() == name);
    names.is_sorted_by_key(|name| position(name).unwrap_or(u32::MAX))
        && !names.contains(&"__proto__")
}

/// The brackets and entries of a document. One that does not fit an object is a `Map`.
fn entries(fields: Vec<(&str, String)>) -> (&'static str, Vec<String>, &'static str) {
    if names_fit_an_object(fields.iter().map(|(name, _)| *name).collect()) {
        (
            "{",
            fields.iter().map(|(name, value)| format!("{}: {value}", field_name(name))).collect(),
            "}",
        )
    } else {
        let pair = |(name, value): &(&str, String)| format!("[{}, {value}]", quote(name));
        ("new Map([", fields.iter().map(pair).collect(), "])")
    }
}

/// A field's name, in quotes if it needs them.
pub(crate) fn field_name(name: &str) -> String {
    let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
    if is_identifier { name.to_owned() } else { quote(name) }
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A literal only where JavaScript is sure to accept the pattern and to leave it unchanged.
fn print_regex(regex: &Regex) -> String {
    let (pattern, flags) = (regex.pattern.as_str(), regex.options.as_str());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " ^$._-|@:".contains(c);
    if !pattern.is_empty()
        && pattern.chars().all(is_plain)
        && matches!(flags, "" | "i" | "m" | "im")
    {
        format!("/{pattern}/{flags}")
    } else {
        format!("BSONRegExp({}, {})", quote(pattern), quote(flags))
    }
}

/// A date as RFC 3339 text, if its year has four digits.
pub(crate) fn iso(date: DateTime) -> Option<String> {
    let since_epoch = SignedDuration::from_millis(date.timestamp_millis());
    let clock = civil::DateTime::from(civil::date(1970, 1, 1)).checked_add(since_epoch).ok()?;
    let text = if clock.millisecond() == 0 { format!("{clock}Z") } else { format!("{clock:.3}Z") };
    (clock.year() >= 1000).then_some(text)
}

/// `db.getCollection("name")`, which is right whatever the name.
pub(crate) fn on_collection(collection: &str) -> String {
    format!("db.getCollection({})", quote(collection))
}

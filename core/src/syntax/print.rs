//! Writes values as mongosh reads them, so that the same BSON comes back.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use bson::{Binary, Bson, DateTime, Document, Regex};
use jiff::{SignedDuration, civil};

/// What fits in 100 columns, with room for a comma or a short indent around it.
const LINE_WIDTH: usize = 96;
const INDENT: usize = 2;
/// The size of the most negative int32. A shell sends a whole number up to here as an int32.
const INT32_REACH: f64 = 2_147_483_648.0;
/// A shell's `ISODate` takes a year of four digits.
const FIRST_ISO_YEAR: i16 = 1000;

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
        Bson::Double(n) => print_double(*n),
        Bson::Decimal128(n) => format!("Decimal128(\"{n}\")"),
        Bson::ObjectId(id) => format!("ObjectId(\"{id}\")"),
        Bson::DateTime(date) => match iso(*date) {
            Some(text) => format!("ISODate(\"{text}\")"),
            None => format!("new Date({})", date.timestamp_millis()),
        },
        Bson::Binary(binary) => print_binary(binary),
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

fn print_double(n: f64) -> String {
    if n.is_infinite() {
        n.to_string().replace("inf", "Infinity")
    } else if n.fract() == 0.0 && n.abs() <= INT32_REACH {
        format!("Double({n:?})")
    } else {
        format!("{n:?}")
    }
}

fn print_binary(binary: &Binary) -> String {
    match binary.to_uuid() {
        Ok(uuid) => format!("UUID(\"{uuid}\")"),
        Err(_) => {
            format!("BinData({}, \"{}\")", u8::from(binary.subtype), BASE64.encode(&binary.bytes))
        }
    }
}

pub(crate) fn print_document(document: &Document) -> String {
    if document.is_empty() {
        return "{}".into();
    }
    let notation = Notation::of(document);
    let entries: Vec<String> =
        document.iter().map(|(name, value)| notation.entry(name, &print(value))).collect();
    match notation {
        Notation::Object => format!("{{ {} }}", entries.join(", ")),
        Notation::Map => format!("new Map([{}])", entries.join(", ")),
    }
}

/// Like [`print`], but breaks what does not fit on a line.
pub(crate) fn print_wrapped(value: &Bson) -> String {
    wrap(value, 0, 0)
}

/// `taken` is the width of the name that stands before the value on its line.
fn wrap(value: &Bson, indent: usize, taken: usize) -> String {
    let line = print(value);
    if indent + taken + line.len() <= LINE_WIDTH {
        return line;
    }
    match value {
        Bson::Array(items) => {
            let items = items.iter().map(|item| wrap(item, indent + INDENT, 0));
            format!("[{}]", one_to_a_line(items, indent))
        }
        Bson::Document(document) => {
            let notation = Notation::of(document);
            let entries = document.iter().map(|(name, value)| {
                notation.entry(name, &wrap(value, indent + INDENT, name.len() + ": ".len()))
            });
            let lines = one_to_a_line(entries, indent);
            match notation {
                Notation::Object => format!("{{{lines}}}"),
                Notation::Map => format!("new Map([{lines}])"),
            }
        }
        _ => line,
    }
}

/// What stands between two brackets that are indented by `indent`.
fn one_to_a_line(entries: impl Iterator<Item = String>, indent: usize) -> String {
    let outer = " ".repeat(indent);
    let inner = " ".repeat(indent + INDENT);
    let entries = entries.collect::<Vec<_>>().join(&format!(",\n{inner}"));
    format!("\n{inner}{entries}\n{outer}")
}

/// Whether a JavaScript object can stand for the document.
pub(crate) fn fits_an_object(document: &Document) -> bool {
    matches!(Notation::of(document), Notation::Object)
}

/// How a document is written in JavaScript.
#[derive(Clone, Copy)]
enum Notation {
    Object,
    Map,
}

impl Notation {
    /// JavaScript moves integer-like keys to the front of an object and gives `__proto__` a
    /// meaning, so a document that this would change is a `Map`.
    fn of(document: &Document) -> Notation {
        let position = |name: &String| name.parse::<u32>().ok().filter(|n| n.to_string() == *name);
        let keeps_order =
            document.keys().is_sorted_by_key(|name| position(name).unwrap_or(u32::MAX));
        if keeps_order && !document.contains_key("__proto__") {
            Notation::Object
        } else {
            Notation::Map
        }
    }

    fn entry(self, name: &str, value: &str) -> String {
        match self {
            Notation::Object => format!("{}: {value}", field_name(name)),
            Notation::Map => format!("[{}, {value}]", quote(name)),
        }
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
    (clock.year() >= FIRST_ISO_YEAR).then_some(text)
}

/// `db.getCollection("name")`, which is right whatever the name.
pub(crate) fn on_collection(collection: &str) -> String {
    format!("db.getCollection({})", quote(collection))
}

/// The same for a collection of any database.
pub(crate) fn on_namespace(namespace: &crate::target::Namespace) -> String {
    let (database, collection) = (quote(namespace.database()), quote(namespace.collection()));
    format!("db.getSiblingDB({database}).getCollection({collection})")
}

//! Operations on time and ids.

use std::time::Duration;

use bson::{Bson, DateTime, Document, doc};

use super::{Output, unknown, value};
use crate::{
    error::{Result, error},
    id::{self, IdKind, Rounding, When},
    syntax,
    value::Fields,
};

pub(super) fn clock(fields: &mut Fields) -> Result<When> {
    When::new(fields.optional::<String>("tz")?.as_deref(), fields.optional("now")?)
}

/// The two ends of a range, rounded outward.
pub(super) fn bounds(
    fields: &mut Fields,
    clock: &When,
    [start, end]: [&str; 2],
) -> Result<[Option<DateTime>; 2]> {
    let mut read = |name, rounding| {
        fields.optional::<Bson>(name)?.map(|when| clock.read(&when, rounding)).transpose()
    };
    Ok([read(start, Rounding::Down)?, read(end, Rounding::Up)?])
}

pub(super) fn call(operation: &str, arguments: Document) -> Result<Output> {
    let fields =
        |known: &[&str]| Fields::new(arguments, &[known, &["kind", "form", "tz", "now"]].concat());
    match operation {
        "min_id" => {
            let mut fields = fields(&["when"])?;
            let when = clock(&mut fields)?.read(&fields.value("when"), Rounding::Down)?;
            value(crate::id::min_id(when, IdKind::from_fields(&mut fields)?)?)
        }
        "id_time" => {
            let mut fields = fields(&["id"])?;
            let id = fields.value("id");
            value(match fields.optional::<String>("kind")? {
                Some(kind) => id::id_time_of(&id, &[IdKind::named(Some(&kind), None)?])?,
                None => crate::id::id_time(&id)?,
            })
        }
        "id_range" => {
            let mut fields = fields(&["start", "end"])?;
            let clock = clock(&mut fields)?;
            let [start, end] = bounds(&mut fields, &clock, ["start", "end"])?;
            value(crate::id::id_range(start, end, IdKind::from_fields(&mut fields)?)?)
        }
        "typed" => typed(fields(&["start", "end", "last"])?),
        _ => unknown(operation),
    }
}

/// Whatever a person typed: an id gives its time, and times give a filter.
fn typed(mut fields: Fields) -> Result<Output> {
    let clock = clock(&mut fields)?;
    let (start, end) = (fields.optional::<String>("start")?, fields.optional::<String>("end")?);
    let show = |date: DateTime| clock.local(date).or(syntax::iso(date)).unwrap_or(date.to_string());
    if let (Some(id), None) = (start.as_deref().and_then(typed_id), &end) {
        let time = crate::id::id_time(&id)?;
        return value(doc! { "id": id, "time": time, "text": show(time) });
    }
    let read = |text: Option<String>, rounding| {
        let read = |text: String| {
            typed_id(&text)
                .map_or_else(|| clock.read(&text.into(), rounding), |id| crate::id::id_time(&id))
        };
        text.map(read).transpose()
    };
    let (start, end) = match (fields.optional::<Duration>("last")?, start) {
        (None, start) => (read(start, Rounding::Down)?, read(end, Rounding::Up)?),
        (Some(length), None) => {
            let now = clock.read(&"now".into(), Rounding::Down)?.timestamp_millis();
            (
                Some(DateTime::from_millis(now.saturating_sub(id::millis(length)))),
                read(end, Rounding::Up)?,
            )
        }
        (Some(_), Some(_)) => {
            return Err(error!(BadArgument, "give either a start or `last`, not both"));
        }
    };
    if start.or(end).is_none() {
        return Err(error!(BadArgument, "give an id, a start and perhaps an end, or `last`"));
    }
    let filter =
        doc! { "_id": crate::id::id_range(start, end, IdKind::from_fields(&mut fields)?)? };
    let span = [
        start.map(|start| format!("from {}", show(start))),
        end.map(|end| format!("before {}", show(end))),
    ];
    let span: Vec<String> = span.into_iter().flatten().collect();
    let text = format!(
        "// ids made {}\n{}",
        span.join(", "),
        syntax::print_wrapped(&filter.clone().into())
    );
    value(
        doc! { "start": start, "end": end, "filter": filter, "text": crate::report::printable(&text) },
    )
}

/// The id in `text`, if it looks more like an id, even a malformed one, than like a time.
fn typed_id(text: &str) -> Option<Bson> {
    let text = text.trim();
    let quoted =
        ["ObjectId(", "UUID("].iter().find_map(|call| text.strip_prefix(call)?.strip_suffix(')'));
    let is_word = text.len() > 10 && text.chars().all(|c| c.is_ascii_alphanumeric());
    let is_uuid = text.matches('-').count() == 4;
    let is_short_hex =
        text.chars().all(|c| c.is_ascii_hexdigit()) && text.contains(char::is_alphabetic);
    let bare = (is_word || is_uuid || is_short_hex).then_some(text);
    quoted.or(bare).map(|id| id.trim_matches(['"', '\'']).into())
}

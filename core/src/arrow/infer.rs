//! Chooses for each field the column that holds the most of its values in a sample.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use arrow_schema::{DataType, Field, Schema, TimeUnit};

use super::{
    MAX_COLUMN_DEPTH, MAX_PRECISION, OVERFLOW, STORED_AS,
    element::{
        ARRAY, BOOLEAN, DATE, DOCUMENT, DOUBLE, Decimal, GENERIC_BINARY, INT32, INT64, NULL,
        OBJECT_ID, Value, take_document,
    },
    scalar::{equals_an_int32, fits_a_double},
};
use crate::error::Result;

const MAX_INFERRED_COLUMNS: usize = 2000;
/// A document with more names than this may be a map, whose names are data.
const MANY_NAMES: usize = 100;
/// There, a name gets a column only if one document in this many has it.
const COMMON_NAME: u64 = 20;
/// Names past this many, in a whole sample, are not counted.
const MAX_COUNTED_NAMES: usize = 100_000;

/// The schema that suits the documents that stand one after another in `bytes`.
///
/// ```
/// let bytes = keywise::bson::doc! { "n": 1, "tags": ["a"] }.to_vec()?;
/// let schema = keywise::infer_arrow_schema(&bytes)?;
/// let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
/// assert_eq!(names, ["n", "tags", "_overflow"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn infer_arrow_schema(mut bytes: &[u8]) -> Result<Schema> {
    let mut root = Seen::default();
    let mut names_left = MAX_COUNTED_NAMES;
    while !bytes.is_empty() {
        root.add(take_document(&mut bytes)?, 0, &mut names_left)?;
    }
    root.fields.retain(|field| field.name != OVERFLOW);
    let mut columns_left = MAX_INFERRED_COLUMNS;
    let mut fields = root.columns(&mut columns_left);
    fields.push(Field::new(OVERFLOW, DataType::Utf8, true));
    Ok(Schema::new(fields))
}

/// Where two kinds are as common, the earlier one wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Document,
    Array,
    Number,
    Date,
    ObjectId,
    Text,
    Boolean,
    Uuid,
    Binary,
}

/// The values that one path has held.
#[derive(Default)]
struct Seen {
    name: String,
    count: u64,
    nulls: u64,
    kinds: BTreeMap<Kind, u64>,
    numbers: Numbers,
    items: Option<Box<Seen>>,
    fields: Vec<Seen>,
    positions: HashMap<String, usize>,
}

impl Seen {
    fn add(&mut self, value: Value, depth: usize, names_left: &mut usize) -> Result<()> {
        self.count += 1;
        let kind = match value.kind {
            DOCUMENT if depth < MAX_COLUMN_DEPTH => {
                self.add_fields(value, depth, names_left)?;
                Kind::Document
            }
            ARRAY if depth < MAX_COLUMN_DEPTH => {
                let items = self.items.get_or_insert_default();
                let mut elements = value.elements()?;
                while let Some(element) = elements.read()? {
                    items.add(element.value, depth + 1, names_left)?;
                }
                Kind::Array
            }
            NULL => {
                self.nulls += 1;
                return Ok(());
            }
            DATE => Kind::Date,
            OBJECT_ID => Kind::ObjectId,
            BOOLEAN => Kind::Boolean,
            _ if value.text().is_some() => Kind::Text,
            _ if self.numbers.add(value) => Kind::Number,
            _ if value.uuid().is_some() => Kind::Uuid,
            _ if value.binary(GENERIC_BINARY).is_some() => Kind::Binary,
            _ => return Ok(()),
        };
        *self.kinds.entry(kind).or_default() += 1;
        Ok(())
    }

    fn add_fields(&mut self, document: Value, depth: usize, names_left: &mut usize) -> Result<()> {
        let mut elements = document.elements()?;
        while let Some(element) = elements.read()? {
            let Ok(name) = str::from_utf8(element.name) else { continue };
            let position = match self.positions.get(name) {
                Some(position) => *position,
                None if *names_left == 0 => continue,
                None => {
                    *names_left -= 1;
                    self.positions.insert(name.to_owned(), self.fields.len());
                    self.fields.push(Seen { name: name.to_owned(), ..Seen::default() });
                    self.fields.len() - 1
                }
            };
            self.fields[position].add(element.value, depth + 1, names_left)?;
        }
        Ok(())
    }

    /// A document's own fields are served before any that lie inside them.
    fn columns(&self, columns_left: &mut usize) -> Vec<Field> {
        let documents = self.kinds.get(&Kind::Document).copied().unwrap_or_default();
        let is_map = self.fields.len() > MANY_NAMES;
        let is_wanted = |field: &&Seen| !is_map || field.count * COMMON_NAME >= documents;
        let wanted: Vec<&Seen> = self.fields.iter().filter(is_wanted).take(*columns_left).collect();
        *columns_left -= wanted.len();
        wanted.into_iter().filter_map(|field| field.column(&field.name, columns_left)).collect()
    }

    fn column(&self, name: &str, columns_left: &mut usize) -> Option<Field> {
        let plain = |kind| Field::new(name, kind, true);
        let commonest = self.kinds.iter().min_by_key(|(_, count)| Reverse(**count));
        let Some((kind, _)) = commonest else {
            // Nothing is known of it yet. Arrow's null type would do, but Spark cannot save that.
            return (self.nulls == self.count).then(|| plain(DataType::Utf8));
        };
        Some(match kind {
            Kind::Document => {
                let fields = self.columns(columns_left);
                // Parquet and DuckDB refuse a struct with no fields.
                if fields.is_empty() {
                    return None;
                }
                plain(DataType::Struct(fields.into()))
            }
            Kind::Array => {
                *columns_left = columns_left.checked_sub(1)?;
                plain(DataType::List(Arc::new(self.items.as_ref()?.column("item", columns_left)?)))
            }
            Kind::Number => self.numbers.column(name),
            Kind::Date => plain(DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into()))),
            Kind::ObjectId => stored_as(plain(DataType::Utf8), "objectId"),
            Kind::Text => plain(DataType::Utf8),
            Kind::Boolean => plain(DataType::Boolean),
            Kind::Uuid => stored_as(plain(DataType::Utf8), "uuid"),
            Kind::Binary => plain(DataType::Binary),
        })
    }
}

pub(super) fn stored_as(field: Field, bson_type: &str) -> Field {
    field.with_metadata(HashMap::from([(STORED_AS.to_owned(), bson_type.to_owned())]))
}

#[derive(Default)]
struct Numbers {
    int32s: u64,
    /// The int64s that an int32 could hold.
    small_longs: u64,
    /// The int64s that no double can hold.
    huge_longs: u64,
    doubles: u64,
    /// The doubles that equal an int32.
    whole_doubles: u64,
    decimals: BTreeMap<Digits, u64>,
}

/// How many digits a decimal has on each side of its point.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Digits {
    before: i32,
    after: i32,
}

impl Digits {
    fn of(decimal: &Decimal) -> Digits {
        let all = decimal.coefficient.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
        Digits { before: (all as i32 + decimal.exponent).max(0), after: (-decimal.exponent).max(0) }
    }
}

impl Numbers {
    /// Whether the value is a number that some column could hold.
    fn add(&mut self, value: Value) -> bool {
        match value.kind {
            INT32 => self.int32s += 1,
            INT64 => {
                self.small_longs += u64::from(i32::try_from(value.int64()).is_ok());
                self.huge_longs += u64::from(!fits_a_double(value.int64()));
            }
            DOUBLE => {
                self.doubles += 1;
                self.whole_doubles += u64::from(equals_an_int32(value.double()));
            }
            _ => {
                let Some(decimal) = value.decimal() else { return false };
                *self.decimals.entry(Digits::of(&decimal)).or_default() += 1;
            }
        }
        true
    }

    /// The type that leaves the fewest nulls, with the meaning that needs the fewest entries.
    fn column(&self, name: &str) -> Field {
        let decimals: u64 = self.decimals.values().sum();
        if decimals > 0 && decimals + self.huge_longs >= self.doubles {
            return Field::new(name, DataType::Decimal128(MAX_PRECISION, self.scale()), true);
        }
        if self.doubles > self.huge_longs {
            let field = Field::new(name, DataType::Float64, true);
            return if self.int32s > self.whole_doubles {
                stored_as(field, "number")
            } else {
                field
            };
        }
        let field = Field::new(name, DataType::Int64, true);
        if self.small_longs > self.int32s { stored_as(field, "long") } else { field }
    }

    /// The least scale that holds the most decimals.
    fn scale(&self) -> i8 {
        let precision = i32::from(MAX_PRECISION);
        let held = |scale: i32| -> u64 {
            let fits =
                |digits: &Digits| digits.after <= scale && digits.before + scale <= precision;
            self.decimals.iter().filter(|(digits, _)| fits(digits)).map(|(_, count)| count).sum()
        };
        (0..=precision).min_by_key(|scale| Reverse(held(*scale))).unwrap_or_default() as i8
    }
}

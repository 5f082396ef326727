//! A column that is being filled, with the columns inside it.

use std::{collections::HashMap, sync::Arc};

use arrow_array::{ArrayRef, LargeListArray, ListArray, StructArray};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};

use super::{
    element::{ARRAY, DOCUMENT, NULL, Value},
    overflow::{Overflow, Path},
    scalar::{Fit, Scalars},
};
use crate::error::{Result, error};

/// Every item of a list takes a place in each of its columns, even when it is `{}`. So a small
/// document can need far more memory than its bytes.
const MAX_CELLS: usize = 100_000_000;

/// What all the columns of a batch write to.
#[derive(Default)]
pub(super) struct Tally {
    pub overflow: Overflow,
    /// The places filled so far, nulls too.
    pub cells: usize,
}

struct Column {
    field: FieldRef,
    length: usize,
    nulls: NullBufferBuilder,
    values: Values,
}

enum Values {
    Scalars(Scalars),
    List(Box<List>),
    Struct(Columns),
}

struct List {
    items: Column,
    item_width: usize,
    lengths: Vec<usize>,
}

/// The columns of one kind of document.
pub(super) struct Columns {
    columns: Vec<Column>,
    positions: HashMap<Vec<u8>, usize>,
    length: usize,
}

impl Columns {
    pub(super) fn new(fields: &[FieldRef]) -> Result<Columns> {
        let mut positions = HashMap::new();
        for (position, field) in fields.iter().enumerate() {
            if positions.insert(field.name().clone().into_bytes(), position).is_some() {
                return Err(error!(BadArgument, "the schema has `{}` twice", field.name()));
            }
        }
        let columns = fields.iter().map(Column::new).collect::<Result<_>>()?;
        Ok(Columns { columns, positions, length: 0 })
    }

    /// The places that one document fills, apart from the items of its lists.
    pub(super) fn width(&self) -> usize {
        1 + self.columns.iter().map(Column::width).sum::<usize>()
    }

    pub(super) fn push(&mut self, document: Value, path: &Path, tally: &mut Tally) -> Result<()> {
        let mut filled = 0;
        let mut expected = 0;
        let mut elements = document.elements()?;
        while let Some(element) = elements.read()? {
            let path = Path::Field(path, element.name);
            match self.position_of(element.name, expected) {
                // A name can occur twice in BSON, and its second value then overflows.
                Some(position) if self.columns[position].length == self.length => {
                    self.columns[position].push(element.value, &path, tally)?;
                    filled += 1;
                    expected = position + 1;
                }
                _ => tally.overflow.keep(&path, element.value)?,
            }
        }
        if filled < self.columns.len() {
            for column in self.columns.iter_mut().filter(|column| column.length == self.length) {
                column.push_null();
            }
        }
        self.length += 1;
        Ok(())
    }

    /// Most documents have their fields in the schema's order, which saves hashing the name.
    #[inline]
    fn position_of(&self, name: &[u8], expected: usize) -> Option<usize> {
        match self.columns.get(expected) {
            Some(column) if column.field.name().as_bytes() == name => Some(expected),
            _ => self.positions.get(name).copied(),
        }
    }

    pub(super) fn finish(self) -> Result<Vec<ArrayRef>, ArrowError> {
        self.columns.into_iter().map(Column::finish).collect()
    }
}

impl List {
    fn new(item: &FieldRef) -> Result<List> {
        let items = Column::new(item)?;
        Ok(List { item_width: items.width(), items, lengths: Vec::new() })
    }

    fn push(&mut self, array: Value, path: &Path, tally: &mut Tally) -> Result<()> {
        let mut length = 0;
        let mut elements = array.elements()?;
        while let Some(element) = elements.read()? {
            tally.cells += self.item_width;
            if tally.cells > MAX_CELLS {
                return Err(error!(TooLarge, "one document's lists fill over {MAX_CELLS} cells")
                    .with_hint("give the items of its lists fewer columns"));
            }
            if element.value.kind == NULL {
                // An item cannot be missing, so here a null needs no entry to tell them apart.
                self.items.push_null();
            } else {
                self.items.push(element.value, &Path::Item(path, length), tally)?;
            }
            length += 1;
        }
        self.lengths.push(length);
        Ok(())
    }
}

impl Column {
    fn new(field: &FieldRef) -> Result<Column> {
        let values = match field.data_type() {
            DataType::Struct(fields) => Values::Struct(Columns::new(fields)?),
            DataType::List(item) | DataType::LargeList(item) => {
                Values::List(Box::new(List::new(item)?))
            }
            _ => Values::Scalars(Scalars::new(field)?),
        };
        Ok(Column { field: field.clone(), length: 0, nulls: NullBufferBuilder::new(0), values })
    }

    fn width(&self) -> usize {
        match &self.values {
            Values::Struct(columns) => columns.width(),
            _ => 1,
        }
    }

    #[inline]
    fn push(&mut self, value: Value, path: &Path, tally: &mut Tally) -> Result<()> {
        let fit = match (&mut self.values, value.kind) {
            (Values::Scalars(scalars), _) => scalars.push(value),
            (Values::Struct(columns), DOCUMENT) => {
                columns.push(value, path, tally)?;
                Fit::Exact
            }
            (Values::List(list), ARRAY) => {
                list.push(value, path, tally)?;
                Fit::Exact
            }
            _ => Fit::Unfit,
        };
        if fit == Fit::Unfit {
            self.push_null();
        } else {
            self.nulls.append_non_null();
            self.length += 1;
        }
        if fit == Fit::Exact { Ok(()) } else { tally.overflow.keep(path, value) }
    }

    fn push_null(&mut self) {
        match &mut self.values {
            Values::Scalars(scalars) => scalars.skip(),
            Values::List(list) => list.lengths.push(0),
            Values::Struct(inner) => {
                inner.columns.iter_mut().for_each(Column::push_null);
                inner.length += 1;
            }
        }
        self.nulls.append_null();
        self.length += 1;
    }

    fn finish(mut self) -> Result<ArrayRef, ArrowError> {
        let nulls = self.nulls.finish();
        let kind = self.field.data_type();
        Ok(match self.values {
            Values::Scalars(scalars) => scalars.finish(kind, nulls)?,
            Values::Struct(inner) => {
                let fields: Fields =
                    inner.columns.iter().map(|column| column.field.clone()).collect();
                let arrays = inner.finish()?;
                Arc::new(StructArray::try_new_with_length(fields, arrays, nulls, self.length)?)
            }
            Values::List(list) => {
                let List { items, lengths, .. } = *list;
                let item = items.field.clone();
                if matches!(kind, DataType::LargeList(_)) {
                    let offsets = OffsetBuffer::from_lengths(lengths);
                    Arc::new(LargeListArray::try_new(item, offsets, items.finish()?, nulls)?)
                } else {
                    let offsets = OffsetBuffer::from_lengths(lengths);
                    Arc::new(ListArray::try_new(item, offsets, items.finish()?, nulls)?)
                }
            }
        })
    }
}

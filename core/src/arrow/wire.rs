//! Arrow, for Python. A schema crosses as a tree of columns, and a batch by the Arrow C interface.

use arrow_schema::{DataType, Field, FieldRef, Schema};
use bson::Document;

use super::{ArrowDecoder, STORED_AS, infer::stored_as, scalar::unsupported};
use crate::{
    error::Result,
    job::Job,
    operation::{Handle, operations, reply, request},
    target::Namespace,
};

operations! {
    "arrow.sample" => sample,
    "arrow.open" => open,
}

request! {
    struct Sample {
        namespace: Namespace,
        r#where: Option<Document>,
        projection: Option<Document>,
        sample: Option<u64>,
    }
}

reply! {
    struct ColumnReply {
        name: String,
        /// `Struct`, `List`, `LargeList`, or another type as `arrow-schema` prints it.
        kind: String,
        stored_as: Option<String>,
        children: Vec<ColumnReply>,
    }
}

fn sample(request: Sample) -> Result<Job<Vec<ColumnReply>>> {
    let mut sample = super::arrow_schema(&request.namespace)
        .filter(request.r#where.unwrap_or_default())
        .projection(request.projection.unwrap_or_default());
    if let Some(size) = request.sample {
        sample = sample.size(size);
    }
    Ok(sample.job().replying(|schema| schema.fields().iter().map(described).collect()))
}

fn described(field: &FieldRef) -> ColumnReply {
    let (kind, children) = match field.data_type() {
        DataType::Struct(fields) => ("Struct".to_owned(), fields.iter().map(described).collect()),
        DataType::List(item) => ("List".to_owned(), vec![described(item)]),
        other => (other.to_string(), Vec::new()),
    };
    let stored_as = field.metadata().get(STORED_AS).cloned();
    ColumnReply { name: field.name().clone(), kind, stored_as, children }
}

request! {
    struct Column {
        name: String,
        kind: String,
        stored_as: Option<String>,
        children: Vec<Column>,
    }
}

request! {
    struct Open {
        columns: Vec<Column>,
    }
}

fn open(request: Open) -> Result<Handle<ArrowDecoder>> {
    ArrowDecoder::new(&Schema::new(fields(request.columns)?)).map(Handle)
}

fn fields(columns: Vec<Column>) -> Result<Vec<FieldRef>> {
    columns.into_iter().map(field).collect()
}

fn field(column: Column) -> Result<FieldRef> {
    let children = fields(column.children)?;
    let kind = match (column.kind.as_str(), children.as_slice()) {
        ("Struct", _) => DataType::Struct(children.clone().into()),
        ("List", [item]) => DataType::List(item.clone()),
        ("LargeList", [item]) => DataType::LargeList(item.clone()),
        (other, _) => other.parse().map_err(|_| unsupported(&column.name, other))?,
    };
    let field = Field::new(column.name, kind, true);
    Ok(match column.stored_as {
        Some(bson_type) => stored_as(field, &bson_type).into(),
        None => field.into(),
    })
}

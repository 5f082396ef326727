//! Operations on values and text.

use bson::{Bson, Document};

use crate::{
    error::Result,
    job::Row,
    operation::{Long, Rows, operations, request},
    syntax, value,
};

operations! {
    "value.compare" => compare,
    "value.hash_keys" => hash_keys,
    "value.parse" => parse,
    "value.print" => print,
    "value.print_wrapped" => print_wrapped,
    "value.to_json" => to_json,
    "value.decode_rows" => decode_rows,
}

request! {
    struct Pair {
        a: Option<Bson>,
        b: Option<Bson>,
    }
}

fn compare(Pair { a, b }: Pair) -> Result<i32> {
    Ok(value::compare(&a.unwrap_or_default(), &b.unwrap_or_default()) as i32)
}

request! {
    struct Values {
        values: Vec<Bson>,
    }
}

fn hash_keys(request: Values) -> Result<Vec<Long>> {
    Ok(request.values.iter().map(value::hash_key).map(Long).collect())
}

request! {
    struct Text {
        text: String,
    }
}

fn parse(request: Text) -> Result<Bson> {
    syntax::parse(&request.text)
}

request! {
    struct Value {
        value: Option<Bson>,
    }
}

fn print(request: Value) -> Result<String> {
    Ok(syntax::print(&request.value.unwrap_or_default()))
}

fn print_wrapped(request: Value) -> Result<String> {
    Ok(syntax::print_wrapped(&request.value.unwrap_or_default()))
}

fn to_json(request: Value) -> Result<String> {
    Ok(format!("{:#}", syntax::to_json(&request.value.unwrap_or_default())))
}

request! {
    struct Undecoded {
        rows: Rows,
    }
}

fn decode_rows(request: Undecoded) -> Result<Vec<Document>> {
    request.rows.0.iter().map(Row::decode_lossy).collect()
}

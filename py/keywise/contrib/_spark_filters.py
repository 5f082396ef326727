"""Spark's conditions as MongoDB filters that keep at least the rows that Spark would.

A cell that is not null equals its stored value. So a comparison that holds for the cell holds on
the server too, wherever the two order values alike. The reverse is false: the server also matches
the items of arrays, and values that overflow. That is why no negation is translated.
"""

from __future__ import annotations

import math
import re
from datetime import datetime
from decimal import Decimal, DecimalException
from typing import Any

import pyarrow as pa
from bson import Decimal128, ObjectId
from pyspark.sql import datasource as spark

from .._arrow.decoder import STORED_AS
from ._source import is_plain

_RANGES = {
    spark.GreaterThan: "$gt",
    spark.GreaterThanOrEqual: "$gte",
    spark.LessThan: "$lt",
    spark.LessThanOrEqual: "$lte",
}
# Well within the 32 kB that the server allows a pattern, even with every character escaped.
_MAX_PREFIX = 1000


def server_filter(condition: Any, schema: pa.Schema) -> dict[str, Any] | None:
    """None if the server might drop a row that the condition keeps."""
    if isinstance(condition, spark.Not):
        return None
    column = _column_at(condition.attribute, schema)
    if column is None:
        return None
    path = ".".join(condition.attribute)
    if isinstance(condition, spark.IsNotNull):
        return {path: {"$exists": True}}
    if isinstance(condition, spark.EqualTo | spark.EqualNullSafe | spark.In):
        wanted = condition.value if isinstance(condition, spark.In) else [condition.value]
        stored = [_stored(value, column) for value in wanted]
        return None if None in stored else {path: {"$in": stored}}
    value = _stored(getattr(condition, "value", None), column)
    if isinstance(value, str):
        # A pattern ignores the collection's collation, which a range would follow.
        is_prefix = isinstance(condition, spark.StringStartsWith) and len(value) <= _MAX_PREFIX
        if is_prefix and "\0" not in value:
            return {path: {"$regex": f"^{re.escape(value)}"}}
        return None
    operator = _RANGES.get(type(condition))
    if operator is None or value is None:
        return None
    if isinstance(value, float) and operator in ("$gt", "$gte"):
        # Spark puts NaN above every number, and the server's ranges leave it out.
        return {"$or": [{path: {operator: value}}, {path: math.nan}]}
    return {path: {operator: value}}


def _column_at(names: tuple[str, ...], schema: pa.Schema) -> pa.Field | None:
    if names[0] == "_overflow" or not all(map(is_plain, names)):
        return None
    column = pa.field("", pa.struct(list(schema)))
    for name in names:
        if not pa.types.is_struct(column.type) or column.type.get_field_index(name) < 0:
            return None
        column = column.type.field(name)
    return column


def _stored(value: Any, column: pa.Field) -> Any:
    """The stored value that a cell of this value stands for, or None if we cannot be sure."""
    kind, stored_as = column.type, (column.metadata or {}).get(STORED_AS)
    if isinstance(value, str) and pa.types.is_string(kind):
        if stored_as == b"objectId" and re.fullmatch("[0-9a-f]{24}", value):
            return ObjectId(value)
        return None if stored_as else value
    if isinstance(value, bool):
        return value if pa.types.is_boolean(kind) else None
    if isinstance(value, int) and pa.types.is_integer(kind):
        return value
    if isinstance(value, float) and pa.types.is_float64(kind):
        return None if math.isnan(value) else value
    if isinstance(value, datetime) and pa.types.is_timestamp(kind):
        return value if value.tzinfo and value.microsecond % 1000 == 0 else None
    if isinstance(value, Decimal) and pa.types.is_decimal(kind):
        try:
            return Decimal128(value)
        except DecimalException:
            return None
    return None

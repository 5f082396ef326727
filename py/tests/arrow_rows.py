"""Random documents and schemas, and the way back from a row to its document, by docs/arrow.md."""

import base64
import json
import math
import re
import struct
import uuid
from decimal import Context, Decimal

import bson
import pyarrow as pa
from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex
from bson import json_util as extended

OPTIONS = bson.CodecOptions(datetime_conversion=bson.DatetimeConversion.DATETIME_MS)
_JSON = extended.JSONOptions(datetime_conversion=bson.DatetimeConversion.DATETIME_MS)
_MISSING = object()
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_DECIMALS = "0 -0.00 1.5 1.50 -12.34 1.505 1E+3 999.99 1000.00 1E+6000 1E-6000 0E+99 NaN -Infinity"
FAMILIES = [
    [0, -1, 7, 2**31 - 1, -(2**31), Int64(7), Int64(2**31), Int64(2**53 + 1), Int64(2**63 - 1)],
    [0.0, -0.0, 2.0, 2.5, 1e300, 5e-324, math.nan, math.inf, -math.inf, 3, Int64(-(2**63))],
    [Decimal128(text) for text in [*_DECIMALS.split(), "9" * 34, "0." + "3" * 34]],
    [DatetimeMS(ms) for ms in (0, -1, 1000, 1710000000123, 10**13, 10**16, 2**63 - 1, -(2**63))],
    ["", "a", 'q"\\\n\0', "é😀", "0" * 24],
    [ObjectId(b"\xff" * 12), ObjectId(b"abcdefghijkl")],
    [True, False],
    [Binary(b"0123456789abcdef", 4), Binary(b"0123456789abcdef", 3)],
    [b"", b"\0\xff", Binary(b"old", 2), Binary(b"x", 128)],
    [None, MinKey(), MaxKey(), Regex("a.", "im"), bson.Timestamp(1, 2), Code("f", {"n": 1})],
    [{}, [], {"$oid": "0" * 24}, {"$numberInt": "1"}, {"$bson": "x"}, Code("f")],
]
NAMES = ["a", "b", "c", "0", "a.b", "a\\", "$date", "é", "", "_overflow"]


def tagged(name, kind, stored_as):
    return pa.field(name, kind, metadata={"keywise.bson": stored_as})


_LEAVES = [
    *(pa.field("", kind) for kind in (pa.bool_(), pa.int32(), pa.int64(), pa.float64())),
    *(pa.field("", kind) for kind in (pa.string(), pa.large_string(), pa.binary(), pa.binary(12))),
    *(pa.field("", pa.decimal128(*digits)) for digits in ((5, 2), (38, 0), (38, 34), (4, -2))),
    *(pa.field("", pa.timestamp(unit, "UTC")) for unit in _PER_SECOND),
    pa.field("", pa.large_binary()),
    tagged("", pa.int64(), "long"),
    tagged("", pa.float64(), "number"),
    tagged("", pa.string(), "objectId"),
    tagged("", pa.string(), "uuid"),
]


def random_shape(rng, depth=0):
    """A dict of shapes, a tuple of one for a list, or a family of values."""
    roll = rng.random()
    if depth == 0 or (depth < 3 and roll < 0.25):
        names = rng.sample(NAMES, 8 if depth == 0 else 3)
        return {name: random_shape(rng, depth + 1) for name in names}
    return (random_shape(rng, depth + 1),) if depth < 3 and roll < 0.5 else rng.choice(FAMILIES)


def random_value(rng, shape, *, may_stray=False):
    if may_stray and rng.random() < 0.15:
        shape = random_shape(rng, 2)
    if isinstance(shape, dict):
        names = rng.sample(list(shape), rng.randint(len(shape) // 2, len(shape)))
        return {name: random_value(rng, shape[name], may_stray=True) for name in names}
    if isinstance(shape, tuple):
        return [random_value(rng, shape[0], may_stray=True) for _ in range(rng.randrange(4))]
    return rng.choice(shape)


def random_field(rng, name, shape):
    """A column of about this shape, with any types at its leaves."""
    if isinstance(shape, dict):
        names = rng.sample(list(shape), len(shape) - 1)
        return pa.field(name, pa.struct([random_field(rng, n, shape[n]) for n in names]))
    if isinstance(shape, tuple):
        a_list = rng.choice([pa.list_, pa.large_list])
        return pa.field(name, a_list(random_field(rng, "item", shape[0])))
    return rng.choice(_LEAVES).with_name(name)


def _stored(cell, field):
    kind, stored_as = field.type, (field.metadata or {}).get(b"keywise.bson")
    if not cell.is_valid:
        return _MISSING
    if pa.types.is_struct(kind):
        inner = {child.name: _stored(cell[at], child) for at, child in enumerate(kind)}
        return {name: value for name, value in inner.items() if value is not _MISSING}
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        items = (_stored(item, kind.value_field) for item in cell.values)
        return [None if item is _MISSING else item for item in items]
    if pa.types.is_timestamp(kind):
        return DatetimeMS(cell.value * 1000 // _PER_SECOND[kind.unit])
    value = cell.as_py()
    if pa.types.is_decimal(kind):
        return value.quantize(Decimal(1).scaleb(-kind.scale), context=Context(prec=80))
    if stored_as == b"objectId" or kind == pa.binary(12):
        return ObjectId(value)
    if stored_as == b"uuid":
        return Binary.from_uuid(uuid.UUID(value))
    if stored_as == b"number" and abs(value + 0.5) < 2**31 and repr(value) == f"{int(value)}.0":
        return int(value)
    return Int64(value) if stored_as == b"long" else value


def _from_json(fields):
    if "$bson" in fields:
        return bson.decode(base64.b64decode(fields["$bson"]), OPTIONS)["v"]
    return extended.object_hook(fields, _JSON)


def _steps(path):
    names = re.findall(r"((?:\\.|[^.\\])*)\.", f"{path}.")
    return [re.sub(r"\\(.)", r"\1", name) for name in names]


def _as_decimal(number):
    return number.to_decimal() if isinstance(number, Decimal128) else Decimal(number)


def restored(table):
    """The documents of a table. It checks that no column holds another value than `_overflow`."""
    row_field = pa.field("", pa.struct(list(table.schema)))
    for batch in table.to_batches():
        for row in batch.to_struct_array():
            document = _stored(row, row_field)
            overflow = json.loads(document.pop("_overflow", "{}"), object_hook=_from_json)
            for path, value in overflow.items():
                parent, (*way, last) = document, _steps(path)
                for name in way:
                    parent = parent[int(name) if isinstance(parent, list) else name]
                in_list = isinstance(parent, list)
                held = parent[int(last)] if in_list else parent.get(last)
                assert held is None or _as_decimal(held) == _as_decimal(value), path
                parent[int(last) if in_list else last] = value
            yield document


def typed(value):
    """The value in a form whose `==` minds types and ignores the order of fields."""
    if isinstance(value, dict):
        return {name: typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, Decimal | Decimal128):
        return _as_decimal(value).as_tuple()
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else struct.pack("d", value)
    return bson.encode({"v": value})

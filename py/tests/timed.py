"""Collections with skewed writers, and all that real ones collect."""

import random
from datetime import datetime, timedelta, timezone

from bson import Binary, ObjectId

import keywise as kw

START = datetime(2038, 1, 19, 3, 0, tzinfo=timezone.utc)  # 14 minutes before the sign bit
CLOCKS = (-2, -0.5, 0, 0.3)
KINDS = [("objectid", None), ("uuid7", None), ("uuid7", "text"), ("ulid", None), ("ulid", "binary")]


def at(seconds, start=START):
    return start + timedelta(seconds=seconds)


def make_id(when, serial, kind="objectid", form=None):
    least = kw.min_id(when, kind=kind, form=form)
    if isinstance(least, ObjectId):
        return ObjectId(least.binary[:4] + serial.to_bytes(8, "big"))
    if isinstance(least, str):
        return f"{least[:-8]}{serial:08d}"
    return Binary(least[:12] + serial.to_bytes(4, "big"), getattr(least, "subtype", 0))


def steady(count, *kind, start=START, first=0):
    """Ten a second from four writers."""
    for n in range(first, first + count):
        id = make_id(at(n / 10 + CLOCKS[n % 4], start), n, *kind)
        yield {"_id": id, "at": at(n / 10, start), "n": n}


def untidy(count, *kind, backfill=100):
    seconds, r = count / 10, random.Random(1)
    yield from steady(count, *kind)
    for n in range(backfill):
        yield {"_id": make_id(at(seconds), count + n, *kind), "at": at(r.uniform(0, seconds / 2))}
    for n in range(30):
        yield {"_id": [f"stray{n}", n, {"k": n}][n % 3], "at": at(r.uniform(0, seconds))}
    oddities = [None, "2038-01-19", 5, [at(5), at(seconds - 5)], [], at(-4e9), [at(50), "x"]]
    for n, value in enumerate(oddities):
        yield {"_id": make_id(at(n), 10**7 + n, *kind), "at": value}
    yield {"_id": make_id(at(9), 2 * 10**7, *kind)}

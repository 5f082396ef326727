"""Instants to and from the ids that begin with one."""

from __future__ import annotations

from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Any, Literal, TypeAlias

from bson import DatetimeMS, ObjectId

from ._core import Document, core
from ._native import min_object_id

__all__ = ["id_range", "id_time", "min_id"]

When: TypeAlias = datetime | date | DatetimeMS | str
"""A datetime, a date, or text such as `2024-03-10T09:00+09:00`, `yesterday` or `2h ago`."""
Length: TypeAlias = timedelta | str
"""A timedelta, or text such as `5s`."""
Zone: TypeAlias = tzinfo | str | None
Kind: TypeAlias = Literal["objectid", "uuid7", "ulid"]
Form: TypeAlias = Literal["binary", "text"] | None


def times(tz: Zone, **whens: When | None) -> Document:
    """Times as the core takes them. They cross as text, which keeps a naive one naive."""

    def written(when: When | None) -> object:
        if isinstance(when, date) and isinstance(tz, tzinfo):
            when = when if isinstance(when, datetime) else datetime(when.year, when.month, when.day)
            if when.utcoffset() is None:
                localize = getattr(tz, "localize", None)  # pytz zones cannot simply be attached
                when = localize(when) if localize else when.replace(tzinfo=tz)
        return when.isoformat() if isinstance(when, date) else when

    zone = tz
    if isinstance(tz, tzinfo):
        zone = (
            getattr(tz, "key", None) or getattr(tz, "zone", None) or datetime.now(tz).strftime("%z")
        )
    arguments = {name: written(when) for name, when in whens.items()}
    return arguments | {"tz": zone, "now": datetime.now(timezone.utc)}


def length(duration: Length | None) -> object:
    return (
        {"ms": duration / timedelta(milliseconds=1)}
        if isinstance(duration, timedelta)
        else duration
    )


def min_id(when: When, *, kind: Kind = "objectid", form: Form = None, tz: Zone = None) -> Any:
    """The least id of that second (ObjectId) or millisecond (UUIDv7, ULID).

    A naive datetime is refused unless `tz` says what it means. A UUIDv7 is `Binary` and a ULID
    is text, unless `form` says otherwise.
    """
    is_usual = type(when) is datetime and kind == "objectid" and form is None and tz is None
    if is_usual and when.utcoffset() is not None and (raw := min_object_id(when.timestamp())):  # type: ignore[union-attr]
        return ObjectId(raw)
    return core("time.min_id", kind=kind, form=form, **times(tz, when=when))


def id_time(id: Any, *, kind: Kind | None = None) -> datetime:
    """The time in an ObjectId, UUIDv7 or ULID, given as a value or as text. It is in UTC."""
    return core("time.id_time", id=id, kind=kind)


def id_range(
    start: When | None = None,
    end: When | None = None,
    *,
    kind: Kind = "objectid",
    form: Form = None,
    tz: Zone = None,
) -> Document:
    """The condition on `_id` for ids made from `start` up to, but not at, `end`.

    It is rounded outward, and a bound outside the id's span is clamped.
    """
    return core("time.id_range", kind=kind, form=form, **times(tz, start=start, end=end))

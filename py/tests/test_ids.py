from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from bson import ObjectId
from checks import refused

import keywise as kw


def test_a_naive_datetime_needs_a_zone():
    nine = datetime(2024, 3, 10, 9)
    with refused("naive_time", "tz"):
        kw.min_id(nine)
    for tz in ("Asia/Tokyo", ZoneInfo("Asia/Tokyo"), timezone(timedelta(hours=9))):
        assert kw.min_id(nine, tz=tz) == kw.min_id(date(2024, 3, 10))
    assert kw.min_id(date(2024, 3, 10)) == ObjectId("65ecf8000000000000000000")


def test_a_microsecond_rounds_a_range_outward():
    end = datetime(2024, 3, 10, 0, 0, 0, 1, timezone.utc)
    assert kw.id_range(None, end) == {"$lt": ObjectId("65ecf8010000000000000000")}

"""keywise with MongoEngine: python with_mongoengine.py URI EMPTY_DATABASE"""

import sys
from datetime import datetime, timedelta, timezone
from typing import Any, ClassVar

from mongoengine import DateTimeField, Document, IntField, connect

import keywise as kw


class Order(Document):
    number = IntField(db_field="n", unique=True)
    placed = DateTimeField()
    meta: ClassVar[dict[str, Any]] = {"keywise": {"time": {"field": "placed", "skew": "1m"}}}


def main(uri: str, name: str) -> None:
    db = connect(name, host=uri, uuidRepresentation="standard")[name]
    now = datetime.now(timezone.utc)
    Order.objects.insert([Order(number=n, placed=now) for n in range(100)])
    print(kw.diff(db, kw.Model.from_orm(Order)))

    recent = kw.scope(Order, {"placed": {"$gte": now - timedelta(hours=1)}})
    print(recent.count(), "recent orders")

    page = kw.page(recent, "-number", limit=3)
    print([order.number for order in page])
    print([order.number for order in kw.page(recent, "-number", limit=3, after=page.next)])

    part = kw.split(db.order, 4)[0]
    deleted = kw.scope(Order.objects, part).delete()
    print(f"deleted {deleted}, and {Order.objects.count()} are left")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""keywise with ODMantic: python with_odmantic.py URI EMPTY_DATABASE"""

import sys
from datetime import datetime, timedelta, timezone
from typing import Any, ClassVar

from odmantic import Field, Model, SyncEngine
from pymongo import MongoClient

import keywise as kw


class Order(Model):
    number: int = Field(key_name="n", unique=True)
    placed: datetime
    keywise: ClassVar[dict[str, Any]] = {"time": {"field": "placed", "skew": "1m"}}


def main(uri: str, name: str) -> None:
    engine = SyncEngine(MongoClient(uri), name)
    engine.configure_database([Order])
    now = datetime.now(timezone.utc)
    engine.save_all([Order.model_validate({"number": n, "placed": now}) for n in range(100)])
    print(kw.diff(engine.database, kw.Model.from_orm(Order)))

    recent = kw.scope(Order, {"placed": {"$gte": now - timedelta(hours=1)}})
    print(engine.count(Order, recent), "recent orders")

    page = kw.page(recent, "-number", limit=3, engine=engine)
    print([order.number for order in page])
    page = kw.page(recent, "-number", limit=3, after=page.next, engine=engine)
    print([order.number for order in page])

    part = kw.split(engine.get_collection(Order), 4)[0]
    deleted = engine.remove(Order, kw.scope(Order, part))
    print(f"deleted {deleted}, and {engine.count(Order)} are left")


if __name__ == "__main__":
    main(*sys.argv[1:])

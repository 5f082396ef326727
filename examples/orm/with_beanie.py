"""keywise with Beanie: python with_beanie.py URI EMPTY_DATABASE"""

import asyncio
import sys
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, ClassVar

from beanie import Document, Indexed, init_beanie
from pydantic import Field
from pymongo import AsyncMongoClient

import keywise as kw


class Order(Document):
    number: Annotated[int, Indexed(unique=True)] = Field(alias="n")
    placed: datetime

    class Settings:
        name = "orders"
        keywise: ClassVar[dict[str, Any]] = {"time": {"field": "placed", "skew": "1m"}}


async def main(uri: str, name: str) -> None:
    db = AsyncMongoClient[Any](uri)[name]
    await init_beanie(db, document_models=[Order])
    now = datetime.now(timezone.utc)
    await Order.insert_many([Order(n=n, placed=now) for n in range(100)])
    print(await kw.aio.diff(db, kw.Model.from_orm(Order)))

    recent = kw.scope(Order, {"placed": {"$gte": now - timedelta(hours=1)}})
    print(await recent.count(), "recent orders")

    page = await kw.aio.page(recent, "-number", limit=3)
    print([order.number for order in page])
    page = await kw.aio.page(recent, "-number", limit=3, after=page.next)
    print([order.number for order in page])

    part = (await kw.aio.split(db.orders, 4))[0]
    result = await kw.scope(Order, part).delete()
    print(f"deleted {result.deleted_count}, and {await Order.count()} are left")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

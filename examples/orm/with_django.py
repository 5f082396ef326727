"""keywise with Django: python with_django.py URI EMPTY_DATABASE"""

import sys
from datetime import datetime, timedelta, timezone
from typing import Any, ClassVar

import django
from django.conf import settings
from django.db import connection, models

import keywise as kw


def main(uri: str, name: str) -> None:
    settings.configure(
        DATABASES={"default": {"ENGINE": "django_mongodb_backend", "HOST": uri, "NAME": name}},
        DEFAULT_AUTO_FIELD="django_mongodb_backend.fields.ObjectIdAutoField",
    )
    django.setup()

    class Order(models.Model):
        number = models.IntegerField(db_column="n", unique=True)
        placed = models.DateTimeField()
        keywise: ClassVar[dict[str, Any]] = {"time": {"field": "placed", "skew": "1m"}}

        class Meta:
            app_label = "shop"

    with connection.schema_editor() as editor:
        editor.create_model(Order)
    now = datetime.now(timezone.utc)
    Order.objects.bulk_create(Order(number=n, placed=now) for n in range(100))
    print(kw.diff(connection.database, kw.Model.from_orm(Order)))

    recent = kw.scope(Order, {"placed": {"$gte": now - timedelta(hours=1)}})
    print(recent.count(), "recent orders")

    page = kw.page(recent, "-number", limit=3)
    print([order.number for order in page])
    print([order.number for order in kw.page(recent, "-number", limit=3, after=page.next)])

    part = kw.split(connection.database.shop_order, 4)[0]
    deleted, _ = kw.scope(Order.objects.all(), part).delete()
    print(f"deleted {deleted}, and {Order.objects.count()} are left")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A marketplace of several shops: their products, the published catalogue and the orders.

The indexes and shapes follow reactioncommerce/reaction: src/index.js of api-plugin-catalogs,
api-plugin-orders and api-plugin-products; the queries catalogItems, catalogItemProduct,
findCatalogProductsAndVariants, orders and ordersByAccountId; and applyProductFilters and
getVariants. Its text search is left out. The data, the weights, the sorts and pages, and the shapes
in `_assumed_shapes` are made up.
"""

from __future__ import annotations

import hashlib
import itertools
from datetime import datetime, timedelta
from random import Random

from .drawing import Shapes, mix, weighted, zipf
from .spelling import Document, aggregate, count_documents, find, index, update

PRODUCTS, CATALOG, ORDERS = "Products", "Catalog", "Orders"
PRODUCT_COUNT, ORDER_COUNT, ACCOUNT_COUNT, SHOP_COUNT, TAG_COUNT = 3500, 17_000, 5000, 12, 90
START, STEP = datetime(2024, 6, 1), timedelta(minutes=45)
END = START + STEP * ORDER_COUNT
PAGE = 20
NEW, PROCESSING = "new", "coreOrderWorkflow/processing"
COMPLETED, CANCELED = "coreOrderWorkflow/completed", "coreOrderWorkflow/canceled"
MATERIALS = {"cotton": 45, "wool": 20, "steel": 15, "oak": 10, "glass": 7, "silk": 3}

UNDELETED = {"isDeleted": {"$ne": True}}
TOP_LEVEL: Document = {"ancestors": [], **UNDELETED}
ON_SHOW = {"product.isDeleted": {"$ne": True}, "product.isVisible": True}
NEWEST, LATEST = {"createdAt": -1, "_id": -1}, {"updatedAt": -1, "_id": -1}

INDEXES = {
    PRODUCTS: [
        index("ancestors"),
        index("createdAt"),
        index("handle"),
        index("hashtags"),
        index("shopId"),
        index("workflow.status"),
        index("createdAt", "shopId"),
        index("updatedAt", "shopId"),
        index("updatedAt", "_id"),
    ],
    CATALOG: [
        index("createdAt", "_id"),
        index("updatedAt", "_id"),
        index("shopId"),
        index("product._id", unique=True),
        index("product.productId", unique=True),
        index("product.slug"),
        index("product.tagIds"),
    ],
    ORDERS: [
        index("accountId", "shopId"),
        index("-createdAt"),
        index("email"),
        index("referenceId", unique=True),
        index("shopId"),
        index("shipping.items.productId"),
        index("shipping.items.variantId"),
        index("payments.address.fullName"),
        index("shipping.address.fullName"),
        index("payments.address.phone"),
        index("workflow.status"),
    ],
}

_draw_shop, _draw_tag = zipf(SHOP_COUNT, 1.2), zipf(TAG_COUNT, 1.0)
_draw_product, _draw_account = zipf(PRODUCT_COUNT, 0.8), zipf(ACCOUNT_COUNT, 0.6)


def _id(kind: str, number: object) -> str:
    return hashlib.md5(f"{kind}{number}".encode()).hexdigest()[:17]


_SHOP_OF = [_draw_shop(Random(product)) for product in range(PRODUCT_COUNT)]


def _shop_id(product: int) -> str:
    return _id("shop", _SHOP_OF[product])


def _tag_id(rng: Random, product: int) -> str:
    """Each shop has its own favourites."""
    return _id("tag", (_draw_tag(rng) + 7 * _SHOP_OF[product]) % TAG_COUNT)


def _ago(days: float) -> datetime:
    return END - timedelta(days=days)


def _product(rng: Random, number: int) -> Document:
    age, price = rng.uniform(0, 700), round(rng.lognormvariate(3.3, 0.9), 2)
    product: Document = {
        "_id": _id("product", number),
        "ancestors": [],
        "type": "simple",
        "shopId": _shop_id(number),
        "title": f"{weighted(rng, MATERIALS)} item {number}",
        "handle": f"item-{number}",
        "hashtags": sorted({_tag_id(rng, number) for _ in range(rng.randint(0, 4))}),
        "price": {"min": price, "max": round(price * rng.choice([1, 1, 1.2, 2]), 2)},
        "isVisible": rng.random() < (0.5 if age < 20 else 0.92),
        "workflow": {"status": NEW},
        "createdAt": _ago(age),
        "updatedAt": _ago(age * rng.random() ** 2),
    }
    if age < 500:  # The older products have this only once they are deleted.
        product["isDeleted"] = False
    if rng.random() < age / 4000:
        product["isDeleted"] = True
    if rng.random() < 0.4:
        product["metafields"] = [
            {"key": "material", "value": weighted(rng, MATERIALS)},
            {"key": "origin", "value": f"country{rng.randrange(20)}"},
        ]
    return product


def _variants(rng: Random, number: int, product: Document) -> list[Document]:
    shared = {field: product[field] for field in ("shopId", "workflow", "createdAt", "updatedAt")}
    variants: list[Document] = []
    for at in range(rng.choice([1, 1, 1, 2, 3, 4])):
        options = [variants[0]["_id"]] if at > 1 else []
        variants.append(
            {
                "_id": _id("variant", (number, at)),
                "ancestors": [product["_id"], *options],
                "type": "variant",
                "isVisible": rng.random() < 0.95,
                "isDeleted": product.get("isDeleted", False),
                **shared,
            }
        )
    return variants


def _published(rng: Random, number: int, product: Document) -> Document:
    is_sold_out = rng.random() < 0.08
    return {
        "_id": _id("catalog", number),
        **{field: product[field] for field in ("shopId", "createdAt", "updatedAt")},
        "product": {
            "_id": product["_id"],
            "productId": product["_id"],
            "slug": product["handle"],
            "tagIds": product["hashtags"],
            "isVisible": product["isVisible"],
            "isDeleted": product.get("isDeleted", False),
            "isSoldOut": is_sold_out,
            "isLowQuantity": is_sold_out or rng.random() < 0.1,
            "pricing": {"USD": {"minPrice": product["price"]["min"]}},
        },
    }


def _order(rng: Random, number: int) -> Document:
    account, first = _draw_account(rng), _draw_product(rng)
    is_open = rng.random() < (0.7 if number > ORDER_COUNT - 400 else 0.004)
    status = weighted(rng, {NEW: 3, PROCESSING: 2} if is_open else {COMPLETED: 19, CANCELED: 1})
    address = {"fullName": f"Buyer {account}", "phone": f"555{account:07}"}
    items = [
        {"productId": _id("product", product), "variantId": _id("variant", (product, 0))}
        for product in [first, *(_draw_product(rng) for _ in range(rng.choice([0, 0, 1, 2])))]
    ]
    payment = {NEW: "created", CANCELED: "refunded"}.get(status, "completed")
    shipping = {COMPLETED: "coreOrderWorkflow/shipped", PROCESSING: "coreOrderWorkflow/packed"}
    order: Document = {
        "_id": _id("order", number),
        "referenceId": _id("reference", number)[:10],
        "shopId": _shop_id(first),
        "email": f"buyer{account}@example.org",
        "createdAt": START + STEP * number,
        "workflow": {"status": status},
        "payments": [{"status": payment, "amount": rng.randint(5, 300), "address": address}],
        "shipping": [
            {"address": address, "items": items, "workflow": {"status": shipping.get(status, NEW)}}
        ],
    }
    if account % 4:  # The others buy as guests.
        order["accountId"] = _id("account", account)
    if rng.random() < 0.03:
        order["discounts"] = [{"discountId": _id("discount", number // 2000)}]
    return order


def documents(rng: Random) -> dict[str, list[Document]]:
    products, catalog = [], []
    for number in rng.sample(range(PRODUCT_COUNT), PRODUCT_COUNT):
        product = _product(rng, number)
        products += [product, *_variants(rng, number, product)]
        if product["isVisible"] or rng.random() < 0.5:
            catalog.append(_published(rng, number, product))
    orders = [_order(rng, number) for number in range(ORDER_COUNT)]
    return {PRODUCTS: products, CATALOG: catalog, ORDERS: orders}


def _in_shop(rng: Random) -> Document:
    return {"shopId": {"$in": [_id("shop", _draw_shop(rng))]}}


def _product_id(rng: Random) -> str:
    return _id("product", _draw_product(rng))


def _page(rng: Random, collection: str, filter: Document, sort: Document) -> Document:
    return find(collection, filter, sort, PAGE, skip=PAGE * rng.choices([0, 1, 4], [80, 15, 5])[0])


def _catalog_shapes(rng: Random) -> Shapes:
    def tagged() -> Document:
        product = _draw_product(rng)
        shop = {"shopId": {"$in": [_shop_id(product)]}}
        return {**ON_SHOW, **shop, "product.tagIds": {"$in": [_tag_id(rng, product)]}}

    def cheapest() -> Document:
        filter = {**ON_SHOW, **_in_shop(rng), "product.isSoldOut": False}
        return _page(rng, CATALOG, filter, {"product.pricing.USD.minPrice": 1, "_id": 1})

    def product_page() -> Document:
        product = _draw_product(rng)
        either = [{"_id": f"item-{product}"}, {"product.slug": f"item-{product}"}]
        return find(CATALOG, {**ON_SHOW, "$or": either, "shopId": _shop_id(product)}, limit=1)

    def in_cart() -> Document:
        products = sorted({_product_id(rng) for _ in range(rng.randint(1, 5))})
        return find(CATALOG, {"product.productId": {"$in": products}, **ON_SHOW, **UNDELETED})

    return {
        "storefront": (60, lambda: _page(rng, CATALOG, ON_SHOW | _in_shop(rng), LATEST)),
        "tag_page": (70, lambda: _page(rng, CATALOG, tagged(), LATEST)),
        "tag_count": (35, lambda: count_documents(CATALOG, tagged())),
        "cheapest": (20, cheapest),
        "product_page": (110, product_page),
        "in_cart": (60, in_cart),
    }


def _product_shapes(rng: Random) -> Shapes:
    def listed(filter: Document) -> Document:
        return _page(rng, PRODUCTS, {**TOP_LEVEL, **_in_shop(rng), **filter}, NEWEST)

    def variants() -> Document:
        ancestors = rng.choice([_product_id(rng), [_product_id(rng)]])
        shown = {"type": "variant", "isVisible": True, **UNDELETED}
        return find(PRODUCTS, {"ancestors": ancestors, **shown})

    def by_detail() -> Document:
        detail = {"key": "material", "value": rng.choice(list(MATERIALS))}
        return listed({"metafields": {"$elemMatch": detail}})

    def by_price() -> Document:
        least = rng.choice([10, 50, 100])
        return listed({"price.min": {"$gte": least}, "price.max": {"$lte": 2 * least}})

    return {
        "variants": (45, variants),
        "products": (14, lambda: listed(rng.choice([{}, {}, {"isVisible": False}]))),
        "products_by_detail": (4, by_detail),
        "products_by_price": (4, by_price),
    }


def _order_shapes(rng: Random) -> Shapes:
    def of_account() -> Document:
        filter = {"accountId": _id("account", _draw_account(rng) | 1), **_in_shop(rng)}
        if rng.random() < 0.3:
            filter["workflow.status"] = {"$in": [NEW, PROCESSING]}
        return find(ORDERS, filter, NEWEST, PAGE)

    def open_orders() -> Document:
        return {**_in_shop(rng), "workflow.status": rng.choice([NEW, PROCESSING])}

    def to_ship() -> Document:
        filter = {**_in_shop(rng), "shipping.workflow.status": "coreOrderWorkflow/packed"}
        return _page(rng, ORDERS, filter, NEWEST)

    def refunded() -> Document:
        period = {"$gte": _ago(rng.choice([7, 30, 90])), "$lte": END}
        filter = {**_in_shop(rng), "createdAt": period, "payments.status": "refunded"}
        return find(ORDERS, filter, NEWEST, PAGE)

    def search() -> Document:
        text = f"buyer{_draw_account(rng)}@example.org"
        exact: list[Document] = [{path: text} for path in ("_id", "referenceId", "email")]
        paths = ("payments.address.fullName", "shipping.address.fullName", "payments.address.phone")
        loose = [{path: {"$regex": text, "$options": "i"}} for path in paths]
        return find(ORDERS, {**_in_shop(rng), "$or": exact + loose}, NEWEST, PAGE)

    return {
        "orders_of_account": (35, of_account),
        "orders": (15, lambda: _page(rng, ORDERS, _in_shop(rng), NEWEST)),
        "open_orders": (20, lambda: _page(rng, ORDERS, open_orders(), NEWEST)),
        "open_count": (20, lambda: count_documents(ORDERS, open_orders())),
        "to_ship": (8, to_ship),
        "refunded": (4, refunded),
        "order_search": (1, search),
    }


def _assumed_shapes(rng: Random) -> Shapes:
    """The writes, the pages and the reports that a shop also needs, written from its indexes."""
    numbers = itertools.count(ORDER_COUNT)

    def recent_order() -> int:
        return ORDER_COUNT - 1 - rng.randrange(400)

    def receipt() -> Document:
        return find(ORDERS, {"referenceId": _id("reference", recent_order())[:10]}, limit=1)

    def advance() -> Document:
        change = {"$set": {"workflow.status": PROCESSING}}
        return update(ORDERS, {"_id": _id("order", recent_order())}, change)

    def restock() -> Document:
        change = {"$set": {"product.isSoldOut": False, "updatedAt": END}}
        return update(CATALOG, {"product.productId": _product_id(rng)}, change)

    def reserved() -> Document:
        variant = {"shipping.items.variantId": _id("variant", (_draw_product(rng), 0))}
        return find(ORDERS, {"workflow.status": {"$nin": [COMPLETED, CANCELED]}, **variant})

    def best_sellers() -> Document:
        lookup = {"localField": "_id", "foreignField": "product.productId", "as": "item"}
        return aggregate(
            ORDERS,
            {"$match": {**_in_shop(rng), "createdAt": {"$gte": _ago(14)}}},
            {"$unwind": "$shipping"},
            {"$unwind": "$shipping.items"},
            {"$group": {"_id": "$shipping.items.productId", "sold": {"$sum": 1}}},
            {"$sort": {"sold": -1, "_id": 1}},
            {"$limit": 10},
            {"$lookup": {"from": CATALOG, **lookup}},
        )

    def discounted() -> Document:
        return aggregate(
            ORDERS,
            {"$match": {"discounts": {"$exists": True}, "createdAt": {"$gte": _ago(180)}}},
            {"$group": {"_id": "$shopId", "orders": {"$sum": 1}}},
        )

    return {
        "place_order": (25, lambda: {"insert": ORDERS, "documents": [_order(rng, next(numbers))]}),
        "receipt": (20, receipt),
        "advance": (25, advance),
        "restock": (20, restock),
        "reserved": (10, reserved),
        "best_sellers": (3, best_sellers),
        "discounted": (1, discounted),
    }


def commands(rng: Random, total: int = 900) -> list[Document]:
    shapes = _catalog_shapes(rng) | _product_shapes(rng) | _order_shapes(rng)
    return mix(rng, shapes | _assumed_shapes(rng), total)

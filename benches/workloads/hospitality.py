"""A network of travellers and hosts: its members, their offers on a map and their messages.

The indexes and shapes follow Trustroots/trustroots, under modules/*/server: the models of messages,
threads, offers and users; the controllers of messages, offers and statistics; and
message-unread.server.job.js. The map's search stops before its `$lookup`. The data, the weights
and the shapes in `_assumed_shapes` are made up.
"""

from __future__ import annotations

from datetime import datetime, timedelta
from random import Random

from bson import ObjectId

from .drawing import Shapes, mix, object_id, weighted, zipf
from .spelling import Document, aggregate, count, count_documents, distinct, find, index, update

MESSAGES, THREADS, OFFERS, USERS = "messages", "threads", "offers", "users"
MESSAGE_COUNT, OFFER_COUNT, USER_COUNT, CITY_COUNT = 40_000, 10_000, 8000, 120
START, STEP = datetime(2024, 1, 1), timedelta(minutes=20)
END = START + STEP * MESSAGE_COUNT
PAGE = 20
LANGUAGES = {"eng": 50, "ger": 15, "fre": 13, "spa": 12, "rus": 5, "ita": 4, "fin": 1}

UNEXPIRED = {"$or": [{"validUntil": {"$gte": END}}, {"validUntil": {"$exists": False}}]}
WELCOMING = {"$or": [{"status": "yes"}, {"status": "maybe"}, {"status": {"$exists": False}}]}
IN_GOOD_STANDING = {"public": True, "roles": {"$nin": ["suspended", "shadowban"]}}

INDEXES = {
    MESSAGES: [
        index("userFrom"),
        index("userTo"),
        index("shadowHidden"),
        index("read", "created", "notificationSent"),
        index("-created", "userFrom"),
    ],
    OFFERS: [index("location:2d"), index("locationFuzzy:2d")],
    USERS: [
        index("email", unique=True),
        index("username", unique=True),
        index("username:text", "firstName:text", "lastName:text"),
    ],
}

_draw_user, _draw_city = zipf(USER_COUNT, 0.85), zipf(CITY_COUNT, 1.0)
_draw_name, _draw_tribe, _draw_contact = zipf(600, 0.9), zipf(40, 1.1), zipf(30, 1.3)
_USER_IDS = [object_id(START - STEP * (USER_COUNT - user), user) for user in range(USER_COUNT)]


def _user_id(rng: Random) -> ObjectId:
    return _USER_IDS[_draw_user(rng)]


def _pair(rng: Random) -> tuple[ObjectId, ObjectId]:
    """A sender and a recipient. A member talks with a few others, and mostly with one or two."""
    user = _draw_user(rng)
    contact = (user * 31 + (_draw_contact(rng) + 1) * 211) % USER_COUNT
    if rng.random() < 0.6:
        return _USER_IDS[user], _USER_IDS[contact]
    return _USER_IDS[contact], _USER_IDS[user]


def _city(rng: Random) -> tuple[float, float]:
    """A latitude and a longitude."""
    city = _draw_city(rng)
    return 36 + city * 7.3 % 26, -9 + city * 11.9 % 45


def _ago(rng: Random, mean_days: float) -> datetime:
    return END - timedelta(days=rng.expovariate(1 / mean_days))


def _message(rng: Random, number: int) -> Document:
    created, (sender, recipient) = START + STEP * number, _pair(rng)
    is_fresh, is_spam = number > MESSAGE_COUNT - 300, rng.random() < 0.015
    read = not is_spam and rng.random() < (0.4 if is_fresh else 0.94)
    message: Document = {
        "_id": object_id(created, number),
        "created": created,
        "userFrom": _USER_IDS[-1 - number // 4000] if is_spam else sender,
        "userTo": recipient,
        "content": "hello " * rng.randint(1, 12),
        "read": read,
        "notificationCount": rng.randint(0, 1) if read or is_fresh else 2,
    }
    if number > MESSAGE_COUNT // 2:  # The older messages predate these fields.
        message.update(spam=is_spam, shadowHidden=is_spam)
    return message


def _threads(messages: list[Document]) -> list[Document]:
    """One for each pair of members, which mirrors their latest message."""
    latest = {frozenset((message["userFrom"], message["userTo"])): message for message in messages}
    return [
        {
            "_id": number,
            "updated": message["created"],
            "message": message["_id"],
            **{field: message[field] for field in ("userFrom", "userTo", "read")},
        }
        for number, message in enumerate(latest.values())
    ]


def _offer(rng: Random, number: int) -> Document:
    spread = rng.choice([0.05, 0.05, 0.8])
    location = [rng.gauss(degrees, spread) for degrees in _city(rng)]
    offer: Document = {
        "_id": number,
        "user": rng.choice(_USER_IDS),
        "location": location,
        "locationFuzzy": [rng.gauss(degrees, 0.001) for degrees in location],
        "updated": _ago(rng, 200),
    }
    if rng.random() < 0.25:
        offer.update(type="meet", status="yes", validUntil=offer["updated"] + timedelta(days=30))
    else:
        offer["type"] = "host"
        if rng.random() < 0.95:
            offer["status"] = weighted(rng, {"yes": 35, "maybe": 40, "no": 25})
    return offer


def _user(rng: Random, number: int) -> Document:
    is_active = number < USER_COUNT // 5
    public = is_active or rng.random() < 0.75
    tribes = {_draw_tribe(rng) for _ in range(rng.randint(0, 6 if is_active else 2))}
    user: Document = {
        "_id": _USER_IDS[number],
        "username": f"member{number}",
        "email": f"member{number}@example.org",
        "firstName": f"first{_draw_name(rng)}",
        "lastName": f"last{rng.randrange(3000)}",
        "public": public,
        "newsletter": public and rng.random() < 0.3,
        "roles": ["user", "suspended"] if not is_active and rng.random() < 0.03 else ["user"],
        "languages": sorted({weighted(rng, LANGUAGES) for _ in range(rng.randint(0, 3))}),
        "member": [{"tribe": tribe, "since": _ago(rng, 300)} for tribe in sorted(tribes)],
    }
    if public:
        user["seen"] = _ago(rng, 10 if is_active else 300)
    if is_active and rng.random() < 0.4:
        user["pushRegistration"] = [{"platform": "web"}] * rng.randint(0, 2)
    return user


def documents(rng: Random) -> dict[str, list[Document]]:
    messages = [_message(rng, number) for number in range(MESSAGE_COUNT)]
    return {
        MESSAGES: messages,
        THREADS: _threads(messages),
        OFFERS: [_offer(rng, number) for number in range(OFFER_COUNT)],
        USERS: [_user(rng, number) for number in range(USER_COUNT)],
    }


def _one_way(rng: Random) -> Document:
    sender, recipient = _pair(rng)
    return {"userFrom": sender, "userTo": recipient}


def _either_way(rng: Random) -> Document:
    one, other = _pair(rng)
    return {"$or": [{"userTo": one, "userFrom": other}, {"userTo": other, "userFrom": one}]}


def _involving(rng: Random) -> Document:
    user = _user_id(rng)
    return {"$or": [{"userFrom": user}, {"userTo": user}]}


def _page(rng: Random, collection: str, filter: Document, sort: Document) -> Document:
    return find(collection, filter, sort, PAGE, skip=PAGE * rng.choices([0, 1, 4], [80, 15, 5])[0])


def _message_shapes(rng: Random) -> Shapes:
    def throttle() -> Document:
        filter = {"created": {"$gte": _ago(rng, 3)}, "userFrom": _user_id(rng)}
        return distinct(MESSAGES, "userTo", filter)

    def reminders() -> Document:
        reminded = {"notificationCount": {"$lte": rng.randint(0, 1)}}
        return aggregate(
            MESSAGES,
            {"$match": {"read": False, **reminded, "created": {"$lt": _ago(rng, 1)}}},
            {"$group": {"_id": {"to": "$userTo", "from": "$userFrom"}, "total": {"$sum": 1}}},
        )

    def mark_reminded() -> Document:
        numbers = rng.sample(range(MESSAGE_COUNT - 300, MESSAGE_COUNT), rng.randint(2, 60))
        ids = [object_id(START + STEP * number, number) for number in numbers]
        return update(
            MESSAGES, {"_id": {"$in": ids}}, {"$set": {"notificationCount": 1}}, multi=True
        )

    return {
        "inbox": (15, lambda: _page(rng, THREADS, _involving(rng), {"updated": -1})),
        "thread": (8, lambda: find(THREADS, _either_way(rng), limit=1)),
        "touch_thread": (8, lambda: update(THREADS, _either_way(rng), {"$set": {"read": False}})),
        "throttle": (25, throttle),
        "reminders": (10, reminders),
        "has_replied": (25, lambda: count_documents(MESSAGES, _one_way(rng))),
        "mark_reminded": (10, mark_reminded),
    }


def _offer_shapes(rng: Random) -> Shapes:
    def on_map(*filters: Document) -> Document:
        (latitude, longitude), reach = _city(rng), rng.choice([0.1, 0.3, 1, 4])
        box = [[latitude - reach, longitude - reach], [latitude + reach, longitude + reach]]
        matches = [{"locationFuzzy": {"$geoWithin": {"$box": box}}}, WELCOMING, UNEXPIRED, *filters]
        return aggregate(OFFERS, *({"$match": match} for match in matches))

    def hosts() -> Document:
        by_status = {"$group": {"_id": "$status", "count": {"$sum": 1}}}
        return aggregate(OFFERS, {"$match": {"type": "host"}}, by_status)

    return {
        "map": (25, on_map),
        "map_of_type": (12, lambda: on_map({"type": {"$in": [rng.choice(["host", "meet"])]}})),
        "offers_of_user": (10, lambda: find(OFFERS, {"user": _user_id(rng), **UNEXPIRED})),
        "meet_count": (2, lambda: count_documents(OFFERS, {"type": "meet", **UNEXPIRED})),
        "host_counts": (2, hosts),
    }


def _user_shapes(rng: Random) -> Shapes:
    def addresses() -> Document:
        ids = sorted({_user_id(rng) for _ in range(rng.randint(2, 80))})
        return find(USERS, {"_id": {"$in": ids}}, projection={"email": 1, "username": 1})

    pushed = {"public": True, "pushRegistration": {"$exists": True, "$not": {"$size": 0}}}
    return {
        "recipient": (15, lambda: find(USERS, {"_id": _user_id(rng), **IN_GOOD_STANDING}, limit=1)),
        "addresses": (10, addresses),
        "seen_count": (2, lambda: count_documents(USERS, {"seen": {"$gte": _ago(rng, 30)}})),
        "push_count": (2, lambda: count_documents(USERS, pushed)),
    }


def _assumed_shapes(rng: Random) -> Shapes:
    """What the application's other pages need, written from its models."""
    newest = {"created": -1}

    def mark_read() -> Document:
        return update(
            MESSAGES, {**_one_way(rng), "read": False}, {"$set": {"read": True}}, multi=True
        )

    def search() -> Document:
        filter = {**IN_GOOD_STANDING, "$text": {"$search": f"first{_draw_name(rng)}"}}
        score = {"score": {"$meta": "textScore"}}
        return find(USERS, filter, score, PAGE, projection=score)

    def sign_in() -> Document:
        name = f"member{_draw_user(rng)}"
        return find(USERS, {"$or": [{"username": name}, {"email": name}]}, limit=1)

    def tribe() -> Document:
        languages = {"$in": rng.sample(list(LANGUAGES), 2)}
        return find(USERS, {"member.tribe": _draw_tribe(rng), "languages": languages}, limit=PAGE)

    return {
        "conversation": (45, lambda: _page(rng, MESSAGES, _either_way(rng), newest)),
        "sync": (
            20,
            lambda: find(MESSAGES, {**_involving(rng), "created": {"$gt": _ago(rng, 30)}}, newest),
        ),
        "sent": (12, lambda: _page(rng, MESSAGES, {"userFrom": _user_id(rng)}, newest)),
        "unread_count": (20, lambda: count(MESSAGES, {"userTo": _user_id(rng), "read": False})),
        "mark_read": (20, mark_read),
        "hidden": (5, lambda: _page(rng, MESSAGES, {"shadowHidden": True}, newest)),
        "search": (12, search),
        "sign_in": (10, sign_in),
        "tribe": (8, tribe),
    }


def commands(rng: Random, total: int = 900) -> list[Document]:
    shapes = _message_shapes(rng) | _offer_shapes(rng) | _user_shapes(rng) | _assumed_shapes(rng)
    return mix(rng, shapes, total)

"""A chat application's messages and subscriptions.

The shapes and indexes follow RocketChat/Rocket.Chat: Messages.ts and Subscriptions.ts in
packages/models/src/models. The data and the weights are made up.
"""

from __future__ import annotations

import hashlib
import itertools
from datetime import datetime, timedelta
from random import Random

from bson import Regex

from .drawing import Shapes, mix, weighted, zipf
from .spelling import Document, aggregate, count_documents, find, index, update

MESSAGES, SUBSCRIPTIONS, ROOMS = "rocketchat_message", "rocketchat_subscription", "rocketchat_room"
MESSAGE_COUNT, ROOM_COUNT, USER_COUNT = 40_000, 400, 1500
THREAD_EVERY, FILE_EVERY, DISCUSSION_EVERY = 40, 25, 400
FILE_OFFSET, DISCUSSION_OFFSET = 3, 7
START, STEP = datetime(2025, 1, 1), timedelta(minutes=6)
END = START + STEP * MESSAGE_COUNT
SYSTEM_TYPES = {"uj": 50, "ul": 20, "rm": 10, "au": 15, "livechat_transfer_history": 5}

VISIBLE = {"_hidden": {"$ne": True}}
IN_MAIN_ROOM = {"$or": [{"tmid": {"$exists": False}}, {"tshow": True}]}
NEWEST = {"ts": -1}

INDEXES = {
    MESSAGES: [
        index("rid", "ts", "_updatedAt"),
        index("ts"),
        index("u._id"),
        index("rid", "t", "u._id"),
        index("expireAt", expireAfterSeconds=0),
        index("msg:text"),
        index("location:2dsphere"),
        index("editedAt", sparse=True),
        index("editedBy._id", sparse=True),
        index("file._id", sparse=True),
        index("files._id", sparse=True),
        index("mentions.username", sparse=True),
        index("pinned", sparse=True),
        index("unread", sparse=True),
        index("pinnedBy._id", sparse=True),
        index("starred._id", sparse=True),
        index("drid", sparse=True),
        index("tmid", sparse=True),
        index("navigation.token", sparse=True),
        index("federation.eventId", sparse=True),
        index("t", sparse=True),
        index("slackTs", "slackBotId", sparse=True),
        index(
            "rid",
            "unread",
            "ts",
            "tmid",
            "tshow",
            partialFilterExpression={"unread": {"$exists": True}},
        ),
        index("tcount", "tlm", sparse=True),
        index("rid", "-tlm", partialFilterExpression={"tcount": {"$exists": True}}),
        index("rid", "tcount"),
    ],
    SUBSCRIPTIONS: [
        index("E2EKey", unique=True, sparse=True),
        index("rid", "u._id", unique=True),
        index("rid", "u._id", "open"),
        index("rid", "u.username"),
        index("rid", "alert", "u._id"),
        index("rid", "roles"),
        index("u._id", "name", "t"),
        index("name", "t"),
        index("open"),
        index("alert"),
        index("ts"),
        index("ls"),
        index("autoTranslate", sparse=True),
        index("autoTranslateLanguage", sparse=True),
        index("userHighlights.0", sparse=True),
        index("prid"),
        index("u._id", "open", "department"),
        index("rid", "ls"),
        index("u._id", "autotranslate"),
        index("v._id", "open"),
    ],
}


def _id(kind: str, number: object) -> str:
    return hashlib.md5(f"{kind}{number}".encode()).hexdigest()[:17]


WORDS = [f"w{_id('w', number)[:5]}" for number in range(800)]
_draw_room, _draw_user = zipf(ROOM_COUNT, 1.0), zipf(USER_COUNT, 0.9)


def _members(room: int) -> list[int]:
    """The busier a room, the more members. Half of them are the busiest users."""
    size = 1200 // (room + 1) + 12
    return [(room * 7 + at * at) % USER_COUNT if at % 2 else at for at in range(size)]


def _user(number: int) -> Document:
    return {"_id": _id("u", number), "username": f"user{number}"}


def _ago(rng: Random, mean_hours: float) -> datetime:
    return END - timedelta(hours=rng.expovariate(1 / mean_hours))


def _message(rng: Random, number: int, latest_threads: dict[int, str]) -> Document:
    room, sent = _draw_room(rng), START + STEP * number
    message: Document = {
        "_id": _id("m", number),
        "rid": _id("r", room),
        "ts": sent,
        "_updatedAt": sent,
        "u": _user(_draw_user(rng)),
        "msg": " ".join(rng.choices(WORDS, k=7)),
        "mentions": [],
    }
    if number % THREAD_EVERY == 0:
        message.update(tcount=rng.randint(1, 12), tlm=sent + timedelta(hours=rng.random() * 72))
        latest_threads[room] = message["_id"]
    elif rng.random() < 0.08:
        message["t"] = weighted(rng, SYSTEM_TYPES)
    elif rng.random() < 0.15 and room in latest_threads:
        message["tmid"] = latest_threads[room]
        if rng.random() < 0.1:
            message["tshow"] = True
    if rng.random() < 0.12:
        message["mentions"] = [_user(_draw_user(rng)) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.01:
        message["starred"] = [{"_id": _id("u", _draw_user(rng))} for _ in range(rng.randint(1, 2))]
    if rng.random() < 0.004:
        message.update(pinned=True, pinnedBy=_user(_draw_user(rng)), pinnedAt=sent)
    if rng.random() < 0.04:
        message.update(editedAt=sent + timedelta(minutes=3), editedBy=message["u"])
        message["_updatedAt"] = sent + timedelta(hours=rng.random() * 200)
    if rng.random() < 0.015:
        message["_hidden"] = True
    if number % FILE_EVERY == FILE_OFFSET:
        message.update(file={"_id": _id("f", number)}, files=[{"_id": _id("f", number)}])
    if number % DISCUSSION_EVERY == DISCUSSION_OFFSET:
        message["drid"] = _id("d", number)
    if number > MESSAGE_COUNT * 0.97 and rng.random() < 0.6:
        message["unread"] = True
    return message


def _subscription(rng: Random, room: int, user: int) -> Document:
    subscription: Document = {
        "_id": _id("s", (room, user)),
        "rid": _id("r", room),
        "u": _user(user),
        "name": f"room{room}",
        "t": "c" if room < 100 else "p" if room < 200 else "d",
        "open": rng.random() < 0.85,
        "alert": rng.random() < 0.3,
        "unread": rng.randint(0, 9),
        "ts": START + STEP * rng.randrange(MESSAGE_COUNT),
        "ls": _ago(rng, 200),
        "_updatedAt": _ago(rng, 200),
    }
    if rng.random() < 0.04:
        subscription["roles"] = rng.sample(["owner", "moderator", "leader"], rng.randint(1, 2))
    if rng.random() < 0.03:
        subscription["archived"] = True
    return subscription


def documents(rng: Random) -> dict[str, list[Document]]:
    latest_threads: dict[int, str] = {}
    return {
        MESSAGES: [_message(rng, number, latest_threads) for number in range(MESSAGE_COUNT)],
        SUBSCRIPTIONS: [
            _subscription(rng, room, user)
            for room in range(ROOM_COUNT)
            for user in sorted(set(_members(room)))
        ],
        ROOMS: [
            {"_id": _id("r", room), "name": f"room{room}", "departmentId": room % 5}
            for room in range(ROOM_COUNT)
        ],
    }


def _room_id(rng: Random) -> str:
    return _id("r", _draw_room(rng))


def _user_id(rng: Random) -> str:
    return _id("u", _draw_user(rng))


def _message_reads(rng: Random) -> Shapes:
    def history() -> Document:
        before = {"rid": _room_id(rng), "ts": {"$lt": _ago(rng, 100)}}
        filter = {**VISIBLE, **before, **IN_MAIN_ROOM, "t": {"$nin": ["uj", "ul"]}}
        return find(MESSAGES, filter, NEWEST, 50)

    def unread_count() -> Document:
        since = {"rid": _room_id(rng), "ts": {"$gt": _ago(rng, 150), "$lt": END}}
        return count_documents(MESSAGES, {**VISIBLE, **since, **IN_MAIN_ROOM})

    def sync_updates() -> Document:
        filter = {"rid": _room_id(rng), **VISIBLE, "_updatedAt": {"$gt": _ago(rng, 24)}}
        return find(MESSAGES, filter, NEWEST)

    def last_visible() -> Document:
        shown = [
            {"t": "e2e"},
            {"t": {"$exists": False}, "tmid": {"$exists": False}},
            {"t": {"$exists": False}, "tshow": True},
        ]
        return find(MESSAGES, {"rid": _room_id(rng), **VISIBLE, "$or": shown}, NEWEST, 1)

    def thread() -> Document:
        root = rng.randrange(MESSAGE_COUNT // THREAD_EVERY) * THREAD_EVERY
        return find(MESSAGES, {**VISIBLE, "tmid": _id("m", root)}, NEWEST, 50)

    def threads() -> Document:
        return {"rid": _room_id(rng), "tcount": {"$exists": True}}

    def newest_in_room(filter: Document) -> Document:
        return find(MESSAGES, {**filter, "rid": _room_id(rng)}, NEWEST, 25)

    def discussion_search() -> Document:
        discussions = {"rid": _room_id(rng), "drid": {"$exists": True}}
        return find(MESSAGES, {**discussions, "msg": Regex(rng.choice(WORDS)[:3], "i")}, NEWEST, 25)

    def by_file() -> Document:
        file = _id("f", rng.randrange(MESSAGE_COUNT // FILE_EVERY) * FILE_EVERY + FILE_OFFSET)
        return find(MESSAGES, {"$or": [{"file._id": file}, {"files._id": file}]}, limit=1)

    return {
        "history": (120, history),
        "unread_count": (40, unread_count),
        "sync_updates": (40, sync_updates),
        "last_visible": (15, last_visible),
        "thread": (35, thread),
        "thread_list": (20, lambda: find(MESSAGES, threads(), {"tlm": -1}, 25)),
        "thread_count": (20, lambda: count_documents(MESSAGES, threads())),
        "mentions": (
            12,
            lambda: newest_in_room({**VISIBLE, "mentions.username": f"user{_draw_user(rng)}"}),
        ),
        "starred": (8, lambda: newest_in_room({**VISIBLE, "starred._id": _user_id(rng)})),
        "pinned": (10, lambda: newest_in_room({"t": {"$ne": "rm"}, **VISIBLE, "pinned": True})),
        "discussion_search": (5, discussion_search),
        "by_file": (10, by_file),
    }


def _message_changes(rng: Random) -> Shapes:
    def mark_read() -> Document:
        unread = {"rid": _room_id(rng), "unread": True, "ts": {"$lt": _ago(rng, 60)}}
        return update(MESSAGES, {**unread, **IN_MAIN_ROOM}, {"$unset": {"unread": 1}}, multi=True)

    def discussion_meta() -> Document:
        number = rng.randrange(MESSAGE_COUNT // DISCUSSION_EVERY) * DISCUSSION_EVERY
        return {
            "findAndModify": MESSAGES,
            "query": {"drid": _id("d", number + DISCUSSION_OFFSET)},
            "update": {"$set": {"dcount": 3}},
            "new": True,
        }

    def rename(path: str) -> Document:
        filter = {f"{path}._id": _id("u", rng.randrange(50, USER_COUNT))}
        return update(MESSAGES, filter, {"$set": {f"{path}.username": "x"}}, multi=True)

    return {
        "mark_read": (35, mark_read),
        "discussion_meta": (6, discussion_meta),
        "rename_user": (2, lambda: rename("u")),
        "rename_editor": (2, lambda: rename("editedBy")),
    }


def _reports() -> Shapes:
    def last(days: int) -> Document:
        return {"$gte": END - timedelta(days=days), "$lte": END}

    def transfers() -> Document:
        return aggregate(
            MESSAGES,
            {"$match": {"t": "livechat_transfer_history", "ts": last(30)}},
            {"$lookup": {"from": ROOMS, "localField": "rid", "foreignField": "_id", "as": "room"}},
            {"$unwind": "$room"},
            {"$group": {"_id": "$room.departmentId", "n": {"$sum": 1}}},
        )

    def daily_totals() -> Document:
        return aggregate(
            MESSAGES,
            {"$match": {"t": {"$exists": False}, "ts": last(1)}},
            {"$group": {"_id": "$rid", "n": {"$sum": 1}}},
        )

    starred = {**VISIBLE, "starred._id": {"$exists": True}}
    return {
        "transfers": (2, transfers),
        "daily_totals": (2, daily_totals),
        "stat_starred": (1, lambda: count_documents(MESSAGES, starred)),
        "last_ts": (3, lambda: find(MESSAGES, {}, NEWEST, 1, projection={"_id": 0, "ts": 1})),
    }


def _sends(rng: Random) -> Shapes:
    numbers = itertools.count(MESSAGE_COUNT)

    def send() -> Document:
        message = {
            "_id": _id("m", next(numbers)),
            "rid": _room_id(rng),
            "ts": END,
            "_updatedAt": END,
            "u": _user(_draw_user(rng)),
            "msg": "hello",
            "mentions": [],
            "unread": True,
        }
        return {"insert": MESSAGES, "documents": [message]}

    return {"send": (60, send)}


def _subscription_shapes(rng: Random) -> Shapes:
    def membership() -> Document:
        room = _draw_room(rng)
        return {"rid": _id("r", room), "u._id": _id("u", rng.choice(_members(room)))}

    def badge() -> Document:
        return aggregate(
            SUBSCRIPTIONS,
            {"$match": {"u._id": _user_id(rng), "archived": {"$ne": True}}},
            {"$group": {"_id": "total", "total": {"$sum": "$unread"}}},
        )

    def by_types() -> Document:
        return find(SUBSCRIPTIONS, {"u._id": _user_id(rng), "t": {"$in": ["c", "p"]}})

    def by_roles() -> Document:
        filter = {"roles": {"$in": ["owner", "moderator"]}, "rid": _room_id(rng)}
        return find(SUBSCRIPTIONS, filter, projection={"u._id": 1})

    def mark_read() -> Document:
        read = {"open": True, "alert": False, "unread": 0, "ls": END}
        return update(SUBSCRIPTIONS, membership(), {"$set": read})

    def set_for_others(flag: str) -> Document:
        filter = {"rid": _room_id(rng), "u._id": {"$ne": _user_id(rng)}, flag: {"$ne": True}}
        return update(SUBSCRIPTIONS, filter, {"$set": {flag: True}}, multi=True)

    def spotlight() -> Document:
        user = _id("u", rng.randrange(100, USER_COUNT))
        others = [
            {"$match": {"$expr": {"$eq": ["$rid", "$$rid"]}, "u._id": {"$ne": user}}},
            {"$project": {"_id": 0, "u._id": 1}},
        ]
        lookup = {"from": SUBSCRIPTIONS, "as": "s", "let": {"rid": "$_id"}, "pipeline": others}
        return aggregate(
            SUBSCRIPTIONS,
            {"$match": {"u._id": user}},
            {"$group": {"_id": "$rid"}},
            {"$lookup": lookup},
            {"$unwind": "$s"},
            {"$group": {"_id": "$s.u._id", "score": {"$sum": 1}}},
            {"$sort": {"score": -1}},
            {"$limit": 5},
        )

    return {
        "sub_one": (110, lambda: find(SUBSCRIPTIONS, membership(), limit=1)),
        "sub_badge": (25, badge),
        "sub_types": (15, by_types),
        "sub_roles": (15, by_roles),
        "sub_read": (40, mark_read),
        "sub_alert": (40, lambda: set_for_others("alert")),
        "sub_open": (40, lambda: set_for_others("open")),
        "spotlight": (3, spotlight),
    }


def commands(rng: Random, total: int = 900) -> list[Document]:
    messages = _message_reads(rng) | _message_changes(rng) | _reports() | _sends(rng)
    return mix(rng, messages | _subscription_shapes(rng), total)

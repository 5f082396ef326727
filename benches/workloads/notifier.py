"""A service that sends notifications for many tenants: its events, their jobs and their messages.

The indexes and shapes follow novuhq/novu, under libs/dal/src/repositories: the schema and the
repository of job, message and notification. The files are from several of its versions. The data,
the weights and the shapes in `_assumed_shapes` are made up.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from random import Random

from bson import ObjectId

from .drawing import Shapes, mix, object_id, weighted, zipf
from .spelling import Document, aggregate, count_documents, find, index, update

EVENTS, JOBS, MESSAGES = "notifications", "jobs", "messages"
EVENT_COUNT, TENANT_COUNT, SUBSCRIBERS_EACH, TEMPLATES_EACH = 7000, 40, 250, 12
MOST_STEPS = 4
START, STEP = datetime(2025, 3, 1), timedelta(minutes=12)
END = START + STEP * EVENT_COUNT
PAGE = 10
WORKFLOWS = [
    ["in_app"],
    ["in_app", "email"],
    ["digest", "email"],
    ["email"],
    ["digest", "in_app"],
    ["in_app", "delay", "sms"],
]
TAGS = {"activity": 50, "billing": 20, "social": 15, "security": 10, "news": 5}

EITHER = {"$in": [True, False]}
UNARCHIVED = {"$or": [{"archived": {"$exists": False}}, {"archived": False}]}
NEWEST = {"createdAt": -1}

INDEXES = {
    EVENTS: [
        index("_subscriberId", "_environmentId"),
        index("transactionId", "_environmentId", "-createdAt"),
        index("_environmentId", "-createdAt"),
    ],
    JOBS: [
        index("transactionId"),
        index("_parentId"),
        index("_subscriberId", "_templateId", "type", "status", "updatedAt"),
        index("_subscriberId", "_templateId", "type", "status", "createdAt"),
        index("_notificationId"),
        index("_environmentId"),
    ],
    MESSAGES: [
        index("_templateId"),
        index("_environmentId"),
        index("_notificationId"),
        index("_subscriberId"),
        index("transactionId"),
    ],
}

_draw_tenant, _draw_subscriber = zipf(TENANT_COUNT, 1.3), zipf(SUBSCRIBERS_EACH, 1.0)
_draw_template = zipf(TEMPLATES_EACH, 1.1)


def _id(kind: int, number: int) -> ObjectId:
    return object_id(START - timedelta(days=kind), number)


@dataclass(frozen=True)
class Event:
    """Who an event is for follows from its number, so that commands can name real ones."""

    number: int
    tenant: int
    subscriber: int
    template: int

    @property
    def created(self) -> datetime:
        return START + STEP * self.number

    @property
    def id(self) -> ObjectId:
        return object_id(self.created, self.number)

    @property
    def steps(self) -> list[str]:
        return ["trigger", *WORKFLOWS[(self.template + self.tenant // 3) % len(WORKFLOWS)]]

    @property
    def of_tenant(self) -> Document:
        return {"_environmentId": _id(1, self.tenant)}

    @property
    def of_subscriber(self) -> Document:
        subscriber = _id(2, self.tenant * SUBSCRIBERS_EACH + self.subscriber)
        return {**self.of_tenant, "_subscriberId": subscriber}

    @property
    def of_template(self) -> Document:
        return {**self.of_subscriber, "_templateId": self.template_id(self.template)}

    @property
    def of_transaction(self) -> Document:
        return {**self.of_tenant, "transactionId": f"{self.number * 2654435761 % 2**32:08x}"}

    def template_id(self, template: int) -> ObjectId:
        return _id(3, self.tenant * TEMPLATES_EACH + template)

    def feed_id(self, feed: int) -> ObjectId:
        return _id(4, self.tenant * TEMPLATES_EACH + feed)

    def step_id(self, step: int) -> ObjectId:
        return object_id(self.created, self.number * MOST_STEPS + step)


@cache
def _event(number: int) -> Event:
    rng = Random(number)
    return Event(number, _draw_tenant(rng), _draw_subscriber(rng), _draw_template(rng))


def _recent(rng: Random) -> Event:
    return _event(EVENT_COUNT - 1 - min(int(rng.expovariate(1 / 600)), EVENT_COUNT - 1))


def _ago(days: float) -> datetime:
    return END - timedelta(days=days)


def _stamp(event: Event) -> Document:
    return {**event.of_template, **event.of_transaction, "createdAt": event.created}


def _notification(event: Event) -> Document:
    return {"_id": event.id, **_stamp(event), "channels": event.steps[1:]}


def _jobs(rng: Random, event: Event) -> list[Document]:
    jobs: list[Document] = []
    is_fresh, is_held = event.number > EVENT_COUNT - 500, False
    for step, kind in enumerate(event.steps):
        job = {"_id": event.step_id(step), **_stamp(event), "_notificationId": event.id}
        job.update(type=kind, status="pending" if is_held else "completed")
        job["updatedAt"] = event.created + timedelta(minutes=step * rng.expovariate(1 / 20))
        if step:
            job["_parentId"] = event.step_id(step - 1)
        if "digest" in event.steps:
            job["payload"] = {"projectId": rng.randrange(4)}
        if kind in ("digest", "delay") and is_fresh and rng.random() < 0.7:
            job["status"], is_held = "delayed", True
        elif not is_held and rng.random() < {"sms": 0.12, "email": 0.03}.get(kind, 0):
            job.update(status="failed", error={"message": "refused by the provider"})
        jobs.append(job)
    return jobs


def _message(rng: Random, event: Event, job: Document) -> Document:
    message = {"_id": job["_id"], **_stamp(event), "_notificationId": event.id}
    message.update(channel=job["type"], status="error" if "error" in job else "sent")
    message["_messageTemplateId"] = _id(5, event.tenant * TEMPLATES_EACH + event.template)
    if job["type"] != "in_app":
        return message | {"seen": False, "read": False, "identifier": f"sent-{job['_id']}"}
    seen = rng.random() < (0.35 if event.number > EVENT_COUNT - 700 else 0.9)
    message.update(seen=seen, read=seen and rng.random() < 0.7)
    if event.template % 3:
        message["_feedId"] = event.feed_id(event.template % 3)
    if event.number > EVENT_COUNT // 3:  # The older messages predate these fields.
        message["archived"] = message["read"] and rng.random() < 0.15
        message["tags"] = sorted({weighted(rng, TAGS) for _ in range(rng.randint(0, 2))})
    return message


def documents(rng: Random) -> dict[str, list[Document]]:
    collections: dict[str, list[Document]] = {EVENTS: [], JOBS: [], MESSAGES: []}
    for event in map(_event, range(EVENT_COUNT)):
        jobs = _jobs(rng, event)
        collections[EVENTS].append(_notification(event))
        collections[JOBS] += jobs
        for job in jobs:
            if job["type"] in ("in_app", "email", "sms") and job["status"] != "pending":
                collections[MESSAGES].append(_message(rng, event, job))
    return collections


def _job_shapes(rng: Random) -> Shapes:
    def next_job() -> Document:
        event = _recent(rng)
        return find(JOBS, {"_parentId": event.step_id(0), **event.of_tenant}, limit=1)

    def set_status() -> Document:
        event = _recent(rng)
        filter = {**event.of_tenant, "_id": event.step_id(0)}
        return update(JOBS, filter, {"$set": {"status": "completed", "updatedAt": END}})

    def open_digest() -> Document:
        waiting = {"status": "delayed", "type": "digest", "payload.projectId": rng.randrange(4)}
        return find(JOBS, {**_recent(rng).of_template, **waiting})

    def lately() -> Document:
        return {"updatedAt": {"$gte": _ago(rng.choice([1, 7, 30]))}, **_recent(rng).of_template}

    def digested() -> Document:
        kinds = [{"status": "completed", "type": "digest"}, {"status": "delayed", "type": "delay"}]
        return find(JOBS, {**lately(), "$or": kinds})

    def to_digest() -> Document:
        done = [_recent(rng).of_transaction["transactionId"] for _ in range(3)]
        triggers = {"status": "completed", "type": "trigger", "transactionId": {"$nin": done}}
        return find(JOBS, {**lately(), **triggers})

    def is_duplicate() -> Document:
        unseen = _event(EVENT_COUNT + rng.randrange(EVENT_COUNT))
        return find(JOBS, unseen.of_transaction, limit=1, projection={"_id": 1})

    def cancel() -> Document:
        return find(JOBS, {**_recent(rng).of_transaction, "status": "delayed"}, limit=1)

    def of_page() -> Document:
        events = sorted({_recent(rng).id for _ in range(PAGE)})
        return find(JOBS, {"_notificationId": {"$in": events}, "type": {"$nin": ["trigger"]}})

    return {
        "next_job": (60, next_job),
        "set_status": (70, set_status),
        "open_digest": (25, open_digest),
        "digested": (15, digested),
        "to_digest": (15, to_digest),
        "is_duplicate": (30, is_duplicate),
        "cancel": (4, cancel),
        "jobs_of_page": (12, of_page),
    }


def _message_shapes(rng: Random) -> Shapes:
    def in_app(event: Event) -> Document:
        return {**event.of_subscriber, "channel": "in_app"}

    def feed() -> Document:
        event = _recent(rng)
        filter = {**in_app(event), "seen": EITHER, "read": EITHER}
        if rng.random() < 0.3:
            filter["_feedId"] = {"$in": [event.feed_id(rng.randint(1, 2))]}
        return find(MESSAGES, filter, NEWEST, PAGE, skip=PAGE * rng.choice([0, 0, 0, 0, 1, 2]))

    def inbox(filter: Document) -> Document:
        filter = {**in_app(_recent(rng)), "read": EITHER, **filter}
        return find(MESSAGES, filter, {"createdAt": -1, "_id": -1}, PAGE + 1)

    def tagged() -> Document:
        return inbox({"tags": {"$in": rng.sample(list(TAGS), 2)}, **UNARCHIVED})

    def badge() -> Document:
        unseen = rng.choice([{"seen": False, "read": EITHER}, {"seen": EITHER, "read": False}])
        return count_documents(MESSAGES, {**in_app(_recent(rng)), **unseen}, 100)

    def mark_all() -> Document:
        change = {"$set": {"read": True, "seen": True, "lastReadDate": END}}
        return update(MESSAGES, {**in_app(_recent(rng)), "read": False}, change, multi=True)

    def move_feed() -> Document:
        event = _recent(rng)
        template = _id(5, event.tenant * TEMPLATES_EACH + rng.randrange(TEMPLATES_EACH))
        filter = {**event.of_tenant, "_messageTemplateId": template}
        return update(MESSAGES, filter, {"$set": {"_feedId": event.feed_id(1)}}, multi=True)

    return {
        "feed": (70, feed),
        "inbox": (40, lambda: inbox(UNARCHIVED)),
        "inbox_tagged": (15, tagged),
        "archive": (6, lambda: inbox({"archived": True})),
        "badge": (110, badge),
        "mark_all": (15, mark_all),
        "move_feed": (2, move_feed),
    }


def _event_shapes(rng: Random) -> Shapes:
    def searched() -> Document:
        event = _recent(rng)
        templates = sorted(map(event.template_id, rng.sample(range(TEMPLATES_EACH), 2)))
        choices: list[Document] = [
            {},
            {"_templateId": {"$in": templates}},
            {"_subscriberId": {"$in": [event.of_subscriber["_subscriberId"]]}},
            {"channels": {"$in": [rng.choice(["sms", "email"])]}},
        ]
        return event.of_tenant | rng.choices(choices, [4, 2, 2, 1])[0]

    def activity() -> Document:
        return find(EVENTS, searched(), NEWEST, PAGE, skip=PAGE * rng.choice([0, 0, 0, 1, 5]))

    def graph() -> Document:
        day = {"$dateToString": {"format": "%Y-%m-%d", "date": "$createdAt"}}
        return aggregate(
            EVENTS,
            {"$match": {"createdAt": {"$gte": _ago(7)}, **_recent(rng).of_tenant}},
            {"$unwind": "$channels"},
            {"$group": {"_id": day, "count": {"$sum": 1}}},
        )

    return {
        "activity": (20, activity),
        "activity_count": (12, lambda: count_documents(EVENTS, searched())),
        "graph": (5, graph),
    }


def _inserts(rng: Random) -> Shapes:
    numbers = itertools.count(EVENT_COUNT)

    def trigger() -> Document:
        return {"insert": EVENTS, "documents": [_notification(_event(next(numbers)))]}

    def store_jobs() -> Document:
        return {"insert": JOBS, "documents": _jobs(rng, _event(next(numbers)))}

    def deliver() -> Document:
        event = _event(next(numbers))
        job = {"_id": event.step_id(1), "type": "in_app"}
        return {"insert": MESSAGES, "documents": [_message(rng, event, job)]}

    return {"trigger": (30, trigger), "store_jobs": (30, store_jobs), "deliver": (30, deliver)}


def _assumed_shapes(rng: Random) -> Shapes:
    """What a provider's callback and an operator need, written from the schemas."""

    def receipt() -> Document:
        event = _recent(rng)
        filter = {**event.of_tenant, "identifier": f"sent-{event.step_id(len(event.steps) - 1)}"}
        return find(MESSAGES, filter, limit=1)

    def with_messages() -> Document:
        lookup = {"localField": "_id", "foreignField": "_notificationId", "as": "messages"}
        return aggregate(
            EVENTS,
            {"$match": _recent(rng).of_subscriber},
            {"$sort": NEWEST},
            {"$limit": 5},
            {"$lookup": {"from": MESSAGES, **lookup}},
        )

    def failures() -> Document:
        return aggregate(
            JOBS,
            {"$match": {"error": {"$exists": True}, "updatedAt": {"$gte": _ago(7)}}},
            {"$group": {"_id": "$type", "count": {"$sum": 1}}},
        )

    stuck = {"status": {"$in": ["delayed", "pending"]}, "updatedAt": {"$lt": _ago(3)}}
    return {
        "receipt": (10, receipt),
        "with_messages": (4, with_messages),
        "failures": (1, failures),
        "stuck": (3, lambda: find(JOBS, stuck, {"updatedAt": 1}, 50)),
    }


def commands(rng: Random, total: int = 900) -> list[Document]:
    shapes = _job_shapes(rng) | _message_shapes(rng) | _event_shapes(rng)
    return mix(rng, shapes | _inserts(rng) | _assumed_shapes(rng), total)

"""A service that tests changes to a chess engine: its runs, their games and its event log.

The indexes and shapes follow official-stockfish/fishtest: server/utils/create_indexes.py, and
rundb.py and actiondb.py in server/fishtest. The data, the weights and the shapes in `_upkeep` are
made up.
"""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from random import Random

from bson import ObjectId

from .drawing import Shapes, mix, object_id, weighted, zipf
from .spelling import Document, aggregate, count, count_documents, distinct, find, index, update

RUNS, ACTIONS, GAMES, NETS = "runs", "actions", "pgns", "nns"
RUN_COUNT, ACTION_COUNT, NET_COUNT, USER_COUNT = 40_000, 20_000, 1000, 300
RECENT_RUNS = 1000  # Only these have games and actions, or are unfinished.
START, STEP = datetime(2021, 1, 1), timedelta(hours=1)
END = START + STEP * RUN_COUNT
LONG_TIME_CONTROL, PAGE = 40, 25
ACTION_KINDS = {
    "dead_task": 40,
    "failed_task": 18,
    "new_run": 12,
    "approve_run": 10,
    "stop_run": 6,
    "modify_run": 5,
    "system_event": 4,
    "update_stats": 3,
    "purge_run": 1,
    "block_user": 1,
}
WORDS = [f"term{number}" for number in range(400)]

FINISHED: Document = {"finished": True}
GREEN, YELLOW = {**FINISHED, "is_green": True}, {**FINISHED, "is_yellow": True}
LONG = {**FINISHED, "tc_base": {"$gte": LONG_TIME_CONTROL}}
NOTABLE = {"action": {"$nin": ["system_event", "update_stats", "dead_task"]}}
LATEST, NEWEST = {"last_updated": -1}, {"_id": -1}

_SEARCHED = ("action", "username", "worker", "message", "run", "user", "nn")
INDEXES = {
    RUNS: [
        index("finished", partialFilterExpression={"finished": False}),
        index("finished", "-last_updated", partialFilterExpression=FINISHED),
        index("finished", "-is_green", "-last_updated", partialFilterExpression=GREEN),
        index("finished", "-is_yellow", "-last_updated", partialFilterExpression=YELLOW),
        index("finished", "-last_updated", "-tc_base", partialFilterExpression=LONG),
        index("-args.username", "-last_updated"),
        index("-args.username", "finished", "-last_updated", partialFilterExpression=FINISHED),
    ],
    ACTIONS: [
        index("username", "-_id"),
        index("action", "-_id"),
        index("-_id", "action"),
        index("run_id", "-_id"),
        index(
            *(f"{path}:text" for path in _SEARCHED), "-_id", name="text", default_language="none"
        ),
    ],
    GAMES: [index("-run_id")],
    NETS: [index("-name")],
}

_draw_user, _draw_word = zipf(USER_COUNT, 1.1), zipf(len(WORDS), 1.0)


def _username(rng: Random, age: float = 0) -> str:
    """People come and go, so the busiest differ with `age`, which is 0 now and 1 at the start."""
    return f"dev{(_draw_user(rng) + 3 * int(age * 4)) % USER_COUNT}"


def _run_id(number: int) -> ObjectId:
    return object_id(START + STEP * number, number)


def _recent_run(rng: Random) -> int:
    return RUN_COUNT - 1 - min(int(rng.expovariate(1 / 200)), RECENT_RUNS - 1)


def _seconds(when: datetime) -> float:
    return when.replace(tzinfo=timezone.utc).timestamp()


def _run(rng: Random, number: int) -> Document:
    started, later_runs = START + STEP * number, RUN_COUNT - number
    is_long = rng.random() < 0.22
    finished = later_runs > 300 or rng.random() < later_runs / 300
    outcome, passes = rng.random(), 0.3 if is_long else 0.09
    lasted = timedelta(hours=rng.expovariate(1 / (60 if is_long else 9)))
    updated = min(started + lasted, END) if finished else END
    run: Document = {
        "_id": _run_id(number),
        "args": {
            "username": _username(rng, later_runs / RUN_COUNT),
            "new_tag": WORDS[_draw_word(rng)],
            "priority": rng.choice([0] * 12 + [-1, 1]),
        },
        "start_time": started,
        "last_updated": updated - timedelta(seconds=rng.random() * 600),
        "tc_base": rng.choice([60.0, 60.0, 180.0] if is_long else [5.0, 10.0, 10.0, 20.0]),
        "finished": finished,
        "approved": finished or rng.random() < 0.8,
        "tasks": [
            {"active": not finished and rng.random() < 0.6, "username": _username(rng)}
            for _ in range(rng.randint(0, 4 if is_long else 2))
        ],
    }
    if number > RUN_COUNT // 8:  # The oldest runs predate these flags.
        run["is_green"] = finished and outcome < passes
        run["is_yellow"] = finished and passes <= outcome < passes + 0.07
    if finished and outcome > 0.93:
        run["deleted"] = True
    return run


def _action(rng: Random, number: int) -> Document:
    age = 1 - number / ACTION_COUNT
    when = END - STEP * RECENT_RUNS * age
    kind = weighted(rng, ACTION_KINDS)
    action: Document = {"_id": object_id(when, number), "time": _seconds(when), "action": kind}
    if kind in ("system_event", "update_stats"):
        return action | {"username": "system"}
    if kind.endswith("_task"):  # Those who lend machines are seldom those who write changes.
        lender = f"dev{USER_COUNT - 1 - _draw_user(rng)}"
        action.update(username=lender, worker=f"{lender}-{rng.choice([4, 8, 32])}cores")
    else:
        action["username"] = _username(rng)
    if kind == "block_user":
        action["user"] = f"dev{rng.randrange(USER_COUNT)}"
    else:
        run = RUN_COUNT - 1 - int(RECENT_RUNS * age) - int(rng.expovariate(1 / 10))
        action["run_id"] = str(_run_id(run))
    if kind in ("failed_task", "stop_run", "modify_run", "new_run"):
        action["message"] = " ".join(WORDS[_draw_word(rng)] for _ in range(4))
    return action


def _games(rng: Random) -> list[Document]:
    games: list[Document] = []
    for run in range(RUN_COUNT - RECENT_RUNS, RUN_COUNT):
        for task in range(int(rng.expovariate(1 / 12))):
            name, size = f"{_run_id(run)}-{task}", rng.randint(2000, 90_000)
            games.append({"_id": len(games), "run_id": name, "size": size})
    return games


def _net(rng: Random, number: int) -> Document:
    net = {"_id": number, "name": f"nn-{number * 7919:08x}.nnue", "user": _username(rng)}
    return net | {"is_master": True} if rng.random() < 0.06 else net


def documents(rng: Random) -> dict[str, list[Document]]:
    return {
        RUNS: [_run(rng, number) for number in range(RUN_COUNT)],
        ACTIONS: [_action(rng, number) for number in range(ACTION_COUNT)],
        GAMES: _games(rng),
        NETS: [_net(rng, number) for number in range(NET_COUNT)],
    }


def _page(rng: Random, collection: str, filter: Document, sort: Document) -> Document:
    page = rng.choices([0, 1, 2, 10, 40], [70, 14, 8, 5, 3])[0]
    return find(collection, filter, sort, PAGE, skip=page * PAGE)


def _run_shapes(rng: Random) -> Shapes:
    def page(filter: Document) -> Document:
        return _page(rng, RUNS, filter, LATEST) | {"projection": {"tasks": 0}}

    def mine(filter: Document) -> Document:
        return {**filter, "args.username": _username(rng)}

    def lately() -> Document:
        return {**FINISHED, "last_updated": {"$gte": END - timedelta(days=rng.randint(1, 90))}}

    def tab() -> Document:
        return rng.choice([FINISHED, GREEN, YELLOW, LONG])

    return {
        "run": (30, lambda: find(RUNS, {"_id": _run_id(_recent_run(rng))}, limit=1)),
        "unfinished": (25, lambda: find(RUNS, {"finished": False}, projection={"tasks": 0})),
        "unfinished_ids": (
            10,
            lambda: find(RUNS, {"finished": False}, LATEST, projection={"_id": 1}),
        ),
        "finished": (30, lambda: page(FINISHED)),
        "coloured": (20, lambda: page(rng.choice([GREEN, YELLOW]))),
        "long": (15, lambda: page(LONG)),
        "long_green": (10, lambda: page(LONG | GREEN)),
        "user_runs": (30, lambda: page(mine(FINISHED))),
        "user_filtered": (20, lambda: page(mine(rng.choice([GREEN, YELLOW, LONG])))),
        "tab_count": (12, lambda: count_documents(RUNS, tab())),
        "user_count": (25, lambda: count_documents(RUNS, mine(tab()))),
        "finished_lately": (8, lambda: find(RUNS, lately(), LATEST)),
    }


def _action_shapes(rng: Random) -> Shapes:
    def page(filter: Document) -> Document:
        return _page(rng, ACTIONS, filter, NEWEST)

    def of_kind() -> Document:
        kind = rng.choice([kind for kind in ACTION_KINDS if kind != "update_stats"])
        return {"action": {"$in": [kind, "update_stats"]} if kind == "system_event" else kind}

    def of_user(filter: Document) -> Document:
        return {**filter, "username": _username(rng)}

    def before() -> Document:
        return {**NOTABLE, "time": {"$lte": _seconds(END - STEP * rng.randrange(RECENT_RUNS // 2))}}

    return {
        "events": (15, lambda: page(NOTABLE)),
        "events_of_kind": (15, lambda: page(of_kind())),
        "events_of_user": (20, lambda: page(of_user(rng.choice([NOTABLE, of_kind()])))),
        "events_of_run": (15, lambda: page({**NOTABLE, "run_id": str(_run_id(_recent_run(rng)))})),
        "events_before": (8, lambda: page(before())),
        "events_search": (
            10,
            lambda: page({**NOTABLE, "$text": {"$search": WORDS[_draw_word(rng)]}}),
        ),
        "events_count": (
            15,
            lambda: count_documents(
                ACTIONS, rng.choice([NOTABLE, of_kind(), of_user(NOTABLE)]), 5000
            ),
        ),
    }


def _file_shapes(rng: Random) -> Shapes:
    def games_size() -> Document:
        return aggregate(
            GAMES,
            {"$match": {"run_id": {"$regex": rf"^{_run_id(_recent_run(rng))}-\d+"}}},
            {"$project": {"size": 1, "_id": 0}},
            {"$group": {"_id": None, "bytes": {"$sum": "$size"}}},
        )

    def nets() -> Document:
        by_user = {"user": {"$regex": f".*{_username(rng)}.*", "$options": "i"}}
        return _page(rng, NETS, rng.choice([by_user, {"is_master": True}]), NEWEST)

    return {"games_size": (12, games_size), "nets": (8, nets)}


def _upkeep(rng: Random) -> Shapes:
    """What an operator might run by hand, which the indexes were not made for."""

    def authors() -> Document:
        since = END - timedelta(days=rng.randint(30, 365))
        return distinct(RUNS, "args.username", {**GREEN, "last_updated": {"$gte": since}})

    def involving() -> Document:
        user = _username(rng)
        lent = {"finished": False, "tasks": {"$elemMatch": {"active": True, "username": user}}}
        return find(RUNS, {"$or": [{"args.username": user}, lent]}, LATEST, PAGE)

    def demote() -> Document:
        filter = {"finished": False, "args.username": _username(rng)}
        return update(RUNS, filter, {"$set": {"args.priority": -1}}, multi=True)

    def team() -> Document:
        users = sorted({_username(rng) for _ in range(4)})
        return find(RUNS, {**FINISHED, "args.username": {"$in": users}}, LATEST, PAGE)

    return {
        "authors": (5, authors),
        "event_kinds": (3, lambda: distinct(ACTIONS, "action", {})),
        "involving": (6, involving),
        "demote": (8, demote),
        "team": (6, team),
        "all_of_user": (5, lambda: count(RUNS, {"args.username": _username(rng)})),
    }


def commands(rng: Random, total: int = 900) -> list[Document]:
    return mix(
        rng, _run_shapes(rng) | _action_shapes(rng) | _file_shapes(rng) | _upkeep(rng), total
    )

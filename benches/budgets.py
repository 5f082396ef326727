"""Holds advice for a budget against the best known indexes, both built and replayed on a server."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database

import keywise as kw
from tools import servers

from .indexsets import BEST_FOLDER, BUDGETS, IndexSet, recorded_sets
from .replay import Built, Replay, Testbed
from .timing import Row
from .workloads import ALL_WORKLOADS

NAMES = [name for name in ALL_WORKLOADS if (BEST_FOLDER / f"{name}.json").exists()]
LOG_SEED = 2  # Not the replay's, so that advice is judged on values that it has not seen.
READS_TARGET, BYTES_TARGET, ESTIMATE_TARGET, EXTRA_INDEXES_TARGET = 1.25, 3, 2, 3
# A shape is worse only past both of these, as a few keys beside a few documents are no harm.
WORSE_RATIO, WORSE_READS = 1.1, 100


@dataclass(frozen=True)
class Evidence:
    """What the advisor is given."""

    log: kw.Workload
    stats: kw.Stats | None


@dataclass(frozen=True)
class Outcome:
    """The advice for one budget and the best known set, replayed with the same commands."""

    name: str
    budget: str
    advice: kw.Advice
    advised: Replay
    best: Replay
    unindexed: dict[str, int]
    """By shape, the recorded reads with no index."""

    @property
    def title(self) -> str:
        limit = BUDGETS[self.budget]
        return f"`{self.name}`, with " + (f"{limit} indexes" if limit else "no budget")

    @property
    def reads_ratio(self) -> float:
        return self.advised.reads / self.best.reads

    @property
    def compared_reads(self) -> str:
        return f"{self.reads_ratio:.2f} times ({self.advised.reads:,} against {self.best.reads:,})"

    @property
    def bytes_ratio(self) -> float:
        return self.advised.bytes / self.best.bytes

    @property
    def most_indexes(self) -> int:
        return BUDGETS[self.budget] or len(self.best.indexes) + EXTRA_INDEXES_TARGET

    @property
    def estimated_bytes(self) -> int:
        return sum(index.bytes for index in self.advice.create)

    @property
    def worse_shapes(self) -> list[str]:
        return [
            shape
            for shape, reads in self.advised.by_shape.items()
            if reads > WORSE_RATIO * self.unindexed[shape] + WORSE_READS
        ]


def gather(testbed: Testbed, log_only: bool = False, seed: int = LOG_SEED) -> Evidence:
    log = kw.Workload(namespace=testbed.db.name)
    log.add([testbed.log(testbed.commands(seed))])
    if log_only:
        return Evidence(log, None)
    testbed.load()
    return Evidence(log, kw.analyze(testbed.db))


def judge(testbed: Testbed, name: str, budget: str, evidence: Evidence) -> Outcome:
    advice = kw.advise(evidence.log, stats=evidence.stats, max_indexes=BUDGETS[budget])
    recorded, commands = recorded_sets(name), testbed.commands()
    advised = testbed.replay(advised_indexes(advice), commands)
    best = testbed.replay(recorded[budget].indexes, commands)
    return Outcome(name, budget, advice, advised, best, recorded["none"].by_shape)


def advised_indexes(advice: kw.Advice) -> IndexSet:
    indexes: IndexSet = {}
    for index in advice.create:
        _, _, collection = index.namespace.partition(".")
        specification = {"key": index.key, "name": index.name, **index.options}
        indexes.setdefault(collection, []).append(specification)
    return indexes


def outcomes(
    db: Database[Any], name: str, log_only: bool = False, seed: int = LOG_SEED
) -> Iterator[Outcome]:
    """One for each budget. The database is replaced, and dropped at the end."""
    with Testbed(db, ALL_WORKLOADS[name]) as testbed:
        evidence = gather(testbed, log_only, seed)
        for budget in BUDGETS:
            yield judge(testbed, name, budget, evidence)


def rows(outcome: Outcome) -> Iterator[Row]:
    """One for each target, so a test can assert that every row `is_met`."""
    advised, best = outcome.advised, outcome.best
    beside = "the best known set"
    yield Row(
        f"Reads of the advice for {outcome.title}",
        beside,
        outcome.compared_reads,
        str(READS_TARGET),
        outcome.reads_ratio <= READS_TARGET,
    )
    yield Row(
        "Its indexes",
        beside,
        f"{len(advised.indexes)} against {len(best.indexes)}",
        str(outcome.most_indexes),
        len(advised.indexes) <= outcome.most_indexes,
    )
    yield Row(
        "Their size",
        beside,
        f"{outcome.bytes_ratio:.2f} times ({advised.bytes:,} bytes against {best.bytes:,})",
        str(BYTES_TARGET),
        outcome.bytes_ratio <= BYTES_TARGET,
    )
    yield _estimate_row(outcome.estimated_bytes, advised.bytes)
    idle = [index.specification["name"] for index in advised.idle]
    yield Row("Idle indexes", "", ", ".join(idle) or "none", "none", not idle)
    worse = outcome.worse_shapes
    yield Row("Shapes that read more", "no index", ", ".join(worse) or "none", "none", not worse)


def _estimate_row(estimated: int, real: int) -> Row:
    ratio = estimated / real
    return Row(
        "Their estimated size",
        "the real one",
        f"{ratio:.2f} times ({estimated:,} bytes)",
        f"within {ESTIMATE_TARGET}",
        1 / ESTIMATE_TARGET <= ratio <= ESTIMATE_TARGET,
    )


def log_only_row(outcome: Outcome) -> Row:
    """Advice from a log alone rests on guesses, so it is measured and has no target."""
    counts = (
        f"{len(outcome.advised.indexes)} indexes, {len(outcome.advised.idle)} idle, "
        f"{len(outcome.worse_shapes)} shapes worse"
    )
    work = f"Reads from a log alone for {outcome.title}"
    return Row(work, "the best known set", f"{outcome.compared_reads}; {counts}", "", True)


def details(outcome: Outcome) -> Iterator[str]:
    """Both sets, and each shape's reads, with the shapes that lose most to the best set first."""
    advised, best = outcome.advised, outcome.best
    reads = outcome.advice.reads
    yield f"  The advice expects its log's reads to go from {reads.before:,} to {reads.after:,}."
    built = {(index.collection, index.specification["name"]): index for index in advised.indexes}
    for index in outcome.advice.create:
        _, _, collection = index.namespace.partition(".")
        estimates = f"estimated: {index.bytes} bytes, saves {index.saves}"
        yield f"  advised  {_described(built[collection, index.name])} ({estimates})"
    for each in best.indexes:
        yield f"  best     {_described(each)}"

    def loss(shape: str) -> int:
        return advised.by_shape[shape] - best.by_shape[shape]

    yield f"  {'shape':<24}{'advised':>12}{'best':>12}{'no index':>12}"
    for shape in sorted(advised.by_shape, key=loss, reverse=True):
        figures = advised.by_shape[shape], best.by_shape[shape], outcome.unindexed[shape]
        yield f"  {shape:<24}" + "".join(f"{figure:>12,}" for figure in figures)


def _described(index: Built) -> str:
    shown = {option: value for option, value in index.specification.items() if option != "name"}
    return f"{index.collection} {kw.to_shell(shown)}: {index.bytes} bytes, {index.uses} uses"


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    for name in NAMES:
        for outcome in outcomes(db.client[f"budgets_{name}"], name):
            yield from rows(outcome)
    for name in NAMES:
        for outcome in outcomes(db.client[f"budgets_{name}"], name, log_only=True):
            yield log_only_row(outcome)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches.budgets", description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=NAMES)
    parser.add_argument("--log-only", action="store_true", help="advise with no statistics")
    parser.add_argument("--shapes", action="store_true", help="show each shape and each index")
    parser.add_argument("--seed", type=int, default=LOG_SEED, help="of the logged commands")
    parser.add_argument(
        "--uri",
        help="a server that logs to a file on this machine, where the database budgets_WORKLOAD "
        "is replaced and dropped; default: a private server",
    )
    return parser.parse_args()


def main() -> None:
    args = _arguments()
    with ExitStack() as stack:
        uri = args.uri or stack.enter_context(servers.standalone()).uri
        client: MongoClient[Any] = stack.enter_context(MongoClient(uri))
        for name in args.workloads:
            for outcome in outcomes(client[f"budgets_{name}"], name, args.log_only, args.seed):
                for row in rows(outcome):
                    missed = "" if row.is_met else ", missed"
                    print(f"{row.work}: {row.measured} (target {row.target}{missed})")
                if args.shapes:
                    print("\n".join(details(outcome)))
                print(flush=True)


if __name__ == "__main__":
    main()

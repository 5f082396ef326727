"""Compares the planner's estimates with what a server really reads."""

from __future__ import annotations

import argparse
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pymongo import MongoClient
from pymongo.database import Database

import keywise as kw
from tools import servers

from .measured import Measured, is_loaded, load, measure_all, reads_with
from .timing import Row
from .workloads import WORKLOADS

SAMPLE, SEED, TOTAL = 2000, 1, 900
FEW_READS = 20  # No more than this is not judged, and it is added to both sides of a ratio.
NEARLY_AS_GOOD = 1.2
MEDIAN_TARGET, P90_TARGET, WINNERS_TARGET = 1.3, 2.5, 0.9


@dataclass(frozen=True)
class Comparison:
    """One command's real figures, beside those of the predicted winner."""

    real: Measured
    indexes: frozenset[str]
    keys_examined: float
    docs_examined: float
    blocking_sort: bool
    has_right_winner: bool

    @property
    def ratio(self) -> float:
        estimated = self.keys_examined + self.docs_examined + FEW_READS
        real = self.real.reads + FEW_READS
        return max(estimated, real) / min(estimated, real)


@dataclass(frozen=True)
class Accuracy:
    median: float
    p90: float
    right_winners: float


def compare(
    db: Database[Any], measured: list[Measured], stats: kw.Stats | None = None
) -> list[Comparison]:
    if stats is None:
        stats = kw.analyze(db, sample=SAMPLE)
    comparisons = []
    for real in measured:
        winner = kw.predict(None, kw.parse_query(real.command), stats=stats).winner
        assert winner is not None, real.command
        keys, documents = winner.keys_examined, winner.docs_examined
        assert keys is not None and documents is not None, real.command
        indexes = frozenset(winner.indexes)
        is_right = _is_right_winner(db, real, indexes)
        comparisons.append(
            Comparison(real, indexes, keys, documents, winner.blocking_sort, is_right)
        )
    return comparisons


def _is_right_winner(db: Database[Any], real: Measured, indexes: frozenset[str]) -> bool:
    if indexes == real.indexes:
        return True
    reads = reads_with(db, real, indexes)
    return reads is not None and reads <= NEARLY_AS_GOOD * real.reads


def summarize(comparisons: list[Comparison]) -> Accuracy:
    ratios = sorted(each.ratio for each in comparisons if each.real.reads > FEW_READS) or [1.0]
    return Accuracy(
        median=statistics.median(ratios),
        p90=ratios[math.ceil(0.9 * len(ratios)) - 1],
        right_winners=statistics.fmean(each.has_right_winner for each in comparisons),
    )


def rows(name: str, accuracy: Accuracy) -> Iterator[Row]:
    for figure, ratio, target in (
        ("median", accuracy.median, MEDIAN_TARGET),
        ("90th percentile", accuracy.p90, P90_TARGET),
    ):
        work, measured = f"Estimated reads on `{name}`, {figure}", f"off by {ratio:.2f} times"
        yield Row(work, "`executionStats`", measured, str(target), ratio <= target)
    yield Row(
        f"Predicted winners on `{name}`",
        "the server's choice",
        f"{accuracy.right_winners:.1%} as good",
        f"{WINNERS_TARGET:.0%}",
        accuracy.right_winners >= WINNERS_TARGET,
    )


def worst_shapes(comparisons: list[Comparison], count: int) -> Iterator[str]:
    """The shapes with the most commands that miss a target, each with its worst command."""

    def misses(each: Comparison) -> bool:
        is_far_off = each.real.reads > FEW_READS and each.ratio > P90_TARGET
        return is_far_off or not each.has_right_winner

    def badness(shape: list[Comparison]) -> tuple[int, float]:
        return sum(map(misses, shape)), summarize(shape).p90

    shapes = defaultdict(list)
    for each in comparisons:
        shapes[each.real.shape].append(each)
    for shape in sorted(shapes.values(), key=badness, reverse=True)[:count]:
        accuracy = summarize(shape)
        worst = max(shape, key=lambda each: (misses(each), each.ratio))
        yield (
            f"{worst.real.shape}: {len(shape)} commands, median {accuracy.median:.2f}, "
            f"90th percentile {accuracy.p90:.2f}, winners {accuracy.right_winners:.0%}\n"
            f"  command    {kw.to_shell(worst.real.command)}\n"
            f"  real       {_described(worst.real)}\n"
            f"  predicted  {_described(worst)}"
        )


def _described(plan: Measured | Comparison) -> str:
    scan = " and ".join(sorted(plan.indexes)) or "a collection scan"
    sort = ", then a sort" if plan.blocking_sort else ""
    return f"{scan}{sort}: {plan.keys_examined:,.0f} keys, {plan.docs_examined:,.0f} documents"


def compare_workload(
    client: MongoClient[Any], name: str, seed: int = SEED, total: int = TOTAL, keep: bool = False
) -> list[Comparison]:
    db, workload = client[f"accuracy_{name}_{seed}"], WORKLOADS[name]
    try:
        if not (keep and is_loaded(db, workload)):
            load(db, workload, seed)
        return compare(db, measure_all(db, workload, seed, total))
    finally:
        if not keep:
            client.drop_database(db.name)


def run(db: Database[Any], uri: str) -> Iterator[Row]:
    for name in WORKLOADS:
        yield from rows(name, summarize(compare_workload(db.client, name)))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches.accuracy", description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--total", type=int, default=TOTAL, help="about how many commands")
    parser.add_argument("--worst", type=int, default=0, metavar="N", help="show the N worst shapes")
    parser.add_argument("--uri", help="default: a private server")
    parser.add_argument(
        "--keep",
        action="store_true",
        help="reuse and keep the database accuracy_WORKLOAD_SEED, which is otherwise dropped",
    )
    args = parser.parse_args()
    if args.keep and not args.uri:
        parser.error("--keep needs --uri")
    return args


def main() -> None:
    args = _arguments()
    with ExitStack() as stack:
        uri = args.uri or stack.enter_context(servers.standalone()).uri
        client: MongoClient[Any] = stack.enter_context(MongoClient(uri))
        for name in args.workloads:
            comparisons = compare_workload(client, name, args.seed, args.total, args.keep)
            for row in rows(name, summarize(comparisons)):
                missed = "" if row.is_met else ", missed"
                print(f"{row.work}: {row.measured} (target {row.target}{missed})")
            for shape in worst_shapes(comparisons, args.worst):
                print(shape)


if __name__ == "__main__":
    main()

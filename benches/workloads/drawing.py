"""Random draws that the workloads share."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timezone
from itertools import accumulate
from random import Random

from bson import ObjectId

from .spelling import Document

Shapes = dict[str, tuple[int, Callable[[], Document]]]
"""By name, a shape's weight and what makes one command of it."""


def zipf(size: int, exponent: float) -> Callable[[Random], int]:
    """Draws a number below `size`. The lower it is, the more often it comes."""
    weights = list(accumulate(1 / (rank + 1) ** exponent for rank in range(size)))
    return lambda rng: rng.choices(range(size), cum_weights=weights)[0]


def weighted(rng: Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def object_id(made: datetime, number: int) -> ObjectId:
    return ObjectId(f"{int(made.replace(tzinfo=timezone.utc).timestamp()):08x}{number:016x}")


def mix(rng: Random, shapes: Shapes, total: int) -> list[Document]:
    """About `total` shuffled commands, in proportion to the weights, with every shape there."""
    scale = total / sum(weight for weight, _ in shapes.values())
    names = []
    for name, (weight, _) in shapes.items():
        names += [name] * max(1, round(weight * scale))
    rng.shuffle(names)
    return [{**shapes[name][1](), "comment": name} for name in names]

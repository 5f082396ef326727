"""Applications' queries and indexes, over generated data that is skewed and correlated.

Tune the cost model on `chat` only. The others show how it does on what it has not met.
"""

from __future__ import annotations

from random import Random
from typing import Protocol

from . import chat, chess, hospitality, notifier, shop
from .spelling import Document


class Workload(Protocol):
    INDEXES: dict[str, list[Document]]

    def documents(self, rng: Random) -> dict[str, list[Document]]:
        """The documents of each collection."""

    def commands(self, rng: Random, total: int) -> list[Document]:
        """About `total` commands, for the documents of any seed. A `comment` names each's shape."""


WORKLOADS: dict[str, Workload] = {"chat": chat, "chess": chess, "hospitality": hospitality}
"""Those that the planner's estimates are held to."""
ALL_WORKLOADS: dict[str, Workload] = {**WORKLOADS, "notifier": notifier, "shop": shop}
"""Those that advice is held to. Nothing is tuned on the last two."""

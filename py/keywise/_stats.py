"""What a collection's data looks like, for estimates with no server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ._core import Core, core, core_of
from ._files import FilePath, naming, read_text, write_private
from ._job import (
    AnyCollection,
    AnyDatabase,
    Live,
    OnProgress,
    Session,
    blocking,
    on_collection,
    on_database,
)
from ._job.target import is_target
from ._reports import Finding, findings
from ._workload import Workload

if TYPE_CHECKING:
    from . import _wire

__all__ = ["Stats", "analyze"]


class Stats:
    """A random sample of a collection, or of each in a database, with their sizes and indexes.

    It holds values from the sampled documents, and prints none of them. `analyze` makes one.
    """

    _core: Core

    def __init__(self) -> None:
        raise TypeError("statistics come from keywise.analyze, Stats.load or Stats.from_json")

    @classmethod
    def _of(cls, handle: Core) -> Stats:
        stats = cls.__new__(cls)
        stats._core = handle
        return stats

    @classmethod
    def from_json(cls, text: str) -> Stats:
        """Opens what `to_json` wrote."""
        return cls._of(core("stats.open", json=text))

    @classmethod
    def load(cls, path: FilePath) -> Stats:
        """Opens a file that `save` or `keywise analyze` wrote."""
        with naming(path):
            return cls.from_json(read_text(path))

    def to_json(self) -> str:
        """The statistics, with the sampled values in them. Every later release opens this."""
        return self._core("stats.to_json")

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes a file that only its owner can read. It replaces one only with `force`."""
        write_private(path, self.to_json() + "\n", replace=force)

    @cached_property
    def _facts(self) -> _wire.StatsFacts:
        return self._core("stats.describe")

    @property
    def database(self) -> str:
        return self._facts["database"]

    @property
    def collections(self) -> list[str]:
        """The names of the collections that were sampled."""
        return list(self._facts["collections"])

    @property
    def count(self) -> int:
        """How many documents the collections held, in all."""
        return int(self._facts["count"])

    @property
    def sample_size(self) -> int:
        """How many documents were sampled, in all."""
        return int(self._facts["sample_size"])

    @property
    def findings(self) -> list[Finding]:
        """That the statistics hold users' values, and what they lack."""
        return findings(self._facts["findings"])

    def __getitem__(self, collection: str) -> Stats:
        return self._of(self._core("stats.get", collection=collection))

    def __contains__(self, collection: object) -> bool:
        return collection in self._facts["collections"]

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts["collections"])

    def __len__(self) -> int:
        return len(self._facts["collections"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Stats.from_json, (self.to_json(),)

    def __str__(self) -> str:
        return self._facts["text"]

    def __repr__(self) -> str:
        return f"<Stats of {self.sample_size} in {self.count} documents of {self.database}>"


def informed(workload: Workload, stats: Stats | Sequence[Stats] | None) -> Core:
    """The core's side of a workload, for an operation that is also to use these statistics."""
    subject = core_of(workload, Workload)
    if stats is not None:
        for each in stats if isinstance(stats, list | tuple) else [stats]:
            subject = subject.with_stats(core_of(each, Stats))
    return subject


@blocking
def analyze(
    coll_or_db: AnyCollection | AnyDatabase,
    sample: int = 10_000,
    *,
    workload: Workload | None = None,
    paths: Sequence[str] | None = None,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Live[Stats]:
    """Takes `sample` random documents from a collection, or from each in a database.

    `workload` keeps only the collections that it reads, and the paths that its filters and sorts
    or their indexes use. `paths` keeps only those and `_id`, or adds them to a workload's.
    """
    target: Any = coll_or_db
    on_target = on_database if is_target(target, "Database") else on_collection
    if workload is None:
        job = on_target(core, target, session)("stats.analyze", sample=sample, paths=paths)
    else:
        start = on_target(core_of(workload, Workload), target, session)
        job = start("stats.analyze_workload", sample=sample, paths=paths)
    return job.watched(progress).then(Stats.from_json)

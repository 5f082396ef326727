"""Fails the queries of a test run that no index would serve."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._advise import Existing, sources_in
from ._core import Core, Document, core
from ._errors import KeywiseError
from ._files import FilePath, naming, read_exactly
from ._job import AnyDatabase, Live, OnProgress, Session, on_database
from ._reports import Finding, Report, report
from ._stats import Stats, informed
from ._workload import ReadCounts, Workload

if TYPE_CHECKING:
    from . import _wire

__all__ = ["BaselineEntry", "Checked", "Unserved", "check"]


@dataclass(frozen=True)
class Unserved:
    """A shape that no index serves, and the `indexes` that would, with their mongosh `commands`."""

    namespace: str
    collection: str
    shape: str
    code: str
    message: str
    hint: str | None
    indexes: list[Document]
    commands: list[str]
    runs: int
    line: int | None
    reason: str | None


@dataclass(frozen=True)
class BaselineEntry:
    """One line of a baseline."""

    collection: str
    shape: str


@dataclass(frozen=True)
class Checked(Report):
    """The verdict on a log. It passes if `unserved` is empty, and holds no value from a query."""

    unserved: list[Unserved]
    accepted: list[Unserved]
    stale: list[BaselineEntry]
    shapes: int
    read: ReadCounts
    findings: list[Finding]

    def to_junit(self) -> str:
        """JUnit XML, with a failed test for each shape to fix."""
        return self._form("junit")

    def to_github(self) -> str:
        """The workflow commands that GitHub Actions shows as annotations."""
        return self._form("github")

    def to_baseline(self) -> str:
        """The baseline's text, with the unserved shapes added and the stale entries removed."""
        return self._form("baseline")

    def _form(self, name: str) -> str:
        if name not in vars(self):
            raise KeywiseError("a copy of a verdict does not have this form")
        return str(vars(self)[name])


def _checked(reply: _wire.Checked) -> Checked:
    return report(
        Checked,
        reply,
        unserved=[Unserved(**shape) for shape in reply["unserved"]],
        accepted=[Unserved(**shape) for shape in reply["accepted"]],
        stale=[BaselineEntry(**entry) for entry in reply["stale"]],
        read=ReadCounts(**reply["read"]),
    )


class _LogInOrder(Workload):
    _is_in_order = True


def read_baseline(path: FilePath) -> str:
    with naming(path):
        text = read_exactly(path)
        core("gate.check_baseline", baseline=text)
    return text


def read_log(paths: FilePath | Sequence[FilePath], **options: Any) -> Workload:
    return _LogInOrder.from_log(*(paths if isinstance(paths, list | tuple) else [paths]), **options)


def offline(log: Core, options: _wire.GateOptions) -> Checked:
    return _checked(log("gate.check", **options))


def on_server(
    log: Core,
    options: _wire.GateOptions,
    db: AnyDatabase,
    session: Session | None = None,
    *,
    everywhere: bool = False,
) -> Live[Checked]:
    start = on_database(log, db, session)
    return start("gate.check_on_server", options=options, everywhere=everywhere).then(_checked)


def check(
    logs: FilePath | Sequence[FilePath],
    db: Any = None,
    *,
    indexes: Existing | None = None,
    stats: Stats | Sequence[Stats] | None = None,
    baseline: FilePath | None = None,
    shard_keys: Mapping[str, Any] | None = None,
    namespace: str | Sequence[str] | None = None,
    version: str | None = None,
    progress: OnProgress | None = None,
    session: Session | None = None,
) -> Any:
    """Judges each query in a server's log of a test run, and gives a `Checked`.

    A collection has the indexes that the log had built when the query ran, unless `indexes` or `db`
    has that collection. With an async `db`, await the result.
    """
    options: _wire.GateOptions = {
        "baseline": None if baseline is None else read_baseline(baseline),
        "existing": sources_in(indexes),
        "shard_keys": shard_keys,
        "version": version,
    }
    log = informed(read_log(logs, namespace=namespace, progress=progress), stats)
    return (
        offline(log, options) if db is None else on_server(log, options, db, session).run_either()
    )


async def check_async(
    logs: FilePath | Sequence[FilePath],
    db: Any = None,
    *,
    session: Session | None = None,
    **options: Any,
) -> Checked:
    """`keywise.check` for an async database."""
    started = check(logs, db, session=session, **options)
    checked: Checked = started if isinstance(started, Checked) else await started
    return checked

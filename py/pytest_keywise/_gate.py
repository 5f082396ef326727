"""Turns what the listener heard into failures, and into the summary of a run."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from bson import json_util

from keywise import KeywiseError, Stats, Workload
from keywise._core import core
from keywise._files import replace_text
from keywise._gate import read_baseline
from keywise._stats import informed

from ._listener import Heard, listener

if TYPE_CHECKING:
    from keywise import _wire

_FOUND = pytest.StashKey[list[Heard]]()
_NARROWING_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_WHAT_TO_DO = "Add the index, or mark the test with @pytest.mark.keywise_allow."


def _is_allowed(item: pytest.Item, query: Heard) -> bool:
    shape = query.text.partition("\n")[0]
    return any(
        not marker.args or any(text in shape for text in marker.args)
        for marker in item.iter_markers("keywise_allow")
    )


def _path(config: pytest.Config, name: str) -> Path | None:
    """A flag's path starts from where pytest was run, and a setting's from its file's folder."""
    if flag := config.getoption(name):
        return config.invocation_params.dir / str(flag)
    return config.rootpath / setting if (setting := config.getini(name)) else None


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._updates = config.option.keywise_update_baseline
        self._fails = not config.option.keywise_report and not self._updates
        self._baseline_path = _path(config, "keywise_baseline")
        self._listener = listener()
        try:
            self._baseline = self._read_baseline()
            stats = Stats.load(path) if (path := _path(config, "keywise_stats")) else None
            keys = [given.partition("=") for given in config.getini("keywise_shard_keys")]
            shard_keys = {collection.strip(): key for collection, _, key in keys}
            carrier = informed(Workload(), stats)
            self._listener.watch = carrier(
                "gate.watch", baseline=self._baseline, shard_keys=shard_keys
            )
        except KeywiseError as error:
            raise pytest.UsageError(f"keywise: [{error.code}] {error}") from None
        self._tests: dict[str, list[str]] = {}
        self._heard: list[Heard] = []
        self._have_all_run = True
        self._settled: _wire.Settled = {"stale": [], "commands": [], "baseline": ""}

    def _read_baseline(self) -> str | None:
        path = self._baseline_path
        if self._updates and path is None:
            raise KeywiseError("--keywise-update-baseline needs --keywise-baseline FILE")
        return (
            None if path is None or (self._updates and not path.exists()) else read_baseline(path)
        )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        heard: list[Heard] = []
        self._listener.heard = heard
        try:
            yield
        finally:
            self._listener.heard = None
            found = {query.text: query for query in heard if not _is_allowed(item, query)}
            item.stash[_FOUND] = list(found.values())
        failing = [text for text, query in found.items() if not query.is_accepted]
        if failing and self._fails:
            pytest.fail(
                "\n\n".join(["No index serves this:", *failing, _WHAT_TO_DO]), pytrace=False
            )

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call":
            # As plain data on the report, which xdist carries from a worker to the summary.
            vars(report)["keywise"] = [vars(query) for query in item.stash.get(_FOUND, [])]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        heard = [Heard(**query) for query in getattr(report, "keywise", ())]
        self._heard += heard
        failing = [query for query in heard if not query.is_accepted]
        for query in failing:
            self._tests.setdefault(query.text, []).append(report.nodeid)
        # A test that was skipped or broke off may not have sent all its queries.
        self._have_all_run &= report.passed or bool(failing and self._fails)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._have_all_run &= report.passed

    def _is_complete(self, status: int) -> bool:
        """Whether every test of the project ran, so that an entry which none met is stale."""
        config = self._config
        is_narrowed = any(getattr(config.option, name, None) for name in _NARROWING_OPTIONS)
        names_paths = config.args_source == pytest.Config.ArgsSource.ARGS
        has_ended = status == pytest.ExitCode.OK or (
            status == pytest.ExitCode.TESTS_FAILED and not config.option.maxfail
        )
        is_real = not config.option.collectonly
        return self._have_all_run and has_ended and is_real and not (is_narrowed or names_paths)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        entries = {query.entry for query in self._heard if query.entry}
        heard = [json_util.loads(entry) for entry in sorted(entries)]
        is_complete = self._is_complete(exitstatus)
        settled = core("gate.settle", baseline=self._baseline, heard=heard, is_complete=is_complete)
        self._settled = settled
        is_worker = hasattr(self._config, "workerinput")
        if self._updates and self._baseline_path and not is_worker:
            replace_text(self._baseline_path, settled["baseline"])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        write = terminalreporter.write_line
        terminalreporter.section("keywise")
        if not self._tests:
            beyond = " beyond the baseline" if self._heard else ""
            write(f"No test sent an unindexed query{beyond}.")
        for text, tests in self._tests.items():
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            write(f"{text}\n    in {tests[0]}{others}")
        if commands := self._settled["commands"]:
            write("\n  ".join(["\nThe fewest indexes that serve them:", *commands]))
        if entries := self._settled["stale"]:
            stale = [f"{entry['collection']}: {entry['shape']}" for entry in entries]
            write("\n  ".join(["\nStale in the baseline, as no test needs them:", *stale]))
        if self._updates and self._baseline_path:
            write(f"\n{os.path.relpath(self._baseline_path)} is updated.")

    def pytest_unconfigure(self) -> None:
        self._listener.close()

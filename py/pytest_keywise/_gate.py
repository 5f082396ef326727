"""Turns what the listener heard into failures, and into the summary of a run."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import Any

import pytest

from keywise import Workload, advise, to_shell

from ._listener import Unserved, listener

_FOUND = pytest.StashKey[list[Unserved]]()


def _is_allowed(item: pytest.Item, query: Unserved) -> bool:
    shape = query.text.partition("\n")[0]
    return any(
        not marker.args or any(text in shape for text in marker.args)
        for marker in item.iter_markers("keywise_allow")
    )


class Gate:
    def __init__(self, *, fails: bool) -> None:
        self._fails = fails
        self._listener = listener()
        self._tests: dict[str, list[str]] = {}
        self._entries: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        heard: list[Unserved] = []
        self._listener.heard = heard
        try:
            yield
        finally:
            self._listener.heard = None
            found = {query.text: query for query in heard if not _is_allowed(item, query)}
            item.stash[_FOUND] = list(found.values())
        if found and self._fails:
            advice = "Add the index, or mark the test with @pytest.mark.keywise_allow."
            pytest.fail("\n\n".join(["No index serves this:", *found, advice]), pytrace=False)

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
        for query in getattr(report, "keywise", ()):
            self._tests.setdefault(query["text"], []).append(report.nodeid)
            self._entries += filter(None, [query["entry"]])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        write = terminalreporter.write_line
        terminalreporter.section("keywise")
        if not self._tests:
            write("No test sent an unindexed query.")
        for text, tests in self._tests.items():
            others = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
            write(f"{text}\n    in {tests[0]}{others}")
        workload = Workload()
        workload.add(["\n".join(self._entries).encode()])
        if create := advise(workload).create:
            write("\nThe fewest indexes that serve them:")
        for index in create:
            collection = json.dumps(index.namespace.partition(".")[2])
            arguments = ", ".join(map(to_shell, filter(None, [index.key, index.options])))
            write(f"  db.getCollection({collection}).createIndex({arguments})")

    def pytest_unconfigure(self) -> None:
        self._listener.close()

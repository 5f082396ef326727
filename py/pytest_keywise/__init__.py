"""`pytest --keywise`: fails a test that sends a query which no index would serve.

pytest imports this on every run. It stands outside the `keywise` package and imports nothing of it
until the flag is given.
"""

from __future__ import annotations

import argparse

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("keywise")
    group.addoption("--keywise", action="store_true", help="fail tests that send unindexed queries")
    group.addoption("--keywise-report", action="store_true", help="list those, and fail no test")


def _is_on(options: argparse.Namespace) -> bool:
    return bool(getattr(options, "keywise", False) or getattr(options, "keywise_report", False))


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A listener hears only the clients that are made after it, and a conftest may make one.
    if _is_on(early_config.known_args_namespace):
        from ._listener import listener

        listener()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "keywise_allow(*texts, reason=None): let this test send unindexed queries, "
        "or only those whose report holds one of the texts",
    )
    if _is_on(config.option):
        from ._gate import Gate

        config.pluginmanager.register(Gate(fails=not config.option.keywise_report))

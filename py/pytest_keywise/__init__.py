"""`pytest --keywise`: fails a test that sends a query which no index would serve.

pytest imports this on every run. It stands outside the `keywise` package and imports nothing of it
until the flag is given.
"""

from __future__ import annotations

import argparse

import pytest

_FILES = {
    "baseline": "the file of unindexed shapes that are accepted",
    "stats": "production's statistics, to judge by what a query would read there",
}
_FLAGS = (
    "keywise",
    "keywise_report",
    "keywise_baseline",
    "keywise_stats",
    "keywise_update_baseline",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("keywise")
    group.addoption("--keywise", action="store_true", help="fail tests that send unindexed queries")
    group.addoption("--keywise-report", action="store_true", help="list those, and fail no test")
    for name, about in _FILES.items():
        group.addoption(f"--keywise-{name}", metavar="FILE", help=about)
        parser.addini(f"keywise_{name}", about)
    group.addoption(
        "--keywise-update-baseline", action="store_true", help="accept what the tests send now"
    )
    parser.addini(
        "keywise_shard_keys", "COLLECTION=KEY lines, to fail what goes to every shard", "linelist"
    )


def _is_on(options: argparse.Namespace) -> bool:
    return any(getattr(options, flag, None) for flag in _FLAGS)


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

        config.pluginmanager.register(Gate(config))

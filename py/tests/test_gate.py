import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from checks import version

SUITE = Path(__file__).with_name("gated")


def run(uri, *arguments):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--confcutdir=.",
        "-rA",
        "--strict-markers",
        *arguments,
    ]
    env = os.environ | {"MONGODB_URI": uri}
    return subprocess.run(command, cwd=SUITE, env=env, capture_output=True, text=True).stdout


def outcomes(printed):
    return {
        name: outcome
        for outcome, name in re.findall(r"^(PASSED|FAILED|ERROR) \S*::(\S+)", printed, re.M)
    }


def test_every_unindexed_kind_fails_and_no_indexed_one_under_xdist(uri):
    printed = run(uri, "suite.py", "--keywise", "-n2")
    found = outcomes(printed)
    assert len(found) > 40
    assert found == {name: "FAILED" if "bad" in name else "PASSED" for name in found}
    assert re.search(
        r"c: find \{ a: \? \} sort \{ free: 1 \} sorts in memory \[blocking_sort\]\n"
        r' +sent by suite.py:\d+: "sort": .*\n +an index on \{ a: 1, free: 1 \} would serve it',
        printed,
    )
    summary = printed.partition("The fewest indexes that serve them:")[2]
    assert 'db.getCollection("d").createIndex({ free: 1 })' in summary
    assert "yearly" not in summary and summary.count("createIndex") == 6


def test_a_query_is_judged_however_the_driver_sends_it(uri):
    printed = run(uri, "routes.py", "--keywise")
    found = outcomes(printed)
    assert len(found) > 30 and "cannot judge" not in printed
    assert found == {name: "FAILED" if "free" in name else "PASSED" for name in found}


def test_each_orm_is_heard_with_the_line_that_called_it(db, uri):
    if version(db) < (7, 0):
        pytest.skip("django-mongodb-backend needs MongoDB 7.0")
    printed = run(uri, "with_orms.py", "--keywise")
    found, summary = (
        outcomes(printed),
        printed.partition("= keywise =")[2].partition("The fewest")[0],
    )
    assert found == {name: "FAILED" if "free" in name else "PASSED" for name in found}
    assert (len(found), len(re.findall(r"sent by with_orms.py.*# the query", summary))) == (8, 4)


def test_a_report_fails_nothing(cluster_uri):
    printed = run(cluster_uri, "suite.py", "--keywise-report", "-k", "scan or allowed")
    assert set(outcomes(printed).values()) == {"PASSED"} and "createIndex({ free: 1 })" in printed


def test_without_the_flag_nothing_is_imported(tmp_path):
    test = """import sys
def test(): assert {'keywise', 'pymongo', 'pytest_keywise'} & set(sys.modules) == {'pytest_keywise'}
"""
    (tmp_path / "test_it.py").write_text(test)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, check=True)

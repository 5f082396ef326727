"""The commands that need no server."""

import json

import pytest
from checks import ROOT


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (["2013-06-21"], '$gte: ObjectId("51c397800000000000000000")'),
        (["2024-03-10T09:00+09:00"], "65ecf800"),
        (["2024-03-10 01:00", "--tz", "Europe/Berlin"], "65ecf800"),
        (['ObjectId("51c4ab6d4d6906d494460728")'], "2013-06-21T19:37:17Z"),
        (["yesterday", "today"], "$lt"),
        (["--last", "24h", "--kind", "uuid7"], "UUID("),
    ],
)
def test_time(cli, typed, shown):
    assert shown in cli("time", *typed)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["time", "51c4ab6d4d6906d49446072"], "bad_id"),
        (["time", "2024-03-10T09:00"], "naive_time"),
        (["split", "--hashed", "-n", "0"], "bad_part_count"),
        (["model", "absent.toml"], "file"),
    ],
)
def test_bad_input_names_its_code(cli, arguments, code):
    assert f"[{code}]" in cli(*arguments, status=2)


def test_split_hashed(cli):
    report = json.loads(cli("split", "--hashed", "--key", "id", "-n", "3", "--json"))
    assert [part["find_options"]["hint"] for part in report["parts"]] == [{"id": "hashed"}] * 3


def test_a_model_saved_on_windows_reads_the_same(cli, tmp_path):
    clean, saved = ROOT / "examples/people.toml", tmp_path / "people.toml"
    saved.write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert cli("model", saved) == cli("model", clean)
    assert '{ "fullName.last": 1 }' in cli("model", saved)


def test_explain_checks_a_pasted_plan(cli, tmp_path):
    pasted = tmp_path / "plan.txt"
    pasted.write_text("> db.logs.find().explain()\n{ cursor: 'BasicCursor', n: 2, nscanned: 4 }\n>")
    assert "collection_scan" in cli("explain", pasted, "--check", status=1)


def test_the_playground_opens_where_it_is_bundled(cli, monkeypatch, tmp_path):
    page = tmp_path / "playground.html"
    monkeypatch.setattr("keywise.cli.playground.PAGE", page)
    assert "./dev build" in cli("playground", status=2)
    page.touch()
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert [cli("playground").strip()] == opened == [page.as_uri()]

import gzip
import io
import json

import pytest
from checks import codes, public, refused

import keywise as kw


def line(n):
    attr = {"ns": "shop.c", "command": {"find": "c", "filter": {f"f{n % 3}": f"é{n}"}}}
    attr |= {"planSummary": "COLLSCAN", "docsExamined": 1000 + n, "durationMillis": 7}
    entry = {"t": {"$date": "2024-03-10T09:00:00Z"}, "msg": "Slow query", "attr": attr}
    return json.dumps(entry if n % 4 else entry | {"msg": "Connection ended {"}, ensure_ascii=False)


CLEAN = "".join(f"{line(n)}\n" for n in range(40))
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": f"\ufeff{CLEAN}",
    "blank lines": CLEAN.replace("\n", "\n\n  \n"),
    "no last newline": CLEAN.rstrip(),
    "a hole": "\0" * 5000 + CLEAN,
    "compose": CLEAN.replace('{"t"', '\x1b[36mmongo-1  |\x1b[0m {"t"'),
    "journald": CLEAN.replace('{"t"', 'Mar 10 09:00:00 host mongod[71]: {"t"'),
    "kubectl": CLEAN.replace('{"t"', '[pod/mongo-0/mongod] {"t"'),
}


def read(text, size=1 << 20):
    workload, data = kw.Workload(), text.encode()
    workload.add(data[at : at + size] for at in range(0, len(data), size))
    return workload


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
@pytest.mark.parametrize("name", SAVED)
def test_a_log_as_people_have_it_reads_as_the_clean_one(name, size):
    workload = read(SAVED[name], size)
    assert (workload.shapes, workload.read) == (read(CLEAN).shapes, kw.ReadCounts(40, 30, 0, 0))


def test_a_line_that_is_cut_anywhere_is_counted_and_the_rest_are_used():
    for cut in range(2, len(line(1)) - 1):
        workload = read(f"{line(1)[cut:]}\n{CLEAN}{line(1)[:cut]}")
        assert (workload.shapes, workload.read.unreadable) == (read(CLEAN).shapes, 2), cut
    assert "unreadable_lines" in codes(kw.advise(workload).findings)


def test_files_gzip_and_standard_input_add_up(tmp_path, monkeypatch):
    (tmp_path / "a.log").write_bytes(CLEAN.rstrip().encode())
    (tmp_path / "b.log.gz").write_bytes(gzip.compress(CLEAN.encode()))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    seen = []
    paths = (tmp_path / "a.log", "-", tmp_path / "b.log.gz")
    assert kw.Workload.from_log(*paths, progress=lambda *at: seen.append(at)).read.queries == 90
    assert seen[0][0] < seen[-1][0] == seen[-1][1]


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("cut.gz", gzip.compress(CLEAN.encode())[:-20], "file"),
        ("plain.gz", CLEAN.encode(), "file"),
        ("wide.log", CLEAN.encode("utf-16"), "bad_log"),
        ("long.log", b"x" * (65 << 20), "too_large"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_what_is_no_log_is_refused_by_name(tmp_path, name, data, code):
    (tmp_path / name).write_bytes(data)
    with refused(code, name):
        kw.Workload.from_log(tmp_path / name)


def cut_short():
    yield CLEAN.replace("f1", "other").encode() + line(1)[:50].encode()
    raise OSError("the disk has gone")


@pytest.mark.parametrize(
    "bad",
    [cut_short, lambda: [b"no log\n"], lambda: [CLEAN.encode(), b"x" * (65 << 20)]],
    ids=["cut short", "no log", "too large"],
)
def test_a_file_that_fails_adds_nothing(bad):
    workload, untouched = read(CLEAN), read(CLEAN)
    with pytest.raises((OSError, kw.KeywiseError)):
        workload.add(bad())
    for each in (workload, untouched):
        each.add([f"damaged\n{CLEAN}".encode()])
    assert (workload.shapes, workload.read) == (untouched.shapes, untouched.read)
    assert str(kw.advise(workload)) == str(kw.advise(untouched))


def test_public_logs_are_read_whole():
    for path in public("hatchet/*.log"):
        advice = kw.advise(kw.Workload.from_log(path))
        assert (advice.read.lines, advice.read.unreadable) == (path.read_bytes().count(b"\n"), 0)
        assert advice.read.queries > 40 and advice.create == []
    with refused("text_log", "4.4"):
        kw.Workload.from_log(*public("mtools/*.log"))


def test_public_dump_metadata_is_read():
    found = {it.name: kw.redundant(it.read_text()) for it in public("mongo-tools/*.json")}
    assert {name[:9]: len(it) for name, it in found.items() if it} == {"duplicate": 3}

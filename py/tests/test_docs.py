"""Runs the examples in the docs, a page at a time and in order.

`pycon` and `console` blocks must print what they show, where `...` stands for any text. `js` blocks
run in mongosh, and `mjs` blocks in Node.
A block whose first line is `# name.ext` or `// name.ext` is saved as that file.
"""

import doctest
import os
import re
import subprocess

import pytest
from checks import ROOT

import keywise as kw
from tools import servers

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, db, uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MONGODB_URI", uri)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{servers.binaries()}")
    for name in ("dist", "examples"):
        os.symlink(ROOT / name, name)
    os.mkdir("node_modules")
    os.symlink(ROOT / "wasm", "node_modules/keywise")
    for name in ("mongodb", "mongoose", "vitest"):
        os.symlink(ROOT / "wasm/node_modules" / name, f"node_modules/{name}")
    db.client.drop_database("shop")
    names = {"db": db.client.shop, "kw": kw}
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    shell = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.M | re.S):
        if saved := re.match(r"(?:#|//) (\w+(?:\.\w+)+)\n", block):
            (tmp_path / saved[1]).write_text(block)
        elif language == "python":
            exec(block, names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=LOOSELY).run(test, clear_globs=False)[0]
            names = test.globs
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
                done = subprocess.run(command, shell=True, capture_output=True, text=True)
                printed = done.stdout + done.stderr
                assert doctest.OutputChecker().check_output(shown, printed, LOOSELY), printed
        elif language == "js":
            shell.append(block)
        elif language == "mjs":
            node = ["node", "--input-type=module", "--eval", block]
            subprocess.run(node, cwd=ROOT / "wasm", check=True)
    if shell:
        (tmp_path / "page.js").write_text("".join(shell))
        command = ["mongosh", "--quiet", f"{uri}/shop", "dist/keywise.mongosh.js", "page.js"]
        subprocess.run(command, check=True)


def test_the_demo_finds_the_same_rows():
    from examples import demo

    with servers.standalone() as server:
        assert demo.run(server.uri, server.log, size=5000)

"""Installs the tools that the tasks need into the ignored .tools folder, given only Python 3."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
PREFIX = TOOLS / "env"
PYTHON = PREFIX / "bin" / "python"
NODE_MODULES = ROOT / "wasm" / "node_modules"

_PYSPARK = "pyspark>=4.1"

_SOLVE_AND_INSTALL = """
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(prefix, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=sys.stderr.isatty())

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash an orderly shutdown
"""

# By default mongosh calls outside hosts for telemetry, updates and snippets.
# It must be YAML: mongosh reads a JSON file in another layout, and then ignores this one.
_QUIET_MONGOSH = """\
mongosh:
  forceDisableTelemetry: true
  telemetryEndpoint: ""
  updateURL: ""
  snippetIndexSourceURLs: ""
"""


def environment() -> dict[str, str]:
    """The caller's environment with our tools first on PATH."""
    env = dict(os.environ)
    paths = [TOOLS / "bin", PREFIX / "bin", NODE_MODULES / ".bin"]
    env["PATH"] = os.pathsep.join([*map(str, paths), env.get("PATH", "")])
    env["CONDA_PREFIX"] = str(PREFIX)  # where `maturin develop` installs
    env["PYO3_PYTHON"] = str(PYTHON)
    env["PIP_ROOT_USER_ACTION"] = "ignore"
    env.pop("VIRTUAL_ENV", None)
    # conda's standard library comes uncompiled, so each start would compile it again.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env


def run(
    *command: str | Path, cwd: Path = ROOT, env: dict[str, str] | None = None, aside: bool = False
) -> None:
    """Runs a tool. With `aside`, its output goes to standard error, out of the way of a pipe."""
    env = {**environment(), **(env or {})}
    subprocess.run(command, cwd=cwd, env=env, check=True, stdout=sys.stderr if aside else None)


def _once(name: str, recipe: str, install: Callable[[], None]) -> None:
    """Installs unless this very recipe was installed before."""
    stamp = TOOLS / f"{name}.stamp"
    digest = hashlib.sha256(f"{ROOT}{recipe}".encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"installing {name} into {TOOLS.name}/", file=sys.stderr, flush=True)
        TOOLS.mkdir(exist_ok=True)
        install()
        stamp.write_text(digest)


def conda(name: str, specs: list[str]) -> Path:
    """A prefix that holds these conda-forge packages."""
    boot, prefix = TOOLS / "boot", TOOLS / name

    def install_rattler() -> None:
        run(sys.executable, "-m", "venv", boot)
        run(boot / "bin" / "python", "-m", "pip", "install", "--quiet", "py-rattler")

    def install() -> None:
        _once("py-rattler", "", install_rattler)
        run(boot / "bin" / "python", "-c", _SOLVE_AND_INSTALL, prefix, *specs)

    _once(name, " ".join(specs), install)
    return prefix


def _script(name: str, body: str) -> None:
    path = TOOLS / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def install_compilers() -> None:
    """Rust, Node, Python and the Python packages for development."""
    dependencies = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    conda(PREFIX.name, [word for word in dependencies.split() if word != "-"])
    if not shutil.which("cc"):
        for name in ("cc", "ar"):
            for tool in PREFIX.glob(f"bin/*-conda-*-{name}"):
                _script(name, f'exec "{tool}" "$@"')
    groups = (ROOT / "pyproject.toml").read_text().partition("[dependency-groups]")[2]
    _once(
        "python-packages",
        groups.partition("\n[")[0],
        lambda: run(PYTHON, "-m", "pip", "install", "--quiet", "--group", "dev"),
    )


def install_spark() -> dict[str, str]:
    """PySpark and a JDK, and the variables that make Spark use them and stay on loopback."""
    jdk = conda("jdk", ["openjdk=21"])
    _once(
        "pyspark",
        _PYSPARK,
        lambda: run(PYTHON, "-m", "pip", "install", "--quiet", _PYSPARK),
    )
    return {
        "JAVA_HOME": str(jdk / "lib" / "jvm"),
        "PYSPARK_PYTHON": str(PYTHON),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


def install_node_packages() -> None:
    """The TypeScript tools, the Node driver, and a mongosh that stays off the network."""

    def install() -> None:
        run("npm", "ci", "--ignore-scripts", "--loglevel=error", cwd=ROOT / "wasm", aside=True)
        home = TOOLS / "mongosh-home"
        home.mkdir(exist_ok=True)
        (home / "mongosh.conf").write_text(_QUIET_MONGOSH)
        _script(
            "mongosh",
            f'HOME="{home}" MONGOSH_GLOBAL_CONFIG_FILE_FOR_TESTING="{home}/mongosh.conf" '
            f'exec "{NODE_MODULES}/.bin/mongosh" "$@"',
        )

    lock = (ROOT / "wasm" / "package-lock.json").read_text()
    _once("node-packages", lock + _QUIET_MONGOSH, install)

"""Installs keywise as its users do, in empty folders, and runs a real job with each install."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from tools.builds import DIST
from tools.toolchain import PYTHON, ROOT, TOOLS, run

_PYTHON_JOB = """
import sys, keywise, pymongo
keys = pymongo.MongoClient(sys.argv[1]).installs[sys.argv[2]]
keys.insert_many({"n": n} for n in range(100))
assert keywise.split(keys, 4).sizes == [25] * 4
assert keywise.__file__.startswith(sys.prefix)
"""
_RUST_JOB = """
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = mongodb::Client::with_uri_str(std::env::args().nth(1).unwrap()).await?;
    let parts = keywise::split(&"installs.wheel".parse()?, 4).job().run(&client).await?;
    assert_eq!(parts.sizes, [25; 4]);
    Ok(())
}
"""
_RUST_MANIFEST = """
[package]
name = "user"
edition = "2024"

[dependencies]
keywise = {{ git = "{url}", features = ["driver"] }}
mongodb = {{ version = "3", default-features = false, features = ["bson-3", "compat-3-3-0"] }}
tokio = {{ version = "1", features = ["macros", "rt"] }}
"""


def _as_a_user(*command: str | Path, cwd: Path) -> None:
    """Runs a command with the machine's own Rust first, if it has one, and none of our settings."""
    paths = sorted(os.environ["PATH"].split(os.pathsep), key=lambda it: it.startswith(str(TOOLS)))
    env = {
        name: it for name, it in os.environ.items() if name not in ("CONDA_PREFIX", "PYO3_PYTHON")
    }
    subprocess.run(command, cwd=cwd, env=env | {"PATH": os.pathsep.join(paths)}, check=True)


def _python(name: str, requirement: str | Path, folder: Path, uri: str) -> None:
    print(f"installing the {name}", flush=True)
    scripts = folder / name / "bin"
    _as_a_user(PYTHON, "-m", "venv", name, cwd=folder)
    _as_a_user(scripts / "pip", "install", "--quiet", requirement, cwd=folder)
    _as_a_user(scripts / "python", "-c", _PYTHON_JOB, uri, name, cwd=folder)
    _as_a_user(
        scripts / "keywise", "split", f"installs.{name}", "-n", "2", "--uri", uri, cwd=folder
    )
    _as_a_user(
        scripts / "python",
        "-c",
        "import importlib.util as it; assert it.find_spec('pytest_keywise')",
        cwd=folder,
    )


def _crate(folder: Path, uri: str) -> None:
    print("installing the crate", flush=True)
    (folder / "src").mkdir()
    (folder / "src" / "main.rs").write_text(_RUST_JOB)
    (folder / "Cargo.toml").write_text(_RUST_MANIFEST.format(url=ROOT.as_uri()))
    _as_a_user("cargo", "run", "--quiet", uri, cwd=folder)
    run("cargo", "package", "--quiet", "--allow-dirty", "-p", "keywise")


def check_all(uri: str) -> None:
    """The git installs take the last commit. `./dev test` covers the npm archive."""
    newest = {it.suffix: it for it in sorted(DIST.glob("keywise-*"), key=os.path.getmtime)}
    with tempfile.TemporaryDirectory(prefix="keywise-") as name:
        folder = Path(name)
        _python("wheel", newest[".whl"], folder, uri)
        _as_a_user(folder / "wheel/bin/keywise", "playground", "--no-open", cwd=folder)
        _python("sdist", newest[".gz"], folder, uri)
        _python("checkout", f"git+{ROOT.as_uri()}", folder, uri)
        _crate(folder, uri)

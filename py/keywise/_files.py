"""Reads users' text files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from ._errors import KeywiseError

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Puts the file's name on whatever goes wrong with it."""
    try:
        yield
    except OSError as cause:
        raise KeywiseError(f"{path}: {cause.strerror or cause}", "file") from None
    except UnicodeDecodeError:
        raise KeywiseError(f"{path}: not UTF-8 text; save it as UTF-8", "file") from None
    except KeywiseError as error:
        error.message = f"{path}: {error.message}"
        error.args = (error.message,)
        raise


def read_text(path: FilePath) -> str:
    return Path(path).read_text(encoding="utf-8")


def write_text(path: FilePath, text: str, *, replace: bool) -> None:
    with naming(path):
        if not replace and os.path.lexists(path):
            raise KeywiseError("the file exists; give the force option to replace it", "file")
        Path(path).write_text(text, encoding="utf-8")

"""Values as the server orders, hashes and prints them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from . import _native
from ._core import core

__all__ = ["compare", "hash_key", "hash_keys", "parse", "to_shell"]


def compare(a: Any, b: Any) -> int:
    """-1, 0 or 1, in the server's order of BSON values."""
    return core("value.compare", a=a, b=b)


def hash_key(value: Any) -> int:
    """The key that a hashed index stores for the value."""
    return hash_keys([value])[0]


def hash_keys(values: Iterable[Any]) -> list[int]:
    """`hash_key` of each value, in one call."""
    values = values if isinstance(values, list) else list(values)
    hashes = _native.hash_texts(values)
    return list(map(int, core("value.hash_keys", values=values))) if hashes is None else hashes


def parse(text: str) -> Any:
    """The value in Extended JSON or in text pasted from a shell. Nothing is evaluated."""
    return core("value.parse", text=text)


def to_shell(value: Any) -> str:
    """The value as text that pastes into mongosh."""
    return core("value.print", value=value)

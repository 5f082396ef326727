"""Lets a query carry its part's index until it is read.

The index is looked up at each read, as `kw.Part.find` does: a hint that went to a sparse or partial
index with the same fields would omit rows without a word.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, cast

import keywise as kw

_OWN_INDEX = ("$text", "$near", "$nearSphere")


def takes_hint(filter: object) -> bool:
    """False with an operator that brings its own index, beside which the server refuses a hint."""
    if isinstance(filter, Mapping):
        return all(name not in _OWN_INDEX and takes_hint(inner) for name, inner in filter.items())
    return not isinstance(filter, list | tuple) or all(map(takes_hint, filter))


def refuse_collation() -> kw.KeywiseError:
    return kw.KeywiseError("a query with its own collation would move the ends of a part; drop it")


def extended(base: type, ours: type) -> type:
    """A class with our methods over those of `base`, which may be an application's own."""
    if issubclass(base, ours):
        return base
    if issubclass(ours, base):
        return ours
    return _mixed(cast(Hashable, (ours, base)))


@cache
def _mixed(bases: Any) -> type:
    ours, base = bases

    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        # Pickle cannot find this class by its name.
        return _blank, (base, ours), *object.__reduce_ex__(self, 2)[2:]

    return type(base.__name__, bases, {"__reduce_ex__": reduce})


def _blank(base: type, ours: type) -> object:
    return object.__new__(extended(base, ours))

"""Finds embedded classes in the annotations of pydantic's fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, get_args, get_origin


def classes_in(annotation: Any, base: type, opaque: tuple[type, ...] = ()) -> tuple[type, ...]:
    """The subclasses of `base` inside lists, unions and the like, but not inside `opaque`."""
    origin = get_origin(annotation)
    if origin is None:
        return (annotation,) if _extends(annotation, base) else ()
    if _extends(origin, opaque):
        return ()
    return tuple(cls for inner in get_args(annotation) for cls in classes_in(inner, base, opaque))


def is_mapping(annotation: Any) -> bool:
    origin = get_origin(annotation)
    if _extends(origin, (Mapping, list, tuple, set)):
        return _extends(origin, Mapping)
    return any(map(is_mapping, get_args(annotation)))


def _extends(value: object, bases: type | tuple[type, ...]) -> bool:
    return isinstance(value, type) and issubclass(value, bases)

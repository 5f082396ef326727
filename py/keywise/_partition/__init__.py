"""Parts of a collection for workers."""

from .part import Part
from .parts import Parts

__all__ = ["Part", "Parts"]
